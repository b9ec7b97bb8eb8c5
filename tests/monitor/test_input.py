"""Rows that are set aside, windows that are refused, silence, and histories."""

from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import settings as examples
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from stream_ad import Monitor, Readings, Settings, StreamAdError
from stream_ad.results import Status
from tests.plants import NAMES, Watch, plant, readings, settings, time_of


def live(values, first, **fields):
    window = readings(values, first)
    return replace(window, arrived_ms=window.times_ms[-1:], **fields)


def test_rows_out_of_order_or_time_are_named_and_touch_nothing():
    values = plant(440)
    values[410:, 0] += 6
    watch, clean = Watch(values[:430]), Watch(values)
    times = [time_of(429), time_of(100), time_of(429 + 90_000), -7_258_118_400_000, 2**62]
    odd = replace(Readings.of_asset("pump", NAMES, times, values[:5]), arrived_ms=np.array([time_of(430)]))
    [scores] = watch.monitor.process(odd).scores
    assert [Status(s).name for s in scores.status] == ["duplicate", "late", "far_future", "far_past", "far_future"]
    assert scores.alarm.all()
    assert np.isnan(scores.score).all()
    np.testing.assert_allclose(watch.feed(values[430:]).score, clean.score, rtol=1e-3)


def test_an_empty_row_is_not_scored_and_the_alarm_stands():
    values = plant(500)
    values[450:, 0] += 6
    values[470:490] = np.nan
    watch = Watch(values)
    assert set(watch.statuses()[470:490]) == {"no_values"}
    assert watch.alarm[455:].all()


def test_the_order_of_sensors_in_a_window_does_not_matter():
    values = plant(500)
    turned = Watch(values[:450]).feed(values[450:, ::-1], names=NAMES[::-1])
    np.testing.assert_allclose(turned.score, Watch(values).score, rtol=1e-3)


def test_limits_refuse_a_window_and_spare_the_rest():
    monitor = Monitor(Settings(limits={"assets": 2, "sensors": 3, "name_length": 5}))
    windows = [("a", "xy"), ("toolong", "x"), ("a", "zw"), ("b", "xx"), ("b", "x"), ("c", "x"), ("a", "z")]
    results = monitor.process(
        Readings.join([Readings.of_asset(a, s, [n], [[1] * len(s)]) for n, (a, s) in enumerate(windows)])
    )
    refused = {1: "limits.name_length", 2: "limits.sensors", 3: "sensors", 5: "limits.assets"}
    assert {refusal.window: refusal.rule for refusal in results.refusals} == refused
    assert sorted(row for scores in results.scores for row in scores.source) == [0, 4, 6]


def test_readings_of_the_wrong_shape_are_an_error():
    with pytest.raises(StreamAdError, match="expected 2 rows of 1 sensors"):
        Readings.of_asset("a", ["x"], [1, 2], [[1, 2]])


def test_overrides_apply_by_pattern():
    monitor = Monitor(Settings(monitor={"warmup": 60, "learners": ["t2"]}, assets={"fan-*": {"warmup": 30}}))
    monitor.process(Readings.join([readings(plant(40), asset=name) for name in ("fan-1", "pump-1")]))
    assert monitor.statuses() == {"fan-1": Status.watching, "pump-1": Status.warming_up}


def test_silence_during_an_alarm_marks_it_stale_and_does_not_clear_it():
    values, monitor = plant(600), Monitor(settings())
    values[450:, 0] += 6
    for first in range(0, 500, 5):
        monitor.process(live(values[first : first + 5], first))
    assert monitor.tick(time_of(520)) == []
    events = [(t.alarm.kind, t.event) for clock in (535, 540, 2300) for t in monitor.tick(time_of(clock))]
    assert events == [("no_data", "raised"), ("anomaly", "stale")]
    assert [(a.active, a.stale) for a in monitor.alarms() if a.kind == "anomaly"] == [(True, True)]
    transitions = monitor.process(live(values[500:510], 2300)).transitions
    assert [(t.alarm.kind, t.event) for t in transitions] == [("no_data", "cleared"), ("anomaly", "fresh")]


@pytest.mark.parametrize("together", [False, True])
def test_windows_that_come_each_minute_are_no_silence(together):
    monitor, windows = Monitor(settings()), [live(plant(60), first) for first in (0, 60, 120)]
    for part in [Readings.join(windows)] if together else windows:
        monitor.process(part)
    assert [len(monitor.tick(time_of(179 + pause))) for pause in (170, 185)] == [0, 1]


def test_a_pause_of_the_log_itself_is_no_silence():
    monitor = Monitor(settings())
    assert [monitor.process(live(plant(5), first)).transitions for first in (0, 5, 9000)] == [[], [], []]


@pytest.mark.parametrize(("no_data_s", "raised"), [(None, 129), (300, 399), (2000, None)])
def test_a_gap_in_a_recording_is_silence(no_data_s, raised):
    results = Monitor(settings(no_data_s=no_data_s)).process(
        Readings.join([readings(plant(100), n) for n in (0, 1000)])
    )
    expected = [("raised", time_of(raised)), ("cleared", time_of(1000))] if raised else []
    assert [(t.event, t.time_ms) for t in results.transitions] == expected


def test_a_history_announces_only_what_still_holds():
    values, monitor = plant(810), Monitor(settings())
    values[500:550, 1] += 6
    values[750:, 0] += 6
    assert monitor.process(live(values[:800], 0, history=np.array([True]))).transitions == []
    [raised] = monitor.process(live(values[800:802], 800)).transitions
    assert (raised.event, raised.time_ms, raised.alarm.explanation.sensors[0].sensor) == (
        "raised",
        time_of(800),
        "flow",
    )


@examples(max_examples=40, derandomize=True, deadline=None)
@given(arrays(np.float64, st.tuples(st.just(110), st.integers(1, 4)), elements=st.floats()))
def test_any_numbers_give_finite_scores(values):
    with patch("stream_ad.monitoring.scoring.failures.log.error") as logged:
        watch = Watch(values, warmup=30, rcae={"warmup_steps": 2})
    assert not logged.called
    scored = watch.status == Status.watching
    assert np.isfinite(watch.score[scored]).all()
    assert np.isfinite(watch.shares[scored]).all()
    assert all("NaN" not in t.model_dump_json() and t.alarm.explanation.message for t in watch.transitions)
