"""Operators' commands: on an asset's alarms, and on what it has learnt."""

import numpy as np

from stream_ad.alarms import lifecycle
from stream_ad.alarms.asset_alarms import AssetAlarms
from stream_ad.alarms.commands import MODEL_KINDS, NO_SUCH_ASSET, Command, Kind
from stream_ad.alarms.findings import Finding
from stream_ad.alarms.lifecycle import NotApplicable
from stream_ad.alarms.records import Alarm, Explanation, Transition
from stream_ad.alarms.sentences import worded
from stream_ad.monitoring.alarming.describing import describe
from stream_ad.monitoring.cohorts import corrections
from stream_ad.monitoring.cohorts.saved_model import save_model
from stream_ad.monitoring.fleet import Fleet
from stream_ad.monitoring.learning.warm_up import WarmUp
from stream_ad.results import Status

_CANNOT_BE_ACCEPTED: dict[Kind, str] = {
    "no_data": "silence cannot be accepted as normal; take the asset out of service, or retire it",
    "failed_learner": "a failed learner cannot be accepted as normal; mend it or remove it from monitor.learners",
    "limit": "a reading beyond its limit cannot be accepted as normal; change the limit, or shelve the alarm",
}


def apply(fleet: Fleet, command: Command, clock_ms: int) -> list[Transition]:
    """Carry out or refuse a command. One that has been seen before gives no transition."""
    asset_id = fleet.assets.ids.get(command.asset)
    if asset_id is None:
        return [AssetAlarms(asset=command.asset).refuse(command, clock_ms, NO_SUCH_ASSET)]
    with fleet.alarms.editing(asset_id) as alarms:
        if not alarms.is_new(command):
            return []
        transitions = alarms.expire_shelves(clock_ms)
        try:
            transitions += _carry_out(fleet, asset_id, alarms, command, clock_ms)
        except NotApplicable as reason:
            transitions.append(alarms.refuse(command, clock_ms, str(reason)))
    if transitions and transitions[-1].event == "applied":
        _follow_up(fleet, asset_id, command)
    return transitions


def _follow_up(fleet: Fleet, asset_id: int, command: Command) -> None:
    """What a command still means once it is in the journal."""
    if command.action == "retire":
        fleet.remove(asset_id)
    elif (command.action, command.kind) == ("confirm", "anomaly") and (place := fleet.models.find(asset_id)):
        corrections.confirm_anomaly(*place)


def _carry_out(fleet: Fleet, asset_id: int, alarms: AssetAlarms, command: Command, clock_ms: int) -> list[Transition]:
    if verdict := alarms.judge_earlier(command, clock_ms):
        return [verdict]
    after = {alarm.kind: alarm for alarm in alarms.after(command, clock_ms)}
    after |= {alarm.kind: alarm for alarm in _change_monitoring(fleet, asset_id, alarms, command)}
    changed = [alarm for alarm in after.values() if alarm.kind == command.kind or alarm != alarms.alarm(alarm.kind)]
    return [alarms.record(alarm, "applied", clock_ms, command) for alarm in changed]


def _change_monitoring(fleet: Fleet, asset_id: int, alarms: AssetAlarms, command: Command) -> list[Alarm]:
    """Carry out a command that changes what is learnt or watched, and return the alarms that it ends or changes."""
    last_ms = int(fleet.silence.last_ms[asset_id])
    ended: tuple[Kind, ...] = ()
    if command.action in ("accept", "relearn") and fleet.orders.frozen[asset_id]:
        raise NotApplicable(
            "the model is frozen, and learns nothing; an engineer can set frozen = false, or deploy another"
        )
    match command.action:
        case "accept":
            _accept(fleet, asset_id, alarms.alarm(command.kind))
            ended = (command.kind,)
        case "undo_accept":
            ended = _undo_accept(fleet, asset_id, alarms)
        case "ignore_sensor":
            return _ignore_sensor(fleet, asset_id, alarms, command.sensor or "")
        case "watch_sensor":
            if command.sensor not in alarms.ignored_sensors:
                raise NotApplicable(f"{command.sensor!r} is not out of monitoring")
            alarms.ignored_sensors = tuple(sensor for sensor in alarms.ignored_sensors if sensor != command.sensor)
        case "relearn":
            _relearn(fleet, asset_id)
            alarms.unannounced.clear()
            ended = MODEL_KINDS
        case "retire":
            return [lifecycle.retired(alarms.alarm(kind), last_ms) for kind in alarms.kinds()]
    alarms.can_undo_accept = fleet.before_accept.get(asset_id) is not None
    return [lifecycle.ended(alarms.alarm(kind), last_ms) for kind in ended]


