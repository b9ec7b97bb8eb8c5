"""An asset's model and settings through the API: what everybody sees, and what only an engineer changes."""

import json
import subprocess
import sys

import pytest

from stream_ad.broker import Topic
from stream_ad.monitoring.models.cards import ModelCard, SensorCard
from stream_ad.monitoring.models.journalled_cards import CUT_SHORT, MOST_BYTES, journalled_card
from stream_ad.settings.changes import as_json
from stream_ad.settings.key_paths import flattened
from stream_ad.settings.monitor import MonitorSettings
from stream_ad.storage.store import StoreUnavailable
from tests.console.engineered import ALL_USERS, ASSET, SENSORS, WARMUP, engineered, time_of, with_the_pump
from tests.console.staged import PASSWORD
from tests.monitor.deployed import deployment

WHY = {"asset": ASSET, "reason": "the maker's bulletin"}


@pytest.fixture
def pump():
    with engineered() as stage:
        yield with_the_pump(stage)


def shown(stage):
    model = stage.get("model", asset=ASSET)
    model["settings"] = {".".join(each["path"]): each for each in model["settings"]}
    model["sensors"] = {each["name"]: each for each in model["sensors"]}
    return model


def origin(model, key):
    return tuple(model["settings"][key][field] for field in ("value", "source", "table"))


def change(stage, settings):
    stage.client.post("/api/model/settings", json={**WHY, "settings": settings, "user": "Eve"}).raise_for_status()
    return stage.scorer.answer()


def deploy(stage, **choices):
    """As the command line does it, with a copy of the model that watches."""
    planned = deployment(stage.scorer.monitor.export_model(ASSET), ASSET, user="cli", **choices)
    stage.publish(stage.scorer.monitor.apply(planned.command, stage.get("live")["time_ms"], planned.model_bytes))


def test_a_self_learnt_model_tells_of_its_warm_up_and_claims_no_smallest_fault(pump):
    model = shown(pump)
    assert (model["version"]["number"], model["version"]["model"], model["frozen"]) == (1, "", False)
    assert model["warm_up"] == {
        "start_ms": time_of(0),
        "end_ms": pytest.approx(time_of(WARMUP), abs=3e5),
        "rows": WARMUP,
    }
    assert (model["card"], model["measurement"], model["history"]) == (None, None, [])


def test_every_setting_has_a_field_and_a_source(pump):
    model = shown(pump)
    every_key = {".".join(path) for path in flattened(MonitorSettings().model_dump(exclude={"sensors"}))}
    assert set(model["settings"]) == every_key
    assert all(each["help"] for each in [*model["settings"].values(), *model["sensor_fields"]])
    assert origin(model, "limit_factor") == (1, "default", "")
    assert origin(model, "warmup") == (WARMUP, "configuration", "[monitor]")
    assert origin(model, "raise_after") == (2, "configuration", '[assets."*pump*"]')
    assert set(model["sensors"]) == set(SENSORS)
    assert model["sensors"]["current"]["sources"] == {"unit": "configuration"}


def test_a_change_is_pending_then_journalled_and_can_be_taken_back(pump):
    asked = {**WHY, "user": "Eve", "settings": {"limit_factor": 1.5, "sensors": {"current": {"unit": "kA", "high": 9}}}}
    assert pump.client.post("/api/model/settings", json=asked).json()["state"] == "pending"
    entry = pump.scorer.answer()
    assert (entry.event, entry.command.user, entry.command.reason) == ("applied", "Eve", WHY["reason"])
    assert [ticket["state"] for ticket in pump.get("live")["tickets"]] == ["applied"]
    model = shown(pump)
    assert origin(model, "limit_factor") == (1.5, "live", "")
    assert [(each["value"], each["otherwise"]) for each in model["changes"]] == [(1.5, 1), ("kA", "A"), (9, None)]

    change(pump, {"sensors": {"current": {"unit": None}}})
    assert shown(pump)["sensors"]["current"]["sources"] == {"unit": "configuration", "high": "live"}


def test_a_scorers_refusal_is_shown_with_its_reason(pump):
    change(pump, {"inputs": ["wind"]})
    [ticket] = pump.get("live")["tickets"]
    assert (ticket["state"], ticket["note"][:30]) == ("refused", "the asset has no sensor 'wind'")
    assert [entry["event"] for entry in shown(pump)["history"]] == ["refused"]


def test_the_page_says_just_when_the_scorer_learns_again(pump):
    for key, value in {"seed": 3, "inputs": ["flow"], "settle_s": 5, "duty": False}.items():
        foretold = shown(pump)["settings"][key]["restarts_learning"]
        assert ("a new model is learnt" in change(pump, {key: value}).note) == foretold, key
        assert (shown(pump)["version"]["number"] > 1) == foretold
        change(pump, {key: None})
    assert shown(pump)["version"]["number"] == 1  # the first model was never replaced


