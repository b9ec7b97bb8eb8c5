"""Defects of librdkafka that a lone broker's restart brings out only now and then, so they are staged here."""

import json
import threading

import pytest

from stream_ad import Settings
from stream_ad.broker import BrokerError, Partition, Topic
from stream_ad.broker.kafka import KafkaBroker
from stream_ad.broker.kafka.librdkafka import sources
from tests.broker.test_contract import FIRST, everything, numbered, owning, take, values
from tests.servers import wait_for


@pytest.fixture
def broker(kafka_table, monkeypatch):
    monkeypatch.setattr(sources, "_REPORT_MS", 100)
    with KafkaBroker(Settings(kafka=kafka_table | {"client": "librdkafka", "session_timeout_s": 3})) as made:
        yield made


def cast_adrift(source):
    """Polls while the library's own reports lack their real brokers, until the client is replaced."""
    judge, former = sources._knows_no_broker, source._client

    def without_brokers(report):
        assert not judge(report)
        brokers = json.loads(report)["brokers"]
        return judge(json.dumps({"brokers": {name: b for name, b in brokers.items() if b["source"] == "logical"}}))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sources, "_knows_no_broker", without_brokers)
        wait_for(lambda: not source.poll(0.1) and source._client is not former)


def test_a_reader_whose_client_forgot_every_broker_goes_on_where_it_was(broker):
    broker.send(numbered([1, 2]))
    with broker.read(broker.starts(Topic.readings)) as reader:
        assert values(take(reader, 2)) == [1, 2]
        cast_adrift(reader._library_reader)
        broker.send(numbered([3]))
        assert values(take(reader, 1)) == [3]


def test_a_member_whose_client_forgot_every_broker_joins_anew_at_its_commit(broker):
    broker.send(numbered([1, 2]))
    with broker.consume("g", [Topic.readings]) as member:
        take(member, 2)
        member.commit({FIRST: 1})
        tenure = member.assignment()[FIRST]
        cast_adrift(member)
        assert member.assignment() is None
        assert values(take(member, 1)) == [2]
        assert member.assignment()[FIRST] != tenure


class Deaf:
    """A producer that waits on a coordinator for good."""

    def __init__(self, producer):
        self._producer, self.released = producer, threading.Event()

    def __getattr__(self, name):
        return getattr(self._producer, name)

    def send_offsets_to_transaction(self, *_):
        self.released.wait()


def test_a_transaction_whose_offsets_are_never_sent_fails_and_leaves_nothing(broker):
    scores = Partition(Topic.scores, 0)
    with broker.consume("g", [Topic.readings], paused=True) as member:
        owning(member, 2)
        member.transact(numbered([1], scores), {FIRST: 1})
        member._sender._client = deaf = Deaf(member._sender._client)
        with pytest.raises(BrokerError, match="no answer in time"):
            member.transact(numbered([2], scores), {FIRST: 2})
    deaf.released.set()
    assert values(everything(broker, Topic.scores)) == [1]
