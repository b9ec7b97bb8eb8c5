"""Which rows of a partition's scores are worth storing.

Rows are only ever chosen, never averaged, so a point that is written again has the values that it had before.

An asset's clock can jump, for one row or for good. So how near a row is to an alarm is measured in *elapsed* time,
which only runs forward: a step back counts as none, and a step ahead as one interval of the sensors at most.
"""

from collections import deque
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from consumers.excursions import beyond_limits
from stream_ad.results import Scores
from stream_ad.settings.storage import WriterSettings
from stream_ad.storage.rows import select_rows, storable

_NEVER = 2**60  # further than any time, with room to subtract

# What the choice needs to know of a row. One is kept for each asset's newest row.
_SUMMARY = np.dtype(
    [
        ("time_ms", "i8"),
        ("elapsed_ms", "i8"),
        ("alarm_ms", "i8"),  # the elapsed time of the asset's latest row in alarm, this one included
        ("status", "i2"),
        ("mode", "i1"),
        ("peak", "f4"),  # the highest score so far in the row's interval
    ]
)
_NO_ROW = np.array((-_NEVER, 0, -_NEVER, -1, 0, -np.inf), _SUMMARY)  # comes before an asset's first

Summaries = NDArray[np.void]  # [row] or [slot], of `_SUMMARY`


@dataclass
class _HeldRows:
    """Rows whose sensors are not stored yet, and will be if an alarm follows."""

    scores: Scores
    slots: NDArray[np.intp]  # [row]
    elapsed_ms: NDArray[np.int64]  # [row]
    waiting: NDArray[np.bool_]  # [row]: not stored yet

    @property
    def size(self) -> int:
        """Bytes, roughly: the arrays, the names, and Python's own overhead."""
        return 3 * self.scores.actual.nbytes + 72 * len(self.slots) + 128 * len(self.scores.assets) + 4096


class Thinning:
    """Chooses the rows to store: a few of each interval, and all of those around an alarm.

    A row with a reading beyond its sensor's limit counts as in alarm, so that a brief excursion shows on the trend.

    It holds at most `max_bytes` of recent rows; past that, less is stored of the time before an alarm.
    """

    def __init__(self, settings: WriterSettings, max_bytes: int) -> None:
        self._score_interval_ms = round(settings.score_interval_s * 1000)
        self._sensor_interval_ms = max(1, round(settings.sensor_interval_s * 1000))
        self._around_ms = round(settings.around_alarm_s * 1000)
        self._max_bytes = max_bytes
        self._slots: dict[str, int] = {}
        self._newest: Summaries = np.full(0, _NO_ROW)  # [slot]
        self._held: deque[_HeldRows] = deque()
        self._held_bytes = 0

    def choose(self, scores: Scores) -> tuple[list[Scores], list[Scores]]:
        """The rows whose scores to store, and those whose sensors to store, which may include earlier ones.

        Each asset's rows must be adjacent, as they are in a message. Those that were set aside are passed over.
        """
        scores = storable(scores)
        if not len(scores.owner):
            return [], []
        slots = self._slots_of(scores)
        is_first = np.diff(slots, prepend=-1) != 0  # of its asset's rows here
        is_last = np.append(is_first[1:], True)
        remembered = self._newest[slots]
        in_alarm = scores.alarm | beyond_limits(scores) if scores.described else scores.alarm
        elapsed_ms = self._elapsed_ms(scores.times_ms, remembered, is_first)
        rows = _summarise(scores, in_alarm, slots, elapsed_ms, remembered["alarm_ms"])
        previous = np.where(is_first, remembered, np.roll(rows, 1))

        for_scores = scores
        if self._score_interval_ms:
            is_peak, rows["peak"] = self._interval_peaks(rows, previous, is_first)
            for_scores = select_rows(scores, is_peak | _is_event(scores, rows, previous))
        self._newest[slots[is_last]] = rows[is_last]
        for_sensors = self._choose_for_sensors(scores, slots, rows, previous)
        self._drop_old_held_rows()
        return [for_scores] if len(for_scores.owner) else [], for_sensors

    def _slots_of(self, scores: Scores) -> NDArray[np.intp]:
        """Each row's slot. An asset that is new gets the next one."""
        slots = np.array([self._slots.setdefault(asset, len(self._slots)) for asset in scores.assets])
        if len(self._slots) > len(self._newest):
            self._newest = np.append(self._newest, np.full(len(self._slots), _NO_ROW))
        return slots[scores.owner]

    def _elapsed_ms(
        self, times_ms: NDArray[np.int64], remembered: Summaries, is_first: NDArray[np.bool_]
    ) -> NDArray[np.int64]:
        """Each row's elapsed time, which is later than that of its asset's row before."""
        previous_ms = np.where(is_first, remembered["time_ms"], np.roll(times_ms, 1))
        steps_ms = np.clip(times_ms - previous_ms, 1, self._sensor_interval_ms)
        total_ms = np.cumsum(steps_ms)
        of_other_assets_ms = np.maximum.accumulate(np.where(is_first, total_ms - steps_ms, 0))
        return np.asarray(remembered["elapsed_ms"] + total_ms - of_other_assets_ms)

    def _interval_peaks(
        self, rows: Summaries, previous: Summaries, is_first: NDArray[np.bool_]
    ) -> tuple[NDArray[np.bool_], NDArray[np.float32]]:
        """Which rows have the highest score of their interval so far, and for each row that highest score.

        A later row of the interval that beats it is stored as well, so that no row has to wait for the interval's end.
        """
        opens_interval = rows["time_ms"] // self._score_interval_ms != previous["time_ms"] // self._score_interval_ms
        # A group is the rows here that one asset has in one interval.
        opens_group = opens_interval | is_first
        group_starts = np.flatnonzero(opens_group)
        group_of_row = np.cumsum(opens_group) - 1
        highest_row = np.lexsort((-rows["peak"], group_of_row))[group_starts]  # [group]
        highest_score = rows["peak"][highest_row]
        is_new_interval = opens_interval[group_starts]
        earlier_peak = np.where(is_new_interval, -np.inf, previous["peak"][group_starts])

        is_peak = np.zeros(len(rows), bool)
        is_peak[highest_row[is_new_interval | (highest_score > earlier_peak)]] = True
        return is_peak, np.maximum(highest_score, earlier_peak)[group_of_row]

    def _choose_for_sensors(
        self, scores: Scores, slots: NDArray[np.intp], rows: Summaries, previous: Summaries
    ) -> list[Scores]:
        """The first row of each interval, and the rows around an alarm. The others are held in case one follows."""
        elapsed_ms = rows["elapsed_ms"].copy()  # a view would hold all of `rows` in memory
        keep = scores.times_ms // self._sensor_interval_ms != previous["time_ms"] // self._sensor_interval_ms
        keep |= elapsed_ms - rows["alarm_ms"] <= self._around_ms
        chosen = []
        raised = _in_alarm(rows) & ~_in_alarm(previous)
        if raised.any():
            keep |= _next_alarm_ms(elapsed_ms, raised, slots) - elapsed_ms <= self._around_ms
            chosen = self._release_rows_before(slots[raised], elapsed_ms[raised])
        if keep.any():
            chosen.append(select_rows(scores, keep))
        if not keep.all():
            bare = replace(scores, described={}) if scores.described else scores  # `size` does not count those
            held = _HeldRows(bare, slots, elapsed_ms, waiting=~keep)
            self._held.append(held)
            self._held_bytes += held.size
        return chosen

    def _release_rows_before(self, slots: NDArray[np.intp], raised_ms: NDArray[np.int64]) -> list[Scores]:
        """The held rows that lead up to alarms, which the assets in `slots` raised at these elapsed times."""
        since_ms = np.full(len(self._newest), _NEVER)  # [slot]
        np.minimum.at(since_ms, slots, raised_ms - self._around_ms)
        chosen = []
        for held in self._held:
            wanted = held.waiting & (held.elapsed_ms >= since_ms[held.slots])
            if wanted.any():
                held.waiting &= ~wanted
                chosen.append(select_rows(held.scores, wanted))
        return chosen

    def _drop_old_held_rows(self) -> None:
        """Drop held rows, oldest first, that no alarm can call for any more, or that exceed `max_bytes`."""
        while self._held:
            oldest = self._held[0]
            age_ms = self._newest["elapsed_ms"][oldest.slots] - oldest.elapsed_ms
            may_be_wanted = (oldest.waiting & (age_ms < self._around_ms)).any()
            if may_be_wanted and self._held_bytes <= self._max_bytes:
                return
            self._held_bytes -= self._held.popleft().size


