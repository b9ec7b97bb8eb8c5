"""Short tables of timed entries that people write: ranges of labels, and commands."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import polars as pl

from stream_ad.errors import StreamAdError
from stream_ad.recordings.formats.opening import open_table
from stream_ad.recordings.names import fold_name
from stream_ad.recordings.table import LINE, Table
from stream_ad.recordings.times.column import TimeColumn
from stream_ad.recordings.times.date_order import UnknownDateOrder
from stream_ad.recordings.times.zones import ZoneConverter
from stream_ad.settings.recording import RecordingSettings
from stream_ad.spreadsheet import from_cell
from stream_ad.wording import listed

MOST_ENTRIES = 1_000_000


class Entry(NamedTuple):
    line: int
    cells: dict[str, str]  # those that are filled
    times_ms: dict[str, int]  # likewise


def read_entries(
    path: Path,
    settings: RecordingSettings,
    times: Mapping[str, Sequence[str]],
    texts: Mapping[str, Sequence[str]],
) -> Iterator[Entry]:
    """`times` and `texts` give each field's other spellings. Only the columns of `times` must be there."""
    # What was set for the recordings' own columns says nothing about this file.
    settings = RecordingSettings(
        timezone=settings.timezone, date_order=settings.date_order, time_unit=settings.time_unit
    )
    table = open_table(path, settings)
    found = {field: table.find(field, *others) for field, others in {**times, **texts}.items()}
    columns = {field: column for field, column in found.items() if column is not None}
    if absent := [field for field in times if field not in columns]:
        raise StreamAdError(f"it needs a column {absent[0]!r}, but has only {listed(filter(None, table.names))}")
    readers = _time_columns(table, {field: columns[field] for field in times}, settings)
    for batch in table.batches():
        if len(batch) and batch[LINE][-1] > MOST_ENTRIES:
            raise StreamAdError(f"it has more than {MOST_ENTRIES:,} lines")
        instants = {field: _instants(batch, reader, settings.timezone) for field, reader in readers.items()}
        for line, *row in batch.select(LINE, pl.exclude(LINE).cast(pl.String).str.strip_chars()).iter_rows():
            cells = {field: from_cell(row[column]) for field, column in columns.items() if row[column]}
            if not any(re.search(r"\w", cell) for cell in cells.values()):
                continue
            for field in times:
                if field in cells and line not in instants[field]:
                    raise StreamAdError(f"line {line}: {cells[field]!r} under {field!r} is no time")
            yield Entry(line, cells, {field: instants[field][line] for field in times if field in cells})


class AssetNames:
    """Matches names as people type them."""

    def __init__(self, assets: Sequence[str]) -> None:
        self._exact = set(assets)
        self._loose: dict[str, str | None] = {}
        for asset in assets:
            self._loose[fold_name(asset)] = None if fold_name(asset) in self._loose else asset

    def find(self, name: str) -> str | None:
        return (
            name
            if name in self._exact
            else self._loose.get(fold_name(name)) or self._loose.get(fold_name(name.removesuffix(".0")))
        )


def _time_columns(table: Table, columns: dict[str, int], settings: RecordingSettings) -> dict[str, TimeColumn]:
    """One column's dates may settle the order of day and month for the others."""
    for column in columns.values():
        try:
            order = TimeColumn(table, column, settings).order
        except UnknownDateOrder:
            continue
        if order:
            settings = settings.model_copy(update={"date_order": order})
    return {field: TimeColumn(table, column, settings) for field, column in columns.items()}


def _instants(batch: pl.DataFrame, reader: TimeColumn, timezone: str) -> dict[int, int]:
    """By line. A local time that came twice is taken as the first."""
    zone = ZoneConverter(timezone, series=[LINE])
    placed = zone.convert(reader.read(batch).with_columns(batch[LINE]).drop_nulls("wall_ms"))
    parts = [part.select(LINE, "time_ms") for part in (placed, zone.finish()) if part is not None]
    return dict(pl.concat(parts).iter_rows())
