"""Did behaviour just change? The latest rows against those before them, whether or not either is normal."""

import sys
from typing import NamedTuple

import numpy as np
import torch

from stream_ad.arrays import Flags, Floats
from stream_ad.compiled import compiled
from stream_ad.learners.batch import Batch, LoopRows, WarmUpBatch, loop_rows
from stream_ad.learners.component import BatchVerdict, BuiltIn, LoopVerdict
from stream_ad.learners.maths.evidence import smooth
from stream_ad.learners.maths.loop_steps import averaged32
from stream_ad.state.parts import grouped, saved

RECENT, EARLIER = 4, 64  # spans of the two moving averages
LATELY = 1000  # the span over which a sensor's restlessness is taken


class ChangeState(NamedTuple):
    """The arrays of `Change`, for its loop."""

    variance: Floats
    restlessness: Floats
    recent: Floats
    earlier: Floats


class Change(BuiltIn):
    """Watches the difference between a fast and a slow moving average of each sensor.

    The statistic is the largest squared difference, against its variance in the warm-up. A sensor's share is its
    squared difference against what that has been lately, which tells how plainly it has just jumped. It expects
    each sensor at its centre.
    """

    statistics = 1
    looks_back = sys.maxsize  # its averages run on through rows without values, back to the usual level

    variance: Floats = saved("variance", np.float32, "sensor", padding=1)  # of the difference, in the warm-up
    restlessness: Floats = saved("restlessness", np.float32, "sensor")  # the same, but following every row
    recent: Floats = saved("recent", np.float32, "sensor")
    earlier: Floats = saved("earlier", np.float32, "sensor")

    def fit(self, batch: WarmUpBatch) -> Floats:
        slots = batch.asset_slots()
        scaled = batch.by_asset(batch.scaled)
        start = scaled[:, :EARLIER].mean(1)
        recent = smooth(torch.tensor(scaled), torch.tensor(start), RECENT)
        earlier = smooth(torch.tensor(scaled), torch.tensor(start), EARLIER)
        self.recent[slots] = self.earlier[slots] = start
        self.restlessness[slots] = self.variance[slots] = (recent - earlier).square().mean(1).numpy() + 1e-3
        return self.score(batch).statistics

    def borrow(self, batch: WarmUpBatch) -> Floats:
        """A few rows show no variance, so the differences are taken to be as wide as the scaled values themselves."""
        slots = batch.asset_slots()
        self.restlessness[slots] = self.variance[slots] = 1
        return np.ones((1, self.statistics), np.float32)

    def score(self, batch: Batch) -> BatchVerdict:
        verdict = LoopVerdict.zeros(batch, self.statistics)
        _score_rows(loop_rows(batch), grouped(self, ChangeState), verdict)
        return BatchVerdict(*verdict)

    def learn(self, batch: Batch, trusted: Flags) -> None:
        """There is nothing to learn: it compares rows with their own past, in alarm too."""


@compiled
def _score_rows(rows: LoopRows, state: ChangeState, verdict: LoopVerdict) -> None:
    slots, _, scaled, _ = rows
    variance, restlessness, recent, earlier = state
    ratios = np.empty(scaled.shape[1], np.float32)
    for row, slot in enumerate(slots):
        for sensor in range(scaled.shape[1]):
            fast = averaged32(recent[slot, sensor], scaled[row, sensor], RECENT)
            slow = averaged32(earlier[slot, sensor], scaled[row, sensor], EARLIER)
            square = (fast - slow) * (fast - slow)
            lately = averaged32(restlessness[slot, sensor], square, LATELY)
            recent[slot, sensor] = fast
            earlier[slot, sensor] = slow
            restlessness[slot, sensor] = lately
            verdict.shares[row, sensor] = square / (lately + np.float32(0.05))
            ratios[sensor] = square / variance[slot, sensor]
        largest = np.float32(0)
        for ratio in ratios:
            largest = max(largest, ratio)
        verdict.statistics[row, 0] = largest
