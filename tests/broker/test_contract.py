"""What every broker promises."""

import threading
import time
from contextlib import contextmanager

import pytest

from stream_ad import Settings
from stream_ad.broker import BrokerError, Message, Partition, Topic
from stream_ad.broker.embedded import EmbeddedBroker
from stream_ad.broker.kafka import KafkaBroker
from stream_ad.broker.memory import MemoryBroker
from tests.servers import CLIENTS, wait_for

FIRST, SECOND = Partition(Topic.readings, 0), Partition(Topic.readings, 1)


@pytest.fixture(params=["memory", "embedded", *CLIENTS])
def broker(request, tmp_path):
    if request.param == "memory":
        opened = MemoryBroker(partitions=2)
    elif request.param == "embedded":
        opened = EmbeddedBroker(tmp_path / "log.sqlite", partitions=2)
    else:
        table = request.getfixturevalue("kafka_table") | {"session_timeout_s": 60, "client": request.param}
        opened = KafkaBroker(Settings(kafka=table))
    with opened:
        yield opened


def numbered(numbers, partition=FIRST):
    return [Message(partition.topic, b"key", str(number).encode(), partition.number) for number in numbers]


def take(source, count):
    records = []

    def enough():
        for polled in source.poll(0.1, count - len(records)).values():
            records.extend(polled)
        return len(records) == count

    wait_for(enough)
    return records


def values(records):
    return [int(record.value) for record in records]


def everything(broker, topic):
    records = []
    with broker.read(broker.starts(topic)) as reader:
        while not reader.caught_up:
            records += [record for polled in reader.poll(0.1).values() for record in polled]
    return records


def owning(consumer, count):
    def settled():
        consumer.poll(0.1)
        return len(consumer.assignment() or ()) == count and consumer.assignment()

    return wait_for(settled)


def test_a_key_keeps_its_order_and_the_partition_that_java_clients_give_it(broker):
    broker.send([Message(Topic.readings, key, b"%d" % n) for n in range(50) for key in (b"21", b"abc")])

    # Kafka's own test values: murmur2 gives -973932308 for "21" and 479470107 for "abc".
    assert broker.ends(Topic.readings) == {FIRST: 50, SECOND: 50}
    with broker.read({FIRST: 0}) as reader:
        records = take(reader, 50)
    assert {record.key for record in records} == {b"21"}
    assert values(records) == list(range(50))


def test_records_carry_the_brokers_time_and_can_be_found_by_it(broker):
    before_ms = int(time.time() * 1000)
    broker.send(numbered([1]))
    (first,) = everything(broker, Topic.readings)
    wait_for(lambda: time.time() * 1000 > first.time_ms + 1)
    broker.send(numbered([2]))

    assert before_ms <= first.time_ms
    assert broker.starts(Topic.readings, first.time_ms) == {FIRST: 0, SECOND: 0}
    assert broker.starts(Topic.readings, first.time_ms + 1)[FIRST] == 1
    assert broker.starts(Topic.readings, first.time_ms + 10**9)[FIRST] == 2


def test_a_reader_says_when_it_has_caught_up_and_then_follows(broker):
    broker.send(numbered(range(3)))
    with broker.read(broker.starts(Topic.readings) | broker.ends(Topic.scores)) as reader:
        assert not reader.caught_up
        assert values(take(reader, 3)) == [0, 1, 2]
        assert reader.caught_up
        broker.send(numbered([3], Partition(Topic.scores, 1)))
        assert values(take(reader, 1)) == [3]


def test_a_group_goes_on_from_its_commit_and_other_groups_are_unaffected(broker):
    broker.send(numbered(range(5)))
    with broker.consume("writer", [Topic.readings]) as consumer:
        records = take(consumer, 4)
        assert consumer.lag(FIRST) == 1
        assert consumer.committed(FIRST, 60) is None
        consumer.commit({FIRST: records[1].offset + 1})
    with broker.consume("writer", [Topic.readings]) as consumer:
        assert values(take(consumer, 3)) == [2, 3, 4]
    with broker.consume("notifier", [Topic.readings]) as consumer:
        assert values(take(consumer, 5)) == [0, 1, 2, 3, 4]


def test_partitions_that_start_paused_give_nothing_until_they_are_resumed(broker):
    broker.send(numbered(range(4)) + numbered([9], SECOND))
    with broker.consume("scorer", [Topic.readings], paused=True) as consumer:
        owning(consumer, 2)
        assert consumer.poll(0.3) == {}
        consumer.seek(FIRST, 2)
        consumer.resume([FIRST])
        assert values(take(consumer, 1)) == [2]
        consumer.pause([FIRST])
        assert consumer.poll(0.3) == {}
        consumer.resume([FIRST])
        assert values(take(consumer, 1)) == [3]


def test_a_transaction_commits_messages_and_offsets_together(broker):
    with broker.consume("scorer", [Topic.readings], paused=True) as consumer:
        owning(consumer, 2)
        for number in range(3):
            consumer.transact(numbered([number], Partition(Topic.scores, 1)), {FIRST: number + 1})
        assert consumer.committed(FIRST, 60) == 3
    assert values(everything(broker, Topic.scores)) == [0, 1, 2]


@contextmanager
def polling(*consumers):
    """A rebalance ends only if every member goes on polling."""
    done = threading.Event()

    def keep_polling(consumer):
        while not done.is_set():
            consumer.poll(0.1)

    threads = [threading.Thread(target=keep_polling, args=[consumer]) for consumer in consumers]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        done.set()
        for thread in threads:
            thread.join()


def test_members_share_partitions_and_a_former_owner_is_fenced(broker):
    with broker.consume("scorer", [Topic.readings], paused=True) as old:
        before = owning(old, 2)
        with broker.consume("scorer", [Topic.readings], paused=True) as new:
            with polling(old, new):
                (moved,) = wait_for(new.assignment)
                ((kept, tenure),) = wait_for(old.assignment).items()
            assert (kept != moved, tenure) == (True, before[kept])

            with pytest.raises(BrokerError):
                old.transact(numbered([1], Partition(Topic.scores, 0)), {moved: 1})
            assert new.committed(moved, 60) is None
        assert owning(old, 2)[moved] != before[moved]
    assert everything(broker, Topic.scores) == []


def test_a_compacted_topic_keeps_the_last_value_of_each_key(broker):
    changes = [(b"a", b"1"), (b"b", b"2"), (b"a", b"3"), (b"b", None)]
    broker.send([Message(Topic.state, key, value, 0) for key, value in changes])
    last = {record.key: record.value for record in everything(broker, Topic.state)}
    assert {key: value for key, value in last.items() if value} == {b"a": b"3"}


def test_a_reading_of_the_largest_size_passes(broker):
    value = b"x" * Settings().limits.message_bytes
    broker.send([Message(Topic.readings, b"pump", value)])
    assert [record.value for record in everything(broker, Topic.readings)] == [value]
