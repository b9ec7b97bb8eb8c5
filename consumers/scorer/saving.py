"""Writes a partition's snapshot, a few assets at a time."""

import time
from collections.abc import Iterator
from uuid import uuid4

from pydantic_core import to_json

from consumers.scorer.lanes.keeper import AssetsSnapshot, LaneKeeper
from consumers.scorer.partitions import OwnedPartition
from stream_ad.broker import Broker, Message, Topic
from stream_ad.messages.snapshots import Manifest, SnapshotPart, cut_into_pieces, piece_keys

_PART_BYTES = 4_000_000
_FIRST_PART_ASSETS = 4
_TRANSACTION_PIECES = 8  # a wide asset alone has ten times as many
_MOST_NAME_BYTES = 400_000  # of the assets that a manifest lists

MANIFEST_KEY = b"manifest"


def save(owned: OwnedPartition, lanes: LaneKeeper, broker: Broker) -> Iterator[list[Message]]:
    """Yield a snapshot's messages, one transaction at a time. Ask for each only when all results so far are committed.

    Pieces go under keys of a new generation. The last transaction replaces the manifest and deletes all older pieces,
    so an interrupted snapshot leaves the former one whole. It must not begin while a model is being transferred.
    While it waits for a lane, it yields no messages.
    """
    former_keys = set(owned.state_keys)
    writer = SnapshotWriter(owned, lanes, broker)
    yield from writer.parts()

    manifest = writer.manifest()
    deletions = [Message(Topic.state, key, None, owned.partition) for key in former_keys]
    yield [Message(Topic.manifests, MANIFEST_KEY, manifest.encode(), owned.partition), *deletions]
    owned.state_keys -= former_keys
    if manifest.offset >= owned.requested_offset:
        owned.saved_ms = int(time.time() * 1000)


class SnapshotWriter:
    """Makes the pieces and the manifest of one snapshot, which begins where the partition stands when this is made."""

    def __init__(self, owned: OwnedPartition, lanes: LaneKeeper, broker: Broker) -> None:
        self._owned = owned
        self._lanes = lanes
        self._names = sorted(owned.assets)
        self._parts: list[SnapshotPart] = []
        self._without_parts = Manifest(
            generation=uuid4().hex,
            partitions=broker.partitions,
            offset=owned.position,
            state_offset=broker.ends(Topic.state)[owned.in_topic(Topic.state)],
            parts=[],
            assets=listable(self._names),
            class_changes=list(owned.class_changes),
            handled_commands=list(owned.handled_commands),
            clock_ms=owned.clock_ms,
            topic_ids={str(topic): topic_id for topic, topic_id in owned.topic_ids.items()},
            former_readings=owned.former_readings,
            recreations=owned.recreations,
        )

    def parts(self) -> Iterator[list[Message]]:
        """The pieces of one part, or some of them, at a time. It gives none while it waits for a lane."""
        unsaved = list(self._names)
        part_size = _FIRST_PART_ASSETS
        while unsaved:
            assets = unsaved[:part_size]
            del unsaved[:part_size]
            for taken in self._lanes.snapshots(self._owned, assets):
                if taken is None:
                    yield []
                else:
                    part_size = _next_part_size(len(taken.assets), len(taken.snapshot))
                    yield from self._add_part(taken)

    def _add_part(self, taken: AssetsSnapshot) -> Iterator[list[Message]]:
        part, pieces = cut_into_pieces(*taken)
        keys = piece_keys(self._without_parts.generation, len(self._parts), part)
        self._parts.append(part)
        self._owned.state_keys.update(keys)
        messages = [
            Message(Topic.state, key, piece, self._owned.partition) for key, piece in zip(keys, pieces, strict=True)
        ]
        for first in range(0, len(messages), _TRANSACTION_PIECES):
            yield messages[first : first + _TRANSACTION_PIECES]

    def manifest(self) -> Manifest:
        """The manifest, once all parts have been made."""
        return self._without_parts.model_copy(update={"parts": self._parts})


def listable(assets: list[str]) -> list[str] | None:
    """The names for a manifest, or None if they are too many for one."""
    return assets if len(to_json(assets)) <= _MOST_NAME_BYTES else None


def _next_part_size(last_assets: int, last_bytes: int) -> int:
    """How many assets should fill a part, judging by the last part. It grows at most fourfold at a time."""
    fitting = last_assets * _PART_BYTES // last_bytes
    return max(min(fitting, 4 * last_assets), 1)
