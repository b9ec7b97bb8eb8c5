"""`Directional.score_tensors` once more, row by row, for the CPU and one direction. `Directional` has the arrays."""

from typing import NamedTuple

import numpy as np

from stream_ad.arrays import Flags, Floats, Integers
from stream_ad.compiled import compiled, inlined
from stream_ad.learners.batch import LoopRows
from stream_ad.learners.component import LoopVerdict
from stream_ad.learners.maths.loop_steps import averaged


class DirectionalState(NamedTuple):
    """The loop changes only `test`."""

    test_rows: Integers
    counts_every_direction: Flags
    origin: Floats
    gain: Floats
    basis: Floats
    concentration: Floats
    test: Floats


@compiled
def score_rows(rows: LoopRows, state: DirectionalState, verdict: LoopVerdict) -> None:
    """Fill in the verdict, and remember the rows."""
    slots, sensor_counts, scaled, _ = rows
    width = scaled.shape[1]  # padding has no gain, so it adds nothing to a direction
    reference = np.empty(width)
    unit = np.empty(width)
    outside = np.empty(width)
    for row in range(len(slots)):
        slot = slots[row]
        span = state.test_rows[slot]

        # Find the row's direction, and what of it lies outside the reference.
        for sensor in range(width):
            reference[sensor] = state.basis[slot, sensor, 0]
            unit[sensor] = (scaled[row, sensor] + state.origin[slot, sensor]) * state.gain[slot, sensor]
        length = _normalise(unit)
        cosine = _dot(unit, reference)
        for sensor in range(width):
            outside[sensor] = unit[sensor] - cosine * reference[sensor]
            verdict.expected[row, sensor] = scaled[row, sensor] - outside[sensor] * length / state.gain[slot, sensor]

        # Draw a far row toward the reference, and add it to the test window.
        kept = min((np.sqrt(sensor_counts[slot]) + 1) / np.sqrt(state.concentration[slot] * _dot(outside, outside)), 1)
        for sensor in range(width):
            unit[sensor] = reference[sensor] + kept * (unit[sensor] - reference[sensor])
        _normalise(unit)
        for sensor in range(width):
            unit[sensor] = averaged(state.test[slot, 0, sensor], unit[sensor], span)
            state.test[slot, 0, sensor] = unit[sensor]

        # Compare that window's direction with the reference.
        _normalise(unit)
        cosine = _dot(unit, reference)
        for sensor in range(width):
            verdict.shares[row, sensor] = (unit[sensor] - cosine * reference[sensor]) ** 2
        agreement = cosine**2 if state.counts_every_direction[slot] else abs(cosine)
        verdict.statistics[row, 0] = 2 * span * state.concentration[slot] * max(1 - agreement, 0)


@inlined
def _dot(first: Floats, second: Floats) -> float:
    total = 0.0
    for place in range(len(first)):
        total += first[place] * second[place]
    return total


@inlined
def _normalise(vector: Floats) -> float:
    """Bring a vector to unit length in place, and return the length that it had."""
    length = max(float(np.sqrt(_dot(vector, vector))), 1e-15)
    for place in range(len(vector)):
        vector[place] *= 1 / length
    return length
