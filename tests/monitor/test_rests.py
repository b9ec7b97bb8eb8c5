"""A sensor's patience grows with the rests of its life, but not with its freezes."""

import numpy as np
import pytest

from stream_ad.monitoring.conditioning.instruments import Instruments
from stream_ad.state import parts

WARMUP = 400


def notices(values):
    """The rows at which a single sensor becomes stuck."""
    instruments = Instruments(1)
    parts.resize(instruments, 1)
    slots = np.zeros(len(values), np.int64)
    times_ms = 1000 * np.arange(len(values))
    warm_up = instruments.fit(slots[:1], values[None, :WARMUP, None], times_ms[None, :WARMUP], np.zeros((1, 1), bool))
    instruments.learn_range(slots[:1], warm_up)
    rows = instruments.correct(slots[WARMUP:], values[WARMUP:, None], times_ms[WARMUP:])
    return (WARMUP + np.flatnonzero((rows.stuck_after > 0) & ~rows.was_stuck)).tolist()


def noisy():
    return np.random.default_rng(0).normal(50, 5, 6000).round(2)


def coarse(rests):
    """A slow climb in tenths: ten rows a step in the warm-up, and then these."""
    lengths = [10] * 40 + rests
    return np.repeat(20 + np.arange(len(lengths)) / 10, lengths)


@pytest.mark.parametrize("stop", [0, 100])
def test_a_stop_is_reported_once_and_a_freeze_elsewhere_still_is(stop):
    values = noisy()
    for start in (1000, 2000, 3000):
        values[start : start + start // 10] = stop
    values[4000:4100] = values[4000]
    values[5000:5100] = stop
    assert notices(values) == [1030, 4030]


def test_a_sensor_that_stays_at_a_stop_far_longer_than_ever_is_stuck():
    values = noisy()
    values[1000:1100] = values[2000:] = 0
    assert notices(values) == [1030, 2800]


@pytest.mark.parametrize("same_value", [False, True])
def test_a_transmitter_that_freezes_again_and_again_is_reported_each_time(same_value):
    values = noisy()
    starts = range(1000, 6000, 500)
    for start in starts:
        values[start : start + 100] = 50.001 if same_value else values[start]
    assert notices(values) == [start + 30 for start in starts]


def test_a_coarse_instrument_may_slow_down():
    assert notices(coarse([50, 100, 200, 400, 800, 10])) == []


def test_a_coarse_instrument_that_leaps_after_each_rest_was_frozen():
    values = coarse([300, 300, 300, 10])
    for end in (700, 1000, 1300):
        values[end:] += 2
    assert notices(values) == [480, 780, 1080]
