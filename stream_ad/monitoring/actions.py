"""Operators' commands: on an asset's alarms, and on what it has learnt."""

from stream_ad.alarms import lifecycle
from stream_ad.alarms.commands import NO_SUCH_ASSET, Command, Kind
from stream_ad.alarms.findings import Finding
from stream_ad.alarms.lifecycle import NotApplicable
from stream_ad.alarms.asset_alarms import KINDS, AssetAlarms
from stream_ad.alarms.records import Alarm, Explanation, Transition
from stream_ad.alarms.sentences import worded
from stream_ad.monitoring.asset import WarmUp
from stream_ad.monitoring.commissioning import outdated
from stream_ad.monitoring.fleet import Fleet
from stream_ad.results import Status

LEARNT_KINDS: tuple[Kind, ...] = ("anomaly", "stuck_sensor", "drifted_baseline")


def apply(fleet: Fleet, command: Command, clock_ms: int) -> list[Transition]:
    number = fleet.numbers.get(command.asset)
    if number is None:
        panel = AssetAlarms(asset=command.asset)
        return [panel.record(panel.alarm(command.kind), "refused", clock_ms, command, NO_SUCH_ASSET)]
    panel = fleet.occupant(number).panel
    if not panel.is_new(command):
        return []
    transitions = panel.expire_shelves(clock_ms)
    try:
        transitions += _carry_out(fleet, number, command, clock_ms)
    except NotApplicable as reason:
        transitions.append(panel.record(panel.alarm(command.kind), "refused", clock_ms, command, str(reason)))
    fleet.mirror(number)
    if command.action == "retire" and transitions[-1].event == "applied":
        fleet.dismiss(number)
    return transitions


def _carry_out(fleet: Fleet, number: int, command: Command, clock_ms: int) -> list[Transition]:
    panel = fleet.occupant(number).panel
    if verdict := panel.judge_earlier(command, clock_ms):
        return [verdict]
    alarms = {alarm.kind: alarm for alarm in panel.after(command, clock_ms)}
    alarms |= {alarm.kind: alarm for alarm in _teach(fleet, number, command)}
    changed = [alarm for alarm in alarms.values() if alarm.kind == command.kind or alarm != panel.alarm(alarm.kind)]
    return [panel.record(alarm, "applied", clock_ms, command) for alarm in changed]


def _teach(fleet: Fleet, number: int, command: Command) -> list[Alarm]:
    """Carry out a command that changes what is learnt or watched, and return the alarms that it ends or changes."""
    asset = fleet.occupant(number)
    panel, ended = asset.panel, tuple[Kind, ...]()
    match command.action:
        case "accept":
            _accept(fleet, number, command.kind)
            ended = (command.kind,)
        case "undo_accept":
            if asset.before_accept is None:
                raise NotApplicable("there is no acceptance to undo")
            cohort, slot = fleet.load_model(number, asset.before_accept)
            cohort.reopen(slot)
            asset.before_accept, ended = None, LEARNT_KINDS
            asset.warmup = WarmUp() if outdated(fleet, number) else None
        case "ignore_sensor":
            return _ignore(fleet, number, command.sensor or "")
        case "watch_sensor":
            if command.sensor not in panel.ignored_sensors:
                raise NotApplicable(f"{command.sensor!r} is not out of monitoring")
            panel.ignored_sensors = tuple(sensor for sensor in panel.ignored_sensors if sensor != command.sensor)
        case "relearn":
            fleet.unseat(number)
            fleet.clocks.status[number] = Status.warming_up
            asset.warmup, asset.before_accept, asset.unannounced, ended = WarmUp(), None, {}, LEARNT_KINDS
        case "retire":
            return [lifecycle.retired(panel.alarm(kind), int(fleet.clocks.last_ms[number])) for kind in KINDS]
    panel.can_undo_accept = asset.before_accept is not None
    return [lifecycle.ended(panel.alarm(kind), int(fleet.clocks.last_ms[number])) for kind in ended]


def _accept(fleet: Fleet, number: int, kind: Kind) -> None:
    asset, place = fleet.occupant(number), fleet.place(number)
    if kind == "no_data":
        raise NotApplicable("silence cannot be accepted as normal; take the asset out of service, or retire it")
    if place is None or not asset.panel.alarm(kind).active:
        raise NotApplicable("the condition is not active, so there is nothing to accept")
    cohort, slot = place
    asset.before_accept = fleet.save_model(number)
    if kind == "anomaly":
        cohort.accept(slot)
    elif kind == "drifted_baseline":
        cohort.recommission(slot)
    else:
        cohort.instruments.allow_rest(slot, cohort.instruments.stuck[slot].copy())


def _ignore(fleet: Fleet, number: int, sensor: str) -> list[Alarm]:
    """Take a sensor out of monitoring, and out of the active alarms. One that had no other cause ends."""
    asset, place = fleet.occupant(number), fleet.place(number)
    panel = asset.panel
    if sensor not in asset.sensors:
        raise NotApplicable(f"the asset has no sensor called {sensor!r}")
    panel.ignored_sensors = tuple(each for each in asset.sensors if each in (*panel.ignored_sensors, sensor))
    if place is None or sensor not in place[0].occupant(place[1]):
        return []
    cohort, slot = place
    cohort.ignore(slot, cohort.occupant(slot).index(sensor))
    _forget_at_its_worst(panel, sensor)
    alarms = []
    for kind in LEARNT_KINDS:
        alarm, held = panel.alarm(kind), asset.unannounced.get(kind)
        before = (held or alarm).explanation
        if sensor not in _named(before):
            continue
        led_an_anomaly = kind == "anomaly" and sensor == _named(before)[0]
        remaining = cohort.reconsider(slot) if led_an_anomaly else _without(sensor, kind, before)
        if kind == "drifted_baseline" and not remaining:
            cohort.drifted[slot] = False
        if held:
            asset.unannounced[kind] = held._replace(explanation=remaining) if remaining else Finding(kind, "cleared")
        if alarm.active and remaining:
            alarms.append(lifecycle.updated(alarm, alarm.priority, remaining))
        elif alarm.active:
            alarms.append(lifecycle.ended(alarm, int(fleet.clocks.last_ms[number])))
    return alarms


def _forget_at_its_worst(panel: AssetAlarms, sensor: str) -> None:
    """What an alarm will say once it is over must not blame the sensor either."""
    for kind, gravest in list(panel.gravest.items()):
        if _named(gravest)[:1] == [sensor]:
            del panel.gravest[kind]
        elif remaining := _without(sensor, kind, gravest):
            panel.gravest[kind] = remaining


def _named(explanation: Explanation) -> list[str]:
    return [deviation.sensor for deviation in explanation.sensors]


def _without(sensor: str, kind: Kind, explanation: Explanation) -> Explanation | None:
    """What is left of an explanation once a sensor is taken from it, if anything."""
    others = tuple(deviation for deviation in explanation.sensors if deviation.sensor != sensor)
    return worded(kind, explanation.model_copy(update={"sensors": others})) if others else None
