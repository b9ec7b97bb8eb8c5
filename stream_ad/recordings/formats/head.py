"""Sorts a file's first rows into text and data, and gathers the data into runs of rows that look alike."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from stream_ad.recordings.times.spellings import NUMBER, is_date, is_time_name, is_time_of_day

TELLING_CELLS = 8  # at the start of a row, among which its time is sought
TELLING_ROWS = 20  # at the start of a run, which show its columns
STARTS_AS_NUMBER = re.compile(r"[-+−]? ?[.,]?[0-9]")  # as times and numbers with units do too
# The heading of row numbers, a name such as `#2 pump`, and a spreadsheet's errors.
_NO_COMMENT = re.compile(r"#(?:|[0-9]{1,3}(?: \w+){0,2}|N/A|[A-Z/0]+[!?])")
# In headings such as `when` and `Zeitpunkt`, which are too loose to choose a time column by.
HINTS_AT_TIME = re.compile(r"(?i:time|\bdat[eu]|when|stamp|\bday\b|zeit|fecha|hora|heure|tijd|^data$)|^t$")


class RowShape(NamedTuple):
    """What the rows of one table have in common, and most lines of metadata do not share with them."""

    starts_with_text: bool
    time_column: int | None


@dataclass(frozen=True)
class HeadRow:
    """One of a file's first rows."""

    index: int
    length: int  # in cells, with the empty ones
    cells: dict[int, str]  # by column: those that are filled

    @staticmethod
    def of(index: int, row: Sequence[str | None]) -> "HeadRow":
        filled = {column: text for column, cell in enumerate(row) if (text := (cell or "").strip(" \t,;"))}
        return HeadRow(index, len(row), filled)

    @property
    def first(self) -> str:
        return next(iter(self.cells.values()), "")

    @property
    def width(self) -> int:
        """In cells, up to the last that is filled."""
        return next(reversed(self.cells), -1) + 1

    @property
    def is_comment(self) -> bool:
        return self.first.startswith("#") and not _NO_COMMENT.fullmatch(self.first)

    @cached_property
    def time_names(self) -> list[int]:
        """The columns of the cells that could head a column of times."""
        return [column for column, cell in self.cells.items() if is_time_name(cell)] if len(self.cells) > 1 else []

    @property
    def has_number(self) -> bool:
        return any(map(NUMBER.fullmatch, self.cells.values()))

    @cached_property
    def shape(self) -> RowShape | None:
        """`None` for a row that is no data. Beside the name of a time, numbers are the names of channels."""
        if self.is_comment:
            return None
        telling = list(self.cells.items())[:TELLING_CELLS]
        time_column = next((column for column, cell in telling if _is_time(cell)), None)
        starts_with_text = not STARTS_AS_NUMBER.match(self.first) and not _is_time(self.first)
        if time_column is None:
            is_data = self.has_number and not any(is_time_name(cell) for _, cell in telling)
            if not is_data and (self.time_names or not self.has_number) and not any(map(is_date, self.cells.values())):
                return None
        return RowShape(starts_with_text, time_column)


@dataclass(frozen=True)
class Run:
    """Rows of data of one shape, with only blank rows between them."""

    shape: RowShape
    rows: list[HeadRow]

    @property
    def start(self) -> int:
        return self.rows[0].index

    @cached_property
    def columns(self) -> set[int]:
        """Those that are filled in some row."""
        return {column for row in self.rows[:TELLING_ROWS] for column in row.cells}

    @property
    def width(self) -> int:
        return max(self.columns) + 1

    @cached_property
    def length(self) -> int:
        """In cells, with the empty ones."""
        return max(row.length for row in self.rows[:TELLING_ROWS])

    @property
    def is_double_spaced(self) -> bool:
        return len(self.rows) > 1 and self.rows[-1].index - self.start >= 2 * (len(self.rows) - 1)

    @cached_property
    def numeric_columns(self) -> set[int]:
        """Those in which some cell starts as a number does, and that of the times."""
        filled = (item for row in self.rows[:TELLING_ROWS] for item in row.cells.items())
        return {column for column, cell in filled if column == self.shape.time_column or STARTS_AS_NUMBER.match(cell)}

    @property
    def numeric_share(self) -> float:
        return len(self.numeric_columns) / len(self.columns)

    def cells(self, column: int) -> list[str]:
        """The filled cells of a column."""
        return [row.cells[column] for row in self.rows if column in row.cells]


def find_runs(rows: Sequence[HeadRow]) -> list[Run]:
    filled = (row for row in rows if row.cells)
    return [Run(shape, list(alike)) for shape, alike in groupby(filled, key=lambda row: row.shape) if shape]


def _is_time(cell: str) -> bool:
    return len(cell) > 4 and (is_date(cell) or (":" in cell and is_time_of_day(cell)))
