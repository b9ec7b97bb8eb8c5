"""An input explains the other sensors, and is never blamed."""

import numpy as np

from stream_ad import Monitor
from tests.plants import WARMUP, Watch, plant, settings

T2_ONLY = {"learners": ["t2"]}


def named(watch):
    anomalies = [t.alarm for t in watch.transitions if t.alarm.kind == "anomaly"]
    return {each.sensor for alarm in anomalies for each in alarm.explanation.sensors}


def test_an_input_has_no_share_and_no_rank_even_when_it_jumps():
    values = plant(800)
    values[600:, 0] += 12
    watch = Watch(values, inputs=["fl*"])
    assert not watch.shares[WARMUP:, 0].any()
    np.testing.assert_allclose(watch.shares[WARMUP:].sum(1), 1, rtol=1e-4)
    assert not (watch.ranking == 0).any()
    assert "flow" not in named(watch)


def test_an_input_does_not_join_an_alarm():
    values = plant(900)
    values[500:, 1] += 30
    values[700:, 0] += 8
    assert "sensor_joined" in Watch(values, **T2_ONLY).events()
    watch = Watch(values, inputs=["flow"], **T2_ONLY)
    assert watch.events() == ["raised"]
    assert "flow" not in named(watch)


def test_rows_of_inputs_alone_blame_nobody():
    values = plant(800)
    values[600:, 0] += 12
    values[600:, 1:] = np.nan
    for inputs in (["flow"], ["*"]):
        watch = Watch(values, inputs=inputs, **T2_ONLY)
        assert not np.nan_to_num(watch.shares[600:]).any()
        assert (watch.ranking[600:] == -1).all()
        assert named(watch) == set()
        assert all(t.alarm.explanation.message for t in watch.transitions)


def test_a_standing_alarm_stops_naming_a_sensor_that_has_become_an_input():
    values = plant(800)
    values[600:, :2] += [30, 15]
    watch = Watch(values[:700], relations=False, **T2_ONLY)
    assert watch.monitor.alarms()[0].explanation.sensors[0].sensor == "flow"
    snapshot = watch.monitor.snapshot()
    watch.monitor = Monitor(settings(inputs=["flow"], relations=False, **T2_ONLY))
    watch.monitor.restore(snapshot)
    [alarm] = watch.feed(values[700:]).monitor.alarms()
    assert alarm.active
    assert "flow" not in [each.sensor for each in alarm.explanation.sensors]


def test_a_stuck_input_is_a_notice():
    values = plant(700)
    values[600:, 0] = values[600, 0]
    [stuck] = Watch(values, inputs=["flow"], **T2_ONLY).raised("stuck_sensor")
    assert stuck.alarm.explanation.sensors[0].sensor == "flow"


def test_a_name_that_matches_nothing_is_logged_once_with_the_nearest(caplog):
    Watch(plant(600), inputs=["flw", "h*"], angles=["spede*"], **T2_ONLY)
    assert caplog.messages == [
        "inputs names 'flw', which 'pump' does not report; did you mean 'flow'?",
        "angles names 'spede*', which 'pump' does not report; did you mean 'speed'?",
    ]
