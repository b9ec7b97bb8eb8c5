"""kafka-python's internals are used in one file only, and the installed release has them as that file expects.

If a new release fails here, read what it changed and adapt `internals.py`, before adapting these tables.
"""

import ast
import importlib
import inspect
import re
import socket
from pathlib import Path
from types import SimpleNamespace

import pytest
from kafka import ConsumerGroupMetadata, KafkaAdminClient, KafkaConsumer, KafkaProducer, TopicPartition, errors
from kafka.admin import AbortTransactionSpec
from kafka.consumer.fetcher import Fetcher
from kafka.consumer.subscription_state import SubscriptionState
from kafka.coordinator.assignors.cooperative_sticky import CooperativeStickyAssignor
from kafka.coordinator.base import BaseCoordinator
from kafka.coordinator.consumer import ConsumerCoordinator
from kafka.future import Future
from kafka.net.compat import KafkaNetClient
from kafka.net.connection import KafkaConnection
from kafka.net.manager import KafkaConnectionManager
from kafka.net.sasl.oauth import AbstractTokenProvider
from kafka.net.selector import NetworkSelector
from kafka.net.transport import KafkaSSLTransport, KafkaTCPTransport
from kafka.producer.sender import Sender
from kafka.producer.transaction_manager import TransactionalRequestResult, TransactionManager
from kafka.record.default_records import DefaultRecordBatch, DefaultRecordBatchBuilder
from kafka.record.memory_records import MemoryRecords

from stream_ad.broker.kafka.python import internals

ROOT = Path(__file__).parents[2]
INTERNALS = Path(internals.__file__)
PARTITION = TopicPartition("readings", 0)

# What we call or override, with its parameters.
SIGNATURES = {
    NetworkSelector.__init__: "(self, **configs)",
    KafkaNetClient.__init__: "(self, net=None, manager=None, **configs)",
    KafkaNetClient.close: "(self, node_id=None)",
    KafkaConnectionManager.__init__: "(self, net, **configs)",
    KafkaConnectionManager.bootstrapped.fget: "(self)",
    KafkaConnectionManager.get_connection: (
        "(self, node_id, timeout_ms=None, pop_on_close=True, refresh_metadata_on_err=True, "
        "reset_backoff_on_connect=True)"
    ),
    KafkaConnectionManager._build_transport: "async (self, node, timeout_at=None)",
    KafkaConnectionManager.run: "(self, coro, *args)",
    KafkaConnectionManager.send: "(self, request, node_id=None, request_timeout_ms=None)",
    KafkaConnection.close_future.fget: "(self)",
    Future.add_both: "(self, f, *args, **kwargs)",
    Future.add_errback: "(self, f, *args, **kwargs)",
    KafkaTCPTransport._sock_recv: "(self)",
    KafkaSSLTransport._sock_recv: "(self)",
    AbstractTokenProvider.token: "(self)",
    AbstractTokenProvider.extensions: "(self)",
    KafkaProducer._unregister_cleanup: "(self)",
    Sender.wakeup: "(self)",
    Sender.force_close: "(self)",
    TransactionManager.send_offsets_to_transaction: "(self, offsets, group_metadata)",
    TransactionManager.begin_commit: "(self)",
    TransactionManager.begin_abort: "(self)",
    TransactionalRequestResult.wait: "(self, timeout_ms=None)",
    Fetcher.PartitionRecords._unpack_records: "(self, tp, records, key_deserializer, value_deserializer)",
    Fetcher.PartitionRecords._consume_aborted_transactions_up_to: "(self, offset)",
    Fetcher.PartitionRecords._contains_abort_marker: "(self, batch)",
    Fetcher.PartitionRecords._is_batch_aborted: "(self, batch)",
    Fetcher.PartitionRecords.drain: "(self)",
    DefaultRecordBatch._maybe_uncompress: "(self)",
    CooperativeStickyAssignor.__init__: "(self)",
    CooperativeStickyAssignor.assign: "(self, cluster, members)",
    ConsumerCoordinator.request_rejoin: "(self)",
    KafkaAdminClient._abort_transaction_request: "(spec)",
    KafkaAdminClient._abort_transaction_process_response: "(response, spec)",
    KafkaAdminClient._async_get_leader_for_partitions: "async (self, partitions)",
}

