"""Chooses the snapshot that a partition goes on from. That is its manifest's, unless a topic was created again."""

import time
from collections.abc import Generator
from contextlib import suppress
from typing import NamedTuple

from consumers.scorer.partition_reading import WAIT_S, first_offset, polls_to_end
from consumers.scorer.partitions import OwnedPartition
from consumers.scorer.recreated_topics import readings_are_all_newer, recreated_since
from stream_ad.broker import Broker, Topic
from stream_ad.messages.envelope import Unreadable
from stream_ad.messages.snapshots import Manifest, is_rescue_key
from stream_ad.messages.unpublished import is_unpublished_key

_RESCUE_PATIENCE_S = 30


class WrittenManifest(NamedTuple):
    """The latest record in a partition of the topic of manifests."""

    manifest: Manifest | None  # None if it is damaged
    written_ms: int


class SnapshotChoice(NamedTuple):
    """Where a partition goes on from."""

    manifest: Manifest | None  # of the snapshot to restore; None if the models must be rebuilt from the readings
    known: Manifest | None  # the same, or else one that tells of the partition though its snapshot is of no use
    recreated: set[Topic]  # since that one was written
    state_offset: int = 0  # no piece in use, and no rescue, lies before this


def choose_snapshot(
    owned: OwnedPartition, written: WrittenManifest | None, committed: int | None, broker: Broker
) -> Generator[None, None, SnapshotChoice]:
    """Each `yield` ends a step. The topic of state is searched for rescues only if the manifest will not do."""
    own = written.manifest if written else None
    recreated = _recreated_since_written(owned, written, committed, broker)
    if own and not recreated & {Topic.readings, Topic.state}:
        return SnapshotChoice(own, own, recreated, own.state_offset)

    rescues, has_pieces = yield from _find_rescues(owned, broker)
    found = [SnapshotChoice(None if Topic.state in recreated else own, own, recreated)] if own else []
    for rescue in rescues:
        since_rescue = recreated_since(rescue, owned.topic_ids)
        # One that is ahead of the committed offset has seen readings whose results must yet be published.
        is_restorable = Topic.readings in since_rescue or (rescue.parts and rescue.offset <= (committed or 0))
        found.append(SnapshotChoice(rescue if is_restorable else None, rescue, since_rescue))
    if not found:
        return SnapshotChoice(None, None, {Topic.manifests} if has_pieces and not written else set())
    return max(found, key=_preference)


def _preference(choice: SnapshotChoice) -> tuple[bool, tuple[int, int]]:
    """A snapshot that can be restored comes first, and then one that has seen more."""
    return choice.manifest is not None, choice.known.progress if choice.known else (0, 0)


def _recreated_since_written(
    owned: OwnedPartition, written: WrittenManifest | None, committed: int | None, broker: Broker
) -> set[Topic]:
    if written is None or written.manifest is None:
        return set()
    recreated = recreated_since(written.manifest, owned.topic_ids)
    has_ids = written.manifest.topic_ids.get(Topic.readings) and owned.topic_ids.get(Topic.readings)
    may_be_new = not has_ids and committed is None  # Kafka deletes a topic's offsets with it
    if may_be_new and readings_are_all_newer(owned, written.manifest, written.written_ms, broker):
        recreated.add(Topic.readings)
    return recreated


def _find_rescues(owned: OwnedPartition, broker: Broker) -> Generator[None, None, tuple[list[Manifest], bool]]:
    """The rescues in the topic of state, and whether it has any pieces. One that is under way is waited for."""
    state = owned.in_topic(Topic.state)
    rescues: dict[bytes, bytes | None] = {}
    has_pieces = False
    position = first_offset(broker, state)
    deadline = time.monotonic() + _RESCUE_PATIENCE_S
    while True:
        for polled in polls_to_end(broker, {state: position}):
            for record in polled.get(state, []):
                position = record.offset + 1
                deadline = time.monotonic() + _RESCUE_PATIENCE_S
                if record.key and is_rescue_key(record.key):
                    rescues[record.key] = record.value
                elif not is_unpublished_key(record.key):
                    has_pieces = True
            yield
        if b"" not in rescues.values() or time.monotonic() > deadline:
            break
        time.sleep(WAIT_S)
        yield

    manifests = []
    for value in filter(None, rescues.values()):
        with suppress(Unreadable):
            manifests.append(Manifest.decode(value))
    return [manifest for manifest in manifests if manifest.partitions == broker.partitions], has_pieces
