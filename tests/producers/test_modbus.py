import math
import re
from itertools import pairwise

import pytest
from pymodbus.constants import ExcCodes

from producers.catalogue import configure
from producers.modbus import Modbus, plan, polling
from producers.modbus.polling import next_poll_ms
from stream_ad import Settings
from stream_ad.errors import StreamAdError
from tests.producers.modbus_server import Gateway
from tests.servers import wait_for

NEVER_S = 600.0


@pytest.fixture
def gateway(caplog):
    caplog.set_level("INFO", "producers")
    started = []

    def start(units):
        started.append(Gateway(units))
        return started[-1]

    yield start
    for server in started:
        server.close()


class Polls:
    """A producer that runs only while its rows are asked for."""

    def __init__(self, server, registers, **settings):
        self._server = server
        producer = Modbus(port=server.port, registers=registers, **{"period_s": 0.01, "timeout_s": 30} | settings)
        self.rows = filter(None, producer.read())

    def next(self, skip=0):
        """The values of the next row, with `None` for the missing ones. The server keeps only that poll's requests."""
        for _ in range(skip + 1):
            self._server.requests.clear()
            row = next(self.rows)
        return {name: None if math.isnan(value) else value for name, value in row.values.items()}

    def until(self, values):
        """The rows before the first with these values."""
        return list(iter(self.next, values))


def spans(server):
    return [(address, count) for _, _, address, count in server.requests]


def own_numbers(addresses):
    """Holding registers that hold their own address, their settings, and the row that they give."""
    return (
        {"holding": {address: address for address in addresses}},
        [f"r{address}:holding:{address}" for address in addresses],
        {f"r{address}": address for address in addresses},
    )


STORED = [
    ("uint16", [0xFFFE], 65_534),
    ("int16", [0xFFFE], -2),
    ("int16:BADC", [0xFEFF], -2),
    ("uint32", [0x8001, 0x0203], 0x80010203),
    ("int32", [0xFFFE, 0x1DC0], -123_456),
    ("int32:CDAB", [0x1DC0, 0xFFFE], -123_456),
    ("float32", [0x42F6, 0xE979], 123.456),
    ("FLOAT32:cdab", [0xE979, 0x42F6], 123.456),
    ("float32:BADC", [0xF642, 0x79E9], 123.456),
    ("float32:DCBA", [0x79E9, 0xF642], 123.456),
    ("uint64", [0x8000, 0, 0, 0], 2.0**63),
    ("int64:CDAB", [0xFFFE, 0xFFFF, 0xFFFF, 0xFFFF], -2),
    ("float64", [0x4009, 0x21FB, 0x5444, 0x2D18], math.pi),
    ("float64:CDAB", [0x2D18, 0x5444, 0x21FB, 0x4009], math.pi),
    ("float64:BADC", [0x0940, 0xFB21, 0x4454, 0x182D], math.pi),
    ("float64:DCBA", [0x182D, 0x4454, 0xFB21, 0x0940], math.pi),
    ("bit=0", [0x8002], 0),
    ("bit=1", [0x8002], 1),
    ("int16:bit=15", [0x8002], 1),
    ("uint32:CDAB:bit=16", [0, 1], 1),
    ("int16:scale=0.1:offset=-40", [631], 23.1),
    ("int16:scale=0.1:missing_values=0x8000", [0x8000], None),
    ("int16:missing_values=32767,-9999", [0xD8F1], None),
    ("int16:missing_values=0x8000", [0x8001], -32_767),
    ("uint32:missing_values=0xFFFFFFFF:bit=3", [0xFFFF, 0xFFFF], None),
    ("uint64:missing_values=0xFFFFFFFFFFFFFFFF", [0xFFFF] * 4, None),
    ("float32", [0xFFC0, 0], None),
    ("float32", [0x7F80, 0], None),
    ("float32:missing_values=3.402823e38", [0x7F7F, 0xFFFF], None),
    ("float32:missing_values=-3.40282e38", [0xFF7F, 0xFFFF], None),
    ("float32:missing_values=-999.9", [0xC479, 0xF99A], None),
]


def test_each_type_and_order_is_read_in_one_request(gateway):
    words, registers = [], []
    for number, (text, stored, _) in enumerate(STORED):
        registers.append(f"{number}:{40001 + len(words)}:{text}")
        words += stored
    server = gateway({1: {"holding": dict(enumerate(words))}})
    assert list(Polls(server, registers).next().values()) == [value for _, _, value in STORED]
    assert server.requests == [(1, 3, 0, len(words))]


def test_the_shared_order_leaves_single_registers_alone(gateway):
    server = gateway({1: {"holding": {0: 0x79E9, 1: 0xF642, 2: 7}}})
    assert Polls(server, ["a:40001:float32", "b:40003"], order="DCBA").next() == {"a": 123.456, "b": 7}


