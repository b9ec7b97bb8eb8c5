"""The work of `relations` on every row. `Curves` and `Evidence` describe the arrays."""

from typing import NamedTuple

import numpy as np

from stream_ad.arrays import Flags, Floats, Integers
from stream_ad.compiled import compiled, inlined
from stream_ad.learners.relations.curves import (
    DOUBT,
    CurveArrays,
    Places,
    place_value,
    predict_value,
    within_what_was_seen,
)
from stream_ad.learners.relations.evidence import SPANS, YARDSTICKS, EvidenceArrays

OFFSET_SPANS = 16  # times its span, over which an offset is averaged
CLIP = 2.0  # spreads, beyond which a residual adds little more to an average; so a lasting fault outweighs an upset
BEYOND_CLIP = 0.3  # what it adds there, for each factor of e
LARGEST = 1e4  # spreads that a residual counts for at all
LARGEST_SIZE = 20.0  # and in a sensor's share of the blame
ASTRAY = 3.0  # spreads, from which a suspect's value is not used to predict the others
YOUTH = 24.0  # spans that an asset must have lived for its limits to be only twice their final size
YOUTH_ROWS = 100.0  # and rows, since curves that were fitted to few rows flatter them
YARDSTICK_SPANS, YARDSTICK_ROWS = 100, 20_000  # over which a yardstick is averaged, at least
LEAST_LIMIT = 1.6  # times what a curve itself may be off by
LEAST_YARDSTICK = 0.2  # against that of independent residuals
WEIGHT_ROWS = 500  # over which the weight of a row in an offset is averaged
MOST_WEIGHT = 4.0  # against that average
ABOVE_LIMIT = 0.1  # what a score above 1 gains for each factor of e
NEAR_LIMIT = 0.7  # under which a score is played down
STRAINED = 0.75  # of a limit without youth and history. Such a sensor has that much blame, so it excuses nothing
RAISED = 0.25  # the score from which a contrast is watched for the end of its cause
RELIEVED = 10.0  # the log likelihood ratio at which that cause is taken to be gone


class RelationRows(NamedTuple):
    """What the loop takes of a batch."""

    slots: Integers  # [row]
    times_ms: Integers  # [row]
    values: Floats  # [row, sensor]
    sensor_counts: Integers  # [slot]
    inputs: Flags  # [slot, sensor]


class RelationScores(NamedTuple):
    """What the loop finds."""

    score: Floats  # [row]; NaN if no sensor could be judged
    shares: Floats  # [row, sensor]: about its own score; exactly 0 for a sensor that could not be judged
    expected: Floats  # [row, sensor]: in plant units; the value itself for a sensor that could not be judged


class Residual(NamedTuple):
    """One value against its curve."""

    residual: float
    spread: float
    typical_spread: float
    least_limit: float  # in spreads


class SpanRates(NamedTuple):
    """What the sensors of an asset have in common, for each span."""

    contrast: Floats
    offset: Floats
    yardstick: Floats  # once the sensor is old
    least_yardstick: Floats
    youth: Floats  # the age at which limits are twice their final size