# Code of the library's that we depend on. Most sets or reads an attribute, which only a connected client would have.
CODE = {
    KafkaAdminClient.__init__: ["self.config['kafka_client'](", "self._manager = self._client._manager"],
    KafkaAdminClient._async_get_leader_for_partitions: ["return leader2partitions"],
    KafkaConsumer.__init__: [
        "self.config['kafka_client'](",
        "self._fetcher = Fetcher(",
        "self._coordinator = ConsumerCoordinator(",
    ],
    KafkaProducer.__init__: [
        "self.config['kafka_client'](",
        "self._transaction_manager = TransactionManager(",
        "self._sender = Sender(client,",
    ],
    KafkaProducer.close: ["or self._closed:"],
    Sender.__init__: ["self._client = client"],
    KafkaNetClient.__init__: ["self._manager = KafkaConnectionManager(self._net, **configs) if manager is None else"],
    KafkaConnectionManager.get_connection: ["self._conns[node_id] = conn"],
    KafkaConnectionManager._connect: ["await self._build_transport("],
    KafkaTCPTransport._read_from_sock: ["recvd_data, err = self._sock_recv()"],
    TransactionManager.send_offsets_to_transaction: ["return handler.result"],
    TransactionManager.begin_commit: ["return self._begin_completing_transaction(True)"],
    TransactionManager.begin_abort: ["return self._begin_completing_transaction(False)"],
    TransactionManager._begin_completing_transaction: ["return handler.result"],
    Fetcher: [
        "records = MemoryRecords(",
        "self.PartitionRecords(fetch_offset, tp, records,",
        "raise Errors.OffsetOutOfRangeError({tp: fetch_offset})",
    ],
    SubscriptionState: ["raise Errors.NoOffsetForPartitionError(partitions_with_no_offsets)"],
    DefaultRecordBatch.__init__: ["self._buffer = bytearray(buffer)", "self._pos = self.HEADER_STRUCT.size"],
    ConsumerCoordinator: ["future = self._offset_fetch_futures[future_key]"],
    # The heartbeat, which judges the time between polls, has a copy of the configuration; the join reads the original.
    BaseCoordinator: ["Heartbeat(**self.config)", "rebalance_timeout_ms=self.config['max_poll_interval_ms']"],
}

SUBCLASSES = {
    internals.TokenProvider: {"token", "extensions"},
    internals._WatchedConnections: {"get_connection", "_build_transport"},
    internals._FetchedRecords: {"_unpack_records"},
    internals.KnownPartitionsAssignor: {"assign"},
}


def name_of(each):
    return each.__qualname__


def is_private(name):
    """Constants such as `KafkaError._AUTHENTICATION` are public in librdkafka."""
    return name.startswith("_") and not name.endswith("__") and not name.isupper()


@pytest.mark.parametrize("function", SIGNATURES, ids=name_of)
def test_a_signature_is_unchanged(function):
    kind = "async " if inspect.iscoroutinefunction(function) else ""
    assert f"{kind}{inspect.signature(function)}" == SIGNATURES[function]


@pytest.mark.parametrize("owner", CODE, ids=name_of)
def test_code_that_we_depend_on_is_still_there(owner):
    source = inspect.getsource(owner)
    assert [line for line in CODE[owner] if line not in source] == []


def own_names(subclass):
    """The methods and attributes that one of our subclasses defines."""
    assigned = (
        re.findall(r"self\.(\w+) = ", inspect.getsource(subclass.__init__)) if "__init__" in vars(subclass) else []
    )
    return {name for name in [*vars(subclass), *assigned] if not name.startswith(("__", "_abc"))}


