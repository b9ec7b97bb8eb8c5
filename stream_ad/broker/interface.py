"""What the services need from a log. Readers never see a record whose transaction has not been committed."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple, Self

from kafka.partitioner import murmur2

from stream_ad.broker.topics import Topic
from stream_ad.errors import StreamAdError


class BrokerError(StreamAdError):
    """Try later: the broker is out of reach, or the group has moved on. What was asked may or may not have happened.

    What can never succeed, such as a wrong password, is a plain `StreamAdError`.
    """


class TopicChanged(BrokerError):
    """A topic has been deleted since this consumer joined its group, so its offsets mean nothing. Join again."""


class Partition(NamedTuple):
    """One partition of one topic."""

    topic: Topic
    number: int


class Message(NamedTuple):
    """A record to be appended."""

    topic: Topic
    key: bytes | None
    value: bytes | None  # None deletes the key from a compacted topic
    partition: int | None = None  # if unset, the key's own


class Record(NamedTuple):
    """A record as it was read. Offsets rise within a partition, with gaps."""

    offset: int
    time_ms: int  # when the broker appended it
    key: bytes | None
    value: bytes | None


class Closing(ABC):
    """Something that holds connections, and that a `with` block closes."""

    @abstractmethod
    def close(self) -> None:
        """Never raises, and returns within seconds even if the broker is down."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Source(Closing):
    """Something to poll, from one thread."""

    lost: int = 0
    """How many offsets retention deleted before they were read. Each such loss is also logged as an error."""

    @abstractmethod
    def poll(self, timeout_s: float, max_records: int = 5000) -> dict[Partition, list[Record]]:
        """The next records, waiting up to `timeout_s` for the first. An outage gives none, and mends by itself."""


class Reader(Source):
    """Reads given partitions for itself, with no group and no commits.

    If a topic is deleted and created again, it goes on from the start of the new one.
    """

    @property
    @abstractmethod
    def caught_up(self) -> bool:
        """Polls have returned all that the partitions held when the reader was opened."""


class Consumer(Source):
    """A member of a group, which shares the partitions and remembers committed offsets.

    Poll often, with partitions paused if need be: a member may be dropped after four session time-outs without
    one. Partitions change hands only during a poll.

    Once any of the topics is deleted, polls raise `TopicChanged`. None returns records of a topic that replaced it.
    """

    topic_ids: Mapping[Topic, str]
    """As `Broker.topic_ids` gave them when it joined. All its offsets are offsets in these topics."""

    @abstractmethod
    def assignment(self) -> dict[Partition, int] | None:
        """The partitions owned as of the last poll, each with its tenure.

        A tenure is an id that changes whenever the partition is assigned anew. The result is None while the group is
        rebalancing: poll again at once, and commit nothing.
        """

    @abstractmethod
    def committed(self, partition: Partition, timeout_s: float = 10) -> int | None:
        """The group's next offset, if it has one. A former owner's open transaction makes it wait, or time out."""

    @abstractmethod
    def seek(self, partition: Partition, offset: int) -> None:
        """Make `offset` the next to be polled from an owned partition."""

    @abstractmethod
    def pause(self, partitions: Iterable[Partition]) -> None:
        """Leave these partitions out of polls until they are resumed."""

    @abstractmethod
    def resume(self, partitions: Iterable[Partition]) -> None: ...

    @abstractmethod
    def lag(self, partition: Partition) -> int:
        """Offsets between the last poll and the end of the partition, as last heard from the broker."""

    @abstractmethod
    def commit(self, offsets: Mapping[Partition, int]) -> None:
        """Record the next offset to read in each partition. After a `BrokerError`, go on polling."""

    @abstractmethod
    def transact(self, messages: Sequence[Message], offsets: Mapping[Partition, int]) -> None:
        """Append `messages` and commit `offsets`, all or nothing, and only if this member still owns those partitions.

        After a `BrokerError`, close this consumer; `committed` tells its successor which it was.
        """


class Broker(Closing):
    """A connection to the log, whose topics exist. Threads may share it."""

    partitions: int
    """How many partitions each topic has."""

    def partition_of(self, key: bytes) -> int:
        """The partition that Kafka's Java client would choose for this key."""
        return _key_hash(key) % self.partitions

    def destination(self, message: Message) -> Partition:
        """The partition that a message goes to: the one that it names, or else that of its key."""
        partition = self.partition_of(message.key or b"") if message.partition is None else message.partition
        return Partition(message.topic, partition)

    @abstractmethod
    def send(self, messages: Sequence[Message], timeout_s: float = 10) -> None:
        """Append `messages` in order, and return once all are safe. Nothing stays queued after a `BrokerError`."""

    @abstractmethod
    def topic_ids(self) -> dict[Topic, str]:
        """Each topic's id, which changes when it is deleted and created again, and is empty if the log keeps none.

        A topic that is gone or new is first set up as the others are.
        """

    @property
    def seen_topic_ids(self) -> dict[Topic, str]:
        """The ids as they were last seen, without those of topics that were gone. It neither waits nor fails."""
        return self.topic_ids()

    def require(self, *topics: Topic) -> None:
        """Raise unless these topics exist, and this login may see them. Only Kafka can lack one."""

    def end_hanging_transactions(self, partitions: Iterable[int]) -> None:
        """End the transactions that the log has decided, but left open in these partitions of any topic."""

    @abstractmethod
    def starts(self, topic: Topic, since_ms: int = 0) -> dict[Partition, int]:
        """In each partition, the first offset appended at or after `since_ms`; the end if there is none."""

    @abstractmethod
    def ends(self, topic: Topic) -> dict[Partition, int]:
        """In each partition, the offset that the next record will get."""

    @abstractmethod
    def read(self, offsets: Mapping[Partition, int]) -> Reader:
        """Follow partitions from these offsets, as in `read(starts(Topic.alarms) | ends(Topic.scores))`."""

    @abstractmethod
    def consume(self, group: str, topics: Sequence[Topic], *, paused: bool = False) -> Consumer:
        """Join a group. A partition is read from its committed offset, or else from its start.

        With `paused`, each newly assigned partition is paused instead, until the caller seeks and resumes it.
        """


@lru_cache(maxsize=65_536)
def _key_hash(key: bytes) -> int:
    return int(murmur2(key)) & 0x7FFFFFFF
