"""Remembers in Kafka how far the bridge has read."""

import time
from collections import deque
from collections.abc import Collection
from threading import Event
from typing import Any

from kafka import OffsetAndMetadata

COMMIT_S = 1
WAITING_COMMITS = 1000


class OffsetCommitter:
    """Commits an offset only when the values before it are safe in the topic of readings."""

    def __init__(self, consumer: Any) -> None:
        self.offsets: dict[Any, int] = {}  # since the last receipt
        self._consumer = consumer
        self._waiting: deque[tuple[Event, dict[Any, int]]] = deque()
        self._committed_s = time.monotonic()

    def next_receipt(self) -> Event | None:
        """Commits now and then, and gives a receipt to yield for what was read since the last one."""
        if time.monotonic() - self._committed_s >= COMMIT_S:
            self._committed_s = time.monotonic()
            self.commit()
        if not self.offsets or len(self._waiting) >= WAITING_COMMITS:
            return None
        receipt = Event()
        self._waiting.append((receipt, self.offsets))
        self.offsets = {}
        return receipt

    def forget(self, topics: Collection[str]) -> None:
        """Never commit what was read so far of these topics, since others have taken their names."""
        for offsets in [self.offsets, *(offsets for _, offsets in self._waiting)]:
            for partition in [partition for partition in offsets if partition.topic in topics]:
                del offsets[partition]

    def commit(self) -> None:
        """Commit the offsets whose receipts have been set."""
        safe: dict[Any, int] = {}
        while self._waiting and self._waiting[0][0].is_set():
            safe |= self._waiting.popleft()[1]
        if safe:
            offsets = {partition: OffsetAndMetadata(offset) for partition, offset in safe.items()}
            self._consumer.commit(offsets, timeout_ms=5000)
