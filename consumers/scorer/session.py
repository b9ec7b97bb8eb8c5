"""One membership of the scorers' group. It owns the order of results, offsets and snapshots."""

import itertools
import logging
import time
from collections import Counter
from collections.abc import Iterator

from consumers.scorer import metrics
from consumers.scorer.backlog import decode_records
from consumers.scorer.lanes.keeper import LaneKeeper
from consumers.scorer.lanes.triage import Triage
from consumers.scorer.loading import PartitionLoader
from consumers.scorer.outbox import Outbox, ThrottledWarnings
from consumers.scorer.partitions import OwnedPartition, PartitionPhase
from consumers.scorer.rescuing import rescue
from consumers.scorer.saving import save
from consumers.scorer.scoring import BacklogScorer
from consumers.scorer.vitals import Vitals
from stream_ad.broker import Broker, Consumer, Message, Partition
from stream_ad.clock import now_ms
from stream_ad.monitoring.movable import MovableMonitor
from stream_ad.results import Status
from stream_ad.settings import Settings

log = logging.getLogger(__name__)

# Between two polls each kind of work gets a slice of time, so that none starves the others or the group.
_SCORING_S = 1.0
_LOADING_S = 0.25
_SAVING_S = 0.1
_RETURNING_S = 0.1  # of assets from their lanes
_IDLE_S = 0.1
_BUSY_S = 0.01  # enough for a fetch to be answered, so that readings need not wait for another slice
_LOADS_AT_ONCE = 4
_BEHIND_RECORDS = 100
_POLL_RECORDS = 50_000


