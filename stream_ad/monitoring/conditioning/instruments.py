"""The oddities of instruments, dealt with before any learner sees a row.

They are frozen sensors, and the counters, angles and bursts that have files of their own.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from stream_ad.alarms.records import Deviation
from stream_ad.arrays import Flags, Floats, Integers
from stream_ad.compiled import compiled
from stream_ad.learners.batch import Role
from stream_ad.monitoring.conditioning import counter_finding, counters
from stream_ad.monitoring.conditioning.angles import Angles, angles_from_range, within_half_a_turn
from stream_ad.monitoring.conditioning.bursts import ABOVE, BurstRows, Bursts, bursts_from_range
from stream_ad.monitoring.conditioning.counters import STOPPED, Counters, CounterState, counters_from_strides
from stream_ad.monitoring.conditioning.late_counters import LATE, SLOW, LateCounters, rates_from_ticks
from stream_ad.monitoring.conditioning.poll_times import PollState, PollTimes, periods_counted, unknown_poll_times
from stream_ad.monitoring.conditioning.rests import PATIENCE, STOPS, RestState, learn_rest, patience_at, resolutions
from stream_ad.settings.monitor import MonitorSettings
from stream_ad.state.parts import Arrays, Declared, Part, grouped, saved

STUCK_ROWS = 30  # the shortest freeze that is reported
NEVER = 2**62  # rows

_INCREMENT = Role.increment.value


class CorrectedValues(NamedTuple):
    """Some rows, after their instruments' oddities have been dealt with."""

    actual: Floats  # [row, sensor]: as read, but with totalisers and late counters as increments
    usable: Floats  # [row, sensor]: for the learners: angles unwrapped, frozen values and ordinary bursts missing
    counted: Floats  # [row, sensor]: what `usable` lacks of a slow counter's reading; 0 for other sensors
    was_stuck: Flags  # [row, sensor]: before the row
    stuck_after: Integers  # [row, sensor]: the repeats after which it counted as stuck; 0 if it is not stuck now
    stuck_changed: bool  # some sensor has become stuck, or has moved again


class FollowedValues(NamedTuple):
    """These fields of `CorrectedValues`, with angles still unwrapped and bursts still in place."""

    actual: Floats
    usable: Floats
    was_stuck: Flags
    stuck_after: Integers
    stuck_changed: bool


class InstrumentState(NamedTuple):
    """The arrays of `Instruments`, for its loop."""

    period_ms: Floats
    roles: Integers
    low: Floats
    high: Floats
    last: Floats
    last_ms: Integers
    repeats: Integers
    stuck: Flags