def test_bad_changes_are_refused_with_the_cause_and_nothing_is_sent(pump):
    change(pump, {"sensors": {"flow": {"high": 60}}})
    ends = pump.broker.ends(Topic.readings)
    for settings, cause in [
        ({"learners": ["own.py:Learner"]}, "learners loads code or a file"),
        ({"patterns": "class.patterns"}, "patterns loads code or a file"),
        ({"limit_factor": "1,5"}, "limit_factor: Input should be a valid number"),
        ({"limit_facter": 2}, "did you mean 'limit_factor'?"),
        ({"sensors": {"flow": {"low": 70}}}, "low must be below high"),
        ({"off_when": "flow <"}, "off_when"),
        ({"sensors": {"\ud800": {"high": 1}}}, "no valid Unicode"),
        ({"t2": 5}, "t2: Input should be"),
        ({"limit_factor": {"a": 1}}, "limit_factor: Input should be"),
        ({"sensors": {"flow": {}}}, "Nothing would be changed"),
    ]:
        body = json.dumps({**WHY, "settings": settings})
        answer = pump.client.post("/api/model/settings", content=body, headers={"Content-Type": "application/json"})
        assert (answer.status_code, cause in answer.json()["detail"]) == (422, True), answer.text
    period = {"asset": ASSET, "start_ms": 0, "end_ms": 1}
    assert pump.client.post("/api/model/train", json={**period, "settings": {"patterns": "x"}}).status_code == 422
    assert pump.client.post("/api/model/rollback", json={**WHY, "reason": " "}).status_code == 422
    assert pump.client.post("/api/model/rollback", json={**WHY, "asset": "fan"}).status_code == 404
    assert pump.broker.ends(Topic.readings) == ends


def test_versions_follow_deployments_relearnings_and_their_undoing(pump):
    def version():
        model = shown(pump)
        return model["version"]["number"], bool(model["version"]["model"]), model["card"] is not None

    change(pump, {"limit_factor": 2})
    deploy(pump)
    model = shown(pump)
    assert version() == (2, True, True)
    assert origin(model, "limit_factor") == (2, "model", "")
    assert "Retrain" in model["settings"]["inputs"]["locked"]
    assert [row[0] for row in model["card"]["sensors"]] == list(SENSORS)

    pump.scorer.do("relearn")
    assert (version(), origin(shown(pump), "limit_factor")) == ((3, False, False), (2, "model", ""))
    pump.scorer.do("undo_accept")
    assert version() == (2, True, True)

    deploy(pump, frozen=True)
    assert (version(), shown(pump)["frozen"], shown(pump)["rolls_back_to"]["number"]) == ((4, True, True), True, 2)
    pump.client.post("/api/model/rollback", json=WHY).raise_for_status()
    pump.scorer.answer()
    model = shown(pump)
    assert (version(), model["frozen"], model["can_roll_back"]) == ((2, True, True), False, False)
    actions = [entry["command"]["action"] for entry in model["history"]]
    assert actions == ["rollback", "deploy", "undo_accept", "relearn", "deploy", "configure"]


def test_a_model_that_an_earlier_release_deployed_is_shown_without_a_card(pump):
    planned = deployment(pump.scorer.monitor.export_model(ASSET), ASSET)
    entries = pump.scorer.monitor.apply(planned.command, pump.get("live")["time_ms"], planned.model_bytes)
    pump.publish([entry.model_copy(update={"card": None}) for entry in entries])
    model = shown(pump)
    assert (model["version"]["number"], model["card"], model["lacks_card"]) == (2, None, True)


def test_without_the_store_the_page_says_so_and_settings_can_still_be_changed(pump, monkeypatch):
    def unavailable(*_, **__):
        raise StoreUnavailable("the store is down")

    for method in ("transitions", "sensor_names"):
        monkeypatch.setattr(pump.store, method, unavailable)
    monkeypatch.setattr(pump.store.raw_rows, "first_ms", unavailable)
    assert change(pump, {"limit_factor": 2}).event == "applied"
    model = shown(pump)
    assert (model["version"]["number"], origin(model, "limit_factor")[0]) == (None, 2)
    assert "the store is down" in model["gap"]
    assert "the store is down" in pump.get("model/rows", asset=ASSET)["supply"]["why_not_older"]


def test_a_large_card_is_cut_to_what_a_store_keeps():
    names = tuple(f"{number:0100}" for number in range(1000))
    tag_list = {f"other {number}": {"description": "x" * 200} for number in range(2000)} | {"0*": {"unit": "A"}}
    settings = as_json(MonitorSettings(sensors=tag_list))
    sensors = tuple(SensorCard(name=name, spread=1.0) for name in names)
    whole = ModelCard(asset="a", origin="trained", watched=names, period_ms=1, settings=settings, sensors=sensors)
    card = ModelCard.model_validate(journalled_card(whole))
    assert len(card.model_dump_json(exclude_defaults=True)) <= MOST_BYTES
    assert (card.sensors[0], card.notes, list(card.settings["sensors"])) == (sensors[0], (CUT_SHORT,), ["0*"])
    assert len(whole.settings["sensors"]) == 2001


def test_only_an_engineer_changes_anything_and_under_the_name_of_the_login():
    with engineered(users=ALL_USERS) as stage:
        with_the_pump(stage)
        paths = stage.client.get("/openapi.json").json()["paths"]
        changing = [path for path, methods in paths.items() if path.startswith("/api/model") and "post" in methods]
        assert len(changing) == 6
        for name in ("vic", "ana"):
            stage.client.post("/api/session", json={"name": name, "password": PASSWORD}).raise_for_status()
            assert shown(stage)["version"]["number"] == 1
            assert {stage.client.post(path, json=WHY).status_code for path in changing} == {403}

        stage.client.post("/api/session", json={"name": "eve", "password": PASSWORD}).raise_for_status()
        assert stage.client.post("/api/actions", json={"asset": ASSET, "action": "rollback"}).status_code == 422
        assert change(stage, {"limit_factor": 2}).command.user == "eve"


def test_the_console_starts_without_torch():
    check = "import sys, stream_ad.console.server; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], check=False).returncode == 0
