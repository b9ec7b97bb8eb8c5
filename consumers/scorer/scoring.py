"""Gives the partitions' records to the Monitor in log order, with the readings of all partitions in one batch."""

import logging
import math
from collections.abc import Mapping
from functools import partial

import numpy as np

from consumers.scorer.backlog import BacklogEntry, NonReading, ReadingsRun
from consumers.scorer.commands import CommandExecutor
from consumers.scorer.lanes.costs import weighed_values
from consumers.scorer.lanes.keeper import LaneKeeper
from consumers.scorer.lanes.triage import Triage
from consumers.scorer.outbox import Outbox
from consumers.scorer.partitions import OwnedPartition, PartitionPhase
from consumers.scorer.published_alarms import log_corrections
from consumers.scorer.publishing import keep_or_forward, publish, publish_all, publish_results
from stream_ad.broker import Broker, Record
from stream_ad.messages.commands import SignedCommand
from stream_ad.messages.readings import Tick
from stream_ad.monitoring.monitor import Monitor
from stream_ad.readings import Readings
from stream_ad.results import Results
from stream_ad.settings import Settings

log = logging.getLogger(__name__)

_BATCH_VALUES = 200_000  # with what `Triage` allows, this bounds the time of one call of the Monitor
_VALUES_PER_MOVE = 2000  # that are scored in the time that it takes to move an asset to a lane