def _summarise(
    scores: Scores,
    in_alarm: NDArray[np.bool_],
    slots: NDArray[np.intp],
    elapsed_ms: NDArray[np.int64],
    earlier_alarm_ms: NDArray[np.int64],
) -> Summaries:
    """Each row's summary, with its own score as its peak."""
    rows = np.empty(len(slots), _SUMMARY)
    rows["time_ms"] = scores.times_ms
    rows["elapsed_ms"] = elapsed_ms
    rows["alarm_ms"] = _last_alarm_ms(elapsed_ms, in_alarm, slots, earlier_alarm_ms)
    rows["status"] = scores.status
    rows["mode"] = scores.mode
    rows["peak"] = np.where(np.isnan(scores.score), -np.inf, scores.score)
    return rows


def _is_event(scores: Scores, rows: Summaries, previous: Summaries) -> NDArray[np.bool_]:
    """The rows whose scores are always stored: in or just after an alarm, at a change, or in a new status or mode."""
    is_event = _in_alarm(rows) | scores.change | _in_alarm(previous)
    is_event |= rows["status"] != previous["status"]
    is_event |= rows["mode"] != previous["mode"]
    return is_event


def _in_alarm(rows: Summaries) -> NDArray[np.bool_]:
    return np.asarray(rows["alarm_ms"] == rows["elapsed_ms"])


def _last_alarm_ms(
    times_ms: NDArray[np.int64], alarm: NDArray[np.bool_], slots: NDArray[np.intp], otherwise_ms: NDArray[np.int64]
) -> NDArray[np.int64]:
    """For each row, the time of its asset's latest row in alarm, itself included, or `otherwise_ms` if none is here."""
    latest = np.maximum.accumulate(np.where(alarm, np.arange(len(alarm)), 0))  # of any asset
    is_own = alarm[latest] & (slots[latest] == slots)
    return np.where(is_own, times_ms[latest], otherwise_ms)


def _next_alarm_ms(times_ms: NDArray[np.int64], alarm: NDArray[np.bool_], slots: NDArray[np.intp]) -> NDArray[np.int64]:
    """For each row, the time of its asset's next row in alarm, itself included, or `_NEVER` if none is here."""
    backwards = _last_alarm_ms(times_ms[::-1], alarm[::-1], slots[::-1], otherwise_ms=np.array(_NEVER))
    return backwards[::-1]
