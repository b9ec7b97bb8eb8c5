import sqlite3
import subprocess
import sys
import threading
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from stream_ad.errors import StreamAdError
from stream_ad.storage.periods import DAY_MS, HOUR_MS
from stream_ad.storage.sqlite import SqliteStore
from tests.storage.results import T0, chosen, scores, transition
from tests.storage.services import Clock, catch_up


def count(store, table):
    return store.file.select(f"SELECT count(*) FROM {table}")[0][0]


def test_rows_and_the_journal_stop_growing_and_the_newest_are_kept(tmp_path, monkeypatch):
    monkeypatch.setattr("stream_ad.storage.sqlite.MOST_TRANSITIONS", 200)
    monkeypatch.setattr("stream_ad.storage.sqlite_summariser.MOST_SUMMARIES", 12)
    sizes, clock = [], Clock()
    for hour in range(8):
        with closing(SqliteStore(tmp_path / "demo.db", max_rows=2000, clock=clock)) as store:
            seconds = range(hour * 3600, (hour + 1) * 3600, 2)
            store.write(chosen(scores(seconds)))
            store.write_transitions([transition(at, at) for at in seconds[::10]])
            catch_up(store, clock)
            kept = store.score_trend("pump", T0 + 6 * HOUR_MS, 2 * T0, 2 * T0).times_ms
            counts = [count(store, table) for table in ("score", "sensor", "alarm", "summary", "changed")]
        sizes.append((tmp_path / "demo.db").stat().st_size)
    assert kept == [T0 + second * 1000 for second in range(6 * 3600, 8 * 3600, 2)]  # whole hours of 2,000 rows or more
    assert counts == [3600, 3600, 200, 12, 0]
    assert sizes[-1] <= 1.1 * sizes[3]


def test_summaries_stand_in_for_deleted_rows_and_outlast_a_replay():
    clock, seconds = Clock(), np.arange(0, 3 * 86_400, 120)
    rows = scores(seconds, np.where(seconds == 7320, 9, 0.5), alarm=seconds == 7320, actual=(seconds % 7)[:, None])
    end_ms = T0 + 3 * DAY_MS - 1

    def answers(store):
        flow = store.sensor_trends("pump", ["flow"], T0, end_ms, 73)["flow"]
        whole = store.score_trend("pump", T0, end_ms, 73), store.time_in_status(T0, end_ms), store.sensor_names("pump")
        return *whole, flow.lowest, flow.highest, store.first_score_ms(0, end_ms)

    with closing(SqliteStore(":memory:", max_rows=100, clock=clock)) as store:
        store.write(chosen(rows))
        before = answers(store)
        assert count(store, "score") == len(seconds)
        catch_up(store, clock)
        assert count(store, "score") == 120
        assert answers(store) == before
        zoomed = store.score_trend("pump", T0 + 7_300_000, T0 + 7_400_000, 400)
        assert (zoomed.score, zoomed.alarm) == ([9], [True])
        assert store.paired_samples("pump", "flow", "current", T0, T0 + 2 * HOUR_MS, 99).x == [0, 3600 % 7, 7200 % 7]

        store.write(chosen(scores([7200], actual=7200 % 7), scores([7300], 11, actual=50)))
        for _ in ("before the hour is summarised again", "and after"):
            trend, in_status, _, _, highest, _ = answers(store)
            assert (trend.score[2], highest[2], in_status["pump"].without_rows_ms) == (11, 50, 0)
            assert trend.alarm == before[0].alarm
            catch_up(store, clock)


def test_an_hour_that_is_summarised_again_and_again_pushes_out_no_other(monkeypatch):
    monkeypatch.setattr("stream_ad.storage.sqlite_summariser.MOST_SUMMARIES", 12)
    with closing(SqliteStore(":memory:", clock=(clock := Clock()))) as store:
        for second in [0, *range(86_400, 86_410)]:
            store.write(chosen(scores([second])))
            catch_up(store, clock)
        assert len(store.score_trend("pump", 0, 2 * T0, 10**5).times_ms) == 2


def test_an_hour_that_is_written_to_while_it_is_summarised_stays_due(monkeypatch):
    with closing(SqliteStore(":memory:", clock=(clock := Clock()))) as store:
        store.write(chosen(scores([0])))
        means = store.tables.means
        monkeypatch.setattr(store.tables, "means", lambda *query: store.write(chosen(scores([1], 7))) or means(*query))
        catch_up(store, clock)
        assert store.score_trend("pump", 0, 2 * T0, 400).score == [7]


WRITE_FOR_EVER = """
import itertools, sys, threading
from stream_ad.storage.sqlite import SqliteStore
from tests.storage.results import chosen, scores
store = SqliteStore(sys.argv[1], max_rows=50, clock=itertools.count(0, 60_000).__next__)
for hour in itertools.count():
    store.write(chosen(scores(range(3600 * hour, 3600 * (hour + 1), 60), hour)))
    print(hour, flush=True)
    store.summarise(threading.Event())
"""


def test_all_that_was_written_outlasts_a_kill(tmp_path):
    with subprocess.Popen([sys.executable, "-c", WRITE_FOR_EVER, tmp_path / "plant.db"], stdout=subprocess.PIPE) as run:
        written = [int(run.stdout.readline()) for _ in range(30)]
        run.kill()
    with closing(SqliteStore(tmp_path / "plant.db", clock=(clock := Clock()))) as store:
        assert store.file.select("PRAGMA integrity_check") == [("ok",)]
        for _ in ("as it was left", "summarised"):
            assert store.score_trend("pump", T0, T0 + 30 * HOUR_MS - 1, 31).score == written
            catch_up(store, clock)


def test_a_file_of_the_first_format_is_still_read(tmp_path):
    with closing(sqlite3.connect(tmp_path / "old.db")) as database:
        database.executescript(Path(__file__).with_name("format-1.sql").read_text())
    with closing(SqliteStore(tmp_path / "old.db")) as store:
        assert store.score_trend("pump", T0, T0, 2).learners == {"t2": [0.5], "rcae": [0.25]}
        assert store.sensor_trends("pump", ["flow"], T0, T0, 2)["flow"].expected == [21]
        assert store.transitions(T0, T0, limit=9) == [transition(1)]
        assert store.descriptions("pump", T0) == {}
        whole = store.score_trend("pump", 0, 2 * T0, 400)
        store.summarise(threading.Event())
        assert (count(store, "changed"), count(store, "summary"), whole.score) == (0, 6, [0.5])
        assert store.score_trend("pump", 0, 2 * T0, 400) == whole


@pytest.mark.parametrize(
    ("script", "cause"),
    [("PRAGMA user_version = 3", "has format 3"), ("PRAGMA application_id = 7", "another program's")],
)
def test_a_newer_or_foreign_file_is_named_and_left_alone(tmp_path, script, cause):
    SqliteStore(tmp_path / "demo.db").close()
    with closing(sqlite3.connect(tmp_path / "demo.db")) as database:
        database.executescript(script)
    before = (tmp_path / "demo.db").read_bytes()
    with pytest.raises(StreamAdError, match=cause):
        SqliteStore(tmp_path / "demo.db")
    assert (tmp_path / "demo.db").read_bytes() == before


@pytest.mark.parametrize("name", ["notes.txt", "absent/demo.db"])
def test_a_path_that_cannot_be_used_is_named(tmp_path, name):
    (tmp_path / "notes.txt").write_text("not a database")
    with pytest.raises(StreamAdError, match=name):
        SqliteStore(tmp_path / name)
