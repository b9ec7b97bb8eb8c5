"""Searches a whole table for the columns that tell its series apart."""

import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
import polars as pl

from stream_ad.recordings.layouts.headings import suggests_tags
from stream_ad.recordings.layouts.numbers import NumberReader
from stream_ad.recordings.layouts.roles import ColumnRoles
from stream_ad.recordings.layouts.value_columns import holds_numbers, named_value_columns
from stream_ad.recordings.names import fold_name
from stream_ad.recordings.series.candidates import Kind
from stream_ad.recordings.series.interleaving import Codes, Rows, Split
from stream_ad.recordings.series.overview import KNOWN, Overview, coded
from stream_ad.recordings.spool import Chunk, Spool
from stream_ad.recordings.table import LINE, Table
from stream_ad.recordings.times.numeric import as_floats
from stream_ad.settings.recording import RecordingSettings

COMPARED_COLUMNS = 12  # of measurements
COMBINED_COLUMNS = 4  # candidates that are also tried together
CHUNK_ROWS = 50_000


class Separators(NamedTuple):
    """The columns that tell a table's series apart, beyond its asset and tag."""

    columns: list[int]
    clash: bool  # whether the series have plainly different values at the same times


def find_separators(
    table: Table,
    roles: ColumnRoles,
    candidates: Mapping[int, Kind],
    settings: RecordingSettings,
    timed_batches: Callable[[], Iterable[pl.DataFrame]],
) -> Separators:
    """Search `timed_batches`, which are the table's with a column `time_ms`.

    They are read once, and a second time through a temporary file if some candidate needs a closer look.
    """
    if not candidates:
        return Separators([], False)
    overview = Overview(candidates, has_known_series=bool(roles.series_columns))
    are_unlikely = all(_is_unlikely(table, roles, column, kind) for column, kind in candidates.items())
    for number, batch in enumerate(timed_batches()):
        overview.add(coded(batch, roles.series_columns, candidates))
        if number == 0 and are_unlikely and overview.is_in_order:
            return Separators([], False)

    # Beside a column "value", the tags are plain from their heading, even if one ends before the next begins.
    may_be_long = roles.tag is None and named_value_columns(table, roles.values)
    names = [column for column, kind in candidates.items() if kind == Kind.NAME and may_be_long]
    tags = [column for column in names if suggests_tags(table.names[column]) and overview.recurring(column)][:1]
    suspects = {column: candidates[column] for column in tags} | overview.suspects()
    if len(suspects) == len(tags):
        return Separators(tags, False)

    measured = [column for column in roles.values if roles.tag is not None or holds_numbers(table.sample[column])]
    compared = sorted(measured, key=candidates.__contains__)[:COMPARED_COLUMNS]
    search = _SeparatorSearch(suspects, compared, found=tags)
    numbers = NumberReader(table, compared, settings.decimal_mark)
    for chunk in _in_time_order(timed_batches(), roles, list(suspects), compared, numbers):
        search.add(chunk)
    return Separators(sorted(search.found), search.clash)


def _is_unlikely(table: Table, roles: ColumnRoles, column: int, kind: Kind) -> bool:
    """Whether a column is worth a pass over the table only if the first batch's times already repeat or go back.

    Those are a long table's units and descriptions, and the labels of a wide one, whose repeated times get a warning.
    """
    if roles.tag is None:
        return kind == Kind.LABEL
    return column == roles.unit or fold_name(table.names[column]) in ("description", "descriptor", "beschreibung")


def _in_time_order(
    batches: Iterable[pl.DataFrame], roles: ColumnRoles, suspects: list[int], compared: list[int], numbers: NumberReader
) -> Iterator[Chunk]:
    """The rows with these columns: the line, the known series, the codes of `suspects` and the values of `compared`."""
    names = [LINE, KNOWN, *map(str, suspects), *(f"value {column}" for column in compared)]
    with tempfile.TemporaryFile() as store:
        spool = Spool(store)
        for batch in batches:
            codes = coded(batch, roles.series_columns, suspects).drop("time_ms")
            columns = [batch[LINE], *codes, *(_leading_numbers(numbers, batch, column) for column in compared)]
            cells = np.column_stack([column.cast(pl.Float64).to_numpy() for column in columns])
            spool.add(names, batch["time_ms"].to_numpy(), cells)
        yield from spool.read(names, CHUNK_ROWS)


