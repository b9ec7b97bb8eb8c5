"""An alarm as operators, topics and databases see it. Times are milliseconds since 1970 in UTC."""

from operator import not_
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from stream_ad.alarms.commands import Command, Kind, OperatorVerdict

State = Literal["normal", "unacknowledged", "acknowledged", "returned", "shelved", "suppressed", "out_of_service"]
Priority = Literal["low", "medium", "high"]

Event = Literal[
    "raised",
    "updated",  # more rows have sharpened the explanation, or its figures have changed
    "worsened",
    "sensor_joined",
    "cleared",
    "shelf_expired",
    "suppressed",
    "unsuppressed",
    "stale",  # the asset fell silent while this alarm stood
    "fresh",  # its readings came back
    "applied",  # the transition's command took effect
    "refused",  # it did not, and `note` says why
    "noted",  # the alarm is as it was, and `note` tells of the asset's model or readings, as that a sensor has joined
]


class FrozenModel(BaseModel):
    model_config = ConfigDict(frozen=True)


class Timing(FrozenModel):
    """How a sensor is out of time or out of shape."""

    kind: Literal["stays", "runs_on", "stays_off", "brief", "frequent", "calendar", "extreme", "shape"]
    lasted_ms: int | None = None  # its stay so far, its latest brief one, the time between switches, or an average's
    usual_ms: int | None = None  # what that usually is; for `shape`, the length of its cycle
    when: str = ""  # for `calendar`: the time on the plant's clocks for which `expected` is usual


class Deviation(FrozenModel):
    """A responsible sensor, in plant units."""

    sensor: str
    actual: float
    expected: float
    swing: float | None = None  # the standard deviation around `expected`, if it is unsteady rather than off its level
    against_reference: bool = False  # `expected` is what the asset would do now if it were as it was commissioned
    weekly_change: float | None = None  # of `actual` less `expected`, if that has a trend
    angle: bool = False  # the values are directions in degrees, so that 358 is 5 below 3
    timing: Timing | None = None  # if the fault is one of time or shape
    unit: str = ""
    description: str = ""
    likely_new_name: str = ""  # of a missing sensor, whose two figures are its last value, or 0 if that was no number

    @property
    def residual(self) -> float:
        """How far `actual` is above `expected`; for an angle, the shorter way round."""
        difference = self.actual - self.expected
        return (difference + 180) % 360 - 180 if self.angle else difference

    @property
    def size(self) -> float:
        """The figure that a sentence gives."""
        return abs(self.residual) if self.swing is None else self.swing


class ClockTrouble(FrozenModel):
    """What is wrong with the times of an asset's readings."""

    # It has been `set`, and is followed; it reports at another `period`; or all its rows have one of these statuses.
    kind: Literal["set", "period", "late", "duplicate", "ahead", "far_future", "far_past"]
    shift_ms: int | None = None  # by which it was set, or by which its rows are off; negative is back
    period_ms: int | None = None  # at which it reports now
    learnt_ms: int | None = None  # and at which its model was learnt
    refits: bool = False  # a model for that period is being learnt


class LostCover(FrozenModel):
    """How many of an asset's sensors are missing, and which have come in their place."""

    missing: int
    of: int
    new: tuple[str, ...] = ()  # the first few that have appeared
    unlike: tuple[str, ...] = ()  # those that have left the range of the one that they seem to replace


class Explanation(FrozenModel):
    """Why a condition is abnormal."""

    message: str = ""  # one plain sentence, with any time in UTC
    onset_ms: int | None = None  # when the trouble is estimated to have begun
    score: float | None = None
    learners: tuple[str, ...] = ()  # those that agree; for `failed_learner`, those that fail
    sensors: tuple[Deviation, ...] = ()  # most responsible first
    # These are left out of the JSON of other kinds, which so stays as it was released.
    clock: ClockTrouble | None = Field(None, exclude_if=not_)  # for `clock` and `changed_period`
    lost_cover: LostCover | None = Field(None, exclude_if=not_)  # for `missing_sensor`


class Alarm(FrozenModel):
    """An asset has one alarm of each kind. It is current while its state is not `normal`."""

    asset: str
    kind: Kind
    id: str = ""  # of one fault, however often it chatters; empty before the first raise
    state: State = "normal"
    active: bool = False  # the condition, whatever an operator did
    priority: Priority = "low"
    stale: bool = False  # active, but no readings arrive to confirm it
    verdict: OperatorVerdict | None = None  # an operator's
    began_ms: int | None = None  # the onset of the fault's first raise; the explanation has that of the latest
    raised_ms: int | None = None
    cleared_ms: int | None = None
    shelved_until_ms: int | None = None
    silenced_by: str = ""  # who shelved it or took it out of service, for as long as that lasts
    silence_reason: str = ""
    explanation: Explanation = Explanation()
    handed_over_to: str = ""  # of an anomaly whose trouble goes on: the id of the lasting notice that stands for it
    handed_over_from: str = ""  # of such a notice: the id of the latest anomaly that it took on
    exemption: int | None = None  # the one that keeps this anomaly from calling. It is then `acknowledged` by itself


class Exemption(FrozenModel):
    """Episodes that do not call, because an operator has taught so or because they keep a schedule."""

    number: int  # counts the asset's exemptions from 1
    description: str  # the sensors, and up to which size and length
    since_ms: int
    user: str = ""  # who taught it
    every_ms: int | None = None  # a routine's period


class Commissioning(FrozenModel):
    """What engineers have made of an asset while it ran."""

    model: str = ""  # the id of the model that was deployed; empty if the asset has learnt its own
    frozen: bool = False
    can_roll_back: bool = False
    settings: dict[str, Any] = {}


class Transition(FrozenModel):
    """One entry in an asset's journal: what happened, and the alarm as it stands afterwards."""

    version: Literal[1] = 1
    sequence: int  # counts the asset's transitions from 1, so that with the asset it is a stable id
    time_ms: int  # the reading's time; the log's clock for a command, a tick, or a reading that came after either
    event: Event
    announced: bool  # it calls for an operator's attention anew
    escalated: bool = False  # the fault's priority has risen
    alarm: Alarm
    command: Command | None = None
    note: str = ""
    ignored_sensors: tuple[str, ...] = ()  # the asset's, afterwards
    unwatched_sensors: tuple[str, ...] = ()  # likewise: the first 200 that its model lacks, or whose gap is accepted
    renamed_sensors: dict[str, str] = {}  # likewise: the last 200 new names that were mapped, by old name
    can_undo_accept: bool = False  # likewise
    exemptions: tuple[Exemption, ...] = ()  # likewise
    commissioning: Commissioning = Commissioning()  # likewise
    card: dict[str, Any] | None = Field(None, exclude_if=not_)  # of the model, on the first entry of a deployment


def fault_id(entry: Transition) -> str:
    """The fault that an entry is about. A command names one, but may change the asset's alarms of other kinds too."""
    command = entry.command
    if command and command.alarm_id and command.kind == entry.alarm.kind:
        return command.alarm_id
    return entry.alarm.id


def on_an_earlier_fault(entry: Transition) -> bool:
    """Whether it is a verdict on a fault that is over. Its `alarm` is then the one that has replaced that fault."""
    return entry.event == "applied" and fault_id(entry) != entry.alarm.id
