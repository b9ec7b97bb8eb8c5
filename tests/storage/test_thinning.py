"""Thinning, against its rules written out row by row."""

from itertools import groupby, pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from consumers.late_thinning import LateThinning
from consumers.thinning import Thinning
from stream_ad.results import Status
from stream_ad.settings.sensors import SensorSettings
from stream_ad.settings.storage import WriterSettings
from stream_ad.storage.rows import select_rows
from tests.storage.results import T0, scores

ASSETS = ("pump", "belt", "fan")


def keys(batches):
    return [
        (b.assets[owner], (int(t) - T0) // 1000) for b in batches for owner, t in zip(b.owner, b.times_ms, strict=True)
    ]


def thinned(batches, max_bytes=10**8, **settings):
    thinning = Thinning(WriterSettings(**settings), max_bytes)
    chosen = [thinning.choose(batch) for batch in batches]
    return [sorted(keys(batch for pair in chosen for batch in pair[part])) for part in (0, 1)]


@st.composite
def streams(draw):
    """A fleet's rows, and the same rows in batches that are cut at other times for each asset."""
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    rows = scores(np.cumsum(random.integers(1, 4, 120)), assets=ASSETS)
    rows.score[:] = np.where(random.random(360) < 0.1, np.nan, random.random(360))
    rows.alarm[:] = np.repeat(random.random(120) < 0.04, 3)
    rows.change[:] = random.random(360) < 0.01
    rows.status[:] = np.repeat(random.integers(0, 3, 9), 40)
    rows.mode[:] = np.repeat(random.integers(0, 3, 12), 30)
    batch = np.sort(random.integers(0, draw(st.sampled_from([1, 5, 200])), (3, 120))).ravel()
    return rows, [select_rows(rows, batch == number) for number in range(batch.max() + 1)]


@settings(derandomize=True, deadline=None, max_examples=60)
@given(streams())
def test_sensors_are_kept_in_full_around_an_alarm_and_once_an_interval_elsewhere(stream):
    rows, batches = stream
    every, alarms = keys([rows]), keys([select_rows(rows, rows.alarm)])
    near = {(asset, at) for asset, at in every if any(asset == a and abs(at - t) <= 15 for a, t in alarms)}
    firsts = {next(group) for _, group in groupby(every, lambda key: (key[0], key[1] // 20))}
    assert thinned(batches, sensor_interval_s=20, around_alarm_s=15) == [sorted(every), sorted(near | firsts)]


@settings(derandomize=True, deadline=None, max_examples=60)
@given(streams())
def test_thinned_scores_keep_each_intervals_worst_and_every_event(stream):
    rows, batches = stream
    every, score = keys([rows]), np.nan_to_num(rows.score, nan=-1)
    events = {every[at] for at in np.flatnonzero(rows.alarm | rows.change)} | set(every[::120])
    for last, at in pairwise(range(360)):
        if rows.alarm[last] or rows.status[last] != rows.status[at] or rows.mode[last] != rows.mode[at]:
            events.add(every[at])
    worst, records = set(), set()
    for _, group in groupby(range(360), lambda at: (every[at][0], every[at][1] // 60)):
        group = list(group)
        worst.add(every[max(group, key=score.__getitem__)])
        records |= {every[at] for at in group if score[at] > score[group[0] : at].max(initial=-2)}
    kept = set(thinned(batches, score_interval_s=60)[0])
    assert events | worst <= kept <= events | records


def test_intervals_of_zero_keep_every_row():
    assert thinned([scores([0, 0.001, 1])], sensor_interval_s=0) == [[("pump", 0), ("pump", 0), ("pump", 1)]] * 2


def test_a_late_row_changes_nothing():
    batches = [scores([30]), scores([5], status=Status.late), scores([31])]
    assert thinned(batches) == [[("pump", 30), ("pump", 31)], [("pump", 30)]]


YEAR_S = 365 * 86_400


def in_messages(seconds, size, alarm_at):
    """Rows of two assets, of which the one at the place `alarm_at` is in alarm."""
    rows = scores(seconds, assets=ASSETS[:2], alarm=np.isin(np.arange(len(seconds)), alarm_at))
    message = np.tile(np.arange(len(seconds)) // size, 2)
    return [select_rows(rows, message == number) for number in range(message.max() + 1)]


def of_the_belt(chosen):
    return [at for asset, at in chosen if asset == "belt"]


@pytest.mark.parametrize("size", [1, 7, 1000])
@pytest.mark.parametrize("jump_s", [-7200, -20 * YEAR_S, 7200, YEAR_S])
def test_thinning_goes_on_after_a_clock_has_jumped_for_good(jump_s, size):
    seconds = [*range(100), *range(jump_s, jump_s + 200)]
    batches = in_messages(seconds, size, alarm_at=[50, 250])
    for_scores, for_sensors = thinned(batches, sensor_interval_s=20, around_alarm_s=5, score_interval_s=60)
    before = [0, 20, 40, *range(45, 56), 60, 80]
    after = [jump_s + at for at in (*range(0, 200, 20), *range(145, 156))]
    assert of_the_belt(for_sensors) == sorted(before + after)
    assert of_the_belt(for_scores) == sorted([0, 50, 51, 60, *(jump_s + at for at in (0, 60, 120, 150, 151, 180))])


@pytest.mark.parametrize("size", [1, 7, 1000])
def test_an_alarm_just_after_a_clock_was_set_back_has_its_lead_up(size):
    batches = in_messages([*range(100), *range(-7200, -7100)], size, alarm_at=[102])
    chosen = of_the_belt(thinned(batches, sensor_interval_s=100, around_alarm_s=5)[1])
    assert chosen == [*range(-7200, -7192), 0, 97, 98, 99]


@pytest.mark.parametrize("size", [1, 7, 1000])
@pytest.mark.parametrize("stray_in_alarm", [False, True])
def test_one_row_far_ahead_costs_at_most_an_interval_around_an_alarm(size, stray_in_alarm):
    seconds = [*range(100), 7200, *range(101, 300)]
    batches = in_messages(seconds, size, alarm_at=[100 if stray_in_alarm else 105])
    chosen = of_the_belt(thinned(batches, sensor_interval_s=10, around_alarm_s=30)[1])
    assert set(range(85, 130)) - {100} <= set(chosen)
    assert [at for at in chosen if not 70 < at < 140] == [*range(0, 80, 10), *range(140, 300, 10), 7200]


def test_rows_held_from_before_a_clock_was_set_back_are_let_go():
    thinning = Thinning(WriterSettings(around_alarm_s=5), 10**8)
    for second in [*range(20), *range(-YEAR_S, -YEAR_S + 100)]:
        thinning.choose(scores([second]))
    assert len(thinning._held) == 5


@pytest.mark.parametrize("size", [1, 7, 1000])
@pytest.mark.parametrize(("backfill", "kept"), [(range(100), [0, 30, 60, 90]), (range(99, -1, -1), [29, 59, 89, 99])])
def test_a_backfill_in_either_direction_is_thinned_to_a_row_an_interval(backfill, kept, size):
    batches = in_messages(backfill, size, alarm_at=[])
    for batch in batches:
        batch.status[:] = Status.late
    thinning = LateThinning(WriterSettings())
    chosen = keys(each for batch in [*batches, scores([500])] for each in thinning.choose(batch))
    assert sorted(chosen) == [(asset, at) for asset in ("belt", "pump") for at in kept]


def test_a_late_reading_beyond_its_limit_is_kept():
    rows = scores([0, 1, 2], status=Status.late, actual=[[1], [91], [1]], described={"flow": SensorSettings(high=90)})
    assert keys(LateThinning(WriterSettings()).choose(rows)) == [("pump", 0), ("pump", 1)]


def test_past_its_memory_it_keeps_the_rows_nearest_the_alarm():
    batches = [scores([second], alarm=second == 200) for second in range(201)]
    seconds = [at for _, at in thinned(batches, max_bytes=50_000, sensor_interval_s=3600)[1]]
    assert 5 < len(seconds) < 20
    assert seconds == [0, *range(202 - len(seconds), 201)]
