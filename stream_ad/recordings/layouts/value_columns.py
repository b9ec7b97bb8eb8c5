"""Finds the values of a long table whose tags are in a column that was named or found, and not known by its heading."""

from collections.abc import Sequence

from stream_ad.errors import StreamAdError
from stream_ad.recordings.layouts.headings import suggests_remarks, suggests_values
from stream_ad.recordings.table import Table
from stream_ad.recordings.times.spellings import NUMBER
from stream_ad.recordings.units import is_unit
from stream_ad.wording import listed


def find_value_columns(table: Table, columns: Sequence[int]) -> list[int]:
    """Those of `columns` that hold a long table's values. None do if several others hold measurements too."""
    named = named_value_columns(table, columns)
    if named == [table.find("state")]:  # any others are attributes of a few entities
        return named
    others = [column for column in columns if column not in named and _holds_measurements(table, column)]
    if named:
        return [] if others else named
    return others if len(others) == 1 else []


def require_value_columns(table: Table, columns: Sequence[int]) -> list[int]:
    """Likewise, for a table that is known to be long. Raises `StreamAdError` if only a setting can tell."""
    found = named_value_columns(table, columns) or find_value_columns(table, columns)
    if not found:
        titles = listed(repr(table.title(column)) for column in columns)
        raise StreamAdError(f"it is unclear which column holds the tags' values ({titles}); set recording.value_column")
    return found


def named_value_columns(table: Table, columns: Sequence[int]) -> list[int]:
    """Those of `columns` whose headings say "value". In Home Assistant's history that is `state`."""
    state = table.find("state")
    if state is not None and state in columns and table.find("entity id") is not None:
        return [state]
    return [column for column in columns if suggests_values(table.names[column])]


def holds_numbers(cells: Sequence[str]) -> bool:
    """Whether a good part of a column's cells are numbers, with or without a unit."""
    return 3 * sum(map(_is_number, cells)) > len(cells)


def _holds_measurements(table: Table, column: int) -> bool:
    return holds_numbers(table.sample[column]) and not suggests_remarks(table.names[column])


def _is_number(cell: str) -> bool:
    number = NUMBER.match(cell)
    return number is not None and (number.end() == len(cell) or is_unit(cell[number.end() :].strip()))
