"""Looks after sensors of whole numbers that may really number machines, such as 1, 2 and 3 under `Kessel`."""

from collections.abc import Callable, Iterator, Mapping
from itertools import islice

import numpy as np
import polars as pl

from stream_ad.errors import StreamAdError
from stream_ad.recordings.layouts.headings import names_no_quantity
from stream_ad.recordings.layouts.roles import ColumnRoles
from stream_ad.recordings.series.candidates import Kind
from stream_ad.recordings.series.search import find_separators
from stream_ad.recordings.table import Table
from stream_ad.recordings.times.spellings import NUMBER
from stream_ad.recordings.units import HEAD_ROWS, is_unit
from stream_ad.settings.recording import RecordingSettings
from stream_ad.wording import listed

MOST_TRIED = 6  # columns, from the left
STEADY_SHARE = 0.9
_REMEDY = "name that column in recording.asset_column or tag_column, or list it in recording.ignore"


def check_numbered_sensors(
    table: Table,
    roles: ColumnRoles,
    candidates: Mapping[int, Kind],
    settings: RecordingSettings,
    with_finer_times: Callable[[pl.DataFrame], pl.DataFrame],
) -> Iterator[str]:
    """Warnings about the `candidates` that are read as sensors. Raises `StreamAdError` if one plainly separates series.

    Most tables have sensors of whole numbers, so only the first batch is searched. Times that repeat or start again
    further down have warnings of their own.
    """
    sensors = {column: kind for column, kind in candidates.items() if column in roles.values and roles.tag is None}
    for column in sensors:
        cells = list(filter(NUMBER.fullmatch, table.sample[column]))  # without the rows under the header
        if names_no_quantity(table.names[column]) and 1 < len(set(cells)) <= len(cells) / 4:
            yield f"{table.title(column)!r} is read as a sensor; if its numbers stand for machines or tags, {_REMEDY}"
    for column, kind in sensors.items():
        names = {cell for cell in table.sample[column][HEAD_ROWS:] if not is_unit(cell)}
        if kind == Kind.NAME and 1 < len(names) <= len(table.sample[column]) / 4:
            yield (
                f"the rows of {listed(sorted(names))} in {table.title(column)!r} do not run side by side, and are read "
                f"as one series; if they are several, {_REMEDY}"
            )

    first = table.first_batch
    if first is None or roles.time is None:
        return
    numbers = (column for column, kind in sensors.items() if kind == Kind.NUMBER)
    varying = list(islice((column for column in numbers if first[str(column)].n_unique() > 1), MOST_TRIED))
    if not varying:
        return
    times = roles.time.read(first)
    rows = first.with_columns(times["wall_ms"], time_ms=times["wall_ms"] - times["offset_ms"].fill_null(0))
    rows = with_finer_times(rows.filter(pl.col("time_ms").is_not_null()))
    if _is_steady(rows["time_ms"]):
        return
    found = find_separators(table, roles, dict.fromkeys(varying, Kind.NUMBER), settings, lambda: [rows])
    if found.columns:
        titles = " and ".join(repr(table.title(column)) for column in found.columns)
        problem = f"the numbers in {titles} seem to tell several series apart; {_REMEDY}"
        if found.clash and not settings.spread_repeated_times:
            raise StreamAdError(problem)
        yield problem


def _is_steady(times_ms: pl.Series) -> bool:
    """Whether the times only rise or only fall, and by like steps for most rows and half of the time."""
    steps_ms = np.diff(times_ms.to_numpy())
    if not len(steps_ms):
        return True
    if (steps_ms <= 0).any() and (steps_ms >= 0).any():
        return False
    ratios = steps_ms / np.median(steps_ms)
    is_usual = (ratios >= 0.5) & (ratios <= 2)
    return bool(is_usual.mean() >= STEADY_SHARE and 2 * ratios[is_usual].sum() >= ratios.sum())
