"""Sets one asset's calls against its logged failures.

    ── led to nothing ──┬── warning window ──✕── repair ──┬── led to nothing ──
                                          failure

A repair time has precedence over the next failure's window, so every moment is in exactly one stretch.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream_ad.alarms.hand_over import NOTICE_NOTE
from stream_ad.alarms.records import Transition
from stream_ad.backtest.failures import WarningRule
from stream_ad.backtest.metrics.stretches import KEPT_STRETCHES
from stream_ad.recordings.survey import GAP_PERIODS

# The others tell of the monitoring. Silence before a failure is mostly the failure itself, logged late.
KINDS_THAT_WARN = ("anomaly", "drifted_baseline", "stuck_sensor", "limit")

CallRole = Literal["warning", "nothing", "repair", "no_news"]
Outcome = Literal["warned", "missed", "warming_up", "in_repair", "not_watched", "outside_recording", "unknown_asset"]
JUDGED: tuple[Outcome, ...] = ("warned", "missed")


class OperatorCall(NamedTuple):
    """What is kept of an announced transition."""

    time_ms: int
    kind: str
    event: str
    sensors: list[str]
    message: str
    stood_ms: int  # how long its alarm had stood already


class StandingAlarm(NamedTuple):
    since_ms: int
    kind: str


@dataclass
class LeadUp:
    """What happened in the warning window of one failure."""

    time_ms: int  # of the failure
    outcome: Outcome
    watched_ms: float = 0
    calls: int = 0
    warning: OperatorCall | None = None  # the first call
    standing: StandingAlarm | None = None  # the oldest alarm that stood when it failed


class FailureTally:
    """Sorts an asset's calls, and its watched time, into stretches. `failures_ms` rises strictly.

    An axis [stretch] has each failure's window, then all time that led to nothing, and then all repair times.
    """

    def __init__(self, failures_ms: Sequence[int], rule: WarningRule, period_ms: int) -> None:
        self.roles: Counter[CallRole] = Counter()  # calls by what they turned out to be
        self.for_nothing: list[OperatorCall] = []  # the first `KEPT_STRETCHES`
        self.for_nothing_in_warmup = 0
        self._new_for_nothing_ms: list[int] = []  # the times of such calls since the last rows
        self._failures_ms = np.array(failures_ms, np.int64)
        self._rule = rule
        self._period_ms = period_ms
        self._nothing = len(failures_ms)
        self._repair = len(failures_ms) + 1
        self._watched_ms = np.zeros(len(failures_ms) + 2)  # [stretch]
        self._calls: Counter[int] = Counter()  # by failure
        self._warnings: dict[int, OperatorCall] = {}  # by failure
        self._stood: dict[int, StandingAlarm] = {}  # by failure: of the alarms that have ended since
        self._standing_since_ms: dict[str, int] = {}  # by kind
        self._first_row_ms: int | None = None
        self._last_row_ms = 0
        self._warmup_end_ms: int | None = None

    @property
    def open_ms(self) -> float:
        """The watched time in which a call is either a warning or for nothing."""
        return float(self._watched_ms[: self._repair].sum())

    def add_rows(self, times_ms: NDArray[np.int64], watched_ms: NDArray[np.int64], warming: NDArray[np.bool_]) -> None:
        """Take one or more next rows. `watched_ms` is the time that each stands for, or 0 if it was not scored."""
        if self._first_row_ms is None:
            self._first_row_ms = int(times_ms[0])
        self._last_row_ms = int(times_ms[-1])
        if warming.any():
            self._warmup_end_ms = int(times_ms[warming][-1]) + self._period_ms
            self.for_nothing_in_warmup += sum(time_ms < self._warmup_end_ms for time_ms in self._new_for_nothing_ms)
        self._new_for_nothing_ms.clear()
        self._watched_ms += np.bincount(self._stretches(times_ms), watched_ms, len(self._watched_ms))

    def add_transition(self, transition: Transition) -> None:
        """Take the next transition, of any kind, before the rows that caused it."""
        self._follow_condition(transition)
        if (role := self.role(transition)) is None:
            return
        self.roles[role] += 1
        if role == "warning":
            failure = self._stretch(transition.time_ms)
            call = self._as_call(transition)
            self._calls[failure] += 1
            if failure not in self._warnings or call.time_ms < self._warnings[failure].time_ms:
                self._warnings[failure] = call
        elif role == "nothing":
            self._new_for_nothing_ms.append(transition.time_ms)
            if len(self.for_nothing) < KEPT_STRETCHES:
                self.for_nothing.append(self._as_call(transition))

    def role(self, transition: Transition) -> CallRole | None:
        """What a call turned out to be. `None` for a transition that is no call."""
        if not transition.announced:
            return None
        is_reminder = transition.event == "shelf_expired" or transition.command is not None
        if is_reminder or transition.alarm.kind not in KINDS_THAT_WARN:
            return "no_news"
        stretch = self._stretch(transition.time_ms)
        if stretch == self._repair:
            return "repair"
        return "nothing" if stretch == self._nothing else "warning"

    def lead_ups(self) -> list[LeadUp]:
        """[failure], once all rows are in."""
        stood = dict(self._stood)
        for kind, since_ms in self._standing_since_ms.items():
            self._note_standing(stood, StandingAlarm(since_ms, kind), self._recorded_until_ms)
        return [
            LeadUp(
                time_ms=time_ms,
                outcome=self._outcome(failure),
                watched_ms=float(self._watched_ms[failure]),
                calls=self._calls[failure],
                warning=self._warnings.get(failure),
                standing=stood.get(failure),
            )
            for failure, time_ms in enumerate(self._failures_ms.tolist())
        ]

    def may_yet_warn(self, call: OperatorCall) -> bool:
        """Whether a failure that came after the last row would make a warning of a call that led to nothing."""
        is_last_word = not len(self._failures_ms) or self._failures_ms[-1] < call.time_ms
        return bool(is_last_word and call.time_ms + self._rule.window_ms > self._last_row_ms)

    @property
    def _recorded_until_ms(self) -> int:
        """A recording often ends with the failure, which is then logged just after the last row."""
        return self._last_row_ms + GAP_PERIODS * self._period_ms

    def _outcome(self, failure: int) -> Outcome:
        time_ms = self._failures_ms[failure]
        if self._first_row_ms is None:
            return "not_watched"
        if not self._first_row_ms <= time_ms <= self._recorded_until_ms:
            return "outside_recording"
        if self._watched_ms[failure]:
            return "warned" if failure in self._warnings else "missed"
        if self._warmup_end_ms is not None and time_ms <= self._warmup_end_ms:
            return "warming_up"
        if failure and time_ms <= self._failures_ms[failure - 1] + self._rule.repair_ms:
            return "in_repair"
        return "not_watched"

    def _stretches(self, times_ms: NDArray[np.int64]) -> NDArray[np.intp]:
        """[time]: its index on the axis [stretch]."""
        stretches = np.full(len(times_ms), self._nothing, np.intp)
        if not len(self._failures_ms):
            return stretches
        following = self._failures_ms.searchsorted(times_ms, side="right")
        until_next_ms = self._failures_ms.take(following, mode="clip") - times_ms
        since_last_ms = times_ms - self._failures_ms.take(following - 1, mode="clip")
        in_window = (until_next_ms > 0) & (until_next_ms <= self._rule.window_ms)
        stretches[in_window] = following[in_window]
        stretches[(since_last_ms >= 0) & (since_last_ms < max(1, self._rule.repair_ms))] = self._repair
        return stretches

    def _stretch(self, time_ms: int) -> int:
        return int(self._stretches(np.array([time_ms]))[0])

    def _follow_condition(self, transition: Transition) -> None:
        """Keep track of since when each kind of alarm stands. A notice that takes over an anomaly is as old as that."""
        kind = transition.alarm.kind
        if kind not in KINDS_THAT_WARN:
            return
        standing = self._standing_since_ms
        if transition.alarm.active:
            since_ms = standing.get(kind, transition.time_ms)
            if transition.note.startswith(NOTICE_NOTE):
                since_ms = min(since_ms, standing.get("anomaly", since_ms))
            standing[kind] = since_ms
        elif kind in standing:
            self._note_standing(self._stood, StandingAlarm(standing.pop(kind), kind), transition.time_ms)

    def _note_standing(self, stood: dict[int, StandingAlarm], alarm: StandingAlarm, until_ms: int) -> None:
        """Enter the alarm for each failure that came while it stood, unless an older one is there."""
        first, beyond = self._failures_ms.searchsorted([alarm.since_ms, until_ms], side="right").tolist()
        for failure in range(first, beyond):
            stood[failure] = min(alarm, stood.get(failure, alarm))

    def _as_call(self, transition: Transition) -> OperatorCall:
        alarm = transition.alarm
        return OperatorCall(
            time_ms=transition.time_ms,
            kind=alarm.kind,
            event=transition.event,
            sensors=[deviation.sensor for deviation in alarm.explanation.sensors],
            message=alarm.explanation.message,
            stood_ms=transition.time_ms - self._standing_since_ms.get(alarm.kind, transition.time_ms),
        )
