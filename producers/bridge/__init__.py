"""The Kafka bridge, which reads topics that exist already, in a plant's own format and with its own keys.

`merging` orders the records, `records` reads each, and `offsets` commits them. A record in the wire format of a schema
registry is recognised by `framing`, and read with a schema from `registry`, as `avro` does it for that format.
"""

import time
from collections.abc import Generator, Iterator, Mapping
from contextlib import ExitStack, suppress
from typing import Any, Literal, Self

from kafka import KafkaAdminClient, KafkaConsumer, OffsetAndMetadata, TopicPartition, errors
from pydantic import Field, PrivateAttr, model_validator

from producers.bridge.merging import TimestampMerge
from producers.bridge.offsets import OffsetCommitter
from producers.bridge.records import RecordReader, open_registry
from producers.bridge.registry_settings import RegistrySettings
from producers.log import RecurringWarnings, log
from producers.payloads import MessageProducer
from producers.runtime.thread import FIRST_PAUSE_S, LONGEST_PAUSE_S
from producers.sparkplug import SparkplugReader
from producers.sparkplug.options import COPIED_SILENCE_S, SparkplugOptions
from stream_ad.broker.interface import BrokerError
from stream_ad.broker.kafka.cluster import REQUEST_S
from stream_ad.broker.kafka.python.clients import explained, open_client
from stream_ad.broker.topics import Topic
from stream_ad.errors import TryLater
from stream_ad.producer import Produced, Row, TagValue
from stream_ad.retrying import Backoff
from stream_ad.settings.service import KafkaSettings

DISCOVER_S = 10  # between looks for new partitions


