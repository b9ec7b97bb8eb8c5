"""Carries out or refuses an engineer's command, and enters it in the journal."""

from collections.abc import Callable
from typing import NamedTuple

from stream_ad.alarms import lifecycle
from stream_ad.alarms.asset_alarms import AssetAlarms
from stream_ad.alarms.commands import MODEL_KINDS, NO_SUCH_ASSET, Command
from stream_ad.alarms.records import Transition
from stream_ad.errors import StreamAdError
from stream_ad.monitoring.engineering import deploying, exporting, reconfiguring
from stream_ad.monitoring.fleet import Fleet
from stream_ad.monitoring.models.cards import ModelCard
from stream_ad.monitoring.models.journalled_cards import journalled_card
from stream_ad.monitoring.sensors.unwatched import unwatched_sensors


class Deed(NamedTuple):
    """A command that has been checked."""

    do: Callable[[int], str]  # does its work on the asset of this id, and returns the journal's note
    card: ModelCard | None = None  # of the model that it deploys


def carry_out(fleet: Fleet, command: Command, clock_ms: int, model_bytes: bytes | None) -> list[Transition]:
    """A deployment, or a change for a class of assets, also admits an asset that has not reported yet."""
    asset_id = fleet.assets.ids.get(command.asset)
    if asset_id is not None and fleet.alarms.of(asset_id).has_seen(command):
        return []
    try:
        deed = _check(fleet, asset_id, command, model_bytes)
        if asset_id is None:
            asset_id = fleet.assets.admit(command.asset)
        note = deed.do(asset_id)
    except StreamAdError as reason:
        return refuse(fleet, command, clock_ms, str(reason))

    with fleet.alarms.editing(asset_id) as alarms:
        alarms.is_new(command)
        transitions = alarms.expire_shelves(clock_ms)
        alarms.can_undo_accept = fleet.before_accept.get(asset_id) is not None
        alarms.unwatched_sensors = unwatched_sensors(fleet, asset_id)
        changed = {command.kind: alarms.alarm(command.kind)}
        if command.action in ("deploy", "rollback"):  # what the former model found ends with it
            last_ms = int(fleet.silence.last_ms[asset_id])
            standing = [alarms.alarm(kind) for kind in MODEL_KINDS if alarms.alarm(kind).active]
            changed |= {alarm.kind: lifecycle.ended(alarm, last_ms) for alarm in standing}
            alarms.unannounced = {kind: each for kind, each in alarms.unannounced.items() if kind not in MODEL_KINDS}
        entries = [alarms.record(alarm, "applied", clock_ms, command, note) for alarm in changed.values()]
    if deed.card:
        entries[0] = entries[0].model_copy(update={"card": journalled_card(deed.card)})
    return transitions + entries


def refuse(fleet: Fleet, command: Command, clock_ms: int, reason: str) -> list[Transition]:
    """Enter in the journal that a command was not carried out. One that has been seen before gives no transition."""
    asset_id = fleet.assets.ids.get(command.asset)
    if asset_id is None:
        return [AssetAlarms(asset=command.asset).refuse(command, clock_ms, reason)]
    with fleet.alarms.editing(asset_id) as alarms:
        if not alarms.is_new(command):
            return []
        return [*alarms.expire_shelves(clock_ms), alarms.refuse(command, clock_ms, reason)]


def _check(fleet: Fleet, asset_id: int | None, command: Command, model_bytes: bytes | None) -> Deed:
    if asset_id is None:
        _check_admission(fleet, command)
    match command.action:
        case "deploy":
            checked = deploying.check_deployment(fleet, command, model_bytes)
            return Deed(lambda asset_id: deploying.deploy(fleet, asset_id, checked), checked.card)
        case "configure":
            orders = reconfiguring.check_configuration(fleet, command)
            return Deed(lambda asset_id: reconfiguring.configure(fleet, asset_id, orders, command.settings or {}))
        case "rollback":
            return Deed(lambda asset_id: deploying.roll_back(fleet, asset_id))
    assert asset_id is not None
    exporting.check_export(fleet, asset_id)
    return Deed(lambda _: "a copy of its model is taken")


def _check_admission(fleet: Fleet, command: Command) -> None:
    limits = fleet.assets.configuration.limits
    if not (command.action == "deploy" or (command.action == "configure" and command.pattern is not None)):
        raise StreamAdError(NO_SUCH_ASSET)
    if len(fleet.assets.ids) >= limits.assets:
        raise StreamAdError(f"there are {limits.assets} assets already (limits.assets)")
    if not 0 < len(command.asset) <= limits.name_length:
        raise StreamAdError(f"a name must have 1 to {limits.name_length} characters (limits.name_length)")
