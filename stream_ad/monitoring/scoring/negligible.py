"""The work of `LeastChanges` on every row: which deviations are too small to matter, and what is unusual besides.

A learner's score cannot be divided among the sensors, since one that is off makes all that are related to it look off.
So the baseline's Gaussian judges the others anew, as if the negligible ones had not been read.
"""

from typing import NamedTuple

import numpy as np

from stream_ad.arrays import Flags, Floats, Integers
from stream_ad.compiled import compiled, inlined
from stream_ad.monitoring.scoring.new_conditions import HOLDS, STARTLED

SPAN, LONG_SPAN = 8, 128  # rows in the moving averages
UNUSUAL, PLAIN = 3.0, 5.5  # healthy spreads from which such an average is off, and from which a single row is
PLAIN_JUMP = 5.0  # standard deviations of a sensor's jump, likewise
NOISE = 4.0  # standard deviations by which a row of a tolerated sensor may pass its least change
MATTERS_ROWS = 16  # for which a sensor that has passed its least change matters, as an expectation may follow it
TOLERATED_ROWS = 64  # for which a negligible deviation can stay in the learners' windows and averages
NOTICED = 0.7  # the score from which a row starts either of those counts
FAIR_SHARE = 0.1  # against the largest, with which a tolerated sensor may still be the cause of a score

# The moving averages: of the scaled value less its learnt mean, of the scaled value, and of actual less expected.
LEVEL, LONG_LEVEL, RESIDUAL = range(3)
MATTERS, TOLERATED = range(2)  # the counts of rows left
NO_SENSOR = -1


class JudgedRows(NamedTuple):
    """What the loop takes of an assessment."""

    slots: Integers  # [row]
    modes: Integers  # [row]
    score: Floats  # [row]
    scaled: Floats  # [row, sensor], as are all that follow
    imputed_std: Floats
    shares: Floats
    residuals: Floats  # actual less expected, in plant units
    relation_residuals: Floats  # the same by a seasoned `relations`; NaN where there is none
    relation_shares: Floats
    timing_sizes: Floats  # of a fault of time or shape; 0 without one
    jumps: Floats  # squared, in standard deviations


class SensorModel(NamedTuple):
    """What the loop takes of the models."""

    counts: Integers  # [slot]
    inputs: Flags  # [slot, sensor]
    mean: Floats
    scale: Floats
    spread: Floats
    precision: Floats  # [slot, sensor, sensor]
    noise_ratio: Floats  # [slot, mode, sensor]


class LeastChangeState(NamedTuple):
    """The arrays of `LeastChanges`, for its loop."""

    applies: Flags
    size: Floats
    averages: Floats
    rows_left: Integers


class Surprises(NamedTuple):
    """How far one row's sensors are from what the rest imply, while some are left out. Each is `[sensor]`."""

    of_row: Floats  # times `precision`
    of_level: Floats  # likewise, of the moving average
    precision: Floats  # of a sensor, given the rest
    left_out: Flags
    factors: Floats  # [sensor, sensor]: for each that is left out, what that has taken from the precision matrix


class Leftover(NamedTuple):
    """What is left of each row's score once negligible deviations are allowed for."""

    negligible: Flags  # [row, sensor]
    ceiling: Floats  # [row]: of the general learners' scores; infinite where a negligible deviation is not their cause
    evidence: Floats  # [row, sensor]: where there is a ceiling, each other sensor's own score


@compiled
def find_leftover(rows: JudgedRows, model: SensorModel, state: LeastChangeState) -> Leftover:
    count, width = rows.scaled.shape
    found = Leftover(np.zeros((count, width), np.bool_), np.full(count, np.inf), np.zeros((count, width)))
    room = np.empty((3, width))
    surprises = Surprises(room[0], room[1], room[2], np.empty(width, np.bool_), np.empty((width, width)))
    for row, slot in enumerate(rows.slots):
        if not state.applies[slot] or np.isnan(rows.score[row]):
            continue
        _follow(rows, model, state, row)
        if rows.score[row] <= STARTLED:
            continue
        _measure(rows, model, state, row, surprises)
        blamed = 0
        for sensor in range(model.counts[slot]):
            found.negligible[row, sensor] = _is_negligible(rows, model, state, row, sensor, surprises)
            blamed = sensor if rows.shares[row, sensor] > rows.shares[row, blamed] else blamed
        if _leave_out_causes(rows, model, state, row, blamed, surprises, found):
            blamed = _judge_the_others(rows, model, state, row, surprises, found)
        if blamed != NO_SENSOR and min(rows.score[row], found.ceiling[row]) >= NOTICED:
            now, on_average = _passes_least_change(rows, model, state, row, blamed, surprises)
            if on_average or (now and not state.rows_left[slot, TOLERATED, blamed]):
                state.rows_left[slot, MATTERS, blamed] = MATTERS_ROWS
    return found


