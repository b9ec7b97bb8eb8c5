"""What becomes of a model that an engineer has chosen, when its asset's rows are not what it expects."""

import numpy as np

from stream_ad.arrays import Floats, Integers
from stream_ad.monitoring.alarming.announcing import Remarks
from stream_ad.monitoring.cohorts.resuming import date_before
from stream_ad.monitoring.fleet import Fleet
from stream_ad.monitoring.learning.warm_up import WarmUp
from stream_ad.wording import listed


def meet_first_row(fleet: Fleet, asset_id: int, time_ms: int, values: Floats) -> str | None:
    """Show a model that was put in place the asset's next `[sensor]`. Returns a remark if it is taken out again.

    That happens if it was deployed before the asset reported, and proves to be for other sensors. It would be blind.
    """
    place = fleet.models.find(asset_id)
    has_values = np.isfinite(values[: fleet.assets.widths[asset_id]])
    orders = fleet.orders.of(asset_id)
    fleet.orders.undated[asset_id] = False
    if place is None:
        return None
    only_others = has_values.any() and not has_values[place.cohort.conditioner.watched.of(place.slot)].any()
    if not (orders.unchecked and only_others):
        fleet.orders.put(asset_id, orders.model_copy(update={"unchecked": False}))
        date_before(*place, first_ms=time_ms)
        return None

    fleet.models.remove(asset_id)
    fleet.warm_ups[asset_id] = WarmUp()
    fleet.follow_orders(asset_id, orders.model_copy(update={"model": "", "unchecked": False}))
    reported = [
        sensor for sensor, has_value in zip(fleet.assets.sensors[asset_id], has_values, strict=True) if has_value
    ]
    return f"model {orders.model} is for other sensors than {listed(reported)}; it is taken out, and a warm-up begins"


def remarks_on_unwatched(fleet: Fleet, asset_id: int, rows: Integers, values: Floats) -> Remarks:
    """The first values, among some rows of a batch, of sensors that a settled model is not going to watch."""
    place = fleet.models.find(asset_id)
    if place is None:
        return []
    reported, told = fleet.assets.sensors[asset_id], int(fleet.orders.sensors_told[asset_id])
    remarks = []
    while (has_value := np.isfinite(values[rows, told : len(reported)])).any():
        first = int(has_value.any(1).argmax())
        until = told + int(np.flatnonzero(has_value[first])[-1]) + 1
        if unwatched := [sensor for sensor in reported[told:until] if sensor not in place.member.sensors]:
            remarks.append((int(rows[first]), f"the model does not watch {listed(unwatched)}; train one that does"))
        told = until
    fleet.orders.sensors_told[asset_id] = told
    return remarks
