"""Limits from an asset's own history. A real plant has upsets that no law fitted to calm rows foresees."""

from collections.abc import Sequence

import numpy as np

from stream_ad.arrays import Flags, Floats, Integers, read_only
from stream_ad.compiled import compiled
from stream_ad.learners.maths.peaks import KEPT_PEAKS, REVIEWS_A_MONTH, keep_peaks, ordinary_peaks
from stream_ad.settings.monitor import MonitorSettings
from stream_ad.state.parts import Part, saved, unsaved

MIDDLE, HIGH = 0.5, 0.9  # the quantiles of the peaks through which their tail is drawn
APART = 5.0  # times the next lower peak, from which one is a fault and no upset
MOST_FAULTS = 0.6  # of the peaks, which covers one a day
FEWEST_PEAKS = 6  # among which faults can be told from upsets
SHARE = 0.1  # of the budget, for one statistic


class TrackRecord(Part):
    """The peaks of each statistic, alarms included, and the floor that they put under its limit."""

    budget: Floats = unsaved(float)  # false alarms a month; 0 if the record is not used

    peak: Floats = saved("peak", np.float32, "statistic")  # since the last review
    peaks: Floats = saved("peaks", np.float16, KEPT_PEAKS, "statistic")
    recorded: Integers = saved("recorded", np.int64)
    overrun: Flags = saved("overrun", bool, "statistic")  # its ordinary peaks go over the limit of the moments
    floor: Floats = saved("floor", np.float32, "statistic")

    def __init__(self, applies: Sequence[bool]) -> None:
        """`applies` tells for each statistic whether it may get a floor."""
        self._applies = np.array(applies)
        super().__init__()

    def configure(self, slot: int, settings: MonitorSettings) -> None:
        self.budget[slot] = settings.false_alarms_per_month * settings.limits_from_history

    def follow(self, slots: Integers, statistics: Floats, excused: Flags) -> None:
        """Note the `[row, statistic]` of rows that were scored. An excused row could raise nothing, and is left out."""
        _follow(read_only(slots), statistics, excused, self.peak)

    def close_stretch(self, slot: int, limits: Floats) -> None:
        """Enter the peaks since the last review. Those that stay under the `limits` raise none, or wear would."""
        keep_peaks(self.peaks[slot], self.recorded[slot], self.peak[slot])
        self.recorded[slot] += 1
        self.forget_stretch(slot)
        self.overrun[slot] = (
            self._applies & (self.recorded[slot] >= FEWEST_PEAKS) & (self._ordinary_peaks(slot)[1] >= limits)
        )
        self.renew(slot)

    def forget_stretch(self, slot: int) -> None:
        self.peak[slot] = 0

    def renew(self, slot: int) -> None:
        """Draw a power law through two quantiles, out to the peak that is as rare as the budget asks."""
        if not self.budget[slot] or not self.overrun[slot].any():
            self.floor[slot] = 0
            return
        middle, high = self._ordinary_peaks(slot)
        chance = min(SHARE * self.budget[slot] / REVIEWS_A_MONTH, 1 - MIDDLE)
        steps = np.log((1 - HIGH) / chance) / np.log((1 - MIDDLE) / (1 - HIGH))
        self.floor[slot] = np.minimum(high * (high / np.maximum(middle, 1)) ** steps, 1e30) * self.overrun[slot]

    def _ordinary_peaks(self, slot: int) -> Floats:
        return ordinary_peaks(self.peaks[slot], (MIDDLE, HIGH), APART, MOST_FAULTS)

    def _sizes(self, sensors: int) -> dict[str, int]:
        return {"statistic": len(self._applies)}


@compiled
def _follow(slots: Integers, statistics: Floats, excused: Flags, peak: Floats) -> None:
    for row, slot in enumerate(slots):
        if not excused[row]:
            for column in range(statistics.shape[1]):
                if statistics[row, column] > peak[slot, column]:
                    peak[slot, column] = statistics[row, column]