def _leading_numbers(numbers: NumberReader, batch: pl.DataFrame, column: int) -> pl.Series:
    """A column's numbers. For comparing rows, `12 bar` may as well be 12."""
    read = numbers.read(batch, column)
    cells = batch[str(column)]
    if cells.dtype != pl.String or read.null_count() == cells.null_count():
        return read
    return read.fill_null(as_floats(cells.str.extract(r"^\s*(-?[0-9]+(?:[.,][0-9]+)?)")))


class _SeparatorSearch:
    """Adds to `found` the suspects that separate series in some chunk of rows."""

    def __init__(self, suspects: Mapping[int, Kind], compared: Sequence[int], found: Sequence[int]) -> None:
        self.found = list(found)
        self.clash = False
        self._kinds = suspects
        self._compared = compared
        self._judged: set[tuple[int, ...]] = set()  # the outlines of chunks in which nothing was found

    def add(self, chunk: Chunk) -> None:
        while len(self.found) < len(self._kinds) and (more := self._next_separators(chunk)):
            self.found += more

    def _next_separators(self, chunk: Chunk) -> tuple[int, ...]:
        """The fewest further columns that separate series within those found so far, if any do."""
        codes = dict(
            zip([None, *self._kinds], chunk.values[:, 1 : 2 + len(self._kinds)].T.astype(np.uint64), strict=True)
        )
        known = _combined([codes[column] for column in (None, *self.found)])
        order = np.argsort(known, kind="stable")
        rows = Rows(known[order], chunk.times_ms[order], chunk.values[order, 0], chunk.values[order, len(codes) + 1 :])
        open_codes = {column: codes[column][order] for column in self._kinds if column not in self.found}

        goes_on = np.diff(rows.known) == 0
        turns = {column: int(((np.diff(own) != 0) & goes_on).sum()) for column, own in open_codes.items()}
        sizes = {column: pl.Series(own).n_unique() for column, own in open_codes.items() if turns[column]}
        repeats = int(((np.diff(rows.times_ms) == 0) & goes_on).sum())
        # A long file has many chunks that are alike, and judging one of them is enough.
        outline = (*(count.bit_length() for count in (repeats, *turns.values())), *sizes.values())
        if outline in self._judged:
            return ()

        # A tag's name is tried before its unit, which has fewer values.
        ranked = sorted(sizes, key=lambda column: (self._kinds[column], -sizes[column]))
        for columns in _choices(ranked):
            others = [column not in columns for column in self._compared]
            parts = _combined([rows.known, *(open_codes[column] for column in columns)])
            split = Split(rows._replace(values=rows.values[:, others]), parts)
            # A mode that sets the level would, with a label that flickers, seem to give series their own values.
            is_alone = len(columns) == 1
            all_flicker = all(5 * turns[column] >= 2 * len(order) for column in columns)
            if split.separates_series(max(self._kinds[column] for column in columns), is_alone or all_flicker):
                self.clash |= split.parts_clash
                return columns
        self._judged.add(outline)
        return ()


def _choices(columns: Sequence[int]) -> Iterator[tuple[int, ...]]:
    """Each column alone, and then the likeliest in twos, threes and so on."""
    yield from combinations(columns, 1)
    for count in range(2, COMBINED_COLUMNS + 1):
        yield from combinations(columns[:COMBINED_COLUMNS], count)


def _combined(codes: Sequence[Codes]) -> Codes:
    """[row]: one code for its codes in several columns."""
    return pl.DataFrame(list(codes), orient="col").hash_rows().to_numpy()
