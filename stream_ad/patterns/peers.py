"""Which assets are unlike their peers, and in what."""

from typing import Literal, NamedTuple

import numpy as np

from stream_ad.arrays import Flags, Floats
from stream_ad.patterns.levels import weighted_moments
from stream_ad.patterns.mixture import FleetMixture, FleetRows, MixtureStep

APART = 6.0  # standard deviations of its peers, from which an asset is unlike them
LEAST_LEVEL_SPREAD = 0.3  # peers' levels count as spread at least this far, in a row's standard deviations
LEAST_BEHAVIOUR_SPREAD = 0.15  # and their errors this far, in the log of a variance
LEAST_ROWS = 5  # in a pattern, that say where an asset's level in it lies
LEAST_WEIGHT = 0.01  # of an asset's rows, from which it counts as using a pattern
MOST_SURPRISE = 100.0  # the most that one row's squared surprise counts, so that a spike does not make an asset unlike

Aspect = Literal["behaviour", "offset", "quirk"]
ASPECTS: tuple[Aspect, ...] = ("behaviour", "offset", "quirk")


class PeerStanding(NamedTuple):
    """Where an asset differs most from its peers."""

    unlikeness: float  # 1 is the limit
    sensor: int
    aspect: Aspect
    amount: float  # its error, given the other sensors, over theirs; or its level less theirs, in plant units


class _AspectDifferences(NamedTuple):
    """How all assets differ from their peers in one aspect. Only quirks have a case for each pattern."""

    deviations: Floats  # [asset, case, sensor]: in standard deviations of the peers
    amounts: Floats  # [asset, case, sensor]: as in `PeerStanding`


class _PeerSpread(NamedTuple):
    """Some quantity of each asset, beside that of its peers."""

    excess: Floats  # [asset, ...]: over the usual value; 0 where it is not known
    spread: Floats  # [...]: the standard deviation among the assets near that value
    caution: Floats  # [...]: a factor for the spread, which allows for few peers


def pattern_weights(counts: Floats) -> Floats:
    """`[asset, pattern]` weights from counts of rows, with the small ones pruned."""
    weights = counts / np.maximum(counts.sum(1, keepdims=True), 1)
    weights = np.where(weights >= LEAST_WEIGHT, weights, 0)
    pruned: Floats = weights / np.maximum(weights.sum(1, keepdims=True), 1e-9)
    return pruned


