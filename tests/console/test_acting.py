"""An operator's clicks in Chromium: they act on what was seen, under a name that is shown, and say when they fail."""

import re

import pytest
from playwright.sync_api import expect

from stream_ad import Command
from stream_ad.alarms.findings import Finding
from stream_ad.alarms.records import Explanation
from stream_ad.clock import now_ms
from stream_ad.monitoring.alarming.explanations import no_data
from tests.console.looking import button, visit
from tests.console.staged import PASSWORD, USERS, staged

NOON = 1_772_366_400_000


def ordered(stage):
    return [(ticket["order"]["action"], ticket["order"]["asset"]) for ticket in stage.get("live")["tickets"]]


def centre(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


@pytest.fixture
def still_page(page):
    """Its timers can be stopped, so that a slow machine makes no two clicks far apart."""
    page.clock.install()
    return page


def stop_timers(page):
    page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 1)


@pytest.mark.parametrize("place", ["footer", "tbody"])
@pytest.mark.parametrize("clicks", [1, 2])
def test_a_second_click_does_not_acknowledge_the_alarm_that_has_moved_under_it(stage, still_page, place, clicks):
    page = still_page
    stage.publish(stage.raised("pump", priority="high") + stage.raised("belt"))
    visit(page, stage.url, "alarms")
    stop_timers(page)
    page.mouse.click(*centre(button(page.locator(place), "Acknowledge").first))
    while not ordered(stage):
        page.wait_for_timeout(50)
    stage.answer()
    expect(page.locator(f"{place} .name").first).to_have_text("belt")
    page.mouse.down(click_count=clicks)
    page.mouse.up(click_count=clicks)
    page.clock.resume()
    expect(button(page.locator(place), "Acknowledge")).to_be_enabled()
    assert ordered(stage) == [("acknowledge", "pump")]
    button(page.locator(place), "Acknowledge").click()
    assert [command.asset for command in stage.commands()] == ["belt"]


def test_an_alarm_that_arrives_under_a_resting_pointer_is_held_for_a_moment(stage, still_page):
    page = still_page
    stage.publish(stage.raised("belt"))
    visit(page, stage.url, "overview")
    page.mouse.move(*centre(acknowledge := button(page.locator("footer"), "Acknowledge")))
    stop_timers(page)
    stage.publish(stage.raised("pump", priority="high"))
    expect(page.locator("footer .name")).to_have_text("pump")
    expect(acknowledge).to_be_disabled()


def test_the_name_in_use_is_shown_and_can_be_changed(stage, page):
    stage.publish(stage.raised("pump"))
    visit(page, stage.url, "alarms")
    button(page, "Acting as operator").click()
    page.get_by_label("Your name").fill(" Ana ")
    button(page, "Use this name").click()
    expect(button(page, "Acting as Ana")).to_be_visible()
    button(page.locator("footer"), "Acknowledge").click()
    assert [command.user for command in stage.commands()] == ["Ana"]


def test_spaces_are_no_reason_and_a_shelf_says_who_and_why(stage, page):
    stage.publish(stage.raised("pump"))
    visit(page, stage.url, "alarms")
    button(page, "Shelve").click()
    page.keyboard.type("   \n")
    expect(page.locator("dialog .problem")).to_have_text("A reason needs more than spaces.")
    assert ordered(stage) == []
    page.keyboard.type("bearing on order\n")
    stage.answer()
    expect(page.locator("td.states")).to_contain_text("by operator: “bearing on order”")


def test_what_was_not_sent_or_exported_is_named_and_goes_away(stage, still_page):
    page, failure = still_page, still_page.locator(".ticket.refused")
    stage.publish(stage.raised("pump", priority="high") + stage.raised("belt"))
    visit(page, stage.url, "alarms")
    page.route("**/api/actions", lambda route: route.abort())
    button(page, "Acknowledge page").click()
    expect(failure).to_contain_text("Not sent: acknowledge, pump and 1 more. The console's server does not answer.")
    page.clock.fast_forward(21_000)
    expect(failure).to_have_count(0)

    visit(page, stage.url, "history")
    stage.store.close()
    page.get_by_role("link", name="Labels").click()
    expect(failure).to_contain_text("Not exported: labels.csv. Older entries may be missing")
    button(page, "Close").click()
    expect(failure).to_have_count(0)


