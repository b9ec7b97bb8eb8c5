"""Finds a time within a text, such as a file's name, and gives it its zone."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from stream_ad.errors import StreamAdError
from stream_ad.recordings.recordings import SourceNotes
from stream_ad.recordings.times.date_order import DATE_ORDERS
from stream_ad.zones.names import zone_named

_1970 = datetime(1970, 1, 1, tzinfo=UTC)
_YEAR = r"(?:19[89]|20\d)\d"
_BETWEEN = r"[-_./]"
_TIME_OF_DAY = (
    r"(?P<hour>[01]\d|2[0-3]|\d(?=:))[-_.:h]?(?P<minute>[0-5]\d)"
    r"(?:[-_.:m]?(?P<second>[0-5]\d)(?:[.,](?P<fraction>\d+)|(?P<joined_fraction>\d{3}|\d{6}))?s?|m)?"
    r"(?: ?(?P<half>[ap]m)\b)?"
    r"(?P<zone>[ _]?(?:z|utc)(?![a-z])|\+[01]\d:?[0-5]\d|-[01]\d:[0-5]\d)?"
)
_AND_TIME_OF_DAY = rf"[-_ ./t]{{0,3}}{_TIME_OF_DAY}"
_YEAR_FIRST = rf"(?P<a>{_YEAR}){_BETWEEN}?(?P<b>[01]\d){_BETWEEN}?(?P<c>[0-3]\d)"
_YEAR_LAST = rf"(?P<a>\d\d?){_BETWEEN}(?P<b>\d\d?){_BETWEEN}(?P<c>{_YEAR})"
_SHORT_YEAR = rf"(?P<a>\d\d){_BETWEEN}?(?P<b>\d\d){_BETWEEN}?(?P<c>\d\d)(?=[-_ t])"
_SINCE_1970 = r"(?P<seconds>(?:1[2-9]|2[01])\d{8})(?:\.?(?P<fraction>\d{3}|\d{6}|\d{9}))?"
# Each spelling with the orders of day, month and year that it may have. The first that fits counts.
_SPELLINGS = [
    (re.compile(rf"(?<!\d){pattern}(?!\d)", re.IGNORECASE), orders)
    for pattern, orders in (
        (_YEAR_FIRST + _AND_TIME_OF_DAY, ("ymd",)),
        (_YEAR_LAST + _AND_TIME_OF_DAY, ("dmy", "mdy")),
        (_SINCE_1970, ()),
        (_YEAR_FIRST, ("ymd",)),
        (_SHORT_YEAR + _AND_TIME_OF_DAY, ("ymd", "dmy", "mdy")),
    )
]


class WrittenTime(NamedTuple):
    """A time as it stands in a text."""

    text: str
    moments: dict[str, datetime]  # by each order of day, month and year that makes a date of it
    has_time_of_day: bool

    def moment(self, date_order: str | None) -> datetime:
        """Raises `StreamAdError` if it can be read in several ways, and `date_order` does not choose."""
        if date_order in self.moments:
            return self.moments[date_order]
        if len(set(self.moments.values())) > 1:
            choices = " or ".join(f'"{order}" ({DATE_ORDERS[order]})' for order in self.moments)
            raise StreamAdError(f"{self.text!r} can be read as several dates; set recording.date_order to {choices}")
        return next(iter(self.moments.values()))


def find_time(text: str) -> WrittenTime | None:
    """The time in such as `pump_20260314_080000`, `2026-03-14T08-00-00Z` or `1773475200`."""
    for pattern, orders in _SPELLINGS:
        for match in pattern.finditer(text):
            fields = match.groupdict("")
            if not orders:
                since_1970 = timedelta(seconds=int(fields["seconds"]), microseconds=_microseconds(fields))
                return WrittenTime(match[0], {"ymd": _1970 + since_1970}, has_time_of_day=True)
            if moments := {order: moment for order in orders if (moment := _moment(fields, order))}:
                return WrittenTime(match[0], moments, has_time_of_day="hour" in fields)
    return None


def instant_ns(moment: datetime, timezone: str, notes: SourceNotes, not_before_ns: int | None = None) -> int:
    """The instant of a time, which is in `timezone` unless it has a zone.

    A local time that came twice is the first, unless that would be before `not_before_ns`.
    """
    if moment.tzinfo:
        notes.facts.setdefault("zone", "given by the times")
        return _since_1970_ns(moment)
    notes.assumed_zone = True
    notes.facts["zone"] = f"{timezone}, assumed for times that have none"
    first_ns, second_ns = (_since_1970_ns(moment.replace(tzinfo=zone_named(timezone), fold=fold)) for fold in (0, 1))
    if second_ns < first_ns:
        raise StreamAdError(
            f"clocks in {timezone} skipped {moment}; if the recorder keeps no summer time, "
            "set the time zone to a fixed offset, such as +01:00"
        )
    return second_ns if not_before_ns is not None and first_ns < not_before_ns else first_ns


def _since_1970_ns(moment: datetime) -> int:
    return (moment - _1970) // timedelta(microseconds=1) * 1000


def _moment(fields: dict[str, str], order: str) -> datetime | None:
    """The time that the fields give in this order of day, month and year, if there is such a day."""
    date = dict(zip(order, (int(fields[name]) for name in "abc"), strict=True))
    year = date["y"] + 2000 if date["y"] < 100 else date["y"]
    hour, minute, second = (int(fields.get(name) or 0) for name in ("hour", "minute", "second"))
    if half := fields.get("half", "").lower():
        hour = hour % 12 + 12 * (half == "pm")
    offset = fields.get("zone", "")
    with suppress(ValueError):
        zone = datetime.strptime(offset if offset[-1].isdigit() else "Z", "%z").tzinfo if offset else None
        return datetime(year, date["m"], date["d"], hour, minute, second, _microseconds(fields), zone)
    return None


def _microseconds(fields: dict[str, str]) -> int:
    digits = fields.get("fraction") or fields.get("joined_fraction") or ""
    return int(digits.ljust(6, "0")[:6])
