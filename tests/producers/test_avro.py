import json
import re
import sys
from contextlib import ExitStack, closing
from datetime import date
from decimal import Decimal
from types import SimpleNamespace
from uuid import UUID
from zoneinfo import ZoneInfo

import pytest
from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, TopicPartition

from producers import bridge
from producers.bridge import Bridge, offsets, records
from producers.bridge import registry as client
from producers.bridge.records import RecordReader, open_registry
from producers.catalogue import configure
from producers.log import RecurringWarnings
from producers.values import epoch_ms
from stream_ad import Settings
from stream_ad.aligning.tags import full_name
from stream_ad.errors import StreamAdError, TryLater
from tests.producers.certificates import certify
from tests.producers.schema_registry import SchemaRegistry, encoded, record_of
from tests.servers import free_port, wait_for

T = 1_772_352_000_000
FLOW = record_of(flow="double")

pytestmark = pytest.mark.filterwarnings("ignore::avro.errors.IgnoredLogicalType")


class Reading:
    """The bridge's reader of records, without Kafka."""

    def __init__(self, stack, **table):
        producer = Bridge(topics=["plant"], registry=table)
        self.warnings = RecurringWarnings()
        registry = stack.enter_context(open_registry(producer.registry))
        self._reader = RecordReader(producer, registry, self.warnings)

    def items(self, value, key=b"p7", headers=()):
        record = SimpleNamespace(
            timestamp=-1, topic="plant", partition=0, offset=9, key=key, value=value, headers=headers
        )
        return self._reader.read(record)

    def __call__(self, *record):
        return {full_name(item.tag): item.value for item in self.items(*record)}


@pytest.fixture
def registry():
    with closing(SchemaRegistry()) as server:
        yield server


@pytest.fixture
def reading():
    with ExitStack() as stack:
        yield lambda **table: Reading(stack, **table)


@pytest.fixture
def read(reading, registry):
    return reading(url=registry.url)


def test_records_take_the_shapes_of_json(registry, read):
    money = {"logicalType": "decimal", "precision": 6, "scale": 2}
    schema = record_of(
        flow=["null", "double"],
        level=["null", "double"],
        count=["string", "long"],
        on="boolean",
        mode={"type": "enum", "name": "Mode", "symbols": ["IDLE", "RUN"]},
        price={"type": "bytes", **money},
        cost={"type": "fixed", "name": "Cost", "size": 4, **money},
        motor=record_of("Motor", amps="float"),
        zones={"type": "map", "values": "int"},
        phases={"type": "array", "items": "double"},
        comment=["null", "string"],
        spare=["null", "Motor"],
    )
    plain = {"flow": 32.1, "level": None, "count": 7, "on": True, "mode": "RUN", "phases": [1.0, 2.0]}
    plain |= {"motor": {"amps": 1.5}, "zones": {"a": 1}}
    value = registry.framed(schema, plain | {"price": Decimal("-12.34"), "cost": Decimal("0.50")})
    assert read(value) == read(json.dumps(plain | {"price": -12.34, "cost": 0.5}).encode())
    assert read(value).items() >= {"p7/price": -12.34, "p7/motor.amps": 1.5, "p7/level": None}.items()

    tags = {"type": "array", "items": record_of(tag="string", value=["null", "double"])}
    assert read(registry.framed(tags, [{"tag": "a", "value": 1.0}, {"tag": "b"}])) == {"p7/a": 1, "p7/b": None}
    assert read(registry.framed("double", 4.5), b"p7/flow") == {"p7/flow": 4.5}
    assert read(registry.framed("string", '{"flow": 3}')) == {"p7/flow": 3}
    assert read(registry.register("bytes") + b'{"flow": 3}') == {"p7/flow": 3}


@pytest.mark.parametrize(("precision", "per_ms"), [("millis", 1), ("micros", 10**3), ("nanos", 10**6)])
@pytest.mark.parametrize(("kind", "ahead_ms"), [("timestamp", 0), ("local-timestamp", 3_600_000)])
def test_timestamps(registry, read, precision, per_ms, kind, ahead_ms):
    prefix = registry.register(
        record_of(time=["null", {"type": "long", "logicalType": f"{kind}-{precision}"}], a="int")
    )
    body = encoded(record_of(time=["null", "long"], a="int"), {"time": (T + 123 + ahead_ms) * per_ms, "a": 1})
    [item] = read.items(prefix + body)
    assert epoch_ms(item.time, ZoneInfo("Europe/Berlin"), T) == T + 123