@pytest.mark.parametrize("subclass", SUBCLASSES, ids=name_of)
def test_a_subclass_overrides_only_what_it_means_to(subclass):
    source = "".join(inspect.getsource(base) for base in subclass.__mro__ if base.__module__.startswith("kafka."))
    taken = {*dir(subclass.__base__), *re.findall(r"self\.(\w+) = ", source)}
    assert own_names(subclass) & taken == SUBCLASSES[subclass]


def test_every_private_name_in_use_is_checked_above():
    used = {node.attr for node in ast.walk(ast.parse(INTERNALS.read_text())) if isinstance(node, ast.Attribute)}
    ours = set().union(*map(own_names, SUBCLASSES))
    code = " ".join(line for lines in CODE.values() for line in lines)
    checked = {function.__name__ for function in SIGNATURES} | set(re.findall(r"\w+", code))
    assert set(filter(is_private, used)) - ours - checked == set()


def test_a_transport_gives_the_last_bytes_together_with_the_end_of_the_connection():
    near, far = socket.socketpair()
    with near, far:
        far.sendall(b"refused")
        far.close()
        received, error = KafkaTCPTransport._sock_recv(SimpleNamespace(_sock=near))
    assert received == b"refused" and isinstance(error, errors.KafkaConnectionError)


def test_waiting_for_a_request_tells_whether_it_is_done_and_raises_its_error():
    request = TransactionalRequestResult()
    assert not request.wait(1)
    request.done()
    assert request.wait(1)
    failed = TransactionalRequestResult()
    failed.done(errors.ProducerFencedError())
    with pytest.raises(errors.ProducerFencedError):
        failed.wait(1)


def batch(offset, value, *, producer_id=-1, abort_marker=False):
    """A batch of one record with the broker's time, as a fetch carries it."""
    flags = DefaultRecordBatch.TIMESTAMP_TYPE_MASK | DefaultRecordBatch.CONTROL_MASK * abort_marker

    class FlaggingBuilder(DefaultRecordBatchBuilder):
        def _get_attributes(self, *arguments):
            return super()._get_attributes(*arguments) | flags

    builder = FlaggingBuilder(2, 0, producer_id >= 0, producer_id, 0, 0, 10**6)
    builder.append(0, 1000, bytes(4) if abort_marker else b"key", value, [])
    return offset.to_bytes(8, "big") + builder.build()[8:]


def test_a_fetch_is_unpacked_as_the_library_does_it_without_aborted_records():
    batches = [
        batch(0, b"before the offset that was asked for"),
        batch(1, b"plain"),
        batch(2, b"aborted", producer_id=7),
        batch(3, b"", producer_id=7, abort_marker=True),
        batch(4, b"committed", producer_id=7),
    ]

    def unpack(partition_records):
        fetched = partition_records(
            1,
            PARTITION,
            MemoryRecords(b"".join(batches)),
            isolation_level=1,
            aborted_transactions=[SimpleNamespace(producer_id=7, first_offset=2)],
        )
        records = [(record.offset, record.value) for record in fetched.take()]
        return records, fetched.next_fetch_offset, fetched.leader_epoch, bool(fetched)

    ours = unpack(internals._FetchedRecords)
    assert ours == unpack(Fetcher.PartitionRecords)
    assert ours[:2] == ([(1, b"plain"), (4, b"committed")], 5)
    library = vars(Fetcher.PartitionRecords(0, PARTITION, MemoryRecords(b"")))
    assert {"bytes_read", "leader_epoch", "next_fetch_offset", "aborted_producer_ids"} <= set(library)


def test_the_fetcher_reads_no_more_of_a_record_than_ours_have():
    source = inspect.getsource(Fetcher).replace(inspect.getsource(Fetcher.PartitionRecords._unpack_records), "")
    assert set(re.findall(r"\b(?:record|msg|part_records\[-?\d\])\.(\w+)", source)) <= {"offset", "abort"}


