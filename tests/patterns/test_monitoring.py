"""The Monitor with `monitor.patterns`."""

from dataclasses import replace

import numpy as np
import pytest

from stream_ad import Monitor, Readings, StreamAdError
from stream_ad.learners.fleet.patterns import Patterns
from tests.patterns.pumps import FILE, SENSORS, pump, readings
from tests.plants import Watch, settings

SETTINGS = {"patterns": str(FILE), "warmup": 160, "learners": ["t2"]}


def eventful():
    """Gaps, a fault while the patterns watch alone, and another after the asset's own warm-up."""
    values = pump(30, 700)
    values[:, :4][np.random.default_rng(0).random((700, 4)) < 0.02] = np.nan
    values[50:65, 2] += 2
    values[620:650, 3] += 6
    return values


def fed(values, size=1000, **monitor):
    watch = Watch(**SETTINGS | monitor)
    for first in range(0, len(values), size):
        watch.feed(values[first : first + size], SENSORS)
    return watch


def same(one, other):
    assert one.alarm.tolist() == other.alarm.tolist()
    np.testing.assert_allclose(one.learners, other.learners, rtol=1e-3, atol=1e-4)


@pytest.fixture(scope="module")
def whole():
    return fed(eventful())


def test_the_patterns_watch_alone_from_the_eleventh_row_until_the_asset_s_own_learners_join(whole):
    names = whole.blocks[0].learner_names
    scored = dict(zip(names, ~np.isnan(whole.learners.T), strict=True))
    assert scored["fleet"].argmax() == 10 and scored["fleet"][10:].mean() > 0.95
    assert 160 <= scored["t2"].argmax() < 400
    assert [raised.alarm.explanation.sensors[0].sensor for raised in whole.raised()] == ["current", "heat"]
    assert not whole.alarm[:50].any() and whole.alarm[53] and whole.alarm[625]


@pytest.mark.parametrize("size", [1, 7])
def test_batches_do_not_matter(whole, size):
    same(fed(eventful(), size), whole)


def test_neighbours_do_not_matter(whole):
    monitor, values, scores = Monitor(settings(**SETTINGS)), eventful(), []
    others = {"a": pump(31, 700), "z": pump(32, 700)[:, ::-1]}
    for first in range(0, 700, 35):
        rows = slice(first, first + 35)
        windows = [readings("a", others["a"][rows], first), readings("pump", values[rows], first)]
        windows.append(readings("z", others["z"][rows], first, SENSORS[::-1]))
        [block] = monitor.process(Readings.join(windows)).scores
        scores.append(block.score[block.owner == block.assets.index("pump")])
        assert not block.alarm[block.owner != block.assets.index("pump")].any()
    np.testing.assert_allclose(np.concatenate(scores), whole.score, rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("row", [5, 57, 120, 500])
def test_a_restored_snapshot_goes_on_as_if_nothing_had_happened(whole, row):
    watch = fed(eventful()[:row])
    snapshot, watch.monitor = watch.monitor.snapshot(), Monitor(settings(**SETTINGS))
    assert watch.monitor.restore(snapshot) == []
    same(watch.feed(eventful()[row:], SENSORS), whole)


@pytest.mark.parametrize("row", [100, 300])
def test_new_patterns_replace_the_former_without_a_gap_in_the_watch(tmp_path, row):
    former, values = Patterns.load(FILE), pump(33, 700)
    replace(former, covariances=100 * former.covariances).save(tmp_path / "wide.patterns")
    watch = fed(values[:row])
    snapshot = watch.monitor.snapshot()
    watch.monitor = Monitor(settings(**SETTINGS | {"patterns": str(tmp_path / "wide.patterns")}))
    watch.monitor.restore(snapshot)
    watch.feed(values[row:], SENSORS)
    fleet = watch.learners[:, watch.blocks[0].learner_names.index("fleet")]
    assert not watch.alarm.any() and np.isfinite(fleet[10:]).mean() > 0.95
    snapshot = watch.monitor.snapshot()
    assert str(Patterns.load(tmp_path / "wide.patterns").digest).encode() in snapshot  # its index is JSON
    assert str(former.digest).encode() not in snapshot


@pytest.mark.parametrize("row", [50, 410])
def test_an_accepted_change_is_normal_and_so_is_the_level_before_it(row):
    values = pump(34, 700)
    values[row : row + 150, 3] += 8
    watch = fed(values[: row + 10])
    assert watch.alarm[-1]
    watch.do("accept")
    watch.feed(values[row + 10 :], SENSORS)
    assert not watch.alarm[row + 100 :].any()


def test_a_missing_file_is_reported_at_the_start():
    with pytest.raises(StreamAdError, match="no patterns file"):
        Monitor(settings(patterns="absent.patterns"))
