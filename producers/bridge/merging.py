"""Merges the partitions that the bridge reads."""

import time
from collections import deque
from collections.abc import Iterator
from typing import Any


class TimestampMerge:
    """Hands out a consumer's records in the order of their timestamps across partitions.

    A backlog is fetched a partition at a time. Unmerged, one tag would run hours ahead, and the rest come too late.
    """

    def __init__(self, consumer: Any) -> None:
        self._consumer = consumer
        self._fetched: dict[Any, deque[Any]] = {}  # by partition, of those that have records waiting

    def records(self) -> Iterator[Any]:
        """Poll once, and yield records for as long as no partition can have an earlier one."""
        if not (assigned := self._consumer.assignment()):
            time.sleep(0.5)
            return
        self._consumer.pause(*(assigned & self._fetched.keys()))
        self._consumer.resume(*(assigned - self._fetched.keys()))
        behind = any(self._is_behind(partition) for partition in assigned - self._fetched.keys())
        idle_timeout_ms = 0 if self._fetched else 300
        polled = self._consumer.poll(timeout_ms=2000 if behind else idle_timeout_ms, max_records=10_000)
        self._fetched |= {partition: deque(records) for partition, records in polled.items() if records}
        # One that is behind but gives nothing, as behind an open transaction, does not hold up the others for long.
        if polled and any(self._is_behind(partition) for partition in assigned - self._fetched.keys()):
            return
        while self._fetched:
            partition = min(self._fetched, key=lambda partition: self._fetched[partition][0].timestamp)
            yield self._fetched[partition].popleft()
            if not self._fetched[partition]:
                del self._fetched[partition]
                if self._is_behind(partition):
                    return

    def _is_behind(self, partition: Any) -> bool:
        """Whether the broker may hold records of the partition that have not been fetched."""
        end = self._consumer.highwater(partition)
        return end is None or (self._consumer.position(partition, 0) or 0) < end
