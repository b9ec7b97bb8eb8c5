"""The bridge, on a topic into which a broker or a connector copies Sparkplug messages."""

from kafka import KafkaProducer

from tests.producers.sparkplug.messages import PUMP, TAHU, T, topic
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
