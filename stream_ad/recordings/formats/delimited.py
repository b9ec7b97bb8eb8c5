"""Reads CSV files, with any separator."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import IO

import polars as pl

from stream_ad.errors import StreamAdError
from stream_ad.recordings.formats.footer import TableEnd
from stream_ad.recordings.formats.header import (
    HEAD_ROWS,
    LONG_HEAD_ROWS,
    HeaderTest,
    find_header,
    first_header,
    head_rows,
    is_long_enough,
    no_header,
    outline_under,
    rival_warnings,
)
from stream_ad.recordings.formats.row_names import has_row_names
from stream_ad.recordings.formats.separators import SEPARATORS, SplitHead, require_columns, split_head
from stream_ad.recordings.formats.text import open_text, read_lines
from stream_ad.recordings.table import LINE, Table, as_batch, names_from_header
from stream_ad.settings.recording import RecordingSettings
from stream_ad.wording import counted

BATCH_CHARACTERS = 1 << 22
QUOTED_LINES = 100  # how far past a batch's end an open quote is followed
HEAD_CHARACTERS = 1 << 20  # beyond which a long head is not read


def open_csv(path: Path, settings: RecordingSettings, keep_footer: bool = False) -> Table:
    """The file's first lines decide the encoding, the separator and the header, unless the settings do."""
    with open_text(path, settings.encoding) as text:
        lines = _first_lines(text, head_rows(settings))
        head = split_head(lines, settings.separator)
        if not is_long_enough(head.head_rows, head.outline) and (more := _further_lines(text)):
            head = split_head(lines + more, settings.separator)
        encoding = text.encoding
    require_columns(head)
    header = find_header(head.head_rows, head.outline, settings)
    outline = outline_under(header, head.head_rows, head.outline)

    names = names_from_header(head.rows[header.index][0])
    description = _describe(head, header.index, encoding)
    if outline and has_row_names(header, outline.body, _starts_with_quote(head, outline.body.start)):
        names = ["", *names]
        description += ", row names without a heading"
    elif outline and not outline.fits and not settings.header_line and outline.body.width > header.length + 1:
        raise no_header(head.rows[outline.body.start][1])
    warnings = rival_warnings(outline)

    def batches() -> Iterator[pl.DataFrame]:
        cells = cells_from_line(path, encoding, head, head.rows[header.index][1] + 1, len(names))
        if outline and not keep_footer:
            cells = TableEnd(outline.body, names, warnings).rows_before(cells)
        return _without_surplus(cells, head, header.index, len(names))

    preamble = [cells for cells, _ in head.rows[: header.index]]
    return Table(description, names, batches, preamble=preamble, warnings=warnings)


def open_csv_list(path: Path, is_header: HeaderTest) -> Table:
    """Open a list that people keep by hand, whose header is the first row that passes the test."""
    with open_text(path, None) as text:
        lines = _first_lines(text, HEAD_ROWS)
        encoding = text.encoding
    head = split_head(lines, _separator_of_header(lines, is_header))
    header = first_header([cells for cells, _ in head.rows], is_header)
    names = names_from_header(head.rows[header][0])

    def batches() -> Iterator[pl.DataFrame]:
        cells = cells_from_line(path, encoding, head, head.rows[header][1] + 1, len(names))
        return _without_surplus(cells, head, header, len(names))

    return Table(_describe(head, header, encoding), names, batches)


def _first_lines(text: IO[str], count: int) -> list[str]:
    lines = list(islice(read_lines(text), count))
    if lines and ("\0" in lines[0] or len(re.findall("[\x01-\x08\x0e-\x19]", "".join(lines)[:500])) > 10):
        raise StreamAdError("it is not text, or not in the expected encoding, which recording.encoding sets")
    return lines


def _further_lines(text: IO[str]) -> list[str]:
    lines = []
    characters = 0
    for line in islice(read_lines(text), LONG_HEAD_ROWS - HEAD_ROWS):
        lines.append(line)
        characters += len(line)
        if characters > HEAD_CHARACTERS:
            break
    return lines


def _describe(head: SplitHead, header: int, encoding: str) -> str:
    return f"CSV with {head.in_words}, {encoding.replace('_', '-')}, header on line {head.rows[header][1]}"


def _starts_with_quote(head: SplitHead, row: int) -> bool:
    """Whether a row's first cell is quoted, and its numbers are not, as R writes them."""
    cells, line = head.rows[row]
    text = head.lines[line - 1]
    return text.startswith('"') and text.count('"') < 2 * len(cells)


