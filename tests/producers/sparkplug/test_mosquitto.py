"""The MQTT producer over Mosquitto, with payloads that Eclipse Tahu made."""

import json

import pytest
from paho.mqtt import client as paho

from deploy.local_servers import HOST
from producers.mqtt import Mqtt
from producers.sparkplug.payload import Payload
from tests.producers.sparkplug.messages import PUMP, TAHU, T, topic
from tests.producers.test_mqtt import Mosquitto, subscribed
from tests.servers import running, wait_for

BIRTHS = [(topic("NBIRTH"), TAHU["node_birth"]), (topic("DBIRTH"), TAHU["pump_birth"])]
LAST = ("json/last", json.dumps({"asset": "last", "time": T, "values": {"x": 1}}))


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    with running(Mosquitto(tmp_path_factory.mktemp("mosquitto"))) as server:
        yield server


@pytest.fixture
def edge(broker):
    """A client with a node's death as its will, which keeps the commands that it gets."""
    client = paho.Client(paho.CallbackAPIVersion.VERSION2)
    client.commands = []
    granted = []
    client.on_message = lambda _client, _data, message: client.commands.append(message)
    client.on_subscribe = lambda *_: granted.append(True)
    client.will_set(topic("NDEATH"), TAHU["node_death"], qos=1)
    client.connect(HOST, broker.port)
    client.subscribe(topic("NCMD"))
    wait_for(lambda: client.loop(0.05) or granted)
    yield client
    client.disconnect()


def data(*names):
    return [(topic("DDATA"), TAHU[name]) for name in names]


def producer(broker, **settings):
    return Mqtt(port=broker.port, topics=["spBv1.0/#", "json/#"], **settings)


def rows_of(live, asset=PUMP):
    return [((time - T) / 1000, *values.values()) for name, time, values in live.rows if name == asset]


def commands(edge):
    edge.loop(0.05)
    return edge.commands


def test_a_node_is_read_beside_json_until_the_broker_publishes_its_will(broker, edge, feed, caplog):
    live = feed(producer(broker), aligner={}, monitor={"states": ["Mode"]})
    subscribed(caplog)
    state = ("spBv1.0/STATE/scada", json.dumps({"online": True, "timestamp": T}))
    broker.publish(state, *BIRTHS, *data("pump_flow", "pump_cold", "pump_bad"), LAST)
    wait_for(lambda: live.values("last", "x"))
    edge.socket().close()
    wait_for(lambda: "has died" in caplog.text)
    *alive, dead = rows_of(live.stop())
    assert alive == [(0, 32.1, -5, "Auto"), (1, 33.5, -5, "Auto"), (2, 33.5, -40, "Manual"), (3, None, -40, "Manual")]
    assert dead[1:] == (None, None, None)
    assert {asset for asset, _, _ in live.rows} == {PUMP, "plant/edge", "last"}
    assert (PUMP, {"Flow": "m³/h", "Inlet/Temperature": "°C"}) in live.units


def test_text_that_is_no_state_is_no_sensor_even_at_death_and_rules_rename(broker, feed, caplog):
    live = feed(producer(broker), aligner={"rules": [{"tag": "plant/edge/pump/{sensor}", "asset": "P-101"}]})
    subscribed(caplog)
    broker.publish(*BIRTHS, (topic("DDEATH"), TAHU["pump_death"]), LAST)
    wait_for(lambda: live.values("last", "x"))
    assert rows_of(live.stop(), "P-101") == [(0, 32.1, -5), (5, None, None)]


def test_stored_values_become_rows_at_their_own_times_before_the_live_ones(broker, feed, caplog):
    live = feed(producer(broker), aligner={})
    subscribed(caplog)
    broker.publish(*BIRTHS, *data("pump_history", "pump_after_history"), LAST)
    wait_for(lambda: live.values("last", "x"))
    assert rows_of(live.stop()) == [(-60, 10), (-59, 11), (-58, 12), (0, 32.1, -5), (2, 32.1, -6)]


def test_a_gap_brings_a_request_for_rebirth(broker, edge, feed, caplog):
    live = feed(producer(broker, reorder_s=0.1))
    subscribed(caplog)
    broker.publish(*BIRTHS, *data("pump_cold"))
    (command,) = wait_for(lambda: commands(edge))
    (asked,) = Payload.FromString(command.payload).metrics
    assert (asked.name, asked.datatype, asked.boolean_value) == (b"Node Control/Rebirth", 11, True)
    assert live.stop().values(PUMP, "Inlet/Temperature") == [-5, -40]


def test_a_dry_run_requests_no_rebirth_unless_it_is_told_to(broker, edge, feed, caplog):
    feed(producer(broker).for_dry_run())
    subscribed(caplog)
    broker.publish(*data("pump_flow"))
    wait_for(lambda: "none is requested without rebirth=true" in caplog.text)
    assert commands(edge) == []
    assert producer(broker, rebirth=True).for_dry_run().rebirth


def test_after_a_reconnection_known_nodes_are_asked_again(broker, feed, caplog):
    live = feed(producer(broker))
    subscribed(caplog)
    broker.publish(*BIRTHS, LAST)
    wait_for(lambda: live.values("last", "x"))
    broker.stop(kill=True)
    broker.start()
    wait_for(lambda: "rebirth on spBv1.0/plant/NCMD/edge, since the connection to the broker was lost" in caplog.text)
