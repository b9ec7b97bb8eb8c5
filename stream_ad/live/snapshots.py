"""Finds the part of a partition's snapshot that holds an asset. Nothing here needs torch."""

import time
from collections.abc import Iterator

from stream_ad.broker import Broker, Partition, Topic
from stream_ad.errors import StreamAdError
from stream_ad.live.topics import read_to_end
from stream_ad.messages.snapshots import Manifest, join_pieces, piece_keys

_SNAPSHOT_S = 120  # to read one partition's


def snapshot_with(broker: Broker, manifest: Manifest, asset: str) -> bytes:
    """The Monitor's snapshot of this asset and of those that were saved together with it."""
    state = Partition(Topic.state, broker.partition_of(asset.encode()))
    for assets, snapshot in snapshot_parts(broker, state, manifest):
        if asset in assets:
            return snapshot
    raise StreamAdError(f"the snapshot no longer has {asset!r}; export it again")


def snapshot_parts(broker: Broker, state: Partition, manifest: Manifest) -> Iterator[tuple[list[str], bytes]]:
    """The assets and the bytes of each part of a snapshot, one at a time. Their pieces lie in order in the topic."""
    part_of_key = {
        key: part for index, part in enumerate(manifest.parts) for key in piece_keys(manifest.generation, index, part)
    }
    start = max(manifest.state_offset, broker.starts(Topic.state)[state])
    pieces: list[bytes] = []
    for _, record in read_to_end(broker, {state: start}, time.monotonic() + _SNAPSHOT_S):
        if record.key in part_of_key and record.value is not None:
            part = part_of_key[record.key]
            pieces.append(record.value)
            if len(pieces) == part.pieces:
                yield join_pieces(part, pieces)
                pieces = []
