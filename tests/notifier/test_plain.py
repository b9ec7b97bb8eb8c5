import json
import logging
import time
from pathlib import Path

import pytest

from consumers.notifier import Notifier
from consumers.notifier.notices import Notice
from consumers.notifier.service import GROUP
from stream_ad.alarms import lifecycle
from stream_ad.alarms.records import Deviation, Explanation
from stream_ad.broker import Topic
from stream_ad.broker.kafka import KafkaBroker
from stream_ad.broker.memory import MemoryBroker
from stream_ad.settings import Settings
from tests.servers import free_port, wait_for
from tests.storage.receiver import receiver, self_signed
from tests.storage.results import MODEL, T0, commissioned, transition
from tests.storage.services import journal, serving

LINE = [f"pump-{number}" for number in range(500)]


@pytest.fixture
def hook():
    with receiver() as hook:
        yield hook


def notifier(broker, url, **settings):
    return serving(Notifier(broker, Settings(notifier={"url": url, **settings})))


def bodies(hook):
    return [json.loads(request.body) for request in hook.requests]


def all_committed(broker):
    return broker.groups[GROUP].committed == broker.ends(Topic.alarms)


def test_the_format_and_its_ids_stay_as_released():
    released = json.loads(Path(__file__).with_name("notice-1.json").read_text())
    sent = Notice.of(transition(1)).model_dump(mode="json")
    assert released.pop("alarm").items() <= sent["alarm"].items()
    assert released.items() <= sent.items()


def test_transitions_arrive_in_order_and_none_again_after_a_restart(hook, kafka_table):
    with KafkaBroker(Settings(kafka=kafka_table)) as broker:
        journal(broker, transition(1), transition(2, event="refused"), transition(3, event="worsened"))
        with notifier(broker, hook.url + "/in?key=1", authorization="Bearer abc") as running:
            wait_for(lambda: len(hook.requests) == 2 and running.ready)
        journal(broker, transition(4, event="cleared"))
        with notifier(broker, hook.url):
            wait_for(lambda: len(hook.requests) >= 3)
    assert [body["event"] for body in bodies(hook)] == ["raised", "worsened", "cleared"]
    first = hook.requests[0]
    assert (first.path, first.query, first.headers["Authorization"]) == ("/in", {"key": "1"}, "Bearer abc")
    assert first.headers["Idempotency-Key"] == bodies(hook)[0]["id"]


@pytest.mark.parametrize("status", [302, 401, 404, 429, 503])
def test_a_notice_is_retried_with_the_same_id_also_by_the_next_notifier(hook, status):
    broker = MemoryBroker()
    journal(broker, transition(1))
    hook.answer = lambda _: (status, "", ("Location", "/elsewhere"))
    with notifier(broker, hook.url) as running:
        wait_for(lambda: len(hook.requests) >= 2)
        assert not running.ready
    assert not all_committed(broker)
    hook.answer = lambda _: (200, "ok")
    with notifier(broker, hook.url):
        wait_for(lambda: all_committed(broker))
    assert len(hook.requests) >= 3
    assert len({(request.path, request.body) for request in hook.requests}) == 1


def test_a_notice_that_is_never_valid_does_not_hold_up_the_next(hook, caplog):
    broker = MemoryBroker()
    journal(broker, transition(1, asset="bad"), transition(1))
    hook.answer = lambda request: (400 if b"bad" in request.body else 204, "")
    with notifier(broker, hook.url):
        wait_for(lambda: all_committed(broker))
    assert [body["assets"] for body in bodies(hook)] == [["bad"], ["pump"]]
    assert f"answered 400, so the notice {bodies(hook)[0]['id']} is dropped" in caplog.text


def test_an_unreachable_webhook_is_logged_by_its_host_alone(caplog):
    caplog.set_level(logging.INFO)
    broker, host = MemoryBroker(), f"127.0.0.1:{free_port()}"
    journal(broker, transition(1))
    with notifier(broker, f"http://{host}/hooks/hunter2?key=hunter2", authorization="Bearer hunter2"):
        wait_for(lambda: f"cannot reach the webhook at {host}: Connection refused" in caplog.text)
    assert "hunter2" not in caplog.text


