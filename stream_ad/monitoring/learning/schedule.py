"""When each asset is next reviewed, and for how long its standing anomaly has been steady."""

import numpy as np

from stream_ad.arrays import Flags, Floats, Integers
from stream_ad.learners.maths.peaks import rows_between_reviews
from stream_ad.settings.monitor import MonitorSettings
from stream_ad.state.parts import Part, saved, unsaved

FEWEST_ROWS = 120  # that an anomaly must have stood steady for, however long they take
GROWTH = 1.2  # times the distance at which it last counted as growing, from which it does so again
NOISE = 1.0  # and spreads more than that distance


class ReviewSchedule(Part):
    """Reviews come at fixed row counts, about twice a day, and at another time for each asset."""

    hand_over_ms: Floats = unsaved(float)
    reports_wear: Flags = unsaved(bool)

    due: Integers = saved("due", np.int64)  # the quarantine's count of rows at the next one; 0 until that is set

    fault_row: Integers = saved("fault_row", np.int64)  # the row that raised the anomaly which the next three are of
    steady_from: Integers = saved("steady_from", np.int64)  # a row
    steady_from_ms: Integers = saved("steady_from_ms", np.int64)
    steady_distance: Floats = saved("steady_distance", float)  # from the reference; 0 without an anomaly

    accepted_from: Integers = saved("accepted_from", np.int64)  # the first row that is to become the reference, from 1

    def configure(self, slot: int, settings: MonitorSettings) -> None:
        self.hand_over_ms[slot] = 1000 * settings.hand_over_s
        self.reports_wear[slot] = settings.report_wear

    def begin(self, slot: int, entered: int, period_ms: float, phase: int) -> None:
        """Set the first review. `phase` is any number that follows from the asset's own data."""
        interval = rows_between_reviews(period_ms)
        self.due[slot] = entered + interval // 2 + phase % interval

    def advance(self, slot: int, period_ms: float) -> None:
        self.due[slot] += rows_between_reviews(period_ms)

    def is_ripe(self, slot: int, raised: tuple[int, int], now: tuple[int, int], distance: float) -> bool:
        """Whether a standing anomaly is to be handed over. `raised` and `now` are each a row and its time."""
        if not self.steady_distance[slot] or self.fault_row[slot] != raised[0]:
            self.fault_row[slot] = raised[0]
            self._steady_since(slot, raised, distance)
        elif distance > max(GROWTH * self.steady_distance[slot], self.steady_distance[slot] + NOISE):
            self._steady_since(slot, now, distance)
        rows, elapsed_ms = now[0] - self.steady_from[slot], now[1] - self.steady_from_ms[slot]
        return bool(rows >= FEWEST_ROWS and elapsed_ms >= self.hand_over_ms[slot])

    def _steady_since(self, slot: int, since: tuple[int, int], distance: float) -> None:
        self.steady_from[slot], self.steady_from_ms[slot] = since
        self.steady_distance[slot] = max(distance, 1e-9)
