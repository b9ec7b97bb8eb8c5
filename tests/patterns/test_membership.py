"""One asset against patterns that are known exactly."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import multivariate_normal

from stream_ad.learners.batch import Batch
from stream_ad.learners.fleet.membership import ACCEPTED, joined
from stream_ad.learners.fleet.patterns import Patterns
from stream_ad.state import parts

SENSORS = ("flow", "head", "current", "temperature")
CHAIN = 0.7 ** np.abs(np.subtract.outer(range(4), range(4)))
EXACT = Patterns(
    SENSORS,
    (),
    means=np.array([[0.0, 0, 0, 0], [2, 1, 0, -1], [30, 20, 10, 0]]),
    covariances=np.stack([CHAIN, 2 * np.eye(4), CHAIN * np.outer([1, -1, 2, 1], [1, -1, 2, 1])]),
    offsets=np.zeros((4, 4)),
    quirks=np.zeros((3, 4)),
    slow=np.zeros((4, 4)),
    calibration=np.zeros((0, 3), np.float32),
)
VARIED = replace(EXACT, means=EXACT.means * [[1], [20], [1]], offsets=4 * np.eye(4), quirks=np.ones((3, 4)))


def rows_of(patterns, pattern, rows, seed=0):
    return np.random.default_rng(seed).multivariate_normal(patterns.means[pattern], patterns.covariances[pattern], rows)


def member(patterns, first, sensors=SENSORS):
    return joined(patterns, sensors, first, horizon=400)


def batch_of(values):
    """One asset's rows, scaled so that they stay in plant units."""
    rows, sensors = values.shape
    zeros = np.zeros(rows, np.int64)
    return Batch(
        slots=zeros,
        times_ms=1000 * np.arange(rows),
        values=values,
        scaled=np.nan_to_num(values),
        imputed_std=1.0 * np.isnan(values),
        modes=zeros,
        after_break=np.zeros(rows, bool),
        rows_since_missing=zeros,
        rows_without_values=zeros,
        sensor_counts=np.array([sensors]),
        roles=np.zeros((1, sensors), np.int8),
        inputs=np.zeros((1, sensors), bool),
        angles=np.zeros((1, sensors), bool),
        _scaler=lambda slots, modes, values: values,
    )


def scored(membership, rows):
    return membership.preview(0, rows)[:3]


@pytest.mark.parametrize("read", [[0, 1, 2, 3], [0, 2, 3], [1, 3]])
def test_shares_and_expected_values_are_those_of_the_exact_conditional_law(read):
    membership = member(EXACT, rows_of(EXACT, 0, 10))
    row = np.full(4, np.nan)
    row[read] = np.array([1.5, -1.0, 2.0, 0.3])[read]
    _, shares, expected, _ = membership.score(batch_of(row[None]))

    def joint(among):
        laws = zip(EXACT.means[:, among], EXACT.covariances[:, among][:, :, among], strict=True)
        return np.log(membership.counts[0, :3] + 1) + [multivariate_normal(*law).logpdf(row[among]) for law in laws]

    for place, sensor in enumerate(read):
        without = joint([other for other in read if other != sensor])
        weights = np.exp(without - logsumexp(without))
        precisions = np.linalg.inv(EXACT.covariances[:, read][:, :, read])[:, place]
        score = logsumexp(without) - logsumexp(joint(read))
        at_the_modes = -np.log(weights @ np.sqrt(precisions[:, place] / (2 * np.pi)))
        share = shares[0, sensor] - membership.averages[0, -1, sensor] ** 2
        assert share == pytest.approx(2 * (score - at_the_modes), abs=1e-4)
        pulls = (precisions * (row - EXACT.means)[:, read]).sum(1)
        assert expected[0, sensor] == pytest.approx(weights @ (row[sensor] - pulls / precisions[:, place]))
    assert np.isfinite(expected).all()


