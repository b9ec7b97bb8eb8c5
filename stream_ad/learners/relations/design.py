"""What a fit of curves starts from: each sensor's knots, the rows among them, and the candidates to predict it."""

from typing import NamedTuple

import numpy as np

from stream_ad.arrays import Flags, Floats, Integers
from stream_ad.learners.relations.curves import KNOTS, NO_SENSOR, PREDICTORS

KNOT_QUANTILES = 0.005, 0.1, 0.3, 0.5, 0.7, 0.9, 0.995
ROWS_PER_PREDICTOR = 60  # fewer would be fitted to their noise
MOSTLY_READ = 0.7  # the share of rows in which a predictor must have a value

STIFFNESS = 0.3  # the penalty on a bend, in rows
RIDGE = 0.01  # and on a line's height, which only makes the solution unique


class CurveDesign(NamedTuple):
    """One asset's rows, laid out for regression."""

    knots: Floats  # [sensor, knot]
    weights_on_knots: Floats  # [sensor, row, knot]: a value is shared between the two knots around it
    penalties: Floats  # [sensor, knot, knot]: on that sensor's line
    anchors: Integers  # [sensor]
    level: Floats  # [sensor]: the median
    centred: Floats  # [sensor, row]: what is to be predicted; NaN if missing
    candidates: Integers  # [sensor, rank]: equally many for each; `NO_SENSOR` where there are too few


def lay_out(rows: Floats, circular: Flags) -> CurveDesign:
    """The design for `[row, sensor]` in plant units, with NaN for missing."""
    quantiles = column_quantiles(rows, KNOT_QUANTILES).T
    least_gap = 1e-6 * (quantiles[:, -1] - quantiles[:, 0]) + 1e-12 * np.abs(quantiles[:, 0]) + 1e-30
    knots = quantiles + least_gap[:, None] * np.arange(KNOTS)
    varies = quantiles[:, -1] > quantiles[:, 0]
    may_predict = varies & (np.isfinite(rows).mean(0) >= MOSTLY_READ)

    anchors, relative = _relative_angles(rows, circular)
    level = column_quantiles(relative, (0.5,))[0]
    count = min(PREDICTORS, len(rows) // ROWS_PER_PREDICTOR, max(may_predict.sum(), 1))
    candidates = _candidates(rows.clip(knots[:, 0], knots[:, -1]), may_predict, max(count, 1))
    weights = np.stack([_weights_on_knots(*each) for each in zip(rows.T, knots, circular, strict=True)])
    return CurveDesign(knots, weights, _penalties(knots, circular), anchors, level, (relative - level).T, candidates)


def column_quantiles(values: Floats, shares: tuple[float, ...]) -> Floats:
    """`[share, column]`: quantiles of `[row, column]` without its NaN; 0 for a column that has nothing else."""
    last = np.maximum(np.isfinite(values).sum(0) - 1, 0)
    places = np.round(np.multiply.outer(shares, last)).astype(np.int64)
    return np.nan_to_num(np.take_along_axis(np.sort(values, axis=0), places, axis=0))


def _weights_on_knots(values: Floats, knots: Floats, circular: bool) -> Floats:
    place = values % 360 / 360 * KNOTS if circular else np.interp(values, knots, np.arange(KNOTS))
    distance = np.abs(place[:, None] - np.arange(KNOTS))
    if circular:
        distance = np.minimum(distance, KNOTS - distance)
    weights: Floats = np.maximum(1 - distance, 0)
    return weights


def _penalties(knots: Floats, circular: Flags) -> Floats:
    """A straight line costs nothing. A bend costs by how far it takes a knot from the chord of its neighbours."""
    gaps = np.diff(knots)
    slopes = np.diff(np.eye(KNOTS), axis=0) / gaps[..., None]
    reach = 2 / (1 / gaps[:, 1:] + 1 / gaps[:, :-1])
    bends = np.diff(slopes, axis=1) * reach[..., None]
    stiffness = np.where(circular[:, None, None], 3 * np.eye(KNOTS), bends.transpose(0, 2, 1) @ bends)
    penalties: Floats = STIFFNESS * stiffness + RIDGE * np.eye(KNOTS)
    return penalties


def _relative_angles(rows: Floats, circular: Flags) -> tuple[Integers, Floats]:
    """Each angle's anchor, and the rows with angles as differences from those, unbroken around their mean.

    An angle that goes all the way round, like a nacelle's, is steadiest against the one that it follows.
    """
    anchors = np.full(rows.shape[1], NO_SENSOR)
    relative = rows.copy()
    for sensor in np.flatnonzero(circular).tolist():
        choices = [NO_SENSOR, *(other for other in np.flatnonzero(circular).tolist() if other != sensor)]
        differences = [rows[:, sensor] - (0 if other == NO_SENSOR else rows[:, other]) for other in choices]
        resultants = [np.nansum(np.exp(1j * np.radians(difference))) for difference in differences]
        best = int(np.argmax(np.abs(resultants)))
        mean = np.degrees(np.angle(resultants[best]))
        anchors[sensor] = choices[best]
        relative[:, sensor] = mean + (differences[best] - mean + 180) % 360 - 180
    return anchors, relative


def _candidates(rows: Floats, may_predict: Flags, count: int) -> Integers:
    """For each sensor in turn the other that explains most of what those before it leave, by straight lines."""
    sensors = rows.shape[1]
    centred = np.nan_to_num(rows - column_quantiles(rows, (0.5,)))
    centred -= centred.mean(0)
    centred /= np.linalg.norm(centred, axis=0) + 1e-300
    correlation = centred.T @ centred

    own = np.arange(sensors)
    left_in_common = correlation.copy()  # [sensor, other], given the sensor's candidates so far
    left_of_other = np.ones((sensors, sensors))
    free = may_predict & (own[:, None] != own)
    taken_out: list[Floats] = []
    chosen = []
    for _ in range(count):
        best = np.where(free, left_in_common**2 / np.maximum(left_of_other, 0.01), -1).argmax(1)
        chosen.append(np.where(free[own, best], best, NO_SENSOR))
        free[own, best] = False
        loading = correlation[best] - sum(earlier * earlier[own, best, None] for earlier in taken_out)
        loading /= np.sqrt(np.maximum(left_of_other[own, best, None], 0.01))
        left_in_common -= loading * loading[own, own, None]
        left_of_other -= loading**2
        taken_out.append(loading)
    return np.stack(chosen, axis=1)
