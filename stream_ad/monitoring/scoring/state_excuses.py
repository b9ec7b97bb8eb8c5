"""How an asset's state bears on what is excused as merely unfamiliar."""

import numpy as np

from stream_ad.arrays import Flags, Floats, Integers
from stream_ad.compiled import compiled
from stream_ad.learners.batch import Batch, timed_rows
from stream_ad.monitoring.conditioning.baseline import Baseline

LINGERING_ROWS = 256  # at most, by which even the slowest averages have faded
FADED = 0.5  # the score under which nothing is left in them


def lingering(baseline: Baseline, batch: Batch, excused: Flags, highest_scores: Floats) -> Flags:
    """`[row]`: the learners' averages still hold rows that were excused in a state which the model has not learnt.

    Back in a known state nothing is unfamiliar any more, and those averages alone would call.
    """
    states = baseline.states
    if timed_rows(batch) is None:  # the rows are being shown again
        return np.zeros(len(batch), bool)
    begins = excused & states.are_unlearnt(batch.slots, batch.values)
    return _lingering(batch.slots, begins, highest_scores < FADED, states.lingering_rows)


def of_another_state(baseline: Baseline, batch: Batch, excused: Flags) -> Integers:
    """The excused rows whose values are right for another state. They keep every relation, and are a fault."""
    [rows] = (excused & (baseline.states.carrier[batch.slots] > 0)).nonzero()
    return rows[baseline.of_another_state(batch.slots[rows], batch.values[rows])] if len(rows) else rows


@compiled
def _lingering(slots: Integers, begins: Flags, has_faded: Flags, rows_left: Integers) -> Flags:
    found = np.zeros(len(slots), np.bool_)
    for row, slot in enumerate(slots):
        if begins[row]:
            rows_left[slot] = LINGERING_ROWS
        elif has_faded[row]:
            rows_left[slot] = 0
        elif rows_left[slot]:
            rows_left[slot] -= 1
            found[row] = True
    return found
