"""Membership of a group with librdkafka."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from confluent_kafka import KafkaException, TopicPartition

from stream_ad.broker.interface import Partition, Record
from stream_ad.broker.kafka.cluster import KafkaCluster
from stream_ad.broker.kafka.librdkafka.clients import explained
from stream_ad.broker.kafka.librdkafka.sender import LibrdkafkaSender
from stream_ad.broker.kafka.librdkafka.sources import LibrdkafkaSource
from stream_ad.broker.kafka.sources import Commit, KafkaMember
from stream_ad.broker.topics import Topic

_LEAST_WAIT_S = 0.3  # the library forgets a question that has timed out, so each must have time for its answer


class LibrdkafkaMember(LibrdkafkaSource, KafkaMember):
    """A `Consumer` through librdkafka."""

    def __init__(self, cluster: KafkaCluster, group: str, topics: Sequence[Topic], start_paused: bool) -> None:
        KafkaMember.__init__(self, cluster, group, LibrdkafkaSender, start_paused)
        options = {
            "group.id": self._group,
            "session.timeout.ms": self._session_ms,
            "heartbeat.interval.ms": self._heartbeat_ms,
            "max.poll.interval.ms": self._rebalance_ms,  # the library has one setting for both
            "partition.assignment.strategy": "cooperative-sticky",
        }
        super().__init__(cluster, options)
        self._topic_names = [cluster.name(topic) for topic in topics]
        self._subscribed = False
        self._tenures: dict[Partition, int] = {}
        self._next_tenure = itertools.count()
        self._settled = False  # it has its assignment, and no rebalance is under way

    def poll(self, timeout_s: float, max_records: int = 5000) -> dict[Partition, list[Record]]:
        if not self._subscribed:  # not before the first poll, since the library joins at once
            self._client.subscribe(
                self._topic_names, on_assign=self._on_assigned, on_revoke=self._on_revoked, on_lost=self._on_revoked
            )
            self._subscribed = True
        return self._confirmed(super().poll(timeout_s if self._settled else max(timeout_s, 0.05), max_records))

    def _replace_client(self) -> None:
        self._on_revoked(self._client, [self._library_partition(partition) for partition in self._tenures])
        super()._replace_client()
        self._subscribed = False

    def _on_assigned(self, client: Any, assigned: list[Any]) -> None:
        if client is not self._client:  # a former one, as it closes
            return
        partitions = [self._our_partition(each.topic, each.partition) for each in assigned]
        if self._start_paused:
            self.pause(partitions)
            self._positions |= dict.fromkeys(partitions, 0)
            assigned = [self._library_partition(partition, 0) for partition in partitions]
        client.incremental_assign(assigned)
        self._tenures |= {partition: next(self._next_tenure) for partition in partitions}
        self._settled = True

    def _on_revoked(self, client: Any, revoked: list[Any]) -> None:
        if client is not self._client:
            return
        partitions = {self._our_partition(each.topic, each.partition) for each in revoked}
        self._consumed = [
            message
            for message in self._consumed
            if message.error() or self._our_partition(message.topic(), message.partition()) not in partitions
        ]
        self.resume(partitions)  # the library would keep them paused for a later tenure
        for partition in partitions:
            self._tenures.pop(partition, None)
            self._positions.pop(partition, None)
            self._pending_seeks.pop(partition, None)
        self._settled = False

    def _expected_offset(self, partition: Partition) -> int | None:
        return self._positions[partition] if partition in self._positions else self.committed(partition, 2)

    def assignment(self) -> dict[Partition, int] | None:
        return dict(self._tenures) if self._settled else None

    def _last_commit(self, partition: Partition, timeout_s: float) -> Commit | None:
        with explained(self._settings, "tell the committed offset"):
            (answer,) = self._client.committed([self._library_partition(partition)], max(timeout_s, _LEAST_WAIT_S))
            if answer.error:
                raise KafkaException(answer.error)
        return Commit(answer.offset, answer.metadata or "") if answer.offset >= 0 else None

    def seek(self, partition: Partition, offset: int) -> None:
        self._positions[partition] = self._pending_seeks[partition] = offset

    def pause(self, partitions: Iterable[Partition]) -> None:
        if flowing := set(partitions) - self._paused:
            self._client.pause([self._library_partition(partition) for partition in flowing])
            self._paused |= flowing

    def resume(self, partitions: Iterable[Partition]) -> None:
        if paused := self._paused.intersection(partitions):
            self._client.resume([self._library_partition(partition) for partition in paused])
            self._paused -= paused
            for partition in paused & self._positions.keys():  # a pause discards what was fetched ahead
                self.seek(partition, self._positions[partition])

    def lag(self, partition: Partition) -> int:
        _, end = self._watermarks(partition)
        return max(end - self._positions.get(partition, end), 0)

    def commit(self, offsets: Mapping[Partition, int]) -> None:
        self._require_owned(offsets)
        with explained(self._settings, "commit offsets"):
            for answer in self._client.commit(offsets=self._library_offsets(offsets), asynchronous=False):
                if answer.error:
                    raise KafkaException(answer.error)

    def _library_offsets(self, offsets: Mapping[Partition, int]) -> Any:
        return [
            TopicPartition(self._cluster.name(partition.topic), partition.number, offset, self._topic_id(partition))
            for partition, offset in offsets.items()
        ]

    def _membership(self) -> Any:
        """The library rejoins by itself, so the generation must be fresh. It gives up no partition before a poll."""
        membership = self._client.consumer_group_metadata()
        if not self._client.memberid():  # wiped on eviction, and the broker fences nobody without one
            raise self._moved_on()
        return membership

    def close(self) -> None:
        self._abandon_sender()
        super().close()
