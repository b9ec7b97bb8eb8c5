"""Fits one asset's curves to remembered rows: a ridge regression for each sensor, with Huber's weights."""

from typing import NamedTuple

import numpy as np

from stream_ad.abandoning import stop_if_abandoned
from stream_ad.arrays import Flags, Floats, Integers
from stream_ad.learners.relations.curves import (
    KNOTS,
    LEAST_LOG_SPREAD,
    MOST_LOG_SPREAD,
    NO_SENSOR,
    PREDICTORS,
    CurveArrays,
)
from stream_ad.learners.relations.design import CurveDesign, column_quantiles, lay_out

AT_ONCE = 16  # sensors in one batch of regressions
FEWEST_ROWS = 20  # from which a sensor gets a curve
HUBER = 1.5  # spreads, beyond which a row counts less
WORTHWHILE = 0.1  # the share of the squared error that a predictor must explain. Less is mostly chance, or the season
FINEST = 0.04  # the least spread, against the sensor's standard deviation
SPREAD_RIDGE = 3.0  # rows
SMALL, LARGE = 0.2, 5.0  # spreads: what is added to a residual's size, and the most that it counts for
SPREAD_EMPHASIS = 1.15  # makes up for what those two take from the differences in spread
LEFT_OUT = 1e9  # the penalty on a line that is not used


class Regressions(NamedTuple):
    """Those of some sensors. The terms are the knots of each candidate in turn, and then a constant."""

    terms: Floats  # [sensor, row, term]
    penalty: Floats  # [sensor, term, term]
    targets: Floats  # [sensor, row]; 0 where a row does not count
    counts: Flags  # [sensor, row]: the row has the sensor's value, and those of its candidates
    least_spread: Floats  # [sensor]


class FittedLines(NamedTuple):
    """The solutions of some `Regressions`."""

    used: Flags  # [sensor, rank]
    mean: Floats  # [sensor, term]
    log_spread: Floats  # [sensor, term]
    typical_spread: Floats  # [sensor]
    least_spread: Floats  # [sensor]


def fit_curves(rows: Floats, circular: Flags, teaches: Flags | None = None) -> CurveArrays:
    """The curves of `[row, sensor]`. `teaches`, of the same shape, can keep a row out of some sensors' curves."""
    design = lay_out(rows, circular)
    if teaches is not None:
        design.centred[~teaches.T] = np.nan
    sensors = np.arange(rows.shape[1])
    batches = [_solve(_regressions(design, some), design.candidates[some]) for some in _batches(sensors)]
    return _as_curves(design, circular, FittedLines(*map(np.concatenate, zip(*batches, strict=True))))


def _batches(sensors: Integers) -> list[Integers]:
    return np.split(sensors, range(AT_ONCE, len(sensors), AT_ONCE))


def _regressions(design: CurveDesign, sensors: Integers) -> Regressions:
    candidates = design.candidates[sensors]
    rows = design.centred.shape[1]
    size = candidates.shape[1] * KNOTS + 1
    terms = np.ones((len(sensors), rows, size))
    penalty = np.zeros((len(sensors), size, size))
    penalty[:, -1, -1] = 1e-9
    for rank, predictors in enumerate(candidates.T):
        exists = (predictors != NO_SENSOR)[:, None, None]
        terms[..., _line(rank)] = np.where(exists, design.weights_on_knots[predictors], 0)
        penalty[:, _line(rank), _line(rank)] = design.penalties[predictors]
    centred = design.centred[sensors]
    counts = np.isfinite(centred + terms[..., ::KNOTS].sum(-1))
    terms[~counts] = 0
    targets = np.where(counts, centred, 0)
    return Regressions(terms, penalty, targets, counts, _least_spread(centred))


