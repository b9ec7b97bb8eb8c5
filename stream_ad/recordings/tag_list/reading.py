"""Reads a tag list from a CSV file or a workbook, as plants keep them."""

import math
import re
import textwrap
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl
from pydantic import ValidationError

from stream_ad.errors import StreamAdError
from stream_ad.recordings.formats.opening import errors_naming, open_list
from stream_ad.recordings.layouts.numbers import BLANK_WORDS, NumberReader
from stream_ad.recordings.names import tidy_cell
from stream_ad.recordings.survey import ABSURD
from stream_ad.recordings.table import LINE, Table
from stream_ad.recordings.tag_list.columns import TagColumns, find_columns, is_header
from stream_ad.recordings.units import tidy_unit
from stream_ad.settings import describe_validation_error
from stream_ad.settings.sensors import LONGEST_DESCRIPTION, SensorSettings

MOST_LINES = 100_000
NUMBER_FIELDS = ("high", "low", "valid min", "valid max", "least change")
_BLANKS = {*BLANK_WORDS, "nan", "--", "–", "—"}
_BOUND = r"[-+−]?[0-9](?:[0-9.,' ]{0,30}?[0-9])??(?:e[-+]?[0-9]+)?"
_RANGE = re.compile(
    rf"[\[(]? ?({_BOUND}) ?(?:\.\.\.?|to|bis|[-–—~;:/]|, |,(?=[^,]*\]$)) ?({_BOUND}) ?[\])]?", re.IGNORECASE
)


@dataclass
class ListedTag:
    """What a tag list says of one sensor."""

    asset: str | None  # `None` for every asset
    tag: str
    line: int  # the first that names it
    keys: dict[str, Any] = field(default_factory=dict)  # of `SensorSettings`


@dataclass(frozen=True)
class TagList:
    """A tag list, and how it was understood."""

    path: Path
    description: str  # of the format, for the user
    columns: TagColumns
    tags: list[ListedTag]


class _TagRow(NamedTuple):
    line: int
    cells: dict[str, str]  # by field: the text of each cell that is filled


def read_tag_list(path: Path, decimal_mark: str | None = None) -> TagList:
    """Read and check all of it. `decimal_mark` counts only where the list's own numbers leave that open."""
    with errors_naming(path):
        table = open_list(path, is_header, wanted="a column 'tag', and one such as 'description', 'unit' or 'high'")
        columns = find_columns(table)
        rows = list(_rows(table, columns))
        numbers = _read_numbers(rows, decimal_mark)
        tags: dict[tuple[str | None, str], ListedTag] = {}
        for row in rows:
            asset, tag = row.cells.get("asset"), row.cells["tag"]
            listed = tags.setdefault((asset, tag), ListedTag(asset, tag, row.line))
            _add_keys(listed, _keys(row, numbers), row.line)
        if not tags:
            raise StreamAdError("it has a header but no tags")
    return TagList(path, table.description, columns, list(tags.values()))


def check_keys(keys: dict[str, Any], place: str) -> None:
    """Raise `StreamAdError`, beginning with `place`, unless these can be one sensor's settings."""
    try:
        SensorSettings.model_validate(keys)
    except ValidationError as error:
        raise StreamAdError(f"{place}: {describe_validation_error(error)}") from error


def _rows(table: Table, columns: TagColumns) -> Iterator[_TagRow]:
    """The rows that describe a tag. Those of sub-headings, notes and the header again are passed over."""
    for batch in table.batches():
        if len(batch) and batch[LINE][-1] > MOST_LINES:
            raise StreamAdError(f"it has more than {MOST_LINES:,} lines")
        for line, *row in batch.select(LINE, pl.exclude(LINE).cast(pl.String)).iter_rows():
            cells = {name: tidy_cell(row[column]) for name, column in columns.by_field.items()}
            cells = {name: cell for name, cell in cells.items() if cell and (name == "tag" or not _is_blank(cell))}
            if cells.keys() <= {"tag", "asset"} or row[: len(table.names)] == list(table.names):
                continue
            if "tag" in cells:
                yield _TagRow(line, _with_plain_bounds(line, cells))
            elif any(re.search("[0-9]", cells.get(name, "")) for name in (*NUMBER_FIELDS, "range")):
                raise StreamAdError(f"line {line}: it has a limit, but no tag")


def _is_blank(cell: str) -> bool:
    return cell.lower() in _BLANKS and cell != "nA"


def _with_plain_bounds(line: int, cells: dict[str, str]) -> dict[str, str]:
    """The cells without the row's own unit after their numbers, and with a range as its two ends."""
    unit = tidy_unit(cells.get("unit")) or ""
    for name in cells.keys() & {*NUMBER_FIELDS, "range"}:
        cells[name] = cells[name].removesuffix(unit).strip() or cells[name]
    if written := cells.pop("range", None):
        if not (ends := _RANGE.fullmatch(" ".join(unicodedata.normalize("NFKC", written).split()))):
            raise StreamAdError(f"line {line}: {written[:40]!r} is no range; write it as in -50 to 150")
        return {"valid min": ends[1], "valid max": ends[2]} | cells
    return cells


def _read_numbers(rows: list[_TagRow], decimal_mark: str | None) -> dict[str, float | None]:
    """The number that each text in a column of numbers stands for. They decide the decimal mark together."""
    texts = dict.fromkeys(row.cells[name] for row in rows for name in NUMBER_FIELDS if name in row.cells)
    if not texts:
        return {}
    batch = pl.DataFrame({"0": list(texts)}).with_row_index(LINE)
    table = Table("numbers", ["number"], lambda: iter([batch]))
    try:
        reader = NumberReader(table, [0], None)
    except StreamAdError:
        if not decimal_mark:
            raise
        reader = NumberReader(table, [0], decimal_mark)
    return dict(zip(texts, reader.read(batch, 0, words={}), strict=True))


def _keys(row: _TagRow, numbers: dict[str, float | None]) -> dict[str, Any]:
    """The row as keys of `SensorSettings`."""
    own: dict[str, float] = {}
    for name in filter(row.cells.__contains__, NUMBER_FIELDS):
        number = numbers[row.cells[name]]
        if number is None or not math.isfinite(number):
            written = row.cells[name][:40]
            raise StreamAdError(f"line {row.line}: {written!r}, the {name} of {row.cells['tag']!r}, is no number")
        own[name] = number

    description = re.sub(r"[\s\x00-\x1f]+", " ", row.cells.get("description", "")).strip()
    if len(description) > LONGEST_DESCRIPTION:
        description = textwrap.shorten(description, LONGEST_DESCRIPTION, placeholder="…")
    has_range = "valid min" in own or "valid max" in own
    keys = {
        "description": description or None,
        "unit": tidy_unit(row.cells.get("unit")),
        "high": own.get("high"),
        "low": own.get("low"),
        "valid": (own.get("valid min", -ABSURD), own.get("valid max", ABSURD)) if has_range else None,
        "least_change": own.get("least change") or None,  # 0 is as good as none
    }
    return {key: value for key, value in keys.items() if value is not None}


def _add_keys(listed: ListedTag, keys: dict[str, Any], line: int) -> None:
    """A tag may come on several lines, as long as they agree."""
    for key, value in keys.items():
        if (earlier := listed.keys.setdefault(key, value)) != value:
            raise StreamAdError(
                f"line {line}: {listed.tag!r} has the {key} {value!r}, but {earlier!r} where it came before, "
                f"first on line {listed.line}"
            )
    check_keys(listed.keys, f"line {line}: {listed.tag!r}")
