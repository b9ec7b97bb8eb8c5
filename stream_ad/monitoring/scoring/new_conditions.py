"""Unfamiliar is not faulty. Where `relations` accounts for what startles the other learners, its score stands."""

from typing import NamedTuple

import numpy as np

from stream_ad.arrays import Flags, Floats, Integers
from stream_ad.compiled import compiled, inlined
from stream_ad.learners.batch import Batch
from stream_ad.learners.relations.curves import NO_SENSOR
from stream_ad.learners.relations.learner import Relations
from stream_ad.monitoring.conditioning.baseline import Baseline
from stream_ad.monitoring.scoring import state_excuses
from stream_ad.monitoring.scoring.ensemble import Ensemble, Verdicts
from stream_ad.monitoring.scoring.staleness import Staleness
from stream_ad.settings.monitor import MonitorSettings
from stream_ad.state.parts import Part, saved, unsaved

STARTLED = 0.25  # the score from which a learner may need excusing, and to which that lowers it at most
UNFAMILIAR = 3.0  # standard deviations from a sensor's learnt level
HOLDS = 0.5  # a sensor's score in `relations`, under which its relation holds
TIGHT = 0.3  # the spread that a relation leaves, against the sensor's own, if a young model is to go by it
ASTRAY = 2.0  # a sensor's score in `relations`, from which it joins an anomaly
PLAINLY_BROKEN = 1.3  # the score of `relations` at about five times its limit, from which nothing is excused


class Excuses(NamedTuple):
    """What becomes of a batch's scores."""

    by_component: Floats  # [row, component]
    excused: Flags  # [row]


class RowFacts(NamedTuple):
    """What the loop takes of a batch."""

    slots: Integers
    scaled: Floats
    imputed_std: Floats
    inputs: Flags
    angles: Flags


class AssetFacts(NamedTuple):
    """What the loop takes of the models."""

    enabled: Flags
    seasoned: Flags
    roams: Flags
    stale: Flags
    mean: Floats  # of the scaled values
    scale: Floats
    relation_spread: Floats


class NewConditions(Part):
    """Caps the other learners' scores at that of `relations`, unless that finds a relation plainly broken.

    It does so if the learner most blames an input or an angle, if the asset roams, or if those learners are stale. And
    it does so if some sensors are far from their learnt level, while each is an input or is where its relation puts it.
    """

    enabled: Flags = unsaved(bool)
    seasoned: Flags = saved("seasoned", bool)  # `relations` has seen long enough of the asset to be relied on
    roams: Flags = saved("roams", bool)  # most of its sensors wander, so it has no state that a warm-up could show

    def __init__(self, ensemble: Ensemble, baseline: Baseline, staleness: Staleness) -> None:
        super().__init__()
        self._staleness = staleness
        self._baseline = baseline
        self._learners = ensemble.general_learners  # the others set their own limits
        found = [(each.place, each.component) for each in ensemble.members if isinstance(each.component, Relations)]
        self.place = found[0][0] if found else -1
        self.relations: Relations | None = found[0][1] if found else None

    def configure(self, slot: int, settings: MonitorSettings) -> None:
        self.enabled[slot] = settings.learn_new_conditions

    def excuse(self, batch: Batch, verdicts: Verdicts, by_component: Floats) -> Excuses:
        rows = RowFacts(batch.slots, batch.scaled, batch.imputed_std, batch.inputs, batch.angles)
        mean, scale = self._baseline.mean, self._baseline.scale
        spread = self.relations.curves.typical_spread if self.relations else scale
        assets = AssetFacts(self.enabled, self.seasoned, self.roams, self._staleness.stale, mean, scale, spread)
        excuses = _excuse(rows, assets, by_component, verdicts.shares, self._learners, self.place)
        if self._baseline.states.in_use:
            self._allow_for_states(batch, by_component, excuses)
        if self.relations and verdicts.timing:
            self._excuse_by_rhythms(batch, verdicts, self.relations, excuses)
        return excuses

    def astray(self, slot: int, verdicts: Verdicts, place: int) -> Flags | None:
        """`[sensor]`: those whose relation is broken on a row. None if `relations` is too young to tell."""
        return verdicts.shares[self.place][place] >= ASTRAY if self.seasoned[slot] else None

    def stand_alone(self, batch: Batch) -> Flags:
        """`[row, sensor]`: those that no other sensor is known to explain."""
        alone: Flags = (batch.sensor_counts[batch.slots] == 1)[:, None]
        if self.relations is None:
            return alone
        has_no_predictor: Flags = self.relations.curves.predictors[batch.slots, :, 0] == NO_SENSOR
        return alone | has_no_predictor

    def _allow_for_states(self, batch: Batch, unexcused: Floats, excuses: Excuses) -> None:
        scores, excused = excuses
        if self.relations:
            general = scores[:, : self._learners]
            cap = scores[:, self.place]
            highest = np.fmax.reduce(general, axis=1)
            lingers = state_excuses.lingering(self._baseline, batch, excused, highest) & (cap < PLAINLY_BROKEN)
            general[lingers] = np.minimum(general[lingers], np.maximum(cap[lingers, None], STARTLED))
            excused |= lingers
        at_fault = state_excuses.of_another_state(self._baseline, batch, excused)
        scores[at_fault] = unexcused[at_fault]
        excused[at_fault] = False

    def _excuse_by_rhythms(self, batch: Batch, verdicts: Verdicts, relations: Relations, excuses: Excuses) -> None:
        """Leave to `rhythm` a sensor that only it explains, and to `relations` one that follows an input closely.

        To `relations` each start of the former is a surprise. To the calendar a cloudy day of the latter is.
        """
        scores = excuses.by_component
        for place, verdict in verdicts.timing.items():
            [rows] = (scores[:, self.place] > STARTLED).nonzero()
            blamed = verdicts.shares[self.place][rows].argmax(1)
            stands_alone = relations.curves.predictors[batch.slots[rows], blamed, 0] == NO_SENSOR
            is_as_usual = verdict.in_rhythm[rows, blamed] & (verdict.shares[rows, blamed] < HOLDS)
            scores[rows[stands_alone & is_as_usual], self.place] = STARTLED

            [rows] = (scores[:, place] > STARTLED).nonzero()
            blamed = verdict.shares[rows].argmax(1)
            slots = batch.slots[rows]
            predictors = relations.curves.predictors[slots, blamed]
            follows_an_input = (batch.inputs[slots[:, None], predictors] & (predictors != NO_SENSOR)).any(1)
            is_tight = relations.curves.typical_spread[slots, blamed] < TIGHT * relations.memory.unit[slots, blamed]
            share = verdicts.shares[self.place][rows, blamed]
            holds = (share > 0) & (share < HOLDS)
            scores[rows[follows_an_input & is_tight & holds & verdict.on_calendar[rows, blamed]], place] = STARTLED


