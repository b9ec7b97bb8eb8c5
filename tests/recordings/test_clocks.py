"""A clock that was set back is told from every other disorder, by the order of the file itself."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stream_ad import Readings, Settings
from stream_ad.recordings.reader import read_recordings
from stream_ad.wording import instant

T = 1_772_352_000_000  # 2026-03-01T08:00:00Z
MINUTE, HOUR = 60_000, 3_600_000
ROWS = 600
STEADY_MS = T + MINUTE * np.arange(ROWS)
NUMBERS = list(range(ROWS))


def signal(kind="smooth", rows=ROWS, seed=0):
    """[row, sensor]"""
    noise = np.random.default_rng(seed).normal(0, 1, (rows, 2))
    return noise if kind == "noise" else np.sin(np.arange(rows)[:, None] / [37, 53]) + 0.01 * noise


def set_back(by_ms=2 * HOUR, at=300, times_ms=STEADY_MS):
    return times_ms - by_ms * (np.arange(len(times_ms)) >= at)


def wide(times_ms, values=None, order=NUMBERS):
    values = signal() if values is None else values
    return "time,a,b\n" + "".join(f"{instant(times_ms[n])},{values[n, 0]},{values[n, 1]}\n" for n in order)


def numbers(asset, values=None):
    """Which of the signal's rows an asset has, in its order."""
    known = {value: number for number, value in enumerate((signal() if values is None else values)[:, 0])}
    return [known[value] for value in asset.values[:, asset.sensors.index("a")]]


def test_a_clock_that_starts_again_in_2000_keeps_the_loggers_order(read):
    found = read(wide(set_back(STEADY_MS[300] - 946_684_800_000)))
    assert numbers(found.only) == NUMBERS
    assert found.warnings.endswith("to 2000-01-01T00:00:00Z; the rows are kept in the order in which they were logged")


@pytest.mark.parametrize("kind", ["smooth", "noise"])
@pytest.mark.parametrize("newest_first", [False, True])
@pytest.mark.parametrize("by_ms", [2 * HOUR, 2 * HOUR + 500])
def test_a_clock_that_was_set_back_keeps_the_loggers_order(read, monkeypatch, kind, newest_first, by_ms):
    monkeypatch.setattr("stream_ad.recordings.formats.delimited.BATCH_CHARACTERS", 5000)
    found = read(wide(set_back(by_ms), signal(kind), NUMBERS[:: -1 if newest_first else 1]))
    assert numbers(found.only, signal(kind)) == NUMBERS
    assert found.only.times == [instant(time_ms) for time_ms in set_back(by_ms)]
    (warning,) = found.warnings.splitlines()
    assert warning.startswith("pump: its clock was set back by 2 h, from 2026-03-01T12:59:00Z to 2026-03-01T1")
    assert warning in found.inspected


