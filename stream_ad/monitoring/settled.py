"""What becomes of a model that an engineer has chosen, when its asset's rows are not what it expects."""

import numpy as np

from stream_ad.arrays import Floats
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

    fleet.uninstall(asset_id)
    fleet.warm_ups[asset_id] = WarmUp()
    fleet.follow_orders(asset_id, orders.model_copy(update={"model": "", "unchecked": False}))
    reported = [
        sensor for sensor, has_value in zip(fleet.assets.sensors[asset_id], has_values, strict=True) if has_value
    ]
    return f"model {orders.model} is for other sensors than {listed(reported)}; it is taken out, and a warm-up begins"
