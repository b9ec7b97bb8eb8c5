"""Messages that hold several devices, and topics that carry several."""

import json
from datetime import UTC, datetime
from decimal import Decimal
from math import isnan
from uuid import UUID

import pytest

from producers.log import RecurringWarnings
from producers.runtime.batch import ProducedBatch
from producers.runtime.collecting import ItemCollector
from stream_ad.aligning.tags import TagRules
from tests.producers.test_payloads import NOW, Messages, T

ISO = "2026-03-01T08:00:00Z"


class Stream:
    """One run of a producer, as far as the aligner."""

    def __init__(self, **options):
        self.producer, self.warnings = Messages(**options), RecurringWarnings()
        self.collector = ItemCollector(UTC, False, lambda tag: False, warnings=self.warnings)

    def read(self, origin, *payloads):
        """["asset|sensor=value"], with `@` and the milliseconds after T if the message has a time."""
        encoded = [payload if isinstance(payload, bytes) else json.dumps(payload).encode() for payload in payloads]
        return [line for data in encoded for line in self.collect(self.producer.decode(origin, data, self.warnings))]

    def collect(self, items):
        self.batch = ProducedBatch()
        for item in items:
            self.collector.put(item, self.batch, NOW)
        found = [
            (*row.assets, sensor, *row.times_ms, value)
            for row in self.batch.readings
            for sensor, value in zip(row.sensors[0], row.values, strict=True)
        ]
        columns = self.batch.tag_values
        places = [TagRules(()).target(tag)[:2] for tag in columns.tags]
        found += [(*places[c], t, v) for c, t, v in zip(columns.codes, columns.times_ms, columns.values, strict=True)]
        return [
            f"{asset}|{sensor}={'' if isnan(value) else f'{value:g}'}{'' if time == NOW else f'@{time - T}'}"
            for asset, sensor, time, value in found
        ]


def sample(ms, **values):
    return {"ts": T + ms, "values": values}


