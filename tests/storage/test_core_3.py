"""The limits of InfluxDB 3 Core, against a stand-in. A month of results must read as it does from SQLite."""

from contextlib import closing

import numpy as np
import pytest

from consumers.writer import GROUP, Writer
from stream_ad.broker import Topic
from stream_ad.broker.memory import MemoryBroker
from stream_ad.cli.checks.influx import check_influx
from stream_ad.cli.sources import parse_sources
from stream_ad.results import Status
from stream_ad.settings import Settings
from stream_ad.storage.influx import InfluxStore
from stream_ad.storage.influx_server import InfluxServer
from stream_ad.storage.line_protocol import sensor_lines
from stream_ad.storage.paging import newest_first, oldest_first
from stream_ad.storage.periods import Period
from stream_ad.storage.request_size import LARGEST_BYTES, RequestSize
from stream_ad.storage.sqlite import SqliteStore
from stream_ad.storage.store import (
    LATEST_MS,
    AssetDescription,
    ChosenResults,
    SensorDescription,
    StoreUnavailable,
)
from tests.console.staged import staged
from tests.servers import wait_for
from tests.storage.core_3 import BODY_BYTES
from tests.storage.results import T0, scores, transition
from tests.storage.services import journal, publish, serving

DAY_MS = 86_400_000
END = T0 + 30 * DAY_MS


@pytest.fixture
def store(core_3_settings):
    with closing(InfluxStore(core_3_settings)) as store:
        yield store


def a_month():
    """A row in each ten minutes. The pump's gateway sent a week late, and the belt stopped on the second day."""
    seconds = np.arange(0, 30 * 86_400, 600)
    values = np.random.default_rng(0).integers(0, 64, (len(seconds), 2)) / 4
    status = np.where((seconds > 10 * 86_400) & (seconds < 17 * 86_400), Status.late, Status.watching)
    pump = scores(seconds, values[:, 0], alarm=values[:, 0] > 15, actual=values, expected=values + 1, status=status)
    pump.expected[status == Status.late] = np.nan
    belt = scores(seconds[:200], assets=["belt"])
    transitions = [transition(number + 1, int(second)) for number, second in enumerate(seconds[::3])]
    flow = {"flow": SensorDescription(unit="m³/h")}
    descriptions = [AssetDescription("pump", T0 + 1000 * int(second), flow) for second in seconds[::6]]
    return ChosenResults(transitions, [AssetDescription("belt", T0, flow), *descriptions], [pump, belt], [pump, belt])


def test_every_question_about_a_month_is_answered_as_by_sqlite(store, core_3):
    questions = [
        lambda store: store.score_trend("pump", T0, END, 400),
        lambda store: store.score_trend("pump", T0, END, 3),
        lambda store: store.sensor_names("pump", END - DAY_MS, END),
        lambda store: store.sensor_names("belt", T0, END),
        lambda store: store.descriptions("pump", LATEST_MS),
        lambda store: store.descriptions("belt", END),
        lambda store: store.latest_scores(),
        lambda store: store.latest_scores("belt"),
        lambda store: store.last_values("pump", LATEST_MS),
        lambda store: store.last_values("belt", LATEST_MS),
        lambda store: store.first_score_ms(0, END),
        lambda store: store.transitions(0, LATEST_MS, limit=700),
        lambda store: store.transitions(0, LATEST_MS, asset="pump", limit=10_000),
    ]
    with closing(SqliteStore(":memory:")) as sqlite:
        assert store.write(a_month()) == sqlite.write(a_month()) == []
        for question in questions:
            core_3.refused.clear()
            assert question(store) == question(sqlite)
            assert core_3.refused
        for points in (3, 400):
            paged, whole = (
                each.sensor_trends("pump", ["flow", "current"], T0, END, points) for each in (store, sqlite)
            )
            for sensor, trend in whole.items():
                for name, column in vars(trend).items():
                    assert getattr(paged[sensor], name) == pytest.approx(column, abs=1e-12)
    assert all("time >=" in statement for statement in core_3.queries)


def test_the_consoles_pages_and_a_replay_read_a_month(store, core_3, core_3_settings):
    store.write(a_month())
    with staged(store=store) as stage:
        trends = stage.get("trends", asset="pump", span_ms=30 * DAY_MS)
        assert [len(each["trend"]["actual"]) for each in trends["sensors"]] == [360, 360]  # of two hours each
        history = stage.get("history", limit=1000)
        assert (len(history["entries"]), history["gap"]) == (1000, None)
        assert stage.get("load", hours=90 * 24)["gap"] is None
        assert stage.client.get("/api/history.csv").text.count("\n") == 1 + 30 * 48

    core_3.refused.clear()
    (source,) = parse_sources(["influx:sensor"], Settings(influx=core_3_settings), None, None)
    assert len({time_ms for readings in source for time_ms in readings.times_ms.tolist()}) == 23 * 144 + 1
    assert core_3.refused


def test_the_stand_in_looks_back_a_day_for_tags_unless_it_is_given_a_period(store, core_3_settings):
    with closing(InfluxServer(core_3_settings)) as server:
        server.write(sensor_lines(scores([-(10**8)])))
        assert server.query("SHOW TAG VALUES FROM sensor WITH KEY = sensor") == []
    assert store.sensor_names("pump") == ["current", "flow"]


def test_a_limit_that_no_page_can_meet_is_named(store, core_3):
    store.write_scores([scores([0])])
    core_3.file_limit = 0
    with pytest.raises(StoreUnavailable, match="raise its --query-file-limit"):
        store.latest_scores()


@pytest.mark.parametrize("pages", [oldest_first, newest_first])
def test_a_server_with_no_such_limit_is_asked_once(pages):
    assert list(pages(lambda period: period, Period())) == [Period()]


def test_check_proves_a_write_and_a_read(core_3_settings):
    assert check_influx(Settings(influx=core_3_settings)).endswith("and lets them be read")


def test_requests_are_large_and_within_the_body_limit(store, core_3):
    assets = [f"{'ü' * 40}-{number}" for number in range(100)]
    assert store.write_scores([scores(range(600), assets=assets)]) == []
    assert core_3.flushes == 2
    assert 0.7 * BODY_BYTES < core_3.largest_body < BODY_BYTES


def test_the_writer_waits_for_one_flush_whatever_a_poll_holds(store, core_3):
    broker = MemoryBroker()
    publish(broker, *(scores([second]) for second in range(1500)), scores([-60], status=Status.late))
    journal(broker, transition(1))
    with serving(Writer(broker, store, Settings())):
        wait_for(lambda: broker.groups[GROUP].committed == broker.ends(Topic.scores) | broker.ends(Topic.alarms))
    assert core_3.flushes == 1


def test_requests_shrink_after_failures_and_grow_again():
    now_s = 0
    size = RequestSize(lambda: now_s)
    size.note_failure(1000)
    sizes = [size.most_bytes]
    for _ in range(5):
        size.note_failure(size.most_bytes)
        sizes.append(size.most_bytes)
    for minutes in (1, 2, 1000):
        now_s = 60 * minutes
        sizes.append(size.most_bytes)
    assert [LARGEST_BYTES // each for each in sizes] == [1, 2, 4, 8, 16, 16, 8, 4, 1]
