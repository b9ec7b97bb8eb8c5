"""Which rows count as heard: those in time order, at a believable time, with a value."""

import numpy as np

from stream_ad.arrays import Flags, Floats, Integers
from stream_ad.compiled import compiled
from stream_ad.monitoring.assets import FleetPart
from stream_ad.monitoring.input.row_batch import RowBatch, RowSelection, select
from stream_ad.results import Status
from stream_ad.state.parts import saved

END_OF_TIME_MS = 2**44  # in the year 2527

_NO_VALUES = Status.no_values.value
_LATE, _DUPLICATE = Status.late.value, Status.duplicate.value
_FAR_FUTURE, _FAR_PAST = Status.far_future.value, Status.far_past.value


class Screening(FleetPart):
    """Keeps each asset's rows in time order."""

    next_ms: Integers = saved("next_ms", np.int64)  # the earliest time that a new row may have

    def __init__(self, future_s: float) -> None:
        """A row may be dated up to `future_s` ahead of the log's clock."""
        super().__init__()
        self._future_ms = 1000.0 * future_s

    def screen(self, batch: RowBatch, ignored: Flags) -> RowSelection:
        """Select the rows that are heard. The `[asset, sensor]` that are `ignored` count as missing."""
        values = np.where(ignored[batch.owner], np.nan, batch.values) if np.count_nonzero(ignored) else batch.values
        status = _screen(batch, values, self._future_ms, self.next_ms)
        return select(batch, (status == 0).nonzero()[0], status, values, ignored)


@compiled
def _screen(batch: RowBatch, values: Floats, future_ms: float, next_ms: Integers) -> Integers:
    status = np.zeros(len(values), np.uint8)
    for row in range(len(values)):
        asset_id = batch.asset_ids[batch.owner[row]]
        time_ms = batch.times_ms[row]
        if time_ms < 0:
            status[row] = _FAR_PAST
        elif time_ms >= END_OF_TIME_MS or time_ms > batch.arrived_ms[row] + future_ms:
            status[row] = _FAR_FUTURE
        elif time_ms < next_ms[asset_id]:
            status[row] = _DUPLICATE if time_ms + 1 == next_ms[asset_id] else _LATE
        else:
            next_ms[asset_id] = time_ms + 1
            status[row] = _NO_VALUES
            for sensor in range(values.shape[1]):
                if not np.isnan(values[row, sensor]):
                    status[row] = 0
                    break
    return status
