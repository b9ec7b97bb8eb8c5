"""Restores a snapshot. A model keeps the settings that it was fitted with, and takes the present ones for the rest."""

from contextlib import suppress
from typing import NamedTuple

from stream_ad.alarms.commands import MODEL_KINDS
from stream_ad.alarms.findings import Finding
from stream_ad.errors import StreamAdError
from stream_ad.monitoring.cohorts.saved_model import SavedModel
from stream_ad.monitoring.fleet import Fleet
from stream_ad.monitoring.input.reordering import WaitingRows
from stream_ad.monitoring.learning.warm_up import WarmUp
from stream_ad.monitoring.orders import NO_ORDERS, BeforeDeployment, Orders, may_load
from stream_ad.monitoring.snapshots.entries import WAITING_PART, WARM_UP_PART, AssetEntry, ModelEntry, StackPlace
from stream_ad.monitoring.snapshots.upgrading import ModelUpgrader, upgrade_part
from stream_ad.results import Status
from stream_ad.settings.changes import with_changes
from stream_ad.settings.monitor import MonitorSettings
from stream_ad.state import parts
from stream_ad.state.snapshot_file import Stack, one_asset, unpack


class CheckedAsset(NamedTuple):
    """An asset of a snapshot, read and found fit to load."""

    entry: AssetEntry
    fleet_parts: Stack
    waiting: WaitingRows | None
    warm_up: WarmUp | None
    model: SavedModel | None  # None also if the stored one has a plug-in that is no longer named
    before_accept: SavedModel | None
    before_loss: SavedModel | None
    orders: Orders
    before_deployment: BeforeDeployment | None
    dropped_orders: str | None  # why some are not followed any more


def restore_snapshot(fleet: Fleet, snapshot: bytes) -> list[str]:
    """Add or replace a snapshot's assets, and return a note for each that must learn again.

    Everything is read and checked before the first asset is touched.
    """
    entries, stacks = unpack(snapshot)
    upgrader = ModelUpgrader(fleet.models.tools)
    checked = [_check(fleet, AssetEntry.model_validate(entry), stacks, upgrader) for entry in entries]
    notes = []
    for asset in checked:
        asset_id = _load(fleet, asset)
        for note in filter(None, (asset.dropped_orders, _learn_again_if_needed(fleet, asset_id, asset, upgrader))):
            notes.append(f"{asset.entry.alarms.asset}: {note}")
    return notes


def _check(fleet: Fleet, entry: AssetEntry, stacks: list[Stack], upgrader: ModelUpgrader) -> CheckedAsset:
    settings = fleet.assets.configuration.for_asset(entry.alarms.asset)

    def stored(at: StackPlace) -> Stack:
        return one_asset(stacks[at.stack], at.place)

    def model(of: ModelEntry | None) -> SavedModel | None:
        return upgrader.upgrade(of, stored(of.at), settings) if of else None

    own = stored(entry.at)
    fleet_parts = {name: upgrade_part(name, part, own[name]) for name, part in fleet.saved_parts.items() if name in own}
    waiting = WaitingRows(**stored(entry.waiting_at)[WAITING_PART].arrays) if entry.waiting_at else None
    warm_up = None
    if entry.warm_up_at:
        gathered = stored(entry.warm_up_at)[WARM_UP_PART].arrays
        warm_up = WarmUp(entry.warm_up_wanted, len(gathered["times_ms"]), gathered["times_ms"], gathered["values"])
        warm_up.left_out = entry.warm_up_left_out
        warm_up.calm_rows = entry.warm_up_calm_rows
    before = None
    if entry.orders_before_deployment:
        former_orders, _ = _orders_that_hold(entry.orders_before_deployment, settings)
        before = BeforeDeployment(former_orders, model(entry.model_before_deployment))
    orders, dropped = _orders_that_hold(entry.orders or NO_ORDERS, settings)
    watching = model(entry.model)
    if watching is None:
        orders = orders.model_copy(update={"model": ""})
    before_accept, before_loss = model(entry.before_accept), model(entry.before_loss)
    return CheckedAsset(
        entry, fleet_parts, waiting, warm_up, watching, before_accept, before_loss, orders, before, dropped
    )


