"""Units and descriptions, from the settings and from the readings."""

from dataclasses import replace

import numpy as np
import pytest

from stream_ad import Monitor, Readings
from stream_ad.alarms.records import Deviation, Explanation, Timing
from stream_ad.alarms.sentences import worded
from tests.plants import Watch, plant, readings, settings

OIL = Deviation(sensor="oil", actual=65.1, expected=61, unit="°C", description="gearbox oil")


def stating(units, flow, row):
    return replace(readings(np.array([[flow, 1.0]]), row), units={0: units} if units else None)


@pytest.mark.parametrize(
    ("kind", "changes", "sentence"),
    [
        ("anomaly", {}, "oil (gearbox oil) is 4.1 °C above the expected 61.0 °C"),
        ("anomaly", {"swing": 2.0}, "oil (gearbox oil) swings by 2.0 °C around the expected 61.0 °C"),
        ("anomaly", {"actual": 358, "expected": 9, "angle": True, "unit": "°"}, "is 11° below the expected 9°"),
        ("anomaly", {"timing": Timing(kind="calendar", when="08:00")}, "4.1 °C above the usual 61.0 °C for 08:00"),
        ("stuck_sensor", {}, "oil (gearbox oil) is stuck at 65.1 °C"),
        ("drifted_baseline", {}, "oil (gearbox oil) has drifted to 65.1 °C from the commissioned 61.0 °C"),
        (
            "drifted_baseline",
            {"against_reference": True, "weekly_change": 0.5},
            "oil (gearbox oil) is 4.1 °C above its commissioned value of 61.0 °C, and rising 0.50 °C a week",
        ),
    ],
)
def test_every_sentence_uses_them(kind, changes, sentence):
    assert worded(kind, Explanation(sensors=(OIL.model_copy(update=changes),))).message.endswith(sentence)


def test_an_anomaly_and_its_exemption_have_the_unit_and_the_scores_are_as_without():
    values = plant(520)
    values[500:, 0] += 8
    watch = Watch(values, sensors={"flow": {"unit": "l/s", "description": "feed"}}, learners=["t2"])
    [raised] = watch.raised()
    assert raised.alarm.explanation.message.startswith("flow (feed) is ")
    assert " l/s above the expected " in raised.alarm.explanation.message
    assert " l/s above the expected" in watch.do("teach").exemptions[0].description
    plain = Watch(values, learners=["t2"])
    np.testing.assert_array_equal(watch.score, plain.score)
    assert (list(watch.blocks[0].described["pump"]), plain.blocks[0].described) == (["flow"], {})


@pytest.mark.parametrize(("sensors", "unit"), [({"flow": {"unit": "kWh"}}, "kWh per s"), ({}, "")])
def test_a_counter_is_stated_by_its_increments(sensors, unit):
    values = plant(520)
    values[500:, 0] += 8
    values[:, 0] = values[:, 0].cumsum()
    explanation = Watch(values, sensors=sensors, learners=["t2"]).raised()[0].alarm.explanation
    assert explanation.sensors[0].unit == unit
    assert (" per " in explanation.message) == bool(unit)


def test_stated_units_are_remembered_and_the_settings_win():
    chosen = settings(sensors={"flow": {"unit": "l/s"}})
    monitor = Monitor(chosen)
    monitor.process(stating({"flow": "m³/h", "pressure": "bar", "absent": "V"}, 1, 0))
    restored = Monitor(chosen)
    restored.restore(monitor.snapshot())
    [scores] = restored.process(stating(None, 1, 1)).scores
    assert {name: each.unit for name, each in scores.described["pump"].items()} == {"flow": "l/s", "pressure": "bar"}


def test_a_stated_unit_holds_from_its_window_on_whatever_the_batching():
    windows = [stating(None, 10, 0), stating({"flow": "a"}, 100, 1), stating({"flow": "b"}, 1000, 2)]
    together, apart = (Monitor(settings(sensors={"flow": {"high": 5}})) for _ in range(2))
    transitions = together.process(Readings.join(windows)).transitions
    assert [t.alarm.explanation.sensors[0].unit for t in transitions] == ["", "a", "b"]
    assert transitions == [t for window in windows for t in apart.process(window).transitions]


def test_the_units_of_a_refused_window_are_not_taken():
    refused = replace(Readings.of_asset("pump", ["a", "a"], [0], [[1, 2]]), units={0: {"a": "V"}})
    assert len(Monitor().process(refused).refusals) == 1
