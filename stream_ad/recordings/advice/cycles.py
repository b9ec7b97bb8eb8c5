"""Finds a machine's own cycle in one sensor, by the lag at which it repeats itself."""

import numpy as np
from numpy.typing import NDArray

from stream_ad.recordings.advice.sample import TimedValues
from stream_ad.recordings.times.spellings import DAY_MS

GRID_STEPS = 8192
FEWEST_CYCLES = 5
FEWEST_NOISY_CYCLES = 20
LEAST_CORRELATION = 0.7


def find_cycle_ms(spread: TimedValues, consecutive: TimedValues, period_ms: int) -> int | None:
    """The cycle's length, unless it is a day or a week.

    A short cycle shows only in consecutive rows, a long one only in rows from all over, and a noisy one only in means.
    """
    coarse_ms = max(period_ms, int(spread.times_ms[-1] - spread.times_ms[0]) // GRID_STEPS + 1)
    grids = [(consecutive, period_ms, FEWEST_CYCLES)] if coarse_ms > period_ms else []
    grids += [(spread, coarse_ms, FEWEST_CYCLES), (spread, 8 * coarse_ms, FEWEST_NOISY_CYCLES)]
    for series, step_ms, fewest_cycles in grids:
        if lag := _repeating_lag(series, step_ms, fewest_cycles):
            cycle_ms = lag * step_ms
            is_of_the_calendar = any(abs(cycle_ms / (days * DAY_MS) - 1) < 0.05 for days in (1, 7))
            is_own = not is_of_the_calendar and _is_there_early(spread, cycle_ms, float(series.values.std()))
            return cycle_ms if is_own else None
    return None


def _repeating_lag(series: TimedValues, step_ms: int, fewest_cycles: int) -> int | None:
    """The shortest lag at which the values repeat, and again at twice that, after they have differed in between."""
    if not len(series.values):
        return None
    within = np.searchsorted(series.times_ms, series.times_ms[0] + GRID_STEPS * step_ms)
    means = TimedValues(series.times_ms[:within], series.values[:within]).means(step_ms)
    longest = len(means) // fewest_cycles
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


def _is_there_early(spread: TimedValues, cycle_ms: int, swing: float) -> bool:
    """Whether the first tenth, or two cycles, swing too. An oscillation that sets in later may be a fault."""
    first_ms, last_ms = spread.times_ms[[0, -1]]
    is_early = spread.times_ms <= first_ms + max(2 * cycle_ms, (last_ms - first_ms) // 10)
    return bool(spread.values[is_early].std() >= swing / 2)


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