def _accept(fleet: Fleet, asset_id: int, alarm: Alarm) -> None:
    if alarm.kind in _CANNOT_BE_ACCEPTED:
        raise NotApplicable(_CANNOT_BE_ACCEPTED[alarm.kind])
    place = fleet.models.find(asset_id)
    if place is None or not alarm.active:
        raise NotApplicable("the condition is not active, so there is nothing to accept")
    cohort, slot = place
    fleet.before_accept[asset_id] = save_model(cohort, slot)
    _note_deployed_model(fleet, asset_id, watching=fleet.orders.of(asset_id).model)
    if alarm.kind == "anomaly":
        corrections.accept_anomaly(cohort, slot)
    elif alarm.kind == "drifted_baseline":
        corrections.accept_departures(cohort, slot)
    else:
        cohort.instruments.allow_rest(slot, cohort.instruments.stuck[slot].copy())


def _undo_accept(fleet: Fleet, asset_id: int, alarms: AssetAlarms) -> tuple[Kind, ...]:
    """Bring back the former model, and return the kinds of alarm that end with the present one."""
    model = fleet.before_accept.get(asset_id)
    if model is None:
        raise NotApplicable("there is no acceptance to undo")
    outgoing = fleet.models.find(asset_id)
    latest = save_model(*outgoing) if outgoing else None
    orders = fleet.orders.of(asset_id)
    _note_deployed_model(fleet, asset_id, watching=orders.model or orders.relearnt)
    cohort, slot = fleet.install(asset_id, model)
    corrections.reopen(cohort, slot, latest)
    fleet.before_accept[asset_id] = None
    needs_a_successor = cohort.cover.awaits_model[slot] or fleet.outdated(asset_id, model)
    fleet.warm_ups[asset_id] = WarmUp() if needs_a_successor else None
    if cohort.departures.stands(slot) and alarms.alarm("drifted_baseline").active:
        return tuple(kind for kind in MODEL_KINDS if kind != "drifted_baseline")
    cohort.departures.stated[slot] = np.nan
    return MODEL_KINDS


def _relearn(fleet: Fleet, asset_id: int) -> None:
    """Begin a warm-up, beside the model if there is one. A second `relearn` within it is undone with the first."""
    fleet.warm_ups[asset_id] = WarmUp()
    place = fleet.models.find(asset_id)
    if place is None:
        fleet.before_accept[asset_id] = None
        fleet.statuses.latest[asset_id] = Status.warming_up
        return
    cohort, slot = place
    if not cohort.cover.relearning[slot] or fleet.before_accept.get(asset_id) is None:
        fleet.before_accept[asset_id] = save_model(cohort, slot)
        _note_deployed_model(fleet, asset_id, watching="", relearnt=fleet.orders.of(asset_id).model)
    corrections.begin_relearning(cohort, slot)


def _note_deployed_model(fleet: Fleet, asset_id: int, watching: str, relearnt: str = "") -> None:
    """A relearning ends a deployment, and its undo brings that back. The deployed settings stay throughout."""
    orders = fleet.orders.of(asset_id)
    if (orders.model, orders.relearnt) != (watching, relearnt):
        fleet.follow_orders(asset_id, orders.model_copy(update={"model": watching, "relearnt": relearnt}))


