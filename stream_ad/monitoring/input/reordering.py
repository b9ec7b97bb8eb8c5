"""A bounded wait that restores the order of live rows, on the few assets whose rows come out of order.

An asset's rows wait half as long again as its latest have been late. The wait is measured by their own times and by
the log's clock, so it is a function of the log.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from stream_ad.arrays import Flags, Floats, Integers
from stream_ad.compiled import compiled, inlined
from stream_ad.monitoring.assets import AssetRegistry, FleetPart
from stream_ad.monitoring.input.row_batch import RowBatch
from stream_ad.settings.monitor import MonitorSettings
from stream_ad.state.parts import grouped, saved, unsaved
from stream_ad.state.slots import SlotMap

RECENT = 32  # rows whose times tell a late row from a repeat
OCCASIONS = 3  # on which rows must come late within a stretch, before any waits. One backfill is no habit
STRETCH_ROWS = 1000  # after which the wait is set anew from them alone
MARGIN = 1.5
MOST_WAITING = 1000  # rows of one asset

EARLIER_CALL = -1  # in place of a row's source and window


class WaitingRows(NamedTuple):
    """An asset's rows that wait, in time order. Snapshots hold them under these names."""

    times_ms: Integers
    arrived_ms: Integers
    values: Floats  # [row, sensor]


class DisorderState(NamedTuple):
    """The arrays of `Reordering`, for its loop."""

    longest_ms: Integers
    wait_ms: Integers
    recent_ms: Integers
    rows: Integers
    occasions: Integers
    latest_ms: Integers
    was_late: Flags


class Reordering(FleetPart):
    """Learns how late each asset's rows come, and has them wait for that."""

    longest_ms: Integers = unsaved(np.int64)  # the setting
    wait_ms: Integers = saved("wait_ms", np.int64)
    recent_ms: Integers = saved("recent_ms", np.int64, RECENT)  # a ring of times, in the order of their arrival
    rows: Integers = saved("rows", np.int64)  # that have entered it
    occasions: Integers = saved("occasions", np.int64)  # in this stretch
    latest_ms: Integers = saved("latest_ms", np.int64)  # the most by which a row of this stretch was late
    was_late: Flags = saved("was_late", bool)  # the last row

    def configure(self, asset_id: int, settings: MonitorSettings) -> None:
        self.longest_ms[asset_id] = round(1000 * settings.reorder_s)

    def in_order(self, waiting: SlotMap[WaitingRows], batch: RowBatch) -> RowBatch:
        """The rows whose turn has come, of a batch and of those that its assets had `waiting`. The rest wait."""
        waits_ms, some_wait = _learn(batch, grouped(self, DisorderState))
        held = dict(waiting.among(batch.asset_ids))
        if not (some_wait or held):
            return batch
        is_held, together = _with_held(batch, held)
        all_waits_ms = np.zeros(len(is_held), np.int64)
        all_waits_ms[~is_held] = waits_ms
        ready, left = _take_turns(together, is_held, all_waits_ms)

        for owner in held:
            waiting[batch.asset_ids[owner]] = None
        owners, starts = np.unique(together.owner[left], return_index=True)
        for owner, rows in zip(owners.tolist(), np.split(left, starts[1:]), strict=False):
            own = WaitingRows(together.times_ms[rows], together.arrived_ms[rows], together.values[rows])
            waiting[batch.asset_ids[owner]] = own
        return together.take(ready)

    def due(
        self, waiting: SlotMap[WaitingRows], assets: AssetRegistry, asset_ids: Integers, clock_ms: int
    ) -> Iterator[RowBatch]:
        """Take the rows of these assets that have waited long enough, with all that are earlier than those."""
        alike: dict[tuple[int, int], dict[int, WaitingRows]] = {}  # by width and learners' columns, and by asset id
        for asset_id in np.unique(asset_ids[waiting.has(asset_ids)]).tolist():
            own = waiting[asset_id]
            wait_ms = min(self.wait_ms[asset_id], self.longest_ms[asset_id])
            [expired] = (own.arrived_ms <= clock_ms - wait_ms).nonzero()
            if len(expired):
                end = expired[-1] + 1
                kind = int(assets.widths[asset_id]), int(assets.column_sets[asset_id])
                alike.setdefault(kind, {})[asset_id] = WaitingRows._make(column[:end] for column in own)
                rest = WaitingRows._make(column[end:] for column in own)
                waiting[asset_id] = rest if len(rest.times_ms) else None
        for (width, _), by_asset in alike.items():
            yield _batch_of(np.array(list(by_asset)), dict(enumerate(by_asset.values())), width)


