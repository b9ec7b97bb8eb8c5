"""What an alarm says is true at the time that it says it."""

import numpy as np
import pytest

from stream_ad.alarms.records import Deviation, Explanation
from stream_ad.alarms.sentences import worded
from stream_ad.monitoring.alarming.explanations import deviation
from tests.plants import START_MS, Watch, plant, time_of

FLOW = Deviation(sensor="flow is low", actual=28, expected=32)


def said_at(watch, row):
    return [t.alarm.explanation for t in watch.transitions if t.time_ms <= time_of(row)][-1]


@pytest.mark.parametrize(
    ("kind", "sensors", "standing", "over"),
    [
        ("anomaly", [FLOW], "flow is low is 4.0 below the expected 32.0", "flow is low was 4.0 below"),
        ("anomaly", [FLOW.model_copy(update={"swing": 12})], "flow is low swings by 12 around", "flow is low swung"),
        ("stuck_sensor", [FLOW], "flow is low is stuck at 28", "flow is low was stuck at 28"),
        ("drifted_baseline", [FLOW], "the normal level of flow is low has", "the normal level of flow is low had"),
        ("no_data", [], "no readings since", "no readings from"),
    ],
)
def test_each_kind_has_a_date_and_a_past_tense(kind, sensors, standing, over):
    figures = Explanation(onset_ms=START_MS, sensors=sensors)
    present, past = worded(kind, figures).message, worded(kind, figures, START_MS + 22 * 86_400_000).message
    assert present.startswith(standing) and present.endswith(" since 2026-03-01 08:00:00 UTC")
    assert past.startswith(over) and past.endswith(" from 2026-03-01 08:00:00 UTC to 2026-03-23 08:00:00 UTC")


@pytest.mark.parametrize(
    ("gaps", "size", "swings"),
    [
        ([3, -2] * 7 + [1, -1981], 1981, False),  # a trip
        ([0, -7, -14, -21, -28, -35], 35, False),  # a ramp
        ([0, 1, 40, 0, -1], 40, False),  # a spike that is over
        ([-30] * 8 + [30] * 8, 30, False),  # one step across the expected
        ([20, -20] * 8, 20, True),
    ],
)
def test_the_figure_is_the_newest_level_unless_the_values_go_to_and_fro(gaps, size, swings):
    found = deviation("power", 1981.0 + np.array(gaps), np.full(len(gaps), 1981.0), tolerance=4)
    assert (found.size, found.swing is not None) == (size, swings)


def test_a_fault_that_grows_within_seconds_is_restated_within_seconds_and_without_a_call():
    values = plant(700)
    values[600:, 0] -= np.minimum(7 * np.arange(1, 101), 35)
    watch = Watch(values)
    assert said_at(watch, 601).sensors[0].size < 20
    assert said_at(watch, 609).sensors[0].size == pytest.approx(35, rel=0.15)
    assert sum(transition.announced for transition in watch.transitions) == 1


def test_a_fault_that_eases_says_so_and_is_remembered_at_its_worst():
    values = plant(1500)
    values[600:800, 0] -= 30
    values[800:1200, 0] -= 10
    watch = Watch(values)
    assert said_at(watch, 900).sensors[0].size == pytest.approx(10, abs=1)
    over = said_at(watch, 1499)
    assert (over.message[:8], over.sensors[0].size) == ("flow was", pytest.approx(30, abs=1))


def test_an_old_alarm_follows_each_change_of_its_fault():
    values = plant(4900)
    values[600:, 0] += np.repeat([30, 20, 6], [4000, 100, 200])
    watch = Watch(values)
    assert [said_at(watch, row).sensors[0].size for row in (4599, 4699, 4799)] == pytest.approx([30, 20, 6], abs=1)


def test_a_swing_that_the_first_release_stored_keeps_its_figure():
    stored = Explanation(message="flow is low swings by 10 around the expected 32 since 08:00:00 UTC", sensors=[FLOW])
    assert worded("anomaly", stored, START_MS) == stored


def test_a_restless_fault_does_not_fill_the_journal():
    values = plant(9000)
    values[600:, 0] += 30 + 20 * np.sin(np.arange(8400) / 40)
    assert len(Watch(values).transitions) < 35


@pytest.mark.parametrize("sensors", [3, 6])
def test_an_alarm_ends_with_its_only_sensor_and_no_other_takes_the_blame(sensors):
    values = plant(1500, sensors=sensors)
    values[600:, 0] += 40
    watch = Watch(values[:900])
    ignored = watch.do("ignore_sensor", sensor="flow")
    assert (ignored.alarm.state, ignored.alarm.active) == ("normal", False)
    assert watch.feed(values[900:]).transitions[-1] == ignored
    assert not watch.alarm[900:].any()
    assert 0 not in watch.ranking[900:]


def test_an_alarm_with_two_causes_goes_on_with_the_one_that_is_still_watched():
    values = plant(1500)
    values[600:, 0] += 40
    values[600:, 4] -= 8
    watch = Watch(values[:900])
    watch.do("ignore_sensor", sensor="flow")
    since = len(watch.transitions) - 1
    for transition in watch.feed(values[900:]).transitions[since:]:
        assert transition.alarm.explanation.message.startswith("heat is")
        assert "flow" not in [each.sensor for each in transition.alarm.explanation.sensors]
    assert watch.alarm[900:].all()


@pytest.mark.parametrize("eased_to", [5, 1.5])
def test_ignoring_a_bystander_neither_ends_an_alarm_nor_forgets_its_worst(eased_to):
    values = plant(1500)
    values[600:800, 2] += 35
    values[800:1200, 2] += eased_to
    watch = Watch(values[:900])
    [before] = watch.monitor.alarms()
    after = watch.do("ignore_sensor", sensor="noise").alarm
    assert (after.active, after.explanation.message) == (True, before.explanation.message)
    over = next(t.alarm.explanation for t in watch.feed(values[900:]).transitions if t.event == "cleared")
    assert over.sensors[0].size == pytest.approx(35, abs=1)


def test_an_ignored_sensor_leaves_the_notice_of_stuck_ones_at_once():
    values = plant(900)
    values[600:, 1:3] = values[600, 1:3]
    watch = Watch(values[:800])
    watch.do("ignore_sensor", sensor="pressure")
    assert [alarm.explanation.message[:19] for alarm in watch.monitor.alarms()] == ["current is stuck at"]
    watch.do("ignore_sensor", sensor="current")
    assert watch.monitor.alarms() == watch.feed(values[800:]).monitor.alarms() == []


def test_an_ignored_sensor_is_not_said_to_drift():
    values = plant(26_000)
    values[:, 4] += np.arange(26_000) * 2e-4
    watch = Watch(values[:24_000])
    assert [alarm.kind for alarm in watch.monitor.alarms()] == ["drifted_baseline"]
    watch.do("ignore_sensor", sensor="heat")
    assert watch.monitor.alarms() == watch.feed(values[24_000:]).monitor.alarms() == []
