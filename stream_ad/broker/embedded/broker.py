"""The `Broker` whose records and offsets are in one SQLite file."""

import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from sqlite3 import Connection

from stream_ad.broker.embedded.file import LogFile
from stream_ad.broker.embedded.records import PartitionRecords
from stream_ad.broker.in_process import InProcessBroker
from stream_ad.broker.interface import BrokerError, Consumer, Message, Partition, Record
from stream_ad.broker.topics import RETENTION_H, Topic
from stream_ad.clock import now_ms

_HOUR_MS = 3_600_000
_SHARES_OF_SIZE = {
    Topic.readings: 0.44,
    Topic.scores: 0.44,
    Topic.alarms: 0.08,
    Topic.dead_letters: 0.03,
    Topic.heartbeats: 0.01,
}


class EmbeddedBroker(InProcessBroker):
    """A log that outlasts its process. Any number of processes may send and read, but only one may have consumers.

    `trim` keeps it to about `size_bytes`, besides the compacted topics. Senders of readings wait while the readings
    or the scores that are unread fill their share of that. `clock` gives the time of each record that is appended.
    `partitions` counts only when the file is new.
    """

    recheck_s = 0.05

    def __init__(
        self, path: Path, *, partitions: int = 1, size_bytes: int = 4_000_000_000, clock: Callable[[], int] = now_ms
    ) -> None:
        super().__init__()
        self.path = path
        self.clock = clock
        self._size_bytes = size_bytes
        self._file = LogFile(path, partitions)
        self.id = self._file.id
        self.partitions = self._file.partitions
        with self._file.reading() as database:
            rows = database.execute("SELECT topic, number, id FROM partition").fetchall()
        ids = {(topic, number): partition_id for topic, number, partition_id in rows}
        self._records = {
            Partition(topic, number): PartitionRecords(ids[topic, number], topic.compacted)
            for topic in Topic
            for number in range(self.partitions)
        }

    def send(self, messages: Sequence[Message], timeout_s: float = 10) -> None:
        if not messages:
            return
        deadline = time.monotonic() + timeout_s
        has_readings = any(message.topic == Topic.readings for message in messages)
        with self.changed:
            while has_readings and (topic := self._overfull_topic()):
                if time.monotonic() >= deadline:
                    service = "scorer" if topic == Topic.readings else "writer"
                    raise BrokerError(f"{self.path} is full of {topic} that the {service} has yet to read")
                self.changed.wait(self.recheck_s)
            with self._file.writing() as database:
                self._append(database, messages)
            self.changed.notify_all()

    def commit_together(self, group: str, messages: Sequence[Message], offsets: Mapping[Partition, int]) -> None:
        rows = [(group, self._records[partition].id, offset) for partition, offset in offsets.items()]
        with self.changed, self._file.writing() as database:
            self._append(database, messages)
            database.executemany("INSERT OR REPLACE INTO committed VALUES (?, ?, ?)", rows)

    def consume(self, group: str, topics: Sequence[Topic], *, paused: bool = False) -> Consumer:
        with self.changed:
            self.groups[group].committed = self.committed_offsets().get(group, {})
            return super().consume(group, topics, paused=paused)

    def committed_offsets(self) -> dict[str, dict[Partition, int]]:
        """The offsets of every group that has ever committed any."""
        partitions = {records.id: partition for partition, records in self._records.items()}
        offsets: dict[str, dict[Partition, int]] = defaultdict(dict)
        with self.changed, self._file.reading() as database:
            for group, partition_id, offset in database.execute("SELECT * FROM committed"):
                offsets[group][partitions[partition_id]] = offset
        return dict(offsets)

    def all_ends(self) -> dict[Partition, int]:
        with self.changed, self._file.reading() as database:
            ends = dict(database.execute("SELECT id, end_offset FROM partition"))
        return {partition: ends[records.id] for partition, records in self._records.items()}

    def starts(self, topic: Topic, since_ms: int = 0) -> dict[Partition, int]:
        with self.changed, self._file.reading() as database:
            return {
                partition: records.first_offset_at(database, since_ms)
                for partition, records in self._records.items()
                if partition.topic == topic
            }

    def fetch(self, partition: Partition, offset: int, max_records: int) -> tuple[list[Record], int]:
        with self.changed, self._file.reading() as database:
            return self._records[partition].fetch(database, offset, max_records)

    def trim(self, needed_from: Mapping[Partition, int]) -> bool:
        """Delete some of the oldest records that are past their topic's time or size, and say whether there were any.

        Records at or after a partition's offset in `needed_from` stay. Each call is short, so that others get a turn.
        """
        deleted = []
        with self.changed, self._file.writing() as database:
            for partition, records in self._records.items():
                if not partition.topic.compacted:
                    before_offset = needed_from.get(partition, records.extent(database).end_offset)
                    before_ms = self.clock() - RETENTION_H[partition.topic] * _HOUR_MS
                    deleted.append(records.delete_oldest(database, before_offset, before_ms, self._share(partition)))
        return any(deleted)

    def close(self) -> None:
        with self.changed:
            self._file.close()

    def _append(self, database: Connection, messages: Sequence[Message]) -> None:
        by_partition: dict[Partition, list[Message]] = defaultdict(list)
        for message in messages:
            by_partition[self.destination(message)].append(message)
        time_ms = self.clock()
        for partition, own_messages in by_partition.items():
            self._records[partition].append(database, own_messages, time_ms)

    def _share(self, partition: Partition) -> int:
        """The bytes that a partition may keep."""
        return int(self._size_bytes * _SHARES_OF_SIZE[partition.topic] / self.partitions)

    def _overfull_topic(self) -> Topic | None:
        """The readings or the scores, if more of them are unread than they may keep."""
        with self._file.reading() as database:
            for partition, records in self._records.items():
                if partition.topic in (Topic.readings, Topic.scores):
                    query = "SELECT min(offset) FROM committed WHERE partition = ?"
                    (unread_from,) = database.execute(query, (records.id,)).fetchone()
                    if records.bytes_from(database, unread_from or 0) > self._share(partition):
                        return partition.topic
        return None
