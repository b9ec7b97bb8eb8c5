"""The writer: from the topics of scores and alarms into a store. It commits only what is stored."""

import logging
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TypeVar

from prometheus_client import Counter, Gauge

from consumers.decoding import decoded
from consumers.describing import DescriptionChanges
from consumers.outages import OutageWaiter
from consumers.thinning import Thinning
from stream_ad.alarms.records import Transition
from stream_ad.broker import Broker, BrokerError, Consumer, Partition, Record, Topic
from stream_ad.messages import alarms, scores
from stream_ad.results import Scores
from stream_ad.retrying import Stopped
from stream_ad.settings import Settings
from stream_ad.storage.store import AssetDescription, Rejection, Store

log = logging.getLogger(__name__)

Item = TypeVar("Item")

GROUP = "writer"

_HELD_BYTES = 256_000_000  # of recent rows, over all partitions
_REREAD_MARGIN_S = 30
_SMALL_POLL_BYTES = 100_000
_LINGER_S = 0.2  # after a small poll, since a request costs more than its points

_ROWS = Counter("stream_ad_writer_rows", "Rows of scores handed to the store")
_REJECTED = Counter("stream_ad_writer_rejected_points", "Points that the store will never take")
_LAG = Gauge("stream_ad_writer_lag", "Offsets of scores and alarms that this writer has yet to read")


@dataclass
class _FollowedPartition:
    """What has been chosen of a partition of scores. It is valid only while that is read without going back."""

    thinning: Thinning
    tenure: int | None
    next_offset: int
    descriptions: DescriptionChanges = field(default_factory=DescriptionChanges)


class Writer:
    """The service that stores results. Several writers share the partitions.

    While the store is down it waits, and results wait in the log.
    """

    def __init__(self, broker: Broker, store: Store, settings: Settings) -> None:
        self._broker = broker
        self._store = store
        self._settings = settings.writer
        self._outages = OutageWaiter(GROUP)
        self._in_group = False
        self._followed: dict[Partition, _FollowedPartition] = {}
        self._uncommitted: dict[Partition, int] = {}  # offsets before which everything is stored

    @property
    def ready(self) -> bool:
        return self._in_group and not self._outages.waiting

    def run(self, stop: threading.Event) -> None:
        """Store results until `stop` is set. After a `BrokerError` it can be called again."""
        try:
            with suppress(Stopped), self._broker.consume(GROUP, [Topic.scores, Topic.alarms]) as consumer:
                while not stop.is_set():
                    self._step(consumer, stop)
        finally:
            self._in_group = False
            self._followed = {}
            self._uncommitted = {}

    def _step(self, consumer: Consumer, stop: threading.Event) -> None:
        """Poll once, store what is worth storing of it, and commit."""
        polled = consumer.poll(0.5, max_records=1000)
        assignment = consumer.assignment()
        self._in_group = assignment is not None
        if assignment is not None:
            self._followed = {
                partition: followed
                for partition, followed in self._followed.items()
                if assignment.get(partition, -1) == followed.tenure
            }

        transitions: list[Transition] = []
        score_rows: list[Scores] = []
        sensor_rows: list[Scores] = []
        descriptions: list[AssetDescription] = []
        for partition, records in polled.items():
            if partition.topic == Topic.alarms:
                transitions += decoded(alarms.decode, partition, records)
                continue
            tenure = assignment.get(partition) if assignment else None
            followed = self._follow(partition, records, tenure, stop)
            for batch in decoded(scores.decode, partition, records):
                descriptions += followed.descriptions.choose(batch)
                for_scores, for_sensors = followed.thinning.choose(batch)
                score_rows += for_scores
                sensor_rows += for_sensors

        self._write(self._store.write_transitions, transitions, stop)
        self._write(self._store.write_descriptions, descriptions, stop)
        self._write(self._store.write_scores, score_rows, stop)
        self._write(self._store.write_sensors, sensor_rows, stop)
        _ROWS.inc(sum(len(batch.owner) for batch in score_rows))
        self._uncommitted |= {partition: records[-1].offset + 1 for partition, records in polled.items()}
        if assignment is not None:
            self._commit(consumer, assignment)
            polled_bytes = sum(len(record.value or b"") for records in polled.values() for record in records)
            if 0 < polled_bytes < _SMALL_POLL_BYTES:
                stop.wait(_LINGER_S)

    def _commit(self, consumer: Consumer, assignment: dict[Partition, int]) -> None:
        self._uncommitted = {
            partition: offset for partition, offset in self._uncommitted.items() if partition in assignment
        }
        try:
            if self._uncommitted:
                consumer.commit(self._uncommitted)
                self._uncommitted = {}
            _LAG.set(sum(map(consumer.lag, assignment)))
        except BrokerError as error:
            log.warning("the writer could not commit, so it may store some points again: %s", error)

    def _follow(
        self, partition: Partition, records: list[Record], tenure: int | None, stop: threading.Event
    ) -> _FollowedPartition:
        """What chooses among these records: the partition's own, or a rebuilt one if it has none in step."""
        followed = self._followed.get(partition)
        if followed is None or followed.next_offset > records[0].offset:
            followed = _FollowedPartition(self._reread(partition, records[0], stop), tenure, records[0].offset)
            self._followed[partition] = followed
        followed.next_offset = records[-1].offset + 1
        return followed

    def _reread(self, partition: Partition, first: Record, stop: threading.Event) -> Thinning:
        """Recover the recent rows that the last owner held, since an alarm may yet call for them."""
        thinning = Thinning(self._settings, _HELD_BYTES // self._broker.partitions)
        since_ms = first.time_ms - round(1000 * (self._settings.around_alarm_s + _REREAD_MARGIN_S))
        start = self._broker.starts(Topic.scores, since_ms)[partition]
        if start >= first.offset:
            return thinning
        with self._broker.read({partition: start}) as reader:
            while not stop.is_set():
                records = reader.poll(0.5).get(partition, [])
                earlier = [record for record in records if record.offset < first.offset]
                for batch in decoded(scores.decode, partition, earlier):
                    thinning.choose(batch)
                if records and records[-1].offset >= first.offset:
                    return thinning
        raise Stopped

    def _write(
        self, write: Callable[[Sequence[Item]], list[Rejection]], items: Sequence[Item], stop: threading.Event
    ) -> None:
        """Store the items, waiting out any outage. Points that the store will never take are logged and dropped."""
        if not items:
            return
        if rejections := self._outages.until_done(lambda: write(items), stop):
            points = sum(rejection.points for rejection in rejections)
            _REJECTED.inc(points)
            log.error("the store refused %d points for good, and took the rest: %s", points, rejections[0].reason)
