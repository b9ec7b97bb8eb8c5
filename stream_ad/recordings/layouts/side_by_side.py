"""Tells tables that stand side by side from one table with several time columns among its sensors."""

import re
from collections.abc import Callable, Container
from itertools import pairwise

import polars as pl

from stream_ad.recordings.layouts.time_choice import JUDGED_ROWS, has_zone, names_a_part_of_a_row
from stream_ad.recordings.names import fold_name
from stream_ad.recordings.table import Table
from stream_ad.recordings.times.row_times import RowTimes

TimeReader = Callable[[int], RowTimes]  # of a column


def table_starts(
    table: Table, dates: list[int], time_like: Container[int], reader: TimeReader, keep_apart: bool
) -> list[int]:
    """The columns of `dates` at which a table begins: just the first, unless several stand side by side.

    A table has values to the right of its time column, and times that go their own way. Tables that are laid out as
    such but have the same times are one, unless `keep_apart`.
    """
    starts = dates[:1]
    for column, end in pairwise([*dates[1:], len(table.names)]):
        earlier = [own for own in dates if starts[-1] <= own < column]
        first = next((own for own in earlier if len(set(table.sample[own])) > 1), starts[-1])
        if not all(_has_values(table, own, time_like) for own in (range(starts[-1], column), range(column, end))):
            continue
        if _is_set_apart(table, first, column):
            is_start = keep_apart or not _agree(*_instants_ms(table, reader(first), reader(column)))
        else:
            is_start = are_unrelated(table, first, column, reader)
        if is_start:
            starts.append(column)
    return starts


def are_unrelated(table: Table, first: int, second: int, reader: TimeReader) -> bool:
    """Whether two time columns each order their own values, and neither names nor times tie them to the same rows."""
    if _is_of_same_rows(table, first, second):
        return False
    times = reader(first), reader(second)
    one_ms, other_ms = _instants_ms(table, *times)
    if not (_orders_rows(one_ms) and _orders_rows(other_ms)):
        return False
    apart_ms = (one_ms - other_ms).abs().drop_nulls()
    rows = table.head(JUDGED_ROWS)
    is_local_beside_utc = has_zone(table, times[0], rows) != has_zone(table, times[1], rows)
    if is_local_beside_utc and apart_ms.n_unique() <= 2:
        return False
    step_ms = min(_usual_step_ms(one_ms), _usual_step_ms(other_ms))
    return 20 * (apart_ms > step_ms).sum() > len(apart_ms)


def _has_values(table: Table, columns: range, time_like: Container[int]) -> bool:
    return any(column not in time_like and table.sample[column] for column in columns)


def _is_set_apart(table: Table, first: int, second: int) -> bool:
    """Whether an empty column comes before the second time column, or it has the first's name but for a number."""
    follows_gap = not table.names[second - 1] and not table.sample[second - 1]
    stems = {re.sub(r"[\W0-9]", "", fold_name(table.names[column])) for column in (first, second)}
    return follows_gap or len(stems) == 1


def _is_of_same_rows(table: Table, first: int, second: int) -> bool:
    """Whether the names say so, as `Start` and `End` do. `Flow UTC` and `Level UTC` share their word, and do not."""
    one, other = ({*re.findall("[a-z]+", table.names[column].lower())} for column in (first, second))
    shared = one & other
    if any(map(names_a_part_of_a_row, shared)):
        return any(map(names_a_part_of_a_row, one ^ other))
    return any(names_a_part_of_a_row(table.names[column]) for column in (first, second))


def _agree(one_ms: pl.Series, other_ms: pl.Series) -> bool:
    """Whether the first column has each of the other's times in the same row, to within half a step."""
    apart_ms = (one_ms - other_ms).abs()
    return apart_ms.count() == other_ms.count() and bool((2 * apart_ms <= _usual_step_ms(one_ms, 0.25)).all())


def _orders_rows(times_ms: pl.Series) -> bool:
    """Whether most steps move on, and few turn back."""
    steps_ms = times_ms.drop_nulls().diff().drop_nulls()
    turn_back, move_on = sorted([(steps_ms > 0).sum(), (steps_ms < 0).sum()])
    return move_on > 0 and 2 * move_on >= len(steps_ms) and 10 * turn_back <= move_on


def _instants_ms(table: Table, first: RowTimes, second: RowTimes) -> tuple[pl.Series, pl.Series]:
    """Both columns' times, in the rows at either end of each batch."""
    parts: tuple[list[pl.Series], list[pl.Series]] = [], []
    for batch in table.batches():
        rows = pl.concat([batch.head(JUDGED_ROWS), batch.slice(JUDGED_ROWS).tail(JUDGED_ROWS)])
        for time, own_parts in zip((first, second), parts, strict=True):
            clock = time.read_clock(rows)
            own_parts.append(clock["wall_ms"] - clock["offset_ms"].fill_null(0))
    return pl.concat(parts[0]), pl.concat(parts[1])


def _usual_step_ms(times_ms: pl.Series, quantile: float = 0.75) -> float:
    return times_ms.drop_nulls().unique().sort().diff().quantile(quantile) or 0
