"""The `Broker` for Kafka. Records go through the chosen client library, and administration through kafka-python."""

import importlib.util
import logging
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from stream_ad.broker.interface import Consumer, Message, Partition, Reader
from stream_ad.broker.kafka.cluster import KafkaCluster
from stream_ad.broker.kafka.python.admin import KafkaAdmin
from stream_ad.broker.kafka.python.member import KafkaPythonMember
from stream_ad.broker.kafka.python.sender import KafkaPythonSender
from stream_ad.broker.kafka.python.sources import KafkaPythonReader
from stream_ad.broker.kafka.reader import KafkaReader, OpenReader
from stream_ad.broker.kafka.sender import KafkaSender
from stream_ad.broker.kafka.topic_configs import describe_shortfalls, fit_dead_letters
from stream_ad.broker.kafka.topic_watch import TopicWatch
from stream_ad.broker.topics import Topic
from stream_ad.errors import StreamAdError
from stream_ad.settings import Settings
from stream_ad.wording import counted

log = logging.getLogger(__name__)


class _ClientLibrary(NamedTuple):
    """The three classes through which one library sends and reads."""

    sender: type[KafkaSender]
    reader: OpenReader
    member: Callable[[KafkaCluster, str, Sequence[Topic], bool], Consumer]


def _client_library(name: str) -> _ClientLibrary:
    if name == "kafka-python":
        return _ClientLibrary(KafkaPythonSender, KafkaPythonReader, KafkaPythonMember)
    if importlib.util.find_spec("confluent_kafka") is None:
        raise StreamAdError(
            "kafka.client = \"librdkafka\" needs an extra; in the checkout: pip install '.[librdkafka]'"
        )
    from stream_ad.broker.kafka.librdkafka.member import LibrdkafkaMember
    from stream_ad.broker.kafka.librdkafka.sender import LibrdkafkaSender
    from stream_ad.broker.kafka.librdkafka.sources import LibrdkafkaReader

    return _ClientLibrary(LibrdkafkaSender, LibrdkafkaReader, LibrdkafkaMember)


class KafkaBroker(KafkaCluster):
    """A connection to Kafka. It connects at once, and creates the topics that are absent unless `create` is off.

    `warn` is then given a sentence for each way in which the topics are not as the settings ask.
    """

    def __init__(self, settings: Settings, *, create: bool = True, warn: Callable[[str], None] = log.warning) -> None:
        super().__init__(settings)
        self._library = _client_library(settings.kafka.client)
        self._admin = KafkaAdmin(self)
        self._idle_senders: list[KafkaSender] = []  # at most one for each thread that sends
        try:
            topics = self._admin.prepare_topics(create=create)
        except StreamAdError:
            self._admin.close()
            raise
        self.partitions = topics.partitions
        self._watch = TopicWatch(self, topics, create=create)
        self._senders_topic_ids = topics.ids
        if create:
            for warning in self._warnings():
                warn(warning)

    def _warnings(self) -> list[str]:
        warnings = describe_shortfalls(self._watch.prepared.shortfalls, self)
        hidden = self._watch.prepared.hidden
        if self.absent == [Topic.cases]:
            warnings.append(self._how_to_get_cases())
        if hidden and self.absent in ([], [Topic.cases]):  # a login that may only send readings need not know
            warnings.append(
                f"this login may not see the configuration of {', '.join(map(self.name, hidden))}, so append time, "
                "compaction and the size of messages are not checked; give it the right DescribeConfigs"
            )
        if self.partitions != self.settings.partitions:
            warnings.append(
                f"{self.name(Topic.readings)} has {counted(self.partitions, 'partition')}, but kafka.partitions is "
                f"{self.settings.partitions}. The topic's number holds, and is the most scorers that can share the "
                "work. Set kafka.partitions to it, or move to a new kafka.prefix to change it"
            )
        return warnings

    @property
    def absent(self) -> list[Topic]:
        """The topics that do not exist, or that this login may not see."""
        return [topic for topic in Topic if topic not in self._watch.prepared.ids]

    def require(self, *topics: Topic) -> None:
        """Raise unless these topics exist, and this login may see them."""
        if Topic.cases in topics and self.absent == [Topic.cases]:
            raise StreamAdError(self._how_to_get_cases())
        if names := [self.name(topic) for topic in topics if topic in self.absent]:
            raise StreamAdError(
                f"Kafka at {self.settings.brokers} has no topic {', '.join(names)} that this login may use; "
                "is kafka.prefix right?"
            )

    def _how_to_get_cases(self) -> str:
        return (
            f"Kafka has no topic {self.name(Topic.cases)} that this login may use, so there can be no cases. Create it "
            f"with {counted(self.partitions, 'partition')} and cleanup.policy=compact, and let the scorers and the "
            "console read and write it. Everything else works without it"
        )

    def open_transactional(self) -> KafkaSender:
        """A sender that is ready for transactions, which shows that this login may use them. Abandon it after use."""
        return self._library.sender.for_transactions(self)

    def send(self, messages: Sequence[Message], timeout_s: float = 10) -> None:
        if not messages:
            return
        if self._senders_topic_ids != self._watch.prepared.ids:
            self._senders_topic_ids = self._watch.prepared.ids
            self._abandon_idle_senders()  # they remember the leaders and sequence numbers of a former topic
        try:
            sender = self._idle_senders.pop()
        except IndexError:
            sender = self._library.sender(self, transactional_id=None)
        with sender.abandoned_on_error():
            sender.deliver(messages, timeout_s)
        self._idle_senders.append(sender)

    def _abandon_idle_senders(self) -> None:
        with suppress(IndexError):  # other threads may take some meanwhile
            while True:
                self._idle_senders.pop().abandon()

    def topic_ids(self) -> dict[Topic, str]:
        return self._watch.mend(self._admin)

    @property
    def seen_topic_ids(self) -> dict[Topic, str]:
        return self._watch.ids

    def ask_topic_ids(self, topics: Collection[Topic]) -> dict[Topic, str]:
        return self._watch.look(self._admin, topics)

    def fitted(self, messages: Sequence[Message]) -> Sequence[Message]:
        return fit_dead_letters(messages, self._watch.prepared.shortfalls)

    def end_hanging_transactions(self, partitions: Iterable[int]) -> None:
        self._admin.end_hanging_transactions(partitions, self._watch.prepared.ids)  # `cases` may not exist yet

    def await_markers(self, transactional_id: str, partitions: Iterable[Partition]) -> bool:
        return self._admin.await_markers(transactional_id, partitions)

    def starts(self, topic: Topic, since_ms: int = 0) -> dict[Partition, int]:
        if since_ms <= 0:
            return self._admin.first_offsets(topic)
        ends = self.ends(topic)
        return ends | self._admin.offsets_since(topic, since_ms)

    def ends(self, topic: Topic) -> dict[Partition, int]:
        return self._admin.end_offsets(topic)

    def read(self, offsets: Mapping[Partition, int]) -> Reader:
        self._watch.start()
        return KafkaReader(self, offsets, self._library.reader)

    def consume(self, group: str, topics: Sequence[Topic], *, paused: bool = False) -> Consumer:
        self._watch.start()
        return self._library.member(self, group, topics, paused)

    def close(self) -> None:
        self._watch.finish()
        self._abandon_idle_senders()
        self._admin.close()
