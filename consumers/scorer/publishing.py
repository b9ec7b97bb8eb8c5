"""What a partition puts in the outbox while it is scoring, and leaves out while it is read again."""

from collections.abc import Iterable

from consumers.scorer.outbox import Outbox
from consumers.scorer.partitions import OwnedPartition
from stream_ad.alarms.records import Transition
from stream_ad.broker import Broker, Record


def publish(owned: OwnedPartition, transitions: Iterable[Transition], outbox: Outbox) -> None:
    """Put transitions in the outbox, unless they come from a reread and so were published before."""
    if owned.is_scoring:
        for transition in transitions:
            outbox.add_transition(owned, transition)


def keep_or_forward(broker: Broker, owned: OwnedPartition, record: Record, asset: str, outbox: Outbox) -> bool:
    """Whether the asset belongs to this partition. If it does not, the record is forwarded to its own."""
    own_partition = broker.partition_of(asset.encode())
    if own_partition == owned.partition:
        return True
    if owned.is_scoring:
        outbox.forward(owned, record, asset, own_partition)
    return False
