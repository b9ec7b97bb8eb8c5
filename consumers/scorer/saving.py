"""Writes a partition's snapshot, a few assets at a time."""

import time
from collections.abc import Iterator
from uuid import uuid4

from pydantic_core import to_json

from consumers.scorer.partitions import OwnedPartition
from stream_ad.broker import Broker, Message, Topic
from stream_ad.messages.snapshots import Manifest, SnapshotPart, cut_into_pieces, piece_keys
from stream_ad.monitoring.monitor import Monitor

_PART_BYTES = 4_000_000
_FIRST_PART_ASSETS = 4
_MOST_NAME_BYTES = 400_000  # of the assets that a manifest lists

MANIFEST_KEY = b"manifest"


def save(owned: OwnedPartition, monitor: Monitor, broker: Broker) -> Iterator[list[Message]]:
    """Yield a snapshot's messages, one transaction at a time. Ask for each only when all results so far are committed.

    Pieces go under keys of a new generation. The last transaction replaces the manifest and deletes all older pieces,
    so an interrupted snapshot leaves the former one whole. It must not begin while a model is being transferred.
    """
    generation = uuid4().hex
    first_position = owned.position
    state_offset = broker.ends(Topic.state)[owned.in_topic(Topic.state)]
    class_changes = list(owned.class_changes)
    handled_commands = list(owned.handled_commands)
    former_keys = set(owned.state_keys)
    names = sorted(owned.assets)
    unsaved = list(names)
    part_size = _FIRST_PART_ASSETS
    parts: list[SnapshotPart] = []
    while unsaved:
        assets = [asset for asset in unsaved[:part_size] if asset in owned.assets]  # some may be gone by now
        del unsaved[:part_size]
        snapshot = monitor.snapshot(assets)
        part_size = _next_part_size(part_size, len(snapshot))
        part, pieces = cut_into_pieces(assets, snapshot, owned.position)
        keys = piece_keys(generation, len(parts), part)
        parts.append(part)
        owned.state_keys.update(keys)
        yield [Message(Topic.state, key, piece, owned.partition) for key, piece in zip(keys, pieces, strict=True)]

    manifest = Manifest(
        generation=generation,
        partitions=broker.partitions,
        offset=first_position,
        state_offset=state_offset,
        parts=parts,
        assets=names if len(to_json(names)) <= _MOST_NAME_BYTES else None,
        class_changes=class_changes,
        handled_commands=handled_commands,
    )
    deletions = [Message(Topic.state, key, None, owned.partition) for key in former_keys]
    yield [Message(Topic.manifests, MANIFEST_KEY, manifest.encode(), owned.partition), *deletions]
    owned.state_keys -= former_keys
    if first_position >= owned.requested_offset:
        owned.saved_ms = int(time.time() * 1000)


def _next_part_size(last_assets: int, last_bytes: int) -> int:
    """How many assets should fill a part, judging by the last part. It grows at most fourfold at a time."""
    fitting = last_assets * _PART_BYTES // last_bytes
    return max(min(fitting, 4 * last_assets), 1)
