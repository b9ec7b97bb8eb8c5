"""Works out what each of a table's columns is for, from the names and a sample of the cells."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

import polars as pl

from stream_ad.errors import StreamAdError
from stream_ad.recordings.layouts.chosen_columns import chosen_column
from stream_ad.recordings.layouts.time_role import find_time_role
from stream_ad.recordings.layouts.value_columns import require_value_columns
from stream_ad.recordings.names import fold_name
from stream_ad.recordings.table import Table
from stream_ad.recordings.times.numeric import as_floats, typical_number
from stream_ad.recordings.times.row_times import RowTimes
from stream_ad.recordings.units import UNIT_COLUMN_NAMES, holds_units
from stream_ad.settings.recording import RecordingSettings

ASSET_NAMES = [
    f"{thing} {kind}" for thing in ("asset", "machine", "device", "equipment") for kind in ("", "id", "name")
]
TAG_NAMES = ("tag", "tag name", "tag path", "var name", "field", "sensor", "sensor name", "variable", "signal")
LOOSE_TAG_NAMES = ("metric", "point", "item", "channel", "parameter", "path", "name")
TAG_ID_NAMES = ("tag id", "tag index", "sensor id", "tag", "tag name")  # under which tags may be numbers
VALUE_NAMES = ("value", "var value", "val", "tag value", "reading", "float value", "int value")
QUALITY_NAMES = (
    "quality",
    "quality code",
    "validity",
    "qualität",
    "qualité",
    "calidad",
    "data integrity",
    "status",
    "status code",
)
OPC_QUALITY_NAMES = ("opc quality", "quality detail")
GOODNESS_NAMES = ("good", "is good", "valid", "is valid")
_INDEX_NAME = re.compile(r"|unnamed:\d+|index|indexlevel\d+|id|row|record|sample|no\.?|nr\.?|#")
_INDEX_OR_SENSOR_NAME = re.compile(r"scan(number)?|number")  # as a PLC's scan time, or a count of parts


@dataclass
class ColumnRoles:
    """What a table's columns, counted from 0, are for.

    A wide table has a sensor in each of `values`. A long table has a `tag`, whose value is in the first of `values`
    that is filled.
    """

    time: RowTimes | None = None
    asset: int | None = None
    tag: int | None = None
    quality: int | None = None
    unit: int | None = None
    values: list[int] = field(default_factory=list)
    unused: list[int] = field(default_factory=list)  # those of no role, which may yet tell series apart
    left_out: dict[int, str] = field(default_factory=dict)  # by column: the reason

    @property
    def series_columns(self) -> list[str]:
        """The batch's columns that tell interleaved series apart: the asset and the tag, where the table has them."""
        return [str(column) for column in (self.asset, self.tag) if column is not None]


def find_roles(table: Table, settings: RecordingSettings) -> ColumnRoles:
    """Give out the roles in turn: the time, the asset, a long table's tag, and then the values."""
    if not any(table.sample):
        raise StreamAdError("it has a header but no rows")
    ignored = {table.find(name) for name in settings.ignore}
    considered = [column for column in range(len(table.names)) if column not in ignored]

    time, left_out, free = find_time_role(table, considered, settings)
    roles = ColumnRoles(time=time, left_out=left_out)

    roles.asset = _claim_chosen(table, free, settings.asset_column, "asset_column")
    roles.tag = _claim_chosen(table, free, settings.tag_column, "tag_column")
    chosen_value = _claim_chosen(table, free, settings.value_column, "value_column")
    if roles.asset is None:
        roles.asset = _claim(table, free, ASSET_NAMES)

    value_columns = [column for column in map(table.find, VALUE_NAMES) if column is not None and column in free]
    if chosen_value is not None:
        value_columns = [chosen_value]
    elif roles.tag is not None:
        value_columns = value_columns or require_value_columns(table, free)
    if value_columns and roles.tag is None:
        roles.tag = _claim(table, free, TAG_NAMES + LOOSE_TAG_NAMES, fits=_is_text)
        if roles.tag is None:
            roles.tag = _claim(table, free, TAG_ID_NAMES)

    if roles.tag is None and chosen_value is None:
        _assign_sensors(table, free, roles)
    else:
        roles.values = value_columns
        if roles.tag is not None:
            roles.quality = _claim_quality(table, free, settings)
            roles.unit = _claim_units(table, free)
        roles.unused = [column for column in free if column not in value_columns]
        roles.left_out |= {column: "no part of a long table" for column in roles.unused if table.sample[column]}
    return roles


