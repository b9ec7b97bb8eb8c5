"""Gives the partitions' records to the Monitor in log order, with the readings of all partitions in one batch."""

import logging
import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from consumers.scorer.backlog import NonReading, ReadingsRun
from consumers.scorer.commands import CommandExecutor
from consumers.scorer.outbox import Outbox
from consumers.scorer.partitions import OwnedPartition, PartitionPhase
from consumers.scorer.publishing import keep_or_forward, publish
from stream_ad.broker import Broker, Record
from stream_ad.messages.commands import SignedCommand
from stream_ad.messages.envelope import Unreadable
from stream_ad.messages.readings import Tick
from stream_ad.monitoring.monitor import Monitor
from stream_ad.readings import Readings
from stream_ad.results import Scores, Status
from stream_ad.settings import Settings

log = logging.getLogger(__name__)

# These bound the time of one call of the Monitor. The end of a warm-up is by far the dearest thing in it, and the
# assets of a new fleet all reach it together.
_BATCH_VALUES = 200_000
_BATCH_FITS = 32
_VALUES_PER_ROW = 4  # what a row costs besides its values

# The rule and the reason of the dead letter for a window that has a row with one of these statuses.
_OUT_OF_RANGE = {
    Status.far_future: ("limits.future_s", "a row is dated more than limits.future_s ahead of the broker's clock"),
    Status.far_past: ("far_past", "a row is dated before 1970"),
}


@dataclass
class _BatchBudget:
    """How much work has been gathered for the next call of the Monitor."""

    values: int = 0
    warm_up_rows: Counter[str] = field(default_factory=Counter)  # of each asset that is in a warm-up
    fits: set[str] = field(default_factory=set)  # assets whose warm-up ends in it, if all those rows count

    @property
    def spent(self) -> bool:
        return self.values >= _BATCH_VALUES or len(self.fits) >= _BATCH_FITS

    def count(self, readings: Readings) -> None:
        self.values += len(readings.values) + _VALUES_PER_ROW * len(readings.times_ms)

    def count_warm_up(self, asset: str, rows: int, rows_until_fit: int) -> None:
        self.warm_up_rows[asset] += rows
        if self.warm_up_rows[asset] >= rows_until_fit:
            self.fits.add(asset)


