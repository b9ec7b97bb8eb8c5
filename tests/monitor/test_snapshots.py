"""A restored Monitor continues like one that never stopped."""

from pathlib import Path

import numpy as np
import pytest
import torch

from stream_ad import Monitor, Readings, StreamAdError
from tests.plants import Watch, plant, readings, settings, time_of

SAMPLE = Path(__file__).with_name("snapshot-1.bin")


def story():
    values = plant(2400, sensors=7)
    values[:1500, 6] = np.nan
    values[1000:, 0] += 6
    values[2300:, 3] += 6
    return values


def told(stops, restore):
    """The story with its commands; at each stop the Monitor may be replaced by its snapshot."""
    watch, values, commands = Watch(), story(), {1020: "acknowledge", 1050: "accept", 2350: "undo_accept"}
    for stop in sorted({*stops, *commands, len(values)}):
        watch.feed(values[watch.rows : stop])
        if stop in commands:
            watch.do(commands[stop], id=str(stop))
        if restore:
            snapshot, watch.monitor = watch.monitor.snapshot(), Monitor(settings())
            assert watch.monitor.restore(snapshot) == []
    return watch


def test_in_warm_up_quarantine_alarm_adoption_and_while_a_new_sensor_is_learnt():
    stops = [1, 200, 400, 700, 1001, 1100, 1700, 2320]
    resumed, unbroken = told(stops, restore=True), told(stops, restore=False)
    assert resumed.transitions == unbroken.transitions
    assert len(unbroken.raised()) == 3
    np.testing.assert_array_equal(resumed.learners, unbroken.learners)
    assert resumed.monitor.snapshot() == unbroken.monitor.snapshot()


def test_assets_move_between_monitors_one_by_one():
    first, second = Monitor(settings(warmup=50)), Monitor(settings(warmup=50))
    first.process(Readings.join([readings(plant(80, seed), asset=name) for seed, name in enumerate("abc")]))
    second.process(readings(plant(80, 9), asset="d"))
    second.restore(first.snapshot(["b"]))
    later = readings(plant(120, 1)[80:], 80, "b")
    np.testing.assert_array_equal(second.process(later).scores[0].score, first.process(later).scores[0].score)
    first.forget(["b", "unknown"])
    assert (sorted(first.assets), sorted(second.assets)) == (["a", "c"], ["b", "d"])


@pytest.fixture(scope="module")
def snapshot():
    return Watch(plant(600)).monitor.snapshot()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda good: good[: len(good) // 2], "damaged or was only half written"),
        (lambda good: good[:-9] + bytes([good[-9] ^ 1]) + good[-8:], "damaged"),
        (lambda good: good[:10], "not a snapshot"),
        (lambda good: b"\x80\x04" + good, "not a snapshot"),
        (lambda good: good[:4] + b"\x00\x04" + good[6:], "format 4, newer than this release's 3"),
    ],
)
def test_a_spoilt_snapshot_is_named_and_not_loaded(snapshot, spoil, message):
    monitor = Monitor(settings())
    with pytest.raises(StreamAdError, match=message):
        monitor.restore(spoil(snapshot))
    assert not monitor.assets


def test_a_new_budget_applies_at_once_and_needs_no_learning(snapshot):
    scores = []
    for budget in (1, 1000):
        monitor = Monitor(settings(false_alarms_per_month=budget))
        assert monitor.restore(snapshot) == []
        scores.append(monitor.process(readings(plant(650)[600:], 600)).scores[0].score.max())
    assert scores[1] > 1.2 * scores[0]


def test_new_learners_are_learnt_while_the_former_model_watches(snapshot):
    monitor = Monitor(settings(learners=["t2"], warmup=100))
    [note] = monitor.restore(snapshot)
    assert note.startswith("pump: the setting of warmup, learners has changed, so its model is learnt again from 100")
    [scores] = monitor.process(readings(plant(800)[600:], 600)).scores
    assert np.isfinite(scores.score).all()
    assert np.isfinite(scores.learners[:, 1]).tolist() == [True] * 100 + [False] * 100


def test_an_asset_of_eight_sensors_takes_under_256_kb():
    assert len(Watch(plant(1001, sensors=8), warmup=1000).monitor.snapshot()) < 256_000


def sample_story():
    values = plant(200, sensors=3)
    values[130:, 0] += 8
    return values


def test_a_snapshot_of_format_1_still_loads():
    """It was saved after 150 rows of the story, with a warm-up of 60 and the alarm acknowledged."""
    monitor = Monitor(settings(warmup=60))
    assert monitor.restore(SAMPLE.read_bytes()) == []
    assert [(alarm.state, alarm.explanation.sensors[0].sensor) for alarm in monitor.alarms()] == [
        ("acknowledged", "flow")
    ]
    [scores] = monitor.process(readings(sample_story()[150:], 150)).scores
    assert scores.alarm.all()


def test_after_a_snapshot_of_format_1_the_next_fault_is_its_own():
    monitor = Monitor(settings(warmup=60))
    monitor.restore(SAMPLE.read_bytes())
    [standing] = monitor.alarms()
    values = plant(500, sensors=3)
    values[450:, 0] += 100
    cleared, raised, *_ = monitor.process(readings(values[150:], 150)).transitions
    assert (cleared.alarm.id, cleared.alarm.explanation.message[:8]) == (standing.id, "flow was")
    assert (raised.alarm.id != standing.id, raised.alarm.began_ms) == (True, time_of(450))


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA card")
def test_between_cpu_and_cuda(snapshot):
    there, back = Monitor(settings().model_copy(update={"device": "cuda"})), Monitor(settings())
    there.restore(snapshot)
    on_cuda = there.process(readings(plant(1500)[600:1200], 600)).scores[0].score
    back.restore(there.snapshot())
    on_cpu = back.process(readings(plant(1500)[1200:], 1200)).scores[0].score
    unbroken = Watch(plant(600)).feed(plant(1500)[600:])
    np.testing.assert_allclose(np.concatenate([on_cuda, on_cpu]), unbroken.score[600:], rtol=1e-2, atol=1e-2)
