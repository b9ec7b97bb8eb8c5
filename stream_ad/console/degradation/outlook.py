"""What one sensor's reviews say: how far off it is, where it is going, and when it would reach a limit."""

from typing import Literal

import numpy as np
from pydantic import BaseModel, Field

from stream_ad.arrays import Flags, Floats
from stream_ad.console.degradation.forecast import ReviewPeaks, days_to_limit, trend_band
from stream_ad.console.degradation.lines import running_median
from stream_ad.console.degradation.trend import DeviationSeries, FittedTrend, fit_trend, is_enough, latest_stretch
from stream_ad.storage.health import SensorReviews
from stream_ad.storage.periods import DAY_MS
from stream_ad.storage.store import SensorDescription

WINDOW_DAYS, WINDOW_REVIEWS = 120, 40  # a trend looks back over the longer of these
LONGEST_WINDOW_DAYS = 730
PRESENT_REVIEWS = 6  # the latest, which show a level without a trend, and a limit that is passed
UPSET_DAYS = 7  # an anomaly that ended within this time may have been an upset, which is left out
OLD_DAYS, OLD_REVIEWS = 7, 3  # without a review for the longer of these, a sensor's figures are old
EVIDENCE = 3.7  # standard errors of a slope that is believed: 99% for Student's t, at the batches' 6 degrees
LEAST_CHANGE = 0.5  # spreads, that a trend must have covered
LEAST_DISTANCE = 1.0  # spreads from the reference, from which a trend counts as degradation
NEAR = 0.7  # spreads, within which a sensor that has always stayed is not looked at further
BAND_POINTS, BAND_DAYS = 12, 240  # on either side of the last review; and how far ahead they go at most

Course = Literal["unknown", "steady", "degrading", "recovering", "wandering"]
Beginning = Literal["window", "reference", "step", "bend"]
LimitOutcome = Literal["passed", "dated", "distant", "no_limit"]


class TrendBand(BaseModel):
    """A trend's line, from its first review on into the future, as deviations in plant units."""

    times_ms: list[int]
    likely: list[float]
    least: list[float]
    most: list[float]


class LimitForecast(BaseModel):
    """When the readings would reach a plain limit. A time is null if it is over two years off, and may be never."""

    outcome: LimitOutcome = Field(description="`distant` has no likely time, but may have an earliest one.")
    side: Literal["high", "low"]
    limit: float | None = None
    earliest_ms: int | None = Field(None, description="With `latest_ms`, it bounds nine futures in ten.")
    likely_ms: int | None = None
    latest_ms: int | None = None
    critical_deviation: float | None = Field(None, description="At which the highest peaks touch the limit.")


class SensorOutlook(BaseModel):
    """A sensor's health at its last review."""

    time_ms: int
    old_from_ms: int = Field(description="A week later, or three of its usual intervals if that is longer.")
    course: Course = Field(description="`unknown` has too few reviews since `since_ms`.")
    since_ms: int = Field(description="The first review that counts.")
    beginning: Beginning = Field(description="What was before it: another reference, a step, or another pace.")
    spread: float = Field(description="By how much healthy readings scatter, in plant units.")
    deviation: float = Field(description="From the reference, in plant units.")
    counter: bool = Field(description="Its figures are increments from one reading to the next.")
    weekly_change: float | None = Field(None, description="Of the deviation. Null without a trend.")
    quickening: bool = False
    forecast: LimitForecast | None = None
    band: TrendBand | None = None

    @property
    def distance(self) -> float:
        """From the reference, in spreads."""
        return abs(self.deviation) / self.spread


def window_ms(reviews: SensorReviews) -> int:
    """How far a trend looks back from the last review."""
    days = np.clip(WINDOW_REVIEWS * _usual_interval_ms(reviews) / DAY_MS, WINDOW_DAYS, LONGEST_WINDOW_DAYS)
    return round(float(days) * DAY_MS)


def sensor_outlook(reviews: SensorReviews, described: SensorDescription) -> SensorOutlook:
    """Judge a sensor by its reviews, of which there is one at least."""
    last_ms = int(reviews.times_ms[-1])
    old_from_ms = last_ms + round(max(OLD_DAYS * DAY_MS, OLD_REVIEWS * _usual_interval_ms(reviews)))
    reviews, beginning = _those_that_count(reviews)
    days = (reviews.times_ms - last_ms) / DAY_MS
    present = reviews.only(slice(-PRESENT_REVIEWS, None))
    outlook = SensorOutlook(
        time_ms=last_ms,
        old_from_ms=old_from_ms,
        course="unknown",
        since_ms=int(reviews.times_ms[0]),
        beginning=beginning,
        spread=float(np.median(reviews.spread)),
        deviation=float(np.median(present.deviation)),
        counter=bool(reviews.counter[-1]),
        forecast=_passed_limit(present, described),
    )
    if not is_enough(days):
        return outlook

    if np.abs(running_median(days, reviews.deviation)).max() < NEAR * outlook.spread:  # as most are, so it saves time
        outlook.course = "wandering" if reviews.wanders[-1] else "steady"
        return outlook

    series = DeviationSeries.of(days, reviews.deviation, reviews.expected)
    stretch = latest_stretch(series, outlook.spread)
    if stretch.step:
        outlook.since_ms = int(reviews.times_ms[stretch.step])
        outlook.beginning = "step"
        outlook.forecast = _passed_limit(present.only(present.times_ms >= outlook.since_ms), described)
    if not is_enough(days[stretch.step :]):
        return outlook

    trend = fit_trend(series, stretch)
    outlook.deviation = float(trend.line.at(0))
    outlook.course = _course(trend, days, outlook.spread, bool(reviews.wanders[-1]))
    if outlook.course in ("steady", "wandering"):
        return outlook
    if trend.first > stretch.step:
        outlook.since_ms = int(reviews.times_ms[trend.first])
        outlook.beginning = "bend"
    outlook.weekly_change = 7 * trend.line.slope
    if outlook.course == "degrading":
        outlook.quickening = bool(np.sign(trend.line.slope) * trend.acceleration > EVIDENCE * trend.acceleration_error)
        outlook.forecast = outlook.forecast or _forecast(reviews, series, trend, described)
    outlook.band = _band(trend, days, last_ms, outlook.forecast)
    return outlook


