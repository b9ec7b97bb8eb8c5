"""Finds our topics in Kafka, creates those that are absent, and gives them the configuration that we rely on."""

import logging
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from kafka import OffsetSpec, TopicPartition, errors
from kafka.admin import ConfigResource

from stream_ad.broker.kafka.cluster import REQUEST_S, KafkaCluster
from stream_ad.broker.topics import RETENTION_H, Topic
from stream_ad.errors import StreamAdError

log = logging.getLogger(__name__)

_CLOCK = "message.timestamp.type"
_SIZE = "max.message.bytes"
_CLEANUP = "cleanup.policy"
_CODEC = "compression.type"
_RELIED_ON = (_CLOCK, _SIZE, _CLEANUP, _CODEC)
_HOUR_MS = 3_600_000


class FoundTopics(NamedTuple):
    """How our topics stand in Kafka."""

    partitions: int  # of each topic
    absent: list[Topic]  # those that do not exist, or that this login may not see


class TopicSetup:
    """Prepares the topics through a connected admin client."""

    def __init__(self, admin: Any, cluster: KafkaCluster) -> None:
        self._admin = admin
        self._cluster = cluster

    def prepare(self, *, create: bool) -> FoundTopics:
        """The topic of readings, if it exists, decides how many partitions all must have."""
        counts = self._partition_counts()
        partitions = counts.get(Topic.readings, self._cluster.settings.partitions)
        if create and len(counts) < len(Topic):
            self._create([topic for topic in Topic if topic not in counts], partitions)
            counts = self._partition_counts()
            partitions = counts[Topic.readings]
        name = self._cluster.name
        for topic, count in counts.items():
            if count != partitions:
                raise StreamAdError(
                    f"the topic {name(topic)} has {count} partitions but {name(Topic.readings)} has "
                    f"{partitions}; they must be equal, so move to a new kafka.prefix to change their number"
                )
        if create:
            self._correct_configs()
        return FoundTopics(partitions, absent=[topic for topic in Topic if topic not in counts])

    def _partition_counts(self) -> dict[Topic, int]:
        topic_by_name = {self._cluster.name(topic): topic for topic in Topic}
        present = [name for name in self._admin.list_topics() if name in topic_by_name]
        if not present:
            return {}
        self._admin.wait_for_topics(present, REQUEST_S * 1000)
        described = self._admin.describe_topics(present)
        return {topic_by_name[each["name"]]: len(each["partitions"]) for each in described}

    def _create(self, topics: Sequence[Topic], partitions: int) -> None:
        wanted = {
            self._cluster.name(topic): {"num_partitions": partitions, "configs": self._wanted_config(topic)}
            for topic in topics
        }
        for answer in self._admin.create_topics(wanted, raise_errors=False)["topics"]:
            name = answer["name"]
            error = errors.for_code(answer["error_code"])
            if error is errors.TopicAuthorizationFailedError and name != self._cluster.name(Topic.readings):
                del wanted[name]  # a login that may only send readings cannot see the other topics, and needs none
            elif error not in (errors.NoError, errors.TopicAlreadyExistsError):
                raise error(f"creating {name}: {answer['error_message']}")
        self._admin.wait_for_topics(list(wanted), REQUEST_S * 1000)
        self._wait_for_logs(wanted, partitions)

    def _wait_for_logs(self, names: Iterable[str], partitions: int) -> None:
        """Kafka names a new partition's leader before the leader has opened its log. Listing offsets waits for that."""
        asked = [TopicPartition(name, partition) for name in names for partition in range(partitions)]
        with suppress(errors.InvalidMetadataError):  # a leader that is later still is an outage like any other
            self._admin.list_partition_offsets(dict.fromkeys(asked, OffsetSpec.EARLIEST))

    def _wanted_config(self, topic: Topic) -> dict[str, str]:
        config: dict[str, object] = {_CLOCK: "LogAppendTime", _SIZE: self._cluster.largest_bytes}
        if topic.compacted:
            config |= {_CLEANUP: "compact", "segment.ms": _HOUR_MS, "segment.bytes": 128 * 2**20}
        else:
            retention_ms = RETENTION_H[topic] * _HOUR_MS
            config |= {"retention.ms": retention_ms, "segment.ms": retention_ms // 7}
        if topic == Topic.readings:  # the broker unpacks whatever codec a producer chose, so the scorer needs none
            config |= {_SIZE: self._cluster.largest_reading_bytes, _CODEC: "uncompressed"}
        return {key: str(value) for key, value in config.items()}

    def _correct_configs(self) -> None:
        """Set what the scorer relies on in topics that others made, as the broker does for an early producer."""
        asked = [ConfigResource("topic", self._cluster.name(topic), list(_RELIED_ON)) for topic in Topic]
        described = self._admin.describe_configs(asked, config_filter="all")["topic"]
        for topic in Topic:
            name = self._cluster.name(topic)
            found = described[name]  # empty without the right to see it
            changes = {
                key: wanted
                for key, wanted in self._wanted_config(topic).items()
                if key in found and not _will_do(key, found[key]["value"], wanted)
            }
            if changes:
                self._alter_config(name, changes)

    def _alter_config(self, name: str, changes: dict[str, str]) -> None:
        listed = ", ".join(f"{key}={value}" for key, value in changes.items())
        answer = self._admin.alter_configs([ConfigResource("topic", name, changes)])["topic"][name]
        if answer != "OK":
            raise StreamAdError(f"the topic {name} needs {listed}, and Kafka would not set it: {answer}")
        log.warning("set %s on the topic %s", listed, name)


def _will_do(key: str, found: str, wanted: str) -> bool:
    """Whether a topic's setting serves as well as the one that we would have chosen."""
    if key == _SIZE:
        return int(found) >= int(wanted)
    if key == _CODEC and found == "gzip":  # the one codec that Python always has
        return True
    return found == wanted
