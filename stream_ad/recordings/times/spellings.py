"""The ways in which dates, times of day and time columns' names are spelt.

A date is split into its `first`, `second` and `third` field as written. Which of them is the day is decided later,
for a whole column at once.
"""

import re

import polars as pl

from stream_ad.zones.stated import LONGEST_ZONE, read_zone, zone_within

DAY_MS = 86_400_000
NUMBER = re.compile(r"[-+]?[\d.,]*\d([eE][-+]?\d+)?")  # a bare number, which may be a count since 1970

_MONTH_NAMES = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTHS = {name: str(month) for month, name in enumerate(_MONTH_NAMES, start=1)}
_MONTH = f"(?:{'|'.join(_MONTHS)})[a-z]*"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_CLOCK = (
    r"(?P<hours>[01]?[0-9]|2[0-4])"
    r"(?:[:.](?P<minutes>[0-5][0-9])(?:[:.](?P<seconds>[0-5][0-9]|60)(?:[.,:](?P<fraction>[0-9]+))?)?)?"
)
_TIME_OF_DAY = (
    rf"{_CLOCK}\s*(?P<am_pm>[ap]m)?\s*(?P<utc>z|utc|gmt)?"
    r"\s*(?:(?P<offset_sign>[+-])(?P<offset_hours>[01]?[0-9]):?(?P<offset_minutes>[0-5][0-9])?)?"
)
_DATE = (
    rf"^{_WEEKDAY}(?P<first>[0-9]{{4}}|[0-9]{{1,2}}|{_MONTH})(?P<separator>[-/. ])"
    rf"(?P<second>[0-9]{{1,2}}|{_MONTH})[-/., ]+(?P<third>[0-9]{{4}}|[0-9]{{1,2}})"
)
_DATE_AND_TIME = rf"{_DATE}(?:[t ,_-]+{_TIME_OF_DAY})?$"
# As in 20260301T080000.
_COMPACT = r"^((?:19|20)[0-9]{2})([01][0-9])([0-3][0-9])[t _]?([0-2][0-9]):?([0-5][0-9]):?([0-5][0-9])"

# A cell that fits none of these is tried again: rewritten by each pattern in turn, and with any text as its zone.
_REWRITINGS = (
    (r"\s+(?:(?:at|@) )?", " "),
    (r" m=[-+][0-9.]+$", ""),  # Go's monotonic clock
    (f"(?i){_COMPACT}", "${1}-${2}-${3} ${4}:${5}:${6}"),
    (
        r"^(19[7-9][0-9]|20[0-9]{2})(0[1-9]|1[0-2])([0-3][0-9])[T _:]?([0-2][0-9]):?([0-5][0-9])$",
        "${1}-${2}-${3} ${4}:${5}",
    ),
    (rf"(?i)^{_WEEKDAY}({_MONTH} [0-9]+|[0-9]+ {_MONTH}) ([0-9]+:.*) ([0-9]{{4}})$", "${1} ${3} ${2}"),  # the year last
)
_WITH_ZONE_TEXT = rf"(?i){_DATE}[t ,_:-]+{_CLOCK}(?:\s*(?P<am_pm>[ap]m)\b)?\s*(?P<zone_text>[^\s0-9:.,].*)?$"

_TIME_WORDS = (
    r"#?[\s_@]*(local|utc|event|source|sample|unix)?[\s_]*"
    r"(date(([\s_/&-]*| and )time)?|time([\s_]*(stamp|string))?|t[ _]?stamp|ts|epoch|zeit(stempel)?|datum|uhrzeit)"
)
_TIME_NAME = re.compile(rf"{_TIME_WORDS}([\s_]*(utc|local|[mun]?s|nan|\(.*\)|\[.*\]))?", re.IGNORECASE)
_NAME_WITH_ZONE = re.compile(rf"(?i:{_TIME_WORDS})[\s_,-]+(?P<zone>(?i:utc|gmt).*|[A-Z]{{3,4}}(/[A-Z]{{3,4}})?)")


def is_time_name(name: str) -> bool:
    """Whether a column of this name is likely to hold times."""
    if _TIME_NAME.fullmatch(name):
        return True
    parts = _NAME_WITH_ZONE.fullmatch(name)
    return bool(parts and zone_within(parts["zone"]) and ("/" in parts["zone"] or read_zone(parts["zone"])))


def is_date(cell: str) -> bool:
    """Whether a cell is spelt as a date, with or without a time of day. A bare 1.2.3 is not."""
    text = cell.lower()
    if re.match(_COMPACT, text):
        return True
    if parts := re.match(_DATE_AND_TIME, text):
        return max(len(parts["first"]), len(parts["third"])) > 1
    parts = _match_rewritten(cell)
    return parts is not None and (parts["zone_text"] is None or read_zone(parts["zone_text"]) is not None)


def is_bare_date(cell: str) -> bool:
    """Whether a cell is a date without a time of day."""
    return is_date(cell) and bool(re.fullmatch(_DATE, cell.lower()))


