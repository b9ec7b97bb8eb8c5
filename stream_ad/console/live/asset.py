"""What the console knows of one asset, and the one word that sums it up."""

import re
from array import array
from typing import Literal

from pydantic import BaseModel, Field

from stream_ad.alarms.commands import NO_SUCH_ASSET, Kind
from stream_ad.alarms.entries import is_commissioning
from stream_ad.alarms.records import Alarm, Commissioning, Exemption, State, Transition
from stream_ad.console.live.ranking import Severity, Urgency, severity, urgency
from stream_ad.console.live.trend import TREND_STEP_MS, TREND_STEPS, TrendStep
from stream_ad.results import Status

_ONE_TRANSACTION_MS = 1000  # within which a scorer's rows and transitions can be appended out of order

# Worst first. `returned`: its alarms are over, but not yet acknowledged.
# `exempt`: its anomaly is of a kind that does not call.
# `unheard`: no reading since the console started, or since a command changed its model.
AssetCondition = Literal[
    "alarm",
    "no_data",
    "not_scored",
    "returned",
    "exempt",
    "shelved",
    "out_of_service",
    "unheard",
    "off",
    "settling",
    "warming_up",
    "normal",
]

_BY_SILENCED_STATE: dict[State, AssetCondition] = {
    "shelved": "shelved",
    "out_of_service": "out_of_service",
    "suppressed": "off",
}
_UNTOUCHED = Commissioning()
_LEARNING = (Status.warming_up, Status.adopting)
_BY_STATUS: dict[Status, AssetCondition] = {
    Status.watching: "normal",
    Status.warming_up: "warming_up",
    Status.adopting: "warming_up",
    Status.off: "off",
    Status.settling: "settling",
}


class AssetSummary(BaseModel):
    """One asset as it stands now."""

    name: str
    branch: str = Field(description="In which it stands, with its levels joined by `/`; empty if in none.")
    condition: AssetCondition
    alarms: list[Alarm] = Field(description="The current ones, worst first.")
    time_ms: int | None = Field(description="Of the newest reading.")
    status: str | None = Field(description="Of the newest reading: `warming_up`, `watching` or why it has no score.")
    progress: float | None = Field(description="Of the warm-up, or of learning what was accepted; 0 to 1.")
    mode: int | None = Field(description="The operating mode of the newest reading, from 1.")
    several_modes: bool = Field(description="The console has seen the asset in a mode other than its first.")
    score: float | None = Field(description="1 is the limit.")
    trend: list[float] = Field(description="Recent scores, oldest first: the highest of each 5 s that had one.")
    late_rows: int = Field(description="How many readings the console has seen that came too late to be scored.")
    ignored_sensors: tuple[str, ...]
    unwatched_sensors: tuple[str, ...] = Field(description="Its model lacks them, or their gap is accepted.")
    renamed_sensors: dict[str, str] = Field(description="The new name that is mapped to each, by its old one.")
    can_undo_accept: bool = Field(description="`undo_accept` would bring back its model before `accept` or `relearn`.")
    exemptions: tuple[Exemption, ...] = Field(description="The episodes that do not call: taught ones, and routines.")
    commissioning: Commissioning = Field(description="Its deployed model, and the settings that were changed live.")


