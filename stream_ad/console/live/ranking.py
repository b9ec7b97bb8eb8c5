"""The orders in which the console lists alarms."""

from typing import get_args

from stream_ad.alarms.records import Alarm, Priority, State

CALLS_FOR_ATTENTION: tuple[State, ...] = ("unacknowledged", "acknowledged", "returned")
_STATES_BY_URGENCY: tuple[State, ...] = (*CALLS_FOR_ATTENTION, "shelved", "out_of_service", "suppressed", "normal")
_HIGHEST_PRIORITY_FIRST: tuple[Priority, ...] = get_args(Priority)[::-1]

Urgency = tuple[int, int, int]
Severity = tuple[bool, bool, int]


def urgency(alarm: Alarm) -> Urgency:
    """A key that sorts first what an operator should see to first: by state, then priority, then the newest."""
    newest_first = -(alarm.raised_ms or 0)
    return _STATES_BY_URGENCY.index(alarm.state), _HIGHEST_PRIORITY_FIRST.index(alarm.priority), newest_first


def severity(alarm: Alarm) -> Severity:
    """A key that sorts the worst first. That an operator has seen an alarm makes it less urgent, but no less bad."""
    is_over = not alarm.active
    is_silenced = alarm.state not in CALLS_FOR_ATTENTION or alarm.exemption is not None
    return is_over, is_silenced, _HIGHEST_PRIORITY_FIRST.index(alarm.priority)