def is_time_of_day(cell: str) -> bool:
    """Whether a cell is a time of day alone, which a workbook puts on its day zero."""
    if parts := re.fullmatch(rf"(?:1899-12-3[01] |1904-01-01 )?{_TIME_OF_DAY}", cell.lower()):
        return bool(parts["seconds"] or ":" in cell or parts["am_pm"])
    zone = read_zone(zone_after_time(f"1970-01-01 {cell}") or "") if re.match(r"[0-9]{1,2}:", cell) else None
    return zone is not None


def zone_after_time(cell: str) -> str | None:
    """The text that follows a date and its time of day, which may be a zone."""
    parts = _match_rewritten(cell)
    return parts["zone_text"] if parts else None


def split_dates(cells: pl.Series) -> pl.DataFrame:
    """Split each cell into `first`, `second`, `third`, the `separator` after the first, and `time_of_day_ms`.

    `offset_ms` is how far the cell's zone is ahead of UTC, if it is a plain offset. Anything else that follows the
    time is `zone_text`.
    """
    cells = cells.str.strip_chars()
    text = cells.str.to_lowercase().str.replace(_COMPACT, "${1}-${2}-${3} ${4}:${5}:${6}")
    groups = text.str.extract_groups(_DATE_AND_TIME).struct.unnest().with_columns(zone_text=pl.lit(None, pl.String))
    if groups["first"].null_count() > cells.null_count():
        retried = _split_rewritten(cells.set(groups["first"].is_not_null(), None))
        groups = groups.with_columns(groups[group.name].fill_null(group) for group in retried)

    am_pm = pl.col("am_pm")
    hours_from_12 = _integer("hours") % 12 + 12 * (am_pm == "pm").cast(pl.Int64)
    hours = pl.when(am_pm.is_null()).then(_integer("hours")).otherwise(hours_from_12)
    milliseconds = pl.col("fraction").str.pad_end(3, "0").str.head(3).cast(pl.Int64).fill_null(0)
    time_of_day_ms = ((hours * 60 + _integer("minutes")) * 60 + _integer("seconds")) * 1000 + milliseconds

    sign = pl.col("offset_sign")
    has_zone = sign.is_not_null() | pl.col("utc").is_not_null()
    unsigned_ms = (_integer("offset_hours") * 60 + _integer("offset_minutes")) * 60_000
    offset_ms = pl.when(sign == "-").then(-unsigned_ms).when(has_zone).then(unsigned_ms)

    fields = ("first", "second", "third", "separator", "zone_text")
    return groups.select(*fields, time_of_day_ms=time_of_day_ms, offset_ms=offset_ms)


def day_start_ms(order: str) -> pl.Expr:
    """The midnight that starts each date of `split_dates`, or null if there is no such day.

    `order`, such as "dmy", is used only where neither a year of four digits nor a month's name decides.
    """
    first, second, third = pl.col("first"), pl.col("second"), pl.col("third")
    year_first = _is_long_year(first) | (pl.lit(order == "ymd") & ~_is_long_year(third) & ~_is_month_name(first))
    month_first = ~year_first & (_is_month_name(first) | (pl.lit(order == "mdy") & ~_is_month_name(second)))
    year = pl.when(year_first).then(first).otherwise(third).cast(pl.Int32, strict=False)
    year = pl.when(year < 70).then(year + 2000).when(year < 100).then(year + 1900).otherwise(year)
    month = pl.when(month_first).then(first).otherwise(second).str.head(3).replace(_MONTHS)
    day = pl.when(year_first).then(third).when(month_first).then(second).otherwise(first)
    date = pl.concat_str(year, month, day, separator="-").str.to_date("%Y-%m-%d", strict=False)
    return date.cast(pl.Int64) * DAY_MS


def _match_rewritten(cell: str) -> re.Match[str] | None:
    """For one cell, what `_split_rewritten` does for a column."""
    if len(cell) > 2 * LONGEST_ZONE or not re.search(r"[0-9][:.][0-9]{2}[\s:.]|[0-9]:[0-9]|^[0-9T _]{12}", cell):
        return None
    for pattern, template in _REWRITINGS:
        cell = re.sub(pattern, template.replace("${", r"\g<").replace("}", ">"), cell)
    return re.match(_WITH_ZONE_TEXT, cell)


def _split_rewritten(cells: pl.Series) -> pl.DataFrame:
    for pattern, template in _REWRITINGS:
        cells = cells.str.replace_all(pattern, template)
    groups = cells.str.extract_groups(_WITH_ZONE_TEXT).struct.unnest()
    return groups.with_columns(pl.col("first", "second", "am_pm").str.to_lowercase())


def _integer(group: str) -> pl.Expr:
    return pl.col(group).cast(pl.Int64).fill_null(0)


def _is_long_year(field: pl.Expr) -> pl.Expr:
    return field.str.contains("^[0-9]{4}$")


def _is_month_name(field: pl.Expr) -> pl.Expr:
    return field.str.contains("^[a-z]")
