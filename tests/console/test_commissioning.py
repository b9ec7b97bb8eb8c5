"""Engineers' commands and notes on a model: the console shows them, and an operator can send none."""

import json

import pytest
from playwright.sync_api import expect

from stream_ad.alarms import lifecycle
from stream_ad.alarms.commands import ENGINEERS_ACTIONS, Command
from stream_ad.alarms.records import Commissioning
from stream_ad.broker import Topic
from stream_ad.clock import now_ms
from stream_ad.results import Status
from tests.console.looking import button, expect_sound_page, visit
from tests.console.test_described import exported
from tests.storage.results import MODEL

WHO = {"user": "<b>Ana</b>", "reason": "approved in the review"}
LIMIT = {"sensors": {"oil": {"high": 90, "low": None}}}
DEPLOYED = Commissioning(model=MODEL[:12], frozen=True, can_roll_back=True)
WATCHES = f"model {MODEL[:12]} watches from the next reading, frozen"


def entry(stage, action, note, after=DEPLOYED, *, asset="pump", event="applied", ends=False, **fields):
    """What a scorer journals for a command, or with no action for a note."""
    alarms, time_ms = stage.alarms_of(asset), now_ms()
    alarm = lifecycle.ended(alarms.alarm("anomaly"), time_ms - 5000) if ends else alarms.alarm("anomaly")
    command = action and Command(asset=asset, action=action, **WHO, **fields)
    transition = alarms.record(alarm, event if action else "noted", time_ms, command, note)
    return [transition.model_copy(update={"commissioning": after})]


@pytest.mark.parametrize(
    "order",
    [
        *({"action": action} for action in ENGINEERS_ACTIONS),
        {"action": "deploy", "model": MODEL},
        {"action": "relearn", "model": MODEL},
        {"action": "relearn", "settings": LIMIT},
        {"action": "relearn", "pattern": "*"},
    ],
    ids=lambda order: "-".join([order["action"], *list(order)[1:]]),
)
def test_an_operator_cannot_send_an_engineers_command(stage, order):
    stage.score(["pump"])
    assert stage.client.post("/api/actions", json={"asset": "pump", **order}).status_code == 422
    assert stage.broker.ends(Topic.readings) == stage.broker.starts(Topic.readings)


def test_no_request_of_the_api_names_them(stage):
    api = stage.client.get("/openapi.json").json()
    order = api["components"]["schemas"]["ActionRequest"]
    assert not {"model", "settings", "pattern"} & set(order["properties"])
    requests = json.dumps([order, api["paths"]])
    assert [action for action in (*ENGINEERS_ACTIONS, "retire") if f'"{action}"' in requests] == ["retire"]


def test_they_are_neither_calls_nor_answers_to_the_alarm_that_stands(stage):
    stage.publish(raised := stage.raised("pump"))
    stage.publish(entry(stage, "configure", "sensors.oil.high is now 90", settings=LIMIT, pattern="=pump*"))
    stage.publish(entry(stage, None, "oil has joined the model"))

    def events(**query):
        return [each["event"] for each in stage.get("history", **query)["entries"]]

    assert stage.get("load")["alarms"] == stage.get("live")["unacknowledged"] == stage.get("live")["announcements"] == 1
    assert events(entries="actions") == []
    assert events(entries="commissioning") == events(search="oil") == ["noted", "applied"]
    assert events(kind="anomaly") == events(priority="medium") == events(alarm_id=raised[0].alarm.id) == ["raised"]
    noted, configured, _ = ({key: cell for key, cell in row.items() if cell} for row in exported(stage, "history"))
    assert list(noted) == ["asset", "time", "event", "announced", "note", "model"]
    assert json.loads(configured.pop("settings")) == LIMIT
    assert list(configured.values())[2:] == [
        "applied",
        "0",
        "configure",
        *WHO.values(),
        "sensors.oil.high is now 90",
        MODEL[:12],
        "'=pump*",
    ]