@pytest.mark.parametrize(
    ("address", "settings", "function_code", "sent"),
    [
        ("40001", {}, 3, 0),
        ("400101", {}, 3, 100),
        ("465536", {}, 3, 65_535),
        ("30010", {}, 4, 9),
        ("10001", {}, 2, 0),
        ("00017", {}, 1, 16),
        ("holding:100", {}, 3, 100),
        ("holding:400101", {}, 3, 100),
        ("holding:30775", {}, 3, 30_775),
        ("input:0x64", {}, 4, 100),
        ("100", {"table": "input", "first_address": 1}, 4, 99),
        ("holding:40001", {"first_address": 0}, 3, 40_001),
        ("holding:40001", {"first_address": 1}, 3, 40_000),
    ],
)
def test_addresses(gateway, address, settings, function_code, sent):
    table = {1: "coil", 2: "discrete", 3: "holding", 4: "input"}[function_code]
    server = gateway({1: {table: {sent: 1}}})
    assert Polls(server, [f"a:{address}"], **settings).next() == {"a": 1}
    assert server.requests == [(1, function_code, sent, 1)]


@pytest.mark.parametrize(
    ("pairs", "message"),
    [
        ("", "has no registers"),
        ("registers=a:100", "the register a: 100 is not in the notation"),
        ("registers=a:40000", "give its table as well"),
        ("registers=a:holding:40001", "may be the holding address 0 or 40001"),
        ("registers=a:40001 first_address=0", "needs its table"),
        ("registers=a:input:0 first_address=1", "no address 0"),
        ("registers=a:465536:float32", "beyond the last address"),
        ("registers=a:40001.3", "is no address"),
        ("registers=40001", "has no address"),
        ("registers=a:40001:float", "none of holding, input, coil, discrete, int16"),
        ("registers=a:40001:0.1", "gives its address twice"),
        ("registers=a:40001:scael=2", "did you mean 'scale'"),
        ("registers=a:40001:scale=0", "a scale of 0"),
        ("registers=a:40001:bit=16", "uint16 has no bit 16"),
        ("registers=a:40001:float32:bit=1", "only integers have bits"),
        ("registers=a:10001:int32", "is one bit"),
        ("registers=a:40001:int16:missing_values=-3276.8", "before scale and offset"),
        ("registers=a:40001:missing_values=-1", "uint16 cannot hold -1"),
        ("registers=a:40001 registers=a:40002 asset=p", "2 registers are named p/a"),
        ("registers=a:40001 devices=p", "ASSET:UNIT_ID"),
        ("registers=a:40001 devices=p:2 unit_id=3", "either devices"),
        ("registers=a:40001 host=127.0.0.1:502", "the port has a setting of its own"),
    ],
)
def test_mistakes_are_named(pairs, message):
    with pytest.raises(StreamAdError, match=re.escape(message)):
        configure("modbus", Modbus, Settings(), pairs.split())


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, [(0, 122), (124, 77)]),
        ({"max_registers": 100}, [(0, 4), (120, 81)]),
        ({"max_gap": 2}, [(0, 4), (120, 6), (200, 1)]),
    ],
)
def test_requests_are_as_long_as_allowed_and_divide_no_value(gateway, settings, expected):
    server = gateway({1: {"holding": dict.fromkeys(range(201), 0), "coil": {1999: 1}}})
    registers = ["a:40001", "b:40004", "c:40121:int32", "d:40125:int32", "e:40201", "f:40201:bit=2"]
    Polls(server, registers, **settings).next()
    assert spans(server) == expected
    assert Polls(server, ["a:coil:0", "b:coil:1999", "c:coil:2000"]).next() == {"a": 0, "b": 1, "c": 0}
    assert spans(server) == [(0, 2000), (2000, 1)]


def test_holes_and_a_refused_register_cost_only_their_own_sensor(gateway, caplog):
    tables, registers, row = own_numbers([*range(16), 18, 60])
    tables["holding"] |= dict.fromkeys(range(19, 60), 0)
    del tables["holding"][5]
    server = gateway({1: tables})
    polls = Polls(server, registers, asset="pump")
    assert [polls.next() for _ in range(8)] == [row | {"r5": None}] * 8
    assert spans(server) == [(0, 5), (5, 1), (6, 10), (18, 43)]
    [warning] = [record.message for record in caplog.records if record.levelname == "WARNING"]
    assert "pump/r5" in warning and "holding 5, counted from 0: exception 2, illegal data address" in warning


def test_requests_are_joined_again_after_a_time_in_which_all_were_refused(gateway):
    tables, registers, row = own_numbers(range(9))
    server = gateway({1: tables})
    polls = Polls(server, registers)
    server.fault = lambda *_: ExcCodes.DEVICE_BUSY
    assert (polls.next(), spans(server)) == (dict.fromkeys(row), [(0, 9)])
    server.fault = lambda *_: ExcCodes.DEVICE_FAILURE
    assert polls.next() == dict.fromkeys(row)
    server.fault = lambda *_: None
    assert (polls.next(skip=5), spans(server)) == (row, [(0, 9)])


