"""Time zones, holidays and shutdowns as a configuration spells them. Their times are those of the plant's clocks."""

import re
from datetime import date, datetime, time, timedelta
from typing import Annotated, Any, NamedTuple

from pydantic import AfterValidator, BeforeValidator

from stream_ad.zones.names import proper_zone_name

_MOMENT = r"\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d(?::\d\d)?)?"
_STRETCH = re.compile(rf"\s*({_MOMENT})(?:\s*(?:to|\.\.|/|-|–)\s*({_MOMENT}))?\s*", re.IGNORECASE)
_DATE_LENGTH = len("2026-12-25")


class ListedTime(NamedTuple):
    """From `start` until just before `end`, on the plant's clocks."""

    start: datetime
    end: datetime


def parse_stretch(text: str) -> ListedTime:
    """A day, or a first and a last day or time. A last day counts whole."""
    found = _STRETCH.fullmatch(text)
    if not found:
        raise ValueError(
            f'{text!r} is no day or stretch of days; write 2026-12-25, "2026-08-03 to 2026-08-14" or'
            ' "2026-08-03 06:00 to 2026-08-03 14:00", in the plant\'s time and without a zone'
        )
    first, last = found[1], found[2] or found[1]
    try:
        start, end = datetime.fromisoformat(first), datetime.fromisoformat(last)
        if len(last) == _DATE_LENGTH:
            end += timedelta(days=1)
    except (ValueError, OverflowError) as error:
        raise ValueError(f"{text!r}: {error}") from error
    if end <= start:
        raise ValueError(f"{text!r} must end after it begins")
    return ListedTime(start, end)


def _as_text(given: Any) -> Any:
    """TOML makes a date or a time of one that has no quotes."""
    return given.isoformat() if isinstance(given, date | time) else given


def _valid_stretch(text: str) -> str:
    parse_stretch(text)
    return text


def _valid_time_of_day(text: str) -> str:
    """The time as `06:00`, also if it was given as `6:00` or `06:00:00`."""
    found = re.fullmatch(r"([01]?\d|2[0-3]):([0-5]\d)(?::00)?", text.strip(), re.ASCII)
    if not found:
        raise ValueError(f'{text!r} is no time of day; write "06:00" or "22:30", from 00:00 to 23:59')
    return f"{found[1]:0>2}:{found[2]}"


StretchText = Annotated[str, BeforeValidator(_as_text), AfterValidator(_valid_stretch)]
ZoneName = Annotated[str, AfterValidator(proper_zone_name)]
TimeOfDay = Annotated[str, BeforeValidator(_as_text), AfterValidator(_valid_time_of_day)]