def _separator_of_header(lines: Sequence[str], is_header: HeaderTest) -> str | None:
    """The separator at which some line splits into the header. A list's other lines may hold any punctuation."""
    for line in lines:
        for separator in SEPARATORS:
            if is_header([cell.strip('\r\n\t ",;') for cell in line.split(separator)]):
                return separator
    return None


def cells_from_line(path: Path, encoding: str, head: SplitHead, line: int, width: int) -> Iterator[pl.DataFrame]:
    """The rows from this line on, with one column more than `width`, in which a row with too many values shows."""
    with open_text(path, encoding) as text:
        skipped_lines = sum(1 for _ in islice(read_lines(text), line - 1))
        first_line = skipped_lines + 1
        while block := read_whole_rows(text):
            try:
                batch = as_batch(split_cells(head.separated(block), head.separator, width + 1), first_line)
            except pl.exceptions.ComputeError:
                _require_closed_quotes(block, first_line)
                raise
            first_line += block.count("\n") if '"' in block else len(batch)
            yield batch


def read_whole_rows(text: IO[str]) -> str:
    """About `BATCH_CHARACTERS` of text, which end neither within a line nor within a quoted cell."""
    block = text.read(BATCH_CHARACTERS)
    block += next(read_lines(text), "")
    if '"' in block and block.count('"') % 2:
        block += _rest_of_quote(text)
    return block


def _rest_of_quote(text: IO[str]) -> str:
    rest = []
    for line in islice(read_lines(text), QUOTED_LINES):
        rest.append(line)
        if line.count('"') % 2:
            break
    return "".join(rest)


def split_cells(block: str, separator: str, width: int) -> pl.DataFrame:
    """The text cells of some lines, with each row padded or cut to `width`."""
    schema = {str(column): pl.String for column in range(width)}
    if _has_stray_quotes(block, separator):
        rows = csv.reader(io.StringIO(block), delimiter=separator, skipinitialspace=True)
        return pl.DataFrame([(row + [""] * width)[:width] for row in rows], schema, orient="row")
    return pl.read_csv(
        block.encode(),
        has_header=False,
        separator=separator,
        schema=schema,
        truncate_ragged_lines=True,
        missing_columns="insert",
        extra_columns="ignore",
    )


def _require_closed_quotes(block: str, first_line: int) -> None:
    for line, text in enumerate(block.split("\n"), start=first_line):
        if text.count('"') % 2:
            raise StreamAdError(f"line {line} has a quote that is not closed: {text[:60]!r}")


def _has_stray_quotes(block: str, separator: str) -> bool:
    """Whether a quote stands inside a cell, as in 6" valve, or after a space. Polars' quick reader takes neither."""
    escaped = re.escape(separator)
    within_cell = rf'[^\n"{escaped}]'
    return '"' in block and bool(re.search(f'{within_cell}"{within_cell}|{escaped} "', block))


def _without_surplus(
    batches: Iterable[pl.DataFrame], head: SplitHead, header: int, width: int
) -> Iterator[pl.DataFrame]:
    """Drop the column beyond the header's last name. A number in it raises, since its row's cells have shifted."""
    surplus = str(width)
    for batch in batches:
        shifted = batch.filter(pl.col(surplus).str.contains("[0-9]"))
        if len(shifted):
            causes = "a decimal comma or another comma" if head.separator == "," else "a separator"
            raise StreamAdError(
                f"line {shifted[LINE][0]} has more values than the header on line {head.rows[header][1]} has names, "
                f"which is {width}, so they cannot be matched; look for a missing name, or {causes} inside a value. "
                f"If that is not the header, set recording.header_line; if {head.in_words} do not part the columns, "
                "set recording.separator"
            )
        if head.cell_pattern:
            _require_full_rows(batch, width)
        yield batch.drop(surplus)


def _require_full_rows(batch: pl.DataFrame, width: int) -> None:
    """Between spaces, an empty cell leaves no trace, and the values after it would go to the wrong sensors."""
    is_short = pl.col(str(width - 1)).is_null() & pl.col("0").str.contains("^[0-9]")
    if width > 2 and len(short := batch.filter(is_short & pl.col("1").is_not_null())):
        raise StreamAdError(
            f"line {short[LINE][0]} has fewer than the {counted(width, 'cell')} of the other rows, and spaces do not "
            "show which is missing; put NA in its place"
        )
