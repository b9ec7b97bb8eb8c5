"""Reads the values in a table of samples, wide or long."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from numpy.typing import NDArray

from stream_ad.recordings.layouts.long import is_good
from stream_ad.recordings.layouts.numbers import NumberReader
from stream_ad.recordings.layouts.roles import ColumnRoles
from stream_ad.recordings.layouts.unread import unread_cells
from stream_ad.recordings.layouts.wide import LABEL_WORDS
from stream_ad.recordings.recordings import Recordings
from stream_ad.recordings.statuses.columns import StatusColumns
from stream_ad.recordings.table import Table
from stream_ad.settings.sensor_names import is_named
from stream_ad.settings.states import all_state_names
from stream_ad.wording import counted


class TableValues:
    """Reads some of a table's columns as numbers. A value of bad status or quality is missing."""

    def __init__(self, table: Table, roles: ColumnRoles, columns: list[int], recordings: Recordings) -> None:
        settings = recordings.settings.recording
        states = all_state_names(recordings.settings)
        self._table = table
        self._roles = roles
        self._recordings = recordings
        self._labels = {column for column in columns if recordings.is_label(table.names[column])}
        self._states = {column for column in columns if is_named(table.names[column], states)} - self._labels
        measured = [column for column in columns if column not in self._labels | self._states]
        self._statuses = StatusColumns(table, measured, settings, is_timed=roles.time is not None)
        self._columns = [column for column in columns if column not in self._statuses.columns]
        self._of_bad_quality = 0
        self.names = tuple(table.names[column] for column in self._columns)
        self.reader = NumberReader(table, self._columns, settings.decimal_mark)

    def read(self, rows: pl.DataFrame) -> NDArray[np.float64]:
        """[row, name], or [row, 1] of a long table."""
        rows = self._statuses.blank(rows)
        columns = [self._numbers(rows, column) for column in self._columns]
        if self._roles.tag is None:
            return pl.DataFrame(columns).to_numpy(writable=True)
        values = pl.select(pl.coalesce(columns)).to_numpy(writable=True)
        if (quality := self._roles.quality) is not None:
            qualities = rows[str(quality)].cast(pl.String).str.strip_chars().fill_null("")
            is_bad = ~is_good(qualities, self._table.names[quality], self._recordings.settings.recording.good_quality)
            values[is_bad.to_numpy()] = np.nan
            self._of_bad_quality += int(is_bad.sum())
        return values

    def warnings(self) -> Iterator[str]:
        yield from sorted(self._table.warnings)
        yield from self._statuses.warnings()
        if self._of_bad_quality:
            bad = counted(self._of_bad_quality, "value")
            yield f"{bad} of bad quality count as missing; recording.good_quality lists the good codes"
        yield from unread_cells(self._table, self._roles, self.reader)

    def _numbers(self, rows: pl.DataFrame, column: int) -> pl.Series:
        if column in self._labels:
            return self.reader.read(rows, column, LABEL_WORDS)
        if column in self._states:
            return self.reader.read_states(rows, column, self._recordings.texts.coded)
        return self.reader.read(rows, column)
