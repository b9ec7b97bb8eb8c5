"""What the console knows of one asset, and the one word that sums it up."""

import math
import re
from array import array
from collections.abc import Iterator
from typing import Literal, NamedTuple, get_args

import numpy as np
from pydantic import BaseModel, Field

from stream_ad.alarms.commands import NO_SUCH_ASSET
from stream_ad.alarms.records import Alarm, Priority, State, Transition
from stream_ad.results import Scores, Status

TREND_POINTS = 60
TREND_STEP_MS = 5_000
_ONE_TRANSACTION_MS = 1000  # within which a scorer's rows and transitions can be appended out of order

# Worst first. `returned`: its alarms are over, but not yet acknowledged.
# `unheard`: no reading since the console started, or since an acceptance changed its model.
Condition = Literal[
    "alarm",
    "no_data",
    "not_scored",
    "returned",
    "shelved",
    "out_of_service",
    "unheard",
    "off",
    "settling",
    "warming_up",
    "normal",
]

CALLS_FOR_ATTENTION: tuple[State, ...] = ("unacknowledged", "acknowledged", "returned")
_STATES: tuple[State, ...] = (*CALLS_FOR_ATTENTION, "shelved", "out_of_service", "suppressed", "normal")
_PRIORITIES: tuple[Priority, ...] = get_args(Priority)[::-1]
_QUIETED: dict[State, Condition] = {"shelved": "shelved", "out_of_service": "out_of_service", "suppressed": "off"}
_BY_STATUS: dict[Status, Condition] = {
    Status.watching: "normal",
    Status.warming_up: "warming_up",
    Status.adopting: "warming_up",
    Status.off: "off",
    Status.settling: "settling",
}


class Row(NamedTuple):
    time_ms: int
    status: Status
    progress: float
    mode: int
    score: float | None
    peak: float | None  # the highest score in its step of the trend