def _claim_chosen(table: Table, free: list[int], choice: str | int | None, setting: str) -> int | None:
    """Remove from `free`, and return, the column that a setting chooses."""
    column = chosen_column(table, choice, setting)
    if column is not None:
        if column not in free:
            raise StreamAdError(f"recording.{setting} is {table.title(column)!r}, which is ignored or has another role")
        free.remove(column)
    return column


def _claim(table: Table, free: list[int], names: Sequence[str], fits: Callable[[list[str]], bool] = bool) -> int | None:
    """Remove from `free`, and return, the first column that has one of `names` and whose sample `fits`."""
    for name in names:
        column = table.find(name)
        if column is not None and column in free and fits(table.sample[column]):
            free.remove(column)
            return column
    return None


def _claim_quality(table: Table, free: list[int], settings: RecordingSettings) -> int | None:
    """Likewise, a long table's quality. Beside a historian's own numbers, the column of OPC's codes is taken."""
    column = _claim(table, free, QUALITY_NAMES)
    if column is None:
        return _claim(table, free, GOODNESS_NAMES, fits=lambda cells: "true" in map(str.lower, cells))
    codes = table.sample[column]
    if settings.good_quality is None and "192" not in codes and typical_number(codes) is not None:
        of_opc = _claim(table, free, OPC_QUALITY_NAMES, fits=lambda cells: "192" in cells)
        if of_opc is not None:
            free.append(column)
            return of_opc
    return column


def _claim_units(table: Table, free: list[int]) -> int | None:
    """Likewise, a long table's column of units of measure."""
    for name in UNIT_COLUMN_NAMES:
        if (column := _claim(table, free, [name], fits=partial(holds_units, name))) is not None:
            return column
    return None


def _assign_sensors(table: Table, free: list[int], roles: ColumnRoles) -> None:
    """In a wide table, each remaining column is a sensor, unless it numbers the rows or has no name."""
    for column in free:
        name = table.names[column]
        cells = table.sample[column]
        is_index = _INDEX_NAME.fullmatch(fold_name(name))
        is_ordered_index = _INDEX_OR_SENSOR_NAME.fullmatch(fold_name(name)) and _mostly_one_way(cells)
        if (is_index or is_ordered_index) and _counts_rows(cells):
            roles.left_out[column] = "a row number"
        elif name:
            roles.values.append(column)
        elif any(re.search(r"\w", cell) for cell in cells):
            roles.left_out[column] = "it has no name"
            roles.unused.append(column)


def _is_text(cells: list[str]) -> bool:
    return bool(cells) and typical_number(cells) is None


def _mostly_one_way(cells: list[str]) -> bool:
    """Whether the numbers nearly always rise, or nearly always fall."""
    steps = as_floats(pl.Series(cells, dtype=pl.String)).diff()
    return 10 * min((steps > 0).sum(), (steps < 0).sum()) <= len(cells)


def _counts_rows(cells: list[str]) -> bool:
    """Whether most cells are whole numbers that hardly ever repeat."""
    integers = [int(cell.removesuffix(".0")) for cell in cells if re.fullmatch(r"[0-9]{1,18}(\.0)?", cell)]
    return 2 * len(integers) > len(cells) and len(set(integers)) > 0.9 * len(integers)
