"""Which rows count as heard: those in time order, at a believable time, with a value."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from stream_ad.arrays import Flags, Floats, Integers
from stream_ad.compiled import compiled, inlined
from stream_ad.monitoring.assets import FleetPart
from stream_ad.monitoring.input import clocks, losses, repeats, silence
from stream_ad.monitoring.input.clocks import Clocks, ClockState
from stream_ad.monitoring.input.losses import Losses, LossState
from stream_ad.monitoring.input.repeats import Repeats, RepeatState
from stream_ad.monitoring.input.row_batch import RowBatch, RowSelection, select
from stream_ad.monitoring.input.silence import Silence, SilenceState
from stream_ad.results import Status
from stream_ad.state.parts import grouped, saved

END_OF_TIME_MS = 2**44  # in the year 2527
MOST_EVENTS = 4  # on one row

_NO_VALUES, _AHEAD = Status.no_values.value, Status.ahead.value
_LATE, _DUPLICATE = Status.late.value, Status.duplicate.value
_FAR_FUTURE, _FAR_PAST = Status.far_future.value, Status.far_past.value


class Happening(IntEnum):
    """What screening can find on a row, and the two figures that come with it."""

    gap = 0  # it ends a silence that no tick tells of, or is empty in one: when that began, and when it became too long
    clock_set = 1  # it is the first that is heard by a clock that has been set: by how much, and to when
    stray = 2  # the asset's last row was wrongly dated ahead: its time, and the time that it should have had
    blind = 3  # every row is set aside: since when, and how far this one is from the newest
    settled = 4  # the notice on the clock ends
    lost = 5  # rows have been set aside: how many
    clock_was_set = 6  # as `clock_set`, but the rows since have been heard already


_GAP, _CLOCK_SET, _STRAY, _BLIND, _SETTLED, _LOST, _CLOCK_WAS_SET = (each.value for each in Happening)


class TimeEvent(NamedTuple):
    row: int
    happening: int  # a `Happening`
    first: int
    second: int


class Screened(NamedTuple):
    """A batch, with what screening has made of it."""

    batch: RowBatch
    heard: RowSelection
    events: list[TimeEvent]  # in the order of their rows


class EventTable(NamedTuple):
    """Where the loop writes its events."""

    events: Integers  # [event, field of `TimeEvent`]
    filled: Integers  # [1]: how many lines of it


class Screening(FleetPart):
    """Keeps each asset's rows in time order, and follows a clock that has been set."""

    next_ms: Integers = saved("next_ms", np.int64)  # the earliest time that a new row may have

    def __init__(self, future_s: float, hearing: Silence) -> None:
        """A row may be dated up to `future_s` ahead of the log's clock."""
        super().__init__()
        self._future_ms = 1000.0 * future_s
        self._silence = hearing
        self.clocks = Clocks()
        self.repeats = Repeats()
        self.losses = Losses()

    def screen(self, batch: RowBatch, ignored: Flags) -> Screened:
        """Select the rows that are heard. The `[asset, sensor]` that are `ignored` count as missing."""
        values = np.where(ignored[batch.owner], np.nan, batch.values) if np.count_nonzero(ignored) else batch.values
        status, events = _screen(
            batch,
            values,
            self._future_ms,
            self.next_ms,
            grouped(self._silence, SilenceState),
            grouped(self.clocks, ClockState),
            grouped(self.repeats, RepeatState),
            grouped(self.losses, LossState),
        )
        heard = select(batch, (status == 0).nonzero()[0], status, values, ignored)
        return Screened(batch, heard, [TimeEvent(*event) for event in events.tolist()])

    def vouch_for_clock(self, asset_id: int) -> None:
        """If an asset's latest rows were set aside, take the time of its next one as right."""
        self.clocks.vouched_for[asset_id] = self.losses.streak[asset_id] > 0


