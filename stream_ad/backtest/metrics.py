"""Accuracy, counted as rows pass, in memory that does not grow with them."""

import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from stream_ad.backtest.labels import Truth
from stream_ad.backtest.scored import Scored
from stream_ad.recordings.survey import GAP_PERIODS
from stream_ad.recordings.times.spellings import DAY_MS
from stream_ad.results import Status

KEPT_RUNS = 200
GAP = "no_readings"  # why time was not watched, beside the statuses
Figures = dict[str, int | float | None]


@dataclass
class Run:
    start_ms: int
    end_ms: int  # of its last row
    hit_ms: int | None  # of its first row that was hit


class Runs:
    """Counts the unbroken stretches of flagged rows, and those of them in which some row was hit."""

    def __init__(self) -> None:
        self.count = self.hits = 0
        self.delay_ms = self.longest_delay_ms = 0  # from a run's start to its first hit
        self.first: list[Run] = []
        self.open: Run | None = None  # the run that the last row was in

    def see(self, times_ms: NDArray[np.int64], flagged: NDArray[np.bool_], hit: NDArray[np.bool_]) -> None:
        if not len(times_ms):
            return
        edges = np.flatnonzero(np.diff(flagged, prepend=False, append=False))
        hits = np.append(np.flatnonzero(hit), len(hit))
        run = None
        for start, end in edges.reshape(-1, 2).tolist():
            run = self.open if start == 0 else None
            if run is None:
                run = Run(int(times_ms[start]), 0, None)
                self.count += 1
                if len(self.first) < KEPT_RUNS:
                    self.first.append(run)
            run.end_ms = int(times_ms[end - 1])
            if run.hit_ms is None and (row := hits[hits.searchsorted(start)]) < end:
                run.hit_ms = int(times_ms[row])
                self.hits += 1
                self.delay_ms += run.hit_ms - run.start_ms
                self.longest_delay_ms = max(self.longest_delay_ms, run.hit_ms - run.start_ms)
        self.open = run if flagged[-1] else None


class Tally:
    """Of one asset."""

    def __init__(self, period_ms: int) -> None:
        self.statuses: Counter[str] = Counter()
        self.alarms = Runs()  # hit unless all its rows are healthy
        self.events = Runs()  # of faulty rows; hit by an alarm
        self.stops = Runs()  # of rows that are off
        self.modes: Counter[int] = Counter()  # rows in each
        self.faults_in_warmup = 0
        self.highest_score = 0.0
        self.rows = np.zeros((3, 2), np.int64)  # [truth + 1, alarm]: while it runs, after its warm-up
        self.watched_rows = np.zeros((3, 2), np.int64)  # those of them that were scored
        self.watched_ms = np.zeros(3)  # [truth + 1]
        self.unwatched_ms: Counter[str] = Counter()  # by cause
        self.watched_digest = 0  # of the scored rows' times
        self._period_ms = period_ms
        self._last_ms: int | None = None

    @property
    def ends_stuck(self) -> bool:
        """The last alarm never cleared, has lasted for a quarter of the watched time, and is on no labelled fault."""
        last = self.alarms.open
        lasting = last is not None and last.end_ms - last.start_ms > self.watched_ms.sum() / 4
        return lasting and self.events.open is None

    def see(self, scored: Scored, truth: NDArray[np.int8]) -> None:
        counts = np.bincount(scored.status)
        self.statuses.update({Status(status).name: int(counts[status]) for status in np.flatnonzero(counts).tolist()})
        self.faults_in_warmup += int(((scored.status == Status.warming_up) & (truth == Truth.faulty)).sum())
        self.modes.update({mode: rows for mode, rows in enumerate(np.bincount(scored.mode).tolist()) if mode and rows})
        taken = scored.taken
        off = scored.status[taken] == Status.off
        self.stops.see(scored.times_ms[taken], off, off)
        self.alarms.see(scored.times_ms[taken], scored.alarm[taken], truth[taken] != Truth.healthy)
        self._count_time(scored.times_ms[taken], scored.status[taken], truth[taken])
        watched = scored.watched
        self.watched_rows += _by_truth_and_alarm(truth[watched], scored.alarm[watched])
        self.watched_digest = zlib.crc32(scored.times_ms[watched].tobytes(), self.watched_digest)
        self.highest_score = float(np.fmax.reduce(scored.score[watched], initial=self.highest_score))
        # A running asset may have no score for a while, but a fault in that time is missed all the same.
        running = watched | np.isin(scored.status, (Status.adopting, Status.settling))
        self.rows += _by_truth_and_alarm(truth[running], scored.alarm[running])
        self.events.see(scored.times_ms[running], truth[running] == Truth.faulty, scored.alarm[running])

    def see_refused(self, cause: str, rows: int) -> None:
        self.statuses[cause] += rows
        self.unwatched_ms[cause] += rows * self._period_ms

    def _count_time(self, times_ms: NDArray[np.int64], status: NDArray[np.uint8], truth: NDArray[np.int8]) -> None:
        """A row stands for the time since the one before it. After a gap it stands for one period."""
        if not len(times_ms):
            return
        before_ms = times_ms[0] - self._period_ms if self._last_ms is None else self._last_ms
        self._last_ms = int(times_ms[-1])
        steps_ms = np.diff(times_ms, prepend=before_ms)
        gaps = steps_ms > GAP_PERIODS * self._period_ms
        self.unwatched_ms[GAP] += int((steps_ms[gaps] - self._period_ms).sum())
        steps_ms[gaps] = self._period_ms
        watched = status == Status.watching
        self.watched_ms += np.bincount(truth[watched] + 1, steps_ms[watched], 3)
        for code, length_ms in enumerate(np.bincount(status[~watched], steps_ms[~watched]).tolist()):
            self.unwatched_ms[Status(code).name] += round(length_ms)


