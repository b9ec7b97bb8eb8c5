"""The configuration that we want for each topic, and what follows where a cluster will not give it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from stream_ad.broker.interface import Message
from stream_ad.broker.kafka.cluster import KafkaCluster
from stream_ad.broker.topics import RETENTION_H, Topic
from stream_ad.messages.dead_letters import DeadLetter

CLOCK = "message.timestamp.type"
SIZE = "max.message.bytes"
CLEANUP = "cleanup.policy"
CODEC = "compression.type"
RELIED_ON = (CLOCK, SIZE, CLEANUP, CODEC)

_HOUR_MS = 3_600_000
_RESULT_BYTES = 1_000_000  # scores and snapshots are cut to fit
_KEY_AND_HEADER_BYTES = 2000


class Shortfall(NamedTuple):
    """A setting of a topic that is not as we need it, and that Kafka would not change."""

    topic: Topic
    key: str
    found: str
    wanted: str
    consequence: str


class TopicConfigs:
    """Knows the settings of topics, by Kafka's own keys."""

    def __init__(self, cluster: KafkaCluster) -> None:
        self._cluster = cluster

    def wanted(self, topic: Topic) -> dict[str, str]:
        """The settings with which the topic is created."""
        config: dict[str, object] = {CLOCK: "LogAppendTime", SIZE: self._cluster.largest_bytes}
        if topic.compacted:
            config |= {CLEANUP: "compact", "segment.ms": _HOUR_MS, "segment.bytes": 128 * 2**20}
        else:
            retention_ms = RETENTION_H[topic] * _HOUR_MS
            config |= {CLEANUP: "delete", "retention.ms": retention_ms, "segment.ms": retention_ms // 7}
        if topic == Topic.readings:  # the broker then unpacks each batch, so the limit of size holds for what we read
            config |= {SIZE: self._cluster.largest_reading_bytes, CODEC: "uncompressed"}
        return {key: str(value) for key, value in config.items()}

    def changes(self, topic: Topic, found: Mapping[str, str]) -> dict[str, str]:
        """What to set in a topic that exists, given its values for the keys that we rely on."""
        return {
            key: wanted
            for key, wanted in self.wanted(topic).items()
            if key in found and not _will_do(key, found[key], wanted)
        }

    def shortfall(self, topic: Topic, key: str, found: str) -> Shortfall | None:
        """What it means that a setting stays as it was found. None if it makes no difference to the results."""
        consequence = None
        if key == CLOCK:
            consequence = _without_append_time(topic)
        elif key == CLEANUP:
            consequence = _with_another_cleanup(topic)
        elif key == SIZE:
            consequence = self._with_a_smaller_size(topic, int(found))
        return Shortfall(topic, key, found, self.wanted(topic)[key], consequence) if consequence else None

    def _with_a_smaller_size(self, topic: Topic, size: int) -> str | None:
        if topic == Topic.readings:
            fits = size >= self._cluster.reading_bytes + _KEY_AND_HEADER_BYTES
            return None if fits else "Kafka refuses the largest readings and models' pieces; lower limits.message_bytes"
        if topic == Topic.dead_letters:
            return "the largest refused messages are kept only in part, and cannot be sent again"
        if topic in (Topic.scores, Topic.state, Topic.manifests, Topic.cases) and size < _RESULT_BYTES:
            return f"a scorer stops at its first larger message, and they have up to {_RESULT_BYTES:,} bytes"
        return None


def _will_do(key: str, found: str, wanted: str) -> bool:
    """Whether a topic's setting serves as well as the one that we would have chosen."""
    if key == SIZE:
        return int(found) >= int(wanted)
    if key == CODEC:
        return found != "producer"  # any other is somebody's choice
    return found == wanted


def _without_append_time(topic: Topic) -> str:
    if topic == Topic.readings:
        return (
            "each message's arrival is then told by its sender's clock, so a producer whose clock or record "
            "timestamps are wrong gets false or late no-data alarms, and retention may delete its readings unread"
        )
    return "the console and the notifier then go by the scorers' clocks, which must agree with their own"


def _with_another_cleanup(topic: Topic) -> str:
    if topic == Topic.current_alarms:
        return "an alarm that does not change within the topic's retention is missing from a console that starts later"
    if topic == Topic.cases:
        return "a case that was opened before the topic's retention is missing from a console that starts later"
    if topic.compacted:
        return "old snapshots fill the disk, and models are lost if no scorer runs for as long as the topic's retention"
    return "Kafka refuses records without a key, and discards all but the last of each key, so that rows are lost"


def fit_dead_letters(messages: Sequence[Message], shortfalls: Iterable[Shortfall]) -> Sequence[Message]:
    """Cut the letters that their topic would refuse, since one large piece of bad input would stop every scorer."""
    size = next((int(each.found) for each in shortfalls if (each.topic, each.key) == (Topic.dead_letters, SIZE)), None)
    if size is None:
        return messages
    room = size - _KEY_AND_HEADER_BYTES
    return [
        message._replace(value=DeadLetter.decode(message.value).cut_to(room).encode())
        if message.topic == Topic.dead_letters and len(message.value or b"") > room
        else message
        for message in messages
    ]


def describe_shortfalls(shortfalls: Iterable[Shortfall], cluster: KafkaCluster) -> list[str]:
    """A sentence for each kind, with all the topics that have it."""
    names: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for topic, *kind in shortfalls:
        names[tuple(kind)].append(cluster.name(topic))
    return [
        f"Kafka would not set {key}={wanted} on {', '.join(topics)}, where it is {found}: {consequence}"
        for (key, found, wanted, consequence), topics in names.items()
    ]
