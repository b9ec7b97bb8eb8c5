"""What the embedded log promises beyond the contract: it lasts, it is bounded, and it knows its own file."""

import sqlite3
from contextlib import closing

import pytest

from stream_ad.broker import BrokerError, Message, Partition, Topic
from stream_ad.broker.embedded import EmbeddedBroker, LogUnusable
from stream_ad.errors import StreamAdError
from tests.broker.test_contract import everything, numbered, take, values

READINGS, SCORES = Partition(Topic.readings, 0), Partition(Topic.scores, 0)
DAY_MS = 86_400_000


@pytest.fixture
def path(tmp_path):
    return tmp_path / "log.sqlite"


def kilobytes(count, topic=Topic.readings):
    return [Message(topic, b"pump", bytes(1000))] * count


def trim(broker, needed_from):
    while broker.trim(needed_from):
        pass


def test_records_offsets_and_the_number_of_partitions_outlast_the_process(path):
    with EmbeddedBroker(path, partitions=2) as broker, broker.consume("scorer", [Topic.readings]) as consumer:
        broker.send(numbered(range(5)))
        take(consumer, 3)
        consumer.transact(numbered([7], SCORES), {READINGS: 3})
    with EmbeddedBroker(path) as broker, broker.consume("scorer", [Topic.readings]) as consumer:
        assert values(take(consumer, 2)) == [3, 4]
        assert (values(everything(broker, Topic.scores)), broker.partitions) == ([7], 2)


def test_a_waiting_poll_gets_what_another_connection_appends(path):
    with EmbeddedBroker(path) as ours, EmbeddedBroker(path) as theirs, ours.read({READINGS: 0}) as reader:
        for number, sender in enumerate([theirs, ours, theirs]):
            sender.send(numbered([number]))
        assert [(record.offset, record.value) for record in take(reader, 3)] == [(0, b"0"), (1, b"1"), (2, b"2")]


def test_old_records_go_unless_they_are_needed_and_offsets_are_never_used_again(path):
    with EmbeddedBroker(path, clock=lambda: 0) as broker:
        broker.send(numbered(range(4)) + numbered([1], SCORES) + [Message(Topic.state, b"model", b"1")])
        late_reader = broker.read({READINGS: 0})
        broker.clock = lambda: 4 * DAY_MS
        trim(broker, {})
        assert (len(everything(broker, Topic.readings)), everything(broker, Topic.scores)) == (4, [])

        broker.clock = lambda: 800 * DAY_MS
        trim(broker, {READINGS: 3})
        assert (values(take(late_reader, 1)), late_reader.lost) == ([3], 3)
        assert broker.starts(Topic.scores) == broker.ends(Topic.scores) == {SCORES: 1}
        assert values(everything(broker, Topic.state)) == [1]


def test_the_file_stops_growing_at_its_size(path):
    with EmbeddedBroker(path, size_bytes=1_000_000) as broker, broker.consume("any", list(Topic)) as consumer:
        consumer.poll(0)
        for generation in range(40):
            snapshot = [(b"%d" % generation, bytes(100_000)), (b"%d" % (generation - 1), None)]
            broker.send(
                kilobytes(100) + kilobytes(100, Topic.scores) + [Message(Topic.state, *each) for each in snapshot]
            )
            consumer.commit(broker.ends(Topic.readings) | broker.ends(Topic.scores))
            trim(broker, {})
        assert 350 < len(everything(broker, Topic.readings)) < 440
    assert path.stat().st_size < 1_600_000  # of 12 MB that were sent


@pytest.mark.parametrize(("partition", "service"), [(READINGS, "scorer"), (SCORES, "writer")])
def test_a_sender_of_readings_waits_for_whoever_is_behind(path, partition, service):
    with EmbeddedBroker(path, size_bytes=100_000) as broker, broker.consume(service, [partition.topic]) as consumer:
        broker.send(kilobytes(50, partition.topic))
        with pytest.raises(BrokerError, match=f"full of {partition.topic} that the {service} has yet to read"):
            broker.send(kilobytes(1), timeout_s=0.01)
        consumer.commit({partition: take(consumer, 50)[-1].offset + 1})
        broker.send(kilobytes(1), timeout_s=0.01)


def test_a_search_by_time_misses_nothing_after_the_clock_was_set_back(path):
    with EmbeddedBroker(path, clock=iter([100, 300, 200]).__next__) as broker:
        for number in range(3):
            broker.send(numbered([number]))
        assert broker.starts(Topic.readings, 150) == {READINGS: 1}


def test_a_poll_takes_only_a_few_megabytes_of_a_backlog(path):
    with EmbeddedBroker(path) as broker, broker.read({READINGS: 0}) as reader:
        broker.send([Message(Topic.readings, b"pump", bytes(1_000_000))] * 10)
        assert [len(reader.poll(0)[READINGS]) for _ in range(2)] == [8, 2]


def test_a_transaction_that_does_not_fit_on_the_disk_leaves_no_trace(path):
    with EmbeddedBroker(path) as broker, broker.consume("scorer", [Topic.readings]) as consumer:
        broker.send(numbered(range(3)))
        take(consumer, 3)
        with broker._file.reading() as database:
            database.execute("PRAGMA max_page_count = 40")  # at which SQLite reports a full disk
        with pytest.raises(LogUnusable, match=r"disk that holds .* is full.*All that was committed is kept"):
            consumer.transact(kilobytes(500, Topic.scores), {READINGS: 3})
        assert consumer.committed(READINGS) is None
    with EmbeddedBroker(path) as broker:
        assert (values(everything(broker, Topic.readings)), broker.ends(Topic.scores)) == ([0, 1, 2], {SCORES: 0})
        assert broker.committed_offsets() == {}


def execute(path, statement):
    with closing(sqlite3.connect(path)) as database:
        database.execute(statement)


def newer(path):
    EmbeddedBroker(path).close()
    execute(path, "PRAGMA user_version = 2")


@pytest.mark.parametrize(
    ("make", "refusal"),
    [
        (newer, "format 2, which needs a newer stream-ad"),
        (lambda path: execute(path, "CREATE TABLE recipe (name)"), "another program's database"),
        (lambda path: path.write_text("time,flow\n" * 100), "damaged, or no log of stream-ad"),
    ],
)
def test_a_file_that_is_not_ours_to_read_is_refused_untouched(path, make, refusal):
    make(path)
    before = path.read_bytes()
    with pytest.raises(StreamAdError, match=refusal):
        EmbeddedBroker(path)
    assert path.read_bytes() == before
