"""Splits a table's cells into a number and a unit: to count the units in a first reading, and convert in the second."""

from collections.abc import Callable
from typing import Any, NamedTuple

import polars as pl

from stream_ad.recordings.layouts.numbers import (
    BLANK_WORDS,
    NumberReader,
    parse_numbers,
    require_clear_marks,
    shown_marks,
)
from stream_ad.recordings.quantities.ledger import Sensor, UnitLedger
from stream_ad.recordings.quantities.scales import scale_of
from stream_ad.recordings.units import tidy_unit

MOST_UNITS = 50  # of one sensor
DIGITS = 14  # that a product keeps, so that 1.1 kW is 1100 W and not 1100.0000000000002
_NUMBER = r"[-+−]? ?(?:[0-9][0-9.,'\s]*?|[.,])??[0-9]+(?:[eE][-+]?[0-9]+)?"
_QUANTITY = rf"^\s*(?P<number>{_NUMBER})(?P<unit>(?:\s+1/|\s*[^0-9\s.,:'+-]).{{0,20}}?)\s*$"
_LIKE_A_CODE = r"^\s*[0-9]+[A-Za-z][0-9]?\s*$"


class Owners(NamedTuple):
    """Whose values a column's cells are."""

    keys: pl.Series  # [row]: such as the asset's name or the tag's code
    sensor_of: Callable[[Any], Sensor | None]  # by key


