"""How far each sensor's residual has moved from where it has lately been, on each span, and how far is too far."""

from typing import NamedTuple

import numpy as np

from stream_ad.arrays import Flags, Floats, Integers
from stream_ad.learners.maths.peaks import KEPT_PEAKS, REVIEWS_A_MONTH, keep_peaks, ordinary_peaks
from stream_ad.state.parts import Part, saved, unsaved

SPANS = 5  # from one row to the longest, in equal ratios
LONGEST_SPAN_MS = 86_400_000
LONGEST_SPAN_ROWS = 32  # at least

# For each span, shortest first. A limit is at least so many yardsticks, and at least
# PEAKS × high × (high / median) ** TAIL, where `high` is that quantile of the ordinary peaks.
YARDSTICKS = (7.0, 6.0, 5.3, 4.8, 4.3)
PEAKS = np.array([1.0, 2.0, 1.5, 1.3, 1.3])
HIGH = np.array([0.8, 0.93, 0.93, 0.93, 0.93])
TAIL = np.array([2.0, 0.0, 0.5, 0.5, 0.0])
MOST_FAULTS = np.array([0.0, 0.2, 0.2, 0.2, 0.2])  # of the peaks. What lasts only a few rows and recurs is an upset
APART = 3.0  # times the next lower peak, from which one is a fault and no upset

TAME = 10.0  # spreads: a floor of the shortest span that a sensor without wild values stays under
WILDEST = 20.0  # times that

SPELL_REVIEWS = 8  # within which alarms of the shortest span count as one spell
FREE_SPELLS = 9.0  # beyond the budget, that do not raise its limits
SPELL_FACTOR = 2.0  # by which each further one does
SPELL_SHARE = 0.3  # of the budget

BUDGET_POWER = -0.15  # how limits follow the budget: between a normal tail and a heavy one
USUAL_SENSORS = 8  # among which those yardsticks share one false alarm a month
FEWEST_SENSORS = 6  # that count, since the tails of real plants leave nothing to gain from fewer


class EvidenceArrays(NamedTuple):
    """The arrays of `Evidence`, for the loop."""

    strictness: Floats
    frozen: Flags
    spans: Floats
    brief_factor: Floats
    brief_alarm: Flags
    last_ms: Integers
    suspect: Integers
    shifted: Integers
    age: Integers
    latest: Floats
    mean_weight: Floats
    way_back: Floats
    sensor_scores: Floats
    offset: Floats
    contrast: Floats
    size: Floats
    relief: Floats
    yardstick: Floats
    floor: Floats
    peak: Floats