@compiled
def _excuse(
    rows: RowFacts, assets: AssetFacts, scores: Floats, shares: tuple[Floats, ...], learners: int, relations: int
) -> Excuses:
    found = Excuses(scores.copy(), np.zeros(len(scores), np.bool_))
    relation_shares = shares[max(relations, 0)]
    for row, slot in enumerate(rows.slots):
        judged = relations >= 0 and not np.isnan(scores[row, relations])
        cap = scores[row, relations] if judged else np.float32(0)
        if cap >= PLAINLY_BROKEN:
            continue
        for learner in range(learners):
            if not scores[row, learner] > max(cap, STARTLED):
                continue
            blamed = shares[learner][row].argmax()
            misled = judged and (rows.inputs[slot, blamed] or rows.angles[slot, blamed])
            has_a_curve = judged and assets.relation_spread[slot, blamed] > 0
            left_behind = has_a_curve and assets.enabled[slot] and (assets.roams[slot] or assets.stale[slot])
            if misled or left_behind or _merely_unfamiliar(rows, assets, row, relation_shares, judged):
                found.by_component[row, learner] = max(cap, STARTLED)
                found.excused[row] = True
    return found


@inlined
def _holds(assets: AssetFacts, slot: int, relation_share: float, judged: bool) -> bool:
    return bool(judged and assets.enabled[slot] and 0 < relation_share < HOLDS)


@inlined
def _merely_unfamiliar(rows: RowFacts, assets: AssetFacts, row: int, relation_shares: Floats, judged: bool) -> bool:
    slot = rows.slots[row]
    unfamiliar = False
    for sensor in range(rows.scaled.shape[1]):
        if abs(rows.scaled[row, sensor] - assets.mean[slot, sensor]) <= UNFAMILIAR or rows.imputed_std[row, sensor]:
            continue
        unfamiliar = True
        holds = _holds(assets, slot, relation_shares[row, sensor], judged)
        tight = assets.relation_spread[slot, sensor] < TIGHT * assets.scale[slot, sensor]
        if not (rows.inputs[slot, sensor] or (holds and (tight or assets.seasoned[slot]))):
            return False
    return unfamiliar
