"""Deals a folder's models out to Kafka's partitions, as further parts of each one's snapshot."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from functools import reduce
from uuid import uuid4

from consumers.scorer.class_changes import with_class_change
from consumers.scorer.saving import MANIFEST_KEY, listable
from stream_ad.broker import Broker, Message, Partition, Topic
from stream_ad.cli.moving.destination import Destination
from stream_ad.errors import StreamAdError
from stream_ad.live.snapshots import snapshot_parts
from stream_ad.messages.snapshots import Manifest, cut_into_pieces, piece_keys
from stream_ad.monitoring.movable import MovableMonitor
from stream_ad.settings import Settings

_SEND_S = 60


class MovedSnapshots:
    """Kafka's snapshots as they are to be. No scorer sees any of it until the `manifest_messages` are committed.

    The moved assets have seen every reading before `offsets`, so those that producers have sent since are scored.
    """

    def __init__(self, destination: Destination, offsets: Mapping[Partition, int]) -> None:
        self._broker = destination.broker
        topic_ids = {str(topic): topic_id for topic, topic_id in self._broker.topic_ids().items()}
        new = Manifest.empty(self._broker.partitions, topic_ids).model_copy(update={"assets": []})
        self._manifests: dict[int, Manifest] = {}
        for (_, number), offset in offsets.items():
            former = destination.manifests.get(number) or new.model_copy(update={"offset": offset})
            # Its parts go to a new generation, so that no piece of an interrupted move is taken for one of them.
            self._manifests[number] = former.model_copy(update={"generation": uuid4().hex, "parts": []})
            for assets, snapshot in _all_parts(self._broker, number, former):
                self._add_part(number, assets, snapshot)

    def add_models(self, log: Broker, manifest: Manifest, settings: Settings, warn: Callable[[str], None]) -> None:
        """Send the pieces of every asset of the folder's snapshot, with a few megabytes of them in memory at a time."""
        monitor = MovableMonitor(settings)
        for assets, snapshot in _all_parts(log, 0, manifest):
            for note in monitor.restore(snapshot):
                warn(note)
            by_partition = defaultdict(list)
            for asset in assets:
                by_partition[self._broker.partition_of(asset.encode())].append(asset)
            for number, own_assets in by_partition.items():
                self._add_part(number, own_assets, monitor.snapshot(own_assets))
            monitor.forget(assets)

    def _add_part(self, number: int, assets: list[str], snapshot: bytes) -> None:
        manifest = self._manifests[number]
        part, pieces = cut_into_pieces(assets, snapshot, manifest.offset)
        for key, piece in zip(piece_keys(manifest.generation, len(manifest.parts), part), pieces, strict=True):
            self._broker.send([Message(Topic.state, key, piece, number)], _SEND_S)
        names = None if manifest.assets is None else listable(sorted({*manifest.assets, *assets}))
        changes = {"parts": [*manifest.parts, part], "assets": names}
        self._manifests[number] = manifest.model_copy(update=changes)

    def manifest_messages(self, moved: Manifest, move_id: str) -> list[Message]:
        """Each manifest, with the folder's changes for classes, and the id by which a repeated move is known."""
        messages = []
        for number, manifest in self._manifests.items():
            changes = {
                "class_changes": reduce(with_class_change, moved.class_changes, manifest.class_changes),
                "handled_commands": [*manifest.handled_commands, move_id],
            }
            messages.append(
                Message(Topic.manifests, MANIFEST_KEY, manifest.model_copy(update=changes).encode(), number)
            )
        return messages


def _all_parts(broker: Broker, partition: int, manifest: Manifest) -> Iterator[tuple[list[str], bytes]]:
    """Raises if one is missing, since its assets would be left behind without a word."""
    parts_read = 0
    for part in snapshot_parts(broker, Partition(Topic.state, partition), manifest) if manifest.parts else ():
        parts_read += 1
        yield part
    if parts_read < len(manifest.parts):
        raise StreamAdError(f"the snapshot {manifest.generation} lacks a piece; let its scorer run and save once more")
