"""The pages in Chromium, on a console whose scorer the test plays."""

import re
from typing import get_args

from playwright.sync_api import expect

from stream_ad import Command
from stream_ad.alarms.commands import ENGINEERS_ACTIONS, Action, Kind
from stream_ad.alarms.lifecycle import suppressed
from stream_ad.alarms.records import Event, State
from stream_ad.clock import now_ms
from stream_ad.console.live.asset import AssetCondition
from stream_ad.results import Status
from tests.console.staged import PASSWORD, USERS, staged
from tests.servers import wait_for

MARKUP = """=<img src=x onerror="window.broken=1"> 'a/b?c&d#e' </script>"""


def test_the_pages_have_words_for_every_state_action_and_event(stage, page):
    page.goto(stage.url)

    def words(module, name):
        return set(page.evaluate(f"import('./static/js/{module}.js').then(m => Object.keys(m.{name}))"))

    assert words("actions", "ACTIONS") == set(get_args(Action)) - set(ENGINEERS_ACTIONS)
    assert words("commissioning", "ENGINEERS_ACTIONS") == set(ENGINEERS_ACTIONS)
    assert words("format", "STATES") == set(get_args(State))
    assert words("format", "KINDS") == set(get_args(Kind))
    assert words("format", "CONDITIONS") == set(get_args(AssetCondition))
    assert words("journal", "EVENTS") == set(get_args(Event)) - {"applied", "refused"}


def test_an_alarm_arrives_with_a_chime_and_is_handled_by_keyboard(stage, page):
    page.add_init_script("window.tones = 0; OscillatorNode.prototype.start = () => window.tones++")
    page.add_init_script("OscillatorNode.prototype.stop = () => {}")
    page.goto(f"{stage.url}/#/alarms")
    expect(page.get_by_text("No current alarms.")).to_be_visible()
    page.get_by_role("button", name="Sound off").click()
    tones = page.evaluate("tones")

    stage.publish(stage.raised("pump", priority="high"))
    row = page.locator("tbody tr")
    expect(row).to_contain_text(re.compile(r"flow is 4.0 below.*Unacknowledged.*\d\d:\d\d:\d\d GMT\+5:30"))
    wait_for(lambda: page.evaluate("tones") == tones + 3)
    page.get_by_title("Switch between your time zone and UTC").press("Enter")
    expect(row).to_contain_text(re.compile(r"\d\d:\d\d:\d\d UTC"))

    row.get_by_role("button", name="Acknowledge").press("Enter")
    expect(row.get_by_role("button", name="Pending…")).to_be_focused()
    expect(row).to_contain_text("Unacknowledged")
    stage.answer()
    expect(row.locator(".state")).to_have_text("Acknowledged")

    row.get_by_role("button", name="Shelve").press("Enter")
    page.keyboard.type("bearing on order")
    page.keyboard.press("Tab")
    page.keyboard.type("Ana\n")
    (command,) = stage.commands()
    assert (command.action, command.duration_s, command.reason, command.user) == (
        "shelve",
        3600,
        "bearing on order",
        "Ana",
    )


def test_markup_in_names_and_comments_stays_text_on_every_page(stage, page):
    stage.score([MARKUP], 5.0, sensors=(MARKUP, "current"))
    stage.publish(stage.raised(MARKUP, sensor=MARKUP))
    stage.publish(stage.applied(Command(asset=MARKUP, action="comment", reason=MARKUP, user=MARKUP)))
    for name in ("alarms", "history", "load", "overview"):
        page.goto(f"{stage.url}/#/{name}")
        expect(page.locator("main .name").first).to_have_text(MARKUP)
        assert page.locator("main img").count() == 0
    page.locator(".card").click()
    expect(page.locator("h1")).to_have_text(MARKUP)
    expect(page.locator("q")).to_have_text(MARKUP)
    expect(page.locator(".blamed .name")).to_have_text(MARKUP)
    expect(page.locator(".chart.large")).to_contain_text("onset")
    page.locator(".blamed").get_by_role("button", name="Ignore").click()
    page.keyboard.type("loose wire\n")
    assert [(command.asset, command.sensor) for command in stage.commands()] == [(MARKUP, MARKUP)]
    assert (page.locator("main img, dialog img").count(), page.evaluate("window.broken")) == (0, None)