def _least_spread(centred: Floats) -> Floats:
    """No relation is trusted to be exact, nor to be finer than the instrument's steps. 0 for a sensor that rests."""
    steps = np.diff(np.sort(centred, axis=1), axis=1)
    resolution = np.nan_to_num(np.where(steps > 0, steps, np.inf).min(1, initial=np.inf), posinf=0)
    lowest, low, high, highest = column_quantiles(centred.T, (0.005, 0.02, 0.98, 0.995))
    deviation = np.maximum((high - low) / 4, (highest - lowest) / 10)
    least: Floats = np.maximum(FINEST * deviation, 0.4 * resolution) * (highest > lowest)
    return least


def _solve(task: Regressions, candidates: Integers) -> FittedLines:
    """Fit the mean and the spread in turns, each time with better weights."""
    stop_if_abandoned()
    unweighted = task.terms.transpose(0, 2, 1) @ task.terms
    residuals = _fit_mean(task, task.counts.astype(float), task.penalty, unweighted)[1]
    typical = _typical_size(task, residuals)
    weights = _weights(task, residuals, typical, np.ones_like(residuals))

    weighted = _weighted_products(task, weights)
    used = _worthwhile_lines(task, weights, weighted, candidates != NO_SENSOR)
    used |= _worthwhile_lines(task, task.counts.astype(float), unweighted, candidates != NO_SENSOR)  # as for stops
    unused = _on_diagonal(LEFT_OUT * ~used)
    residuals = _fit_mean(task, weights, task.penalty + unused, weighted)[1]
    spread_penalty = task.penalty + unused + _on_diagonal(np.full(used.shape, SPREAD_RIDGE))
    to_spread_lines = np.linalg.inv(unweighted + spread_penalty)
    _, relative = _fit_spread(task, residuals, to_spread_lines)
    weights = _weights(task, residuals, _typical_size(task, residuals / relative), relative)

    mean, residuals = _fit_mean(task, weights, task.penalty + unused, _weighted_products(task, weights))
    log_spread, relative = _fit_spread(task, residuals, to_spread_lines)
    has_curve = (task.least_spread > 0) & (task.counts.sum(1) >= FEWEST_ROWS)
    typical = _typical_size(task, residuals / relative) * has_curve
    return FittedLines(used, mean, log_spread, typical, task.least_spread)


def _weighted_products(task: Regressions, weights: Floats) -> Floats:
    products: Floats = (task.terms * weights[..., None]).transpose(0, 2, 1) @ task.terms
    return products


def _fit_mean(task: Regressions, weights: Floats, penalty: Floats, products: Floats) -> tuple[Floats, Floats]:
    """The coefficients, and the residuals that they leave."""
    coefficients = np.linalg.solve(products + penalty, _summed(task, weights * task.targets))
    return coefficients[..., 0], task.targets - (task.terms @ coefficients)[..., 0]


def _fit_spread(task: Regressions, residuals: Floats, inverse: Floats) -> tuple[Floats, Floats]:
    """The coefficients of the spread's logarithm, and each row's spread against the typical one.

    It is a gamma regression of the residuals' sizes, which starts from a plain one of their logarithms.
    """
    sizes = np.minimum(np.abs(residuals) / _typical_size(task, residuals)[:, None], 300) + SMALL
    response = np.log(sizes)
    for _ in range(3):
        coefficients = inverse @ _summed(task, response)
        logarithm = (task.terms @ coefficients)[..., 0].clip(-20, 20)
        response = logarithm + np.minimum(sizes / np.exp(logarithm), LARGE) - 1
    middle = column_quantiles(np.where(task.counts, logarithm, np.nan).T, (0.5,)).T
    coefficients[:, -1] -= middle
    relative = np.exp(np.clip(SPREAD_EMPHASIS * (logarithm - middle), LEAST_LOG_SPREAD, MOST_LOG_SPREAD))
    return SPREAD_EMPHASIS * coefficients[..., 0], relative


def _summed(task: Regressions, by_row: Floats) -> Floats:
    """`[sensor, term, 1]`: the right side of the normal equations."""
    sums: Floats = (by_row[:, None] @ task.terms).transpose(0, 2, 1)
    return sums


def _typical_size(task: Regressions, residuals: Floats) -> Floats:
    """A standard deviation that upsets do not inflate."""
    sizes = np.where(task.counts, np.abs(residuals), np.nan)
    typical: Floats = np.maximum(column_quantiles(sizes.T, (0.68,))[0], task.least_spread + 1e-300)
    return typical


