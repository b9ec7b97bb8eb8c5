"""The Kafka bridge, which reads topics that exist already, in a plant's own format and with its own keys."""

import time
from collections import deque
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, suppress
from threading import Event
from typing import Any, Literal, Self

from kafka import KafkaAdminClient, KafkaConsumer, OffsetAndMetadata, TopicPartition, errors
from pydantic import Field, model_validator

from producers.log import RecurringWarnings, log
from producers.payloads import MessageProducer
from producers.runtime.dating import dated
from stream_ad.broker.interface import BrokerError
from stream_ad.broker.kafka.cluster import REQUEST_S
from stream_ad.broker.kafka.python.clients import explained, open_client
from stream_ad.broker.topics import Topic
from stream_ad.producer import Produced
from stream_ad.settings.service import KafkaSettings

COMMIT_S = 1
DISCOVER_S = 10  # between looks for new partitions
WAITING_COMMITS = 1000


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
                yield from self._follow(admin, consumer)
        except BrokerError as error:
            raise ConnectionError(str(error)) from error

    def _follow(self, admin: Any, consumer: Any) -> Iterator[Produced]:
        warnings = self.run_warnings()
        merge = _TimestampMerge(consumer)
        committer = _OffsetCommitter(consumer)
        topic_ids = self._discover(admin, consumer, warnings, self.start, {})
        log.info("reading %d partitions at %s", len(consumer.assignment()), self.source.brokers)
        discovered_s = time.monotonic()
        try:
            while True:
                for record in merge.records():
                    origin = record.key.decode(errors="replace") if record.key else record.topic
                    record_ms = record.timestamp if record.timestamp > 0 else None
                    for item in self.decode(origin, record.value or b"", warnings, record.topic):
                        yield dated(item, record_ms) if item.time is None else item
                    committer.offsets[TopicPartition(record.topic, record.partition)] = record.offset + 1
                yield committer.next_receipt() if self._group else None
                if time.monotonic() - discovered_s > DISCOVER_S:
                    former_ids = topic_ids
                    topic_ids = self._discover(admin, consumer, warnings, "oldest", former_ids)
                    committer.forget({name for name in former_ids if topic_ids[name] != former_ids[name]})
                    discovered_s = time.monotonic()
        finally:
            with suppress(errors.KafkaError):
                committer.commit()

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


class _TimestampMerge:
    """Hands out a consumer's records in the order of their timestamps across partitions.

    A backlog is fetched a partition at a time. Unmerged, one tag would run hours ahead, and the rest come too late.
    """

    def __init__(self, consumer: Any) -> None:
        self._consumer = consumer
        self._fetched: dict[Any, deque[Any]] = {}  # by partition, of those that have records waiting

    def records(self) -> Iterator[Any]:
        """Poll once, and yield records for as long as no partition can have an earlier one."""
        if not (assigned := self._consumer.assignment()):
            time.sleep(0.5)
            return
        self._consumer.pause(*(assigned & self._fetched.keys()))
        self._consumer.resume(*(assigned - self._fetched.keys()))
        behind = any(self._is_behind(partition) for partition in assigned - self._fetched.keys())
        idle_timeout_ms = 0 if self._fetched else 300
        polled = self._consumer.poll(timeout_ms=2000 if behind else idle_timeout_ms, max_records=10_000)
        self._fetched |= {partition: deque(records) for partition, records in polled.items() if records}
        # One that is behind but gives nothing, as behind an open transaction, does not hold up the others for long.
        if polled and any(self._is_behind(partition) for partition in assigned - self._fetched.keys()):
            return
        while self._fetched:
            partition = min(self._fetched, key=lambda partition: self._fetched[partition][0].timestamp)
            yield self._fetched[partition].popleft()
            if not self._fetched[partition]:
                del self._fetched[partition]
                if self._is_behind(partition):
                    return

    def _is_behind(self, partition: Any) -> bool:
        """Whether the broker may hold records of the partition that have not been fetched."""
        end = self._consumer.highwater(partition)
        return end is None or (self._consumer.position(partition, 0) or 0) < end


class _OffsetCommitter:
    """Commits an offset only when the values before it are safe in the topic of readings."""

    def __init__(self, consumer: Any) -> None:
        self.offsets: dict[Any, int] = {}  # since the last receipt
        self._consumer = consumer
        self._waiting: deque[tuple[Event, dict[Any, int]]] = deque()
        self._committed_s = time.monotonic()

    def next_receipt(self) -> Event | None:
        """Commits now and then, and gives a receipt to yield for what was read since the last one."""
        if time.monotonic() - self._committed_s >= COMMIT_S:
            self._committed_s = time.monotonic()
            self.commit()
        if not self.offsets or len(self._waiting) >= WAITING_COMMITS:
            return None
        receipt = Event()
        self._waiting.append((receipt, self.offsets))
        self.offsets = {}
        return receipt

    def forget(self, topics: Collection[str]) -> None:
        """Never commit what was read so far of these topics, since others have taken their names."""
        for offsets in [self.offsets, *(offsets for _, offsets in self._waiting)]:
            for partition in [partition for partition in offsets if partition.topic in topics]:
                del offsets[partition]

    def commit(self) -> None:
        """Commit the offsets whose receipts have been set."""
        safe: dict[Any, int] = {}
        while self._waiting and self._waiting[0][0].is_set():
            safe |= self._waiting.popleft()[1]
        if safe:
            offsets = {partition: OffsetAndMetadata(offset) for partition, offset in safe.items()}
            self._consumer.commit(offsets, timeout_ms=5000)
