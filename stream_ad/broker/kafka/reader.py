"""The `Reader` for Kafka, which outlasts the topics that it reads."""

import time
from collections.abc import Callable, Mapping

from stream_ad.broker.interface import BrokerError, Partition, Reader, Record
from stream_ad.broker.kafka.cluster import KafkaCluster

OpenReader = Callable[[KafkaCluster, Mapping[Partition, int]], Reader]

_TRUSTED_S = 0.1  # a topic cannot be deleted, created, filled and found by a client in less


class KafkaReader(Reader):
    """Reads through a client library's reader, and goes on from the start of a topic that has been created again."""

    def __init__(self, cluster: KafkaCluster, offsets: Mapping[Partition, int], open_reader: OpenReader) -> None:
        self._cluster = cluster
        self._open_reader = open_reader
        self._topics = {partition.topic for partition in offsets}
        self._positions = dict(offsets)  # after the records that were returned
        self._asked_at = time.monotonic()
        self._topic_ids = cluster.ask_topic_ids(self._topics)
        self._library_reader = open_reader(cluster, offsets)
        self._unconfirmed: dict[Partition, list[Record]] = {}  # polled, but perhaps from another topic of that name
        self._caught_up = False

    @property
    def caught_up(self) -> bool:
        self._caught_up = self._caught_up or (not self._unconfirmed and self._library_reader.caught_up)
        return self._caught_up

    def poll(self, timeout_s: float, max_records: int = 5000) -> dict[Partition, list[Record]]:
        if not self._unconfirmed:
            lost_before = self._library_reader.lost
            self._unconfirmed = self._poll_library(timeout_s, max_records)
            self.lost += self._library_reader.lost - lost_before
        try:
            if self._must_ask:
                self._follow_topics()
        except BrokerError:
            time.sleep(timeout_s)
            return {}
        polled = self._unconfirmed
        self._unconfirmed = {}
        self._positions |= {partition: records[-1].offset + 1 for partition, records in polled.items()}
        return polled

    def _poll_library(self, timeout_s: float, max_records: int) -> dict[Partition, list[Record]]:
        """A library's reader whose topic has changed is left alone, since it may fail at every poll."""
        return {} if self._change_was_seen else self._library_reader.poll(timeout_s, max_records)

    @property
    def _change_was_seen(self) -> bool:
        seen = self._cluster.seen_topic_ids
        return any(seen.get(topic) != self._topic_ids.get(topic) for topic in self._topics)

    @property
    def _must_ask(self) -> bool:
        return self._change_was_seen or (bool(self._unconfirmed) and time.monotonic() - self._asked_at > _TRUSTED_S)

    def _follow_topics(self) -> None:
        """If a topic is not the one that was being read, drop what was polled, and open a reader at its start."""
        asked_at = time.monotonic()
        topic_ids = self._cluster.ask_topic_ids(self._topics)
        if topic_ids != self._topic_ids:
            new = {topic for topic in self._topics if topic_ids.get(topic) != self._topic_ids.get(topic)}
            starts = {partition: start for topic in new for partition, start in self._cluster.starts(topic).items()}
            positions = {partition: starts.get(partition, offset) for partition, offset in self._positions.items()}
            successor = self._open_reader(self._cluster, positions)
            self._library_reader.close()
            self._library_reader = successor
            self._positions = positions
            self._topic_ids = topic_ids
            self._unconfirmed = {}
        self._asked_at = asked_at

    def close(self) -> None:
        self._library_reader.close()
