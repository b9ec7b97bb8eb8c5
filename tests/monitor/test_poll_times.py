"""A totaliser's rate is right whether its rows' stamps are uneven by mistake, or because it is read at uneven times."""

import numpy as np
import pytest

from stream_ad.monitoring.conditioning.instruments import Instruments
from stream_ad.state import parts
from tests.monitor.timelines import Timeline, seconds
from tests.plants import WARMUP, plant

ROWS, UNEVEN, LEAK = 1000, 600, 900  # the last two are the rows from which times are uneven, and a fault stands


def within(least_ms, most_ms, first=UNEVEN):
    return seconds(ROWS) + np.random.default_rng(0).integers(least_ms, most_ms, ROWS) * (np.arange(ROWS) >= first)


def stalling():
    """The gateway hangs for 2.5 s now and then, and stamps what has piled up all but at once."""
    times_ms = seconds(ROWS)
    times_ms[UNEVEN::40] += 2500
    return np.maximum.accumulate(times_ms - np.arange(ROWS)) + np.arange(ROWS)


# When each row is read, and its stamp.
TIMES = {
    "a_few_ms": (seconds(ROWS), within(-20, 20)),
    "half_a_period": (seconds(ROWS), within(-450, 450)),
    "only_late": (seconds(ROWS), within(0, 900)),
    "in_the_warm_up_too": (seconds(ROWS), within(-300, 300, first=0)),
    "stalls": (seconds(ROWS), stalling()),
    "read_unevenly": (within(-300, 300), within(-300, 300)),
}


def counted(rates, read_ms):
    return np.cumsum(rates * np.diff(read_ms, prepend=read_ms[0] - 1000) / 1000)


def increments(total, stamps_ms):
    """Those after the warm-up."""
    instruments, slot = Instruments(1), np.zeros(1, np.int64)
    parts.resize(instruments, 1)
    instruments.fit(slot, total[None, :WARMUP, None], stamps_ms[None, :WARMUP], np.ones((1, 1), bool))
    return instruments.correct(slot.repeat(len(total) - WARMUP), total[WARMUP:, None], stamps_ms[WARMUP:]).actual[:, 0]


@pytest.mark.parametrize("rows", [np.arange(ROWS), np.delete(np.arange(ROWS), np.s_[UNEVEN + 7 :: 20])], ids=len)
@pytest.mark.parametrize("times", TIMES)
def test_the_rate_is_true_through_changes_of_load_and_lost_rows(times, rows):
    read_ms, stamps_ms = TIMES[times]
    rates = 50.0 * (1 + np.arange(ROWS) // 110 % 2)
    found = increments(counted(rates, read_ms)[rows], stamps_ms[rows])
    np.testing.assert_allclose(found, rates[rows][WARMUP:], rtol=0.02)


def test_a_wild_reading_does_not_settle_for_good_which_times_are_believed():
    stamps_ms = stalling()
    read_ms = np.where(np.arange(ROWS) < 700, stamps_ms, seconds(ROWS))
    total = counted(np.full(ROWS, 50.0), read_ms)
    total[681] = 9e36  # a millisecond after the last, so that its rate is beyond a float32
    np.testing.assert_allclose(increments(total, stamps_ms)[-100:], 50, rtol=0.02)


def test_even_stamps_are_believed_across_a_gap_in_which_the_rate_was_another():
    rates = np.full(ROWS, 50.0)
    rates[UNEVEN : UNEVEN + 2] = 25
    rows = np.delete(np.arange(ROWS), UNEVEN)
    assert increments(np.cumsum(rates)[rows], seconds(ROWS)[rows])[UNEVEN - WARMUP] == 25


@pytest.mark.parametrize("step_ms", [700, 1300])
def test_a_counter_that_is_sent_at_each_tick_shows_its_new_pace(step_ms):
    stamps_ms = np.cumsum(np.where(np.arange(ROWS) < UNEVEN, 1000, step_ms))
    found = increments(np.arange(float(ROWS)), stamps_ms)
    assert found[UNEVEN - WARMUP + 15 :].mean() == pytest.approx(1000 / step_ms, rel=0.04)


@pytest.mark.parametrize("times", ["a_few_ms", "in_the_warm_up_too", "stalls"])
def test_only_a_small_leak_calls_also_across_a_restart(times):
    read_ms, stamps_ms = TIMES[times]
    values = plant(ROWS)
    rates = values[:, 0] + np.random.default_rng(1).normal(0, 0.3, ROWS)
    rates[LEAK:] *= 1.08
    values[:, 5] = counted(rates, read_ms)
    line = Timeline().feed(stamps_ms[:761], values[:761]).restart().feed(stamps_ms[761:], values[761:])
    [call] = [transition for transition in line.transitions if transition.announced]
    assert call.time_ms >= stamps_ms[LEAK]
    assert call.alarm.explanation.sensors[0].sensor == "noise"
