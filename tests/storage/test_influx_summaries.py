"""Summaries in InfluxDB, which has no transactions, and data that an earlier release or SQLite has stored."""

import threading
from contextlib import closing
from dataclasses import replace

import httpx
import numpy as np
import pytest
from typer.testing import CliRunner

from consumers.writer import Writer
from stream_ad.broker.memory import MemoryBroker
from stream_ad.cli import build_app
from stream_ad.clock import now_ms
from stream_ad.results import HealthReview, SensorHealth, Status
from stream_ad.retrying import Stopped
from stream_ad.settings import Settings
from stream_ad.storage.copying import copy_history
from stream_ad.storage.influx import InfluxStore
from stream_ad.storage.influx_server import InfluxServer
from stream_ad.storage.line_protocol import score_lines, sensor_lines
from stream_ad.storage.periods import DAY_MS, HOUR_MS, Period
from stream_ad.storage.sqlite import SqliteStore
from stream_ad.storage.store import AssetDescription, SensorDescription, StoreUnavailable
from tests.servers import wait_for
from tests.storage.results import T0, chosen, scores, transition
from tests.storage.services import Clock, catch_up, publish, serving
from tests.storage.test_summaries import DAY_S, NAN, YEAR, long_trends, rows_read, three_days


@pytest.fixture
def clock():
    return Clock(T0 + 5 * DAY_MS)


@pytest.fixture
def server(influx_settings):
    with closing(InfluxServer(influx_settings)) as server:
        yield server


@pytest.fixture
def store(influx_settings, clock):
    with closing(InfluxStore(influx_settings, clock)) as store:
        store.prepare()
        yield store


def as_the_release_wrote(server, rows):
    assert server.write([*score_lines(rows), *sensor_lines(rows)]) == []


def test_what_the_release_stored_shows_whole_at_every_step_of_its_summarising(store, server, monkeypatch):
    as_the_release_wrote(server, three_days())
    as_the_release_wrote(server, scores([-200 * DAY_S, 60 * DAY_S], 7))
    whole = store.score_trend("pump", *YEAR)
    assert len(whole.times_ms) == 6
    (stop := threading.Event()).set()
    with pytest.raises(Stopped):
        store.summarise(stop)
    while store.summarise(threading.Event()):
        assert store.score_trend("pump", *YEAR) == whole
    lengths_ms = rows_read(store, monkeypatch)
    assert store.score_trend("pump", *YEAR) == whole
    assert max(lengths_ms) < HOUR_MS


def test_the_present_is_summarised_before_the_past_and_gently(store, server, clock):
    class NotedRests(threading.Event):
        def wait(self, timeout=None):
            rests_s.append(timeout)
            return False

    rests_s = []
    as_the_release_wrote(server, scores([-2 * DAY_S, -DAY_S]))
    store.summarise(threading.Event())
    for hour in range(3):
        store.write_scores([scores([5 * DAY_S + 3600 * hour])])
        clock.time_ms += HOUR_MS
    clock.time_ms += HOUR_MS
    before_ms = store.tables.unsummarised("pump").before_ms
    assert store.summarise(NotedRests(), gently=True)
    assert store.tables.unsummarised("pump").before_ms == before_ms
    assert min(rests_s) > 0
    catch_up(store, clock)
    assert store.tables.unsummarised("pump").before_ms == 0