@inlined
def _follow(rows: JudgedRows, model: SensorModel, state: LeastChangeState, row: int) -> None:
    slot = rows.slots[row]
    for sensor in range(model.counts[slot]):
        level = rows.scaled[row, sensor] - model.mean[slot, sensor]
        state.averages[slot, LEVEL, sensor] += (level - state.averages[slot, LEVEL, sensor]) / SPAN
        long_level = state.averages[slot, LONG_LEVEL, sensor]
        state.averages[slot, LONG_LEVEL, sensor] += (rows.scaled[row, sensor] - long_level) / LONG_SPAN
        if not np.isnan(rows.residuals[row, sensor]):
            reach = 2 * state.size[slot, sensor]  # so that one spike does not take the average over
            residual = min(max(rows.residuals[row, sensor], -reach), reach)
            state.averages[slot, RESIDUAL, sensor] += (residual - state.averages[slot, RESIDUAL, sensor]) / SPAN
        for count in (MATTERS, TOLERATED):
            state.rows_left[slot, count, sensor] = max(state.rows_left[slot, count, sensor] - 1, 0)


@inlined
def _measure(rows: JudgedRows, model: SensorModel, state: LeastChangeState, row: int, surprises: Surprises) -> None:
    """Hold each sensor against all others that were read."""
    slot = rows.slots[row]
    sensors = model.counts[slot]
    for sensor in range(sensors):
        of_row = of_level = 0.0
        for other in range(sensors):
            of_row += model.precision[slot, sensor, other] * (rows.scaled[row, other] - model.mean[slot, other])
            of_level += model.precision[slot, sensor, other] * state.averages[slot, LEVEL, other]
        surprises.of_row[sensor] = of_row
        surprises.of_level[sensor] = of_level
        surprises.precision[sensor] = model.precision[slot, sensor, sensor]
        surprises.left_out[sensor] = False
    for sensor in range(sensors):
        if rows.imputed_std[row, sensor] > 0:
            _leave_out(model, slot, sensor, surprises)


@inlined
def _leave_out(model: SensorModel, slot: int, sensor: int, surprises: Surprises) -> None:
    """Marginalise a sensor: one step of a Cholesky factorisation of the precision matrix."""
    sensors, factors = model.counts[slot], surprises.factors
    for other in range(sensors):
        factors[sensor, other] = model.precision[slot, sensor, other]
    for earlier in range(sensors):
        if surprises.left_out[earlier]:
            for other in range(sensors):
                factors[sensor, other] -= factors[earlier, sensor] * factors[earlier, other]
    root = np.sqrt(surprises.precision[sensor])
    of_row, of_level = surprises.of_row[sensor] / root, surprises.of_level[sensor] / root
    for other in range(sensors):
        factors[sensor, other] /= root
        surprises.of_row[other] -= factors[sensor, other] * of_row
        surprises.of_level[other] -= factors[sensor, other] * of_level
        surprises.precision[other] = max(surprises.precision[other] - factors[sensor, other] ** 2, 1e-3)
    surprises.left_out[sensor] = True


@inlined
def _in_spreads(model: SensorModel, slot: int, sensor: int, surprises: Surprises) -> tuple[float, float]:
    """A sensor's surprise on the row, and on average, in healthy spreads."""
    precision = surprises.precision[sensor]
    spread = np.sqrt(1 / precision + model.spread[slot, sensor] ** 2 - 1)
    return abs(surprises.of_row[sensor]) / precision / spread, abs(surprises.of_level[sensor]) / precision / spread


