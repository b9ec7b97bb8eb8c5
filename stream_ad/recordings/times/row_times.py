"""What every way of writing a row's time has in common."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property

import polars as pl

from stream_ad.recordings.table import Table
from stream_ad.recordings.times.file_zones import FileZones
from stream_ad.recordings.times.unreadable import why_no_zone

YEARS_1_TO_9999_MS = (-62_135_500_000_000, 253_402_200_000_000)


class RowTimes(ABC):
    """The times that some `columns` of a table hold together. `timezone` is the setting."""

    def __init__(self, table: Table, columns: Sequence[int], timezone: str) -> None:
        self.columns = columns
        self.unit: str | None = None  # if the times are numbers
        self.order: str | None = None  # of day, month and year, if the spelling leaves it open
        self.remark = ""  # on why these columns were chosen, for the user
        self._table = table
        self._timezone = timezone

    @property
    def description(self) -> str:
        """How the times are read, for the user."""
        *first, last = (repr(self._table.title(column)) for column in self.columns)
        titles = f"{', '.join(first)} and {last}" if first else last
        return ", ".join(filter(None, (titles, self._spelling, self.remark)))

    @cached_property
    def zones(self) -> FileZones:
        """What the file states about the zone of these times."""
        return FileZones(self._table, self.columns, self.read_clock, self._timezone)

    def read(self, batch: pl.DataFrame) -> pl.DataFrame:
        """The columns that `ZoneConverter` takes: `wall_ms`, which is null if a row has no time, and its zone."""
        return self.zones.apply(batch, self.read_clock(batch))

    def read_clock(self, batch: pl.DataFrame) -> pl.DataFrame:
        """The cells alone: `wall_ms`, and a cell's zone as `offset_ms` or, if that takes thought, as `zone_text`."""
        clock = self._read_cells(batch)
        wall_ms = pl.col("wall_ms")
        zone_text = pl.col("zone_text") if "zone_text" in clock.columns else pl.lit(None, pl.String)
        possible_ms = pl.when(wall_ms.is_between(*YEARS_1_TO_9999_MS)).then(wall_ms)
        return clock.select(possible_ms, "offset_ms", zone_text=zone_text)

    def why_unreadable(self, row: pl.DataFrame) -> str:
        """The cause and its cure, for a batch of one row to which `read` gives no time."""
        clock = self.read_clock(row)
        if clock["wall_ms"].count():
            return why_no_zone(clock["zone_text"][0] or self.zones.column_cell(row))
        return f"{self.description} make no time there"

    @abstractmethod
    def _read_cells(self, batch: pl.DataFrame) -> pl.DataFrame:
        """The columns of `read_clock`, of which `zone_text` may be absent."""

    @property
    def _spelling(self) -> str:
        """What the user should know of how the cells are read."""
        return ""
