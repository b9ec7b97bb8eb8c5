"""Each asset's level in each pattern, as the pattern's mean + the asset's offset + its quirk in that pattern.

Offsets and quirks are random effects, whose variances are fitted for one sensor at a time.
"""

from typing import NamedTuple

import numpy as np

from stream_ad.arrays import Floats

ROUNDS = 6
LEAST = 1e-6  # of the variance that it stands beside, below which no variance may fall: it could not grow again


class FleetLevels(NamedTuple):
    """The three parts of every level, and how much the random ones vary from asset to asset."""

    means: Floats  # [pattern, sensor]
    offsets: Floats  # [asset, sensor]
    quirks: Floats  # [asset, pattern, sensor]
    offset_variances: Floats  # [sensor]
    quirk_variances: Floats  # [pattern, sensor]
    cost: float  # nats that the marginal likelihood lacks beside the likelihood at these levels

    @property
    def centres(self) -> Floats:
        """`[asset, pattern, sensor]`: the levels themselves."""
        return self.means + self.offsets[:, None] + self.quirks


def fit_levels(asset_means: Floats, read_counts: Floats, variances: Floats) -> FleetLevels:
    """Split the means of each `[asset, pattern, sensor]` into their three parts.

    Each mean was taken over `read_counts` rows, and `variances` are those of one row, by `[pattern, sensor]`.
    """
    precisions = read_counts / variances  # of each of those means
    rough_means, spread = weighted_moments(asset_means, read_counts / (1 + read_counts))
    centred = asset_means - rough_means
    quirk_variances = spread / 2 + LEAST * variances
    offset_variances = quirk_variances.mean(0)
    for _ in range(ROUNDS):
        weights = precisions / (1 + quirk_variances * precisions)
        uncertainties = 1 / (1 / offset_variances + weights.sum(1))  # the variance of each offset, given the data
        means = _pattern_means(centred, weights, uncertainties)
        offsets = uncertainties * (weights * (centred - means)).sum(1)
        quirks = quirk_variances * weights * (centred - means - offsets[:, None])

        quirk_costs = np.log1p(quirk_variances * precisions) + quirks**2 / quirk_variances
        offset_costs = np.log(offset_variances / uncertainties) + offsets**2 / offset_variances
        cost = (quirk_costs.sum() + offset_costs.sum()) / 2

        # MacKay's update: the sum of squares over the number of effects that the data determine.
        determined_quirks = (quirk_variances * weights * (1 - uncertainties[:, None] * weights)).sum(0)
        determined_offsets = (1 - uncertainties / offset_variances).sum(0)
        offset_variances = np.square(offsets).sum(0) / (determined_offsets + 1e-9) + LEAST * variances.min(0)
        quirk_variances = np.square(quirks).sum(0) / (determined_quirks + 1e-9) + LEAST * (variances + offset_variances)
    return FleetLevels(rough_means + means, offsets, quirks, offset_variances, quirk_variances, cost)


def weighted_moments(values: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The weighted mean and variance over the first axis; 0 where nothing has weight."""
    total = weights.sum(0) + 1e-300
    mean = (weights * values).sum(0) / total
    variance = (weights * np.square(values - mean)).sum(0) / total
    return mean, variance


def sensor_moments(values: Floats) -> tuple[Floats, Floats]:
    """The mean and variance of what is not missing in `[row, sensor]`."""
    return weighted_moments(np.nan_to_num(values), 1.0 * ~np.isnan(values))


def _pattern_means(asset_means: Floats, weights: Floats, uncertainties: Floats) -> Floats:
    """`[pattern, sensor]`, by generalised least squares with the offsets integrated out."""
    patterns = weights.shape[1]
    by_sensor = weights.transpose(2, 1, 0)
    system = (by_sensor.sum(2)[..., None] * (1 + 1e-12) + 1e-12) * np.eye(patterns)
    system -= by_sensor * uncertainties.T[:, None] @ by_sensor.mT
    offsets = uncertainties * (weights * asset_means).sum(1)
    right_side = (weights * (asset_means - offsets[:, None])).sum(0)
    means: Floats = np.linalg.solve(system, right_side.T[..., None])[..., 0].T
    return means
