"""Polling with kafka-python, and the reader that does so without a group."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from kafka import KafkaConsumer, TopicPartition, errors

from stream_ad.broker.interface import Partition, Reader, Record
from stream_ad.broker.kafka.cluster import KafkaCluster
from stream_ad.broker.kafka.python import internals
from stream_ad.broker.kafka.python.clients import explained, open_client
from stream_ad.broker.kafka.sources import KafkaSource


class KafkaPythonSource(KafkaSource):
    """One of kafka-python's consumers. It reads committed records only, and reports those that retention deleted."""

    def __init__(self, cluster: KafkaCluster, **options: Any) -> None:
        super().__init__(cluster)
        self._client = open_client(
            KafkaConsumer,
            cluster.settings,
            enable_auto_commit=False,
            auto_offset_reset="none",  # so that a loss to retention is noticed
            isolation_level="read_committed",
            allow_auto_create_topics=False,
            fetch_max_wait_ms=200,
            fetch_max_bytes=16_000_000,
            metrics_enabled=False,
            **options,
        )
        internals.fetch_our_records(self._client)

    def poll(self, timeout_s: float, max_records: int = 5000) -> dict[Partition, list[Record]]:
        with explained(self._settings, "be read"), suppress(errors.RetriableError):
            try:
                polled = self._client.poll(timeout_s * 1000, max_records)
            except errors.NoOffsetForPartitionError as error:
                self._client.seek_to_beginning(*internals.partitions_without_offset(error))
            except errors.OffsetOutOfRangeError as error:
                self._skip_deleted(internals.offsets_out_of_range(error))
            else:
                return {self._our_partition(*partition): records for partition, records in polled.items()}
        return {}

    def _skip_deleted(self, wanted: Mapping[Any, int]) -> None:
        """Go on from the start of each partition whose `wanted` offset is gone."""
        for partition, start in self._client.beginning_offsets(list(wanted)).items():
            self._note_loss(self._our_partition(*partition), wanted[partition], start)
            self._client.seek(partition, start)

    def _library_partition(self, partition: Partition) -> Any:
        return TopicPartition(self._cluster.name(partition.topic), partition.number)

    def close(self) -> None:
        with suppress(errors.KafkaError):
            self._client.close(autocommit=False, timeout_ms=2000)


class KafkaPythonReader(KafkaPythonSource, Reader):
    """A `Reader` through kafka-python."""

    def __init__(self, cluster: KafkaCluster, offsets: Mapping[Partition, int]) -> None:
        ends = cluster.ends_of(offsets)
        super().__init__(cluster)
        self._unreached_ends = {self._library_partition(partition): end for partition, end in ends.items()}
        self._client.assign(list(self._unreached_ends))
        for partition, offset in offsets.items():
            self._client.seek(self._library_partition(partition), offset)

    @property
    def caught_up(self) -> bool:
        with explained(self._settings, "be read"):
            for partition, end in list(self._unreached_ends.items()):
                position = self._client.position(partition, timeout_ms=0) or 0
                if position >= end:
                    del self._unreached_ends[partition]
        return not self._unreached_ends
