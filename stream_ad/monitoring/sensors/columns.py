"""Takes sensors out of an asset, which renumbers the columns in all that is kept of it."""

from collections.abc import Callable, Collection

import numpy as np

from stream_ad.arrays import Floats
from stream_ad.monitoring.cohorts.saved_model import SavedModel, save_model, with_columns
from stream_ad.monitoring.fleet import Fleet
from stream_ad.monitoring.sensors.left_out import release


def columns_in_use(fleet: Fleet, asset_id: int) -> set[int]:
    """Those that the asset's model watches, or one that a command could bring back."""
    before_deployment = fleet.before_deployment.get(asset_id)
    stored = (
        fleet.before_accept.get(asset_id),
        fleet.before_loss.get(asset_id),
        before_deployment and before_deployment.model,
    )
    in_stored = {column for model in stored if model for column in model.columns.tolist()}
    return in_stored | set(np.flatnonzero(fleet.presence.of(asset_id)["watched"]).tolist())


def change_models(fleet: Fleet, asset_id: int, change: Callable[[SavedModel], SavedModel]) -> None:
    """Change the asset's model, and each that a command could bring back."""
    for stored in (fleet.before_accept, fleet.before_loss):
        if model := stored.get(asset_id):
            stored[asset_id] = change(model)
    if (before := fleet.before_deployment.get(asset_id)) and before.model:
        fleet.before_deployment[asset_id] = before._replace(model=change(before.model))
    if place := fleet.models.find(asset_id):
        fleet.install(asset_id, change(save_model(*place)))


def change_rows(fleet: Fleet, asset_id: int, change: Callable[[Floats], Floats]) -> None:
    """Change the `[row, sensor]` that the asset has gathered or that wait. `change` gets a copy with all columns."""
    width = fleet.assets.widths[asset_id]

    def changed(values: Floats) -> Floats:
        lacking = max(width - values.shape[1], 0)
        return change(np.pad(values[:, :width], ((0, 0), (0, lacking)), constant_values=np.nan))

    if (warm_up := fleet.warm_ups.get(asset_id)) and warm_up.rows:
        warm_up.values = changed(warm_up.values[: warm_up.rows])
    elif warm_up:
        warm_up.values = np.zeros((0, 0))
    if waiting := fleet.waiting_rows.get(asset_id):
        fleet.waiting_rows[asset_id] = waiting._replace(values=changed(waiting.values))


def drop_columns(fleet: Fleet, asset_id: int, dropped: Collection[int]) -> None:
    """Forget sensors that are not among the `columns_in_use`, nor in any alarm but `missing_sensor`."""
    names = fleet.assets.sensors[asset_id]
    kept = np.delete(np.arange(len(names)), list(dropped))
    release(fleet, asset_id, (names[column] for column in dropped))
    change_rows(fleet, asset_id, lambda values: np.ascontiguousarray(values[:, kept]))
    records = fleet.presence.of(asset_id)[kept]

    fleet.assets.set_sensors(asset_id, tuple(names[column] for column in kept))
    fleet.presence.of(asset_id)[:] = records
    fleet.described.keep_units(asset_id, fleet.assets.sensors[asset_id])
    fleet.follow_orders(asset_id, fleet.orders.of(asset_id))  # which has each sensor's settings looked up anew
    change_models(fleet, asset_id, lambda model: with_columns(model, kept.searchsorted(model.columns)))
