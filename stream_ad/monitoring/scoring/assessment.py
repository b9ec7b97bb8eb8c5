"""From the components' verdicts to one score for each row, with the sensors to blame and the values expected."""

from typing import NamedTuple

import numpy as np

from stream_ad.arrays import Flags, Floats, Integers
from stream_ad.compiled import compiled
from stream_ad.learners.batch import Batch, loop_rows
from stream_ad.learners.timing import KIND, SUSPECT, TimingKind
from stream_ad.monitoring.conditioning.baseline import Baseline
from stream_ad.monitoring.scoring.attribution import Leniency, attribute
from stream_ad.monitoring.scoring.ensemble import Ensemble, Verdicts
from stream_ad.monitoring.scoring.limits import Limits
from stream_ad.monitoring.scoring.new_conditions import HOLDS, NewConditions

GROSS = 6.0  # standard deviations from a sensor's learnt level, which no sampling period explains

_NO_ACCOUNT = TimingKind.none.value


class CombinedScores(NamedTuple):
    """The scores of each row. 1 is the limit, and NaN means that the row has no values or was not judged."""

    learners: Floats  # [row, learner]
    score: Floats  # [row]: the highest learner's
    change: Floats  # [row]
    speaker: Integers  # [row]: the learner whose expected values count
    expected: Floats  # [row, sensor]: that learner's, scaled; meaningless where `score` is NaN


class Assessment(NamedTuple):
    """All that is made of a batch, short of alarms."""

    batch: Batch
    verdicts: Verdicts
    scores: CombinedScores
    shares: Floats  # [row, sensor]: they sum to 1
    expected: Floats  # [row, sensor]: in plant units
    excused: Flags  # [row]: a learner's score was lowered, because the conditions were merely unfamiliar
    negligible: Flags | None = None  # [row, sensor]: it is within its least change. Known only on unusual rows

    def statistics_for_limits(self) -> Floats:
        """`[row, statistic]`, with NaN on excused rows: they tell how stale a learner is, and not what is usual."""
        statistics = self.verdicts.statistics
        return np.where(self.excused[:, None], np.float32(np.nan), statistics) if self.excused.any() else statistics


def assess(
    batch: Batch,
    ensemble: Ensemble,
    limits: Limits,
    baseline: Baseline,
    new_conditions: NewConditions,
    leeway: Floats | None = None,
) -> Assessment:
    """Score a batch. The components remember its rows, but learn nothing.

    On rows that come at another period, the scores of all that look at earlier rows are divided by `leeway`, `[row]`.
    A row with a gross departure gets none, or a fault that keeps the relations would be learnt by the next model.
    """
    verdicts = ensemble.score(batch)
    unexcused = limits.scores(batch.slots, verdicts.statistics, ensemble.owners)
    by_component, excused = new_conditions.excuse(batch, verdicts, unexcused)
    if leeway is not None:
        departure = np.abs(batch.scaled - baseline.mean[batch.slots]) * ~batch.inputs[batch.slots]
        leeway = np.where(departure.max(1) > GROSS, np.float32(1), leeway)
        looks_back = np.arange(by_component.shape[1]) != new_conditions.place
        by_component[:, looks_back] /= leeway[:, None]
        excused |= leeway > 1
    learners = len(ensemble.learner_names)
    scores = _combine(by_component, learners, limits.factor[batch.slots], batch.modes, verdicts.expected)
    discount = new_conditions.relations.evidence.discount if new_conditions.relations else np.zeros_like(baseline.mean)
    leniency = Leniency(batch.inputs, discount, ensemble.self_reliant)
    shares = attribute(loop_rows(batch), leniency, scores.learners, verdicts.shares)
    if new_conditions.relations:
        place = new_conditions.place
        of_relations = verdicts.shares[place], verdicts.expected[place]
        _let_relations_speak(new_conditions.seasoned[batch.slots], shares, place, *of_relations, scores)
    for place, own in reversed(verdicts.timing.items()):
        _let_timing_speak(shares, place, verdicts.shares[place], verdicts.expected[place], own.accounts, scores)
        if own.on_calendar.any():  # to the others, all that is to be expected of a sensor on its own is its mean
            is_due = own.on_calendar & new_conditions.stand_alone(batch) & (scores.score < 1)[:, None]
            np.copyto(scores.expected, verdicts.expected[place], where=is_due)
    expected = baseline.to_plant_units(batch.slots, batch.modes, scores.expected)
    if new_conditions.relations and (stated := scores.score >= 1).any():
        stated &= new_conditions.seasoned[batch.slots] & ~ensemble.self_reliant[scores.speaker]
        actual = batch.values[stated]
        expected[stated] = new_conditions.relations.curves.plausible(batch.slots[stated], expected[stated], actual)
    return Assessment(batch, verdicts, scores, shares, expected, excused)


