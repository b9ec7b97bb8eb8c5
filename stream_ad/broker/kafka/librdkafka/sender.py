"""Sending with librdkafka."""

import threading
from collections.abc import Iterable
from concurrent.futures import wait
from contextlib import AbstractContextManager, suppress
from functools import partial
from typing import Any

from confluent_kafka import KafkaException, Producer

from stream_ad.broker.kafka.cluster import REQUEST_S, KafkaCluster
from stream_ad.broker.kafka.librdkafka.clients import connection_options, explained, in_background
from stream_ad.broker.kafka.sender import AddressedMessage, KafkaSender, seconds_until


class LibrdkafkaSender(KafkaSender):
    """One of librdkafka's producers."""

    def __init__(self, cluster: KafkaCluster, transactional_id: str | None) -> None:
        super().__init__(cluster, transactional_id)
        self._broken = broken = threading.Event()  # a callback that referred to `self` would keep the client alive
        options = {
            "enable.idempotence": True,
            "message.max.bytes": cluster.largest_bytes,
            "queue.buffering.max.messages": 0,  # no limit but the caller's
            "linger.ms": 200,  # every delivery ends with a flush
            "error_cb": lambda _: broken.set(),
        }
        if transactional_id is not None:
            options["transactional.id"] = transactional_id
            options["transaction.timeout.ms"] = int(self._settings.session_timeout_s * 1000)
        with self._explained("be reached"):
            self._client: Any = Producer(connection_options(self._settings) | options)

    @property
    def interrupted(self) -> bool:
        self._client.poll(0)
        return self._broken.is_set()

    def abandon(self) -> None:
        with suppress(KafkaException):
            self._client.purge(blocking=False)
            if self._transactional and not self.interrupted:
                self._client.abort_transaction(1)
        self._client = None

    def _explained(self, doing: str) -> AbstractContextManager[None]:
        return explained(self._settings, doing)

    def _init_transactions(self) -> None:
        self._client.list_topics(timeout=REQUEST_S)  # unconnected, it would wait half a second to ask for its id
        self._client.init_transactions(REQUEST_S)

    def _begin_transaction(self) -> None:
        self._client.begin_transaction()

    def _deliver(self, messages: Iterable[AddressedMessage], deadline: float) -> None:
        failures: list[Any] = []

        def note_failure(error: Any, _: object) -> None:
            if error:
                failures.append(error)

        for topic, partition, key, value in messages:
            self._client.produce(topic, value, key, partition, note_failure)
        self._await(lambda wait_s: not self._client.flush(wait_s), deadline)
        if failures:
            raise KafkaException(failures[0])

    def _commit_transaction(self, offsets: Any, membership: Any, deadline: float) -> None:
        # This call overlooks its time-out while it waits for a coordinator that the library has forgotten.
        send_offsets = partial(self._client.send_offsets_to_transaction, offsets, membership, seconds_until(deadline))
        sent = in_background(send_offsets)
        self._await(lambda wait_s: wait([sent], wait_s).done, deadline)
        sent.result()
        self._await(self._committed_within, deadline)

    def _committed_within(self, wait_s: float) -> bool:
        """A commit that timed out goes on in the background, and is taken up by asking for it again."""
        try:
            self._client.commit_transaction(wait_s)
        except KafkaException as error:
            if error.args[0].retriable():
                return False
            raise
        return True
