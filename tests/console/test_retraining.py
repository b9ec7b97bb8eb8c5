"""Retraining through the API: where the rows come from, what the preview says, and the job's life."""

import pickle
import subprocess

import numpy as np
import pytest

from stream_ad import Readings
from stream_ad.console.engineering import job_rows, process
from stream_ad.console.engineering.supply import RowSupply
from stream_ad.console.engineering.tasks import Progress, TrainingTask
from stream_ad.errors import StreamAdError
from stream_ad.recordings.reader import read_recordings
from stream_ad.settings import Settings
from stream_ad.training.learning import TrainingChoices, train
from tests.console.engineered import (
    ASSET,
    CONFIGURATION,
    FAULT,
    MINUTE_MS,
    ON_THE_TOPIC,
    ROWS,
    SENSORS,
    START_MS,
    UPSET,
    engineered,
    in_this_process,
    pump_values,
    time_of,
    with_the_pump,
)
from tests.console.test_model_api import WHY, change, origin, shown
from tests.plants import plant
from tests.servers import wait_for


@pytest.fixture
def pump(monkeypatch):
    monkeypatch.setattr(process, "run_in_child", in_this_process)
    with engineered() as stage:
        yield with_the_pump(stage)


def start(stage, first=0, last=ROWS, **choices):
    asked = {"asset": ASSET, "start_ms": time_of(first), "end_ms": time_of(last), "measure": False, **choices}
    return stage.client.post("/api/model/train", json=asked)


def finished(stage):
    wait_for(lambda: not stage.state.model_jobs.running)
    return stage.get("model/job", asset=ASSET)["job"]


def previewed(stage, *period, **choices):
    start(stage, *period, **choices).raise_for_status()
    job = finished(stage)
    assert job["state"] == "ready", job["problem"]
    return stage.get("model/preview", asset=ASSET, job=job["id"])


def send(stage, preview):
    return stage.client.post("/api/model/deploy", json={**WHY, "job": preview["job"]})


def test_a_model_learns_across_store_and_topic_and_is_deployed_only_when_asked(pump):
    change(pump, {"limit_factor": 1.25, "sensors": {"flow": {"high": 99}}})
    fault = [time_of(FAULT.start - 10), time_of(FAULT.stop + 100)]
    preview = previewed(pump, 100, 1100, leave_out=[fault], try_from_ms=0, settings={"clear_after": 4})
    assert [(each["start_ms"], each["end_ms"]) for each in preview["card"]["periods"]] == [
        (time_of(100), fault[0] - MINUTE_MS),
        (fault[1] + MINUTE_MS, time_of(1100)),
    ]
    assert (preview["replay"]["rows"], preview["settings"]) == (ROWS, {"clear_after": 4})
    assert preview["counts"] == {
        **{"called": 2, "would_call": 2, "false": 1, "false_repeated": 1},
        **{"confirmed": 1, "confirmed_missed": 0, "confirmed_learnt": 0},
    }
    assert [pair["would"]["raised_ms"] for pair in preview["alarms"]] == [
        pytest.approx(time_of(rows.start), abs=3 * MINUTE_MS) for rows in (FAULT, UPSET)
    ]
    assert shown(pump)["version"]["model"] == ""

    assert [send(pump, preview).status_code for _ in range(2)] == [202, 409]
    entry = pump.scorer.answer()
    assert (entry.commissioning.model, "no longer hold" in entry.note) == (preview["model"], False)
    model = shown(pump)
    assert model["card"] == preview["card"]
    assert [origin(model, key)[:2] for key in ("limit_factor", "clear_after")] == [(1.25, "model"), (4, "model")]
    assert [(each["value"], each["otherwise"]) for each in model["changes"]] == [(99, None)]  # it can be taken back
    assert pump.get("model/job", asset=ASSET)["job"] is None


