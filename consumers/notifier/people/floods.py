"""Keeps a flood of alarms from becoming a flood of messages."""

from collections import deque
from typing import Literal

from stream_ad.alarms.lifecycle import outranks
from stream_ad.alarms.records import Priority

Pace = Literal["one_by_one", "digest", "wait"]


class FloodLimit:
    """Lets a recipient have so many messages within a period. Beyond that, one digest a period until it is calm."""

    def __init__(self, most_messages: int, period_ms: int) -> None:
        self._most_messages = most_messages
        self._period_ms = period_ms
        self._sent_ms: deque[int] = deque(maxlen=most_messages)
        self._digest_ms: int | None = None  # when the last digest was sent
        self._digest_priority: Priority = "low"  # the highest in it

    def pace(self, due: int, priority: Priority, now_ms: int) -> Pace:
        """How to send this many alarms, of which the most urgent has `priority`.

        One that is more urgent than all of the last digest does not wait for the next.
        """
        if self._digest_ms is not None and now_ms < self._digest_ms + self._period_ms:
            return "digest" if outranks(priority, self._digest_priority) else "wait"
        was_flooded = self._digest_ms is not None and now_ms < self._digest_ms + 2 * self._period_ms
        if was_flooded and due > 1:
            return "digest"
        recent = sum(sent_ms > now_ms - self._period_ms for sent_ms in self._sent_ms)
        return "digest" if recent + due > self._most_messages else "one_by_one"

    def sent(self, pace: Pace, priority: Priority, now_ms: int) -> None:
        self._sent_ms.append(now_ms)
        self._digest_ms = now_ms if pace == "digest" else None
        self._digest_priority = priority
