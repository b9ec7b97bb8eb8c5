"""Opens a text file that has only numbers, and no header, as a table of samples."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import polars as pl

from stream_ad.errors import StreamAdError
from stream_ad.recordings.formats.delimited import cells_from_line
from stream_ad.recordings.formats.header import HEAD_ROWS
from stream_ad.recordings.formats.separators import SplitHead, split_head
from stream_ad.recordings.formats.suffixes import PARQUET, WORKBOOKS, format_suffix, is_json
from stream_ad.recordings.formats.text import open_text, read_lines
from stream_ad.recordings.table import LINE, Table
from stream_ad.recordings.times.numeric import as_floats
from stream_ad.settings.recording import RecordingSettings
from stream_ad.vibration.blocks import FEWEST_SAMPLES

_NUMBER = re.compile(r"[-+\u2212(]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d+)?[-)]?|nan", re.IGNORECASE)
CLEAN_SHARE = 0.9  # of the first lines have a number in every column


def open_bare_samples(path: Path, settings: RecordingSettings) -> Table | None:
    """The columns are `ch1`, `ch2` and so on, after a `time` if the first always rises. `None` for any other file."""
    if settings.header_line or format_suffix(path) in (*WORKBOOKS, *PARQUET) or is_json(path):
        return None
    with open_text(path, settings.encoding) as text:
        lines = list(islice(read_lines(text), HEAD_ROWS))
        encoding = text.encoding
    skipped = int(bool(lines) and lines[0].lower().startswith("sep="))  # which tells Excel the separator
    lines = lines[skipped:]
    if not lines or not _NUMBER.match(lines[0].lstrip(' \t",;')):
        return None
    is_spaced = settings.separator in (None, " ") and not re.search("[,;|\t]", "".join(lines))
    head = SplitHead(lines, "\t", cell_pattern=r"\S+") if is_spaced else split_head(lines, settings.separator)
    rows = _rows_of_numbers(head)
    if not rows:
        return None
    if head.separator == "," and not settings.separator and _may_be_decimal_commas(rows):
        raise StreamAdError(
            "it has no header, so its commas may part columns or be decimal commas; "
            'set recording.separator to "," for columns, or to ";" for decimal commas'
        )
    width = len(rows[0])
    names = [f"ch{number}" for number in range(1, width + 1)]
    if width > 1 and _rises([row[0] for row in rows]):
        names = ["time", *names[:-1]]

    def batches() -> Iterator[pl.DataFrame]:
        for batch in cells_from_line(path, encoding, head, 1 + skipped, width):
            if len(wider := batch.filter(pl.col(str(width)).str.contains("[0-9]"))):
                raise StreamAdError(f"line {wider[LINE][0]} has more values than the first lines")
            yield batch.drop(str(width))

    return Table("CSV without a header", names, batches)


def _rows_of_numbers(head: SplitHead) -> list[list[str]]:
    """The rows with a number in every column, or none if they are few or the first line holds text."""
    filled = [row for cells, _ in head.rows if any(row := [cell.strip() for cell in cells])]
    if len(filled) < FEWEST_SAMPLES or not all(map(_NUMBER.fullmatch, filter(None, filled[0]))):
        return []
    width = max(column + 1 for row in filled for column, cell in enumerate(row) if cell)
    rows = [row[:width] for row in filled if len(row) >= width and all(map(_NUMBER.fullmatch, row[:width]))]
    return rows if len(rows) >= CLEAN_SHARE * len(filled) else []


def _may_be_decimal_commas(rows: Sequence[Sequence[str]]) -> bool:
    return all(len(row) == 2 and "." not in row[0] and row[1].isdigit() for row in rows)


def _rises(cells: Sequence[str]) -> bool:
    """Times may be rounded, and so repeat."""
    numbers = as_floats(pl.Series(cells))
    return not numbers.has_nulls() and numbers.n_unique() > 1 and numbers.is_sorted()
