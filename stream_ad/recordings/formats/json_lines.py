"""Reads JSON Lines, in which each line is an object and each key is a column."""

import json
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import polars as pl

from stream_ad.errors import StreamAdError
from stream_ad.recordings.formats.text import open_text, read_lines
from stream_ad.recordings.table import BATCH_CELLS, LINE, Table, names_from_header
from stream_ad.settings.recording import RecordingSettings

MOST_KEYS = 100_000


def open_json_lines(path: Path, settings: RecordingSettings) -> Table:
    keys = _all_keys(path, settings)
    schema = {str(column): pl.String for column in range(len(keys))}
    _, first_row = next(json_objects(path, settings))
    array_cells = sum(len(cell) for cell in first_row.values() if isinstance(cell, list))
    batch_rows = max(1, BATCH_CELLS // 4 // (len(keys) + array_cells))

    def batches() -> Iterator[pl.DataFrame]:
        objects = json_objects(path, settings)
        while rows := list(islice(objects, batch_rows)):
            columns = [[None if (cell := row.get(key)) is None else str(cell) for _, row in rows] for key in keys]
            line_numbers = pl.Series(LINE, [line for line, _ in rows])
            yield pl.DataFrame(columns, schema, orient="col").with_columns(line_numbers)

    return Table("JSON Lines", names_from_header(keys), batches)


def filled_lines(path: Path, settings: RecordingSettings) -> Iterator[tuple[int, str]]:
    """The line number and text of each line that is not blank."""
    with open_text(path, settings.encoding) as file:
        yield from ((line, text) for line, text in enumerate(read_lines(file), start=1) if text.strip())


def json_objects(path: Path, settings: RecordingSettings) -> Iterator[tuple[int, dict[str, Any]]]:
    """The line number and object of each line. Numbers stay the text that they were written as, like a CSV's cells."""
    decoder = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)
    for line, text in filled_lines(path, settings):
        try:
            decoded = decoder.decode(text)
        except (ValueError, RecursionError):
            decoded = None
        if not isinstance(decoded, dict):
            raise StreamAdError(f"line {line} is not one whole JSON object, as JSON Lines needs: {text[:40]!r}")
        yield line, decoded


def _all_keys(path: Path, settings: RecordingSettings) -> list[str]:
    """The keys of all the file's objects, in order of appearance."""
    merged: dict[str, Any] = {}
    for _, row in json_objects(path, settings):
        merged |= row
        if len(merged) > MOST_KEYS:
            raise StreamAdError(f"its objects have more than {MOST_KEYS:,} different keys")
    if not merged:
        raise StreamAdError("it is empty")
    return list(merged)
