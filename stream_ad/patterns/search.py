"""How many patterns there are: start with too many, merge them pair by pair, and keep the best on the way."""

from collections.abc import Iterator

import numpy as np

from stream_ad.arrays import Floats
from stream_ad.patterns.levels import FleetLevels, sensor_moments
from stream_ad.patterns.mixture import FleetMixture, FleetRows, MixtureStep, PatternMoments, converge, redundancy

MOST_PATTERNS = 16
SEARCH_ROWS = 12_000
SEED_TRIES = 4  # rows drawn for each first centre, of which the best is taken
WORTH = 0.02  # nats a row that a pattern must gain: no plant is quite Gaussian, and enough rows would always show it


def search(all_rows: FleetRows) -> FleetMixture:
    """The best mixture of some of the rows, by the Bayesian information criterion."""
    random = np.random.default_rng(0)
    rows = all_rows.only(random.random(len(all_rows.values)) < SEARCH_ROWS / len(all_rows.values))

    # Either the patterns lie further apart than the assets, or the assets do: then start from their own means.
    asset_means = np.array([sensor_moments(rows.values[rows.owners == asset])[0] for asset in range(rows.assets)])
    candidates: list[MixtureStep] = []
    for offsets in (0 * asset_means, asset_means):
        too_many = _first_mixture(rows, offsets, random)
        candidates += _ever_fewer_patterns(rows, too_many.assign(rows).moments)

    best = candidates[0]
    for _ in range(2):  # the price depends on how alike neighbouring errors are, and the errors on the choice
        price = _price_of_a_pattern(best)
        criteria = [step.evidence - price * len(step.moments.squares) for step in candidates]
        best = candidates[int(np.argmax(criteria))]
    return best.mixture


def _price_of_a_pattern(step: MixtureStep) -> float:
    """The nats that a pattern's parameters cost, if rows repeat each other as much as they do in this step."""
    rows = len(step.by_row.nearest)
    repeats = redundancy(step.by_row.errors, step.by_row.nearest)
    prices = repeats * np.log(np.maximum(rows / repeats, 8)) / 2
    of_covariance_and_mean = np.triu(prices).sum() + np.trace(prices)
    return float(max(of_covariance_and_mean, WORTH * rows))


def _first_mixture(rows: FleetRows, offsets: Floats, random: np.random.Generator) -> FleetMixture:
    """As many patterns as the rows allow, placed by greedy k-means++. A missing value is left out of each distance."""
    centred = rows.values - offsets[rows.owners]
    _, variances = sensor_moments(centred)
    spread = np.sqrt(variances + rows.floors)
    values = centred / spread
    sensors = len(spread)
    patterns = int(np.clip(len(values) // (12 * sensors + 40), 1, MOST_PATTERNS))

    means = np.zeros((patterns, sensors))
    distances = np.full(len(values), 10.0 * sensors)  # from each row to the nearest centre so far
    for pattern in range(patterns):
        drawn = random.choice(len(values), SEED_TRIES, p=distances / distances.sum())
        tried = np.nan_to_num(values[drawn])
        nearer = [np.minimum(distances, np.nansum(np.square(values - centre), axis=1) + 1e-6) for centre in tried]
        best = int(np.argmin(np.sum(nearer, axis=1)))
        means[pattern] = tried[best] * spread
        distances = nearer[best]

    covariance = np.diag(spread**2 * distances.mean() / sensors + rows.floors)
    levels = FleetLevels(
        means=means,
        offsets=offsets,
        quirks=np.zeros((rows.assets, patterns, sensors)),
        offset_variances=np.zeros(sensors),  # the E step uses neither variance
        quirk_variances=np.zeros((patterns, sensors)),
        cost=0.0,
    )
    return FleetMixture(np.ones((rows.assets, patterns)), levels, np.stack([covariance] * patterns))


def _ever_fewer_patterns(rows: FleetRows, moments: PatternMoments) -> Iterator[MixtureStep]:
    """A converged mixture for each number of patterns, down to one."""
    step = converge(rows, moments, most_steps=20)
    yield step
    while len(step.moments.squares) > 1:
        step = converge(rows, _with_closest_pair_merged(step, rows.floors), most_steps=6)
        yield step


def _with_closest_pair_merged(step: MixtureStep, floors: Floats) -> PatternMoments:
    """The moments after merging the two patterns whose merger loses the least likelihood."""
    moments = step.moments
    offsets = step.mixture.levels.offsets
    patterns = len(moments.squares)
    pairs = np.transpose(np.triu_indices(patterns, 1))
    merged = moments.merged(pairs)
    losses = merged.costs(offsets, floors) - moments.costs(offsets, floors)[pairs].sum(1)
    best = int(np.argmin(losses))

    kept, dropped = pairs[best]
    fewer = moments.only(np.arange(patterns) != dropped)
    fewer.counts[:, kept] = merged.counts[:, best]
    fewer.read_counts[:, kept] = merged.read_counts[:, best]
    fewer.means[:, kept] = merged.means[:, best]
    fewer.squares[kept] = merged.squares[best]
    return fewer
