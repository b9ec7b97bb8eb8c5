"""Reads a range of time in pages that InfluxDB will answer.

InfluxDB 3 Core refuses a query that touches too many files, which is about 72 hours of unbroken data. Where the data
lies cannot be known beforehand, and a refusal is quick. So a range is asked for whole, and cut up if it is refused.
"""

from collections.abc import Callable, Iterator
from typing import TypeVar

from stream_ad.clock import now_ms
from stream_ad.storage.influx_server import InfluxServer, QueryTooLong, Series
from stream_ad.storage.line_protocol import NS_PER_MS
from stream_ad.storage.periods import DAY_MS, Period
from stream_ad.storage.store import LATEST_MS

Answer = TypeVar("Answer")

SHORTEST_PAGE_MS = 60_000  # no file spans less, so a shorter page would touch no fewer


def reader(
    server: InfluxServer, selection: str, conditions: list[str], ending: str = ""
) -> Callable[[Period], list[Series]]:
    """A query that still lacks its period. Each page gives it one."""

    def read(period: Period) -> list[Series]:
        return server.query(f"{selection} WHERE {' AND '.join([_condition(period), *conditions])} {ending}")

    return read


def oldest_first(read: Callable[[Period], Answer], period: Period) -> Iterator[Answer]:
    """What `read` gives for each page of a period. A page is read only when its answer is asked for."""
    return _pages(read, period, backwards=False)


def newest_first(read: Callable[[Period], Answer], period: Period) -> Iterator[Answer]:
    """As `oldest_first`, from the other end. The first cut is a day before the present, where most searches end."""
    return _pages(read, period, backwards=True)


def all_times_or(read: Callable[[Period], Answer], all_times: Period, at_least: Period) -> list[Answer]:
    """One answer for `all_times`, or if that is refused, the pages of `at_least`, oldest first."""
    try:
        return [read(all_times)]
    except QueryTooLong:
        return list(oldest_first(read, at_least))


def _pages(read: Callable[[Period], Answer], period: Period, *, backwards: bool) -> Iterator[Answer]:
    recent_ms = min(period.end_ms, now_ms()) - DAY_MS
    unread = [period]  # the next page is last
    while unread:
        start_ms, end_ms = page = unread.pop()
        try:
            yield read(page)
        except QueryTooLong:
            if end_ms - start_ms < SHORTEST_PAGE_MS:
                raise
            cut_ms = recent_ms if backwards and start_ms < recent_ms <= end_ms else (start_ms + end_ms + 1) // 2
            older, newer = Period(start_ms, cut_ms - 1), Period(cut_ms, end_ms)
            unread += [older, newer] if backwards else [newer, older]


def _condition(period: Period) -> str:
    """A period in InfluxQL. It includes all of its last millisecond, within which transitions lie."""
    start_ns = _on_influx_clock(period.start_ms) * NS_PER_MS
    after_end_ns = (_on_influx_clock(period.end_ms) + 1) * NS_PER_MS
    return f"time >= {start_ns:d} AND time < {after_end_ns:d}"


def _on_influx_clock(time_ms: int) -> int:
    """Clamp a time to what InfluxDB can count in nanoseconds. Nothing is stored outside that."""
    return max(-1, min(time_ms, LATEST_MS))
