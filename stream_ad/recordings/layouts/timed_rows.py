"""Gives each of a table's rows its instant. Rows that cannot have one are left out, and counted."""

import re
from collections import Counter
from collections.abc import Iterator

import polars as pl

from stream_ad.errors import StreamAdError
from stream_ad.recordings.layouts.roles import ColumnRoles
from stream_ad.recordings.recordings import SourceNotes
from stream_ad.recordings.table import LINE, Table
from stream_ad.recordings.times.zones import ZoneConverter
from stream_ad.settings.recording import RecordingSettings
from stream_ad.wording import counted

FEW_ROWS = 5  # that any table may have without a time, such as units, totals and footers
_PADDING = " \t\n\0\u00a0"
_LIKE_DATA = re.compile(r"^[\s+−.-]*[0-9]+(?![0-9]*[a-z]$)|[0-9][:/.][0-9]")  # and not a format such as `14n`
_WINCC_MARKER = r"^\$RT_.*\$$"  # a tag such as $RT_OFF$, which marks an event of the logger itself


def timed_rows(
    table: Table, roles: ColumnRoles, settings: RecordingSettings, notes: SourceNotes
) -> Iterator[pl.DataFrame]:
    """The table's batches with a column `time_ms`. In each row, the asset and the tag are filled and stripped.

    After the last batch, it raises `StreamAdError` if too many rows were left out, and completes `notes` otherwise.
    """
    series = roles.series_columns
    zone = ZoneConverter(settings.timezone, series)
    if roles.time and "timezone" not in settings.model_fields_set:
        notes.local_zone = roles.time.zones.local_zone
    if notes.within:
        notes.within.use_zone(notes.local_zone)
    rows_by_series: Counter[tuple[str, ...]] = Counter()
    kept = lost = 0
    first_line = 0  # that was kept
    examples: list[pl.DataFrame] = []  # the first rows that were left out
    for batch in table.batches():
        batch = _tidy_series(batch, roles)
        if roles.time is None:
            batch = batch.filter(_has_values(roles))
            batch = _space_evenly(batch, series, rows_by_series, settings.period_s or 0)
        else:
            batch = batch.hstack(roles.time.read(batch))
        is_complete = batch.select(pl.all_horizontal(pl.col("wall_ms", *series).is_not_null())).to_series()
        if not is_complete.all():
            lost_rows = batch.filter(~is_complete).filter(_has_values(roles))
            lost += len(lost_rows)
            examples += lost_rows.head(FEW_ROWS - len(examples)).iter_slices(1)
            batch = batch.filter(is_complete)
        if len(batch) and not kept:
            first_line = batch[LINE][0]
        kept += len(batch)
        yield zone.convert(batch)
    if (held_back := zone.finish()) is not None:
        yield held_back

    lack = " or ".join(["readable time", *(table.title(int(column)) for column in series)])
    if lost and (not kept or lost > max(FEW_ROWS, kept / 10)):
        example = _typical_row(examples, roles)
        problem = f"{counted(lost, 'row')} of {kept + lost:,} have no {lack}, as on {_quote_first_row(example)}"
        raise StreamAdError(f"{problem}; {_cause(table, roles, example)}")
    if not kept:
        raise StreamAdError("it has no rows")
    missed = [row for row in examples if row[LINE][0] > first_line or not _only_describes(row, roles)]
    if lost := lost - len(examples) + len(missed):
        quoted = _quote_first_row((missed or examples)[0])
        notes.warnings.append(f"left out {counted(lost, 'row')} with no {lack}, as on {quoted}")
    _note_zones(roles, zone, notes)


def _note_zones(roles: ColumnRoles, converter: ZoneConverter, notes: SourceNotes) -> None:
    sources = roles.time.zones.sources if roles.time else ["given by the times"]
    if converter.assumed:
        sources = [*sources, f"{converter.timezone}, assumed for times that have none"]
    elif roles.time and roles.time.zones.overrules_setting:
        sources = [*sources, f"--timezone {converter.timezone} is only for times that have none"]
    notes.assumed_zone = converter.assumed
    notes.facts["zone"] = "; ".join(sources)
    notes.warnings += roles.time.zones.warnings(converter.assumed) if roles.time else []


def _typical_row(examples: list[pl.DataFrame], roles: ColumnRoles) -> pl.DataFrame:
    """The first with a digit for its time, since rows of units and the like are not what is wrong."""
    time = str(roles.time.columns[0]) if roles.time else LINE
    return next((row for row in examples if any(map(str.isdigit, str(row[time][0])))), examples[0])


def _only_describes(row: pl.DataFrame, roles: ColumnRoles) -> bool:
    """Whether a row under the header has neither a value nor a time, as a logger's `Avg` and `Max` have not."""
    columns = [*roles.values, *(roles.time.columns if roles.time else ())]
    cells = row.select(map(str, columns)).cast(pl.String).row(0)
    return not any(_LIKE_DATA.search(cell or "") for cell in cells)


def _cause(table: Table, roles: ColumnRoles, row: pl.DataFrame) -> str:
    """Why a row was left out, with the cure."""
    if roles.time and row["wall_ms"].has_nulls():
        return roles.time.why_unreadable(row)
    empty = next(column for column in roles.series_columns if row[column].has_nulls())
    return f"{table.title(int(empty))!r} is empty there; fill it in, or leave the column out with --ignore"


def _tidy_series(batch: pl.DataFrame, roles: ColumnRoles) -> pl.DataFrame:
    """Strip the names of assets and tags, make the empty ones null, and drop the rows of WinCC's markers."""
    names = pl.col(roles.series_columns).cast(pl.String)
    batch = batch.with_columns(names.str.strip_chars(_PADDING).str.normalize().replace("", None))
    if roles.tag is not None:
        batch = batch.filter(~pl.col(str(roles.tag)).str.contains(_WINCC_MARKER).fill_null(False))
    return batch


def _has_values(roles: ColumnRoles) -> pl.Expr:
    cells = pl.col([str(column) for column in roles.values]).cast(pl.String)
    return pl.any_horizontal(cells.str.contains(r"\w").fill_null(False))


def _quote_first_row(rows: pl.DataFrame) -> str:
    cells = rows.drop(LINE, "wall_ms", "offset_ms", "zone").row(0)
    text = " | ".join(str(cell or "") for cell in cells)
    return f"line {rows[LINE][0]}: {text[:60]!r}"


def _space_evenly(
    batch: pl.DataFrame, series: list[str], rows_by_series: Counter[tuple[str, ...]], period_s: float
) -> pl.DataFrame:
    """Give each series' rows evenly spaced times from 1970. `rows_by_series` carries the counts between batches."""
    by_series = batch.partition_by(series, as_dict=True) if series else {(): batch}
    timed = [batch.clear().with_columns(wall_ms=pl.lit(0, pl.Int64))]  # so that an empty batch has the column too
    for key, rows in by_series.items():
        first_row = rows_by_series[key]
        rows_by_series[key] += len(rows)
        wall_ms = pl.int_range(first_row, rows_by_series[key]) * period_s * 1000
        timed.append(rows.with_columns(wall_ms=wall_ms.round().cast(pl.Int64)))
    return pl.concat(timed).with_columns(offset_ms=pl.lit(0, pl.Int64), zone=pl.lit(None, pl.String))
