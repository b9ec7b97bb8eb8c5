"""The E step: which pattern each row belongs to, and what each pattern's rows add up to."""

import math

import numpy as np

from stream_ad.arrays import Floats, Integers
from stream_ad.compiled import compiled
from stream_ad.learners.fleet.comparison import AssetMixture, compare, eliminate, empty_comparison

FAINT = 1e-3  # a responsibility below this adds nothing to the sums


@compiled
def expect(
    values: Floats,
    owners: Integers,
    levels: Floats,
    odds: Floats,
    precisions: Floats,
    heights: Floats,
    deviations: Floats,
) -> tuple[float, Floats, Floats, Floats, Floats, Integers, Floats, Floats]:
    """For `[row, sensor]` of the assets `owners`, the log likelihood and then the fields of `Sums` and of `Errors`.

    A stray, far from even its likeliest pattern, is left out of the sums, and its likelihood has a floor.
    """
    assets, patterns, sensors = levels.shape
    counts, seen, sums = np.zeros((assets, patterns)), np.zeros(levels.shape), np.zeros(levels.shape)
    squares = np.zeros(precisions.shape)
    nearest, errors, surprises = np.full(len(values), -1), np.zeros(values.shape), np.zeros(values.shape)
    known, kinds = np.full(sensors, True), np.arange(patterns)
    found = empty_comparison(patterns, sensors)
    likelihood, stray = 0.0, 30.0 + 4 * sensors
    for row, asset in enumerate(owners):
        read = values[row]
        best = compare(
            read, AssetMixture(known, levels[asset], kinds, odds[asset], precisions, heights, deviations), found
        )
        gaps = 0
        for i in range(sensors):
            errors[row, i] = found.errors[best, i]
            gaps += math.isnan(read[i])
            surprise = found.pulls[best, i] / math.sqrt(found.stiffness[best, i])
            surprises[row, i] = math.nan if math.isnan(read[i]) else surprise
        if found.distance[best] > stray:
            likelihood += found.log_joint[best] + (found.distance[best] - stray) / 2
            continue
        nearest[row], total = best, 0.0
        for pattern in range(patterns):
            total += math.exp(found.log_joint[pattern] - found.log_joint[best])
        likelihood += found.log_joint[best] + math.log(total)
        for pattern in range(patterns):
            weight = math.exp(found.log_joint[pattern] - found.log_joint[best]) / total
            if weight < FAINT:
                continue
            counts[asset, pattern] += weight
            if gaps:
                eliminate(read, known, precisions[pattern], found.swept)
            for i in range(sensors):
                error = weight * found.errors[pattern, i]
                sums[asset, pattern, i] += error
                for j in range(sensors):
                    squares[pattern, i, j] += error * found.errors[pattern, j]
                if math.isnan(read[i]):
                    for j in range(sensors):
                        squares[pattern, i, j] += weight * found.swept[i, j] if math.isnan(read[j]) else 0.0
                else:
                    seen[asset, pattern, i] += weight
    return likelihood, counts, seen, sums, squares, nearest, errors, surprises
