import json
import threading
from itertools import count, islice

import pytest

from producers.catalogue import configure, find
from producers.runtime import thread
from producers.runtime.delivery import deliver_with_retries
from producers.simulator import Simulator
from stream_ad import Producer, Row, Settings, StreamAdError, TagValue
from stream_ad.broker.interface import BrokerError
from tests.servers import wait_for

T = 1_772_352_000_000


def producer_of(generator):
    class Test(Producer):
        def read(self):
            return generator()

    return Test()


def test_the_last_row_is_sent_while_a_producer_hangs_in_the_middle_of_a_period(feed, monkeypatch):
    monkeypatch.setattr(thread, "GRACE_S", 0.1)
    release = threading.Event()

    def hanging():
        yield TagValue("p.flow", 1, T + 30)
        release.wait()

    live = feed(producer_of(hanging))
    assert wait_for(lambda: live.rows) == [("p", T + 100, {"flow": 1})]
    assert live.stop().error is None and len(live.rows) == 1
    release.set()


def test_stopping_sends_open_rows_then_sets_receipts_then_closes_the_generator(feed):
    receipt, begun, seen = threading.Event(), threading.Event(), []

    def values():
        try:
            yield from (TagValue("p.flow", 1, T), receipt, Row("other", {"x": 1}, T))
            while not begun.wait(0.01):
                yield None
        finally:
            seen.append(receipt.is_set())

    live = feed(producer_of(values), aligner={"wait_s": 600})
    wait_for(lambda: live.rows)
    assert not receipt.is_set()
    assert live.stop().values("p", "flow") == [1] and seen == [True]


def test_a_lost_connection_is_retried_and_another_failure_ends_the_run_with_nothing_lost(feed, caplog):
    attempts = count()

    def flaky():
        attempt = next(attempts)
        yield TagValue("p.flow", attempt, T + 1000 * attempt)
        raise ConnectionError("cable") if attempt < 2 else KeyError("bug")

    live = feed(producer_of(flaky), aligner={"wait_s": 600}).ended()
    assert isinstance(live.error, KeyError) and "cable; trying again" in caplog.text
    assert [values["flow"] for _, _, values in live.rows] == [0, 1, 2]


def test_a_blocked_delivery_holds_the_producer_back(feed, monkeypatch):
    monkeypatch.setattr(thread, "BATCH_SIZE", 30)
    yielded, delivered, ahead = [], [], []

    def rows():
        values = {}  # one dict for all rows
        for n in range(500):
            values["x"] = n
            yielded.append(n)
            yield Row("p", values, T + n)

    def slow(messages):
        threading.Event().wait(0.005)
        ahead.append(len(yielded) - len(delivered))
        delivered.extend(json.loads(message.value)["values"]["x"] for message in messages)

    feed(producer_of(rows), slow).ended()
    assert delivered == yielded and max(ahead) <= 30


def test_rows_that_cannot_be_sent_do_not_stop_the_others(feed, caplog):
    bad = [Row("x" * 201, {"a": 1}), Row("p", {"a" * 500: 1}), Row("\ud800", {"a": 1}), Row("p", {"a": 1}, "today")]
    live = feed(producer_of(lambda: [*bad, Row("p", {"a": "2", "b": "?"}, T)]), limits={"message_bytes": 400}).ended()
    assert live.error is None and live.rows == [("p", T, {"a": 2, "b": None})]
    assert "limits.name_length" in caplog.text


def test_yielding_something_else_says_what_is_expected(feed):
    assert "yields Row, TagValue or Readings" in str(feed(producer_of(lambda: [{"flow": 1}])).ended().error)


def test_arrival_time_replaces_a_wrong_clock(feed):
    before = thread.now_ms()
    live = feed(producer_of(lambda: [TagValue("p.a", 1, 5)]), aligner={"use_arrival_time": True}).ended()
    assert live.rows[0][1] >= before


@pytest.mark.parametrize(("aligner", "warned"), [({}, True), ({"period_s": 1}, False)])
def test_thinning_that_nobody_chose_is_reported(feed, caplog, aligner, warned):
    fast = [TagValue("p.a", n, T + 100 * n) for n in range(1, 11)]
    assert feed(producer_of(lambda: fast), aligner=aligner).ended().rows == [("p", T + 1000, {"a": 10})]
    assert ("set aligner.period_s to choose (9 so far)" in caplog.text) == warned


def test_delivery_retries_until_it_is_stopped():
    stop, attempts = threading.Event(), count(1)

    class Down:
        def send(self, messages, timeout_s):
            if next(attempts) == 2:
                stop.set()
            raise BrokerError("down")

    with pytest.raises(StreamAdError, match="readings unsent: down"):
        deliver_with_retries(Down(), stop)([b"message"])
    assert next(attempts) == 4


def test_the_simulator_sends_its_history_at_once_and_then_runs_live():
    items = (item for item in Simulator(assets=2, history_rows=50, period_s=0.05).read() if item)
    history, live = islice(items, 2)
    assert history.history.all() and history.counts.tolist() == [50, 50]
    assert not live.history.any() and live.times_ms[0] == history.times_ms[-1] + 50 <= thread.now_ms()


def test_arguments_override_the_table_and_the_bridge_reads_our_own_cluster_unless_told_otherwise():
    kafka = {"brokers": "127.0.0.1:1", "sasl": "PLAIN", "username": "ad", "password": "secret"}
    settings = Settings(kafka=kafka, producers={"kafka": {"topics": "a", "start": "oldest"}})
    own = configure(*find("kafka"), settings, [])
    assert (own.topics, own.source) == (("a",), settings.kafka)
    other = configure(*find("kafka"), settings, ["topics=b", "topics=c", "source.brokers=127.0.0.1:2"])
    assert (other.topics, other.start, other.source.brokers) == (("b", "c"), "oldest", "127.0.0.1:2")
    assert other.source.password is None
    with pytest.raises(StreamAdError, match="is what the bridge writes to"):
        configure(*find("kafka"), settings, ["topics=stream-ad.readings"])
