"""Sending with kafka-python."""

import time
from collections.abc import Iterable
from contextlib import AbstractContextManager, suppress
from typing import Any

from kafka import KafkaProducer, errors

from stream_ad.broker.kafka.cluster import REQUEST_S, KafkaCluster
from stream_ad.broker.kafka.python import clients, internals
from stream_ad.broker.kafka.sender import AddressedMessage, KafkaSender

_ABORT_S = 1


class KafkaPythonSender(KafkaSender):
    """One of kafka-python's producers."""

    def __init__(self, cluster: KafkaCluster, transactional_id: str | None) -> None:
        super().__init__(cluster, transactional_id)
        self._client = clients.open_client(
            KafkaProducer,
            self._settings,
            max_request_size=cluster.largest_bytes,
            batch_size=32_768,
            linger_ms=200,  # every delivery ends with a flush
            allow_auto_create_topics=False,
            metrics_enabled=False,
            transactional_id=transactional_id,
            transaction_timeout_ms=int(self._settings.session_timeout_s * 1000),
            max_block_ms=1000 * (REQUEST_S if self._transactional else clients.CONNECT_S),
        )

    @property
    def interrupted(self) -> bool:
        return internals.connection_has_broken(self._client)

    def abandon(self) -> None:
        if self._transactional and not self.interrupted:
            with suppress(errors.KafkaError, OSError):
                self._await(internals.start_abort(self._client), time.monotonic() + _ABORT_S)
        internals.close_without_sending(self._client)

    def _explained(self, doing: str) -> AbstractContextManager[None]:
        return clients.explained(self._settings, doing)

    def _init_transactions(self) -> None:
        self._client.init_transactions()

    def _begin_transaction(self) -> None:
        self._client.begin_transaction()

    def _deliver(self, messages: Iterable[AddressedMessage], deadline: float) -> None:
        try:
            sent = [self._client.send(topic, value, key, partition=number) for topic, number, key, value in messages]
        except ValueError as error:  # a topic that was created again, and does not have all its partitions yet
            raise errors.UnknownTopicOrPartitionError(error) from error
        self._await(self._flushed_within, deadline)
        for future in sent:
            future.get(REQUEST_S)

    def _flushed_within(self, wait_s: float) -> bool:
        try:
            self._client.flush(wait_s)
        except errors.KafkaTimeoutError:
            return False
        return True

    def _commit_transaction(self, offsets: Any, membership: Any, deadline: float) -> None:
        self._await(internals.start_sending_offsets(self._client, offsets, membership), deadline)
        self._await(internals.start_commit(self._client), deadline)
