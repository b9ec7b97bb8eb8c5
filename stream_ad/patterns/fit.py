"""From a sample of a fleet's rows to its patterns."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from stream_ad.arrays import Flags, Floats
from stream_ad.learners.fleet.loop import SPANS
from stream_ad.learners.fleet.membership import FIRST_ROWS, Membership, joined
from stream_ad.learners.fleet.offsets import whitener
from stream_ad.learners.fleet.patterns import Patterns
from stream_ad.patterns.graphs import sparse_covariance
from stream_ad.patterns.levels import FleetLevels, sensor_moments
from stream_ad.patterns.mixture import FleetMixture, FleetRows, MixtureStep, converge, redundancy
from stream_ad.patterns.peers import PeerStanding, pattern_weights, shared_patterns, standings
from stream_ad.patterns.sample import Sample
from stream_ad.patterns.search import search

MAJORITY = 0.7  # of the assets, which teach the patterns however unlike they are
JOININGS = 50  # the calibration has about as many rows as so many new assets would give,
WATCHED_ROWS = 160  # if each were watched for so many rows


@dataclass(frozen=True)
class FleetFit:
    """A fleet's patterns, and how each asset of the sample relates to them."""

    patterns: Patterns  # the most used first
    weights: Floats  # [asset, pattern]
    standings: list[PeerStanding]  # [asset]
    taught: Flags  # [asset]: its rows went into the patterns


class _FleetUnits(NamedTuple):
    """What takes the values of `FleetRows` back to plant units."""

    centre: Floats  # [sensor]
    scale: Floats  # [sensor]


def fit(sample: Sample) -> FleetFit:
    """Learn from all assets. If some seem unlike their peers, learn again without them, and judge them anew."""
    all_rows, units = _scaled_rows(sample, taught=np.ones(len(sample.assets), bool))
    teaching_rows = all_rows
    learnt = _learn(teaching_rows)
    unlikeness = np.array([standing.unlikeness for standing in standings(all_rows, learnt.mixture, units.scale)])
    taught = unlikeness < max(1, np.quantile(unlikeness, MAJORITY))
    if not taught.all():
        all_rows, units = _scaled_rows(sample, taught)
        teaching_rows = all_rows.only(taught[all_rows.owners])
        learnt = _learn(teaching_rows)

    patterns = _patterns(sample, teaching_rows, learnt, units)
    mixture = learnt.mixture
    for asset in np.flatnonzero(~taught).tolist():
        member = joined(patterns, patterns.sensors, sample.rows[asset])
        _enter_member(mixture, asset, member, patterns, units)
    final_standings = standings(all_rows, mixture, units.scale)

    limit = max(1.0, float(np.median([standing.unlikeness for standing in final_standings])))
    healthy = [rows for rows, each in zip(sample.rows, final_standings, strict=True) if each.unlikeness <= limit]
    calibrated = replace(patterns, calibration=_calibration(patterns, healthy))
    return FleetFit(calibrated, pattern_weights(mixture.counts), final_standings, taught)


def _scaled_rows(sample: Sample, taught: Flags) -> tuple[FleetRows, _FleetUnits]:
    """The rows of all assets, centred and scaled by those of the `taught` ones."""
    values = np.concatenate(sample.rows)
    assets = len(sample.rows)
    owners = np.repeat(np.arange(assets), [len(rows) for rows in sample.rows])
    centre, variance = sensor_moments(values[taught[owners]])
    of_rounding = sample.steps**2 / 12
    floors = np.maximum(of_rounding, np.maximum(1e-5 * np.abs(centre), 1e-9) ** 2)
    scale = np.sqrt(variance + floors)
    rows = FleetRows((values - centre) / scale, owners, assets, floors=floors / scale**2 + 1e-16)
    return rows, _FleetUnits(centre, scale)


def _learn(rows: FleetRows) -> MixtureStep:
    """Fit the fleet's patterns. One that only a few assets use takes up their rows at first, and is then dropped."""
    first_moments = search(rows).assign(rows).moments
    moments = converge(rows, first_moments, most_steps=20).moments
    most_used_first = np.argsort(-pattern_weights(moments.counts).sum(0))
    is_shared = shared_patterns(moments.counts)
    kept = most_used_first[is_shared[most_used_first]]
    return converge(rows, moments.only(kept), most_steps=3)


