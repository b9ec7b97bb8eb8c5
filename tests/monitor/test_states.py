"""States such as RUN and IDLE: as modes, in `off_when`, and through a model's life."""

import re

import numpy as np
import pytest

from stream_ad import Monitor, Settings, Status, StreamAdError
from stream_ad.monitoring.input import off_conditions
from stream_ad.monitoring.models.deployments import plan_deployments
from stream_ad.monitoring.models.model_file import ModelFile
from stream_ad.texts import as_value
from tests.monitor.states import SENSORS, SHIFTS, notes, pump, watching
from tests.plants import NAMES, WARMUP, Watch, plant, readings, settings

LEARNT = SHIFTS * 3  # a warm-up, and one more change each way


def calls(watch):
    return [each.alarm.explanation for each in watch.transitions if each.event == "raised"]


@pytest.mark.parametrize("lag_rows", [0, 6])
def test_a_change_between_known_states_raises_nothing_however_long_they_last(lag_rows):
    watch = watching(pump([*SHIFTS * 5, ("IDLE", 600), ("RUN", 600)], lag_rows=lag_rows))

    assert not watch.transitions
    assert (watch.mode[[1500, 2100]] == (2, 1)).all()
    assert watch.statuses()[WARMUP:].count("watching") > 0.9 * (watch.rows - WARMUP)


@pytest.mark.parametrize("rows_late", [-2, 2])
def test_a_state_may_come_a_little_before_or_after_its_values(rows_late):
    stays = [*LEARNT, ("RUN", 50 + rows_late), ("IDLE", 50 - rows_late)]
    assert not watching(pump(stays, acts_as=[*LEARNT, ("RUN", 50), ("IDLE", 50)])).transitions


def loaded(stays, acts_as=None):
    """Six sensors that follow one load closely, so that their relations hold in every state."""
    loads = {"RUN": 60, "IDLE": 20, "BOOST": 75}
    random = np.random.default_rng(0)
    rows = pump(stays)
    load = np.concatenate([loads[state] + random.normal(0, 2, count) for state, count in acts_as or stays])
    rows[:, :6] = load[:, None] * np.linspace(1, 2, 6) + random.normal(0, 0.2, (len(load), 6))
    return rows


@pytest.mark.parametrize("machine", [pump, loaded])
def test_values_that_are_right_for_another_state_call(machine):
    rows = machine([*LEARNT, ("RUN", 150)], acts_as=[*LEARNT, ("RUN", 50), ("IDLE", 100)])

    watch = watching(rows)

    assert watch.events() == ["raised"]
    assert watch.alarm[655:].all()
    assert "below the expected" in calls(watch)[0].message
    assert not watching(rows, states=[]).transitions


def test_a_fault_is_measured_in_its_own_state_and_no_result_has_a_code():
    rows = pump([*LEARNT, ("IDLE", 100)])
    rows[650:, 4] += 8  # which is its level in RUN

    watch = watching(rows, sensors=SENSORS)

    [call] = calls(watch)
    assert (call.sensors[0].sensor, call.sensors[0].expected) == ("heat", pytest.approx(42, abs=1.5))
    assert np.isnan(watch.actual[:, 6]).all()
    assert np.isnan(watch.expected[:, 6]).all()
    assert not np.nansum(watch.shares[:, 6])


def test_limits_and_ranges_for_all_sensors_pass_a_state_by():
    described = {"*": {"valid": [-100, 200], "low": -90}}
    rows = pump([*LEARNT, ("RUN", 60)], acts_as=[*LEARNT, ("RUN", 30), ("IDLE", 30)])

    watch = Watch(states=["state"], sensors=described).feed(rows, SENSORS)

    assert [each.alarm.kind for each in watch.transitions if each.event == "raised"] == ["anomaly"]


