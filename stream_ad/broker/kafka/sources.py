"""Reading from Kafka, alone or as a member of a group, whichever client library does it."""

import logging
from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from stream_ad.broker.interface import BrokerError, Consumer, Message, Partition, Record, Source, TopicChanged
from stream_ad.broker.kafka.cluster import KafkaCluster
from stream_ad.broker.kafka.sender import KafkaSender
from stream_ad.broker.topics import Topic

log = logging.getLogger(__name__)

_REBALANCE_SESSIONS = 4
_COMMITTED_S = 2


class KafkaSource(Source):
    """What readers and group members have in common: the names of partitions, and the count of lost records."""

    def __init__(self, cluster: KafkaCluster) -> None:
        self._cluster = cluster
        self._settings = cluster.settings

    def _our_partition(self, topic_name: str, partition: int) -> Partition:
        topic = Topic(topic_name.removeprefix(f"{self._settings.prefix}."))
        return Partition(topic, partition)

    def _note_loss(self, partition: Partition, wanted: int, start: int) -> None:
        """Count and log that the offset `wanted` is gone, and that reading goes on from `start`."""
        self.lost += max(start - wanted, 0)
        log.error(
            "RECORDS LOST: %s partition %d no longer has offset %d, which was never read; going on from %d",
            self._cluster.name(partition.topic),
            partition.number,
            wanted,
            start,
        )


class Commit(NamedTuple):
    """A group's offset, with the id of the topic that it is an offset in. The id travels as the commit's metadata."""

    offset: int
    topic_id: str  # empty if an earlier release committed it


class KafkaMember(Consumer):
    """What members of a group have in common: time-outs, transactions, and noticing that a topic has changed."""

    def __init__(self, cluster: KafkaCluster, group: str, sender_class: type[KafkaSender], paused: bool) -> None:
        self.topic_ids = cluster.topic_ids()
        self._cluster = cluster
        self._start_paused = paused
        self._confirmed_assignment: dict[Partition, int] | None = None
        self._confirmed_tenures: dict[Partition, int] = {}  # of the last assignment that was settled
        self._group = f"{cluster.settings.prefix}.{group}"
        self._session_ms = int(cluster.settings.session_timeout_s * 1000)
        self._heartbeat_ms = min(self._session_ms // 5, 1000)
        # A broker that has just restarted can keep dead members, or never answer a join, until the rebalance times out.
        self._rebalance_ms = _REBALANCE_SESSIONS * self._session_ms
        self._sender_class = sender_class
        self._sender: KafkaSender | None = None

    def committed(self, partition: Partition, timeout_s: float = 10) -> int | None:
        commit = self._last_commit(partition, timeout_s)
        return None if commit is None or self._is_of_a_former_topic(commit, partition) else commit.offset

    def _is_of_a_former_topic(self, commit: Commit, partition: Partition) -> bool:
        """Kafka deletes a topic's offsets with it, but a member that has yet to notice can commit them again."""
        return commit.topic_id not in ("", self._topic_id(partition))

    def _topic_id(self, partition: Partition) -> str:
        return self.topic_ids.get(partition.topic, "")

    def _confirmed(self, polled: dict[Partition, list[Record]]) -> dict[Partition, list[Record]]:
        """The library's poll, once Kafka has said that its topics are still the same. Raises `TopicChanged` if not."""
        assignment = self.assignment()
        reassigned = assignment != self._confirmed_assignment  # librdkafka gives up the partitions of a deleted topic
        self._confirmed_assignment = assignment
        try:
            if reassigned or self._cluster.seen_topic_ids != self.topic_ids:
                self._require_same(Topic)
            elif polled:
                self._require_same({partition.topic for partition in polled})
            rewound = self._rewind_former_offsets(assignment) if assignment and not self._start_paused else []
        except TopicChanged:
            raise
        except BrokerError:
            if not polled.keys() <= (assignment or {}).keys():
                raise
            for partition, records in polled.items():  # they are polled again when Kafka answers
                self.seek(partition, records[0].offset)
            return {}
        return {partition: records for partition, records in polled.items() if partition not in rewound}

    def _require_same(self, topics: Iterable[Topic]) -> None:
        asked = list(topics)
        found = self._cluster.ask_topic_ids(asked)
        if changed := [self._cluster.name(topic) for topic in asked if found.get(topic) != self.topic_ids.get(topic)]:
            raise TopicChanged(f"the topic {', '.join(changed)} has been deleted or created")

    def _rewind_former_offsets(self, assignment: dict[Partition, int]) -> list[Partition]:
        """Seek to the start of each new partition in which the library began at an offset of a former topic."""
        starts = {}
        for partition, _ in assignment.items() - self._confirmed_tenures.items():
            commit = self._last_commit(partition, _COMMITTED_S)
            if commit and self._is_of_a_former_topic(commit, partition):
                starts[partition] = self._cluster.starts(partition.topic)[partition]
        for partition, start in starts.items():
            self.seek(partition, start)
        self._confirmed_tenures = assignment
        return list(starts)

    def transact(self, messages: Sequence[Message], offsets: Mapping[Partition, int]) -> None:
        self._require_owned(offsets)
        if self._sender is not None and not self._sender.may_transact_again():
            self._abandon_sender()
        if self._sender is None:
            self._sender = self._sender_class.for_transactions(self._cluster)
        self._sender.transact(messages, self._library_offsets(offsets), self._membership)

    def _require_owned(self, partitions: Iterable[Partition]) -> None:
        """Raise unless this member owns the partitions. The broker checks only that the member is current."""
        owned = self.assignment()
        if owned is None or not owned.keys() >= set(partitions):
            raise self._moved_on()

    def _moved_on(self) -> BrokerError:
        return BrokerError(f"the group {self._group} has moved on, and these partitions may have another owner")

    def _abandon_sender(self) -> None:
        if self._sender is not None:
            self._sender.abandon()
            self._sender = None

    @abstractmethod
    def _last_commit(self, partition: Partition, timeout_s: float) -> Commit | None:
        """What the group has committed for the partition, in this topic or a former one of its name."""

    @abstractmethod
    def _library_offsets(self, offsets: Mapping[Partition, int]) -> Any:
        """The offsets in the form in which the client library commits them, each with its topic's id."""

    @abstractmethod
    def _membership(self) -> Any:
        """The member's id and generation, by which the broker fences it."""
