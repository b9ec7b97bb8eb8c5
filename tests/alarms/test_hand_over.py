"""An anomaly that goes on as a lasting notice: what the operator's list, the sentence and Alertmanager make of it."""

import pytest

from consumers.notifier.formats import AlertmanagerFormat
from consumers.notifier.notices import Notice
from stream_ad import Command
from stream_ad.alarms.asset_alarms import AssetAlarms
from stream_ad.alarms.findings import Finding
from stream_ad.alarms.records import Deviation, Explanation
from stream_ad.alarms.sentences import worded

NOTICE = "drifted_baseline"
POWER = Deviation(sensor="power", actual=704, expected=800, against_reference=True)
HEAT = Deviation(sensor="heat", actual=70, expected=60, against_reference=True)
RAISED = Finding("anomaly", "raised", "medium", Explanation(onset_ms=1000, score=9, sensors=(POWER,)))
HANDED_OVER = Finding(NOTICE, "handed_over", "low", Explanation(sensors=(POWER,)))
HEAT_RAISED = Finding(NOTICE, "raised", "low", Explanation(sensors=(HEAT,)))


def act(alarms, action, kind="anomaly"):
    command = Command(asset="pump", action=action, kind=kind, duration_s=60, user="ana")
    return [alarms.record(alarm, "applied", 3000, command) for alarm in alarms.after(command, 3000)]


@pytest.fixture
def alarms():
    alarms = AssetAlarms(asset="pump")
    alarms.note(RAISED, 2000)
    return alarms


@pytest.mark.parametrize("action", ["comment", "acknowledge", "confirm", "shelve", "take_out_of_service"])
def test_the_notice_takes_the_anomalys_place_without_a_call(alarms, action):
    act(alarms, action)
    before = alarms.alarm("anomaly")
    notice, anomaly = alarms.note(HANDED_OVER, 9000)
    kept = {"state", "active", "priority", "verdict", "began_ms", "shelved_until_ms", "silenced_by"}
    assert notice.alarm.model_dump(include=kept) == before.model_dump(include=kept)
    assert notice.alarm.explanation.message.endswith("of 800 since 1970-01-01 00:00:01 UTC")
    assert [(each.event, each.time_ms, each.announced) for each in (notice, anomaly)] == [
        ("raised", 9000, False),
        ("cleared", 9000, False),
    ]
    assert anomaly.alarm.state == ("out_of_service" if action == "take_out_of_service" else "normal")
    assert (anomaly.alarm.handed_over_to, notice.alarm.handed_over_from) == (notice.alarm.id, before.id)
    assert "handed over" in anomaly.note


def test_the_notice_calls_when_it_grows_and_the_next_anomaly_is_a_new_fault(alarms):
    act(alarms, "confirm")
    _, ended = alarms.note(HANDED_OVER, 9000)
    [worse] = alarms.note(HANDED_OVER._replace(event="worsened"), 9500)
    assert (worse.announced, worse.alarm.explanation.onset_ms) == (True, 1000)
    [again] = alarms.note(RAISED._replace(relapse=True), 9900)
    assert (again.announced, again.alarm.verdict, again.alarm.handed_over_to) == (True, None, "")
    assert again.alarm.id != ended.alarm.id


def test_a_standing_notice_is_extended_and_not_acknowledged_by_it(alarms):
    [first] = alarms.note(HEAT_RAISED, 2500)
    act(alarms, "acknowledge")
    notice, _ = alarms.note(HANDED_OVER._replace(explanation=Explanation(sensors=(POWER, HEAT))), 9000)
    assert (notice.alarm.id, notice.alarm.state, notice.alarm.priority) == (first.alarm.id, "unacknowledged", "medium")
    assert not notice.announced
    assert notice.alarm.explanation.message.endswith("; 1 more sensor is off")


