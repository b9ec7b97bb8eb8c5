"""Reads the values and times that a source gives, in whichever type, as numbers and milliseconds."""

import math
from datetime import datetime, tzinfo
from zoneinfo import ZoneInfo

from stream_ad.producer import Value
from stream_ad.zones.moments import read_moment

_SWITCH_WORDS = {"true": 1.0, "false": 0.0, "on": 1.0, "off": 0.0}

# A count since 1970 is in the first of s, ms, µs and ns whose bound it is below: 1e11 is 5138 in s and 1973 in ms.
_BOUNDS_AND_UNITS_MS = ((1e11, 1000), (1e14, 1), (1e17, 1e-3), (1e20, 1e-6))


def as_number(value: Value) -> float | None:
    """The value as a float, which is NaN if the value is missing. `None` means that it is no number at all."""
    try:
        parsed = math.nan if value is None else float(value)
    except (ValueError, TypeError, OverflowError):
        return _SWITCH_WORDS.get(value.strip().lower()) if isinstance(value, str) else None
    return parsed if math.isfinite(parsed) else math.nan


def epoch_ms(time: datetime | str | float, zone: tzinfo, clock_ms: int) -> int:
    """The time in milliseconds since 1970. One that names no zone is in `zone`, which also settles such as CST.

    In the hour that autumn repeats, such a time is the instant that is nearer to `clock_ms`.
    """
    return round(exact_epoch_ms(time, zone, clock_ms))


def exact_epoch_ms(time: datetime | str | float, zone: tzinfo, clock_ms: int) -> float:
    """As `epoch_ms`, with the fraction of a millisecond."""
    if isinstance(time, str):
        is_count = time.replace(".", "", 1).isdecimal()
        time = float(time) if is_count else read_moment(time, zone)
        if isinstance(time, datetime) and isinstance(time.tzinfo, ZoneInfo):  # a name leaves autumn's hour in doubt
            zone = time.tzinfo
            time = time.replace(tzinfo=None)
    if isinstance(time, datetime):
        moments = [time] if time.tzinfo else [time.replace(tzinfo=zone, fold=fold) for fold in (0, 1)]
        return min((moment.timestamp() * 1000 for moment in moments), key=lambda ms: abs(ms - clock_ms))
    for bound, unit_ms in _BOUNDS_AND_UNITS_MS:
        if 0 <= time < bound:
            return float(time) * unit_ms
    raise ValueError(f"{time} is no time")