class Evidence(Part):
    """A contrast is the moving average, in spreads, of a residual less its offset, which is a much slower average."""

    budget: Floats = unsaved(float)  # false alarms a month
    strictness: Floats = unsaved(float, SPANS)  # multiplies the limits, to suit the budget
    uses_peaks: Flags = unsaved(bool)
    frozen: Flags = unsaved(bool)  # ages, yardsticks and the slowest offsets stay as they are

    spans: Floats = saved("spans", float, SPANS)  # in rows
    last_ms: Integers = saved("last_ms", np.int64)  # the time of the last row
    suspect: Integers = saved("suspect", np.int64)  # the sensor that is to blame, from 1; 0 if none is over its limit
    shifted: Integers = saved("shifted", np.int64)  # likewise, the one whose change was last taken on

    brief_alarm: Flags = saved("brief_alarm", bool)  # the shortest span was over a limit since the last review
    spell_left: Integers = saved("spell_left", np.int8)  # reviews until such an alarm is another spell
    spells: Floats = saved("spells", float)  # how many the budget has not yet paid for
    brief_factor: Floats = unsaved(float)  # multiplies the limits of the shortest span

    discount: Floats = unsaved(np.float32, "sensor")  # the part of its blame that a sensor is let off, for being wild
    age: Integers = saved("age", np.int64, "sensor")  # rows judged since the start, or since a change was taken on
    latest: Floats = saved("latest", np.float32, "sensor", 2)  # the last two residuals, in spreads
    mean_weight: Floats = saved("mean_weight", np.float32, "sensor")  # of a row in an offset
    way_back: Floats = saved("way_back", float, "sensor")  # to where it was before a change was taken on
    sensor_scores: Floats = saved("sensor_scores", np.float32, "sensor")  # on the last row

    offset: Floats = saved("offset", float, "sensor", SPANS)  # in plant units
    contrast: Floats = saved("contrast", float, "sensor", SPANS)
    size: Floats = saved("size", np.float32, "sensor", SPANS)  # the same with little clipping, to lay the blame by
    relief: Floats = saved("relief", np.float32, "sensor", SPANS)  # the evidence that a high contrast's cause is gone
    yardstick: Floats = saved("yardstick", float, "sensor", SPANS)  # a contrast's usual size
    floor: Floats = saved("floor", np.float32, "sensor", SPANS)  # of the limit, by the record

    peak: Floats = saved("peak", np.float32, "sensor", SPANS)  # since the last review
    record: Floats = saved("record", np.float16, KEPT_PEAKS, "sensor", SPANS)
    recorded: Integers = saved("recorded", np.int64)

    def configure(self, slot: int, budget: float, sensors: int, uses_peaks: bool) -> None:
        self.budget[slot] = budget
        self.brief_factor[slot] = 1
        self.strictness[slot] = np.clip(
            (budget * USUAL_SENSORS / max(sensors, FEWEST_SENSORS)) ** BUDGET_POWER, 0.6, 2.5
        )
        self.strictness[slot, 0] = np.clip(budget**BUDGET_POWER, 0.6, 2.5)  # its spells keep that one to the budget
        self.uses_peaks[slot] = uses_peaks

    def start(self, slot: int, period_ms: float) -> None:
        """Begin as if the residuals were independent. A young asset's limits are wide enough to make up for that."""
        self.spans[slot] = np.geomspace(1, max(LONGEST_SPAN_MS / period_ms, LONGEST_SPAN_ROWS), SPANS)
        self.yardstick[slot] = self.spans[slot] ** -0.5
        self.mean_weight[slot] = 1
        self.last_ms[slot] = -1

    def record_peaks(self, slot: int) -> None:
        """Close a stretch between two reviews."""
        keep_peaks(self.record[slot], self.recorded[slot], self.peak[slot])
        self.recorded[slot] += 1
        self.peak[slot] = 0

        new_spell = self.brief_alarm[slot] and not self.spell_left[slot]
        self.spell_left[slot] = SPELL_REVIEWS if new_spell else max(self.spell_left[slot] - 1, 0)
        self.spells[slot] = max(self.spells[slot] + new_spell - SPELL_SHARE * self.budget[slot] / REVIEWS_A_MONTH, 0)
        self.brief_alarm[slot] = False

    def renew_limits(self, slot: int) -> None:
        """Work out what the asset's history adds to the limits.

        Upsets too rare for the record can still overrun the budget. Only the shortest span gives way to those, so
        that no number of faults can dull the others.
        """
        median, high = ordinary_peaks(self.record[slot], (0.5, HIGH), APART, MOST_FAULTS)
        self.floor[slot] = PEAKS * high * (high / np.maximum(median, 1e-9)) ** TAIL * self.uses_peaks[slot]
        wildness = np.clip(self.floor[slot, :, 0] / TAME, 1, WILDEST)
        self.discount[slot] = 1 - wildness**-0.5
        self.brief_factor[slot] = SPELL_FACTOR ** (max(self.spells[slot] - FREE_SPELLS, 0) * self.uses_peaks[slot])

    def move_offset(self, slot: int, sensor: int, amount: float) -> None:
        """Put a sensor's offsets on all spans so far from that of the longest."""
        self.offset[slot, sensor] = self.offset[slot, sensor, -1] + amount

    def rejuvenate(self, slot: int, sensors: Integers, age: int) -> None:
        """Give these sensors the wide limits and the quick learning of that age."""
        self.age[slot, sensors] = np.minimum(self.age[slot, sensors], age)

    def forget_contrasts(self, slot: int) -> None:
        for array in (self.contrast, self.size, self.relief, self.latest, self.sensor_scores, self.peak, self.suspect):
            array[slot] = 0
