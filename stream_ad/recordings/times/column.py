"""Reads a table's column of times as the wall clock showed them."""

import re

import polars as pl

from stream_ad.errors import StreamAdError
from stream_ad.recordings.names import fold_name
from stream_ad.recordings.table import Table
from stream_ad.recordings.times.date_order import DATE_ORDERS, find_date_order
from stream_ad.recordings.times.numeric import (
    UNIT_MS,
    are_packed_dates,
    as_floats,
    likely_unit,
    read_numeric_times,
    typical_number,
    unpack_dates,
)
from stream_ad.recordings.times.row_times import RowTimes
from stream_ad.recordings.times.spellings import DAY_MS, day_start_ms, is_date, split_dates
from stream_ad.recordings.times.unreadable import IS_INTERVAL, are_intervals, why_no_time
from stream_ad.settings.recording import RecordingSettings

HOUR_NAMES = ("hour", "hh", "stunde")  # under which a time of day may be a whole number
_ISO = re.compile(r"\d{4}-\d\d-\d\d([T ])\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:?\d\d)?")


class TimeColumn(RowTimes):
    """A column of times, or a column of dates whose times of day are in the column `time_of_day`.

    Creating it works out how the times are spelt, and raises `StreamAdError` if only a setting can tell.
    """

    def __init__(
        self,
        table: Table,
        column: int,
        settings: RecordingSettings,
        time_of_day: int | None = None,
        milliseconds: int | None = None,
    ) -> None:
        """Some loggers give whole seconds, and the rest in a column of `milliseconds`."""
        columns = [own for own in (column, time_of_day, milliseconds) if own is not None]
        super().__init__(table, columns, settings.timezone)
        self._column = column
        self._time_of_day = time_of_day
        self._milliseconds = milliseconds
        cells = table.sample[column]
        self._iso_example = next(filter(None, map(_ISO.fullmatch, cells)), None) if time_of_day is None else None

        self._is_packed = not settings.time_unit and are_packed_dates(cells)
        if self._is_packed:
            if time_of_day is None:
                _refuse_packed_times(table, column + 1)
            return
        is_text = typical_number(cells) is None or any(map(is_date, cells))
        if is_text:
            if are_intervals(cells):
                raise StreamAdError(f"the times in {table.title(column)!r} cannot be read: {cells[0]!r} {IS_INTERVAL}")
            self.order = settings.date_order or (None if self._iso_example else find_date_order(table, column))
            return
        self.unit = settings.time_unit or likely_unit(cells)
        if self.unit is None:
            raise StreamAdError(
                f"the times in {table.title(column)!r} are numbers such as {cells[0]}, of no known unit; "
                f"set recording.time_unit to one of {', '.join(UNIT_MS)}"
            )

    def why_unreadable(self, row: pl.DataFrame) -> str:
        if self._time_of_day is not None and self._read_dates(row)["wall_ms"].count():
            cell = row[str(self._time_of_day)].cast(pl.String)
            if not read_times_of_day(cell)["wall_ms"].count():
                return f"{cell[0] or ''!r:.60} under {self._table.title(self._time_of_day)!r} is no time of day"
        if self.read_clock(row)["wall_ms"].count():
            return super().why_unreadable(row)
        cell_text = row[str(self._column)].cast(pl.String)[0] or ""
        return why_no_time(cell_text, self._table.title(self._column), self.order)

    @property
    def _spelling(self) -> str:
        if self.unit == "excel":
            return "in Excel's days"
        if self.unit:
            return f"in {self.unit} since 1970"
        return DATE_ORDERS[self.order] if self.order else ""

    def _read_cells(self, batch: pl.DataFrame) -> pl.DataFrame:
        times = self._read_dates(batch)
        wall_ms = pl.col("wall_ms")
        if self._time_of_day is not None:
            midnight_ms = times["wall_ms"] // DAY_MS * DAY_MS
            cells = batch[str(self._time_of_day)].cast(pl.String)
            if fold_name(self._table.names[self._time_of_day]) in HOUR_NAMES:
                cells = cells.str.replace(r"^\s*([0-9]{1,2})(\.0)?\s*$", "${1}:00")
            times_of_day = read_times_of_day(cells)
            times = times_of_day.with_columns(wall_ms + midnight_ms)
        if self._milliseconds is not None:
            rest_ms = as_floats(batch[str(self._milliseconds)]).cast(pl.Int64, strict=False).fill_null(0)
            times = times.with_columns(wall_ms + rest_ms)
        return times

    def _read_dates(self, batch: pl.DataFrame) -> pl.DataFrame:
        cells = batch[str(self._column)]
        if self._is_packed:
            cells = unpack_dates(cells)
        return read_numeric_times(cells, self.unit) if self.unit else self._read_texts(cells.cast(pl.String))

    def _read_texts(self, cells: pl.Series) -> pl.DataFrame:
        if self._iso_example and (times := _read_iso(cells, self._iso_example)) is not None:
            return times
        midnight_ms = day_start_ms(self.order or "dmy")
        if self.order is None:
            # A date that the file's spelling did not prepare us for is read only if it cannot be misread.
            midnight_ms = pl.when(midnight_ms == day_start_ms("mdy")).then(midnight_ms)
        return split_dates(cells).select(
            wall_ms=midnight_ms + pl.col("time_of_day_ms"), offset_ms="offset_ms", zone_text="zone_text"
        )


def _refuse_packed_times(table: Table, column: int) -> None:
    """After a date such as 20240715, the time 1030 may be 10:30 or 00:10:30."""
    if column < len(table.names) and fold_name(table.names[column]) in ("time", "uhrzeit", "hhmm", "hhmmss"):
        cells = table.sample[column]
        if 0 < (typical_number(cells) or 0) < 240_000:
            raise StreamAdError(
                f"the times of day in {table.title(column)!r} are numbers such as {cells[-1]}; write them as 08:00:00"
            )


def _read_iso(cells: pl.Series, example: re.Match[str]) -> pl.DataFrame | None:
    """Read ISO 8601 several times quicker than `split_dates` does. Gives `None` if a cell is spelt unlike `example`."""
    separator, fraction, zone = example.groups("")
    fraction_format = "%.f" if fraction else ""
    zone_format = zone if zone in ("", "Z") else "%#z"
    spelling = f"%Y-%m-%d{separator}%H:%M:%S{fraction_format}{zone_format}"
    wall_ms = cells.str.to_datetime(spelling, time_unit="ms", strict=False, cache=False).cast(pl.Int64)
    if wall_ms.null_count() != cells.null_count():
        return None
    return wall_ms.to_frame("wall_ms").with_columns(offset_ms=pl.lit(0 if zone else None, pl.Int64))


def read_times_of_day(cells: pl.Series) -> pl.DataFrame:
    """A clock's columns, with `wall_ms` since midnight. A cell is text such as 08:00, or a fraction of a day."""
    without_date = cells.str.strip_chars().str.replace(r"^\d{4}-\d\d-\d\d ", "")
    as_dates = split_dates("1970-01-01 " + without_date)
    fraction = as_floats(cells)
    is_fraction = fraction.is_between(0, 1, closed="left")
    fraction_ms = (fraction * 86_400).round().cast(pl.Int64, strict=False) * 1000
    wall_ms = pl.when(is_fraction).then(fraction_ms).when(pl.col("first").is_not_null()).then("time_of_day_ms")
    return as_dates.select(wall_ms=wall_ms, offset_ms="offset_ms", zone_text="zone_text")
