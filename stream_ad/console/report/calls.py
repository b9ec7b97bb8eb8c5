"""The calls of a month, how soon each was answered, and the verdicts on its faults."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from stream_ad.alarms.commands import VERDICTS, Kind, OperatorVerdict
from stream_ad.alarms.entries import is_commissioning
from stream_ad.alarms.records import Priority, Transition, fault_id
from stream_ad.console.history.events import group_into_events, journal_order
from stream_ad.console.history.faults import faults_in
from stream_ad.console.history.load import priorities_reached

FaultKey = tuple[str, str]  # an asset, and the id of one of its faults


class Call(NamedTuple):
    """One call for an operator's attention. As in the alarm load, an outage is one."""

    time_ms: int
    assets: tuple[str, ...]  # several for an outage
    kind: Kind
    priority: Priority  # the highest that it reached before it was answered
    answered_after_ms: int | None  # `None` if nobody has answered it
    verdict: OperatorVerdict | None  # on its fault, which only an anomaly can have


class JudgedFault(NamedTuple):
    """An anomaly that called in the month, however often."""

    asset: str
    verdict: OperatorVerdict | None


def calls_and_faults(journal: Sequence[Transition], end_ms: int) -> tuple[list[Call], list[JudgedFault]]:
    """The calls before `end_ms`, oldest first, and their anomalies. The journal may go on, with their answers."""

    def is_call(entry: Transition) -> bool:
        return entry.announced and entry.time_ms < end_ms

    faults = [fault for fault in faults_in(journal) if any(map(is_call, fault.transitions))]
    verdicts = {journal_order(entry): fault.verdict for fault in faults for entry in fault.transitions}
    answers = _answers_by_fault(journal)
    reached = priorities_reached(journal)
    calls = []
    for event in reversed(group_into_events(list(filter(is_call, journal)))):
        first = event[-1]
        answered_ms = [
            answer.time_ms
            for member in event
            for answer in answers[member.alarm.asset, member.alarm.id]
            if answer.sequence > member.sequence
        ]
        calls.append(
            Call(
                time_ms=first.time_ms,
                assets=tuple(member.alarm.asset for member in event),
                kind=first.alarm.kind,
                priority=reached[journal_order(first)],
                # A call has its reading's time and an answer the log's, so a fast clock could make this negative.
                answered_after_ms=max(min(answered_ms) - first.time_ms, 0) if answered_ms else None,
                verdict=verdicts.get(journal_order(first)),
            )
        )
    return calls, [JudgedFault(fault.alarm.asset, fault.verdict) for fault in faults]


def _answers_by_fault(journal: Sequence[Transition]) -> defaultdict[FaultKey, list[Transition]]:
    """The answers to each fault. Those to a lasting change also answer the anomaly that was handed over to it."""
    answers: defaultdict[FaultKey, list[Transition]] = defaultdict(list)
    for entry in filter(_is_answer, journal):
        answers[entry.alarm.asset, fault_id(entry)].append(entry)
    for entry in journal:
        alarm = entry.alarm
        if entry.event == "cleared" and alarm.handed_over_to:
            answers[alarm.asset, alarm.id] += answers[alarm.asset, alarm.handed_over_to]
    return answers


def _is_answer(entry: Transition) -> bool:
    """Whether an operator has acknowledged the alarm, or done something else after which it no longer waits."""
    command = entry.command
    if not command or entry.event != "applied" or is_commissioning(entry.event, command) or command.action == "comment":
        return False
    return command.action in VERDICTS or entry.alarm.state not in ("unacknowledged", "returned", "suppressed")
