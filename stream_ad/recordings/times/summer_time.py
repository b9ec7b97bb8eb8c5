"""Tells from a recording's own times whether its clock was changed for summer time."""

from collections import Counter
from collections.abc import Iterable
from typing import Literal, NamedTuple

import polars as pl

from stream_ad.zones.names import HOUR_MS, standard_offset_ms


class SummerEvidence(NamedTuple):
    """What a clock's times show, against a zone that keeps summer time."""

    has_summer_rows: bool  # whether it matters at all
    was_changed: bool | None  # `None` if the rows span no change of the clocks, or are too sparse to tell


def summer_evidence(wall_times_ms: Iterable[pl.Series], zone: str) -> SummerEvidence:
    """A clock that was changed has no rows in the hour that spring skips, and twice as many in one of autumn."""
    rows: Counter[int] = Counter()  # by hour since 1970 on that clock
    for wall_ms in wall_times_ms:
        rows.update(dict((wall_ms.drop_nulls() // HOUR_MS).value_counts().iter_rows()))
    hours = pl.Series(sorted({*rows, *(hour + 1 for hour in rows)}), dtype=pl.Int64)
    first_ms = _offsets_ms(hours, zone, "earliest")
    last_ms = _offsets_ms(hours, zone, "latest")
    skipped = hours.filter(first_ms.is_null())
    repeated = hours.filter(first_ms != last_ms)

    if any(rows[hour] for hour in skipped):
        return SummerEvidence(has_summer_rows=True, was_changed=False)
    in_summer = hours.filter(first_ms > standard_offset_ms(zone))
    has_summer_rows = any(rows[hour] for hour in in_summer)
    if any(all(rows[hour + step] for step in (-2, -1, 1)) for hour in skipped):
        return SummerEvidence(has_summer_rows, was_changed=True)
    for hour in repeated:
        if rows[hour] and rows[hour - 1] and rows[hour + 1]:
            return SummerEvidence(has_summer_rows, rows[hour] > 1.5 * max(rows[hour - 1], rows[hour + 1]))
    return SummerEvidence(has_summer_rows, was_changed=None)


def _offsets_ms(hours: pl.Series, zone: str, if_repeated: Literal["earliest", "latest"]) -> pl.Series:
    """The zone's offset at the start of each hour of its clocks, or null if they skipped it."""
    wall_ms = hours * HOUR_MS
    instants = wall_ms.cast(pl.Datetime("ms")).dt.replace_time_zone(zone, ambiguous=if_repeated, non_existent="null")
    return wall_ms - instants.dt.epoch("ms")
