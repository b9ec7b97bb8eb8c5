"""Reading the scorers' own messages, where one that is damaged must not hold up the others."""

import logging
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from prometheus_client import Counter

from stream_ad.broker import Partition, Record
from stream_ad.messages.envelope import Unreadable

log = logging.getLogger(__name__)

Decoded = TypeVar("Decoded")

_SKIPPED = Counter("stream_ad_unreadable_results", "Messages that the writer or notifier skipped", ["topic"])


def decoded(
    decode: Callable[[bytes | None], Decoded], partition: Partition, records: Iterable[Record]
) -> Iterator[Decoded]:
    """What the records hold. One that cannot be read is logged, counted and skipped."""
    for record in records:
        try:
            yield decode(record.value)
        except Unreadable as error:
            _SKIPPED.labels(partition.topic).inc()
            log.error("skipped offset %d of %s partition %d: %s", record.offset, *partition, error)
