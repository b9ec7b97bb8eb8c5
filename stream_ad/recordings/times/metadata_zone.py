"""Finds the zone that a table states once for all its times: in their heading, or in the lines around the header."""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

from stream_ad.recordings.table import Table
from stream_ad.recordings.times.spellings import NUMBER, is_date
from stream_ad.recordings.times.zone_column import ZONE_KEY, zone_under_key
from stream_ad.zones.stated import LONGEST_ZONE, StatedZone, read_zone, zone_within

ROWS_UNDER_HEADER = 3  # that may be of units and the like
_KEY_AND_VALUE = re.compile(rf"(?:^|[,;|#])\W*(?P<key>{ZONE_KEY})\s*(?:[:=,;\t]\s*|\s+(?:is\s+)?|$)(?P<value>.*)", re.I)
_REMARK = re.compile(
    r"\b(?:times|time ?stamps?|dates|(?:date and )?time(?= (?:is|in)))\b"
    r"(?: (?:are|is|shown|given|displayed|reported|recorded|expressed|listed|all))*(?: (?:in|as))? (?P<value>.+)",
    re.IGNORECASE,
)
_WITHIN_PROSE = re.compile(r"(?i:\btime ?zone\b)[\s:=,]+(?P<named>.+)|\((?P<bracketed>(?:UTC|GMT) ?[-+][0-9:]+)\)")
_WINDOWS_ZONE = re.compile(r"(?<![0-9M] )\((?:UTC|GMT)[-+][0-9:]+\) [A-Z].*")


class ZoneStatement(NamedTuple):
    """A place in which a file says what its zone is."""

    place: str  # for the user
    text: str
    zone: StatedZone | None  # `None` if the text is not understood


def zone_in_heading(table: Table, columns: Sequence[int]) -> ZoneStatement | None:
    """The zone in the name of one of the columns that hold the time, or under it as its unit."""
    for column in columns:
        name = re.sub(r" \([0-9]+\)$", "", table.names[column])  # the number of a name that came twice
        if zone := _zone_of_heading(name):
            return ZoneStatement("the heading", name, zone)
        under = [cells[column] for cells in _rows_under_header(table)]
        for text in filter(None, [table.units.get(column), *under]):
            if zone := _zone_of_heading(text):
                return ZoneStatement("the row of units", text, zone)
    return None


def damaged_zones(table: Table, columns: Sequence[int]) -> list[ZoneStatement]:
    """Headings whose offset cannot be read, as when R has made `GMT.05.00` of `GMT-05:00`."""
    names = [table.names[column] for column in columns]
    return [ZoneStatement("the heading", name, None) for name in names if re.search(r"(?i)(utc|gmt)[\W_]*[0-9]", name)]


def zones_in_metadata(table: Table) -> Iterator[ZoneStatement]:
    """What the lines above the header, and between it and the rows, say of the zone, in their order."""
    rows = [[(cell or "").strip() for cell in row] for row in (*table.preamble, *_rows_under_header(table))]
    for cells, below in zip(rows, [*rows[1:], []], strict=False):
        for key, value in _keys_and_values(cells, below):
            yield ZoneStatement("the metadata", f"{key}: {value}"[:LONGEST_ZONE], zone_under_key(key, value))
        line = ", ".join(filter(None, cells)).strip("#;* ")[: 10 * LONGEST_ZONE]
        if zone := _zone_of_remark(line):
            yield ZoneStatement("the metadata", zone.text, zone)


def _zone_of_heading(text: str) -> StatedZone | None:
    """A heading such as `Local time (not UTC)` names UTC without being in it."""
    zone = zone_within(text)
    is_utc = zone is not None and zone.abbreviation == "UTC"
    return None if is_utc and "local" in text.lower() else zone


def _keys_and_values(cells: list[str], below: list[str]) -> Iterator[tuple[str, str]]:
    """A row's keys that name a zone. A value is in the key's cell, to its right, or in a row of values below it."""
    for column, cell in enumerate(cells):
        found = _KEY_AND_VALUE.search(cell[: 10 * LONGEST_ZONE])
        if found is None or re.fullmatch(rf"{ZONE_KEY} [0-9].*", cell, re.IGNORECASE):  # as an oven's `Time zone 1`
            continue
        key = found["key"]
        rest = [text for text in (found["value"], *cells[column + 1 :]) if text]
        is_row_of_keys = not found["value"] and len(cells) > 2 and not any(map(NUMBER.fullmatch, cells))
        values = [rest[0]] if rest else []
        if rest and _WINDOWS_ZONE.match(rest[0]):  # whose commas have split it
            values = [", ".join(rest)]
        if (is_row_of_keys or not values) and column < len(below) and zone_under_key(key, below[column]):
            values.append(below[column])
        understood = [value for value in values if zone_under_key(key, value)]
        yield from ((key, value) for value in (understood or values)[:1])


def _zone_of_remark(line: str) -> StatedZone | None:
    """The zone of a line such as `All times are in UTC`, or of one that is nothing but a zone."""
    if windows := _WINDOWS_ZONE.search(line):
        return zone_within(windows[0])
    has_own_time = re.search(r"(?<![-+0-9])[0-9]{1,2}:[0-9]{2}", line)  # whose zone it may be, as of the export
    if (prose := _WITHIN_PROSE.search(line)) and (prose["named"] or not has_own_time):
        return zone_within(prose["named"] or prose["bracketed"])
    if (remark := _REMARK.search(line)) and _begins_with_zone(value := remark["value"].rstrip(". ")):
        return zone_within(value)
    return zone_within(line) if re.match("(?i)utc|gmt|[a-z]+/", line) and _is_plainly_zone(line) else None


def _begins_with_zone(text: str) -> bool:
    """As `UTC, not local`, `Pacific Time` and `local time (CET)` do."""
    first_word = text.partition(" ")[0].strip(".,;()")
    return _is_plainly_zone(first_word) or bool(re.match(r"(?i)local time \(|(?!local)[a-z ]+ time\b", text))


def _is_plainly_zone(text: str) -> bool:
    return zone_within(text) is not None and (read_zone(text) is not None or ("/" in text and " " not in text))


def _rows_under_header(table: Table) -> list[list[str | None]]:
    """The rows before the first that has a date."""
    rows = (cells for _, *cells in table.head(ROWS_UNDER_HEADER).iter_rows())
    return list(takewhile(lambda cells: not any(map(_is_data, filter(None, cells))), rows))


def _is_data(cell: str) -> bool:
    return bool(NUMBER.fullmatch(cell.strip())) or is_date(cell.strip())
