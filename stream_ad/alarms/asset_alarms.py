"""What findings, stops, time and operators' commands do to one asset's alarms."""

from collections.abc import Iterable

from pydantic import Field

from stream_ad.alarms import hand_over, lifecycle, quieting
from stream_ad.alarms.commands import VERDICTS, Command, Kind
from stream_ad.alarms.findings import Finding, SensorRemark, milder, not_before, same_fault, with_onset
from stream_ad.alarms.journal import AlarmJournal, stops_suppress
from stream_ad.alarms.lifecycle import NotApplicable
from stream_ad.alarms.records import Alarm, Event, Transition
from stream_ad.alarms.sentences import moment

REMEMBERED_COMMANDS = 64


class AssetAlarms(AlarmJournal):
    """The methods change the alarms, and return the transitions that record the change. Snapshots hold the fields."""

    commands: dict[str, int] = Field(default_factory=dict)  # when each of the latest was issued, by id
    forgotten_ms: int | None = None  # when the newest forgotten one was
    unannounced: dict[Kind, Finding] = Field(default_factory=dict)  # conditions as a history has left them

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

    def remark(self, note: str | SensorRemark, time_ms: int, arrived_ms: int) -> Transition:
        """Record something about the asset's model, which changes no alarm."""
        if isinstance(note, SensorRemark):
            note, self.unwatched_sensors = note
        return self.record(self.alarm("anomaly"), "noted", self.journal_time("anomaly", time_ms, arrived_ms), note=note)

    def note(self, finding: Finding, time_ms: int, arrived_ms: int | None = None) -> list[Transition]:
        """Act on a finding. `time_ms` is its reading's own time, and `arrived_ms` the log's clock when that came."""
        event = finding.event
        if event == "handed_over":
            if self.alarm("anomaly").active:
                return hand_over.carry_out(self, finding, time_ms, arrived_ms)
            # It stood only in a history, so nobody has heard of it.
            event = "sensor_joined" if self.alarm(finding.kind).active else "raised"
            finding = finding._replace(event=event)
        if event == "raised" and finding.explanation.clock and self.alarm(finding.kind).active:
            event = "worsened"  # the clock or the period has changed once more
            finding = finding._replace(event=event)
        if self.alarm(finding.kind).active == (event == "raised"):
            return []  # only an inactive alarm can be raised, and only an active one can have other news
        if finding.kind == "anomaly":
            quieting.recall_exempt(self)
        before = self.alarm(finding.kind)
        change = quieting.AlarmChange(self._found(finding, time_ms), event)
        if finding.kind == "anomaly":
            change = quieting.after_finding(self, change, finding, time_ms)
        alarm = change.alarm
        new_fault = alarm.id != before.id
        if new_fault and (arrived_ms or time_ms) < self.journalled_ms.get(alarm.kind, time_ms):
            self.journalled_ms.pop(alarm.kind, None)  # it was by another clock, as a command's can be in a replay
        entered_ms = self.journal_time(alarm.kind, time_ms, arrived_ms)
        transitions = [self.record(alarm, change.event, entered_ms, note=change.note)]
        if alarm.kind == "anomaly" and not alarm.active:
            transitions += quieting.put_back(self, entered_ms)
        if alarm.kind == "no_data":
            silent = alarm.active
            for other in [a for a in self.alarms.values() if a.active and a.kind != "no_data" and a.stale != silent]:
                marked = lifecycle.marked_stale(other, silent)
                transitions.append(self.record(marked, "stale" if silent else "fresh", time_ms))
        return transitions

    def switch(self, off: bool, time_ms: int, arrived_ms: int | None = None) -> list[Transition]:
        """A stop suppresses what stands. Afterwards it stands as before, until rows show that it has been mended."""
        self.off = off
        self.teaching.switch(self.alarm("anomaly"), off, time_ms)
        if off:
            alarms = [alarm for alarm in self.alarms.values() if stops_suppress(alarm)]
            self.called_before_stop = tuple(alarm.kind for alarm in alarms)
        else:
            before, self.suppressed = self.suppressed, {}
            alarms = [lifecycle.resumed(a, before[a.kind]) for a in self.alarms.values() if a.state == "suppressed"]
        event: Event = "suppressed" if off else "unsuppressed"
        return [self.record(alarm, event, self.journal_time(alarm.kind, time_ms, arrived_ms)) for alarm in alarms]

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
        self.remember(own)
        self.teaching.rename(own.id, published.id)
        self.alarms[published.kind] = published.model_copy(update={"exemption": own.exemption})
        return True

    def has_seen(self, command: Command) -> bool:
        forgotten = self.forgotten_ms is not None and 0 < command.issued_ms <= self.forgotten_ms
        return forgotten or command.id in self.commands

    def is_new(self, command: Command) -> bool:
        """Whether the command has not been seen before. It is remembered from now on."""
        if self.has_seen(command):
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
        self.teaching.check(command, command.alarm_id or "")
        if self.displaced and self.displaced.id == command.alarm_id:
            self.displaced = None
        note = f"on the earlier fault {command.alarm_id}, which began at {moment(began_ms)}"
        return self.record(self.alarm("anomaly"), "applied", clock_ms, command, note)

    def after(self, command: Command, clock_ms: int) -> list[Alarm]:
        """The alarms that a command concerns, as it would leave them. Changes nothing; may be `NotApplicable`."""
        alarm = self.alarm(command.kind)
        if command.alarm_id not in (None, alarm.id):
            raise NotApplicable("that alarm is over, and another has taken its place")
        self.teaching.check(command, alarm.id)
        others = [self.alarm(kind) for kind in self.kinds() if kind != command.kind]
        match command.action:
            case "acknowledge":
                return [lifecycle.acknowledged(alarm)]
            case "confirm" | "dismiss" | "teach":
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
        """A command changes the exemptions only here, once nothing can refuse it any more."""
        if command and event == "applied":
            alarm, taught = quieting.after_command(self, alarm, command, time_ms)
            note = "; ".join(filter(None, (note, taught)))
        return super().record(alarm, event, time_ms, command, note, known=known)

    def _found(self, finding: Finding, time_ms: int) -> Alarm:
        """The alarm as a finding leaves it."""
        kind, alarm = finding.kind, self.alarm(finding.kind)
        if finding.event == "cleared":
            gravest = self.gravest.pop(kind, alarm.explanation)
            if finding.explanation.sensors:  # it knows best how far they went
                gravest = finding.explanation
            return lifecycle.cleared(lifecycle.updated(alarm, alarm.priority, gravest), time_ms)
        if (alarm.cleared_ms or 0) <= time_ms:  # which it is not after the clock has been set back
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
        self.remember(alarm)
        return lifecycle.raised(alarm, time_ms, self.new_id(kind, time_ms), finding.priority, finding.explanation)
