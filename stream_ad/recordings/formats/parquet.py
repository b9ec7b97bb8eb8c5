"""Reads Parquet files."""

import base64
import struct
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import polars as pl
import polars.selectors as cs

from stream_ad.recordings.formats.arrow_schema import field_metadata
from stream_ad.recordings.names import fold_name
from stream_ad.recordings.table import BATCH_CELLS, Table, as_batch, names_from_header
from stream_ad.recordings.units import UNIT_COLUMN_NAMES, tidy_unit

_UNIT_KEYS = {fold_name(name) for name in UNIT_COLUMN_NAMES}


def open_parquet(path: Path, shortest_array: int | None = None) -> Table:
    """Durations become seconds, and booleans 0 or 1. Nested and binary columns are dropped, and the rest are text.

    Columns with arrays of `shortest_array` numbers or more are kept, spelt as in JSON.
    """
    scan = pl.scan_parquet(path, glob=False, hive_partitioning=False)
    lengths = array_lengths(path, shortest_array) if shortest_array else {}
    scan = scan.with_columns(map(_array_as_text, lengths)).select(~(cs.nested() | cs.binary()))
    scan = scan.with_columns(cs.duration().dt.total_microseconds() / 1e6, cs.boolean().cast(pl.Float64))
    scan = scan.with_columns((~cs.numeric()).cast(pl.String))
    names = scan.collect_schema().names()

    def batches() -> Iterator[pl.DataFrame]:
        # Slices, since a streaming scan reads ahead and keeps the whole file mapped.
        batch_rows = max(1, BATCH_CELLS // (len(names) + sum(lengths.values())))
        rows = scan.select(pl.len()).collect().item()
        for start in range(0, rows, batch_rows):
            yield as_batch(scan.slice(start, batch_rows).collect(), first_line=start + 1)

    stated = _units_of_fields(path)
    units = {column: stated[name] for column, name in enumerate(names) if name in stated}
    return Table("Parquet", names_from_header(names), batches, units)


def array_lengths(path: Path, shortest: int) -> dict[str, int]:
    """By column of arrays of numbers: the longest among its first, unless that is under `shortest`."""
    scan = pl.scan_parquet(path, glob=False, hive_partitioning=False)
    arrays = scan.select(cs.list(cs.numeric()) | cs.array(cs.numeric()))
    if not arrays.collect_schema():
        return {}
    lengths = arrays.head(10).collect().select(pl.all().cast(pl.List(pl.Float64)).list.len().max())
    return {name: length for name, length in lengths.row(0, named=True).items() if (length or 0) >= shortest}


def _array_as_text(name: str) -> pl.Expr:
    texts = cs.by_name(name).cast(pl.List(pl.Float64)).list.eval(pl.element().cast(pl.String).fill_null("null"))
    return ("[" + texts.list.join(",") + "]").alias(name)


def _units_of_fields(path: Path) -> dict[str, str]:
    """By field: the unit in its metadata. The values can be read without it, so damaged metadata is passed over."""
    units = {}
    with path.open("rb") as file, suppress(ValueError, struct.error):
        schema = pl.read_parquet_metadata(file).get("ARROW:schema", "")
        for name, metadata in field_metadata(base64.b64decode(schema)):
            for key, text in metadata.items():
                if fold_name(key) in _UNIT_KEYS and (unit := tidy_unit(text)):
                    units[name] = unit
    return units
