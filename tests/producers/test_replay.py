import json
import math
from itertools import islice
from threading import Event

import numpy as np
import pytest

from producers.history import replay as module
from producers.history.replay import Replay
from stream_ad import Readings, Settings
from stream_ad.broker.sending import reading_messages
from stream_ad.recordings.reader import read_recordings

T = 1_772_352_000_000
NOW_MS = T + 10**9


class Clock:
    """Stands for both the time and the stop event, so that waiting takes no time."""

    now_s = NOW_MS / 1000

    def time(self):
        return self.now_s

    def wait(self, seconds):
        self.now_s += seconds
        return False


@pytest.fixture
def recordings():
    fast = Readings.of_asset("fast", ["a"], T + 10_000 * np.arange(4), np.arange(4)[:, None])
    slow = Readings.of_asset("slow", ["a", "b"], [T + 5000, T + 25_000], [[10, 11], [12, 13]])
    with read_recordings([[fast, slow]], Settings(limits={"future_s": 200})) as read:
        yield read


@pytest.fixture
def play(recordings, monkeypatch):
    def rows(**options):
        """(seconds until it was sent, time, asset, values)"""
        monkeypatch.setattr(module, "time", clock := Clock())
        for part in Replay(recordings, **options).play(clock):
            times, values = iter(part.times_ms.tolist()), iter(part.values.tolist())
            for asset, sensors, count in zip(part.assets, part.sensors, part.counts, strict=True):
                for time in islice(times, count):
                    yield round(clock.now_s - NOW_MS / 1000, 2), time, asset, list(islice(values, len(sensors)))

    return rows


def test_assets_interleave_at_the_chosen_pace_with_their_own_times(play):
    assert list(play(speed=10)) == [
        (0, T, "fast", [0]),
        (0.5, T + 5000, "slow", [10, 11]),
        (1, T + 10_000, "fast", [1]),
        (2, T + 20_000, "fast", [2]),
        (2.5, T + 25_000, "slow", [12, 13]),
        (3, T + 30_000, "fast", [3]),
    ]


@pytest.mark.parametrize("speed", [0.5, 1, 10, math.inf])
def test_shifted_rows_keep_their_spacing_and_reach_the_present_but_not_the_future(play, speed):
    rows = sorted(play(speed=speed, shift_to_now=True))
    assert [time - rows[0][1] for _, time, *_ in rows] == [0, 5000, 10_000, 20_000, 25_000, 30_000]
    assert max(time - (NOW_MS + 1000 * sent_s) for sent_s, time, *_ in rows) == 0


def test_laps_run_on_at_the_recordings_period_and_stay_within_the_scorers_future(play):
    rows = list(islice(play(speed=math.inf, loop=True, shift_to_now=True), 120))
    fast = [(time, values) for _, time, asset, values in rows if asset == "fast"]
    assert fast == [(NOW_MS - 30_000 + 10_000 * n, [n % 4]) for n in range(80)]
    assert max(time - (NOW_MS + 1000 * sent_s) for sent_s, time, *_ in rows) == 100_000


def test_a_stop_ends_a_long_wait(recordings):
    parts = Replay(recordings, speed=0.001).play(stop := Event())
    next(parts)
    stop.set()
    assert list(parts) == []


def test_the_rows_before_the_end_of_history_go_at_once_and_the_next_is_dated_now(play):
    rows = sorted(play(shift_to_now=True, history_until_ms=T + 12_000))
    assert [(sent_s, time - NOW_MS) for sent_s, time, *_ in rows] == [
        (0, -20_000),
        (0, -15_000),
        (0, -10_000),
        (0, 0),
        (5, 5000),
        (10, 10_000),
    ]


def test_a_files_units_go_with_each_assets_first_row(tmp_path, monkeypatch):
    monkeypatch.setattr(module, "time", clock := Clock())
    rows = [f"{T + 1000 * second},{asset},1" for second, asset in enumerate(["p", "p", "fan", "p", "fan"])]
    (file := tmp_path / "plant.csv").write_text("\n".join(["time,asset,heat [°C]", *rows]), encoding="utf-8")
    with read_recordings([file], settings := Settings()) as read:
        sent = [message for part in Replay(read).play(clock) for message in reading_messages(part, settings.limits)]
    units = {"heat [°C]": "°C"}
    assert [json.loads(message.value).get("units") for message in sent] == [units, None, units, None, None]
