"""Tells a row with a wrong time from one that was merely logged late or twice, by what lies at that time."""

from collections.abc import Sequence

import numpy as np

from stream_ad.recordings.clocks.leaps import FAR_STEPS, DisplacedRow
from stream_ad.recordings.spool import PlacedRows, Spool
from stream_ad.recordings.table import BATCH_CELLS

HOLE_STEPS = 1.5  # between two rows, from which another is missing there

_FAR = 1 << 62


def strays_among(displaced: Sequence[DisplacedRow], spool: Spool, sensors: Sequence[str]) -> list[DisplacedRow]:
    """Those of the rows that lie far from every other in time, or where the series has its rows already."""
    places = [row.place for row in displaced]
    strays = []
    for row in displaced:
        near = _rows_near(row, spool, sensors)
        if len(near.places) > 1:
            is_stray = _finds_no_room(row, near, places)
        else:
            is_stray = row.is_regular or _doubles_the_span(row, spool)
        if is_stray:
            strays.append(row)
    return strays


def _doubles_the_span(row: DisplacedRow, spool: Spool) -> bool:
    """Where rows come irregularly, a long pause is nothing strange unless it outlasts all the rest."""
    reach_ms = (spool.end_ms - spool.start_ms) // 2
    times_ms = range(row.time_ms - reach_ms, row.time_ms + reach_ms + 1)
    return all((part.places == row.place).all() for part in spool.read_within((), 1, times_ms, range(-_FAR, _FAR)))


def _rows_near(row: DisplacedRow, spool: Spool, sensors: Sequence[str]) -> PlacedRows:
    """In time order, and with the row itself."""
    reach_ms = FAR_STEPS * row.step_ms
    times_ms = range(row.time_ms - reach_ms, row.time_ms + reach_ms + 1)
    parts = spool.read_within(sensors, BATCH_CELLS // len(sensors), times_ms, range(-_FAR, _FAR))
    return PlacedRows.join(list(parts))


def _finds_no_room(row: DisplacedRow, near: PlacedRows, displaced_places: Sequence[int]) -> bool:
    own_values = near.values[near.places == row.place][0]
    steady = near.select(~np.isin(near.places, displaced_places))
    twins = steady.values[steady.times_ms == row.time_ms]
    if len(twins):  # with several, the times are coarse, and there may be room for one more
        return len(twins) == 1 and not np.array_equal(twins[0], own_values, equal_nan=True)

    after = int(np.searchsorted(steady.times_ms, row.time_ms))
    if after in (0, len(steady.places)):
        return False  # it goes on where the others end
    room_ms = steady.times_ms[after] - steady.times_ms[after - 1]
    low_ms, high_ms = np.quantile(np.diff(steady.times_ms), [0.25, 0.75])
    is_regular = row.is_regular and high_ms <= HOLE_STEPS * low_ms  # or else nothing shows that a row is missing
    return bool(is_regular and room_ms < HOLE_STEPS * low_ms)
