"""How far each sensor is from the reference, and which of them that makes a lasting trouble."""

from collections.abc import Callable, Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from stream_ad.alarms.findings import Finding, FindingEvent
from stream_ad.alarms.records import Deviation, Explanation
from stream_ad.alarms.sentences import worded
from stream_ad.arrays import Flags, Floats, Integers
from stream_ad.monitoring.alarming.increments import as_stated
from stream_ad.monitoring.conditioning.instruments import Instruments
from stream_ad.monitoring.reference.commissioned import Comparison
from stream_ad.monitoring.scoring.least_changes import RECEDED, LeastChanges
from stream_ad.state.parts import Part, saved

WEEK_MS = 7 * 86_400_000
WEEKS, SLOW_WEEKS, SEASON_WEEKS = 1.5, 4.5, 26  # over which the present, the trend and the season are averaged

# Levels, in spreads. Wear is reported from WORN on. From SUSPECT on it is if it has also MOVED from the season's.
WORN, SUSPECT, MOVED = 1.5, 0.8, 1.0
SOUND = 0.6  # under which the reference may learn new conditions
MENDED = 0.3  # under which wear has ended

HEALTHY = 0.67  # the distance of normal residuals
MEASURABLE = 1.0  # the least distance from which a trouble's end can be told
GONE = 0.35  # the share of its distance that is left of a trouble that has ended
GROWN = 2.0  # times the distance that operators were told of, which calls again
LARGER = 1.5  # and, for a sudden trouble, times its deviation in plant units
CONFIRMED = 2  # reviews on end that must show an end, or such growth
TREND = 0.08  # the least difference between the two averages, against the deviation, that is reported
RESTATED = 0.08  # the share by which a figure may be off before it is said anew


class Trouble(IntEnum):
    """Why a sensor is on the lasting notice."""

    none = 0
    wear = 1
    handed_over = 2
    out_of_time = 3  # handed over too, but a learner of time and shape measures it
    new_habit = 4  # and that learner has since had to learn it


class News(NamedTuple):
    """What a review means for the notice."""

    event: FindingEvent | None
    sensor: int | None = None  # the one that has joined it, or grown


class TimingNews(NamedTuple):
    """What the learners of time and shape have found since the last review."""

    recurring: Flags  # [sensor]: it is to join the notice
    over: Flags  # [sensor]: it is to leave it


