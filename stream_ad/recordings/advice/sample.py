"""A part of an asset's rows, of bounded size, on which advice can be based however long the recording is."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from stream_ad.recordings.table import BATCH_CELLS
from stream_ad.recordings.track import Track

MOST_CELLS = 4_000_000
MOST_ROWS = 120_000
STRETCH_ROWS = 8192


@dataclass(frozen=True)
class SampledRows:
    """Rows in time order."""

    times_ms: NDArray[np.int64]  # [row]
    values: NDArray[np.float64]  # [sensor, row]: NaN if missing

    def series(self, column: int) -> NDArray[np.float64]:
        """One sensor's values, without those that are missing."""
        values: NDArray[np.float64] = self.values[column]
        return values[~np.isnan(values)]

    @cached_property
    def ranks(self) -> NDArray[np.float32]:
        """[sensor, row]: each value's place among its sensor's, from -0.5 to 0.5, and 0 if it is missing."""
        ranks = np.zeros(self.values.shape, np.float32)
        for own_ranks, values in zip(ranks, self.values, strict=True):
            is_present = ~np.isnan(values)
            _, places, counts = np.unique(values[is_present], return_inverse=True, return_counts=True)
            own_ranks[is_present] = ((counts.cumsum() - counts / 2) / max(1, len(places)) - 0.5)[places]
        return ranks


class TimedValues(NamedTuple):
    """One sensor's values, of which none is missing."""

    times_ms: NDArray[np.int64]  # [row]
    values: NDArray[np.float64]  # [row]

    @classmethod
    def of(cls, times_ms: NDArray[np.int64], values: NDArray[np.float64]) -> Self:
        """The rows that have a value, with the rarest extremes drawn in, and with a median of 0."""
        is_present = ~np.isnan(values)
        values = values[is_present]
        if len(values):
            low, middle, high = np.quantile(values, [0.005, 0.5, 0.995])
            values = np.clip(values, low, high) - middle
        return cls(times_ms[is_present], values)

    def means(self, step_ms: int) -> NDArray[np.float64]:
        """[step]: the mean in each step from the first row on, or NaN if it has no row."""
        leeway_ms = step_ms // 100  # so that a row that is a little early is in its own step
        steps = (self.times_ms - self.times_ms[0] + leeway_ms) // step_ms
        counts = np.bincount(steps)
        return np.where(counts > 0, np.bincount(steps, self.values) / np.maximum(counts, 1), np.nan)


def draw(track: Track) -> tuple[SampledRows, SampledRows]:
    """Rows from all over the track, and a stretch of consecutive rows from its middle. It takes one pass."""
    rows = track.ascending_rows
    sensors = len(track.sensors)
    stride = math.ceil(rows / max(1, min(MOST_ROWS, MOST_CELLS // sensors)))
    # A row at random from each stride, since even steps could keep time with a machine's cycle.
    starts = np.arange(0, rows, stride)
    spread = np.minimum(starts + np.random.default_rng(0).integers(stride, size=len(starts)), rows - 1)
    stretch_rows = min(rows, STRETCH_ROWS, MOST_CELLS // sensors)
    stretch = np.arange(stretch_rows) + (rows - stretch_rows) // 2

    samples = (_room_for(len(spread), sensors), _room_for(len(stretch), sensors))
    first_row = 0
    for chunk in track.ascending_chunks(max(1, BATCH_CELLS // sensors)):
        for wanted, sample in zip((spread, stretch), samples, strict=True):
            start, stop = np.searchsorted(wanted, [first_row, first_row + len(chunk.times_ms)])
            chosen = wanted[start:stop] - first_row
            sample.times_ms[start:stop] = chunk.times_ms[chosen]
            sample.values[:, start:stop] = chunk.values[chosen].T
        first_row += len(chunk.times_ms)
    return samples


def _room_for(rows: int, sensors: int) -> SampledRows:
    return SampledRows(np.empty(rows, np.int64), np.empty((sensors, rows)))
