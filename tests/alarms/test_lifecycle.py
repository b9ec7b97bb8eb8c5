"""The state machine, without a Monitor."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stream_ad import Command
from stream_ad.alarms import lifecycle
from stream_ad.alarms.asset_alarms import AssetAlarms
from stream_ad.alarms.findings import Finding
from stream_ad.alarms.lifecycle import NotApplicable

CONDITIONS = ("raised", "cleared", "worsened", "updated", "sensor_joined")
ACTIONS = ("acknowledge", "shelve", "unshelve", "confirm", "take_out_of_service", "return_to_service")


def step(panel, what, now=0):
    if what in CONDITIONS:
        return panel.note(Finding("anomaly", what), now)
    if what == "expire":
        return panel.expire_shelves(now + 60_000)
    if what == "stop":
        return [panel.record(lifecycle.suppressed(panel.alarm("anomaly")), "suppressed", now)]
    if what == "start":
        return [panel.record(lifecycle.released(panel.alarm("anomaly"), "suppressed"), "unsuppressed", now)]
    command = Command(asset="pump", action=what, duration_s=60)
    return [panel.record(alarm, "applied", now, command) for alarm in panel.after(command, now)]


@pytest.mark.parametrize(
    ("timeline", "state", "announcements"),
    [
        ("raised", "unacknowledged", 1),
        ("raised acknowledge", "acknowledged", 1),
        ("raised cleared", "returned", 1),
        ("raised cleared acknowledge", "normal", 1),
        ("raised cleared raised", "unacknowledged", 2),
        ("raised acknowledge cleared", "normal", 1),
        ("raised acknowledge updated", "acknowledged", 1),
        ("raised acknowledge worsened", "unacknowledged", 2),
        ("raised sensor_joined", "unacknowledged", 2),
        ("raised confirm", "acknowledged", 1),
        ("raised shelve worsened cleared raised", "shelved", 1),
        ("raised shelve expire", "unacknowledged", 2),
        ("raised shelve cleared expire", "normal", 1),
        ("raised shelve unshelve", "unacknowledged", 2),
        ("stop raised", "suppressed", 0),
        ("raised acknowledge stop start", "unacknowledged", 2),
        ("raised stop cleared start", "normal", 1),
        ("take_out_of_service raised worsened", "out_of_service", 0),
        ("take_out_of_service raised return_to_service", "unacknowledged", 1),
        ("raised shelve take_out_of_service expire", "out_of_service", 1),
    ],
)
def test_timelines(timeline, state, announcements):
    panel = AssetAlarms(asset="pump")
    transitions = [transition for what in timeline.split() for transition in step(panel, what)]
    assert (panel.alarm("anomaly").state, sum(t.announced for t in transitions)) == (state, announcements)


@pytest.mark.parametrize("action", ["acknowledge", "shelve", "unshelve", "confirm", "return_to_service"])
def test_a_normal_alarm_refuses(action):
    with pytest.raises(NotApplicable):
        step(AssetAlarms(asset="pump"), action)


def test_an_id_lasts_until_the_return_to_normal():
    panel = AssetAlarms(asset="pump")
    ids = [
        step(panel, what)[0].alarm.id for what in ["raised", "cleared", "raised", "acknowledge", "cleared", "raised"]
    ]
    assert ids[:5] == [ids[0]] * 5
    assert ids[5] != ids[0]


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([*CONDITIONS, *ACTIONS, "expire", "stop", "start"]), max_size=30))
def test_an_active_condition_is_never_shown_as_over(timeline):
    panel, sequences = AssetAlarms(asset="pump"), []
    for now, what in enumerate(timeline):
        try:
            sequences += [transition.sequence for transition in step(panel, what, now)]
        except NotApplicable:
            continue
        alarm = panel.alarm("anomaly")
        assert alarm.state not in (("normal", "returned") if alarm.active else ("unacknowledged", "acknowledged"))
        assert (alarm.shelved_until_ms is not None) == (alarm.state == "shelved")
    assert sequences == list(range(1, len(sequences) + 1))
