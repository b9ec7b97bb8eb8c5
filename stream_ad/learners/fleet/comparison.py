"""One row held against each level of a Gaussian mixture. Scoring, learning and the search for patterns share this.

A level is a pattern as one asset shows it: the pattern's covariance Σ, with precision Λ, around the asset's own centre.
"""

import math
from typing import NamedTuple

import numpy as np

from stream_ad.arrays import Flags, Floats, Integers
from stream_ad.compiled import compiled

REACH = 1e4  # deviations at which an error is cut off, which keeps every product finite


class AssetMixture(NamedTuple):
    """The mixture of one asset."""

    known: Flags  # [sensor]: the patterns have it
    centres: Floats  # [level, sensor]
    patterns: Integers  # [level]: the pattern of each
    log_odds: Floats  # [level in use]: the log of its weight π, over the heaviest
    precisions: Floats  # [pattern, sensor, sensor]: Λ
    heights: Floats  # [pattern]: half the log determinant of Λ
    deviations: Floats  # [pattern, sensor]: standard deviations


class RowComparison(NamedTuple):
    """What `compare` finds for one row. It is made once, and filled in again for each row."""

    errors: Floats  # [level, sensor]: d, the row less the centre; for a missing sensor, what the others imply
    pulls: Floats  # [level, sensor]: Λd, among the sensors read
    stiffness: Floats  # [level, sensor]: the diagonal of Λ, among the sensors read
    log_joint: Floats  # [level]: ln π N(row)
    distance: Floats  # [level]: dᵀΛd
    best_case: Floats  # [level]: the most that `log_joint` could be without one sensor
    swept: Floats  # [sensor, sensor]: room for `eliminate`


@compiled
def empty_comparison(levels: int, sensors: int) -> RowComparison:
    """Room for comparing a row with so many levels."""
    return RowComparison(
        np.empty((levels, sensors)),
        np.empty((levels, sensors)),
        np.empty((levels, sensors)),
        np.empty(levels),
        np.empty(levels),
        np.empty(levels),
        np.empty((sensors, sensors)),
    )


@compiled
def compare(row: Floats, mixture: AssetMixture, found: RowComparison) -> int:
    """Fill in `found`, and return the likeliest level; -1 if no known sensor was read.

    A missing sensor is eliminated from Λ, which leaves the inverse of the observed block of Σ.
    """
    known, centres, patterns, log_odds, precisions, heights, deviations = mixture
    errors, pulls, stiffness, log_joint, distances, best_case, swept = found
    sensors = len(row)
    read = gaps = 0
    for i in range(sensors):
        if known[i]:
            gaps += math.isnan(row[i])
            read += not math.isnan(row[i])

    best = -1
    for level in range(len(log_odds) if read else 0):
        pattern = patterns[level]
        for i in range(sensors):
            reach = REACH * deviations[pattern, i]
            error = row[i] - centres[level, i]
            errors[level, i] = min(max(error, -reach), reach) if known[i] and not math.isnan(error) else 0.0
        height = heights[pattern]
        if gaps:
            height -= eliminate(row, known, precisions[pattern], swept)

        distance = largest_gain = 0.0
        for i in range(sensors):
            pull = 0.0
            if gaps:
                for j in range(sensors):
                    pull += swept[i, j] * errors[level, j]
            else:
                for j in range(sensors):
                    pull += precisions[pattern, i, j] * errors[level, j]
            pulls[level, i] = pull
            stiffness[level, i] = swept[i, i] if gaps else precisions[pattern, i, i]
            if not math.isnan(row[i]):
                distance += pull * errors[level, i]
                largest_gain = max(largest_gain, pull * pull / stiffness[level, i])
        for i in range(sensors if gaps else 0):
            if math.isnan(row[i]):
                errors[level, i] = -pulls[level, i]

        distances[level] = distance
        log_joint[level] = log_odds[level] + height - distance / 2
        best_case[level] = log_joint[level] + largest_gain / 2
        if best < 0 or log_joint[level] > log_joint[best]:
            best = level
    return best


@compiled
def eliminate(row: Floats, known: Flags, precision: Floats, swept: Floats) -> float:
    """Copy Λ into `swept`, and run Gauss-Jordan on the row's missing sensors, whose block becomes its inverse.

    Returns half the log determinant of that block.
    """
    sensors = len(row)
    for i in range(sensors):
        for j in range(sensors):
            swept[i, j] = precision[i, j]
    height = 0.0
    for gap in range(sensors):
        if known[gap] and math.isnan(row[gap]):
            pivot = swept[gap, gap]
            height += math.log(pivot) / 2
            swept[gap, gap] = 1.0
            for j in range(sensors):
                swept[gap, j] /= pivot
            for i in range(sensors):
                if i != gap:
                    factor = swept[i, gap]
                    swept[i, gap] = 0.0
                    for j in range(sensors):
                        swept[i, j] -= factor * swept[gap, j]
    return height