class QuantityReader:
    """Reads the cells of one file that `numbers` takes for text."""

    def __init__(self, ledger: UnitLedger, numbers: NumberReader, source: str) -> None:
        self.has_found_units = False
        self._ledger = ledger
        self._numbers = numbers
        self._marks = ledger.decimal_marks[source]

    def read(
        self,
        batch: pl.DataFrame,
        column: int,
        unit_column: int | None,
        owners: Owners,
        read_plain: Callable[[pl.DataFrame], pl.Series],
    ) -> pl.Series:
        """A column's values. `read_plain` gives those of a batch's cells that have no unit in them."""
        cells = batch[str(column)]
        is_first_reading = not self._ledger.conversions
        converted = None
        if not is_first_reading and cells.dtype == pl.String:
            converted = self._convert(cells, owners)
        if converted is not None:
            batch = batch.with_columns(cells.set(converted.is_not_null(), None))
        values = read_plain(batch)
        if is_first_reading and self._numbers.texts[column]:
            self._count(cells, values, owners)
        if unit_column is not None:
            values = self._rescale(values, batch[str(unit_column)], owners)
        return values if converted is None else values.fill_null(converted)

    def _count(self, cells: pl.Series, values: pl.Series, owners: Owners) -> None:
        """Note what the cells hold that gave none of the `values`."""
        unread = pl.DataFrame({"key": owners.keys, "cell": cells}).filter(values.is_null() & cells.is_not_null())
        unread = unread.filter(~pl.col("cell").str.strip_chars().str.to_lowercase().is_in(BLANK_WORDS))
        # All that does not start as a number is counted as one text, so that a column of remarks costs little.
        cell = pl.when(pl.col("cell").str.contains(r"^[\s+−.,-]*[0-9]")).then("cell")
        distinct = unread.group_by("key", cell).len()
        parts = distinct.hstack(_split(distinct["cell"]))
        parts = parts.with_columns(size=parse_numbers(parts["number"], ".").abs())
        known = [unit for unit in parts["unit"].drop_nulls().unique() if scale_of(unit)]
        is_quantity = pl.col("unit").is_in(known).fill_null(False) & pl.col("size").is_not_null()
        self._marks += shown_marks(parts.filter(is_quantity)["number"])

        summary = parts.group_by("key", pl.when(is_quantity).then("unit")).agg(
            cells=pl.col("len").sum(),
            with_suffix=pl.col("len").filter(pl.col("number").is_not_null()).sum(),
            like_codes=pl.col("len").filter(pl.col("cell").str.contains(_LIKE_A_CODE)).sum(),
            smallest=pl.col("size").min(),
        )
        for key, unit, count, with_suffix, like_codes, smallest in summary.sort("key", "unit").iter_rows():
            if (sensor := owners.sensor_of(key)) is None:
                continue
            census = self._ledger.census[sensor]
            if unit and (unit in census.in_cells or len(census.in_cells) < MOST_UNITS):
                self.has_found_units = True
                census.in_cells[unit] += count
                census.like_codes += like_codes
                census.smallest = min(census.smallest, smallest)
            else:
                census.other_suffixes += with_suffix
                census.other_texts += count

    def _convert(self, cells: pl.Series, owners: Owners) -> pl.Series | None:
        """The values of the cells whose unit their sensor's conversion has, or `None` if no cell ends in a unit."""
        if not cells.str.contains(r"[^0-9.,eE+-]").any():
            return None
        rows = pl.DataFrame({"key": owners.keys, "cell": cells})
        distinct = rows.drop_nulls().unique()
        parts = _split(distinct["cell"])
        factors = self._factors(parts["unit"], owners._replace(keys=distinct["key"]))
        numbers = parts["number"].set(factors.is_null(), None)
        mark = self._numbers.stated_mark or ("," if self._marks[","] > self._marks["."] else ".")
        if not (self._numbers.stated_mark or self._marks):
            require_clear_marks(numbers)
        distinct = distinct.with_columns(value=_scaled(parse_numbers(numbers, mark), factors))
        return rows.join(distinct, on=["key", "cell"], how="left", maintain_order="left")["value"]

    def _rescale(self, values: pl.Series, unit_cells: pl.Series, owners: Owners) -> pl.Series:
        """The values by their column of units, which the first reading only counts."""
        rows = pl.DataFrame({"key": owners.keys, "written": unit_cells.cast(pl.String)})
        if self._ledger.conversions:
            distinct = rows["written"].drop_nulls().unique()
            tidied = pl.Series(list(map(tidy_unit, distinct)), dtype=pl.String)
            units = rows["written"].replace_strict(distinct, tidied, default=None, return_dtype=pl.String)
            return _scaled(values, self._factors(units, owners).fill_null(1.0))
        counts = rows.filter(values.is_not_null()).group_by("key", "written", maintain_order=True).len()
        for key, written, count in counts.iter_rows():
            if sensor := owners.sensor_of(key):
                census = self._ledger.census[sensor]
                if (unit := tidy_unit(written)) is None:
                    census.plain_numbers += count
                elif unit in census.in_column or len(census.in_column) < MOST_UNITS:
                    census.in_column[unit] += count
        return values

    def _factors(self, units: pl.Series, owners: Owners) -> pl.Series:
        """[row]: the factor of its unit, or null if its sensor's conversion has none."""
        rows = pl.DataFrame({"key": owners.keys, "unit": units})
        pairs = rows.drop_nulls().unique()
        factors = []
        for key, unit in pairs.iter_rows():
            sensor = owners.sensor_of(key)
            conversion = self._ledger.conversions.get(sensor) if sensor else None
            factors.append(conversion.factors.get(unit) if conversion else None)
        known = pairs.with_columns(factor=pl.Series(factors, dtype=pl.Float64))
        return rows.join(known, on=["key", "unit"], how="left", maintain_order="left")["factor"]


def _split(cells: pl.Series) -> pl.DataFrame:
    """The columns `number` and `unit`, as text. Both are null unless a cell is a number with something after it."""
    parts = cells.str.extract_groups(_QUANTITY).struct.unnest()
    return parts.with_columns(pl.col("unit").str.replace_all(r"\s+", " ").str.strip_chars())


def _scaled(numbers: pl.Series, factors: pl.Series) -> pl.Series:
    return numbers.zip_with((factors == 1).fill_null(True), (numbers * factors).round_sig_figs(DIGITS))
