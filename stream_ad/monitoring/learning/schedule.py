"""When each asset is next reviewed, and for how long its standing anomaly has been steady."""

from typing import NamedTuple

import numpy as np

from stream_ad.arrays import Flags, Floats, Integers
from stream_ad.learners.maths.peaks import rows_between_reviews
from stream_ad.settings.monitor import MonitorSettings
from stream_ad.state.parts import Part, saved, unsaved

FEWEST_ROWS = 120  # that an anomaly must have stood for, however long they take
GROWTH = 1.1  # times the distance at which it last counted as growing, from which it does so again
RECEDING = 0.5  # and from which it is on its way out
NOISE = 1.0  # and spreads more than that distance


class RowAndTime(NamedTuple):
    row: int  # its number in the quarantine
    time_ms: int


class ReviewSchedule(Part):
    """Reviews come at fixed row counts, about twice a day, and at another time for each asset."""

    hand_over_ms: Floats = unsaved(float)
    reports_wear: Flags = unsaved(bool)
    frozen: Flags = unsaved(bool)  # no lesson or review changes what the model takes as normal

    due: Integers = saved("due", np.int64)  # the quarantine's count of rows at the next one; 0 until that is set

    standing_from: Integers = saved("standing_from", np.int64)  # the row from which every review has found an anomaly
    standing_from_ms: Integers = saved("standing_from_ms", np.int64)
    grown_ms: Integers = saved("grown_ms", np.int64)  # when it last counted as growing
    distance: Floats = saved("distance", float)  # from the reference, at that time; 0 without an anomaly
    calm_reviews: Integers = saved("calm_reviews", np.int8)  # on end

    accepted_from: Integers = saved("accepted_from", np.int64)  # the first row that is to become the reference, from 1

    def configure(self, slot: int, settings: MonitorSettings) -> None:
        self.hand_over_ms[slot] = 1000 * settings.hand_over_s
        self.reports_wear[slot] = settings.report_wear
        self.frozen[slot] = settings.frozen

    def begin(self, slot: int, entered: int, period_ms: float, phase: int) -> None:
        """Set the first review. `phase` is any number that follows from the asset's own data."""
        interval = rows_between_reviews(period_ms)
        self.due[slot] = entered + interval // 2 + phase % interval

    def advance(self, slot: int, period_ms: float) -> None:
        self.due[slot] += rows_between_reviews(period_ms)

    def note_calm(self, slot: int) -> None:
        """A review has found no anomaly. One that is back by the next has only flickered."""
        self.calm_reviews[slot] = min(self.calm_reviews[slot] + 1, 2)
        if self.calm_reviews[slot] == 2:
            self.distance[slot] = 0

    def note_news(self, slot: int, now: RowAndTime) -> None:
        """A sensor has joined the anomaly, or it has worsened. That is a new fault, which must stand its own time."""
        self.standing_from[slot], self.standing_from_ms[slot] = now
        self.grown_ms[slot] = now.time_ms
        self.calm_reviews[slot] = 0
        self.distance[slot] = max(self.distance[slot], 1e-9)

    def is_ripe(self, slot: int, began: RowAndTime, now: RowAndTime, distance: float) -> bool:
        """Whether a standing anomaly has stood long enough to be handed over, and half of that steadily."""
        self.calm_reviews[slot] = 0
        if not self.distance[slot]:
            self.standing_from[slot], self.standing_from_ms[slot] = began
            self.grown_ms[slot] = began.time_ms
            self.distance[slot] = max(distance, 1e-9)
        elif _is_unsteady(self.distance[slot], distance):
            self.grown_ms[slot] = now.time_ms
            self.distance[slot] = distance
        stood_ms = now.time_ms - self.standing_from_ms[slot]
        steady_ms = now.time_ms - self.grown_ms[slot]
        time_for_the_rows = FEWEST_ROWS * stood_ms / max(now.row - self.standing_from[slot], 1)
        needed_ms = max(self.hand_over_ms[slot], time_for_the_rows)
        return bool(stood_ms >= needed_ms and steady_ms >= needed_ms / 2)


def _is_unsteady(before: float, now: float) -> bool:
    return abs(now - before) > NOISE and not RECEDING * before < now < GROWTH * before