def let_timing_speak(assessment: Assessment, rows: Flags, baseline: Baseline) -> Assessment:
    """Where the others' scores have been lowered on some `rows`, a learner of time and shape may now speak for them."""
    batch, verdicts, before = assessment.batch, assessment.verdicts, assessment.scores
    shares = assessment.shares.copy()
    scores = before._replace(speaker=before.speaker.copy(), expected=before.expected.copy())
    for place, own in reversed(verdicts.timing.items()):
        _let_timing_speak(shares, place, verdicts.shares[place], verdicts.expected[place], own.accounts, scores)
    speaks = rows & (scores.speaker != before.speaker)
    expected = baseline.to_plant_units(batch.slots, batch.modes, scores.expected)
    return assessment._replace(
        scores=before._replace(speaker=np.where(rows, scores.speaker, before.speaker)),
        shares=np.where(rows[:, None], shares, assessment.shares),
        expected=np.where(speaks[:, None], expected, assessment.expected),
    )


@compiled
def _combine(
    by_component: Floats,
    learners: int,
    factors: Floats,
    modes: Integers,
    expected: tuple[Floats, ...],
) -> CombinedScores:
    """The first learner that judged a row speaks for it, unless it is under the limit and another is over."""
    rows = len(by_component)
    combined = CombinedScores(
        np.full((rows, learners), np.nan, np.float32),
        np.full(rows, np.nan, np.float32),
        np.full(rows, np.nan, np.float32),
        np.zeros(rows, np.int64),
        np.empty(expected[0].shape, np.float32),
    )
    for row in range(rows):
        if modes[row] < 0:
            continue
        for component in range(learners, by_component.shape[1]):
            combined.change[row] = np.fmax(combined.change[row], by_component[row, component])
        first = highest = -1
        for learner in range(learners):
            combined.learners[row, learner] = score = by_component[row, learner] / factors[row]
            if first < 0 and not np.isnan(score):
                first = highest = learner
            elif first >= 0 and score > combined.learners[row, highest]:
                highest = learner
        if first < 0:
            continue
        combined.score[row] = combined.learners[row, highest]
        combined.speaker[row] = highest if combined.learners[row, first] < 1 <= combined.score[row] else first

    for learner in range(learners):
        its_expected = expected[learner]
        for row in range(rows):
            if combined.speaker[row] == learner:
                for sensor in range(its_expected.shape[1]):
                    combined.expected[row, sensor] = its_expected[row, sensor]
    return combined


@compiled
def _let_relations_speak(
    seasoned: Flags, shares: Floats, place: int, own_shares: Floats, own_expected: Floats, combined: CombinedScores
) -> None:
    """Where it too finds fault with the sensor that is blamed, a seasoned `relations` knows best what to expect."""
    for row in range(len(shares)):
        if seasoned[row] and combined.score[row] >= HOLDS and own_shares[row, shares[row].argmax()] >= HOLDS:
            combined.speaker[row] = place
            for sensor in range(shares.shape[1]):
                combined.expected[row, sensor] = own_expected[row, sensor]


@compiled
def _let_timing_speak(
    shares: Floats, place: int, own_shares: Floats, own_expected: Floats, accounts: Floats, combined: CombinedScores
) -> None:
    """A learner of time and shape that has an account of the sensor that is blamed says best what is wrong with it.

    Where it alone is over its limit it also lays the blame, since its faults need no jump.
    """
    for row in range(len(shares)):
        over = 0
        for score in combined.learners[row]:
            over += score >= 1
        if over == 1 and combined.learners[row, place] >= 1:
            shares[row] = own_shares[row] / own_shares[row].sum()
        blamed = shares[row].argmax()
        if not (combined.score[row] >= HOLDS and own_shares[row, blamed] >= SUSPECT):
            continue
        if accounts[row, blamed, KIND] != _NO_ACCOUNT:
            combined.speaker[row] = place
            for sensor in range(shares.shape[1]):
                if own_shares[row, sensor] > 0:
                    combined.expected[row, sensor] = own_expected[row, sensor]