def test_the_overview_of_five_thousand_assets_is_searched_and_paged(stage, page):
    stage.score([f"pump-{n}" for n in range(5000)])
    stage.score(["new"], float("nan"), Status.warming_up, progress=0.25)
    page.goto(stage.url)
    expect(page.locator(".tile").first).to_have_text("new25 %Warming up")
    assert page.locator(".tile").count() < 200
    page.get_by_role("link", name="Show all").click()
    page.get_by_role("button", name="Next").click()
    expect(page.locator(".tile .name").first).to_have_text("pump-120")
    page.keyboard.type("/4321")
    expect(page.locator("main .name")).to_have_text(["pump-4321"])


def test_an_asset_changes_mode_stops_with_its_fault_and_settles(stage, page):
    now = now_ms()
    stage.score(["pump"], time_ms=now - 200_000)
    stage.score(["pump"], mode=2, time_ms=now - 100_000)
    page.goto(stage.url)
    expect(page.locator(".card footer")).to_have_text("NormalMode 2 · 0.30 × limit")

    stage.publish(stage.raised("pump"))
    pump = stage.alarms_of("pump")
    stage.publish([pump.record(suppressed(pump.alarm(kind)), "suppressed", now) for kind in ("anomaly", "no_data")])
    stage.score(["pump"], float("nan"), Status.off)
    expect(page.locator(".card")).to_have_text("pumpAlarm suppressed: flow is 4.0 below the expected 32.0Off")
    assert [(alarm["kind"], alarm["state"]) for alarm in stage.get("alarms")] == [("anomaly", "suppressed")]
    page.locator(".card").click()
    expect(page.locator(".verdict")).to_contain_text(["Off. It is not scored", "Suppressed by a stop"])
    expect(page.locator(".chart.large")).to_contain_text("mode 2")
    stage.score(["pump"], float("nan"), Status.settling)
    expect(page.locator(".verdict").first).to_contain_text("Settling after a start")


def test_stale_data_never_looks_healthy(page):
    with staged(stale_after_s=3) as stage:
        stage.score(["pump"])
        page.goto(stage.url)
        banner, condition = page.locator("#health"), page.locator(".card .condition")
        expect(condition).to_have_text("Normal")
        stage.heartbeat = {"behind_s": 45, "takes_commands": True}
        expect(banner).to_contain_text("Not live: scorer behind")
        expect(condition).to_contain_text("Unknown")
        stage.heartbeat = None
        expect(banner).to_contain_text("Not live: scorer not running")
        stage.heartbeat = {"behind_s": 0, "takes_commands": False}
        expect(banner).to_contain_text("Set STREAM_AD_SCORER__COMMAND_SECRET")
        expect(condition).to_have_text("Normal")
        stage.heartbeat = stage.heartbeat | {"recreations": [{"topic": "readings", "noticed_ms": 0}]}
        expect(banner).to_contain_text("The topic of readings was deleted and created again")

        page.route("**/api/live*", lambda route: None)  # as when a cable is pulled: no answer, and no error
        expect(banner).to_contain_text("Not live: connection lost")
        expect(page).to_have_title(re.compile("^NOT LIVE"))
        page.unroute_all(behavior="ignoreErrors")
        expect(page.locator(".pulse")).to_have_text("Live")


def test_a_viewer_signs_in_and_is_offered_no_action(page):
    with staged(users=USERS) as stage:
        stage.publish(stage.raised("pump"))
        page.goto(f"{stage.url}/#/alarms")
        page.get_by_label("Name").fill("vic")
        page.get_by_label("Password").fill("a wrong one")
        page.keyboard.press("Enter")
        expect(page.locator(".problem")).to_have_text("The name or the password is wrong.")
        page.get_by_label("Password").fill(PASSWORD)
        page.keyboard.press("Enter")
        expect(page.locator("tbody tr")).to_contain_text("pump")
        assert page.locator("tbody button, footer button").count() == 0
        page.get_by_role("button", name="Sign out").click()
        expect(page.locator("h1")).to_have_text("Sign in")


def test_every_page_fits_a_tablet(stage, page):
    name = "a-very-long-name-" * 11
    stage.score([name], 5.0)
    stage.publish(stage.raised(name))
    page.set_viewport_size({"width": 768, "height": 1024})
    for address in ("overview", "alarms", "history", "load", "api", f"asset?name={name}"):
        page.goto(f"{stage.url}/#/{address}")
        expect(page.locator(".main-svg" if address[:4] in ("load", "asse") else ".panel").first).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") <= 768, address
