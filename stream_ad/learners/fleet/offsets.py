"""What some rows say of how one asset differs from its fleet's patterns, and how much is left unknown."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from stream_ad.arrays import Floats, Integers
from stream_ad.learners.fleet.patterns import Patterns


class Location(NamedTuple):
    """Where an asset's level in each pattern is thought to lie."""

    centres: Floats  # [pattern, sensor]
    uncertainty: Floats  # [pattern, sensor, sensor]: the covariance of that estimate

    def with_uncertainty(self, added: Floats) -> "Location":
        return Location(self.centres, self.uncertainty + added)


def standard(covariances: Floats) -> tuple[Floats, Floats]:
    """The standard deviations and correlations of `[..., sensor, sensor]`."""
    deviations = np.sqrt(np.diagonal(covariances, axis1=-2, axis2=-1))
    return deviations, covariances / deviations[..., None] / deviations[..., None, :]


def inverse(covariances: Floats) -> Floats:
    """The inverses, taken through the correlations so that sensors' units cost no digits."""
    deviations, correlations = standard(covariances)
    return np.linalg.inv(correlations) / deviations[..., None] / deviations[..., None, :]


def log_determinant(covariances: Floats) -> Floats:
    """The log determinants, taken through the correlations so that sensors' units cost no digits."""
    deviations, correlations = standard(covariances)
    logs: Floats = np.linalg.slogdet(correlations)[1] + 2 * np.log(deviations).sum(-1)
    return logs


def whitener(covariances: Floats) -> Floats:
    """W with W Σ Wᵀ = I. It is the symmetric root for the correlations, so its coordinates still name sensors."""
    deviations, correlations = standard(covariances)
    sizes, axes = np.linalg.eigh(correlations)
    root: Floats = axes / np.sqrt(np.maximum(sizes, 1e-12))[..., None, :] @ axes.mT
    return root / deviations[..., None, :]


def lasting(patterns: Patterns) -> Floats:
    """`[pattern, sensor, sensor]`: the part of each covariance that averaging does not remove."""
    roots = patterns.covariances @ whitener(patterns.covariances).mT
    return roots @ patterns.slow @ roots.mT


def unseen(patterns: Patterns) -> Location:
    """The location of an asset of which nothing is known."""
    return Location(patterns.means, patterns.offsets + patterns.quirks[..., None] * np.eye(len(patterns.sensors)))


def widened(patterns: Patterns, values: Floats, nearest: Integers) -> Patterns:
    """The patterns with room for an offset as large as that of `[row, sensor]` from their `nearest` patterns."""
    misses = np.nansum(values - patterns.means[nearest], axis=0) / np.maximum((~np.isnan(values)).sum(0), 1)
    return replace(patterns, offsets=patterns.offsets + np.diag(misses**2))


def locate(patterns: Patterns, values: Floats, nearest: Integers) -> Location:
    """The posterior of an asset's levels, given its `[row, sensor]` and the pattern that each row is `nearest` to.

    A level is the pattern's mean, plus an offset that holds in every pattern, plus a quirk that holds in this one.
    """
    identity = np.eye(len(patterns.sensors))
    quirks = patterns.quirks[..., None] * identity
    mean_errors, sharpness = _mean_errors(patterns, values, nearest)

    # The offset, from all patterns together. It is solved for in each sensor's own unit, which keeps the digits.
    unit = np.sqrt(np.diagonal(patterns.covariances, axis1=1, axis2=2).min(0) + np.diagonal(patterns.offsets))
    units = np.outer(unit, unit)
    prior = patterns.offsets / units
    offset_uncertainty = np.linalg.solve(identity + prior @ (sharpness.sum(0) * units), prior) * units
    offset = offset_uncertainty @ (sharpness @ mean_errors).sum(0)

    # Each pattern's quirk, from what the offset leaves of its error.
    gain = quirks @ sharpness
    rest = identity - gain
    centres = patterns.means + (offset + gain @ (mean_errors - offset))[..., 0]
    uncertainty = rest @ offset_uncertainty @ rest.mT + rest @ quirks
    return Location(centres, (uncertainty + uncertainty.mT) / 2)


def _mean_errors(patterns: Patterns, values: Floats, nearest: Integers) -> tuple[Floats, Floats]:
    """The `[pattern, sensor, 1]` mean error of each pattern's rows, and its precision as a measure of the offset.

    That precision is zero for a sensor that the pattern's rows never had.
    """
    count, sensors = patterns.means.shape
    read_together = np.zeros((count, sensors, sensors))  # in how many rows each two sensors were
    sums = np.zeros((count, sensors))
    for pattern in np.unique(nearest):
        own_rows = values[nearest == pattern]
        read = (~np.isnan(own_rows)).astype(float)
        read_together[pattern] = read.T @ read
        sums[pattern] = np.nansum(own_rows - patterns.means[pattern], axis=0)
    seen = np.diagonal(read_together, axis1=1, axis2=2) > 0
    both_seen = seen[..., None] & seen[:, None]
    rows = np.maximum(np.diagonal(read_together, axis1=1, axis2=2), 1)

    slow = lasting(patterns)
    quirks = patterns.quirks[..., None] * np.eye(sensors)
    noise = (patterns.covariances - slow) * read_together / rows[..., None] / rows[:, None] + slow + quirks
    sharpness = inverse(np.where(both_seen, noise, np.eye(sensors))) * both_seen
    return (sums / rows)[..., None], sharpness
