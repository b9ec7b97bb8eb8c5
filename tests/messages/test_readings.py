import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import SecretStr

from stream_ad import Command, Readings, StreamAdError
from stream_ad.messages.commands import SignedCommand
from stream_ad.messages.envelope import Unreadable
from stream_ad.messages.readings import Tick, Window, decode, encode, to_readings
from stream_ad.messages.runs import decode_run
from stream_ad.settings.limits import LimitSettings

LIMITS = LimitSettings()
SECRET = SecretStr("sixteen characters or more")
seeded = settings(derandomize=True, deadline=None, max_examples=300, database=None)


def decoded(**message):
    return decode(json.dumps(message).encode(), LIMITS)


def test_a_row_and_a_window():
    row = decoded(asset="pump-7", time="2026-03-01T08:00:00Z", values={"flow": 32.1, "on": True}, site="ignored")
    window = decoded(asset="fan", times=[1, 2], values={"a": [1, None], "b": [False, float("nan")]}, history=True)

    readings = to_readings([row, window], [10, 20])
    assert list(readings.assets) == ["pump-7", "fan"]
    assert list(readings.sensors) == [("flow", "on"), ("a", "b")]
    assert readings.times_ms.tolist() == [1772352000000, 1, 2]
    np.testing.assert_array_equal(readings.values, [32.1, 1, 1, 0, np.nan, np.nan])
    assert (readings.arrived_ms.tolist(), readings.history.tolist()) == ([10, 20], [False, True])


@pytest.mark.parametrize(
    "time",
    [
        1772352000123,
        1772352000123.9,
        "2026-03-01T08:00:00.123Z",
        "2026-03-01t08:00:00.123z",
        "2026-03-01 09:00:00.1239999+01:00",
    ],
)
def test_spellings_of_one_instant(time):
    assert decoded(asset="a", time=time, values={}).times_ms == [1772352000123]


@pytest.mark.parametrize(
    ("value", "rule", "reason"),
    [
        (None, "empty", "no value"),
        (b"\xff\xfe", "format", "Invalid JSON"),
        (b"[1]", "format", "object"),
        (b'{"x":' + b"[" * 100_000, "format", "recursion"),
        (b" " * 1_000_001, "limits.message_bytes", "1,000,000"),
        (b'{"asset":"a","time":1}', "format", '"values"'),
        (b'{"asset":"","time":1,"values":{}}', "format", '"asset"'),
        (b'{"asset":7,"time":1,"values":{}}', "format", '"asset"'),
        (b'{"asset":"%s","time":1,"values":{}}' % (b"a" * 201), "limits.name_length", "201"),
        (b'{"asset":"a","values":{}}', "format", '"time" or "times"'),
        (b'{"asset":"a","time":true,"values":{}}', "format", "RFC 3339"),
        (b'{"asset":"a","time":NaN,"values":{}}', "format", "milliseconds"),
        (b'{"asset":"a","time":1e30,"values":{}}', "format", "milliseconds"),
        (b'{"asset":"a","time":"2026-03-01T08:00:00","values":{}}', "format", "with a zone"),
        (b'{"asset":"a","time":1,"values":{"flow":[1]}}', "format", 'go with "times"'),
        (b'{"asset":"a","times":[1,2],"values":{"flow":[1]}}', "format", "'flow' needs a list of 2"),
        (b'{"asset":"a","times":[],"values":{}}', "format", "empty"),
        (b'{"version":2,"asset":"a","time":1,"values":{}}', "format", '"version"'),
        (
            json.dumps({"asset": "a", "time": 1, "values": dict.fromkeys(range(1001))}).encode(),
            "limits.sensors",
            "1,001",
        ),
    ],
    ids=lambda given: repr(given)[:40],
)
def test_a_refusal_has_a_rule_and_a_reason(value, rule, reason):
    with pytest.raises(Unreadable, match=reason) as refusal:
        decode(value, LIMITS)
    assert refusal.value.rule == rule


scalars = st.none() | st.booleans() | st.integers(-(10**400), 10**400) | st.floats() | st.text(max_size=5)
anything = st.recursive(
    scalars, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=2), inner)
)
times = st.integers() | st.floats() | st.datetimes().map(lambda time: time.isoformat() + "-23:59")
nearly_readings = st.fixed_dictionaries(
    {"asset": st.text(min_size=1, max_size=3), "values": st.dictionaries(st.text(max_size=2), anything, max_size=2)},
    optional={"time": times, "times": st.lists(times, max_size=2)},
)
fields = st.sampled_from(["asset", "time", "times", "values", "history", "command", "signature", "tick", "version"])


