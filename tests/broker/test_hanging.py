"""Transactions whose marker Kafka never wrote to a partition.

The broker's own slip is a race of a few milliseconds. These tests leave the same state behind by writing to a partition
that the coordinator has not been told of.
"""

import pytest
from kafka import KafkaAdminClient, TopicPartition, errors
from kafka.admin import ConfigResource
from kafka.producer.transaction_manager import TransactionManager, TxnOffsetCommitHandler

from consumers.scorer import Scorer, heartbeats
from stream_ad import Settings
from stream_ad.broker import BrokerError, Partition, Topic
from stream_ad.broker.kafka import KafkaBroker
from stream_ad.broker.kafka.python import internals, markers
from tests.broker.test_contract import FIRST, everything, numbered, take, values
from tests.scorer.rig import Rig, scoring
from tests.servers import wait_for

VERIFY = "transaction.partition.verification.enable"
SCORES, ALARMS = Partition(Topic.scores, 0), Partition(Topic.alarms, 0)
DEAD_LETTERS = Partition(Topic.dead_letters, 0)


@pytest.fixture(autouse=True)
def unverified(kafka):
    """The broker would otherwise ask the coordinator before each first write."""

    def verify(setting):
        with KafkaAdminClient(bootstrap_servers=kafka.address) as admin:
            admin.alter_configs([ConfigResource("broker", "1", {VERIFY: setting})])
            asked = [ConfigResource("broker", "1", [VERIFY])]
            wait_for(lambda: admin.describe_configs(asked)["broker"]["1"].get(VERIFY, {}).get("value") == setting)

    verify("false")
    yield
    verify("true")


@pytest.fixture
def broker(kafka_table):
    with KafkaBroker(Settings(kafka=kafka_table | {"session_timeout_s": 60})) as opened:
        yield opened


def leave_hanging(broker, outcomes):
    """The first transaction goes unmarked in `ALARMS`. Each writes to `SCORES`, and ends as its outcome says."""
    sender = broker.open_transactional()
    for number, outcome in enumerate(outcomes):
        sender._begin_transaction()
        sender.deliver(numbered([number], SCORES), 60)
        if number == 0:
            sender._client._transaction_manager._partitions_in_transaction.add(
                TopicPartition(broker.name(Topic.alarms), 0)
            )
            sender.deliver(numbered([7], ALARMS), 60)
        if outcome != "open":
            getattr(sender._client, f"{outcome}_transaction")()
    return sender


@pytest.mark.parametrize(
    ("outcomes", "kept"),
    [(["commit"], [7]), (["abort"], []), (["commit", "commit"], [7]), (["commit", "open"], [7])],
    ids=lambda given: "-".join(map(str, given)),
)
@pytest.mark.parametrize("skew_ms", [-3_600_000, 3_600_000], ids=["behind", "ahead"])
def test_a_hanging_transaction_ends_as_it_was_decided_whatever_the_coordinators_clock(
    broker, caplog, monkeypatch, outcomes, kept, skew_ms
):
    def skewed(admin, ids):
        return {
            name: each._replace(transaction_start_time_ms=each.transaction_start_time_ms + skew_ms)
            for name, each in describe(admin, ids).items()
        }

    describe = KafkaAdminClient.describe_transactions
    monkeypatch.setattr(KafkaAdminClient, "describe_transactions", skewed)
    sender = leave_hanging(broker, outcomes)
    with broker.read({ALARMS: 0}) as reader:
        assert (reader.poll(0.3), reader.caught_up) == ({}, False)
    wait_for(lambda: broker.end_hanging_transactions([0]) or "left a transaction hanging" in caplog.text)
    assert values(everything(broker, Topic.alarms)) == kept
    sender.abandon()


def test_a_transaction_that_is_merely_open_is_left_alone(broker):
    sender = broker.open_transactional()
    sender._begin_transaction()
    sender.deliver(numbered([1], SCORES), 60)
    broker.end_hanging_transactions([0])
    assert broker.ends(Topic.scores)[SCORES] == 1
    sender.abandon()


def without_telling_the_coordinator(transactions, offsets, membership):
    transactions._pending_txn_offset_commits.update(offsets)
    request = TxnOffsetCommitHandler(transactions, membership, transactions._pending_txn_offset_commits, None)
    transactions._enqueue_request(request)
    return request.result


