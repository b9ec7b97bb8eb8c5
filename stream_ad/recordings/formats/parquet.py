"""Reads Parquet files."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl
import polars.selectors as cs

from stream_ad.recordings.table import BATCH_CELLS, Table, as_batch, names_from_header


def open_parquet(path: Path) -> Table:
    """Durations become seconds, and booleans 0 or 1. Nested and binary columns are dropped, and the rest are text."""
    scan = pl.scan_parquet(path, glob=False, hive_partitioning=False).select(~(cs.nested() | cs.binary()))
    scan = scan.with_columns(cs.duration().dt.total_milliseconds() / 1000, cs.boolean().cast(pl.Float64))
    scan = scan.with_columns((~cs.numeric()).cast(pl.String))
    names = scan.collect_schema().names()

    def batches() -> Iterator[pl.DataFrame]:
        # Slices, since a streaming scan reads ahead and keeps the whole file mapped.
        batch_rows = max(1, BATCH_CELLS // len(names))
        rows = scan.select(pl.len()).collect().item()
        for start in range(0, rows, batch_rows):
            yield as_batch(scan.slice(start, batch_rows).collect(), first_line=start + 1)

    return Table("Parquet", names_from_header(names), batches)