@compiled
def _screen(
    batch: RowBatch,
    values: Floats,
    future_ms: float,
    next_ms: Integers,
    heard: SilenceState,
    clock: ClockState,
    sample: RepeatState,
    lost: LossState,
) -> tuple[Integers, Integers]:
    """Each row's status, and a line for each `TimeEvent`."""
    statuses = np.zeros(len(values), np.uint8)
    found = EventTable(np.empty((MOST_EVENTS * len(values), 4), np.int64), np.zeros(1, np.int64))
    for row in range(len(values)):
        asset_id = batch.asset_ids[batch.owner[row]]
        time_ms = batch.times_ms[row]
        status = _status_by_time(batch, row, future_ms, next_ms[asset_id], heard, clock)
        has_values = _has_values(values, row)
        if status and has_values and not batch.history[row]:
            status = _second_look(batch, row, status, next_ms[asset_id], heard, clock, sample, lost, found)
        if not status:
            next_ms[asset_id] = time_ms + 1
            if has_values:
                _hear(batch, row, heard, clock, sample, lost, found)
            else:
                status = _NO_VALUES
                _miss(batch, row, heard, found)
        statuses[row] = status
    return statuses, found.events[: found.filled[0]]


@inlined
def _status_by_time(
    batch: RowBatch, row: int, future_ms: float, next_ms: int, heard: SilenceState, clock: ClockState
) -> int:
    """Why a row's time is out of line, or 0."""
    asset_id = batch.asset_ids[batch.owner[row]]
    time_ms, arrived_ms = batch.times_ms[row], batch.arrived_ms[row]
    if time_ms < 0:
        return _FAR_PAST
    if time_ms >= END_OF_TIME_MS or time_ms > arrived_ms + future_ms:
        return _FAR_FUTURE
    if time_ms < next_ms:
        return _DUPLICATE if time_ms + 1 == next_ms else _LATE
    is_current = batch.live and not batch.history[row]
    return _AHEAD if is_current and clocks.leaps_ahead(clock, heard, asset_id, time_ms, arrived_ms) else 0


@inlined
def _has_values(values: Floats, row: int) -> bool:
    for sensor in range(values.shape[1]):  # noqa: SIM110 - compiled code has no generators
        if not np.isnan(values[row, sensor]):
            return True
    return False


