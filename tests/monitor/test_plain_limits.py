"""A sensor's valid range, and its high and low limits."""

from dataclasses import replace

import numpy as np
import pytest

from stream_ad import Monitor, Readings, Settings
from tests.plants import Watch, plant, readings, settings, time_of

LIMITS = {"flow": {"high": 90, "low": 10, "unit": "°C", "description": "oil"}, "pressure": {"high": 70}}


def steady(rows, flow=50.0, pressure=50.0):
    return np.tile([flow, pressure, 50.0], (rows, 1))


def limited(**monitor):
    return Watch(steady(3), **{"sensors": LIMITS, **monitor})


def said(watch):
    return [t.alarm.explanation.message for t in watch.transitions if t.alarm.kind == "limit"][-1]


def restarted(watch, **monitor):
    snapshot = watch.monitor.snapshot()
    watch.monitor = Monitor(settings(**monitor))
    watch.monitor.restore(snapshot)
    return watch


def test_the_very_first_reading_raises_it():
    watch = Watch(steady(1, flow=93.2), sensors=LIMITS)
    [raised] = watch.transitions
    assert (raised.alarm.kind, raised.announced, raised.alarm.priority) == ("limit", True, "high")
    assert said(watch) == "flow (oil) is 93.2 °C, above its high limit of 90 °C since 2026-03-01 08:00:00 UTC"
    [deviation] = raised.alarm.explanation.sensors
    assert (deviation.actual, deviation.expected, deviation.unit, deviation.description) == (93.2, 90, "°C", "oil")
    assert not watch.alarm.any()


def test_a_frozen_model_has_it_beside_its_anomaly():
    values = plant(520)
    values[500:, 0] = 95
    watch = Watch(values, sensors=LIMITS, frozen=True, learners=["t2"])
    assert [t.time_ms for t in watch.raised("limit") + watch.raised()] == [time_of(500)] * 2


def test_a_reading_at_the_limit_is_inside():
    assert limited().feed(steady(3, flow=90)).feed(steady(3, flow=10)).transitions == []


def test_it_clears_once_well_inside_and_tells_how_far_it_went():
    watch = limited().feed(steady(2, flow=8)).feed(steady(1, flow=7.9)).feed(steady(1, flow=9)).feed(steady(4))
    assert watch.events("limit") == ["raised"]
    assert watch.feed(steady(1)).events("limit") == ["raised", "cleared"]
    assert said(watch).startswith("flow (oil) reached 7.9 °C, below its low limit of 10 °C from 2026-03-01 08:00:03")


@pytest.mark.parametrize(("limit", "noise"), [(90, 0.4), (0, 1)])
def test_a_sensor_that_hovers_calls_once_and_clears_in_the_end(limit, noise):
    values = steady(380)
    values[:, 0] = limit + noise * np.random.default_rng(0).normal(size=380)
    watch = Watch(values, sensors={"flow": {"high": limit}}, warmup=1000)
    assert watch.events("limit") == ["raised"]
    assert len(watch.transitions) < 25
    assert watch.feed(steady(40, flow=limit - 0.1)).events("limit") == ["raised", "cleared"]


def test_the_least_change_is_the_deadband():
    watch = Watch(steady(1, flow=91), sensors={"flow": {"high": 90, "least_change": 5}})
    assert watch.feed(steady(20, flow=86)).events("limit") == ["raised"]
    assert watch.feed(steady(5, flow=85)).events("limit") == ["raised", "cleared"]


def test_a_further_sensor_joins_and_calls_again():
    watch = limited().feed(steady(2, flow=95))
    watch.do("acknowledge", kind="limit")
    joined = watch.feed(steady(1, flow=95, pressure=75)).transitions[-1]
    assert (joined.event, joined.announced) == ("sensor_joined", True)
    assert said(watch) == (
        "pressure is 75.0, above its high limit of 70 since 2026-03-01 08:00:05 UTC; "
        "flow (oil) is 95.0 °C, above its high limit of 90 °C"
    )
    left = watch.feed(steady(5, flow=95)).transitions[-1]
    assert (left.event, left.announced, len(left.alarm.explanation.sensors)) == ("updated", False, 1)


def test_a_swing_to_the_other_limit_calls_again():
    watch = limited().feed(steady(2, flow=95)).feed(steady(1, flow=5))
    assert watch.events("limit") == ["raised", "worsened"]
    assert "below its low limit" in said(watch)


def test_late_rows_and_rows_of_a_stop_raise_nothing():
    watch = limited(off_when="pressure < 1", settle_s=3)
    assert watch.monitor.process(readings(steady(3, flow=99))).transitions == []
    assert watch.feed(steady(5, flow=0, pressure=0)).feed(steady(3, flow=0)).transitions == []
    watch.feed(steady(3, flow=0)).feed(steady(9, pressure=0))
    assert watch.events("limit") == ["raised", "suppressed"]
    assert watch.feed(steady(12)).events("limit") == ["raised", "suppressed", "unsuppressed", "cleared"]