class Instruments(Part):
    """Turns totalisers into increments, and sets aside the values of a sensor that has frozen.

    The arrays of its `angles`, `counters`, `poll_times`, `late_counters` and `bursts` are grown and saved as its own.
    """

    version = 4

    period_ms: Floats = saved("period_ms", float)  # the asset's sampling period
    roles: Integers = saved("roles", np.int8, "sensor", padding=Role.padding.value)
    patience: Integers = saved("patience", np.int64, "sensor")  # repeats after which a sensor counts as frozen
    low: Floats = saved("low", float, "sensor")  # the range seen in the warm-up
    high: Floats = saved("high", float, "sensor")

    last: Floats = saved("last", float, "sensor")  # the last value read
    last_ms: Integers = saved("last_ms", np.int64, "sensor")  # and for a totaliser, when
    repeats: Integers = saved("repeats", np.int64, "sensor")  # how many times in a row it has come again
    stuck: Flags = saved("stuck", bool, "sensor")  # frozen for long enough to be reported

    resolution: Floats = saved("resolution", float, "sensor")  # the step in which it moves; 0 if that is unknown
    stop_value: Floats = saved(
        "stop_value", float, "sensor", STOPS
    )  # where it has rested longest, at each kind of stop
    stop_patience: Integers = saved("stop_patience", np.int64, "sensor", STOPS)  # and its patience there

    def __init__(self, sensors: int) -> None:
        self.angles = Angles(sensors)
        self.counters = Counters(sensors)
        self.poll_times = PollTimes(sensors)
        self.late_counters = LateCounters(sensors)
        self.bursts = Bursts(sensors, self.counters, self.late_counters)
        super().__init__(sensors)

    def configure(self, slot: int, settings: MonitorSettings, angles: Flags) -> None:
        """Note an asset's present settings, and which of the cohort's columns they name as angles."""
        self.angles.named[slot] = angles
        self.bursts.enabled[slot] = settings.learn_bursts

    def fit(
        self, slots: Integers, values: Floats, times_ms: Integers, totalisers: Flags, late_starters: Flags | None = None
    ) -> Floats:
        """Survey warm-ups, `[asset, row, sensor]`, and return them as the learners are to see them.

        The `late_starters` began to count too late for a model to learn their rate, and are constant in it.
        """
        is_named_angle = self.angles.named[slots]
        late_starters = np.zeros_like(totalisers) if late_starters is None else late_starters & ~is_named_angle
        totalisers = totalisers & ~is_named_angle & ~late_starters
        self.period_ms[slots] = np.median(np.diff(times_ms), axis=1)
        self.roles[slots] = np.where(totalisers, Role.increment, Role.measurement)
        self.last[slots] = self.low[slots] = self.high[slots] = np.nan
        self.resolution[slots] = resolutions(values)
        self.angles.fit(slots, values)
        self.counters.begin(slots, *counter_finding.strides(values, times_ms, totalisers))
        self.poll_times.polls[slots] = 0

        row_slots = slots.repeat(values.shape[1])
        row_times_ms = times_ms.ravel()
        rows = values.reshape(-1, values.shape[2])
        unwrapped = self.angles.unwrap(row_slots, row_times_ms, rows, self.is_angle(row_slots))
        increments = self._follow(row_slots, unwrapped, row_times_ms, longest_rest=NEVER).actual
        quiet, at_rest = self.bursts.fit(self._burst_rows(row_slots, row_times_ms, increments), late_starters)
        self.late_counters.rule_out_late(slots, is_named_angle)

        longest_seen = np.maximum(self.patience[slots] // PATIENCE, self.repeats[slots] + 1)
        restless = (10 * longest_seen <= (~np.isnan(values)).sum(1)) & ~totalisers & ~at_rest
        self.patience[slots] = np.where(restless, PATIENCE * longest_seen, NEVER)
        self.stuck[slots] = False
        return quiet

    def learn_range(self, slots: Integers, cleaned: Floats) -> None:
        """Note each sensor's plausible values, from warm-ups without their spikes."""
        self.low[slots] = np.fmin.reduce(cleaned, 1)
        self.high[slots] = np.fmax.reduce(cleaned, 1)
        self.angles.learn_range(slots, self.low[slots], self.high[slots])

    def correct(self, slots: Integers, values: Floats, times_ms: Integers) -> CorrectedValues:
        """Follow the next `[row, sensor]`."""
        is_angle = self.is_angle(slots) if self._has_angles() else None
        unwrapped = values if is_angle is None else self.angles.unwrap(slots, times_ms, values, is_angle)
        followed = self._follow(slots, unwrapped, times_ms, longest_rest=STUCK_ROWS)
        quiet = self.bursts.hide(self._burst_rows(slots, times_ms, followed.usable))
        actual = followed.actual
        if self._has_late_counters():
            actual = np.where(self.late_counters.are_late(slots, times_ms), quiet.increments, actual)
        return CorrectedValues(
            actual=actual if is_angle is None else np.where(is_angle, values, actual),
            usable=quiet.values,
            counted=quiet.counted,
            was_stuck=followed.was_stuck,
            stuck_after=followed.stuck_after,
            stuck_changed=followed.stuck_changed,
        )

    def is_angle(self, slots: Integers | int) -> Flags:
        """The sensors of these slots that are taken as angles. One that the model has as a totaliser stays that."""
        angles: Flags = (self.angles.named[slots] | self.angles.fitted[slots]) & (self.roles[slots] != _INCREMENT)
        return angles

    def is_counter(self, slot: int) -> Flags:
        """An asset's totalisers, slow counters and late counters, whose readings its model never sees."""
        found: Flags = (self.roles[slot] == _INCREMENT) | (self.late_counters.ticks[slot] >= SLOW)
        return found

    def as_read(self, slots: Integers | int, times_ms: Integers | int, values: Floats) -> Floats:
        """`[row, sensor]` of a model, or one row, with angles in their own convention, and late counters as rates."""
        if self._has_late_counters():
            rates = self.late_counters.as_rates(slots, values, self.bursts.rest[slots])
            values = np.where(self.late_counters.are_late(slots, times_ms), rates, values)
        if not self._has_angles():
            return values
        return np.where(self.is_angle(slots), self.angles.as_read(slots, times_ms, values), values)

    def as_stated(self, slot: int, sensor: int, time_ms: int, deviation: Deviation) -> Deviation:
        """A sensor's deviation from its model as an operator is to read it. That of a late counter is in rates."""
        if not self.late_counters.are_late(slot, time_ms)[sensor]:
            return deviation
        return self.late_counters.in_rates(slot, sensor, deviation, self.bursts.rest[slot])

    def as_learnt(self, slot: int, values: Floats) -> Floats:
        """One asset's `[..., sensor]`, with the angles in the turn that its model knows."""
        return np.where(self.is_angle(slot), within_half_a_turn(values, self.angles.centre[slot]), values)

    def allow_rest(self, slot: int, sensors: Flags) -> None:
        """Let these sensors stand still from here on."""
        self.patience[slot, sensors] = NEVER
        self.stuck[slot] &= ~sensors

    def forget_sensor(self, slot: int, sensor: int) -> None:
        self.repeats[slot, sensor] = 0
        self.stuck[slot, sensor] = False

    def migrate(self, version: int, arrays: Arrays) -> Arrays:
        """Version 1 knew no angles, bursts or stops, version 2 no strides or rates, and version 3 no poll times.

        What can be told of them follows from the warm-up's range, and from the bursts seen.
        """
        low, high = arrays["low"], arrays["high"]
        if version == 3:
            return arrays | unknown_poll_times(len(low))
        if version == 2:
            is_totaliser = arrays["roles"] == _INCREMENT
            strides = np.fmax(arrays["burst_seen"][:, ABOVE], np.where(is_totaliser, high, 0))
            resting = ~is_totaliser | ~np.isnan(arrays["rest"])
            return arrays | counters_from_strides(strides, resting) | rates_from_ticks(arrays["ticks"])
        rests: Arrays = {
            "resolution": np.zeros(len(low)),
            "stop_value": np.zeros((len(low), STOPS)),
            "stop_patience": np.zeros((len(low), STOPS), np.int64),
        }
        return arrays | rests | angles_from_range(low, high) | bursts_from_range(low, high, arrays["roles"])

    def _has_angles(self) -> bool:
        return bool(np.count_nonzero(self.angles.named) or np.count_nonzero(self.angles.fitted))

    def _has_late_counters(self) -> bool:
        return LATE in self.late_counters.ticks.tobytes()  # several times as fast as a comparison of arrays

    def _follow(self, slots: Integers, values: Floats, times_ms: Integers, longest_rest: int) -> FollowedValues:
        """Any rest that ends within `longest_rest` rows shows that a sensor may rest so long."""
        state = grouped(self, InstrumentState)
        meters = grouped(self.counters, CounterState)
        polls = grouped(self.poll_times, PollState)
        return _follow(slots, values, times_ms, longest_rest, state, grouped(self, RestState), meters, polls)

    def _burst_rows(self, slots: Integers, times_ms: Integers, values: Floats) -> BurstRows:
        return BurstRows(slots, times_ms, values, self.roles, self.period_ms)

    def _declared(self) -> Iterator[Declared]:
        yield from super()._declared()
        for part in (self.angles, self.counters, self.poll_times, self.late_counters, self.bursts):
            yield from part._declared()

    def _reallocated(self) -> None:
        super()._reallocated()
        for part in (self.angles, self.counters, self.poll_times, self.late_counters, self.bursts):
            part._reallocated()


@compiled
def _follow(
    slots: Integers,
    values: Floats,
    times_ms: Integers,
    longest_rest: int,
    state: InstrumentState,
    rests: RestState,
    meters: CounterState,
    polls: PollState,
) -> FollowedValues:
    period_ms, roles, low, high, last, last_ms, repeats, is_stuck = state
    actual = np.empty(values.shape)
    usable = np.empty(values.shape)
    was_stuck = np.empty(values.shape, np.bool_)
    stuck_after = np.empty(values.shape, np.int32)
    stuck_changed = False
    for row in range(len(slots)):
        slot = slots[row]
        blank = True
        for sensor in range(values.shape[1]):
            value = values[row, sensor]
            before = last[slot, sensor]
            rest = repeats[slot, sensor]
            if not np.isnan(value):  # a gap neither lengthens a rest nor ends it
                blank = False
                if value != before and rest > 0:
                    learn_rest(rests, slot, sensor, before, rest, value - before, rest < longest_rest)
                rest = rest + 1 if value == before else 0
                repeats[slot, sensor] = rest
                last[slot, sensor] = value
                if roles[slot, sensor] == _INCREMENT:
                    stamped = max(times_ms[row] - last_ms[slot, sensor], 1) / period_ms[slot]
                    periods = periods_counted(polls, slot, sensor, value - before, stamped)
                    value = counters.increment(meters, slot, sensor, before, value, periods)
                    last_ms[slot, sensor] = times_ms[row]
            patience = patience_at(rests, slot, sensor, last[slot, sensor]) if rest else NEVER
            frozen = rest >= patience
            actual[row, sensor] = value
            # A flow that drops to zero and stays there is a fault, not a gap: only a plausible value is set aside.
            usable[row, sensor] = np.nan if frozen and low[slot, sensor] <= value <= high[slot, sensor] else value
            was_stuck[row, sensor] = is_stuck[slot, sensor]
            is_stuck[slot, sensor] = stuck = frozen and rest >= STUCK_ROWS
            stuck_after[row, sensor] = max(patience, STUCK_ROWS) if stuck else 0
            stuck_changed |= was_stuck[row, sensor] != stuck
        if blank:  # a stop ends in a blank row, and no increment may span it
            for sensor in range(values.shape[1]):
                if roles[slot, sensor] == _INCREMENT:
                    meters.marks[slot, sensor, STOPPED] = 1
    return FollowedValues(actual, usable, was_stuck, stuck_after, stuck_changed)
