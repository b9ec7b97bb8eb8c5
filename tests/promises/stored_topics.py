"""A broker's topics as a sample holds them: taken from one broker, and put into another at the same offsets and times.

The sample has a list of logs. Each is a partition of a topic, with its `records` and the offset of its `end`.
"""

import time
from base64 import b64decode, b64encode
from itertools import zip_longest
from types import SimpleNamespace
from unittest.mock import patch

from confluent_kafka import Consumer, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewTopic

from benchmarks.faults import verdict
from stream_ad.broker import Message, Partition, Record, Topic, memory
from stream_ad.broker.sending import command_messages, reading_messages
from stream_ad.messages import alarms, scores
from tests.promises.stories import WINDOW, outcomes

GROUP = "scorer"  # under which a release has committed its offsets


def send(broker, settings, stories, start, stop):
    """Append these rows of the stories to the readings, with the commands among them."""
    messages = []
    for row in range(start, stop, WINDOW):
        for story in (story for story in stories if story.first_row <= row):
            commands = story.commands_before(row)
            messages += command_messages(commands, settings.scorer.command_secret)
            messages += reading_messages(story.window(row), settings.limits)
    broker.send(messages, 60)


def journal(broker):
    return [alarms.decode(value) for value in verdict.values(broker, Topic.alarms)]


def published(broker):
    """The `outcomes` in the topics. Journal entries come without their times, which can be the log's clock."""
    found = outcomes(map(scores.decode, verdict.values(broker, Topic.scores)), journal(broker))
    for entry in (entry for columns in found.values() for entry in columns["journal"]):
        del entry["time_ms"]
    return found


def has_scored(broker, stories, stop):
    """Whether each asset has as many score rows as it has sent before this row."""
    found = published(broker)
    return all(len(found.get(story.asset, {}).get("score", [])) >= stop - story.first_row for story in stories)


def dump(broker):
    """Every log but the heartbeats, which name their host and which no scorer reads."""

    def text(value):
        return None if value is None else b64encode(value).decode()

    return [
        {
            "topic": topic,
            "partition": partition[1],
            "end": broker.ends(topic)[partition],
            "records": [[each.offset, each.time_ms, text(each.key), text(each.value)] for each in records],
        }
        for topic in Topic
        if topic != Topic.heartbeats
        for partition, records in verdict.everything(broker, topic).items()
    ]


def records_of(log):
    return [
        Record(offset, time_ms, *(None if text is None else b64decode(text) for text in texts))
        for offset, time_ms, *texts in log["records"]
    ]


def transactions_of(log):
    """A log's records, cut at each gap in their offsets, where the marker of a transaction was."""
    runs = []
    for record in records_of(log):
        if not runs or record.offset > runs[-1][-1].offset + 1:
            runs.append([])
        runs[-1].append(record)
    return runs


def load_into_kafka(kafka_table, logs, committed):
    """Create the topics, and repeat the transactions, so that their markers take up the same offsets again."""
    cluster, prefix = {"bootstrap.servers": kafka_table["brokers"]}, kafka_table["prefix"]
    # Records keep their own times however old they grow. Our client sets the log's clock again when it connects.
    config = {"message.timestamp.type": "CreateTime", "message.timestamp.after.max.ms": 2**62, "retention.ms": -1}
    admin = AdminClient(cluster)
    topics = [NewTopic(f"{prefix}.{topic}", len(committed), config=config) for topic in {log["topic"] for log in logs}]
    for created in admin.create_topics(topics).values():
        created.result()

    def produce(producer, log, records):
        for record in records:
            topic = f"{prefix}.{log['topic']}"
            producer.produce(topic, record.value, record.key, log["partition"], timestamp=record.time_ms)

    plain = Producer(cluster | {"enable.idempotence": True})
    for log in (log for log in logs if log["topic"] == Topic.readings):
        produce(plain, log, records_of(log))
    assert plain.flush(60) == 0

    transactional = Producer(cluster | {"transactional.id": f"{prefix}.loader"})
    transactional.init_transactions(120)
    results = [log for log in logs if log["topic"] != Topic.readings]
    for runs in zip_longest(*map(transactions_of, results), fillvalue=[]):
        transactional.begin_transaction()
        for log, records in zip(results, runs, strict=True):
            produce(transactional, log, records)
        transactional.commit_transaction(60)

    group = Consumer(cluster | {"group.id": f"{prefix}.{GROUP}"})
    offsets = [TopicPartition(f"{prefix}.readings", *each) for each in enumerate(committed)]
    group.commit(offsets=offsets, asynchronous=False)
    group.close()


def load_into_memory(logs, committed):
    """It has no markers. The deletion of an unused key stands in for each in the compacted topics, such as `state`."""
    broker = memory.MemoryBroker(len(committed))
    for log in logs:
        topic, partition = place = Partition(Topic(log["topic"]), log["partition"])
        for record in records_of(log):
            while topic.compacted and broker.ends(topic)[place] < record.offset:
                broker.send([Message(topic, b"marker", None, partition)])
            clock = SimpleNamespace(time_ns=lambda record=record: record.time_ms * 10**6, monotonic=time.monotonic)
            with patch.object(memory, "time", clock):
                broker.send([Message(topic, record.key, record.value, partition)])
    with broker.consume(GROUP, [Topic.readings]) as group:
        group.poll(0)
        group.commit({Partition(Topic.readings, partition): offset for partition, offset in enumerate(committed)})
    return broker
