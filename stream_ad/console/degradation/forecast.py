"""When a trend would bring a sensor's readings to a plain limit.

A limit is reached by a peak and not by the mean. So each past review tells how much room its most extreme reading would
have left without any wear. Many futures are drawn, each with a line from the trend's uncertainty, and with those
reviews coming round again in their order from a random one on.
"""

from typing import NamedTuple

import numpy as np

from stream_ad.arrays import Floats
from stream_ad.console.degradation.lines import BATCHES, long_run_variance
from stream_ad.console.degradation.trend import DeviationSeries, FittedTrend

HORIZON_DAYS = 730  # beyond which no date is given
OUTSIDE = 0.05  # the share of the futures on either side of an interval
FUTURES = 500
SPIKES = 2  # of the most extreme readings may be an instrument's, and stand no further out than a peak could
TAIL = 10  # of the next most extreme show how far peaks scatter
SEASONS = 4  # parts of the past, whose highest peaks show that too
GAIN_DOUBT = 0.5  # the standard deviation of `_peak_gain` before any review
GAINS = 0.1, 10.0  # the least and the most that it can be

# The same draws serve every forecast, so that the same reviews always give the same dates.
_random = np.random.default_rng(0)
_MEAN_ERRORS, _SLOPE_ERRORS, _ACCELERATION_ERRORS = _random.standard_t(BATCHES - 2, (3, FUTURES, 1))
_PEAK_ERRORS = _random.standard_t(SEASONS - 1, (FUTURES, 1))
_GAIN_ERRORS = _random.normal(size=(FUTURES, 1))
_STARTS = _random.random((FUTURES, 1))


class ReviewPeaks(NamedTuple):
    """A limit, and the readings that came nearest to it."""

    limit: float
    extremes: Floats  # [review]: the highest reading for a high limit, and the lowest for a low one
    expected: Floats  # [review]: the mean expected value, which stands for the load


class DaysToLimit(NamedTuple):
    """Days from the last review, each infinite if it is beyond the horizon."""

    earliest: float
    likely: float
    latest: float


def days_to_limit(trend: FittedTrend, series: DeviationSeries, peaks: ReviewPeaks) -> DaysToLimit:
    """The likely day is at the present pace. The earliest also allows for a pace that goes on rising."""
    way = np.sign(trend.line.slope)
    at_peak_load = series.load.factors(peaks.extremes - series.medians)  # [review]
    worn = series.medians * at_peak_load
    gain, gain_error = _peak_gain(worn, peaks)
    gains = (gain + gain_error * _GAIN_ERRORS).clip(*GAINS)  # [future, 1], like the next two
    slopes = way * trend.line.slope + trend.slope_error * _SLOPE_ERRORS
    levels = way * trend.line.mean + trend.mean_error * _MEAN_ERRORS - slopes * trend.line.middle_day

    healthy_room, peak_error = _without_spikes(way * (peaks.limit - peaks.extremes + gain * worn))
    room = healthy_room + (gains - gain) * way * worn + peak_error * _PEAK_ERRORS  # [future, review]
    to_go = np.maximum(room / (gains * at_peak_load) - levels, 0)
    review_days = float(np.diff(series.days).mean())

    steady = _first_peak(_days_to_cover(to_go, slopes, np.zeros(1)), review_days)
    earliest, likely, latest = np.quantile(steady, [OUTSIDE, 0.5, 1 - OUTSIDE], method="nearest")
    accelerations = _accelerations(trend)
    present_slopes = slopes - accelerations * trend.line.middle_day
    quickening = _first_peak(_days_to_cover(to_go, present_slopes, accelerations), review_days)
    earliest = min(earliest, np.quantile(quickening, OUTSIDE, method="nearest"))
    return DaysToLimit(*(float(each) if each <= HORIZON_DAYS else np.inf for each in (earliest, likely, latest)))


def trend_band(trend: FittedTrend, days: Floats) -> tuple[Floats, Floats]:
    """The least and the most that the trend's line may be on these days, in the futures of `days_to_limit`."""
    from_middle = days - trend.line.middle_day
    steady = trend.line.at(days) + trend.mean_error * _MEAN_ERRORS + trend.slope_error * _SLOPE_ERRORS * from_middle
    ahead = np.maximum(days, 0)
    quickened = np.sign(trend.line.slope) * _accelerations(trend) * ahead * (ahead / 2 - trend.line.middle_day)
    bounds = np.quantile([steady, steady + quickened], [OUTSIDE, 1 - OUTSIDE], axis=1)  # [bound, pace, day]
    return bounds[0].min(0), bounds[1].max(0)


def _accelerations(trend: FittedTrend) -> Floats:
    """`[future, 1]`: by how much the pace rises a day."""
    seen = np.sign(trend.line.slope) * trend.acceleration
    accelerations: Floats = np.maximum(seen + trend.acceleration_error * _ACCELERATION_ERRORS, 0)
    return accelerations


def _peak_gain(worn: Floats, peaks: ReviewPeaks) -> tuple[float, float]:
    """By how much the peaks move for each unit of deviation, and the standard error of that.

    It is above 1 where wear also adds to the scatter. Without evidence it is taken to be about 1.
    """
    load = np.column_stack([np.ones(len(peaks.expected)), peaks.expected - peaks.expected.mean()])
    healthy = peaks.extremes - worn
    lowest, highest = np.sort(healthy)[[SPIKES, -1 - SPIKES]]
    both = np.column_stack([worn, worn + healthy.clip(lowest, highest)])
    deviations, extremes = (both - load @ np.linalg.lstsq(load, both)[0]).T
    variation = deviations @ deviations
    measured = deviations @ extremes / variation if variation else 1.0
    variance = long_run_variance(extremes - measured * deviations)
    weight = variation * GAIN_DOUBT**2 / (variation * GAIN_DOUBT**2 + variance or 1)
    return float(1 + weight * (measured - 1)), GAIN_DOUBT * float(np.sqrt(1 - weight))


def _without_spikes(room: Floats) -> tuple[Floats, float]:
    """Each review's room with that of spikes raised, and by how much the least room of another season may differ."""
    tail = np.sort(room)[SPIKES : SPIKES + TAIL]
    scatter = float((tail[-1] - tail).mean())
    room = np.maximum(room, tail[0] - 2 * scatter)
    least_by_season = [season.min() for season in np.array_split(room, SEASONS)]
    return room, max(scatter, float(np.std(least_by_season, ddof=1)))


def _days_to_cover(distances: Floats, slopes: Floats, accelerations: Floats) -> Floats:
    """How long a line takes to rise so far. One that never does is given a day beyond the horizon."""
    mean_slopes = (slopes + np.sqrt(slopes**2 + 2 * accelerations * distances)) / 2
    beyond = 2 * HORIZON_DAYS
    return np.minimum(distances / np.maximum(mean_slopes, 1e-100), beyond)


def _first_peak(ready_days: Floats, review_days: float) -> Floats:
    """`[future]`: the first day on which a past review comes round after its `[future, review]` day."""
    count = ready_days.shape[1]
    round_days = count * review_days
    first_turn = (np.arange(count) / count + _STARTS) * round_days
    first: Floats = (ready_days + (first_turn - ready_days) % round_days).min(1)
    return first
