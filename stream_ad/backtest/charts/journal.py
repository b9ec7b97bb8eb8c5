"""Words one asset's journal for the report: its first entries, and its calls with what became of each."""

from typing import Any

from stream_ad.alarms.commands import kind_in_words
from stream_ad.alarms.entries import concerns_an_alarm
from stream_ad.alarms.hand_over import NOTICE_NOTE
from stream_ad.alarms.records import Explanation, Transition
from stream_ad.backtest.metrics.forewarning import CallRole

KEPT_TRANSITIONS = 200  # of each asset
KEPT_CALLS = 200  # likewise. They are kept apart, since years of restatements would crowd them out of the journal


class ReportJournal:
    """The lists are as the report's script reads them."""

    def __init__(self) -> None:
        self.entries: list[dict[str, Any]] = []
        self.calls: list[dict[str, Any]] = []
        self.beyond_limits: list[list[int | None]] = []  # each start and end of the alarm `limit`, called or not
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
        if alarm.kind == "limit":
            self._follow_limit(transition)
        if not alarm.active:
            for call in self._standing.pop(alarm.kind, []):
                call.update(end=transition.time_ms, handedOver=_is_handed_over(transition))

    def _follow_limit(self, transition: Transition) -> None:
        stands = bool(self.beyond_limits) and self.beyond_limits[-1][1] is None
        if stands and not transition.alarm.active:
            self.beyond_limits[-1][1] = transition.time_ms
        elif transition.alarm.active and not stands and len(self.beyond_limits) < KEPT_CALLS:
            self.beyond_limits.append([transition.time_ms, None])


def _is_handed_over(transition: Transition) -> bool:
    return transition.event == "cleared" and bool(transition.alarm.handed_over_to)


def _line(transition: Transition) -> dict[str, Any]:
    alarm = transition.alarm
    command = transition.command
    kind = kind_in_words(alarm.kind)
    explanation = alarm.explanation
    if not concerns_an_alarm(transition):
        kind = "model"
        explanation = Explanation()
    if command:
        event = f"{command.action} {transition.event}"
        text = ": ".join(filter(None, (command.user, command.reason, transition.note)))
    else:
        event = _event_in_words(transition)
        text = "; ".join(filter(None, (explanation.message if alarm.active else "", transition.note)))
    return {
        "time": transition.time_ms,
        "onset": None if command else explanation.onset_ms,
        "sensors": [deviation.sensor for deviation in explanation.sensors],
        "kind": kind,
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
