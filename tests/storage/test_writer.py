import threading
from contextlib import closing

import numpy as np
import pytest

from consumers.describing import DescriptionChanges
from consumers.writer import GROUP, Writer
from stream_ad import Monitor, Readings
from stream_ad.broker import Message, Topic
from stream_ad.broker.in_process import InProcessConsumer
from stream_ad.broker.kafka import KafkaBroker
from stream_ad.broker.memory import MemoryBroker
from stream_ad.results import Status
from stream_ad.settings import Settings
from stream_ad.settings.sensors import SensorSettings
from stream_ad.storage.influx import InfluxStore
from stream_ad.storage.influx_server import InfluxServer
from stream_ad.storage.sqlite import SqliteStore
from stream_ad.storage.store import SensorDescription
from tests.servers import wait_for
from tests.storage.results import T0, scores, transition
from tests.storage.services import journal, publish, serving

END = T0 + 10**7


@pytest.fixture
def sqlite():
    with closing(SqliteStore(":memory:")) as store:
        yield store


def stored_seconds(store, asset="pump"):
    return [(at - T0) // 1000 for at in store.score_trend(asset, T0, END, 10**8).times_ms]


def sensor_seconds(store):
    return [(at - T0) // 1000 for at in store.sensor_trends("pump", ["flow"], T0, END, 10**8)["flow"].times_ms]


def test_nothing_is_lost_when_influxdb_is_down_and_the_writer_is_stopped(influx, influx_settings, kafka_table, caplog):
    settings = Settings(kafka=kafka_table)
    with KafkaBroker(settings) as broker, closing(InfluxStore(influx_settings)) as store:
        store.prepare()
        with serving(Writer(broker, store, settings)) as writer:
            publish(broker, scores(range(400)))
            wait_for(lambda: writer.ready and sensor_seconds(store) == list(range(0, 400, 30)))
            influx.stop()
            publish(broker, scores(range(400, 450), alarm=True))
            journal(broker, transition(1, 400))
            wait_for(lambda: "cannot reach InfluxDB" in caplog.text)
            assert not writer.ready

        caplog.clear()
        with serving(Writer(broker, store, settings)) as writer:
            wait_for(lambda: "cannot reach InfluxDB" in caplog.text)
            publish(broker, scores(range(450, 500)))
            influx.start()
            wait_for(lambda: sensor_seconds(store)[-1] == 499 and store.transitions(0, END, limit=9) and writer.ready)
        assert stored_seconds(store) == list(range(500))
        assert sensor_seconds(store) == [0, 30, 60, 90, *range(100, 500)]  # the first writer held those before 400
        assert store.transitions(0, END, limit=9) == [transition(1, 400)]
        assert caplog.text.count("cannot reach InfluxDB") == 1


def test_an_offset_is_committed_only_after_its_points_are_stored(sqlite):
    broker, writing, proceed = MemoryBroker(), threading.Event(), threading.Event()
    write = sqlite.write
    sqlite.write = lambda chosen: (writing.set(), proceed.wait(), write(chosen))[-1]
    publish(broker, scores([0]))
    with serving(Writer(broker, sqlite, Settings())):
        assert writing.wait(60)
        committed_meanwhile = dict(broker.groups[GROUP].committed)
        proceed.set()
        wait_for(lambda: broker.groups[GROUP].committed == broker.ends(Topic.scores))
    assert committed_meanwhile == {}


def test_a_backlog_that_comes_in_many_polls_is_written_in_few_large_parts(sqlite, monkeypatch):
    broker, written = MemoryBroker(), []
    take = InProcessConsumer._take
    monkeypatch.setattr(InProcessConsumer, "_take", lambda consumer, _: take(consumer, 1))  # a message a poll
    sqlite.write = lambda chosen: written.append(sum(len(batch.owner) for batch in chosen.scores)) or []
    publish(broker, *(scores(range(start, start + 10_000)) for start in range(0, 150_000, 10_000)))
    with serving(Writer(broker, sqlite, Settings())):
        wait_for(lambda: broker.groups[GROUP].committed == broker.ends(Topic.scores))
    assert written == [110_000, 40_000]


def test_a_writer_that_takes_over_stores_the_rows_before_an_alarm(sqlite):
    broker, settings = MemoryBroker(), Settings(writer={"around_alarm_s": 10})
    publish(broker, *(scores([at]) for at in range(50)))
    with serving(Writer(broker, sqlite, settings)):
        wait_for(lambda: len(stored_seconds(sqlite)) == 50)
    publish(broker, scores([50], alarm=True), scores(range(51, 70)))
    with serving(Writer(broker, sqlite, settings)):
        wait_for(lambda: len(stored_seconds(sqlite)) == 70)
    assert sensor_seconds(sqlite) == [0, 30, *range(40, 61)]


def test_a_backfill_is_stored_between_live_rows_and_changes_nothing_of_theirs(sqlite):
    broker, described = MemoryBroker(), {"flow": SensorSettings(unit="m³/h")}
    publish(broker, scores(range(60)))
    for second in range(7200, 7260):  # the gateway sends two minutes of its backlog with each live row
        backlog = np.arange(120) + 120 * (second - 7200)
        publish(broker, scores([second]), scores(backlog, status=Status.late, actual=7, described=described))
    with serving(Writer(broker, sqlite, Settings())):
        wait_for(lambda: broker.groups[GROUP].committed == broker.ends(Topic.scores))
    assert stored_seconds(sqlite) == [*range(60), *range(7200, 7260)]
    assert sensor_seconds(sqlite) == [0, 30, *range(90, 7170, 30), 7200, 7230]
    assert sqlite.sensor_trends("pump", ["flow"], T0, END, 10**8)["flow"].actual == [20, 20, *[7] * 236, 20, 20]
    assert sqlite.descriptions("pump", END) == {}


def test_what_the_monitor_makes_of_a_backfill_and_a_retry_is_stored(sqlite):
    broker, monitor = MemoryBroker(), Monitor(Settings(monitor={"warmup": 100, "learners": ["t2"]}))
    values = np.random.default_rng(0).normal(30, 1, (3700, 2))
    for seconds in (range(300), range(3600, 3700), range(250, 3600)):
        readings = Readings.of_asset("pump", ["flow", "oil"], T0 + 1000 * np.array(seconds), values[seconds])
        publish(broker, *monitor.process(readings).scores)
    with serving(Writer(broker, sqlite, Settings())):
        wait_for(lambda: broker.groups[GROUP].committed == broker.ends(Topic.scores))
    flow = sqlite.sensor_trends("pump", ["flow"], T0, END, 10**8)["flow"]
    seconds = [*range(0, 300, 30), *range(330, 3570, 30), *range(3600, 3700, 30)]
    assert (sensor_seconds(sqlite), flow.actual) == (seconds, values[seconds, 0].tolist())
    assert [at for at, expected in zip(seconds, flow.expected, strict=True) if expected and at < 3600] == [
        *range(120, 300, 30)
    ]
    assert stored_seconds(sqlite) == [*range(300), *range(3600, 3700)]


@pytest.mark.parametrize("jump_s", [-7200, -(10**8)])
def test_the_writer_goes_on_storing_after_a_clock_is_set_back(sqlite, jump_s):
    broker = MemoryBroker()
    publish(broker, scores(range(100), alarm=np.arange(100) == 50), scores(range(jump_s, jump_s + 100)))
    with serving(Writer(broker, sqlite, Settings(writer={"around_alarm_s": 5, "sensor_interval_s": 20}))):
        wait_for(lambda: broker.groups[GROUP].committed == broker.ends(Topic.scores))
    after = T0 + 1000 * jump_s, T0 + 1000 * (jump_s + 99), 10**6
    assert len(sqlite.score_trend("pump", *after).times_ms) == 100
    assert len(sqlite.sensor_trends("pump", ["flow"], *after)["flow"].times_ms) == 5


def test_a_damaged_message_costs_no_other(sqlite, caplog):
    broker = MemoryBroker()
    broker.send([Message(topic, b"pump", value) for topic in (Topic.scores, Topic.alarms) for value in (b"{", None)])
    publish(broker, scores([0]))
    journal(broker, transition(1))
    with serving(Writer(broker, sqlite, Settings())):
        wait_for(lambda: stored_seconds(sqlite) and sqlite.transitions(0, END, limit=9))
    assert "skipped offset 0 of scores" in caplog.text
    assert "skipped offset 1 of alarms" in caplog.text


def test_a_point_that_is_never_valid_is_logged_and_passed(influx_settings, caplog):
    with closing(InfluxServer(influx_settings)) as server:
        server.write([f'sensor,asset=foreign,sensor=x actual="text" {T0}000000'])
    broker = MemoryBroker()
    publish(broker, scores([0]))
    with closing(InfluxStore(influx_settings)) as store, serving(Writer(broker, store, Settings())):
        wait_for(lambda: broker.groups[GROUP].committed == broker.ends(Topic.scores))
        assert stored_seconds(store) == [0]
    assert "refused 2 points for good" in caplog.text


def test_descriptions_are_stored_when_they_change_and_once_an_hour():
    at_90, at_95 = ({"flow": SensorSettings(high=high)} for high in (90, 95))
    story = {0: at_90, 10: at_90, 20: at_95, 3599: at_95, 3600: at_95, 3610: {}, 9000: {}}
    changes = DescriptionChanges()
    chosen = [each for at, sensors in story.items() for each in changes.choose(scores([at], described=sensors))]
    assert [(each.time_ms - T0) // 1000 for each in chosen] == [0, 20, 3600, 3610]


def test_a_limit_that_was_taken_out_while_no_writer_ran_ends_in_the_store(sqlite):
    broker = MemoryBroker()
    described = {"flow": SensorSettings(unit="m³/h", high=90), "current": SensorSettings(least_change=1)}
    for second, sensors in enumerate([described, {}]):
        publish(broker, scores([second], described=sensors))
        with serving(Writer(broker, sqlite, Settings())):
            wait_for(lambda: broker.groups[GROUP].committed == broker.ends(Topic.scores))
    assert sqlite.descriptions("pump", T0) == {"flow": SensorDescription(unit="m³/h", high=90)}
    assert sqlite.descriptions("pump", END) == {}


@pytest.mark.parametrize("reading", [91, 9])
def test_the_rows_around_a_reading_beyond_its_limit_are_all_stored(sqlite, reading):
    broker, described = MemoryBroker(), {"current": SensorSettings(low=10, high=90)}
    for second in range(70):
        publish(broker, scores([second], actual=[99, reading if second == 45 else 90], described=described))
    with serving(Writer(broker, sqlite, Settings(writer={"around_alarm_s": 2}))):
        wait_for(lambda: broker.groups[GROUP].committed == broker.ends(Topic.scores))
    assert sensor_seconds(sqlite) == [0, 30, 43, 44, 45, 46, 47, 60]
