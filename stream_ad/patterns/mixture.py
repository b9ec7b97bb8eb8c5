"""A mixture whose patterns the fleet shares, with weights and levels for each asset, and its EM steps."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from stream_ad.arrays import Flags, Floats, Integers
from stream_ad.learners.fleet.offsets import inverse, log_determinant, standard
from stream_ad.patterns.expectation import expect
from stream_ad.patterns.levels import Levels, fit_levels, scatter

RIDGE = 1e-4  # of each variance, which keeps a sensor that is sent twice from making a covariance singular
RARE = 0.005  # of the fleet's rows, with fewer of which there is no pattern


@dataclass(frozen=True)
class Table:
    """Rows of all assets, each asset's together and in time order. Every row has a value."""

    values: Floats  # [row, sensor], centred and scaled
    owners: Integers  # [row]
    assets: int
    floors: Floats  # [sensor]: the variance that rounding alone would cause

    def part(self, rows: Flags) -> "Table":
        return replace(self, values=self.values[rows], owners=self.owners[rows])


class Sums(NamedTuple):
    counts: Floats  # [asset, pattern]: rows, by responsibility
    seen: Floats  # [asset, pattern, sensor]: those of them that have the sensor
    found: Floats  # [asset, pattern, sensor]: their mean
    squares: Floats  # [pattern, sensor, sensor]: around each asset's own mean

    def only(self, patterns: Flags | Integers) -> "Sums":
        return Sums(self.counts[:, patterns], self.seen[:, patterns], self.found[:, patterns], self.squares[patterns])

    def covariances(self, floors: Floats) -> Floats:
        """A pattern of few rows has its correlations shrunk."""
        rows = np.maximum((self.counts - np.minimum(self.counts, 1)).sum(0), 1)[:, None]
        variances = np.diagonal(self.squares, axis1=1, axis2=2) / rows
        added = variances * (RIDGE + (len(floors) / rows) ** 2) + floors
        covariances: Floats = self.squares / rows[..., None] + added[..., None] * np.eye(len(floors))
        return covariances

    def joined(self, pairs: Integers) -> "Sums":
        """One pattern for each of `[pair, 2]`."""
        one, other = self.only(pairs[:, 0]), self.only(pairs[:, 1])
        counts, apart = one.counts + other.counts, other.found - one.found
        part = (other.counts / np.maximum(counts, 1e-300))[..., None]
        between = (one.counts[..., None] * part * apart).transpose(1, 2, 0) @ apart.transpose(1, 0, 2)
        return Sums(counts, one.seen + other.seen, one.found + part * apart, one.squares + other.squares + between)

    def costs(self, offsets: Floats, floors: Floats) -> Floats:
        """`[pattern]`: about minus the log likelihood of its rows, if assets have these `[asset, sensor]` offsets."""
        covariances = self.covariances(floors)
        deviations, volumes = standard(covariances)[0], log_determinant(covariances)
        sharp, weights, quirks = self.seen / deviations**2, self.seen / (1 + self.seen), self.found - offsets[:, None]
        means, spread = scatter(quirks, weights)
        variances = np.maximum(spread - scatter(deviations**2 / (self.seen + 1e-9), weights)[0], 0)
        levels = np.log1p(variances * sharp) + np.square(quirks - means) * sharp / (1 + variances * sharp)
        choices = self.counts * np.log(self.counts + 1e-300)
        costs: Floats = (self.counts.sum(0) * volumes + levels.sum((0, 2))) / 2 - choices.sum(0)
        return costs


class Errors(NamedTuple):
    nearest: Integers  # [row]: the likeliest pattern; -1 for a stray row
    errors: Floats  # [row, sensor]: from the asset's level in it; a missing one is what the others imply
    surprises: Floats  # [row, sensor]: from what the other sensors imply, in deviations; NaN where missing


class Mixture(NamedTuple):
    counts: Floats  # [asset, pattern]
    levels: Levels
    covariances: Floats  # [pattern, sensor, sensor]

    @classmethod
    def of(cls, sums: Sums, floors: Floats) -> "Mixture":
        """The M step."""
        covariances = sums.covariances(floors)
        levels = fit_levels(sums.found, sums.seen, np.diagonal(covariances, axis1=1, axis2=2))
        return cls(sums.counts, levels, covariances)

    def judge(self, table: Table) -> tuple[float, Sums, Errors]:
        """The E step. Its first result is the log likelihood, with weights and levels integrated out, roughly."""
        weights = np.maximum(self.counts - 0.5, 0.01)  # a Dirichlet prior that favours few patterns
        odds = np.log(weights / weights.sum(1, keepdims=True))
        precisions, deviations = inverse(self.covariances), standard(self.covariances)[0]
        # A rounded value is taken as spread over its step, or each step of a coarse sensor would be a pattern.
        spreading = np.diagonal(precisions, axis1=1, axis2=2) @ table.floors
        heights = -(log_determinant(self.covariances) + spreading) / 2
        own, odds, precisions, deviations = map(np.ascontiguousarray, (self.levels.own, odds, precisions, deviations))
        likelihood, counts, seen, sums, squares, nearest, errors, surprises = expect(
            table.values, table.owners, own, odds, precisions, heights, deviations
        )
        shifts = sums / np.maximum(counts, 1e-300)[..., None]
        squares = squares - sums.transpose(1, 2, 0) @ shifts.transpose(1, 0, 2)
        evidence = likelihood - self.levels.cost - np.log1p(counts).sum() / 2
        return (
            evidence,
            Sums(counts, seen, own + shifts, (squares + squares.mT) / 2),
            Errors(nearest, errors, surprises),
        )


class Settled(NamedTuple):
    mixture: Mixture
    evidence: float
    sums: Sums
    errors: Errors


def settle(table: Table, sums: Sums, steps: int) -> Settled:
    """EM until it gains next to nothing. A pattern that is left with too few rows is given up."""
    evidence = -np.inf
    for _ in range(steps):
        rows = sums.counts.sum(0)
        kept = rows >= min(max(RARE * rows.sum(), 3 * len(table.floors) + 10), rows.max())
        mixture = Mixture.of(sums.only(kept), table.floors)
        former, (evidence, sums, errors) = evidence, mixture.judge(table)
        if kept.all() and abs(evidence - former) < 1e-3 * len(table.values):
            break
    return Settled(mixture, evidence, sums, errors)


def redundancy(series: Floats, nearest: Integers) -> Floats:
    """`[sensor, sensor]`: how many rows of `[row, sensor]` say as much of a covariance as one independent row would."""
    series = np.nan_to_num(series) * (nearest >= 0)[:, None]
    memory = (series[1:] * series[:-1]).sum(0) / (np.square(series).sum(0) + 1e-300)
    both = np.clip(np.outer(memory, memory), 0, 0.99)
    repeats: Floats = (1 + both) / (1 - both)
    return repeats
