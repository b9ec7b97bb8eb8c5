"""Finds a machine's own cycle in one sensor, by the lag at which it repeats itself."""

import numpy as np
from numpy.typing import NDArray

from stream_ad.recordings.advice.sample import TimedValues
from stream_ad.recordings.times.spellings import DAY_MS

GRID_STEPS = 8192
FEWEST_CYCLES = 5
LEAST_CORRELATION = 0.7


def find_cycle_ms(spread: TimedValues, consecutive: TimedValues, period_ms: int) -> int | None:
    """The cycle's length, unless it is a day or a week.

    A short cycle shows only in consecutive rows, a long one only in rows from all over, and a noisy one only in means.
    """
    coarse_ms = max(period_ms, int(spread.times_ms[-1] - spread.times_ms[0]) // GRID_STEPS + 1)
    grids = [(consecutive, period_ms)] if coarse_ms > period_ms else []
    grids += [(spread, coarse_ms), (spread, 8 * coarse_ms)]
    for series, step_ms in grids:
        if lag := _repeating_lag(series, step_ms):
            is_of_the_calendar = any(abs(lag * step_ms / (days * DAY_MS) - 1) < 0.05 for days in (1, 7))
            return None if is_of_the_calendar else lag * step_ms
    return None


def _repeating_lag(series: TimedValues, step_ms: int) -> int | None:
    """The shortest lag at which the values repeat, and again at twice that, after they have differed in between."""
    if not len(series.values):
        return None
    within = np.searchsorted(series.times_ms, series.times_ms[0] + GRID_STEPS * step_ms)
    means = TimedValues(series.times_ms[:within], series.values[:within]).means(step_ms)
    longest = len(means) // FEWEST_CYCLES
    if longest < 8 or np.nanvar(means) < 0.2 * series.values.var():  # the means have averaged nearly all of it away
        return None
    correlations = _autocorrelations(means)
    if not (is_unlike := correlations[:longest] < 0).any():
        return None
    candidates = correlations[:longest].copy()
    candidates[: is_unlike.argmax()] = 0
    if candidates.max() < LEAST_CORRELATION:
        return None
    first = int((candidates >= 0.8 * candidates.max()).argmax())
    lag = first + int(candidates[first : first + first // 3 + 1].argmax())
    comes_again = correlations[2 * lag - lag // 10 : 2 * lag + lag // 10 + 1].max() >= 0.8 * LEAST_CORRELATION
    return lag if comes_again and 4 <= lag < longest - 1 else None


def _autocorrelations(means: NDArray[np.float64]) -> NDArray[np.float64]:
    """[lag]: of what is left beside a straight line. It is 0 where too few pairs of steps have values."""
    is_present = ~np.isnan(means)
    steps = np.flatnonzero(is_present)
    terms = np.column_stack([np.ones(len(steps)), steps])
    swings = np.zeros(len(means))
    swings[steps] = means[steps] - terms @ np.linalg.lstsq(terms, means[steps])[0]
    spectra = np.fft.rfft([swings, is_present], 2 << (len(means) - 1).bit_length())
    products, pairs = np.fft.irfft(np.abs(spectra) ** 2)[:, : len(means)]
    covariances = np.where(pairs > len(steps) / 3, products / np.maximum(pairs, 1), 0)
    return covariances / covariances[0] if covariances[0] > 0 else covariances
