"""Every use that we make of kafka-python beyond its public interface, each with its reason.

That covers private attributes, modules that the library does not export, subclasses of its inner classes, raw protocol
requests, and shapes that it does not document. No other file may do any of these.
`tests/broker/test_internals.py` enforces that, and fails when a release of the library changes what is used here.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from types import SimpleNamespace
from typing import Any

from kafka import errors
from kafka.consumer.fetcher import Fetcher
from kafka.coordinator.assignors.cooperative_sticky import CooperativeStickyAssignor
from kafka.net.compat import KafkaNetClient
from kafka.net.manager import KafkaConnectionManager
from kafka.net.sasl.oauth import AbstractTokenProvider
from kafka.net.selector import NetworkSelector
from kafka.structs import MemberState

from stream_ad.broker.interface import Record
from stream_ad.broker.kafka.python.records import parse_records
from stream_ad.broker.kafka.tokens import Tokens
from stream_ad.errors import StreamAdError

# Connecting


class NotConnected(Exception):
    """A client could not be opened. `cause` is the error of its first connection, or None if that got no answer."""

    def __init__(self, cause: Exception | None) -> None:
        super().__init__(cause)
        self.cause = cause


def connect(client_class: Callable[..., Any], options: dict[str, Any]) -> Any:
    """Open a consumer, producer or admin client whose connections are watched, or raise `NotConnected`."""
    networks = []  # kept here, because a constructor that fails leaves its thread and sockets behind

    def open_network(**config: Any) -> Any:
        selector = NetworkSelector(**config)
        connections = _WatchedConnections(selector, **config)
        # The library overlooks its own option, and so would have the broker create a deleted topic with its defaults.
        connections.cluster.config["allow_auto_create_topics"] = False
        networks.append(KafkaNetClient(selector, connections, **config))
        return networks[0]

    try:
        return client_class(kafka_client=open_network, **options)
    except errors.KafkaError as error:
        cause = networks[0]._manager.connect_error
        networks[0].close()
        raise NotConnected(cause) from error


class _WatchedConnections(KafkaConnectionManager):  # type: ignore[misc]
    """Remembers why connecting failed, and whether a connection has broken since.

    The library itself retries even a wrong password, and then raises only a time-out.
    """

    connect_error: Exception | None = None
    broken = False

    def get_connection(self, node_id: Any, *arguments: Any, **options: Any) -> Any:
        if self.bootstrapped:
            is_new = node_id not in self._conns
            connection = super().get_connection(node_id, *arguments, **options)
            if is_new:
                connection.close_future.add_both(self._note_break)
            return connection
        if isinstance(self.connect_error, errors.SaslAuthenticationFailedError):
            raise self.connect_error
        connection = super().get_connection(node_id, *arguments, **options)
        connection.close_future.add_errback(self._note_connect_error)
        return connection

    def _note_break(self, _: object) -> None:
        self.broken = True

    def _note_connect_error(self, error: Exception) -> None:
        """Keep the first error, because the last attempt is merely cut short. A refused login outranks it."""
        if self.connect_error is None or isinstance(error, errors.SaslAuthenticationFailedError):
            self.connect_error = error

    async def _build_transport(self, *arguments: Any, **options: Any) -> Any:
        """Keep bytes that arrive with the end of a connection, as a refused login's do. The library drops them."""
        transport = await super()._build_transport(*arguments, **options)
        receive = transport._sock_recv

        def receive_bytes_before_error() -> tuple[bytes, Exception | None]:
            received, error = receive()
            return received, None if received else error  # the next read meets the end again

        transport._sock_recv = receive_bytes_before_error
        return transport


class TokenProvider(AbstractTokenProvider):  # type: ignore[misc]
    """Gives our tokens to the library, which asks for a subclass of one that it does not export."""

    def __init__(self, tokens: Tokens, extensions: Mapping[str, str]) -> None:
        self._tokens = tokens
        self._extensions = dict(extensions)

    def token(self) -> str:
        try:
            return self._tokens.current()[0]
        except StreamAdError as error:  # on the client's own thread, which tries again after errors of its own kind
            raise errors.KafkaConnectionError(str(error)) from error

    def extensions(self) -> dict[str, str]:
        return self._extensions


# Producing. The library's own calls for transactions wait for ever, so these start one and leave the waiting to us.

WaitFor = Callable[[float], bool]
"""Waits for a request for at most the given seconds, tells whether it is done, and raises if it failed."""


def start_sending_offsets(producer: Any, offsets: Any, membership: Any) -> WaitFor:
    request = producer._transaction_manager.send_offsets_to_transaction(offsets, membership)
    return _dispatch(producer, request)


def start_commit(producer: Any) -> WaitFor:
    return _dispatch(producer, producer._transaction_manager.begin_commit())


