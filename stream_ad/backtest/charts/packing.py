"""Packs series of numbers into the compact text that the report's script unpacks."""

import base64
from typing import Any

import numpy as np
from numpy.typing import NDArray

_STEPS = 65_534
_MISSING = _STEPS + 1


def pack_series(series: NDArray[Any]) -> list[dict[str, Any]]:
    """Pack each of [series, bucket] into two bytes a number, or four where a few outliers would flatten the rest."""
    series = np.clip(series.astype(np.float64), -1e38, 1e38)
    last_known = np.maximum((~np.isnan(series)).sum(axis=1, keepdims=True) - 1, 0)  # once NaN is sorted to the end
    quartiles = np.take_along_axis(np.sort(series), last_known * np.array([0, 1, 3, 4]) // 4, axis=1)
    low, lower_quartile, upper_quartile, high = np.nan_to_num(quartiles.T)
    usual_range = upper_quartile - lower_quartile
    has_outliers = (high - low > 300 * usual_range) & (usual_range > 0)

    step = np.where(high > low, (high - low) / _STEPS, 1)
    steps = np.nan_to_num(np.round((series - low[:, None]) / step[:, None]), nan=_MISSING).astype("<u2")
    return [
        {"floats": as_base64(series[index].astype("<f4"))}
        if has_outliers[index]
        else {"low": low[index], "step": step[index], "steps": as_base64(steps[index])}
        for index in range(len(series))
    ]


def as_base64(array: NDArray[Any]) -> str:
    return base64.b64encode(array.tobytes()).decode()
