"""What payloads hold. Most were made by other implementations, with the scripts in `payloads`."""

import random
import sys
import zlib

import pytest

from producers.sparkplug.payload import Payload
from tests.producers.sparkplug.messages import PUMP, PYSPARKPLUG, TAHU, Listener, metric, payload, topic


def after_tahu_births(birth="pump_birth"):
    return Listener().hear("NBIRTH", TAHU["node_birth"]).hear("DBIRTH", TAHU[birth])


def test_births_give_values_and_units_but_no_controls_properties_or_definitions():
    assert [(each.tag, each.value, each.unit) for each in after_tahu_births().values] == [
        (("plant/edge", "Supply"), 24.1, "V"),
        ((PUMP, "Flow"), 32.1, "m³/h"),
        ((PUMP, "Inlet/Temperature"), -5, "°C"),
        ((PUMP, "Mode"), "Auto", None),
    ]


def test_every_type_is_read_or_named():
    heard = after_tahu_births("types_birth")
    signed = {"int8": -128, "int16": -32_768, "int32": -(2**31), "int64": -5_000_000_000, "positive": 127}
    unsigned = {"uint8": 255, "uint16": 65_535, "uint32": 2**32 - 1, "uint64": 2**63}
    others = {"float": -21.3, "double": 1e-9, "boolean": 1, "text": "Läuft", "record/low": -3, "record/high": 4.5}
    assert heard.latest() == signed | unsigned | others | {"null": None, "good": 1, "stale": None}
    assert all(name in heard.dropped for name in ("date", "file", "log", "stale", "Properties/Firmware"))


def test_data_without_types_has_those_of_its_birth_and_arrays_have_a_sensor_for_each_element():
    heard = Listener().hear("DBIRTH", PYSPARKPLUG["birth"])
    assert [heard.latest()[name] for name in ("int8", "int16", "int32", "int64", "phases_2")] == [-1, -1, -1, -1, 3.3]
    latest = heard.hear("DDATA", PYSPARKPLUG["data"]).latest()
    assert latest.pop("wave").tolist() == list(range(40))
    integers = {"int8": -128, "int16": -32_768, "int32": -(2**31), "int64": -(2**40), "uint32": 2**32 - 1}
    numbers = {"phases_0": 4.4, "phases_1": 5.5, "phases_2": None, "offsets_0": -300, "offsets_1": 400}
    assert latest == integers | numbers | {"valves_0": 0, "valves_1": 1, "valves_2": 1}
    assert len(heard.wait(30).series("wave")) == 2  # a waveform is not repeated


def test_the_placeholder_in_a_waveforms_birth_ends_with_the_first_waveform():
    float_array = {"name": b"x", "datatype": 30}
    heard = Listener().hear("DBIRTH", payload(1, 0, float_array | {"bytes_value": bytes(4)}))
    for seq in (2, 3):
        heard.hear("DDATA", payload(seq, seq, float_array | {"bytes_value": bytes(400)}))
    assert heard.wait(30).series("x_0") == [(0, 0), (2, None)]


def test_data_without_a_value_is_counted():
    heard = Listener().born().hear("DDATA", payload(2, 1, metric(alias=1)))
    assert heard.series("flow") == [(0, 1)]
    assert "no value" in heard.dropped and "flow" in heard.dropped


def test_members_of_templates_are_sensors_with_the_units_of_their_definition():
    heard = after_tahu_births("motors_birth").hear("DDATA", TAHU["motors_data"])
    assert heard.latest() == {"M1/Current": 1.5, "M1/Speed": -950, "M2/Current": 3.5, "M2/Speed": 900}
    assert {each.unit for each in heard.values if each.tag[1].endswith("Current")} == {"A"}
    heard.hear("DDATA", payload(3, 2, {"alias": 10, "is_null": True}))
    assert heard.latest() == {"M1/Current": None, "M1/Speed": None, "M2/Current": 3.5, "M2/Speed": 900}


@pytest.mark.parametrize("name", ["pump_flow", "pump_deflated", "pump_gzipped"])
def test_an_alias_is_its_devices_own_compressed_or_not(name):
    heard = after_tahu_births().hear("DDATA", TAHU[name])
    assert heard.series("Flow") == [(0, 32.1), (1, 33.5)]
    assert heard.latest("plant/edge") == {"Supply": 24.1}


