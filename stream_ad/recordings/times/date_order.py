"""Decides whether a column's dates, such as 01/02/2026, have the day, the month or the year first."""

import re

import polars as pl

from stream_ad.errors import StreamAdError
from stream_ad.recordings.table import Table
from stream_ad.recordings.times.numeric import EXCEL_1970, as_floats
from stream_ad.recordings.times.spellings import DAY_MS, day_start_ms, split_dates

DATE_ORDERS = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}


class UnknownDateOrder(StreamAdError):
    """Every date can be read in more than one way."""


def find_date_order(table: Table, column: int) -> str | None:
    """Read on until only one of `DATE_ORDERS` makes a date of the most cells.

    Returns `None` if the dates' spelling leaves no doubt. Raises `UnknownDateOrder` if the whole file does not decide.
    """
    orders = ["dmy", "mdy"]
    doubtful_example = None  # the first date whose meaning depends on the order
    for batch in table.batches():
        cells = batch[str(column)].cast(pl.String)
        dates = split_dates(cells)
        ambiguous = dates.filter(pl.col("first").str.contains("^[0-9]{1,2}$"), pl.col("second").str.contains("^[0-9]"))
        if doubtful_example is None:
            if ambiguous.is_empty() and dates["first"].count():
                return None
            may_start_with_year = (ambiguous["separator"] == "-") & (ambiguous["third"].str.len_chars() < 4)
            if may_start_with_year.any():
                orders = list(DATE_ORDERS)

        days = dates.select(**{order: day_start_ms(order) for order in orders})
        orders = _confirmed_by_wincc(orders, days, table, batch) or orders
        most_dates = max(days[order].count() for order in orders)
        orders = [order for order in orders if days[order].count() == most_dates]
        if len(orders) == 1:
            return orders[0]

        orders_disagree = days.select(pl.min_horizontal(orders) != pl.max_horizontal(orders)).to_series()
        doubtful = cells.filter(orders_disagree)
        if doubtful_example is None and len(doubtful):
            doubtful_example = doubtful[0].strip()
            if (ambiguous["separator"] == ".").all():  # nobody writes the month first with points
                return "dmy"
    if doubtful_example is None:
        return orders[0]
    if (stated := _order_in_heading(table, column)) in orders:
        return stated
    choices = " or ".join(f'"{order}" ({DATE_ORDERS[order]})' for order in orders)
    raise UnknownDateOrder(
        f"day and month cannot be told apart in dates such as {doubtful_example!r}; "
        f"set recording.date_order to {choices}"
    )


def _order_in_heading(table: Table, column: int) -> str | None:
    """The order that a pattern such as `DD/MM/YYYY` gives, in the column's name or under it."""
    heading = f"{table.names[column]} {table.units.get(column, '')}".lower()
    pattern = re.search(r"(?<![a-z])([dmy])\1{0,3}[-/.]([dm])\2?[-/.]([dy])\3{0,3}(?![a-z])", heading)
    return "".join(pattern.groups()) if pattern else None


def _confirmed_by_wincc(orders: list[str], days: pl.DataFrame, table: Table, batch: pl.DataFrame) -> list[str]:
    """The orders that agree with WinCC's column `Time_ms`, which is the Excel day times a million."""
    column = table.find("Time_ms")
    if column is None:
        return []
    wall_ms = (as_floats(batch[str(column)]) / 1e6 - EXCEL_1970) * DAY_MS
    return [order for order in orders if ((days[order] - wall_ms).abs() < DAY_MS).mean() == 1]
