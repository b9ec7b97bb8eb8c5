"""An asset's results are a function of its own log."""

import subprocess
import sys

import numpy as np
import pytest

from stream_ad import Monitor, Readings
from tests.plants import Watch, plant, readings, settings, time_of

WARMUP = 150


def eventful():
    """Learning, holes, a totaliser, a fault that ends, a frozen sensor and a sensor that comes late."""
    values = plant(800, seed=3, sensors=7)
    values[:, 5] = np.cumsum(np.random.default_rng(0).poisson(3, 800))
    values[:, :5][np.random.default_rng(1).random((800, 5)) < 0.02] = np.nan
    values[380:450, 1] += 7
    values[500:560, 2] = 50
    values[:520, 6] = np.nan
    values[750:, 6] += 9
    return values


def in_batches(size):
    watch, values = Watch(warmup=WARMUP), eventful()
    for first in range(0, len(values), size):
        watch.feed(values[first : first + size])
    return watch


def journal(transitions):
    return [
        (t.sequence, t.time_ms, t.event, t.alarm.id, t.alarm.state, t.alarm.explanation.message) for t in transitions
    ]


@pytest.fixture(scope="module")
def whole():
    watch = in_batches(1000)
    assert [t.alarm.explanation.sensors[0].sensor for t in watch.raised()] == ["pressure", "extra0"]
    assert watch.events("stuck_sensor") == ["raised", "cleared"]
    return watch


@pytest.mark.parametrize("size", [1, 7])
def test_batches_do_not_matter(whole, size):
    pieces = in_batches(size)
    assert journal(pieces.transitions) == journal(whole.transitions)
    for column in ("status", "alarm", "change", "progress"):
        np.testing.assert_array_equal(getattr(pieces, column), getattr(whole, column))
    for column in ("score", "learners", "shares", "expected"):
        np.testing.assert_allclose(getattr(pieces, column), getattr(whole, column), rtol=1e-3, atol=1e-3)


def test_fifty_neighbours_and_the_name_do_not_matter(whole):
    monitor, random = Monitor(settings(warmup=WARMUP)), np.random.default_rng(0)
    fleet = {f"other-{n}": plant(800, n, sensors=7 if n % 5 else 4) for n in range(49)} | {"renamed": eventful()}
    done, scores, transitions = dict.fromkeys(fleet, 0), [], []
    while done["renamed"] < 800:
        windows = []
        for name in random.permutation([*fleet, *fleet]).tolist():
            values = fleet[name][done[name] : done[name] + random.integers(40)]
            windows.append(readings(values, done[name], name))
            done[name] += len(values)
        results = monitor.process(Readings.join(windows))
        transitions += [t for t in results.transitions if t.alarm.asset == "renamed"]
        scores += [s.score[s.owner == s.assets.index("renamed")] for s in results.scores if "renamed" in s.assets]
    assert journal(transitions) == journal(whole.transitions)
    np.testing.assert_allclose(np.concatenate(scores), whole.score, rtol=1e-3, atol=1e-3)


def test_another_process_agrees(whole):
    script = f"from {'tests.monitor.test_batching'} import *; print(journal(in_batches(1000).transitions))"
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert printed.strip() == str(journal(whole.transitions))


def test_later_rows_change_nothing(whole):
    cut = Watch(eventful()[:385], warmup=WARMUP)
    np.testing.assert_allclose(cut.score, whole.score[:385], rtol=1e-3, atol=1e-3)
    assert journal(cut.transitions) == journal(whole.transitions)[:2]
    assert [t.event for t in cut.transitions] == ["noted", "raised"]  # the empty sensor, and the fault


def test_a_stuck_sensors_onset_does_not_depend_on_rests_later_in_the_window():
    values = plant(480)
    values[410:450, 1], values[451:461, 1] = values[410, 1], values[451, 1]
    for start in (0, 1, 2, 3):  # so that the lessons fall at different rows
        [stuck] = Watch(np.roll(values[:400], 8 * start, 0)).feed(values[400:]).raised("stuck_sensor")
        assert stuck.alarm.explanation.onset_ms == time_of(410)
