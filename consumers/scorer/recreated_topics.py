"""Tells which topics are not those that a partition's snapshot was made with, and reports them."""

import logging
from collections.abc import Collection, Mapping

from consumers.scorer import metrics
from consumers.scorer.partitions import OwnedPartition
from stream_ad.broker import Broker, Topic
from stream_ad.clock import now_ms
from stream_ad.messages.recreations import Recreation
from stream_ad.messages.snapshots import Manifest

log = logging.getLogger(__name__)


def recreated_since(manifest: Manifest, topic_ids: Mapping[Topic, str]) -> set[Topic]:
    """The topics that are known to have had other ids when the manifest was written."""
    return {
        topic
        for topic, topic_id in topic_ids.items()
        if topic_id and manifest.topic_ids.get(topic, "") not in ("", topic_id)
    }


def readings_are_all_newer(owned: OwnedPartition, manifest: Manifest, written_ms: int, broker: Broker) -> bool:
    """Whether every offset that the manifest claims to have seen was filled after it was written, or not at all.

    This is the evidence that the readings are new where there are no ids: in the manifests of the first release, and
    before Kafka 2.8.
    """
    start = broker.starts(Topic.readings)[owned.readings]
    return start < manifest.offset and broker.starts(Topic.readings, written_ms)[owned.readings] == start


def report(owned: OwnedPartition, topics: Collection[Topic], known_until_ms: int | None) -> None:
    """Tell the log and the metrics at once, and the console through the partition's heartbeats."""
    found = [Recreation(topic=topic, noticed_ms=now_ms(), known_until_ms=known_until_ms) for topic in sorted(topics)]
    for recreation in found:
        log.error("TOPIC RECREATED: partition %d: %s", owned.partition, recreation.sentence)
        metrics.RECREATED_TOPICS.labels(recreation.topic).inc()
    earlier = [recreation for recreation in owned.recreations if recreation.topic not in topics]
    owned.recreations = earlier + found