def test_a_rebirth_reassigns_aliases_and_ends_the_metrics_that_it_lacks():
    heard = Listener().born()
    heard.hear("NBIRTH", payload(0, 5)).hear("DBIRTH", payload(1, 5, metric("level", 60, alias=1))).flow(2, 6, 61)
    assert heard.series("flow") == [(0, 1), (5, None)]
    assert heard.series("level") == [(0, 50), (5, 60), (6, 61)]


def test_an_alias_of_two_metrics_is_read_as_neither_but_their_names_are():
    heard = Listener().hear("DBIRTH", payload(1, 0, metric("a", 1, alias=0), metric("b", 2, alias=0)))
    heard.hear("DDATA", payload(2, 1, metric("a", 3, alias=0), metric(value=4, alias=0)))
    assert heard.latest() == {"a": 3, "b": 2}
    assert "alias 0" in heard.dropped


def test_without_a_birth_names_are_read_but_no_sign_is_guessed():
    heard = Listener().hear("DDATA", payload(9, 0, metric("flow", 3), {"name": b"offset", "int_value": 65_535}))
    assert heard.latest() == {"flow": 3}
    assert "offset" in heard.dropped


def test_a_change_of_properties_alone_leaves_the_value():
    properties = {"keys": [b"Engineering Units"], "values": [{"string_value": b"l/s"}]}
    heard = Listener().born().hear("DDATA", payload(2, 1, metric(alias=1, properties=properties))).flow(3, 2, 5)
    assert heard.series("flow") == [(0, 1), (2, 5)]
    assert heard.values[-1].unit == "l/s"


@pytest.mark.parametrize(
    ("name", "encoded", "result"),
    [
        (topic("DCMD"), payload(None, 0, metric("flow", 9)), []),
        (topic("NCMD"), payload(None, 0, metric("flow", 9)), []),
        ("spBv1.0/STATE/scada", b'{"online": true, "timestamp": 1772352000000}', []),
        ("STATE/scada", b"OFFLINE", []),
        ("STATE/boiler", b"71.5", None),
        (topic("DDATA"), b'{"flow": 1}', None),
        ("plant/pump/flow", b'"1"', None),
    ],
)
def test_commands_and_states_are_no_readings_and_other_formats_are_passed_on(name, encoded, result):
    assert Listener().reader.read(name, encoded) == result


def test_a_bridged_topic_keeps_its_prefix_for_requests_only():
    heard = Listener()
    assert heard.reader.read(f"site/{topic('DDATA')}", payload(9, 0, metric("flow", 3)))[0].tag == (PUMP, "flow")
    assert heard.wait(1).requests == [(0.5, "site/spBv1.0/plant/NCMD/edge")]


@pytest.mark.parametrize(
    ("body", "cause"),
    [(zlib.compress(bytes(17_000_000), 1), "larger than"), (b"plain", "damaged"), (zlib.compress(b"abc")[:5], "short")],
    ids=["too large", "not compressed", "cut short"],
)
def test_a_bad_compressed_payload_is_left_out_with_its_cause(body, cause, caplog):
    encoded = Payload(uuid=b"SPBV1.0_COMPRESSED", body=body).SerializeToString()
    assert Listener().hear("DDATA", encoded).values == []
    assert cause in caplog.text


def test_damaged_payloads_never_end_the_stream():
    draw = random.Random(1)
    heard = Listener()
    for _ in range(600):
        damaged = bytearray(draw.choice([*TAHU.values(), *PYSPARKPLUG.values()]))
        for _ in range(2):
            damaged[draw.randrange(1, len(damaged))] = draw.randrange(256)
        heard.hear(draw.choice(["NBIRTH", "DBIRTH", "DDATA", "DDATA", "DDEATH", "NDEATH"]), bytes(damaged)).wait(0.5)
    assert heard.born().latest()["flow"] == 1


def test_without_the_extra_the_install_command_is_named_and_json_is_passed_on(monkeypatch, caplog):
    monkeypatch.setitem(sys.modules, "google.protobuf", None)
    heard = Listener().hear("NBIRTH", TAHU["node_birth"]).wait(1)
    assert "pip install '.[sparkplug]'" in caplog.text
    assert heard.values == []
    assert heard.reader.read("plant/pump", b'{"flow": 1}') is None