@pytest.mark.parametrize(("action", "state"), [("comment", "unacknowledged"), ("acknowledge", "acknowledged")])
def test_during_a_stop(alarms, action, state):
    act(alarms, action)
    alarms.switch(True, 4000)
    assert [each.alarm.state for each in alarms.note(HANDED_OVER, 5000)] == ["suppressed", "normal"]
    [resumed] = alarms.switch(False, 6000)
    assert (resumed.alarm.kind, resumed.alarm.state, resumed.announced) == (NOTICE, state, False)


@pytest.mark.parametrize(
    ("live", "history", "journal"),
    [
        ([], [RAISED, HANDED_OVER], [(NOTICE, "raised", True)]),
        ([HEAT_RAISED], [RAISED, HANDED_OVER], [(NOTICE, "sensor_joined", True)]),
        ([RAISED], [HANDED_OVER, Finding(NOTICE, "cleared")], [("anomaly", "cleared", False)]),
        (
            [RAISED],
            [RAISED._replace(event="updated"), HANDED_OVER, HANDED_OVER._replace(event="updated"), RAISED],
            [(NOTICE, "raised", False), ("anomaly", "cleared", False), ("anomaly", "raised", True)],
        ),
    ],
)
def test_in_a_history(live, history, journal):
    alarms = AssetAlarms(asset="pump")
    for finding in live:
        alarms.note(finding, 2000)
    alarms.hold_back(history)
    alarms = AssetAlarms.model_validate_json(alarms.model_dump_json())
    entries = [entry for finding in alarms.unannounced.values() for entry in alarms.note(finding, 9000)]
    assert [(entry.alarm.kind, entry.event, entry.announced) for entry in entries] == journal


@pytest.mark.parametrize(
    ("figures", "ended_ms", "words"),
    [
        (
            {"weekly_change": -8.1},
            None,
            "is 96 (12%) below its commissioned value of 800, and falling 8.1 (1%) a week",
        ),
        (
            {"weekly_change": 2},
            0,
            "was 96 (12%) below its commissioned value of 800, and rising 2.0 (0.2%) a week"
            " until 1970-01-01 00:00:00 UTC",
        ),
        ({"actual": 5, "expected": 0}, None, "is 5.0 above its commissioned value of 0.0"),
        ({"actual": -1, "expected": 4}, None, "is 5.0 below its commissioned value of 4.0"),
        ({"swing": 30}, None, "swings by 30 around its commissioned value of 800"),
    ],
)
def test_sentences(figures, ended_ms, words):
    explanation = Explanation(sensors=(POWER.model_copy(update=figures),))
    assert worded(NOTICE, explanation, ended_ms).message == f"power {words}"


class Pager:
    """Takes the place of Alertmanager."""

    def __init__(self):
        self._format = AlertmanagerFormat(self.post)

    def post(self, alerts):
        self._alerts += alerts

    def told(self, transitions):
        """The labels of the alerts that fire, and of those that are resolved."""
        self._alerts = []
        for transition in transitions:
            for request in self._format.requests([Notice.of(transition)], 0):
                request()
        firing = [alert.labels for alert in self._format._firing.values()]
        return firing, [alert.labels for alert in self._alerts if alert.labels not in firing]


def test_the_anomalys_alert_fires_until_the_notice_ends():
    alarms, pager = AssetAlarms(asset="pump"), Pager()
    [labels], _ = pager.told(alarms.note(RAISED, 2000))
    assert pager.told(alarms.note(HANDED_OVER, 9000) + act(alarms, "acknowledge", NOTICE)) == ([labels], [])
    assert pager.told(alarms.note(Finding(NOTICE, "cleared"), 9900)) == ([], [labels])


def test_a_standing_notices_alert_notifies_anew_when_the_anomalys_resolves():
    alarms, pager = AssetAlarms(asset="pump"), Pager()
    before, _ = pager.told(alarms.note(RAISED, 2000) + alarms.note(HEAT_RAISED._replace(priority="medium"), 2000))
    [firing], resolved = pager.told(alarms.note(HANDED_OVER, 9000))
    assert (firing["alertname"], resolved) == ("stream_ad_drifted_baseline", before)