@pytest.mark.parametrize(
    "unmarked",
    [{Topic.scores}, {"offsets"}, {Topic.scores, Topic.alarms, "offsets"}],
    ids=["scores", "offsets", "all"],
)
def test_a_commit_without_its_markers_stays_whole_when_the_next_transaction_is_aborted(broker, monkeypatch, unmarked):
    add_partition = TransactionManager.maybe_add_partition_to_transaction

    def add_unless_unmarked(transactions, partition):
        if partition.topic.rpartition(".")[2] in unmarked:
            transactions._partitions_in_transaction.add(partition)
        else:
            add_partition(transactions, partition)

    def time_out(_):
        raise TimeoutError

    broker.send(numbered([0]))
    with broker.consume("scorer", [Topic.readings]) as consumer:
        take(consumer, 1)
        with monkeypatch.context() as patches:
            patches.setattr(TransactionManager, "maybe_add_partition_to_transaction", add_unless_unmarked)
            if "offsets" in unmarked:
                patches.setattr(TransactionManager, "send_offsets_to_transaction", without_telling_the_coordinator)
            results = [*numbered([1], SCORES), *numbered([1], ALARMS), *numbered([1], DEAD_LETTERS)]
            consumer.transact(results, {FIRST: 1})
        monkeypatch.setattr(internals, "start_commit", time_out)
        with pytest.raises(BrokerError):
            consumer.transact(numbered([2], SCORES), {FIRST: 2})

    broker.end_hanging_transactions([0])
    with broker.consume("scorer", [Topic.readings]) as successor:
        committed = successor.committed(FIRST, 60)
    kept = [values(everything(broker, topic)) for topic in (Topic.scores, Topic.alarms, Topic.dead_letters)]
    assert (committed, kept) == (1, [[1], [1], [1]])


def too_old(*_):
    raise errors.IncompatibleBrokerVersion


@pytest.mark.parametrize("unknown_request", [None, "describe_transactions", "describe_producers"])
def test_a_member_keeps_its_producer_unless_a_marker_is_seen_to_be_missing(each_client, monkeypatch, unknown_request):
    monkeypatch.setattr(markers, "PATIENCE_S", 60)
    if unknown_request:
        monkeypatch.setattr(KafkaAdminClient, unknown_request, too_old)
    with KafkaBroker(Settings(kafka=each_client)) as broker, broker.consume("scorer", [Topic.readings]) as consumer:
        broker.send(numbered([0]))
        take(consumer, 1)
        for number in range(5):
            consumer.transact(numbered([number], SCORES), {FIRST: 1})
        monkeypatch.undo()
        with KafkaAdminClient(bootstrap_servers=each_client["brokers"]) as admin:
            (scores,) = admin.describe_producers([TopicPartition(broker.name(Topic.scores), 0)]).values()
    assert len(scores.active_producers) == 1


def test_a_scorer_comes_through_a_commit_that_hangs_among_the_offsets(kafka_table, monkeypatch, caplog):
    rig = Rig()
    rig.configure(kafka=kafka_table, scorer={"tick_s": 0.2})
    with KafkaBroker(rig.settings) as rig.broker:
        rig.feed(0, 5)
        with monkeypatch.context() as patches:
            patches.setattr(TransactionManager, "send_offsets_to_transaction", without_telling_the_coordinator)
            patches.setattr(heartbeats.HeartbeatThread, "_end_hanging_transactions", lambda *_: None)
            with scoring(Scorer(rig.broker, rig.settings)):
                wait_for(lambda: len(rig.points()) == 20)
        scored = Partition(Topic.readings, rig.broker.partition_of(rig.plant.assets[0].encode()))
        with rig.broker.consume("scorer", [Topic.readings]) as successor, pytest.raises(BrokerError):
            successor.committed(scored, 1)

        rig.feed(5, 10)
        with scoring(Scorer(rig.broker, rig.settings)):
            wait_for(lambda: len(rig.points()) >= 40)
        assert "hanging in __consumer_offsets" in caplog.text
        rig.assert_undisturbed()
