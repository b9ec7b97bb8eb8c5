"""A replay tells the truth about rows that are older than those on the topic, and follows a history if it can."""

from dataclasses import replace

import numpy as np
import pytest
from typer.testing import CliRunner

from benchmarks.faults import verdict
from producers.history import newest
from producers.history.newest import NewestRow, NewestRowSearch
from stream_ad import Monitor, Readings, Settings, StreamAdError
from stream_ad.broker import Message, Topic
from stream_ad.broker.kafka import KafkaBroker
from stream_ad.broker.memory import MemoryBroker
from stream_ad.broker.sending import reading_messages
from stream_ad.cli import build_app
from stream_ad.messages.readings import Tick, decode, to_readings
from stream_ad.results import Status

T = 1_772_352_000_000  # 2026-03-01T08:00:00Z
HOUR_MS = 3_600_000
SHIFTED = ("--shift-to-now", "--speed", "max")


@pytest.fixture
def replay(kafka_table, monkeypatch, tmp_path):
    """Replays the pump's rows of some hours after `T`, and gives the output."""
    for key, value in kafka_table.items():
        monkeypatch.setenv(f"STREAM_AD_KAFKA__{key.upper()}", str(value))

    def run(hours, *flags):
        (file := tmp_path / "pump.csv").write_text("time,flow\n" + "".join(f"{T + HOUR_MS * n},{n}\n" for n in hours))
        return CliRunner().invoke(build_app(), ["replay", str(file), *flags], catch_exceptions=False).output

    return run


@pytest.fixture
def heard(kafka_table):
    """Gives the rows on the topic as one `Readings`, and how many of them a Monitor sets aside."""

    def read():
        settings = Settings(kafka=kafka_table)
        with KafkaBroker(settings) as broker:
            [records] = filter(None, verdict.everything(broker, Topic.readings).values())
        windows = [decode(record.value, settings.limits) for record in records]
        readings = to_readings(windows, [record.time_ms for record in records])
        [scores] = Monitor(settings).process(readings).scores
        return readings, sum(Status(status).set_aside for status in scores.status)

    return read


def test_a_shifted_replay_goes_on_from_a_shifted_history(replay, heard):
    assert "warning" not in replay(range(30), "--history", "--shift-to-now")
    output = replay(range(30, 40), *SHIFTED)
    assert "dated up to 10 h ahead of the clock" in output and "Sent 10 rows" in output and "sets aside" not in output
    readings, set_aside = heard()
    assert set_aside == 0 and np.diff(readings.times_ms).tolist() == [HOUR_MS] * 39


@pytest.mark.parametrize(
    ("first", "second", "hours", "advice"),
    [
        (["--history"], [], 30, "29 of 30 rows.*too far for limits.future_s.*--speed 1.*--history-until"),
        ([], [], 10, "9 of 10 rows.*--speed 1"),  # they could be a live source's, which must not be overtaken
        (["--history"], ["--history"], 10, "9 of 10 rows.*Instead.*in one replay"),
    ],
)
def test_a_shifted_replay_that_cannot_follow_sends_nothing(replay, heard, first, second, hours, advice):
    replay(range(30), *SHIFTED, *first)
    with pytest.raises(StreamAdError, match=f"nothing was sent: the scorer would set aside {advice}"):
        replay(range(30, 30 + hours), *SHIFTED, *second)
    assert len(heard()[0].times_ms) == 30


def test_one_replay_shifts_a_history_and_a_long_period_after_it(replay, heard):
    replay(range(100), *SHIFTED, "--history-until", "2026-03-02T09:00", "--timezone", "Europe/Berlin")
    readings, set_aside = heard()
    assert set_aside == 0 and np.diff(readings.times_ms).tolist() == [HOUR_MS] * 99
    assert np.repeat(readings.history, readings.counts).tolist() == [True] * 24 + [False] * 76


def test_rows_with_their_own_times_are_counted_as_the_scorer_counts_them(replay, heard):
    replay(range(10), "--history")
    assert "aside" not in replay(range(10, 20), "--speed", "max")
    output = replay([*range(15, 25), 24, 10**6], "--speed", "max")
    assert output.index("will set aside 5 of 12 rows") < output.index("Replaying")
    assert "pump up to 2026-03-02T03:00:00Z" in output
    assert "sets aside 1 row dated before 1970, or further ahead than limits.future_s, and 6 rows no newer" in output
    assert heard()[1] == 7


@pytest.mark.parametrize(
    ("flags", "message"),
    [(["soon"], "is not a time"), (["2026-01-01"], "does not part the rows"), (["1h", "--history"], "not both")],
)
def test_a_bad_end_of_history_is_named(replay, flags, message):
    with pytest.raises(StreamAdError, match=message):
        replay(range(3), "--history-until", *flags)


def test_the_newest_row_is_found_behind_ticks_junk_and_late_rows_unless_time_runs_out(monkeypatch):
    monkeypatch.setattr(newest, "FIRST_DEPTH", 2)
    broker, limits = MemoryBroker(partitions=1), Settings().limits
    history = replace(Readings.of_asset("pump", ["a"], [T, T + 5], [[1], [1]]), history=np.array([True]))
    others = [
        Readings.of_asset(asset, ["a"], [time], [[1]])
        for asset, time in [("pump", T + 1), ("pump", 2**50), ("fan", T + 9)]
    ]
    broker.send(reading_messages(Readings.join([history, *others]), limits))
    broker.send([Message(Topic.readings, None, Tick().encode(), 0), Message(Topic.readings, b"pump", b"junk")] * 20)

    search = NewestRowSearch(broker, ["pump", "new"], limits)
    assert search.run() and search.found == {"pump": NewestRow(T + 5, history=True)}
    monkeypatch.setattr(newest, "SEARCH_S", 0)
    assert not NewestRowSearch(broker, ["pump"], limits).run()
