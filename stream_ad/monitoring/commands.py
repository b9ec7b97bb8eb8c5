"""Operators' commands: on an asset's alarms, and on what it has learnt."""

from stream_ad.alarms import lifecycle
from stream_ad.alarms.asset_alarms import AssetAlarms
from stream_ad.alarms.commands import MODEL_KINDS, NO_SUCH_ASSET, Command, Kind
from stream_ad.alarms.lifecycle import NotApplicable
from stream_ad.alarms.records import Alarm, Transition
from stream_ad.monitoring.cohorts import corrections
from stream_ad.monitoring.cohorts.saved_model import save_model
from stream_ad.monitoring.earlier_models import bring_back
from stream_ad.monitoring.fleet import Fleet
from stream_ad.monitoring.learning.warm_up import WarmUp
from stream_ad.monitoring.sensors.commands import ignore_sensor, map_sensor, unmap_sensor, watch_sensor
from stream_ad.monitoring.sensors.missing import accept_gaps
from stream_ad.monitoring.sensors.unwatched import unwatched_sensors
from stream_ad.results import Status

_NOT_OF_THE_MODEL: tuple[Kind, ...] = ("clock", "missing_sensor")  # accepting these teaches the model nothing
_CANNOT_BE_ACCEPTED: dict[Kind, str] = {
    "no_data": "silence cannot be accepted as normal; take the asset out of service, or retire it",
    "failed_learner": "a failed learner cannot be accepted as normal; mend it or remove it from monitor.learners",
    "limit": "a reading beyond its limit cannot be accepted as normal; change the limit, or shelve the alarm",
    "changed_period": "a changed period needs no acceptance; the notice ends with a model for the new period",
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
    alarms.unwatched_sensors = unwatched_sensors(fleet, asset_id)
    changed = [alarm for alarm in after.values() if alarm.kind == command.kind or alarm != alarms.alarm(alarm.kind)]
    return [alarms.record(alarm, "applied", clock_ms, command) for alarm in changed]


def _change_monitoring(fleet: Fleet, asset_id: int, alarms: AssetAlarms, command: Command) -> list[Alarm]:
    """Carry out a command that changes what is learnt or watched, and return the alarms that it ends or changes."""
    last_ms = int(fleet.silence.last_ms[asset_id])
    ended: tuple[Kind, ...] = ()
    learns = command.action == "relearn" or (command.action == "accept" and command.kind not in _NOT_OF_THE_MODEL)
    if learns and fleet.orders.frozen[asset_id]:
        raise NotApplicable(
            "the model is frozen, and learns nothing; an engineer can set frozen = false, or deploy another"
        )
    match command.action:
        case "accept" if command.kind == "clock":
            _accept_clock(fleet, asset_id, alarms.alarm("clock"))
        case "accept":
            _accept(fleet, asset_id, alarms.alarm(command.kind))
            ended = (command.kind,)
        case "undo_accept":
            ended = _undo_accept(fleet, asset_id, alarms)
        case "ignore_sensor":
            return ignore_sensor(fleet, asset_id, alarms, command.sensor or "")
        case "watch_sensor":
            watch_sensor(alarms, command.sensor or "")
        case "map_sensor":
            return map_sensor(fleet, asset_id, alarms, command.sensor or "", command.new_name or "")
        case "unmap_sensor":
            return unmap_sensor(fleet, asset_id, alarms, command.sensor or "")
        case "relearn":
            _relearn(fleet, asset_id)
            fleet.screening.vouch_for_clock(asset_id)
            alarms.unannounced = {kind: each for kind, each in alarms.unannounced.items() if kind == "missing_sensor"}
            ended = MODEL_KINDS
        case "retire":
            return [lifecycle.retired(alarms.alarm(kind), last_ms) for kind in alarms.kinds()]
    alarms.can_undo_accept = fleet.before_accept.get(asset_id) is not None
    return [lifecycle.ended(alarms.alarm(kind), last_ms) for kind in ended]


def _accept_clock(fleet: Fleet, asset_id: int, alarm: Alarm) -> None:
    trouble = alarm.explanation.clock
    if not (trouble and fleet.screening.losses.blind[asset_id]):
        raise NotApplicable("no readings are being set aside, so there is nothing to accept")
    if trouble.kind not in ("late", "ahead"):
        raise NotApplicable("no model can follow such times; mend the asset's clock")
    fleet.screening.vouch_for_clock(asset_id)


def _accept(fleet: Fleet, asset_id: int, alarm: Alarm) -> None:
    if alarm.kind in _CANNOT_BE_ACCEPTED:
        raise NotApplicable(_CANNOT_BE_ACCEPTED[alarm.kind])
    place = fleet.models.find(asset_id)
    if alarm.kind == "missing_sensor" and alarm.active:
        accept_gaps(fleet, asset_id)
        return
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
        fleet.stuck_left_out[asset_id] = None


def _undo_accept(fleet: Fleet, asset_id: int, alarms: AssetAlarms) -> tuple[Kind, ...]:
    """Bring back the former model, and return the kinds of alarm that end with the present one."""
    model = fleet.before_accept.get(asset_id)
    if model is None:
        raise NotApplicable("there is no acceptance to undo")
    orders = fleet.orders.of(asset_id)
    _note_deployed_model(fleet, asset_id, watching=orders.model or orders.relearnt)
    fleet.before_accept[asset_id] = None
    return bring_back(fleet, asset_id, alarms, model)


def _relearn(fleet: Fleet, asset_id: int) -> None:
    """Begin a warm-up, beside the model if there is one. A second `relearn` within it is undone with the first."""
    fleet.warm_ups[asset_id] = WarmUp()
    fleet.before_loss[asset_id] = fleet.stuck_left_out[asset_id] = None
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
