"""The zones that settings name: those of the tz database, such as `Europe/Berlin`, and fixed offsets from UTC.

An offset has the ordinary sign, so `UTC+02:00` is ahead of UTC. Only the database's own `Etc/GMT-2` has the opposite.
"""

import re
from datetime import datetime, timedelta, timezone, tzinfo
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

MINUTE_MS = 60_000
HOUR_MS = 60 * MINUTE_MS
LARGEST_OFFSET_MS = 14 * HOUR_MS
_OFFSET = re.compile(
    r"(?:utc|gmt)?\s*(?P<sign>[-+−–±])\s*(?P<hours>[0-9]{1,2})"
    r"(?::?(?P<minutes>[0-5][0-9])(?::00)?|[.,](?P<fraction>00?|50?|30|75|45))?\s*h?",
    re.IGNORECASE,
)
# People write India's offset both as 5.5 and as 5.30.
_FRACTION_MINUTES = {"0": 0, "00": 0, "5": 30, "50": 30, "30": 30, "75": 45, "45": 45}
_WINTER_AND_SUMMER = (datetime(2025, 1, 15), datetime(2025, 7, 15))


def zone_named(name: str) -> tzinfo:
    """The zone of a name that `proper_zone_name` gave. Its `str` is that name."""
    offset_ms = fixed_offset_ms(name) if name.startswith(("UTC+", "UTC-")) else None
    return ZoneInfo(name) if offset_ms is None else timezone(timedelta(milliseconds=offset_ms), name)


def proper_zone_name(given: str) -> str:
    """A name in its proper letter case, or an offset as `UTC+02:00`. Raises `ValueError` if it is neither."""
    if given == "UTC":  # listing the zones is slow, so the default is passed without that
        return given
    if name := database_name(given):
        return name
    if (offset_ms := fixed_offset_ms(given)) is not None:
        return offset_name(offset_ms)
    raise ValueError(f"unknown time zone {given!r}; use a name such as Europe/Berlin, or an offset such as +01:00")


def database_name(text: str) -> str | None:
    """The tz database's spelling of this name, if it has it in any letter case."""
    return database_names().get(text.lower())


@cache
def database_names() -> dict[str, str]:
    """The tz database's names, by their lower case."""
    return {name.lower(): name for name in sorted(available_timezones())}


def fixed_offset_ms(text: str) -> int | None:
    """How far a text such as `+02:00`, `-0530` or `GMT+2` is ahead of UTC, or `None` if it is no offset."""
    parts = _OFFSET.fullmatch(text.strip())
    if parts is None:
        return None
    minutes = _FRACTION_MINUTES[parts["fraction"]] if parts["fraction"] else int(parts["minutes"] or 0)
    size_ms = int(parts["hours"]) * HOUR_MS + minutes * MINUTE_MS
    if size_ms > LARGEST_OFFSET_MS or (parts["sign"] == "±" and size_ms):
        return None
    return size_ms if parts["sign"] == "+" else -size_ms


def offset_name(offset_ms: int) -> str:
    """Such as `UTC-05:00`, or `UTC` for no offset."""
    hours, minutes = divmod(abs(offset_ms) // MINUTE_MS, 60)
    return f"UTC{'-' if offset_ms < 0 else '+'}{hours:02}:{minutes:02}" if offset_ms else "UTC"


def constant_offset_ms(name: str) -> int | None:
    """The offset of a zone that has never had another, or `None`."""
    offset = zone_named(name).utcoffset(None)
    return None if offset is None else round(offset.total_seconds() * 1000)


def seasons(zone: tzinfo) -> dict[str, int]:
    """The offsets that a zone has over a year, by their abbreviations: one, or two if it keeps summer time."""
    return {
        zone.tzname(day) or "": round((zone.utcoffset(day) or timedelta()).total_seconds() * 1000)
        for day in _WINTER_AND_SUMMER
    }


def standard_offset_ms(name: str) -> int:
    """The offset of a zone outside summer time."""
    return min(seasons(zone_named(name)).values())
