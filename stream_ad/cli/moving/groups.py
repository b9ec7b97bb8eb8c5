"""Reads and takes over Kafka's consumer groups, whose offsets a move must set."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from stream_ad.broker import Broker, Consumer, Partition, Topic
from stream_ad.errors import StreamAdError

_JOIN_S = 45  # a member that crashed is dropped well within this
_POLL_S = 0.1


def group_offsets(broker: Broker, group: str, topic: Topic) -> dict[Partition, int]:
    """Those that the group has committed. It asks without polling, so the group's members are not disturbed."""
    with broker.consume(group, [topic], paused=True) as consumer:
        offsets = {partition: consumer.committed(partition, _JOIN_S) for partition in broker.ends(topic)}
    return {partition: offset for partition, offset in offsets.items() if offset is not None}


@contextmanager
def sole_member(broker: Broker, group: str, topic: Topic) -> Iterator[Consumer]:
    """A member that owns every partition, and so may commit any offset. Raises if a service keeps some."""
    deadline = time.monotonic() + _JOIN_S
    with broker.consume(group, [topic], paused=True) as consumer:
        while len(consumer.assignment() or ()) < broker.partitions:
            if time.monotonic() > deadline:
                raise StreamAdError(f"a {group} is running on that Kafka; stop it for the move")
            consumer.poll(_POLL_S)
        yield consumer