@seeded
@given(st.binary() | (nearly_readings | st.dictionaries(fields, anything)).map(lambda it: json.dumps(it).encode()))
def test_any_bytes_give_a_message_or_a_short_reason(value):
    try:
        message = decode(value, LIMITS)
    except Unreadable as refusal:
        assert 0 < len(str(refusal).encode()) < 2000
        return
    if isinstance(message, Window):
        readings = to_readings([message])
        assert readings.values.size == len(readings.times_ms) * len(message.sensors)
    else:
        assert isinstance(message, SignedCommand | Tick)


def told(message):
    if isinstance(message, Readings):
        history = [] if message.history is None else np.flatnonzero(message.history).tolist()
        arrays = (message.counts, message.times_ms, message.values + 0.0)
        return list(message.assets), list(message.sensors), [str(array.tolist()) for array in arrays], history
    return (message.rule, str(message)) if isinstance(message, Unreadable) else message


nearly_rows = st.fixed_dictionaries(
    {
        "asset": st.text(max_size=4),
        "time": st.integers() | times | st.booleans(),
        "values": st.dictionaries(st.text(max_size=2), st.floats(-9, 9) | scalars, max_size=3),
    },
    optional={"version": st.integers(1, 2)},
).map(lambda it: json.dumps(it).encode())


@seeded
@given(st.sampled_from([0, 3, 20]), nearly_rows | st.sampled_from([None, Tick().encode(), b'{"asset":"\xff"}']))
def test_a_run_of_messages_is_read_as_each_would_be_alone(usual, last):
    limits = LimitSettings(name_length=3, sensors=2, message_bytes=110)
    before = [b'{"asset":"a","time":%d,"values":{"b":null,"c":true}}' % time for time in range(usual)]
    try:
        alone = decode(last, limits)
    except Unreadable as refusal:
        alone = refusal
    windows = [decode(value, limits) for value in before] + [alone] * isinstance(alone, Window)

    assert told(decode_run([last], limits)) == told(to_readings([alone]) if isinstance(alone, Window) else alone)
    if before:
        run = decode_run([*before, last], limits, arrived_ms=range(usual + 1))
        assert run.arrived_ms.tolist() == list(range(len(run.assets)))
        assert told(run) == told(to_readings(windows[: max(len(run.assets), usual)]))


@seeded
@given(st.data(), st.text(min_size=1, max_size=9), st.lists(st.text(max_size=9), unique=True, max_size=4))
def test_readings_survive_encoding_however_they_are_split(data, asset, sensors):
    row = st.lists(st.floats(allow_infinity=False) | st.just(np.nan), min_size=len(sensors), max_size=len(sensors))
    rows = data.draw(st.lists(row, min_size=1, max_size=30))
    sent = Readings.of_asset(asset, sensors, np.arange(len(rows)) - 5, rows)
    limits = LimitSettings(message_bytes=data.draw(st.integers(500, 2000)))

    messages = list(encode(sent, limits))
    received = to_readings([decode(value, limits) for _, value in messages])

    assert {key.decode() for key, _ in messages} == set(received.assets) == {asset}
    assert set(received.sensors) == {tuple(sensors)}
    np.testing.assert_array_equal(received.times_ms, sent.times_ms)
    np.testing.assert_array_equal(received.values, sent.values)


def test_a_row_that_can_never_fit_names_the_limit():
    with pytest.raises(StreamAdError, match=r"limits\.message_bytes is 20"):
        list(encode(Readings.of_asset("pump", ["flow"], [1], [[1.0]]), LimitSettings(message_bytes=20)))


def test_a_command_verifies_only_with_its_secret_and_its_exact_text():
    command = Command(asset="pump", action="acknowledge")
    signed = decode(SignedCommand.sign(command, SECRET).encode(), LIMITS)
    signed.verify(SECRET)
    assert signed.claimed() == command

    altered = signed.model_copy(update={"command": signed.command.replace("pump", "fan")})
    unsigned = decoded(command=signed.command)
    for refused, secret in [(altered, SECRET), (unsigned, SECRET), (signed, SecretStr("other")), (signed, None)]:
        with pytest.raises(Unreadable) as refusal:
            refused.verify(secret)
        assert refusal.value.rule == "signature"
