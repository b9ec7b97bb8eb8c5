"""A sensor that is closer than its least change to what is expected of it calls nobody."""

from collections.abc import Sequence

import numpy as np

from stream_ad.arrays import Flags, Floats, Integers, read_only
from stream_ad.learners.batch import values_as_read
from stream_ad.learners.timing import ACTUAL, EXPECTED, FIGURE, KIND, SUSPECT, TimingKind, TimingVerdict
from stream_ad.monitoring.conditioning.angles import within_half_a_turn
from stream_ad.monitoring.conditioning.conditioner import Conditioner
from stream_ad.monitoring.scoring.assessment import Assessment, let_timing_speak
from stream_ad.monitoring.scoring.negligible import LONG_LEVEL, JudgedRows, LeastChangeState, SensorModel, find_leftover
from stream_ad.monitoring.scoring.new_conditions import STARTLED, NewConditions
from stream_ad.settings.monitor import MonitorSettings
from stream_ad.state.parts import Part, grouped, saved, unsaved

RECEDED = 0.7  # of its least change, under which a sensor leaves a lasting notice


class LeastChanges(Part):
    """Lowers the score of a row that only negligible deviations make unusual, so that it is learnt as normal."""

    applies: Flags = unsaved(bool)  # some sensor of the asset has one
    size: Floats = unsaved(float, "sensor")  # in plant units; 0 where none is set

    averages: Floats = saved("averages", np.float32, 3, "sensor")  # `negligible.py` names the three
    rows_left: Integers = saved("rows_left", np.int8, 2, "sensor")  # and these two

    def __init__(self, sensors: int, conditioner: Conditioner, new_conditions: NewConditions) -> None:
        super().__init__(sensors)
        self._conditioner = conditioner
        self._new_conditions = new_conditions
        self._in_use = False  # it has applied to some asset

    def configure(self, slot: int, settings: MonitorSettings, names: Sequence[str]) -> None:
        self.size[slot, : len(names)] = [settings.sensor(name).least_change or 0 for name in names]
        self.applies[slot] = applies = bool(self.size[slot].any())
        self._in_use |= applies

    def recent_levels(self, slots: Integers) -> Floats:
        """The scaled values of the latest rows, on average. They are followed only for assets that it applies to."""
        levels: Floats = self.averages[slots, LONG_LEVEL]
        return levels

    def allow_for(self, assessment: Assessment) -> Assessment:
        """The assessment of the next rows, with neither score nor blame for what is under a least change."""
        if not self._in_use:
            return assessment
        batch, scores, timing = assessment.batch, assessment.scores, assessment.verdicts.timing
        timing_sizes = {place: self._timing_sizes(assessment, verdict) for place, verdict in timing.items()}
        rows = self._judged_rows(assessment, list(timing_sizes.values()))
        negligible, ceiling, evidence = find_leftover(rows, self._model(), grouped(self, LeastChangeState))
        if not np.count_nonzero(negligible):
            return assessment

        learners = np.minimum(scores.learners, ceiling[:, None]).astype(np.float32)
        for place, sizes in timing_sizes.items():  # these judge each sensor by itself
            suspects = timing[place].shares >= SUSPECT
            matters = suspects & (sizes >= self.size[batch.slots])
            is_void = (suspects & negligible).any(1) & ~matters.any(1)
            learners[:, place] = np.minimum(scores.learners[:, place], np.where(is_void, STARTLED, np.inf))
        lowered = scores._replace(learners=learners, score=np.fmax.reduce(learners, axis=1))

        is_lowered = lowered.score < scores.score
        shares = np.where((is_lowered & (lowered.score > STARTLED))[:, None], evidence, assessment.shares)
        allowed = assessment._replace(scores=lowered, shares=shares.astype(np.float32))
        if timing:
            allowed = let_timing_speak(allowed, is_lowered, self._conditioner.baseline)
        return allowed._replace(
            shares=_without(negligible & (lowered.score > STARTLED)[:, None], allowed.shares, assessment.shares),
            excused=assessment.excused | (is_lowered & (scores.score >= 1)),
            negligible=negligible,
        )

    def _judged_rows(self, assessment: Assessment, timing_sizes: Sequence[Floats]) -> JudgedRows:
        batch, verdicts, place = assessment.batch, assessment.verdicts, self._new_conditions.place
        relation_residuals = np.full(batch.scaled.shape, np.nan)
        if self._new_conditions.relations:
            is_known = self._new_conditions.seasoned[batch.slots, None] & (verdicts.shares[place] > 0)
            relation_residuals[is_known] = self._residuals_from(assessment, verdicts.expected[place])[is_known]
        rows = JudgedRows(
            slots=batch.slots,
            modes=batch.modes,
            score=assessment.scores.score,
            scaled=batch.scaled,
            imputed_std=batch.imputed_std,
            shares=assessment.shares,
            residuals=_residuals(assessment, assessment.expected),
            relation_residuals=relation_residuals,
            relation_shares=verdicts.shares[place],
            timing_sizes=np.fmax.reduce([np.zeros(batch.scaled.shape), *timing_sizes]),
            jumps=verdicts.shares[assessment.scores.learners.shape[1]],
        )
        return JudgedRows._make(read_only(np.ascontiguousarray(field)) for field in rows)

    def _timing_sizes(self, assessment: Assessment, verdict: TimingVerdict) -> Floats:
        """`[row, sensor]`: how large the faults that a learner of time and shape suspects are, in plant units."""
        sizes = np.zeros(verdict.shares.shape)
        suspects = verdict.shares >= SUSPECT
        if np.count_nonzero(suspects):
            accounts = verdict.accounts[suspects]
            sizes[suspects] = np.select(
                [accounts[:, KIND] == TimingKind.none, accounts[:, KIND] == TimingKind.shape],
                [self._residuals_from(assessment, verdict.expected)[suspects], accounts[:, FIGURE]],
                accounts[:, ACTUAL] - accounts[:, EXPECTED],
            )
        return np.abs(sizes)

    def _residuals_from(self, assessment: Assessment, scaled: Floats) -> Floats:
        batch = assessment.batch
        return _residuals(assessment, self._conditioner.baseline.to_plant_units(batch.slots, batch.modes, scaled))

    def _model(self) -> SensorModel:
        watched, baseline = self._conditioner.watched, self._conditioner.baseline
        return SensorModel(
            counts=watched.counts,
            inputs=watched.inputs,
            mean=baseline.mean,
            scale=baseline.scale,
            spread=baseline.spread,
            precision=baseline.precision,
            noise_ratio=baseline.modes.noise_ratio,
        )


def _residuals(assessment: Assessment, expected: Floats) -> Floats:
    """`[row, sensor]`: actual less expected, for an angle the shorter way round."""
    batch = assessment.batch
    residuals: Floats = values_as_read(batch) - expected
    is_angle = batch.angles[batch.slots]
    return np.where(is_angle, within_half_a_turn(residuals, 0), residuals) if is_angle.any() else residuals


def _without(blameless: Flags, shares: Floats, otherwise: Floats) -> Floats:
    """`[row, sensor]` shares that leave some sensors out, and sum to 1 again. Rows that had only those stay."""
    remaining = np.where(blameless, np.float32(0), shares)
    totals = remaining.sum(1, keepdims=True)
    is_changed = (remaining != otherwise).any(1, keepdims=True) & (totals > 0)
    rescaled: Floats = np.divide(remaining, totals, out=otherwise.copy(), where=is_changed)
    return rescaled
