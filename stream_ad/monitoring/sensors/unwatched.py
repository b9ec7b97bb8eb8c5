"""The sensors that an asset's model does not watch, or whose gap is accepted. Every entry of its journal lists them."""

import numpy as np

from stream_ad.alarms.findings import SensorRemark
from stream_ad.alarms.journal import LISTED_SENSORS
from stream_ad.monitoring.fleet import Fleet
from stream_ad.monitoring.input.presence import ACCEPTED, PRESENT, RETURNED
from stream_ad.wording import listed


def unwatched_sensors(fleet: Fleet, asset_id: int, time_ms: int | None = None) -> tuple[str, ...]:
    """Those that it has named by the row of a time, or else by now. None while it has no model."""
    if not fleet.models.watched_counts[asset_id]:
        return ()
    names = fleet.assets.sensors[asset_id]
    mapped = fleet.assets.old_names(asset_id)
    records = fleet.presence.of(asset_id)
    is_named = True if time_ms is None else (records["named_ms"] <= time_ms) | (records["values"] > 0)
    columns = np.flatnonzero(is_named & (~records["watched"] | (records["state"] == ACCEPTED)))
    return tuple(names[column] for column in columns if names[column] not in mapped)[:LISTED_SENSORS]


def remark_on_sensors(fleet: Fleet, asset_id: int, time_ms: int) -> SensorRemark | None:
    """What the journal says of the unwatched sensors that have just given their first value, or have ended a gap."""
    records, names = fleet.presence.of(asset_id), fleet.assets.sensors[asset_id]
    notes = []
    is_new = (records["values"] == 1) & (records["gap"] == 0) & ~records["watched"]
    if fleet.models.watched_counts[asset_id] and is_new.any():
        notes.append(_not_watched(fleet, asset_id, listed(names[column] for column in np.flatnonzero(is_new))))
    if len(returned := np.flatnonzero(records["state"] == RETURNED)):
        records["state"][returned] = PRESENT
        notes.append(f"the accepted gap of {listed(names[column] for column in returned)} is over")
    return SensorRemark("; ".join(notes), unwatched_sensors(fleet, asset_id, time_ms)) if notes else None


def _not_watched(fleet: Fleet, asset_id: int, sensors: str) -> str:
    if fleet.orders.is_settled(asset_id):
        return f"the model does not watch {sensors}; train one that does"
    warm_up = fleet.assets.settings[asset_id].warmup_in_words
    return f"the model does not watch {sensors} yet; one that does is learnt from {warm_up}"
