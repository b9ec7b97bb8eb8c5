"""Finds our topics in Kafka, creates those that are absent, and gives them the configuration that we rely on."""

import logging
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from kafka import OffsetSpec, TopicPartition, errors
from kafka.admin import ConfigResource

from stream_ad.broker.kafka.cluster import REQUEST_S, KafkaCluster, one_line
from stream_ad.broker.kafka.topic_configs import CLEANUP, RELIED_ON, Shortfall, TopicConfigs
from stream_ad.broker.topics import SCORING_TOPICS, Topic
from stream_ad.errors import StreamAdError

log = logging.getLogger(__name__)

_NOT_THERE = (errors.UnknownTopicOrPartitionError, errors.TopicAuthorizationFailedError)
_CONFIG_REFUSED = (errors.PolicyViolationError, errors.InvalidConfigurationError, errors.InvalidRequestError)


class FoundTopics(NamedTuple):
    """How our topics stand in Kafka."""

    partitions: int  # of each topic
    ids: dict[Topic, str]  # of those that exist, and that this login may see
    shortfalls: list[Shortfall]  # the settings that Kafka would not correct
    hidden: list[Topic]  # those whose settings this login may not see


def topic_ids(admin: Any, cluster: KafkaCluster, topics: Iterable[Topic]) -> dict[Topic, str]:
    """The ids of those that exist, and that this login may see. Before Kafka 2.8 they are empty."""
    return {topic: str(found.get("topic_id") or "") for topic, found in _describe(admin, cluster, topics).items()}


def _describe(admin: Any, cluster: KafkaCluster, topics: Iterable[Topic]) -> dict[Topic, Any]:
    topic_by_name = {cluster.name(topic): topic for topic in topics}
    described = {}
    for answer in admin.describe_topics(list(topic_by_name)):
        error = errors.for_code(answer["error_code"])
        if error is errors.NoError:
            described[topic_by_name[answer["name"]]] = answer
        elif error not in _NOT_THERE:
            raise error(answer["name"])
    return described