def test_the_assignor_needs_no_metadata_but_ours():
    assignor = internals.KnownPartitionsAssignor(["readings"], 3)
    member = SimpleNamespace(member_id="only", metadata=assignor.metadata(["readings"]))
    assigned = assignor.assign(None, [member])["only"]
    assert assigned.partitions() == [TopicPartition("readings", partition) for partition in range(3)]


def test_a_membership_tells_whether_it_is_stable():
    assert not internals.is_stable(ConsumerGroupMetadata())
    assert internals.is_stable(ConsumerGroupMetadata(state="<stable>"))


def test_a_request_to_abort_has_one_marker_whose_outcome_can_be_set():
    request = KafkaAdminClient._abort_transaction_request(AbortTransactionSpec(PARTITION, 7, 1, 0))
    (marker,) = request.markers
    assert (marker.producer_id, marker.producer_epoch, marker.transaction_result) == (7, 1, False)
    as_abort = bytes(request.encode(version=1))
    marker.transaction_result = True
    assert bytes(request.encode(version=1)) != as_abort


PUBLIC_MODULES = ("kafka", "kafka.admin", "kafka.partitioner")
MEANT_FOR_SUBCLASSING = {"ConsumerRebalanceListener"}
NAMED_TUPLE_METHODS = {"_replace", "_asdict", "_fields", "_make"}


def is_public(module, name):
    if module == "kafka.errors" or (module, name) == ("kafka", "errors"):
        return not is_private(name)
    return module in PUBLIC_MODULES and name in importlib.import_module(module).__all__


def reaches_inside(source):
    """Whatever in this source goes beyond kafka-python's public interface."""
    nodes = list(ast.walk(ast.parse(source)))
    found, imported = [], set()
    for node in nodes:
        if isinstance(node, ast.Import):  # `import kafka` would put every module of the library within reach
            found += [alias.name for alias in node.names if alias.name.partition(".")[0] == "kafka"]
        elif isinstance(node, ast.ImportFrom) and node.module.partition(".")[0] == "kafka":
            found += [alias.name for alias in node.names if not is_public(node.module, alias.name)]
            imported |= {alias.asname or alias.name for alias in node.names}
    if not re.search(r"^\s*from \S*\bkafka(_clients)?\b", source, re.MULTILINE):
        return found  # it has no way to get hold of a client
    for node in nodes:
        match node:
            case ast.Attribute(value=ast.Name(id=owner), ctx=ast.Store()) if owner in imported:
                found.append(ast.unparse(node))
            case ast.Attribute(value=owner, attr=name) if is_private(name) and name not in NAMED_TUPLE_METHODS:
                if ast.unparse(owner) not in ("self", "cls", "super()"):
                    found.append(ast.unparse(node))
            case ast.Call(func=ast.Name(id="getattr" | "setattr"), args=[_, ast.Constant(value=name), *_]):
                found += [name] * is_private(name)
            case ast.keyword(arg="kafka_client"):
                found.append("kafka_client")
            case ast.ClassDef(bases=bases):
                found += sorted(set(map(ast.unparse, bases)) & imported - MEANT_FOR_SUBCLASSING)
    return found


def test_no_other_file_reaches_into_the_library():
    files = [file for package in ("stream_ad", "consumers", "producers") for file in (ROOT / package).rglob("*.py")]
    assert {file for file in files if reaches_inside(file.read_text())} == {INTERNALS}


@pytest.mark.parametrize(
    "code",
    [
        "from kafka.net.manager import KafkaConnectionManager",
        "from kafka import net",
        "import kafka.structs",
        "self._client._coordinator.request_rejoin()",
        "getattr(client, '_fetcher')",
        "KafkaConsumer(kafka_client=network)",
        "KafkaConsumer.poll = ours",
        "class Ours(KafkaConsumer): pass",
    ],
)
def test_each_way_of_reaching_inside_is_noticed(code):
    assert len(reaches_inside(f"from kafka import KafkaConsumer\n{code}")) == 1
