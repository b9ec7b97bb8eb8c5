"""One asset's alarms as they stand, and the numbering of the journal's entries for their changes."""

from typing import get_args

from pydantic import BaseModel, Field

from stream_ad.alarms import lifecycle
from stream_ad.alarms.commands import Command, Kind
from stream_ad.alarms.records import Alarm, Commissioning, Event, Explanation, State, Transition
from stream_ad.alarms.teaching import Teaching

# Every asset has an alarm of these kinds. One of another kind exists only once it has been raised, so that a command
# on a whole asset gives the same transitions, with the same numbers, as it did before that kind was added.
STANDING_KINDS: tuple[Kind, ...] = ("anomaly", "no_data", "stuck_sensor", "drifted_baseline")
LISTED_SENSORS = 200  # unwatched or renamed ones, in an entry
REMEMBERED_FAULTS = 100  # earlier anomalies that can still be given a verdict


class AlarmJournal(BaseModel):
    """Every change of an alarm goes through `record`. Snapshots hold the fields."""

    asset: str
    alarms: dict[Kind, Alarm] = {}
    sequence: int = 0
    ignored_sensors: tuple[str, ...] = ()
    unwatched_sensors: tuple[str, ...] = ()
    renamed_sensors: dict[str, str] = {}  # the new name of each, by its old one
    can_undo_accept: bool = False
    off: bool = False  # the machine is stopped, or has not settled since
    suppressed: dict[Kind, State] = {}  # the state that each alarm had when the stop suppressed it
    called_before_stop: tuple[Kind, ...] = ()  # those of them that have no news for an operator since
    gravest: dict[Kind, Explanation] = {}  # of each active alarm; it is what the alarm says once it is over
    earlier_faults: dict[str, int] = {}  # when each began, by id, oldest first
    journalled_ms: dict[Kind, int] = {}  # the time of each alarm's last transition
    teaching: Teaching = Field(default_factory=Teaching)
    displaced: Alarm | None = None  # an anomaly that awaits acknowledgement, while an exempt one has its place
    last_exempt: Alarm | None = None  # the exempt one, once that has cleared and given the place back
    commissioning: Commissioning = Field(Commissioning(), exclude=True)  # it follows from the asset's orders

    def kinds(self) -> list[Kind]:
        """The kinds of alarm that a command on the whole asset concerns."""
        return list(dict.fromkeys([*STANDING_KINDS, *self.alarms]))

    def alarm(self, kind: Kind) -> Alarm:
        """The alarm of this kind. One that has never been raised is normal, unless the asset is out of service."""
        if kind in self.alarms:
            return self.alarms[kind]
        fresh = Alarm(asset=self.asset, kind=kind)
        anomaly = self.alarms.get("anomaly")
        if kind not in STANDING_KINDS and anomaly and anomaly.state == "out_of_service":
            return lifecycle.silenced_like(fresh, anomaly)
        return fresh

    def record(
        self,
        alarm: Alarm,
        event: Event,
        time_ms: int,
        command: Command | None = None,
        note: str = "",
        *,
        known: bool = False,
    ) -> Transition:
        """Make this the alarm of its kind, and give the journal's entry. What is `known` already calls nobody."""
        kind, before = alarm.kind, self.alarm(alarm.kind)
        news = not known and (before.state != alarm.state or event in ("worsened", "sensor_joined"))
        if event == "unsuppressed" and kind in self.called_before_stop:
            news = False  # that the machine runs again is no news of its fault
        if self.off and stops_suppress(alarm):
            self.suppressed[kind], alarm = alarm.state, lifecycle.suppressed(alarm)
            if news:
                self.called_before_stop = tuple(other for other in self.called_before_stop if other != kind)
        escalated = alarm.id == before.id and lifecycle.outranks(alarm.priority, before.priority)
        rise = f"the priority rose from {before.priority} to {alarm.priority}" if escalated else ""
        if kind == "anomaly" and news and alarm.state == "unacknowledged":
            self.teaching.called()
            self.displaced = None
        self.alarms[kind] = alarm
        self.journalled_ms[kind] = self.journal_time(kind, time_ms)
        self.sequence += 1
        return Transition(
            sequence=self.sequence,
            time_ms=self.journalled_ms[kind],
            event=event,
            announced=news and alarm.state == "unacknowledged",
            escalated=escalated,
            alarm=alarm,
            command=command,
            note="; ".join(filter(None, (note, rise))),
            ignored_sensors=self.ignored_sensors,
            unwatched_sensors=self.unwatched_sensors,
            renamed_sensors=dict(list(self.renamed_sensors.items())[-LISTED_SENSORS:]),
            can_undo_accept=self.can_undo_accept,
            exemptions=self.teaching.shown(),
            commissioning=self.commissioning,
        )

    def journal_time(self, kind: Kind, time_ms: int, arrived_ms: int | None = None) -> int:
        """An alarm's entries never go back in time. What a late reading shows is entered when that reading came."""
        last_ms = self.journalled_ms.get(kind, time_ms)
        return time_ms if time_ms >= last_ms else max(last_ms, arrived_ms or last_ms)

    def follow_earlier_clock(self, arrived_ms: int | None) -> None:
        """The asset's clock has been set back. Live entries then go by the log's clock, and a recording's go back."""
        self.journalled_ms = {} if arrived_ms is None else dict.fromkeys(get_args(Kind), arrived_ms)

    def unsuppressed(self, alarm: Alarm) -> Alarm:
        """The alarm as it would stand if the machine ran."""
        return lifecycle.resumed(alarm, self.suppressed[alarm.kind]) if alarm.state == "suppressed" else alarm

    def new_id(self, kind: Kind, time_ms: int) -> str:
        """The id of a fault that the next entry raises."""
        return f"{kind}-{time_ms}-{self.sequence + 1}"

    def remember(self, replaced: Alarm) -> None:
        """Keep an anomaly that another replaces, so that it can still be given a verdict."""
        if replaced.kind == "anomaly" and replaced.raised_ms is not None:
            self.earlier_faults[replaced.id] = replaced.began_ms or replaced.raised_ms
        if len(self.earlier_faults) > REMEMBERED_FAULTS:
            del self.earlier_faults[next(iter(self.earlier_faults))]


def stops_suppress(alarm: Alarm) -> bool:
    """Whether a stop suppresses it. Whatever could keep a start from being seen is still reported."""
    can_hide_a_start = alarm.kind in ("no_data", "clock", "missing_sensor")
    return not can_hide_a_start and alarm.state in ("unacknowledged", "acknowledged")
