"""Against a real Alertmanager, which passes its notifications on to a receiver of the test's."""

from datetime import UTC, datetime, timedelta

import pytest

from consumers.notifier import Notifier, formats
from stream_ad.alarms import lifecycle
from stream_ad.alarms.records import Deviation, Explanation
from stream_ad.broker.memory import MemoryBroker
from stream_ad.settings import Settings
from tests.notifier.alertmanager import Alertmanager
from tests.servers import running, wait_for
from tests.storage.receiver import receiver
from tests.storage.results import MODEL, T0, commissioned, transition
from tests.storage.services import journal, serving


@pytest.fixture
def alertmanager(tmp_path):
    with receiver() as pager, running(Alertmanager(tmp_path, pager)) as server:
        yield server


@pytest.fixture
def broker():
    return MemoryBroker()


def notifier(broker, url):
    return serving(Notifier(broker, Settings(notifier={"url": url, "format": "alertmanager", "gather_s": 0.2})))


def test_an_alarm_pages_when_announced_and_resolves_when_it_ends(alertmanager, broker):
    name = '<b>6" pump\n水'
    with notifier(broker, alertmanager.url):
        journal(broker, transition(1, asset=name))
        wait_for(lambda: alertmanager.pages() == ["firing"])
        (raised,) = alertmanager.alerts()
        assert raised["annotations"]["summary"] == f"{name}: flow is 4.1 below the expected 32.0"
        assert (raised["labels"]["asset"], raised["startsAt"]) == (name, "2026-03-01T08:00:00.000Z")
        assert datetime.fromisoformat(raised["endsAt"]) > datetime.now(UTC) + timedelta(minutes=30)

        journal(broker, transition(2, event="applied", asset=name, state="acknowledged"))
        wait_for(lambda: [alert["annotations"]["state"] for alert in alertmanager.alerts()] == ["acknowledged"])
        assert alertmanager.alerts()[0]["labels"] == raised["labels"]

        journal(broker, transition(3, event="sensor_joined", asset=name))
        wait_for(lambda: alertmanager.pages() == ["firing", "firing"])
        assert len(alertmanager.alerts()) == 1

    journal(broker, transition(4, event="cleared", asset=name))
    with notifier(broker, alertmanager.url + "/api/v2/alerts"):
        wait_for(lambda: alertmanager.pages() == ["firing", "firing", "resolved"])


def test_a_fault_pages_once_however_often_its_machine_stops(alertmanager, broker):
    def shown_as(state):
        return wait_for(lambda: [alert["annotations"]["state"] for alert in alertmanager.alerts()] == [state])

    with notifier(broker, alertmanager.url):
        journal(broker, transition(1))
        wait_for(lambda: alertmanager.pages() == ["firing"])
        labels = alertmanager.labelled("announcement")
        journal(broker, transition(2, event="suppressed", state="suppressed"))
        shown_as("suppressed")
        journal(broker, transition(3, event="unsuppressed"))
        shown_as("unacknowledged")
        assert alertmanager.labelled("announcement") == labels
        journal(broker, transition(4, event="cleared"))
        wait_for(lambda: alertmanager.pages() == ["firing", "resolved"])


def test_only_alarms_that_want_attention_fire(alertmanager, broker):
    journal(broker, transition(1, asset="history", announced=False), transition(1, 10**9, asset="ahead", since=10**9))
    journal(broker, transition(1, asset="shelved"), transition(1, asset="urgent", priority="high"))
    with notifier(broker, alertmanager.url):
        wait_for(lambda: alertmanager.labelled("asset") == ["ahead", "shelved", "urgent"])
        journal(broker, transition(2, event="applied", asset="shelved", state="shelved"))
        wait_for(lambda: alertmanager.labelled("severity") == ["critical", "info"])


def test_standing_alarms_are_sent_again_after_either_side_restarts(alertmanager, broker, monkeypatch):
    monkeypatch.setattr(formats, "REFRESH_S", 0.2)
    journal(broker, transition(1), transition(2, event="worsened", priority="high"), transition(1, asset="belt"))
    journal(broker, transition(2, event="cleared", asset="belt"))
    with notifier(broker, alertmanager.url):
        (before,) = wait_for(alertmanager.alerts)
    with notifier(broker, alertmanager.url):
        wait_for(lambda: alertmanager.alerts()[0]["endsAt"] > before["endsAt"])
        alertmanager.stop(kill=True)
        alertmanager.start()
        assert [alert["labels"] for alert in wait_for(alertmanager.alerts)] == [before["labels"]]


def test_a_silent_link_is_one_alert_which_replaces_those_of_its_first_assets(alertmanager, broker):
    line = [f"pump-{number}" for number in range(500)]
    with notifier(broker, alertmanager.url):
        journal(broker, *(transition(1, asset=asset, kind="no_data") for asset in line[:2]))
        wait_for(lambda: alertmanager.labelled("alertname") == ["stream_ad_no_data"] * 2)
        journal(broker, *(transition(1, asset=asset, kind="no_data") for asset in line[2:]))
        wait_for(lambda: alertmanager.labelled("alertname") == ["stream_ad_outage"])
    journal(broker, *(transition(2, 60, "cleared", asset=asset, kind="no_data") for asset in line))
    with notifier(broker, alertmanager.url):
        wait_for(lambda: not alertmanager.alerts())


def test_a_limit_alert_describes_its_sensors_and_commissioning_pages_nobody(alertmanager, broker):
    oil = Deviation(sensor="oil", actual=92, expected=90, unit="°C", description="{{ .Gear }} <oil>")
    others = Deviation(sensor="flow", actual=2, expected=1), Deviation(sensor="p", actual=2, expected=1, unit="bar")
    raised = transition(2, kind="limit", explanation=Explanation(sensors=(oil, *others)))
    with notifier(broker, alertmanager.url):
        journal(broker, commissioned(1, 0, "deploy", model=MODEL), raised)
        wait_for(lambda: alertmanager.pages() == ["firing"])
        (alert,) = alertmanager.alerts()
        assert alert["labels"]["alertname"] == "stream_ad_limit"
        assert alert["annotations"]["description"] == "oil: {{ .Gear }} <oil>, in °C\np: in bar"

        journal(broker, commissioned(3, 1, alarm=raised.alarm, note="flow has joined the model"))
        wait_for(lambda: alertmanager.alerts()[0]["updatedAt"] != alert["updatedAt"])
        assert [each["labels"] for each in alertmanager.alerts()] == [alert["labels"]]
        ended = lifecycle.ended(raised.alarm, T0 + 2000)
        journal(broker, commissioned(4, 2, "configure", alarm=ended, settings={"sensors": {"oil": {"high": 95}}}))
        wait_for(lambda: alertmanager.pages() == ["firing", "resolved"])
