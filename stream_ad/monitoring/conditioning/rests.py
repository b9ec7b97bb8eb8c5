"""How long a sensor may repeat a value before it counts as frozen. That grows with the rests of its whole life.

A frozen transmitter must teach nothing, or one that freezes again and again would go unreported. So a long rest counts
only if its value or its end shows that the instrument was working.
"""

from typing import NamedTuple

import numpy as np

from stream_ad.arrays import Floats, Integers
from stream_ad.compiled import inlined

PATIENCE = 8  # times a sensor's longest rest, after which it counts as frozen
ONE_STEP = 1.5  # times an instrument's resolution, up to which a move is a single step
GROWTH = 2  # times by which one long rest can raise a coarse instrument's patience, in case it was a freeze
COARSE = 8  # rows that a sensor must have rested before, to count as a coarse instrument

NO_STOP = -1
STOPS = 3  # kinds of value at which a working sensor may lie still
ZERO, BOTTOM, TOP = range(STOPS)


class RestState(NamedTuple):
    """The arrays of `Instruments` that say how long a sensor may rest."""

    patience: Integers
    low: Floats
    high: Floats
    resolution: Floats
    stop_value: Floats
    stop_patience: Integers


@inlined
def patience_at(state: RestState, slot: int, sensor: int, value: float) -> int:
    """The repeats of this value after which a sensor counts as frozen."""
    patience: int = state.patience[slot, sensor]
    for stop in range(STOPS):
        if state.stop_value[slot, sensor, stop] == value:
            patience = max(patience, state.stop_patience[slot, sensor, stop])
    return patience


@inlined
def learn_rest(state: RestState, slot: int, sensor: int, value: float, repeats: int, move: float, brief: bool) -> None:
    """A sensor has ended a rest at `value` by a `move`. A rest that is too `brief` for a freeze always counts."""
    earned = PATIENCE * (repeats + 1)
    stop = _stop_at(value, state.low[slot, sensor], state.high[slot, sensor])
    if stop != NO_STOP and earned > state.stop_patience[slot, sensor, stop]:
        state.stop_value[slot, sensor, stop] = value
        state.stop_patience[slot, sensor, stop] = earned

    # A coarse instrument goes on to its next step, whereas a frozen one leaps to where the process has got meanwhile.
    patience = state.patience[slot, sensor]
    stepped = patience >= PATIENCE * COARSE and abs(move) <= ONE_STEP * state.resolution[slot, sensor]
    if earned > patience and (brief or stepped):
        state.patience[slot, sensor] = earned if brief else min(earned, GROWTH * patience)


def resolutions(values: Floats) -> Floats:
    """`[asset, sensor]`: the step in which `[asset, row, sensor]` move, leaving out the odd smaller one; or 0."""
    moves = np.abs(np.diff(values, axis=1))
    moved = moves > 0
    in_order = np.sort(np.where(moved, moves, np.inf), axis=1)
    lower_quartile = np.take_along_axis(in_order, moved.sum(1, keepdims=True) // 4, axis=1)[:, 0]
    return np.where(moved.any(1), lower_quartile, 0)


@inlined
def _stop_at(value: float, low: float, high: float) -> int:
    if value == 0:
        return ZERO
    if value <= low:
        return BOTTOM
    return TOP if value >= high else NO_STOP