def test_an_ignored_sensor_leaves_the_alarm():
    watch = limited().feed(steady(2, flow=95, pressure=75))
    watch.do("ignore_sensor", sensor="pressure")
    assert said(watch) == "flow (oil) is 95.0 °C, above its high limit of 90 °C since 2026-03-01 08:00:03 UTC"
    watch.do("ignore_sensor", sensor="flow")
    assert watch.feed(steady(9, flow=95, pressure=75)).monitor.alarms() == []
    watch.do("watch_sensor", sensor="flow")
    assert len(watch.feed(steady(1, flow=95)).raised("limit")) == 2


def test_it_cannot_be_accepted_and_outlasts_a_relearning():
    watch = limited().feed(steady(2, flow=95))
    refused = watch.do("accept", kind="limit")
    assert (refused.event, "change the limit" in refused.note) == ("refused", True)
    watch.do("relearn")
    assert [alarm.kind for alarm in watch.monitor.alarms()] == ["limit"]


@pytest.mark.parametrize(("last_flow", "events"), [(95, ["raised"]), (50, [])])
def test_a_history_announces_only_what_still_holds(last_flow, events):
    monitor = Monitor(settings(sensors=LIMITS))
    past = readings(np.concatenate([steady(5, flow=99), steady(9, flow=last_flow)]))
    assert monitor.process(replace(past, history=np.array([True]))).transitions == []
    assert [t.event for t in monitor.process(readings(steady(1, flow=last_flow), 14)).transitions] == events


@pytest.mark.parametrize("live", [False, True])
@pytest.mark.parametrize(
    ("sensors", "event", "limit"),
    [({"flow": {"high": 92}}, "updated", 92), ({"flow": {"high": 95.5}}, "cleared", 90), ({}, "cleared", 90)],
)
def test_a_standing_alarm_follows_its_limit(sensors, event, limit, live):
    watch = limited().feed(steady(2, flow=95))
    if live:
        watch.monitor._fleet.assets.configure(0, settings(sensors=sensors).monitor)
    else:
        restarted(watch, sensors=sensors)
    _, last = watch.feed(steady(1, flow=95)).transitions
    assert (last.event, last.announced, last.alarm.explanation.sensors[0].expected) == (event, False, limit)


def test_other_settings_can_change_while_it_runs():
    watch = limited(off_when="flow < 60", settle_s=0)
    for changed, status in [({}, "warming_up"), ({"off_when": "pressure < 60"}, "off")]:
        watch.monitor._fleet.assets.configure(0, settings(settle_s=0, no_data_s=5, **changed).monitor)
        assert watch.feed(steady(3)).statuses()[-1] == status
    assert [t.alarm.kind for t in watch.monitor.tick(time_of(watch.rows + 6))] == ["no_data"]


def test_an_invalid_reading_is_a_missing_one():
    values = plant(600)
    broken, missing = values.copy(), values.copy()
    broken[::7, 0], missing[::7, 0] = -273.2, np.nan
    broken[500], missing[500] = 999, np.nan
    same = {"off_when": "flow < 0", "learners": ["t2"]}
    watch = Watch(broken, sensors={"*": {"valid": [0, 100], "low": 5}}, **same)
    plain = Watch(missing, **same)
    assert watch.transitions == plain.transitions == []
    for column in ("status", "score", "actual", "expected"):
        np.testing.assert_array_equal(getattr(watch, column), getattr(plain, column))


def test_each_asset_has_its_own_limits_and_a_new_sensor_gets_its_own():
    monitor = Monitor(Settings(assets={"a*": {"sensors": {"z": {"high": 1}}}, "b": {"sensors": {"x": {"low": 9}}}}))
    first = monitor.process(Readings.of_fleet(["a1", "b", "c"], ["x"], 0, np.full((3, 1), 5)))
    second = monitor.process(Readings.of_fleet(["a1", "b", "c"], ["z", "y", "x"], 1, np.full((3, 3), 5)))
    assert [[t.alarm.asset for t in each.transitions] for each in (first, second)] == [["b"], ["a1"]]


def test_neither_batching_nor_restarts_change_the_journal():
    values = 50 + np.random.default_rng(1).normal(size=(300, 3)).cumsum(0)
    values[::11, 1] = np.nan
    chosen = {"sensors": {"*": {"high": 52, "low": 44, "unit": "bar"}}, "off_when": "current < 40", "settle_s": 2}
    whole, pieces = Watch(values, **chosen), Watch(**chosen)
    for rows in np.array_split(values, 130):
        restarted(pieces.feed(rows), **chosen)
    assert {"raised", "sensor_joined", "cleared"} <= set(whole.events("limit"))
    assert pieces.transitions == whole.transitions
