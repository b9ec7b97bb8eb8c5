"""A sensor that is mostly zero, or a run-hours counter, does not flood."""

import numpy as np
import pytest

from stream_ad import Monitor, Readings
from tests.plants import NAMES, Watch, plant, readings, settings

ROWS = 3000
T2_ONLY = {"learners": ["t2"]}


def showers(first):
    """Ten rows of rain in every 150, from that row on."""
    row = np.arange(ROWS)
    raining = (row >= first) & ((row - first) % 150 < 10)
    return raining * np.random.default_rng(1).gamma(2, 1, ROWS).round(1)


def hours(rows_a_tick, first=0):
    """A counter of tenths, which stands still before the row `first` and for 300 rows of every 1,000."""
    row = np.arange(ROWS)
    running = (row >= first) & (row % 1000 < 700)
    return 1234 + running.cumsum() // rows_a_tick / 10


def beside_a_plant(sensor):
    return np.column_stack([plant(ROWS), sensor])


def calls(watch):
    return [t for t in watch.transitions if t.announced]


@pytest.mark.parametrize(("first", "most_calls"), [(50, 0), (300, 0), (500, 3)])
def test_showers_become_ordinary(first, most_calls):
    values = beside_a_plant(showers(first))
    watch = Watch(values)
    assert len(calls(watch)) <= most_calls
    assert not watch.alarm[1000:].any()
    np.testing.assert_array_equal(watch.actual, values)


@pytest.mark.parametrize("first", [50, 500])
@pytest.mark.parametrize(("rows", "level"), [(5, 100), (200, 2), (5, -2)], ids=["large", "lasting", "negative"])
def test_an_outsized_burst_alarms_each_time(first, rows, level):
    rain = showers(first)
    rain[1500 : 1500 + rows] = rain[2400 : 2400 + rows] = level
    watch = Watch(beside_a_plant(rain), **T2_ONLY)
    for start in (1500, 2400):
        assert (watch.alarm[start - 1], watch.alarm[start + rows - 1]) == (False, True)
        assert watch.first_sensor(start + rows - 1) == "extra0"


def test_a_single_row_that_is_far_larger_alarms():
    rain = showers(50)
    rain[1500] = 100
    [raised] = Watch(beside_a_plant(rain), **T2_ONLY).raised()
    assert raised.alarm.explanation.message.startswith("extra0 is 100 above the expected 0 ")


def test_rejects_that_come_far_more_often_alarm():
    chance = np.where(np.arange(ROWS) < 2500, 0.03, 0.7)
    watch = Watch(beside_a_plant(np.random.default_rng(0).random(ROWS) < chance), **T2_ONLY)
    assert (watch.alarm[:2500].any(), watch.alarm[2600:].all()) == (False, True)


@pytest.mark.parametrize("sensor", [showers(50), hours(6)], ids=["rain", "hours"])
def test_the_other_sensors_keep_their_sensitivity(sensor):
    values = beside_a_plant(sensor)
    values[2300:2600, 2] += 3
    beside = Watch(values)
    alone = Watch(values[:, :6])
    assert np.median(beside.score[2350:2600]) > 0.8 * np.median(alone.score[2350:2600])
    assert [t.alarm.explanation.sensors[0].sensor for t in beside.raised()] == ["current"]


@pytest.mark.parametrize(
    ("rows_a_tick", "first", "most_calls"), [(6, 0, 0), (60, 0, 0), (110, 0, 0), (180, 0, 1), (300, 0, 1), (6, 500, 1)]
)
def test_a_counter_that_ticks_now_and_then_calls_once_at_most(rows_a_tick, first, most_calls):
    watch = Watch(beside_a_plant(hours(rows_a_tick, first)), **T2_ONLY)
    assert len(calls(watch)) <= most_calls
    assert not watch.alarm[1500:].any()
    np.testing.assert_allclose(watch.expected[1500:, 6], watch.actual[1500:, 6], atol=0.2)


@pytest.mark.parametrize(("minutes", "first"), [(5, 0), (10, 0), (60, 0), (10, 500)])
def test_an_hour_meter_that_ticks_on_most_rows_may_run_and_rest(minutes, first):
    row = np.arange(ROWS)
    running = (row >= first) & (row % 1000 < 700)
    values = beside_a_plant(1234 + running.cumsum() * minutes // 6 / 10)
    rows = Readings.of_asset("pump", [*NAMES, "hours"], 60_000 * minutes * (row + 1), values)
    [scores] = Monitor(settings(false_alarms_per_month=0.01, **T2_ONLY)).process(rows).scores
    assert not scores.alarm[: first or None].any()
    assert not scores.alarm[700:].any()


def test_a_slow_counter_that_leaps_alarms():
    counter = hours(20, first=500)
    counter[2500:] += 50
    watch = Watch(beside_a_plant(counter), **T2_ONLY)
    assert (watch.alarm[2499], watch.alarm[2502], watch.alarm[-1]) == (False, True, False)


@pytest.mark.parametrize("move", [np.full(500, 5), np.arange(1, 501)], ids=["step", "ramp"])
def test_a_constant_sensor_that_moves_for_good_stays_in_alarm(move):
    watch = Watch(beside_a_plant(np.r_[np.zeros(2500), move]), **T2_ONLY)
    assert (watch.alarm[:2500].any(), watch.alarm[2503:].all()) == (False, True)


def test_a_standby_pump_stays_with_the_learners():
    running = np.arange(ROWS) % 200 < 30
    values = beside_a_plant(20.0 * running)
    values[running, 1] += 30
    values[2400:2430, 6] = 12
    watch = Watch(values, **T2_ONLY)
    assert (watch.alarm[:2400].any(), watch.alarm[2429], watch.first_sensor(2429)) == (False, True, "extra0")


@pytest.mark.parametrize("rest", [0, -1])
def test_a_rest_that_shifts_a_little_is_no_lasting_burst(rest):
    sensor = showers(50) + rest
    sensor[2000:] += 0.02
    assert not Watch(beside_a_plant(sensor), **T2_ONLY).alarm[2020:2140].any()


def test_a_rain_gauge_alone_is_watched_through_its_showers():
    watch = Watch(showers(50)[:, None], **T2_ONLY)
    assert (set(watch.statuses()[400:]), watch.transitions) == ({"watching"}, [])


def test_the_setting_applies_at_once():
    values = beside_a_plant(showers(500))
    watch = Watch(values[:1800], learn_bursts=False, **T2_ONLY)
    assert watch.alarm[1705]
    snapshot = watch.monitor.snapshot()
    watch.monitor = Monitor(settings(**T2_ONLY))
    assert watch.monitor.restore(snapshot) == []
    assert not watch.feed(values[1800:]).alarm[1800:].any()


def test_batches_snapshots_and_a_wider_neighbour_do_not_matter():
    values = np.column_stack([plant(ROWS, sensors=3), showers(500), hours(60, first=450)])[:1300]
    whole = Watch(values, **T2_ONLY)
    pieces = Watch(**T2_ONLY)
    pieces.monitor.process(readings(plant(450, sensors=8), asset="wider"))
    for first in range(0, len(values), 51):
        pieces.feed(values[first : first + 51])
        pieces.monitor.restore(pieces.monitor.snapshot())
    np.testing.assert_array_equal(pieces.alarm, whole.alarm)
    np.testing.assert_allclose(pieces.score, whole.score, rtol=1e-3, atol=1e-3)
    np.testing.assert_allclose(pieces.expected, whole.expected, atol=1e-3)
