"""The curves that give each sensor's expected value, and its spread, from a few other sensors.

Both are sums of one broken line for each of those predictors, so a relation may be bent. An angle's line is closed.
"""

from typing import NamedTuple

import numpy as np

from stream_ad.arrays import Flags, Floats, Integers
from stream_ad.compiled import compiled, inlined
from stream_ad.state.parts import Part, grouped, saved

PREDICTORS = 7  # of one sensor, at most
KNOTS = 7  # of a line
NO_SENSOR = -1
LEAST_LOG_SPREAD, MOST_LOG_SPREAD = -1.0, 6.0  # against a sensor's typical spread
DOUBT = 0.5  # the share of an extrapolated amount by which it may be wrong


class CurveArrays(NamedTuple):
    """The arrays of `Curves`: all of them for a loop, or one asset's as a fit gives them."""

    circular: Flags
    knots: Floats
    anchors: Integers
    predictors: Integers
    level: Floats
    lines: Floats
    slopes: Floats
    typical_spread: Floats
    least_spread: Floats
    spread_lines: Floats


class Places(NamedTuple):
    """Where a row's values lie among their sensors' knots."""

    left: Integers  # [sensor]: the knot below
    fraction: Floats  # [sensor]: of the way to the next; NaN if the value is missing
    beyond: Floats  # [sensor]: how far outside the knots it lies, with its sign


class Prediction(NamedTuple):
    """What the curves make of some rows. All is in plant units, and NaN where a sensor cannot be judged."""

    residual: Floats  # [row, sensor]: actual less expected
    spread: Floats  # [row, sensor]
    extrapolated: Floats  # [row, sensor]: how much of the expected value comes from beyond the knots


class Curves(Part):
    """A sensor whose typical spread is 0 has no curve."""

    circular: Flags = saved("circular", bool, "sensor")  # it was fitted as an angle
    knots: Floats = saved("knots", float, "sensor", KNOTS)  # the first and the last bound what has been seen
    anchors: Integers = saved("anchors", np.int16, "sensor")  # another angle that an angle is measured from
    predictors: Integers = saved("predictors", np.int16, "sensor", PREDICTORS)  # `NO_SENSOR` ends them
    level: Floats = saved("level", float, "sensor")
    lines: Floats = saved("lines", np.float32, "sensor", PREDICTORS, KNOTS)  # what a predictor adds at each knot
    slopes: Floats = saved("slopes", np.float32, "sensor", PREDICTORS, 2)  # of a line, below and above its knots
    typical_spread: Floats = saved("typical_spread", float, "sensor")
    least_spread: Floats = saved("least_spread", float, "sensor")  # what the curve itself may be off by
    spread_lines: Floats = saved("spread_lines", np.float32, "sensor", PREDICTORS, KNOTS)  # they add to its logarithm

    def store(self, slot: int, fitted: CurveArrays) -> None:
        """Replace one asset's curves."""
        for array, own in zip(grouped(self, CurveArrays), fitted, strict=True):
            array[slot, : len(own)] = own

    def shift(self, slot: int, sensor: int, amount: float) -> None:
        """Make the curves those of a sensor that reads higher by so much."""
        self.knots[slot, sensor] += amount
        self.level[slot, sensor] += amount

    def dependants(self, slot: int, sensor: int) -> Integers:
        """The sensors that one helps to predict."""
        return np.flatnonzero((self.predictors[slot] == sensor).any(1) & (self.typical_spread[slot] > 0))

    def plausible(self, slots: Integers, expected: Floats, actual: Floats) -> Floats:
        """Another learner's `[row, sensor]` expected values, kept within what a sensor has had while it stays there.

        A straight line runs on where a machine saturates, and would expect more than its rated power.
        """
        lowest, highest = self.knots[slots, :, 0], self.knots[slots, :, -1]
        in_range = (self.typical_spread[slots] > 0) & ~self.circular[slots] & (lowest < actual) & (actual < highest)
        return np.where(in_range, expected.clip(lowest, highest), expected)

    def predict(self, slot: int, values: Floats) -> Prediction:
        """For one asset's `[row, sensor]`, without padding."""
        return _predict_rows(grouped(self, CurveArrays), slot, np.array(values, float, order="C"))


