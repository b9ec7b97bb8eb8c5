"""Keeps the models of a running scorer when the log that it could rebuild them from is deleted.

A session that ends normally leaves its successor to read the readings after the last snapshot again. If those, or the
snapshot, are gone, only this scorer's memory has what was learnt, raised and commanded since. So it writes a *rescue*:
a snapshot whose manifest lies among the pieces, in the topic of state.

The group cannot fence that, since its offsets went with the topic. Instead a rescue replaces nothing: the next owner
takes whichever snapshot has come furthest, and its own first snapshot deletes them all.
"""

import logging
from collections.abc import Iterable
from uuid import uuid4

from consumers.scorer.lanes.keeper import LaneKeeper
from consumers.scorer.partitions import OwnedPartition
from consumers.scorer.saving import SnapshotWriter
from stream_ad.broker import Broker, Message, Topic
from stream_ad.errors import StreamAdError
from stream_ad.messages.snapshots import Manifest, rescue_key

log = logging.getLogger(__name__)

_NEEDED_TO_REBUILD = (Topic.readings, Topic.state, Topic.manifests)
_LANES_PATIENCE_S = 15


def rescue(partitions: Iterable[OwnedPartition], lanes: LaneKeeper, broker: Broker) -> None:
    """Write a rescue of each partition that could not be rebuilt. Call it when a session fails, before it is closed."""
    scoring = [owned for owned in partitions if owned.is_scoring]
    try:
        topic_ids = broker.topic_ids() if scoring else {}
    except StreamAdError:
        topic_ids = broker.seen_topic_ids  # Kafka is down, or a topic cannot be set up again
    endangered = [
        owned
        for owned in scoring
        if any(topic_ids.get(topic) != owned.topic_ids.get(topic) for topic in _NEEDED_TO_REBUILD)
    ]
    busy = lanes.drain(_LANES_PATIENCE_S).intersection(endangered) if endangered else set()
    for owned in busy:
        log.error("partition %d is in the middle of long work, so it goes back to its last snapshot", owned.partition)
    try:
        _write_rescues([owned for owned in endangered if owned not in busy], lanes, broker)
    except StreamAdError as error:
        log.error("the models could not be saved, so they go back to their last snapshots: %s", error)


def _write_rescues(partitions: list[OwnedPartition], lanes: LaneKeeper, broker: Broker) -> None:
    keys = {owned: rescue_key(uuid4().hex) for owned in partitions}
    # An empty value says that a rescue is under way, so that a scorer that is given the partition waits for it.
    broker.send([Message(Topic.state, key, b"", owned.partition) for owned, key in keys.items()])
    for owned, key in keys.items():
        writer = SnapshotWriter(owned, lanes, broker)
        for pieces in writer.parts():
            broker.send(pieces)
        broker.send([Message(Topic.state, key, writer.manifest().encode(), owned.partition)])
        log.info("partition %d: saved %d assets from memory", owned.partition, len(owned.assets))


def note_first_topics(owned: OwnedPartition, broker: Broker) -> None:
    """Leave an empty rescue where there is no snapshot yet, so that the next owner knows which topics were in use."""
    key = rescue_key("first")
    empty = Manifest.empty(broker.partitions, owned.topic_ids)
    broker.send([Message(Topic.state, key, empty.encode(), owned.partition)])
    owned.state_keys.add(key)
