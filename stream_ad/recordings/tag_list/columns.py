"""Works out what each column of a tag list is for, from the headings that plants use."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from stream_ad.recordings.layouts.roles import ASSET_NAMES
from stream_ad.recordings.names import fold_heading, fold_name
from stream_ad.recordings.table import Table
from stream_ad.recordings.units import UNIT_COLUMN_NAMES, holds_units


def _in_either_order(words: Sequence[str], others: Sequence[str]) -> list[str]:
    return [name for word in words for other in others for name in (f"{word} {other}", f"{other} {word}")]


_LIMIT_WORDS = ("limit", "alarm", "alarm limit")
_RANGE_WORDS = ("valid", "range", "eu", "scale", "span")

# By field: its headings. Of several that a list has, the first counts.
HEADINGS = {
    "tag": (
        *("tag", "tag name", "sensor", "sensor name", "signal", "signal name", "variable", "variable name"),
        *("point", "point name", "tag no", "tag number", "name", "tag id", "sensor id", "channel"),
    ),
    "asset": ASSET_NAMES,
    "description": (
        *("description", "desc", "descriptor", "tag description", "sensor description", "long name", "beschreibung"),
        *("service", "name", "comment"),
    ),
    "unit": UNIT_COLUMN_NAMES,
    "high": ("high", "hi", *_in_either_order(("high", "hi", "upper", "max"), _LIMIT_WORDS), "h"),
    "low": ("low", "lo", *_in_either_order(("low", "lo", "lower", "min"), _LIMIT_WORDS), "l"),
    "range": ("valid", "valid range", "range", "eu range", "measuring range", "instrument range"),
    "valid min": (*_in_either_order(_RANGE_WORDS, ("min", "minimum", "low", "lo")), "lrv"),
    "valid max": (*_in_either_order(_RANGE_WORDS, ("max", "maximum", "high", "hi")), "urv"),
    "least change": ("least change", "min change", "minimum change", "smallest change"),
}
# These are the valid range beside limits, and could be either without them.
_BARE_BOUNDS = {"valid min": ("min", "minimum", "min value"), "valid max": ("max", "maximum", "max value")}


@dataclass(frozen=True)
class TagColumns:
    """What a tag list's columns, counted from 0, are for."""

    by_field: dict[str, int]  # for those of `HEADINGS` that it has
    unused: list[str]  # the titles of the other columns that hold something
    ambiguous: list[str]  # those of them that may be limits, or else a valid range


def is_header(cells: Sequence[str]) -> bool:
    """Whether a row names the column of tags, and another that a tag list has."""
    folded = {fold_heading(cell) for cell in cells}
    return bool(folded & _folded("tag")) and len(folded & _folded(*HEADINGS)) > 1


def find_columns(table: Table) -> TagColumns:
    """Give each field the first free column that has one of its headings."""
    free = {fold_heading(name): column for column, name in reversed(list(enumerate(table.names)))}
    for name in UNIT_COLUMN_NAMES:
        column = free.get(fold_name(name))
        if column is not None and not holds_units(name, table.sample[column]):
            del free[fold_name(name)]

    by_field: dict[str, int] = {}
    _claim(HEADINGS, free, by_field)
    bounds: dict[str, int] = {}
    _claim(_BARE_BOUNDS, free, bounds)
    has_range = by_field.keys() & {"range", "valid min", "valid max"}
    if by_field.keys() & {"high", "low"} and not has_range:
        by_field |= bounds

    unused = [column for column, cells in enumerate(table.sample) if cells and column not in by_field.values()]
    ambiguous = [column for column in unused if column in bounds.values()]
    return TagColumns(by_field, list(map(table.title, unused)), list(map(table.title, ambiguous)))


def _claim(headings: Mapping[str, Sequence[str]], free: dict[str, int], by_field: dict[str, int]) -> None:
    for field, names in headings.items():
        if found := next(filter(free.__contains__, map(fold_name, names)), None):
            by_field[field] = free.pop(found)


def _folded(*fields: str) -> set[str]:
    return {fold_name(name) for field in fields for name in HEADINGS[field]}