def shared_patterns(counts: Floats) -> Flags:
    """The patterns that belong to the fleet: more than a tenth of the assets use them, or five, and not mainly one."""
    weights = pattern_weights(counts)
    users_needed = np.clip(weights.any(1).sum() // 10 + 1, 2, 5)
    has_users = (weights > 0).sum(0) >= users_needed
    shared: Flags = has_users & (weights.max(0) < 0.8 * weights.sum(0))
    return shared if shared.any() else counts.sum(0) == counts.sum(0).max()


def standings(rows: FleetRows, mixture: FleetMixture, scale: Floats) -> list[PeerStanding]:
    """Hold each asset against the patterns at its own levels, and then against its peers.

    `scale` is what takes each sensor of `rows` back to plant units.
    """
    step = mixture.assign(rows)
    aspects = _behaviour(rows, step), _offsets(step, scale), _quirks(step, scale)
    unlikeness = np.concatenate([aspect.deviations for aspect in aspects], axis=1) / APART
    amounts = np.concatenate([aspect.amounts for aspect in aspects], axis=1)
    found = []
    for own_unlikeness, own_amounts in zip(unlikeness, amounts, strict=True):
        case, sensor = divmod(int(own_unlikeness.argmax()), len(scale))
        aspect = ASPECTS[min(case, len(ASPECTS) - 1)]
        found.append(PeerStanding(float(own_unlikeness.max()), sensor, aspect, float(own_amounts[case, sensor])))
    return found


def _behaviour(rows: FleetRows, step: MixtureStep) -> _AspectDifferences:
    """How far each sensor strays from what the others imply."""
    surprises = step.by_row.surprises
    squares = np.zeros((rows.assets, surprises.shape[1]))
    read_counts = np.zeros_like(squares)
    np.add.at(squares, rows.owners, np.minimum(np.nan_to_num(surprises) ** 2, MOST_SURPRISE))
    np.add.at(read_counts, rows.owners, ~np.isnan(surprises))
    # Being quieter than the patterns allow is no fault, and a coarse sensor always is.
    log_variances = np.log(np.maximum(squares / np.maximum(read_counts, 1), 1))
    peers = _beside_peers(log_variances, known=read_counts > 0)
    least_spread = np.maximum(LEAST_BEHAVIOUR_SPREAD, _spread_by_chance(read_counts))
    deviations = peers.excess / np.maximum(peers.spread * peers.caution, least_spread)
    return _AspectDifferences(deviations[:, None], np.exp(peers.excess / 2)[:, None])


def _offsets(step: MixtureStep, scale: Floats) -> _AspectDifferences:
    """How far each sensor's level lies from the patterns' means, over all patterns."""
    moments = step.moments
    from_the_means = (moments.means - step.mixture.levels.means).transpose(1, 0, 2)
    by_pattern = moments.read_counts.transpose(1, 0, 2)
    offsets, _ = weighted_moments(from_the_means, by_pattern)
    read_counts = by_pattern.sum(0)
    peers = _beside_peers(offsets, known=read_counts > 0)
    row_deviation = np.average(_row_deviations(step.mixture), 0, moments.counts.sum(0) + 1e-9)
    least_spread = row_deviation * _least_level_spread(read_counts)
    deviations = np.abs(peers.excess) / np.maximum(peers.spread * peers.caution, least_spread)
    return _AspectDifferences(deviations[:, None], peers.excess[:, None] * scale)


def _quirks(step: MixtureStep, scale: Floats) -> _AspectDifferences:
    """How far each sensor's level lies from its usual place in one pattern only.

    An asset whose level has moved uses two patterns where its peers use either, and one of them at an odd level.
    """
    moments = step.moments
    levels = step.mixture.levels
    row_deviations = _row_deviations(step.mixture)
    quirks = (moments.means - levels.means - levels.offsets[:, None]) / row_deviations
    used = (moments.read_counts >= LEAST_ROWS) & (pattern_weights(moments.counts) > 0)[..., None]
    in_any_pattern = _beside_peers(quirks.reshape(-1, len(scale)), known=used.reshape(-1, len(scale)))
    in_its_pattern = _beside_peers(quirks, known=used)
    spread = np.maximum(in_its_pattern.spread, in_any_pattern.spread) * in_any_pattern.caution
    deviations = np.abs(in_its_pattern.excess) / np.maximum(spread, _least_level_spread(moments.read_counts))
    return _AspectDifferences(deviations, in_its_pattern.excess * row_deviations * scale)


def _row_deviations(mixture: FleetMixture) -> Floats:
    """`[pattern, sensor]`: the standard deviation of one row."""
    return np.sqrt(np.diagonal(mixture.covariances, axis1=1, axis2=2))


def _least_level_spread(read_counts: Floats) -> Floats:
    return np.maximum(LEAST_LEVEL_SPREAD, _spread_by_chance(read_counts))


def _spread_by_chance(read_counts: Floats) -> Floats:
    return np.sqrt(2 / np.maximum(read_counts, 1))


def _beside_peers(values: Floats, known: Flags) -> _PeerSpread:
    """Compare `[asset, ...]` along the first axis. An asset far from the median has no part in what is usual."""
    masked = np.where(known | ~known.any(0), values, np.nan)
    from_the_median = np.abs(masked - np.nanmedian(masked, axis=0))
    is_near = known & (from_the_median <= 6 * np.nanmedian(from_the_median, axis=0))
    mean, variance = weighted_moments(values, 1.0 * is_near)
    peers = np.maximum(known.sum(0), 3)
    return _PeerSpread(
        excess=(values - mean) * known,
        spread=np.sqrt(variance * peers / (peers - 1)),
        caution=1 + 60 / (peers - 2) ** 2,
    )