@pytest.mark.parametrize(("machine", "state"), [(pump, "MANUAL"), (loaded, "BOOST")])
def test_a_new_state_is_noted_once_and_raises_nothing_while_relations_hold(machine, state):
    watch = watching(machine([*LEARNT, (state, 100), ("RUN", 50), (state, 100)]))

    [note] = notes(watch)
    assert note.startswith(f'state is "{state}", which the model has not learnt')
    assert not calls(watch)
    assert watch.statuses()[-1] == "watching"


def test_a_new_state_that_is_unlike_any_calls_and_is_known_once_accepted():
    watch = watching(pump([*LEARNT, ("CLEANING", 50)]))
    watch.do("accept")
    watch.feed(pump([("CLEANING", 250), *SHIFTS, ("CLEANING", 100), ("RUN", 50)]), SENSORS)
    assert watch.events() == ["noted", "raised", "applied"]

    watch.feed(pump([("RUN", 20)], acts_as=[("CLEANING", 20)]), SENSORS)
    assert watch.events()[3:] == ["raised"]


def test_the_model_for_a_new_sensor_keeps_the_states_that_its_warm_up_lacked():
    stays = [*LEARNT, ("RUN", 500), ("IDLE", 100), ("RUN", 60)]
    rows = pump(stays, acts_as=[*stays[:-1], ("RUN", 30), ("IDLE", 30)])
    with_oil = np.column_stack([rows, np.random.default_rng(0).normal(size=len(rows))])

    watch = watching(rows[:620]).feed(with_oil[620:-30], [*SENSORS, "oil"])
    assert (notes(watch)[1:], calls(watch)) == (["the model now watches oil too"], [])
    assert len(calls(watch.feed(with_oil[-30:], [*SENSORS, "oil"]))) == 1


def test_numbers_and_several_sensors_can_be_states():
    rows = pump([*LEARNT, ("RUN", 90)])
    gear = np.where(np.arange(len(rows)) % 100 < 50, 1, 2)
    rows[:, 5] += 10 * gear
    gear[-20:] = 3 - gear[-20:]

    watch = watching(np.column_stack([rows, gear]), [*SENSORS, "gear"], states=["state", "g*"])

    assert [call.sensors[0].sensor for call in calls(watch)] == ["noise"]
    assert not watch.alarm[:-20].any()
    assert watch.actual[-1, 7] == gear[-1]


def test_a_row_without_its_state_may_be_in_any_and_one_with_nothing_else_is_not_watched():
    rows = pump([*LEARNT, *SHIFTS])
    rows[600:780, 6] = None
    rows[790:, :6] = "Bad"

    watch = watching(rows)

    assert [call.message.split(" since")[0] for call in calls(watch)] == ["state is missing"]
    assert watch.statuses()[779] == "watching"
    assert set(watch.statuses()[790:]) == {"no_values"}


def test_free_text_that_is_named_as_a_state_makes_no_modes_and_takes_no_more_room():
    rows = np.column_stack([plant(2000).astype(object), [f"order {number}" for number in range(2000)]])
    rows[1900:, 0] += 9

    watch = watching(rows[:1000])
    size = len(watch.monitor.snapshot())
    watch.feed(rows[1000:1900], SENSORS)

    assert len(watch.monitor.snapshot()) < size + 100
    assert set(watch.mode[WARMUP:]) == {1}
    assert [note.split(":")[0] for note in notes(watch)] == ["the model makes no modes of state"]
    assert watch.feed(rows[1900:], SENSORS).events() == ["noted", "raised"]


def test_states_without_end_give_a_bounded_number_of_notes():
    rows = pump([*LEARNT, ("RUN", 200)])
    rows[600:, 6] = [f"order {number}" for number in range(200)]

    watch = watching(rows)

    assert (len(notes(watch)), calls(watch)) == (23, [])


