"""Finds the units that a table states: in its headings, in a row under them, or in a column of their own."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import polars as pl

from stream_ad.recordings.names import fold_heading, fold_name
from stream_ad.recordings.table import LINE, Table
from stream_ad.recordings.times.spellings import NUMBER, is_date, is_time_of_day
from stream_ad.settings.sensors import LONGEST_UNIT

HEAD_ROWS = 3  # under the header, among which one may be of units
CAPTIONED_ROWS = 12  # above or under the header, among which one may begin with the word `Unit`
UNIT_COLUMN_NAMES = (
    *("engineering units", "engineering unit", "eng units", "eng unit", "eu", "egu", "uom", "einheit"),
    *("unit of measure", "unit of measurement", "units of measure", "units abbreviation", "units", "unit"),
)
_UNIT_HEADINGS = {fold_name(name) for name in UNIT_COLUMN_NAMES}
_NO_UNIT = ("", "-", "--", "–", "—", "1", "none", "null", "nan", "na", "n/a")

_PREFIXED = r"[pnμumcdhkgt]?(?:m|g|s|a|v|w|j|n|l|t|k|pa|hz|wh|ah|va|vah|var|varh|nm|ω|ohms?|mol|bar[agd]?|cal|sv|b|bps)"
_PLAIN = (
    r"[°o]\s?[cfk]|°|deg(?:rees?)?\s?[cfk]?|grad\s?c?|c|f|celsius|fahrenheit|kelvin|rad|%(?:rh|rf|lel|vol)?|‰|vol%|wt%|"
    r"pct|percent|rh|pp[mbt]v?|ph|ntu|fnu|db[am]?|lux|lx|pu|psi[agd]?|atm|torr|(?:mm|cm|in|m)(?:hg|h2o|wc|ws)|"
    r"h|hrs?|hours?|min|minutes?|sec|seconds?|d|days?|u|revs?|rp[ms]|in|inch|ft|yd|mph|kph|kn|kts?|knots|ips|mils?|"
    r"gal|gp[mhd]|lp[msh]|mgd|[sa]?cf[mh]|bbl|bpd|lbs?|lbf|oz|tons?|tonnes?|tph|hp|btu|mmbtu|cp|cst|"
    r"volts?|v[ad]c|amps?|watts?|met(?:er|re)s?|lit(?:er|re)s?|bytes?|counts?|pcs|rms|pk|abs"
)
_FACTOR = rf"(?:{_PREFIXED}|{_PLAIN})(?:\^?[-−]?[1-4])?"
_UNIT = re.compile(rf"(?:1?/)?{_FACTOR}(?:\s?[/*·⋅. -]\s?{_FACTOR}){{0,3}}(?:\s?\([ag]\))?")
# Spelt as units, but more often meant otherwise, as in `Current (L1)`, `Pump (B)`, `Flow (in)` and `Level (PV)`.
_QUALIFIER = re.compile(r"(?!N?M[23])[A-Z]{1,2}[1-4]|[BDUbu]|[PC]V|[pc]v|(?i:in|rms|abs|pk)")
_HEADING = re.compile(r"(?P<stem>.*\S)\s*(?:\[(?P<square>[^\[\]]+)\]|\((?P<round>[^()]+)\))")
_UNIT_AFTER_COMMA = re.compile(r"(?P<stem>[^,]+), (?P<unit>[^,()]*[^,()\s])\s*(?:\(.*\))?")
_NO_UNIT_AFTER_COMMA = re.compile(r"(?i)min|days?|hours?|counts?|[a-z]")  # as in `Wind, Min`, and phases: `Current, A`


def is_unit(text: str) -> bool:
    """Whether the text is spelt as a unit, such as `°C`, `m³/h` or `kW`."""
    return len(text) <= LONGEST_UNIT and bool(_UNIT.fullmatch(unicodedata.normalize("NFKC", text).lower()))


def tidy_unit(cell: str | None) -> str | None:
    """A cell's unit without brackets around it, or `None` if it states none."""
    text = " ".join((cell or "").split())
    if bracketed := re.fullmatch(r"\[(.*)\]|\(([^()]*)\)", text):
        text = (bracketed[1] or bracketed[2] or "").strip()
    return None if text.lower() in _NO_UNIT or len(text) > LONGEST_UNIT else text


