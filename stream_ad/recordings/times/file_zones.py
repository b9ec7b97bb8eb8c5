"""Gives each row the zone that its file states: in its cell, else in the heading, a column or the metadata."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property

import polars as pl

from stream_ad.errors import StreamAdError
from stream_ad.recordings.table import SAMPLE_ROWS, Table
from stream_ad.recordings.times.metadata_zone import damaged_zones, zone_in_heading, zones_in_metadata
from stream_ad.recordings.times.table_zone import TableZone, table_zone
from stream_ad.recordings.times.zone_column import find_zone_columns, zone_under_key
from stream_ad.zones.abbreviations import MEANINGS_MS, UnsettledZone, abbreviation_offset_ms, seasonal_zone
from stream_ad.zones.names import constant_offset_ms, offset_name, zone_named
from stream_ad.zones.stated import StatedZone, read_zone

MOST_SPELLINGS = 1000  # of zones in one file
ClockReader = Callable[[pl.DataFrame], pl.DataFrame]  # gives a batch's `wall_ms`, `offset_ms` and `zone_text`


class FileZones:
    """The zones of the times in `columns`. `timezone` is the setting, which settles what the file leaves in doubt."""

    def __init__(self, table: Table, columns: Sequence[int], read_clock: ClockReader, timezone: str) -> None:
        self._table = table
        self._columns = columns
        self._read_clock = read_clock
        self._timezone = timezone
        self._heading = zone_in_heading(table, columns)
        self.column: int | None = None  # of zones: the nearest to the right of the times, or else to their left
        if self._heading is None:
            self.column = min(
                find_zone_columns(table), key=lambda own: (own < columns[0], abs(own - columns[0])), default=None
            )
        self._sources: dict[str, None] = {}  # in words, where the zones of the rows read so far came from
        self._used_table_zone = False
        self._row_zones: dict[StatedZone, str | None] = {}  # what each row's own zone was taken as

    def apply(self, batch: pl.DataFrame, clock: pl.DataFrame) -> pl.DataFrame:
        """The columns `wall_ms`, `offset_ms` and `zone`, a name. The last two are null if the file states no zone."""
        times = clock.select("wall_ms", "offset_ms", zone=pl.lit(None, pl.String))
        if clock["offset_ms"].count() or clock["zone_text"].count():
            self._sources["given by the times"] = None
        times = self._with_row_zones(times, clock["zone_text"], read_zone)
        if self.column is not None and _lack_zone(times).any():
            self._sources[f"given by the column {self._table.title(self.column)!r}"] = None
            times = self._with_row_zones(times, batch[str(self.column)].cast(pl.String), self._read_column_cell)
        if _lack_zone(times).any() and (name := self._table_zone.name):
            self._sources[self._table_zone.description] = None
            self._used_table_zone = True
            times = _with_zones(times, pl.lit(name), [name])
        return times

    @property
    def sources(self) -> list[str]:
        """Where the zones of the rows that were read came from, for the user."""
        meanings = {zone.text: name for zone, name in self._row_zones.items() if name and zone.abbreviation}
        in_words = ", ".join(f"{text} is {name}" for text, name in sorted(meanings.items())[:6])
        return [*self._sources, in_words] if in_words else list(self._sources)

    @property
    def overrules_setting(self) -> bool:
        """Whether a zone was set, but the rows that were read have another from the table as a whole."""
        return self._used_table_zone and self._timezone not in ("UTC", self._table_zone.name)

    def warnings(self, some_assumed: bool) -> list[str]:
        """What is doubtful about the zones of the rows that were read."""
        return self._table_zone.warnings if some_assumed or self._used_table_zone else []

    def column_cell(self, row: pl.DataFrame) -> str:
        """What a batch of one row has in the column of zones."""
        return "" if self.column is None else str(row[str(self.column)][0]).strip()

    @cached_property
    def local_zone(self) -> str | None:
        """The one zone that the file's clock is in, if it says so. An offset in each cell only dates that row."""
        first = self._table.first_batch
        if first is None:
            return None
        clock = self._read_clock(first.head(SAMPLE_ROWS)).drop_nulls("wall_ms")
        if clock["offset_ms"].count() > clock["zone_text"].count():
            return None
        if self.column is None and not clock["zone_text"].count():
            return self._table_zone.name
        zones = self._all_row_zones
        if seasonal := seasonal_zone({zone.abbreviation or "" for zone in zones}):
            return seasonal
        names = {zone.name or self._settle(zone) for zone in zones}
        return names.pop() if len(names) == 1 else None

    def _with_row_zones(
        self, times: pl.DataFrame, texts: pl.Series, read: Callable[[str], StatedZone | None]
    ) -> pl.DataFrame:
        """Give the rows that lack a zone the one in `texts`. A row whose text is no zone loses its time."""
        if not texts.count():
            return times
        texts = texts.str.strip_chars().replace("", None).set(~_lack_zone(times), None)
        zones = {text: read(text) for text in texts.drop_nulls().unique()}
        names = {text: name for text, zone in zones.items() if zone and (name := self._settle(zone))}
        row_names = texts.replace_strict(names, default=None, return_dtype=pl.String)
        times = times.with_columns(wall_ms=times["wall_ms"].set(texts.is_not_null() & row_names.is_null(), None))
        return _with_zones(times, pl.lit(row_names), names.values())

    def _settle(self, zone: StatedZone) -> str | None:
        """The name of a row's zone. An unknown abbreviation is that of the setting, if one is given."""
        if zone in self._row_zones:
            return self._row_zones[zone]
        if zone.offset_ms is not None:
            name: str | None = offset_name(zone.offset_ms)
        elif zone.abbreviation in MEANINGS_MS and not zone.name:
            name = offset_name(self._abbreviation_offset_ms(zone.abbreviation or ""))
        else:
            name = zone.name or (None if self._timezone == "UTC" else self._timezone)
        if len(self._row_zones) < MOST_SPELLINGS:
            self._row_zones[zone] = name
        return name

    def _abbreviation_offset_ms(self, word: str) -> int:
        """One with several meanings is settled by the file's other abbreviations, the setting, or the metadata."""
        beside = [zone.abbreviation or "" for zone in self._all_row_zones] if len(MEANINGS_MS[word]) > 1 else []
        try:
            return abbreviation_offset_ms(word, zone_named(self._timezone), beside)
        except UnsettledZone as doubt:
            try:
                return abbreviation_offset_ms(word, zone_named(self._table_zone.name or "UTC"))
            except UnsettledZone:
                raise StreamAdError(str(doubt)) from doubt

    def _read_column_cell(self, text: str) -> StatedZone | None:
        return None if self.column is None else zone_under_key(self._table.names[self.column], text)

    @cached_property
    def _all_row_zones(self) -> set[StatedZone]:
        """The zones in all cells, which takes a pass over the file."""
        zones: set[StatedZone | None] = set()
        for batch in self._table.batches():
            clock = self._read_clock(batch)
            is_timed = clock["wall_ms"].is_not_null()
            zones.update(map(read_zone, clock["zone_text"].filter(is_timed).drop_nulls().unique()))
            if (clock["offset_ms"] == 0).any():
                zones.add(read_zone("GMT"))
            if self.column is not None:
                cells = batch[str(self.column)].cast(pl.String).filter(is_timed).drop_nulls().unique()
                zones.update(map(self._read_column_cell, cells))
            if len(zones) > MOST_SPELLINGS:
                break
        return {zone for zone in zones if zone}

    @cached_property
    def _table_zone(self) -> TableZone:
        headings = [self._heading] if self._heading else damaged_zones(self._table, self._columns)
        statements = [*headings, *zones_in_metadata(self._table)]
        return table_zone(statements, self._wall_times_ms, self._timezone)

    def _wall_times_ms(self) -> Iterator[pl.Series]:
        return (self._read_clock(batch)["wall_ms"] for batch in self._table.batches())


def _lack_zone(times: pl.DataFrame) -> pl.Series:
    return times["wall_ms"].is_not_null() & times["offset_ms"].is_null() & times["zone"].is_null()


def _with_zones(times: pl.DataFrame, row_names: pl.Expr, names: Iterable[str]) -> pl.DataFrame:
    """Give the rows that lack a zone the one of `names` in `row_names`: as its offset, if that is constant."""
    offsets_ms = {name: own_ms for name in names if (own_ms := constant_offset_ms(name)) is not None}
    named = pl.when(pl.lit(_lack_zone(times))).then(row_names)
    offset_ms = named.replace_strict(offsets_ms, default=None, return_dtype=pl.Int64)
    zone = pl.when(offset_ms.is_null()).then(named)
    return times.with_columns(pl.col("offset_ms").fill_null(offset_ms), pl.col("zone").fill_null(zone))