@compiled
def score_rows(rows: RelationRows, curves: CurveArrays, state: EvidenceArrays, trusted: bool) -> RelationScores:
    """Judge rows and remember them. `trusted` rows, those of a warm-up, shape the yardsticks whatever they score."""
    shape = rows.values.shape
    found = RelationScores(
        np.full(shape[0], np.nan, np.float32),
        np.zeros(shape, np.float32),
        rows.values.copy(),
    )
    places = Places(np.empty(shape[1], np.int64), np.empty(shape[1]), np.empty(shape[1]))
    rates = SpanRates(np.empty(SPANS), np.empty(SPANS), np.empty(SPANS), np.empty(SPANS), np.empty(SPANS))
    for row, slot in enumerate(rows.slots):
        if state.spans[slot, 0] == 0 or rows.times_ms[row] <= state.last_ms[slot]:
            continue  # it has no curves yet, or the row is being tried again on the other learners
        state.last_ms[slot] = rows.times_ms[row]
        sensors = rows.sensor_counts[slot]
        for sensor in range(sensors):
            place_value(curves, slot, sensor, rows.values[row, sensor], places)
        _set_rates(state, slot, rates)

        # The suspect goes first, so that its fault can be kept out of what is expected of the others.
        suspect = (state.suspect[slot] if state.suspect[slot] else state.shifted[slot]) - 1
        highest, most_blame, most_blamed = -1.0, 0.0, -1
        for turn in range(-1 if suspect >= 0 else 0, sensors):
            sensor = suspect if turn < 0 else turn
            if rows.inputs[slot, sensor] or 0 <= suspect == turn:
                continue
            residual, spread, extrapolated = predict_value(curves, slot, sensor, rows.values, row, places)
            if np.isnan(residual):
                continue
            surprise = residual - state.offset[slot, sensor, SPANS - 1]
            implied = rows.values[row, sensor] - residual
            implied = implied if extrapolated else within_what_was_seen(curves, slot, sensor, implied)
            found.expected[row, sensor] = implied + state.offset[slot, sensor, SPANS - 1]
            if turn < 0 and abs(surprise) > ASTRAY * spread:
                place_value(curves, slot, sensor, found.expected[row, sensor], places)
            residual -= min(max(surprise, -DOUBT * extrapolated), DOUBT * extrapolated)
            typical = curves.typical_spread[slot, sensor]
            least_limit = LEAST_LIMIT * curves.least_spread[slot, sensor] / typical
            score, blame = _weigh(state, slot, sensor, Residual(residual, spread, typical, least_limit), rates, trusted)
            found.shares[row, sensor] = min(blame * blame, 1e30) + 1e-9
            highest = max(highest, score)
            if blame > most_blame:
                most_blame, most_blamed = blame, sensor
        if highest >= 0:
            found.score[row] = _reported(highest)
            state.suspect[slot] = most_blamed + 1 if highest >= 1 and not trusted else 0
    return found


@inlined
def _reported(score: float) -> float:
    """A long average is sure of the smallest shift, and seldom quite at rest. Neither may drown the others."""
    if score >= 1:
        return float(1 + ABOVE_LIMIT * np.log(score))
    return score * min(score / NEAR_LIMIT, 1) ** 2


@inlined
def _set_rates(state: EvidenceArrays, slot: int, rates: SpanRates) -> None:
    for number in range(SPANS):
        span = state.spans[slot, number]
        rates.contrast[number] = 2 / (span + 1)
        rates.offset[number] = 2 / (OFFSET_SPANS * span)
        rates.yardstick[number] = 1 / max(YARDSTICK_ROWS, YARDSTICK_SPANS * span)
        rates.least_yardstick[number] = LEAST_YARDSTICK / np.sqrt(span)
        rates.youth[number] = YOUTH * span + YOUTH_ROWS


