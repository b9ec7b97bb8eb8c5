"""Arrays of phases, and the like."""

import numpy as np
import pytest

from producers.runtime.arrays import LONGEST_ARRAY
from stream_ad import Row, TagValue
from tests.producers.test_devices import Stream
from tests.producers.test_payloads import T

AMPS = ["p|amps_0=1", "p|amps_1=2"]
CASES = {
    "tasmota": (
        {"Time": "2026-03-01T08:00:00", "ENERGY": {"Power": [40, 50, 60], "Voltage": 230}},
        ["p|ENERGY.Power_0=40@0", "p|ENERGY.Power_1=50@0", "p|ENERGY.Power_2=60@0", "p|ENERGY.Voltage=230@0"],
    ),
    "shelly": (
        {"emeters": [{"power": 1}, {"power": 2}], "relays": [{"ison": True}]},
        ["p|emeters_0.power=1", "p|emeters_1.power=2", "p|relays_0.ison=1"],
    ),
    "shelly's local time": (
        {"meters": [{"power": 1, "timestamp": T // 1000 + 3600, "counters": [7]}]},
        ["p|meters_0.power=1", "p|meters_0.counters_0=7"],
    ),
    "named phases": (
        {"phases": [{"phase": "L2", "v": 230, "i": 2}, {"phase": "L1", "v": 231, "i": 1}]},
        ["p|phases.L2.v=230", "p|phases.L2.i=2", "p|phases.L1.v=231", "p|phases.L1.i=1"],
    ),
    "nested": ({"a": [[1, 2], [3]]}, ["p|a_0_0=1", "p|a_0_1=2", "p|a_1_0=3"]),
    "nulls and texts": ({"a": [None, "2", True]}, ["p|a_0=", "p|a_1=2", "p|a_2=1"]),
    "a null among objects": ({"a": [None, {"x": 1}]}, ["p|a_0=", "p|a_1.x=1"]),
    "value": ({"amps": {"value": [1, 2], "unit": "A"}}, AMPS),
    "bad value": ({"name": "amps", "value": [1, 2], "quality": "bad"}, ["p|amps_0=", "p|amps_1="]),
    "row": ({"values": {"amps": [1, 2], "motor": {"heat": 3}}}, [*AMPS, "p|motor.heat=3"]),
    "telegraf": ({"name": "p", "fields": {"amps": [1, 2]}}, AMPS),
    "kepware": ({"values": [{"id": "p.amps", "v": [1, 2], "q": True}]}, AMPS),
    "kepware, quoted": ({"values": [{"id": "p.amps", "v": "[1, 2]"}]}, AMPS),
    "opc ua": ({"Payload": {"amps": {"Value": {"Type": 11, "Body": [1, 2]}}}}, AMPS),
    "opc ua structure": ({"Payload": {"motor": {"amps": [1], "on": True}}}, ["p|motor.amps_0=1", "p|motor.on=1"]),
    "samples beside their times": ({"time": [T, T + 5], "a": [1, 2], "b": 3}, ["p|a=1@0", "p|a=2@5", "p|b=3@5"]),
    "samples with their times": ({"a": [[T, 1], [T + 5, 2]]}, ["p|a=1@0", "p|a=2@5"]),
}


@pytest.mark.parametrize(("payload", "expected"), CASES.values(), ids=CASES)
def test_each_element_is_a_sensor(payload, expected):
    assert Stream().read("p", payload) == expected


def test_an_array_alone_is_named_by_its_topic_and_shares_its_unit():
    stream = Stream()
    assert stream.read("p/amps", [1, 2], {"value": [1, 2], "unit": "A"}) == AMPS * 2
    assert stream.batch.tag_values.units == {"p/amps_0": "A", "p/amps_1": "A"}


@pytest.mark.parametrize("array", [[1, 2], (1, 2), np.array([1.0, 2.0])], ids=type)
def test_a_producer_of_ones_own_may_yield_arrays(array):
    stream = Stream()
    assert stream.collect([TagValue("p.amps", array), Row("p", {"amps": array}).with_units({"amps": "A"})]) == AMPS * 2
    assert stream.batch.readings[0].units[0]["amps_1"] == "A"


@pytest.mark.parametrize("instead", [None, "Bad Input", []])
def test_elements_go_missing_with_their_array(instead):
    assert Stream().read("p", {"amps": [1, 2]}, {"amps": instead}) == [*AMPS, "p|amps_0=", "p|amps_1="]


@pytest.mark.parametrize("element", [1, {"power": 1}])
def test_the_limit_on_the_length(element, caplog):
    assert len(Stream().read("p", {"a": [element] * LONGEST_ARRAY})) == LONGEST_ARRAY and not caplog.text
    assert Stream().read("p", {"a": [element] * (LONGEST_ARRAY + 1), "b": 1}) == ["p|b=1"]
    assert f"more than {LONGEST_ARRAY}" in caplog.text and "a', from 'p'" in caplog.text
