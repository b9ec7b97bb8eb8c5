"""Says why a row's time cannot be read."""

import re
from collections import Counter

from stream_ad.recordings.times.spellings import NUMBER, is_date, zone_after_time
from stream_ad.zones.stated import read_zone

IS_INTERVAL = "is an interval; keep only its start or its end"
_EXAMPLES = "write times such as 2026-03-14 08:00:00, or name another column with recording.time_column"
_END_OF_INTERVAL = re.compile(r"(?:- |[–/~]|to |bis ).*[0-9]:[0-5][0-9]")
_SHORT_INTERVAL = re.compile(r"[ T]([0-9]{1,2}):([0-5][0-9])-([0-9]{1,2}):([0-5][0-9])$")


def why_no_time(cell: str, title: str, date_order: str | None = None) -> str:
    """The cause and its cure, for a row that has no time although `cell` is in its time column `title`."""
    cell = cell.strip()
    shown = repr(cell[:60])
    if not cell:
        return f"{title!r} is empty there; if the times are in another column, set recording.time_column"
    if (text := zone_after_time(cell)) and not is_date(cell):
        return why_no_zone(text)
    if is_date(cell):
        if re.match(r"[0-9]{4}|.*[A-Za-z]{3}[-/., ]+[0-9]", cell):
            return f"{shown} is no day of the calendar"
        order = f" in the order {date_order!r}" if date_order else " in the order of the file's others"
        return f"{shown} is no date{order}; see recording.date_order"
    if NUMBER.fullmatch(cell):
        return f"{shown} is a number, but no time as the file's others are; see recording.time_unit"
    if re.match(r"[0-9]{1,2}[-/. ]+[^\W\d]{3,}\.?[-/. ]+[0-9]{2}", cell):
        return f"in {shown}, the month's name is not in English; write the month as a number"
    return f"{shown} is not spelt as a time; {_EXAMPLES}"


def why_no_zone(text: str) -> str:
    """Likewise, for a row whose zone is stated as `text`."""
    if _END_OF_INTERVAL.match(text):
        return f"the cell {IS_INTERVAL}"
    zone = read_zone(text)
    if zone and zone.abbreviation:
        return f"{text!r} is no zone that is known; give its name or offset with --timezone"
    return f"{text[:40]!r} is neither AM, PM nor a zone such as +01:00, EDT or Europe/Berlin"


def are_intervals(cells: list[str]) -> bool:
    """Whether cells that end as in `08:00-08:15` hold an interval's end, which moves on, and not a zone's offset."""
    ends: set[int] = set()
    lengths: Counter[int] = Counter()
    for parts in filter(None, map(_SHORT_INTERVAL.search, cells)):
        start_minutes = 60 * int(parts[1]) + int(parts[2])
        end_minutes = 60 * int(parts[3]) + int(parts[4])
        ends.add(end_minutes)
        lengths[end_minutes - start_minutes] += 1
    return len(ends) > 2 and 2 * max(lengths.values()) > lengths.total()


def looks_like_time(cell: str) -> bool:
    """Whether a cell has a year and a time of day, however they are spelt."""
    return bool(re.search(r"(?<![0-9])(19|20)[0-9]{2}(?![0-9])", cell) and re.search(r"[0-9][:h][0-5][0-9]", cell))
