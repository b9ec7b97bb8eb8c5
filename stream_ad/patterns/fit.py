"""From a sample of a fleet's rows to its patterns."""

from dataclasses import dataclass, replace

import numpy as np

from stream_ad.arrays import Flags, Floats
from stream_ad.learners.fleet.loop import SPANS
from stream_ad.learners.fleet.membership import FIRST_ROWS, Membership, joined
from stream_ad.learners.fleet.offsets import whitener
from stream_ad.learners.fleet.patterns import Patterns
from stream_ad.patterns.graphs import sparse_covariance
from stream_ad.patterns.levels import Levels, moments
from stream_ad.patterns.mixture import Errors, Mixture, Settled, Table, redundancy, settle
from stream_ad.patterns.peers import Standing, shared, shares, standings
from stream_ad.patterns.sample import Sample
from stream_ad.patterns.search import search

MAJORITY = 0.7  # of the assets, which teach the patterns however unlike they are
JOININGS, WATCHED_ROWS = 50, 160  # calibration has about as many rows as so many new assets, each watched so long


@dataclass(frozen=True)
class Fit:
    patterns: Patterns  # the most used first
    weights: Floats  # [asset, pattern]
    standings: list[Standing]  # [asset]
    taught: Flags  # [asset]: its rows went into the patterns


def fit(sample: Sample) -> Fit:
    """Learn from all assets. If some seem unlike their peers, learn again without them, and judge them anew."""
    table, centre, scale = _table(sample, np.ones(len(sample.assets), bool))
    teachers, learnt = table, _learn(table)
    unlikeness = np.array([standing.unlikeness for standing in standings(table, learnt.mixture, scale)])
    if not (taught := unlikeness < max(1, np.quantile(unlikeness, MAJORITY))).all():
        table, centre, scale = _table(sample, taught)
        learnt = _learn(teachers := table.part(taught[table.owners]))

    patterns = _patterns(sample, teachers, learnt, centre, scale)
    counts, levels, _ = mixture = learnt.mixture
    for asset in np.flatnonzero(~taught):
        member = joined(patterns, patterns.sensors, sample.rows[asset])
        counts[asset] = member.counts[0, : len(patterns.means)]
        away = (member.centres[0, : len(patterns.means)] - patterns.means) / scale
        levels.offsets[asset] = np.average(away, 0, counts[asset] + 1e-9)
        levels.quirks[asset] = away - levels.offsets[asset]
    found = standings(table, mixture, scale)
    usual = max(1.0, float(np.median([standing.unlikeness for standing in found])))
    healthy = [rows for rows, standing in zip(sample.rows, found, strict=True) if standing.unlikeness <= usual]
    return Fit(replace(patterns, calibration=_calibration(patterns, healthy)), shares(counts), found, taught)


def _table(sample: Sample, taught: Flags) -> tuple[Table, Floats, Floats]:
    """All rows, with the centre and scale that were taken from those of the `taught` assets."""
    values = np.concatenate(sample.rows)
    owners = np.repeat(np.arange(len(sample.rows)), [len(rows) for rows in sample.rows])
    centre, variance = moments(values[taught[owners]])
    floors = np.maximum(sample.steps**2 / 12, np.maximum(1e-5 * np.abs(centre), 1e-9) ** 2)
    scale = np.sqrt(variance + floors)
    return Table((values - centre) / scale, owners, len(sample.rows), floors / scale**2 + 1e-16), centre, scale


def _learn(table: Table) -> Settled:
    """A pattern that is not the fleet's soaks up its rows while the others settle, and is then dropped."""
    sums = settle(table, search(table).mixture.judge(table)[1], 20).sums
    order = np.argsort(-shares(sums.counts).sum(0))
    return settle(table, sums.only(order[shared(sums.counts)[order]]), 3)


def _patterns(sample: Sample, table: Table, learnt: Settled, centre: Floats, scale: Floats) -> Patterns:
    mixture, errors = learnt.mixture, learnt.errors
    repeats, covariances = redundancy(errors.surprises, errors.nearest), []
    for pattern, covariance in enumerate(mixture.covariances):
        read = 1.0 * ~np.isnan(table.values[errors.nearest == pattern])
        covariances.append(sparse_covariance(covariance, read.T @ read / repeats))
    # The next asset may lie further out than the few that have been seen.
    users = shares(mixture.counts) > 0
    offsets, quirks = _offsets(mixture.levels, users), mixture.levels.quirk_variances
    units = np.outer(scale, scale)
    return Patterns(
        sample.sensors,
        sample.totalisers,
        means=centre + scale * mixture.levels.means,
        covariances=units * covariances,
        offsets=units * offsets * _caution(users.any(1).sum()),
        quirks=scale**2 * quirks * _caution(users.sum(0))[:, None],
        slow=_slow(mixture, errors),
        calibration=np.zeros((0, Membership.statistics), np.float32),
    )


def _caution(assets: Floats) -> Floats:
    """The variance of a Student's t prediction from so many, over that of those seen."""
    return (assets + 1) / np.maximum(assets - 3, 0.5)


def _offsets(levels: Levels, users: Flags) -> Floats:
    """Their covariance. Its correlations are shrunk, since a fleet may have fewer assets than sensors."""
    offsets = levels.offsets[users.any(1)]
    together = offsets.T @ offsets / (len(offsets) + offsets.shape[1])
    covariance: Floats = together + np.diag(np.maximum(levels.offset_variances - together.diagonal(), 0))
    return covariance


def _slow(mixture: Mixture, errors: Errors) -> Floats:
    """From the means of blocks of whitened errors, beyond what independent rows would give."""
    span, white = SPANS[-1], np.zeros_like(errors.errors)
    for pattern, matrix in enumerate(whitener(mixture.covariances)):
        white[errors.nearest == pattern] = errors.errors[errors.nearest == pattern] @ matrix.T
    blocks = white[: len(white) // span * span].reshape(-1, span, white.shape[1]).mean(1)
    sizes, axes = np.linalg.eigh((span * blocks.T @ blocks / len(blocks) - white.T @ white / len(white)) / (span - 1))
    slow: Floats = axes * np.clip(sizes, 0, 0.99) @ axes.T
    return slow


def _calibration(patterns: Patterns, assets: list[Floats]) -> Floats:
    """Let healthy assets join anew, here and there in their recordings, and watch the rows that follow."""
    random, runs = np.random.default_rng(0), []
    for _ in range(JOININGS):
        for asset in random.permutation(len(assets)):
            start = random.integers(max(1, len(assets[asset]) - FIRST_ROWS - WATCHED_ROWS))
            first, later = np.split(assets[asset][start : start + FIRST_ROWS + WATCHED_ROWS], [FIRST_ROWS])
            runs.append(joined(patterns, patterns.sensors, first).preview(0, later).statistics)
            if sum(map(len, runs)) >= JOININGS * WATCHED_ROWS:
                return np.concatenate(runs)
    return np.concatenate(runs)