def test_a_retention_policy_that_refuses_old_summaries_stops_nothing(influx_settings, server):
    clock = Clock()
    with closing(InfluxStore(influx_settings, clock)) as store:
        store.prepare()
        as_the_release_wrote(server, scores([(clock() - age_ms - T0) // 1000 for age_ms in (2 * DAY_MS, DAY_MS)]))
        name = influx_settings.database
        policy = f"ALTER RETENTION POLICY autogen ON {name} DURATION 1h SHARD DURATION 1h"
        httpx.post(f"{influx_settings.url}/query", params={"q": policy}, trust_env=False).raise_for_status()
        catch_up(store, clock)
        assert store.tables.unsummarised("pump").before_ms == 0
        assert server.query("SELECT record FROM day_summary") == []


def test_a_write_that_outlasts_its_promise_is_summarised_too(store, influx_settings, clock, monkeypatch):
    def slow_lines():
        yield from score_lines(scores([0, 1]))
        catch_up(store, clock)
        yield from score_lines(scores([2], 4))

    monkeypatch.setattr("stream_ad.storage.request_size.LARGEST_BYTES", 1)  # a request for each line
    catch_up(store, clock)
    with closing(InfluxStore(influx_settings, clock)) as writer:
        writer.write_lines(slow_lines(), {T0: {"pump"}})
    for _ in range(2):
        assert store.score_trend("pump", *YEAR).score == [4]
        catch_up(store, clock)


def test_a_live_asset_costs_one_note_and_one_summary_an_hour(store, server, clock):
    catch_up(store, clock, after_ms=0)
    for minute in range(0, 130, 5):
        store.write_scores([scores([5 * DAY_S + 60 * minute])])
        catch_up(store, clock, after_ms=300_000)
    counts = (server.query(f"SELECT count(*) FROM {name}")[0]["values"][0][1] for name in ("changed", "hour_summary"))
    assert list(counts) == [3, 2]


def test_a_summary_that_is_made_again_is_a_point_of_its_own(store, server, clock):
    catch_up(store, clock)
    for score in (5, 2):
        store.write_scores([scores([0], score)])
        catch_up(store, clock)
    assert len(server.query("SELECT record FROM day_summary")[0]["values"]) == 2  # InfluxDB 3 may keep either of two
    assert store.score_trend("pump", *YEAR).score == [2]


def test_summaries_that_are_refused_hide_no_rows(store, server, clock):
    server.write([f"hour_summary,asset=foreign record=1 {T0}000000"])
    store.write_scores([scores([0])])
    with pytest.raises(StoreUnavailable, match="refused summaries"):
        catch_up(store, clock)
    assert store.score_trend("pump", *YEAR).score == [0.5]


def test_influxdb_3_reads_a_year_in_few_queries(core_3, core_3_settings, clock):
    with closing(InfluxStore(core_3_settings, clock)) as store:
        store.write(chosen(three_days()))
        catch_up(store, clock)
        core_3.file_limit = 30  # a tenth of what the rows have
        core_3.queries.clear()
        assert store.sensor_names("pump", *YEAR[:2]) == ["current", "flow"]
        assert len(store.score_trend("pump", *YEAR).times_ms) == 4
        assert len(store.sensor_trends("pump", ["flow"], *YEAR)["flow"].times_ms) == 4
    assert len(core_3.refused) == 1  # the search for names in all times
    assert len(core_3.queries) < 40


def test_the_writer_summarises_by_itself_and_writes_on_if_it_cannot(store, monkeypatch, caplog):
    def refuse(_, gently):
        raise StoreUnavailable("the token may not read")

    monkeypatch.setattr("consumers.summarising.PAUSE_S", 0.01)
    store.summarise = refuse
    with serving(Writer(broker := MemoryBroker(), store, Settings())):
        wait_for(lambda: "may not read" in caplog.text, 20)
        publish(broker, scores([0]))
        wait_for(store.latest_scores, 20)
        del store.summarise
        wait_for(lambda: list(store.tables.summaries("score", DAY_MS, "pump", None, Period())), 20)
    assert caplog.text.count("may not read") == 1


def test_the_command_summarises_and_takes_in_rows_that_were_written_unnoted(server, influx_settings, monkeypatch):
    monkeypatch.setenv("STREAM_AD_INFLUX__DATABASE", influx_settings.database)
    with closing(InfluxStore(influx_settings)) as store:
        for score, flags in ((2, []), (6, ["--again"])):
            as_the_release_wrote(server, scores([score], score))
            result = CliRunner().invoke(build_app(), ["summarise", "--influx-url", influx_settings.url, *flags])
            assert "up to date" in result.output
            assert store.score_trend("pump", *YEAR).score == [score]


def test_a_file_is_copied_with_the_summaries_of_its_deleted_rows(store, clock):
    late = scores([4 * DAY_S], NAN, status=Status.late, actual=7, expected=NAN)
    awkward = scores([3 * DAY_S], assets=['6" a,b'], sensors=['x="y\\', ""])
    review = HealthReview("pump", T0, 1, False, {"flow": SensorHealth(1, 2, 3, 4, None, None)})
    described = AssetDescription("pump", T0, {"flow": SensorDescription(unit="m³/h")})
    others = {"transitions": [transition(1)], "descriptions": [described], "reviews": [review]}

    def answers(store):
        journal = store.transitions(*YEAR[:2], limit=9), store.descriptions("pump", T0), store.health.latest(0)
        spread = store.health.history(["pump"], 0, T0)["pump"]["flow"].spread.tolist()
        band = np.round(store.sensor_trends("pump", ["flow"], *YEAR)["flow"].tolerance[:4], 6).tolist()
        return long_trends(store), journal, spread, band, store.latest_scores(), store.last_values('6" a,b', YEAR[1])

    clock.time_ms = now_ms()
    with closing(SqliteStore(":memory:", max_rows=200, clock=clock)) as source:
        source.write(replace(chosen(three_days(), late, awkward), **others))
        catch_up(source, clock)
        assert copy_history(source, store) == []
        catch_up(store, clock)
        assert answers(store) == answers(source)
