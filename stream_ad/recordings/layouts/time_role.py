"""Chooses the columns that give a table's rows their times."""

import re
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from stream_ad.errors import StreamAdError
from stream_ad.recordings.layouts.chosen_columns import chosen_column
from stream_ad.recordings.layouts.side_by_side import are_unrelated, table_starts
from stream_ad.recordings.layouts.time_choice import names_an_extreme, ordering_time
from stream_ad.recordings.layouts.time_like import TimeLikeColumns, mostly
from stream_ad.recordings.names import fold_name
from stream_ad.recordings.table import Table
from stream_ad.recordings.times.column import TimeColumn
from stream_ad.recordings.times.date_order import UnknownDateOrder
from stream_ad.recordings.times.date_parts import DateParts, find_date_parts
from stream_ad.recordings.times.numeric import likely_unit, typical_number
from stream_ad.recordings.times.row_times import RowTimes
from stream_ad.recordings.times.spellings import is_time_name
from stream_ad.recordings.times.unreadable import looks_like_time, why_no_time
from stream_ad.recordings.times.zone_column import find_zone_columns
from stream_ad.settings.recording import RecordingSettings
from stream_ad.wording import listed


class TimeRole(NamedTuple):
    """The chosen time column, and what the choice means for the other columns."""

    time: RowTimes | None  # `None` if rows are instead spaced by `recording.period_s`
    left_out: dict[int, str]  # by column: the reason
    free: list[int]  # the columns that remain for other roles


def find_time_role(table: Table, columns: list[int], settings: RecordingSettings) -> TimeRole:
    """Choose among `columns`. Raises `StreamAdError` for tables side by side, and for no time and no period."""
    time_like = TimeLikeColumns(table, columns, settings)
    chosen = chosen_column(table, settings.time_column, "time_column")
    dates = sorted({*time_like.dates, *([] if chosen is None else [chosen])})
    reader = partial(_rough_reader, table, time_like, settings)
    starts = table_starts(table, dates, time_like, reader, keep_apart=chosen is not None)
    if chosen is None and len(starts) > 1:
        chosen = _only_changing_table(table, starts)
    time = (
        _guess_time(table, columns, time_like, settings)
        if chosen is None
        else _reader(table, time_like, settings, chosen)
    )

    left_out: dict[int, str] = {}
    if time is not None:
        _refuse_split_heading(table, time.columns[-1])
        own = _own_table(len(table.names), starts, time.columns[0])
        foreign = [column for column in columns if column not in own and table.sample[column]]
        left_out |= dict.fromkeys(foreign, "part of another table")
        zones = [column for column in find_zone_columns(table) if column in columns and column in own]
        left_out |= {column: "a zone of other times" for column in zones if column != time.zones.column}
        numbers = [column for column in columns if column in own and time_like.is_number_like(column, time)]
        left_out |= {column: "another time" for column in numbers if column not in time.columns}
        taken = {*time.columns, *zones, *numbers}
        columns = [column for column in columns if column in own and column not in taken]
    elif not settings.period_s:
        raise StreamAdError(_why_no_time_column(table, columns, time_like))
    left_out |= {column: "another time" for column in columns if column in time_like}
    return TimeRole(time, left_out, free=[column for column in columns if column not in time_like])


def _refuse_split_heading(table: Table, time: int) -> None:
    """Without its quotes, `Date Time, GMT-05:00` is two names, and each later name is over the wrong values."""
    following = table.names[time + 1 : time + 2]
    if following and re.fullmatch(r"(GMT|UTC) ?[-+][0-9:]+", following[0]) and not table.sample[-1]:
        heading = f"{table.names[time]}, {following[0]}"
        raise StreamAdError(f"the heading {heading!r} is split at its comma; put it in double quotes")


def _only_changing_table(table: Table, starts: list[int]) -> int:
    """Of tables side by side, the time column of the only one that has more than one time."""
    changing = [column for column in starts if len(set(table.sample[column])) > 1] or starts
    if len(changing) > 1:
        raise StreamAdError(_choose_one(table, changing, "each begins a table of its own"))
    return changing[0]


def _own_table(width: int, starts: list[int], time: int) -> range:
    """The columns that belong with the column `time`, which are usually all."""
    first = max((start for start in starts[1:] if start <= time), default=0)
    return range(first, next((start for start in starts[1:] if start > time), width))


def _guess_time(
    table: Table, columns: list[int], time_like: TimeLikeColumns, settings: RecordingSettings
) -> RowTimes | None:
    candidates = _candidates(table, columns, time_like, settings)
    chosen: int | None
    if len(candidates) > 1:
        chosen = _ordering_column(table, columns, time_like, settings, candidates)
    else:
        chosen = candidates[0] if candidates else None
    if chosen is None or not time_like.dates_rows(chosen):
        parts = _date_parts(table, columns, time_like, settings)
        if parts or chosen is None:
            return parts
    time = _reader(table, time_like, settings, chosen)
    if (count := len({*time_like.dates, *candidates})) > 1:
        time.remark = f"the one of {count} time columns that orders the rows"
    return time