def holds_units(name: str, cells: Sequence[str]) -> bool:
    """Whether a column with one of `UNIT_COLUMN_NAMES` has units of measure, and not such as `Unit 2`."""
    if fold_name(name) not in ("unit", "units"):
        return True
    distinct = {unit for cell in cells if (unit := tidy_unit(cell))}
    return 3 * sum(map(is_clearly_unit, distinct)) >= len(distinct)


def units_in_headings(names: Sequence[str]) -> dict[str, str]:
    """By heading: the unit in one such as `flow [m³/h]`, `oil (°C)` or `Temp, °F (S/N: 1)`.

    Brackets also tell namesakes apart. `Pump (A)` is not in amperes, as `Pump (B)` beside it shows.
    """
    by_stem: dict[str, dict[str, str]] = defaultdict(dict)
    for name in names:
        parts = _HEADING.fullmatch(name)
        bracketed = (parts["square"] or parts["round"]).strip() if parts else ""
        after_comma = _UNIT_AFTER_COMMA.fullmatch(name)
        if after_comma and not is_unit(bracketed) and not _NO_UNIT_AFTER_COMMA.fullmatch(after_comma["unit"]):
            by_stem[after_comma["stem"]][name] = after_comma["unit"]
        elif parts:
            by_stem[parts["stem"]][name] = bracketed
    units: dict[str, str] = {}
    for namesakes in by_stem.values():
        if all(map(is_clearly_unit, namesakes.values())):
            units |= namesakes
    return units


def unit_columns(table: Table, columns: Sequence[int], statuses: Collection[int] = ()) -> dict[int, int]:
    """By sensor among a wide table's `columns`: the column after it, if that is such as `Unit` or `Flow unit`.

    Only one of `statuses` may stand between them.
    """
    found = {}
    for sensor, column in pairwise(column for column in columns if column not in statuses):
        if any(between not in statuses for between in range(sensor + 1, column)):
            continue
        name = fold_heading(table.names[column]).removeprefix(fold_heading(table.names[sensor]))
        if name in _UNIT_HEADINGS:
            units = {unit for cell in table.sample[column] if (unit := tidy_unit(cell))}
            if units and all(map(is_clearly_unit, units)):
                found[sensor] = column
    return found


def with_row_of_units(table: Table) -> Table:
    """The table with its row of units, if it has one, moved from its rows to its `units`."""
    for line, *cells in table.head(HEAD_ROWS).iter_rows():
        units = {column: unit for column, cell in enumerate(cells) if (unit := tidy_unit(cell))}
        if any(map(_is_data, units.values())):
            break
        if _are_units(list(units.values())):
            return _without_line(replace(table, units=units), line)
    for line, *cells in table.head(CAPTIONED_ROWS).iter_rows():
        if units := _captioned_units(cells):
            return _without_line(replace(table, units=units), line)
    for above in table.preamble[-CAPTIONED_ROWS:]:
        if len(units := _captioned_units(above)) > 1 and max(units) < len(table.names):
            return replace(table, units=units)
    return table


def is_clearly_unit(text: str) -> bool:
    """Whether the text is spelt as a unit, and is seldom meant as anything else."""
    return is_unit(text) and not _QUALIFIER.fullmatch(text)


def _captioned_units(cells: Sequence[str | None]) -> dict[int, str]:
    """By column: the units of a row that begins with a caption such as `Unit`."""
    if not cells or fold_name(cells[0] or "").rstrip(":") not in _UNIT_HEADINGS:
        return {}
    units = {column: unit for column, cell in enumerate(cells) if column and (unit := tidy_unit(cell))}
    is_of_measure = any(map(is_clearly_unit, units.values())) and not any(map(_is_data, units.values()))
    return units if is_of_measure else {}


def _is_data(cell: str) -> bool:
    return bool(NUMBER.fullmatch(cell)) or is_date(cell) or is_time_of_day(cell)


def _are_units(cells: list[str]) -> bool:
    """Whether a row's filled cells are units. Its first may be a caption, or tell how times are spelt."""
    if cells and fold_name(cells[0]).rstrip(":") in _UNIT_HEADINGS:
        return True
    known = sum(map(is_clearly_unit, cells))
    return known > 0 and 2 * known >= len(cells) - 2


def _without_line(table: Table, line: int) -> Table:
    def batches() -> Iterator[pl.DataFrame]:
        return filter(len, (batch.filter(pl.col(LINE) != line) for batch in table.batches()))

    return replace(table, description=f"{table.description}, units on line {line}", batches=batches)
