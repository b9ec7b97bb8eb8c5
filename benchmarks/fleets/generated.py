"""Fleets whose patterns and graphs are known, and how much of them the fit recovers."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.signal import lfilter

from stream_ad.learners.fleet.patterns import Patterns
from stream_ad.patterns.fit import FleetFit, fit
from stream_ad.patterns.graphs import edges
from stream_ad.patterns.sample import Sample

DWELL_ROWS = 40


@dataclass(frozen=True)
class Recipe:
    patterns: int = 3
    sensors: int = 8
    assets: int = 20
    rows: int = 600
    apart: float = 3.0  # the deviation of the patterns' means, in those of a row; likewise the next two
    offsets: float = 0.7
    quirks: float = 0.2
    memory: float = 0.0  # the correlation of neighbouring rows
    gaps: float = 0.0  # the share of values that are missing


class Fleet:
    """Each pattern has a random graph with as many edges as sensors. An asset uses one to three of the patterns."""

    def __init__(self, recipe: Recipe, seed: int) -> None:
        self.recipe, self._random = recipe, np.random.default_rng(seed)
        self.sensors = tuple(f"sensor-{number}" for number in range(recipe.sensors))
        self.units = 10 ** self._random.uniform(-2, 2, recipe.sensors)
        self.means = 50 + recipe.apart * self._random.normal(size=(recipe.patterns, recipe.sensors))
        self.covariances = np.array([self._covariance() for _ in range(recipe.patterns)])
        self.uses = [self._uses(number) for number in range(recipe.assets)]
        self.rows = [self.asset(uses) for uses in self.uses]

    def asset(self, uses: np.ndarray, rows: int | None = None) -> np.ndarray:
        """`[row, sensor]` of one more asset, which dwells in each of these patterns in turn."""
        recipe, random, rows = self.recipe, self._random, rows or self.recipe.rows
        levels = self.means + random.normal(0, recipe.offsets, recipe.sensors)
        levels += random.normal(0, recipe.quirks, levels.shape)
        pattern = np.resize(np.repeat(uses, DWELL_ROWS), rows)
        shocks = random.normal(size=(rows + 200, recipe.sensors))
        white = lfilter([np.sqrt(1 - recipe.memory**2)], [1, -recipe.memory], shocks, axis=0)[200:]
        values = levels[pattern] + np.einsum("rij,rj->ri", np.linalg.cholesky(self.covariances)[pattern], white)
        return np.where(random.random(values.shape) < recipe.gaps, np.nan, values * self.units)

    def sample(self) -> Sample:
        return Sample(tuple(f"pump-{number}" for number in range(len(self.rows))), self.sensors, (), self.rows)

    def recovery(self, patterns: Patterns) -> np.ndarray:
        """The true edges, those of them that were found, and the false ones. Patterns are paired by divergence."""
        means, covariances = patterns.means / self.units, patterns.covariances / np.outer(self.units, self.units)
        precisions, apart = np.linalg.inv(covariances), self.means[:, None] - means
        divergences = np.einsum("fij,tji->tf", precisions, self.covariances) + np.linalg.slogdet(covariances)[1]
        divergences += np.einsum("tfi,fij,tfj->tf", apart, precisions, apart)
        true, found = (np.array([edges(each) != 0 for each in stack]) for stack in (self.covariances, covariances))
        paired_true, paired_found = linear_sum_assignment(divergences)
        right = (true[paired_true] & found[paired_found]).sum()
        return np.array([true.sum(), right, found.sum() - right])

    def _uses(self, number: int) -> np.ndarray:
        count = self.recipe.patterns
        return np.unique([number % count, *self._random.integers(count, size=self._random.integers(3))])

    def _covariance(self) -> np.ndarray:
        sensors, random = self.recipe.sensors, self._random
        links = np.zeros((sensors, sensors))
        pairs = random.permutation(np.transpose(np.triu_indices(sensors, 1)))[:sensors]
        links[tuple(pairs.T)] = random.choice([-1, 1], len(pairs)) * random.uniform(0.5, 1, len(pairs))
        links += links.T
        covariance = np.linalg.inv(links + (0.3 - np.linalg.eigvalsh(links)[0]) * np.eye(sensors))
        return covariance / np.sqrt(np.outer(covariance.diagonal(), covariance.diagonal()))


RECIPES = {
    "3 patterns of 8 sensors": Recipe(),
    "1 pattern": Recipe(patterns=1),
    "6 patterns of 16 sensors, 40 assets": Recipe(patterns=6, sensors=16, assets=40),
    "patterns that differ only in their graphs": Recipe(apart=0),
    "assets further apart than patterns": Recipe(offsets=5, quirks=1),
    "neighbouring rows correlated by 0.9, 3,000 rows": Recipe(memory=0.9, rows=3000),
    "a tenth of the values missing": Recipe(gaps=0.1),
    "5 assets of 200 rows": Recipe(assets=5, rows=200),
}


def unlike(learnt: FleetFit) -> list[int]:
    return [asset for asset, standing in enumerate(learnt.standings) if standing.unlikeness >= 1]


def recoveries(seeds: range) -> list[dict[str, str]]:
    table = []
    for name, recipe in RECIPES.items():
        fleets = [Fleet(recipe, seed) for seed in seeds]
        fits = [fit(fleet.sample()) for fleet in fleets]
        true, right, false = sum(fleet.recovery(each.patterns) for fleet, each in zip(fleets, fits, strict=True))
        counted = sum(len(each.patterns.means) == recipe.patterns for each in fits)
        table.append(
            {
                "fleet": name,
                "right number": f"{counted} of {len(seeds)}",
                "true edges found": f"{right / true:.1%}",
                "false among those found": f"{false / (right + false):.1%}",
                "assets called unlike": f"{sum(len(unlike(each)) for each in fits)} of {recipe.assets * len(seeds)}",
            }
        )
    return table


def _ramp(rows: np.ndarray) -> np.ndarray:
    return np.linspace(0, 1, len(rows))


# Each gives a faulty sensor's values from the healthy ones, in standard deviations.
FAULTS = {
    "8 deviations high throughout": lambda values: values + 8,
    "6 high for the last quarter": lambda values: values + 6 * (_ramp(values) > 0.75),
    "drifts by 10": lambda values: values + 10 * _ramp(values),
    "noise of 2 added": lambda values: values + np.random.default_rng(0).normal(0, 2, len(values)),
    "reads a million throughout": lambda values: np.full(len(values), 1e6),
}


def spoil(fleet: Fleet, fault: str) -> None:
    """Give the first asset's first sensor the fault."""
    fleet.rows[0][:, 0] = FAULTS[fault](fleet.rows[0][:, 0] / fleet.units[0]) * fleet.units[0]


def contaminations(seeds: range) -> list[dict[str, str]]:
    table = []
    for fault in FAULTS:
        alone = named = counted = 0
        for seed in seeds:
            spoil(fleet := Fleet(Recipe(rows=300), seed), fault)
            learnt = fit(fleet.sample())
            alone += unlike(learnt) == [0] and not learnt.taught[0]
            named += learnt.standings[0].sensor == 0
            counted += len(learnt.patterns.means) == fleet.recipe.patterns
        counts = {
            "left out, and alone called unlike": alone,
            "sensor named": named,
            "right number of patterns": counted,
        }
        table.append({"one sensor of one asset": fault} | {key: f"{n} of {len(seeds)}" for key, n in counts.items()})
    return table
