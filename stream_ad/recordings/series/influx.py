"""Names the series of InfluxDB's exports, whose tags say which series a row is of.

Where a table's own asset and tag do not tell them apart, they get the names that live line protocol would give them.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import polars as pl

from stream_ad.errors import StreamAdError
from stream_ad.recordings.layouts.roles import find_roles
from stream_ad.recordings.series.joining import joined, name_part, with_names
from stream_ad.recordings.series.overview import MOST_SERIES
from stream_ad.recordings.table import Table
from stream_ad.settings.recording import RecordingSettings
from stream_ad.wording import listed

_NO_PART = pl.lit(None, pl.String)
_OF_THE_QUERY = ("result", "table", "_start", "_stop")
# One `key=value` of InfluxQL's column `tags`. Its server escapes commas in a value, and its command line does not.
_TAG_PAIR = re.compile(r"((?:\\.|[^=,\\])+)=((?:\\.|[^,\\]|,(?![^=,]*=))*)")


class InfluxSeries(NamedTuple):
    """A table with its series named, the settings to read it with, and what to tell the user."""

    table: Table
    settings: RecordingSettings
    facts: dict[str, str]  # by topic
    left_out: dict[int, str]  # by column: the reason


class _InfluxColumns(NamedTuple):
    """What an export's columns are for."""

    measurement: int | None
    tags: list[int]
    field: int | None = None  # unless each field has a column
    result: int | None = None
    are_tags_packed: bool = False  # into one column, as `host=a,site=b`

    @property
    def keys(self) -> list[int]:
        """Those that name a series, but for its field."""
        return [column for column in (self.measurement, *self.tags, self.result) if column is not None]


class _NameParts(NamedTuple):
    """What line protocol makes a row's names of. A part that the row lacks is null."""

    asset: pl.Expr  # the tag that names assets
    series: list[pl.Expr]  # the measurement, and the other tags by their keys
    field: pl.Expr
    tag_keys: list[str]


def with_influx_series(table: Table, settings: RecordingSettings, default_asset: str) -> InfluxSeries:
    """Any table that is no export of InfluxDB stays as it is."""
    by_name = {name.lower(): column for column, name in enumerate(table.names) if name}
    is_long = {"_field", "_value"} <= by_name.keys()
    left_out = {}
    if "_time" in by_name and (is_long or "_measurement" in by_name or {"result", "table"} <= by_name.keys()):
        tags = _flux_tags(table, by_name, is_long)
        columns = _InfluxColumns(
            by_name.get("_measurement"), tags, by_name["_field"] if is_long else None, by_name.get("result")
        )
        # Where a query has dropped all tags, the tables' numbers may still tell series apart.
        of_query = [name for name in _OF_THE_QUERY if name != "table" or tags or not is_long]
        left_out = {by_name[name]: "it describes the query" for name in of_query if name in by_name}
        settings = _ignoring(table, settings, left_out)
        settings = settings.model_copy(update={"time_column": settings.time_column or by_name["_time"] + 1})
    elif list(by_name)[:3] == ["name", "tags", "time"]:
        columns = _InfluxColumns(by_name["name"], [by_name["tags"]], are_tags_packed=True)
    else:
        return InfluxSeries(table, settings, {}, {})
    if settings.tag_column or settings.value_column or not columns.keys:
        return InfluxSeries(table, settings, {}, left_out)
    return _name_series(InfluxSeries(table, settings, {}, left_out), columns, default_asset)


