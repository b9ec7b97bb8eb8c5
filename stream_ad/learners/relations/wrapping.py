"""Tells an angle that nobody has declared, by its leaps from one end of the circle to the other."""

import numpy as np

from stream_ad.arrays import Flags, Floats

LEAP = 320.0  # degrees between two rows
LEAPS = 3  # among the latest rows
SECTORS, VISITED = 12, 8  # of the circle, and how many of them the sensor must have been in


def leaping(latest: Floats) -> Flags:
    """The sensors of `[row, sensor]` that leap that far. A fall to exactly 0, or a start from it, is a machine's."""
    leaps = (np.abs(np.diff(latest, axis=0)) > LEAP) & (latest[1:] != 0) & (latest[:-1] != 0)
    found: Flags = leaps.sum(0) >= LEAPS
    return found


def goes_round(values: Floats) -> bool:
    """Whether all of one sensor's values lie within 0 to 360, or within ±180, and cover most of that."""
    read = values[~np.isnan(values)]
    start = -180 if (read < -1).any() else 0
    within = ((read >= start - 1) & (read <= start + 361)).all()
    return bool(within and len(np.unique(read % 360 // (360 / SECTORS))) >= VISITED)