def _ignore_sensor(fleet: Fleet, asset_id: int, alarms: AssetAlarms, sensor: str) -> list[Alarm]:
    """Take a sensor out of monitoring, and out of the active alarms. One that had no other cause ends."""
    reported = fleet.assets.sensors[asset_id]
    if sensor not in reported:
        raise NotApplicable(f"the asset has no sensor called {sensor!r}")
    alarms.ignored_sensors = tuple(each for each in reported if each in (*alarms.ignored_sensors, sensor))
    return _drop_from_breaches(fleet, asset_id, alarms, sensor) + _drop_from_model(fleet, asset_id, alarms, sensor)


def _drop_from_breaches(fleet: Fleet, asset_id: int, alarms: AssetAlarms, sensor: str) -> list[Alarm]:
    finding = fleet.plain_limits.ignore(asset_id, sensor)
    if finding is None:
        return []
    remaining = describe("limit", finding.explanation, fleet.described.of(fleet.assets, asset_id))
    return _restate(fleet, asset_id, alarms, "limit", None if finding.event == "cleared" else remaining)


def _drop_from_model(fleet: Fleet, asset_id: int, alarms: AssetAlarms, sensor: str) -> list[Alarm]:
    place = fleet.models.find(asset_id)
    if place is None or sensor not in place.member.sensors:
        return []
    cohort, slot = place
    corrections.forget_sensor(cohort, slot, place.member.sensors.index(sensor))
    _drop_from_gravest(alarms, sensor)

    changed = []
    for kind in MODEL_KINDS:
        before = (alarms.unannounced.get(kind) or alarms.alarm(kind)).explanation
        if sensor not in _named(before):
            continue
        led_an_anomaly = kind == "anomaly" and sensor == _named(before)[0]
        remaining = corrections.reconsider_anomaly(cohort, slot) if led_an_anomaly else _without(sensor, kind, before)
        if led_an_anomaly and remaining:
            remaining = describe(kind, remaining, fleet.described.of(fleet.assets, asset_id))
        if kind == "drifted_baseline" and not remaining:
            cohort.drift_notice.drifted[slot] = False
        changed += _restate(fleet, asset_id, alarms, kind, remaining)
    return changed


def _restate(
    fleet: Fleet, asset_id: int, alarms: AssetAlarms, kind: Kind, remaining: Explanation | None
) -> list[Alarm]:
    """Have an alarm say only what remains without an ignored sensor, or end. Returns it if it was active."""
    if held_back := alarms.unannounced.get(kind):
        alarms.unannounced[kind] = held_back._replace(explanation=remaining) if remaining else Finding(kind, "cleared")
    alarm = alarms.alarm(kind)
    if not alarm.active:
        return []
    if remaining:
        return [lifecycle.updated(alarm, alarm.priority, remaining)]
    return [lifecycle.ended(alarm, int(fleet.silence.last_ms[asset_id]))]


def _drop_from_gravest(alarms: AssetAlarms, sensor: str) -> None:
    """What an alarm will say once it is over must not blame an ignored sensor either."""
    for kind, gravest in list(alarms.gravest.items()):
        if _named(gravest)[:1] == [sensor]:
            del alarms.gravest[kind]
        elif remaining := _without(sensor, kind, gravest):
            alarms.gravest[kind] = remaining


def _named(explanation: Explanation) -> list[str]:
    return [deviation.sensor for deviation in explanation.sensors]


def _without(sensor: str, kind: Kind, explanation: Explanation) -> Explanation | None:
    """What is left of an explanation once a sensor is taken from it, if anything."""
    others = tuple(deviation for deviation in explanation.sensors if deviation.sensor != sensor)
    return worded(kind, explanation.model_copy(update={"sensors": others})) if others else None
