"""One asset's alarms, and the numbered journal of what happens to them."""

from collections.abc import Iterable

from pydantic import BaseModel

from stream_ad.alarms import hand_over, lifecycle
from stream_ad.alarms.commands import VERDICTS, Command, Kind
from stream_ad.alarms.findings import Finding, milder, not_before, same_fault, with_onset
from stream_ad.alarms.lifecycle import NotApplicable
from stream_ad.alarms.records import Alarm, Event, Explanation, State, Transition
from stream_ad.alarms.sentences import moment

# Every asset has an alarm of these kinds. One of another kind exists only once it has been raised, so that a command
# on a whole asset gives the same transitions, with the same numbers, as it did before that kind was added.
STANDING_KINDS: tuple[Kind, ...] = ("anomaly", "no_data", "stuck_sensor", "drifted_baseline")
REMEMBERED_COMMANDS = 64
REMEMBERED_FAULTS = 100  # earlier anomalies that can still be given a verdict


class AssetAlarms(BaseModel):
    """The methods change the alarms, and return the transitions that record the change. Snapshots hold the fields."""

    asset: str
    alarms: dict[Kind, Alarm] = {}
    sequence: int = 0
    ignored_sensors: tuple[str, ...] = ()
    can_undo_accept: bool = False
    off: bool = False  # the machine is stopped, or has not settled since
    suppressed: dict[Kind, State] = {}  # the state that each alarm had when the stop suppressed it
    called_before_stop: tuple[Kind, ...] = ()  # those of them that have no news for an operator since
    gravest: dict[Kind, Explanation] = {}  # of each active alarm; it is what the alarm says once it is over
    earlier_faults: dict[str, int] = {}  # when each began, by id, oldest first
    journalled_ms: dict[Kind, int] = {}  # the time of each alarm's last transition
    commands: dict[str, int] = {}  # when each of the latest was issued, by id
    forgotten_ms: int | None = None  # when the newest forgotten one was
    unannounced: dict[Kind, Finding] = {}  # conditions as a history has left them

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

    def hold_back(self, findings: Iterable[Finding]) -> None:
        """A history announces nothing. What still holds at its end is raised with the first live row."""
        for finding in findings:
            held = self.unannounced.get(finding.kind)
            if finding.event == "cleared":
                self.unannounced[finding.kind] = finding
            elif finding.event == "handed_over" or (held and held.event == "handed_over"):
                self.unannounced[finding.kind] = finding._replace(event="handed_over")
            else:
                self.unannounced[finding.kind] = finding._replace(event="raised")
            if finding.event == "handed_over":  # news of the anomaly must come after it, since that is of the next one
                self.unannounced.pop("anomaly", None)
                self.unannounced["anomaly"] = Finding("anomaly", "cleared")

    def refuse(self, command: Command, clock_ms: int, reason: str) -> Transition:
        """Record that a command was not carried out."""
        return self.record(self.alarm(command.kind), "refused", clock_ms, command, reason)

    def note(self, finding: Finding, time_ms: int, arrived_ms: int | None = None) -> list[Transition]:
        """Act on a finding. `time_ms` is its reading's own time, and `arrived_ms` the log's clock when that came."""
        if finding.event == "handed_over":
            return self._hand_over(finding, time_ms, arrived_ms)
        if self.alarm(finding.kind).active == (finding.event == "raised"):
            return []  # only an inactive alarm can be raised, and only an active one can have other news
        alarm = self._found(finding, time_ms)
        new_fault = alarm.id != self.alarm(alarm.kind).id
        if new_fault and (arrived_ms or time_ms) < self.journalled_ms.get(alarm.kind, time_ms):
            self.journalled_ms.pop(alarm.kind, None)  # it was by another clock, as a command's can be in a replay
        transitions = [self.record(alarm, finding.event, self._journal_time(alarm.kind, time_ms, arrived_ms))]
        if alarm.kind == "no_data":
            silent = alarm.active
            for other in [a for a in self.alarms.values() if a.active and a.kind != "no_data" and a.stale != silent]:
                marked = lifecycle.marked_stale(other, silent)
                transitions.append(self.record(marked, "stale" if silent else "fresh", time_ms))
        return transitions

    def switch(self, off: bool, time_ms: int, arrived_ms: int | None = None) -> list[Transition]:
        """A stop suppresses what stands. Afterwards it stands as before, until rows show that it has been mended."""
        self.off = off
        if off:
            alarms = [alarm for alarm in self.alarms.values() if _by_design(alarm)]
            self.called_before_stop = tuple(alarm.kind for alarm in alarms)
        else:
            before, self.suppressed = self.suppressed, {}
            alarms = [lifecycle.resumed(a, before[a.kind]) for a in self.alarms.values() if a.state == "suppressed"]
        event: Event = "suppressed" if off else "unsuppressed"
        return [self.record(alarm, event, self._journal_time(alarm.kind, time_ms, arrived_ms)) for alarm in alarms]

    def expire_shelves(self, clock_ms: int) -> list[Transition]:
        """End the shelves that are over by now, each at its own time."""
        shelves = sorted((a.shelved_until_ms, a.kind) for a in self.alarms.values() if a.shelved_until_ms is not None)
        return [
            self.record(lifecycle.released(self.alarms[kind], "shelved"), "shelf_expired", until_ms)
            for until_ms, kind in shelves
            if until_ms <= clock_ms
        ]

    def take_over(self, published: Alarm) -> bool:
        """Put a published alarm in place of its own, if that is the same raise under another id."""
        own = self.alarm(published.kind)
        same_raise = own.raised_ms == published.raised_ms and own.active == published.active
        same_suppression = (own.state == "suppressed") == (published.state == "suppressed")
        if own.id == published.id or not (same_raise and same_suppression):
            return False
        self._remember(own)
        self.alarms[published.kind] = published
        return True

    def is_new(self, command: Command) -> bool:
        """Whether the command has not been seen before. It is remembered from now on."""
        forgotten = self.forgotten_ms is not None and 0 < command.issued_ms <= self.forgotten_ms
        if forgotten or command.id in self.commands:
            return False
        self.commands[command.id] = command.issued_ms
        if len(self.commands) > REMEMBERED_COMMANDS:
            self.forgotten_ms = self.commands.pop(min(self.commands, key=self.commands.__getitem__))
        return True

    def judge_earlier(self, command: Command, clock_ms: int) -> Transition | None:
        """Record a verdict on a fault that another has replaced, if the command is one. The alarm stays as it is."""
        began_ms = self.earlier_faults.get(command.alarm_id or "")
        if began_ms is None or command.action not in VERDICTS or command.kind != "anomaly":
            return None
        note = f"on the earlier fault {command.alarm_id}, which began at {moment(began_ms)}"
        return self.record(self.alarm("anomaly"), "applied", clock_ms, command, note)

    def after(self, command: Command, clock_ms: int) -> list[Alarm]:
        """The alarms that a command concerns, as it would leave them. Changes nothing; may be `NotApplicable`."""
        alarm = self.alarm(command.kind)
        if command.alarm_id not in (None, alarm.id):
            raise NotApplicable("that alarm is over, and another has taken its place")
        others = [self.alarm(kind) for kind in self.kinds() if kind != command.kind]
        match command.action:
            case "acknowledge":
                return [lifecycle.acknowledged(alarm)]
            case "confirm" | "dismiss":
                return [lifecycle.judged(alarm, VERDICTS[command.action])]
            case "shelve":
                return [lifecycle.shelved(alarm, clock_ms + round(1000 * (command.duration_s or 0)), command)]
            case "unshelve":
                return [lifecycle.released(alarm, "shelved")]
            case "take_out_of_service":
                return [lifecycle.out_of_service(each, command) for each in (alarm, *others)]
            case "return_to_service":
                return [lifecycle.released(each, "out_of_service") for each in (alarm, *others)]
        return [alarm]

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
        if self.off and _by_design(alarm):
            self.suppressed[kind], alarm = alarm.state, lifecycle.suppressed(alarm)
            if news:
                self.called_before_stop = tuple(other for other in self.called_before_stop if other != kind)
        escalated = alarm.id == before.id and lifecycle.outranks(alarm.priority, before.priority)
        rise = f"the priority rose from {before.priority} to {alarm.priority}" if escalated else ""
        self.alarms[kind] = alarm
        self.journalled_ms[kind] = self._journal_time(kind, time_ms)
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
            can_undo_accept=self.can_undo_accept,
        )

    def _hand_over(self, finding: Finding, time_ms: int, arrived_ms: int | None) -> list[Transition]:
        """The notice is entered before the anomaly ends, so that no reader of the journal sees the trouble as over."""
        anomaly, notice = self._unsuppressed("anomaly"), self._unsuppressed(finding.kind)
        if not anomaly.active:  # it stood only in a history, so nobody has heard of it
            return self.note(
                finding._replace(event="sensor_joined" if notice.active else "raised"), time_ms, arrived_ms
            )
        called = all(alarm.kind in self.called_before_stop for alarm in (anomaly, notice) if alarm.active)
        others = tuple(kind for kind in self.called_before_stop if kind not in (anomaly.kind, notice.kind))
        self.called_before_stop = (*others, notice.kind) if called else others

        event: Event = "updated" if notice.active else "raised"
        notice = hand_over.continued(notice, anomaly, finding, time_ms, self._new_id(notice.kind, time_ms))
        self.gravest[notice.kind] = notice.explanation
        gravest = self.gravest.pop("anomaly", anomaly.explanation)
        anomaly = lifecycle.handed_over(lifecycle.updated(anomaly, anomaly.priority, gravest), time_ms, notice.id)
        entered_ms = max(self._journal_time(alarm.kind, time_ms, arrived_ms) for alarm in (anomaly, notice))
        return [
            self.record(notice, event, entered_ms, note=hand_over.NOTICE_NOTE, known=True),
            self.record(anomaly, "cleared", entered_ms, note=hand_over.ANOMALY_NOTE),
        ]

    def _unsuppressed(self, kind: Kind) -> Alarm:
        """The alarm as it would stand if the machine ran."""
        alarm = self.alarm(kind)
        return lifecycle.resumed(alarm, self.suppressed[kind]) if alarm.state == "suppressed" else alarm

    def _new_id(self, kind: Kind, time_ms: int) -> str:
        return f"{kind}-{time_ms}-{self.sequence + 1}"

    def _found(self, finding: Finding, time_ms: int) -> Alarm:
        """The alarm as a finding leaves it."""
        kind, alarm = finding.kind, self.alarm(finding.kind)
        if finding.event == "cleared":
            gravest = self.gravest.pop(kind, alarm.explanation)
            return lifecycle.cleared(lifecycle.updated(alarm, alarm.priority, gravest), time_ms)
        finding = not_before(finding, alarm.cleared_ms)
        if alarm.active and alarm.handed_over_from:
            finding = with_onset(finding, alarm.explanation.onset_ms)
        if finding.event == "raised" or not milder(finding.explanation, self.gravest.get(kind)):
            self.gravest[kind] = finding.explanation
        if finding.event == "updated":
            return lifecycle.updated(alarm, finding.priority, finding.explanation)
        if finding.event != "raised":
            return lifecycle.worsened(alarm, finding.priority, finding.explanation)
        if same_fault(alarm, finding, time_ms):
            return lifecycle.relapsed(alarm, time_ms, finding.priority, finding.explanation)
        self._remember(alarm)
        return lifecycle.raised(alarm, time_ms, self._new_id(kind, time_ms), finding.priority, finding.explanation)

    def _remember(self, replaced: Alarm) -> None:
        if replaced.kind == "anomaly" and replaced.raised_ms is not None:
            self.earlier_faults[replaced.id] = replaced.began_ms or replaced.raised_ms
        if len(self.earlier_faults) > REMEMBERED_FAULTS:
            del self.earlier_faults[next(iter(self.earlier_faults))]

    def _journal_time(self, kind: Kind, time_ms: int, arrived_ms: int | None = None) -> int:
        """An alarm's entries never go back in time. What a late reading shows is entered when that reading came."""
        last_ms = self.journalled_ms.get(kind, time_ms)
        return time_ms if time_ms >= last_ms else max(last_ms, arrived_ms or last_ms)


def _by_design(alarm: Alarm) -> bool:
    """Whether a stop suppresses it. Silence is still reported, or a start would go unseen."""
    return alarm.kind != "no_data" and alarm.state in ("unacknowledged", "acknowledged")
