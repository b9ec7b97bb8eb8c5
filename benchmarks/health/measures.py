"""How the outlooks of some sensors compare with what became of them."""

import math
from collections.abc import Sequence

import numpy as np

from benchmarks.health.looking import looks
from benchmarks.years.recordings import DAY_MS, Recording
from stream_ad.console.degradation.outlook import SensorOutlook
from stream_ad.storage.health import SensorReviews
from stream_ad.storage.store import SensorDescription

LATE_DAYS = 60

Foretold = list[tuple[SensorOutlook | None, int]]  # looks, each with the time at which the limit was in fact reached


def before_the_limit(
    recording: Recording, sensor: str, reviews: SensorReviews, limits: SensorDescription, every_days: int = 7
) -> Foretold:
    """Every look before a sensor's first reading beyond its limit. There are none if it has no such reading."""
    values = recording.values[:, recording.sensors.index(sensor)]
    beyond = values > limits.high if limits.high is not None else values < limits.low
    if not beyond.any():
        return []
    reached_ms = int(recording.times_ms[beyond.argmax()])
    return [(look, reached_ms) for look in looks(reviews, limits, int(reviews.times_ms[0]), reached_ms, every_days)]


def forecasts(lives: Sequence[Foretold]) -> dict[str, str]:
    """Of the looks that gave a date: how often the truth was within the interval, or before it, and how far off."""
    dated = [[(look, reached_ms) for look, reached_ms in life if _is_dated(look)] for life in lives]
    warning_days = [(life[0][1] - life[0][0].time_ms) / DAY_MS for life in dated if life]
    within, lately_within, sooner, errors, widths = [], [], [], [], []
    for look, reached_ms in (each for life in dated for each in life):
        forecast = look.forecast
        latest_ms = forecast.latest_ms or math.inf
        left_ms = reached_ms - look.time_ms
        within.append(forecast.earliest_ms <= reached_ms <= latest_ms)
        if left_ms <= LATE_DAYS * DAY_MS:
            lately_within.append(within[-1])
        sooner.append(reached_ms < forecast.earliest_ms)
        errors.append((forecast.likely_ms - reached_ms) / left_ms)
        widths.append((latest_ms - forecast.earliest_ms) / left_ms)
    return {
        "given a date": f"{len(warning_days)} of {sum(map(bool, lives))}",
        "first date, days ahead": _median(warning_days, ".0f"),
        "dates": str(len(within)),
        "truth within the interval": _share(within),
        f"the same in the last {LATE_DAYS} days": _share(lately_within),
        "truth sooner": _share(sooner),
        "error of the likely date": _median(errors, "+.0%"),
        "width of the interval": _median(widths, ".0%"),
    }


def false_trends(assets: Sequence[dict[str, SensorReviews]], limits: Sequence[dict[str, float]]) -> dict[str, str]:
    """Of the weekly looks at assets that do not wear: how many found degradation, gave a date, or could not judge."""
    degrading, dated, unjudged = [], [], []
    for sensors, highs in zip(assets, limits, strict=True):
        start_ms = min(int(reviews.times_ms[0]) for reviews in sensors.values())
        end_ms = max(int(reviews.times_ms[-1]) for reviews in sensors.values())
        by_sensor = [
            looks(reviews, SensorDescription(high=highs.get(name)), start_ms, end_ms)
            for name, reviews in sensors.items()
        ]
        for at_one_time in zip(*by_sensor, strict=True):
            courses = {look.course for look in at_one_time if look}
            degrading.append("degrading" in courses)
            dated.append(any(map(_is_dated, at_one_time)))
            unjudged.append("unknown" in courses)
    return {
        "looks": str(len(dated)),
        "called degrading": _share(degrading, ".1%"),
        "given a date": _share(dated, ".1%"),
        "with a sensor not yet judged": _share(unjudged),
    }


def _is_dated(look: SensorOutlook | None) -> bool:
    return bool(look and look.forecast and look.forecast.outcome == "dated")


def _share(flags: Sequence[bool], spelling: str = ".0%") -> str:
    return format(np.mean(flags), spelling) if flags else "none"


def _median(figures: Sequence[float], spelling: str) -> str:
    return format(np.median(figures), spelling) if figures else "none"
