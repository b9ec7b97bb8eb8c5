"""Hands one recorded waveform to the vibration stage."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream_ad.recordings.waveforms.rates import pause_ns
from stream_ad.recordings.waveforms.samples import MILLISECOND_NS, SECOND_NS, Times
from stream_ad.vibration.blocks import JITTER_MS, LONGEST_BURST_S, is_burst
from stream_ad.vibration.channel import BlockRow, Channel

MOST_HELD_SAMPLES = 1 << 21


class _EvenSamples(NamedTuple):
    values: NDArray[np.float64]
    rate_hz: float
    start_ms: float

    @property
    def end_ms(self) -> float:
        return self.start_ms + 1000 * len(self.values) / self.rate_hz


class RecordedWaveform:
    """A live channel knows a burst only by the pause after it, and so cuts its first into blocks.

    Here the first samples wait until it is known whether they are a burst, so that each burst is one row.
    """

    def __init__(self, channel: Channel) -> None:
        self.channel = channel
        self._held_samples = 0
        self._held: list[_EvenSamples] | None = None if channel.settings.block_s else []  # `None` once that is known

    def add(self, values: NDArray[np.float64], times_ns: Times, rate_hz: float) -> list[BlockRow]:
        """The samples are passed on a second at a time, so that the blocks follow a clock that drifts."""
        pauses = np.flatnonzero(np.abs(np.diff(times_ns)) > pause_ns(SECOND_NS / rate_hz)) + 1
        length = max(round(rate_hz), 1)
        rows = []
        for run_start, run_end in pairwise([0, *pauses.tolist(), len(values)]):
            for start in range(run_start, run_end, length):
                own = values[start : min(start + length, run_end)]
                rows += self._add(_EvenSamples(own, rate_hz, times_ns[start] / MILLISECOND_NS))
        return rows

    def finish(self) -> list[BlockRow]:
        return self._release() + self.channel.finish()

    def _add(self, piece: _EvenSamples) -> list[BlockRow]:
        if self._held:
            count = self._held_samples
            run_s = count / piece.rate_hz
            pause_ms = piece.start_ms - self._held[-1].end_ms
            if is_burst(run_s, pause_ms / 1000):
                self.channel.cutter.expect_burst(count)
            if abs(pause_ms) > JITTER_MS or run_s > LONGEST_BURST_S or count > MOST_HELD_SAMPLES:
                return self._release() + self.channel.add(*piece)
        if self._held is None:
            return self.channel.add(*piece)
        self._held.append(piece._replace(values=piece.values.copy()))  # a view would keep its whole batch
        self._held_samples += len(piece.values)
        return []

    def _release(self) -> list[BlockRow]:
        held, self._held = self._held or [], None
        return [row for piece in held for row in self.channel.add(*piece)]