@pytest.mark.parametrize(("field", "time_ms"), [("READING_TIMESTAMP", T), ("eventTime", T), ("last_service", None)])
def test_only_a_timestamp_that_is_named_as_the_time_dates_the_values(registry, read, field, time_ms):
    prefix = registry.register(record_of(a="int", **{field: {"type": "long", "logicalType": "timestamp-millis"}}))
    item = read.items(prefix + encoded(record_of(a="int", b="long"), {"a": 1, "b": T}))[0]
    assert (item.time and epoch_ms(item.time, ZoneInfo("UTC"), T)) == time_ms


def test_a_date_is_a_time_and_no_sensor(registry, read):
    schema = record_of(time={"type": "int", "logicalType": "date"}, a="int")
    [item] = read.items(registry.framed(schema, {"time": date(2026, 3, 1), "a": 1}))
    assert epoch_ms(item.time, ZoneInfo("UTC"), T) == T - 8 * 3_600_000


@pytest.mark.parametrize(
    ("schema", "key", "asset"),
    [
        ("string", "pump-7", "pump-7"),
        ("long", 7, "7"),
        (["null", "string"], None, "plant"),
        (record_of("Key", id="string"), {"id": "pump-7"}, "pump-7"),
        (record_of("Key", site="string", unit="int", ts="long"), {"site": "a", "unit": 7, "ts": T}, "a/7"),
    ],
)
def test_a_key_in_avro_names_the_asset(registry, read, schema, key, asset):
    for value in (registry.framed(FLOW, {"flow": 1.0}), b'{"flow": 1}'):
        assert read(value, registry.framed(schema, key)) == {f"{asset}/flow": 1}


@pytest.mark.parametrize(
    ("number", "size"), [(7, 4), (7, 8), (-7, 4), (20_218_010, 4), (20_218_010, 8), (356_938_035_643_809, 8)]
)
def test_a_key_that_is_one_of_kafkas_integers_gives_its_digits(registry, read, number, size):
    key = number.to_bytes(size, "big", signed=True)
    assert read(registry.framed(FLOW, {"flow": 1.0}), key) == {f"{number}/flow": 1}


def test_other_keys(registry, read, reading):
    value = registry.framed(FLOW, {"flow": 1.0})
    assert read(value, b"pump") == {"pump/flow": 1}
    unknown_key = b"\0\0\0\0\x09\x08pump"
    assert read(value, unknown_key) == {}
    assert read.warnings.dropped_counts() == {client.UNKNOWN_SCHEMA: 1}
    for reader in (read, reading()):  # a key that is not needed need not be read
        assert reader(b'{"asset": "p8", "flow": 1}', unknown_key) == {"p8/flow": 1}


def test_each_version_is_read_with_its_own_schema_which_is_fetched_once(registry, read):
    old = registry.framed(record_of(flow="int"), {"flow": 1})
    new = registry.framed(record_of(amps="float", flow="double"), {"amps": 2.0, "flow": 1.5})
    assert [read(value) for value in (old, new) * 3] == [{"p7/flow": 1}, {"p7/amps": 2, "p7/flow": 1.5}] * 3
    assert len(registry.requests) == 2


def test_references(registry, read):
    """Two that share a third, under a union, as on a topic with several types of event."""
    motor = record_of("acme.Motor", amps="double")
    registry.register(motor, "acme.Motor")
    registry.register(record_of("acme.Pump", drive="Motor"), "acme.Pump", ["acme.Motor"])
    registry.register(record_of("acme.Fan", blower="acme.Motor"), "acme.Fan", ["acme.Motor"])
    prefix = registry.register(["acme.Pump", "acme.Fan"], references=["acme.Pump", "acme.Fan"])
    whole = [record_of("acme.Pump", drive=motor), record_of("acme.Fan", blower="acme.Motor")]
    assert read(prefix + encoded(whole, {"blower": {"amps": 2.0}})) == {"p7/blower.amps": 2}
    assert len(registry.requests) == 4


def test_a_schema_that_a_header_names(registry, read):
    guid = UUID(int=77)
    registry.answers[f"/schemas/guids/{guid}"] = {"schema": json.dumps(FLOW)}
    assert read(encoded(FLOW, {"flow": 0.0}), b"p7", [("__value_schema_id", b"\1" + guid.bytes)]) == {"p7/flow": 0}


