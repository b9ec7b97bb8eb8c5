"""What Kafka holds before a move, and whether a plant may be added to it."""

import time
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

from consumers.scorer import service
from consumers.scorer.recreated_topics import recreated_since
from stream_ad.broker import Broker, Partition, Topic
from stream_ad.cli.moving.groups import group_offsets
from stream_ad.clock import now_ms
from stream_ad.errors import StreamAdError
from stream_ad.live.snapshots import snapshot_parts
from stream_ad.live.topics import latest_manifests
from stream_ad.messages.snapshots import Manifest
from stream_ad.settings import Settings
from stream_ad.wording import listed

READING_S = 600  # for any one topic

_SILENT_TICKS = 2.5  # without a heartbeat, after which no scorer runs


def saved_assets(broker: Broker, partition: int, manifest: Manifest) -> list[str]:
    """The assets of a partition's snapshot."""
    if manifest.assets is not None:
        return manifest.assets
    parts = snapshot_parts(broker, Partition(Topic.state, partition), manifest)
    return [asset for assets, _ in parts for asset in assets]


@dataclass(frozen=True)
class Destination:
    """A Kafka's snapshots, by partition. It may have none, or those of other assets."""

    broker: Broker
    manifests: dict[int, Manifest]

    @classmethod
    def look_at(cls, broker: Broker) -> "Destination":
        return cls(broker, latest_manifests(broker, time.monotonic() + READING_S))

    def has_taken(self, move_id: str) -> bool:
        return any(move_id in manifest.handled_commands for manifest in self.manifests.values())

    @cached_property
    def live_assets(self) -> set[str]:
        return {asset for each in self.manifests.items() for asset in saved_assets(self.broker, *each)}

    def refuse_live_assets(self, assets: Collection[str]) -> None:
        if shared := sorted(self.live_assets.intersection(assets)):
            raise StreamAdError(
                f"that Kafka has models of {listed(shared)} already, and they will not be replaced. Move to another "
                "kafka.prefix, or retire those assets there first"
            )

    def refuse_running_scorers(self, settings: Settings) -> None:
        """They would overwrite the snapshots that the move writes."""
        silence_s = _SILENT_TICKS * settings.scorer.tick_s
        ends = self.broker.ends(Topic.heartbeats)
        if self.broker.starts(Topic.heartbeats, now_ms() - round(1000 * silence_s)) == ends:
            return
        time.sleep(silence_s)  # it may have been stopped a moment ago
        if self.broker.ends(Topic.heartbeats) != ends:
            raise StreamAdError("a scorer is running on that Kafka; stop it with SIGTERM or Ctrl-C for the move")

    def next_offsets(self) -> dict[Partition, int]:
        """Where scoring goes on in each partition. Raises unless the snapshots hold all that was scored before that."""
        committed = group_offsets(self.broker, service.GROUP, Topic.readings)
        topic_ids = self.broker.topic_ids()
        offsets = {}
        for partition, start in self.broker.starts(Topic.readings).items():
            manifest = self.manifests.get(partition.number)
            offsets[partition] = manifest.offset if manifest else start
            is_behind = committed.get(partition, 0) > offsets[partition]
            if is_behind or (manifest and recreated_since(manifest, topic_ids)):
                raise StreamAdError(
                    "the scorers on that Kafka have not saved all their work; start them, and once they are ready "
                    "stop them with SIGTERM or Ctrl-C"
                )
        return offsets
