"""Ends transactions that Kafka has left open in some partition, in the way that it decided them.

A transaction's coordinator records the outcome, and then writes a marker to each partition. Kafka 4.4 skips a partition
that has no leader at that moment (KAFKA-20734), as when a lone broker stops, or starts after a crash. Nothing behind
the unmarked records can then be read. Kafka's own tool can only abort them, which would undo a part of a committed
transaction.

The coordinator remembers only a producer's latest transaction. Two habits of our senders make its state enough to judge
by, so that no clock is read:

- None goes on after an abort. So if the latest is committed, or is under way elsewhere, what hangs was committed.
- None begins a transaction before its last is marked everywhere (see `markers`). So if the latest is aborted, that is
  the one that hangs.
"""

import logging
from collections.abc import Collection
from typing import Any

from kafka import TopicPartition, errors
from kafka.admin import AbortTransactionSpec

from stream_ad.broker.kafka.python import internals

log = logging.getLogger(__name__)

OFFSETS_TOPIC = "__consumer_offsets"

_AFTER_A_COMMIT = ("Ongoing", "PrepareCommit", "CompleteCommit")
_AFTER_AN_ABORT = (
    "PrepareAbort",
    "CompleteAbort",
    "Empty",
)  # an abort that renews the producer's epoch leaves it empty
_JUDGED = _AFTER_A_COMMIT + _AFTER_AN_ABORT  # any other state passes, and is looked at again


def end_hanging_transactions(admin: Any, partitions: Collection[Any], id_prefix: str) -> None:
    """End those whose id starts with `id_prefix`, in `partitions` and in the partitions of the groups' offsets."""
    open_before = open_transactions(admin, [*partitions, *offsets_partitions(admin)])
    if not open_before:
        return
    latest = _latest_transactions(admin, [producer.producer_id for _, producer in open_before], id_prefix)
    # Only a transaction that was open both before and after the coordinator's answer can be judged by that answer.
    open_after = open_transactions(admin, [partition for partition, _ in open_before])
    for partition, producer in open_before & open_after:
        transaction = latest.get(producer.producer_id)
        if transaction and transaction.state in _JUDGED and partition not in transaction.topic_partitions:
            _end(admin, partition, producer, commit=transaction.state in _AFTER_A_COMMIT)


def offsets_partitions(admin: Any) -> list[Any]:
    """The partitions that hold the groups' offsets. There are none for a login without the right to see them."""
    (topic,) = admin.describe_topics([OFFSETS_TOPIC])
    return [TopicPartition(OFFSETS_TOPIC, partition) for partition in range(len(topic["partitions"]))]


def open_transactions(admin: Any, partitions: Collection[Any]) -> set[tuple[Any, Any]]:
    """Pairs of a partition and a producer that has an open transaction in it."""
    return {
        (partition, producer)
        for partition, described in admin.describe_producers(partitions).items()
        for producer in described.active_producers
        if producer.current_transaction_start_offset >= 0
    }


def _latest_transactions(admin: Any, producer_ids: list[int], id_prefix: str) -> dict[int, Any]:
    """By producer id, the coordinator's record of the latest transaction, for those producers that are ours."""
    listed_by_broker = admin.list_transactions(producer_id_filters=producer_ids)
    ids = [listing.transactional_id for listings in listed_by_broker.values() for listing in listings]
    described = admin.describe_transactions([each for each in ids if each.startswith(id_prefix)])
    return {transaction.producer_id: transaction for transaction in described.values()}


def _end(admin: Any, partition: Any, producer: Any, *, commit: bool) -> None:
    coordinator_epoch = max(producer.coordinator_epoch, 0)
    spec = AbortTransactionSpec(partition, producer.producer_id, producer.producer_epoch, coordinator_epoch)
    where = f"{partition.topic} partition {partition.partition} at offset {producer.current_transaction_start_offset}"
    outcome = "committed" if commit else "aborted"
    try:
        internals.write_transaction_marker(admin, spec, commit=commit)
    except errors.ClusterAuthorizationFailedError:
        log.error(
            "HANGING TRANSACTION in %s, which Kafka has %s. Give this login the right Alter on the cluster, "
            "and the scorer will end it",
            where,
            outcome,
        )
    else:
        log.warning("Kafka left a transaction hanging in %s; it is now %s", where, outcome)
