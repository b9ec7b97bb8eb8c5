"""Membership of a group with kafka-python."""

import itertools
import time
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from kafka import ConsumerRebalanceListener, OffsetAndMetadata

from stream_ad.broker.interface import Partition, Record
from stream_ad.broker.kafka.cluster import REQUEST_S, KafkaCluster
from stream_ad.broker.kafka.python import internals
from stream_ad.broker.kafka.python.clients import explained
from stream_ad.broker.kafka.python.sender import KafkaPythonSender
from stream_ad.broker.kafka.python.sources import KafkaPythonSource
from stream_ad.broker.kafka.sources import Commit, KafkaMember
from stream_ad.broker.topics import Topic

_JOIN_S = 2
# confluent-kafka ends a commit's metadata with this, and reads on until it meets one. Either client may read ours.
_NUL = "\0"


class _RebalanceListener(ConsumerRebalanceListener):  # type: ignore[misc]
    """Keeps the tenure of each assigned partition. It is called on the client's own thread, where nothing may block."""

    def __init__(self, client: Any, start_paused: bool) -> None:
        self.tenures: dict[Any, int] = {}  # replaced whole at each change, because another thread reads it
        self._client = client
        self._start_paused = start_paused
        self._next_tenure = itertools.count()

    def on_partitions_assigned(self, assigned: Iterable[Any]) -> None:
        internals.forget_committed_offsets(self._client)  # they may date from an earlier tenure
        if self._start_paused:
            for partition in assigned:
                self._client.seek(partition, 0)
                self._client.pause(partition)
        self.tenures = self.tenures | {partition: next(self._next_tenure) for partition in assigned}

    def on_partitions_revoked(self, revoked: Iterable[Any]) -> None:
        self.tenures = {partition: tenure for partition, tenure in self.tenures.items() if partition not in revoked}


class KafkaPythonMember(KafkaPythonSource, KafkaMember):
    """A `Consumer` through kafka-python."""

    def __init__(self, cluster: KafkaCluster, group: str, topics: Sequence[Topic], start_paused: bool) -> None:
        KafkaMember.__init__(self, cluster, group, KafkaPythonSender, start_paused)
        topic_names = [cluster.name(topic) for topic in topics]
        super().__init__(
            cluster,
            group_id=self._group,
            session_timeout_ms=self._session_ms,
            heartbeat_interval_ms=self._heartbeat_ms,
            partition_assignment_strategy=[internals.KnownPartitionsAssignor(topic_names, cluster.partitions)],
        )
        internals.set_rebalance_timeout(self._client, self._rebalance_ms)
        self._listener = _RebalanceListener(self._client, start_paused)
        # It is kept from the last poll, because the client's own is wiped on eviction, and then fences nothing.
        self._last_membership: Any = None
        self._client.subscribe(topic_names, listener=self._listener)

    def poll(self, timeout_s: float, max_records: int = 5000) -> dict[Partition, list[Record]]:
        return self._confirmed(self._poll_through_a_join(timeout_s, max_records))

    def _poll_through_a_join(self, timeout_s: float, max_records: int) -> dict[Partition, list[Record]]:
        """The client discards a join that completes between two polls, so they follow closely during one."""
        polled = super().poll(timeout_s, max_records)
        deadline = time.monotonic() + _JOIN_S
        while not internals.is_stable(membership := self._client.group_metadata()):
            internals.request_rejoin(self._client)
            if polled or time.monotonic() > deadline:
                self._last_membership = None
                return polled
            polled = super().poll(0.5, max_records)
        self._last_membership = membership
        return polled

    def assignment(self) -> dict[Partition, int] | None:
        if self._last_membership is None:
            return None
        return {self._our_partition(*partition): tenure for partition, tenure in self._listener.tenures.items()}

    def _last_commit(self, partition: Partition, timeout_s: float) -> Commit | None:
        with explained(self._settings, "tell the committed offset"):
            found = self._client.committed(
                self._library_partition(partition), metadata=True, timeout_ms=timeout_s * 1000
            )
        return Commit(found.offset, (found.metadata or "").removesuffix(_NUL)) if found else None

    def seek(self, partition: Partition, offset: int) -> None:
        self._client.seek(self._library_partition(partition), offset)

    def pause(self, partitions: Iterable[Partition]) -> None:
        self._client.pause(*map(self._library_partition, partitions))

    def resume(self, partitions: Iterable[Partition]) -> None:
        self._client.resume(*map(self._library_partition, partitions))

    def lag(self, partition: Partition) -> int:
        library_partition = self._library_partition(partition)
        with explained(self._settings, "be read"):
            end = self._client.highwater(library_partition)
            position = None if end is None else self._client.position(library_partition, timeout_ms=0)
        return 0 if position is None else max(int(end - position), 0)

    def commit(self, offsets: Mapping[Partition, int]) -> None:
        self._require_owned(offsets)
        with explained(self._settings, "commit offsets"):
            self._client.commit(self._library_offsets(offsets), timeout_ms=REQUEST_S * 1000)

    def _library_offsets(self, offsets: Mapping[Partition, int]) -> Any:
        return {
            self._library_partition(partition): OffsetAndMetadata(offset, self._topic_id(partition) + _NUL)
            for partition, offset in offsets.items()
        }

    def _membership(self) -> Any:
        return self._last_membership

    def close(self) -> None:
        self._abandon_sender()
        super().close()