class Bridge(MessageProducer):
    """Reads Kafka topics that exist already, and sends their values on as rows, keyed by asset."""

    topics: tuple[str, ...] = Field(min_length=1)
    """The topics. One bridge reads all their partitions, since an asset's tags may be in any."""
    source: KafkaSettings = KafkaSettings()
    """Their cluster: `brokers`, and the TLS and login keys of `[kafka]`. If unset, it is `[kafka]` itself."""
    group: str | None = None
    """The consumer group that remembers how far the topics were read: `PREFIX.bridge` if unset, none if empty."""
    start: Literal["newest", "oldest"] = "newest"
    """Where to begin the first time."""
    registry: RegistrySettings = RegistrySettings()
    """The schema registry, for records in Avro: its `url`, and its login and TLS keys."""

    _sparkplug: SparkplugReader | None = PrivateAttr(None)  # which keeps the nodes' births through an outage

    @model_validator(mode="after")
    def _no_loop(self) -> Self:
        if (own := f"{self.source.prefix}.{Topic.readings}") in self.topics:
            raise ValueError(f"{own} is what the bridge writes to; if it is another cluster's, set source.prefix")
        return self

    def for_dry_run(self) -> Self:
        return self.model_copy(update={"group": ""})

    @property
    def _group(self) -> str | None:
        return f"{self.source.prefix}.bridge" if self.group is None else self.group or None

    def read(self) -> Iterator[Produced]:
        try:
            with explained(self.source, f"give the topics {', '.join(self.topics)}"), ExitStack() as clients:
                warnings = self.run_warnings()
                registry = clients.enter_context(open_registry(self.registry))
                reader = RecordReader(
                    self, registry, warnings, self._sparkplug_reader(), self._aligner.use_arrival_time
                )
                admin = open_client(KafkaAdminClient, self.source)
                clients.callback(admin.close)
                consumer = open_client(
                    KafkaConsumer,
                    self.source,
                    group_id=self._group,
                    enable_auto_commit=False,
                    auto_offset_reset="earliest",
                    isolation_level="read_committed",
                    allow_auto_create_topics=False,
                    fetch_max_wait_ms=100,
                    fetch_max_bytes=16_000_000,
                )
                clients.callback(consumer.close, autocommit=False, timeout_ms=2000)
                yield from self._follow(admin, consumer, reader, warnings)
        except BrokerError as error:
            raise ConnectionError(str(error)) from error

    def _sparkplug_reader(self) -> SparkplugReader:
        if self._sparkplug is None:
            options = SparkplugOptions(
                self.good_quality,
                self._aligner,
                longest_silence_s=COPIED_SILENCE_S,
                why_no_requests="the Kafka bridge cannot request one",
            )
            self._sparkplug = SparkplugReader(options, self.run_warnings())
        return self._sparkplug

    def _follow(
        self, admin: Any, consumer: Any, reader: RecordReader, warnings: RecurringWarnings
    ) -> Iterator[Produced]:
        merge = TimestampMerge(consumer)
        committer = OffsetCommitter(consumer)
        topic_ids = self._discover(admin, consumer, warnings, self.start, {})
        log.info("reading %d partitions at %s", len(consumer.assignment()), self.source.brokers)
        discovered_s = time.monotonic()
        try:
            while True:
                for record in merge.records():
                    try:
                        items = reader.read(record)
                    except TryLater as outage:
                        items = yield from self._await_registry(outage, record, reader, committer)
                    yield from items
                    committer.offsets[TopicPartition(record.topic, record.partition)] = record.offset + 1
                yield from self._sparkplug_reader().tick()
                yield from self._receipts(committer)
                if time.monotonic() - discovered_s > DISCOVER_S:
                    former_ids = topic_ids
                    topic_ids = self._discover(admin, consumer, warnings, "oldest", former_ids)
                    committer.forget({name for name in former_ids if topic_ids[name] != former_ids[name]})
                    discovered_s = time.monotonic()
        finally:
            with suppress(errors.KafkaError):
                committer.commit()

    def _receipts(self, committer: OffsetCommitter) -> Iterator[Produced]:
        """Yield the receipts for what has been read, but none that passes a Sparkplug message that still waits."""
        receipt = committer.next_receipt() if self._group else None
        yield from self._sparkplug_reader().due_receipts(receipt)
        yield None

    def _await_registry(
        self, outage: TryLater, record: Any, reader: RecordReader, committer: OffsetCommitter
    ) -> Generator[Produced, None, list[Row | TagValue]]:
        """Stay at `record` until its schema can be had, and return its items. What came before it is committed."""
        backoff = Backoff(FIRST_PAUSE_S, LONGEST_PAUSE_S)
        while True:
            if backoff.last_s in (0, LONGEST_PAUSE_S):
                log.warning("%s; the bridge waits, and tries again", outage)
            again_s = time.monotonic() + backoff.next_s()
            while time.monotonic() < again_s:
                yield from self._receipts(committer)
                time.sleep(0.1)
            try:
                items = reader.read(record)
            except TryLater as error:
                outage = error
            else:
                log.info("the schema registry is back")
                return items

    def _discover(
        self, admin: Any, consumer: Any, warnings: RecurringWarnings, start: str, former_ids: Mapping[str, object]
    ) -> dict[str, object]:
        """Take on the partitions that are new, from their committed offsets or else from `start`.

        Returns the latest id of each topic. One whose id has changed was created again, and is new whatever its name.
        A poll is silent about an outage, so this is also how one is noticed.
        """
        present = set(admin.list_topics()).intersection(self.topics)
        for topic in set(self.topics) - present:
            warnings.warn("waiting for topics that do not exist", topic)
        topics = admin.describe_topics(list(present)) if present else []
        every = {TopicPartition(topic["name"], index) for topic in topics for index in range(len(topic["partitions"]))}
        topic_ids = dict(former_ids) | {topic["name"]: topic.get("topic_id") for topic in topics}
        recreated = {name for name in former_ids if topic_ids[name] != former_ids[name]}
        for name in recreated:
            log.error("TOPIC RECREATED: what had not been read of %s is lost, and it is read from its start", name)
        known = {partition for partition in consumer.assignment() if partition.topic not in recreated}
        new = list(every - known)
        if not new:
            return topic_ids
        positions = {partition: consumer.position(partition, REQUEST_S * 1000) for partition in known}
        oldest = consumer.beginning_offsets(new)
        first = oldest if start == "oldest" else consumer.end_offsets(new)
        committed = {
            partition: consumer.committed(partition, timeout_ms=REQUEST_S * 1000)
            if self._group and partition.topic not in recreated
            else None
            for partition in new
        }
        consumer.assign([*known, *new])
        for partition, offset in committed.items():
            positions[partition] = first[partition] if offset is None else max(offset, oldest[partition])
            if offset is not None and offset < oldest[partition]:
                deleted = oldest[partition] - offset
                log.error("%s partition %d deleted %d records before they were read", *partition, deleted)
        for partition, offset in positions.items():
            consumer.seek(partition, offset)
        if self._group:  # so that "newest" is not decided again after an outage
            offsets = {partition: OffsetAndMetadata(positions[partition]) for partition in new}
            consumer.commit(offsets, timeout_ms=REQUEST_S * 1000)
        return topic_ids
