"""Times that are written as numbers: counts since 1970, Excel's days, and dates without separators."""

import re
from statistics import median

import polars as pl

from stream_ad.recordings.times.spellings import DAY_MS, NUMBER

EXCEL_1970 = 25_569  # Excel's number for 1 January 1970
UNIT_MS = {"ns": 1e-6, "us": 1e-3, "ms": 1, "s": 1000, "min": 60_000, "h": 3_600_000, "excel": DAY_MS}
# The numbers that each unit gives for the years from about 1980 to 2100. They do not overlap.
UNIT_RANGES = {
    "excel": (29e3, 73e3),
    "s": (3e8, 4.1e9),
    "ms": (3e11, 4.1e12),
    "us": (3e14, 4.1e15),
    "ns": (3e17, 4.1e18),
}
_PACKED_DATE = r"^\s*((?:19|20)[0-9]{2})(0[1-9]|1[0-2])(0[1-9]|[12][0-9]|3[01])([01][0-9]|2[0-4])?(?:\.0)?\s*$"


def are_packed_dates(cells: list[str]) -> bool:
    """Whether the numbers are all such as 20240715 or, with the hour, 2024071510. As seconds, that is in 2034."""
    numbers = list(filter(NUMBER.fullmatch, cells))
    return 2 * len(numbers) > len(cells) and all(re.match(_PACKED_DATE, number) for number in numbers)


def unpack_dates(cells: pl.Series) -> pl.Series:
    """Such cells as text of the form 2024-07-15 10."""
    return cells.cast(pl.String).str.replace(_PACKED_DATE, "${1}-${2}-${3} ${4}")


def typical_number(cells: list[str]) -> float | None:
    """The median of the cells, or `None` unless most of them are numbers."""
    texts = [cell.replace(",", ".") for cell in cells if NUMBER.fullmatch(cell)]
    numbers = [float(text) for text in texts if text.count(".") < 2]
    return median(numbers) if 2 * len(numbers) > len(cells) else None


def likely_unit(cells: list[str]) -> str | None:
    """The unit in which these cells would be times of our era, if there is one."""
    typical = typical_number(cells) or 0
    return next((unit for unit, (low, high) in UNIT_RANGES.items() if low < typical < high), None)


def as_floats(cells: pl.Series) -> pl.Series:
    """The cells as numbers, with either decimal mark. Any other cell becomes null."""
    if cells.dtype == pl.String:
        cells = cells.str.strip_chars().str.replace(",", ".", literal=True)
    return cells.cast(pl.Float64, strict=False)


def read_numeric_times(cells: pl.Series, unit: str) -> pl.DataFrame:
    """The columns `wall_ms` and `offset_ms`. A count since 1970 is in UTC, but Excel's days have no zone."""
    is_excel = unit == "excel"
    wall_ms = (as_floats(cells) - EXCEL_1970 * is_excel) * UNIT_MS[unit]
    if is_excel:  # a day's fraction is usually saved with too few digits to give the second exactly
        nearest_second_ms = (wall_ms / 1000).round() * 1000
        is_close = ((wall_ms - nearest_second_ms).abs() < 5).fill_null(False)
        wall_ms = nearest_second_ms.zip_with(is_close, wall_ms)
    frame = wall_ms.round().cast(pl.Int64, strict=False).to_frame("wall_ms")
    return frame.with_columns(offset_ms=pl.lit(None if is_excel else 0, pl.Int64))
