"""Which sensors of a warm-up rest at one value, so that their bursts or ticks are worth following."""

import numpy as np

from stream_ad.arrays import Flags, Floats

MOSTLY = 0.7  # the share of its rows that an intermittent sensor spends at rest
MODE_SHARE = 0.02  # of the rows, from which a level can be an operating mode
STEADY = 0.25  # the standard deviation of such a level, against its size
RELATED = 2.0  # standard deviations by which another sensor must move with it
SLOWEST, FASTEST = 0.5, 3.5  # sampling periods that one tick of an hour meter stands for, if it ticks on most rows


def resting_value(values: Floats, sensor: int, is_totaliser: bool) -> float:
    """The value at which a sensor of `[row, sensor]` rests between bursts; NaN if it is not of that kind.

    One that has moved must rest at zero. Any other level is a set point or a coarse instrument's step, and will shift.
    """
    read = values[~np.isnan(values[:, sensor]), sensor]
    if (read == read[0]).all() and not is_totaliser:
        return float(read[0])
    busy_share = np.count_nonzero(read) / len(read)
    if busy_share > 1 - MOSTLY:
        return np.nan
    marks_a_mode = not is_totaliser and busy_share >= MODE_SHARE and marks_a_state(values, sensor)
    return np.nan if marks_a_mode else 0.0


def commonest(read: Floats) -> float:
    levels, counts = np.unique(read, return_counts=True)
    return float(levels[counts.argmax()])


def counts_hours(increments: Floats, period_h: float) -> bool:
    """Whether a totaliser's increments keep pace with the clock while they last, as those of run-hours do."""
    periods = increments[increments > 0] / period_h
    if not len(periods):
        return False
    usual = np.median(periods)
    in_whole_ticks = len(np.unique(np.round(periods / usual, 1))) <= 2 and SLOWEST <= usual <= FASTEST
    never_ahead = np.nanmean(increments) <= 1.05 * period_h
    return bool(never_ahead and (in_whole_ticks or abs(usual - 1) < 0.01))


def often_repeat(values: Floats) -> Flags:
    """A quick sieve of `[asset, row, sensor]`: any sensor that mostly rests passes, and a noisy one does not."""
    changes = (np.abs(np.diff(values, axis=1)) > 0).sum(1)
    read = (~np.isnan(values)).sum(1)
    passed: Flags = (read > 0) & (changes <= 2 * (1 - MOSTLY) * read)
    return passed


def marks_a_state(values: Floats, sensor: int) -> bool:
    """Whether it runs at a steady level while other sensors move too, like a standby pump's flow."""
    own = values[:, sensor]
    running = np.abs(own) > 0
    if own[running].std() > STEADY * abs(own[running].mean()):
        return False
    others = np.ma.masked_invalid(np.delete(values, sensor, axis=1))
    in_bursts = others[running]
    at_rest = others[own == 0]
    apart = np.abs(in_bursts.mean(0) - at_rest.mean(0))
    rounding = 1e-9 * np.abs(at_rest.mean(0))
    return bool(np.ma.filled(apart > RELATED * at_rest.std(0) + rounding, False).any())
