"""Polling with librdkafka, through its outages and losses, and the reader that does so without a group."""

import itertools
import json
import logging
from collections import defaultdict, deque
from collections.abc import Mapping
from concurrent.futures import wait
from contextlib import suppress
from operator import itemgetter
from typing import Any

import confluent_kafka
from confluent_kafka import KafkaError, KafkaException, TopicPartition

from stream_ad.broker.interface import BrokerError, Partition, Reader, Record
from stream_ad.broker.kafka.cluster import KafkaCluster
from stream_ad.broker.kafka.librdkafka.clients import NEVER_VALID, connection_options, explained, in_background
from stream_ad.broker.kafka.sources import KafkaSource

log = logging.getLogger(__name__)

_LibraryMessage: Any = confluent_kafka.Message
_CLOSE_S = 3
_REPORT_MS = 1000
_BROKERLESS_REPORTS = 3  # so many in a row, and the client is replaced


class LibrdkafkaSource(KafkaSource):
    """One of librdkafka's consumers. We keep its positions too, so as to notice when it loses or repeats records."""

    def __init__(self, cluster: KafkaCluster, options: dict[str, Any]) -> None:
        super().__init__(cluster)
        self._positions: dict[Partition, int] = {}  # the next offset, where it is known
        self._pending_seeks: dict[Partition, int] = {}  # offsets that the library has yet to be told
        self._paused: set[Partition] = set()
        self._consumed: list[Any] = []  # the library's messages, during a poll
        self._options = options | {
            "enable.auto.commit": False,
            "auto.offset.reset": "earliest",  # after "error", a partition cannot be sought; `_follows` notices the loss
            "isolation.level": "read_committed",
            "check.crcs": True,
            "fetch.wait.max.ms": 200,
            "fetch.max.bytes": 16_000_000,
            "queued.max.messages.kbytes": 16_000,
            "fetch.queue.backoff.ms": 20,
            "statistics.interval.ms": _REPORT_MS,
        }
        self._connect()

    def _connect(self) -> None:
        # For each of the library's latest reports, whether it knew of no broker.
        self._brokerless = brokerless = deque([False], _BROKERLESS_REPORTS)
        options = self._options | {"stats_cb": lambda report: brokerless.append(_knows_no_broker(report))}
        with explained(self._settings, "be reached"):
            self._client: Any = confluent_kafka.Consumer(connection_options(self._settings) | options)

    def _replace_client(self) -> None:
        """A lone broker that stops or starts can say that there are none. The library may then never look again."""
        log.warning("librdkafka has forgotten every broker, so a new client takes over")
        former = self._client
        self._pending_seeks.clear()
        self._connect()
        in_background(former.close)

    def poll(self, timeout_s: float, max_records: int = 5000) -> dict[Partition, list[Record]]:
        with explained(self._settings, "be read"):
            if all(self._brokerless):
                self._replace_client()
            self._apply_seeks()
            self._consume(timeout_s, max_records)
            fetched = self._by_partition(self._consumed)
            polled = {
                partition: records for partition, records in fetched.items() if self._follows(partition, records[0])
            }
            self._consumed = []
            self._advance_positions(polled)
        return polled

    def _apply_seeks(self) -> None:
        for partition in self._pending_seeks.keys() - self._paused:
            with suppress(KafkaException):  # the library refuses until it has begun to fetch the partition
                self._client.seek(self._library_partition(partition, self._pending_seeks[partition]))
                del self._pending_seeks[partition]

    def _consume(self, timeout_s: float, max_records: int) -> None:
        """Wait for one message, and add those that are at hand. Asked for more, the library would wait for them all."""
        self._consumed = self._client.consume(1, timeout_s)
        if self._consumed and max_records > 1:
            more = self._client.consume(max_records - 1, 0)  # a rebalance during this call replaces `_consumed`
            self._consumed += more

    def _by_partition(self, messages: list[Any]) -> dict[Partition, list[Record]]:
        """The library's messages as records. Those that are events, such as errors, are acted on instead.

        Each step runs over all the messages inside the interpreter, which is several times as fast as a loop.
        """
        events = list(filter(_LibraryMessage.error, messages))
        if events:
            messages = list(itertools.filterfalse(_LibraryMessage.error, messages))
        offsets = map(_LibraryMessage.offset, messages)
        times_ms = map(itemgetter(1), map(_LibraryMessage.timestamp, messages))
        keys = map(_LibraryMessage.key, messages)
        values = map(_LibraryMessage.value, messages)
        records = map(tuple.__new__, itertools.repeat(Record), zip(offsets, times_ms, keys, values, strict=True))

        origins = zip(map(_LibraryMessage.topic, messages), map(_LibraryMessage.partition, messages), strict=True)
        fetched: dict[Partition, list[Record]] = defaultdict(list)
        for origin, adjacent in itertools.groupby(origins):
            fetched[self._our_partition(*origin)] += itertools.islice(records, len(list(adjacent)))
        for event in events:
            self._handle_event(event)
        return {partition: records for partition, records in fetched.items() if self._is_flowing(partition)}

    def _handle_event(self, event: Any) -> None:
        error = event.error()
        if error.code() in NEVER_VALID or error.fatal():
            raise KafkaException(error)
        if error.code() == KafkaError._PARTITION_EOF:
            self._reached_end(self._our_partition(event.topic(), event.partition()), event.offset())

    def _advance_positions(self, polled: Mapping[Partition, list[Record]]) -> None:
        """Move past the polled records, and past the markers of transactions, which the library skips in silence."""
        for partition, records in polled.items():
            self._positions[partition] = records[-1].offset + 1
        flowing = [self._library_partition(partition) for partition in self._positions if self._is_flowing(partition)]
        for position in self._client.position(flowing):
            partition = self._our_partition(position.topic, position.partition)
            self._positions[partition] = max(self._positions[partition], position.offset)

    def _is_flowing(self, partition: Partition) -> bool:
        """Whether the library's records of the partition are wanted: it is not paused, and no seek is pending."""
        return partition not in self._paused and partition not in self._pending_seeks

    def _follows(self, partition: Partition, first: Record) -> bool:
        """Whether the records from `first` on are the next that exist. If not, they are fetched again.

        The library goes back to a partition's start without a word, and a broker's restart can make it do so wrongly.
        """
        try:
            wanted = self._expected_offset(partition)
            if wanted is None:
                return True
            if first.offset < wanted <= self._cluster.ends_of([partition])[partition]:
                self._pending_seeks[partition] = wanted
                return False
        except BrokerError:
            self._pending_seeks[partition] = first.offset
            return False
        start = min(self._watermarks(partition)[0], first.offset)
        if first.offset < wanted or wanted < start:
            self._note_loss(partition, wanted, start)
        return True

    def _expected_offset(self, partition: Partition) -> int | None:
        """The offset from which the partition's next records should come, if it is known."""
        return self._positions.get(partition)

    def _reached_end(self, partition: Partition, offset: int) -> None:
        """Called when a fetch finds nothing at `offset`. Only a reader asks the library for these events."""

    def _watermarks(self, partition: Partition) -> tuple[int, int]:
        """The partition's start and end as of the last fetch; negative before the first."""
        watermarks: tuple[int, int] = self._client.get_watermark_offsets(
            self._library_partition(partition), cached=True
        )
        return watermarks

    def _library_partition(self, partition: Partition, offset: int = confluent_kafka.OFFSET_INVALID) -> Any:
        return TopicPartition(self._cluster.name(partition.topic), partition.number, offset)

    def close(self) -> None:
        wait([in_background(self._client.close)], _CLOSE_S)  # it waits for a broker that is down


def _knows_no_broker(report: str) -> bool:
    """Whether the library's statistics, which are JSON, list no real broker."""
    brokers = json.loads(report)["brokers"].values()
    return not any(broker["source"] in ("configured", "learned") for broker in brokers)


class LibrdkafkaReader(LibrdkafkaSource, Reader):
    """A `Reader` through librdkafka."""

    def __init__(self, cluster: KafkaCluster, offsets: Mapping[Partition, int]) -> None:
        self._ends = cluster.ends_of(offsets)
        # The library needs a group's name, though a reader never joins it.
        super().__init__(cluster, {"group.id": f"{cluster.settings.prefix}.reader", "enable.partition.eof": True})
        self._positions.update(offsets)
        self._assign()

    def _assign(self) -> None:
        self._client.assign(
            [self._library_partition(partition, offset) for partition, offset in self._positions.items()]
        )

    def _replace_client(self) -> None:
        super()._replace_client()
        self._assign()

    def _reached_end(self, partition: Partition, offset: int) -> None:
        if offset >= self._ends.get(partition, 0):  # compaction may have removed the last offsets
            self._ends.pop(partition, None)

    @property
    def caught_up(self) -> bool:
        return all(self._positions[partition] >= end for partition, end in self._ends.items())
