"""Chooses the column that gives a table's rows their times."""

import re
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

from stream_ad.errors import StreamAdError
from stream_ad.recordings.names import fold_name
from stream_ad.recordings.table import Table
from stream_ad.recordings.times.column import TimeColumn
from stream_ad.recordings.times.numeric import likely_unit, typical_number
from stream_ad.recordings.times.spellings import is_date, is_time_name, is_time_of_day
from stream_ad.settings.recording import RecordingSettings
from stream_ad.wording import listed


class TimeRole(NamedTuple):
    """The chosen time column, and what the choice means for the other columns."""

    time: TimeColumn | None  # `None` if rows are instead spaced by `recording.period_s`
    left_out: dict[int, str]  # by column: the reason
    free: list[int]  # the columns that remain for other roles


class _TimeLikeColumns:
    """The columns that may hold times, by the evidence for it. No column is in two of the lists."""

    def __init__(self, table: Table, columns: list[int]) -> None:
        self.times_of_day: list[int] = []
        self.dates: list[int] = []
        self.named: list[int] = []  # only their names suggest a time
        for column in columns:
            name = table.names[column]
            cells = table.sample[column]
            # 10.03.24 is a date or a time of day by its column's name.
            if _mostly(is_time_of_day, cells) and not re.match(r"dat|day", fold_name(name)):
                self.times_of_day.append(column)
            elif _mostly(is_date, cells):
                self.dates.append(column)
            elif is_time_name(name) and cells:
                self.named.append(column)

    def __contains__(self, column: int) -> bool:
        return column in self.times_of_day or column in self.dates or column in self.named


def find_time_role(table: Table, columns: list[int], settings: RecordingSettings) -> TimeRole:
    """Choose among `columns`. Raises `StreamAdError` if several could be the time, or none and no period is set."""
    time_like = _TimeLikeColumns(table, columns)
    chosen = _column_from_settings(table, settings)
    if chosen is None:
        chosen = _guess_column(table, columns, time_like, settings)

    time = None
    left_out: dict[int, str] = {}
    if chosen is not None:
        time_of_day = _time_of_day_beside(table, chosen, time_like)
        time = TimeColumn(table, chosen, settings, time_of_day)
        own = _own_table(table, chosen, time_like.dates)
        foreign = [column for column in columns if column not in own and table.sample[column]]
        left_out |= dict.fromkeys(foreign, "part of another table")
        columns = [column for column in columns if column in own and column not in (chosen, time_of_day)]
    elif not settings.period_s:
        if time_like.times_of_day:
            problem = "its times of day have no date"
        else:
            problem = f"none of {listed(filter(None, table.names))} holds times"
        raise StreamAdError(
            f"{problem}; name the column with recording.time_column, or set recording.period_s, the time between rows"
        )
    left_out |= {column: "another time" for column in columns if column in time_like}
    return TimeRole(time, left_out, free=[column for column in columns if column not in time_like])


def _column_from_settings(table: Table, settings: RecordingSettings) -> int | None:
    """The column that `recording.time_column` gives, by its name or by its position from 1."""
    choice = settings.time_column
    if choice is None:
        return None
    if isinstance(choice, str) and (not choice.isdigit() or table.find(choice) is not None):
        return table.require(choice)
    position = int(choice)
    if not 0 < position <= len(table.names):
        raise StreamAdError(f"recording.time_column is {position}, but there are {len(table.names)} columns")
    return position - 1


def _guess_column(
    table: Table, columns: list[int], time_like: _TimeLikeColumns, settings: RecordingSettings
) -> int | None:
    candidates = _candidates(table, columns, time_like, settings)
    if len(candidates) > 1:
        found = listed(f"{table.title(column)!r} (column {column + 1})" for column in candidates)
        raise StreamAdError(
            f"it has {len(candidates)} time columns: {found}; choose one with recording.time_column, by name or number"
        )
    return candidates[0] if candidates else None


def _candidates(
    table: Table, columns: list[int], time_like: _TimeLikeColumns, settings: RecordingSettings
) -> list[int]:
    """The columns that have the strongest evidence of being the time."""
    if time_like.dates:
        changing = [column for column in time_like.dates if len(set(table.sample[column])) > 1]
        return changing or time_like.dates
    if of_known_unit := [column for column in time_like.named if likely_unit(table.sample[column])]:
        return of_known_unit
    if time_like.named:
        period_replaces_it = settings.period_s and not settings.time_unit
        return [] if period_replaces_it else time_like.named[:1]
    if columns and not settings.period_s:
        first = columns[0]
        if likely_unit(table.sample[first]) and fold_name(table.names[first]) in ("", "t"):
            return [first]
    return []


def _time_of_day_beside(table: Table, time: int, time_like: _TimeLikeColumns) -> int | None:
    """The nearest column of times of day, if the column `time` holds bare dates."""
    if any(map(_has_time_of_day, table.sample[time])):
        return None
    hours = [
        column for column in time_like.named if column != time and 0 <= (typical_number(table.sample[column]) or 0) < 24
    ]
    return min(time_like.times_of_day or hours, key=lambda column: abs(column - time), default=None)


def _has_time_of_day(cell: str) -> bool:
    """Whether a date has a time other than midnight, as text or as the fraction of an Excel day."""
    without_midnight_or_year = re.sub(r"[ T]00:00(:00)?$|\.\d{4}$", "", cell)
    return bool(re.search(r":|\d[.,]\d{4,}$", without_midnight_or_year))


def _own_table(table: Table, time: int, dates: list[int]) -> range:
    """The columns that belong with the column `time`, which are usually all.

    Several tables stand side by side if each of several time columns has values of its own to its right.
    """
    width = len(table.names)
    starts = sorted({time, *dates})
    side_by_side = len(starts) > 1 and all(end - start > 1 for start, end in pairwise([*starts, width]))
    if not side_by_side:
        return range(width)
    first = 0 if time == starts[0] else time
    end = next((start for start in starts if start > time), width)
    return range(first, end)


def _mostly(test: Callable[[str], bool], cells: list[str]) -> bool:
    tried = cells[:: max(1, len(cells) // 20)]
    return 2 * sum(map(test, tried)) > len(tried)
