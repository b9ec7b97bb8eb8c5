"""The writer: from the topics of scores and alarms into a store. It commits only what is stored."""

import logging
import threading
from contextlib import suppress
from dataclasses import dataclass, field

from prometheus_client import Counter, Gauge

from consumers.decoding import decoded
from consumers.describing import DescriptionChanges
from consumers.late_thinning import LateThinning
from consumers.outages import OutageWaiter
from consumers.summarising import summarising
from consumers.thinning import Thinning
from stream_ad.broker import Broker, BrokerError, Consumer, Partition, Record, Topic
from stream_ad.messages import alarms, scores
from stream_ad.retrying import Stopped
from stream_ad.settings import Settings
from stream_ad.storage.store import ChosenResults, Store

log = logging.getLogger(__name__)

GROUP = "writer"

_HELD_BYTES = 256_000_000  # of recent rows, over all partitions
_REREAD_MARGIN_S = 30
_LARGE_POLL_BYTES = 250_000  # more is probably waiting
_NEXT_POLL_S = 0.1
_GATHERED_BYTES = 8_000_000  # of messages, for one write
_SMALL_POLL_BYTES = 100_000
_LINGER_S = 0.2  # after a small poll, since a request costs more than its points

_ROWS = Counter("stream_ad_writer_rows", "Rows of scores handed to the store")
_REJECTED = Counter("stream_ad_writer_rejected_points", "Points that the store will never take")
_LAG = Gauge("stream_ad_writer_lag", "Offsets of scores and alarms that this writer has yet to read")


@dataclass
class _FollowedPartition:
    """What has been chosen of a partition of scores. It is valid only while that is read without going back."""

    thinning: Thinning
    late_thinning: LateThinning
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
        self._summarises = False  # one writer does, for all
        self._followed: dict[Partition, _FollowedPartition] = {}
        self._uncommitted: dict[Partition, int] = {}  # offsets before which everything is stored

    @property
    def ready(self) -> bool:
        return self._in_group and not self._outages.waiting

    def run(self, stop: threading.Event) -> None:
        """Store results until `stop` is set. After a `BrokerError` it can be called again."""
        try:
            with (
                suppress(Stopped),
                summarising(self._store, lambda: self._summarises),
                self._broker.consume(GROUP, [Topic.scores, Topic.alarms]) as consumer,
            ):
                while not stop.is_set():
                    self._step(consumer, stop)
        finally:
            self._in_group = False
            self._summarises = False
            self._followed = {}
            self._uncommitted = {}

    def _step(self, consumer: Consumer, stop: threading.Event) -> None:
        """Poll, store what is worth storing, and commit.

        A backlog comes a megabyte a poll, and InfluxDB 3 takes a second over any write. So large polls are gathered.
        """
        chosen = ChosenResults()
        next_offsets: dict[Partition, int] = {}
        gathered_bytes = 0
        while True:
            polled = consumer.poll(_NEXT_POLL_S if gathered_bytes else 0.5)
            assignment = consumer.assignment()
            self._note_assignment(assignment)
            self._choose(polled, assignment, chosen, stop)
            next_offsets |= {partition: records[-1].offset + 1 for partition, records in polled.items()}
            polled_bytes = sum(len(record.value or b"") for records in polled.values() for record in records)
            gathered_bytes += polled_bytes
            if polled_bytes < _LARGE_POLL_BYTES or gathered_bytes >= _GATHERED_BYTES:
                break

        if next_offsets:
            self._write(chosen, stop)
        _ROWS.inc(sum(len(batch.owner) for batch in chosen.scores))
        self._uncommitted |= next_offsets
        if assignment is not None:
            self._commit(consumer, assignment)
            if 0 < gathered_bytes < _SMALL_POLL_BYTES:
                stop.wait(_LINGER_S)

    def _note_assignment(self, assignment: dict[Partition, int] | None) -> None:
        """Forget what was chosen of the partitions that another writer has had meanwhile."""
        self._in_group = assignment is not None
        if assignment is not None:
            self._summarises = Partition(Topic.scores, 0) in assignment
            self._followed = {
                partition: followed
                for partition, followed in self._followed.items()
                if assignment.get(partition, -1) == followed.tenure
            }

    def _choose(
        self,
        polled: dict[Partition, list[Record]],
        assignment: dict[Partition, int] | None,
        chosen: ChosenResults,
        stop: threading.Event,
    ) -> None:
        """Add what is worth storing of one poll to `chosen`."""
        for partition, records in polled.items():
            if partition.topic == Topic.alarms:
                chosen.transitions += decoded(alarms.decode, partition, records)
                continue
            tenure = assignment.get(partition) if assignment else None
            followed = self._follow(partition, records, tenure, stop)
            for batch in decoded(scores.decode, partition, records):
                chosen.reviews += batch.reviews
                chosen.descriptions += followed.descriptions.choose(batch)
                for_scores, for_sensors = followed.thinning.choose(batch)
                chosen.scores += for_scores
                chosen.sensors += for_sensors + followed.late_thinning.choose(batch)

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
            thinning = self._reread(partition, records[0], stop)
            followed = _FollowedPartition(thinning, LateThinning(self._settings), tenure, records[0].offset)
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
                if reader.caught_up or (records and records[-1].offset >= first.offset):
                    return thinning
        raise Stopped

    def _write(self, chosen: ChosenResults, stop: threading.Event) -> None:
        """Store results, waiting out any outage. Points that the store will never take are logged and dropped."""
        if rejections := self._outages.until_done(lambda: self._store.write(chosen), stop):
            points = sum(rejection.points for rejection in rejections)
            _REJECTED.inc(points)
            log.error("the store refused %d points for good, and took the rest: %s", points, rejections[0].reason)
