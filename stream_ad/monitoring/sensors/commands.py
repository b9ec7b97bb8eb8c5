"""Operators' commands on one sensor. Each returns the alarms that it ends or changes."""

from stream_ad.alarms import lifecycle
from stream_ad.alarms.asset_alarms import AssetAlarms
from stream_ad.alarms.commands import MODEL_KINDS, Kind
from stream_ad.alarms.findings import Finding
from stream_ad.alarms.lifecycle import NotApplicable
from stream_ad.alarms.records import Alarm, Explanation
from stream_ad.alarms.sentences import worded
from stream_ad.monitoring.alarming.describing import describe
from stream_ad.monitoring.cohorts import corrections
from stream_ad.monitoring.earlier_models import bring_back
from stream_ad.monitoring.fleet import Fleet
from stream_ad.monitoring.sensors import renaming
from stream_ad.monitoring.sensors.left_out import release
from stream_ad.monitoring.sensors.missing import forget_gap, missing_finding


def ignore_sensor(fleet: Fleet, asset_id: int, alarms: AssetAlarms, sensor: str) -> list[Alarm]:
    """Take a sensor out of monitoring, and out of the active alarms. One that had no other cause ends."""
    reported = fleet.assets.sensors[asset_id]
    if sensor not in reported:
        raise NotApplicable(f"the asset has no sensor called {sensor!r}")
    alarms.ignored_sensors = tuple(each for each in reported if each in (*alarms.ignored_sensors, sensor))
    forget_gap(fleet, asset_id, sensor)
    return _drop_from_alarms(fleet, asset_id, alarms, sensor) + _restate_missing(fleet, asset_id, alarms)


def watch_sensor(alarms: AssetAlarms, sensor: str) -> None:
    if sensor not in alarms.ignored_sensors:
        raise NotApplicable(f"{sensor!r} is not out of monitoring")
    alarms.ignored_sensors = tuple(each for each in alarms.ignored_sensors if each != sensor)


def map_sensor(fleet: Fleet, asset_id: int, alarms: AssetAlarms, old_name: str, new_name: str) -> list[Alarm]:
    """Have the model that knows a sensor watch it under its new name. What was found under that name ends."""
    renaming.check_mapping(fleet, asset_id, alarms, old_name, new_name)
    changed = _drop_from_alarms(fleet, asset_id, alarms, new_name)
    if model := renaming.model_that_knew(fleet, asset_id, old_name):
        fleet.before_loss[asset_id] = None
        for kind in bring_back(fleet, asset_id, alarms, model):
            changed += _restate(fleet, asset_id, alarms, kind, None)
    alarms.ignored_sensors = tuple(sensor for sensor in alarms.ignored_sensors if sensor != old_name)
    renaming.map_sensor(fleet, asset_id, alarms, old_name, new_name)
    return changed + _restate_missing(fleet, asset_id, alarms)


def unmap_sensor(fleet: Fleet, asset_id: int, alarms: AssetAlarms, old_name: str) -> list[Alarm]:
    """Take a mapping back. What was found under it may have been another sensor's doing, and ends."""
    renaming.unmap_sensor(fleet, asset_id, alarms, old_name)
    return _drop_from_alarms(fleet, asset_id, alarms, old_name)


def _restate_missing(fleet: Fleet, asset_id: int, alarms: AssetAlarms) -> list[Alarm]:
    finding = missing_finding(fleet, asset_id)
    if finding is None:
        return []
    remaining = describe(finding.kind, finding.explanation, fleet.described.of(fleet.assets, asset_id))
    if finding.event == "cleared":
        return _restate(fleet, asset_id, alarms, finding.kind, None)
    alarms.gravest[finding.kind] = remaining
    return _restate(fleet, asset_id, alarms, finding.kind, remaining)


def _drop_from_alarms(fleet: Fleet, asset_id: int, alarms: AssetAlarms, sensor: str) -> list[Alarm]:
    """Forget what a sensor's readings have shown, and return the alarms that this changes."""
    return _drop_from_breaches(fleet, asset_id, alarms, sensor) + _drop_from_model(fleet, asset_id, alarms, sensor)


def _drop_from_breaches(fleet: Fleet, asset_id: int, alarms: AssetAlarms, sensor: str) -> list[Alarm]:
    finding = fleet.plain_limits.ignore(asset_id, sensor)
    if finding is None:
        return []
    remaining = describe("limit", finding.explanation, fleet.described.of(fleet.assets, asset_id))
    return _restate(fleet, asset_id, alarms, "limit", None if finding.event == "cleared" else remaining)


def _drop_from_model(fleet: Fleet, asset_id: int, alarms: AssetAlarms, sensor: str) -> list[Alarm]:
    place = fleet.models.find(asset_id)
    if place is None or sensor not in (*place.member.sensors, *(fleet.stuck_left_out.get(asset_id) or ())):
        return []
    cohort, slot = place
    release(fleet, asset_id, [sensor])
    if sensor in place.member.sensors:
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
