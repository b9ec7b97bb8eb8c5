"""The work of `Directional` on every row once more, for the CPU and one direction. That class describes the arrays."""

from typing import NamedTuple

import numpy as np

from stream_ad.arrays import Flags, Floats, Integers
from stream_ad.compiled import compiled, inlined
from stream_ad.learners.batch import LoopRows
from stream_ad.learners.component import LoopVerdict
from stream_ad.learners.maths.loop_steps import averaged

SHORTEST = 1e-15  # a vector's length is taken to be at least this


class DirectionalState(NamedTuple):
    """The loops change only `test`."""

    test_rows: Integers
    counts_every_direction: Flags
    origin: Floats
    gain: Floats
    basis: Floats
    concentration: Floats
    test: Floats


@compiled
def score_rows(rows: LoopRows, state: DirectionalState, verdict: LoopVerdict) -> None:
    """Fill in the verdict, and remember the rows. Padding has no gain, so it adds nothing to a direction."""
    slots, _, scaled, _ = rows
    test_rows, counts_every_direction, _, gain, basis, concentration, test = state
    width = scaled.shape[1]
    reference = basis.reshape(-1, width)  # of unit length
    vector = np.empty(width)
    for row, slot in enumerate(slots):
        along, of_reference, of_vector = _drawn_in(rows, state, row, vector)

        # The row joins the test window.
        test_square = test_along = 0.0
        for sensor in range(width):
            outside = vector[sensor] - along * reference[slot, sensor]
            verdict.expected[row, sensor] = scaled[row, sensor] - outside / gain[slot, sensor]
            unit = of_reference * reference[slot, sensor] + of_vector * vector[sensor]
            average = averaged(test[slot, 0, sensor], unit, test_rows[slot])
            test[slot, 0, sensor] = average
            test_square += average * average
            test_along += average * reference[slot, sensor]

        # That window's direction against the reference.
        to_unit = 1 / max(np.sqrt(test_square), SHORTEST)
        test_cosine = test_along * to_unit
        for sensor in range(width):
            verdict.shares[row, sensor] = (test[slot, 0, sensor] * to_unit - test_cosine * reference[slot, sensor]) ** 2
        agreement = test_cosine**2 if counts_every_direction[slot] else abs(test_cosine)
        verdict.statistics[row, 0] = 2 * test_rows[slot] * concentration[slot] * max(1 - agreement, 0)


@compiled
def mean_directions(rows: LoopRows, trusted: Flags, state: DirectionalState) -> Floats:
    """`[asset, sensor]`: the mean of the unit rows that are trusted, each drawn in. `trusted` is `[asset, row]`."""
    assets, rows_each = trusted.shape
    width = rows.scaled.shape[1]
    means = np.zeros((assets, width))
    vector = np.empty(width)
    for asset in range(assets):
        slot = rows.slots[asset * rows_each]
        count = 0
        for within in range(rows_each):
            if trusted[asset, within]:
                _, of_reference, of_vector = _drawn_in(rows, state, asset * rows_each + within, vector)
                for sensor in range(width):
                    means[asset, sensor] += of_reference * state.basis[slot, sensor, 0] + of_vector * vector[sensor]
                count += 1
        for sensor in range(width):
            means[asset, sensor] /= max(count, 1)
    return means


@inlined
def _drawn_in(rows: LoopRows, state: DirectionalState, row: int, vector: Floats) -> tuple[float, float, float]:
    """Fill in a row's uncentred `vector`, and return its length along the reference.

    Also returns the weights of the reference and of the vector whose sum is the row at unit length, drawn toward the
    reference if it is far from it.
    """
    slot = rows.slots[row]
    square = along = 0.0
    for sensor in range(len(vector)):
        vector[sensor] = (rows.scaled[row, sensor] + state.origin[slot, sensor]) * state.gain[slot, sensor]
        square += vector[sensor] * vector[sensor]
        along += vector[sensor] * state.basis[slot, sensor, 0]
    length = max(np.sqrt(square), SHORTEST)
    cosine = along / length
    sine_squared = max(square / length**2 - cosine**2, 0)
    kept = min((np.sqrt(rows.sensor_counts[slot]) + 1) / np.sqrt(state.concentration[slot] * sine_squared), 1)
    drawn_length = max(np.sqrt((1 - kept + kept * cosine) ** 2 + kept**2 * sine_squared), SHORTEST)
    return along, (1 - kept) / drawn_length, kept / length / drawn_length
