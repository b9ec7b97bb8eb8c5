"""One membership of the scorers' group. It owns the order of results, offsets and snapshots."""

import itertools
import logging
import time
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from consumers.scorer import metrics
from consumers.scorer.backlog import decode_records
from consumers.scorer.loading import PartitionLoader
from consumers.scorer.outbox import Outbox, ThrottledWarnings
from consumers.scorer.partitions import OwnedPartition, PartitionPhase
from consumers.scorer.saving import save
from consumers.scorer.scoring import BacklogScorer
from stream_ad.broker import Broker, Consumer, Message, Partition
from stream_ad.monitoring.monitor import Monitor
from stream_ad.results import Status
from stream_ad.settings import Settings

log = logging.getLogger(__name__)

# Between two polls each kind of work gets a slice of time, so that none starves the others or the group.
_SCORING_S = 1.0
_LOADING_S = 0.25
_SAVING_S = 0.1
_IDLE_S = 0.1
_BUSY_S = 0.01  # enough for a fetch to be answered, so that readings need not wait for another slice
_LOADS_AT_ONCE = 4
_BEHIND_RECORDS = 100
_POLL_RECORDS = 50_000


class _SnapshotInProgress(NamedTuple):
    """A partition's snapshot, with the transactions of it that are still to be committed."""

    owned: OwnedPartition
    transactions: Iterator[list[Message]]


