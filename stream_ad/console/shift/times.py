"""When shifts begin and end. They follow the plant's clocks, so a change of the clocks makes one longer or shorter."""

from collections.abc import Iterable
from datetime import datetime, time, timedelta
from typing import NamedTuple

from stream_ad.zones.names import zone_named


class Shift(NamedTuple):
    """From `start_ms` until just before `end_ms`."""

    start_ms: int
    end_ms: int
    zone: str  # of the plant's clocks


def shift_at(time_ms: int, starts: Iterable[str], zone_name: str) -> Shift:
    """The shift in which an instant lies, if shifts begin each day at these times, such as `06:00`.

    A start in the hour that comes twice counts the first time. One in the hour that is skipped comes an hour later.
    """
    zone = zone_named(zone_name)
    today = datetime.fromtimestamp(time_ms // 1000, zone).date()
    days = [today + timedelta(days=offset) for offset in range(-2, 3)]
    starts_ms = [
        round(1000 * datetime.combine(day, start, zone).timestamp())
        for start in map(time.fromisoformat, starts)
        for day in days
    ]
    return Shift(
        start_ms=max(start_ms for start_ms in starts_ms if start_ms <= time_ms),
        end_ms=min(start_ms for start_ms in starts_ms if start_ms > time_ms),
        zone=zone_name,
    )