def _enter_member(
    mixture: FleetMixture, asset: int, member: Membership, patterns: Patterns, units: _FleetUnits
) -> None:
    """Give an asset that did not teach the mixture the weights and levels that it got by joining the fleet."""
    of_patterns = slice(len(patterns.means))
    counts = member.counts[0, of_patterns]
    from_the_means = (member.centres[0, of_patterns] - patterns.means) / units.scale
    offset = np.average(from_the_means, 0, counts + 1e-9)
    mixture.counts[asset] = counts
    mixture.levels.offsets[asset] = offset
    mixture.levels.quirks[asset] = from_the_means - offset


def _patterns(sample: Sample, rows: FleetRows, learnt: MixtureStep, units: _FleetUnits) -> Patterns:
    """The mixture in plant units, with sparse graphs, and as yet without a calibration."""
    levels = learnt.mixture.levels
    users = pattern_weights(learnt.mixture.counts) > 0
    scale_products = np.outer(units.scale, units.scale)
    return Patterns(
        sample.sensors,
        sample.totalisers,
        means=units.centre + units.scale * levels.means,
        covariances=scale_products * _sparse_covariances(rows, learnt),
        offsets=scale_products * _offset_covariance(levels, users) * _caution(users.any(1).sum()),
        quirks=units.scale**2 * levels.quirk_variances * _caution(users.sum(0))[:, None],
        slow=_slow_covariance(learnt),
        calibration=np.zeros((0, Membership.statistics), np.float32),
    )


def _sparse_covariances(rows: FleetRows, learnt: MixtureStep) -> Floats:
    """Each pattern's covariance, with only the edges that its rows bear out."""
    nearest = learnt.by_row.nearest
    repeats = redundancy(learnt.by_row.surprises, nearest)
    covariances = []
    for pattern, covariance in enumerate(learnt.mixture.covariances):
        read = 1.0 * ~np.isnan(rows.values[nearest == pattern])
        independent_rows = read.T @ read / repeats
        covariances.append(sparse_covariance(covariance, independent_rows))
    return np.array(covariances)


def _caution(assets: Floats) -> Floats:
    """A factor for a variance over so few assets, since the next may lie further out. It is that of Student's t."""
    return (assets + 1) / np.maximum(assets - 3, 0.5)


def _offset_covariance(levels: FleetLevels, users: Flags) -> Floats:
    """The covariance of the assets' offsets. Its correlations are shrunk, as there may be fewer assets than sensors."""
    offsets = levels.offsets[users.any(1)]
    assets, sensors = offsets.shape
    together = offsets.T @ offsets / (assets + sensors)
    covariance: Floats = together + np.diag(np.maximum(levels.offset_variances - together.diagonal(), 0))
    return covariance


def _slow_covariance(learnt: MixtureStep) -> Floats:
    """`Patterns.slow`: what the means of blocks of whitened errors vary beyond those of independent rows."""
    nearest, errors, _ = learnt.by_row
    white = np.zeros_like(errors)
    for pattern, matrix in enumerate(whitener(learnt.mixture.covariances)):
        white[nearest == pattern] = errors[nearest == pattern] @ matrix.T

    span = SPANS[-1]
    in_whole_blocks = white[: len(white) // span * span]
    block_means = in_whole_blocks.reshape(-1, span, white.shape[1]).mean(1)
    of_blocks = span * block_means.T @ block_means / len(block_means)
    of_rows = white.T @ white / len(white)
    variances, axes = np.linalg.eigh((of_blocks - of_rows) / (span - 1))
    slow: Floats = axes * np.clip(variances, 0, 0.99) @ axes.T
    return slow


def _calibration(patterns: Patterns, assets: list[Floats]) -> Floats:
    """Let healthy assets join anew, here and there in their recordings, and score the rows that follow."""
    random = np.random.default_rng(0)
    length = FIRST_ROWS + WATCHED_ROWS
    runs = []
    for _ in range(JOININGS):
        for asset in random.permutation(len(assets)):
            start = random.integers(max(1, len(assets[asset]) - length))
            first, later = np.split(assets[asset][start : start + length], [FIRST_ROWS])
            member = joined(patterns, patterns.sensors, first)
            runs.append(member.preview(0, later).statistics)
            if sum(map(len, runs)) >= JOININGS * WATCHED_ROWS:
                return np.concatenate(runs)
    return np.concatenate(runs)