class ScorerSession:
    """A Monitor and the partitions that feed it, worked on a step at a time.

    After a `BrokerError` the Monitor may be ahead of what was committed, so the whole session is thrown away.
    It keeps `partitions` up to date in place, for the thread of heartbeats to read.
    """

    def __init__(
        self,
        broker: Broker,
        consumer: Consumer,
        settings: Settings,
        partitions: dict[int, OwnedPartition],
        vitals: Vitals | None = None,
    ) -> None:
        self.ready = False  # the group is settled, and every partition is scoring
        self._broker = broker
        self._consumer = consumer
        self._settings = settings
        self._partitions = partitions
        self._vitals = vitals or Vitals()
        self._monitor = MovableMonitor(settings)
        self._lanes = LaneKeeper(self._monitor)
        self._triage = Triage(self._monitor, self._lanes, self._vitals.overruns)
        self._scoring = BacklogScorer(self._monitor, self._lanes, self._triage, broker, settings, partitions)
        self._warnings = ThrottledWarnings()
        self._loaders: dict[OwnedPartition, PartitionLoader] = {}
        self._saving: dict[OwnedPartition, Iterator[list[Message]]] = {}  # each snapshot's remaining transactions
        self._has_more_to_save = False  # other than what waits for a lane
        self._surveyed_at = 0.0
        self._lost_offsets_counted = 0

    def step(self) -> float:
        """Poll, score, commit, and go on with loading and saving. Returns how many seconds the scorer may rest."""
        started = time.monotonic()
        self._poll()
        assignment = self._consumer.assignment()
        if assignment is None:
            self.ready = False
            self._vitals.note_step(self.ready, self._partitions.values(), now_ms())
            return 0
        self._follow_assignment(assignment)
        self._score_and_commit()
        self._bring_back()
        self._load()
        self._lanes.survey(self._partitions.values())
        self._throttle()

        # Readings come first: a scorer that is behind puts off a snapshot, until it is twice as old as it should be.
        behind = any(owned.lag - owned.waiting.records > _BEHIND_RECORDS for owned in self._partitions.values())
        oldest_allowed_s = self._settings.scorer.snapshot_s * (2 if behind else 1)
        self._save(time.monotonic() + _SAVING_S, saved_before_s=time.time() - oldest_allowed_s)
        self._lanes.start_jobs()

        self.ready = all(owned.is_scoring for owned in self._partitions.values())
        self._vitals.note_step(self.ready, self._partitions.values(), now_ms())
        self._survey()
        if behind or self._busy:
            return 0
        return max(started + _IDLE_S - time.monotonic(), 0)  # a trickle then shares a transaction

    def finish(self, deadline: float) -> None:
        """Save every partition that there is time for, so that the next owner has little to read again."""
        if self._consumer.assignment() is None:
            return
        self._saving.clear()
        for owned in self._partitions.values():
            owned.make_snapshot_due()
        self._save(deadline, saved_before_s=1)  # a time so early that a partition, once saved, is not due again
        while self._saving and time.monotonic() < deadline:  # those wait for lanes
            self._lanes.start_jobs()
            time.sleep(_BUSY_S)
            outbox = Outbox(self._settings.limits.message_bytes, self._warnings)
            self._commit(self._lanes.collect(outbox), outbox)
            self._save(deadline, saved_before_s=1)

    def rescue(self) -> None:
        """After a `BrokerError`, save what no successor could rebuild, because a topic has been deleted."""
        rescue(self._partitions.values(), self._lanes, self._broker)

    def close(self) -> None:
        self._warnings.flush(every_s=0)
        self._lanes.close()
        for loader in self._loaders.values():
            loader.close()
        self._partitions.clear()

    @property
    def _busy(self) -> bool:
        return bool(self._loaders) or self._has_more_to_save or self._scoring.has_work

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
        self._lanes.give_up(owned)
        self._monitor.forget(owned.assets)
        if loader := self._loaders.pop(owned, None):
            loader.close()
        self._saving.pop(owned, None)

    def _score_and_commit(self) -> None:
        """Score for a slice of time, and commit the results together with the offsets of their readings."""
        oldest_ms = {owned: owned.next_record.time_ms for owned in self._partitions.values() if owned.backlog}
        outbox = Outbox(self._settings.limits.message_bytes, self._warnings)
        from_lanes = self._lanes.collect(outbox)
        was_cautious = any(map(self._triage.is_cautious, oldest_ms))
        began = time.monotonic()
        while self._scoring.has_work and not outbox.full and time.monotonic() < began + _SCORING_S:
            self._scoring.advance(outbox)
        if (took_s := time.monotonic() - began) > self._settings.kafka.session_timeout_s + _SCORING_S:
            self._vitals.note_overrun({owned.partition: owned.position for owned in oldest_ms}, took_s, was_cautious)

        scored = [owned for owned in oldest_ms if owned.is_scoring]
        self._commit(from_lanes.union(scored), outbox)
        for owned in scored:
            self._vitals.note_commit(owned.partition, owned.position)
            latency_s = time.time() - oldest_ms[owned] / 1000
            metrics.LATENCY.observe(max(latency_s, 0))
        self._warnings.flush()

    def _commit(self, partitions: set[OwnedPartition], outbox: Outbox) -> None:
        """Commit the results of these partitions with their offsets, and with those of the assets that trail them."""
        if partitions:
            trailing = [message for owned in partitions for message in self._lanes.unpublished(owned)]
            offsets = {owned.readings: owned.offset_to_commit for owned in partitions}
            self._consumer.transact(outbox.messages + trailing, offsets)
            outbox.count_as_committed()

    def _bring_back(self) -> None:
        """For a slice of time, take back the assets whose long work is done."""
        deadline = time.monotonic() + _RETURNING_S
        for owned in self._partitions.values():
            if owned.is_scoring and not self._triage.is_cautious(owned):
                self._lanes.bring_back(owned, deadline)

    def _load(self) -> None:
        """Go on loading a few partitions in turn, for a slice of time."""
        deadline = time.monotonic() + _LOADING_S
        while self._loaders and time.monotonic() < deadline:
            for owned, loader in list(itertools.islice(self._loaders.items(), _LOADS_AT_ONCE)):
                loader.step()
                self._lanes.move(owned, self._triage.of_snapshot(owned), owned.position)
                if owned.phase is not PartitionPhase.loading:
                    del self._loaders[owned]

    def _save(self, deadline: float, saved_before_s: float) -> None:
        """Until the deadline, write snapshots of the partitions last saved before this time, the oldest first."""
        not_begun = [owned for owned in self._partitions.values() if owned.is_scoring and owned not in self._saving]
        not_begun.sort(key=lambda owned: owned.saved_ms or 0)
        for owned in [*self._saving, *not_begun]:
            while owned.saved_before(saved_before_s):
                if time.monotonic() >= deadline:
                    self._has_more_to_save = True
                    return
                if not self._save_more(owned):
                    break
        self._has_more_to_save = False

    def _save_more(self, owned: OwnedPartition) -> bool:
        """Commit the next transaction of a partition's snapshot. False if that must wait, as for a lane."""
        if owned not in self._saving:
            if (transactions := self._start_snapshot(owned)) is None:
                return False
            self._saving[owned] = transactions
        messages = next(self._saving[owned], None)
        if messages is None:
            log.debug("partition %d: saved %d assets", owned.partition, len(owned.assets))
            metrics.SNAPSHOTS.inc()
            del self._saving[owned]
        elif messages:
            self._consumer.transact(messages, {owned.readings: owned.position})  # the offset fences it
        return messages != []

    def _start_snapshot(self, owned: OwnedPartition) -> Iterator[list[Message]] | None:
        """None while a model's pieces are arriving, so that a reread will meet them all."""
        return None if owned.transfers else save(owned, self._lanes, self._broker)

    def _throttle(self) -> None:
        """Measure each partition's lag, and poll it only while it has no backlog, which bounds the backlogs."""
        for owned in self._partitions.values():
            if owned.phase is PartitionPhase.loading:
                continue
            in_backlog = sum(len(entry.records) for entry in owned.backlog)
            owned.lag = self._consumer.lag(owned.readings) + in_backlog + owned.waiting.records
            if owned.backlog:
                self._consumer.pause([owned.readings])
            else:
                self._consumer.resume([owned.readings])

    def _survey(self) -> None:
        """Once a tick, look at every asset's status, and bring the metrics up to date."""
        if time.monotonic() - self._surveyed_at < self._settings.scorer.tick_s:
            return
        self._surveyed_at = time.monotonic()
        counts = Counter((self._monitor.statuses() | self._lanes.statuses()).values())
        for status in Status:
            if not status.set_aside:
                metrics.ASSETS.labels(status.name).set(counts[status])
        metrics.WAITING_ASSETS.set(sum(owned.waiting.assets for owned in self._partitions.values()))
        metrics.LOST_OFFSETS.inc(self._consumer.lost - self._lost_offsets_counted)
        self._lost_offsets_counted = self._consumer.lost
