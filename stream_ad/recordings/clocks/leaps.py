"""Finds where a series' times go back by much more than its jitter, and whether they stay there."""

import heapq
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from stream_ad.recordings.spool import PlacedRows, Spool

BLOCK_ROWS = 65_536
MOST_LEAPS = 1000  # of one series. Of more, the largest are looked at
LEAST_STEPS = 2.5  # by which time must go back
EXCURSION_ROWS = 10  # up to so many rows may be away together; more are a stretch of their own
FAR_STEPS = 2 * EXCURSION_ROWS  # from the rows around it, beyond which a row is displaced
DISORDERLY = 0.02  # with a greater share of steps back, and more than `FEW_STEPS_BACK`, they are the series' habit
FEW_STEPS_BACK = 8
STANDS_OUT = 4  # times a large one of such habitual steps

_MARGIN_ROWS = 3 * EXCURSION_ROWS


class Cut(NamedTuple):
    """Where the times go back and stay there: a clock was set back, or another stretch of rows begins."""

    place: int  # of the first row after it
    from_ms: int  # the latest time just before it
    to_ms: int  # the earliest just after it
    step_ms: int  # the series' usual step

    @property
    def size_ms(self) -> int:
        """How much earlier the next row is than it was due."""
        return self.from_ms + self.step_ms - self.to_ms


class DisplacedRow(NamedTuple):
    """A row whose time is far from those of the rows before and after it."""

    place: int
    time_ms: int
    beside_ms: int  # the time of those rows
    step_ms: int  # the series' usual step
    is_regular: bool  # whether the series keeps that step, unlike a tag that reports on change


class _Habit(NamedTuple):
    """How a series steps through one block of its rows."""

    step_ms: int  # the median one
    long_step_ms: int  # that nine in ten do not exceed
    jitter_ms: float  # a large one of its steps back, if those are common; else 0

    @staticmethod
    def of(steps_ms: NDArray[np.int64]) -> "_Habit":
        """Some steps must go forward."""
        usual_ms, long_ms = np.quantile(steps_ms[steps_ms > 0], [0.5, 0.9], method="lower").tolist()
        back_ms = -steps_ms[steps_ms < 0]
        is_disorderly = len(back_ms) > max(FEW_STEPS_BACK, DISORDERLY * len(steps_ms))
        return _Habit(usual_ms, long_ms, float(np.quantile(back_ms, 0.75)) if is_disorderly else 0)


class _Leap(NamedTuple):
    """A step back, with the rows around it."""

    size_ms: int
    row: int  # the first after it, among `around`
    around: PlacedRows
    habit: _Habit


def find_leaps(spool: Spool) -> tuple[list[Cut], list[DisplacedRow]]:
    """Each is in the order of its places."""
    cuts: dict[int, Cut] = {}
    displaced: dict[int, DisplacedRow] = {}
    for leap in heapq.nlargest(MOST_LEAPS, _leaps(spool), key=lambda leap: leap.size_ms):
        places, times_ms, _ = leap.around
        step_ms, long_step_ms, _ = leap.habit
        is_regular = long_step_ms <= 2 * step_ms
        beside_ms = _running_median(times_ms)
        is_displaced = _displaced(times_ms, beside_ms, FAR_STEPS * long_step_ms)
        is_near = np.abs(np.arange(len(places)) - leap.row) <= EXCURSION_ROWS
        for row in np.flatnonzero(is_displaced & is_near).tolist():
            place = int(places[row])
            displaced[place] = DisplacedRow(place, int(times_ms[row]), int(beside_ms[row]), step_ms, is_regular)
        if cut := _as_cut(leap, is_near & ~is_displaced):
            cuts[cut.place] = cut
    return sorted(cuts.values()), sorted(displaced.values())


def _leaps(spool: Spool) -> Iterator[_Leap]:
    for block, own_rows in _blocks_with_margins(spool):
        steps_ms = np.diff(block.times_ms)
        if not (steps_ms > 0).any():
            continue
        habit = _Habit.of(steps_ms)
        least_ms = max(LEAST_STEPS * habit.step_ms, STANDS_OUT * habit.jitter_ms)
        for row in (np.flatnonzero(-steps_ms > least_ms) + 1).tolist():
            if row in own_rows:
                around = np.arange(max(0, row - _MARGIN_ROWS), min(len(block.places), row + _MARGIN_ROWS))
                yield _Leap(-int(steps_ms[row - 1]), row - int(around[0]), block.select(around), habit)


def _blocks_with_margins(spool: Spool) -> Iterator[tuple[PlacedRows, range]]:
    """The rows as logged, in blocks that overlap, each with those of its rows that no other block answers for."""
    carried: PlacedRows | None = None
    first_own = 0
    for rows in spool.read_as_logged((), BLOCK_ROWS):
        if carried is None:
            carried = rows
            continue
        if len(carried.places) > first_own + 2 * _MARGIN_ROWS and len(rows.places) >= BLOCK_ROWS // 4:
            yield carried, range(first_own, len(carried.places) - _MARGIN_ROWS)
            carried = carried.select(slice(-2 * _MARGIN_ROWS, None))
            first_own = _MARGIN_ROWS
        carried = PlacedRows.join([carried, rows])
    if carried is not None:
        yield carried, range(first_own, len(carried.places))


def _running_median(times_ms: NDArray[np.int64]) -> NDArray[np.int64]:
    """[row]: the median of the rows around it. Where times only rise, that is its own time, even beside a gap."""
    width = 2 * EXCURSION_ROWS + 1
    if len(times_ms) < width:
        return times_ms
    medians_ms = np.sort(sliding_window_view(times_ms, width), axis=1)[:, EXCURSION_ROWS]
    return np.pad(medians_ms, EXCURSION_ROWS, mode="edge")


def _displaced(times_ms: NDArray[np.int64], beside_ms: NDArray[np.int64], far_ms: int) -> NDArray[np.bool_]:
    """[row]: whether it is far from the rows around it, and so are all that it is joined to by ordinary steps."""
    runs = np.cumsum(np.abs(np.diff(times_ms, prepend=times_ms[0])) > far_ms)  # [row]
    is_in_line = np.abs(times_ms - beside_ms) <= far_ms
    return ~np.isin(runs, runs[is_in_line])


def _as_cut(leap: _Leap, is_steady: NDArray[np.bool_]) -> Cut | None:
    """The leap, if the steady rows around it go back too. It may else be the edge of an excursion."""
    rows = np.flatnonzero(is_steady)
    before = leap.around.select(rows[rows < leap.row])
    after = leap.around.select(rows[rows >= leap.row])
    if not len(before.places) or not len(after.places):
        return None
    if before.times_ms[-1] - after.times_ms[0] <= LEAST_STEPS * leap.habit.step_ms:
        return None
    if leap.habit.jitter_ms and before.times_ms.min() <= after.times_ms.max():
        return None  # amid jitter, only a clean break says anything
    return Cut(int(after.places[0]), int(before.times_ms.max()), int(after.times_ms.min()), leap.habit.step_ms)
