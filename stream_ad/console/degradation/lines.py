"""Straight lines through a sensor's reviews: how they are fitted, how sure they are, and where one gives way."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from stream_ad.arrays import Floats

SMOOTHED = 13  # reviews in a running median, which passes over an upset of three days but keeps a step
OUTLYING = 3.0  # standard deviations from that median
MAD_TO_STD = 1.4826
BATCHES = 8  # whose means show how the residuals wander
MOST_CORRELATION = 0.9
FEWEST_REVIEWS = 4  # on either side of a break


class FittedLine(NamedTuple):
    """A least-squares line."""

    middle_day: float
    mean: float  # its value on that day
    slope: float  # a day

    @classmethod
    def through(cls, days: Floats, values: Floats) -> "FittedLine":
        from_middle = days - days.mean()
        slope = from_middle @ values / (from_middle @ from_middle)
        return cls(float(days.mean()), float(values.mean()), float(slope))

    def at(self, days: Floats | float) -> Floats:
        return np.asarray(self.mean + self.slope * (days - self.middle_day))


class BrokenLine(NamedTuple):
    """The two lines that fit best, one after the other."""

    split: int  # the first review of the second
    before: FittedLine
    after: FittedLine
    residuals: Floats
    gain: float  # the squared error that it saves against one line


def running_median(days: Floats, values: Floats) -> Floats:
    """It is taken around the median slope, since a plain one would flatten the ends of a ramp."""
    half = len(values) // 2
    slope = np.median((values[-half:] - values[:half]) / (days[-half:] - days[:half]))
    level = np.pad(values - slope * days, SMOOTHED // 2, mode="reflect")
    medians: Floats = np.sort(sliding_window_view(level, SMOOTHED))[:, SMOOTHED // 2]
    return medians + slope * days


def without_outliers(values: Floats, medians: Floats) -> Floats:
    """The values, each drawn in to within `OUTLYING` of its running median."""
    reach = OUTLYING * MAD_TO_STD * np.median(np.abs(values - medians))
    return values.clip(medians - reach, medians + reach)


def long_run_variance(residuals: Floats) -> float:
    """The variance that independent residuals would need, for their mean to be as uncertain as that of these.

    It is the larger of two estimates. The correlation of neighbours catches short memory, and the means of batches
    catch a slow wander under the noise.
    """
    count = len(residuals)
    squares = residuals @ residuals
    if not squares:
        return 0.0
    measured = residuals[1:] @ residuals[:-1] / squares
    correlation = np.clip(measured + (2 + 4 * measured) / count, 0, MOST_CORRELATION)  # a fitted line hides some
    by_neighbours = squares / (count - 2) * (1 + correlation) / (1 - correlation)
    sums = np.add.reduceat(residuals, np.arange(BATCHES) * count // BATCHES)
    by_batches = sums @ sums / count * BATCHES / (BATCHES - 2)
    return float(max(by_neighbours, by_batches))


def best_break(days: Floats, values: Floats) -> BrokenLine:
    """Try every place for a break. There must be twice `FEWEST_REVIEWS`."""
    off_line = values - FittedLine.through(days, values).at(days)
    saved_before = _saved_by_lines(days, off_line)
    saved_after = _saved_by_lines(days[::-1], off_line[::-1])[::-1]
    gains = saved_before + saved_after
    split = FEWEST_REVIEWS + int(gains.argmax())
    before = FittedLine.through(days[:split], values[:split])
    after = FittedLine.through(days[split:], values[split:])
    residuals = values - np.concatenate([before.at(days[:split]), after.at(days[split:])])
    return BrokenLine(split, before, after, residuals, float(gains.max()))


def _saved_by_lines(days: Floats, values: Floats) -> Floats:
    """The squared error that a line saves on the first so many values, for each count that a break allows."""
    days = days - days[0]
    allowed = slice(FEWEST_REVIEWS - 1, -FEWEST_REVIEWS)
    terms = np.array([np.ones(len(days)), days, values, days * days, days * values])
    count, sum_days, sum_values, sum_squares, sum_products = terms.cumsum(1)[:, allowed]
    covariation = sum_products - sum_days * sum_values / count
    variation = sum_squares - sum_days**2 / count
    saved: Floats = sum_values**2 / count + covariation**2 / np.maximum(variation, 1e-12)
    return saved