def _by_truth_and_alarm(truth: NDArray[np.int8], alarm: NDArray[np.bool_]) -> NDArray[np.int64]:
    return np.bincount(2 * (truth + 1) + alarm, minlength=6).reshape(3, 2)


def not_watched(tallies: Sequence[Tally]) -> dict[str, float | None]:
    """The share of the recordings' time that each cause left unwatched, the largest first."""
    causes = sum((tally.unwatched_ms for tally in tallies), Counter[str]())
    whole_ms = causes.total() + sum(tally.watched_ms.sum() for tally in tallies)
    return {cause: _ratio(length_ms, whole_ms) for cause, length_ms in causes.most_common()}


def figures(tallies: Sequence[Tally]) -> Figures:
    """Pooled over assets. A figure is `None` where it is undefined; those that need labels are absent without."""
    rows = np.sum([tally.rows for tally in tallies], axis=0)
    watched_rows = np.sum([tally.watched_rows for tally in tallies], axis=0)
    days = np.sum([tally.watched_ms for tally in tallies], axis=0) / DAY_MS
    unwatched_days = sum(tally.unwatched_ms.total() for tally in tallies) / DAY_MS
    alarms = sum(tally.alarms.count for tally in tallies)
    found: Figures = {
        "rows": sum(tally.statuses.total() for tally in tallies),
        "rows_scored": sum(tally.statuses[Status.watching.name] for tally in tallies),
        "alarms": alarms,
        "alarms_per_day": _ratio(alarms, days.sum()),
        "share_in_alarm": _ratio(watched_rows[:, 1].sum(), watched_rows.sum()),
        "share_not_watched": _ratio(unwatched_days, unwatched_days + days.sum()),
        "stops": sum(tally.stops.count for tally in tallies),
    }
    if not rows[1:].any():
        return found
    _, (_, false), (missed, true) = rows.tolist()
    healthy = watched_rows[Truth.healthy + 1]
    caught = sum(tally.events.hits for tally in tallies)
    false_alarms = alarms - sum(tally.alarms.hits for tally in tallies)
    return found | {
        "events": sum(tally.events.count for tally in tallies),
        "events_caught": caught,
        "mean_delay_s": _ratio(sum(tally.events.delay_ms for tally in tallies) / 1000, caught),
        "longest_delay_s": max(tally.events.longest_delay_ms for tally in tallies) / 1000 if caught else None,
        "false_alarms": false_alarms,
        "false_alarms_per_day": _ratio(false_alarms, days[Truth.healthy + 1]),
        "healthy_share_in_alarm": _ratio(healthy[1], healthy.sum()),
        "precision": _ratio(true, true + false),
        "recall": _ratio(true, true + missed),
        "f1": _ratio(2 * true, 2 * true + false + missed),
    }


def _ratio(part: float, whole: float) -> float | None:
    return float(f"{part / whole:.6g}") if whole else None