def test_the_model_is_the_one_that_the_command_line_trains_on_the_same_rows(pump):
    settings = Settings(**CONFIGURATION)
    rows = Readings.of_asset(ASSET, SENSORS, time_of(np.arange(ROWS)), pump_values())
    with read_recordings([[rows]], settings) as recordings:
        model = train(recordings.assets[ASSET], settings, [], TrainingChoices(measure=()))
    assert previewed(pump)["model"] == model.id


def test_the_preview_warns_of_a_confirmed_fault_that_is_learnt_or_missed(pump):
    within = pump.get("model/alarms", asset=ASSET, start_ms=time_of(0), end_ms=time_of(1000))["episodes"]
    assert [each["verdict"] for each in within] == ["fault"]
    preview = previewed(pump, 0, 1000, keep_unhealthy=True, settings={"limit_factor": 1000})
    assert (preview["counts"]["confirmed_learnt"], preview["counts"]["confirmed_missed"]) == (1, 1)
    assert (preview["alarms"][0]["was"]["verdict"], preview["alarms"][0]["would"]) == ("fault", None)

    change(pump, {"limit_factor": 2})  # which the deployment would undo unseen
    assert pump.get("model/preview", asset=ASSET, job=preview["job"])["outdated"]
    assert send(pump, preview).status_code == 409
    pump.client.post("/api/model/discard", json={"asset": ASSET, "job": preview["job"]}).raise_for_status()
    assert send(pump, preview).status_code == 404


def test_too_few_rows_or_a_mistyped_sensor_fail_in_words(pump):
    assert start(pump, 10, 10).status_code == 422
    for period, cause in [((10, 20), "has 11 rows to learn from"), ((-90, -50), "has rows only from")]:
        start(pump, *period).raise_for_status()
        assert cause in finished(pump)["problem"]
    start(pump, settings={"inputs": ["flwo"]}).raise_for_status()
    assert "the asset has no sensor 'flwo'" in finished(pump)["problem"]


def test_a_self_learnt_model_is_measured_until_its_settings_change(pump):
    pump.client.post("/api/model/measure", json={"asset": ASSET}).raise_for_status()
    assert pump.scorer.answer().command.action == "export"
    assert finished(pump) is None
    card = shown(pump)["measurement"]["card"]
    assert [row[0] for row in card["sensors"]] == list(SENSORS)
    assert card["planting"], card["notes"]
    assert all(0.2 < float(row[1].split()[0]) < 9 for row in card["sensors"]), card["sensors"]

    change(pump, {"sensors": {"flow": {"description": "Outflow"}}})
    assert shown(pump)["measurement"]
    change(pump, {"limit_factor": 3})
    assert shown(pump)["measurement"] is None


def _counting(values):
    values[:, 0] = np.cumsum(values[:, 0])


def _counting_and_stopped(values):
    """While the machine is off, the store has the totals. That is so where the topic begins, for 120 rows."""
    values[240:370, :2] = 0
    _counting(values)


def _with_a_state(values):
    values[:, 0] = "RUNNING"


def _turning(values):
    values[:, 0] = (values[:, 0] - 50) * 9 % 360


@pytest.mark.parametrize(
    ("period_ms", "alter", "monitor", "flaw"),
    [
        (1000, None, {}, "the store keeps one row in 30 s, and the asset sends one every 1 s"),
        (MINUTE_MS, _counting, {}, "the store does not hold flow as sent"),
        (MINUTE_MS, _counting_and_stopped, {"off_when": "speed < 1"}, "the store does not hold flow as sent"),
        (MINUTE_MS, _with_a_state, {"states": ["flow"]}, "the store keeps no text"),
        (MINUTE_MS, _turning, {"angles": ["flow"], "sensors": {"current": {"valid": [0, 50]}}}, ""),
    ],
    ids=["thinned", "totaliser", "stopped totaliser", "text", "faithful"],
)
def test_stored_rows_are_learnt_only_if_they_are_as_they_were_sent(period_ms, alter, monitor, flaw):
    values = plant(400, sensors=3).astype(object)
    if alter:
        alter(values)
    times_ms = START_MS + period_ms * np.arange(len(values))
    with engineered(CONFIGURATION | {"monitor": {"warmup": 100, "learners": ["t2"], **monitor}}) as stage:
        for rows, on_the_topic in ((slice(0, 250), False), (slice(250, None), True)):
            window = Readings.of_asset(ASSET, ("flow", "speed", "current"), times_ms[rows], values[rows])
            stage.scorer.feed(window, on_the_topic)
        supply = stage.get("model/rows", asset=ASSET)["supply"]
        assert supply["from_ms"] == (times_ms[250] if flaw else START_MS)
        assert supply["why_not_older"].startswith(flaw)
        if flaw:
            start(stage).raise_for_status()
            assert flaw in finished(stage)["problem"]


