"""The present trend of a sensor's deviation from its reference. A step is no trend, and an earlier pace is not today's.

Days are counted from the last review, so none is positive. Values are in plant units.
"""

from typing import NamedTuple

import numpy as np

from stream_ad.arrays import Floats
from stream_ad.console.degradation.lines import (
    FEWEST_REVIEWS,
    BrokenLine,
    FittedLine,
    best_break,
    long_run_variance,
    running_median,
    without_outliers,
)

TREND_DAYS, TREND_REVIEWS = 14, 12  # that a trend needs at least
BREAK_GAIN = 20.0  # times the long-run variance, which a break must save
STEP = 3.0  # standard deviations of the residuals, by which the lines must part for a break to be a step
SMALLEST_STEP = 1.0  # and spreads
LOAD_EVIDENCE = 4.0  # standard errors, from which a deviation is taken to grow with the load
LOAD_ROUNDS = 3
LOAD_FACTORS = 0.25, 4.0  # the least and the most that it is then scaled by


class LoadEffect(NamedTuple):
    """How a deviation grows with the load, as a loss of efficiency does. The expected value stands for the load."""

    usual: float
    growth: float  # the share that each further unit of the expected value adds; mostly 0

    def factors(self, expected: Floats) -> Floats:
        factors: Floats = (1 + self.growth * (expected - self.usual)).clip(*LOAD_FACTORS)
        return factors


class DeviationSeries(NamedTuple):
    """A sensor's deviations as they would have been at its usual load."""

    days: Floats
    values: Floats  # without outliers
    medians: Floats  # running
    load: LoadEffect

    @classmethod
    def of(cls, days: Floats, deviations: Floats, expected: Floats) -> "DeviationSeries":
        load = _load_effect(days, deviations, expected)
        at_usual_load = deviations / load.factors(expected)
        medians = running_median(days, at_usual_load)
        return cls(days, without_outliers(at_usual_load, medians), medians, load)


class FittedTrend(NamedTuple):
    """The line through the latest reviews."""

    first: int  # of the reviews that it goes through
    line: FittedLine
    mean_error: float  # standard errors, of the line's mean and of its slope
    slope_error: float
    acceleration: float  # by how much the slope has changed a day, since the last step
    acceleration_error: float


class LatestStretch(NamedTuple):
    """Where the reviews last changed course."""

    step: int  # the first review after the last step; 0 without one
    bend: int  # likewise after the last change of pace, or else the same as `step`


def is_enough(days: Floats) -> bool:
    """Whether reviews on these days can show a trend."""
    return len(days) >= TREND_REVIEWS and bool(days[-1] - days[0] >= TREND_DAYS)


def latest_stretch(series: DeviationSeries, spread: float) -> LatestStretch:
    """Break the reviews in two, and the later part again, for as long as that fits them clearly better."""
    step = start = 0
    while len(series.days) - start >= 2 * FEWEST_REVIEWS:
        days = series.days[start:]
        broken = best_break(days, series.values[start:])
        if broken.gain <= BREAK_GAIN * long_run_variance(broken.residuals) + _rounding(spread):
            break
        start += broken.split
        if _is_step(broken, days, spread):
            step = start
    return LatestStretch(step, start)


def fit_trend(series: DeviationSeries, stretch: LatestStretch) -> FittedTrend:
    """The trend since the last bend, or over the least time that one needs. The reviews since the step must be enough.

    Its errors come from all reviews since the step. The stretch alone was chosen for being straight.
    """
    days, values = series.days, series.values
    latest_first = min(int(days.searchsorted(-TREND_DAYS, "right")) - 1, len(days) - TREND_REVIEWS)
    first = min(stretch.bend, latest_first)
    line = FittedLine.through(days[first:], values[first:])
    variance = long_run_variance(values[first:] - line.at(days[first:]))

    since_step = days[stretch.step :], values[stretch.step :]
    if first > stretch.step:
        variance = max(variance, long_run_variance(best_break(*since_step).residuals))
    count = len(days) - first
    mean_error = float(np.sqrt(variance / count))
    slope_error = mean_error / float(days[first:].std())
    return FittedTrend(first, line, mean_error, slope_error, *_acceleration(*since_step))


def _is_step(broken: BrokenLine, days: Floats, spread: float) -> bool:
    """Whether the two lines pass each other by. Those of a curve do too, but by less than two days' worth of it."""
    between = days[broken.split - 1 : broken.split + 1].mean()
    parting = abs(float(broken.after.at(between) - broken.before.at(between)))
    by_curve = 2 * max(abs(broken.before.slope), abs(broken.after.slope))
    return parting > max(STEP * float(broken.residuals.std()), SMALLEST_STEP * spread, by_curve)


def _rounding(spread: float) -> float:
    """A squared error that is too small to mean anything, even in a series without noise."""
    return (spread / 100) ** 2


def _acceleration(days: Floats, values: Floats) -> tuple[float, float]:
    """That of the parabola through the reviews, and its standard error."""
    terms = np.vander(days, 3)
    inverse = np.linalg.pinv(terms)
    coefficients = inverse @ values
    error = np.sqrt(long_run_variance(values - terms @ coefficients) * (inverse[0] @ inverse[0]))
    return 2 * float(coefficients[0]), 2 * float(error)


def _load_effect(days: Floats, deviations: Floats, expected: Floats) -> LoadEffect:
    """Fit a parabola in time that is multiplied by a line in the load, by fitting each in turn."""
    load = LoadEffect(float(np.median(expected)), growth=0.0)
    terms = np.vander(days, 3)
    for _ in range(LOAD_ROUNDS):
        at_usual_load = terms @ np.linalg.lstsq(terms * load.factors(expected)[:, None], deviations)[0]
        cause = at_usual_load * (expected - load.usual)
        effect = deviations - at_usual_load
        variation = cause @ cause
        if not variation:
            return load._replace(growth=0.0)
        load = load._replace(growth=float(cause @ effect / variation))
    error = np.linalg.norm(cause * (effect - load.growth * cause)) / variation
    return load if abs(load.growth) > LOAD_EVIDENCE * error else load._replace(growth=0.0)
