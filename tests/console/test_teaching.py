"""Teaching a false alarm and undoing it, undoing a new warm-up, and a routine beside a lasting change, in Chromium."""

from playwright.sync_api import expect

from stream_ad import Command
from stream_ad.alarms.findings import Finding
from stream_ad.alarms.records import Deviation, Explanation
from stream_ad.clock import now_ms
from tests.console.looking import button, expect_sound_page, visit

NAME = "<b>ana</b>"


def test_a_false_alarm_teaches_only_if_chosen_and_can_be_undone(stage, page):
    dialog = page.locator("dialog")
    stage.past("pump", now_ms(), 1000, 60)
    visit(page, stage.url, "asset?name=pump")
    for teach, began_ms in [(False, now_ms() - 900_000), (True, now_ms() - 600_000)]:
        stage.publish(stage.raised("pump", began_ms) + stage.cleared("pump", began_ms + 120_000))
        button(page, "False alarm").click()
        dialog.get_by_role("checkbox").set_checked(teach)
        dialog.locator("[name=user]").fill(NAME)
        button(dialog, "False alarm").click()
        stage.answer()
        expect(page.locator(".verdict .state")).to_have_count(0)  # a pending button has another name already
        expect(button(page, "False alarm")).to_have_count(0)
        assert len(stage.get("asset", asset="pump")["exemptions"]) == teach
    listed = page.locator(".exemptions li")
    expect(listed).to_contain_text(f"flow up to 6.0 below the expected, for up to 4 minExemption 1: taught by {NAME}")

    stage.publish(stage.raised("pump"))
    expect(page.locator(".verdict .state")).to_have_text("No call")
    expect(button(page, "Acknowledge")).to_have_count(0)
    assert stage.get("asset", asset="pump")["condition"] == "exempt"
    assert stage.get("live")["priorities"]["medium"]["standing"] == 0
    expect_sound_page(page)
    visit(page, stage.url, "overview")
    expect(page.locator(".card")).to_contain_text("No call: flow is")

    visit(page, stage.url, "asset?name=pump")
    button(listed, "Undo").click()
    button(dialog, "Undo exemption").click()
    stage.answer()
    expect(listed).to_have_count(0)
    expect(page.locator(".verdict .state")).to_have_text("Unacknowledged")


def test_an_asset_that_learns_again_is_still_watched_and_offers_the_undo(stage, page):
    stage.past("pump", now_ms(), 1000, 60)
    stage.alarms_of("pump").can_undo_accept = True
    stage.publish(stage.applied(Command(asset="pump", action="relearn")))
    assert stage.get("asset", asset="pump")["condition"] == "normal"
    visit(page, stage.url, "asset?name=pump")
    button(page, "Undo learn again").click()
    button(page.locator("dialog"), "Undo learn again").click()
    assert [command.action for command in stage.commands()] == ["undo_accept"]


def test_a_routine_and_an_anomaly_that_was_handed_over(stage, page):
    stage.past("pump", start_ms := now_ms(), 1000, 60)
    for days_ago in (5, 4, 3):
        began_ms = start_ms - days_ago * 86_400_000
        stage.publish(stage.raised("pump", began_ms, sensor="current") + stage.cleared("pump", began_ms + 600_000))
    stage.publish(stage.raised("pump", start_ms - 2 * 86_400_000))
    flow = Deviation(sensor="flow", actual=28, expected=32, against_reference=True, weekly_change=-0.4)
    finding = Finding("drifted_baseline", "handed_over", "low", Explanation(sensors=(flow,)))
    stage.publish(stage.alarms_of("pump").note(finding, start_ms))
    visit(page, stage.url, "asset?name=pump")
    expect(page.locator(".verdict")).to_contain_text(
        "flow is 4.0 (12%) below its commissioned value of 32.0, and falling"
    )
    expect(page.locator(".verdict")).to_contain_text("Lasting change, medium priority")
    expect(page.locator(".journal .event").first).to_have_text("Handed over")
    expect(page.locator(".exemptions")).to_contain_text("a routine, every 1 day")


def test_the_trends_of_wear_open_on_a_month_and_say_what_it_is_measured_against(stage, page):
    stage.past("pump", start_ms := now_ms(), 1000, 60)
    flow = Deviation(sensor="flow", actual=28, expected=32, against_reference=True, weekly_change=-0.4)
    finding = Finding("drifted_baseline", "raised", "low", Explanation(sensors=(flow,)))
    stage.publish(stage.alarms_of("pump").note(finding, start_ms))
    visit(page, stage.url, "asset?name=pump")
    expect(button(page, "30 days")).to_have_attribute("aria-pressed", "true")
    expect(page.locator(".lasting")).to_contain_text("as it was commissioned")
    expect(page.locator(".blamed figcaption .name")).to_have_text("flow")
    expect(page.locator(".learners figcaption").last).to_contain_text("Relationscurves from its whole life")
    expect_sound_page(page)
