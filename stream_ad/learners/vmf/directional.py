"""Directional change under the von Mises-Fisher law (Idé, Phan and Kalagnanam, 2016).

Choose it where one factor, such as load, multiplies every sensor: a row's direction is blind to that factor, so a
ratio that moves by a few percent stands out.
"""

from typing import Literal

import numpy as np
import torch
from scipy.special import ive
from torch import Tensor

from stream_ad.arrays import Flags
from stream_ad.errors import StreamAdError
from stream_ad.learners.batch import Batch, loop_rows
from stream_ad.learners.component import BatchVerdict, BuiltIn, LoopVerdict, Shape
from stream_ad.learners.maths import evidence
from stream_ad.learners.maths.tensors import blend, fade, pick
from stream_ad.learners.torch_component import ScaledRows, TorchComponent, Verdict
from stream_ad.learners.vmf.loop import SHORTEST, DirectionalState, mean_directions, score_rows
from stream_ad.settings.monitor import DirectionalSettings
from stream_ad.state.parts import Arrays, grouped, saved

LONGEST = 1e3  # scaled length of one sensor at most, or one with a huge offset would be the whole direction
CONSTANT_GAIN = 1e-6  # a constant sensor has no part in the load, so it is given none in the direction
FOLDS = 5  # of a warm-up, each of which is scored by what the others teach


def divergence(reference: Tensor, test: Tensor, measure: Literal["nearest", "mean"] = "nearest") -> Tensor:
    """Between orthonormal `[..., sensor, direction]`: 1 − σ_max(UᵀUₜ), or 1 − ‖UᵀUₜ‖²/m for `mean`."""
    if reference.shape[-1] == 1:
        cosine = torch.linalg.vecdot(reference[..., 0], test[..., 0]).abs()
        return torch.relu(1 - (cosine if measure == "nearest" else cosine.square()))
    overlap = reference.mT @ test
    if measure == "mean":
        return (1 - overlap.square().sum((-2, -1)) / overlap.shape[-1]).clamp(min=0)
    return torch.relu(1 - torch.linalg.svdvals(overlap)[..., 0])


def concentration(resultant: Tensor, dimensions: Tensor | int) -> Tensor:
    """The maximum-likelihood κ for unit vectors whose mean has the length `resultant`."""
    length = resultant.cpu().numpy().clip(1e-3, 1 - 1e-9)
    size = torch.as_tensor(dimensions).cpu().numpy()
    kappa = length * (size - length**2) / (1 - length**2)
    with np.errstate(all="ignore"):  # far out the Bessel functions give up, and the first guess is exact
        for _ in range(3):
            implied = ive(size / 2, kappa) / ive(size / 2 - 1, kappa)
            correction = length * (1 - implied**2) / (implied * (1 - length**2))
            kappa *= np.where(np.isfinite(correction), correction, 1)
    return torch.as_tensor(kappa, device=resultant.device)