def _name_series(unnamed: InfluxSeries, columns: _InfluxColumns, default_asset: str) -> InfluxSeries:
    table, settings, _, left_out = unnamed
    distinct = _distinct(table, columns.keys if columns.field is None else [*columns.keys, columns.field])
    parts = _name_parts(table, columns, distinct, settings)

    is_asset_packed = columns.are_tags_packed and settings.asset_column in parts.tag_keys
    if not is_asset_packed:
        roles = find_roles(table, settings)
        if roles.asset not in (None, *columns.keys):  # a field names the assets, so the evidence must decide
            return unnamed
        known = [name_part(int(column)) for column in roles.series_columns if column in distinct.columns]
        if _count(distinct, known) == _count(distinct, [*known, parts.asset, *parts.series, parts.field]):
            unneeded = [column for column in columns.keys if column not in (roles.asset, roles.tag, *left_out)]
            left_out = left_out | dict.fromkeys(unneeded, "not needed to tell the series apart")
            return InfluxSeries(table, _ignoring(table, settings, unneeded), {}, left_out)

    asset_column = columns.keys[0]
    if columns.field is None:
        names = {asset_column: joined([parts.asset, *parts.series]).fill_null(pl.lit(default_asset))}
    else:
        sensor = pl.when(parts.asset.is_null()).then(parts.field).otherwise(joined([*parts.series, parts.field]))
        asset = pl.coalesce(parts.asset, joined([_NO_PART, *parts.series]), pl.lit(default_asset))
        names = {asset_column: asset, columns.field: sensor}
    ignored = (*settings.ignore, *_names(table, columns.keys))
    chosen = {
        "asset_column": asset_column + 1,
        "tag_column": None if columns.field is None else columns.field + 1,
        "ignore": tuple(name for name in ignored if table.find(name) != asset_column),
    }
    by_tags = f" and {listed(map(repr, parts.tag_keys), 20)}" if parts.tag_keys else ""
    fact = f"named as in line protocol, by the measurement{by_tags}; recording.ignore_tags keeps tags out of names"
    left_out = {column: reason for column, reason in left_out.items() if column != asset_column}
    return InfluxSeries(with_names(table, names), settings.model_copy(update=chosen), {"assets": fact}, left_out)


def _name_parts(
    table: Table, columns: _InfluxColumns, distinct: pl.DataFrame, settings: RecordingSettings
) -> _NameParts:
    if columns.are_tags_packed:
        tags = _unpacked(distinct, columns.tags[0])
    else:
        tags = {table.names[column]: name_part(column) for column in columns.tags}
    tag_keys = [key for key in sorted(tags) if key not in (*settings.ignore_tags, *settings.ignore)]
    asset_key = str(settings.asset_column or "asset")

    series = [] if columns.measurement is None else [name_part(columns.measurement)]
    series += [tags[key] for key in tag_keys if key != asset_key]
    if columns.result is not None and distinct[str(columns.result)].drop_nulls().n_unique() > 1:
        series.append(name_part(columns.result))
    field = _NO_PART if columns.field is None else name_part(columns.field)
    return _NameParts(tags.get(asset_key, _NO_PART), series, field, tag_keys)


def _flux_tags(table: Table, columns: Mapping[str, int], is_long: bool) -> list[int]:
    """The columns of tags. In a pivoted table only the annotations tell them from fields."""
    others = [column for name, column in columns.items() if name not in _OF_THE_QUERY and not name.startswith("_")]
    if table.key_columns is None:
        return others if is_long else []
    return [column for column in others if column in table.key_columns]


def _distinct(table: Table, columns: Sequence[int]) -> pl.DataFrame:
    """Each combination of these columns' cells in the whole table, but for blank lines."""
    found: list[pl.DataFrame] = []
    is_filled = pl.any_horizontal(name_part(column).is_not_null() for column in columns)
    for batch in table.batches():
        cells = batch.select(map(str, columns)).unique().filter(is_filled)
        found = [pl.concat([*found, cells]).unique()]
        if len(found[0]) > MOST_SERIES:
            raise StreamAdError(f"it has more than {MOST_SERIES:,} series")
    if not found:
        raise StreamAdError("it has a header but no rows")
    return found[0]


def _unpacked(distinct: pl.DataFrame, column: int) -> dict[str, pl.Expr]:
    """By key: a tag's values, out of cells such as `host=a,site=b`."""
    by_key: dict[str, dict[str, str | None]] = {}
    for cell in distinct[str(column)].drop_nulls().unique():
        for pair in _TAG_PAIR.findall(cell):
            key, value = (re.sub(r"\\([ ,=])", r"\1", text).strip() for text in pair)
            by_key.setdefault(key, {})[cell] = value or None
    cells = pl.col(str(column))
    return {key: cells.replace_strict(values, default=None, return_dtype=pl.String) for key, values in by_key.items()}


def _count(distinct: pl.DataFrame, parts: Sequence[pl.Expr]) -> int:
    """How many series these parts of a name tell apart."""
    return distinct.select(part.alias(str(number)) for number, part in enumerate(parts)).n_unique() if parts else 1


def _ignoring(table: Table, settings: RecordingSettings, columns: Iterable[int]) -> RecordingSettings:
    return settings.model_copy(update={"ignore": (*settings.ignore, *_names(table, columns))})


def _names(table: Table, columns: Iterable[int]) -> list[str]:
    return [table.names[column] for column in columns]
