"""Questions to Kafka about topics, offsets and transactions. kafka-python asks them, whichever library is chosen."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import product
from typing import Any

from kafka import KafkaAdminClient, OffsetSpec, TopicPartition, errors

from stream_ad.broker.interface import Partition
from stream_ad.broker.kafka.cluster import KafkaCluster
from stream_ad.broker.kafka.python.clients import explained, open_client
from stream_ad.broker.kafka.python.hanging import end_hanging_transactions
from stream_ad.broker.kafka.python.markers import TransactionalProducer, await_markers, find_producer
from stream_ad.broker.kafka.python.topics import FoundTopics, TopicSetup, topic_ids
from stream_ad.broker.topics import Topic


class KafkaAdmin:
    """One admin client, which threads take turns to use. It is opened when needed, and anew after an error."""

    def __init__(self, cluster: KafkaCluster) -> None:
        self._cluster = cluster
        self._client: Any = None
        self._lock = threading.Lock()
        self._producers: dict[str, TransactionalProducer | None] = {}  # by transactional id

    def prepare_topics(self, *, create: bool, partitions: int | None = None) -> FoundTopics:
        """Find our topics. With `create`, also make those that are absent, and set the others up as we need them."""
        with self._connected("prepare the topics") as client:
            return TopicSetup(client, self._cluster).prepare(create=create, partitions=partitions)

    def topic_ids(self, topics: Iterable[Topic]) -> dict[Topic, str]:
        """The ids of those that exist, and that this login may see."""
        with self._connected("describe the topics") as client:
            return topic_ids(client, self._cluster, topics)

    def end_hanging_transactions(self, partitions: Iterable[int], topics: Iterable[Topic]) -> None:
        """End the decided transactions that are still open in these partitions of these topics."""
        suspects = [
            TopicPartition(self._cluster.name(topic), partition) for topic, partition in product(topics, partitions)
        ]
        with self._connected("look for hanging transactions") as client:
            end_hanging_transactions(client, suspects, id_prefix=f"{self._cluster.settings.prefix}.")

    def await_markers(self, transactional_id: str, partitions: Iterable[Partition]) -> bool:
        """See `KafkaCluster.await_markers`."""
        written_to = [TopicPartition(self._cluster.name(topic), number) for topic, number in partitions]
        with self._connected("show a transaction's markers") as client:
            if transactional_id not in self._producers:
                self._producers[transactional_id] = find_producer(client, transactional_id)
            producer = self._producers[transactional_id]
            return producer is None or await_markers(client, producer, written_to)

    def first_offsets(self, topic: Topic) -> dict[Partition, int]:
        return self._list_offsets(topic, OffsetSpec.EARLIEST)

    def end_offsets(self, topic: Topic) -> dict[Partition, int]:
        return self._list_offsets(topic, OffsetSpec.LATEST)

    def offsets_since(self, topic: Topic, since_ms: int) -> dict[Partition, int]:
        """The first offset appended at or after `since_ms`, in each partition that has one."""
        offsets = self._list_offsets(topic, since_ms)
        return {partition: offset for partition, offset in offsets.items() if offset >= 0}

    def close(self) -> None:
        if self._client is not None:
            self._client.close()
            self._client = None

    def _list_offsets(self, topic: Topic, spec_or_time_ms: int) -> dict[Partition, int]:
        name = self._cluster.name(topic)
        asked = [TopicPartition(name, partition) for partition in range(self._cluster.partitions)]
        with self._connected("list offsets") as client:
            found = client.list_partition_offsets(dict.fromkeys(asked, spec_or_time_ms))
        return {Partition(topic, each.partition): found[each].offset for each in asked}

    @contextmanager
    def _connected(self, doing: str) -> Iterator[Any]:
        with self._lock, explained(self._cluster.settings, doing):
            if self._client is None:
                self._client = open_client(KafkaAdminClient, self._cluster.settings)
            try:
                yield self._client
            except errors.KafkaError:
                self.close()
                raise