class LiveAsset:
    """An asset's current alarms, newest row and recent scores.

    Rows and transitions come from different topics, on different threads, so either can overtake the other. The times
    at which they were appended to the log tell which came first.
    """

    def __init__(self, name: str, branch: str) -> None:
        self.name = name
        self.branch = branch  # in which it stands directly
        self.name_order = natural_order(name)
        self.alarms: list[Alarm] = []  # current, worst first
        self.retired = False
        self.late_rows = 0
        self._exists = False  # there is more of it than an engineer's command that was refused
        self._newest: TrendStep | None = None
        self._newest_appended_ms = -1
        self._peaks = array("f")  # the highest score of each recent step, oldest first
        self._several_modes = False
        self._last_transition: Transition | None = None
        self._entries_of_alarms: dict[Kind, Transition] = {}  # the last of each current alarm
        self._model_changed_ms = -1  # rows appended to the log until then were scored by a model that it no longer has
        self._warm_up_commanded = False  # a command has restarted its warm-up, and no row has shown that yet

    def see_stored(self) -> None:
        """Take note that the store has readings of the asset."""
        self._exists = True

    def see_step(self, step: TrendStep, appended_ms: int) -> None:
        """Take the asset's next step of scores."""
        self._exists = True
        if appended_ms <= self._model_changed_ms:
            return
        previous = self._newest
        self._newest = step
        self._newest_appended_ms = appended_ms
        self.retired = False
        self._warm_up_commanded = False
        self._several_modes = step.mode > 1 or (self._several_modes and step.status != Status.warming_up)
        if step.peak is None:
            return
        continues_step = previous and previous.time_ms // TREND_STEP_MS == step.time_ms // TREND_STEP_MS
        if self._peaks and continues_step:
            self._peaks[-1] = max(self._peaks[-1], step.peak)
        else:
            self._peaks.append(step.peak)
            del self._peaks[:-TREND_STEPS]

    def see_transition(self, transition: Transition, appended_ms: int) -> None:
        """Take the asset's next transition, which replaces its alarm of that kind."""
        self._last_transition = transition
        alarm = transition.alarm
        other_kinds = [other for other in self.alarms if other.kind != alarm.kind]
        listed = filter(_is_listed, [*other_kinds, alarm])
        self.alarms = sorted(listed, key=lambda each: (severity(each), urgency(each)))
        entries = self._entries_of_alarms | {alarm.kind: transition}
        self._entries_of_alarms = {each.kind: entries[each.kind] for each in self.alarms}

        is_engineers_refusal = transition.event == "refused" and is_commissioning(transition.event, transition.command)
        if self.alarms or self.commissioning != _UNTOUCHED or not is_engineers_refusal:
            self._exists = True

        applied = transition.command.action if transition.command and transition.event == "applied" else None
        gone = applied == "retire" or transition.note == NO_SUCH_ASSET
        self.retired = gone or (self.retired and transition.event == "refused")
        former_model_watches = transition.can_undo_accept
        if gone or (applied == "relearn" and not former_model_watches):
            self._forget_old_model(appended_ms, warms_up=True)
        elif applied in ("undo_accept", "deploy", "rollback") or (applied == "accept" and alarm.kind == "anomaly"):
            self._forget_old_model(appended_ms, warms_up=False)

    @property
    def listed(self) -> bool:
        """Whether the console shows it. A refused deployment to a mistyped name makes no asset."""
        return self._exists and not self.retired

    @property
    def standing_entries(self) -> list[Transition]:
        """The entries that still tell how it stands: the last of each current alarm, and its last of all."""
        return [*self._entries_of_alarms.values(), *filter(None, [self._last_transition])]

    @property
    def commissioning(self) -> Commissioning:
        return self._last_transition.commissioning if self._last_transition else _UNTOUCHED

    @property
    def condition(self) -> AssetCondition:
        """The word that sums the asset up. Its worst alarm decides, unless its newest row says more."""
        by_status = self._condition_by_status()
        if not self.alarms:
            return by_status
        worst = self.alarms[0]
        if worst.state == "suppressed" and by_status == "settling":
            return by_status
        if worst.state in _BY_SILENCED_STATE:
            return _BY_SILENCED_STATE[worst.state]
        if not worst.active:
            return "returned" if by_status in ("normal", "unheard") else by_status
        if worst.exemption:
            return "exempt"
        return "no_data" if worst.kind == "no_data" else "alarm"

    @property
    def alarm_order(self) -> tuple[Severity, float, Urgency]:
        """A key that sorts assets with an alarm, worst first. The alarm's score is steadier than the newest row's."""
        worst = self.alarms[0]
        score = worst.explanation.score or (self._newest and self._newest.score) or 0
        return severity(worst), -score, urgency(worst)

    def summary(self) -> AssetSummary:
        newest = self._newest
        last = self._last_transition
        status = newest.status.name if newest else None
        progress = newest.progress if newest else None
        if self._warm_up_commanded:
            status = Status.warming_up.name
            progress = 0
        return AssetSummary(
            name=self.name,
            branch=self.branch,
            condition=self.condition,
            alarms=self.alarms,
            time_ms=newest.time_ms if newest else None,
            status=status,
            progress=progress,
            mode=newest.mode if newest and newest.mode else None,
            several_modes=self._several_modes,
            score=newest.score if newest else None,
            trend=[round(peak, 2) for peak in self._peaks],
            late_rows=self.late_rows,
            ignored_sensors=last.ignored_sensors if last else (),
            unwatched_sensors=last.unwatched_sensors if last else (),
            renamed_sensors=last.renamed_sensors if last else {},
            can_undo_accept=last.can_undo_accept if last else False,
            exemptions=last.exemptions if last else (),
            commissioning=self.commissioning,
        )

    def _condition_by_status(self) -> AssetCondition:
        """What the asset's condition would be if it had no alarm."""
        if self._warm_up_commanded:
            return "warming_up"
        if self._newest is None:
            return "unheard"
        condition = _BY_STATUS.get(self._newest.status, "not_scored")
        return "unheard" if condition == "normal" and self._newest.score is None else condition

    def _forget_old_model(self, changed_ms: int, warms_up: bool) -> None:
        """Stop showing what the asset's model said, now that a command has changed that model."""
        self._model_changed_ms = changed_ms
        new_model_has_scored = self._newest_appended_ms > changed_ms + _ONE_TRANSACTION_MS
        if new_model_has_scored:
            self.retired = False
            return
        self._warm_up_commanded = warms_up
        if self._newest:
            was_learning = self._newest.status in _LEARNING  # which is not known of the model that it has now
            status = Status.watching if was_learning else self._newest.status
            self._newest = self._newest._replace(score=None, mode=0, status=status)
        if warms_up:
            del self._peaks[:]


def natural_order(name: str) -> str:
    """A key that sorts pump-2 before pump-10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), name.casefold())


def _is_listed(alarm: Alarm) -> bool:
    """Whether an alarm belongs in the list of current ones."""
    if alarm.state == "out_of_service":
        # Every kind goes out of service at once, so the anomaly's entry stands for those with nothing to report.
        return alarm.active or alarm.kind == "anomaly"
    if alarm.state == "suppressed":
        return alarm.active
    return alarm.state != "normal"