@inlined
def _passes_least_change(
    rows: JudgedRows, model: SensorModel, state: LeastChangeState, row: int, sensor: int, surprises: Surprises
) -> tuple[bool, bool]:
    """Whether a sensor is further off than its least change on this row, and on average.

    A learner's expectation may follow a step, so that of `relations` or of the baseline counts too. A sensor
    that is being tolerated has an allowance, or noise would soon take some row of it over.
    """
    slot = rows.slots[row]
    least = state.size[slot, sensor]
    unit = model.scale[slot, sensor] * model.noise_ratio[slot, rows.modes[row], sensor]
    now = np.fmax(abs(rows.residuals[row, sensor]), abs(rows.relation_residuals[row, sensor]))
    on_average = abs(state.averages[slot, RESIDUAL, sensor])
    if np.isnan(rows.relation_residuals[row, sensor]) and not surprises.left_out[sensor]:
        row_spreads, level_spreads = _in_spreads(model, slot, sensor, surprises)
        if row_spreads >= UNUSUAL:
            now = np.fmax(now, unit * abs(surprises.of_row[sensor]) / surprises.precision[sensor])
        if level_spreads >= UNUSUAL:
            on_average = max(on_average, unit * abs(surprises.of_level[sensor]) / surprises.precision[sensor])
    allowance = 0.0
    if state.rows_left[slot, TOLERATED, sensor]:
        allowance = min(NOISE * unit / np.sqrt(model.precision[slot, sensor, sensor]), least)
    return bool(now >= least + allowance), bool(max(on_average, rows.timing_sizes[row, sensor]) >= least)


@inlined
def _is_negligible(
    rows: JudgedRows, model: SensorModel, state: LeastChangeState, row: int, sensor: int, surprises: Surprises
) -> bool:
    slot = rows.slots[row]
    if not state.size[slot, sensor] or state.rows_left[slot, MATTERS, sensor]:
        return False
    now, on_average = _passes_least_change(rows, model, state, row, sensor, surprises)
    return not (now or on_average)


@inlined
def _leave_out_causes(
    rows: JudgedRows,
    model: SensorModel,
    state: LeastChangeState,
    row: int,
    blamed: int,
    surprises: Surprises,
    found: Leftover,
) -> bool:
    """Leave out the negligible sensors that may have caused the score, and say whether there are any."""
    slot = rows.slots[row]
    if state.rows_left[slot, MATTERS, blamed] and state.size[slot, blamed]:
        return False
    any_cause = False
    for sensor in range(model.counts[slot]):
        if not found.negligible[row, sensor]:
            continue
        is_off = not surprises.left_out[sensor] and _in_spreads(model, slot, sensor, surprises)[1] >= UNUSUAL
        if (sensor == blamed and rows.score[row] >= NOTICED) or (is_off and state.rows_left[slot, TOLERATED, sensor]):
            state.rows_left[slot, TOLERATED, sensor] = TOLERATED_ROWS
        has_a_share = rows.shares[row, sensor] >= FAIR_SHARE * rows.shares[row, blamed]
        any_cause |= sensor == blamed or (has_a_share and state.rows_left[slot, TOLERATED, sensor] > 0)
    if not any_cause:
        return False
    for sensor in range(model.counts[slot]):
        is_cause = sensor == blamed or state.rows_left[slot, TOLERATED, sensor] > 0
        if is_cause and found.negligible[row, sensor] and not surprises.left_out[sensor]:
            _leave_out(model, slot, sensor, surprises)
    return True


@inlined
def _judge_the_others(
    rows: JudgedRows, model: SensorModel, state: LeastChangeState, row: int, surprises: Surprises, found: Leftover
) -> int:
    """Set the row's ceiling by the most unusual sensor that matters, and return that one."""
    slot = rows.slots[row]
    while True:
        worst, highest = NO_SENSOR, 0.0
        for sensor in range(model.counts[slot]):
            can_be_blamed = not (surprises.left_out[sensor] or model.inputs[slot, sensor])
            own_score = _own_score(rows, model, row, sensor, surprises) if can_be_blamed else 0.0
            found.evidence[row, sensor] = own_score
            if own_score > highest:
                worst, highest = sensor, own_score
        found.ceiling[row] = max(highest, STARTLED)
        if highest <= STARTLED:
            return NO_SENSOR
        if not (found.negligible[row, worst] or _is_negligible(rows, model, state, row, worst, surprises)):
            return worst
        found.negligible[row, worst] = True
        _leave_out(model, slot, worst, surprises)


@inlined
def _own_score(rows: JudgedRows, model: SensorModel, row: int, sensor: int, surprises: Surprises) -> float:
    """The baseline knows only the warm-up's season, so it has no say on a sensor whose relation is known to hold."""
    of_jump = rows.jumps[row, sensor] / PLAIN_JUMP**2
    if not np.isnan(rows.relation_residuals[row, sensor]) and rows.relation_shares[row, sensor] < HOLDS:
        return float(of_jump)
    row_spreads, level_spreads = _in_spreads(model, rows.slots[row], sensor, surprises)
    return float(max(of_jump, (row_spreads / PLAIN) ** 2, (level_spreads / UNUSUAL) ** 2))