class ScorerSession:
    """A Monitor and the partitions that feed it, worked on a step at a time.

    After a `BrokerError` the Monitor may be ahead of what was committed, so the whole session is thrown away.
    It keeps `partitions` up to date in place, for the thread of heartbeats to read.
    """

    def __init__(
        self, broker: Broker, consumer: Consumer, settings: Settings, partitions: dict[int, OwnedPartition]
    ) -> None:
        self.ready = False  # the group is settled, and every partition is scoring
        self._broker = broker
        self._consumer = consumer
        self._settings = settings
        self._partitions = partitions
        self._monitor = Monitor(settings)
        self._scoring = BacklogScorer(self._monitor, broker, settings, partitions)
        self._warnings = ThrottledWarnings()
        self._loaders: dict[OwnedPartition, PartitionLoader] = {}
        self._saving: _SnapshotInProgress | None = None
        self._surveyed_at = 0.0
        self._lost_offsets_counted = 0

    def step(self) -> float:
        """Poll, score, commit, and go on with loading and saving. Returns how many seconds the scorer may rest."""
        started = time.monotonic()
        self._poll()
        assignment = self._consumer.assignment()
        if assignment is None:
            self.ready = False
            return 0
        self._follow_assignment(assignment)
        self._score_and_commit()
        self._load()
        self._throttle()

        # Readings come first: a scorer that is behind puts off a snapshot, until it is twice as old as it should be.
        behind = any(owned.lag > _BEHIND_RECORDS for owned in self._partitions.values())
        oldest_allowed_s = self._settings.scorer.snapshot_s * (2 if behind else 1)
        self._save(time.monotonic() + _SAVING_S, saved_before_s=time.time() - oldest_allowed_s)

        self.ready = all(owned.is_scoring for owned in self._partitions.values())
        self._survey()
        if behind or self._busy:
            return 0
        return max(started + _IDLE_S - time.monotonic(), 0)  # a trickle then shares a transaction

    def finish(self, deadline: float) -> None:
        """Save every partition that there is time for, so that the next owner has little to read again."""
        if self._consumer.assignment() is not None:
            self._saving = None
            for owned in self._partitions.values():
                owned.make_snapshot_due()
            self._save(deadline, saved_before_s=1)  # a time so early that a partition, once saved, is not due again

    def close(self) -> None:
        self._warnings.flush(every_s=0)
        for loader in self._loaders.values():
            loader.close()
        self._partitions.clear()

    @property
    def _busy(self) -> bool:
        return bool(self._loaders or self._saving) or self._has_backlog

    @property
    def _has_backlog(self) -> bool:
        return any(owned.backlog for owned in self._partitions.values())

    def _poll(self) -> None:
        """Decode new records into the backlogs."""
        polled = self._consumer.poll(_BUSY_S if self._busy else _IDLE_S, _POLL_RECORDS)
        for (_, partition), records in polled.items():
            owned = self._partitions[partition]
            owned.backlog.extend(decode_records(partition, records, self._settings.limits, self._settings.recording))
            if owned.saved_ms is None:
                owned.saved_ms = records[0].time_ms

    def _follow_assignment(self, assignment: dict[Partition, int]) -> None:
        """Give up the partitions that are gone or were assigned anew, and start to load those that are new."""
        for owned in list(self._partitions.values()):
            if assignment.get(owned.readings) != owned.tenure:
                self._give_up(owned)
        for (_, partition), tenure in sorted(assignment.items()):
            if partition not in self._partitions:
                owned = OwnedPartition(partition, tenure)
                self._partitions[partition] = owned
                self._loaders[owned] = PartitionLoader(owned, self._monitor, self._broker, self._consumer)

    def _give_up(self, owned: OwnedPartition) -> None:
        log.info("partition %d: given up", owned.partition)
        del self._partitions[owned.partition]
        self._monitor.forget(owned.assets)
        if loader := self._loaders.pop(owned, None):
            loader.close()
        if self._saving and self._saving.owned is owned:
            self._saving = None

    def _score_and_commit(self) -> None:
        """Score for a slice of time, and commit the results together with the offsets of their readings."""
        oldest_ms = {owned: owned.next_record.time_ms for owned in self._partitions.values() if owned.backlog}
        outbox = Outbox(self._settings.limits.message_bytes, self._warnings)
        deadline = time.monotonic() + _SCORING_S
        while self._has_backlog and not outbox.full and time.monotonic() < deadline:
            self._scoring.advance(outbox)

        scored = [owned for owned in oldest_ms if owned.is_scoring]
        if scored:
            self._consumer.transact(outbox.messages, {owned.readings: owned.position for owned in scored})
            outbox.count_as_committed()
        for owned in scored:
            latency_s = time.time() - oldest_ms[owned] / 1000
            metrics.LATENCY.observe(max(latency_s, 0))
        self._warnings.flush()

    def _load(self) -> None:
        """Go on loading a few partitions in turn, for a slice of time."""
        deadline = time.monotonic() + _LOADING_S
        while self._loaders and time.monotonic() < deadline:
            for owned, loader in list(itertools.islice(self._loaders.items(), _LOADS_AT_ONCE)):
                loader.step()
                if owned.phase is not PartitionPhase.loading:
                    del self._loaders[owned]

    def _save(self, deadline: float, saved_before_s: float) -> None:
        """Until the deadline, write snapshots of the partitions last saved before this time, the oldest first."""
        while time.monotonic() < deadline:
            if self._saving is None:
                self._saving = self._start_snapshot(saved_before_s)
            if self._saving is None or not self._saving.owned.saved_before(saved_before_s):
                return
            owned, transactions = self._saving
            if messages := next(transactions, None):
                self._consumer.transact(messages, {owned.readings: owned.position})  # the offset fences it
            else:
                log.debug("partition %d: saved %d assets", owned.partition, len(owned.assets))
                metrics.SNAPSHOTS.inc()
                self._saving = None

    def _start_snapshot(self, saved_before_s: float) -> _SnapshotInProgress | None:
        """Begin the most overdue. A partition with a model's pieces waits, so that a reread will meet them all."""
        savable = [owned for owned in self._partitions.values() if owned.is_scoring and not owned.transfers]
        due = [owned for owned in savable if owned.saved_before(saved_before_s)]
        if not due:
            return None
        oldest = min(due, key=lambda owned: owned.saved_ms or 0)
        return _SnapshotInProgress(oldest, save(oldest, self._monitor, self._broker))

    def _throttle(self) -> None:
        """Measure each partition's lag, and poll it only while it has no backlog, which bounds the backlogs."""
        for owned in self._partitions.values():
            if owned.phase is PartitionPhase.loading:
                continue
            in_backlog = sum(len(entry.records) for entry in owned.backlog)
            owned.lag = self._consumer.lag(owned.readings) + in_backlog
            if owned.backlog:
                self._consumer.pause([owned.readings])
            else:
                self._consumer.resume([owned.readings])

    def _survey(self) -> None:
        """Once a tick, look at every asset's status, and bring the metrics up to date."""
        if time.monotonic() - self._surveyed_at < self._settings.scorer.tick_s:
            return
        self._surveyed_at = time.monotonic()
        counts = Counter(self._monitor.statuses().values())
        for status in Status:
            if not status.set_aside:
                metrics.ASSETS.labels(status.name).set(counts[status])
        metrics.LOST_OFFSETS.inc(self._consumer.lost - self._lost_offsets_counted)
        self._lost_offsets_counted = self._consumer.lost