class TopicSetup:
    """Prepares the topics through a connected admin client."""

    def __init__(self, admin: Any, cluster: KafkaCluster) -> None:
        self._admin = admin
        self._cluster = cluster
        self._configs = TopicConfigs(cluster)

    def prepare(self, *, create: bool, partitions: int | None) -> FoundTopics:
        """Unless `partitions` is given, all must have as many as most of those that exist."""
        counts = self._partition_counts()
        if create and not partitions and not counts:
            self._create(list(Topic), self._cluster.settings.partitions)
            counts = self._partition_counts()  # another service may have been quicker, with another setting
        partitions = partitions or _usual_count(counts) or self._cluster.settings.partitions
        if create and len(counts) < len(Topic):
            self._create([topic for topic in Topic if topic not in counts], partitions)
            counts = self._partition_counts()

        # The ids come before the corrections, so that a topic which is replaced meanwhile is seen to need them again.
        ids = topic_ids(self._admin, self._cluster, Topic)
        for topic, count in counts.items():
            if count < partitions and create:
                self._add_partitions(topic, count, partitions)
            elif count != partitions:
                raise StreamAdError(self._unequal(topic, count, partitions))
        configs = self._found_configs([topic for topic in Topic if topic in ids]) if create else {}
        hidden = [topic for topic, config in configs.items() if not config]
        return FoundTopics(partitions, ids, self._correct_configs(configs), hidden)

    def _partition_counts(self) -> dict[Topic, int]:
        described = _describe(self._admin, self._cluster, Topic)
        self._admin.wait_for_topics([each["name"] for each in described.values()], REQUEST_S * 1000)
        return {topic: len(each["partitions"]) for topic, each in described.items()}

    def _unequal(self, topic: Topic, count: int, partitions: int) -> str:
        remedy = (
            f"give it {partitions}"
            if count < partitions
            else "Kafka cannot take partitions away, so delete it and let stream-ad create it before any producer "
            "does, or move to a new kafka.prefix to change their number"
        )
        name = self._cluster.name(topic)
        return f"the topic {name} has {count} partitions but the others have {partitions}; they must be equal: {remedy}"

    def _create(self, topics: Collection[Topic], partitions: int) -> None:
        """Create them with all our settings, or else with the cleanup policy alone, or else with none."""
        configs = {topic: self._configs.wanted(topic) for topic in topics}
        refused = self._try_to_create(configs, partitions)
        still_refused = self._try_to_create(
            {topic: {CLEANUP: configs[topic][CLEANUP]} for topic in refused}, partitions
        )
        never_created = self._try_to_create({topic: {} for topic in still_refused}, partitions)
        for topic, error in never_created.items():
            if topic in SCORING_TOPICS:
                raise error
            log.warning("Kafka has refused a topic that scoring can do without: %s", one_line(error))
        for topic in refused.keys() - never_created.keys():
            for key, value in configs[topic].items():
                if key not in RELIED_ON:  # those are seen to in every topic
                    self._set(topic, key, value)

    def _try_to_create(self, configs: Mapping[Topic, dict[str, str]], partitions: int) -> dict[Topic, Exception]:
        """Returns the error for each topic that may have been refused for its settings, or that is not essential."""
        if not configs:
            return {}
        topic_by_name = {self._cluster.name(topic): topic for topic in configs}
        asked = {
            name: {"num_partitions": partitions, "configs": configs[topic]} for name, topic in topic_by_name.items()
        }
        present = []
        refused = {}
        for answer in self._admin.create_topics(asked, raise_errors=False)["topics"]:
            name = answer["name"]
            topic = topic_by_name[name]
            kind = errors.for_code(answer["error_code"])
            error = kind(f"creating {name}: {answer['error_message']}")
            if kind in (errors.NoError, errors.TopicAlreadyExistsError):
                present.append(name)
            elif kind is errors.TopicAuthorizationFailedError and topic != Topic.readings:
                continue  # a login that may only send readings cannot see the other topics, and needs none
            elif kind in _CONFIG_REFUSED or topic not in SCORING_TOPICS:
                refused[topic] = error
            else:
                raise error
        self._wait_for_logs(present, partitions)
        return refused

    def _add_partitions(self, topic: Topic, count: int, partitions: int) -> None:
        """Widen a topic that was made anew with too few, as the broker does by itself for a producer."""
        name = self._cluster.name(topic)
        try:
            self._admin.create_partitions({name: partitions})
        except errors.InvalidPartitionsError:  # another service has just done it
            pass
        except (errors.AuthorizationError, errors.PolicyViolationError) as error:
            raise StreamAdError(f"{self._unequal(topic, count, partitions)}, which this login may not") from error
        else:
            log.warning(
                "the topic %s had %d of the %d partitions of the others, and now has all", name, count, partitions
            )
        self._wait_for_logs([name], partitions)

    def _wait_for_logs(self, names: Collection[str], partitions: int) -> None:
        """Kafka names a new partition's leader before the leader has opened its log. Listing offsets waits for that."""
        if not names:
            return
        self._admin.wait_for_topics(names, REQUEST_S * 1000)
        asked = [TopicPartition(name, partition) for name in names for partition in range(partitions)]
        with suppress(errors.InvalidMetadataError):  # a leader that is later still is an outage like any other
            self._admin.list_partition_offsets(dict.fromkeys(asked, OffsetSpec.EARLIEST))

    def _found_configs(self, topics: Collection[Topic]) -> dict[Topic, dict[str, str]]:
        """Each topic's values for the keys that we rely on. It has none without the right to see them."""
        if not topics:
            return {}
        asked = [ConfigResource("topic", self._cluster.name(topic), list(RELIED_ON)) for topic in topics]
        described = self._admin.describe_configs(asked, config_filter="all")["topic"]
        return {
            topic: {key: entry["value"] for key, entry in described[self._cluster.name(topic)].items()}
            for topic in topics
        }

    def _correct_configs(self, configs: Mapping[Topic, dict[str, str]]) -> list[Shortfall]:
        """Set what we rely on in topics that others made, and return what matters of that which Kafka refuses."""
        shortfalls = []
        for topic, found in configs.items():
            for key, value in self._configs.changes(topic, found).items():
                if self._set(topic, key, value):
                    log.warning("set %s=%s on the topic %s", key, value, self._cluster.name(topic))
                elif shortfall := self._configs.shortfall(topic, key, found[key]):
                    shortfalls.append(shortfall)
        return shortfalls

    def _set(self, topic: Topic, key: str, value: str) -> bool:
        """Whether Kafka takes this setting. Each is asked for alone, since a cluster may allow only some."""
        name = self._cluster.name(topic)
        change = ConfigResource("topic", name, {key: value})
        answer = self._admin.alter_configs([change], raise_on_unknown=False)["topic"][name]
        if answer != "OK":
            log.debug("Kafka would not set %s=%s on the topic %s: %s", key, value, name, one_line(answer))
        return bool(answer == "OK")


def _usual_count(counts: Mapping[Topic, int]) -> int | None:
    """The number of partitions that most topics have. The readings decide a tie."""
    votes = Counter(counts[topic] for topic in Topic if topic in counts)
    return votes.most_common(1)[0][0] if votes else None
