"""Counts the calls that one asset would have made to an operator, and keeps its lasting changes."""

from collections import Counter
from dataclasses import dataclass
from itertools import compress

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
        self._unlabelled: list[tuple[int, bool]] = []  # calls whose rows are still to come: the time, and if it can err

    def add(self, transition: Transition) -> None:
        """Take the next transition, before the rows that caused it are given to `label`."""
        if transition.announced:
            self.by_kind[transition.alarm.kind] += 1
            # Labels tell of the machine, so they cannot show the notice of a wrong clock to be false.
            self._unlabelled.append((transition.time_ms, transition.alarm.kind != "clock"))
        elif transition.event == "raised" and transition.alarm.exemption:
            self.quiet_episodes += 1

    def label(self, times_ms: NDArray[np.int64], truth: NDArray[np.int8], warming: NDArray[np.bool_]) -> None:
        """Take the next rows. A call has the label of the first row at or after its time."""
        if not self._unlabelled:
            return
        calls_ms, can_err = map(np.array, zip(*self._unlabelled, strict=True))
        rows = times_ms.searchsorted(calls_ms)
        has_row = rows < len(times_ms)
        is_healthy = (truth[rows[has_row]] == Truth.healthy) & can_err[has_row]
        is_early = warming[rows[has_row]]
        self.on_healthy_rows += int(is_healthy.sum())
        self.in_warmup += int(is_early.sum())
        self.healthy_in_warmup += int((is_healthy & is_early).sum())
        self._unlabelled = list(compress(self._unlabelled, ~has_row))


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
