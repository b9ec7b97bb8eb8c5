"""A backtest of a recording whose clock was set back."""

import base64

import numpy as np
import polars as pl
import pytest

from stream_ad import Settings
from stream_ad.backtest.charts.trend import BucketedTrend
from stream_ad.backtest.labels import Labels
from stream_ad.backtest.plan import BacktestPlan
from stream_ad.backtest.run import backtest
from stream_ad.recordings.reader import read_recordings

SETTINGS = Settings(monitor={"warmup": 1500, "learners": ["t2"]})
START_MS = 1_704_067_200_000
CUT = 3000


def logged(faults=(), by_ms=7_200_000, rows=4500, period_ms=10_000):
    """A pump whose load wanders, and whose logger's clock is set back at row `CUT`."""
    random = np.random.default_rng(0)
    numbers = np.arange(rows)
    load = np.sin(numbers / 47) + np.sin(numbers / 19)
    values = 10 + load[:, None] * [1, 2, -1] + 0.05 * random.normal(size=(rows, 3))
    faulty = np.zeros(rows, bool)
    for start, end in faults:
        faulty[start:end] = True
    values[faulty, 1] += 3
    time = pl.Series(START_MS + period_ms * numbers - by_ms * (numbers >= CUT)).cast(pl.Datetime("ms"))
    return pl.DataFrame({"time": time, **dict(zip("abc", values.T, strict=True)), "anomaly": faulty.astype(int)})


@pytest.fixture
def run(tmp_path):
    def run(frame, **plan):
        frame.write_csv(tmp_path / "pump.csv")
        with read_recordings([tmp_path / "pump.csv"], SETTINGS, "anomaly") as recordings:
            summary = backtest(
                BacktestPlan(recordings, Labels(recordings), **plan), [("a", SETTINGS)], tmp_path / "out"
            )
        scores, alarms = (pl.read_csv(tmp_path / "out" / name) for name in ("scores.csv", "alarms.csv"))
        return summary, scores, alarms

    return run


def calls(alarms):
    return alarms.filter(announced=1)["kind"].to_list()


@pytest.mark.parametrize("by_ms", [7_200_000, 7_205_000])
def test_it_warns_and_counts_as_if_the_clock_had_run_on(run, by_ms):
    faults = [(2500, 2540), (3005, 3045)]  # one in each pass
    steady, steady_scores, _ = run(logged(faults, by_ms=0))
    summary, scores, alarms = run(logged(faults, by_ms))

    (warning,) = summary["warnings"]
    assert warning.startswith("pump: its clock was set back by 2 h, from 2024-01-01T08:19:50Z to 2024-01-01T06:")
    assert calls(alarms) == ["anomaly", "clock", "anomaly"]
    assert alarms.filter(announced=1)["time"].to_list() == scores["time"].gather([2500, CUT, 3005]).to_list()
    assert scores["status"].equals(steady_scores["status"]) and scores["alarm"].equals(steady_scores["alarm"])
    assert (
        scores["time"]
        .str.to_datetime(time_zone="UTC")
        .dt.epoch("ms")
        .equals(logged(by_ms=by_ms)["time"].dt.epoch("ms"))
    )
    figures, expected = (each["metrics"] for each in (summary, steady))
    assert figures == expected | {"calls": 3}
    assert (figures["events_caught"], figures["false_alarms"], figures["false_calls"]) == (2, 0, 0)


def test_no_row_is_lost_however_far_back_the_clock_goes(run):
    frame = logged(rows=12_000, by_ms=0, period_ms=1000)
    summary, scores, alarms = run(
        frame.with_columns(time=pl.col("time") - pl.duration(hours=3 * (pl.int_range(pl.len()) >= 11_000)))
    )
    assert set(scores["status"]) == {"warming_up", "watching"}
    assert calls(alarms) == ["clock"] and "set back by 3 h" in summary["warnings"][0]


def test_a_fault_that_spans_the_cut_keeps_its_delay_and_is_accepted_on_time(run):
    labelled_early = logged([(CUT + 5, 4500)]).with_columns(anomaly=(pl.int_range(pl.len()) >= CUT - 5).cast(int))
    summary, _, _ = run(labelled_early)
    assert summary["metrics"]["longest_delay_s"] == pytest.approx(100, abs=10)

    _, scores, _ = run(logged([(CUT - 30, 4500)]), accept_after_ms=600_000)
    assert 60 <= scores["alarm"].head(CUT + 200).sum() <= 62


@pytest.mark.parametrize(("error_h", "status"), [(2, "ahead"), (-200_000, "late")])
def test_a_stray_row_keeps_its_line_and_costs_no_other(run, error_h, status):
    frame = logged(by_ms=0, rows=2900)
    summary, scores, alarms = run(
        frame.with_columns(time=pl.col("time") + pl.duration(hours=error_h * (pl.int_range(pl.len()) == 1800)))
    )
    assert summary["statuses"] == {status: 1, "warming_up": 1500, "watching": 1399} and len(scores) == 2900
    assert alarms.is_empty() and "left out 1 row with a stray time" in summary["warnings"][0]


def test_the_charts_times_rise(run, monkeypatch):
    charts = []
    packed = BucketedTrend.packed
    monkeypatch.setattr(BucketedTrend, "packed", lambda *given: charts.append(packed(*given)) or charts[-1])
    run(logged())
    times_ms = np.frombuffer(base64.b64decode(charts[0]["times"]))
    assert (np.diff(times_ms) > 0).all() and times_ms[0] == START_MS
