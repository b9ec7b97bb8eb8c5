"""Whether an asset's rows still come at the period at which its model was learnt.

At another one, rows differ more or less from those before them, which every learner but `relations` takes for a fault.
"""

from typing import NamedTuple

import numpy as np

from stream_ad.arrays import Flags, Floats, Integers
from stream_ad.compiled import compiled, inlined
from stream_ad.monitoring.conditioning.instruments import Instruments
from stream_ad.monitoring.models.periods import PERIODS_APART
from stream_ad.state.parts import Part, grouped, saved

# A step that is off the period counts one, and any other takes `PARDON` off. Random arrivals get as far as `CHANGE`
# about once in 10⁸ rows.
CHANGE, PARDON = 16, 3
REGULAR_ROWS = 16  # on end at the period, after which one slow step may well be the first of many
LOST_ROWS = 3.5  # periods, under which a single step startles no learner much
MOST_LEEWAY = 1e6


class PacedRows(NamedTuple):
    """What `Pace` makes of some rows."""

    leeway: Floats  # [row]: by how much the learners that look back may be out; 1 at the model's period
    changed: Flags  # [row]: the period is known to be another, so the row must not be learnt
    any_off: bool  # some leeway is over 1


class PaceState(NamedTuple):
    """The arrays of `Pace`, for its loops."""

    last_ms: Integers
    regular_rows: Integers
    evidence: Integers
    off_steps: Integers
    log_sum: Floats
    since_ms: Integers
    other_ms: Floats
    has_news: Flags


class Pace(Part):
    """Follows the steps between an asset's rows."""

    last_ms: Integers = saved("last_ms", np.int64)  # 0 before the model's first row
    regular_rows: Integers = saved("regular_rows", np.int8)  # on end at the period, before any slow ones since

    evidence: Integers = saved("evidence", np.int8)  # of a change; positive for a slower period, else negative
    off_steps: Integers = saved("off_steps", np.int64)  # that have added to it
    log_sum: Floats = saved("log_sum", float)  # of their lengths, but for the first
    since_ms: Integers = saved("since_ms", np.int64)  # when the first of them began

    other_ms: Floats = saved("other_ms", float)  # the period that it has changed to; 0 while it is the model's
    has_news: Flags = saved("has_news", bool)  # that has changed with its last row

    def __init__(self, instruments: Instruments) -> None:
        super().__init__()
        self._instruments = instruments

    def follow(self, slots: Integers, times_ms: Integers) -> PacedRows:
        return _follow(slots, times_ms, self._instruments.period_ms, grouped(self, PaceState))

    def rows_until_news(
        self, slots: Integers, starts: Integers, counts: Integers, rows: Integers, times_ms: Integers
    ) -> Integers:
        """For each asset, how many of a stretch of `rows` it can take before its period changes. Changes nothing."""
        copy = PaceState._make(array[slots] for array in grouped(self, PaceState))
        return _rows_until_news(starts, counts, rows, times_ms, self._instruments.period_ms[slots], copy)

    def forget(self, slot: int) -> None:
        """Judge the coming steps alone."""
        for array in grouped(self, PaceState):
            array[slot] = 0


@compiled
def _follow(slots: Integers, times_ms: Integers, learnt_ms: Floats, state: PaceState) -> PacedRows:
    leeway = np.empty(len(slots), np.float32)
    changed = np.empty(len(slots), np.bool_)
    any_off = False
    for row, slot in enumerate(slots):
        leeway[row] = _step(state, slot, times_ms[row], learnt_ms[slot])
        changed[row] = state.other_ms[slot] > 0
        any_off |= leeway[row] > 1
    return PacedRows(leeway, changed, any_off)


@compiled
def _rows_until_news(
    starts: Integers, counts: Integers, rows: Integers, times_ms: Integers, learnt_ms: Floats, state: PaceState
) -> Integers:
    taken = np.zeros(len(counts), np.int64)
    for asset, start in enumerate(starts):
        while taken[asset] < counts[asset] and not state.has_news[asset]:
            _step(state, asset, times_ms[rows[start + taken[asset]]], learnt_ms[asset])
            taken[asset] += 1
    return taken


@inlined
def _step(state: PaceState, slot: int, time_ms: int, learnt_ms: float) -> float:
    """Follow one row, and return its leeway."""
    last_ms = state.last_ms[slot]
    state.last_ms[slot] = time_ms
    if not last_ms:
        state.regular_rows[slot] = REGULAR_ROWS
        return 1.0
    step_ms = max(time_ms - last_ms, 1)
    period_ms = state.other_ms[slot] or learnt_ms
    way = int(step_ms >= PERIODS_APART * period_ms) - int(PERIODS_APART * step_ms <= period_ms)

    may_have_slowed = way > 0 and state.regular_rows[slot] == REGULAR_ROWS
    if way < 0 or (state.evidence[slot] and not may_have_slowed):
        state.regular_rows[slot] = 0
    elif not way:
        state.regular_rows[slot] = min(state.regular_rows[slot] + 1, REGULAR_ROWS)
    is_a_lost_row = not state.evidence[slot] and step_ms < LOST_ROWS * period_ms
    _weigh(state, slot, way, step_ms, last_ms)
    if abs(state.evidence[slot]) == CHANGE:
        _change(state, slot, learnt_ms)

    slower = max(step_ms if may_have_slowed and not is_a_lost_row else 0.0, state.other_ms[slot]) / learnt_ms
    if slower > 1:  # a smooth signal's move grows with the step, and a score with the square of that
        return float(min(slower * slower, MOST_LEEWAY))
    return float(learnt_ms / state.other_ms[slot]) if state.other_ms[slot] else 1.0


@inlined
def _weigh(state: PaceState, slot: int, way: int, step_ms: int, from_ms: int) -> None:
    """`way` is 1 for a step that is too long, -1 for one that is too short, and else 0."""
    evidence = state.evidence[slot]
    if evidence and way * evidence <= 0:
        state.evidence[slot] = np.sign(evidence) * max(abs(evidence) - PARDON, 0)
    elif way:
        if not evidence:
            state.off_steps[slot] = state.log_sum[slot] = 0
            state.since_ms[slot] = from_ms
        state.evidence[slot] += way
        if state.off_steps[slot] == 1:  # the first may have been an outage, or a part of a step
            state.log_sum[slot] = 0
        state.off_steps[slot] += 1
        state.log_sum[slot] += np.log(step_ms)


@inlined
def _change(state: PaceState, slot: int, learnt_ms: float) -> None:
    period_ms = np.exp(state.log_sum[slot] / (state.off_steps[slot] - 1))
    is_back = period_ms < PERIODS_APART * learnt_ms and learnt_ms < PERIODS_APART * period_ms
    state.other_ms[slot] = 0 if is_back else period_ms
    state.evidence[slot] = 0
    state.has_news[slot] = True
