"""A sampling period that changes."""

import numpy as np
import pytest
from scipy.signal import lfilter

from stream_ad.results import Status
from tests.monitor.timelines import Timeline
from tests.plants import START_MS


def smooth_plant(steps_s, sensors=6):
    """The times and values of a slow process, sampled after each of these steps."""
    random = np.random.default_rng(0)
    at = np.cumsum(steps_s)
    causes = lfilter([np.sqrt(1 - 0.95**2)], [1, -0.95], random.normal(size=(at[-1] + 1, 2)), axis=0)
    mixing = random.normal(size=(2, sensors))
    values = 50 + causes[at] @ (mixing / np.linalg.norm(mixing, axis=0)) + 0.05 * random.normal(size=(len(at), sensors))
    return START_MS + 1000 * at, values


@pytest.mark.parametrize(("before", "after"), [(1, 2), (1, 10), (1, 60), (10, 1)])
@pytest.mark.parametrize("sensors", [1, 6])
def test_one_notice_and_then_a_model_for_the_new_period(before, after, sensors):
    times, values = smooth_plant([before] * 600 + [after] * 900, sensors)
    values[1400:, 0] += 12
    line = Timeline().feed(times, values)
    assert [kind for kind in line.calls() if kind != "no_data"] == ["changed_period", "anomaly"]
    assert line.calls().count("no_data") == (after == 60)
    assert not line.alarm[:1400].any()
    assert "changed_period" not in line.standing()
    spelt = {1: "1 s", 2: "2 s", 10: "10 s", 60: "1 min"}
    assert line.said("changed_period")[0].startswith(
        f"readings come every {spelt[after]} instead of every {spelt[before]}"
    )


def test_a_gross_fault_calls_while_the_new_model_is_learnt():
    times, values = smooth_plant([1] * 600 + [10] * 300)
    values[800:, 2] += 5
    line = Timeline().feed(times, values)
    assert line.calls() == ["changed_period", "anomaly"]
    assert line.said("anomaly")[0].startswith("current is")


@pytest.mark.parametrize("onset", [550, 700], ids=["before the change", "after it"])
def test_a_gross_fault_that_keeps_the_relations_is_not_learnt(onset):
    times, values = smooth_plant([1] * 600 + [10] * 800)
    common_cause = np.linalg.svd(values - values.mean(0), full_matrices=False)[2][0]
    values[onset:] += 20 * common_cause / np.abs(common_cause).max()
    line = Timeline(learn_new_conditions=False).feed(times, values)
    assert line.alarm[onset + 5 :].all()
    assert sorted(line.standing()) == ["anomaly", "changed_period"]


def test_live_silence_is_judged_by_the_new_period():
    times, values = smooth_plant([1] * 450 + [60] * 100)
    line = Timeline().feed(times[:450], values[:450], times[:450])
    for row in range(450, 550):
        line.tick(times[row] - 1000).feed(times[[row]], values[[row]], times[[row]])
    assert line.calls() == ["no_data", "changed_period"]
    assert "no_data" in line.tick(times[-1] + 601_000).standing()


def test_the_old_model_goes_on_if_the_period_comes_back():
    times, values = smooth_plant([1] * 600 + [10] * 100 + [1] * 100)
    line = Timeline().feed(times, values)
    assert (line.calls(), line.standing()) == (["changed_period"], [])
    assert line.monitor.rows_until_fit(["pump"]) == {}


def test_a_frozen_model_keeps_its_notice():
    times, values = smooth_plant([1] * 600 + [10] * 600)
    line = Timeline(frozen=True).feed(times, values)
    assert line.standing() == line.calls() == ["changed_period"]
    assert line.said("changed_period")[0].endswith("until a model for that period is deployed")


def test_random_arrivals_are_no_change():
    steps = np.ceil(np.random.default_rng(1).exponential(10, 6000)).astype(int)
    line = Timeline().feed(*smooth_plant(steps))
    assert "changed_period" not in line.calls()


def test_it_is_the_same_in_any_batches():
    times, values = smooth_plant([1] * 500 + [10] * 500)
    whole, piecemeal = Timeline().feed(times, values), Timeline()
    for rows in np.split(np.arange(1000), [*range(498, 520, 3), 900, 915, 916, 917]):
        piecemeal.feed(times[rows], values[rows]).restart()
    assert (whole.status[400:] == Status.watching).all()
    np.testing.assert_allclose(whole.score, piecemeal.score, rtol=1e-3, atol=1e-5)
    assert [(t.event, t.time_ms) for t in whole.transitions] == [(t.event, t.time_ms) for t in piecemeal.transitions]
