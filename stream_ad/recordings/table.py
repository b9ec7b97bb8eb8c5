"""A file's cells under their column names, whatever its format."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import polars as pl

from stream_ad.errors import StreamAdError
from stream_ad.recordings.names import fold_name
from stream_ad.wording import did_you_mean

LINE = "line"  # a batch's column of line numbers, which messages cite
BATCH_CELLS = 500_000
SAMPLE_ROWS = 200


@dataclass(frozen=True)
class Table:
    """An opened file. Each call of `batches()` reads it again from its start, so that it need not fit in memory.

    A batch has the column `LINE`, and then the file's columns, named "0", "1" and so on. Cells are text, unless the
    format itself says that they are numbers.
    """

    description: str  # of the format, for the user
    names: Sequence[str]  # [column]: unique, or empty
    batches: Callable[[], Iterator[pl.DataFrame]]
    units: Mapping[int, str] = field(default_factory=dict)  # by column: its unit, if stated apart from its name
    preamble: Sequence[Sequence[str | None]] = ()  # [row, column]: the cells above the header, as they were split
    warnings: set[str] = field(default_factory=set)  # about rows that are no part of it; `batches()` may add more
    key_columns: frozenset[int] | None = None  # those that name its series, if the format states them

    @cached_property
    def sample(self) -> list[list[str]]:
        """[column]: the filled cells of some rows from all over the first batch."""
        first = self.first_batch
        if first is None:
            return [[] for _ in self.names]
        rows = first.gather_every(max(1, len(first) // SAMPLE_ROWS)).drop(LINE).cast(pl.String)
        return [[text for cell in column if (text := (cell or "").strip())] for column in rows]

    def head(self, rows: int) -> pl.DataFrame:
        """The first rows of the first batch, with their cells as text."""
        if self.first_batch is None:
            return pl.DataFrame()
        return self.first_batch.head(rows).select(LINE, pl.exclude(LINE).cast(pl.String))

    def first_cells(self, column: int, rows: int) -> pl.Series:
        """A column's cells in the first rows of the first batch."""
        return pl.Series() if self.first_batch is None else self.first_batch[str(column)].head(rows)

    def text_cells(self, columns: Iterable[int]) -> Iterator[pl.Series]:
        """All cells of those of `columns` that hold text, a batch at a time."""
        wanted = [str(column) for column in columns]
        for batch in self.batches():
            if texts := [batch[name] for name in wanted if batch[name].dtype == pl.String]:
                yield pl.concat(texts)

    def find(self, *names: str) -> int | None:
        """The column that has the first of `names` that there is, however it is spelt."""
        for name in names:
            if name in self.names:
                return self.names.index(name)
            if fold_name(name) in self._folded_names:
                return self._folded_names.index(fold_name(name))
        return None

    def require(self, name: str) -> int:
        """The column of this name. Raises `StreamAdError` if there is none."""
        column = self.find(name)
        if column is None:
            raise StreamAdError(f"there is no column {name!r}{did_you_mean(name, self.names)}")
        return column

    def title(self, column: int) -> str:
        """What a message calls the column."""
        return self.names[column] or f"column {column + 1}"

    @cached_property
    def first_batch(self) -> pl.DataFrame | None:
        return next(self.batches(), None)

    @cached_property
    def _folded_names(self) -> list[str]:
        return [fold_name(name) for name in self.names]


def names_from_header(header: Iterable[str | None]) -> list[str]:
    """Tidy a header's cells into unique names. The second `Date` becomes `Date (2)`."""
    seen: Counter[str] = Counter()
    names = []
    for cell in header:
        on_one_line = re.sub(r"\s*[\r\n]\s*", " ", cell or "")
        base = unicodedata.normalize("NFC", on_one_line).strip().strip(",;")
        name = base
        while name and name in seen:
            seen[base] += 1
            name = f"{base} ({seen[base]})"
        seen[name] += 1
        names.append(name)
    return names


def as_batch(frame: pl.DataFrame, first_line: int) -> pl.DataFrame:
    """Give a frame the columns of a `Table`'s batch. The frame's own columns are renamed in place."""
    frame.columns = [str(column) for column in range(frame.width)]
    return frame.with_row_index(LINE, first_line)
