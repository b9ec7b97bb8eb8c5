"""How `relations` takes on a change that is accepted or handed over, and lets go of it if the sensor returns."""

import numpy as np

from stream_ad.arrays import Flags, Floats, Integers
from stream_ad.learners.relations.curves import Curves
from stream_ad.learners.relations.design import column_quantiles
from stream_ad.learners.relations.evidence import Evidence
from stream_ad.learners.relations.loop import RAISED
from stream_ad.learners.relations.memory import LifeMemory
from stream_ad.state.parts import Part, saved

LARGE = 3.0  # spreads, from which a sensor's move spoils what it tells of the others
MOST_SHIFTED = 16  # sensors, for one trouble
DEPENDANT_ROWS = 30  # that the offset of a sensor still counts for, once one of its predictors is shifted
RETURNED = 0.7  # of the way back
CLOSING = 0.97  # what a review leaves of the way back from a small move
STEADY, CHANCE = 1.0, 4.0  # spreads between the two halves of a steady trouble, and more for halves of one row
FEWEST_ROWS = 6  # that show a level


class Changes(Part):
    """A small move becomes the sensor's offset. A large one shifts all that is known of the sensor."""

    is_shifted: Flags = saved("is_shifted", bool, "sensor")  # its way back is from a large move
    last_shift: Floats = saved("last_shift", float, "sensor")  # for rows in quarantine by then; NaN if they are no use
    last_shift_ms: Integers = saved("last_shift_ms", np.int64)

    def __init__(self, sensors: int, memory: LifeMemory, curves: Curves, evidence: Evidence) -> None:
        super().__init__(sensors)
        self._memory = memory
        self._curves = curves
        self._evidence = evidence

    def take_on(self, slot: int, trouble: Floats, inputs: Flags) -> None:
        """Expect from now on what these `[row, sensor]` show. `inputs` is `[sensor]`."""
        rows, sensors = trouble.shape
        self._shift_large_moves(slot, trouble, ~inputs & ~self._curves.circular[slot, :sensors])

        surprises, spreads = self._surprises(slot, trouble)
        [moves] = column_quantiles(surprises, (0.5,))
        concerned = self._evidence.sensor_scores[slot, :sensors] > RAISED
        for sensor in np.flatnonzero(concerned & ~self.is_shifted[slot, :sensors]).tolist():
            self._evidence.move_offset(slot, sensor, moves[sensor])
            self._evidence.way_back[slot, sensor] = -moves[sensor]
        self._evidence.rejuvenate(slot, np.flatnonzero(concerned), _worth(rows))

        # More noise is learnt as a young model would learn it.
        [unrest] = column_quantiles(np.abs(surprises - moves) / spreads, (0.8,))
        self._evidence.rejuvenate(slot, np.flatnonzero(unrest > LARGE), rows)
        self._evidence.forget_contrasts(slot)

    def is_another_state(self, slot: int, trouble: Floats) -> bool:
        """Whether most sensors of these `[row, sensor]` are out of their range, as at a new set point."""
        knots = self._curves.knots[slot, : trouble.shape[1]]
        outside = ((trouble < knots[:, 0]) | (trouble > knots[:, -1])).mean(0) > 0.5
        return bool(outside.sum() > max(len(outside) / 2, 1))

    def forget_drag(self, slot: int) -> None:
        """Take back what a trouble has done to the contrasts, and to the offsets of the shorter spans."""
        self._evidence.offset[slot] = self._evidence.offset[slot, :, -1:]
        self._evidence.forget_contrasts(slot)

    def settled(self, slot: int, trouble: Floats) -> Floats:
        """The latest of a trouble's `[row, sensor]`, as far back as it has been at its present level."""
        while (half := len(trouble) // 2) >= FEWEST_ROWS:
            surprises, spreads = self._surprises(slot, trouble)
            [moves] = column_quantiles((surprises[-half:] - surprises[:half]) / spreads[-half:], (0.5,))
            if np.abs(moves).max() < STEADY + CHANCE / np.sqrt(half):
                break
            trouble = trouble[-half:]
        return trouble

    def follow_returns(self, slot: int, latest: Floats) -> None:
        """Let go of the change of each sensor whose latest `[row, sensor]` are back where it was before."""
        own = slot, slice(latest.shape[1])
        ways_back = self._evidence.way_back[own]
        if ways_back.any():
            [surprises] = column_quantiles(self._surprises(slot, latest)[0], (0.5,))
            for sensor in np.flatnonzero(surprises * ways_back > RETURNED * ways_back**2).tolist():
                self._go_back(slot, sensor)
            ways_back *= np.where(self.is_shifted[own], 1, CLOSING)

    def end(self, slot: int, sensors: Integers, latest: Floats) -> None:
        """These sensors' troubles are over. Should one come again, it is to call."""
        self.follow_returns(slot, latest)
        self._evidence.way_back[slot, sensors] = 0
        self.is_shifted[slot, sensors] = False

    def up_to_date(self, slots: Integers, times_ms: Integers, values: Floats) -> Floats:
        """A lesson's `[row, sensor]`, with the last shift applied to the rows from before it."""
        from_before = times_ms <= self.last_shift_ms[slots]
        return np.where(from_before[:, None], values + self.last_shift[slots], values) if from_before.any() else values

    def rows_since(self, slot: int, times_ms: Integers) -> int:
        """How many of these rows have come since the last change."""
        return int((times_ms > self.last_shift_ms[slot]).sum())

    def _shift_large_moves(self, slot: int, trouble: Floats, may_shift: Flags) -> None:
        """The furthest sensor goes first, since it has moved the others' residuals too."""
        self.last_shift[slot] = 0
        self.last_shift_ms[slot] = self._evidence.last_ms[slot]
        for _ in range(MOST_SHIFTED):
            surprises, spreads = self._surprises(slot, trouble)
            distances = np.abs(column_quantiles(surprises / spreads, (0.5,))[0]) * may_shift
            sensor = int(distances.argmax())
            if distances[sensor] < LARGE:
                return
            may_shift[sensor] = False
            self.last_shift[slot, sensor] = amount = column_quantiles(surprises, (0.5,))[0, sensor]
            self._shift(slot, sensor, amount)
            self._evidence.rejuvenate(slot, np.array([sensor]), _worth(len(trouble)))
            dependants = self._curves.dependants(slot, sensor)
            self._evidence.rejuvenate(slot, dependants, _worth(max(len(trouble), DEPENDANT_ROWS)))

    def _go_back(self, slot: int, sensor: int) -> None:
        way_back = self._evidence.way_back[slot, sensor]
        if self.is_shifted[slot, sensor]:
            self._shift(slot, sensor, way_back)
            self.last_shift[slot] = np.nan  # it is not known at which row the sensor returned
            self.last_shift_ms[slot] = self._evidence.last_ms[slot]
        else:
            self._evidence.move_offset(slot, sensor, way_back)
            self._evidence.way_back[slot, sensor] = 0
        self._evidence.contrast[slot, sensor] = self._evidence.size[slot, sensor] = 0

    def _shift(self, slot: int, sensor: int, amount: float) -> None:
        """Move a sensor's curve, and its part in the memory and in the others' curves. The way back stays open."""
        self._memory.centre[slot, sensor] += amount
        self._curves.shift(slot, sensor, amount)
        self._evidence.move_offset(slot, sensor, 0)
        self._evidence.way_back[slot, sensor] = -amount
        self._evidence.shifted[slot] = sensor + 1
        self.is_shifted[slot, sensor] = True

    def _surprises(self, slot: int, rows: Floats) -> tuple[Floats, Floats]:
        """How far `[row, sensor]` are from what is expected of them, and their spreads."""
        found = self._curves.predict(slot, rows)
        return found.residual - self._evidence.offset[slot, : rows.shape[1], -1], found.spread


def _worth(rows: int) -> int:
    """The age that suits a level which so many rows have shown. A level needs far fewer than a whole curve does."""
    return max(rows, rows**2 // 2)
