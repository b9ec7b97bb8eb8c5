import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from stream_ad.errors import StreamAdError
from stream_ad.storage.sqlite import SqliteStore
from tests.storage.results import T0, scores, transition


def test_the_file_stops_growing_and_keeps_the_newest_rows(tmp_path):
    sizes = []
    for day in range(6):
        with closing(SqliteStore(tmp_path / "demo.db", max_rows=2000)) as store:
            for start in range(day * 3000, (day + 1) * 3000, 100):
                store.write_scores([scores(range(start, start + 100))])
                store.write_sensors([scores(range(start, start + 100))])
                store.write_transitions([transition(at, at) for at in range(start, start + 100)])
            kept = store.score_trend("pump", 0, 2 * T0, 2 * T0).times_ms
        sizes.append((tmp_path / "demo.db").stat().st_size)
    assert kept == [T0 + second * 1000 for second in range(16_000, 18_000)]
    assert sizes[-1] <= 1.1 * sizes[1]


def test_a_file_of_the_first_format_is_still_read(tmp_path):
    with closing(sqlite3.connect(tmp_path / "old.db")) as database:
        database.executescript(Path(__file__).with_name("format-1.sql").read_text())
    with closing(SqliteStore(tmp_path / "old.db")) as store:
        assert store.score_trend("pump", T0, T0, 2).learners == {"t2": [0.5], "rcae": [0.25]}
        assert store.sensor_trends("pump", ["flow"], T0, T0, 2)["flow"].expected == [21]
        assert store.transitions(T0, T0, limit=9) == [transition(1)]
        assert store.descriptions("pump", T0) == {}


@pytest.mark.parametrize(
    ("script", "cause"),
    [("PRAGMA user_version = 2", "has format 2"), ("PRAGMA application_id = 7", "another program's")],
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
