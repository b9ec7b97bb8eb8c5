"""The work of `Membership` on every row, as compiled loops. `Membership` describes the arrays."""

import math
from typing import NamedTuple

import numpy as np

from stream_ad.arrays import Flags, Floats, Integers
from stream_ad.compiled import compiled, inlined
from stream_ad.learners.fleet.comparison import AssetMixture, RowComparison, compare, empty_comparison
from stream_ad.learners.maths.evidence import CLIP
from stream_ad.learners.maths.loop_steps import averaged

SPANS = (4, 16)  # rows in the moving averages
HOPELESS = 30.0  # nats by which a level must trail the best to be left out of a sum


class Mixtures(NamedTuple):
    """Every slot's `AssetMixture`."""

    known: Flags
    used: Integers
    centres: Floats
    level_patterns: Integers
    log_odds: Floats
    precisions: Floats
    heights: Floats
    deviations: Floats


class ErrorAverages(NamedTuple):
    """The moving averages of the whitened errors, and the matrices that whiten them."""

    whiteners: Floats
    averages: Floats


class Assignment(NamedTuple):
    """Which level each of some rows belongs to."""

    nearest: Integers  # [asset, row]: the likeliest level; -1 for a row that is empty or was not wanted
    distances: Floats  # [asset, row]: from that level
    error_sums: Floats  # [asset, level, sensor]: over the rows of each level


@compiled
def score_rows(
    slots: Integers, values: Floats, sensor_counts: Integers, mixtures: Mixtures, averages: ErrorAverages
) -> tuple[Floats, Floats, Floats]:
    """The statistics, shares and expected values of `[row, sensor]`, in plant units. Remembers the rows."""
    statistics = np.zeros((len(values), 1 + len(SPANS)), np.float32)
    shares = np.zeros(values.shape, np.float32)
    expected = values.copy()
    found = empty_comparison(mixtures.centres.shape[1], values.shape[1])
    for row in range(len(slots)):
        slot = slots[row]
        sensors = sensor_counts[slot]
        mixture = _mixture_of(mixtures, slot)
        best = compare(values[row, :sensors], mixture, found)
        if best < 0:
            continue
        statistics[row, 0] = max(found.distance[best], 0.0) - 2 * mixture.log_odds[best]

        pattern = mixture.patterns[best]
        for span in range(len(SPANS)):
            clip = CLIP * math.sqrt(SPANS[span])
            energy = 0.0
            for i in range(sensors):
                white = 0.0
                for j in range(sensors):
                    white += averages.whiteners[slot, pattern, span, i, j] * found.errors[best, j]
                average = averaged(averages.averages[slot, span, i], min(max(white, -clip), clip), SPANS[span])
                averages.averages[slot, span, i] = average
                energy += average**2
            statistics[row, 1 + span] = energy

        rivals = 0  # levels that could be the likeliest without some sensor
        for level in range(len(mixture.log_odds)):
            rivals += found.best_case[level] > found.log_joint[best] - HOPELESS
        for i in range(sensors):
            if not mixture.known[i]:
                continue
            value = mixture.centres[best, i] + found.errors[best, i]
            if math.isnan(values[row, i]):
                expected[row, i] = value
                continue
            if rivals > 1:
                surprise, expected[row, i] = _given_the_others(i, best, mixture, found)
            else:
                shift = found.pulls[best, i] / found.stiffness[best, i]
                surprise = shift * found.pulls[best, i]
                expected[row, i] = value - shift
            shares[row, i] = surprise + averages.averages[slot, -1, i] ** 2
    return statistics, shares, expected


