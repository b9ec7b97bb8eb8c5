"""Teaching a false alarm and undoing it, and undoing a new warm-up, in Chromium."""

from playwright.sync_api import expect

from stream_ad import Command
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
        expect(button(page, "False alarm")).to_have_count(0)
        assert len(stage.get("asset", asset="pump")["exemptions"]) == teach
    listed = page.locator(".exemptions li")
    expect(listed).to_contain_text(f"flow up to 6.0 below the expected, for up to 4 minExemption 1: taught by {NAME}")

    stage.publish(stage.raised("pump"))
    expect(page.locator(".verdict .state")).to_have_text("No call")
    expect(button(page, "Acknowledge")).to_have_count(0)
    assert stage.get("asset", asset="pump")["condition"] == "exempt"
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