class Directional(TorchComponent, BuiltIn):
    """Compares the directions of the reference, which is all that was learnt, with those of the latest rows.

    Rows are brought to unit length. For one direction their summary is their mean, a matrix of one line; for more,
    it is their scatter matrix.
    """

    version = 2
    statistics = 1

    # The settings that an asset's model was fitted with.
    test_rows: Tensor = saved("test_rows", torch.int64)
    counts_every_direction: Tensor = saved("measure_is_mean", torch.bool)

    # From scaled values to vectors.
    origin: Tensor = saved("origin", torch.float64, "sensor")
    gain: Tensor = saved("gain", torch.float64, "sensor")  # 0 only in padding

    # What is learnt.
    weight: Tensor = saved("weight", torch.float64)
    reference: Tensor = saved("reference", torch.float64, "line", "sensor")  # the fading summary
    basis: Tensor = saved("basis", torch.float64, "sensor", "direction")  # its directions, the main one first
    concentration: Tensor = saved("concentration", torch.float64)  # κ

    test: Tensor = saved("test", torch.float64, "line", "sensor")  # the moving summary that scoring remembers

    def __init__(self, shape: Shape, settings: DirectionalSettings) -> None:
        if 2 * settings.directions > shape.sensors:
            raise StreamAdError(
                f"vmf.directions = {settings.directions} needs {2 * settings.directions} sensors, not {shape.sensors}:"
                " with fewer, the windows always share a direction"
            )
        self._settings = settings
        self._directions = settings.directions
        super().__init__(shape)
        self.spans = (settings.test_rows,)
        self.uses_loop = shape.device.type == "cpu" and settings.directions == 1

    def migrate(self, version: int, arrays: Arrays) -> Arrays:
        """Version 1 kept the summaries flat."""
        sensors = len(arrays["gain"])
        return arrays | {key: arrays[key].reshape(-1, sensors) for key in ("reference", "test")}

    def score(self, batch: Batch) -> BatchVerdict:
        if not self.uses_loop:
            return super().score(batch)
        verdict = LoopVerdict.zeros(batch, self.statistics)
        score_rows(loop_rows(batch), grouped(self, DirectionalState), verdict)
        return BatchVerdict(*verdict)

    def learn(self, batch: Batch, trusted: Flags) -> None:
        if not self.uses_loop:
            super().learn(batch, trusted)
            return
        slots = torch.from_numpy(batch.asset_slots())
        by_asset = batch.by_asset(trusted)
        means = torch.from_numpy(mean_directions(loop_rows(batch), by_asset, grouped(self, DirectionalState)))
        added = torch.from_numpy(by_asset.sum(1))
        self.weight[slots], fraction = blend(pick(self.weight, slots), added, self.shape.horizon)
        self._store(slots, torch.lerp(pick(self.reference, slots)[:, 0], means, fraction[:, None]))

    def fit_tensors(self, slots: Tensor, rows: ScaledRows, origin: Tensor) -> Tensor:
        self.test_rows[slots] = self._settings.test_rows
        self.counts_every_direction[slots] = self._settings.measure == "mean"
        gain = (1 + evidence.wander(rows.values).double()).rsqrt()
        gain *= torch.where(rows.values.var(1) > 0, 1, CONSTANT_GAIN)
        self.origin[slots] = origin
        self.gain[slots] = gain.minimum(LONGEST / origin.abs())
        self.weight[slots] = float(rows.values.shape[1])

        units, _ = self._units(slots, rows)
        self._store(slots, self._summaries(units).mean(1))
        for _ in range(2):
            summaries = self._robust_summaries(slots, units)
            self._store(slots, summaries.mean(1))

        tests = evidence.smooth(summaries, summaries.mean(1), self._settings.test_rows)
        self.test[slots] = self._as_matrices(tests[:, -1])
        held_out = []
        for fold, test in zip(summaries.tensor_split(FOLDS, dim=1), tests.tensor_split(FOLDS, dim=1), strict=True):
            others = self._basis(summaries.sum(1) - fold.sum(1))
            held_out.append(self._statistic(slots, others, self._basis(test)))
        return torch.cat(held_out, dim=1)

    def score_tensors(self, slots: Tensor, rows: ScaledRows) -> Verdict:
        units, lengths = self._units(slots, rows)
        reference = pick(self.basis, slots)
        summaries = self._robust_summaries(slots, units)
        tests = evidence.smooth_each(summaries, pick(self.test, slots).flatten(1), pick(self.test_rows, slots))
        test = self._basis(tests)
        shares = _outside(reference, test[..., 0]).square().float()
        expected = rows.values - (_outside(reference, units) * lengths / pick(self.gain, slots)[:, None]).float()
        memory = {"test": self._as_matrices(tests[:, -1])}
        return Verdict(self._statistic(slots, reference, test), shares, expected, memory)

    def learn_tensors(self, slots: Tensor, rows: ScaledRows, trusted: Tensor) -> None:
        units, _ = self._units(slots, rows)
        summaries = self._robust_summaries(slots, units)
        before = pick(self.weight, slots), pick(self.reference, slots).flatten(1)
        self.weight[slots], reference = fade(*before, summaries, trusted, self.shape.horizon)
        self._store(slots, reference)

    def _sizes(self, sensors: int) -> dict[str, int]:
        return {"sensor": sensors, "direction": self._directions, "line": 1 if self._directions == 1 else sensors}

    def _sensor_counts(self, slots: Tensor) -> Tensor:
        return (pick(self.gain, slots) > 0).sum(1).double()

    def _units(self, slots: Tensor, rows: ScaledRows) -> tuple[Tensor, Tensor]:
        """Each row, scaled but not centred, at unit length; and the length that it had."""
        vectors = (rows.values + pick(self.origin, slots)[:, None]) * pick(self.gain, slots)[:, None]
        lengths = _length(vectors)
        return vectors / lengths, lengths

    def _robust_summaries(self, slots: Tensor, units: Tensor) -> Tensor:
        """A row far from the reference is first drawn toward it, so that spikes and near-zero rows cannot steer."""
        reference = pick(self.basis, slots)
        reach = (self._sensor_counts(slots).sqrt() + 1) * pick(self.concentration, slots).rsqrt()
        kept = (reach[:, None, None] / _length(_outside(reference, units))).clamp(max=1)
        drawn_in = torch.lerp(reference[:, None, :, 0], units, kept)
        return self._summaries(drawn_in / _length(drawn_in))

    def _summaries(self, units: Tensor) -> Tensor:
        """The summary of each unit row alone, flattened."""
        return units if self._directions == 1 else (units[..., None] * units[..., None, :]).flatten(-2)

    def _as_matrices(self, summaries: Tensor) -> Tensor:
        return torch.unflatten(summaries, -1, (-1, self._sensors))

    def _basis(self, summary: Tensor) -> Tensor:
        """`[..., sensor, direction]`: the directions of a summary, the main one first."""
        if self._directions == 1:
            return (summary / _length(summary))[..., None]
        axes: Tensor = torch.linalg.eigh(self._as_matrices(summary)).eigenvectors
        return axes.flip(-1)[..., : self._directions]

    def _store(self, slots: Tensor, reference: Tensor) -> None:
        """Keep a new reference summary, and all that follows from it."""
        basis = self._basis(reference)
        agreement = (self._summaries(basis[..., 0]) * reference).sum(-1)
        resultant = agreement if self._directions == 1 else agreement.clamp(min=0).sqrt()
        self.reference[slots] = self._as_matrices(reference)
        self.basis[slots] = basis
        self.concentration[slots] = concentration(resultant, self._sensor_counts(slots))

    def _statistic(self, slots: Tensor, reference: Tensor, test: Tensor) -> Tensor:
        """The divergence, scaled so that for independent rows it is about χ² with one degree less than the sensors."""
        scale = 2 * pick(self.test_rows, slots) * pick(self.concentration, slots)
        by_mean = divergence(reference[:, None], test, "mean")
        by_nearest = divergence(reference[:, None], test, "nearest")
        chosen = torch.where(pick(self.counts_every_direction, slots)[:, None], by_mean, by_nearest)
        return (scale[:, None] * chosen).float()[..., None]


def _outside(basis: Tensor, vectors: Tensor) -> Tensor:
    """What is left of `[asset, row, sensor]` without its parts along each asset's directions."""
    for direction in basis[:, None].unbind(-1):
        vectors = vectors.addcmul(direction, vectors @ direction.mT, value=-1)
    return vectors


def _length(vectors: Tensor) -> Tensor:
    return torch.clamp(torch.linalg.vector_norm(vectors, dim=-1, keepdim=True), min=SHORTEST)