def test_a_certificate_must_be_trusted(tmp_path, caplog):
    broker, pem = MemoryBroker(), self_signed(tmp_path)
    journal(broker, transition(1))
    with receiver(certificate=pem) as hook:
        with notifier(broker, hook.url):
            wait_for(lambda: "certificate verify failed" in caplog.text)
        with notifier(broker, hook.url, ca_file=pem):
            wait_for(lambda: all_committed(broker))
    assert len(hook.requests) == 1


def test_a_silent_link_is_one_notice_and_its_end_another_across_a_restart(hook):
    broker = MemoryBroker(partitions=4)
    journal(broker, *(transition(1, asset=asset, kind="no_data") for asset in LINE))
    with notifier(broker, hook.url, gather_s=3):
        wait_for(lambda: all_committed(broker))
    journal(broker, *(transition(2, 60, "cleared", asset=asset, kind="no_data") for asset in LINE))
    with notifier(broker, hook.url, gather_s=3):
        wait_for(lambda: all_committed(broker))
    raised, cleared = bodies(hook)
    assert (raised["event"], cleared["event"]) == ("raised", "cleared")
    assert raised["assets"] == sorted(LINE)
    assert raised["alarm"]["id"] == cleared["alarm"]["id"]


def test_an_anomaly_does_not_wait_for_a_silence_which_is_sent_at_the_stop(hook):
    broker = MemoryBroker()
    journal(broker, transition(1, asset="belt", kind="no_data"), transition(1))
    with notifier(broker, hook.url, gather_s=3600):
        wait_for(lambda: hook.requests)
        assert not all_committed(broker)
    assert [body["alarm"]["kind"] for body in bodies(hook)] == ["anomaly", "no_data"]
    assert all_committed(broker)


def test_a_first_start_does_not_send_the_old_journal(hook, monkeypatch):
    broker, yesterday = MemoryBroker(), time.time_ns() - 86_400 * 10**9
    with monkeypatch.context() as patch:
        patch.setattr(time, "time_ns", lambda: yesterday)
        journal(broker, transition(1))
    journal(broker, transition(2, event="cleared"))
    with notifier(broker, hook.url):
        wait_for(lambda: all_committed(broker))
    assert [body["event"] for body in bodies(hook)] == ["cleared"]


def test_a_limit_alarm_has_its_sensors_unit_and_description(hook):
    broker = MemoryBroker()
    oil = Deviation(sensor="oil", actual=92, expected=90, unit="°C", description="Gear oil\r\nX-Injected: 1")
    journal(broker, transition(1, kind="limit", explanation=Explanation(sensors=(oil,))))
    with notifier(broker, hook.url):
        wait_for(lambda: all_committed(broker))
    (notice,) = bodies(hook)
    assert (notice["alarm"]["kind"], notice["alarm"]["explanation"]["sensors"]) == ("limit", [oil.model_dump()])
    assert "X-Injected" not in hook.requests[0].headers


def test_commissioning_is_sent_only_where_it_changes_an_alarm_also_after_a_restart(hook):
    broker, raised = MemoryBroker(), transition(2)
    ended = lifecycle.ended(raised.alarm, T0 + 5000)
    journal(broker, commissioned(1, 0, "deploy", model=MODEL), raised, commissioned(3, 1, alarm=raised.alarm))
    with notifier(broker, hook.url):
        wait_for(lambda: all_committed(broker))
    journal(broker, commissioned(4, 2, "configure", alarm=raised.alarm, settings={"frozen": True}))
    journal(broker, commissioned(5, 5, "rollback", alarm=ended), commissioned(6, 6, "export", alarm=ended))
    with notifier(broker, hook.url):
        wait_for(lambda: all_committed(broker))
    sent = [(body["event"], body["announced"], body["alarm"]["active"]) for body in bodies(hook)]
    assert sent == [("raised", True, True), ("applied", False, False)]