def test_new_assets_score_as_chi_squared_even_in_a_pattern_that_they_have_not_shown():
    random, means = np.random.default_rng(1), {0: [], 2: []}
    for seed in range(60):
        own = replace(VARIED, means=VARIED.means + random.normal(0, 2, 4) + random.normal(0, 1, (3, 4)))
        membership = member(VARIED, rows_of(own, 0, 10, seed))
        for pattern, found in means.items():
            found.append(scored(membership, rows_of(own, pattern, 100, seed + 100))[0][30:].mean(0))
    assert np.mean(means[0], axis=0) == pytest.approx([4, 4, 4], rel=0.2)
    assert np.mean(means[2], axis=0) == pytest.approx([4 + 2 * np.log(11), 4, 4], rel=0.2)


def test_sensors_are_matched_by_name_and_one_that_the_patterns_lack_has_no_say():
    rows = rows_of(VARIED, 0, 40)
    gapped = np.where([False, True, False, False], np.nan, rows)
    other = np.column_stack([rows[:, 3], 1e6 * rows[:, 1], rows[:, 0], rows[:, 2]])
    statistics, shares, _ = scored(member(VARIED, other[:10], ("temperature", "noise", "flow", "current")), other)
    assert statistics[:, 0] == pytest.approx(scored(member(VARIED, gapped[:10]), gapped)[0][:, 0], rel=1e-4)
    assert not shares[:, 1].any()
    assert not scored(member(VARIED, rows[:10], tuple("abcd")), rows)[0].any()


def test_an_empty_row_changes_nothing_and_an_absurd_one_stays_finite():
    rows = rows_of(VARIED, 0, 30)
    rows[3, 1] = rows[20, 1] = 1e29
    membership = member(VARIED, rows[:10])
    statistics, shares, expected = scored(membership, rows[10:])
    assert np.isfinite([*statistics.flat, *shares.flat, *expected.flat]).all()
    assert statistics[:10].max() < 30 < statistics[10, 0]
    membership.score(batch_of(rows[10:]))
    before, empty = parts.export_one(membership, 0), batch_of(np.full((5, 4), np.nan))
    membership.score(empty)
    membership.learn(empty, np.ones(5, bool))
    np.testing.assert_equal(parts.export_one(membership, 0), before)


def test_weights_and_levels_follow_the_trusted_rows_only():
    membership = member(VARIED, rows_of(VARIED, 0, 100))
    for seed in range(40):
        rows = np.concatenate([rows_of(VARIED, 2, 32, seed) + 1, rows_of(VARIED, 1, 8, seed)])
        membership.learn(batch_of(rows), np.arange(40) < 32)
    assert membership.counts[0, :3] == pytest.approx([10, 0, 390], abs=5)
    assert membership.counts[0, 1] == 0
    assert membership.centres[0, 2] == pytest.approx(VARIED.means[2] + 1, abs=0.25)


def test_accepted_rows_become_normal_and_the_former_level_stays_known():
    membership, healthy = member(VARIED, rows_of(VARIED, 0, 200)), rows_of(VARIED, 0, 60, 1)
    for step in range(1, ACCEPTED + 3):
        moved = healthy + np.array([0, 0, -5 * step, 0])
        assert scored(membership, moved)[0][-1, -1] > 100
        membership.adopt(batch_of(moved[:30]))
        assert max(scored(membership, rows)[0].max() for rows in (moved, healthy)) < 30


def test_a_whole_warm_up_is_normal_however_unlike_the_fleet_it_is_but_ten_rows_are_not():
    rows = rows_of(EXACT, 0, 400) + np.array([0, 0, 0, 9])
    rows[150:190, 1] += 25
    assert scored(member(EXACT, rows[:10]), rows[200:])[0][:, 0].min() > 20
    assert scored(member(EXACT, rows[:300]), rows)[0].max() < 40


def test_a_sensor_that_crept_through_the_warm_up_may_creep_on_while_the_others_are_still_watched():
    rows = rows_of(EXACT, 2, 900)
    rows[:, 3] += np.arange(900) / 80
    rows[800:, 0] += 4
    statistics = scored(member(EXACT, rows[:400]), rows[400:])[0][:, -1]
    assert statistics[:400].max() < 30 < statistics[430:].min()
