"""Tells when the seasons have left the learners of short memory behind.

Their alarms then keep the new conditions from being learnt, so they would go on alarming until the season is over.
"""

import numpy as np

from stream_ad.arrays import Flags, Floats, Integers
from stream_ad.learners.maths.peaks import REVIEWS_A_MONTH
from stream_ad.settings.monitor import MonitorSettings
from stream_ad.state.parts import Part, saved, unsaved

SHARE = 0.5  # of the budget, for lone anomalies
FREE = 2.0  # lone anomalies beyond that, which are still believed
LASTING_MS = 3_600_000  # in alarm. What is over sooner was an incident, and no season


class Staleness(Part):
    """An anomaly is lone if it lasted, ended by itself, and `relations` found no fault on any of its rows."""

    budget: Floats = unsaved(float)  # false alarms a month

    alarm_rows: Integers = saved("alarm_rows", int)  # since the last review without an anomaly
    backed: Flags = saved("backed", bool)  # by `relations`, in that time
    debt: Floats = saved("debt", float)  # reviews that found a lone anomaly, less those that the budget has paid for

    @property
    def stale(self) -> Flags:
        """`[slot]`: the assets whose learners of short memory are no longer believed alone."""
        return self.debt > FREE

    def configure(self, slot: int, settings: MonitorSettings) -> None:
        self.budget[slot] = settings.false_alarms_per_month

    def follow(self, slots: Integers, backed: Flags) -> None:
        """Note some rows in alarm, and whether `relations` found fault with each."""
        np.add.at(self.alarm_rows, slots, 1)
        self.backed[slots[backed]] = True

    def close_stretch(self, slot: int, period_ms: float, has_seasons: bool) -> None:
        """A review has found no anomaly. If nothing about an asset wanders, no learner can have been left behind."""
        lasted = self.alarm_rows[slot] * period_ms >= LASTING_MS
        lone = has_seasons and lasted and not self.backed[slot]
        self.debt[slot] = np.maximum(self.debt[slot] + lone - SHARE * self.budget[slot] / REVIEWS_A_MONTH, 0)
        self.forget_stretch(slot)

    def vindicate(self, slot: int) -> None:
        """An operator has confirmed an anomaly as a fault, so the learners are believed again."""
        self.debt[slot] = 0
        self.backed[slot] = self.alarm_rows[slot] > 0

    def forget_stretch(self, slot: int) -> None:
        self.alarm_rows[slot] = 0
        self.backed[slot] = False