def _weights(task: Regressions, residuals: Floats, typical: Floats, relative: Floats) -> Floats:
    spread = typical[:, None] * relative
    weights = task.counts * spread / np.maximum(np.abs(residuals) / HUBER, spread) / relative
    normalised: Floats = weights / (weights.mean(1, keepdims=True) + 1e-300)
    return normalised


def _worthwhile_lines(task: Regressions, weights: Floats, products: Floats, used: Flags) -> Flags:
    """Drop each sensor's least useful predictor, for as long as that costs little."""
    inverse = np.linalg.inv(products + task.penalty)
    sums = _summed(task, weights * task.targets)
    error = (weights * (task.targets - (task.terms @ (inverse @ sums))[..., 0]) ** 2).sum(1)
    sensors, ranks = used.shape
    own = np.arange(sensors)
    used = used.copy()
    for _ in range(ranks):
        heights = (inverse @ sums)[:, :-1].reshape(sensors, ranks, KNOTS, 1)
        blocks = np.stack([inverse[:, _line(rank), _line(rank)] for rank in range(ranks)], axis=1)
        block_inverses = np.linalg.inv(np.where(used[..., None, None], blocks, np.eye(KNOTS)))
        costs = np.where(used, (heights * (block_inverses @ heights)).sum((2, 3)), np.inf)
        least = costs.argmin(1)
        drops = costs[own, least] <= WORTHWHILE * error
        if not drops.any():
            break
        used[own, least] &= ~drops
        across = inverse[own[:, None], least[:, None] * KNOTS + np.arange(KNOTS)] * drops[:, None, None]
        inverse = inverse - across.transpose(0, 2, 1) @ block_inverses[own, least] @ across
    return used


def _as_curves(design: CurveDesign, circular: Flags, fitted: FittedLines) -> CurveArrays:
    """Put the lines that are used first, and work out how they go on beyond their knots."""
    sensors, ranks = fitted.used.shape
    order = np.arange(sensors)[:, None], np.argsort(~fitted.used, axis=1, kind="stable")
    predictors = np.full((sensors, PREDICTORS), NO_SENSOR)
    predictors[:, :ranks] = np.where(fitted.used, design.candidates, NO_SENSOR)[order]
    lines = np.zeros((sensors, PREDICTORS, KNOTS))
    lines[:, :ranks] = fitted.mean[:, :-1].reshape(sensors, ranks, KNOTS)[order]
    spread_lines = np.zeros_like(lines)
    spread_lines[:, :ranks] = fitted.log_spread[:, :-1].reshape(sensors, ranks, KNOTS)[order]
    spread_lines[:, 0] += fitted.log_spread[:, -1:]  # a value's weights on the knots sum to 1

    knots = design.knots[predictors]
    rises = lines[..., [2, -1]] - lines[..., [0, -3]]  # over the two outer pieces, since the outermost has few rows
    runs = np.maximum(knots[..., [2, -1]] - knots[..., [0, -3]], (knots[..., -1:] - knots[..., :1]) / 20)
    return CurveArrays(
        circular=circular,
        knots=design.knots,
        anchors=design.anchors,
        predictors=predictors,
        level=design.level + fitted.mean[:, -1],
        lines=lines.clip(-1e38, 1e38),
        slopes=(rises / runs).clip(-1e38, 1e38),
        typical_spread=fitted.typical_spread,
        least_spread=fitted.least_spread,
        spread_lines=spread_lines,
    )


def _line(rank: int) -> slice:
    return slice(rank * KNOTS, (rank + 1) * KNOTS)


def _on_diagonal(by_line: Floats) -> Floats:
    """`[sensor, term, term]`, with a value for all knots of each of `[sensor, rank]`."""
    diagonal = np.pad(by_line.repeat(KNOTS, axis=1), ((0, 0), (0, 1)))
    return diagonal[..., None] * np.eye(diagonal.shape[1])