def test_results_depend_neither_on_batches_nor_on_snapshots():
    rows = pump([*LEARNT, ("MANUAL", 40), ("STOPPED", 20), ("CLEANING", 40), *SHIFTS], lag_rows=2)
    chosen = {"off_when": 'state == "stopped"', "settle_s": 10}
    whole = watching(rows, **chosen)

    pieces = Watch(states=["state"], **chosen)
    for piece in np.split(rows, [1, 399, 401, 600, 601, 602, 645, 662, 665, 700]):
        snapshot = pieces.feed(piece, SENSORS).monitor.snapshot()
        pieces.monitor = Monitor(settings(states=["state"], **chosen))
        pieces.monitor.restore(snapshot)

    assert len(notes(whole)) == 2
    assert notes(pieces) == notes(whole)
    assert pieces.events() == whole.events()
    np.testing.assert_allclose(pieces.score, whole.score, rtol=1e-3, atol=1e-4)


def test_a_model_takes_its_states_to_an_asset_that_meets_them_in_another_order():
    model = watching(pump([*LEARNT, ("MANUAL", 20)])).monitor.export_model("pump")
    assert model.card.sensors[-1].role == "state"
    plain = Settings(device="cpu")
    [deployment] = plan_deployments(ModelFile({"pump": model}), plain, assets=["sister"], source="pump")
    monitor = Monitor(plain)
    monitor.apply(deployment.command, 0, deployment.model_bytes)

    stays = [("IDLE", 100), ("RUN", 100), ("MANUAL", 20), ("IDLE", 20)]
    rows = pump(stays, acts_as=[*stays[:-1], ("RUN", 20)])
    rows[:, 6] = [state.lower() for state in rows[:, 6]]
    results = monitor.process(readings(rows[:, ::-1], 1000, "sister", SENSORS[::-1]))

    assert [each.event for each in results.transitions if each.event != "updated"] == ["noted", "raised"]
    assert results.scores[0].alarm.nonzero()[0][0] >= 220


@pytest.mark.parametrize(
    ("text", "truth"),
    [
        ('state == "STOPPED"', [0, 1, 0, 0, 0.5]),
        ("state = 'stopped'", [0, 1, 0, 0, 0.5]),
        ('"state" != " Run "', [0, 1, 1, 1, 0.5]),
        ('state == "OFF"', [0, 0, 0, 1, 0.5]),
        ('state IN ("Stopped", "wait, or idle") and speed < 5', [0, 1, 0, 0, 0.5]),
        ('state not in ["RUN", "off"] or speed in (9, 7)', [1, 1, 1, 0, 0.5]),
        ("state < 5", [0.5, 0.5, 0.5, 1, 0.5]),
    ],
)
def test_conditions_on_text(text, truth):
    states = [*map(as_value, ["RUN", "STOPPED", "Wait, or idle", "off"]), np.nan]
    values = np.column_stack([states, [9, 0, 8, 0, 0]])
    assert off_conditions.truth(text, ("state", "speed"), values).tolist() == truth


@pytest.mark.parametrize(
    "text",
    [
        "state == STOPPED",
        'state < "a"',
        'state == ""',
        "state in ()",
        'state in "a"',
        "a in (1, 2) and " * 10 + "a in (1, 2)",
    ],
)
def test_what_is_no_condition_on_text_is_refused(text):
    with pytest.raises(StreamAdError, match=r"monitor\.off_when"):
        Settings.load(monitor={"off_when": text})


def test_off_when_alone_makes_a_state_and_a_stop_needs_no_numbers():
    rows = pump([*LEARNT, ("STOPPED", 50), *SHIFTS])
    rows[625:650, :6] = None

    watch = Watch(off_when='state == "Stopped"', settle_s=5).feed(rows, SENSORS)

    assert set(watch.statuses()[600:650]) == {"off"}
    assert (calls(watch), notes(watch), watch.mode[-1]) == ([], [], 2)


