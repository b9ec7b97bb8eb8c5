"""Cases and the shift's page in Chromium, as an operator and as a viewer."""

import re

from playwright.sync_api import expect

from stream_ad import Command
from stream_ad.clock import now_ms
from tests.console.cases import change, entering_changes, named
from tests.console.looking import button, expect_sound_page, visit
from tests.console.staged import staged

HOSTILE = '=1+1 <img src=x onerror="throw 1"> / &amp;'
DAY_MS = 86_400_000


def press(within, name):
    """By keyboard, which the guard against double clicks does not hold back."""
    button(within, name).press("Enter")


def submit(page, name, **fields):
    dialog = page.get_by_role("dialog")
    for label, text in fields.items():
        dialog.get_by_label(label.replace("_", " ")).fill(text)
    press(dialog, name)
    expect(dialog).to_be_hidden()


def test_an_operator_takes_alarms_through_a_case_and_hands_over_the_shift(stage, page):
    stage.score(["pump", "fan", "belt"])
    stage.publish(stage.raised("belt", now_ms() - 2 * DAY_MS) + stage.cleared("belt", now_ms() - DAY_MS))
    stage.publish(stage.raised("pump") + stage.raised("fan") + stage.raised("belt"))
    rows = page.locator("tbody tr")
    with entering_changes(stage):
        visit(page, stage.url, "alarms")
        page.get_by_label("Select anomaly of belt").check()
        press(page, "Clear")
        for asset in ("pump", "fan"):
            page.get_by_label(f"Select anomaly of {asset}").check()
        press(page, "Add to a case…")
        submit(page, "Save", Title=HOSTILE, Owner=HOSTILE, Your_name="day shift")
        expect(rows.filter(has_text=HOSTILE)).to_have_count(2)
        (case_id,) = (case["id"] for case in stage.get("cases")["cases"])

        visit(page, stage.url, "history?asset=belt")
        press(rows.last, "Add to a case…")
        page.get_by_role("dialog").get_by_role("combobox", name="Case").select_option(case_id)
        submit(page, "Save")
        expect(rows.first).to_contain_text("Added to a case")
        rows.last.get_by_role("link", name=case_id).click()
        expect(page.locator("h1")).to_have_text(HOSTILE)

        press(page, "Edit…")
        change(stage, case_id=case_id, work_order="WO-1", user="somebody else")
        page.get_by_role("dialog").get_by_role("combobox", name="State").select_option("waiting")
        page.get_by_label("Finding").press_sequentially("in/out")
        submit(page, "Save")
        press(page, "Take over")
        expect(page.locator(".case-facts")).to_have_text(re.compile("Waiting.*day shift.*WO-1.*in/out"))
        press(page, "Comment…")
        submit(page, "Comment", Comment=HOSTILE)
        press(rows.filter(has_text="fan").first, "Remove…")
        submit(page, "Remove")
        expect(page.locator(".journal tbody tr").first).to_contain_text("Alarms removed: fan")
        press(page, "Close case…")
        submit(page, "Close case", Finding=HOSTILE)
        press(page, "Reopen")
        expect(button(page, "Close case…")).to_be_visible()
        page.set_viewport_size({"width": 390, "height": 844})
        expect_sound_page(page)
        page.locator(".alarms").get_by_role("link", name="belt").click()
        expect(page.locator(".looking-back")).to_contain_text(re.compile(f"flow was 4.0 below.*{case_id}"))

    visit(page, stage.url, "cases")
    page.get_by_label("Owner").select_option("No owner")
    expect(page.locator(".empty")).to_contain_text("No case matches")
    page.get_by_label("Owner").select_option("day shift")
    page.get_by_label("State").select_option("Any state")
    page.get_by_label("Search cases").fill("wo-1")
    with page.expect_download() as download:
        page.get_by_role("link", name="CSV").click()
    assert f"{case_id},\"'=1+1" in download.value.path().read_text()

    visit(page, stage.url, "shift")
    expect(page.locator(".shift-figures")).to_contain_text("3Open alarms1Open cases")
    expect(page.locator(".shift-times")).to_contain_text(
        re.compile(r":30 GMT\+5:30 to .*on the plant's clocks \(UTC\)")
    )
    expect_sound_page(page)
    press(page, "Earlier")
    expect(page.locator("h1")).to_have_text("An earlier shift")
    page.get_by_label("Day of the shift").fill("2020-02-29")
    expect(page.locator(".shift-times")).to_contain_text(re.compile("^2020-02-29"))
    press(page, "Current")
    expect(button(page, "Later")).to_be_disabled()
    page.evaluate("addEventListener('beforeprint', () => (window.printed = true))")
    press(page, "Print")
    page.wait_for_function("() => window.printed")
    page.emulate_media(media="print")
    expect(page.get_by_role("button")).to_have_count(0)

    stage.heartbeat = {"behind_s": 600, "takes_commands": True}
    visit(page, stage.url, f"cases?id={case_id}")
    expect(page.locator(".trouble")).to_be_visible()
    press(page, "Comment…")
    submit(page, "Comment", Comment="While no scorer answers")
    expect(page.locator(".ticket.pending")).to_contain_text(case_id)


def test_a_viewer_sees_who_has_an_alarm_and_is_offered_no_change(stage, page):
    stage.score(["pump", "fan"])
    stage.publish(stage.raised("pump") + stage.raised("fan"))
    with entering_changes(stage):
        case_id = change(stage, title="Low flow", owner="night crew", add=[named(stage, "pump")])
    with staged(broker=stage.broker, store=stage.store, role_without_login="viewer") as viewers:
        for address in ("overview", "alarms", "history", "shift", "cases", f"cases?id={case_id}"):
            visit(page, viewers.url, address)
            expect(page.locator("main")).to_contain_text("night crew")
            expect(page.locator("main").locator("[data-order], [type=checkbox]")).to_have_count(0)


def test_an_open_case_stays_on_its_assets_page_after_the_alarm(stage, page):
    stage.score(["pump", "pump-2"])
    stage.publish(stage.raised("pump"))
    with entering_changes(stage):
        change(stage, title=HOSTILE, add=[named(stage, "pump")])
    stage.publish(stage.applied(Command(asset="pump", action="acknowledge")) + stage.cleared("pump"))
    visit(page, stage.url, "asset?name=pump")
    expect(page.locator(".open-case")).to_contain_text(HOSTILE)
    assert stage.get("cases", asset="pump-2")["total"] == 0