@inlined
def _second_look(
    batch: RowBatch,
    row: int,
    status: int,
    next_ms: int,
    heard: SilenceState,
    clock: ClockState,
    sample: RepeatState,
    lost: LossState,
    found: EventTable,
) -> int:
    """For a row that is out of line: 0 if it is the asset's clock that has to give way, and else its status."""
    asset_id = batch.asset_ids[batch.owner[row]]
    time_ms, arrived_ms, last_ms = batch.times_ms[row], batch.arrived_ms[row], heard.last_ms[asset_id]
    if status == _LATE and last_ms < time_ms < next_ms - clocks.LEAST_LEAP_MS:
        return 0  # only an empty row was later
    if status == _LATE and clocks.takes_leap_back(clock, heard, asset_id, time_ms):
        _note(found, row, _STRAY, last_ms, (clock.leap_from_ms[asset_id] + time_ms) // 2)
        heard.last_ms[asset_id] = clock.leap_from_ms[asset_id]
        clock.leap_rows[asset_id] = clock.gap_from_ms[asset_id] = clock.gap_to_ms[asset_id] = 0
        return 0
    if repeats.is_remembered(sample, asset_id, time_ms, batch.values, row):
        clock.run_rows[asset_id] = lost.streak[asset_id] = 0
        return status

    if _may_be_followed(batch, row, status, heard, clock, sample) and clocks.extend_run(
        clock, heard, asset_id, time_ms, arrived_ms, batch.live
    ):
        _note(found, row, _CLOCK_SET, clock.run_shift_ms[asset_id], clock.run_from_ms[asset_id])
        heard.last_ms[asset_id] = time_ms - max(round(heard.period_ms[asset_id]), 1)
        clocks.begin_anew(clock, asset_id, time_ms, arrived_ms)
        lost.streak[asset_id] = 0
        lost.notice_rows[asset_id] = losses.CALM_ROWS
        return 0

    if losses.goes_blind(lost, asset_id, arrived_ms, batch.live, clocks.settling_ms(heard, asset_id)):
        since_ms = heard.heard_ms[asset_id] if heard.rows[asset_id] or not batch.live else arrived_ms
        _note(found, row, _BLIND, since_ms, time_ms - last_ms)
    if lost.blind[asset_id] and batch.live:  # its notice says more than that of silence would
        heard.spoke_ms[asset_id] = arrived_ms
    return status


@inlined
def _may_be_followed(
    batch: RowBatch, row: int, status: int, heard: SilenceState, clock: ClockState, sample: RepeatState
) -> bool:
    """Live, the pace of a run tells a backfill or a repeat from a clock. A recording must rule both out."""
    asset_id = batch.asset_ids[batch.owner[row]]
    if status != _LATE and status != _AHEAD:
        return False
    if batch.live or clock.vouched_for[asset_id]:
        return True
    time_ms = batch.times_ms[row]
    is_backfill = clocks.fills_the_gap(clock, asset_id, time_ms)
    return not (is_backfill or clocks.may_be_a_repeat(heard, asset_id, time_ms, sample.rows[asset_id]))


@inlined
def _hear(
    batch: RowBatch,
    row: int,
    heard: SilenceState,
    clock: ClockState,
    sample: RepeatState,
    lost: LossState,
    found: EventTable,
) -> None:
    asset_id = batch.asset_ids[batch.owner[row]]
    time_ms, arrived_ms = batch.times_ms[row], batch.arrived_ms[row]
    due_ms = heard.last_ms[asset_id] + silence.patience_ms(heard, asset_id)
    if heard.told_empty[asset_id] or (not batch.live and time_ms > due_ms):
        began_ms, overdue_ms = silence.gap_until(heard, asset_id, arrived_ms)
        _note(found, row, _GAP, began_ms, overdue_ms)
    if losses.notice_ends(lost, asset_id):
        _note(found, row, _SETTLED, 0, 0)
    rows = losses.rows_to_tell(lost, asset_id)
    if rows:
        _note(found, row, _LOST, rows, 0)
    clocks.note_in_line(clock, heard, asset_id, time_ms, arrived_ms, batch.live)
    if batch.live and clocks.was_set_at_leap(clock, heard, asset_id, arrived_ms):
        to_ms = clock.leap_to_ms[asset_id]
        _note(found, row, _CLOCK_WAS_SET, to_ms - clock.leap_from_ms[asset_id], to_ms)
        clocks.begin_anew(clock, asset_id, time_ms, arrived_ms)
        lost.notice_rows[asset_id] = losses.CALM_ROWS
    silence.hear(heard, asset_id, time_ms, arrived_ms, batch.live)
    repeats.remember(sample, asset_id, time_ms, batch.values, row)


@inlined
def _miss(batch: RowBatch, row: int, heard: SilenceState, found: EventTable) -> None:
    """For a row without values."""
    asset_id = batch.asset_ids[batch.owner[row]]
    time_ms, arrived_ms = batch.times_ms[row], batch.arrived_ms[row]
    if not batch.history[row] and silence.is_empty_too_long(heard, asset_id, time_ms, arrived_ms, batch.live):
        began_ms, overdue_ms = silence.gap_until(heard, asset_id, arrived_ms)
        _note(found, row, _GAP, began_ms, overdue_ms)


@inlined
def _note(found: EventTable, row: int, happening: int, first: int, second: int) -> None:
    line = found.filled[0]
    found.events[line, 0] = row
    found.events[line, 1] = happening
    found.events[line, 2] = first
    found.events[line, 3] = second
    found.filled[0] = line + 1
