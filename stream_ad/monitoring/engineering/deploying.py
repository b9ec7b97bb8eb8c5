"""Deployments and rollbacks. All is checked before anything changes, so after a refusal the old model goes on."""

import hashlib
import json
from typing import NamedTuple

import numpy as np

from stream_ad.alarms.commands import Command
from stream_ad.errors import StreamAdError
from stream_ad.monitoring.cohorts.resuming import resume
from stream_ad.monitoring.cohorts.saved_model import SavedModel, save_model, with_columns
from stream_ad.monitoring.engineering.suitability import check_suits
from stream_ad.monitoring.fleet import Fleet
from stream_ad.monitoring.learning.warm_up import WarmUp
from stream_ad.monitoring.models.cards import ModelCard
from stream_ad.monitoring.models.deployments import too_large
from stream_ad.monitoring.models.model_file import AssetModel, ModelFile
from stream_ad.monitoring.orders import BeforeDeployment, Orders, may_load
from stream_ad.monitoring.snapshots.packing import unpack_model
from stream_ad.results import Status
from stream_ad.settings.changes import Changes, changed
from stream_ad.settings.monitor import MonitorSettings
from stream_ad.settings.plant_facts import PLANT_FACTS, differing_keys
from stream_ad.wording import listed


class CheckedModel(NamedTuple):
    """A model that an asset can take."""

    model: SavedModel
    orders: Orders
    card: ModelCard  # whole; the orders keep only a part


def check_deployment(fleet: Fleet, command: Command, model_bytes: bytes | None) -> CheckedModel:
    """Read a deployment's model, or raise a `StreamAdError` that says why its asset cannot take it."""
    configuration = fleet.assets.configuration
    configured = configuration.for_asset(command.asset)
    deployed = _read(command, model_bytes, fleet)
    card = deployed.card
    if not may_load(card, configured):
        raise StreamAdError("the model has a plug-in learner that monitor.learners does not name for this asset")
    model = unpack_model(deployed.packed, fleet.models.tools, configured)
    if len(set(card.watched)) != model.spec.sensors:
        raise StreamAdError("the model is damaged: its card does not name its sensors")
    if model.spec.sensors > configuration.limits.sensors:
        raise StreamAdError(f"the model has more sensors than limits.sensors, {configuration.limits.sensors:,}")

    changes: Changes = {}
    if (asset_id := fleet.assets.ids.get(command.asset)) is not None:
        check_suits(fleet, asset_id, card)
        changes = _plant_facts(fleet.orders.of(asset_id).changes)
    unchecked = asset_id is None or not fleet.silence.rows[asset_id]
    brief = card.model_copy(update={"sensors": (), "notes": ()})
    in_both = {name: table for name, table in configured.sensors.items() if name in card.settings.get("sensors", ())}
    orders = Orders(model=deployed.id, unchecked=unchecked, card=brief, configured_sensors=in_both, changes=changes)
    orders.settings(configured)  # which raises if they contradict each other
    return CheckedModel(model, orders, card)


def deploy(fleet: Fleet, asset_id: int, checked: CheckedModel) -> str:
    """Have a checked model watch an asset from its next reading. Returns the journal's note."""
    model, orders, _ = checked
    assert orders.card
    before = fleet.orders.of(asset_id)
    place = fleet.models.find(asset_id)
    fleet.before_deployment[asset_id] = BeforeDeployment(before, save_model(*place) if place else None)

    if not fleet.silence.rows[asset_id]:  # its sensors, if any, are only those of another model
        fleet.assets.set_sensors(asset_id, tuple(dict.fromkeys(fleet.assets.sensors[asset_id] + orders.card.watched)))
    reported = fleet.assets.sensors[asset_id]
    columns = np.array([reported.index(sensor) for sensor in orders.card.watched])
    _put_in_place(fleet, asset_id, orders, with_columns(model, columns))
    return "; ".join(_remarks(fleet, asset_id, before, orders))


def roll_back(fleet: Fleet, asset_id: int) -> str:
    """Bring back the model and the tuning from before the latest deployment. Returns the journal's note."""
    before = fleet.before_deployment.get(asset_id)
    if before is None:
        raise StreamAdError("there is no deployment to roll back; only the latest one can be")
    outgoing = fleet.orders.of(asset_id)
    tuning = {key: value for key, value in before.orders.changes.items() if key not in PLANT_FACTS}
    orders = before.orders.model_copy(update={"changes": tuning | _plant_facts(outgoing.changes)})
    orders.settings(fleet.assets.configuration.for_asset(fleet.assets.names[asset_id]))

    fleet.before_deployment[asset_id] = None
    if before.model is None and not fleet.silence.rows[asset_id]:  # its sensors were only the model's
        fleet.assets.set_sensors(asset_id, fleet.alarms.of(asset_id).ignored_sensors)
    _put_in_place(fleet, asset_id, orders, before.model)
    if place := fleet.models.find(asset_id):
        resume(*place)
    taken_out = f"model {outgoing.model} is taken out" if outgoing.model else "the deployment is rolled back"
    if before.model is None:
        return f"{taken_out}; the asset had none before, and begins a warm-up"
    if orders.model and orders.model == outgoing.model:
        return f"model {orders.model} watches from the next reading, as it was before the latest deployment"
    returning = f"model {orders.model}" if orders.model else "the one that the asset had learnt itself"
    return f"{taken_out}, and {returning} watches from the next reading"