class BacklogScorer:
    """Works off the backlogs of a session's partitions, and puts the results in an outbox.

    A partition that is being reread goes through the same steps, but nothing of it reaches the outbox.
    """

    def __init__(
        self, monitor: Monitor, broker: Broker, settings: Settings, partitions: Mapping[int, OwnedPartition]
    ) -> None:
        self._monitor = monitor
        self._broker = broker
        self._commands = CommandExecutor(monitor, broker, settings)
        self._partitions = partitions

    def advance(self, outbox: Outbox) -> None:
        """Take one batch of readings from the backlogs, oldest first, and then the records of other kinds behind it."""
        waiting = [owned for owned in self._partitions.values() if owned.backlog]
        waiting.sort(key=lambda owned: owned.next_record.time_ms)
        budget = _BatchBudget()
        runs: list[ReadingsRun] = []
        for owned in waiting:
            if owned.phase is PartitionPhase.rereading and owned.next_record.offset >= owned.reread_end:
                self._end_reread(owned, outbox)
            runs += self._take_readings(owned, budget, outbox)
        if runs:
            self._score(runs, outbox)
        for owned in waiting:
            self._handle_non_readings(owned, outbox)

    def _end_reread(self, owned: OwnedPartition, outbox: Outbox) -> None:
        """Start publishing, first of all the corrections to alarms that the reread did not rebuild as they were."""
        if self._monitor.take_over_alarms(owned.published_alarms.recalled):
            owned.make_snapshot_due()
        current = [alarm for alarm in self._monitor.alarms() if alarm.asset in owned.assets]
        corrections = owned.published_alarms.corrections(current, owned.next_record.time_ms)
        owned.phase = PartitionPhase.scoring
        owned.snapshot_offsets = {}
        owned.position = owned.reread_end
        publish(owned, corrections, outbox)
        if corrections:
            log.error(
                "partition %d: %d alarms could not be rebuilt, and are restated", owned.partition, len(corrections)
            )
        log.info("partition %d: scoring %d assets from offset %d", owned.partition, len(owned.assets), owned.position)

    def _take_readings(self, owned: OwnedPartition, budget: _BatchBudget, outbox: Outbox) -> list[ReadingsRun]:
        """Take the runs of readings at the front of a backlog, for as long as there is room for them."""
        runs = []
        while not (budget.spent or outbox.full) and isinstance(run := owned.next_entry(), ReadingsRun):
            owned.backlog.popleft()
            assets = run.readings.assets
            rows_until_fit = self._monitor.rows_until_fit(assets)
            if owned.is_scoring and owned.assets.issuperset(assets) and not rows_until_fit:
                owned.advance_past(run.records[-1])  # the usual case, in which no window needs a look of its own
            else:
                run = self._choose_windows(owned, run, rows_until_fit, budget, outbox)
            if run.records:
                runs.append(run)
                budget.count(run.readings)
        return runs

    def _choose_windows(
        self,
        owned: OwnedPartition,
        run: ReadingsRun,
        rows_until_fit: Mapping[str, int],
        budget: _BatchBudget,
        outbox: Outbox,
    ) -> ReadingsRun:
        """The windows of a run that are to be scored now.

        Those that a snapshot includes are skipped, those of another partition's assets are forwarded, and those that
        must wait for the next batch go back to the backlog.
        """
        chosen = np.zeros(len(run.records), bool)
        end_offset = math.inf if owned.is_scoring else owned.reread_end
        taken = 0
        for record, asset, rows in zip(run.records, run.readings.assets, run.readings.counts.tolist(), strict=True):
            if record.offset >= end_offset or len(budget.fits) >= _BATCH_FITS:
                not_taken = np.arange(len(chosen)) >= taken
                owned.backlog.appendleft(run.only(not_taken))
                break
            is_new = not owned.snapshot_includes(asset, record)
            if is_new and (asset in owned.assets or self._admit(owned, record, asset, outbox)):
                chosen[taken] = True
                if asset in rows_until_fit:
                    budget.count_warm_up(asset, rows, rows_until_fit[asset])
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
        """Call the Monitor once for all the runs, and sort its results back into their partitions."""
        readings = Readings.join([run.readings for run in runs])
        results = self._monitor.process(readings)

        window_of_row = np.repeat(np.arange(len(readings.assets)), readings.counts)
        partition_of_window = np.repeat([run.partition for run in runs], [len(run.records) for run in runs])
        refused = {refusal.window: Unreadable(refusal.rule, refusal.reason) for refusal in results.refusals}
        for scores in results.scores:
            windows = window_of_row[scores.source]
            refused |= _out_of_range(scores, windows)
            self._publish_scores(scores, partition_of_window[windows], outbox)
        for transition in results.transitions:
            partition = self._broker.partition_of(transition.alarm.asset.encode())
            publish(self._partitions[partition], [transition], outbox)
        if refused:
            records = [record for run in runs for record in run.records]
            for window, why in sorted(refused.items()):
                owned = self._partitions[int(partition_of_window[window])]
                self._refuse_window(owned, records[window], readings.assets[window], why, outbox)

    def _publish_scores(self, scores: Scores, partition_of_row: NDArray[np.intp], outbox: Outbox) -> None:
        for partition in np.unique(partition_of_row).tolist():
            owned = self._partitions[partition]
            if owned.is_scoring:
                outbox.add_scores(owned, scores, np.flatnonzero(partition_of_row == partition))

    def _refuse_window(
        self, owned: OwnedPartition, record: Record, asset: str, why: Unreadable, outbox: Outbox
    ) -> None:
        if asset not in self._monitor.assets:
            owned.assets.discard(asset)
        if owned.is_scoring:
            outbox.add_dead_letter(owned, record, why, asset=asset)

    def _handle_non_readings(self, owned: OwnedPartition, outbox: Outbox) -> None:
        """Act on the ticks, commands and unreadable records at the front of a backlog."""
        while not outbox.full and isinstance(entry := owned.next_entry(), NonReading):
            owned.backlog.popleft()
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
        transitions = self._monitor.tick(record.time_ms, sorted(assets))
        publish(owned, transitions, outbox)


def _out_of_range(scores: Scores, window_of_row: NDArray[np.intp]) -> dict[int, Unreadable]:
    """The windows that have a row with an impossible time, each with the reason for its dead letter."""
    return {
        window: Unreadable(rule, reason)
        for status, (rule, reason) in _OUT_OF_RANGE.items()
        for window in np.unique(window_of_row[scores.status == status]).tolist()
    }
