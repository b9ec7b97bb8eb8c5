"""What an asset's exemptions do to its anomaly alarm: it stands without calling, until it goes beyond them."""

from typing import NamedTuple

from stream_ad.alarms import lifecycle
from stream_ad.alarms.commands import Command
from stream_ad.alarms.findings import Finding
from stream_ad.alarms.journal import AlarmJournal
from stream_ad.alarms.records import Alarm, Event, Transition


class AlarmChange(NamedTuple):
    """A change of an alarm that is yet to be recorded."""

    alarm: Alarm
    event: Event
    note: str = ""


def after_finding(journal: AlarmJournal, change: AlarmChange, finding: Finding, time_ms: int) -> AlarmChange:
    """The change that a finding makes to the anomaly, once the exemptions have had their say."""
    teaching, before, alarm = journal.teaching, journal.alarm("anomaly"), change.alarm
    if change.event == "cleared":
        return change._replace(note=teaching.end(alarm, time_ms, by_itself=True))
    if change.event == "raised":
        teaching.begin(before, alarm, finding, time_ms)
    elif excess := teaching.follow(before, finding, time_ms):
        event: Event = "worsened" if change.event == "updated" else change.event
        return AlarmChange(lifecycle.unexempted(journal.unsuppressed(alarm)), event, excess)
    cover = teaching.cover()
    if cover is None:
        return change
    if before.state == "returned" and not teaching.explains(before.id, cover.number):
        journal.displaced = before
    note = "" if change.event == "updated" else f"no call: within {cover.name}"
    return AlarmChange(lifecycle.exempted(alarm, cover.number), change.event, note)


def after_command(journal: AlarmJournal, alarm: Alarm, command: Command, clock_ms: int) -> tuple[Alarm, str]:
    """An alarm that a command has been applied to, and the journal's note, once the exemptions have followed it."""
    teaching = journal.teaching
    if command.action == "retire":
        teaching.forget()
    if alarm.kind != "anomaly":
        return alarm, ""
    if journal.alarm("anomaly").active and not alarm.active:
        teaching.end(alarm, alarm.cleared_ms or clock_ms, by_itself=False)
        journal.displaced = None
    if command.kind != "anomaly":
        return alarm, ""
    note = teaching.obey(command, alarm, command.alarm_id or alarm.id, clock_ms)
    return _unless_covered(journal, alarm), note


def due_ms(journal: AlarmJournal) -> int | None:
    """The time after which a reading gives `expire` something to do."""
    teaching = journal.teaching
    if not teaching.rules:
        return None
    times_ms = [teaching.quiet_until_ms(journal.alarm("anomaly")), *teaching.lapses_ms().values()]
    return min((time_ms for time_ms in times_ms if time_ms is not None), default=None)


def expire(journal: AlarmJournal, time_ms: int, arrived_ms: int | None = None) -> list[Transition]:
    """At a reading of this time, routines that have stopped recurring lapse, and an episode that lasts calls."""
    teaching = journal.teaching
    if not teaching.rules:
        return []
    entered_ms = journal.journal_time("anomaly", time_ms, arrived_ms)
    transitions = []
    for number, lapses_ms in teaching.lapses_ms().items():
        if lapses_ms < time_ms:
            note = teaching.lapse(number)
            alarm = _unless_covered(journal, journal.alarm("anomaly"))
            transitions.append(journal.record(alarm, "updated", entered_ms, note=note))
    alarm = journal.alarm("anomaly")
    cover = teaching.cover()
    until_ms = teaching.quiet_until_ms(alarm)
    if cover and until_ms is not None and until_ms < time_ms:
        teaching.called()
        note = f"beyond {cover.name}: it lasts longer"
        transitions.append(journal.record(lifecycle.unexempted(alarm), "worsened", entered_ms, note=note))
    return transitions


def put_back(journal: AlarmJournal, time_ms: int) -> list[Transition]:
    """An exempt episode has cleared. It must not have taken from the list a fault that nobody has seen."""
    displaced, exempt = journal.displaced, journal.alarm("anomaly")
    journal.displaced = None
    if displaced is None or exempt.state not in ("normal", "suppressed"):
        return []
    journal.remember(exempt)
    journal.earlier_faults.pop(displaced.id, None)
    journal.last_exempt = exempt
    return [journal.record(displaced, "updated", time_ms, note="this earlier anomaly still awaits acknowledgement")]


def recall_exempt(journal: AlarmJournal) -> None:
    """Before the next raise, undo `put_back`: if that is a relapse, it is one of the exempt episode."""
    exempt, shown = journal.last_exempt, journal.alarm("anomaly")
    if exempt is None:
        return
    journal.last_exempt = None
    journal.remember(shown)
    journal.earlier_faults.pop(exempt.id, None)
    if shown.state == "returned":
        journal.displaced = shown
        shown = lifecycle.acknowledged(shown)
    journal.alarms["anomaly"] = lifecycle.in_place_of(exempt, shown)


def _unless_covered(journal: AlarmJournal, alarm: Alarm) -> Alarm:
    """A quiet episode calls once no exemption is left that covers it."""
    if not (alarm.active and alarm.exemption):
        return alarm
    if cover := journal.teaching.cover():
        return lifecycle.exempted(alarm, cover.number)
    return lifecycle.unexempted(journal.unsuppressed(alarm))
