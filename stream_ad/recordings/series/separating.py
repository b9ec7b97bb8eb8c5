"""Gives out a table's roles so that no two series are read as one."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import polars as pl

from stream_ad.errors import StreamAdError
from stream_ad.recordings.layouts.headings import suggests_assets, suggests_tags
from stream_ad.recordings.layouts.roles import ColumnRoles, find_roles
from stream_ad.recordings.layouts.timed_rows import timed_rows
from stream_ad.recordings.layouts.value_columns import find_value_columns, named_value_columns
from stream_ad.recordings.recordings import Recordings, SourceNotes
from stream_ad.recordings.series.candidates import Kind, find_candidates
from stream_ad.recordings.series.influx import with_influx_series
from stream_ad.recordings.series.joining import joined, name_part, with_names
from stream_ad.recordings.series.numbered import check_numbered_sensors
from stream_ad.recordings.series.search import find_separators
from stream_ad.recordings.statuses.codes import Meaning, meaning_of
from stream_ad.recordings.survey import LABEL_NAME
from stream_ad.recordings.table import Table
from stream_ad.settings.recording import RecordingSettings
from stream_ad.settings.sensor_names import is_named
from stream_ad.settings.states import all_state_names


class Separated(NamedTuple):
    """A table in which the asset and the tag tell all series apart, and what to tell the user of that."""

    table: Table
    roles: ColumnRoles
    facts: dict[str, str]  # by topic
    warnings: list[str]


def separate_series(
    table: Table,
    default_asset: str,
    recordings: Recordings,
    settings: RecordingSettings | None = None,
    with_finer_times: Callable[[pl.DataFrame], pl.DataFrame] = lambda rows: rows,
) -> Separated:
    """The roles, in which the columns that separate repeated, restarting or interleaved times name assets or tags.

    A table of samples has `settings` of its own, and times that only `with_finer_times` tells apart.
    """
    settings = recordings.keeping_labels(settings or recordings.settings.recording)
    table, settings, facts, left_out = with_influx_series(table, settings, default_asset)
    roles = find_roles(table, settings)
    candidates = find_candidates(table, _spare_columns(table, roles, recordings))
    if roles.time is not None and roles.values:
        # A sensor is never taken for names on the strength of its numbers alone.
        usable = {column: kind for column, kind in candidates.items() if kind != Kind.NUMBER or column in roles.unused}
        timed = partial(timed_rows, table, roles, settings, SourceNotes(""))
        if found := find_separators(table, roles, usable, settings, lambda: map(with_finer_times, timed())).columns:
            table, roles, more_facts = _use_separators(table, roles, found, settings, default_asset, recordings)
            facts = more_facts | facts
    roles.left_out |= left_out
    warnings = list(check_numbered_sensors(table, roles, candidates, settings, with_finer_times))
    return Separated(table, roles, facts, warnings)


def _spare_columns(table: Table, roles: ColumnRoles, recordings: Recordings) -> list[int]:
    """The columns that are sensors, units or unused, but for those that are known to be the labels or a state."""
    if roles.tag is not None:
        return [*roles.unused, *([] if roles.unit is None else [roles.unit])]
    states = all_state_names(recordings.settings)
    names = {column: table.names[column] for column in (*roles.values, *roles.unused)}
    return [column for column, name in names.items() if not recordings.is_label(name) and not is_named(name, states)]


def _use_separators(
    table: Table,
    roles: ColumnRoles,
    found: list[int],
    settings: RecordingSettings,
    default_asset: str,
    recordings: Recordings,
) -> tuple[Table, ColumnRoles, dict[str, str]]:
    """Join the columns `found` to the asset or the tag, and give out the roles again."""
    for column in found:
        _require_filled_down(table, column)
    of_tags = _tag_columns(table, roles, found, settings, recordings)
    assets = [*([] if roles.asset is None else [roles.asset]), *(column for column in found if column not in of_tags)]
    tags = sorted([*of_tags, *([] if roles.tag is None else [roles.tag])])

    names = {}
    facts = {}
    if assets:
        name = joined([name_part(column) for column in assets])
        names[assets[0]] = name if roles.asset is not None else name.fill_null(pl.lit(default_asset))
        facts["assets"] = f"named by {_titles(table, assets)}"
    if tags:
        names[tags[-1]] = joined([name_part(column) for column in tags])
        facts["tags"] = f"named by {_titles(table, tags)}"
    facts["series"] = f"told apart by {_titles(table, found)}; if they are one series, list that in recording.ignore"

    joined_to_others = [table.names[column] for column in (*assets[1:], *tags[:-1]) if table.names[column]]
    chosen = {
        "asset_column": assets[0] + 1 if assets else None,
        "tag_column": tags[-1] + 1 if tags else None,
        "ignore": (*settings.ignore, *joined_to_others),
    }
    table = with_names(table, names)
    return table, find_roles(table, settings.model_copy(update=chosen)), facts


def _tag_columns(
    table: Table, roles: ColumnRoles, found: list[int], settings: RecordingSettings, recordings: Recordings
) -> list[int]:
    """Those of the columns `found` that name tags. The others name assets."""
    like_tags = [column for column in found if suggests_tags(table.names[column])]
    unlike_assets = [column for column in found if not suggests_assets(table.names[column]) or column == roles.unit]
    if roles.tag is not None:
        kinds = find_candidates(table, found)
        like_labels = [column for column in found if kinds.get(column) == Kind.LABEL or column == roles.unit]
        return unlike_assets if roles.asset is not None else sorted({*like_tags, *like_labels})
    rest = [column for column in roles.values if column not in found]
    if not settings.value_column and not find_value_columns(table, rest):
        return []
    if list(table.names[:2]) == ["name", "time"] and not named_value_columns(table, rest):
        return []  # InfluxQL's measurement and tags, beside one field
    if len(like_tags) > 1:  # as in ThingsBoard's tables, whose entities are devices
        return [column for column in like_tags if column != table.find("entity id")]
    if not like_tags and not settings.value_column and any(_is_of_machine(table, own, recordings) for own in rest):
        return []
    return like_tags or unlike_assets


def _is_of_machine(table: Table, column: int, recordings: Recordings) -> bool:
    """Whether a column holds labels or a machine's states, for which a table of tags has no place."""
    name = table.names[column]
    if recordings.is_label(name) or LABEL_NAME.search(name) or is_named(name, all_state_names(recordings.settings)):
        return True
    is_status = table.find("status") == column
    return is_status and any(meaning_of(cell.lower()) is Meaning.OPERATING for cell in set(table.sample[column]))


def _require_filled_down(table: Table, column: int) -> None:
    """Raise if the column names only the first row of each series, as merged cells do."""
    if table.first_batch is None:
        return
    cells = table.first_batch.select(name_part(column)).to_series()
    names = cells.drop_nulls()
    if cells[0] is not None and 2 * len(names) < len(cells) and names.n_unique() == len(names) > 1:
        raise StreamAdError(
            f"{table.title(column)!r} seems to name several series, but only in the first row of each; "
            "fill it down, or list it in recording.ignore"
        )


def _titles(table: Table, columns: Sequence[int]) -> str:
    return " and ".join(repr(table.title(column)) for column in columns)