def _usual_interval_ms(reviews: SensorReviews) -> float:
    intervals_ms = np.diff(reviews.times_ms[-PRESENT_REVIEWS:])
    return float(np.median(intervals_ms)) if len(intervals_ms) else 0


def _those_that_count(reviews: SensorReviews) -> tuple[SensorReviews, Beginning]:
    """The reviews of the window that were made against the present reference, and not during an upset."""
    reviews = reviews.only(reviews.times_ms >= reviews.times_ms[-1] - window_ms(reviews))
    against_another = np.flatnonzero(reviews.reference != reviews.reference[-1])
    if len(against_another):
        reviews = reviews.only(slice(against_another[-1] + 1, None))
    return reviews.only(~_in_upsets(reviews)), "reference" if len(against_another) else "window"


def _in_upsets(reviews: SensorReviews) -> Flags:
    """`[review]`: those of a brief anomaly that took the sensor away and back. One that left it there was a step."""
    upset = np.zeros(len(reviews.alarm), bool)
    changes = np.diff(reviews.alarm.astype(int), prepend=0)
    for start, end in zip(np.flatnonzero(changes > 0).tolist(), np.flatnonzero(changes < 0).tolist(), strict=False):
        is_brief = reviews.times_ms[end] - reviews.times_ms[start] <= UPSET_DAYS * DAY_MS
        before, after = reviews.deviation[[max(start - 1, 0), end]]
        during = np.median(reviews.deviation[start:end])
        has_come_back = abs(after - during) > max(abs(after - before), reviews.spread[end])
        upset[start:end] = is_brief and has_come_back
    return upset


def _course(trend: FittedTrend, days: Floats, spread: float, wanders: bool) -> Course:
    slope, level = trend.line.slope, float(trend.line.at(0))
    if wanders:
        return "wandering"
    if abs(slope) <= EVIDENCE * trend.slope_error or abs(slope * days[trend.first]) < LEAST_CHANGE * spread:
        return "steady"
    if slope * level > 0:
        return "degrading" if abs(level) >= LEAST_DISTANCE * spread else "steady"
    return "recovering" if abs(trend.line.at(days[trend.first])) >= LEAST_DISTANCE * spread else "steady"


def _passed_limit(present: SensorReviews, described: SensorDescription) -> LimitForecast | None:
    if described.high is not None and (present.highest > described.high).any():
        return LimitForecast(outcome="passed", side="high", limit=described.high)
    if described.low is not None and (present.lowest < described.low).any():
        return LimitForecast(outcome="passed", side="low", limit=described.low)
    return None


def _forecast(
    reviews: SensorReviews, series: DeviationSeries, trend: FittedTrend, described: SensorDescription
) -> LimitForecast:
    rising = trend.line.slope > 0
    side: Literal["high", "low"] = "high" if rising else "low"
    limit, extremes = (described.high, reviews.highest) if rising else (described.low, reviews.lowest)
    if limit is None or np.isnan(extremes).any():
        return LimitForecast(outcome="no_limit", side=side, limit=limit)
    days_left = days_to_limit(trend, series, ReviewPeaks(limit, extremes, reviews.expected))
    earliest_ms, likely_ms, latest_ms = (
        int(reviews.times_ms[-1]) + round(days * DAY_MS) if np.isfinite(days) else None for days in days_left
    )
    return LimitForecast(
        outcome="distant" if likely_ms is None else "dated",
        side=side,
        limit=limit,
        earliest_ms=earliest_ms,
        likely_ms=likely_ms,
        latest_ms=latest_ms,
        critical_deviation=None if likely_ms is None else float(trend.line.at(days_left.likely)),
    )


def _band(trend: FittedTrend, days: Floats, last_ms: int, forecast: LimitForecast | None) -> TrendBand:
    """It goes on to the end of a forecast's interval, or to twice the likely time if that is open."""
    end_day = 0.0
    if forecast and forecast.likely_ms is not None:
        end_ms = forecast.latest_ms or 2 * forecast.likely_ms - last_ms
        end_day = min((end_ms - last_ms) / DAY_MS, BAND_DAYS)
    shown = np.unique([*np.linspace(days[trend.first], 0, BAND_POINTS), *np.linspace(0, end_day, BAND_POINTS)])
    least, most = trend_band(trend, shown)
    return TrendBand(
        times_ms=(last_ms + np.rint(shown * DAY_MS).astype(np.int64)).tolist(),
        likely=trend.line.at(shown).tolist(),
        least=least.tolist(),
        most=most.tolist(),
    )
