"""The log inside one process: the same promises as Kafka, within a fixed amount of memory."""

import itertools
import time
from collections import OrderedDict
from collections.abc import Iterable, Mapping, Sequence

from stream_ad.broker.in_process import InProcessBroker
from stream_ad.broker.interface import BrokerError, Message, Partition, Record
from stream_ad.broker.topics import Topic

_RECORD_OVERHEAD_BYTES = 300


def _size(record: Record) -> int:
    return _RECORD_OVERHEAD_BYTES + len(record.key or b"") + len(record.value or b"")


class _PartitionLog:
    """One partition. It drops its oldest records past `capacity` bytes; with no capacity it is compacted instead."""

    def __init__(self, capacity: int | None) -> None:
        self.start = self.end = 0
        self._capacity = capacity
        self._bytes = 0
        self._records: OrderedDict[int, Record] = OrderedDict()
        self._latest: dict[bytes | None, int] = {}  # if it is compacted, the offset of each key's record

    def append(self, key: bytes | None, value: bytes | None) -> None:
        record = Record(self.end, time.time_ns() // 1_000_000, key, value)
        self.end += 1
        if self._capacity is None:
            self._records.pop(self._latest.pop(key, -1), None)
            if value is not None:
                self._records[record.offset] = record
                self._latest[key] = record.offset
            return
        self._records[record.offset] = record
        self._bytes += _size(record)
        while self._bytes > self._capacity and len(self._records) > 1:
            self._bytes -= _size(self._records.pop(self.start))
            self.start += 1

    def may_soon_drop(self, offset: int) -> bool:
        """Whether the log is more than half full, and `offset` is in the older half of its records."""
        half_full = self._capacity is not None and self._bytes > self._capacity / 2
        records_since = self.end - offset
        return half_full and records_since > len(self._records) / 2 and records_since > 1

    def first_offset_at(self, time_ms: int) -> int:
        """The first offset appended at or after `time_ms`, or the end if there is none."""
        return next((record.offset for record in self.since(0) if record.time_ms >= time_ms), self.end)

    def since(self, offset: int) -> Iterable[Record]:
        if self._capacity is None:
            return (record for record in self._records.values() if record.offset >= offset)
        return (self._records[each] for each in range(max(offset, self.start), self.end))


class MemoryBroker(InProcessBroker):
    """Each partition keeps its last `partition_bytes`. Senders of readings wait for a group that has fallen behind."""

    def __init__(self, partitions: int = 1, partition_bytes: int = 32_000_000) -> None:
        super().__init__()
        self.partitions = partitions
        self.logs = {
            Partition(topic, partition): _PartitionLog(None if topic.compacted else partition_bytes)
            for topic in Topic
            for partition in range(partitions)
        }

    def send(self, messages: Sequence[Message], timeout_s: float = 10) -> None:
        with self.changed:
            for message in messages:
                partition = self.destination(message)
                deadline = time.monotonic() + timeout_s
                while self._is_full(partition):
                    if not self.changed.wait(deadline - time.monotonic()):
                        raise BrokerError("the in-process queue of readings is full, because its scorer is behind")
                self.append(message)

    def append(self, message: Message) -> None:
        """Append at once, however full the partition is. The caller holds the lock of `changed`."""
        self.logs[self.destination(message)].append(message.key, message.value)
        self.changed.notify_all()

    def _is_full(self, partition: Partition) -> bool:
        """Whether more readings could push out some that a group has yet to commit."""
        return partition.topic == Topic.readings and any(
            self.logs[partition].may_soon_drop(group.committed.get(partition, 0))
            for group in self.groups.values()
            if partition in group.grants
        )

    def starts(self, topic: Topic, since_ms: int = 0) -> dict[Partition, int]:
        with self.changed:
            return {partition: self.logs[partition].first_offset_at(since_ms) for partition in self.ends(topic)}

    def all_ends(self) -> dict[Partition, int]:
        return {partition: each.end for partition, each in self.logs.items()}

    def fetch(self, partition: Partition, offset: int, max_records: int) -> tuple[list[Record], int]:
        partition_log = self.logs[partition]
        records = list(itertools.islice(partition_log.since(offset), max_records))
        return records, partition_log.end if len(records) < max_records else records[-1].offset + 1

    def commit_together(self, group: str, messages: Sequence[Message], offsets: Mapping[Partition, int]) -> None:
        for message in messages:
            self.append(message)

    def close(self) -> None:
        """The records stay, for as long as anything refers to the broker."""
