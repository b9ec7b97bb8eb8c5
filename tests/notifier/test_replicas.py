"""Each replica of Alertmanager gets every alert, whatever becomes of the others."""

import json
import threading

import pytest
from prometheus_client import REGISTRY

from consumers.notifier import Notifier, replicas
from stream_ad import Settings, StreamAdError
from stream_ad.broker.memory import MemoryBroker
from stream_ad.cli.checks.webhook import check_webhook
from tests.notifier.alertmanager import Alertmanager
from tests.servers import free_port, running, wait_for
from tests.storage.receiver import receiver
from tests.storage.results import transition
from tests.storage.services import journal, serving


@pytest.fixture
def pair(tmp_path):
    with (
        receiver() as first_pager,
        receiver() as second_pager,
        running(Alertmanager(tmp_path / "first", first_pager)) as first,
        running(Alertmanager(tmp_path / "second", second_pager)) as second,
    ):
        yield first, second


def settings_of(url, *others, **more):
    return Settings(notifier={"url": url, "replicas": others, "format": "alertmanager", **more})


def assets_posted(server):
    return [alert["labels"]["asset"] for request in server.requests for alert in json.loads(request.body)]


def test_a_replica_that_is_down_holds_up_nothing_and_catches_up_without_paging_for_the_past(pair):
    first, second = pair
    broker = MemoryBroker()
    with serving(Notifier(broker, settings_of(first.url, second.url))) as notifier:
        journal(broker, transition(1, asset="belt"))
        wait_for(lambda: first.pages() == second.pages() == ["firing"])
        assert first.alerts()[0]["labels"] == second.alerts()[0]["labels"]  # by which replicas page only once

        first.stop(kill=True)
        journal(broker, transition(1, asset="fan"), transition(1, asset="pump"))
        wait_for(lambda: second.labelled("asset") == ["belt", "fan", "pump"])
        journal(broker, transition(2, event="cleared", asset="fan"))
        wait_for(lambda: second.labelled("asset") == ["belt", "pump"])
        service = {"service": f"notifier of {first.url.removeprefix('http://')}"}
        wait_for(lambda: REGISTRY.get_sample_value("stream_ad_waiting", service))
        assert notifier.ready

        first.start()
        wait_for(lambda: first.labelled("asset") == ["pump"] and first.pages() == ["firing", "firing"])
        wait_for(lambda: not REGISTRY.get_sample_value("stream_ad_waiting", service))


def test_while_all_are_down_alerts_wait_in_the_log(pair):
    broker = MemoryBroker()
    settings = settings_of(*(each.url for each in pair))
    for each in pair:
        each.stop(kill=True)
    journal(broker, transition(1))
    with serving(Notifier(broker, settings)) as notifier:
        wait_for(lambda: notifier._outages.waiting)
        assert not notifier.ready
    with serving(Notifier(broker, settings)):
        for each in reversed(pair):
            each.start()
            wait_for(lambda each=each: each.pages() == ["firing"])


def test_a_replica_that_hangs_delays_nobody_and_is_owed_a_bounded_number(monkeypatch, caplog):
    monkeypatch.setattr(replicas, "MOST_OWED", 3)
    released, asked = threading.Event(), threading.Event()

    def hang(request):
        asked.set()
        released.wait(300)
        return 200, ""

    broker = MemoryBroker()
    with (
        receiver(hang) as slow,
        receiver() as quick,
        serving(Notifier(broker, settings_of(slow.url, quick.url, timeout_s=300))),
    ):
        try:
            for asset in "abcdef":
                journal(broker, transition(1, asset=asset))
                wait_for(lambda asset=asset: asked.is_set() and asset in assets_posted(quick))
        finally:
            released.set()
        wait_for(lambda: assets_posted(slow) == list("adef"))
    assert caplog.text.count("is owed more than 3 alerts") == 1


def test_check_tries_each_and_names_only_hosts():
    absent = f"127.0.0.1:{free_port()}"
    with receiver() as one, receiver() as other:
        assert check_webhook(settings_of(one.url, other.url, one.url)).count("takes connections") == 2
        with pytest.raises(
            StreamAdError, match=f"cannot reach the webhook at {absent}: .*takes connections"
        ) as failure:
            check_webhook(settings_of(one.url, f"http://{absent}/secret"))
    assert "secret" not in str(failure.value) and not one.requests


def test_replicas_come_from_the_environment_and_need_alertmanager(monkeypatch):
    monkeypatch.setenv("STREAM_AD_NOTIFIER__URL", "http://127.0.0.1:1")
    monkeypatch.setenv("STREAM_AD_NOTIFIER__REPLICAS", '["http://127.0.0.1:2"]')
    assert len(Settings.load(notifier={"format": "alertmanager"}).notifier.addresses) == 2
    with pytest.raises(StreamAdError, match="alertmanager"):
        Settings.load()
    with pytest.raises(StreamAdError, match="expected an address"):
        Settings.load(notifier={"format": "alertmanager", "replicas": ["127.0.0.1:2"]})