def test_rows_are_learnt_under_the_names_that_the_scorer_watches(pump):
    renamed = ("flow", "<img src=x>", "amps")
    values = plant(ROWS + 60, sensors=3)[ROWS:]
    pump.scorer.feed(Readings.of_asset(ASSET, renamed, time_of(ROWS + np.arange(60)), values))
    pump.scorer.do("map_sensor", sensor="current", new_name="amps")
    pump.scorer.do("ignore_sensor", sensor="flow")
    preview = previewed(pump, 1300, ROWS + 60)
    assert [row[0] for row in preview["card"]["sensors"]] == ["<img src=x>", "current"]
    assert preview["card"]["periods"][-1]["end_ms"] == time_of(ROWS + 59)


def test_a_row_with_a_wrong_time_is_not_taken_for_the_start_of_the_topic():
    times_ms = time_of(np.arange(50))
    times_ms[3] = 5000
    with engineered() as stage:
        stage.scorer.feed(Readings.of_asset(ASSET, SENSORS, times_ms, plant(50, sensors=3)))
        assert stage.get("model/rows", asset=ASSET)["supply"]["topic_from_ms"] == time_of(0)


def test_one_job_takes_a_bounded_time_of_rows():
    supply = RowSupply(from_ms=0, topic_from_ms=0, period_ms=1, sensors=("a",) * 100)
    longest = job_rows.MOST_VALUES // 100
    assert job_rows.tried_range(supply, (500, 900), 0, 2000) == (0, 2000)
    assert job_rows.tried_range(supply, (500, 900), 0, 10**9) == (500, 500 + longest)
    with pytest.raises(StreamAdError, match="at most"):
        job_rows.tried_range(supply, (0, longest + 1), 0, 10**9)


@pytest.fixture
def children(monkeypatch):
    """The processes that the console starts."""
    started = []

    class Noted(subprocess.Popen):
        def __init__(self, *arguments, **options):
            super().__init__(*arguments, **options)
            started.append(self)

    monkeypatch.setattr(subprocess, "Popen", Noted)
    return started


def test_one_job_runs_at_a_time_and_ends_when_it_is_cancelled_or_the_console_stops(children):
    with engineered() as stage:
        with_the_pump(stage)
        job = start(stage, ON_THE_TOPIC).json()
        wait_for(lambda: children)
        assert start(stage).status_code == 409
        stage.client.post("/api/model/discard", json={"asset": ASSET, "job": job["id"]}).raise_for_status()
        assert finished(stage) is None
        assert children[0].poll() is not None

        start(stage).raise_for_status()
        wait_for(lambda: len(children) == 2)
    assert children[1].poll() is not None


def test_a_child_ends_by_itself_if_the_console_is_killed():
    """A console that is killed closes its pipes, and does nothing else."""
    task = TrainingTask(Settings(), {}, (0, time_of(ROWS)), (), keep_unhealthy=False, measure=True, plant_facts={})
    rows = Readings.of_asset(ASSET, SENSORS, time_of(np.arange(ROWS)), plant(ROWS, sensors=3))
    with subprocess.Popen(process.COMMAND, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        child.stdin.write(b"".join(map(pickle.dumps, [task, rows, None])))
        child.stdin.flush()
        assert pickle.load(child.stdout) == Progress("Loading the learners")
        child.stdin.close()
        assert (child.wait(), child.stdout.read()) == (1, b"")
