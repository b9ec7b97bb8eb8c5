import json
from dataclasses import replace

import numpy as np
import pytest

from consumers.scorer.backlog import decode_records
from stream_ad import Readings
from stream_ad.broker import Record
from stream_ad.messages.readings import decode, encode
from stream_ad.settings.limits import LimitSettings

LIMITS = LimitSettings()


def message(**more):
    return json.dumps({"asset": "p", "time": 1, "values": {"a": 1, "b": 2}} | more).encode()


@pytest.mark.parametrize("bad", [None, 7, "", " ", "x" * 41, "a\x00", ["K"], {"symbol": "K"}])
def test_a_bad_unit_costs_neither_the_reading_nor_the_other_units(bad):
    window = decode(message(units={"a": bad, "b": " N\u00a0m", "absent": "K"}), LIMITS)
    assert (window.values, window.units) == ([1, 2], {"b": "N m"})
    assert decode(message(units=bad), LIMITS) == decode(message(), LIMITS)


@pytest.mark.parametrize("usual", [2, 20])
def test_units_stay_with_their_windows_in_runs_and_parts_of_them(usual):
    values = [*[message()] * usual, message(units={"a": "x" * 40}), message(), message(units={"b": "°C"})]
    runs = list(decode_records(0, [Record(offset, 0, b"p", value) for offset, value in enumerate(values)], LIMITS))
    assert Readings.join([run.readings for run in runs]).units == {usual: {"a": "x" * 40}, usual + 2: {"b": "°C"}}

    places = np.arange(len(runs[-1].records))
    assert runs[-1].only(places >= places[-2]).readings.units == {1: {"b": "°C"}}
    assert runs[-1].only(places == places[-2]).readings.units is None


def test_only_the_first_message_of_a_split_window_states_them():
    sent = replace(Readings.of_asset("p", ["a"], range(100), np.ones((100, 1))), units={0: {"a": "°C"}})
    first, *others = [decode(value, LIMITS) for _, value in encode(sent, LimitSettings(message_bytes=200))]
    assert first.units == {"a": "°C"} and {window.units for window in others} == {None}


def test_a_row_that_fits_only_without_its_units_is_sent():
    sent = replace(Readings.of_asset("p", ["a"], [1], [[1]]), units={0: {"a": "°C"}})
    [(_, value)] = encode(sent, LimitSettings(message_bytes=45))
    assert json.loads(value) == {"asset": "p", "time": 1, "values": {"a": 1}}
