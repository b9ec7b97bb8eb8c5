"""Times, durations and lists as people read and type them."""

import difflib
import math
import re
from collections.abc import Iterable

import numpy as np

from stream_ad.errors import StreamAdError

UNITS_MS = {"d": 86_400_000, "h": 3_600_000, "min": 60_000, "s": 1000, "ms": 1}
# One count and its unit, such as `1.5 h` or `30 minutes`.
_DURATION_PART = r"(\d+(?:[.,]\d+)?)\s*(ms|d(?:ays?)?|h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?)\s*"
_MS_BY_INITIAL = {unit[0]: size for unit, size in UNITS_MS.items() if unit != "ms"}


def instant(time_ms: int) -> str:
    """A time in UTC as RFC 3339 spells it, with milliseconds only if there are any."""
    return f"{np.datetime64(int(time_ms), 'ms')}Z".replace(".000Z", "Z")


def duration(length_ms: float) -> str:
    """A length of time in the largest unit that it fills, such as `1.5 h`."""
    smallest_unit = "ms" if length_ms else "s"
    unit = next((unit for unit, size in UNITS_MS.items() if length_ms >= size), smallest_unit)
    return f"{round(length_ms / UNITS_MS[unit], 1):,g} {unit}"


def parse_duration(text: str) -> int:
    """The milliseconds in text such as `90s`, `2 h` or `1h30m`."""
    spelt = text.strip().lower()
    if not re.fullmatch(f"(?:{_DURATION_PART})+", spelt):
        raise StreamAdError(f"{text!r} is no duration; write it as in 90s, 30min, 2h or 1d")
    parts_ms = []
    for count, unit in re.findall(_DURATION_PART, spelt):
        unit_ms = 1 if unit == "ms" else _MS_BY_INITIAL[unit[0]]
        parts_ms.append(float(count.replace(",", ".")) * unit_ms)
    return round(sum(parts_ms))


def two_digits(number: float) -> str:
    """With two digits that count, or all those before the point, as in `0.042`, `3.5` or `1,240`."""
    decimals = 1 - math.floor(math.log10(abs(number))) if number else 0
    return f"{number:,.{max(decimals, 0)}f}" if abs(decimals) < 9 else f"{number:.2g}"


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """The end of an error message that suggests the closest known name, or nothing if none is close."""
    matches = difflib.get_close_matches(name, list(known), n=1, cutoff=0.3)
    return f"; did you mean {matches[0]!r}?" if matches else ""


def listed(names: Iterable[object], most: int = 6) -> str:
    """The first names with commas, and how many are left out, as in `a, b and 3 more`."""
    texts = [str(name) for name in names]
    shown = ", ".join(texts[:most])
    return f"{shown} and {len(texts) - most:,} more" if len(texts) > most else shown


def counted(count: int, noun: str) -> str:
    """A count with its noun, as in `1 row` or `1,200 rows`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
