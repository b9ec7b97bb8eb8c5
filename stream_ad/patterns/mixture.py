"""A mixture whose patterns the fleet shares, with weights and levels for each asset, and its EM steps."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from stream_ad.arrays import Flags, Floats, Integers
from stream_ad.learners.fleet.offsets import inverse, log_determinant, standard
from stream_ad.patterns.expectation import STRAY, PatternDensities, RowErrors, expect
from stream_ad.patterns.levels import FleetLevels, fit_levels, weighted_moments

RIDGE = 1e-4  # of each variance, which keeps a sensor that is sent twice from making a covariance singular
RARE = 0.005  # of the fleet's rows, with fewer of which there is no pattern
CONVERGED = 1e-3  # nats a row, by less than which a step must change the evidence to be the last


@dataclass(frozen=True)
class FleetRows:
    """Rows of all assets, each asset's together and in time order. Every row has a value."""

    values: Floats  # [row, sensor], centred and scaled
    owners: Integers  # [row]: its asset
    assets: int
    floors: Floats  # [sensor]: the variance that rounding alone would cause

    def only(self, rows: Flags) -> "FleetRows":
        return replace(self, values=self.values[rows], owners=self.owners[rows])


class PatternMoments(NamedTuple):
    """All that the M step needs of the rows. Each row counts by a pattern's responsibility for it."""

    counts: Floats  # [asset, pattern]: of rows
    read_counts: Floats  # [asset, pattern, sensor]: of those that have the sensor
    means: Floats  # [asset, pattern, sensor]
    squares: Floats  # [pattern, sensor, sensor]: the sums of products, around each asset's own mean

    def only(self, patterns: Flags | Integers) -> "PatternMoments":
        return PatternMoments(
            self.counts[:, patterns], self.read_counts[:, patterns], self.means[:, patterns], self.squares[patterns]
        )

    def covariances(self, floors: Floats) -> Floats:
        """`[pattern, sensor, sensor]`. A pattern of few rows has its correlations shrunk."""
        sensors = len(floors)
        degrees = self.counts - np.minimum(self.counts, 1)  # each asset's own mean uses up a row
        rows = np.maximum(degrees.sum(0), 1)[:, None]
        variances = _diagonals(self.squares) / rows
        added = variances * (RIDGE + (sensors / rows) ** 2) + floors
        covariances: Floats = self.squares / rows[..., None] + added[..., None] * np.eye(sensors)
        return covariances

    def merged(self, pairs: Integers) -> "PatternMoments":
        """The moments of one pattern for each of `[pair, 2]`, which has the rows of both."""
        one = self.only(pairs[:, 0])
        other = self.only(pairs[:, 1])
        counts = one.counts + other.counts
        apart = other.means - one.means
        others_share = (other.counts / np.maximum(counts, 1e-300))[..., None]
        between = _products_over_assets(one.counts[..., None] * others_share * apart, apart)
        return PatternMoments(
            counts=counts,
            read_counts=one.read_counts + other.read_counts,
            means=one.means + others_share * apart,
            squares=one.squares + other.squares + between,
        )

    def costs(self, offsets: Floats, floors: Floats) -> Floats:
        """`[pattern]`: about minus the log likelihood of its rows, if assets have these `[asset, sensor]` offsets."""
        covariances = self.covariances(floors)
        deviations, _ = standard(covariances)
        precisions = self.read_counts / deviations**2  # of each asset's mean
        weights = self.read_counts / (1 + self.read_counts)
        quirks = self.means - offsets[:, None]
        usual, spread = weighted_moments(quirks, weights)
        by_chance, _ = weighted_moments(deviations**2 / (self.read_counts + 1e-9), weights)
        variances = np.maximum(spread - by_chance, 0)

        of_rows = self.counts.sum(0) * log_determinant(covariances)
        misfits = np.square(quirks - usual) * precisions / (1 + variances * precisions)
        of_levels = np.log1p(variances * precisions) + misfits
        of_choices = self.counts * np.log(self.counts + 1e-300)
        costs: Floats = (of_rows + of_levels.sum((0, 2))) / 2 - of_choices.sum(0)
        return costs


