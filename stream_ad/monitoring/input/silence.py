"""When an asset has been quiet for too long.

Live, only ticks in the log can tell, so that a broker's or a scorer's pause is not taken for a plant's silence. A
recording has no ticks, and there a gap between rows tells.
"""

from typing import NamedTuple

import numpy as np

from stream_ad.arrays import Flags, Floats, Integers
from stream_ad.compiled import compiled, inlined
from stream_ad.monitoring.assets import FleetPart
from stream_ad.monitoring.input.row_batch import RowBatch, RowSelection
from stream_ad.settings.monitor import MonitorSettings
from stream_ad.state.parts import grouped, saved, unsaved

# Unless `no_data_s` is set, silence is too long once it has lasted all three of these.
PERIODS, WINDOWS, LEAST_MS = 10, 3, 30_000


class SilentGap(NamedTuple):
    """A stretch without rows in a recording that was long enough for an alarm."""

    began_ms: int
    due_ms: int  # when it became too long


class SilenceState(NamedTuple):
    """The arrays of `Silence`, for its loops."""

    no_data_ms: Floats
    rows: Integers
    first_ms: Integers
    last_ms: Integers
    heard_ms: Integers
    pause_ms: Floats


class Silence(FleetPart):
    """Learns how often each asset reports, and notices when it stops."""

    no_data_ms: Floats = unsaved(float)  # the setting; 0 where it is not set
    rows: Integers = saved("rows", np.int64)  # how many have been heard
    first_ms: Integers = saved("first_ms", np.int64)  # the time of the first of them
    last_ms: Integers = saved("last_ms", np.int64)  # and of the last
    heard_ms: Integers = saved("heard_ms", np.int64)  # when the last arrived, by the log's clock
    pause_ms: Floats = saved("pause_ms", float)  # between two windows

    def configure(self, asset_id: int, settings: MonitorSettings) -> None:
        self.no_data_ms[asset_id] = 1000 * (settings.no_data_s or 0)

    def hear(self, batch: RowBatch, heard: RowSelection) -> dict[int, SilentGap]:
        """Note the times of the rows heard, and return the gaps in a recording, by the row that ends each."""
        gaps = _hear(batch, heard.rows, grouped(self, SilenceState))
        return {row: SilentGap(began_ms, due_ms) for row, began_ms, due_ms in gaps.tolist()}

    def overdue(self, asset_ids: Integers, clock_ms: int) -> Integers:
        """Those of these assets that have been quiet for too long by the log's clock."""
        return asset_ids[_overdue(asset_ids, clock_ms, grouped(self, SilenceState))]


@inlined
def _patience_ms(state: SilenceState, asset_id: int) -> float:
    """For how long an asset may be quiet. One row alone shows no period."""
    rows = state.rows[asset_id]
    if state.no_data_ms[asset_id] and rows:
        return float(state.no_data_ms[asset_id])
    if rows < 2:
        return np.inf
    periods_ms = PERIODS * (state.last_ms[asset_id] - state.first_ms[asset_id]) / (rows - 1)
    return float(max(periods_ms, WINDOWS * state.pause_ms[asset_id], LEAST_MS))


@compiled
def _overdue(asset_ids: Integers, clock_ms: int, state: SilenceState) -> Flags:
    overdue = np.empty(len(asset_ids), np.bool_)
    for place, asset_id in enumerate(asset_ids):
        overdue[place] = clock_ms - state.heard_ms[asset_id] > _patience_ms(state, asset_id)
    return overdue


@compiled
def _hear(batch: RowBatch, heard: Integers, state: SilenceState) -> Integers:
    """Returns a line for each gap: the row that ends it, and the fields of its `SilentGap`."""
    gaps = np.empty((len(heard), 3), np.int64)
    count = 0
    window = -1
    window_start_ms = waited_ms = 0
    for row in heard:
        asset_id = batch.asset_ids[batch.owner[row]]
        time_ms = batch.times_ms[row]
        if batch.window[row] != window:
            window = batch.window[row]
            window_start_ms = time_ms
            waited_ms = batch.arrived_ms[row] - state.heard_ms[asset_id]
        if batch.live:
            state.pause_ms[asset_id] = min(time_ms - window_start_ms, waited_ms)
        else:
            due_ms = state.last_ms[asset_id] + _patience_ms(state, asset_id)
            if time_ms > due_ms:
                gaps[count, 0] = row
                gaps[count, 1] = state.last_ms[asset_id]
                gaps[count, 2] = due_ms
                count += 1
        if not state.rows[asset_id]:
            state.first_ms[asset_id] = time_ms
        state.rows[asset_id] += 1
        state.last_ms[asset_id] = time_ms
        state.heard_ms[asset_id] = batch.arrived_ms[row]
    return gaps[:count]
