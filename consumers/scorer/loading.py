"""Takes over a partition: its committed offset, its published alarms and its snapshot."""

import logging
import time
from collections.abc import Generator

from consumers.decoding import decoded
from consumers.scorer import metrics, recreated_topics
from consumers.scorer.alarm_topics import LatestEntries
from consumers.scorer.partition_reading import WAIT_S, first_offset, polls_to_end
from consumers.scorer.partitions import OwnedPartition, PartitionPhase
from consumers.scorer.rescuing import note_first_topics
from consumers.scorer.snapshot_choice import SnapshotChoice, WrittenManifest, choose_snapshot
from stream_ad.broker import Broker, BrokerError, Consumer, Record, Topic
from stream_ad.errors import StreamAdError
from stream_ad.messages import alarms
from stream_ad.messages.envelope import Unreadable
from stream_ad.messages.snapshots import Manifest, join_pieces, piece_keys
from stream_ad.monitoring.monitor import Monitor

log = logging.getLogger(__name__)

_COMPLAIN_EVERY_S = 60
_REFILL_MESSAGES = 1000


class PartitionLoader:
    """Brings a partition from `loading` to `rereading` in short steps, so that the scorer's others are not held up.

    Its methods are generators, and each `yield` ends a step.
    """

    def __init__(self, owned: OwnedPartition, monitor: Monitor, broker: Broker, consumer: Consumer) -> None:
        self._owned = owned
        self._monitor = monitor
        self._broker = broker
        self._consumer = consumer
        self._steps = self._load()

    def step(self) -> None:
        next(self._steps, None)

    def close(self) -> None:
        """Give up, and close the reader that is open."""
        self._steps.close()

    def _load(self) -> Generator[None, None, None]:
        owned = self._owned
        owned.topic_ids = self._consumer.topic_ids
        # The offset comes first. Once it is settled, all that the former owner will ever commit is in the topics.
        committed = yield from self._committed_offset()
        try:
            manifest_record = yield from self._read_alarms_and_manifest()
            written = self._decode_manifest(manifest_record)
            choice = yield from choose_snapshot(owned, written, committed, self._broker)
            # Even without a snapshot the state is read, to find pieces that were left behind.
            yield from self._read_snapshot(choice.manifest or Manifest.empty(), choice.state_offset)
        except BrokerError:
            raise
        except StreamAdError as error:
            raise StreamAdError(
                f"cannot load the snapshot of partition {owned.partition}, and will not replace it: {error}. "
                f"To discard every snapshot, stop the scorers and delete the topic of {Topic.manifests}"
            ) from error
        self._take_on(choice)
        if Topic.readings in choice.recreated:
            self._plan_new_readings(committed)
        else:
            self._plan_reread(choice.manifest, committed)
        if choice.recreated & {Topic.alarms, Topic.current_alarms}:
            yield from self._refill_alarm_topics(choice.recreated)
        owned.phase = PartitionPhase.rereading
        self._consumer.seek(owned.readings, owned.position)

    def _committed_offset(self) -> Generator[None, None, int | None]:
        """Ask at each step, since Kafka does not answer while a former owner's transaction is open."""
        complain_at = time.monotonic() + _COMPLAIN_EVERY_S
        while True:
            try:
                return self._consumer.committed(self._owned.readings, WAIT_S)
            except BrokerError:
                if time.monotonic() > complain_at:
                    complain_at += _COMPLAIN_EVERY_S
                    log.error(
                        "NOT SCORING partition %d: Kafka does not tell its committed offset. If the brokers are up, "
                        "a transaction hangs that this login may not end; it needs the rights in docs/running.md",
                        self._owned.partition,
                    )
                yield

    def _read_alarms_and_manifest(self) -> Generator[None, None, Record | None]:
        """Recall the alarms that former owners published, and return the record of the latest manifest."""
        current_alarms = self._owned.in_topic(Topic.current_alarms)
        manifests = self._owned.in_topic(Topic.manifests)
        starts = {partition: first_offset(self._broker, partition) for partition in (current_alarms, manifests)}
        latest_manifest = None
        for polled in polls_to_end(self._broker, starts):
            for record in polled.get(current_alarms, []):
                try:
                    self._owned.published_alarms.recall(alarms.decode(record.value))
                except Unreadable as error:
                    log.error("skipped offset %d of %s partition %d: %s", record.offset, *current_alarms, error)
            if manifests in polled:
                latest_manifest = polled[manifests][-1]
            yield
        return latest_manifest

    def _decode_manifest(self, record: Record | None) -> WrittenManifest | None:
        if record is None or record.value is None:
            return None
        self._owned.saved_ms = record.time_ms
        try:
            manifest = Manifest.decode(record.value)
        except Unreadable as error:
            self._report_damage(f"its manifest cannot be read ({error}), so all that the log still has is read again")
            return WrittenManifest(None, record.time_ms)
        if manifest.partitions != self._broker.partitions:
            raise StreamAdError(f"it was made with {manifest.partitions} partitions, not {self._broker.partitions}")
        return WrittenManifest(manifest, record.time_ms)

    def _read_snapshot(self, manifest: Manifest, state_offset: int) -> Generator[None, None, None]:
        """Restore each part of the snapshot as soon as all its pieces are read, and note every key that is in use."""
        state = self._owned.in_topic(Topic.state)
        # The parts that are not restored yet, by their index, each with the keys of its pieces.
        missing = {index: piece_keys(manifest.generation, index, part) for index, part in enumerate(manifest.parts)}
        part_of_key = {key: index for index, keys in missing.items() for key in keys}
        pieces: dict[bytes, bytes] = {}
        notes: list[str] = []
        start = max(state_offset, first_offset(self._broker, state))
        for polled in polls_to_end(self._broker, {state: start}):
            for record in polled.get(state, []):
                if self._owned.unpublished.recall(record):
                    continue
                if record.key is None or record.value is None:
                    self._owned.state_keys.discard(record.key or b"")
                    continue
                self._owned.state_keys.add(record.key)
                index = part_of_key.pop(record.key, None)
                if index is None:
                    continue
                pieces[record.key] = record.value
                if all(key in pieces for key in missing[index]):
                    notes += self._restore_part(manifest, index, [pieces.pop(key) for key in missing.pop(index)])
                    yield
            yield
        for index in missing:
            self._report_damage(f"part {index} of {manifest.generation} lacks a piece; {_loss(manifest, index)}")
        if notes:
            self._owned.make_snapshot_due()
            others = f" (and {len(notes) - 1} more like it)" if len(notes) > 1 else ""
            log.warning("partition %d: %s%s", self._owned.partition, notes[0], others)

    def _restore_part(self, manifest: Manifest, index: int, pieces: list[bytes]) -> list[str]:
        """Give one part to the Monitor, and return its notes on what it could not restore as it was."""
        part = manifest.parts[index]
        try:
            assets, snapshot = join_pieces(part, pieces)
        except Unreadable as error:
            self._report_damage(f"part {index} of {manifest.generation}: {error}; {_loss(manifest, index)}")
            return []
        notes = self._monitor.restore(snapshot)
        self._owned.assets.update(assets)
        self._owned.snapshot_offsets |= dict.fromkeys(assets, part.offset)
        return notes

    def _report_damage(self, damage: str) -> None:
        log.error("DAMAGED SNAPSHOT of partition %d: %s", self._owned.partition, damage)
        metrics.SNAPSHOT_DAMAGE.inc()
        self._owned.make_snapshot_due()

    def _take_on(self, choice: SnapshotChoice) -> None:
        """Take on what the manifests keep beside the models, and see to it that the topics in use are on record."""
        owned = self._owned
        if choice.manifest:
            owned.handled_commands = list(choice.manifest.handled_commands)
        if known := choice.known:
            owned.class_changes = list(known.class_changes)
            owned.former_readings = known.former_readings
            owned.recreations = known.recreations
        if choice.recreated:
            recreated_topics.report(owned, choice.recreated, choice.manifest.clock_ms if choice.manifest else None)
            owned.make_snapshot_due()
        elif any(owned.topic_ids.values()):
            if known is None:
                note_first_topics(owned, self._broker)
            elif known.topic_ids != owned.topic_ids:  # as in a manifest of the first release
                owned.make_snapshot_due()

    def _plan_reread(self, manifest: Manifest | None, committed: int | None) -> None:
        """Decide which readings must be read again to bring the snapshot up to date."""
        owned = self._owned
        start = first_offset(self._broker, owned.readings)
        end = self._broker.ends(Topic.readings)[owned.readings]
        if manifest:
            needed_from = manifest.offset
        elif committed is None:  # never scored, so nothing that retention has deleted is missed
            needed_from = start
        else:
            needed_from = 0
        published_to = max(needed_from, committed or 0, *owned.snapshot_offsets.values())

        if manifest and committed is None:
            log.warning(
                "partition %d has no committed offset, so results after its snapshot may repeat", owned.partition
            )
        if published_to > end:
            log.error(
                "RECORDS LOST: partition %d ends before offset %d, and is read anew", owned.partition, published_to
            )
            needed_from = published_to = start
            owned.snapshot_offsets = {}
            owned.make_snapshot_due()
        elif needed_from < start:
            never_scored = max(start - published_to, 0)
            log.error(
                "RECORDS LOST: retention has deleted offsets %d to %d of partition %d, of which %d were never scored",
                needed_from,
                start - 1,
                owned.partition,
                never_scored,
            )
            metrics.LOST_OFFSETS.inc(start - needed_from)
            owned.make_snapshot_due()

        owned.position = max(needed_from, start)
        owned.reread_end = max(published_to, start)

    def _plan_new_readings(self, committed: int | None) -> None:
        """The snapshot has seen nothing of a topic that was created after it, whatever its offsets say."""
        owned = self._owned
        owned.former_readings += 1
        owned.snapshot_offsets = {}
        owned.position = first_offset(self._broker, owned.readings)
        owned.reread_end = max(committed or 0, owned.position)

    def _refill_alarm_topics(self, recreated: set[Topic]) -> Generator[None, None, None]:
        """Give a new journal, or new current alarms, what the other of the two topics still knows."""
        owned = self._owned
        latest = LatestEntries(owned.partition)
        partitions = [owned.in_topic(Topic.alarms), owned.in_topic(Topic.current_alarms)]
        for polled in polls_to_end(self._broker, {each: first_offset(self._broker, each) for each in partitions}):
            for partition, records in polled.items():
                for entry in decoded(alarms.decode, partition, records):
                    latest.see(partition.topic, entry)
            yield
        for entry in latest.entries:
            owned.published_alarms.recall(entry)
        refills = latest.refills(recreated)
        for start in range(0, len(refills), _REFILL_MESSAGES):
            self._consumer.transact(refills[start : start + _REFILL_MESSAGES], {owned.readings: owned.reread_end})
            yield


def _loss(manifest: Manifest, index: int) -> str:
    """What it costs that a part of the snapshot is damaged."""
    return f"its {manifest.parts[index].assets} assets start a new warm-up"
