"""Tells a clock that was set back from the other reasons for which times go back and stay there.

Only then do the rows on both sides of the cut cover the same hours, as densely, and with different values. Backfill
falls into gaps, an overlapping export has the same values, and files in the wrong order do not overlap at all.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from stream_ad.recordings.clocks.leaps import Cut
from stream_ad.recordings.spool import PlacedRows, Spool
from stream_ad.recordings.table import BATCH_CELLS
from stream_ad.wording import UNITS_MS

COMPARED_SENSORS = 32
FEWEST_TURNS = 4  # of each side, when the two are merged by time
FEWEST_SHARED_TIMES = 20  # fewer rows that only repeat times are not interleaved, and are set aside as duplicates
SHORT_TURN_ROWS = 2
SHORT_SHARE = 0.6  # of each side's turns. Two series at random times have three quarters
ONE_SIGNAL = 0.7  # of a step from row to row: how near one signal's rows lie between their neighbours. Noise has 0.87
TWO_SIGNALS = 2.0  # likewise, beyond which they differ plainly
FEWEST_COMPARED = 8  # rows, that can show that
ALIKE_STEPS = 5  # within which two stretches begin or end together
RESET_DAYS = 3650  # by which a clock that is reset goes back at least

DAY_MS = UNITS_MS["d"]
_FAR = 1 << 62
_MAKERS_DATES_MS = np.array(["1970", "1980", "1990", "2000", "2001", "2010"], "datetime64[ms]").astype(int).tolist()


def set_backs_among(cuts: Sequence[Cut], spool: Spool, sensors: Sequence[str]) -> Iterator[Cut]:
    """Those of the cuts, which are in the order of their places, at which the clock was set back."""
    compared = sensors[:COMPARED_SENSORS]
    for index, cut in enumerate(cuts):
        if is_a_reset(cut):
            yield cut
            continue
        # The stretch on each side ends at the next cut of a like size, and not at mere jitter.
        previous = next((each for each in reversed(cuts[:index]) if 2 * each.size_ms >= cut.size_ms), None)
        following = next((each for each in cuts[index + 1 :] if 2 * each.size_ms >= cut.size_ms), None)
        began_ms = previous.to_ms if previous else spool.start_ms
        ends_ms = following.from_ms if following else spool.end_ms
        if max(abs(cut.to_ms - began_ms), abs(cut.from_ms - ends_ms)) <= min(
            ALIKE_STEPS * cut.step_ms, cut.size_ms / 4
        ):
            continue  # the whole span comes again, as another machine's or another logger's would

        overlap = _Overlap(cut.place, len(compared))
        places = range(previous.place if previous else -_FAR, following.place if following else _FAR)
        for rows in spool.read_within(
            compared, BATCH_CELLS // len(compared), range(cut.to_ms, cut.from_ms + 1), places
        ):
            overlap.add(rows)
        if overlap.shows_two_passes:
            yield cut


def is_a_reset(cut: Cut) -> bool:
    """Whether the clock starts again from a maker's date, as when its battery is flat. That overlaps nothing."""
    is_a_makers_date = any(abs(cut.to_ms - date_ms) <= DAY_MS for date_ms in _MAKERS_DATES_MS)
    return is_a_makers_date and cut.size_ms >= RESET_DAYS * DAY_MS


class _Overlap:
    """Compares the rows before a cut with those after it, over the times that both may cover."""

    def __init__(self, place: int, sensors: int) -> None:
        self._place = place
        self._turns = np.zeros(2, np.int64)  # [side]: runs of its rows, when the sides are merged by time
        self._short_turns = np.zeros(2, np.int64)  # [side]
        self._later_rows = 0
        self._shared_times = 0
        self._compared_rows = 0
        self._distance = np.zeros(sensors)  # [sensor]: of the later rows from the line through the earlier, summed
        self._movement = np.zeros(sensors)  # [sensor]: of the earlier rows at the same places, summed

    @property
    def shows_two_passes(self) -> bool:
        if self._shared_times == self._later_rows < FEWEST_SHARED_TIMES or (self._turns < FEWEST_TURNS).any():
            return False
        is_as_dense = (self._short_turns >= SHORT_SHARE * self._turns).all()
        if is_as_dense:
            return self._differs_by(ONE_SIGNAL)
        # Rows that come in bursts seldom alternate, so their values alone must tell.
        return self._compared_rows >= FEWEST_COMPARED and self._differs_by(TWO_SIGNALS)

    def _differs_by(self, steps: float) -> bool:
        """Whether half of the sensors that move do. If the sides share none, sorting them does no harm."""
        moves = (self._distance > 0) | (self._movement > 0)
        differs = self._distance[moves] >= steps * self._movement[moves]
        return bool(len(differs) and 2 * differs.sum() >= len(differs))

    def add(self, rows: PlacedRows) -> None:
        """Take the next rows, in time order."""
        is_later = rows.places >= self._place
        # Of one side's rows with the same coarse time, the first stands for all.
        is_first = (np.diff(rows.times_ms, prepend=-_FAR) > 0) | np.diff(is_later, prepend=False)
        rows = rows.select(is_first)
        is_later = is_later[is_first]

        starts = np.flatnonzero(np.diff(is_later, prepend=~is_later[:1]))
        lengths = np.diff(starts, append=len(is_later))  # [turn]
        is_short = lengths <= SHORT_TURN_ROWS
        self._turns += np.bincount(is_later[starts], minlength=2)
        self._short_turns += np.bincount(is_later[starts[is_short]], minlength=2)
        self._later_rows += int(is_later.sum())
        self._shared_times += int((np.diff(rows.times_ms) == 0).sum())
        # A long turn lies in a gap of the other side, which says nothing of the values there.
        self._compare(rows.select(~is_later), rows.select(is_later & is_short.repeat(lengths)))

    def _compare(self, earlier: PlacedRows, later: PlacedRows) -> None:
        if len(earlier.places) < 2:
            return
        steps_ms = np.diff(earlier.times_ms)
        before = np.searchsorted(earlier.times_ms, later.times_ms, side="right") - 1  # [later row]: an earlier row
        is_between = (before >= 0) & (before < len(steps_ms))
        before = before[is_between]
        later = later.select(is_between)
        self._compared_rows += len(before)

        with np.errstate(invalid="ignore", over="ignore"):
            change: NDArray[np.float64] = earlier.values[before + 1] - earlier.values[before]
            share = (later.times_ms - earlier.times_ms[before]) / steps_ms[before]
            distance = np.abs(later.values - earlier.values[before] - share[:, None] * change)
            is_known = np.isfinite(distance)
            self._distance += distance.sum(axis=0, where=is_known)
            self._movement += np.abs(change).sum(axis=0, where=is_known)
