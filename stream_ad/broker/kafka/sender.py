"""Sending to Kafka, with or without transactions, whichever client library does it."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any, Self
from uuid import uuid4

from stream_ad.broker.interface import BrokerError, Message, Partition
from stream_ad.broker.kafka.cluster import KafkaCluster

AddressedMessage = tuple[str, int, bytes | None, bytes | None]  # the topic's name in Kafka, partition, key, value

_CHECK_CONNECTION_S = 0.25


class KafkaSender(ABC):
    """One Kafka producer, whose every call has a deadline. After any error it must be abandoned."""

    def __init__(self, cluster: KafkaCluster, transactional_id: str | None) -> None:
        self._cluster = cluster
        self._settings = cluster.settings
        self._transactional_id = transactional_id
        self._last_written: set[Partition] | None = None  # by its last transaction, once it has committed one

    @classmethod
    def for_transactions(cls, cluster: KafkaCluster) -> Self:
        """A sender that can `transact`. Its id is unique, because the group's generation fences a former owner."""
        sender = cls(cluster, f"{cluster.settings.prefix}.{uuid4().hex}")
        with sender.abandoned_on_error():
            sender.start_transactions()
        return sender

    @property
    @abstractmethod
    def interrupted(self) -> bool:
        """Whether one of its connections has broken."""

    @property
    def _transactional(self) -> bool:
        return self._transactional_id is not None

    @abstractmethod
    def abandon(self) -> None:
        """Drop what is queued. An open transaction is aborted if that is quick, because it holds up readers."""

    @contextmanager
    def abandoned_on_error(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            self.abandon()
            raise

    def start_transactions(self) -> None:
        with self._explained("start transactions"):
            self._init_transactions()

    def deliver(self, messages: Sequence[Message], timeout_s: float) -> None:
        """Send the messages, and raise unless all are acknowledged in time."""
        with self._explained("take the records"):
            self._deliver(self._addressed(messages), time.monotonic() + timeout_s)

    def may_transact_again(self) -> bool:
        """Whether its next transaction could be aborted without undoing a part of the last (see `python.markers`)."""
        if self.interrupted:
            return False
        if self._transactional_id is None or self._last_written is None:
            return True
        try:
            return self._cluster.await_markers(self._transactional_id, self._last_written)
        except BrokerError:  # as when a partition has no leader, which is just when Kafka skips its marker
            return False

    def transact(self, messages: Sequence[Message], offsets: Any, membership: Callable[[], Any]) -> None:
        """Send the messages and commit a group's offsets, all or nothing.

        `offsets` and the result of `membership` are in the client library's own form.
        """
        deadline = time.monotonic() + self._settings.session_timeout_s
        with self._explained("commit a transaction"):
            self._begin_transaction()
            self._deliver(self._addressed(messages), deadline)
            self._commit_transaction(offsets, membership(), deadline)
        self._last_written = set(map(self._cluster.destination, messages))

    def _addressed(self, messages: Sequence[Message]) -> Iterable[AddressedMessage]:
        for message in self._cluster.fitted(messages):
            topic, partition = self._cluster.destination(message)
            yield self._cluster.name(topic), partition, message.key, message.value

    def _await(self, done_within: Callable[[float], object], deadline: float) -> None:
        """Wait in short spells, so that a transaction fails as soon as a connection breaks.

        `done_within` waits for at most the given seconds, and tells whether the work is done.
        """
        while not done_within(min(seconds_until(deadline), _CHECK_CONNECTION_S)):
            if self._transactional and self.interrupted:
                raise ConnectionError("the connection broke")
            if time.monotonic() >= deadline:
                raise TimeoutError("no answer in time")

    @abstractmethod
    def _explained(self, doing: str) -> AbstractContextManager[None]:
        """A context that turns the library's errors into ours."""

    @abstractmethod
    def _init_transactions(self) -> None: ...

    @abstractmethod
    def _begin_transaction(self) -> None: ...

    @abstractmethod
    def _deliver(self, messages: Iterable[AddressedMessage], deadline: float) -> None:
        """Send the messages, and wait until all are acknowledged."""

    @abstractmethod
    def _commit_transaction(self, offsets: Any, membership: Any, deadline: float) -> None:
        """Add the offsets to the open transaction, and commit it."""


def seconds_until(deadline: float) -> float:
    """The time that is left on the monotonic clock, as a time-out of at least a millisecond."""
    return max(deadline - time.monotonic(), 0.001)