@compiled
def assign_rows(
    slots: Integers, values: Floats, wanted: Flags, sensor_counts: Integers, mixtures: Mixtures
) -> Assignment:
    """Sort the `[asset, row]` that are wanted into each asset's levels."""
    assets, rows, width = values.shape
    levels = mixtures.centres.shape[1]
    nearest = np.full((assets, rows), -1)
    distances = np.zeros((assets, rows))
    error_sums = np.zeros((assets, levels, width))
    found = empty_comparison(levels, width)
    for asset, slot in enumerate(slots):
        mixture = _mixture_of(mixtures, slot)
        sensors = sensor_counts[slot]
        for row in range(rows):
            best = compare(values[asset, row, :sensors], mixture, found) if wanted[asset, row] else -1
            if best >= 0:
                nearest[asset, row] = best
                distances[asset, row] = found.distance[best]
                for i in range(sensors):
                    error_sums[asset, best, i] += found.errors[best, i]
    return Assignment(nearest, distances, error_sums)


@compiled
def learn_rows(slots: Integers, assignment: Assignment, horizon: int, mixtures: Mixtures, counts: Floats) -> None:
    """Count each level's rows, and move it towards them. A level that has none drifts along with the others."""
    deviations, patterns = mixtures.deviations, mixtures.level_patterns
    added = np.empty(counts.shape[1])
    for asset, slot in enumerate(slots):
        used = mixtures.used[slot]
        all_added = all_before = 0.0
        for level in range(used):
            added[level] = 0.0
            for row in range(assignment.nearest.shape[1]):
                added[level] += assignment.nearest[asset, row] == level
            all_added += added[level]
            all_before += counts[slot, level]
        if all_added == 0:
            continue

        kept = min(1.0, max(horizon - all_added, 0.0) / max(all_before, 1.0))
        most = 0.0
        for level in range(used):
            counts[slot, level] = kept * counts[slot, level] + added[level]
            most = max(most, counts[slot, level])
            for teacher in range(used):
                if added[teacher] > 0 and (teacher == level or added[level] == 0):
                    weight = counts[slot, level] + 1 if teacher == level else kept * all_before + all_added + 1
                    for i in range(deviations.shape[2]):
                        ratio = (
                            deviations[slot, patterns[slot, level], i] / deviations[slot, patterns[slot, teacher], i]
                        )
                        step = min(ratio, 1.0) * assignment.error_sums[asset, teacher, i] / weight
                        mixtures.centres[slot, level, i] += step
        for level in range(used):
            mixtures.log_odds[slot, level] = math.log((counts[slot, level] + 1) / (most + 1))


@inlined
def _mixture_of(mixtures: Mixtures, slot: int) -> AssetMixture:
    return AssetMixture(
        mixtures.known[slot],
        mixtures.centres[slot],
        mixtures.level_patterns[slot],
        mixtures.log_odds[slot, : mixtures.used[slot]],
        mixtures.precisions[slot],
        mixtures.heights[slot],
        mixtures.deviations[slot],
    )


@compiled
def _given_the_others(i: int, best: int, mixture: AssetMixture, found: RowComparison) -> tuple[float, float]:
    """For sensor i: twice −ln p(xᵢ | x₋ᵢ) of the mixture, less what it would be at its modes; and that law's mean."""
    levels = len(mixture.log_odds)
    top = found.log_joint[best]
    for level in range(levels):
        top = max(top, found.log_joint[level] + found.pulls[level, i] ** 2 / found.stiffness[level, i] / 2)
    with_it = without_it = weight = mean = 0.0
    for level in range(levels):
        if found.best_case[level] > found.log_joint[best] - HOPELESS:
            pull, stiffness = found.pulls[level, i], found.stiffness[level, i]
            peak = math.exp(found.log_joint[level] + pull * pull / stiffness / 2 - top)
            with_it += math.exp(found.log_joint[level] - found.log_joint[best])
            without_it += peak
            weight += peak / math.sqrt(stiffness)
            mean += (
                peak / math.sqrt(stiffness) * (mixture.centres[level, i] + found.errors[level, i] - pull / stiffness)
            )
    return max(2 * (top - found.log_joint[best] + math.log(without_it / with_it)), 0.0), mean / weight
