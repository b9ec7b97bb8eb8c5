"""Ends a table where its rows end, before notes, totals or another table. Headers that are repeated are dropped."""

import re
from collections.abc import Iterable, Iterator, Sequence

import polars as pl

from stream_ad.errors import StreamAdError
from stream_ad.recordings.formats.head import Run
from stream_ad.recordings.names import fold_name
from stream_ad.recordings.table import LINE
from stream_ad.recordings.times.spellings import is_time_name
from stream_ad.wording import counted, listed

LONGEST_FOOTER = 1000  # rows
MOST_HEADINGS = 20  # rows under the header, of units and the like, which are known when they come again
_COMMENT = r"^\s*#(\s|[A-Z]?[a-z]{2})"  # and not `#N/A` or `#REF!`
_ROW_NUMBERS = {"#", "no", "no.", "nr", "nr.", "number", "index"}  # headings that unrelated tables share
_NAMED_DAY = "mon|tue|wed|thu|fri|sat|sun|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_STARTS_AS_TIME = rf"(?i)^[\s\[('\"+.-]*(?:[0-9]|(?:{_NAMED_DAY})[a-z]*[ ,./-]+(?:[a-z]+ +)?[0-9])"

_Row = tuple[int, list[str]]  # its line, and its cells without spaces around them


class TableEnd:
    """Passes on the rows of a table, which are known by a time or a number in one column.

    What it leaves out is told in `warnings`.
    """

    def __init__(self, body: Run, names: Sequence[str], warnings: set[str]) -> None:
        self._is_timed = body.shape.time_column is not None
        self._column = (
            min(body.numeric_columns, default=0) if body.shape.time_column is None else body.shape.time_column
        )
        self._is_known = self._column in body.numeric_columns and self._column < len(names)
        self._header = [re.sub(r" \(\d+\)$", "", name) for name in names]  # as the file has it
        self._numeric_names = {fold_name(self._header[own]) for own in body.numeric_columns if own < len(names)}
        self._warnings = warnings

    def rows_before(self, batches: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
        """The batches up to the table's end. Text is held back until a further row shows that it is no footer."""
        if not self._is_known:
            yield from batches
            return
        headings = {_folded(self._header)}  # the header, and the rows between it and the data
        last_line = 0  # of the table's latest row
        held = pl.DataFrame()
        for arrived in batches:
            batch = pl.concat([held, arrived]) if len(held) else arrived
            is_row = batch[str(self._column)].str.contains(_STARTS_AS_TIME).fill_null(False)
            lines = batch[LINE].filter(is_row)
            texts = batch.clear() if len(lines) == len(batch) else batch.filter(~is_row)
            if not last_line:
                is_heading = pl.col(LINE) < lines[0] if len(lines) else pl.lit(True)
                headings |= {_folded(cells) for _, cells in _texts(texts.filter(is_heading).head(MOST_HEADINGS))}
                texts = texts.filter(~is_heading)
            last_line = lines[-1] if len(lines) else last_line

            held = texts.filter(pl.col(LINE) > last_line)
            if len(held) > LONGEST_FOOTER:
                held = held.clear()
            amid = texts.head(len(texts) - len(held))
            batch, has_ended = self._without_headers(batch.head(len(batch) - len(held)), amid, headings)
            yield from filter(len, [batch])
            if has_ended:
                return
        yield from filter(len, [self._without_footer(held)])

    def _without_headers(
        self, batch: pl.DataFrame, amid: pl.DataFrame, headings: set[tuple[str, ...]]
    ) -> tuple[pl.DataFrame, bool]:
        """The batch without the comments and headers `amid` its rows, and whether another table began in it."""
        if amid.is_empty():
            return batch, False
        dropped = amid.filter(pl.col("0").str.contains(_COMMENT))[LINE].to_list()
        keys = amid[str(self._column)].drop_nulls().unique(maintain_order=True).head(LONGEST_FOOTER)
        own_name = fold_name(self._header[self._column])
        names = [key for key in keys if is_time_name(key.strip()) or (own_name and fold_name(key) == own_name)]
        for line, cells in _texts(amid.filter(pl.col(str(self._column)).is_in(names))):
            folded = _folded(cells)
            if any(heading[: len(folded)] == folded for heading in headings):
                dropped.append(line)
            elif self._heads_another_table(line, cells):
                self._warnings.add(f"left out another table, from line {line}; recording.header_line can choose it")
                return batch.filter(pl.col(LINE) < line, ~pl.col(LINE).is_in(dropped)), True
        return batch.filter(~pl.col(LINE).is_in(dropped)), False

    def _heads_another_table(self, line: int, cells: list[str]) -> bool:
        """Raises if the row heads more of the same sensors in other columns, which would be mistaken for each other."""
        others = [cell for column, cell in enumerate(cells) if cell and column != self._column]
        shared = set(_folded(others)) & set(_folded(self._header))
        if shared & self._numeric_names - _ROW_NUMBERS:
            raise StreamAdError(
                f"line {line} is a second header with other columns, {listed(filter(None, cells))}; "
                "save each table as a file of its own"
            )
        return bool(shared) or (bool(others) and not any(cell[0].isdigit() for cell in others))

    def _without_footer(self, last_rows: pl.DataFrame) -> pl.DataFrame:
        """A footer starts with a word. Without times, it must also follow a blank line, since values may be words."""
        may_begin = self._is_timed
        for place, (line, cells) in enumerate(_texts(last_rows)):
            first = next(filter(None, cells), "")
            may_begin |= not first
            if may_begin and (first[:1].isalpha() or first.startswith(("#", "[", "*", "--", "=="))):
                footer = [cells for _, cells in _texts(last_rows.slice(place)) if any(cells)]
                if any(sum(map(bool, cells)) > 1 for cells in footer):
                    text = " | ".join(filter(None, cells))[:60]
                    self._warnings.add(
                        f"left out a footer of {counted(len(footer), 'row')}, from line {line}: {text!r}"
                    )
                return last_rows.head(place)
        return last_rows


def _texts(rows: pl.DataFrame) -> Iterator[_Row]:
    for line, *cells in rows.iter_rows():
        yield line, [(cell or "").strip(" \t,;\ufeff") for cell in cells]


def _folded(cells: Sequence[str]) -> tuple[str, ...]:
    """A row's cells as names, up to the last that is filled."""
    width = max((column + 1 for column, cell in enumerate(cells) if cell), default=0)
    return tuple(map(fold_name, cells[:width]))
