"""The bridge, on a topic into which a broker or a connector copies Sparkplug messages."""

from kafka import KafkaProducer

from producers.sparkplug.sequence import Sequence
from tests.producers.sparkplug.messages import PUMP, TAHU, T, metric, payload, topic
from tests.producers.test_bridge import Plant
from tests.servers import wait_for


def test_records_whose_keys_are_sparkplug_topics_are_read_in_their_nodes_order(kafka, namespace, feed):
    plant = Plant(kafka, namespace)
    plant.create()
    producer = KafkaProducer(bootstrap_servers=kafka.address)
    sent = [("NBIRTH", "node_birth"), ("DDATA", "pump_flow"), ("DBIRTH", "pump_birth"), ("DDATA", "pump_cold")]
    for order, (kind, name) in enumerate(sent):
        producer.send(plant.topic, TAHU[name], topic(kind).encode(), partition=order % 3, timestamp_ms=T + order)
    producer.close()
    live = feed(plant.bridge(start="oldest"))
    wait_for(lambda: -40 in live.values(PUMP, "Inlet/Temperature"))
    assert live.values(PUMP, "Flow")[:3] == [32.1, 33.5, 33.5]


def test_a_record_that_waits_for_an_earlier_one_at_a_stop_is_not_committed(kafka, namespace, feed, monkeypatch):
    plant = Plant(kafka, namespace)
    plant.create()
    producer = KafkaProducer(bootstrap_servers=kafka.address)
    for seq in (1, 3):
        producer.send(plant.topic, payload(seq, seq, metric("flow", seq)), topic("DDATA").encode(), partition=0)
    producer.send(plant.topic, b'{"rpm": 900}', b"fan", partition=0)
    producer.close()
    monkeypatch.setattr(Sequence, "overdue", lambda *_: ())
    first = feed(plant.bridge(start="oldest"))
    wait_for(lambda: first.values("fan", "rpm"))
    assert first.stop().values(PUMP, "flow") == [1]
    assert plant.committed()[0] < 2


def test_the_aligners_settings_reach_sparkplug_and_other_records(kafka, namespace, feed):
    plant = Plant(kafka, namespace)
    plant.create()
    producer = KafkaProducer(bootstrap_servers=kafka.address)
    producer.send(plant.topic, payload(1, -3600, metric("level", 50)), topic("DBIRTH").encode(), timestamp_ms=T)
    producer.send(plant.topic, b'{"rpm": 900, "ts": 1000000000}', b"fan", timestamp_ms=T)
    producer.close()
    aligner = {"period_s": 0.1, "wait_s": 0.2, "max_age_s": 0.6, "use_arrival_time": True}
    live = feed(plant.bridge(start="oldest"), aligner=aligner)
    wait_for(lambda: len(live.values(PUMP, "level")) > 1 and live.values("fan", "rpm"))
    first, repeated, *_ = [time_ms - T for asset, time_ms, _ in live.rows if asset == PUMP]
    assert first == 0 and repeated < 10_000
    assert all(time_ms > T for asset, time_ms, _ in live.rows if asset == "fan")