def _ordering_column(
    table: Table, columns: list[int], time_like: TimeLikeColumns, settings: RecordingSettings, candidates: list[int]
) -> int:
    """The candidate that orders the rows. Raises `StreamAdError` if an unrelated one has as good a claim."""
    reader = partial(_rough_reader, table, time_like, settings)
    texts = [column for column in columns if column not in time_like and typical_number(table.sample[column]) is None]
    chosen = ordering_time(table, list(map(reader, candidates)), texts).columns[0]
    if names_an_extreme(table.names[chosen]):
        raise StreamAdError(_choose_one(table, candidates, "none is named as the time of its row"))
    is_plain = {column: is_time_name(table.names[column]) for column in candidates}
    alike = [
        own for own in candidates if own != chosen and own in time_like.dates and is_plain[own] >= is_plain[chosen]
    ]
    if rivals := [own for own in alike if chosen in time_like.dates and are_unrelated(table, chosen, own, reader)]:
        raise StreamAdError(_choose_one(table, sorted([chosen, *rivals]), "each orders the rows in its own way"))
    return chosen


def _choose_one(table: Table, columns: list[int], reason: str) -> str:
    found = listed(f"{table.title(column)!r} (column {column + 1})" for column in columns)
    cure = "choose one with recording.time_column, by name or number"
    return f"it has {len(columns)} time columns: {found}; {cure}, since {reason}"


def _candidates(table: Table, columns: list[int], time_like: TimeLikeColumns, settings: RecordingSettings) -> list[int]:
    """The columns that have the strongest evidence of being the time."""
    of_known_unit = [column for column in time_like.named if likely_unit(table.sample[column])]
    if time_like.dates:
        counts = [column for column in of_known_unit if likely_unit(table.sample[column]) != "excel"]
        return [column for column in (*time_like.dates, *counts) if time_like.changes(column)] or time_like.dates
    if of_known_unit:
        return of_known_unit
    if time_like.named:
        period_replaces_it = settings.period_s and not settings.time_unit
        return [] if period_replaces_it else time_like.named[:1]
    if columns and not settings.period_s:
        first = columns[0]
        if likely_unit(table.sample[first]) and fold_name(table.names[first]) in ("", "t"):
            return [first]
    return []


def _date_parts(
    table: Table, columns: list[int], time_like: TimeLikeColumns, settings: RecordingSettings
) -> DateParts | None:
    parts = None if settings.period_s or settings.time_unit else find_date_parts(table, columns)
    if parts is None:
        return None
    time_of_day = None if "hour" in parts else time_like.time_of_day_beside(max(parts.values()))
    return DateParts(table, parts, settings.timezone, time_of_day)


def _reader(table: Table, time_like: TimeLikeColumns, settings: RecordingSettings, column: int) -> TimeColumn:
    """The reader of a column. Where its own dates leave the order of day and month open, another column's may not."""
    time_of_day = time_like.time_of_day_for(column)
    milliseconds = time_like.milliseconds_after(column if time_of_day is None else time_of_day)
    try:
        return TimeColumn(table, column, settings, time_of_day, milliseconds)
    except UnknownDateOrder:
        for other in (other for other in time_like.dates if other != column):
            with suppress(UnknownDateOrder):
                if order := TimeColumn(table, other, settings).order:
                    settled = settings.model_copy(update={"date_order": order})
                    return TimeColumn(table, column, settled, time_of_day, milliseconds)
        raise


def _rough_reader(table: Table, time_like: TimeLikeColumns, settings: RecordingSettings, column: int) -> TimeColumn:
    """A reader to compare columns with. Only the one that is then chosen needs a settled order of day and month."""
    try:
        return TimeColumn(table, column, settings, time_like.time_of_day_for(column))
    except UnknownDateOrder:
        return _rough_reader(table, time_like, settings.model_copy(update={"date_order": "dmy"}), column)


def _why_no_time_column(table: Table, columns: list[int], time_like: TimeLikeColumns) -> str:
    spacing = "set recording.period_s, the time between rows"
    if time_like.times_of_day:
        title = table.title(time_like.times_of_day[0])
        return f"its times of day have no date, in {title!r}; add a column of dates, or {spacing}"
    for column in columns:
        if mostly(looks_like_time, cells := table.sample[column]):
            return f"the times in {table.title(column)!r} cannot be read: {why_no_time(cells[-1], table.title(column))}"
    names = listed(filter(None, table.names))
    rate = "vibration.rate_hz if they are samples of a waveform"
    return f"none of {names} holds times; name the column with recording.time_column, or {spacing}, or {rate}"
