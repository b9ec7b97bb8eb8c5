"""Trends from InfluxDB's aggregates. An interval that the end of a page has cut in two is put together again."""

from collections.abc import Iterable
from typing import Any

from stream_ad.storage.influx_server import Series
from stream_ad.storage.line_protocol import unescape
from stream_ad.storage.store import ScoreTrend, SensorTrend

SCORE_AGGREGATES = "max(*)"
SENSOR_AGGREGATES = (
    "mean(actual) AS actual, count(actual) AS actuals, mean(expected) AS expected, count(expected) AS expecteds,"
    " min(actual) AS lowest, max(actual) AS highest"
)
LATE_AGGREGATES = "mean(actual) AS actual, count(actual) AS actuals, min(actual) AS lowest, max(actual) AS highest"


def score_trend(found: Iterable[Series]) -> ScoreTrend:
    """The trend in the answers to `SCORE_AGGREGATES`, which come oldest first."""
    peaks: dict[str, dict[int, float]] = {}  # by field, and by the interval's start
    for series in found:
        fields = [peaks.setdefault(unescape(name.removeprefix("max_")), {}) for name in series["columns"][1:]]
        for time_ms, *values in series["values"]:
            for of_field, value in zip(fields, values, strict=True):
                if value is not None:
                    of_field[time_ms] = max(value, of_field.get(time_ms, value))
    modes, alarms, scores = (peaks.pop(name, {}) for name in ("mode", "alarm", "score"))
    peaks.pop("change", None)
    times_ms = list(modes)  # every row has a mode
    return ScoreTrend(
        times_ms=times_ms,
        score=list(map(scores.get, times_ms)),
        alarm=[bool(alarms.get(time_ms)) for time_ms in times_ms],
        learners={name: list(map(of_learner.get, times_ms)) for name, of_learner in peaks.items() if of_learner},
        mode=[int(mode) for mode in modes.values()],
    )


def sensor_trend(found: Iterable[Series], sensor: str) -> SensorTrend:
    """One sensor's trend in the answers to `SENSOR_AGGREGATES` or `LATE_AGGREGATES`, which come oldest first."""
    intervals: dict[int, list[dict[str, Any]]] = {}  # the parts of each, by its start
    for series in found:
        if unescape(series["tags"]["sensor"]) == sensor:
            for values in series["values"]:
                part = dict(zip(series["columns"], values, strict=True))
                if part["actuals"]:
                    intervals.setdefault(part["time"], []).append(part)
    return SensorTrend(
        times_ms=list(intervals),
        actual=[_mean(parts, "actual", "actuals") for parts in intervals.values()],
        expected=[_mean(parts, "expected", "expecteds") for parts in intervals.values()],
        lowest=[min(part["lowest"] for part in parts) for parts in intervals.values()],
        highest=[max(part["highest"] for part in parts) for parts in intervals.values()],
        tolerance=[None] * len(intervals),
    )


def _mean(parts: list[dict[str, Any]], mean: str, count: str) -> Any:
    """An interval's mean from the columns `mean` and `count` of its parts; `None` if no part has one."""
    counted = [part for part in parts if part.get(count)]
    total = sum(part[count] for part in counted)
    return sum(part[mean] * (part[count] / total) for part in counted) if counted else None
