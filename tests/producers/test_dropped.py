"""Whatever a producer leaves out is counted and named for its topic."""

import json
import tracemalloc

import pytest
from kafka import KafkaProducer

from producers import dropped
from producers.log import RecurringWarnings
from producers.mqtt import Mqtt
from tests.producers.test_bridge import plant  # noqa: F401
from tests.producers.test_devices import Stream, sample
from tests.producers.test_mqtt import broker, subscribed  # noqa: F401
from tests.producers.test_payloads import T
from tests.servers import wait_for

LOSSES = {
    "text": ({"a": 1, "fw": "v1"}, "not numbers", "1 ('t/fw')"),
    "text in a row": ({"asset": "p", "values": {"a": 1, "fw": "v1"}}, "not numbers", "1 ('p/fw')"),
    "text in an array": ({"a": [1, "x"]}, "not numbers", "1 ('t/a_1')"),
    "bad quality": ({"tag": "p.a", "value": 1, "q": 0}, "bad quality", "1 ('p.a')"),
    "bad status": ({"tag": "p.a", "value": 1, "status": "Bad"}, "bad quality", "1 ('p.a')"),
    "bad time": ({"asset": "p", "time": "noon", "values": {"a": 1, "b": 2}}, "time is neither", "2 ('p')"),
    "empty array": ({"a": []}, "empty arrays", "1 ('t/a')"),
    "empty list": ([], "empty arrays", "1 ('t')"),
    "empty object": ({"a": 1, "motor": {}}, "no values", "1 ('motor')"),
    "empty message": (b"", "no values", "1"),
    "empty fields": ({"name": "p", "fields": {}}, "no values", "1"),
    "keep-alive": ({"MessageType": "ua-keepalive"}, "no values", "1 ('ua-keepalive')"),
    "device without samples": ({"p1": [sample(0, a=1)], "p2": []}, "no values", "1 ('p2')"),
    "beside a value": ({"value": 1, "battery": 90}, "no part of", "1 ('battery')"),
    "beside a row": ({"values": {"a": 1}, "errors": {"b": 2014}}, "no part of", "1 ('errors')"),
    "beside kepware's values": ({"values": [{"id": "p.a", "v": 1}], "load": 5}, "no part of", "1 ('load')"),
    "beside telegraf's fields": ({"name": "p", "fields": {"a": 1}, "load": 5}, "no part of", "1 ('load')"),
    "beside a payload": ({"Payload": {"a": 1}, "load": 5}, "no part of", "1 ('load')"),
    "too few samples": ({"times": [T, T + 1], "a": [1]}, "not as long", "1 ('t/a')"),
    "no codec": ({"deviceInfo": {"devEui": "0a"}, "data": "qg=="}, "codec", "1 ('0a')"),
    "lines": (b"p a=\np b=", "line protocol", "2"),
    "no json": (b"{", "cannot be read", "1"),
}


@pytest.mark.parametrize(("payload", "reason", "count"), LOSSES.values(), ids=LOSSES)
def test_each_loss_is_in_the_totals(payload, reason, count):
    stream = Stream()
    stream.read("t", payload)
    heading, of_topic = stream.warnings.totals()
    assert reason in heading and of_topic == f"  from 't': {count}"


def test_each_topic_and_each_further_field_is_logged_once(caplog):
    stream = Stream()
    for topic, field in [("a", "fw")] * 500 + [("b", "fw"), ("a", "flow")] * 2:
        stream.read(topic, {field: "text"})
    assert [message.partition(" names it ")[2] for message in caplog.messages] == [
        "(1 so far), such as 'a/fw = text', from 'a'",
        "(1 so far), such as 'b/fw = text', from 'b'",
        "(501 so far), such as 'a/flow = text', from 'a'",
    ]
    assert stream.warnings.totals()[1:] == ["  from 'a': 502 ('a/fw', 'a/flow')", "  from 'b': 2 ('b/fw')"]


