"""Counts one asset's rows, time, alarms, calls and labelled faults as they are scored."""

import zlib
from collections import Counter

import numpy as np
from numpy.typing import NDArray

from stream_ad.alarms.records import Transition
from stream_ad.backtest.asset_scores import taken_rows, watched_rows
from stream_ad.backtest.labels import Truth
from stream_ad.backtest.metrics.calls import CallCounter, LastingChanges
from stream_ad.backtest.metrics.forewarning import FailureTally
from stream_ad.backtest.metrics.stretches import StretchCounter
from stream_ad.recordings.survey import GAP_PERIODS
from stream_ad.results import Scores, Status

# Why time was not watched, besides the names of the statuses.
GAP = "no_readings"
REFUSED = "refused"


class AssetCounts:
    """What the figures of one asset are made from. An axis [truth] is indexed by a `Truth` plus one."""

    def __init__(self, period_ms: int, budget_per_month: float = 1.0, failures: FailureTally | None = None) -> None:
        self.budget_per_month = budget_per_month  # of false alarms
        self.calls = CallCounter()
        self.failures = failures  # if there is a failure log
        self.lasting_changes = LastingChanges()
        self.statuses: Counter[str] = Counter()  # rows by the name of their status
        self.modes: Counter[int] = Counter()  # rows by operating mode
        self.alarms = StretchCounter()  # hit unless all its rows are healthy
        self.events = StretchCounter()  # of faulty rows; hit by an alarm
        self.stops = StretchCounter()  # of rows that are off
        self.faults_in_warmup = 0  # rows
        self.highest_score = 0.0
        self.running_rows = np.zeros((3, 2), np.int64)  # [truth, alarm]: while the asset runs, after its warm-up
        self.watched_rows = np.zeros((3, 2), np.int64)  # [truth, alarm]: those of them that were scored
        self.watched_ms = np.zeros(3)  # [truth]
        self.on_call_ms = np.zeros(3)  # [truth]: all recorded time after the warm-up, stops included
        self.unwatched_ms: Counter[str] = Counter()  # by cause
        self.watched_digest = 0  # a checksum of the scored rows' times, by which two trials are compared
        self._period_ms = period_ms
        self._last_ms: int | None = None

    @property
    def ends_stuck(self) -> bool:
        """The last alarm never cleared, has lasted for a quarter of the watched time, and is on no labelled fault."""
        alarm = self.alarms.ongoing
        is_lasting = alarm is not None and alarm.length_ms > self.watched_ms.sum() / 4
        return is_lasting and self.events.ongoing is None

    def add(self, scores: Scores, truth: NDArray[np.int8]) -> None:
        """Count the asset's next rows. `truth` is [row]."""
        self._count_statuses(scores, truth)

        taken = taken_rows(scores)
        taken_ms = scores.times_ms[taken]
        is_off = scores.status[taken] == Status.off
        self.stops.add(taken_ms, flagged=is_off, hit=is_off)
        self.alarms.add(taken_ms, flagged=scores.alarm[taken], hit=truth[taken] != Truth.healthy)
        self.calls.label(taken_ms, truth[taken], warming=scores.status[taken] == Status.warming_up)

        watched = watched_rows(scores)
        self._count_time(taken_ms, scores.status[taken], watched[taken], truth[taken])
        self.watched_rows += _by_truth_and_alarm(truth[watched], scores.alarm[watched])
        self.watched_digest = zlib.crc32(scores.times_ms[watched].tobytes(), self.watched_digest)
        self.highest_score = float(np.fmax.reduce(scores.score[watched], initial=self.highest_score))

        # A running asset may have no score for a while, but a fault in that time is missed all the same.
        running = watched | np.isin(scores.status, (Status.adopting, Status.settling, Status.unscored))
        self.running_rows += _by_truth_and_alarm(truth[running], scores.alarm[running])
        self.events.add(scores.times_ms[running], flagged=truth[running] == Truth.faulty, hit=scores.alarm[running])

    def add_transition(self, transition: Transition) -> None:
        """Count the asset's next transition, before the rows that caused it."""
        self.calls.add(transition)
        self.lasting_changes.add(transition)
        if self.failures:
            self.failures.add_transition(transition)

    def add_refused(self, rows: int) -> None:
        """Count rows that the Monitor refused."""
        self.statuses[REFUSED] += rows
        self.unwatched_ms[REFUSED] += rows * self._period_ms

    def _count_statuses(self, scores: Scores, truth: NDArray[np.int8]) -> None:
        for status, rows in enumerate(np.bincount(scores.status).tolist()):
            if rows:
                self.statuses[Status(status).name] += rows
        for mode, rows in enumerate(np.bincount(scores.mode).tolist()):
            if mode and rows:
                self.modes[mode] += rows
        self.faults_in_warmup += int(((scores.status == Status.warming_up) & (truth == Truth.faulty)).sum())

    def _count_time(
        self,
        times_ms: NDArray[np.int64],
        status: NDArray[np.uint8],
        watched: NDArray[np.bool_],
        truth: NDArray[np.int8],
    ) -> None:
        """A row stands for the time since the one before it. After a gap or a clock set back, for one period."""
        if not len(times_ms):
            return
        before_ms = times_ms[0] - self._period_ms if self._last_ms is None else self._last_ms
        self._last_ms = int(times_ms[-1])
        steps_ms = np.diff(times_ms, prepend=before_ms)
        after_gap = steps_ms > GAP_PERIODS * self._period_ms
        self.unwatched_ms[GAP] += int((steps_ms[after_gap] - self._period_ms).sum())
        steps_ms[after_gap | (steps_ms < 0)] = self._period_ms
        on_call = status != Status.warming_up
        self.on_call_ms += np.bincount(truth[on_call] + 1, weights=steps_ms[on_call], minlength=3)
        self.watched_ms += np.bincount(truth[watched] + 1, weights=steps_ms[watched], minlength=3)
        for code, length_ms in enumerate(np.bincount(status[~watched], weights=steps_ms[~watched]).tolist()):
            self.unwatched_ms[Status(code).name] += round(length_ms)
        if self.failures:
            self.failures.add_rows(times_ms, steps_ms * watched, warming=~on_call)


def _by_truth_and_alarm(truth: NDArray[np.int8], alarm: NDArray[np.bool_]) -> NDArray[np.int64]:
    """[truth, alarm]: the number of rows."""
    return np.bincount(2 * (truth + 1) + alarm, minlength=6).reshape(3, 2)
