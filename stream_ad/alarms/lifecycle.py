"""The life of one alarm, modelled on ISA-18.2. Each function is pure: an alarm in, the next one out."""

from typing import Any

from stream_ad.alarms.commands import Command, OperatorVerdict
from stream_ad.alarms.records import Alarm, Explanation, Priority, State
from stream_ad.alarms.sentences import worded

SILENCED: tuple[State, ...] = ("shelved", "suppressed", "out_of_service")
PRIORITIES: tuple[Priority, ...] = ("low", "medium", "high")

_UNSILENCED = {"shelved_until_ms": None, "silenced_by": "", "silence_reason": ""}


class NotApplicable(Exception):
    """The action makes no sense in the present state. The message says why, to the operator."""


def raised(alarm: Alarm, time_ms: int, new_id: str, priority: Priority, explanation: Explanation) -> Alarm:
    """A new fault. Of the one before it, only a shelf or a service order carries over."""
    began_ms = time_ms if explanation.onset_ms is None else explanation.onset_ms
    fault = _with(alarm, id=new_id, verdict=None, priority=priority, began_ms=began_ms)
    fault = _with(fault, handed_over_to="", handed_over_from="")
    return relapsed(fault, time_ms, priority, explanation)


def relapsed(alarm: Alarm, time_ms: int, priority: Priority, explanation: Explanation) -> Alarm:
    """The same fault is back. It keeps its id, its verdict and the highest priority that it has had."""
    return _calling(
        _with(alarm, active=True, raised_ms=time_ms, cleared_ms=None, exemption=None), priority, explanation
    )


def updated(alarm: Alarm, priority: Priority, explanation: Explanation) -> Alarm:
    """More is known of the same trouble. It calls again only if its priority rises."""
    if outranks(priority, alarm.priority):
        return _calling(alarm, priority, explanation)
    return _with(alarm, explanation=explanation)


def worsened(alarm: Alarm, priority: Priority, explanation: Explanation) -> Alarm:
    """If that raises its priority, it is no longer what an operator called false, and must not be labelled healthy."""
    if alarm.verdict == "false_alarm" and outranks(priority, alarm.priority):
        alarm = _with(alarm, verdict=None)
    return _calling(alarm, priority, explanation)


def exempted(alarm: Alarm, number: int) -> Alarm:
    """It stands, but asks for no acknowledgement."""
    return _with(alarm, exemption=number, state=alarm.state if alarm.state in SILENCED else "acknowledged")


def unexempted(alarm: Alarm) -> Alarm:
    """What kept it quiet no longer does."""
    return _calling(_with(alarm, exemption=None), alarm.priority, alarm.explanation)


def in_place_of(alarm: Alarm, other: Alarm) -> Alarm:
    """The alarm in the state of another, with any shelf or service order."""
    return _with(silenced_like(alarm, other), shelved_until_ms=other.shelved_until_ms)


def cleared(alarm: Alarm, time_ms: int) -> Alarm:
    after: dict[State, State] = {"unacknowledged": "returned", "acknowledged": "normal"}
    cleared_ms = max(time_ms, alarm.raised_ms or 0)
    return _with(
        alarm,
        state=after.get(alarm.state, alarm.state),
        active=False,
        stale=False,
        cleared_ms=cleared_ms,
        explanation=worded(alarm.kind, alarm.explanation, cleared_ms),
    )


def ended(alarm: Alarm, time_ms: int) -> Alarm:
    """An operator has done away with the condition, so nothing is left to acknowledge."""
    alarm = cleared(alarm, time_ms) if alarm.active else alarm
    return alarm if alarm.state == "out_of_service" else _with(alarm, state="normal", **_UNSILENCED)


def handed_over(alarm: Alarm, time_ms: int, notice_id: str) -> Alarm:
    """A lasting notice stands for the anomaly from now on, and has taken its shelf along."""
    return _with(ended(alarm, time_ms), handed_over_to=notice_id)


def retired(alarm: Alarm, time_ms: int) -> Alarm:
    return _with(ended(alarm, time_ms), state="normal", **_UNSILENCED)


def marked_stale(alarm: Alarm, stale: bool) -> Alarm:
    return _with(alarm, stale=stale)


def acknowledged(alarm: Alarm) -> Alarm:
    after: dict[State, State] = {"unacknowledged": "acknowledged", "returned": "normal"}
    if alarm.state not in after:
        raise NotApplicable(f"the alarm is {_spelt(alarm.state)}, so there is nothing to acknowledge")
    return _with(alarm, state=after[alarm.state])


def judged(alarm: Alarm, verdict: OperatorVerdict) -> Alarm:
    if alarm.raised_ms is None:
        raise NotApplicable("there has been no such alarm")
    seen = acknowledged(alarm) if alarm.state in ("unacknowledged", "returned") else alarm
    return _with(seen, verdict=verdict, exemption=None if verdict == "fault" else alarm.exemption)


def shelved(alarm: Alarm, until_ms: int, command: Command) -> Alarm:
    if alarm.state in ("normal", "suppressed", "out_of_service"):
        raise NotApplicable(f"the alarm is {_spelt(alarm.state)}, so there is nothing to shelve")
    return _with(alarm, state="shelved", shelved_until_ms=until_ms, **_signed(command))


def suppressed(alarm: Alarm) -> Alarm:
    return _with(alarm, state="suppressed")


def resumed(alarm: Alarm, before: State) -> Alarm:
    return _with(alarm, state=before if alarm.active else "normal")


def out_of_service(alarm: Alarm, command: Command) -> Alarm:
    return _with(alarm, state="out_of_service", shelved_until_ms=None, **_signed(command))


def silenced_like(alarm: Alarm, other: Alarm) -> Alarm:
    """The alarm under the same service order as another."""
    return _with(alarm, state=other.state, silenced_by=other.silenced_by, silence_reason=other.silence_reason)


def released(alarm: Alarm, silence: State) -> Alarm:
    """A shelf or service order is over: the alarm calls again if its condition still holds, and is not exempt."""
    if alarm.state != silence:
        raise NotApplicable(f"the alarm is not {_spelt(silence)}")
    standing: State = "acknowledged" if alarm.exemption else "unacknowledged"
    return _with(alarm, state=standing if alarm.active else "normal", **_UNSILENCED)


def outranks(priority: Priority, other: Priority) -> bool:
    return PRIORITIES.index(priority) > PRIORITIES.index(other)


def _signed(command: Command) -> dict[str, str]:
    return {"silenced_by": command.user, "silence_reason": command.reason}


def _calling(alarm: Alarm, priority: Priority, explanation: Explanation) -> Alarm:
    state = alarm.state if alarm.state in SILENCED else "unacknowledged"
    priority = max(priority, alarm.priority, key=PRIORITIES.index)
    return _with(alarm, state=state, priority=priority, explanation=explanation)


def _with(alarm: Alarm, **changes: Any) -> Alarm:
    return alarm.model_copy(update=changes)


def _spelt(state: State) -> str:
    return state.replace("_", " ")
