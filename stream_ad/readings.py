"""Sensor readings of any number of assets, as the Monitor takes them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stream_ad.errors import StreamAdError
from stream_ad.texts import Texts, coded, joined_texts


@dataclass(frozen=True)
class Readings:
    """A list of windows, in log order. A window is one or more rows of one asset, as one message carries them.

    An asset may have many windows, and they need not name the same sensors. NaN means missing. Times are
    milliseconds since 1970 in UTC. The rows of all windows share flat arrays, so a fleet costs no array per asset.

    `of_asset` and `of_fleet` also take text among the values, such as a state. They put a code in its place.
    """

    assets: Sequence[str]  # [window]
    sensors: Sequence[tuple[str, ...]]  # [window]
    counts: NDArray[np.int64]  # [window]: its number of rows
    times_ms: NDArray[np.int64]  # [row]
    values: NDArray[np.float64]  # each window's [row, sensor] block, flattened, one after another
    arrived_ms: NDArray[np.int64] | None = None  # [window]: the log's clock; without one, each row's own time
    history: NDArray[np.bool_] | None = None  # [window]: learn from it, but announce none of its alarms
    units: Mapping[int, Mapping[str, str]] | None = None  # by window and sensor, of the few windows that state any
    texts: Texts | None = None  # what the codes among the values stand for

    @classmethod
    def of_asset(cls, asset: str, sensors: Sequence[str], times_ms: ArrayLike, values: ArrayLike) -> Self:
        """One asset's rows: `times_ms` is [row] and `values` is [row, sensor]."""
        times = np.asarray(times_ms, dtype=np.int64)
        flat, texts = _block(values, len(times), sensors)
        return cls([asset], [tuple(sensors)], np.array([len(times)]), times, flat, texts=texts)

    @classmethod
    def of_fleet(cls, assets: Sequence[str], sensors: Sequence[str], time_ms: int, values: ArrayLike) -> Self:
        """One row for each of many assets with the same sensors: `values` is [asset, sensor]."""
        ones = np.ones(len(assets), dtype=np.int64)
        flat, texts = _block(values, len(assets), sensors)
        return cls(assets, [tuple(sensors)] * len(assets), ones, ones * time_ms, flat, texts=texts)

    @classmethod
    def join(cls, parts: Sequence["Readings"]) -> Self:
        """The windows of one or more `parts`, in order. They keep the log's clock only if every part has one."""
        clocks = [part.arrived_ms for part in parts if part.arrived_ms is not None]
        return cls(
            [asset for part in parts for asset in part.assets],
            [sensors for part in parts for sensors in part.sensors],
            np.concatenate([part.counts for part in parts]),
            np.concatenate([part.times_ms for part in parts]),
            np.concatenate([part.values for part in parts]),
            np.concatenate(clocks) if len(clocks) == len(parts) else None,
            np.concatenate([np.zeros(len(p.assets), bool) if p.history is None else p.history for p in parts]),
            _joined_units(parts) or None,
            joined_texts([part.texts for part in parts]),
        )


def _joined_units(parts: Sequence[Readings]) -> dict[int, Mapping[str, str]]:
    units = {}
    first_window = 0
    for part in parts:
        for window, stated in (part.units or {}).items():
            units[first_window + window] = stated
        first_window += len(part.assets)
    return units


def _block(values: ArrayLike, rows: int, sensors: Sequence[str]) -> tuple[NDArray[np.float64], Texts | None]:
    """`[row, sensor]` flattened, and what its codes stand for."""
    texts: dict[float, str] = {}
    try:
        block = np.asarray(values, dtype=np.float64)
    except (ValueError, TypeError):
        cells = np.asarray(values, dtype=object)
        block = np.array([coded(cell, texts) for cell in cells.flat]).reshape(cells.shape)
    if block.shape != (rows, len(sensors)):
        raise StreamAdError(f"expected {rows} rows of {len(sensors)} sensors, but the values' shape is {block.shape}")
    return block.ravel(), texts or None
