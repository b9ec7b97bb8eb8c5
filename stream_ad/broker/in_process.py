"""Readers and consumer groups for a log that needs no server, whether its records are in memory or in a file."""

import itertools
import logging
import math
import threading
import time
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from stream_ad.broker.interface import Broker, BrokerError, Consumer, Message, Partition, Reader, Record, Source
from stream_ad.broker.topics import Topic

log = logging.getLogger(__name__)


@dataclass
class InProcessGroup:
    """A consumer group whose members are threads of one process. `grants` has each partition's owner and tenure."""

    members: list["InProcessConsumer"] = field(default_factory=list)
    grants: dict[Partition, tuple["InProcessConsumer", int]] = field(default_factory=dict)
    committed: dict[Partition, int] = field(default_factory=dict)


class InProcessBroker(Broker):
    """A subclass keeps the records. It holds the lock of `changed` to touch them, and notifies it of each change."""

    recheck_s = math.inf
    """How often a poll looks for records that nobody announces, because another process appended them."""

    def __init__(self) -> None:
        self.changed = threading.Condition()
        self.groups: dict[str, InProcessGroup] = defaultdict(InProcessGroup)
        self.tenures = itertools.count()

    @abstractmethod
    def all_ends(self) -> dict[Partition, int]:
        """In each partition of each topic, the offset that the next record will get."""

    @abstractmethod
    def fetch(self, partition: Partition, offset: int, max_records: int) -> tuple[list[Record], int]:
        """The first records from an offset on, and the offset from which to fetch the next."""

    @abstractmethod
    def commit_together(self, group: str, messages: Sequence[Message], offsets: Mapping[Partition, int]) -> None:
        """Append messages, however full the log is, and set a group's offsets: all of it or nothing."""

    def topic_ids(self) -> dict[Topic, str]:
        return dict.fromkeys(Topic, "")  # its topics are never deleted

    def ends(self, topic: Topic) -> dict[Partition, int]:
        return {partition: end for partition, end in self.all_ends().items() if partition.topic == topic}

    def read(self, offsets: Mapping[Partition, int]) -> Reader:
        return _InProcessReader(self, offsets)

    def consume(self, group: str, topics: Sequence[Topic], *, paused: bool = False) -> Consumer:
        with self.changed:
            return InProcessConsumer(self, group, topics, start_paused=paused)


class _InProcessSource(Source):
    """Polls the partitions in turn, so that a busy one does not starve the others."""

    def __init__(self, broker: InProcessBroker) -> None:
        self._broker = broker
        self._positions: dict[Partition, int] = {}
        self._paused: set[Partition] = set()

    def poll(self, timeout_s: float, max_records: int = 5000) -> dict[Partition, list[Record]]:
        deadline = time.monotonic() + timeout_s
        with self._broker.changed:
            while not (taken := self._take(max_records)) and (left_s := deadline - time.monotonic()) > 0:
                self._broker.changed.wait(min(left_s, self._broker.recheck_s))
            return taken

    def _take(self, max_records: int) -> dict[Partition, list[Record]]:
        """The records that are at hand, without waiting."""
        taken = {}
        wanted = max_records
        ends = self._broker.all_ends()
        for partition, position in list(self._positions.items()):
            if wanted == 0 or partition in self._paused or position == ends[partition]:
                continue
            records, next_offset = self._broker.fetch(partition, position, wanted)
            skipped = (records[0].offset if records else next_offset) - position
            if skipped > 0 and not partition.topic.compacted:
                self.lost += skipped
                log.error("%d records of %s were dropped before they were read", skipped, partition.topic)
            wanted -= len(records)
            del self._positions[partition]  # to the back of the line
            self._positions[partition] = next_offset
            if records:
                taken[partition] = records
        return taken


class _InProcessReader(_InProcessSource, Reader):
    """A `Reader` of a log without a server."""

    def __init__(self, broker: InProcessBroker, offsets: Mapping[Partition, int]) -> None:
        super().__init__(broker)
        self._positions.update(offsets)
        self._ends = {partition: end for partition, end in broker.all_ends().items() if partition in offsets}

    @property
    def caught_up(self) -> bool:
        return all(self._positions[partition] >= end for partition, end in self._ends.items())

    def close(self) -> None:
        self._positions.clear()


class InProcessConsumer(_InProcessSource, Consumer):
    """A `Consumer` of a log without a server. As in Kafka, it learns of a rebalance only at its next poll."""

    def __init__(self, broker: InProcessBroker, group: str, topics: Sequence[Topic], start_paused: bool) -> None:
        super().__init__(broker)
        self.topic_ids = broker.topic_ids()
        self._group_name = group
        self._group = broker.groups[group]
        self._shared = [partition for partition in broker.all_ends() if partition.topic in topics]
        self._start_paused = start_paused
        self._owned: dict[Partition, int] = {}
        self._group.members.append(self)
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
            start = self._broker.starts(partition.topic)[partition]
            self._positions[partition] = self._group.committed.get(partition, start)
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
        return self._broker.all_ends()[partition] - self._positions[partition]

    def commit(self, offsets: Mapping[Partition, int]) -> None:
        self.transact([], offsets)

    def transact(self, messages: Sequence[Message], offsets: Mapping[Partition, int]) -> None:
        with self._broker.changed:
            granted = self._granted()
            if any(granted.get(partition, -1) != self._owned.get(partition) for partition in offsets):
                raise BrokerError("the group has given these partitions to another member")
            self._broker.commit_together(self._group_name, messages, offsets)
            self._group.committed.update(offsets)
            self._broker.changed.notify_all()

    def close(self) -> None:
        with self._broker.changed:
            if self in self._group.members:
                self._group.members.remove(self)
                self._rebalance()
