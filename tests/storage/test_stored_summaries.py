"""The samples of summaries. In both, two hours have only their summaries, and a third has only its row."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from stream_ad.errors import StreamAdError
from stream_ad.results import Status
from stream_ad.storage.influx import InfluxStore
from stream_ad.storage.periods import DAY_MS, HOUR_MS, MINUTE_MS
from stream_ad.storage.sqlite import SqliteStore
from stream_ad.storage.store import TimeInStatus
from stream_ad.storage.summaries.records import ScoreSummary, StoredSummary, decode
from tests.storage.results import T0

HERE = Path(__file__).parent


@pytest.fixture(params=["format-2.sql", "summaries-1.lines"])
def store(request, tmp_path):
    sample = (HERE / request.param).read_text()
    if request.param.endswith(".sql"):
        with closing(sqlite3.connect(tmp_path / "old.db")) as database:
            database.executescript(sample)
        store = SqliteStore(tmp_path / "old.db")
    else:
        store = InfluxStore(request.getfixturevalue("influx_settings"), clock=lambda: T0 + 6 * DAY_MS)
        assert store.write_lines(sample.splitlines(), {}) == []
    with closing(store):
        yield store


def test_the_sample_is_read(store):
    month = T0 - 20 * DAY_MS, T0 + 4 * DAY_MS
    trend = store.score_trend("pump", *month, 1000)
    assert (trend.score, trend.alarm) == ([3, 0.25, 0.75], [True, False, False])
    flow = store.sensor_trends("pump", ["flow"], *month, 1000)["flow"]
    assert (flow.actual, flow.highest, flow.residual, flow.tolerance) == (
        [23, 22, 20],
        [30, 22, 20],
        [2, 1, -1],
        [3] * 3,
    )
    pairs = store.paired_samples("pump", "flow", "flow", *month, 9)
    assert (pairs.x, pairs.healthy) == ([20, 22, 20], [True] * 3)
    half_an_hour = store.time_in_status(T0 + 10 * MINUTE_MS, T0 + 40 * MINUTE_MS - 1)
    assert half_an_hour == {"pump": TimeInStatus({Status.watching: HOUR_MS // 2}, 10 * MINUTE_MS, 0)}


def test_a_summary_of_a_later_format_is_refused():
    with pytest.raises(StreamAdError, match="later format"):
        decode(StoredSummary("score", HOUR_MS, "pump", "", T0, "[2,0.5,false,1,{}]"), ScoreSummary)