def test_json_schema_is_read_with_or_without_the_registry(registry, read, reading):
    value = registry.register('{"type": "object"}', schemaType="JSON") + b'{"flow": 3}'
    assert read(value) == reading()(value) == {"p7/flow": 3}


def test_what_cannot_be_read_is_counted_and_named_and_asked_for_once(registry, read, caplog):
    good = registry.framed(FLOW, {"flow": 1.0})
    bad = [
        (b"\0\0\0\0\x63abc", client.UNKNOWN_SCHEMA, "schema 99"),
        (registry.register("a.Gone", references=["a.Gone"]) + b"\2", client.UNKNOWN_SCHEMA, "Not found"),
        (registry.register({"type": "real"}) + b"\2", client.UNUSABLE_SCHEMA, "real"),
        (registry.register('syntax = "proto3";', schemaType="PROTOBUF") + b"\0\x08\1", client.PROTOBUF, "PROTOBUF"),
        (good[:-1], client.CORRUPT, "partition 0, offset 9"),
        (good + b"\0", client.CORRUPT, "schema 100001"),
        (b"Obj\1\4", records.OTHER_FRAMING, "container file"),
        (bytes(8) + b"\7\2", records.OTHER_FRAMING, "Apicurio"),
    ]
    for value, reason, named in bad:
        before = read.warnings.dropped_counts().get(reason, 0)
        assert [read(value) for _ in range(3)] == [{}] * 3
        assert read.warnings.dropped_counts()[reason] == before + 3
        assert named in caplog.text
    assert len(registry.requests) == len(set(registry.requests))
    assert read(None) == {} and records.TOMBSTONES not in caplog.text
    assert read(good) == {"p7/flow": 1}


def test_an_unknown_schema_is_asked_for_again_later_and_few_are_remembered(registry, read, monkeypatch):
    monkeypatch.setattr(client, "ASK_AGAIN_S", 0)
    monkeypatch.setattr(client, "REMEMBERED_SCHEMAS", 2)
    values = [registry.framed(FLOW, {"flow": 1.0}) for _ in range(3)]
    answers, registry.answers = registry.answers, {}
    assert read(values[0]) == {}
    registry.answers = answers
    assert [read(values[number]) for number in (0, 1, 0, 2, 0, 1)] == [{"p7/flow": 1}] * 6
    assert len(registry.requests) == 1 + 4


@pytest.mark.parametrize(
    ("outage", "message"),
    [
        ((503, "upstream is down"), "answers with HTTP 503"),
        ((500, '{"error_code": 50001, "message": "store"}'), "answers with HTTP 500"),
        ((404, '{"error_code": 404, "message": "no such path"}'), "HTTP 404, so check registry.url"),
        ((200, "<html>Sign in</html>"), "does not answer as a registry does"),
        ((200, "{}"), "does not answer as a registry does"),
    ],
)
def test_no_other_answer_loses_a_record(registry, read, outage, message):
    value = registry.framed(FLOW, {"flow": 1.0})
    registry.outage = outage
    with pytest.raises(TryLater, match=message):
        read(value)
    registry.outage = None
    assert read(value) == {"p7/flow": 1}


def test_a_second_address_stands_in_for_one_that_is_down(registry, reading):
    down, value = f"http://127.0.0.1:{free_port()}", registry.framed(FLOW, {"flow": 1.0})
    with pytest.raises(TryLater, match=f"no connection to the schema registry at {down}"):
        reading(url=down)(value)
    assert reading(url=f"{down},{registry.url}")(value) == {"p7/flow": 1}


def test_login_and_tls(reading, tmp_path, caplog):
    caplog.set_level("DEBUG")
    certificate = certify(tmp_path, "registry")
    with closing(SchemaRegistry(certificate)) as registry:
        registry.login = "reader:se:cret"
        value = registry.framed(FLOW, {"flow": 1.0})
        table = {"url": registry.url, "username": "reader", "password": "se:cret", "ca_file": certificate[0]}
        assert reading(**table)(value) == {"p7/flow": 1}
        for change, message in [
            ({"password": "se:cret2"}, "refused the login"),
            ({"ca_file": None}, "no secure connection"),
            ({"ca_file": tmp_path / "absent.pem"}, "cannot use registry.ca_file"),
        ]:
            with pytest.raises(StreamAdError, match=message) as raised:
                reading(**table | change)(value)
            assert raised.type is StreamAdError and "se:cret" not in f"{raised.value} {caplog.text}"