def test_a_failed_sign_out_says_that_the_session_goes_on(page):
    with staged(users=USERS) as stage:
        page.request.post(f"{stage.url}/api/session", data={"name": "ana", "password": PASSWORD})
        visit(page, stage.url, "overview")
        page.route("**/api/session", lambda route: route.abort())
        button(page, "Sign out").click()
        expect(page.locator(".ticket.refused")).to_contain_text("You are still signed in.")


@pytest.mark.parametrize(
    ("address", "alarms", "left"), [("alarms?offset=100", 117, 100), ("overview?condition=alarm&offset=120", 137, 120)]
)
def test_a_list_that_shrinks_shows_its_last_page(stage, page, address, alarms, left):
    stage.publish([entry for number in range(alarms) for entry in stage.raised(f"fan-{number}")])
    visit(page, stage.url, address)
    expect(page.locator("main .name")).to_have_count(17)
    for number in range(17):
        stage.publish(stage.cleared(f"fan-{number}") + stage.applied(Command(asset=f"fan-{number}", action="confirm")))
    expect(page.locator("main .name")).to_have_count(left)


def test_a_sentence_has_the_date_and_the_zone_of_the_times_beside_it(stage, page):
    stage.publish(stage.alarms_of("pump").note(no_data(NOON), NOON + 30_000))
    stored_by_the_first_release = Explanation(message="no readings since 11:00:00 UTC", onset_ms=NOON - 3_600_000)
    stage.publish(stage.alarms_of("belt").note(Finding("no_data", "raised", "low", stored_by_the_first_release), NOON))
    visit(page, stage.url, "alarms")
    sentences = page.locator("td.sentence")
    expect(sentences).to_have_text([f"no readings since 2026-03-01 {hour}:30:00 GMT+5:30" for hour in (17, 16)])
    stage.publish(stage.cleared("pump", NOON + 60_000, "no_data"))
    page.get_by_title("Switch between your time zone and UTC").click()
    expect(sentences.last).to_have_text("no readings from 2026-03-01 12:00:00 UTC to 2026-03-01 12:01:00 UTC")


def test_the_history_marks_a_rise_and_is_narrowed_to_one_asset_and_one_event(stage, page):
    for asset in ("pump-1", "pump-10"):
        stage.publish(stage.raised(asset, priority="low") + stage.risen(asset, "high"))
    visit(page, stage.url, "history")
    page.get_by_label("Exact asset").fill("pump-1")
    expect(page.locator("td.event")).to_have_text(["Rose to HighH", "RaisedL"])
    page.get_by_label("Event").select_option(label="Priority rose")
    expect(page.locator("td.event")).to_have_text(["Rose to HighH"])
    assert "asset=pump-1&event=escalated" in page.get_by_role("link", name="Labels").get_attribute("href")


def test_an_earlier_fault_is_looked_back_at_whole_and_judged(stage, page):
    now = now_ms()
    stage.past("pump", now, period_ms=60_000, rows=600)
    stage.publish(stage.raised("pump", now - 7_200_000) + stage.cleared("pump", now - 6_000_000))
    stage.publish(stage.raised("pump", now - 60_000))
    visit(page, stage.url, "history")
    page.locator("td.asset a").last.click()
    banner = page.locator(".looking-back")
    expect(banner).to_contain_text(re.compile("flow was 4.0 below the expected 32.0 from .* to "))
    expect(button(page, "1 h")).to_have_attribute("aria-pressed", "true")
    button(banner, "False alarm").click()
    page.keyboard.press("Enter")
    stage.answer()
    expect(banner).to_contain_text("Marked as a false alarm.")
    expect(page.locator(".verdict .states")).not_to_contain_text("false alarm")
