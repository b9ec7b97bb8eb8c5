"""Which rows of a very long history a model is fitted on. A fit takes about 100 bytes for each value."""

import numpy as np

from stream_ad.arrays import Integers

MOST_VALUES = 4_000_000
ROWS_A_SENSOR = 20  # that it takes all the same, or a very wide asset's covariances would be poor
BLOCKS = 64  # enough to meet every season and time of day, and each long enough to show the dynamics


def rows_to_learn(rows: int, sensors: int) -> Integers:
    """All of so many rows if a fit can take them, or else blocks of them that are evenly spread, up to the last."""
    most_rows = max(MOST_VALUES // max(sensors, 1), ROWS_A_SENSOR * sensors)
    if rows <= most_rows:
        return np.arange(rows)
    length = most_rows // BLOCKS
    starts = np.linspace(0, rows - length, BLOCKS).astype(np.int64)
    return (starts[:, None] + np.arange(length)).ravel()
