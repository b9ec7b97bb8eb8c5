"""The rows of one call, in the form that the Monitor's stages read. No stage changes them."""

from typing import NamedTuple

import numpy as np

from stream_ad.arrays import Flags, Floats, Integers


class RowBatch(NamedTuple):
    """The rows of assets of similar width: grouped by asset, the narrowest first, and in log order within it."""

    asset_ids: Integers  # [asset]
    bounds: Integers  # [asset + 1]: where each asset's rows begin, and where the last one's end
    owner: Integers  # [row]: its asset's place in `asset_ids`
    source: Integers  # [row]: its place in the readings; -1 if it has waited since an earlier call
    window: Integers  # [row]: the window of the readings that it came in
    times_ms: Integers  # [row]
    arrived_ms: Integers  # [row]: the log's clock when it came; its own time, if the log has no clock
    live: bool  # the log has a clock
    history: Flags  # [row]: it is to be learnt from, but announces nothing
    values: Floats  # [row, sensor]: in each asset's own order of sensors; NaN if missing, and beyond its last sensor

    def take(self, rows: Integers) -> "RowBatch":
        """The batch of some of its rows, which must still be grouped by asset."""
        owners, owner, counts = np.unique(self.owner[rows], return_inverse=True, return_counts=True)
        return RowBatch(
            asset_ids=self.asset_ids[owners],
            bounds=np.r_[0, counts.cumsum()],
            owner=owner,
            source=self.source[rows],
            window=self.window[rows],
            times_ms=self.times_ms[rows],
            arrived_ms=self.arrived_ms[rows],
            live=self.live,
            history=self.history[rows],
            values=self.values[rows],
        )


class RowSelection(NamedTuple):
    """The rows of a `RowBatch` that a stage lets through, and what became of the others."""

    rows: Integers  # [selected]: ascending places in the batch
    bounds: Integers  # [asset + 1]: where each asset's begin in `rows`, and where the last one's end
    status: Integers  # [row]: why it is left out; if nothing speaks against it, `Status.warming_up`, which is 0
    values: Floats  # [row, sensor]: the batch's values, less those that must not be used
    ignored: Flags  # [asset, sensor]: an operator has taken the sensor out of monitoring

    def last_rows(self) -> tuple[Integers, Integers]:
        """The assets that have a selected row, by their place in the batch, and the last such row of each."""
        ends = self.bounds[1:]
        [owners] = (ends > self.bounds[:-1]).nonzero()
        return owners, self.rows[ends[owners] - 1]


def select(batch: RowBatch, rows: Integers, status: Integers, values: Floats, ignored: Flags) -> RowSelection:
    """The selection of these rows of a batch."""
    bounds = batch.bounds if len(rows) == len(batch.owner) else rows.searchsorted(batch.bounds)
    return RowSelection(rows, bounds, status, values, ignored)
