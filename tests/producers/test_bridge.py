import json
import threading

import pytest
from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, TopicPartition

from producers import bridge
from producers.bridge import Bridge
from producers.history.topic import TopicReader
from producers.runtime import delivery
from producers.runtime.delivery import deliver_with_retries
from producers.simulator import Simulator
from stream_ad import Settings
from stream_ad.broker.kafka import KafkaBroker
from stream_ad.clock import now_ms
from stream_ad.time_span import TimeSpan
from tests.servers import wait_for

T = 1_772_352_000_000
SENSORS = ("flow", "amps", "rpm")


class Plant:
    """A topic in the United Manufacturing Hub's format, with a partition for each sensor."""

    def __init__(self, kafka, namespace):
        self.topic, self.source = f"{namespace}-plant", {"brokers": kafka.address, "prefix": namespace}
        self._connection = {"bootstrap_servers": kafka.address}

    def create(self):
        with KafkaAdminClient(**self._connection) as admin:
            admin.create_topics({self.topic: {"num_partitions": 3, "configs": {"retention.ms": "-1"}}})
            admin.wait_for_topics([self.topic], 60_000)

    def publish(self, seconds):
        producer = KafkaProducer(**self._connection, linger_ms=50)
        for partition, sensor in enumerate(SENSORS):
            for second in seconds:
                value = json.dumps({"value": second, "timestamp_ms": T + 1000 * second}).encode()
                key = f"umh.v1.acme.p7._historian.{sensor}".encode()
                producer.send(self.topic, value, key, partition=partition, timestamp_ms=T + 1000 * second)
        producer.close()

    def bridge(self, **options):
        return Bridge(topics=[self.topic], source=self.source, **options)

    def committed(self):
        with KafkaConsumer(**self._connection, group_id=f"{self.source['prefix']}.bridge") as consumer:
            return [consumer.committed(TopicPartition(self.topic, n), timeout_ms=60_000) for n in range(3)]


@pytest.fixture
def plant(kafka, namespace, monkeypatch):
    monkeypatch.setattr(bridge, "DISCOVER_S", 0.5)
    return Plant(kafka, namespace)


def rows(seconds):
    return [("acme.p7", T + 1000 * second, dict.fromkeys(SENSORS, second)) for second in seconds]


def test_a_backlog_spread_over_partitions_gives_whole_rows_keyed_by_asset(plant, feed):
    plant.create()
    plant.publish(range(15_000))  # more than a poll or a fetch brings
    live = feed(plant.bridge(start="oldest"), aligner={"wait_s": 20})
    wait_for(lambda: plant.committed() != [None] * 3 and len(live.rows) >= 15_000 - 21)
    assert live.stop().rows == rows(range(15_000))
    assert {message.key for message in live.messages} == {b"acme.p7"}


def test_a_topic_that_is_created_again_is_read_from_its_start(plant, feed, caplog):
    plant.create()
    plant.publish(range(5))
    live = feed(plant.bridge(start="oldest"), aligner={"wait_s": 20})
    wait_for(lambda: plant.committed() != [None] * 3)
    with KafkaAdminClient(bootstrap_servers=plant.source["brokers"]) as admin:
        admin.delete_topics([plant.topic])
        wait_for(lambda: plant.topic not in admin.list_topics())
    plant.create()
    wait_for(lambda: "TOPIC RECREATED" in caplog.text)
    plant.publish(range(100, 140))
    wait_for(lambda: rows([110])[0] in live.rows)
    assert live.stop().rows[-40:] == rows(range(100, 140))


def test_offsets_wait_for_their_rows_and_a_new_run_resumes_from_them(plant, feed, caplog):
    plant.create()
    plant.publish(range(5))
    tried = threading.Event()

    def crash(messages):
        if messages:
            tried.set()
            raise RuntimeError("killed before the rows were safe")

    crashed = feed(plant.bridge(), crash, aligner={"wait_s": 3})
    wait_for(lambda: "reading 3 partitions" in caplog.text)
    plant.publish(range(5, 7))
    assert crashed.ended().error and tried.is_set()
    assert plant.committed() == [5, 5, 5]

    rehearsal = feed(plant.bridge(start="oldest").for_dry_run(), aligner={"wait_s": 3})
    wait_for(lambda: rehearsal.rows == rows(range(7)))
    rehearsal.stop()
    assert plant.committed() == [5, 5, 5]

    live = feed(plant.bridge(), aligner={"wait_s": 3})
    wait_for(lambda: plant.committed() == [7, 7, 7])
    assert live.rows == rows(range(5, 7))


def test_it_waits_for_its_topic_and_outlasts_a_restart_of_kafka(plant, feed, kafka, caplog):
    live = feed(plant.bridge(), aligner={"wait_s": 3})
    wait_for(lambda: "waiting for topics" in caplog.text)
    plant.create()
    plant.publish(range(3))
    wait_for(lambda: plant.committed() == [3, 3, 3])
    kafka.stop()
    wait_for(lambda: f"Kafka at {kafka.address}" in caplog.text)
    kafka.start()
    plant.publish(range(3, 6))
    wait_for(lambda: len(live.rows) >= 6)
    assert live.rows == rows(range(6))


def test_rows_that_are_produced_while_kafka_is_down_arrive_afterwards(kafka, kafka_table, feed, caplog, monkeypatch):
    monkeypatch.setattr(delivery, "ATTEMPT_S", 3)
    settings, times = Settings(kafka=kafka_table), set()

    def heard_past(time_ms):
        times.update(time for window in reader.poll() for time in window.times_ms)
        return max(times, default=0) > time_ms

    with KafkaBroker(settings) as broker, TopicReader(broker, TimeSpan(), settings.limits) as reader:
        live = feed(Simulator(assets=1, history_rows=0, period_s=0.05), deliver_with_retries(broker, threading.Event()))
        wait_for(lambda: heard_past(0))
        kafka.stop(kill=True)
        wait_for(lambda: "trying again" in caplog.text)
        kafka.start()
        back_ms = now_ms()
        wait_for(lambda: heard_past(back_ms))
        assert live.stop().error is None
    assert sorted(times) == list(range(min(times), max(times) + 1, 50))