def test_a_deployment_that_ends_a_fault_ends_its_label(stage):
    stage.publish(stage.raised("pump", now_ms() - 60_000))
    stage.publish(stage.applied(Command(asset="pump", action="confirm")))
    stage.publish(entry(stage, "deploy", WATCHES, ends=True, model=MODEL))
    deployed = exported(stage, "history", kind="anomaly")[0]
    assert (deployed["model"], deployed["state"]) == (MODEL[:12], "normal")
    assert [label["end"] for label in exported(stage, "labels")] == [deployed["cleared"]]


def test_one_change_for_a_class_is_shown_for_each_asset(stage):
    for asset in ("pump-1", "pump-2"):
        stage.publish(entry(stage, "configure", "", asset=asset, id="one", settings=LIMIT, pattern="pump-*"))
    assert len(stage.get("history")["entries"]) == 2


def test_a_deployment_makes_an_asset_and_ends_a_warm_up_but_a_refused_one_does_neither(stage):
    stage.score(["warm", "cold"], float("nan"), Status.warming_up, 0.5)
    for asset in ("new", "warm"):
        stage.publish(entry(stage, "deploy", WATCHES, asset=asset, model=MODEL))
    for asset in ("typo", "cold"):
        stage.publish(entry(stage, "deploy", "damaged", Commissioning(), asset=asset, event="refused", model=MODEL))
    conditions = {asset["name"]: asset["condition"] for asset in stage.get("assets")["assets"]}
    assert conditions == {"new": "unheard", "warm": "unheard", "cold": "warming_up"}


def test_the_page_of_an_asset_that_begins_with_a_deployment(stage, wide_or_narrow):
    page = wide_or_narrow
    stage.publish(entry(stage, "deploy", WATCHES, model=MODEL))
    visit(page, stage.url, "asset?name=pump")
    line = page.locator(".commissioning")
    expect(line).to_have_text(f"Watched by the deployed model {MODEL[:12]}, which is frozen.")
    expect(page.locator(".journal tbody tr")).to_contain_text(f"Model deployed{WATCHES}{WHO['reason']}{WHO['user']}")

    settings = {"sensors": {f"<i>oil_{number}": {"high": 90} for number in range(8)}}
    changed = Commissioning(model=MODEL[:12], settings=settings)
    stage.publish(entry(stage, "configure", "no such sensor", event="refused", settings=LIMIT, pattern="pump*"))
    stage.publish(entry(stage, "rollback", "its own model watches") + entry(stage, "export", ""))
    stage.publish(entry(stage, None, "oil has joined the model", changed))
    expect(page.locator(".journal .event")).to_have_text(
        ["Note", "Model exported", "Model rolled back", "Refused: change settings", "Model deployed"]
    )
    expect(page.locator(".journal")).to_contain_text("Asked for: sensors.oil.high = 90, sensors.oil.low as configured")
    expect(line).to_contain_text("goes on learning. Changed live: sensors.<i>oil_0.high = 90, ")
    button(line, "and 4 more").click()
    expect(line).to_contain_text("oil_7.high = 90")
    expect_sound_page(page)
    visit(page, stage.url, "history")
    page.get_by_label("Entries").select_option(label="Models and settings")
    expect(page.locator(".journal tbody tr")).to_have_count(5)
    expect_sound_page(page)


@pytest.mark.parametrize("frozen", [True, False])
def test_a_frozen_asset_offers_no_learning(stage, page, frozen):
    stage.publish(stage.raised("pump") + entry(stage, "export", "", Commissioning(frozen=frozen)))
    for address, action in (("asset?name=pump", "Learn again"), ("alarms", "Accept as normal")):
        visit(page, stage.url, address)
        expect(button(page.locator(".verdict"), "Accept as normal")).to_have_count(
            int(not frozen and address != "alarms")
        )
        page.get_by_role("button", name="More actions for pump").click()
        expect(page.locator("dialog .choices button").first).to_be_visible()
        expect(button(page.locator("dialog"), action)).to_have_count(int(not frozen))
        page.keyboard.press("Escape")