def _batch_of(asset_ids: Integers, held: dict[int, WaitingRows], width: int) -> RowBatch:
    """The batch of the rows that have waited, given by the place of their asset in `asset_ids`."""
    counts = np.zeros(len(asset_ids), np.int64)
    counts[list(held)] = [len(own.times_ms) for own in held.values()]
    bounds = np.r_[0, counts.cumsum()]
    times_ms = np.empty(bounds[-1], np.int64)
    arrived_ms = np.empty(bounds[-1], np.int64)
    values = np.full((bounds[-1], width), np.nan)
    for owner, own in held.items():
        rows = slice(bounds[owner], bounds[owner + 1])
        times_ms[rows] = own.times_ms
        arrived_ms[rows] = own.arrived_ms
        values[rows, : own.values.shape[1]] = own.values[:, :width]
    earlier = np.full(bounds[-1], EARLIER_CALL)
    owner_of_row = np.repeat(np.arange(len(asset_ids)), counts)
    history = np.zeros(bounds[-1], bool)
    return RowBatch(asset_ids, bounds, owner_of_row, earlier, earlier, times_ms, arrived_ms, True, history, values)


def _with_held(batch: RowBatch, held: dict[int, WaitingRows]) -> tuple[Flags, RowBatch]:
    """A batch in which each asset's new rows follow those that have waited, and which of its rows are the latter."""
    former = _batch_of(batch.asset_ids, held, batch.values.shape[1])
    order = np.r_[former.owner, batch.owner].argsort(kind="stable")
    by_row = ("owner", "source", "window", "times_ms", "arrived_ms", "history", "values")
    joined = {name: np.concatenate([getattr(former, name), getattr(batch, name)])[order] for name in by_row}
    return order < len(former.owner), batch._replace(bounds=former.bounds + batch.bounds, **joined)


@compiled
def _learn(batch: RowBatch, state: DisorderState) -> tuple[Integers, bool]:
    """For how long each row is to wait, and whether any is. A history is in no hurry, and comes in order."""
    waits_ms = np.zeros(len(batch.owner), np.int64)
    some_wait = False
    for row, owner in enumerate(batch.owner):
        asset_id = batch.asset_ids[owner]
        if state.longest_ms[asset_id] and not batch.history[row]:
            _learn_row(state, asset_id, batch.times_ms[row])
            waits_ms[row] = min(state.wait_ms[asset_id], state.longest_ms[asset_id])
            some_wait |= waits_ms[row] > 0
    return waits_ms, some_wait


@inlined
def _learn_row(state: DisorderState, asset_id: int, time_ms: int) -> None:
    late_ms = 0  # behind the newest of the recent rows that it could have been waited for
    is_among_them = False
    for place in range(RECENT):
        behind_ms = state.recent_ms[asset_id, place] - time_ms
        if not behind_ms:
            return
        if abs(behind_ms) <= state.longest_ms[asset_id]:
            late_ms = max(late_ms, behind_ms)
            is_among_them |= behind_ms < 0
    is_late = late_ms > 0
    if is_late and not is_among_them:  # one from before them all may be a repeat too
        return
    if is_late:
        state.occasions[asset_id] += not state.was_late[asset_id]
        state.latest_ms[asset_id] = max(state.latest_ms[asset_id], late_ms)
    state.was_late[asset_id] = is_late
    state.recent_ms[asset_id, state.rows[asset_id] % RECENT] = time_ms
    state.rows[asset_id] += 1

    needed_ms = round(MARGIN * state.latest_ms[asset_id]) if state.occasions[asset_id] >= OCCASIONS else 0
    state.wait_ms[asset_id] = max(state.wait_ms[asset_id], needed_ms)
    if state.rows[asset_id] % STRETCH_ROWS == 0:
        state.wait_ms[asset_id] = needed_ms
        state.occasions[asset_id] = state.latest_ms[asset_id] = 0


@compiled
def _take_turns(batch: RowBatch, is_held: Flags, waits_ms: Integers) -> tuple[Integers, Integers]:
    """The rows that are let through, in their order, and those that wait on, in theirs."""
    ready = np.empty(len(is_held), np.int64)
    left = np.empty(len(is_held), np.int64)  # each asset's queue is built at the end of those before it
    ready_count = first = 0
    for owner in range(len(batch.asset_ids)):
        end = first
        for row in range(batch.bounds[owner], batch.bounds[owner + 1]):
            place = end
            while place > first and batch.times_ms[left[place - 1]] > batch.times_ms[row]:
                left[place] = left[place - 1]
                place -= 1
            left[place] = row
            end += 1
            due = 0 if is_held[row] else _rows_due(batch, left, first, end, row, waits_ms[row])
            for place in range(first, end):
                if place < first + due:
                    ready[ready_count] = left[place]
                    ready_count += 1
                else:
                    left[place - due] = left[place]
            end -= due
        first = end
    return ready[:ready_count], left[:first]


@inlined
def _rows_due(batch: RowBatch, queue: Integers, first: int, end: int, newest: int, wait_ms: int) -> int:
    """How many at the front of a queue may go, now that the row `newest` has arrived."""
    due = max(end - first - MOST_WAITING, 0)
    for place in range(first, end):
        row = queue[place]
        is_far_behind = batch.times_ms[row] <= batch.times_ms[newest] - wait_ms
        has_waited = batch.arrived_ms[row] <= batch.arrived_ms[newest] - wait_ms
        if is_far_behind or has_waited:
            due = place - first + 1
    return due
