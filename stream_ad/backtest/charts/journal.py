"""Words one asset's journal for the report: its first entries, and its calls with what became of each."""

from typing import Any

from stream_ad.alarms.commands import kind_in_words
from stream_ad.alarms.hand_over import NOTICE_NOTE
from stream_ad.alarms.records import Transition
from stream_ad.backtest.metrics.forewarning import CallRole

KEPT_TRANSITIONS = 200  # of each asset
KEPT_CALLS = 200  # likewise. They are kept apart, since years of restatements would crowd them out of the journal


class ReportJournal:
    """Both lists are as the report's script reads them."""

    def __init__(self) -> None:
        self.entries: list[dict[str, Any]] = []
        self.calls: list[dict[str, Any]] = []
        self._standing: dict[str, list[dict[str, Any]]] = {}  # by kind: the calls whose condition still holds

    @property
    def leading_sensors(self) -> set[str]:
        """Those that some call names first."""
        return {call["sensors"][0] for call in self.calls if call["sensors"]}

    def add(self, transition: Transition, role: CallRole | None) -> None:
        """Take the next transition. `role` is what a failure log makes of it."""
        alarm = transition.alarm
        if len(self.entries) < KEPT_TRANSITIONS:
            self.entries.append(_line(transition))
        if transition.announced and len(self.calls) < KEPT_CALLS:
            call = _line(transition) | {"end": None, "handedOver": False, "role": role}
            self.calls.append(call)
            self._standing.setdefault(alarm.kind, []).append(call)
        if not alarm.active:
            for call in self._standing.pop(alarm.kind, []):
                call.update(end=transition.time_ms, handedOver=_is_handed_over(transition))


def _is_handed_over(transition: Transition) -> bool:
    return transition.event == "cleared" and bool(transition.alarm.handed_over_to)


def _line(transition: Transition) -> dict[str, Any]:
    alarm = transition.alarm
    command = transition.command
    if command:
        event = f"{command.action} {transition.event}"
        text = ": ".join(filter(None, (command.user, command.reason, transition.note)))
    else:
        event = _event_in_words(transition)
        text = "; ".join(filter(None, (alarm.explanation.message if alarm.active else "", transition.note)))
    return {
        "time": transition.time_ms,
        "onset": None if command else alarm.explanation.onset_ms,
        "sensors": [deviation.sensor for deviation in alarm.explanation.sensors],
        "kind": kind_in_words(alarm.kind),
        "event": event,
        "announced": transition.announced,
        "priority": alarm.priority if transition.announced or transition.escalated else "",
        "text": text,
    }


def _event_in_words(transition: Transition) -> str:
    if _is_handed_over(transition):
        return "handed over"
    if transition.note == NOTICE_NOTE:
        return "taken over"
    if transition.event == "raised" and not transition.announced:
        return "raised, no call"
    return transition.event
