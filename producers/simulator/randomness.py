"""Random numbers without a state, so that any rows of any assets can be simulated in any order."""

import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Signal = NDArray[np.float64]  # [asset, row], or what broadcasts to it
Rows = NDArray[np.int64]  # [1, row]


@dataclass(frozen=True)
class AssetRandom:
    """Random numbers that depend only on the seed, the asset, a purpose and a count."""

    seed: int
    asset_indices: NDArray[np.int64]  # [asset, 1]

    def uniform(self, purpose: str, counts: NDArray[np.int64]) -> Signal:
        """A number strictly between 0 and 1 for each asset and count."""
        stream = _scrambled(self.asset_indices << 32 | zlib.crc32(f"{self.seed} {purpose}".encode()))
        bits = _scrambled(stream + _scrambled(counts))
        return ((bits >> 12).astype(np.float64) + 0.5) / 2**52

    def trait(self, purpose: str, low: float, high: float) -> Signal:
        """A constant of each asset, between `low` and `high`."""
        return low + (high - low) * self.uniform(purpose, np.zeros(1, np.int64))

    def wander(self, purpose: str, rows: Rows, pace: int) -> Signal:
        """A smooth path between -1 and 1, which heads for a new level every `pace` rows."""
        leg, step = np.divmod(rows, pace)
        eased: Signal = (1 - np.cos(np.pi * step / pace)) / 2
        before = self.uniform(purpose, leg)
        after = self.uniform(purpose, leg + 1)
        return 2 * (before + (after - before) * eased) - 1


def _scrambled(integers: NDArray[np.integer[Any]]) -> NDArray[np.integer[Any]]:
    """SplitMix64's output function."""
    bits: NDArray[np.integer[Any]] = integers.astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ bits >> 30) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> 27) * np.uint64(0x94D049BB133111EB)
    return bits ^ bits >> 31
