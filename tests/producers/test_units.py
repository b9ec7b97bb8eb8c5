"""Units travel from a source to the topic, and back out of it."""

import io
import json
from dataclasses import replace
from types import SimpleNamespace

from producers import units as module
from producers.history.topic import TopicReader, write_lines
from producers.log import RecurringWarnings
from producers.units import RESTATE_S, UnitStatements
from stream_ad import Readings, Row, Settings, TagValue
from stream_ad.broker.memory import MemoryBroker
from stream_ad.broker.sending import reading_messages
from stream_ad.time_span import TimeSpan
from tests.producers.test_payloads import Messages
from tests.producers.test_runner import T, producer_of


def window(sensors, times=(T,), **units):
    readings = Readings.of_asset("p", sensors, times, [[1] * len(sensors)] * len(times))
    return replace(readings, units={0: units}) if units else readings


def test_a_unit_is_stated_at_first_when_it_changes_and_now_and_then(monkeypatch):
    clock = SimpleNamespace(monotonic=lambda: 0)
    monkeypatch.setattr(module, "time", clock)
    statements = UnitStatements()

    assert statements.apply(window("ab", a="bar", b="K")).units == {0: {"a": "bar", "b": "K"}}
    assert statements.apply(window("ab", a="bar", b="K")).units is None
    assert statements.apply(window("ab", a="bar", b="°C")).units == {0: {"b": "°C"}}
    assert statements.apply(window("ab")).units is None
    clock.monotonic = lambda: RESTATE_S
    later = Readings.join([window("c"), window("b"), window("ab"), window("ab")])
    assert statements.apply(later).units == {1: {"b": "°C"}, 2: {"a": "bar"}}


def test_a_plug_in_states_units_in_each_form_and_a_bad_one_costs_no_row(feed, caplog):
    items = [
        Row("row", {"a": 1, "b": 2, "c": 3}, T).with_units({"a": "bar", "b": "x" * 41, "c": 5}),
        Row("row", {"a": 1}, T + 1).with_units("bar"),
        window("a", a="kW"),
        TagValue("tag.a", 1, T).with_unit("°C"),
        TagValue("tag.a", 1, T + 1000),
    ]
    live = feed(producer_of(lambda: items)).ended()
    assert live.units == [("row", {"a": "bar"}), ("p", {"a": "kW"}), ("tag", {"a": "°C"})]
    assert len(live.rows) == 5 and "left out units" in caplog.text


def test_the_units_of_json_messages_are_passed_on(feed):
    documents = [
        {"asset": "row", "time": T, "values": {"a": 1}, "units": {"a": "bar"}},
        {"asset": "rows", "times": [T, T + 1], "values": {"a": [1, 2]}, "units": {"a": "K"}},
        {"asset": "tag", "time": T, "a": {"value": 1, "Unit": "rpm"}},
    ]
    items = Messages().decode("plant", json.dumps(documents).encode(), RecurringWarnings())
    live = feed(producer_of(lambda: items)).ended()
    assert live.units == [("row", {"a": "bar"}), ("rows", {"a": "K"}), ("tag", {"a": "rpm"})]


def test_a_recording_has_the_units_that_were_stated_before_and_within_its_span():
    broker, limits, file = MemoryBroker(partitions=1), Settings().limits, io.StringIO()
    sent = [window("ab", [T], a="bar"), window("ab", [T + 1, T + 2], b="K"), window("ab", [T + 3])]
    broker.send(reading_messages(Readings.join(sent), limits))
    with TopicReader(broker, TimeSpan(T + 1), limits) as reader:
        for each in reader.poll():
            write_lines(each, file)
    stated = [json.loads(line).get("units") for line in file.getvalue().splitlines()]
    assert stated == [{"a": "bar", "b": "K"}, None, None]


def test_a_unit_leaves_a_row_and_a_value_the_tuples_that_they_were():
    assert tuple(Row("p", {"a": 1}, T).with_units({"a": "bar"})) == ("p", {"a": 1}, T)
    assert tuple(TagValue("p.a", 1, T).with_unit("bar")) == ("p.a", 1, T, True)
