"""An operator maps a tag's new name to its old one. The sensor keeps the old name, and all that goes with it."""

import numpy as np

from stream_ad.alarms.asset_alarms import AssetAlarms
from stream_ad.alarms.lifecycle import NotApplicable
from stream_ad.arrays import Floats
from stream_ad.monitoring.cohorts.saved_model import SavedModel, with_columns
from stream_ad.monitoring.fleet import Fleet
from stream_ad.monitoring.input.absent_sensors import advice_on_absent
from stream_ad.monitoring.input.presence import ACCEPTED, PRESENT, RECORD
from stream_ad.monitoring.learning.warm_up import WarmUp
from stream_ad.monitoring.sensors.columns import change_models, change_rows, columns_in_use, drop_columns
from stream_ad.monitoring.sensors.likely_renames import newcomers


def check_mapping(fleet: Fleet, asset_id: int, alarms: AssetAlarms, old_name: str, new_name: str) -> None:
    """Raise `NotApplicable` unless the one name can have taken the other's place."""
    names, records = fleet.assets.sensors[asset_id], fleet.presence.of(asset_id)
    for name in (old_name, new_name):
        if mapped_to := fleet.assets.old_names(asset_id).get(name):
            raise NotApplicable(f"{name!r} is mapped to {mapped_to!r} already; use that name, or undo the mapping")
        if name not in names:
            raise NotApplicable(f"the asset has no sensor called {name!r}{advice_on_absent(name, names)}")
    if old_name == new_name:
        raise NotApplicable("the new name must differ from the old one")
    if new_name in alarms.renamed_sensors:
        raise NotApplicable(f"{alarms.renamed_sensors[new_name]!r} is mapped to {new_name!r}; undo that first")
    if new_name in alarms.ignored_sensors:
        raise NotApplicable(f"{new_name!r} is out of monitoring; watch it again first")

    old, new = names.index(old_name), names.index(new_name)
    if not (records["values"][new] or fleet.stops.off[asset_id]):  # the values of a stop are not followed
        raise NotApplicable(f"{new_name!r} has had no value yet")
    has_stopped = records["gap"][old] > records["gap"][new] or not records["values"][old]
    if not (has_stopped or old_name in alarms.ignored_sensors or _is_stuck(fleet, asset_id, old_name)):
        raise NotApplicable(f"{old_name!r} still has values, so {new_name!r} has not taken its place")
    has_stopped_since_ms = records["since_ms"][old] if has_stopped else 0
    if records["watched"][new] and not newcomers(records, has_stopped_since_ms)[new]:
        raise NotApplicable(f"{new_name!r} has been reporting beside {old_name!r}, and is watched as another sensor")


def model_that_knew(fleet: Fleet, asset_id: int, sensor: str) -> SavedModel | None:
    """The model that last watched a missing sensor, if the asset has since learnt one without it."""
    column = fleet.assets.sensors[asset_id].index(sensor)
    kept = fleet.before_loss.get(asset_id)
    if kept is None or fleet.presence.of(asset_id)["watched"][column] or fleet.orders.is_settled(asset_id):
        return None
    return kept if column in kept.columns else None


def map_sensor(fleet: Fleet, asset_id: int, alarms: AssetAlarms, old_name: str, new_name: str) -> None:
    """Take the new name's readings for the old one's from now on. The mapping must have been checked."""
    names = fleet.assets.sensors[asset_id]
    old, new = names.index(old_name), names.index(new_name)
    alarms.renamed_sensors = alarms.renamed_sensors | {old_name: new_name}
    fleet.follow_orders(asset_id, fleet.orders.of(asset_id))
    if unit := fleet.described.stated_units(asset_id).get(new_name):
        fleet.described.state_units(asset_id, {old_name: unit})
    _continue_record(fleet, asset_id, old, new)
    if (warm_up := fleet.warm_ups.get(asset_id)) and not warm_up.required:
        fleet.warm_ups[asset_id] = None  # it may be for the new name alone. Any other new sensor begins another
    change_rows(fleet, asset_id, lambda values: _merged(values, old, new))
    change_models(fleet, asset_id, lambda model: _under_the_old_name(model, old, new))

    if new not in columns_in_use(fleet, asset_id):
        drop_columns(fleet, asset_id, [new])
    elif fleet.presence.of(asset_id)["watched"][new] and not fleet.orders.is_settled(asset_id):
        fleet.warm_ups[asset_id] = WarmUp()  # the model has a part of its history under each name


def unmap_sensor(fleet: Fleet, asset_id: int, alarms: AssetAlarms, old_name: str) -> None:
    """Take the new name for a sensor of its own again."""
    if old_name not in alarms.renamed_sensors:
        raise NotApplicable(f"no name is mapped to {old_name!r}")
    alarms.renamed_sensors = {old: new for old, new in alarms.renamed_sensors.items() if old != old_name}
    fleet.follow_orders(asset_id, fleet.orders.of(asset_id))
    change_models(fleet, asset_id, lambda model: model)  # which gives the model the settings that hold now
    column = fleet.assets.sensors[asset_id].index(old_name)
    if warm_up := fleet.warm_ups.get(asset_id):
        warm_up.values[:, column : column + 1] = np.nan  # they may be another sensor's


def _is_stuck(fleet: Fleet, asset_id: int, sensor: str) -> bool:
    """A gateway may go on sending the last value of a tag that is gone."""
    if sensor in (fleet.stuck_left_out.get(asset_id) or ()):
        return True
    place = fleet.models.find(asset_id)
    if place is None or sensor not in place.member.sensors:
        return False
    return bool(place.cohort.instruments.stuck[place.slot, place.member.sensors.index(sensor)])


def _continue_record(fleet: Fleet, asset_id: int, old: int, new: int) -> None:
    """The sensor keeps its habit, and has the new name's latest value. No more values come under that one."""
    records = fleet.presence.of(asset_id)
    for field in ("last", "gap", "since_ms"):
        records[field][old] = records[field][new]
    for field in ("values", "longest", "habit"):
        records[field][old] = records[field][[old, new]].max()
    records["state"][old] = PRESENT
    records["steady_rows"][old] = 0
    is_watched = records["watched"][new]
    records[new] = np.zeros((), RECORD)
    records["state"][new] = ACCEPTED
    records["watched"][new] = is_watched


def _merged(values: Floats, old: int, new: int) -> Floats:
    values[:, old] = np.where(np.isnan(values[:, new]), values[:, old], values[:, new])
    values[:, new] = np.nan
    return values


def _under_the_old_name(model: SavedModel, old: int, new: int) -> SavedModel:
    """A model that has learnt the sensor under its new name alone goes on with it."""
    return model if old in model.columns else with_columns(model, np.where(model.columns == new, old, model.columns))
