"""Rolling Hotelling T², on what the preceding rows do not predict.

The workhorse: it sees steps, drifts, rises in variance and broken linear relations. Prediction errors are nearly
independent from row to row, so their limits hold where those of the levels drown in slow, harmless movement.

A lagged row is a row followed by the `lags` rows before it, newest first. Along the axis "lag", 0 is the row itself.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from stream_ad.abandoning import stop_if_abandoned
from stream_ad.learners.batch import Batch, loop_rows
from stream_ad.learners.component import BatchVerdict, BuiltIn, LoopVerdict, Shape
from stream_ad.learners.maths import evidence, gaussian
from stream_ad.learners.maths.tensors import blend, pick
from stream_ad.learners.t2.loop import (
    LONG,
    SHORT,
    HotellingMemory,
    HotellingModel,
    centred_lagged_rows,
    score_lagged_rows,
    score_rows,
)
from stream_ad.learners.t2.wide_gaps import WideGapFiller
from stream_ad.learners.torch_component import ScaledRows, TorchComponent, Verdict
from stream_ad.settings.monitor import HotellingSettings
from stream_ad.state.parts import Arrays, grouped, saved

RIDGE = 1e-3
WIDE = 200  # sensors, beyond which gaps are filled outside the compiled loop
FOLDS = 5  # of a warm-up, each of which is scored by what the others teach
FILLING_ROUNDS = 3  # of expectation and maximisation, for a warm-up with gaps


class WeighedErrors(NamedTuple):
    """What whitened prediction errors amount to."""

    statistics: Tensor  # [asset, row, statistic]
    combined: Tensor  # [asset, row, sensor]: each error plus its two moving averages, all at unit variance
    averages: dict[str, Tensor]  # the moving averages after the last row, by attribute


class Hotelling(TorchComponent, BuiltIn):
    """With `lags = 0` its first statistic is the textbook (N−1)/(N+1) · (x−μ)ᵀ Σ⁻¹ (x−μ)."""

    version = 2
    statistics = 4  # a jump shows in the row, a lasting shift in its two averages, and more noise in the last
    spans = (1, SHORT, LONG, 1)

    # What is learnt: the fading moments of lagged rows.
    weight: Tensor = saved("weight", torch.float64)
    mean: Tensor = saved("mean", torch.float64, "lag", "sensor")
    covariance: Tensor = saved("covariance", torch.float64, "lag", "sensor", "lag", "sensor")
    wander: Tensor = saved("wander", torch.float64, "sensor")  # variance allowed for an unseen offset
    constant: Tensor = saved("constant", torch.bool, "sensor", padding=True)

    # What follows from them.
    whitener: Tensor = saved("whitener", torch.float32, "lag", "sensor", "sensor")  # to errors of unit covariance
    precision: Tensor = saved("precision", torch.float32, "sensor", "sensor")  # of the levels
    blame: Tensor = saved("blame", torch.float32, "sensor", "sensor")  # from whitened errors to conditional ones
    regression: Tensor = saved("regression", torch.float32, "sensor", "sensor")  # to what the others imply for each

    # What scoring remembers: the latest rows, oldest first, and the moving averages of the errors.
    past: Tensor = saved("past", torch.float32, "past", "sensor")
    past_imputed_std: Tensor = saved("past_doubt", torch.float32, "past", "sensor")
    short: Tensor = saved("short", torch.float32, "sensor")
    long: Tensor = saved("long", torch.float32, "sensor")
    noise: Tensor = saved("noise", torch.float32, 1)

    def __init__(self, shape: Shape, settings: HotellingSettings) -> None:
        self._lags = settings.lags
        self._wide_gaps = WideGapFiller()
        super().__init__(shape)
        self.uses_loop = shape.device.type == "cpu"

    def migrate(self, version: int, arrays: Arrays) -> Arrays:
        """Version 1 had the axes "lag" and "sensor" joined into one."""
        lagged = (self._lags + 1, len(arrays["constant"]))
        return arrays | {
            "mean": arrays["mean"].reshape(lagged),
            "covariance": arrays["covariance"].reshape(*lagged, *lagged),
            "whitener": arrays["whitener"].reshape(*lagged, -1),
        }

    def score(self, batch: Batch) -> BatchVerdict:
        if not self.uses_loop:
            return super().score(batch)
        verdict = LoopVerdict.zeros(batch, self.statistics)
        rows, model, memory = loop_rows(batch), grouped(self, HotellingModel), grouped(self, HotellingMemory)
        if self._sensors <= WIDE:
            score_rows(rows, model, memory, verdict)
        else:
            lagged = centred_lagged_rows(rows, model, memory, False)
            self._wide_gaps.fill(lagged, rows.slots, model)
            score_lagged_rows(rows, lagged, model, memory, verdict)
        return BatchVerdict(*verdict)

    def fit_tensors(self, slots: Tensor, rows: ScaledRows, origin: Tensor) -> Tensor:
        lagged = self._lagged(self._with_first_row_repeated(rows.values))
        missing = self._lagged(self._with_first_row_repeated(rows.doubt) > 0)
        every_row = lagged.new_ones(lagged.shape[:2])
        self.constant[slots] = rows.values.var(1) == 0
        self.weight[slots] = float(lagged.shape[1])
        self._store(slots, *gaussian.moments(lagged, every_row))
        if self._lags:
            surprises = gaussian.surprise(pick(self.precision, slots), rows.values)
            self.wander[slots] = evidence.wander(surprises).double()

        unfilled = torch.zeros_like(self._covariance(slots))
        for _ in range(FILLING_ROUNDS if missing.any() else 0):
            lagged, unfilled = self._filled(slots, lagged, missing, every_row)
            mean, covariance = gaussian.moments(lagged, every_row)
            self._store(slots, mean, covariance + unfilled)

        errors = self._held_out_errors(slots, lagged, unfilled)
        mean, covariance = gaussian.moments(lagged, every_row)
        self._store(slots, mean, covariance + unfilled)
        self.noise[slots] = evidence.energy(errors.clamp(-evidence.CLIP, evidence.CLIP)).mean(1)
        weighed = self._weigh(slots, errors)
        self.remember(slots, weighed.averages | self._latest(rows.values, rows.doubt))
        return weighed.statistics

    def score_tensors(self, slots: Tensor, rows: ScaledRows) -> Verdict:
        values = torch.cat([pick(self.past, slots), rows.values], dim=1)
        imputed_std = torch.cat([pick(self.past_imputed_std, slots), rows.doubt], dim=1)
        mean = self._mean(slots).float()[:, None]
        deviations = self._lagged(values) - mean
        if rows.gaps:
            deviations = gaussian.fill(self._joint_precision(slots), deviations, self._lagged(imputed_std > 0))
        weighed = self._weigh(slots, deviations @ self._whitener(slots))
        newest = slice(self._sensors)
        expected = mean[..., newest] + deviations[..., newest] @ pick(self.regression, slots)
        shares = (weighed.combined @ pick(self.blame, slots)).square()
        return Verdict(weighed.statistics, shares, expected, weighed.averages | self._latest(values, imputed_std))

    def learn_tensors(self, slots: Tensor, rows: ScaledRows, trusted: Tensor) -> None:
        weights = self._lagged(trusted[..., None]).all(-1).float()
        lagged = self._lagged(rows.values)
        unfilled = weights.new_zeros(())
        if rows.gaps:
            lagged, unfilled = self._filled(slots, lagged, self._lagged(rows.doubt > 0), weights)
        new_mean, new_covariance = gaussian.moments(lagged, weights)
        self.weight[slots], fraction = blend(pick(self.weight, slots), weights.sum(1), self.shape.horizon)

        fraction = fraction[:, None, None]
        old_mean = self._mean(slots)
        shift = new_mean - old_mean
        pooled = torch.lerp(self._covariance(slots), new_covariance + unfilled, fraction)
        pooled += fraction * (1 - fraction) * shift[..., None] * shift[:, None]
        self._store(slots, old_mean + fraction[:, 0] * shift, pooled)

    def _sizes(self, sensors: int) -> dict[str, int]:
        return {"sensor": sensors, "lag": self._lags + 1, "past": self._lags}

    def _mean(self, slots: Tensor) -> Tensor:
        return pick(self.mean, slots).flatten(1)

    def _covariance(self, slots: Tensor) -> Tensor:
        return pick(self.covariance, slots).flatten(3).flatten(1, 2)

    def _whitener(self, slots: Tensor) -> Tensor:
        return pick(self.whitener, slots).flatten(1, 2)

    def _lagged(self, rows: Tensor) -> Tensor:
        """The lagged rows of `[asset, row, n]`, whose first `lags` rows have none of their own."""
        count = rows.shape[1] - self._lags
        return torch.cat([rows[:, start : start + count] for start in range(self._lags, -1, -1)], dim=-1)

    def _with_first_row_repeated(self, rows: Tensor) -> Tensor:
        return torch.cat([rows[:, :1].expand(-1, self._lags, -1), rows], dim=1)

    def _latest(self, values: Tensor, imputed_std: Tensor) -> dict[str, Tensor]:
        """The rows that the next one lags behind, by attribute."""
        first = values.shape[1] - self._lags
        return {"past": values[:, first:], "past_imputed_std": imputed_std[:, first:]}

    def _held_out_errors(self, slots: Tensor, lagged: Tensor, unfilled: Tensor) -> Tensor:
        """The whitened errors of a warm-up, each fold by the moments of the other folds."""
        every_row = lagged.new_ones(lagged.shape[:2])
        errors = []
        for fold in torch.arange(lagged.shape[1], device=slots.device).tensor_split(FOLDS):
            mean, covariance = gaussian.moments(lagged, every_row.index_fill(1, fold, 0))
            whitener = self._derive_whitener(slots, self._with_allowances(slots, covariance + unfilled))
            errors.append((lagged[:, fold] - mean.float()[:, None]) @ whitener)
        return torch.cat(errors, dim=1)

    def _weigh(self, slots: Tensor, errors: Tensor) -> WeighedErrors:
        clipped = errors.clamp(-evidence.CLIP, evidence.CLIP)
        short = evidence.smooth(clipped, pick(self.short, slots), SHORT)
        long = evidence.smooth(clipped, pick(self.long, slots), LONG)
        noise = evidence.smooth(evidence.energy(clipped), pick(self.noise, slots), evidence.NOISE_SPAN)
        squares = evidence.tempered(errors, clipped) if self._lags else errors.square()
        statistics = [
            squares.sum(-1, keepdim=True),
            SHORT * evidence.energy(short),
            LONG * evidence.energy(long),
            noise,
        ]
        combined = errors.add(short, alpha=SHORT**0.5).add_(long, alpha=LONG**0.5)
        averages = {"short": short[:, -1], "long": long[:, -1], "noise": noise[:, -1]}
        return WeighedErrors(torch.cat(statistics, -1), combined, averages)

    def _filled(self, slots: Tensor, lagged: Tensor, missing: Tensor, weights: Tensor) -> tuple[Tensor, Tensor]:
        """An expectation step: lagged rows with their gaps filled, and the covariance that the filling leaves out."""
        if not missing.any():
            return lagged, torch.zeros_like(self._covariance(slots))
        precision = self._joint_precision(slots)
        mean = self._mean(slots).float()[:, None]
        filled = torch.where(missing, mean + gaussian.fill(precision, lagged - mean, missing), lagged)
        gap_rate = (weights[..., None] * missing).sum(1) / weights.sum(1, keepdim=True).clamp(min=1)
        unfilled = torch.where(gap_rate > 0, gap_rate / precision.diagonal(dim1=1, dim2=2), 0)  # padding gives 0 / 0
        return filled, torch.diag_embed(unfilled)

    def _joint_precision(self, slots: Tensor) -> Tensor:
        """The precision of a lagged row: that of the prediction errors, and of each earlier row's levels."""
        whitener = self._whitener(slots).double()
        joint = whitener @ whitener.mT
        for start in range(self._sensors, joint.shape[-1], self._sensors):
            earlier = slice(start, start + self._sensors)
            joint[:, earlier, earlier] += pick(self.precision, slots)
        return joint

    def _store(self, slots: Tensor, mean: Tensor, covariance: Tensor) -> None:
        """Keep new moments, and all that follows from them."""
        sensors = self._sensors
        self.mean[slots] = mean.reshape(-1, *self.mean.shape[1:])
        self.covariance[slots] = covariance.reshape(-1, *self.covariance.shape[1:])
        allowed = self._with_allowances(slots, covariance)
        whitener = self._derive_whitener(slots, allowed)
        precision = gaussian.invert(allowed[:, :sensors, :sensors]).float()
        self.whitener[slots] = whitener.reshape(-1, *self.whitener.shape[1:])
        self.precision[slots] = precision
        # Squared, a conditional error is twice the part of −ln p(xᵢ | x₋ᵢ) that has no unit.
        self.blame[slots] = torch.nn.functional.normalize(whitener[:, :sensors].mT, dim=1)
        identity = torch.eye(sensors, device=slots.device).expand_as(precision)
        self.regression[slots] = identity - gaussian.surprise(precision, identity)

    def _with_allowances(self, slots: Tensor, covariance: Tensor) -> Tensor:
        """An unseen offset moves a sensor's value and its lags alike. A constant sensor gets unit noise."""
        copies = self._lags + 1
        covariance = covariance + torch.diag_embed(pick(self.wander, slots)).repeat(1, copies, copies)
        covariance += torch.diag_embed(pick(self.constant, slots).double().repeat(1, copies))
        return covariance

    def _derive_whitener(self, slots: Tensor, covariance: Tensor) -> Tensor:
        """The matrix that takes a centred lagged row to prediction errors of unit covariance."""
        stop_if_abandoned()
        to_errors = self._predictor(covariance)
        identity = torch.eye(self._sensors, dtype=covariance.dtype, device=covariance.device)
        error_covariance = to_errors.mT @ covariance @ to_errors + gaussian.FLOOR * identity
        # Symmetric whitening keeps each coordinate close to one sensor, so that clipping one spares the others.
        scale = error_covariance.diagonal(dim1=1, dim2=2).rsqrt()
        variances, axes = torch.linalg.eigh(error_covariance * scale[:, None] * scale[..., None])
        weight = pick(self.weight, slots)[:, None]
        gains = ((weight - 1) / (weight + 1) / variances.clamp(min=1e-8)).sqrt()
        whitener: Tensor = (to_errors * scale[:, None]) @ (axes * gains[:, None]) @ axes.mT
        return whitener.float()

    def _predictor(self, covariance: Tensor) -> Tensor:
        """The matrix that takes a centred lagged row to what its earlier rows leave unpredicted."""
        sensors = self._sensors
        earlier = slice(sensors, None)
        identity = torch.eye(covariance.shape[-1], dtype=covariance.dtype, device=covariance.device)
        to_errors = identity[:, :sensors].repeat(len(covariance), 1, 1)
        if self._lags:
            past = covariance[:, earlier, earlier] + RIDGE * identity[earlier, earlier]
            # Each sensor from its own past first, so that the ridge shrinks toward that and not toward zero.
            own = identity[:sensors, :sensors].repeat(self._lags, self._lags + 1)
            to_errors[:, earlier] = -torch.linalg.solve(
                past * own[:, earlier], (covariance[:, earlier] * own) @ to_errors
            )
            to_errors[:, earlier] -= torch.linalg.solve(past, covariance[:, earlier] @ to_errors)
        return to_errors
