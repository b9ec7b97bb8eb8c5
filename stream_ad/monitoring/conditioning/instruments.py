"""The oddities of instruments, dealt with before any learner sees a row: totalisers and frozen sensors."""

from typing import NamedTuple

import numpy as np

from stream_ad.arrays import Flags, Floats, Integers
from stream_ad.compiled import compiled
from stream_ad.learners.batch import Role
from stream_ad.state.parts import Part, grouped, saved

PATIENCE = 8  # times the warm-up's longest run of equal values, after which a sensor counts as frozen
STUCK_ROWS = 30  # the shortest freeze that is reported
NEVER = 2**62  # rows

_INCREMENT = Role.increment.value


class CorrectedValues(NamedTuple):
    """Some rows, after their instruments' oddities have been dealt with."""

    actual: Floats  # [row, sensor]: with totalisers as increments
    usable: Floats  # [row, sensor]: the same, with frozen values missing
    was_stuck: Flags  # [row, sensor]: before the row
    stuck_after: Integers  # [row, sensor]: the repeats after which it counted as stuck; 0 if it is not stuck now
    stuck_changed: bool  # some sensor has become stuck, or has moved again


class InstrumentState(NamedTuple):
    """The arrays of `Instruments`, for its loop."""

    period_ms: Floats
    roles: Integers
    patience: Integers
    low: Floats
    high: Floats
    last: Floats
    last_ms: Integers
    repeats: Integers
    stuck: Flags


class Instruments(Part):
    """Turns totalisers into increments, and sets aside the values of a sensor that has frozen."""

    period_ms: Floats = saved("period_ms", float)  # the asset's sampling period
    roles: Integers = saved("roles", np.int8, "sensor", padding=Role.padding.value)
    patience: Integers = saved("patience", np.int64, "sensor")  # repeats after which a sensor counts as frozen
    low: Floats = saved("low", float, "sensor")  # the range seen in the warm-up
    high: Floats = saved("high", float, "sensor")

    last: Floats = saved("last", float, "sensor")  # the last value read
    last_ms: Integers = saved("last_ms", np.int64, "sensor")  # and for a totaliser, when
    repeats: Integers = saved("repeats", np.int64, "sensor")  # how many times in a row it has come again
    stuck: Flags = saved("stuck", bool, "sensor")  # frozen for long enough to be reported

    def fit(self, slots: Integers, values: Floats, times_ms: Integers, totalisers: Flags) -> Floats:
        """Survey warm-ups, `[asset, row, sensor]`, and return them with totalisers as increments."""
        self.period_ms[slots] = np.median(np.diff(times_ms), axis=1)
        self.roles[slots] = np.where(totalisers, Role.increment, Role.measurement)
        self.last[slots] = self.low[slots] = np.nan
        rows = values.reshape(-1, values.shape[2])
        increments = self.correct(slots.repeat(values.shape[1]), rows, times_ms.ravel(), longest_rest=NEVER).actual

        longest_seen = np.maximum(self.patience[slots] // PATIENCE, self.repeats[slots] + 1)
        restless = (10 * longest_seen <= (~np.isnan(values)).sum(1)) & ~totalisers
        self.patience[slots] = np.where(restless, PATIENCE * longest_seen, NEVER)
        self.stuck[slots] = False
        return increments.reshape(values.shape)

    def learn_range(self, slots: Integers, cleaned: Floats) -> None:
        """Note each sensor's plausible values, from warm-ups without their spikes."""
        self.low[slots] = np.fmin.reduce(cleaned, 1)
        self.high[slots] = np.fmax.reduce(cleaned, 1)

    def correct(
        self, slots: Integers, values: Floats, times_ms: Integers, longest_rest: int = STUCK_ROWS
    ) -> CorrectedValues:
        """Follow `[row, sensor]`. A rest that ends within `longest_rest` rows shows that a sensor may rest so long."""
        return _correct(slots, values, times_ms, longest_rest, grouped(self, InstrumentState))

    def allow_rest(self, slot: int, sensors: Flags) -> None:
        """Let these sensors stand still from here on."""
        self.patience[slot, sensors] = NEVER
        self.stuck[slot] &= ~sensors

    def forget_sensor(self, slot: int, sensor: int) -> None:
        self.repeats[slot, sensor] = 0
        self.stuck[slot, sensor] = False


def find_totalisers(values: Floats) -> Flags:
    """Which `[asset, sensor]` of `[asset, row, sensor]` rise five times or more, and fall only by rare resets."""
    latest_read = np.maximum.accumulate(~np.isnan(values) * np.arange(values.shape[1])[:, None], axis=1)
    before = np.take_along_axis(values, latest_read, axis=1)[:, :-1]
    after = values[:, 1:]
    rises = (after > before).sum(1)
    falls = (after < before).sum(1)
    resets = ((after >= 0) & (after < before / 2)).sum(1)
    found: Flags = (rises >= 5) & (falls == resets) & (20 * resets <= rises)
    return found


@compiled
def _correct(
    slots: Integers, values: Floats, times_ms: Integers, longest_rest: int, state: InstrumentState
) -> CorrectedValues:
    period_ms, roles, patience, low, high, last, last_ms, repeats, is_stuck = state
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
                if value != before and 0 < rest < longest_rest:
                    patience[slot, sensor] = max(patience[slot, sensor], PATIENCE * (rest + 1))
                rest = rest + 1 if value == before else 0
                repeats[slot, sensor] = rest
                last[slot, sensor] = value
                if roles[slot, sensor] == _INCREMENT:
                    periods = max(times_ms[row] - last_ms[slot, sensor], 1) / period_ms[slot]
                    was_reset = 0 <= value < before / 2
                    value = np.nan if was_reset else (value - before) / periods
                    last_ms[slot, sensor] = times_ms[row]
            frozen = rest > 0 and rest >= patience[slot, sensor]
            actual[row, sensor] = value
            # A flow that drops to zero and stays there is a fault, not a gap: only a plausible value is set aside.
            usable[row, sensor] = np.nan if frozen and low[slot, sensor] <= value <= high[slot, sensor] else value
            was_stuck[row, sensor] = is_stuck[slot, sensor]
            is_stuck[slot, sensor] = stuck = frozen and rest >= STUCK_ROWS
            stuck_after[row, sensor] = max(patience[slot, sensor], STUCK_ROWS) if stuck else 0
            stuck_changed |= was_stuck[row, sensor] != stuck
        if blank:  # a stop ends in a blank row, and no increment may span it
            for sensor in range(values.shape[1]):
                if roles[slot, sensor] == _INCREMENT:
                    last[slot, sensor] = np.nan
    return CorrectedValues(actual, usable, was_stuck, stuck_after, stuck_changed)
