"""What is kept for one asset outside the stacked arrays."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stream_ad.alarms.commands import Kind
from stream_ad.alarms.findings import Finding
from stream_ad.alarms.asset_alarms import AssetAlarms
from stream_ad.arrays import Floats, Integers
from stream_ad.monitoring.model import Design
from stream_ad.settings.monitor import MonitorSettings


@dataclass
class WarmUp:
    """Rows gathered for a first model, or for a new one while the old one goes on watching."""

    wanted: bool = True  # false if the only reason for a new model is a sensor that may prove too sparse to join it
    rows: int = 0
    times_ms: Integers = field(default_factory=lambda: np.zeros(0, np.int64))
    values: Floats = field(default_factory=lambda: np.zeros((0, 0)))

    def add(self, times_ms: Integers, values: Floats) -> None:
        end, (capacity, sensors) = self.rows + len(times_ms), self.values.shape
        if end > capacity or values.shape[1] > sensors:
            more = max(end, 3 * self.rows // 2) - self.rows
            self.times_ms = np.pad(self.times_ms[: self.rows], (0, more))
            growth = ((0, more), (0, values.shape[1] - sensors))
            self.values = np.pad(self.values[: self.rows], growth, constant_values=np.nan)
        self.times_ms[self.rows : end], self.values[self.rows : end] = times_ms, values
        self.rows = end

    def reporting(self) -> Integers:
        """The columns with enough values to be learnt: one row in twenty, or as many as any has."""
        counts = (~np.isnan(self.values[: self.rows])).sum(0)
        return np.flatnonzero(counts >= min(max(self.rows // 20, 10), counts.max()))


@dataclass(frozen=True)
class SavedModel:
    """A copy of an asset's slot in a cohort."""

    design: Design
    arrays: dict[str, NDArray[Any]]


@dataclass
class Asset:
    name: str
    settings: MonitorSettings
    panel: AssetAlarms
    sensors: tuple[str, ...] = ()  # all that it has reported, in order of first appearance
    warmup: WarmUp | None = field(default_factory=WarmUp)
    unannounced: dict[Kind, Finding] = field(default_factory=dict)  # conditions as a history has left them
    before_accept: SavedModel | None = None