def test_a_measurement_that_off_when_holds_to_a_text_stays_one():
    rows = plant(700).astype(object)
    rows[5::50, 3] = "Bad"
    rows[500:520, 3] = "Shutdown"
    rows[656:, 3] += 9

    watch = Watch(off_when='speed < 5 or speed == "Shutdown"', settle_s=5).feed(rows, NAMES)

    assert watch.statuses().count("off") == 20
    assert [call.sensors[0].sensor for call in calls(watch)] == ["speed"]


@pytest.mark.parametrize("relation", ["==", "!="])
def test_a_state_that_never_comes_is_pointed_out_even_if_the_asset_never_runs(relation, caplog):
    Watch(off_when=f'state {relation} "RUNNING"').feed(pump(LEARNT), SENSORS)

    warning = "off_when names 'RUNNING', which 'state' has not been so far; it has been 'RUN', 'IDLE'"
    assert caplog.text.count(warning) == 1


def test_text_that_was_left_out_can_be_made_a_state_while_the_asset_runs():
    watch = Watch().feed(pump(LEARNT), SENSORS)

    assert watch.do("configure", settings={"off_when": 'state == "STOPPED"'}).event == "applied"
    assert watch.feed(pump([("STOPPED", 5)]), SENSORS).blocks[-1].status.tolist() == [Status.off] * 5


@pytest.mark.parametrize("seed", range(12, 20))
def test_no_jumble_of_states_text_and_gaps_stops_the_monitor_or_shows_a_code(seed):
    random = np.random.default_rng(seed)
    pools = [["RUN"], ["RUN", "OFF", None], [1, 2, 3], ["a", "b", {}, 7], [f"no. {each}" for each in range(50)]]
    columns = []
    for _ in range(random.integers(1, 5)):
        stays = random.choice(np.array(pools[random.integers(len(pools))], object), 160)
        texts = stays.repeat(random.choice([1, 7, 40]))[:160]
        numbers = np.where(random.random(160) < random.choice([0.02, 0.3, 1]), random.normal(size=160), None)
        columns.append(np.where(random.random(160) < random.choice([0, 0.1, 1, 1]), texts, numbers))
    rows, names = np.column_stack(columns), NAMES[: len(columns)]
    watch = Watch(warmup=30, states=["*"] if seed % 2 else ["flow"], off_when='pressure == "b"', settle_s=0)

    for piece, action in zip(np.split(rows, 4), ["comment", "accept", "relearn", "undo_accept"], strict=True):
        watch.feed(piece, names).do(action, reason="test")

    assert not any((np.abs([block.actual, block.expected]) > 1e20).any() for block in watch.blocks)
    assert not re.search(r"\.\d+e\+?33", "".join(each.model_dump_json() for each in watch.transitions))
    scored = [block.actual[block.status == Status.watching] for block in watch.blocks]
    assert all(np.isfinite(actual).any(1).all() for actual in scored)


def test_sensors_that_die_while_the_state_goes_on_are_missing():
    rows = pump([*LEARNT, ("RUN", 60)])
    rows[610:, :6] = None

    [notice] = watching(rows).raised("missing_sensor")

    assert (notice.alarm.priority, notice.alarm.explanation.lost_cover.missing) == ("high", 6)


def test_a_renamed_state_is_missing_without_a_figure_until_it_is_mapped():
    renamed = [*NAMES, "status"]
    watch = watching(pump(LEARNT), states=["status"], off_when='state == "STOPPED"')
    watch.feed(pump([("RUN", 50)]), renamed)
    [notice] = watch.raised("missing_sensor")
    assert "e33" not in notice.model_dump_json().replace("+", "")

    watch.do("map_sensor", sensor="state", new_name="status")
    stays = [("MANUAL", 20), ("RUN", 20)]
    watch.feed(pump([*stays, ("RUN", 20), ("STOPPED", 1)], acts_as=[*stays, ("IDLE", 21)]), renamed)

    assert notes(watch)[-1].startswith('state is "MANUAL"')
    assert (len(watch.raised()), watch.statuses()[-1]) == (1, "off")
