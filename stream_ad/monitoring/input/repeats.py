"""Tells rows that are sent again from new ones with old times, by a sample of each asset's rows."""

from typing import NamedTuple

import numpy as np

from stream_ad.arrays import Floats, Integers
from stream_ad.compiled import inlined
from stream_ad.monitoring.assets import FleetPart
from stream_ad.state.parts import saved

STRIDE = 16  # rows, of which one is in the sample
SAMPLED = 512
REMEMBERED_ROWS = STRIDE * SAMPLED

_MIXER = np.uint64(0x9E3779B97F4A7C15)  # odd, with its bits evenly spread


class RepeatState(NamedTuple):
    """The arrays of `Repeats`, for the loop that screens rows."""

    rows: Integers
    fingerprints: Integers


class Repeats(FleetPart):
    """Among any `STRIDE` rows on end of the last `REMEMBERED_ROWS`, one is known again."""

    rows: Integers = saved("rows", np.int64)  # how many it has been shown
    fingerprints: Integers = saved("fingerprints", np.uint32, SAMPLED)  # a ring


@inlined
def remember(state: RepeatState, asset_id: int, time_ms: int, values: Floats, row: int) -> None:
    """Show it the asset's next row, which is one of `[row, sensor]`."""
    rows = state.rows[asset_id]
    if rows % STRIDE == 0:
        state.fingerprints[asset_id, rows // STRIDE % SAMPLED] = _fingerprint(time_ms, values, row)
    state.rows[asset_id] = rows + 1


@inlined
def is_remembered(state: RepeatState, asset_id: int, time_ms: int, values: Floats, row: int) -> bool:
    """Whether the sample has a row with just this time and these values."""
    fingerprint = _fingerprint(time_ms, values, row)
    found = False
    for place in range(SAMPLED):
        found |= state.fingerprints[asset_id, place] == fingerprint
    return bool(found)


@inlined
def _fingerprint(time_ms: int, values: Floats, row: int) -> int:
    """Missing values leave it as it is, so it does not depend on the width of the batch."""
    mixed = np.uint64(time_ms) * _MIXER
    for sensor in range(values.shape[1]):
        if not np.isnan(values[row, sensor]):
            bits = np.float64(values[row, sensor]).view(np.uint64)
            mixed = ((mixed ^ bits) + (mixed >> np.uint64(29))) * _MIXER
    return np.int64(mixed >> np.uint64(32))  # type: ignore[return-value]
