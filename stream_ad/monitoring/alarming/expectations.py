"""What the learners expected of each asset's latest rows. An alarm's sentence is made from this."""

from typing import NamedTuple

import numpy as np

from stream_ad.arrays import Floats, Integers
from stream_ad.compiled import compiled
from stream_ad.monitoring.conditioning.baseline import Baseline
from stream_ad.monitoring.scoring.assessment import Assessment
from stream_ad.state.parts import Part, saved

RECENT_ROWS = 16  # that an explanation takes in


class ExpectedRows(NamedTuple):
    """What the loop keeps of an assessment."""

    slots: Integers
    row_numbers: Integers
    modes: Integers
    expected: tuple[Floats, ...]  # for each component, [row, sensor]


class Expectations(Part):
    """A ring, in which a row's place follows from its number in the quarantine."""

    expected: Floats = saved("expected", np.float32, RECENT_ROWS, "learner", "sensor")  # scaled
    mode_numbers: Integers = saved("modes", np.int8, RECENT_ROWS)  # from 1; 0 where nothing is known of a row

    def __init__(self, sensors: int, learners: int, baseline: Baseline) -> None:
        self._learners = learners
        self._baseline = baseline
        super().__init__(sensors)

    def remember(self, assessment: Assessment, row_numbers: Integers, end: int | None = None) -> None:
        """Keep all rows of an assessment, or as many as the ring holds of those before the place `end`."""
        batch = assessment.batch
        start = 0 if end is None else max(end - RECENT_ROWS, 0)
        rows = ExpectedRows(batch.slots, row_numbers, batch.modes, assessment.verdicts.expected)
        _remember(rows, start, end or len(batch), self.expected, self.mode_numbers)

    def recall(self, slot: int, learner: int, last_row: int, rows: int) -> Floats:
        """`[row, sensor]`: what a learner expected of the rows up to number `last_row`, in plant units; or NaN."""
        places = np.arange(last_row + 1 - rows, last_row + 1) % RECENT_ROWS
        modes = self.mode_numbers[slot, places].astype(np.int64) - 1
        values = self._baseline.to_plant_units(np.full(rows, slot), modes, self.expected[slot, places, learner])
        return np.where(modes[:, None] < 0, np.nan, values)

    def forget(self, slot: int) -> None:
        self.mode_numbers[slot] = 0

    def _sizes(self, sensors: int) -> dict[str, int]:
        return {"sensor": sensors, "learner": self._learners}


@compiled
def _remember(rows: ExpectedRows, start: int, end: int, ring: Floats, mode_numbers: Integers) -> None:
    slots = rows.slots
    for learner in range(ring.shape[2]):
        expected = rows.expected[learner]
        for row in range(start, end):
            slot = slots[row]
            if row + RECENT_ROWS < end and slots[row + RECENT_ROWS] == slot:
                continue  # a later row would overwrite it
            place = rows.row_numbers[row] % RECENT_ROWS
            mode_numbers[slot, place] = max(rows.modes[row] + 1, 0)
            for sensor in range(ring.shape[3]):
                ring[slot, place, learner, sensor] = expected[row, sensor]
