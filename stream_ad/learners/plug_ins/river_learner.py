"""Any river anomaly detector as a learner. It runs row by row, so it costs what it costs in river."""

from collections.abc import Callable, Hashable

import torch
from river.base import AnomalyDetector
from torch import Tensor

from stream_ad.learners.component import Shape
from stream_ad.learners.maths import evidence
from stream_ad.learners.maths.tensors import pick
from stream_ad.learners.torch_component import ScaledRows, TorchComponent, Verdict
from stream_ad.state.parts import saved

KEPT = 2048  # rows that a detector has learnt at most; it is then rebuilt from the newer half
MOST_HANDED_OVER = 4096  # fitted detectors that wait for their asset's first row
SPAN = 16  # rows in the moving average of its scores


class RiverLearner(TorchComponent):
    """One detector for each asset. The saved state is the rows that it has learnt, from which it is rebuilt at need.

    So no detector is ever pickled, and a seeded one continues after a restore as if it had never stopped.
    """

    statistics = 2
    margin = 3.0

    learnt: Tensor = saved("learnt", torch.float32, KEPT, "sensor")
    count: Tensor = saved("count", torch.int64)  # of the rows in `learnt`
    usual: Tensor = saved("usual", torch.float64, 1)  # the mean of the detector's healthy scores
    deviation: Tensor = saved("deviation", torch.float64, 1)  # and their standard deviation
    average: Tensor = saved("average", torch.float32, 1)  # of the latest scores, in those deviations

    def __init__(self, shape: Shape, create: Callable[[], AnomalyDetector], fitted: dict[int, AnomalyDetector]) -> None:
        """`fitted` hands a detector from the learner that fitted it to the one that watches, by its rows' hash."""
        super().__init__(shape)
        self._create = create
        self._fitted = fitted
        self._detectors: dict[int, tuple[int, AnomalyDetector]] = {}  # by slot, with a hash of the rows behind it

    def fit_tensors(self, slots: Tensor, rows: ScaledRows, origin: Tensor) -> Tensor:
        """The last third is scored before it is learnt, and its scores stand in for those of the whole."""
        length = rows.values.shape[1]
        first, held_out = rows.values.tensor_split([length * 2 // 3], dim=1)
        for slot, values in zip(slots.tolist(), first, strict=True):
            self._teach(slot, values)
        scores = self._scores(slots, held_out)
        self.usual[slots] = scores.mean(1)
        self.deviation[slots] = scores.std(1) + 1e-12
        for slot, values in zip(slots.tolist(), held_out, strict=True):
            self._teach(slot, values)
            self._hand_over(slot)
        statistics, _ = self._statistics(slots, scores)
        return statistics.repeat(1, 4, 1)[:, :length]

    def score_tensors(self, slots: Tensor, rows: ScaledRows) -> Verdict:
        statistics, average = self._statistics(slots, self._scores(slots, rows.values))
        return Verdict(statistics, rows.values.square(), torch.zeros_like(rows.values), {"average": average[:, -1]})

    def learn_tensors(self, slots: Tensor, rows: ScaledRows, trusted: Tensor) -> None:
        for slot, values, wanted in zip(slots.tolist(), rows.values, trusted, strict=True):
            self._teach(slot, values[wanted])

    def _statistics(self, slots: Tensor, scores: Tensor) -> tuple[Tensor, Tensor]:
        """The statistics of a detector's scores, and their moving average.

        A score may be bounded, as that of half-space trees is, so a lasting rise is weighed besides a large one.
        """
        excess = (scores - pick(self.usual, slots)[:, None]) / pick(self.deviation, slots)[:, None]
        excess = excess.clamp(-1e4, 1e4).float()
        average = evidence.smooth(excess.clamp(-evidence.CLIP, evidence.CLIP), pick(self.average, slots), SPAN)
        return torch.cat([excess, SPAN**0.5 * average], dim=-1).clamp(min=0).square(), average

    def _scores(self, slots: Tensor, values: Tensor) -> Tensor:
        """`[asset, row, 1]`: the detectors' own scores."""
        scores = []
        for slot, rows in zip(slots.tolist(), values.tolist(), strict=True):
            detector = self._detector(slot)
            scores.append([detector.score_one(_named(row)) for row in rows])
        return torch.tensor(scores, dtype=torch.float64, device=values.device)[..., None]

    def _teach(self, slot: int, values: Tensor) -> None:
        detector = self._detector(slot)
        known = int(self.count[slot])
        rows = torch.cat([self.learnt[slot, :known], values])
        if len(rows) > KEPT:
            rows = rows[-KEPT // 2 :]
            detector, known = self._create(), 0
        self.learnt[slot, : len(rows)] = rows
        self.count[slot] = len(rows)
        del self._detectors[slot]  # if it fails halfway, it no longer stands for any rows
        for row in rows[known:].tolist():
            detector.learn_one(_named(row))
        self._detectors[slot] = self._hash(slot), detector

    def _detector(self, slot: int) -> AnomalyDetector:
        """The detector that has learnt a slot's rows. It is rebuilt if they have changed, as by a restore."""
        its_hash, detector = self._detectors.get(slot, (None, None))
        if detector is None or its_hash != self._hash(slot):
            detector = self._fitted.pop(self._hash(slot), None)
            if detector is None:
                detector = self._create()
                for row in self.learnt[slot, : self.count[slot]].tolist():
                    detector.learn_one(_named(row))
            self._detectors[slot] = self._hash(slot), detector
        return detector

    def _hand_over(self, slot: int) -> None:
        """Without a seed, a rebuilt detector would not be the one whose scores set the limits."""
        its_hash, detector = self._detectors.pop(slot)
        self._fitted[its_hash] = detector
        if len(self._fitted) > MOST_HANDED_OVER:
            del self._fitted[next(iter(self._fitted))]

    def _hash(self, slot: int) -> int:
        return hash(self.learnt[slot, : self.count[slot]].cpu().numpy().tobytes())


def _named(row: list[float]) -> dict[Hashable, float]:
    return {f"x{sensor}": value for sensor, value in enumerate(row)}
