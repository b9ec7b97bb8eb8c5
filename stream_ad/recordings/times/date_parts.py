"""Reads times that are split over columns, such as `Year`, `Month`, `Day` and `Hour`."""

from collections.abc import Mapping

import polars as pl

from stream_ad.recordings.names import fold_heading
from stream_ad.recordings.table import Table
from stream_ad.recordings.times.column import read_times_of_day
from stream_ad.recordings.times.numeric import as_floats, typical_number
from stream_ad.recordings.times.row_times import RowTimes
from stream_ad.recordings.times.spellings import DAY_MS

# By part: its headings, and its largest value. `MM` is the month, and `mm` after it the minute.
_PARTS = {
    "year": (("year", "yyyy", "yr", "yy", "#yy", "#year", "jahr"), 2100),
    "month": (("month", "mo", "mon", "mm", "monat"), 12),
    "day": (("day", "dy", "dd", "tag"), 31),
    "day_of_year": (("doy", "dayofyear", "julianday", "jday", "yday"), 366),
    "hour": (("hour", "hr", "hh", "stunde"), 24),
    "minute": (("minute", "min", "mn", "mi", "mm"), 59),
    "second": (("second", "sec", "ss", "sekunde"), 60),
}
_CLOCK_PARTS_MS = {"hour": 3_600_000, "minute": 60_000, "second": 1000}


def find_date_parts(table: Table, columns: list[int]) -> dict[str, int] | None:
    """The column of each part, if there are enough for a date. A minute needs an hour, and a second a minute."""
    parts: dict[str, int] = {}
    for column in columns:
        heading = fold_heading(table.names[column])
        for part, (headings, largest) in _PARTS.items():
            if heading in headings and part not in parts and _is_within(table.sample[column], largest):
                parts[part] = column
                break
    date = next((own for own in (("year", "month", "day"), ("year", "day_of_year")) if set(own) <= set(parts)), None)
    if date is None or (typical_number(table.sample[parts["year"]]) or 0) < 1900:
        return None
    found = {part: parts[part] for part in date}
    for part in _CLOCK_PARTS_MS:
        if part not in parts:
            break
        found[part] = parts[part]
    return found


class DateParts(RowTimes):
    """The columns that `find_date_parts` gave, perhaps with a column of times of day such as 08:00."""

    def __init__(self, table: Table, parts: Mapping[str, int], timezone: str, time_of_day: int | None = None) -> None:
        super().__init__(table, [*parts.values(), *([] if time_of_day is None else [time_of_day])], timezone)
        self._parts = parts
        self._time_of_day = time_of_day

    def _read_cells(self, batch: pl.DataFrame) -> pl.DataFrame:
        numbers = pl.DataFrame({part: as_floats(batch[str(column)]) for part, column in self._parts.items()})
        numbers = numbers.select(
            pl.when(pl.col(part).is_between(0, _PARTS[part][1])).then(part) for part in self._parts
        )
        date_parts = [pl.col(part).cast(pl.Int64) for part in self._parts if part not in _CLOCK_PARTS_MS]
        spelling = "%Y-%j" if "day_of_year" in self._parts else "%Y-%m-%d"
        wall_ms = pl.concat_str(date_parts, separator="-").str.to_date(spelling, strict=False).cast(pl.Int64) * DAY_MS
        for part, unit_ms in _CLOCK_PARTS_MS.items():
            if part in self._parts:
                wall_ms += (pl.col(part) * unit_ms).round().cast(pl.Int64)
        clock = numbers.select(wall_ms=wall_ms, offset_ms=pl.lit(None, pl.Int64))
        if self._time_of_day is None:
            return clock
        times_of_day = read_times_of_day(batch[str(self._time_of_day)].cast(pl.String))
        return times_of_day.with_columns(pl.col("wall_ms") + clock["wall_ms"])


def _is_within(cells: list[str], largest: int) -> bool:
    typical = typical_number(cells)
    return typical is not None and 0 <= typical <= largest