class MixtureStep(NamedTuple):
    """A mixture, and what the E step finds of some rows under it."""

    mixture: "FleetMixture"
    evidence: float  # the log likelihood, with weights and levels roughly integrated out
    moments: PatternMoments
    by_row: RowErrors


class FleetMixture(NamedTuple):
    """The model while it is being fitted, in the units of `FleetRows`."""

    counts: Floats  # [asset, pattern]: of rows
    levels: FleetLevels
    covariances: Floats  # [pattern, sensor, sensor]

    @classmethod
    def of(cls, moments: PatternMoments, floors: Floats) -> "FleetMixture":
        """The M step: the mixture that fits these moments best."""
        covariances = moments.covariances(floors)
        levels = fit_levels(moments.means, moments.read_counts, _diagonals(covariances))
        return cls(moments.counts, levels, covariances)

    def assign(self, rows: FleetRows) -> MixtureStep:
        """The E step: share the rows out among the patterns."""
        densities = self._densities(rows.floors)
        likelihood, sums, by_row = expect(rows.values, rows.owners, densities)
        shifts = sums.errors / np.maximum(sums.counts, 1e-300)[..., None]
        squares = sums.squares - _products_over_assets(sums.errors, shifts)
        moments = PatternMoments(
            counts=sums.counts,
            read_counts=sums.read_counts,
            means=densities.centres + shifts,
            squares=(squares + squares.mT) / 2,
        )
        evidence = likelihood - self.levels.cost - np.log1p(sums.counts).sum() / 2
        return MixtureStep(self, evidence, moments, by_row)

    def _densities(self, floors: Floats) -> PatternDensities:
        weights = np.maximum(self.counts - 0.5, 0.01)  # a Dirichlet prior that favours few patterns
        log_odds = np.log(weights / weights.sum(1, keepdims=True))
        precisions = inverse(self.covariances)
        deviations, _ = standard(self.covariances)
        # A rounded value is taken as spread over its step, or each step of a coarse sensor would be a pattern.
        spreading = _diagonals(precisions) @ floors
        return PatternDensities(
            centres=np.ascontiguousarray(self.levels.centres),
            log_odds=np.ascontiguousarray(log_odds),
            precisions=np.ascontiguousarray(precisions),
            heights=-(log_determinant(self.covariances) + spreading) / 2,
            deviations=np.ascontiguousarray(deviations),
        )


def converge(rows: FleetRows, moments: PatternMoments, most_steps: int) -> MixtureStep:
    """Run EM from these moments until it gains next to nothing. A pattern that is left with too few rows is dropped."""
    former_evidence = -np.inf
    for _ in range(most_steps):
        counts = moments.counts.sum(0)
        least_count = max(RARE * counts.sum(), 3 * len(rows.floors) + 10)
        kept = counts >= min(least_count, counts.max())
        step = FleetMixture.of(moments.only(kept), rows.floors).assign(rows)
        if kept.all() and abs(step.evidence - former_evidence) < CONVERGED * len(rows.values):
            break
        former_evidence = step.evidence
        moments = step.moments
    return step


def redundancy(series: Floats, nearest: Integers) -> Floats:
    """`[sensor, sensor]`: how many rows of `[row, sensor]` say as much of a covariance as one independent row would."""
    series = np.nan_to_num(series) * (nearest != STRAY)[:, None]
    autocorrelations = (series[1:] * series[:-1]).sum(0) / (np.square(series).sum(0) + 1e-300)
    of_products = np.clip(np.outer(autocorrelations, autocorrelations), 0, 0.99)
    repeats: Floats = (1 + of_products) / (1 - of_products)
    return repeats


def _diagonals(matrices: Floats) -> Floats:
    return np.diagonal(matrices, axis1=1, axis2=2)


def _products_over_assets(left: Floats, right: Floats) -> Floats:
    """`[pattern, sensor, sensor]`: the outer products of two `[asset, pattern, sensor]`, summed over the assets."""
    return left.transpose(1, 2, 0) @ right.transpose(1, 0, 2)