def _read(command: Command, model_bytes: bytes | None, fleet: Fleet) -> AssetModel:
    if model_bytes is None:
        raise StreamAdError("no model came with the deployment")
    if len(model_bytes) > fleet.assets.configuration.limits.model_bytes:
        raise StreamAdError(too_large(len(model_bytes), fleet.assets.configuration))
    if hashlib.sha256(model_bytes).hexdigest() != command.model:
        raise StreamAdError("the model is damaged: it is not the one that the command was signed for")
    models = list(ModelFile.from_bytes(model_bytes).models.values())
    if len(models) != 1:
        raise StreamAdError(f"a deployment must carry one asset's model, and not {len(models)}")
    return models[0]


def _plant_facts(changes: Changes) -> Changes:
    return {key: value for key, value in changes.items() if key in PLANT_FACTS}


def _put_in_place(fleet: Fleet, asset_id: int, orders: Orders, model: SavedModel | None) -> None:
    fleet.follow_orders(asset_id, orders)
    fleet.stops.forget_coast_down(asset_id)  # the condition may be another, and a backtest starts so too
    fleet.before_accept[asset_id] = None
    fleet.before_loss[asset_id] = fleet.stuck_left_out[asset_id] = None
    fleet.orders.mark_undated(asset_id, model is not None)
    if model is None:
        fleet.uninstall(asset_id)
        fleet.warm_ups[asset_id] = WarmUp()
        fleet.statuses.latest[asset_id] = Status.warming_up
        return
    cohort, slot = fleet.install(asset_id, model)
    needs_a_successor = cohort.cover.awaits_model[slot] or model.spec.borrowed or fleet.outdated(asset_id, model.spec)
    fleet.warm_ups[asset_id] = WarmUp() if needs_a_successor else None
    if fleet.statuses.latest[asset_id] in (Status.warming_up, Status.adopting):
        fleet.statuses.latest[asset_id] = Status.watching


def _remarks(fleet: Fleet, asset_id: int, before: Orders, orders: Orders) -> list[str]:
    """What has happened, and then all in which the asset may now differ from the model's backtest."""
    card, settings = orders.card, fleet.assets.settings[asset_id]
    assert card
    whose = "" if card.asset == fleet.assets.names[asset_id] else f" of {card.asset}"
    how = "frozen" if settings.frozen else "and goes on learning"
    remarks = [f"model {orders.model}{whose} watches from the next reading, {how}"]

    if unwatched := [sensor for sensor in fleet.assets.sensors[asset_id] if sensor not in card.watched]:
        remarks.append(f"it does not watch {listed(unwatched)}")
    if ignored := fleet.alarms.of(asset_id).ignored_sensors:
        remarks.append(f"an operator has taken {listed(ignored)} out of monitoring")
    own = card.own_settings()
    added = [_sensor_key(settings, *each) for each in differing_keys(own, settings, card.watched)]
    added += [key for key in PLANT_FACTS if key != "sensors" and getattr(own, key) != getattr(settings, key)]
    if added:
        remarks.append(f"unlike in its backtest, the asset keeps its {listed(added)}")
    configured = fleet.assets.configuration.for_asset(fleet.assets.names[asset_id])
    overruled = [
        _sensor_key(configured, sensor, key)
        for sensor, key in differing_keys(configured, settings, card.watched)
        if getattr(configured.sensor(sensor), key) is not None
    ]
    if overruled:
        remarks.append(f"the scorer's configuration no longer holds in its {listed(overruled)}")
    ended = {key: value for key, value in before.changes.items() if key not in orders.changes}
    if dropped := [key for key, value in ended.items() if changed(settings, {key: value}) != settings]:
        remarks.append(f"the live changes of {listed(dropped)} no longer hold")
    return remarks


def _sensor_key(settings: MonitorSettings, sensor: str, key: str) -> str:
    """Such as `oil.high = 90`."""
    return f"{sensor}.{key} = {json.dumps(getattr(settings.sensor(sensor), key)).removesuffix('.0')}"
