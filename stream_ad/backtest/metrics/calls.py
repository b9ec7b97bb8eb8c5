"""Counts the calls that one asset would have made to an operator, and keeps its lasting changes."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from stream_ad.alarms.hand_over import NOTICE_NOTE
from stream_ad.alarms.records import Transition
from stream_ad.backtest.labels import Truth
from stream_ad.backtest.metrics.stretches import KEPT_STRETCHES


class CallCounter:
    """A call is a transition that is announced. One alarm can make several, or none."""

    def __init__(self) -> None:
        self.by_kind: Counter[str] = Counter()
        self.on_healthy_rows = 0
        self.in_warmup = 0  # such as a limit's. No rate has these, since rates are of the time after it
        self.healthy_in_warmup = 0
        self.quiet_episodes = 0  # raises that an exemption kept from calling
        self._unlabelled_ms: list[int] = []  # the times of calls whose rows are still to come

    def add(self, transition: Transition) -> None:
        """Take the next transition, before the rows that caused it are given to `label`."""
        if transition.announced:
            self.by_kind[transition.alarm.kind] += 1
            self._unlabelled_ms.append(transition.time_ms)
        elif transition.event == "raised" and transition.alarm.exemption:
            self.quiet_episodes += 1

    def label(self, times_ms: NDArray[np.int64], truth: NDArray[np.int8], warming: NDArray[np.bool_]) -> None:
        """Take the next rows. A call has the label of the first row at or after its time."""
        if not self._unlabelled_ms:
            return
        calls_ms = np.array(self._unlabelled_ms)
        rows = times_ms.searchsorted(calls_ms)
        has_row = rows < len(times_ms)
        is_healthy = truth[rows[has_row]] == Truth.healthy
        is_early = warming[rows[has_row]]
        self.on_healthy_rows += int(is_healthy.sum())
        self.in_warmup += int(is_early.sum())
        self.healthy_in_warmup += int((is_healthy & is_early).sum())
        self._unlabelled_ms = calls_ms[~has_row].tolist()


@dataclass
class LastingChange:
    """One notice of the kind `drifted_baseline`, from its raise to its end."""

    start_ms: int
    handed_over: bool  # it began as an anomaly, and not as slow wear or drift
    first_message: str
    last_message: str  # while it stood
    sensors: list[str]  # all that it has named
    end_ms: int | None = None  # unless it stands to the end


class LastingChanges:
    """The lasting notices in one asset's journal."""

    def __init__(self) -> None:
        self.earliest: list[LastingChange] = []  # at most `KEPT_STRETCHES`
        self.standing: LastingChange | None = None

    def add(self, transition: Transition) -> None:
        """Take the next transition, of any kind."""
        alarm = transition.alarm
        if alarm.kind != "drifted_baseline":
            return
        if not alarm.active:
            if self.standing:
                self.standing.end_ms = transition.time_ms
            self.standing = None
            return
        message = alarm.explanation.message
        if self.standing is None:
            self.standing = LastingChange(transition.time_ms, transition.note == NOTICE_NOTE, message, message, [])
            if len(self.earliest) < KEPT_STRETCHES:
                self.earliest.append(self.standing)
        self.standing.last_message = message
        named = [deviation.sensor for deviation in alarm.explanation.sensors]
        self.standing.sensors = list(dict.fromkeys([*self.standing.sensors, *named]))
