"""Reads the CSV that InfluxDB writes, in which tables follow each other, each with its own header.

That is Flux's annotated CSV, with or without its annotations, and the CSV of InfluxQL, which begins `name,tags,time`
or `name,time`. The tables become one that has all their columns.
"""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import polars as pl

from stream_ad.errors import StreamAdError
from stream_ad.recordings.formats.delimited import read_whole_rows, split_cells
from stream_ad.recordings.formats.text import open_text, read_lines
from stream_ad.recordings.table import BATCH_CELLS, LINE, Table, as_batch, names_from_header
from stream_ad.settings.recording import RecordingSettings

HEAD_LINES = 12
MOST_COLUMNS = 10_000
_FLUX_HEADER = r'(?:[^\n:]*[,;\t" ])?_time(?![^,;\t" \n])'  # the search gives up at the first colon of a row's times
_INFLUXQL_HEADER = r"name,(?:tags,)?time,"
_ANNOTATION = r'"?#(?:group|datatype|default)"?[,;\t]'
_HEADING_LINE = re.compile(rf"\n((?:(?i:{_ANNOTATION}|{_FLUX_HEADER})|{_INFLUXQL_HEADER})[^\n]*)")


@dataclass
class _Heading:
    """The header of one table, and the annotations above it."""

    names: list[str] = field(default_factory=list)
    annotations: dict[str, list[str]] = field(default_factory=dict)  # by kind, such as "#group": its cells

    def annotation(self, kind: str) -> dict[str, str]:
        """By name: what the annotation says of the column. Its own first cell is above a column without a name."""
        return {name: cell for name, cell in zip(self.names, self.annotations.get(kind, ()), strict=False) if name}

    @property
    def keys(self) -> set[str]:
        """The columns that name series. Beside `_value` any text does, even after a query has ungrouped it."""
        keys = {name for name, cell in self.annotation("#group").items() if cell.lower() == "true"}
        texts = {name for name, cell in self.annotation("#datatype").items() if cell == "string"}
        return keys | texts if "_value" in self.names else keys


def open_influx_csv(path: Path, settings: RecordingSettings) -> Table | None:
    """The file as one table, or `None` if InfluxDB did not write it."""
    if settings.header_line:
        return None
    with open_text(path, settings.encoding) as text:
        head = list(islice(read_lines(text), HEAD_LINES))
        encoding = text.encoding
    separator = _separator(head)
    if separator is None:
        return None

    columns: dict[str, int] = {}
    keys: set[str] = set()
    is_annotated = True
    for heading, _, _ in _stretches(path, encoding, separator):
        for name in filter(None, heading.names):
            columns.setdefault(name, len(columns))
        if len(columns) > MOST_COLUMNS:
            raise StreamAdError(f"its tables have more than {MOST_COLUMNS:,} different columns")
        keys |= heading.keys
        is_annotated &= {"#group", "#datatype"} <= heading.annotations.keys()
    if not columns:
        raise StreamAdError("it has a header but no rows")

    def batches() -> Iterator[pl.DataFrame]:
        parts: list[pl.DataFrame] = []
        for heading, first_line, rows in _stretches(path, encoding, separator):
            # One column more than the header has, in which a row with too many values shows.
            cells = as_batch(split_cells(rows, separator, len(heading.names) + 1), first_line)
            if len(shifted := cells.filter(pl.last().str.contains("[0-9]"))):
                raise StreamAdError(f"line {shifted[LINE][0]} has more values than the header above it has names")
            parts.append(_in_all_columns(cells, heading, columns))
            if sum(part.height for part in parts) * len(columns) >= BATCH_CELLS:
                yield pl.concat(parts, rechunk=True)
                parts = []
        if parts:
            yield pl.concat(parts, rechunk=True)

    key_columns = frozenset(columns[name] for name in keys) if is_annotated else None
    return Table(f"InfluxDB's CSV, {encoding.replace('_', '-')}", list(columns), batches, key_columns=key_columns)


def _separator(head: list[str]) -> str | None:
    """The separator, if a file's first lines are as InfluxDB writes them. A spreadsheet may have changed it."""
    if len(head) > 1 and re.match(_INFLUXQL_HEADER, head[0]) and re.search(r",([0-9]{19}|[0-9-]{10}T\S+Z),", head[1]):
        return ","
    if head and head[0].startswith("name,tags,time,"):
        return ","
    for line in head:
        if re.match(_FLUX_HEADER, line, re.IGNORECASE) and re.search(r"(?i)\b(_field|_measurement|table)\b", line):
            return max(",;\t", key=line.count)
    return None


def _stretches(path: Path, encoding: str, separator: str) -> Iterator[tuple[_Heading, int, str]]:
    """Each run of rows, with its heading and the number of its first line. A title is skipped."""
    heading = _Heading()
    annotations: dict[str, list[str]] = {}
    line = 0  # the number of the last line that was passed
    with open_text(path, encoding) as text:
        while block := read_whole_rows(text):
            # Each line gets its line break in front. The pieces are then rows, a heading's line, rows, and so on.
            pieces = _HEADING_LINE.split("\n" + block.removeprefix("\ufeff").removesuffix("\n"))
            for index, piece in enumerate(pieces):
                if index % 2 == 0:
                    if heading.names and piece.strip(f"\n {separator}"):
                        yield heading, line + 1, piece[1:]
                    line += piece.count("\n")
                    continue
                line += 1
                cells = next(csv.reader([piece], delimiter=separator, skipinitialspace=True))
                if cells[0].startswith("#"):
                    annotations[cells[0].lower()] = cells
                else:
                    heading = _Heading(names_from_header(cells), annotations)
                    annotations = {}


def _in_all_columns(cells: pl.DataFrame, heading: _Heading, columns: dict[str, int]) -> pl.DataFrame:
    """One table's rows under the columns of the whole file, with its defaults in their empty cells."""
    own = {name: cells[str(column)] for column, name in enumerate(heading.names)}
    for name, default in heading.annotation("#default").items():
        if default and name != "_value":
            own[name] = own[name].fill_null(default)
    empty = pl.repeat(None, len(cells), dtype=pl.String, eager=True)
    return pl.DataFrame([cells[LINE], *(own.get(name, empty).alias(str(column)) for name, column in columns.items())])
