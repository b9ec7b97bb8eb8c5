"""Which rows have a reading beyond its sensor's limit. Thinning keeps them, so that a brief one shows on the trend."""

import numpy as np
from numpy.typing import NDArray

from stream_ad.results import Scores
from stream_ad.settings.sensors import UNDESCRIBED


def beyond_limits(scores: Scores) -> NDArray[np.bool_]:
    """[row]: whether any sensor is above its `high` or below its `low`."""
    limits: list[list[tuple[float | None, float | None]]] = []
    # Alike assets share their descriptions, and an entry of `limits`.
    known: dict[tuple[int, tuple[str, ...]], int] = {}
    entry_of_asset = []
    for asset, sensors in zip(scores.assets, scores.sensors, strict=True):
        described = scores.described.get(asset)
        entry = known.setdefault((id(described), sensors), len(limits))
        if entry == len(limits):
            columns = [(described or {}).get(name, UNDESCRIBED) for name in sensors]
            limits.append([(column.low, column.high) for column in columns])
        entry_of_asset.append(entry)
    # [entry, sensor, side]; NaN where there is none
    by_entry = np.array(limits, float).reshape(len(limits), scores.actual.shape[1], 2)
    by_row = by_entry[np.array(entry_of_asset)[scores.owner]]
    return np.asarray(((scores.actual < by_row[..., 0]) | (scores.actual > by_row[..., 1])).any(axis=1))
