"""Puts names that are spread over several columns into one, so that a table is read as any other."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import polars as pl

from stream_ad.recordings.table import Table


def name_part(column: int) -> pl.Expr:
    """A column's cells as part of a name, and null where they are blank. A workbook's 1.0 is 1."""
    text = pl.col(str(column)).cast(pl.String).str.strip_chars().str.replace(r"^([0-9]+)\.0$", "${1}")
    return pl.when(text != "").then(text)


def joined(parts: Sequence[pl.Expr]) -> pl.Expr:
    """The parts that a row has, with slashes between them, or null if it has none."""
    name = pl.concat_str(parts, separator="/", ignore_nulls=True)
    return pl.when(name != "").then(name)


def with_names(table: Table, names: Mapping[int, pl.Expr]) -> Table:
    """The table with some columns replaced, each by an expression on the columns as they were."""
    replacements = [name.alias(str(column)) for column, name in names.items()]

    def batches() -> Iterator[pl.DataFrame]:
        return (batch.with_columns(replacements) for batch in table.batches())

    return replace(table, batches=batches)