def test_repeats_grow_rarer_and_a_topic_that_had_to_wait_gets_its_line(caplog, monkeypatch):
    monkeypatch.setattr(dropped, "LINES_AT_ONCE", 1)
    now_s = 0
    monkeypatch.setattr(dropped, "monotonic", lambda: now_s)
    warnings = RecurringWarnings()
    for now_s in range(430):  # noqa: B007
        warnings.drop("a", "lost")
        warnings.drop("b", "lost")
    assert "too many topics" in caplog.messages[1]
    assert next(message for message in caplog.messages if message.endswith("'b'")).startswith("lost (61 so far)")
    assert [message.split()[1] for message in caplog.messages if message.endswith("'a'")][:3] == ["(1", "(61", "(181"]


def test_memory_and_the_log_are_bounded_and_another_reason_is_still_heard(caplog):
    warnings = RecurringWarnings()
    for topic in range(90_000):
        warnings.drop(f"plant/{topic}", "harmless", "fw")
    tracemalloc.start()
    for topic in range(90_000, 100_000):
        warnings.drop(f"plant/{topic}", "harmless", "fw")
    grown, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    warnings.drop("plant/last", "grave")
    assert grown < 50_000 and len(caplog.messages) < 110 and caplog.messages[-1].startswith("grave")
    totals = warnings.totals()
    assert totals[0] == "harmless: 100,000 in all" and totals[101] == "  from over 9,900 other topics: 99,900"


RULES = {"wait_s": 600, "period_s": 1, "rules": [{"tag": "Pump*"}, {"tag": "line.{asset}.{sensor}"}]}
MESSAGES = [
    ("one", {"values": [{"id": "stray.a", "v": 1, "t": T}, {"id": "line.p.fw", "v": "v1"}]}),
    ("two", {"values": [{"id": "stray.b", "v": 1, "t": T}, {"id": "line.p.a", "v": 1, "t": 4 * 10**12}]}),
    ("two", {"values": [{"id": "line.p.amps", "v": [1, n], "t": T - 2 + n} for n in (1, 2)]}),
    ("one", {"Pump A": [sample(0, heat=45.1)], "Pump B": [sample(0, heat=20)]}),
]


def test_over_mqtt_the_aligners_losses_have_their_topics_too(broker, feed, caplog):  # noqa: F811
    live = feed(Mqtt(port=broker.port, topics=["#"]), aligner=RULES)
    subscribed(caplog)
    broker.publish(*((topic, json.dumps(payload)) for topic, payload in MESSAGES))
    wait_for(lambda: live.values("Pump B", "heat"))
    assert sorted(live.stop().rows) == [
        ("Pump A", T, {"heat": 45.1}),
        ("Pump B", T, {"heat": 20}),
        ("p", T, {"amps_0": 1, "amps_1": 2}),
    ]
    assert "aligner.rules (1 so far), such as 'stray.a', from 'one'" in caplog.text
    totals = next(message for message in caplog.messages if message.startswith("totals of this run"))
    assert "names it: 1 in all\n  from 'one': 1 ('line.p.fw')" in totals
    assert "limits.future_s: 1 in all\n  from 'two': 1 ('line.p.a')" in totals
    assert "  from 'two': 2 ('line.p.amps_0', 'line.p.amps_1')" in totals
    assert "  from 'two': 1 ('stray.b')" in totals


def test_over_kafka_losses_are_counted_by_topic_and_not_by_key(plant, kafka, feed, caplog):  # noqa: F811
    plant.create()
    producer = KafkaProducer(bootstrap_servers=kafka.address)
    for key, payload in MESSAGES:
        producer.send(plant.topic, json.dumps(payload).encode(), key.encode(), partition=0)
    producer.close()
    live = feed(plant.bridge(start="oldest"), aligner=RULES)
    wait_for(lambda: live.values("Pump B", "heat"))
    assert {asset for asset, _, _ in live.stop().rows} == {"Pump A", "Pump B", "p"}
    assert f"aligner.rules: 2 in all\n  from {plant.topic!r}: 2 ('stray.a', 'stray.b')" in caplog.text
