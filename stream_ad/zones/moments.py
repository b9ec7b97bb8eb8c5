"""Reads one time that may name its zone, as a payload or a flag has it. A table's are read a column at once."""

import re
from contextlib import suppress
from datetime import datetime, timedelta, timezone, tzinfo

from stream_ad.zones.abbreviations import MEANINGS_MS, abbreviation_offset_ms
from stream_ad.zones.names import zone_named
from stream_ad.zones.stated import LONGEST_ZONE, read_zone

_WORD = re.compile("[A-Za-z]{2}")
_WITH_ZONE = re.compile(
    r"(?P<clock>.*?[0-9]:[0-9]{2}(?::[0-9]{2}(?:[.,][0-9]+)?)?)"
    r"\s*(?P<zone>[^\s0-9:.,].*?)?(?P<year> [0-9]{4})?(?: m=[-+][0-9.]+)?"
)
# As JavaScript, C and Java, and mail and HTTP print a time.
_IN_ENGLISH = ("%a %b %d %Y %H:%M:%S", "%a %b %d %H:%M:%S %Y", "%a, %d %b %Y %H:%M:%S")


def read_moment(text: str, setting: tzinfo) -> datetime:
    """The time, with its zone if it names one. The zone of the `setting` settles an abbreviation such as CST.

    Raises `ValueError` if it is no time, and `UnsettledZone`, which is one, if its abbreviation stays in doubt.
    """
    if not _WORD.search(text):  # Python would pass over one after a fraction, and take MEZ for Z
        with suppress(ValueError):
            return datetime.fromisoformat(text.strip().upper())
    parts = _WITH_ZONE.fullmatch(text.strip()) if len(text) < 2 * LONGEST_ZONE else None
    if parts is None:
        raise ValueError(f"{text!r} is no time")
    clock = _read_clock(parts["clock"] + (parts["year"] or ""))
    return clock.replace(tzinfo=_zone(parts["zone"], setting)) if parts["zone"] else clock


def _read_clock(text: str) -> datetime:
    for spelling in _IN_ENGLISH if text[0].isalpha() else ():
        with suppress(ValueError):
            return datetime.strptime(text, spelling)
    return datetime.fromisoformat(text.upper())


def _zone(text: str, setting: tzinfo) -> tzinfo:
    stated = read_zone(text)
    if stated is None:
        raise ValueError(f"{text!r} is no zone")
    if stated.offset_ms is not None:
        return timezone(timedelta(milliseconds=stated.offset_ms))
    if stated.name:
        return zone_named(stated.name)
    if stated.abbreviation not in MEANINGS_MS and str(setting) != "UTC":
        return setting
    return timezone(timedelta(milliseconds=abbreviation_offset_ms(stated.abbreviation or "", setting)))
