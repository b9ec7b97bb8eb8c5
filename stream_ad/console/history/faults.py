"""Pieces the faults together from the journal, each with the operators' last verdict on it."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from stream_ad.alarms.commands import VERDICTS, OperatorVerdict
from stream_ad.alarms.entries import concerns_an_alarm
from stream_ad.alarms.records import Alarm, Transition, fault_id, on_an_earlier_fault


@dataclass
class FaultHistory:
    """One anomaly of one asset, from its first onset on, however often its alarm cleared and came back."""

    began_ms: int
    alarm: Alarm  # as it last stood
    verdict: OperatorVerdict | None = None
    transitions: list[Transition] = field(default_factory=list)


def faults_in(journal: Iterable[Transition]) -> list[FaultHistory]:
    """The anomalies of a journal. The first release gave many faults one id, so a fault is known by its start too."""
    faults: list[FaultHistory] = []
    latest: dict[tuple[str, str], FaultHistory] = {}  # by asset and id
    for transition in sorted(journal, key=lambda each: (each.alarm.raised_ms or 0, each.sequence)):
        alarm = transition.alarm
        if alarm.kind != "anomaly" or alarm.raised_ms is None or transition.event == "refused":
            continue
        if not concerns_an_alarm(transition):
            continue
        fault = latest.get((alarm.asset, fault_id(transition)))
        if not on_an_earlier_fault(transition):
            began_ms = alarm.began_ms or alarm.explanation.onset_ms or alarm.raised_ms
            if fault is None or fault.began_ms != began_ms:
                fault = FaultHistory(began_ms, alarm)
                faults.append(fault)
                latest[alarm.asset, alarm.id] = fault
            fault.alarm = alarm
            fault.verdict = alarm.verdict
        elif fault and transition.command:
            fault.verdict = VERDICTS.get(transition.command.action, fault.verdict)
        if fault:
            fault.transitions.append(transition)
    return faults
