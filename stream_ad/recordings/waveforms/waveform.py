"""Hands one recorded waveform to the vibration stage."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from stream_ad.recordings.waveforms.rates import pause_ns
from stream_ad.recordings.waveforms.samples import MILLISECOND_NS, SECOND_NS, Times
from stream_ad.vibration.blocks import LONGEST_BURST_S
from stream_ad.vibration.channel import BlockRow, Channel

MOST_HELD_SAMPLES = 1 << 21


def recorded_rows(channel: Channel, values: NDArray[np.float64], times_ns: Times, rate_hz: float) -> list[BlockRow]:
    """The rows that these samples complete. The first samples wait until it is known whether they are a burst.

    The samples are passed on a second at a time, so that the blocks follow a clock that drifts.
    """
    if channel.cutter.is_new:
        channel.cutter.hold_first_run(min(round(LONGEST_BURST_S * rate_hz), MOST_HELD_SAMPLES))
    pauses = np.flatnonzero(np.abs(np.diff(times_ns)) > pause_ns(SECOND_NS / rate_hz)) + 1
    length = max(round(rate_hz), 1)
    rows = []
    for run_start, run_end in pairwise([0, *pauses.tolist(), len(values)]):
        for start in range(run_start, run_end, length):
            rows += channel.add(values[start : min(start + length, run_end)], rate_hz, times_ns[start] / MILLISECOND_NS)
    return rows
