"""Lists the columns that could tell series apart, by their headings and a sample of their cells."""

import re
from collections.abc import Iterable
from enum import IntEnum

from stream_ad.recordings.layouts.headings import (
    names_no_quantity,
    suggests_assets,
    suggests_identifiers,
    suggests_labels,
    suggests_tags,
)
from stream_ad.recordings.layouts.value_columns import holds_numbers, named_value_columns
from stream_ad.recordings.table import Table
from stream_ad.texts import SWITCH_WORDS

MOST_CANDIDATES = 16
FEW_CELLS = 10  # more whole numbers than this, of which none repeats, count rows
FEW_NUMBERS = 4  # more of them, if they do not start at 1, may be rounded readings
_WHOLE_NUMBER = re.compile(r"[0-9]+(\.0)?")
_ADDRESS = re.compile(r"[0-9]+(\.[0-9]+){3,}")
_STATE_WORDS = {
    *SWITCH_WORDS,
    *("good", "bad", "uncertain", "ok", "nok", "pass", "fail", "normal", "fault", "anomaly", "alarm", "high", "low"),
    *("auto", "manual", "run", "running", "start", "stop", "stopped", "idle", "standby", "open", "closed"),
}


class Kind(IntEnum):
    """What a column looks like. The later its kind, the more evidence it needs."""

    NAME = 0  # text under a heading such as `station` or `entity_id`
    TEXT = 1  # any other text
    NUMBERED = 2  # whole numbers under a heading such as `unit` or `Kessel Nr.`
    NUMBER = 3  # a few numbers under any other heading
    LABEL = 4  # a mode, shift, batch, comment or quality, by its heading or its cells


def find_candidates(table: Table, columns: Iterable[int]) -> dict[int, Kind]:
    """By column: its kind, with the likeliest first. Columns of measurements are left out."""
    kinds = {column: _kind(table.names[column], table.sample[column]) for column in columns}
    label = table.find("label")
    if label in kinds and kinds[label] == Kind.LABEL and named_value_columns(table, list(kinds)):
        is_like_tags = _STATE_WORDS.isdisjoint(map(str.lower, table.sample[label]))  # as some dashboards call them
        kinds[label] = Kind.TEXT if is_like_tags else Kind.LABEL
    ranked = sorted((kind, column) for column, kind in kinds.items() if kind is not None)
    return {column: kind for kind, column in ranked[:MOST_CANDIDATES]}


def _kind(heading: str, cells: list[str]) -> Kind | None:
    is_named = suggests_assets(heading) or suggests_tags(heading)
    distinct = {cell.lower() for cell in cells}
    if not distinct:
        return Kind.NAME if is_named else None  # it may be filled further down
    if distinct <= SWITCH_WORDS.keys():
        return None
    if all(map(_WHOLE_NUMBER.fullmatch, distinct)):
        return _kind_of_numbers(heading, distinct, len(cells))
    if holds_numbers(cells):
        if all(_ADDRESS.fullmatch(cell) or (is_named and cell.isalnum()) for cell in distinct):  # 10.0.0.7, or 1A
            return Kind.NAME if is_named else Kind.TEXT
        return Kind.NUMBER if 8 * len(distinct) <= len(cells) else None  # such as the depths of probes
    if suggests_labels(heading) or 2 * len(distinct & _STATE_WORDS) > len(distinct):
        return Kind.LABEL
    return Kind.NAME if is_named else Kind.TEXT


def _kind_of_numbers(heading: str, distinct: set[str], cells: int) -> Kind | None:
    if suggests_labels(heading) or len(distinct) == cells > FEW_CELLS:
        return None
    numbers = {float(cell) for cell in distinct}
    is_like_a_switch = numbers == {0, 1}  # as under `pump`
    may_be_measured = suggests_assets(heading) and not names_no_quantity(heading)
    is_like_readings = may_be_measured and len(numbers) > FEW_NUMBERS and min(numbers - {0}) > 1  # as under `room`
    if suggests_identifiers(heading) and not is_like_a_switch and not is_like_readings:
        return Kind.NUMBERED
    return Kind.NUMBER if 2 * len(distinct) <= cells else None
