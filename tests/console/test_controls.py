"""Every control of every page is pressed, on a desktop in one zone and on a phone in the other."""

from typing import get_args

import pytest
from playwright.sync_api import Error, expect

from stream_ad import Command
from stream_ad.alarms.commands import ENGINEERS_ACTIONS, Action
from stream_ad.clock import now_ms
from tests.browsers import SCREENS
from tests.console.cases import entering_changes
from tests.console.looking import at_rest, expect_sound_page, visit

PUMP = "plant-north/line-2/cooling-water/pump-17"
HOUR = 3_600_000

# Each control by its place and its words. Of those that differ only by their row or their figures, the first.
CONTROLS = """(within) => {
  const places = "td, figure, .card, .tile, .bars, .verdict, .looking-back, .tools, .segments, #header, footer";
  const found = {};
  for (const control of document.querySelectorAll(`:is(${within}) :is(a, button, input, select):not(:disabled)`)) {
    if (!control.checkVisibility()) continue;
    const place = control.closest(places);
    const action = control.dataset.order?.match(/"action":"(\\w+)"/)?.[1];
    const words = action ?? control.ariaLabel?.replace(/ for .*|:.*/, "") ?? (control.title || control.textContent);
    const leadsToAnAsset = control.matches("td a, .name, .card, .tile");
    const label = leadsToAnAsset ? "asset" : control.matches(".segments *") ? words : words.replace(/[0-9]/g, "");
    found[`${place?.id || place?.classList[0]} ${control.tagName} ${label}`] ??= control;
  }
  return found;
}"""


@pytest.fixture
def plant(stage):
    """It shows every control and every table: alarms in each state, an earlier fault, a flood, and two pages."""

    def do(asset, action, **fields):
        return stage.applied(Command(asset=asset, action=action, user="Ana", reason="bearing on order", **fields))

    now = now_ms()
    stage.past(PUMP, now, period_ms=600_000, rows=3000, sensors=("flow", "bearing/drive-end/vibration_mm_s"))
    stage.score(["wide"], sensors=tuple(f"s{number}" for number in range(13)))
    stage.score([f"fan-{number}" for number in range(230)])
    stage.publish(stage.raised(PUMP, now - 30 * HOUR) + stage.cleared(PUMP, now - 29 * HOUR))
    stage.alarms_of(PUMP).unwatched_sensors, stage.alarms_of(PUMP).renamed_sensors = ("oil",), {"flow": "FT101"}
    stage.alarms_of(PUMP).ignored_sensors, stage.alarms_of(PUMP).can_undo_accept = ("heat",), True
    stage.publish(stage.raised(PUMP, now - 25 * HOUR, priority="high"))
    for second in range(3):
        stage.publish(
            stage.raised("fan-0", now + 2000 * second - 9000) + stage.cleared("fan-0", now + 2000 * second - 8000)
        )
    stage.publish([entry for number in range(1, 104) for entry in stage.raised(f"fan-{number}", now - 20_000)])
    stage.publish(do("fan-1", "shelve", duration_s=3600) + do("wide", "take_out_of_service") + do("fan-0", "teach"))
    with entering_changes(stage):
        yield stage


def controls(page, within):
    return page.evaluate(f"(within) => Object.keys(({CONTROLS})(within))", within)


def control(page, name, within):
    return page.evaluate_handle(f"([within, name]) => ({CONTROLS})(within)[name]", [within, name]).as_element()


def press_all(page, stage, address, within="main"):
    """Also those that only appear once another has been pressed. Returns their names."""
    visit(page, stage.url, address)
    expect_sound_page(page)
    pressed = []
    while name := next((name for name in controls(page, within) if name not in pressed), None):
        pressed.append(name)
        before = page.url
        try:
            press(page, control(page, name, within))
        except Error as error:
            if "ElementHandle.click: Element is not attached" not in error.message:
                raise
            press(page, control(page, name, within))  # the page was drawn anew between finding it and the click
        expect_sound_page(page)
        if page.url != before and not any(word in name for word in ("segments", "Next", "Previous")):
            visit(page, stage.url, before.split("#/")[1])
    return pressed


def press(page, element):
    tag = element.evaluate("(element) => element.tagName")
    if tag == "SELECT":
        for index in reversed(range(len(element.query_selector_all("option")))):
            element.select_option(index=index)
            at_rest(page)
    elif tag == "INPUT" and element.get_attribute("type") != "checkbox":
        element.fill(PUMP)
    elif element.get_attribute("download"):
        with page.expect_download() as download:
            element.click()
        assert download.value.path().stat().st_size
    else:
        element.click()
        at_rest(page)  # some dialogs first ask the server
        go_through_dialog(page, element)


def go_through_dialog(page, opener):
    dialog = page.locator("dialog[open]")
    if not dialog.count():
        return
    expect_sound_page(page)
    choices = dialog.locator(".choices button").count()
    dialog.get_by_role("button", name="Cancel").press("Enter")
    for choice in range(max(choices, 1)):
        opener.press("Enter")
        if choices:
            dialog.locator(".choices button").nth(choice).press("Enter")
        at_rest(page)
        if dialog.locator("form").count():
            for text in dialog.locator("input:not([type]), input[type=text]").all()[:1]:
                text.fill("a reason")
            for number, required in enumerate(dialog.locator("select[required]").all(), 1):
                required.select_option(index=number)
            if "&at=" in page.url and dialog.get_by_role("checkbox").count():  # an earlier false alarm is taught
                dialog.get_by_role("checkbox").check()
            dialog.locator("button.primary").press("Enter")
        elif dialog.count():  # the choice was pending already
            page.keyboard.press("Escape")
        expect(dialog).to_have_count(0)


@pytest.mark.parametrize("any_page", [SCREENS[0], SCREENS[-1]], indirect=True, ids=str)
def test_every_control_of_every_page(plant, any_page):
    page = any_page
    [*_, first] = plant.get("history", asset=PUMP)["entries"]
    addresses = [
        *("overview", "overview?condition=normal", "alarms", "alarms?state=shelved", "history", "load", "api"),
        *(f"asset?name={PUMP}", f"asset?name={PUMP}&at={first['time_ms']}&entry={first['sequence']}"),
    ]
    pressed = [name for address in addresses for name in press_all(page, plant, address)]
    pressed += press_all(page, plant, "asset?name=wide", within="main .tools, main .aside:has(select)")
    pressed += press_all(page, plant, "asset?name=fan-0", within=".exemptions")
    pressed += press_all(page, plant, "api", within="#header, footer")

    for words in ("Next", "Previous", "Show older", "Show all", "Reset", "Later", "Another sensor", "Labels", "Sound"):
        assert any(words in name for name in pressed), words
    assert {command.action for command in plant.commands()} == set(get_args(Action)) - set(ENGINEERS_ACTIONS)
