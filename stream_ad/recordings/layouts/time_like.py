"""Sorts out the columns that may hold times, or parts of them, by their names and a sample of their cells."""

import re
from collections.abc import Callable

import polars as pl

from stream_ad.recordings.layouts.time_choice import JUDGED_ROWS, names_a_part_of_a_row, names_an_extreme
from stream_ad.recordings.names import fold_name
from stream_ad.recordings.table import Table
from stream_ad.recordings.times.column import HOUR_NAMES
from stream_ad.recordings.times.numeric import UNIT_MS, are_packed_dates, as_floats, likely_unit, typical_number
from stream_ad.recordings.times.row_times import RowTimes
from stream_ad.recordings.times.spellings import DAY_MS, is_date, is_time_name, is_time_of_day
from stream_ad.settings.recording import RecordingSettings

_MILLISECOND_NAMES = ("ms", "msec", "millisecond", "milliseconds", "millitm")


class TimeLikeColumns:
    """The columns that may hold times, by the evidence for it. No column is in two of the lists."""

    def __init__(self, table: Table, columns: list[int], settings: RecordingSettings) -> None:
        self.times_of_day: list[int] = []
        self.dates: list[int] = []
        self.named: list[int] = []  # only their names suggest a time
        self._table = table
        self._columns = columns
        for column in columns:
            name = table.names[column]
            cells = table.sample[column]
            # 10.03.24 is a date or a time of day by its column's name.
            if mostly(is_time_of_day, cells) and not re.match(r"dat|day", fold_name(name)):
                self.times_of_day.append(column)
            elif mostly(is_date, cells):
                self.dates.append(column)
            elif is_time_name(name) and cells:
                self.named.append(column)
        if not (self.dates or self.named or settings.period_s or settings.time_column):
            self.named = [own for own in columns if self._counts_from_1970(own) or self._holds_packed_dates(own)]

    def __contains__(self, column: object) -> bool:
        return column in self.times_of_day or column in self.dates or column in self.named

    def changes(self, column: int) -> bool:
        """Whether a column's time differs between rows, as the date of an export does not."""
        followed_by = [column + 1] if self.time_of_day_for(column) == column + 1 else []
        return any(len(set(self._table.sample[own])) > 1 for own in (column, *followed_by))

    def dates_rows(self, column: int) -> bool:
        """Whether a column has whole times that change, and so leaves no need to look for others."""
        return (column in self.dates or likely_unit(self._table.sample[column]) is not None) and self.changes(column)

    def is_number_like(self, column: int, time: RowTimes) -> bool:
        """Whether a column is named as some time, and holds numbers that are within a month of the rows' own."""
        name = self._table.names[column]
        if time.unit is None or not re.search(r"(?i)time|stamp|date|(?<![a-z])(tmx|tmn|end|start)", name):
            return False
        own, rows = (typical_number(self._table.sample[each]) or 0 for each in (column, time.columns[0]))
        is_near = abs(own - rows) * UNIT_MS[time.unit] < 32 * DAY_MS
        return is_near and likely_unit(self._table.sample[column]) == time.unit

    def time_of_day_for(self, dates: int) -> int | None:
        """The column of times of day that completes a column, if that holds bare dates."""
        if any(map(_has_time_of_day, self._table.sample[dates])):
            return None
        beside = self.time_of_day_beside(dates)
        return self._hours_of(dates) if beside is None else beside

    def time_of_day_beside(self, dates: int) -> int | None:
        """The nearest column of times of day. Of two as near, the one that does not follow another date."""
        hours = [
            column
            for column in self.named
            if column != dates and 0 <= (typical_number(self._table.sample[column]) or 0) < 24
        ]
        candidates = [column for column in self.times_of_day or hours if not self._times_an_extreme(column, dates)]
        return min(candidates, key=lambda own: (abs(own - dates), own < dates and own - 1 in self.dates), default=None)

    def milliseconds_after(self, time: int) -> int | None:
        """The next column, if it has the milliseconds of times in whole seconds.

        `ms` may also be a sensor, so it must rise among the rows of each second, or follow Graphtec's `Date&Time`.
        FactoryTalk's `Millitm` needs no such proof.
        """
        names = self._table.names
        column = time + 1
        if column not in self._columns or fold_name(names[column]) not in _MILLISECOND_NAMES:
            return None
        rows = self._table.head(JUDGED_ROWS)
        milliseconds = as_floats(rows[str(column)])
        is_same_second = rows[str(time)] == rows[str(time)].shift()
        rises = milliseconds.diff().filter(is_same_second).drop_nulls() > 0
        is_plausible = milliseconds.count() and milliseconds.is_between(0, 999).all()
        has_fraction = rows.select(pl.col(str(time)).str.contains(r":[0-9]{2}[.,][0-9]").any()).item()
        is_meant = fold_name(names[column]) == "millitm" or (rises.all() and (len(rises) > 2 or "&" in names[time]))
        return column if is_plausible and is_meant and not has_fraction else None

    def _times_an_extreme(self, column: int, dates: int) -> bool:
        """Whether times of day are those of a day's maximum or the like: by name, or by standing after it."""
        names = self._table.names
        if names_an_extreme(names[column]):
            return True
        if abs(column - dates) < 2 or not column or not names_an_extreme(names[column - 1]):
            return False
        days = self._table.head(JUDGED_ROWS)[str(dates)].drop_nulls()
        return days.n_unique() == len(days)

    def _holds_packed_dates(self, column: int) -> bool:
        """Whether a column such as `MESS_DATUM` holds dates such as 20240715."""
        is_named = re.search(r"(?i)dat[eu]|day|time|yyyymmdd", self._table.names[column])
        return bool(is_named) and are_packed_dates(self._table.sample[column])

    def _hours_of(self, dates: int) -> int | None:
        """A column headed `Hour`, if its whole hours tell apart the rows of one date."""
        column = self._table.find(*HOUR_NAMES)
        if column is None or column == dates or column not in self._columns:
            return None
        rows = self._table.head(JUDGED_ROWS).select(str(dates), str(column))
        hours = as_floats(rows[str(column)])
        are_whole = hours.is_between(0, 24).all() and (hours == hours.round()).all()
        has_minutes = self._table.find("minute") is not None or self._table.find("min", "mm") == column + 1
        return column if are_whole and not has_minutes and rows.n_unique() > 2 * rows[str(dates)].n_unique() else None

    def _counts_from_1970(self, column: int) -> bool:
        """Whether a column such as `start_time` or `created_at` holds such counts."""
        name = self._table.names[column]
        is_named = re.search(r"(?i)time|stamp|epoch|unix", name) or names_a_part_of_a_row(name)
        return (
            bool(is_named)
            and not names_an_extreme(name)
            and likely_unit(self._table.sample[column]) not in (None, "excel")
        )


def mostly(test: Callable[[str], bool], cells: list[str]) -> bool:
    """Whether more than half of some of the cells pass the test."""
    tried = cells[:: max(1, len(cells) // 20)]
    return 2 * sum(map(test, tried)) > len(tried)


def _has_time_of_day(cell: str) -> bool:
    """Whether a date has a time other than midnight, as text or as the fraction of an Excel day."""
    without_midnight_or_year = re.sub(r"[ T]00:00(:00)?$|\.\d{4}$", "", cell)
    return bool(re.search(r":|\d[.,]\d{4,}$", without_midnight_or_year))
