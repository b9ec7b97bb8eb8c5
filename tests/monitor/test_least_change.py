"""A deviation under a sensor's least change calls nobody, and hides nothing that is larger or elsewhere."""

import numpy as np
import pytest
from scipy.signal import lfilter

from stream_ad import Monitor, Readings, Settings
from tests.monitor import lives
from tests.monitor.cycling import Shift, chiller, office
from tests.monitor.lives import CURRENT, FLOW, FLOW_CALLS, HEAT, NOTICE, WEAR_CALLS, Life
from tests.plants import START_MS, Watch, plant, readings, settings

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def least(size, sensor="flow"):
    return {"sensors": {sensor: {"least_change": size}}}


def stepped(*steps, rows=1100, seed=0):
    """A step is its first row, its end, its sensor and its size."""
    values = plant(rows, seed)
    for start, end, sensor, size in steps:
        values[start:end, sensor] += size
    return values


def calls(watch):
    """The row and the leading sensor of each."""
    called = [t for t in watch.transitions if t.announced]
    return [((t.time_ms - START_MS) // 1000, t.alarm.explanation.sensors[0].sensor) for t in called]


@pytest.mark.parametrize(("step", "size", "seed"), [(3.5, 5, 0), (-1.5, 3, 1), (30, 40, 2)])
def test_a_small_step_and_its_end_call_nobody(step, size, seed):
    values = stepped((600, 900, FLOW, step), seed=seed)
    assert Watch(values).raised()
    watch = Watch(values, **least(size))
    assert (watch.transitions, watch.alarm.any()) == ([], False)
    assert np.nanmax(watch.score) < 1
    np.testing.assert_allclose(watch.shares[400:].sum(1), 1, rtol=1e-4)


def test_nor_do_small_steps_of_several_sensors_with_gaps():
    values = stepped((600, 900, FLOW, 3), (700, 1000, HEAT, -3))
    values[::5, CURRENT] = values[::7, FLOW] = np.nan
    assert Watch(values, **least(5, "*")).transitions == []


def test_a_small_step_is_learnt():
    watch = Watch(stepped((600, None, FLOW, 3), rows=4000), **least(5))
    assert watch.transitions == []
    assert np.mean(watch.expected[-200:, FLOW]) == pytest.approx(53, abs=0.6)


def test_a_large_step_calls_as_it_would_without():
    values = stepped((600, 900, FLOW, 7))
    watch, plain = Watch(values, **least(5)), Watch(values)
    assert calls(watch) == calls(plain)
    assert watch.alarm[603:900].all()
    assert not watch.alarm[950:].any()


@pytest.mark.parametrize("learner", ["t2", "rcae"])
def test_a_large_step_of_a_sluggish_sensor_stands_as_it_would_without(learner):
    values = plant(900)
    values[:, FLOW] = 50 + lfilter([0.1], [1, -0.9], np.random.default_rng(0).normal(size=900))
    values[600:, FLOW] += 4
    watch, plain = Watch(values, learners=[learner], **least(3)), Watch(values, learners=[learner])
    assert watch.alarm[605:].all()
    np.testing.assert_array_equal(watch.alarm, plain.alarm)


@pytest.mark.parametrize(("sensor", "name"), [(FLOW, "flow"), (CURRENT, "current")])
@pytest.mark.parametrize("seed", [0, 2])
def test_a_fault_beside_a_small_step_is_called_at_once_and_alone(sensor, name, seed):
    watch = Watch(stepped((600, None, FLOW, 3.5), (900, None, sensor, 4), seed=seed), **least(5))
    [(row, blamed)] = calls(watch)
    assert (900 <= row <= 903, blamed, watch.first_sensor(row)) == (True, name, name)


def test_a_small_step_does_not_join_an_anomaly():
    values = stepped((600, None, CURRENT, 4), (700, None, FLOW, 3.5), seed=2)
    assert "sensor_joined" in Watch(values).events()
    assert Watch(values, **least(5)).events() == ["raised"]
    values[900:, FLOW] += 4
    assert [sensor for _, sensor in calls(Watch(values, **least(5)))] == ["current", "flow"]


def test_an_anomaly_clears_when_what_is_left_is_small():
    watch = Watch(stepped((600, None, FLOW, 3), (600, 800, FLOW, 5)), **least(5))
    assert watch.events() == ["raised", "cleared"]


@pytest.mark.parametrize("rows_to_pass", [500, 3000])
def test_a_drift_calls_once_it_has_passed(rows_to_pass):
    values = plant(600 + 3 * rows_to_pass // 2)
    values[600:, FLOW] += 5 * np.arange(len(values) - 600) / rows_to_pass
    row, sensor = calls(Watch(values, **least(5)))[0]
    assert sensor == "flow"
    assert 0.85 < (row - 600) / rows_to_pass < 1.3


def test_a_frozen_model_tolerates_a_small_step_for_good_and_a_live_change_takes_effect():
    values = stepped((600, None, FLOW, 3.5), rows=3100)
    watch = Watch(values[:3000], frozen=True, **least(5))
    assert watch.transitions == []
    watch.do("configure", settings=least(2))
    [(row, sensor)] = calls(watch.feed(values[3000:]))
    assert (row < 3005, sensor) == (True, "flow")


def test_wear_calls_only_once_it_has_passed_and_no_other_sensor_is_blamed():
    values = lives.wear(lives.pump(16), HEAT, 0.2)
    life = Life(values, **least(2, "heat")).until(lives.day(63))
    assert life.calls() == []
    assert Life(values).until(lives.day(63)).calls()
    assert {sensor for *_, sensor in life.until().calls()} == {"heat"}


def test_a_notice_ends_if_the_least_change_is_raised():
    life = Life(lives.wear(lives.pump(18), HEAT, -0.06)).until(lives.day(7 * 16))
    assert (life.calls(), life.active()) == ([WEAR_CALLS], {NOTICE: ["heat"]})
    assert life.restart(**least(3, "heat")).until().active() == {}


def test_a_lasting_small_step_is_no_wear_of_any_sensor_and_blinds_to_nothing():
    life = Life(lives.pump(10, (0, None, HEAT, 4), (56, 57, FLOW, 8)), **least(6, "heat")).until()
    assert life.calls() == [FLOW_CALLS]


@pytest.mark.parametrize(
    ("machine", "table"),
    [
        (office(("2026-04-08 18:00", "2026-04-09 07:00", 80)), {"warmup": 720}),
        (
            office(*[(f"2026-04-{day:02} 18:00", f"2026-04-{day:02} 23:59", 80) for day in range(6, 14)]),
            {"warmup": 720},
        ),
        (chiller((3000, 3400, 200, 30)), {}),
    ],
)
def test_a_fault_of_time_calls_only_if_its_level_matters(machine, table):
    def called(size):
        return Shift(machine, learners=["t2"], **table, **least(size, "*")).until().rows_of_calls()

    span = np.ptp(machine.values)
    assert called(span / 4)[0] == Shift(machine, learners=["t2"], **table).until().rows_of_calls()[0]
    assert called(1.5 * span) == []


def test_neither_batching_nor_a_restart_nor_a_neighbour_changes_the_results():
    values = stepped((500, None, FLOW, 3.5), (600, 650, CURRENT, 4), (700, 750, FLOW, 4), rows=800)
    whole = Watch(values, learners=["t2"], **least(5))
    table = settings(learners=["t2"]).monitor.model_dump(exclude_unset=True)
    chosen = Settings(device="cpu", monitor=table, assets={"pump": least(5)})
    monitor, transitions, scores = Monitor(chosen), [], {"pump": [], "other": []}
    for rows in np.array_split(np.arange(800), 60):
        results = monitor.process(Readings.join([readings(values[rows], rows[0], name) for name in scores]))
        transitions += [t for t in results.transitions if t.alarm.asset == "pump"]
        [block] = results.scores
        for place, name in enumerate(block.assets):
            scores[name].extend(block.score[block.owner == place])
        snapshot, monitor = monitor.snapshot(), Monitor(chosen)
        monitor.restore(snapshot)
    assert [sensor for _, sensor in calls(whole)] == ["current", "flow"]
    assert [(t.time_ms, t.event) for t in transitions] == [(t.time_ms, t.event) for t in whole.transitions]
    np.testing.assert_allclose(scores["pump"], whole.score, rtol=1e-3)
    np.testing.assert_allclose(scores["other"], Watch(values, learners=["t2"]).score, rtol=1e-3)
