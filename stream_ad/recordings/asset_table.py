"""Reads the plant's table of assets, which gives each its branch and its class, from a CSV file or a workbook."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import polars as pl

from stream_ad.branches import as_seen, branch_from
from stream_ad.errors import StreamAdError
from stream_ad.recordings.formats.opening import errors_naming, open_list
from stream_ad.recordings.layouts.roles import ASSET_NAMES
from stream_ad.recordings.names import fold_heading, tidy_cell
from stream_ad.recordings.table import LINE, Table

MOST_LINES = 200_000

# Of several headings that a table has for one of these, the first counts.
_ASSET_HEADINGS = (*ASSET_NAMES, "asset tag", "equipment tag", "turbine", "turbine id", "tag", "name", "id")
_PATH_HEADINGS = ("branch", "path", "asset path", "hierarchy")
_CLASS_HEADINGS = ("class", "asset class", "equipment class", "type", "asset type", "equipment type", "machine type")
# A table may have any of these, which are its levels in this order.
_LEVEL_HEADINGS = (
    *("company", "enterprise", "country", "region", "site", "plant", "farm", "building", "department", "area"),
    *("floor", "room", "section", "line", "cell", "unit", "system", "subsystem", "group"),
    *(f"level {number}" for number in range(10)),
)
_LOCATION_HEADINGS = ("location", "functional location")  # a path, which goes below any levels
_BETWEEN_LEVELS = re.compile(r"[/\\>\u203a]")
_BLANKS = ("-", "--", "–", "—", "n/a", "#n/a")


class ListedAsset(NamedTuple):
    """What the table says of one asset. What it leaves open is empty."""

    name: str
    branch: str
    asset_class: str


class _Columns(NamedTuple):
    asset: int
    levels: list[int]  # from the top down
    path: int | None
    asset_class: int | None


def read_asset_table(path: Path, level_headings: Sequence[str] = ()) -> dict[str, ListedAsset]:
    """The table's assets by name. `level_headings` name its columns of levels, if the usual headings do not."""
    others = level_headings or (*_PATH_HEADINGS, *_LEVEL_HEADINGS, *_LOCATION_HEADINGS, *_CLASS_HEADINGS)

    def is_header(cells: Sequence[str]) -> bool:
        folded = set(map(fold_heading, cells))
        return all(folded.intersection(map(fold_heading, headings)) for headings in (_ASSET_HEADINGS, others))

    wanted = "a column 'asset', and 'branch', 'class', or levels such as 'site' and 'area' (or those of plant.levels)"
    with errors_naming(path):
        table = open_list(path, is_header, wanted)
        assets = _read_assets(table, _find_columns(table, level_headings))
        if not assets:
            raise StreamAdError("it has a header but gives no asset a branch or a class")
    return assets


def _find_columns(table: Table, level_headings: Sequence[str]) -> _Columns:
    by_heading = {fold_heading(name): column for column, name in reversed(list(enumerate(table.names)))}

    def columns(headings: Sequence[str]) -> list[int]:
        return [by_heading[folded] for folded in map(fold_heading, headings) if folded in by_heading]

    def first(headings: Sequence[str]) -> int | None:
        return next(iter(columns(headings)), None)

    asset = first(_ASSET_HEADINGS)
    if asset is None:
        asset = table.require("asset")
    if level_headings:
        return _Columns(asset, list(map(table.require, level_headings)), None, first(_CLASS_HEADINGS))
    if columns(_PATH_HEADINGS):
        return _Columns(asset, [], first(_PATH_HEADINGS), first(_CLASS_HEADINGS))
    return _Columns(asset, columns(_LEVEL_HEADINGS), first(_LOCATION_HEADINGS), first(_CLASS_HEADINGS))


def _read_assets(table: Table, columns: _Columns) -> dict[str, ListedAsset]:
    """An asset may come on several lines, as long as they agree."""
    rows = list(_rows(table, columns))
    levels = [column for column in columns.levels if any(_cell(row, column) for _, row in rows)]
    assets: dict[str, ListedAsset] = {}
    first_lines: dict[str, int] = {}
    spellings: dict[tuple[str, ...], str] = {}
    for line, row in rows:
        name = re.sub(r"^(\d+)\.0$", r"\1", _cell(row, columns.asset))  # a spreadsheet saves the name 7 as 7.0
        above = [_cell(row, column) for column in levels]
        if any(above) and not above[0]:
            raise StreamAdError(
                f"line {line}: {name!r} has nothing under {table.title(levels[0])!r}; fill in every row, "
                "since a merged cell counts only for its first"
            )
        branch = _spelt_as_before([*above, *_path_levels(_cell(row, columns.path), name)], spellings)
        listed = ListedAsset(name, branch, as_seen(_cell(row, columns.asset_class)).casefold())
        first_line = first_lines.setdefault(name, line)
        if assets.setdefault(name, listed) != listed:
            raise StreamAdError(f"line {line}: {name!r} has another branch or class on line {first_line}")
    return assets


def _rows(table: Table, columns: _Columns) -> Iterator[tuple[int, list[str | None]]]:
    """The rows that say something of an asset, with their lines. Sub-headings, notes and the header again do not."""
    telling = [*columns.levels, columns.path, columns.asset_class]
    for batch in table.batches():
        if len(batch) and batch[LINE][-1] > MOST_LINES:
            raise StreamAdError(f"it has more than {MOST_LINES:,} lines")
        for line, *row in batch.select(LINE, pl.exclude(LINE).cast(pl.String)).iter_rows():
            names_an_asset = _cell(row, columns.asset) not in ("", table.names[columns.asset])
            if names_an_asset and any(_cell(row, column) for column in telling):
                yield line, row


def _cell(row: Sequence[str | None], column: int | None) -> str:
    text = "" if column is None else tidy_cell(row[column])
    return "" if text.lower() in _BLANKS else text


def _path_levels(path: str, asset: str) -> list[str]:
    """The levels of a path such as `North > Line 1`, which may end in the asset itself."""
    levels = [level.strip() for level in _BETWEEN_LEVELS.split(path)]
    return levels[:-1] if as_seen(levels[-1]).casefold() == as_seen(asset).casefold() else levels


def _spelt_as_before(levels: Sequence[str], spellings: dict[tuple[str, ...], str]) -> str:
    """The branch with these levels, each in the letter case in which it first came, so that it is not split in two."""
    folded: tuple[str, ...] = ()
    spelt = []
    for level in filter(None, map(as_seen, levels)):
        folded += (level.casefold(),)
        spelt.append(spellings.setdefault(folded, level))
    return branch_from(spelt)