class Departures(Part):
    """Fading averages of each sensor's `Comparison`, and the state of the notice."""

    level: Floats = saved("level", np.float32, "sensor")  # these four over `WEEKS`
    distance: Floats = saved("distance", np.float32, "sensor")
    deviation: Floats = saved("deviation", float, "sensor")
    expected: Floats = saved("expected", float, "sensor")
    slow_deviation: Floats = saved("slow_deviation", float, "sensor")  # these two over `SLOW_WEEKS`
    slow_expected: Floats = saved("slow_expected", float, "sensor")
    season_level: Floats = saved("season_level", np.float32, "sensor")
    wanders: Flags = saved("wanders", bool, "sensor")
    swing: Floats = saved("swing", float, "sensor")  # at the last review

    troubles: Integers = saved("troubles", np.int8, "sensor")
    told: Floats = saved("told", np.float32, "sensor")  # the distance that operators last heard of
    deviation_before: Floats = saved("deviation_before", float, "sensor")  # of a trouble that was handed over
    deviation_told: Floats = saved("deviation_told", float, "sensor")
    streak: Integers = saved("streak", np.int8, "sensor")  # reviews on end that showed growth; if negative, an end
    stated: Floats = saved("stated", float)  # the distance behind the sentence; NaN if it is to be raised anew

    def __init__(
        self,
        sensors: int,
        instruments: Instruments,
        least_changes: LeastChanges,
        timed: Callable[[int, int], Deviation | None],
    ) -> None:
        """`timed` says how a sensor is out of time or shape, given its slot and its number."""
        super().__init__(sensors)
        self._timed = timed
        self._instruments = instruments
        self._least_changes = least_changes

    def stands(self, slot: int) -> bool:
        return bool(self.troubles[slot].any())

    def known_deviations(self, slot: int, sensors: int) -> Floats:
        """`[sensor]`: the deviations of those on the notice, and 0 for the others."""
        troubles = self.troubles[slot, :sensors]
        return np.where((troubles > 0) & (troubles < Trouble.out_of_time), self.deviation[slot, :sensors], 0)

    def sound(self, slot: int, sensors: int) -> Flags:
        """`[sensor]`: those that show no sign of wear."""
        sound: Flags = (self.troubles[slot, :sensors] == 0) & (np.abs(self.level[slot, :sensors]) < SOUND)
        return sound

    def wandering(self, slot: int, lately: Flags) -> Flags:
        """`[sensor]`: those that have always wandered. Wear looks like that too, so only sound times count."""
        wanders = self.wanders[slot, : len(lately)]
        wanders[:] = np.where(self.sound(slot, len(lately)), lately, wanders)
        return wanders.copy()

    def follow(self, slot: int, now: Comparison, elapsed_ms: float, may_wear: Flags, timing: TimingNews) -> News:
        """Take in a review's comparison."""
        stood = self.stands(slot) and not np.isnan(self.stated[slot])
        self._average(slot, now, elapsed_ms)
        ended, grown = self._ended_or_grown(slot, now)
        ended |= timing.over[: len(ended)]
        self.forget(slot, np.flatnonzero(ended))
        if len(joined := self.list_out_of_time(slot, timing.recurring)):
            return News("sensor_joined" if stood else "raised", int(joined[0]))
        if (worn := self._admit_wear(slot, may_wear)) is not None:
            return News("sensor_joined" if stood else "raised", worn)
        if self.stands(slot) and np.isnan(self.stated[slot]):
            return News("raised")
        if grown.any():
            return News("worsened", next((sensor for sensor in self._listed(slot) if grown[sensor]), None))
        if not self.stands(slot):
            return News("cleared" if stood else None)
        figure = self.distance[slot, self._listed(slot)[0]]
        return News("updated" if ended.any() or abs(figure - self.stated[slot]) > RESTATED * figure else None)

    def hand_over(self, slot: int, sensors: Integers, now: Comparison) -> None:
        """Put the sensors of an anomaly on the notice. Wear that has grown into one stays wear."""
        new = sensors[~np.isin(self.troubles[slot, sensors], (Trouble.wear, Trouble.handed_over))]
        self.deviation_before[slot, new] = self.deviation[slot, new]
        self.troubles[slot, new] = Trouble.handed_over
        self._restart(slot, sensors[self.troubles[slot, sensors] == Trouble.handed_over], now)
        self.told[slot, sensors] = self.distance[slot, sensors]
        self.deviation_told[slot, sensors] = self.deviation[slot, sensors]

    def list_out_of_time(self, slot: int, sensors: Flags) -> Integers:
        """Put sensors on the notice for a fault of time or shape, and return those that were not on it."""
        new = np.flatnonzero(sensors & (self.troubles[slot] == Trouble.none))
        self.troubles[slot, new] = Trouble.out_of_time
        return new

    def forget(self, slot: int, sensors: Integers) -> None:
        """Take sensors off the notice, and start their averages again."""
        self.troubles[slot, sensors] = self.level[slot, sensors] = self.streak[slot, sensors] = 0
        self.deviation[slot, sensors] = self.slow_deviation[slot, sensors] = self.season_level[slot, sensors] = 0
        self.distance[slot, sensors] = HEALTHY

    def finding(
        self, slot: int, event: FindingEvent, names: Sequence[str], time_ms: int, leading: int | None
    ) -> Finding:
        """The notice as it stands. A call leads with the sensor that it is about, and all else with the furthest."""
        if event == "cleared":
            return Finding("drifted_baseline", "cleared")
        listed = sorted(self._listed(slot), key=lambda sensor: sensor != leading)
        self.stated[slot] = self.distance[slot, listed[0]]
        sensors = tuple(self._deviation(slot, sensor, names[sensor], time_ms) for sensor in listed)
        return Finding("drifted_baseline", event, "low", worded("drifted_baseline", Explanation(sensors=sensors)))

    def _average(self, slot: int, now: Comparison, elapsed_ms: float) -> None:
        [seen] = np.isfinite(now.level).nonzero()
        first = seen[self.expected[slot, seen] == 0]
        self.expected[slot, first] = self.slow_expected[slot, first] = now.expected[first]
        rate = min(elapsed_ms / WEEK_MS / WEEKS, 0.5)
        slow_rate = rate * WEEKS / SLOW_WEEKS
        for averages, values, own_rate in (
            (self.level, now.level, rate),
            (self.distance, now.distance, rate),
            (self.deviation, now.deviation, rate),
            (self.expected, now.expected, rate),
            (self.slow_deviation, now.deviation, slow_rate),
            (self.slow_expected, now.expected, slow_rate),
            (self.season_level, now.level, rate * WEEKS / SEASON_WEEKS),
            (self.swing, now.swing, 1),
        ):
            averages[slot, seen] += own_rate * (values[seen] - averages[slot, seen])

    def _ended_or_grown(self, slot: int, now: Comparison) -> tuple[Flags, Flags]:
        """`[sensor]`, for each of the two. Wear goes by the week's averages, and a sudden trouble by each review."""
        own = slot, slice(len(now.level))
        worn = self.troubles[own] == Trouble.wear
        handed_over = self.troubles[own] == Trouble.handed_over
        told = self.told[own]
        way = self.deviation_told[own] - self.deviation_before[own]
        gone_back = (np.abs(way) > now.swing) & ((now.deviation - self.deviation_before[own]) * way < GONE * way**2)
        healthy = (told >= MEASURABLE) & (now.distance < HEALTHY + GONE * (told - HEALTHY))
        ends = np.where(worn, np.abs(self.level[own]) < MENDED, handed_over & (gone_back | healthy))
        size = np.where(worn, np.abs(self.deviation[own]), np.abs(now.deviation) + now.swing)
        ends |= (worn | handed_over) & (size < RECEDED * self._least_changes.size[own])
        distance = np.where(worn, self.distance[own], now.distance)
        # A spread also narrows when a sensor that explains this one is back.
        larger = np.abs(now.deviation) + now.swing > LARGER * np.abs(self.deviation_told[own])
        grows = (worn | (handed_over & larger)) & ~ends & (distance > GROWN * np.maximum(told, MEASURABLE))

        streak = self.streak[own]
        streak[:] = np.select([ends, grows], [np.minimum(streak, 0) - 1, np.maximum(streak, 0) + 1])
        ended, grown = streak <= -CONFIRMED, streak >= CONFIRMED
        told[grown] = distance[grown]
        streak[grown] = 0
        self._restart(slot, np.flatnonzero(grown & handed_over), now)
        return ended, grown

    def _admit_wear(self, slot: int, may_wear: Flags) -> int | None:
        """List and return the furthest of the worn sensors. What it did to the others' levels is forgotten."""
        own = slot, slice(len(may_wear))
        unlisted = self.troubles[own] == Trouble.none
        levels = np.abs(self.level[own])
        on_the_move = (levels >= SUSPECT) & (np.abs(self.level[own] - self.season_level[own]) >= MOVED)
        matters = np.abs(self.deviation[own]) >= self._least_changes.size[own]
        worn = may_wear & unlisted & matters & ((levels >= WORN) | on_the_move)
        if not worn.any():
            return None
        sensor = int((self.distance[own] * worn).argmax())
        unlisted[sensor] = False
        self.forget(slot, np.flatnonzero(unlisted & may_wear & matters & (levels > SOUND)))
        self.troubles[slot, sensor] = Trouble.wear
        self.told[slot, sensor] = self.distance[slot, sensor]
        return sensor

    def _restart(self, slot: int, sensors: Integers, now: Comparison) -> None:
        """After a sudden change the averages begin at the present figures."""
        sensors = sensors[np.isfinite(now.level[sensors])]
        self.level[slot, sensors] = now.level[sensors]
        self.distance[slot, sensors] = now.distance[sensors]
        self.swing[slot, sensors] = now.swing[sensors]
        self.deviation[slot, sensors] = self.slow_deviation[slot, sensors] = now.deviation[sensors]
        self.expected[slot, sensors] = self.slow_expected[slot, sensors] = now.expected[sensors]

    def _listed(self, slot: int) -> list[int]:
        return sorted(np.flatnonzero(self.troubles[slot]).tolist(), key=lambda sensor: -self.distance[slot, sensor])

    def _deviation(self, slot: int, sensor: int, name: str, time_ms: int) -> Deviation:
        own = slot, sensor
        if self.troubles[own] >= Trouble.out_of_time and (timed := self._timed(slot, sensor)):
            return timed
        deviation, expected = self.deviation[own], self.expected[own]
        swings = self.troubles[own] == Trouble.handed_over and abs(deviation) < self.swing[own] / 2
        # A loss is mostly a share of the load, so a windy week must not look like faster wear.
        angle = bool(self._instruments.is_angle(slot)[sensor])
        has_a_load = not angle and expected * self.slow_expected[own] > 0
        load = np.clip(expected / self.slow_expected[own], 0.5, 2) if has_a_load else 1
        change = deviation - self.slow_deviation[own] * load
        actual = expected + deviation
        if angle:
            actual, expected = self._instruments.as_read(slot, time_ms, np.array([[actual], [expected]]))[:, sensor]
        found = Deviation(
            sensor=name,
            actual=actual,
            expected=expected,
            swing=self.swing[own] if swings else None,
            against_reference=True,
            angle=angle,
            weekly_change=change / (SLOW_WEEKS - WEEKS) if abs(change) > TREND * abs(deviation) else None,
        )
        return as_stated(self._instruments, slot, sensor, time_ms, found)