def sitewise(value, nanos=0, quality="GOOD"):
    time = {"timeInSeconds": T // 1000, "offsetInNanos": nanos}
    return {"value": {"doubleValue": value}, "timestamp": time, "quality": quality}


def chirpstack(eui, name, level):
    return {
        "time": ISO,
        "deviceInfo": {"deviceName": name, "devEui": eui},
        "fCnt": 9,
        "object": {"level": level},
        "rxInfo": [{"gatewayId": "0016", "rssi": -60}],
    }


def things_stack(name, level):
    uplink = {"decoded_payload": {"level": level}, "rx_metadata": [{"rssi": -60}], "settings": {"timestamp": 123}}
    return {
        "end_device_ids": {"device_id": name},
        "received_at": "2026-03-01T08:00:00.000123456Z",
        "uplink_message": uplink,
    }


def node(server, value):
    return {"NodeId": "ns=2;s=Flow", "ApplicationUri": server, "Value": {"Value": value, "SourceTimestamp": ISO}}


TWO = ["p1|flow=1", "p2|flow=2"]
TWO_TIMED = ["p1|flow=1@0", "p2|flow=2@0"]
IN_ONE_MESSAGE = {
    "thingsboard": (
        {"Pump A": [sample(0, heat=45.1, wet=56)], "Pump B": [sample(0, heat=20)], "Pump C": []},
        ["Pump A|heat=45.1@0", "Pump A|wet=56@0", "Pump B|heat=20@0"],
    ),
    "thingsboard, newest first": ({"p": [sample(100, a=2), sample(0, a=1)]}, ["p|a=1@0", "p|a=2@100"]),
    "thingsboard without times": ({"p1": [{"flow": 1}], "p2": [{"flow": 2}]}, TWO),
    "thingsboard's device": ([sample(100, a=2), sample(0, a=1)], ["gw|a=1@0", "gw|a=2@100"]),
    "thingsboard's device, wrapped": ({"data": [sample(0, a=1), sample(100, a=2)]}, ["gw|a=1@0", "gw|a=2@100"]),
    "thingsboard's series": (
        {"flow": [{"ts": T, "value": "1"}, {"ts": T + 5, "value": "2"}]},
        ["gw|flow=1@0", "gw|flow=2@5"],
    ),
    "keyed samples": ({"p1": sample(0, flow=1), "p2": sample(0, flow=2)}, TWO_TIMED),
    "devices by name": (
        {"ts": T, "up": 5, "devices": {"p1": {"flow": 1}, "p2": {"flow": 2}}},
        [*TWO_TIMED, "gw|up=5@0"],
    ),
    **{
        f"devices with {key}": ({"time": ISO, "devices": [{key: "p1", "flow": 1}, {key: "p2", "flow": 2}]}, TWO_TIMED)
        for key in ("id", "name", "deviceId", "asset", "serial")
    },
    **{
        f"list with {key}": ([{key: "p1", "flow": 1}, {key: "p2", "flow": 2}], TWO)
        for key in ("id", "name", "device_id", "Machine", "pump", "sensor")
    },
    "list with two times": (
        [{"device": "p1", "flow": 1, "ts": T}, {"device": "p2", "flow": 2, "ts": T + 5}],
        ["p1|flow=1@0", "p2|flow=2@5"],
    ),
    "list with other sensors": (
        [{"device": "p1", "flow": 1}, {"device": "p2", "flow": 2, "amps": 3}],
        [*TWO, "p2|amps=3"],
    ),
    "list with an unknown key": (
        [{"Anlage": "A", "flow": 1}, {"Anlage": "B", "flow": 2}],
        ["gw|A.flow=1", "gw|B.flow=2"],
    ),
    "list of rows": ([{"node": "p1", **sample(0, flow=1)}, {"node": "p2", **sample(0, flow=2)}], TWO_TIMED),
    "rows with an unknown key": ([{"Anlage": name, **sample(0, a=1)} for name in "AB"], ["gw/A|a=1@0", "gw/B|a=1@0"]),
    "channels are no devices": ({"ch1": [{"a": 1}], "ch2": [{"a": 2}]}, ["gw|ch1_0.a=1", "gw|ch2_0.a=2"]),
    "devices by line": (
        {"line 1": [{"id": "p1", "a": 1}, {"id": "p2", "a": 2}]},
        ["gw|line 1.p1.a=1", "gw|line 1.p2.a=2"],
    ),
    "one device of a list": ({"devices": [{"id": "p1", "flow": 1}]}, TWO[:1]),
    "bus addresses": ({"devices": [{"id": 1, "flow": 1}, {"id": 2, "flow": 2}]}, ["gw/1|flow=1", "gw/2|flow=2"]),
    "devices without names": ({"devices": [{"flow": 1}, {"flow": 2}]}, ["gw|devices_0.flow=1", "gw|devices_1.flow=2"]),
    "devices of an asset": ({"asset": "hall", "devices": [{"id": "p1", "flow": 1}]}, ["hall/p1|flow=1"]),
    "wrapped devices": ({"data": [{"id": "p1", "flow": 1}, {"id": "p2", "flow": 2}]}, TWO),
    "devices with tags": (
        {"devices": [{"id": f"p{n}", "tags": [{"tag": "flow", "v": n, "t": T}]} for n in (1, 2)]},
        TWO_TIMED,
    ),
    "values with devices": ({"readings": [{"device": f"p{n}", "name": "flow", "value": n} for n in (1, 2)]}, TWO),
    "single values with devices": ([{"deviceId": f"p{n}", "name": "flow", "value": n} for n in (1, 2)], TWO),
    "edgex": (
        {
            "deviceName": "p1",
            "origin": T * 10**6,
            "readings": [{"id": "a9", "deviceName": "p1", "resourceName": "flow", "value": "1", "origin": T * 10**6}],
        },
        TWO_TIMED[:1],
    ),
    "named values": (
        {"ts": T, "d": [{"tag": "a", "value": 1}, {"tag": "running", "value": 2, "quality": "bad"}]},
        ["gw|a=1@0", "gw|running=@0"],
    ),
    "named values in two lists": (
        {"in": [{"name": "a", "value": 1}], "out": [{"name": "a", "value": 2}]},
        ["gw|in.a=1", "gw|out.a=2"],
    ),
    "named values of phases": (
        {"data": [{"name": "volts", "phase": phase, "value": n} for n, phase in enumerate("AB")]},
        ["gw|volts.A=0", "gw|volts.B=1"],
    ),
    "values with ids": ({"values": [{"id": "a", "value": 1}, {"id": "b", "value": 2}]}, ["gw|a=1", "gw|b=2"]),
    "kepware's bare list": ([{"id": f"p{n}.flow", "v": n, "q": True, "t": T} for n in (1, 2)], TWO_TIMED),
    "samples": ({"samples": [{"t": T, "a": 1}, {"t": T + 5, "a": 2}]}, ["gw|a=1@0", "gw|a=2@5"]),
    "numbered records": ({"data": [{"id": 7, "ts": T, "a": 1}]}, ["gw|id=7@0", "gw|a=1@0"]),
    "senml": (
        [
            {"bn": "urn:dev:p1:", "bt": T / 1000, "bv": 10, "n": "a", "v": 1},
            {"n": "a", "t": -5, "v": 2},
            {"bn": "p2/", "n": "on", "vb": True},
        ],
        ["urn:dev:p1|a=11@0", "urn:dev:p1|a=12@-5000", "p2|on=1@0"],
    ),
    "senml without a base": ([{"n": "a", "v": 1}, {"n": "b", "s": 2}], ["gw|a=1", "gw|b.sum=2"]),
    "senml by unit": ([{"bn": "p1", "u": "Cel", "v": 1}, {"u": "%RH", "v": 2}], ["p1|Cel=1", "p1|%RH=2"]),
    "sitewise": (
        {"entries": [{"propertyAlias": "/p1/flow", "propertyValues": [sitewise(1), sitewise(2, 5_000_000, "BAD")]}]},
        ["p1|flow=1@0", "p1|flow=@5"],
    ),
    "sitewise's notification": (
        {"type": "PropertyValueUpdate", "payload": {"assetId": "p1", "propertyId": "flow", "values": [sitewise(1)]}},
        TWO_TIMED[:1],
    ),
    "azure's hub": (
        [
            {"EnqueuedTimeUtc": ISO, "SystemProperties": {"connectionDeviceId": f"p{n}"}, "Body": {"flow": n}}
            for n in (1, 2)
        ],
        ["p1|Body.flow=1@0", "p2|Body.flow=2@0"],
    ),
    "azure's publisher": ([node("urn:a", 1), node("urn:b", 2)], ["urn:a|ns=2;s=Flow=1@0", "urn:b|ns=2;s=Flow=2@0"]),
    "chirpstack": ([chirpstack("0a", "p1", 1), chirpstack("0b", "p2", 2)], ["p1|level=1@0", "p2|level=2@0"]),
    "things stack": ([things_stack("p1", 1), things_stack("p2", 2)], ["p1|level=1@0", "p2|level=2@0"]),
    "siemens": (
        {"vals": [{"id": "101", "val": 1, "qc": 3, "qx": 0}, {"id": "102", "val": 0, "qc": 0}]},
        ["gw|101=1", "gw|102="],
    ),
    "shelly's status": ({"time": "09:00", "unixtime": T // 1000}, ["gw|unixtime=1.77235e+09@0"]),
    "shelly without a clock": ({"time": "", "unixtime": 0, "a": 1}, ["gw|unixtime=0", "gw|a=1"]),
    "not opc ua": ({"MessageType": "telemetry", "flow": 1}, ["gw|flow=1"]),
}


@pytest.mark.parametrize(("payload", "expected"), IN_ONE_MESSAGE.values(), ids=IN_ONE_MESSAGE)
def test_each_series_of_a_message_has_its_own_name_from_the_first_message_on(payload, expected, caplog):
    assert Stream().read("gw", payload, payload) == expected * 2
    assert "may be merged" not in caplog.text and "all but one" not in caplog.text


def test_a_gateways_samples_of_one_time_make_one_row():
    stream = Stream()
    stream.read("gw", {"Pump A": [sample(0, a=1), sample(0, b=2)], "Pump B": [sample(0, a=3)]})
    assert [(*row.assets, *row.sensors) for row in stream.batch.readings] == [
        ("Pump A", ("a", "b")),
        ("Pump B", ("a",)),
    ]


def test_on_thingsboards_own_topic_any_key_is_a_device():
    assert Stream().read("v1/gateway/telemetry", {"pump": [{"flow": 1}]}) == ["pump|flow=1"]


UNCHANGED = {
    "one device": ("p/7", [{"deviceId": "x", "a": 1}, {"deviceId": "x", "a": 2}], ["p/7|a=1", "p/7|a=2"]),
    "one device in a list": (
        "p",
        [[{"device": "x", "a": 1, "ts": T}, {"device": "x", "a": 2, "ts": T + 5}]],
        ["p|a=1@0", "p|a=2@5"],
    ),
    "parts of a machine": ("p", [{"motor": {"a": 1}, "fan": {"a": 2}}], ["p|motor.a=1", "p|fan.a=2"]),
    "ids of messages": ("p", [{"id": str(UUID(int=n)), "a": n} for n in range(3)], ["p|a=0", "p|a=1", "p|a=2"]),
    "states": ("p", [{"machine": state, "a": 1} for state in ("running", "idle", "running")], ["p|a=1"] * 3),
    "switches": (
        "p",
        [{"pump": n, "tank": "7.5"} for n in (1, 0, 1)],
        [x for n in (1, 0, 1) for x in (f"p|pump={n}", "p|tank=7.5")],
    ),
    "signals": ("p/a", [{"value": 1, "signal": n} for n in (-60, -61, -60)], ["p|a=1"] * 3),
    "kinds of message": ("p/a", [{"value": 1, "type": kind} for kind in ("periodic", "alarm") * 2], ["p|a=1"] * 4),
    "full tags": ("x", [{"tag": f"p{n}.flow", "deviceId": f"d{n}", "value": n} for n in (1, 2)], TWO),
    "types of values": ("p", [{"name": name, "type": name, "value": 1} for name in "aba"], ["p|a=1", "p|b=1", "p|a=1"]),
    "a named asset": ("x", [{"asset": "p", "id": name, "a": 1} for name in "xyx"], ["p|a=1"] * 3),
    "ids of messages that are delivered twice": (
        "p",
        [{"id": str(UUID(int=n)), "a": n} for n in range(2)] * 2,
        ["p|a=0", "p|a=1"] * 2,
    ),
    "data types": (
        "p/a",
        [{"value": n, "type": ("Int16", "Float32")[n % 2]} for n in range(3)],
        ["p|a=0", "p|a=1", "p|a=2"],
    ),
    "one name beside v": ("p", [[{"name": "m", "v": n, "ts": T + n} for n in (1, 2)]], ["p|v=1@1", "p|v=2@2"]),
    "kepware with a failed tag": (
        "x",
        [{"values": [{"id": "p.a", "v": 1}, {"id": "p.b", "error": "timeout"}]}],
        ["p|a=1", "p|b="],
    ),
    "kafka connect": (
        "p",
        [
            {
                "schema": {"type": "struct", "fields": [{"field": key, "optional": True} for key in "ab"]},
                "payload": {"a": 1},
            }
        ],
        ["p|payload.a=1"],
    ),
    "not senml": ("p", [{"e": [{"n": "x"}], "a": 1}], ["p|a=1"]),
    "chirpstack, flattened": ("p", [{"deviceInfo": {"devEui": "0a"}, "a": 1}], ["p|a=1"]),
    "chirpstack by its name": ("p1", [chirpstack("0a", "p1", 1)], ["p1|fCnt=9@0", "p1|object.level=1@0"]),
    "chirpstack's own topic": (
        "a/device/0a/up",
        [chirpstack("0a", "p1", 1)],
        ["a/device/0a/up|fCnt=9@0", "a/device/0a/up|object.level=1@0"],
    ),
    "things stack's own topic": (
        "v3/p1/up",
        [things_stack("p1", 1)],
        ["v3/p1/up|uplink_message.decoded_payload.level=1@0"],
    ),
}


@pytest.mark.parametrize(("origin", "payloads", "expected"), UNCHANGED.values(), ids=UNCHANGED)
def test_an_origin_of_one_device_still_names_it(origin, payloads, expected, caplog):
    assert Stream().read(origin, *payloads) == expected
    assert "asset_key" not in caplog.text


IN_DOUBT = {
    "ids that are delivered twice": [{"id": name, "a": n} for n, name in enumerate(("k3", "x9"))] * 2,
    "a hexadecimal counter": [{"id": f"{n % 256:02x}", "a": n} for n in range(10, 270)],
    "ids of samples": [[{"id": name, "ts": T + n, "a": n} for n, name in enumerate(("k3Jx9aQ", "Zp01mmB"))]],
    "counts of samples": [{"data": [{"id": f"p7-100{n}", "ts": T + n, "a": n} for n in range(2)]}],
    "kinds of message in a list": [[{"name": "climate", "heat": 1}, {"name": "power", "watts": 2}]],
    **{
        f"{key} with sensors of its own": [{key: name, f"of_{name}": n, "ts": T + n} for n, name in enumerate("xyxy")]
        for key in ("id", "sensor", "sensorId")
    },
}


@pytest.mark.parametrize("payloads", IN_DOUBT.values(), ids=IN_DOUBT)
def test_a_changing_key_that_proves_no_second_series_splits_nothing_and_is_pointed_out(payloads, caplog):
    assert {line.split("|")[0] for line in Stream().read("p", *payloads)} == {"p"}
    assert "may be merged" in caplog.text


def test_a_large_fleet_is_parted_by_its_ids():
    found = Stream().read("all", *({"id": f"pump-{n % 300}", "a": n} for n in range(302)))
    assert found[-2:] == ["pump-0|a=300", "pump-1|a=301"]


@pytest.mark.parametrize(
    "named",
    [
        lambda name, n: {"topic": name, "payload": n},  # Node-RED
        lambda name, n: {"subject": name, "data": {"a": n}},  # CloudEvents
        lambda name, n: {"op": "c", "after": {"device_id": name, "a": n}},  # Debezium
        lambda name, n: {"state": {"reported": {"deviceId": name, "a": n}}},  # a shadow at AWS
        lambda name, n: {"payload": {"tag": name, "value": n}},
    ],
)
def test_the_names_in_common_envelopes_part_their_series(named):
    found = Stream().read("all", *(named(name, n) for n, name in enumerate(("p1", "p2", "p1", "p2"))))
    assert "p1" in found[2] and "p2" in found[3]


def test_a_further_key_is_pointed_out_after_one_has_parted_the_series(caplog):
    pairs = [(source, tag) for source in ("m1", "m2") for tag in ("flow", "amps")] * 2
    Stream().read(
        "all", *({"srcName": source, "tagName": tag, "dataValue": n} for n, (source, tag) in enumerate(pairs))
    )
    assert "may be merged" in caplog.text and "srcName = m2" in caplog.text


def test_a_list_of_one_named_value_is_read_like_the_longer_ones_before_it():
    values = [{"name": "flow", "v": 1}, {"name": "amps", "v": 2}]
    assert Stream().read("p", values, values[:1]) == ["p|flow=1", "p|amps=2", "p|flow=1"]


def test_a_key_that_stands_twice_is_reported_if_a_value_is_lost(caplog):
    assert Stream().read("p", b'{"a": 1, "a": 1, "m": {"probe": 1, "probe": 2}}') == ["p|a=1", "p|m.probe=2"]
    assert caplog.text.count("stand twice") == 1 and "'probe', from 'p'" in caplog.text


@pytest.mark.parametrize(
    ("key", "named"),
    [
        ("deviceId", lambda name: {"deviceId": name, "flow": 1}),
        ("header.device", lambda name: {"header": {"device": name}, "flow": 1}),
        ("device.id", lambda name: {"device": {"id": name}, "flow": 1}),
        ("machine_id", lambda name: {"machine_id": name, "values": {"flow": 1}}),
        ("device", lambda name: {"device": name, "name": "flow", "value": 1}),
        ("device", lambda name: {"device": name, "metrics": [{"name": "flow", "value": 1}]}),
        ("device", lambda name: {"device": name, "Payload": {"flow": 1}}),
    ],
)
def test_devices_that_share_a_topic_are_parted_by_the_second_one(key, named, caplog):
    messages = [named(name) for name in ("p1", "p2", "p1")]
    assert Stream().read("all", *messages) == ["all|flow=1", "p2|flow=1", "p1|flow=1"]
    assert f"asset_key={key} does so from the first message" in caplog.text
    assert Stream(asset_key=key).read("all", *messages) == ["p1|flow=1", "p2|flow=1", "p1|flow=1"]


def test_an_id_names_devices_once_one_comes_again(caplog):
    found = Stream().read("all", *({"id": name, "a": n} for n, name in enumerate(("p1", "p2", "p1", "p2"))))
    assert found[2:] == ["p1|a=2", "p2|a=3"] and "may be merged" in caplog.text


@pytest.mark.parametrize(("key", "names"), [("name", "aba"), ("serial", "aba"), ("id", (1, 2, 1))])
def test_a_key_that_may_not_name_a_device_is_pointed_out_until_asset_key_is_chosen(key, names, caplog):
    messages = [{key: name, "flow": 1} for name in names]
    Stream(asset_key="asset").read("all", *messages)
    assert "asset_key" not in caplog.text
    assert Stream().read("all", *messages).count("all|flow=1") == 3
    assert f"set asset_key to the key that differs (1 so far), such as '{key} = {names[1]}', from 'all'" in caplog.text


def test_a_chosen_asset_key_keeps_the_names_of_a_device_that_is_replaced(caplog):
    messages = [{"deviceId": name, "flow": 1} for name in ("old", "new")]
    assert Stream(asset_key="asset").read("p1", *messages) == ["p1|flow=1"] * 2 and "may be merged" in caplog.text


def test_sensors_that_share_a_topic_are_parted_too():
    messages = [{"metric": name, "value": 1} for name in ("flow", "amps", "flow")]
    assert Stream().read("plant/p1", *messages)[1:] == ["plant/p1|amps=1", "plant/p1|flow=1"]


def test_a_state_that_changes_between_samples_of_one_second_names_nothing():
    samples = [{"ts": T + ms, "step": step, "a": 1} for ms, step in [(0, "x"), (0, "y"), (1000, "y"), (1000, "y")]]
    assert set(Stream().read("p", samples)) == {"p|a=1@0", "p|a=1@1000"}


def test_two_gateways_with_one_name_for_their_devices(caplog):
    payload = {"devices": [{"id": "p1", "flow": 1}]}
    stream = Stream(origin_in_names=True)
    assert stream.read("a", payload) + stream.read("b", payload) == ["a/p1|flow=1", "b/p1|flow=1"] and not caplog.text
    stream = Stream()
    stream.read("a", payload)
    stream.read("b", payload)
    assert "set origin_in_names" in caplog.text and "p1/flow of a and b" in caplog.text


def test_values_that_nothing_tells_apart_are_pointed_out(caplog):
    Stream().read("all", [{"flow": 1}, {"flow": 2}])
    assert "set asset_key" in caplog.text and "all/flow" in caplog.text


def test_a_decoded_document_is_read_like_json(caplog):
    stream = Stream()
    time = datetime.fromisoformat(ISO)
    document = {"event_time": time, "devices": ({"id": "p1", "flow": Decimal("1.5"), "raw": b"12", "amps": (1, None)},)}
    found = stream.collect(stream.producer.decode_document("key", document, stream.warnings, "topic"))
    assert found == ["p1|flow=1.5@0", "p1|amps_0=1@0", "p1|amps_1=@0"]
    assert "'p1/raw = <2 bytes>', from 'topic'" in caplog.text
