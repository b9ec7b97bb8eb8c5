"""Ranges of time, and how they are joined, cut and fitted to whole hours or days."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from stream_ad.storage.store import LATEST_MS

MINUTE_MS = 60_000
HOUR_MS = 60 * MINUTE_MS
DAY_MS = 24 * HOUR_MS


class Period(NamedTuple):
    """A range of time that includes both its ends."""

    start_ms: int = 0
    end_ms: int = LATEST_MS

    @classmethod
    def around(cls, time_ms: int, width_ms: int) -> "Period":
        """The hour or day, in UTC, in which a time lies."""
        return cls(time_ms, time_ms).widened(width_ms)

    @property
    def length_ms(self) -> int:
        return self.end_ms + 1 - self.start_ms

    def within(self, other: "Period") -> "Period":
        """Its part in another period. If there is none, the length is not positive."""
        return Period(max(self.start_ms, other.start_ms), min(self.end_ms, other.end_ms))

    def widened(self, width_ms: int) -> "Period":
        """The whole hours or days that it touches."""
        return Period(floored(self.start_ms, width_ms), floored(self.end_ms, width_ms) + width_ms - 1)

    def narrowed(self, width_ms: int) -> "Period":
        """The whole hours or days that it holds. If there is none, the length is not positive."""
        return Period(floored(self.start_ms + width_ms - 1, width_ms), floored(self.end_ms + 1, width_ms) - 1)

    def cut(self, width_ms: int) -> Iterator["Period"]:
        """Its parts, oldest first, when it is cut at each multiple of a width."""
        if self.length_ms <= 0:
            return
        for start_ms in range(floored(self.start_ms, width_ms), self.end_ms + 1, width_ms):
            yield Period(max(start_ms, self.start_ms), min(start_ms + width_ms - 1, self.end_ms))


def floored(time_ms: int, width_ms: int) -> int:
    """The start of the interval in which a time lies."""
    return time_ms // width_ms * width_ms


def joined(periods: Iterable[Period]) -> list[Period]:
    """The same times as few periods, oldest first. Empty ones are left out."""
    result: list[Period] = []
    for period in sorted(period for period in periods if period.length_ms > 0):
        if result and period.start_ms <= result[-1].end_ms + 1:
            result[-1] = Period(result[-1].start_ms, max(result[-1].end_ms, period.end_ms))
        else:
            result.append(period)
    return result


def without(periods: Iterable[Period], removed: Iterable[Period]) -> list[Period]:
    """What is left of some periods when the times of others are taken out, oldest first."""
    holes = joined(removed)
    left = []
    for start_ms, end_ms in joined(periods):
        for hole in holes:
            if hole.start_ms <= end_ms and hole.end_ms >= start_ms:
                left.append(Period(start_ms, hole.start_ms - 1))
                start_ms = hole.end_ms + 1
        left.append(Period(start_ms, end_ms))
    return joined(left)