def _orders_that_hold(orders: Orders, configured: MonitorSettings) -> tuple[Orders, str | None]:
    """The orders without what the present configuration rules out, and the reason if it rules out any."""
    if orders.card and not may_load(orders.card, configured):
        return Orders(changes=orders.changes), None  # its model is lost with the plug-in, which has its own note
    try:
        orders.settings(configured)
    except StreamAdError as error:
        return _without_clashes(orders, configured), f"a live change is dropped, for a {error}"
    return orders, None


def _without_clashes(orders: Orders, configured: MonitorSettings) -> Orders:
    """Only a sensor's limits can clash with the configuration's, so each sensor's changes are tried in turn."""
    holding = orders.model_copy(update={"changes": with_changes(orders.changes, {"sensors": None})})
    for sensor, keys in orders.changes.get("sensors", {}).items():
        for tried in (keys, keys | {"high": None, "low": None}):
            more = holding.model_copy(update={"changes": with_changes(holding.changes, {"sensors": {sensor: tried}})})
            with suppress(StreamAdError):
                more.settings(configured)
                holding = more
                break
    return holding


def _load(fleet: Fleet, asset: CheckedAsset) -> int:
    """Put an asset in the fleet, in place of any of its name, and return its id."""
    name = asset.entry.alarms.asset
    if name in fleet.assets.ids:
        fleet.remove(fleet.assets.ids[name])
    asset_id = fleet.assets.admit(name)
    fleet.assets.set_sensors(asset_id, asset.entry.sensors)
    fleet.alarms.put(asset_id, asset.entry.alarms)
    fleet.before_deployment[asset_id] = asset.before_deployment
    fleet.follow_orders(asset_id, asset.orders)
    fleet.orders.mark_undated(asset_id, asset.entry.undated)
    fleet.presence.load(asset_id, asset.entry.presence)
    fleet.stuck_left_out[asset_id] = asset.entry.stuck_left_out if asset.model else None
    fleet.before_loss[asset_id] = asset.before_loss
    fleet.described.state_units(asset_id, asset.entry.units)
    fleet.named_states.load(asset_id, asset.entry.states)
    fleet.plain_limits[asset_id] = asset.entry.breaches
    for part_name, saved in asset.fleet_parts.items():
        parts.load(fleet.saved_parts[part_name], asset_id, saved.arrays)
    fleet.waiting_rows[asset_id] = asset.waiting
    fleet.warm_ups[asset_id] = asset.warm_up
    fleet.before_accept[asset_id] = asset.before_accept
    if asset.model:
        fleet.install(asset_id, asset.model)
    return asset_id


def _learn_again_if_needed(fleet: Fleet, asset_id: int, asset: CheckedAsset, upgrader: ModelUpgrader) -> str | None:
    """Begin a warm-up if the stored model is not what the settings ask for, and say why."""
    if asset.entry.model and not asset.model:
        fleet.warm_ups[asset_id] = WarmUp()
        fleet.statuses.latest[asset_id] = Status.warming_up
        with fleet.alarms.editing(asset_id) as alarms:
            alarms.unannounced = {kind: Finding(kind, "cleared") for kind in MODEL_KINDS}
        return "a plug-in learner has been removed, so it warms up again"
    if not asset.model or asset.model.spec.borrowed:
        return None

    if changed := fleet.outdated(asset_id, asset.model.spec):
        cause, meanwhile = f"the setting of {', '.join(changed)} has changed", "the former one watches"
    elif lacking := upgrader.lacking(asset.model):
        cause, meanwhile = f"the snapshot has no usable state for {', '.join(lacking)}", "the other learners watch"
    else:
        return None
    warm_up = fleet.warm_ups[asset_id] = asset.warm_up or WarmUp()
    warm_up.required = True
    length = fleet.assets.settings[asset_id].warmup
    rows = f"{length} healthy rows" if isinstance(length, int) else f"{length} of healthy rows"
    return f"{cause}, so its model is learnt again from {rows}; {meanwhile} until then"
