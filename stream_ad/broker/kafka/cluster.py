"""What every Kafka client needs to know about the cluster, and how its failures are worded."""

from abc import abstractmethod
from collections.abc import Collection, Iterable, Sequence

from stream_ad.broker.interface import Broker, BrokerError, Message, Partition
from stream_ad.broker.topics import Topic
from stream_ad.errors import StreamAdError
from stream_ad.settings import Settings
from stream_ad.settings.service import KafkaSettings

REQUEST_S = 15  # the longest wait for the answer to one request

_ENVELOPE_BYTES = 50_000
_CAUSE_CHARACTERS = 300


class KafkaCluster(Broker):
    """The part of `KafkaBroker` that its senders, readers and group members use: settings, names and size limits."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings.kafka
        self.reading_bytes = settings.limits.message_bytes
        self.largest_reading_bytes = self.reading_bytes + _ENVELOPE_BYTES
        self.largest_bytes = 2 * max(self.largest_reading_bytes, 1_000_000)  # a dead letter holds a reading in base64

    def name(self, topic: Topic) -> str:
        """The topic's name in Kafka."""
        return f"{self.settings.prefix}.{topic}"

    def ends_of(self, partitions: Collection[Partition]) -> dict[Partition, int]:
        """The offset that the next record will get in each of these partitions, which may be of several topics."""
        ends: dict[Partition, int] = {}
        for topic in {partition.topic for partition in partitions}:
            ends |= self.ends(topic)
        return {partition: ends[partition] for partition in partitions}

    @abstractmethod
    def ask_topic_ids(self, topics: Collection[Topic]) -> dict[Topic, str]:
        """The ids that these topics have now. One that is gone is left out."""

    @abstractmethod
    def fitted(self, messages: Sequence[Message]) -> Sequence[Message]:
        """The messages, with each dead letter cut to the size that the cluster allows its topic."""

    @abstractmethod
    def await_markers(self, transactional_id: str, partitions: Iterable[Partition]) -> bool:
        """Whether a sender's last transaction is marked in these partitions and among its offsets, within a moment.

        Where the cluster cannot be asked, for its age or for lack of rights, it is taken to be.
        """


def kafka_error(settings: KafkaSettings, doing: str, cause: object, *, final: bool) -> StreamAdError:
    """The error to raise for a client library's. It is a `BrokerError`, worth another try, unless it is `final`."""
    message = f"Kafka at {settings.brokers} could not {doing}: {one_line(cause)}"
    return StreamAdError(message) if final else BrokerError(message)


def one_line(cause: object) -> str:
    """A client library's account of an error, shortened to fit in a message of ours."""
    text = str(cause).removeprefix("KafkaConnectionError: ")
    return " ".join(text.split())[:_CAUSE_CHARACTERS]