@pytest.mark.parametrize(
    ("times_ms", "set_backs"),
    [
        (set_back(7 * MINUTE + 9000), 1),
        (set_back(6 * HOUR, at=200), 1),
        (set_back(at=ROWS - 30), 1),
        (set_back(3 * HOUR, at=340, times_ms=set_back()), 2),
        (set_back(5 * HOUR, at=200, times_ms=set_back(-5 * HOUR, at=150)), 1),
        (set_back(-2 * HOUR, at=350, times_ms=set_back()), 1),
        (set_back(times_ms=T + np.random.default_rng(0).exponential(MINUTE, ROWS).cumsum().astype(int)), 1),
        (set_back(20 * MINUTE, times_ms=T + MINUTE * (np.arange(ROWS) // 10)), 1),
    ],
    ids=["a little", "past the start", "at the end", "twice", "ahead", "and ahead", "irregular", "coarse stamps"],
)
def test_other_wrong_clocks(read, times_ms, set_backs):
    found = read(wide(times_ms))
    assert numbers(found.only) == NUMBERS
    assert found.warnings.count("its clock was set back by") == set_backs


def test_jitter_is_sorted_within_each_pass(read):
    times_ms = set_back() + np.random.default_rng(0).integers(-3 * MINUTE, 3 * MINUTE, ROWS)
    found = read(wide(times_ms))
    assert numbers(found.only) == sorted(NUMBERS, key=lambda n: (n >= 300, times_ms[n]))


def test_passes_reach_across_files_in_any_order_and_take_their_backfill(tmp_path):
    parts = {"1": NUMBERS[500:], "2": NUMBERS[:50] + NUMBERS[90:300], "3": NUMBERS[300:500], "4": NUMBERS[50:90]}
    for name, order in parts.items():
        (tmp_path / f"{name}.csv").write_text(wide(set_back(), order=order))
    with read_recordings([tmp_path], Settings(recording={"asset": "pump"})) as recordings:
        replayed = np.concatenate([part.values for part in recordings.in_time_order()])
        ascending = np.concatenate([chunk.times_ms for chunk in recordings.assets["pump"].ascending_chunks(64)])
    assert replayed.tolist() == signal().ravel().tolist()
    assert np.unique(ascending).tolist() == STEADY_MS[:480].tolist() and (np.diff(ascending) >= 0).all()


def shuffled(spread, seed=0):
    return np.argsort(np.arange(ROWS) + np.random.default_rng(seed).uniform(0, spread, ROWS)).tolist()


SCATTERED = np.random.default_rng(0).random(ROWS) < 0.2
DISORDERS = {
    "shuffled": shuffled(1e9),
    "jitter": shuffled(6),
    "wide jitter": shuffled(100),
    "newest first": NUMBERS[::-1],
    "halves swapped": NUMBERS[300:] + NUMBERS[:300],
    "overlapping exports": NUMBERS[:400] + NUMBERS[200:],
    "twice": NUMBERS * 2,
    "backfill": NUMBERS[:100] + NUMBERS[250:] + NUMBERS[100:250],
    "scattered backfill": np.flatnonzero(~SCATTERED).tolist() + np.flatnonzero(SCATTERED).tolist(),
    "backfill that overlaps": NUMBERS[:100] + NUMBERS[250:] + NUMBERS[60:290],
    "two loggers": NUMBERS[::2] + NUMBERS[1::2],
    "one row late": NUMBERS[:100] + NUMBERS[101:300] + [100] + NUMBERS[300:],
    "three rows late": NUMBERS[:100] + NUMBERS[103:300] + NUMBERS[100:103] + NUMBERS[300:],
    "the first row last": [*NUMBERS[1:], 0],
    "one row again": [*NUMBERS[:300], 100, *NUMBERS[300:]],
}


@pytest.mark.parametrize("kind", ["smooth", "noise"])
@pytest.mark.parametrize("disorder", DISORDERS)
def test_any_other_disorder_is_sorted(read, kind, disorder):
    found = read(wide(STEADY_MS, signal(kind), DISORDERS[disorder]))
    assert numbers(found.only, signal(kind)) == sorted(DISORDERS[disorder])
    assert "clock" not in found.warnings and "stray" not in found.warnings


@pytest.mark.parametrize("seed", range(3))
def test_rows_that_come_in_bursts_are_judged_as_well(read, seed):
    times_ms = T + np.random.default_rng(seed).lognormal(8, 2, ROWS).cumsum().astype(int) + np.arange(ROWS)
    assert numbers(read(wide(set_back(times_ms[300] - times_ms[100], times_ms=times_ms))).only) == NUMBERS
    for disorder in ("jitter", "wide jitter", "backfill", "scattered backfill", "one row late"):
        found = read(wide(times_ms, order=DISORDERS[disorder]))
        assert numbers(found.only) == NUMBERS and not found.warnings, disorder


def test_an_overlapping_export_may_be_rounded_otherwise(read):
    values = np.concatenate([signal("noise")[:400], signal("noise")[200:].round(1)])
    found = read(wide(np.concatenate([STEADY_MS[:400], STEADY_MS[200:]]), values, range(800)))
    assert "200 rows of 800 repeat" in found.warnings and "clock" not in found.warnings


def test_the_autumn_hour_is_a_set_back_only_without_its_zone(read):
    local_ms = set_back(HOUR, times_ms=np.datetime64("2024-10-26T22:00", "ms").astype(int) + MINUTE * np.arange(ROWS))
    content = wide(local_ms).replace("Z", "")
    assert not read(content, timezone="Europe/Berlin").warnings
    assert "set back by 1 h" in read(content).warnings and "give the time zone" in read(content).warnings


def test_messages_with_changing_sensors_are_no_second_pass(read):
    lines = [
        json.dumps({"asset": "p", "time": int(time_ms), "values": {"a": a} | ({"b": b} if n % 2 and n > 200 else {})})
        for n, (time_ms, (a, b)) in enumerate(zip(STEADY_MS[:500], signal("noise"), strict=False))
    ]
    lines += [json.dumps({"asset": "p", "time": T + 900 * MINUTE, "values": {"a": signal("noise")[500, 0]}})]
    found = read("\n".join(lines), "p.jsonl")
    assert numbers(found.only, signal("noise")) == NUMBERS[:501] and not found.warnings


@pytest.mark.parametrize("row", [0, 200, ROWS - 1])
@pytest.mark.parametrize("error_ms", [2 * HOUR, 2 * HOUR + 500, -2 * HOUR, -2 * HOUR - 500, -26 * 365 * 24 * HOUR])
def test_a_stray_row_costs_that_row(read, row, error_ms):
    times_ms = STEADY_MS + error_ms * (np.arange(ROWS) == row)
    found = read(wide(times_ms))
    if (np.diff(times_ms) > 0).all():  # it is still in order, and only a gap
        assert numbers(found.only) == NUMBERS
    else:
        assert numbers(found.only) == [n for n in NUMBERS if n != row]
        assert found.warnings.startswith(f"pump: left out 1 row with a stray time, such as {instant(times_ms[row])}")


def long(times_ms, by_tag, asset="p"):
    """The tag `b` is stamped a little after `a`, and `slow` reports in every 100th scan."""
    values = [(n, "a", 0, signal()[n, 0]) for n in NUMBERS] + [(n, "b", 20, n) for n in NUMBERS]
    values += [(n, "slow", 0, n) for n in NUMBERS[90::100]]
    values.sort(key=lambda value: value[1] if by_tag else value[0])
    return "".join(f"{instant(times_ms[n] - 50 + lag)},{asset},{tag},{value}\n" for n, tag, lag, value in values)


LONG_HEADER = "time,asset,tag,value\n"


@pytest.mark.parametrize("newest_first", [False, True])
@pytest.mark.parametrize("by_tag", [False, True])
def test_in_a_long_table_only_the_asset_whose_clock_was_set_back_has_two_passes(read, by_tag, newest_first):
    lines = (long(set_back(), by_tag) + long(STEADY_MS, by_tag, "q")).splitlines(keepends=True)
    content = LONG_HEADER + "".join(lines[:: -1 if newest_first else 1])
    found = read(content, settings=Settings(aligner={"max_age_s": 7200}))
    for asset in found.assets.values():
        columns = dict(zip(asset.sensors, asset.values.T.tolist(), strict=True))
        assert numbers(asset) == columns["b"] == NUMBERS
        assert columns["slow"][90:] == [n - (n - 90) % 100 for n in NUMBERS[90:]]
    (warning,) = found.warnings.splitlines()
    assert warning.startswith("p: its clock was set back by 2 h")


@pytest.mark.parametrize("by_tag", [False, True])
def test_a_stray_scan_of_a_long_table_costs_that_scan(read, by_tag):
    found = read(LONG_HEADER + long(STEADY_MS + 2 * HOUR * (np.arange(ROWS) == 200), by_tag))
    assert numbers(found.only) == [n for n in NUMBERS if n != 200]
    assert "left out 2 values with a stray time" in found.warnings


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    at=st.integers(60, 540),
    by_rows=st.integers(25, 55),
    off_ms=st.sampled_from([0, 1, 30_000]),
    stray=st.integers(1, ROWS - 2),
    window=st.integers(1, ROWS),
    kind=st.sampled_from(["smooth", "noise"]),
)
def test_wherever_a_set_back_and_a_stray_lie_the_others_keep_their_order(at, by_rows, off_ms, stray, window, kind):
    times_ms = set_back(by_rows * MINUTE + off_ms, at)
    times_ms[stray] = 946_684_800_000
    values = signal(kind)
    windows = [
        Readings.of_asset("p", ["a", "b"], times_ms[start : start + window], values[start : start + window])
        for start in range(0, ROWS, window)
    ]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("stream_ad.recordings.spool.PAGE_CELLS", 200)
        patch.setattr("stream_ad.recordings.clocks.leaps.BLOCK_ROWS", 100)
        with read_recordings([windows], Settings()) as recordings:
            kept = np.concatenate([chunk.values for chunk in recordings.assets["p"].chunks(70)])
    assert kept.tolist() == np.delete(values, stray, axis=0).tolist()