class BacklogScorer:
    """Works off the backlogs of a session's partitions, and puts the results in an outbox.

    A partition that is being reread goes through the same steps, but nothing of it reaches the outbox. The records of
    an asset that is in a lane are only passed on to that.
    """

    def __init__(
        self,
        monitor: Monitor,
        lanes: LaneKeeper,
        triage: Triage,
        broker: Broker,
        settings: Settings,
        partitions: Mapping[int, OwnedPartition],
    ) -> None:
        self._monitor = monitor
        self._lanes = lanes
        self._triage = triage
        self._broker = broker
        self._commands = CommandExecutor(monitor, lanes, broker, settings)
        self._partitions = partitions

    @property
    def has_work(self) -> bool:
        return any(map(self._may_advance, self._partitions.values()))

    def advance(self, outbox: Outbox) -> None:
        """Take one batch of readings from the backlogs, oldest first, and then the records of other kinds behind it."""
        waiting = list(filter(self._may_advance, self._partitions.values()))
        waiting.sort(key=lambda owned: owned.next_record.time_ms)
        self._triage.begin_batch()
        room = _BATCH_VALUES
        runs: list[ReadingsRun] = []
        for owned in waiting:
            if owned.phase is PartitionPhase.rereading and owned.next_record.offset >= owned.reread_end:
                self._end_reread(owned, outbox)
            own_runs, room = self._take_readings(owned, room, outbox)
            runs += own_runs
        if runs:
            self._score(runs, outbox)
        for owned in waiting:
            self._handle_non_readings(owned, outbox)

    def _may_advance(self, owned: OwnedPartition) -> bool:
        return bool(owned.backlog) and not self._lanes.holds_back(owned, owned.backlog[0])

    def _next_entry(self, owned: OwnedPartition) -> BacklogEntry | None:
        return owned.next_entry() if self._may_advance(owned) else None

    def _end_reread(self, owned: OwnedPartition, outbox: Outbox) -> None:
        """Start publishing, first of all the corrections to alarms that the reread did not rebuild as they were."""
        self._lanes.end_rereads(owned, owned.next_record.time_ms)
        if self._monitor.take_over_alarms(owned.published_alarms.recalled):
            owned.make_snapshot_due()
        current = [alarm for alarm in self._monitor.alarms() if alarm.asset in owned.assets]
        corrections = owned.published_alarms.corrections(current, owned.next_record.time_ms)
        owned.phase = PartitionPhase.scoring
        owned.snapshot_offsets = {}
        owned.position = owned.reread_end
        publish(owned, corrections, outbox)
        log_corrections(owned.partition, corrections)
        log.info("partition %d: scoring %d assets from offset %d", owned.partition, len(owned.assets), owned.position)

    def _take_readings(self, owned: OwnedPartition, room: int, outbox: Outbox) -> tuple[list[ReadingsRun], int]:
        """Take the runs at the front of a backlog while the batch has room for values. Returns the room left too."""
        runs: list[ReadingsRun] = []
        while room > 0 and not outbox.full and isinstance(run := self._next_entry(owned), ReadingsRun):
            too_long = self._triage.of_run(owned, run)
            if too_long and not all(too_long.keys().isdisjoint(taken.readings.assets) for taken in runs):
                break  # an asset can be moved only once the Monitor has had its earlier rows
            owned.backlog.popleft()
            first_offset = run.records[0].offset
            if owned.is_scoring and owned.assets.issuperset(run.readings.assets):
                owned.advance_past(run.records[-1])  # the usual case, in which no window needs a look of its own
            else:
                run = self._choose_windows(owned, run, outbox)
            room -= weighed_values(run.readings) + _VALUES_PER_MOVE * len(too_long)
            self._lanes.move(owned, too_long, first_offset)
            run = self._lanes.divert(run)
            if run.records:
                runs.append(run)
        return runs, room

    def _choose_windows(self, owned: OwnedPartition, run: ReadingsRun, outbox: Outbox) -> ReadingsRun:
        """The windows of a run that are to be scored now.

        Those that a snapshot includes are skipped, those of another partition's assets are forwarded, and those
        beyond the end of a reread go back to the backlog.
        """
        chosen = np.zeros(len(run.records), bool)
        end_offset = math.inf if owned.is_scoring else owned.reread_end
        taken = 0
        for record, asset in zip(run.records, run.readings.assets, strict=True):
            if record.offset >= end_offset:
                not_taken = np.arange(len(chosen)) >= taken
                owned.backlog.appendleft(run.only(not_taken))
                break
            is_new = not owned.snapshot_includes(asset, record)
            chosen[taken] = is_new and (asset in owned.assets or self._admit(owned, record, asset, outbox))
            taken += 1
        owned.advance_past(run.records[taken - 1])
        return run if chosen.all() else run.only(chosen)

    def _admit(self, owned: OwnedPartition, record: Record, asset: str, outbox: Outbox) -> bool:
        """Take on an asset at its first reading, and return True, unless it belongs to another partition."""
        if not keep_or_forward(self._broker, owned, record, asset, outbox):
            return False
        publish(owned, self._commands.configure_new_asset(owned, record, asset), outbox)
        owned.assets.add(asset)
        return True

    def _score(self, runs: list[ReadingsRun], outbox: Outbox) -> None:
        """Call the Monitor once for all the runs."""
        readings = Readings.join([run.readings for run in runs])
        results = self._monitor.process(readings)
        scoring = {partition: owned for partition, owned in self._partitions.items() if owned.is_scoring}
        publish_results(results, runs, scoring, outbox)
        for refusal in results.refusals:
            if (asset := readings.assets[refusal.window]) not in self._monitor.assets:
                self._partitions[self._broker.partition_of(asset.encode())].assets.discard(asset)

    def _handle_non_readings(self, owned: OwnedPartition, outbox: Outbox) -> None:
        """Act on the ticks, commands and unreadable records at the front of a backlog."""
        while not outbox.full and isinstance(entry := self._next_entry(owned), NonReading):
            owned.backlog.popleft()
            self._lanes.move(owned, self._triage.of_record(owned, entry), entry.record.offset)
            owned.advance_past(entry.record)
            self._commands.expire_transfers(owned, entry.record, outbox)
            if isinstance(entry.message, Tick):
                self._tick(owned, entry.record, outbox)
            elif isinstance(entry.message, SignedCommand):
                self._commands.execute(owned, entry.record, entry.message, outbox)
            elif owned.is_scoring:
                outbox.add_dead_letter(owned, entry.record, entry.message)

    def _tick(self, owned: OwnedPartition, record: Record, outbox: Outbox) -> None:
        assets = owned.assets
        if owned.snapshot_offsets:
            assets = {asset for asset in assets if not owned.snapshot_includes(asset, record)}
        results = self._lanes.act(record, sorted(assets), partial(_tell_the_time, record.time_ms))
        if owned.is_scoring:
            publish_all(owned, results, outbox)


def _tell_the_time(clock_ms: int, monitor: Monitor, assets: list[str]) -> Results:
    """A tick lets through the rows that have waited long enough for their turn, before silence is judged."""
    results = monitor.release(clock_ms, assets)
    results.transitions.extend(monitor.tick(clock_ms, assets))
    return results
