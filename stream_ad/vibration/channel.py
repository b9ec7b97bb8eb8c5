"""One channel of a waveform, such as one axis of an accelerometer, as a stream of rows."""

import math
from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from stream_ad.arrays import Floats
from stream_ad.errors import StreamAdError
from stream_ad.settings.vibration import HIGHEST_RATE_HZ, STATISTICS, VibrationSettings
from stream_ad.vibration.bands import Bands, bands_for
from stream_ad.vibration.blocks import Block, BlockCutter

MOST_MISSING = 0.01  # of a block's samples are filled in from their neighbours
CLIPPED_SHARE = 0.01  # of a block's samples at its very highest or lowest value mean that it is clipped


class BlockRow(NamedTuple):
    """What one block measured. The sensors change only with the rate, or with the length of short bursts."""

    time_ms: int  # the block's end
    sensors: tuple[str, ...]  # such as `x.rms`
    values: Floats  # [sensor]; NaN is missing
    units: Mapping[str, str]  # of the sensors that have one


class Channel:
    """Takes samples in pieces of any size, and gives a row for each block."""

    def __init__(self, settings: VibrationSettings, asset: str, name: str, unit: str | None = None) -> None:
        """The sensors are called `NAME.rms` and so on, or just `rms` if `name` is empty."""
        self.settings = settings.for_channel(asset, name)
        self.name = name
        self.unit = unit
        self.cutter = BlockCutter(self.settings.block_s)
        self._problems: Counter[str] = Counter()

    def add(self, samples: ArrayLike, rate_hz: float, start_ms: float) -> list[BlockRow]:
        """Take a piece whose first sample was measured at `start_ms`, which may have a fraction. NaN is missing."""
        if not 0 < rate_hz <= HIGHEST_RATE_HZ:
            raise StreamAdError(
                f"a waveform's rate must be above 0 and {HIGHEST_RATE_HZ:,} Hz at most, not {rate_hz:g}"
            )
        piece = np.asarray(samples, dtype=np.float64)
        if piece.ndim != 1:
            raise StreamAdError(f"a channel's samples must be one list of numbers, but their shape is {piece.shape}")
        blocks = self.cutter.add(piece, rate_hz, start_ms) if len(piece) else []
        return [self._row(block) for block in blocks]

    def pause(self) -> list[BlockRow]:
        """Call this when a live source falls silent. A burst that is still held then gives its row."""
        return [self._row(block) for block in self.cutter.pause()]

    def finish(self) -> list[BlockRow]:
        """Call this when the samples end. It gives the last rows, and counts what is left over."""
        return [self._row(block) for block in self.cutter.finish()]

    def take_problems(self) -> dict[str, int]:
        """What the user should be told since the last call, as phrases, each with the number of blocks concerned.

        A phrase is one of a few fixed texts, which a colon and details may follow.
        """
        problems, self._problems = self._problems, Counter()
        return dict(problems)

    def _row(self, block: Block) -> BlockRow:
        from stream_ad.vibration.features import measure  # imports scipy

        bands = self._bands(block)
        self._problems.update(bands.problems)
        prefix = f"{self.name}." if self.name else ""
        sensors = tuple(prefix + feature for feature in (*STATISTICS, *bands.spectrum, *bands.envelope))
        units = {prefix + feature: "%" for feature in bands.envelope}
        if self.unit:
            units |= {prefix + feature: self.unit for feature in ("rms", "peak", *bands.spectrum)}
        units |= {prefix + feature: "dB" for feature in bands.spectrum if feature in bands.in_decibels}

        samples = _filled(block.samples)
        if samples is None:
            self._problems[f"over {MOST_MISSING:.0%} of a block's samples are missing, so its row is too"] += 1
            return BlockRow(block.end_ms, sensors, np.full(len(sensors), np.nan), units)
        if samples.min() == samples.max():
            self._problems["the signal is flat, as from a sensor that is not connected"] += 1
        elif _is_clipped(samples):
            self._problems["the signal is clipped, so its peak reads low and its bands may read high"] += 1
        return BlockRow(block.end_ms, sensors, measure(samples, block.rate_hz, bands), units)

    def _bands(self, block: Block) -> Bands:
        """The block's length counts as a power of two, so that bursts of about one length have the same sensors."""
        block_s = 2.0 ** round(math.log2(len(block.samples) / block.rate_hz))
        return bands_for(self.settings, block.rate_hz, block_s)


def _filled(samples: Floats) -> Floats | None:
    """The samples with the few that are missing interpolated, or `None` if many are."""
    present = np.isfinite(samples)
    if present.all():
        return samples
    if 1 - present.mean() > MOST_MISSING:
        return None
    positions = np.arange(len(samples))
    return np.asarray(np.interp(positions, positions[present], samples[present]))


def _is_clipped(samples: Floats) -> bool:
    """Whether samples pile up at an extreme. A coarse converter, or a pure tone, has as many at the next value."""
    for signed in (samples, -samples):
        at_extreme = signed == signed.max()
        count = np.count_nonzero(at_extreme)
        if count >= max(CLIPPED_SHARE * len(samples), 4):
            others = signed[~at_extreme]
            if count > 4 * np.count_nonzero(others == others.max()):
                return True
    return False
