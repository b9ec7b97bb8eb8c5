"""The sensors that decide a stop are missed during it too, or the asset would seem off for good."""

import numpy as np

from stream_ad.arrays import Floats
from stream_ad.conditions import Condition
from stream_ad.monitoring.fleet import Fleet
from stream_ad.monitoring.input.off_conditions import UNKNOWN, truth
from stream_ad.monitoring.input.presence import BACK_ROWS, LEAST_ROWS, OVERDUE, PRESENT, is_missing


def take_stopped_row(fleet: Fleet, asset_id: int, time_ms: int, values: Floats) -> None:
    """Take a `[sensor]` at which a stop has been undecided for too long, or is decided again."""
    records, names = fleet.presence.of(asset_id), fleet.assets.sensors[asset_id]
    off_when = fleet.assets.settings[asset_id].off_when
    if off_when is None:
        return
    values = values[: len(names)]
    has_value = ~np.isnan(values)
    decides = np.isin(names, Condition.parse(off_when).sensors)
    if truth(off_when, names, values[None])[0] != UNKNOWN:
        back = decides & has_value & is_missing(records)
        records["state"][back] = PRESENT
        records["gap"][back] = 0
        return

    is_ignored = np.isin(names, fleet.alarms.of(asset_id).ignored_sensors)
    lost = decides & ~has_value & ~is_ignored & (records["state"] == PRESENT) & (records["named_ms"] <= time_ms)
    records["state"][lost] = OVERDUE
    records["since_ms"][lost] = time_ms
    records["gap"][lost] = np.maximum(records["gap"][lost], LEAST_ROWS)
    records["rows_to_be_back"][lost] = BACK_ROWS
    records["steady_rows"][lost] = 0

    new = has_value & ~is_ignored & (records["values"] == 0) & ~records["watched"] & (records["named_ms"] != 0)
    records["values"][new] = 1
    records["joined_ms"][new] = time_ms
    records["first"][new] = records["last"][new] = values[new]