@inlined
def _weigh(
    state: EvidenceArrays, slot: int, sensor: int, found: Residual, rates: SpanRates, trusted: bool
) -> tuple[float, float]:
    """Add one residual to a sensor's evidence. Returns its score, and the same by its unclipped size."""
    residual, spread, typical, least_limit = found
    frozen = state.frozen[slot] and not trusted
    state.age[slot, sensor] += not frozen
    per_age = 1 / max(state.age[slot, sensor], 1)
    per_spread = 1 / spread
    weight = (typical * per_spread) ** 2
    state.mean_weight[slot, sensor] += (weight - state.mean_weight[slot, sensor]) / WEIGHT_ROWS
    step = spread * min(weight / state.mean_weight[slot, sensor], MOST_WEIGHT)
    learning = trusted or (state.sensor_scores[slot, sensor] < 1 and not frozen)
    settled = state.offset[slot, sensor, SPANS - 1]
    former = settled + state.way_back[slot, sensor]
    lowest, highest = min(settled, former), max(settled, former)

    score = blame = 0.0
    for span in range(SPANS):
        own = slot, sensor, span
        error = _clipped((residual - state.offset[own]) * per_spread, LARGEST)
        if span == 0:
            state.contrast[own] = state.size[own] = _median_of_three(state, slot, sensor, error)
        else:
            tame = _softly_clipped(error, CLIP * max(state.yardstick[own], 1))
            state.contrast[own] += rates.contrast[span] * (tame - state.contrast[own])
            state.size[own] += rates.contrast[span] * (_clipped(error, LARGEST_SIZE) - state.size[own])

        # The way back to where the sensor has long been is no fault.
        back_down = min(lowest - state.offset[own], 0) * per_spread
        back_up = max(highest - state.offset[own], 0) * per_spread
        excess = max(state.contrast[own] - back_up, back_down - state.contrast[own], 0)
        plain_limit = max(YARDSTICKS[span] * state.yardstick[own], least_limit)
        limit = max(plain_limit, state.floor[own]) * (state.brief_factor[slot] if span == 0 else 1)
        per_limit = 1 / (limit * state.strictness[slot, span] * (1 + rates.youth[span] * per_age))
        own_score = (excess * per_limit) ** 2
        score = max(score, own_score)
        blame = max(blame, min(abs(state.size[own]), LARGEST_SIZE * excess) * per_limit)
        blame = max(blame, STRAINED if excess > STRAINED * plain_limit else 0)

        if span == 0:  # a sensor that has wild single values now and then has wild runs of them too
            state.peak[own] = max(state.peak[own], error - back_up, back_down - error)
            state.brief_alarm[slot] |= own_score >= 1 and not trusted
        else:
            state.peak[own] = max(state.peak[own], excess)
            _look_for_relief(state, own, error, own_score)
        if learning:
            seen = 1.25 * min(abs(state.contrast[own]), 3 * state.yardstick[own])  # a normal law's deviation
            rate = min(max(per_age, rates.yardstick[span]), rates.contrast[span] / 4)
            state.yardstick[own] += rate * (seen - state.yardstick[own])
            state.yardstick[own] = max(state.yardstick[own], rates.least_yardstick[span])
        if learning or span < SPANS - 1:
            state.offset[own] += max(per_age, rates.offset[span]) * step * _clipped(error, CLIP)
    state.sensor_scores[slot, sensor] = score
    return score, blame


@inlined
def _look_for_relief(state: EvidenceArrays, own: tuple[int, int, int], error: float, score: float) -> None:
    """Drop a high contrast once its cause is plainly gone. On a long span it would take a day to fade."""
    if score < RAISED:
        state.relief[own] = 0
        return
    contrast = state.contrast[own]
    rows_per_independent = max(state.spans[own[0], own[2]] * state.yardstick[own] ** 2, 1)
    for_its_end = contrast * (contrast / 2 - _clipped(error, CLIP + abs(contrast))) / rows_per_independent
    state.relief[own] = max(state.relief[own] + for_its_end, 0)
    if state.relief[own] > RELIEVED:
        state.contrast[own] = state.size[own] = state.relief[own] = 0


@inlined
def _median_of_three(state: EvidenceArrays, slot: int, sensor: int, error: float) -> float:
    """Of an error and the two before it. A lone spike is left to the other learners."""
    last, before = state.latest[slot, sensor, 0], state.latest[slot, sensor, 1]
    state.latest[slot, sensor, 0] = error
    state.latest[slot, sensor, 1] = last
    return float(max(min(error, last), min(max(error, last), before)))


@inlined
def _clipped(value: float, bound: float) -> float:
    return min(max(value, -bound), bound)


@inlined
def _softly_clipped(value: float, bound: float) -> float:
    if abs(value) <= bound:
        return value
    return float(_clipped(value, bound) * (1 + BEYOND_CLIP * np.log(abs(value) / bound)))