def test_without_a_registry_or_the_extra_the_remedy_is_named(registry, reading, monkeypatch):
    value = registry.framed(FLOW, {"flow": 1.0})
    key = registry.framed("string", "p7")
    assert reading()('{"flow": 1}'.encode("utf-16-be")) == {}  # which begins with a zero too

    monkeypatch.setitem(sys.modules, "fastavro", None)
    without = reading()
    assert without(value) == {}
    assert without(b'{"flow": 1}', key) == {f"{key.decode(errors='replace')}/flow": 1}  # as the first release named it
    assert without.warnings.dropped_counts() == {records.NO_REGISTRY: 1, records.RAW_KEYS: 1}
    assert "set registry.url=http" in records.NO_REGISTRY
    with pytest.raises(StreamAdError, match=re.escape("pip install '.[avro]'")):
        reading(url=registry.url)


@pytest.mark.parametrize(
    ("pairs", "message"),
    [
        ("registry=http://127.0.0.1:8081", "as registry.url"),
        ("registry.url=127.0.0.1:8081", "expected an address such as"),
        ("registry.url=http://reader:secret@127.0.0.1", "not in the address"),
        ("registry.password=secret", "needs a username"),
        ("registry.url=http://127.0.0.1 registry.ca_file=ca.pem", "begins with https://"),
    ],
)
def test_mistakes_are_named(pairs, message):
    with pytest.raises(StreamAdError, match=message) as raised:
        configure("kafka", Bridge, Settings(), ["topics=plant", *pairs.split()])
    assert "secret" not in str(raised.value)


def test_over_kafka_no_offset_passes_a_record_whose_schema_is_not_to_be_had(
    kafka, namespace, registry, feed, caplog, monkeypatch
):
    monkeypatch.setattr(bridge, "FIRST_PAUSE_S", 0.1)
    monkeypatch.setattr(offsets, "COMMIT_S", 0.1)
    topic, connection = f"{namespace}-plant", {"bootstrap_servers": kafka.address}
    with KafkaAdminClient(**connection) as admin:
        admin.create_topics({topic: {"num_partitions": 1, "configs": {"retention.ms": "-1"}}})
        admin.wait_for_topics([topic], 60_000)
    schema = record_of(flow="double", mode={"type": "enum", "name": "Mode", "symbols": ["IDLE", "RUN"]})
    key = registry.framed("string", "p7")
    sent = [
        (b"p7", b'{"flow": 0, "mode": "IDLE"}'),
        (key, registry.framed(schema, {"flow": 1.0, "mode": "RUN"})),
        (key, None),
        (key, b"\0\0\0\0\x63unknown"),
        (key, b'{"flow": 4, "mode": "IDLE"}'),
    ]
    with closing(KafkaProducer(**connection)) as producer:
        for second, (key, value) in enumerate(sent):
            producer.send(topic, value, key, timestamp_ms=T + 1000 * second)

    def run(**table):
        source = {"brokers": kafka.address, "prefix": namespace, "client": "librdkafka"}
        producer = Bridge(topics=[topic], source=source, start="oldest", registry=table)
        return feed(producer, aligner={"period_s": 1, "wait_s": 0.2}, monitor={"states": ["mode"]})

    with KafkaConsumer(**connection, group_id=f"{namespace}.bridge") as group:

        def committed():
            return group.committed(TopicPartition(topic, 0), timeout_ms=60_000)

        registry.login = "reader:secret"
        assert "refused the login" in str(run(url=registry.url).ended().error) and committed() <= 1
        registry.outage = (503, "")
        live = run(url=registry.url, username="reader", password="secret")
        wait_for(lambda: committed() == 1 and len(registry.requests) > 2)
        assert f"the schema registry at {registry.url} answers with HTTP 503" in caplog.text
        registry.outage = None
        wait_for(lambda: committed() == 5)
    assert live.stop().rows[-2:] == [
        ("p7", T + 1000, {"flow": 1, "mode": "RUN"}),
        ("p7", T + 4000, {"flow": 4, "mode": "IDLE"}),
    ]
