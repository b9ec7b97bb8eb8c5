"""Whether an accepted trouble is still growing, and its rows as they would be if it were not."""

import numpy as np

from stream_ad.arrays import Flags, Floats, Integers
from stream_ad.monitoring.conditioning.mode_finding import find_modes

STEADY = 1.0  # standard deviations by which the two halves of a steady sensor's rows may differ


def trending(values: Floats) -> Flags:
    """The sensors of `[row, sensor]` whose level in the later half is not that of the earlier one."""
    earlier, later = (np.ma.masked_invalid(half) for half in np.array_split(values, 2))
    moved = abs(later.mean(0) - earlier.mean(0)) > STEADY * np.ma.minimum(earlier.std(0), later.std(0))
    found: Flags = np.ma.filled(moved, False)
    return found


def levelled(values: Floats, sensors: Flags) -> Floats:
    """`[row, sensor]`, where those of these sensors that have a trend stay at the level that it ends on.

    A model that was fitted to the trend would take any further growth as normal.
    """
    modes = find_modes(values).labels
    rows_to_go = np.arange(len(values))[::-1, None]
    moves = _within_modes(values, modes)
    steps = _within_modes(np.where(np.isnan(values), np.nan, rows_to_go), modes)
    slopes = np.nansum(moves * steps, axis=0) / np.maximum(np.nansum(steps**2, axis=0), 1)
    return values - np.where(sensors & trending(moves), slopes, 0) * rows_to_go


def _within_modes(values: Floats, modes: Integers) -> Floats:
    """`[row, sensor]` less the mean of each row's mode, since a switch is no trend. NaN between two modes."""
    centred = np.full(values.shape, np.nan)
    for mode in range(modes.max() + 1):
        rows = values[modes == mode]
        centred[modes == mode] = rows - np.ma.masked_invalid(rows).mean(0).filled(0)
    return centred
