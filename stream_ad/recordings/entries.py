"""Reads the short tables of timed entries that people write: ranges of labels, commands and failure logs."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import polars as pl

from stream_ad.errors import StreamAdError
from stream_ad.recordings.formats.opening import open_table
from stream_ad.recordings.names import fold_name
from stream_ad.recordings.table import LINE, Table
from stream_ad.recordings.times.column import TimeColumn
from stream_ad.recordings.times.date_order import UnknownDateOrder
from stream_ad.recordings.times.spellings import is_time_of_day
from stream_ad.recordings.times.zones import ZoneConverter
from stream_ad.settings.recording import RecordingSettings
from stream_ad.spreadsheet import from_cell
from stream_ad.wording import listed

MOST_ENTRIES = 1_000_000

# The other spellings of the column `asset`.
ASSET_COLUMNS = (
    *("asset id", "asset name", "machine", "machine id", "machine name", "equipment", "equipment id"),
    *("equipment name", "device", "device id", "turbine", "turbine id", "unit", "unit id"),
)


class AbsentColumn(StreamAdError):
    """The table lacks a column that it needs, so it may be a table of another kind."""


class TimedEntry(NamedTuple):
    """One line of such a table."""

    line: int
    cells: dict[str, str]  # by field: the text of each cell that is filled
    times_ms: dict[str, int]  # by field: the instant of each filled cell of a time column


class _TimePlace(NamedTuple):
    """The columns that hold one time field."""

    date: int  # which has the time of day too, unless that is a column of its own
    time_of_day: int | None


def read_entries(
    path: Path,
    settings: RecordingSettings,
    times: Mapping[str, Sequence[str]],
    texts: Mapping[str, Sequence[str]],
) -> Iterator[TimedEntry]:
    """The lines that are not blank.

    `times` and `texts` name the fields to read, each with its other spellings. Only those of `times` must be there.
    """
    # What was set for the recordings' own columns says nothing about this file.
    settings = RecordingSettings(
        timezone=settings.timezone, date_order=settings.date_order, time_unit=settings.time_unit
    )
    table = open_table(path, settings, keep_footer=True)
    places = {field: _find_time(table, field, spellings) for field, spellings in times.items()}
    found = {field: table.find(field, *spellings) for field, spellings in texts.items()}
    columns = {field: column for field, column in found.items() if column is not None}
    columns |= {field: place.date for field, place in places.items()}
    readers = _time_columns(table, places, settings)
    for batch in table.batches():
        if len(batch) and batch[LINE][-1] > MOST_ENTRIES:
            raise StreamAdError(f"it has more than {MOST_ENTRIES:,} lines")
        timed = _midnight_where_blank(batch, places.values())
        instants_ms = {field: _instants_ms(timed, reader, settings.timezone) for field, reader in readers.items()}
        stripped = batch.select(LINE, pl.exclude(LINE).cast(pl.String).str.strip_chars())
        for line, *row in stripped.iter_rows():
            cells = {field: from_cell(row[column]) for field, column in columns.items() if row[column]}
            if not any(re.search(r"\w", cell) for cell in cells.values()):
                continue
            for field, place in places.items():
                if field in cells and line not in instants_ms[field]:
                    written = " ".join(row[column] for column in place if column is not None and row[column])
                    raise StreamAdError(f"line {line}: {written!r} under {field!r} is no time")
            yield TimedEntry(line, cells, {field: instants_ms[field][line] for field in times if field in cells})


class AssetMatcher:
    """Finds the asset that a person means, who may have typed its name in another case or spacing."""

    def __init__(self, assets: Sequence[str]) -> None:
        self._exact = set(assets)
        self._by_folded_name: dict[str, str | None] = {}  # `None` where several assets share it
        for asset in assets:
            folded = fold_name(asset)
            self._by_folded_name[folded] = None if folded in self._by_folded_name else asset

    def find(self, name: str) -> str | None:
        if name in self._exact:
            return name
        as_integer = name.removesuffix(".0")  # a spreadsheet saves the name 7 as 7.0
        return self._by_folded_name.get(fold_name(name)) or self._by_folded_name.get(fold_name(as_integer))


def _find_time(table: Table, field: str, spellings: Sequence[str]) -> _TimePlace:
    """The first of the field's columns that has dates. Another may have their times of day, as `Date` and `Time` do."""
    named = [column for name in (field, *spellings) if (column := table.find(name)) is not None]
    if not named:
        raise AbsentColumn(f"it needs a column {field!r}, but has only {listed(filter(None, table.names))}")
    times_of_day = [column for column in named if _holds_times_of_day(table.sample[column])]
    dates = [column for column in named if column not in times_of_day and table.sample[column]]
    if not dates:
        return _TimePlace(named[0], None)
    return _TimePlace(dates[0], times_of_day[0] if times_of_day else None)


def _holds_times_of_day(cells: Sequence[str]) -> bool:
    """Whether most cells are such as 08:30. One that may be either, such as 10.03.24, counts as a date."""
    return 2 * sum(is_time_of_day(cell) and not re.fullmatch(r"\d+(\.\d+){2}", cell) for cell in cells) > len(cells)


def _time_columns(table: Table, places: dict[str, _TimePlace], settings: RecordingSettings) -> dict[str, TimeColumn]:
    """A reader for each field. One column's dates may settle the order of day and month for the others."""
    for place in places.values():
        try:
            order = TimeColumn(table, place.date, settings).order
        except UnknownDateOrder:
            continue
        if order:
            settings = settings.model_copy(update={"date_order": order})
    return {field: TimeColumn(table, place.date, settings, place.time_of_day) for field, place in places.items()}


def _midnight_where_blank(batch: pl.DataFrame, places: Iterable[_TimePlace]) -> pl.DataFrame:
    """A date whose time of day was left out then reads as a bare date does."""
    times_of_day = [str(place.time_of_day) for place in places if place.time_of_day is not None]
    cells = pl.col(times_of_day).cast(pl.String).fill_null("").str.strip_chars()
    return batch.with_columns(cells.replace("", "00:00"))


def _instants_ms(batch: pl.DataFrame, reader: TimeColumn, timezone: str) -> dict[int, int]:
    """The instant of each line that has one. A local time that came twice is taken as the first."""
    zone = ZoneConverter(timezone, series=[LINE])
    wall_times = reader.read(batch).with_columns(batch[LINE]).drop_nulls("wall_ms")
    certain = zone.convert(wall_times)
    parts = [part.select(LINE, "time_ms") for part in (certain, zone.finish()) if part is not None]
    return dict(pl.concat(parts).iter_rows())
