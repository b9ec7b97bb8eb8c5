"""Names the series of InfluxDB's exports, whose tags say which series a row is of.

Where a table's own asset and tag do not tell them apart, they get the names that live line protocol would give them.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import polars as pl

from stream_ad.errors import StreamAdError
from stream_ad.recordings.layouts.roles import find_roles
from stream_ad.recordings.series.joining import joined, name_part, with_names
from stream_ad.recordings.series.overview import MOST_SERIES
from stream_ad.recordings.table import Table
from stream_ad.settings.recording import RecordingSettings
from stream_ad.wording import listed

_OF_THE_QUERY = ("result", "table", "_start", "_stop")
# One `key=value` of InfluxQL's column `tags`. Its server escapes commas in a value, and its command line does not.
_TAG_PAIR = re.compile(r"((?:\\.|[^=,\\])+)=((?:\\.|[^,\\]|,(?![^=,]*=))*)")


class InfluxSeries(NamedTuple):
    """A table with its series named, the settings to read it with, and what to tell the user."""

    table: Table
    settings: RecordingSettings
    facts: dict[str, str]  # by topic
    left_out: dict[int, str]  # by column: the reason


def with_influx_series(table: Table, settings: RecordingSettings, default_asset: str) -> InfluxSeries:
    """Any table that is no export of InfluxDB stays as it is."""
    columns = {name.lower(): column for column, name in enumerate(table.names) if name}
    is_long = {"_field", "_value"} <= columns.keys()
    is_flux = "_time" in columns and (is_long or "_measurement" in columns or {"result", "table"} <= columns.keys())
    if is_flux:
        measurement = columns.get("_measurement")
        tags = _flux_tags(table, columns, is_long)
        # With no tag left, only their tables' numbers tell series apart.
        of_query = [name for name in _OF_THE_QUERY if name != "table" or tags or not is_long]
        left_out = {columns[name]: "it describes the query" for name in of_query if name in columns}
        settings = settings.model_copy(update={"time_column": settings.time_column or columns["_time"] + 1})
    elif list(columns)[:3] == ["name", "tags", "time"]:
        measurement, tags, left_out = columns["name"], [columns["tags"]], {}
    else:
        return InfluxSeries(table, settings, {}, {})

    settings = _ignoring(table, settings, left_out)
    result = columns.get("result") if is_flux else None
    keys = [column for column in (measurement, *tags, result) if column is not None]
    if settings.tag_column or settings.value_column or not keys:
        return InfluxSeries(table, settings, {}, left_out)

    field = columns["_field"] if is_long else None
    distinct = _distinct(table, keys if field is None else [*keys, field])
    parts = {table.names[column]: name_part(column) for column in tags} if is_flux else _unpacked(distinct, tags[0])
    parts = {key: parts[key] for key in sorted(parts) if key not in (*settings.ignore_tags, *settings.ignore)}
    asset_key = next((key for key in parts if key == (settings.asset_column or "asset")), None)
    series = [
        *([] if measurement is None else [name_part(measurement)]),
        *(parts[key] for key in parts if key != asset_key),
    ]
    if result is not None and distinct[str(result)].drop_nulls().n_unique() > 1:
        series.append(name_part(result))
    asset = pl.lit(None, pl.String) if asset_key is None else parts[asset_key]
    field_name = pl.lit(None, pl.String) if field is None else name_part(field)

    if is_flux or not asset_key:
        roles = find_roles(table, settings)
        known = [name_part(int(column)) for column in roles.series_columns if column in distinct.columns]
        is_enough = _count(distinct, known) == _count(distinct, [*known, asset, *series, field_name])
        if is_enough or roles.asset not in (None, *keys):
            unneeded = [column for column in keys if column not in (roles.asset, roles.tag, *left_out)]
            left_out |= dict.fromkeys(unneeded, "not needed to tell the series apart")
            return InfluxSeries(table, _ignoring(table, settings, unneeded), {}, left_out)

    if field is None:
        names = {keys[0]: joined([asset, *series]).fill_null(pl.lit(default_asset))}
    else:
        names = {
            keys[0]: pl.coalesce(asset, joined([*series, pl.lit(None, pl.String)]), pl.lit(default_asset)),
            field: pl.when(asset.is_null()).then(field_name).otherwise(joined([*series, field_name])),
        }
    chosen: dict[str, Any] = {
        "asset_column": keys[0] + 1,
        "tag_column": None if field is None else field + 1,
        "ignore": tuple(name for name in (*settings.ignore, *_names(table, keys)) if table.find(name) != keys[0]),
    }
    by = f"the measurement and the tags {listed(map(repr, parts), 20)}" if parts else "the measurement"
    facts = {"assets": f"named as in line protocol, by {by}; recording.ignore_tags keeps tags out of names"}
    left_out.pop(keys[0], None)
    return InfluxSeries(with_names(table, names), settings.model_copy(update=chosen), facts, left_out)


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