def start_abort(producer: Any) -> WaitFor:
    return _dispatch(producer, producer._transaction_manager.begin_abort())


def _dispatch(producer: Any, request: Any) -> WaitFor:
    producer._sender.wakeup()
    return lambda wait_s: bool(request.wait(wait_s * 1000))


def connection_has_broken(producer: Any) -> bool:
    """Whether any connection of a producer from `connect` has ended since it was opened."""
    return bool(producer._sender._client._manager.broken)


def close_without_sending(producer: Any) -> None:
    """Close a producer at once. Its own `close` would leave unsent records to be delivered later."""
    producer._sender.force_close()
    producer._closed = True
    producer._unregister_cleanup()


# Fetching


def fetch_our_records(consumer: Any) -> None:
    """Make a consumer's polls return our `Record`s, which take a fraction of the time of the library's own.

    The consumer must be one that reads committed records only.
    """
    consumer._fetcher.PartitionRecords = _FetchedRecords


class _FetchedRecords(Fetcher.PartitionRecords):  # type: ignore[misc]
    """One partition's share of a fetch."""

    def _unpack_records(self, partition: Any, batches: Any, *_: object) -> Iterator[Record]:
        self.bytes_read = batches.size_in_bytes()
        for batch in batches:
            if batch.magic != 2 or not batch.validate_crc():
                raise errors.CorruptRecordError(f"a batch of {partition} is damaged, or older than Kafka 0.11")
            self.leader_epoch = batch.leader_epoch
            self._consume_aborted_transactions_up_to(batch.last_offset)
            if self._contains_abort_marker(batch):
                self.aborted_producer_ids.discard(batch.producer_id)
            elif not batch.is_control_batch and not self._is_batch_aborted(batch):
                for record in unpack_batch(batch):
                    self.next_fetch_offset = record.offset + 1
                    yield record
            self.next_fetch_offset = batch.next_offset
        self.drain()


def unpack_batch(batch: Any) -> list[Record]:
    """The records in one of the library's record batches."""
    if not batch.timestamp_type:  # written before the topic took the broker's clock, so each has a time of its own
        return [Record(record.offset, record.timestamp, record.key, record.value) for record in batch]
    batch._maybe_uncompress()
    return parse_records(
        bytes(batch._buffer),
        start=batch._pos,
        count=batch.records_count,
        base_offset=batch.base_offset,
        time_ms=batch.max_timestamp,
    )


def partitions_without_offset(error: errors.NoOffsetForPartitionError) -> list[Any]:
    """The partitions for which a poll found no committed offset."""
    return list(error.args[0])


def offsets_out_of_range(error: errors.OffsetOutOfRangeError) -> dict[Any, int]:
    """By partition, the offset that a poll asked for and the broker does not have."""
    return dict(error.args[0])


# Groups


class KnownPartitionsAssignor(CooperativeStickyAssignor):  # type: ignore[misc]
    """Shares out the partitions that are known to exist.

    The library's own uses the client's metadata, and a leader that has none yet assigns nothing, at times for good.
    """

    def __init__(self, topic_names: Sequence[str], partitions: int) -> None:
        super().__init__()
        self._known = SimpleNamespace(topics=lambda: topic_names, partitions_for_topic=lambda _: range(partitions))

    def assign(self, _: Any, members: Any) -> Any:
        return super().assign(self._known, members)


def set_rebalance_timeout(consumer: Any, timeout_ms: int) -> None:
    """Shorten the time allowed for a rebalance alone. The public option also sets the time allowed between polls."""
    consumer._coordinator.config["max_poll_interval_ms"] = timeout_ms


def is_stable(membership: Any) -> bool:
    """Whether a consumer's `group_metadata()` is that of a member that has joined, with no rebalance under way."""
    return bool(membership.state == MemberState.STABLE)


def request_rejoin(consumer: Any) -> None:
    """Make the next poll join the group.

    The library discards a join that completes between two polls. If new metadata had caused that join, it would
    neither join again nor send heartbeats.
    """
    consumer._coordinator.request_rejoin()


def forget_committed_offsets(consumer: Any) -> None:
    """Drop the answers to calls of `committed` that timed out. The library would give them to a later call."""
    consumer._coordinator._offset_fetch_futures.clear()


# Administration


def write_transaction_marker(admin: Any, spec: Any, *, commit: bool) -> None:
    """End in one partition the transaction that an `AbortTransactionSpec` names. The library can only abort it."""
    request = admin._abort_transaction_request(spec)
    request.markers[0].transaction_result = commit

    async def send_to_leader() -> None:
        (leader,) = await admin._async_get_leader_for_partitions([spec.topic_partition])
        response = await admin._manager.send(request, node_id=leader)
        admin._abort_transaction_process_response(response, spec)

    admin._manager.run(send_to_leader)
