"""Sensors in degrees. Learners get them within half a turn of their usual direction, so that 359 lies beside 0."""

from typing import NamedTuple

import numpy as np

from stream_ad.arrays import Flags, Floats, Integers
from stream_ad.compiled import compiled
from stream_ad.state.parts import Arrays, Part, grouped, saved, unsaved

TURN, HALF_TURN = 360.0, 180.0
UNKNOWN, UNSIGNED, SIGNED = 0, 1, 2  # a sensor's convention: not shown yet, from 0 to 360, or from -180 to 180


class AngleState(NamedTuple):
    """The arrays of `Angles`, for its loop."""

    centre: Floats
    convention: Integers
    shown_ms: Integers


class Angles(Part):
    """Takes angles from the sensor's convention to the model's, and back."""

    named: Flags = unsaved(bool, "sensor")  # by the present settings
    fitted: Flags = saved("angle", bool, "sensor")  # the model has learnt it as an angle, and needs it so
    centre: Floats = saved("angle_centre", float, "sensor")  # the middle of the turn that the model knows
    convention: Integers = saved("angle_convention", np.int8, "sensor")
    shown_ms: Integers = saved("angle_convention_ms", np.int64, "sensor")  # when a reading showed that

    def fit(self, slots: Integers, values: Floats) -> None:
        """Find each angle's circular mean and convention in warm-ups, `[asset, row, sensor]`."""
        low = np.fmin.reduce(values, 1)
        high = np.fmax.reduce(values, 1)
        self.fitted[slots] = named = self.named[slots]
        self.convention[slots] = convention = _convention(low, high)
        self.centre[slots] = (low + high) / 2
        if named.any():
            radians = np.radians(values)
            mean = np.degrees(np.arctan2(np.nansum(np.sin(radians), 1), np.nansum(np.cos(radians), 1)))
            self.centre[slots] = np.where(named, np.where(convention == SIGNED, mean, mean % TURN), self.centre[slots])

    def learn_range(self, slots: Integers, low: Floats, high: Floats) -> None:
        """Prepare for a sensor being named as an angle later: its turn then covers all that the model has seen."""
        self.centre[slots] = np.where(self.fitted[slots], self.centre[slots], (low + high) / 2)

    def unwrap(self, slots: Integers, times_ms: Integers, values: Floats, is_angle: Flags) -> Floats:
        """`[row, sensor]` with those that are an angle in the model's turn."""
        return _unwrap(slots, times_ms, values, is_angle, grouped(self, AngleState))

    def as_read(self, slots: Integers | int, times_ms: Integers | int, degrees: Floats) -> Floats:
        """`[row, sensor]`, or one row, in each sensor's convention as far as it was known at that time."""
        signed = (self.convention[slots] == SIGNED) & (self.shown_ms[slots] <= np.asarray(times_ms)[..., None])
        return within_half_a_turn(degrees, np.where(signed, 0, HALF_TURN))


def within_half_a_turn(degrees: Floats, centre: Floats | float) -> Floats:
    """The same directions, from 180 below `centre` to just under 180 above it."""
    turns = np.floor((degrees - centre + HALF_TURN) / TURN)
    near: Floats = degrees - TURN * turns
    return near


def angles_from_range(low: Floats, high: Floats) -> Arrays:
    """The saved arrays for a model of which only each sensor's range is known."""
    return {
        "angle": np.zeros(low.shape, bool),
        "angle_centre": (low + high) / 2,
        "angle_convention": _convention(low, high),
        "angle_convention_ms": np.zeros(low.shape, np.int64),
    }


def _convention(low: Floats, high: Floats) -> Integers:
    return np.select([high > HALF_TURN, low < 0], [UNSIGNED, SIGNED], UNKNOWN).astype(np.int8)


@compiled
def _unwrap(slots: Integers, times_ms: Integers, values: Floats, is_angle: Flags, state: AngleState) -> Floats:
    centre, convention, shown_ms = state
    unwrapped = values.copy()
    for row, slot in enumerate(slots):
        for sensor in range(values.shape[1]):
            if not is_angle[row, sensor]:
                continue
            value = values[row, sensor]
            if convention[slot, sensor] == UNKNOWN and (-HALF_TURN <= value < 0 or HALF_TURN < value <= TURN):
                convention[slot, sensor] = SIGNED if value < 0 else UNSIGNED
                shown_ms[slot, sensor] = times_ms[row]
            turns = np.floor((value - centre[slot, sensor] + HALF_TURN) / TURN)
            if not np.isnan(turns):
                unwrapped[row, sensor] = value - TURN * turns
    return unwrapped
