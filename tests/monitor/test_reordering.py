"""Live rows that come out of order."""

import numpy as np
import pytest

from stream_ad import Monitor, Readings
from stream_ad.monitoring.input.reordering import MOST_WAITING
from tests.monitor.timelines import HOUR_MS, Timeline, messages, seconds
from tests.plants import plant, settings


def jittered(rows, seed=0, until=None):
    """The rows' numbers in the order of their arrival, and when each arrives: up to 6 s after its time."""
    delays = np.random.default_rng(seed).integers(0, 6000, rows)
    delays[until or rows :] = 0
    arrived = seconds(rows) + delays
    order = arrived.argsort(kind="stable")
    return order, arrived[order]


def test_jitter_costs_a_few_rows_at_first_and_none_later():
    order, arrived = jittered(1000)
    values = plant(1000)
    values[900:, 0] += 8
    line = Timeline(reorder=True).feed(seconds(1000)[order], values[order], arrived, per_call=7)
    line.tick(arrived[-1] + 10_000)
    assert sorted(line.times_ms) == seconds(1000).tolist()
    assert line.set_aside() <= 10
    assert (np.diff(line.times_ms[50:]) == 1000).all()
    assert line.calls() == ["anomaly"]


def test_stamps_that_jitter_are_put_in_order_too():
    times = seconds(1000) + np.random.default_rng(0).integers(-3000, 3000, 1000)
    line = Timeline(reorder=True).feed(times, plant(1000), seconds(1000), per_call=7)
    assert line.set_aside() <= 10
    assert line.calls() == []


@pytest.mark.parametrize("how", [{"reorder": False}, {"reorder": True, "reorder_s": 0}])
def test_without_the_wait_each_row_comes_back_from_its_own_call(how):
    order, arrived = jittered(300)
    line = Timeline(**how).feed(seconds(300)[order], plant(300)[order], arrived)
    assert line.source.tolist() == list(range(300))
    assert line.set_aside() > 80


def test_rows_in_order_never_wait_nor_do_they_after_repeats_or_one_backfill():
    rows = np.r_[0:50, 40:100, 90:150, 140:200, 210:215, 200:210, 215:300]
    arrived = np.maximum.accumulate(seconds(300)[rows])
    results = Monitor(settings(), reorder=True).process(messages(seconds(300)[rows], plant(300)[rows], arrived))
    assert results.scores[0].source.tolist() == list(range(len(rows)))


def test_the_wait_ends_some_time_after_the_disorder():
    order, arrived = jittered(2300, until=200)
    line = Timeline(reorder=True, warmup=5000).feed(seconds(2300)[order], plant(2300)[order], arrived)
    assert len(line.status) == 2300


def test_the_wait_is_no_longer_than_its_setting():
    order, arrived = jittered(300)
    line = Timeline(reorder=True, reorder_s=2).feed(seconds(300)[order], plant(300)[order], arrived)
    assert len(line.tick(arrived[-1] + 2000).status) == 300


def test_only_so_many_rows_wait():
    order, arrived = jittered(100)
    line = Timeline(reorder=True, warmup=9000).feed(seconds(100)[order], plant(100)[order], arrived)
    burst = seconds(101)[-1] + np.arange(3000)
    burst[::10] += 3000 * (np.arange(300) % 2)  # the disorder goes on
    line.feed(burst, plant(3000), np.full(3000, arrived[-1]), rows_each=3000)
    assert len(line.status) == 3100 - MOST_WAITING


def test_a_clock_that_is_set_back_is_followed_through_the_jitter():
    order, arrived = jittered(900)
    times = seconds(900)
    times[600:] -= 2 * HOUR_MS
    line = Timeline(reorder=True).feed(times[order], plant(900)[order], arrived, per_call=3)
    assert line.calls() == ["clock"]
    assert line.set_aside() < 30


def test_it_is_the_same_in_any_batches_beside_other_assets_and_across_restarts():
    order, arrived = jittered(500)
    times, values = seconds(500)[order], plant(500)[order]
    whole = Monitor(settings(), reorder=True).process(messages(times, values, arrived)).scores[0]
    monitor, found = Monitor(settings(), reorder=True), []
    for rows in np.array_split(np.arange(500), 60):
        other = Readings(["fan"], [("a", "b")], np.array([1]), times[rows[:1]], np.ones(2), arrived[rows[:1]])
        results = monitor.process(Readings.join([other, messages(times[rows], values[rows], arrived[rows])]))
        found += [scores for scores in results.scores if scores.assets == ["pump"]]
        snapshot, monitor = monitor.snapshot(), Monitor(settings(), reorder=True)
        monitor.restore(snapshot)
    assert np.concatenate([scores.times_ms for scores in found]).tolist() == whole.times_ms.tolist()
    np.testing.assert_allclose(np.concatenate([scores.score for scores in found]), whole.score, rtol=1e-3)
