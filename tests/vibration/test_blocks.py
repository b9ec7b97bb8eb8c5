"""Which samples make which row."""

from itertools import pairwise

import numpy as np
import pytest

from stream_ad.settings.vibration import VibrationSettings
from stream_ad.vibration.channel import Channel

RATE_HZ = 1000
NOISE = np.random.default_rng(0).standard_normal(10 * RATE_HZ)


def row_times(runs, **settings):
    """Each run is its start and its number of samples, and perhaps its rate. Also returns how many were left over."""
    channel = Channel(VibrationSettings(**settings), "fan", "x")
    rows = []
    for start_ms, count, *rate_hz in runs:
        rows += channel.add(NOISE[:count], *rate_hz or [RATE_HZ], start_ms)
    return [row.time_ms for row in rows + channel.finish()], channel.cutter.left_over


@pytest.mark.parametrize("seed", range(5))
def test_the_sizes_of_the_pieces_do_not_matter(seed):
    rate_hz, start_ms = 1666.6, 1_772_323_200_000.25
    expected = Channel(VibrationSettings(), "fan", "x").add(NOISE, rate_hz, start_ms)
    cuts = sorted([0, len(NOISE), *np.random.default_rng(seed).integers(0, len(NOISE), 4**seed)])
    channel = Channel(VibrationSettings(), "fan", "x")
    rows = []
    for start, end in pairwise(cuts):
        piece = NOISE[start:end].copy()
        rows += channel.add(piece, rate_hz, start_ms + 1000 * start / rate_hz)
        piece[:] = 0  # as a driver uses its buffer again
    assert len(rows) == 5
    assert [(row.time_ms, list(row.values)) for row in rows] == [(row.time_ms, list(row.values)) for row in expected]


def test_a_row_is_dated_by_the_end_of_its_block_and_no_block_spans_a_gap():
    assert row_times([(0, 2500), (3000, 1200)]) == ([1000, 2000, 4000], 700)
    assert row_times([(0, 2500)], block_s=0.5) == ([500, 1000, 1500, 2000, 2500], 0)


def test_jitter_is_no_gap_and_a_drifting_clock_is_followed():
    assert row_times([(0, 500), (540, 500), (980, 1000)]) == ([1000, 2000], 0)
    times_ms, left_over = row_times([(1005 * second, 1000) for second in range(200)])
    assert (len(times_ms), left_over) == (200, 0)
    assert abs(times_ms[-1] - 1005 * 200) < 260


def test_a_change_of_rate_begins_a_new_block():
    assert row_times([(0, 1500), (1500, 2000, 2000)]) == ([1000, 2500], 500)


def test_each_burst_is_one_row_once_a_pause_has_shown_its_length():
    assert row_times([(0, 400), (60_000, 400), (120_000, 399)]) == ([400, 60_400, 120_399], 0)
    assert row_times([(0, 2500), (60_000, 2500), (120_000, 2500)]) == ([1000, 2000, 62_500, 122_500], 500)


def test_a_fragment_among_blocks_is_left_out_but_shorter_bursts_are_followed():
    assert row_times([(0, 2000), (3000, 300), (4000, 1000)]) == ([1000, 2000, 5000], 300)
    shorter = [(minute * 60_000, 200) for minute in range(1, 5)]
    assert row_times([(0, 800), *shorter]) == ([800, 180_200, 240_200], 400)


def test_a_stall_within_a_stream_loses_nothing():
    channel = Channel(VibrationSettings(), "fan", "x")
    rows = channel.add(NOISE[:1500], RATE_HZ, 0) + channel.pause() + channel.add(NOISE[1500:2000], RATE_HZ, 1500)
    assert [row.time_ms for row in rows] == [1000, 2000]