def test_a_refusal_that_has_passed_is_forgotten(gateway, monkeypatch):
    tables, registers, row = own_numbers(range(2))
    server = gateway({1: tables})
    polls = Polls(server, registers)
    faults = iter([ExcCodes.DEVICE_FAILURE])
    server.fault = lambda *_: next(faults, None)
    assert (polls.next(skip=2), spans(server)) == (row, [(0, 1), (1, 1)])
    monkeypatch.setattr(plan, "REMEMBER_S", 0)
    assert (polls.next(skip=1), spans(server)) == (row, [(0, 2)])


def test_a_register_that_is_never_answered_costs_only_its_own_sensor(gateway):
    tables, registers, row = own_numbers(range(2))
    server = gateway({1: tables})
    server.fault = lambda unit_id, address, count: NEVER_S if address == 0 else None
    assert all(values["r0"] is None for values in Polls(server, registers, timeout_s=0.1).until(row | {"r0": None}))


@pytest.mark.parametrize("fault", [NEVER_S, ExcCodes.GATEWAY_NO_RESPONSE])
def test_a_silent_unit_has_no_rows_and_leaves_the_others_theirs(gateway, feed, caplog, fault):
    server = gateway({unit_id: {"holding": {0: 10 * unit_id}} for unit_id in (1, 2, 3)})
    server.fault = lambda unit_id, *_: fault if unit_id == 1 else None
    fan = {"asset": "b", "unit_id": 3, "registers": ["speed:40001"]}
    settings = {"registers": ["flow:40001:unit=m³/h"], "devices": ["a:1", "b:2", fan], "timeout_s": 0.2}
    live = feed(Modbus(port=server.port, period_s=0.05, **settings))
    wait_for(lambda: ("b", {"flow": 20, "speed": 30}) in [(asset, values) for asset, _, values in live.rows[5:]])
    assert not live.values("a", "flow") and re.search(r"does not reply.*unit 1 \(a\)", caplog.text)
    server.fault = lambda *_: None
    assert set(wait_for(lambda: live.values("a", "flow"))) == {10}

    times = [time for asset, time, _ in live.stop().rows if asset == "b"]
    assert all(time % 50 == 0 and time < later for time, later in pairwise(times))
    assert live.units == [("b", {"flow": "m³/h"}), ("a", {"flow": "m³/h"})]
    assert {function_code for _, function_code, _, _ in server.requests} == {3}


def test_a_late_reply_is_not_taken_for_a_later_request(gateway):
    tables, registers, row = own_numbers([1, 200])
    server = gateway({1: tables})
    delays = iter([0.25])
    server.fault = lambda *_: next(delays, 0.1)
    assert all(values["r200"] is None for values in Polls(server, registers, timeout_s=0.2).until(row))


def test_a_late_reply_that_a_gateway_passes_off_as_the_next_is_not_used(gateway):
    tables, registers, row = own_numbers([1, 200])
    server = gateway({1: tables})
    delays, late = iter([None, NEVER_S]), []

    def delay(unit_id, address, count):
        if seconds := next(delays, None):
            late.append(address)
        return seconds

    def pass_off(reply):
        reply.registers = [late.pop()] if late else reply.registers
        return reply

    server.fault, server.rewrite = delay, pass_off
    assert all(values["r1"] == 1 for values in Polls(server, registers, timeout_s=0.2).until(row))
    assert not late and next(delays, None) is None


@pytest.mark.parametrize("change", [{"registers": [9]}, {"registers": [9] * 3}, {"dev_id": 2}, {"function_code": 4}])
def test_a_reply_that_does_not_fit_its_request_is_not_used(gateway, change):
    tables, registers, row = own_numbers(range(2))
    server = gateway({1: tables})
    changes = iter([{"registers": [9, 9]} | change])

    def spoil(reply):
        vars(reply).update(next(changes, {}))
        return reply

    server.rewrite = spoil
    assert all(9 not in values.values() for values in Polls(server, registers, timeout_s=0.2).until(row))


def test_it_reconnects(gateway, feed, caplog, monkeypatch):
    monkeypatch.setattr(polling, "FIRST_PAUSE_S", 0.05)
    server = gateway({1: {"holding": {0: 5}}})
    polls = Polls(server, ["a:40001"])
    polls.next()
    server.stop()
    server.start()
    assert polls.next() == {"a": 5} and "missing" not in caplog.text  # a hang-up between polls costs none

    server.stop()
    live = feed(Modbus(port=server.port, registers=["a:40001"], period_s=0.05))
    wait_for(lambda: f"no connection to the Modbus device at 127.0.0.1:{server.port}" in caplog.text)
    server.start()
    assert set(wait_for(lambda: live.values("127.0.0.1", "a"))) == {5}
    assert "the source is back" in caplog.text


@pytest.mark.parametrize(
    ("last_ms", "clock_ms", "due_ms"),
    [
        (None, 5_001, 6_000),
        (5_000, 5_000, 6_000),
        (5_000, 5_900, 6_000),
        (5_000, 6_400, 6_000),  # a little late
        (5_000, 9_600, 10_000),  # those between are not made up for
        (5_000, 1_700, 2_000),  # the clock was set back
    ],
)
def test_polls_fall_on_multiples_of_the_period(last_ms, clock_ms, due_ms):
    assert next_poll_ms(last_ms, clock_ms, 1000) == due_ms