@inlined
def wrapped(degrees: float) -> float:
    """The same angle between −180 and 180."""
    return (degrees + 180) % 360 - 180


@inlined
def place_value(curves: CurveArrays, slot: int, sensor: int, value: float, places: Places) -> None:
    """Note where one value lies among its sensor's knots."""
    left = 0
    beyond = 0.0
    if np.isnan(value):
        fraction = np.nan
    elif curves.circular[slot, sensor]:
        turn = value % 360 / 360 * KNOTS
        left = min(int(turn), KNOTS - 1)
        fraction = turn - left
    else:
        within = min(max(value, curves.knots[slot, sensor, 0]), curves.knots[slot, sensor, KNOTS - 1])
        for knot in range(1, KNOTS - 1):
            left += within > curves.knots[slot, sensor, knot]
        start = curves.knots[slot, sensor, left]
        fraction = (within - start) / (curves.knots[slot, sensor, left + 1] - start)
        beyond = value - within
    places.left[sensor] = left
    places.fraction[sensor] = fraction
    places.beyond[sensor] = beyond


@inlined
def predict_value(
    curves: CurveArrays, slot: int, sensor: int, values: Floats, row: int, places: Places
) -> tuple[float, float, float]:
    """The fields of a `Prediction`, for one value of a row whose places are known."""
    if curves.typical_spread[slot, sensor] == 0:
        return np.nan, np.nan, np.nan
    expected = curves.level[slot, sensor]
    log_spread = 0.0
    extrapolated = 0.0
    for rank in range(PREDICTORS):
        predictor = curves.predictors[slot, sensor, rank]
        if predictor == NO_SENSOR:
            break
        left = places.left[predictor]
        right = left + 1 if left + 1 < KNOTS else 0
        share = places.fraction[predictor]
        expected += (1 - share) * curves.lines[slot, sensor, rank, left]
        expected += share * curves.lines[slot, sensor, rank, right]
        log_spread += (1 - share) * curves.spread_lines[slot, sensor, rank, left]
        log_spread += share * curves.spread_lines[slot, sensor, rank, right]
        beyond = places.beyond[predictor]
        if beyond != 0:
            further = beyond * curves.slopes[slot, sensor, rank, 1 if beyond > 0 else 0]
            expected += further
            extrapolated += abs(further)
    residual = values[row, sensor] - expected
    if curves.circular[slot, sensor]:
        anchor = curves.anchors[slot, sensor]
        residual = wrapped(residual if anchor == NO_SENSOR else residual - values[row, anchor])
    spread = curves.typical_spread[slot, sensor] * np.exp(min(max(log_spread, LEAST_LOG_SPREAD), MOST_LOG_SPREAD))
    return residual, max(spread, curves.least_spread[slot, sensor]) + DOUBT * extrapolated, extrapolated


@inlined
def within_what_was_seen(curves: CurveArrays, slot: int, sensor: int, value: float) -> float:
    """A sum of lines can reach what the sensor never has, such as a negative power. Nobody should be told that."""
    if curves.circular[slot, sensor]:
        return value
    return float(min(max(value, curves.knots[slot, sensor, 0]), curves.knots[slot, sensor, KNOTS - 1]))


@compiled
def _predict_rows(curves: CurveArrays, slot: int, values: Floats) -> Prediction:
    rows, sensors = values.shape
    found = Prediction(np.empty(values.shape), np.empty(values.shape), np.empty(values.shape))
    places = Places(np.empty(sensors, np.int64), np.empty(sensors), np.empty(sensors))
    for row in range(rows):
        for sensor in range(sensors):
            place_value(curves, slot, sensor, values[row, sensor], places)
        for sensor in range(sensors):
            residual, spread, extrapolated = predict_value(curves, slot, sensor, values, row, places)
            found.residual[row, sensor] = residual
            found.spread[row, sensor] = spread
            found.extrapolated[row, sensor] = extrapolated
    return found
