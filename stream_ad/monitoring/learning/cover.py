"""How much of an asset its model watches, while it takes on behaviour that has been called normal."""

import numpy as np

from stream_ad.arrays import Flags, Floats, Integers
from stream_ad.monitoring.learning.acceptance import ADOPTED_ROWS
from stream_ad.state.parts import Part, saved

LEAD_UP = 8  # rows before an alarm that belong to its trouble


class Cover(Part):
    """The sensors of an accepted trouble are set aside: the learners get them as missing, and watch the others.

    If that would leave none, all are watched, around a provisional mode and with scores divided by a tolerance.
    """

    lowered: Flags = saved("lowered", bool)  # the asset's rows are `adopting`, and no lesson takes them
    set_aside: Flags = saved("set_aside", bool, "sensor")
    tolerance: Floats = saved("tolerance", float)  # counts only while the cover is lowered
    provisional_mode: Flags = saved("provisional_mode", bool)  # the newest mode stands in until the adoption
    in_alarm: Flags = saved("in_alarm", bool, ADOPTED_ROWS)  # a ring of the latest rows: another anomaly stood

    awaits_model: Flags = saved("awaits_model", bool)  # only a new model restores the cover
    seeds_model: Flags = saved("seeds_model", bool)  # whose warm-up may begin with the rows that were to be adopted
    relearning: Flags = saved("relearning", bool)  # an operator has asked for that model

    def lower(self, slot: int, set_aside: Flags | bool = False, tolerance: float = 1.0) -> None:
        self.lowered[slot] = True
        self.set_aside[slot] = set_aside
        self.tolerance[slot] = tolerance

    def restore(self, slot: int) -> None:
        self.lowered[slot] = False
        self.set_aside[slot] = False

    def note_alarms(self, slots: Integers, row_numbers: Integers, in_alarm: Flags) -> None:
        """Remember which rows had another anomaly, so that it is not adopted with the accepted one."""
        self.in_alarm[slots, row_numbers % ADOPTED_ROWS] = in_alarm

    def undisturbed(self, slot: int, row_numbers: Integers) -> Flags:
        """Which of the latest rows had no other anomaly, nor led up to one."""
        in_alarm = self.in_alarm[slot, row_numbers % ADOPTED_ROWS]
        alarm_rows_ahead = np.convolve(in_alarm, np.ones(LEAD_UP + 1))[LEAD_UP:]
        undisturbed: Flags = alarm_rows_ahead == 0
        return undisturbed