def trend_rows(batch: Scores) -> Iterator[tuple[str, Row]]:
    """The last row in each step of each asset's trend, in order. Steps too old for a trend are left out."""
    last = np.flatnonzero(np.diff(batch.owner, append=-1) | np.diff(batch.times_ms // TREND_STEP_MS, append=-1))
    peaks = np.fmax.reduceat(batch.score, np.r_[0, last[:-1] + 1])
    owners = batch.owner[last]
    recent = owners != np.r_[owners, np.full(TREND_POINTS, -1)][TREND_POINTS:]
    columns = (batch.owner, batch.times_ms, batch.status, batch.progress, batch.mode, batch.score)
    rows = zip(*(column[last[recent]].tolist() for column in columns), peaks[recent].tolist(), strict=True)
    for owner, time_ms, status, progress, mode, score, peak in rows:
        yield batch.assets[owner], Row(time_ms, Status(status), progress, mode, _finite(score), _finite(peak))


def _finite(score: float) -> float | None:
    return score if math.isfinite(score) else None


class AssetSummary(BaseModel):
    name: str
    condition: Condition
    alarms: list[Alarm] = Field(description="The current ones, worst first.")
    time_ms: int | None = Field(description="Of the newest reading.")
    status: str | None = Field(description="Of the newest reading: `warming_up`, `watching` or why it has no score.")
    progress: float | None = Field(description="Of the warm-up, or of learning what was accepted; 0 to 1.")
    mode: int | None = Field(description="The operating mode of the newest reading, from 1.")
    several_modes: bool = Field(description="The console has seen the asset in a mode other than its first.")
    score: float | None = Field(description="1 is the limit.")
    trend: list[float] = Field(description="Recent scores, oldest first: the highest of each 5 s that had one.")
    ignored_sensors: tuple[str, ...]
    can_undo_accept: bool


def urgency(alarm: Alarm) -> tuple[int, int, int]:
    """Sorts the most urgent first."""
    return _STATES.index(alarm.state), _PRIORITIES.index(alarm.priority), -(alarm.raised_ms or 0)


def severity(alarm: Alarm) -> tuple[bool, bool, int]:
    """Sorts the worst first. That an operator has seen an alarm makes it less urgent, but no less bad."""
    return not alarm.active, alarm.state not in CALLS_FOR_ATTENTION, _PRIORITIES.index(alarm.priority)


def _is_listed(alarm: Alarm) -> bool:
    if alarm.state == "out_of_service":  # all kinds at once, so one stands for those with nothing to report
        return alarm.active or alarm.kind == "anomaly"
    return alarm.active if alarm.state == "suppressed" else alarm.state != "normal"


class Asset:
    def __init__(self, name: str) -> None:
        self.name = name
        self.order = re.sub(r"\d+", lambda digits: digits[0].zfill(12), name.casefold())  # pump-2 before pump-10
        self.alarms: list[Alarm] = []  # current, worst first
        self.retired = False
        self._outdated_ms = -1  # rows appended to the log until then were scored by a model that it no longer has
        self._row_appended_ms = -1
        self._warms_up = False  # by a command, which no row has shown yet
        self._last: Transition | None = None
        self._row: Row | None = None
        self._several_modes = False
        self._trend = array("f")

    def see_row(self, row: Row, appended_ms: int) -> None:
        if appended_ms <= self._outdated_ms:
            return
        self._row_appended_ms = appended_ms
        self.retired = self._warms_up = False
        previous, self._row = self._row, row
        self._several_modes = row.mode > 1 or (self._several_modes and row.status != Status.warming_up)
        if row.peak is None:
            return
        if self._trend and previous and previous.time_ms // TREND_STEP_MS == row.time_ms // TREND_STEP_MS:
            self._trend[-1] = max(self._trend[-1], row.peak)
        else:
            self._trend.append(row.peak)
            del self._trend[:-TREND_POINTS]

    def see_transition(self, transition: Transition, appended_ms: int) -> None:
        self._last, alarm = transition, transition.alarm
        alarms = (*(other for other in self.alarms if other.kind != alarm.kind), alarm)
        self.alarms = sorted(filter(_is_listed, alarms), key=lambda each: (severity(each), urgency(each)))
        action = transition.command.action if transition.command and transition.event == "applied" else None
        gone = action == "retire" or transition.note == NO_SUCH_ASSET
        self.retired = gone or (self.retired and transition.event == "refused")
        if gone or action == "relearn":
            self._outdate_rows(appended_ms, warms_up=True)
        elif action == "undo_accept" or (action == "accept" and alarm.kind == "anomaly"):
            self._outdate_rows(appended_ms, warms_up=False)

    @property
    def condition(self) -> Condition:
        by_status = self._by_status()
        if not self.alarms or (self.alarms[0].state == "suppressed" and by_status == "settling"):
            return by_status
        worst = self.alarms[0]
        if worst.state in _QUIETED:
            return _QUIETED[worst.state]
        if not worst.active:
            return "returned" if by_status in ("normal", "unheard") else by_status
        return "no_data" if worst.kind == "no_data" else "alarm"

    @property
    def badness(self) -> tuple[tuple[bool, bool, int], float, tuple[int, int, int]]:
        """Of an asset with an alarm; sorts the worst first. The alarm's score goes before the row's, which jitters."""
        worst = self.alarms[0]
        score = worst.explanation.score or (self._row and self._row.score) or 0
        return severity(worst), -score, urgency(worst)

    def summary(self) -> AssetSummary:
        row = self._row
        return AssetSummary(
            name=self.name,
            condition=self.condition,
            alarms=self.alarms,
            time_ms=row.time_ms if row else None,
            status=Status.warming_up.name if self._warms_up else row.status.name if row else None,
            progress=0 if self._warms_up else row.progress if row else None,
            mode=row.mode if row and row.mode else None,
            several_modes=self._several_modes,
            score=row.score if row else None,
            trend=[round(score, 2) for score in self._trend],
            ignored_sensors=self._last.ignored_sensors if self._last else (),
            can_undo_accept=self._last.can_undo_accept if self._last else False,
        )

    def _by_status(self) -> Condition:
        if self._warms_up:
            return "warming_up"
        condition = _BY_STATUS.get(self._row.status, "not_scored") if self._row else "unheard"
        return "unheard" if condition == "normal" and self._row and self._row.score is None else condition

    def _outdate_rows(self, appended_ms: int, warms_up: bool) -> None:
        """Its model has changed. Rows are read on a thread of their own, so a later one may be here already."""
        self._outdated_ms = appended_ms
        if self._row_appended_ms > appended_ms + _ONE_TRANSACTION_MS:
            self.retired = False
            return
        self._warms_up = warms_up
        self._row = self._row and self._row._replace(score=None, mode=0)
        if warms_up:
            del self._trend[:]
