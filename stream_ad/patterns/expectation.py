"""The compiled loop of the E step: which pattern each row belongs to, and what each pattern's rows add up to."""

import math
from typing import NamedTuple

import numpy as np

from stream_ad.arrays import Floats, Integers
from stream_ad.compiled import compiled
from stream_ad.learners.fleet.comparison import AssetMixture, RowComparison, compare, eliminate, empty_comparison

FAINT = 1e-3  # a responsibility below this adds nothing to the sums
STRAY = -1  # in place of a pattern: the row is far from all of them


class PatternDensities(NamedTuple):
    """A fleet's mixture, in the form that the loop takes."""

    centres: Floats  # [asset, pattern, sensor]
    log_odds: Floats  # [asset, pattern]: the log of its weight
    precisions: Floats  # [pattern, sensor, sensor]
    heights: Floats  # [pattern]: the log of its density at the centre, less a constant
    deviations: Floats  # [pattern, sensor]: standard deviations


class ErrorSums(NamedTuple):
    """Sums over rows, in which each row counts by a pattern's responsibility for it."""

    counts: Floats  # [asset, pattern]: of rows
    read_counts: Floats  # [asset, pattern, sensor]: of those that have the sensor
    errors: Floats  # [asset, pattern, sensor]: of their errors from the asset's centre
    squares: Floats  # [pattern, sensor, sensor]: of the products of those errors


class RowErrors(NamedTuple):
    """How each row differs from its likeliest pattern."""

    nearest: Integers  # [row]: that pattern, or `STRAY`
    errors: Floats  # [row, sensor]: from the asset's level in it; a missing one is what the others imply
    surprises: Floats  # [row, sensor]: from what the other sensors imply, in deviations; NaN where missing


@compiled
def expect(values: Floats, owners: Integers, densities: PatternDensities) -> tuple[float, ErrorSums, RowErrors]:
    """The log likelihood, the sums and the errors of `[row, sensor]`, whose assets are the `[row]` of `owners`.

    A stray, far from even its likeliest pattern, is left out of the sums, and its likelihood has a floor.
    """
    assets, patterns, sensors = densities.centres.shape
    sums = ErrorSums(
        counts=np.zeros((assets, patterns)),
        read_counts=np.zeros((assets, patterns, sensors)),
        errors=np.zeros((assets, patterns, sensors)),
        squares=np.zeros((patterns, sensors, sensors)),
    )
    by_row = RowErrors(np.full(len(values), STRAY), np.zeros(values.shape), np.zeros(values.shape))
    every_sensor = np.full(sensors, True)
    every_pattern = np.arange(patterns)
    comparison = empty_comparison(patterns, sensors)
    stray_distance = 30.0 + 4 * sensors
    likelihood = 0.0

    for row, asset in enumerate(owners):
        mixture = AssetMixture(
            known=every_sensor,
            centres=densities.centres[asset],
            patterns=every_pattern,
            log_odds=densities.log_odds[asset],
            precisions=densities.precisions,
            heights=densities.heights,
            deviations=densities.deviations,
        )
        best = compare(values[row], mixture, comparison)
        has_gaps = False
        for sensor in range(sensors):
            is_missing = math.isnan(values[row, sensor])
            has_gaps |= is_missing
            surprise = comparison.pulls[best, sensor] / math.sqrt(comparison.stiffness[best, sensor])
            by_row.errors[row, sensor] = comparison.errors[best, sensor]
            by_row.surprises[row, sensor] = math.nan if is_missing else surprise

        best_log_joint = comparison.log_joint[best]
        if comparison.distance[best] > stray_distance:
            likelihood += best_log_joint + (comparison.distance[best] - stray_distance) / 2
            continue
        by_row.nearest[row] = best
        total = 0.0
        for pattern in range(patterns):
            total += math.exp(comparison.log_joint[pattern] - best_log_joint)
        likelihood += best_log_joint + math.log(total)

        for pattern in range(patterns):
            responsibility = math.exp(comparison.log_joint[pattern] - best_log_joint) / total
            if responsibility < FAINT:
                continue
            if has_gaps:
                eliminate(values[row], every_sensor, densities.precisions[pattern], comparison.swept)
            _add_row(values[row], comparison, sums, asset, pattern, responsibility)
    return likelihood, sums, by_row


@compiled
def _add_row(row: Floats, comparison: RowComparison, sums: ErrorSums, asset: int, pattern: int, weight: float) -> None:
    """Add a row to one pattern's sums. Missing values also add their covariance given the others, from `swept`."""
    sums.counts[asset, pattern] += weight
    for i in range(len(row)):
        error = weight * comparison.errors[pattern, i]
        sums.errors[asset, pattern, i] += error
        for j in range(len(row)):
            sums.squares[pattern, i, j] += error * comparison.errors[pattern, j]
        if math.isnan(row[i]):
            for j in range(len(row)):
                if math.isnan(row[j]):
                    sums.squares[pattern, i, j] += weight * comparison.swept[i, j]
        else:
            sums.read_counts[asset, pattern, i] += weight
