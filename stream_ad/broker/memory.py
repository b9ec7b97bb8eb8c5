"""The log inside one process, for the demo: the same promises as Kafka, within a fixed amount of memory."""

import itertools
import logging
import threading
import time
from collections import OrderedDict, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from stream_ad.broker.interface import Broker, BrokerError, Consumer, Message, Partition, Reader, Record, Source
from stream_ad.broker.topics import Topic

log = logging.getLogger(__name__)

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


@dataclass
class _MemoryGroup:
    """A consumer group. `grants` has each partition's owner and tenure."""

    members: list["_MemoryConsumer"] = field(default_factory=list)
    grants: dict[Partition, tuple["_MemoryConsumer", int]] = field(default_factory=dict)
    committed: dict[Partition, int] = field(default_factory=dict)


class MemoryBroker(Broker):
    """Each partition keeps its last `partition_bytes`. Senders of readings wait for a group that has fallen behind."""

    def __init__(self, partitions: int = 1, partition_bytes: int = 32_000_000) -> None:
        self.partitions = partitions
        self.changed = threading.Condition()
        self.groups: dict[str, _MemoryGroup] = defaultdict(_MemoryGroup)
        self.tenures = itertools.count()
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

    def topic_ids(self) -> dict[Topic, str]:
        return dict.fromkeys(Topic, "")  # its topics are never deleted

    def starts(self, topic: Topic, since_ms: int = 0) -> dict[Partition, int]:
        with self.changed:
            return {partition: self.logs[partition].first_offset_at(since_ms) for partition in self.ends(topic)}

    def ends(self, topic: Topic) -> dict[Partition, int]:
        return {partition: each.end for partition, each in self.logs.items() if partition.topic == topic}

    def read(self, offsets: Mapping[Partition, int]) -> Reader:
        return _MemoryReader(self, offsets)

    def consume(self, group: str, topics: Sequence[Topic], *, paused: bool = False) -> Consumer:
        with self.changed:
            return _MemoryConsumer(self, self.groups[group], topics, start_paused=paused)

    def close(self) -> None:
        """The records stay, for as long as anything refers to the broker."""


class _MemorySource(Source):
    """Polls the partitions in turn, so that a busy one does not starve the others."""

    def __init__(self, broker: MemoryBroker) -> None:
        self._broker = broker
        self._positions: dict[Partition, int] = {}
        self._paused: set[Partition] = set()

    def poll(self, timeout_s: float, max_records: int = 5000) -> dict[Partition, list[Record]]:
        with self._broker.changed:
            return self._broker.changed.wait_for(lambda: self._take(max_records), timeout_s)

    def _take(self, max_records: int) -> dict[Partition, list[Record]]:
        """The records that are at hand, without waiting."""
        taken = {}
        wanted = max_records
        for partition, position in list(self._positions.items()):
            partition_log = self._broker.logs[partition]
            if wanted == 0 or partition in self._paused or position == partition_log.end:
                continue
            if position < partition_log.start:
                dropped = partition_log.start - position
                self.lost += dropped
                log.error("%d records of %s were dropped before they were read", dropped, partition.topic)
            records = list(itertools.islice(partition_log.since(position), wanted))
            wanted -= len(records)
            del self._positions[partition]  # to the back of the line
            self._positions[partition] = partition_log.end if wanted else records[-1].offset + 1
            if records:
                taken[partition] = records
        return taken


class _MemoryReader(_MemorySource, Reader):
    """A `Reader` of the in-process log."""

    def __init__(self, broker: MemoryBroker, offsets: Mapping[Partition, int]) -> None:
        super().__init__(broker)
        self._positions.update(offsets)
        self._ends = {partition: broker.logs[partition].end for partition in offsets}

    @property
    def caught_up(self) -> bool:
        return all(self._positions[partition] >= end for partition, end in self._ends.items())

    def close(self) -> None:
        self._positions.clear()


class _MemoryConsumer(_MemorySource, Consumer):
    """A `Consumer` of the in-process log. As in Kafka, it learns of a rebalance only at its next poll."""

    def __init__(self, broker: MemoryBroker, group: _MemoryGroup, topics: Sequence[Topic], start_paused: bool) -> None:
        super().__init__(broker)
        self.topic_ids = broker.topic_ids()
        self._group = group
        self._shared = [partition for partition in broker.logs if partition.topic in topics]
        self._start_paused = start_paused
        self._owned: dict[Partition, int] = {}
        group.members.append(self)
        self._rebalance()

    def _rebalance(self) -> None:
        """Deal the partitions out to the members in turn. One that stays with its owner keeps its tenure."""
        members = self._group.members
        grants = self._group.grants
        if not members:
            grants.clear()
        for partition, member in zip(self._shared, itertools.cycle(members), strict=False):
            if partition not in grants or grants[partition][0] is not member:
                grants[partition] = (member, next(self._broker.tenures))
        self._broker.changed.notify_all()

    def _granted(self) -> dict[Partition, int]:
        return {partition: tenure for partition, (member, tenure) in self._group.grants.items() if member is self}

    def _take(self, max_records: int) -> dict[Partition, list[Record]]:
        granted = self._granted()
        for partition, _ in self._owned.items() - granted.items():
            del self._positions[partition]
            self._paused.discard(partition)
        for partition, _ in granted.items() - self._owned.items():
            self._positions[partition] = self._group.committed.get(partition, self._broker.logs[partition].start)
            if self._start_paused:
                self._paused.add(partition)
        self._owned = granted
        return super()._take(max_records)

    def assignment(self) -> dict[Partition, int]:
        return dict(self._owned)

    def committed(self, partition: Partition, timeout_s: float = 10) -> int | None:
        return self._group.committed.get(partition)

    def seek(self, partition: Partition, offset: int) -> None:
        self._positions[partition] = offset

    def pause(self, partitions: Iterable[Partition]) -> None:
        self._paused.update(partitions)

    def resume(self, partitions: Iterable[Partition]) -> None:
        self._paused.difference_update(partitions)

    def lag(self, partition: Partition) -> int:
        return self._broker.logs[partition].end - self._positions[partition]

    def commit(self, offsets: Mapping[Partition, int]) -> None:
        self.transact([], offsets)

    def transact(self, messages: Sequence[Message], offsets: Mapping[Partition, int]) -> None:
        with self._broker.changed:
            granted = self._granted()
            if any(granted.get(partition, -1) != self._owned.get(partition) for partition in offsets):
                raise BrokerError("the group has given these partitions to another member")
            for message in messages:
                self._broker.append(message)
            self._group.committed.update(offsets)
            self._broker.changed.notify_all()

    def close(self) -> None:
        with self._broker.changed:
            if self in self._group.members:
                self._group.members.remove(self)
                self._rebalance()
