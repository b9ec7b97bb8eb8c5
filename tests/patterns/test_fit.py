"""The fit, on fleets whose patterns are known."""

import numpy as np
import pytest

from benchmarks.fleets.generated import Fleet, Recipe, spoil, unlike
from stream_ad.learners.fleet.membership import joined
from stream_ad.patterns.fit import fit
from stream_ad.patterns.graphs import edges, sparse_covariance


@pytest.mark.parametrize("recipe", [Recipe(3, 6, 12, 200), Recipe(1, 6, 6, 150, gaps=0.1)], ids=["three", "one"])
def test_the_number_of_patterns_and_their_edges_are_recovered(recipe):
    fleet = Fleet(recipe, seed=0)
    learnt = fit(fleet.sample())
    true, right, false = fleet.recovery(learnt.patterns)
    assert len(learnt.patterns.means) == recipe.patterns
    assert right >= 0.9 * true and false < 0.1 * (right + false)
    assert learnt.taught.all() and not unlike(learnt)
    assert (learnt.weights > 0).sum(1).tolist() == [len(uses) for uses in fleet.uses]


@pytest.mark.parametrize("fault", ["8 deviations high throughout", "noise of 2 added"])
def test_one_faulty_asset_among_twenty_does_not_teach_the_fleet_its_fault(fault):
    fleet = Fleet(Recipe(patterns=2, sensors=5, rows=80), seed=0)
    spoil(fleet, fault)
    learnt = fit(fleet.sample())
    assert (unlike(learnt), learnt.standings[0].sensor, len(learnt.patterns.means)) == ([0], 0, 2)

    healthy = fleet.asset(fleet.uses[0])
    member = joined(learnt.patterns, fleet.sensors, healthy[:10])
    faulty = fleet.rows[0] = healthy.copy()
    spoil(fleet, fault)
    before, after = (member.preview(0, rows).statistics[:, 0].max() for rows in (healthy, faulty))
    assert before < 1.2 * learnt.patterns.calibration[:, 0].max() < after


def test_a_graph_keeps_a_strong_edge_whole_even_beside_a_sensor_that_is_sent_twice():
    random = np.random.default_rng(0)
    celsius, noise = random.normal(size=500), random.normal(size=(3, 500))
    values = np.stack([celsius, 1.8 * celsius + 1e-3 * noise[0], 1e6 * (celsius + noise[1]), 1e-6 * noise[2]])
    sparse = sparse_covariance(covariance := np.cov(values), np.full((4, 4), 500))
    assert sparse[:3, :3] == pytest.approx(covariance[:3, :3], rel=0.2)
    assert edges(sparse)[0, 1] > 0.99 and not edges(sparse)[:, 3].any()
