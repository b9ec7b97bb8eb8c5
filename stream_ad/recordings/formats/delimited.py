"""Reads CSV files, with any separator."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import IO

import polars as pl

from stream_ad.errors import StreamAdError
from stream_ad.recordings.formats.header import HeaderTest, find_header, first_header, head_rows
from stream_ad.recordings.formats.text import open_text, read_lines
from stream_ad.recordings.table import LINE, Table, as_batch, names_from_header
from stream_ad.settings.recording import RecordingSettings

BATCH_CHARACTERS = 1 << 22
QUOTED_LINES = 100  # how far past a batch's end an open quote is followed
SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas"}  # commas last: they may mark decimals


def open_csv(path: Path, settings: RecordingSettings, is_header: HeaderTest | None = None) -> Table:
    """The file's first lines decide the encoding, the separator and the header, unless the settings do."""
    with open_text(path, settings.encoding) as text:
        head = list(islice(read_lines(text), head_rows(settings)))
        encoding = text.encoding
    if head and "\0" in head[0]:
        raise StreamAdError("it is not text, or not in the expected encoding, which recording.encoding sets")
    separator = settings.separator or (is_header and _separator_of_header(head, is_header)) or _find_separator(head)

    reader = csv.reader(head, delimiter=separator, skipinitialspace=True)
    rows = [(cells, reader.line_num) for cells in reader]  # with its last line, since a quoted cell can span several
    head_cells = [cells for cells, _ in rows]
    header_row = first_header(head_cells, is_header) if is_header else find_header(head_cells, settings)
    header, header_line = rows[header_row]
    names = names_from_header(header)

    def batches() -> Iterator[pl.DataFrame]:
        with open_text(path, encoding) as text:
            skipped_lines = sum(1 for _ in islice(read_lines(text), header_line))
            first_line = skipped_lines + 1
            while block := _read_whole_rows(text):
                # One column more than the header has, in which a row with too many values shows.
                batch = as_batch(_split_cells(block, separator, len(names) + 1), first_line)
                first_line += block.count("\n") if '"' in block else len(batch)
                yield _without_surplus(batch, surplus_column=str(len(names)))

    separator_name = SEPARATORS.get(separator, repr(separator))
    description = f"CSV with {separator_name}, {encoding.replace('_', '-')}, header on line {header_line}"
    return Table(description, names, batches, preamble=head_cells[:header_row])


def _separator_of_header(head: list[str], is_header: HeaderTest) -> str | None:
    """The separator at which some line splits into the header. A list's other lines may hold any punctuation."""
    for line in head:
        for separator in SEPARATORS:
            if is_header([cell.strip('\r\n\t ",;') for cell in line.split(separator)]):
                return separator
    return None


def _find_separator(head: list[str]) -> str:
    """The first of `SEPARATORS` that most of the head's last lines hold outside quotes."""
    data_lines = [line for line in head if line.strip() and line[0] not in "#`"]
    unquoted = [re.sub(r'"[^"]*"', "", line).strip() for line in data_lines[-9:]]
    for separator in SEPARATORS:
        if 2 * sum(separator in line for line in unquoted) > len(unquoted):
            return separator
    return ","


def _read_whole_rows(text: IO[str]) -> str:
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


def _split_cells(block: str, separator: str, width: int) -> pl.DataFrame:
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


def _has_stray_quotes(block: str, separator: str) -> bool:
    """Whether a quote stands inside a cell, as in 6" valve, or after a space. Polars' quick reader takes neither."""
    escaped = re.escape(separator)
    within_cell = rf'[^\n"{escaped}]'
    return '"' in block and bool(re.search(f'{within_cell}"{within_cell}|{escaped} "', block))


def _without_surplus(batch: pl.DataFrame, surplus_column: str) -> pl.DataFrame:
    """Drop the column beyond the header's last name. A number in it raises, since its row's cells have shifted."""
    shifted_rows = batch[surplus_column].str.contains("[0-9]").arg_true()
    if len(shifted_rows):
        raise StreamAdError(
            f"line {batch[LINE][shifted_rows[0]]} has more values than the header has names, so they cannot be "
            "matched; look for a separator inside a value, or set recording.header_line or recording.separator"
        )
    return batch.drop(surplus_column)
