"""Turns a wall clock's times into instants, also in the hour that comes twice when summer time ends."""

from collections.abc import Sequence
from typing import Literal

import polars as pl

from stream_ad.errors import StreamAdError
from stream_ad.recordings.table import LINE
from stream_ad.recordings.times.spellings import DAY_MS
from stream_ad.zones.names import constant_offset_ms, offset_name, standard_offset_ms

_WALL_TIME = pl.col("wall_ms").cast(pl.Datetime("ms"))
_BY_OWN_OFFSET_MS = pl.col("wall_ms") - pl.col("offset_ms")


class ZoneConverter:
    """Adds `time_ms`, in UTC, to frames that have `LINE`, `wall_ms`, `offset_ms` and `zone`.

    Pass a file's rows through `convert` in their order, and call `finish` at the end. `timezone` applies to the times
    with neither an offset nor a zone. `series` names the columns, such as the asset, that tell series apart.
    """

    def __init__(self, timezone: str, series: Sequence[str] = ()) -> None:
        self.timezone = timezone
        self.assumed = False  # whether some time had no zone of its own
        self._series = series
        self._ambiguous: list[pl.DataFrame] = []  # rows of an hour that came twice
        self._net_steps_forward = 0  # steps forward in time, less those back

    def convert(self, rows: pl.DataFrame) -> pl.DataFrame:
        """The rows whose instant is certain. Those of an hour that came twice are held back for `finish`."""
        if not rows["offset_ms"].has_nulls():
            return rows.with_columns(time_ms=_BY_OWN_OFFSET_MS)
        self.assumed |= (rows["offset_ms"].is_null() & rows["zone"].is_null()).any()
        self._net_steps_forward += int(rows["wall_ms"].diff().sign().sum())
        rows = rows.with_columns(time_ms=self._instant_ms(rows, "earliest"), latest_ms=self._instant_ms(rows, "latest"))
        if rows["time_ms"].has_nulls():
            line, time, stated = rows.filter(pl.col("time_ms").is_null()).select(LINE, _WALL_TIME, "zone").row(0)
            zone = stated or self.timezone
            raise StreamAdError(
                f"line {line}: clocks in {zone} skipped {time}; if the recorder keeps no summer time, "
                f"set the time zone to a fixed one, such as {offset_name(standard_offset_ms(zone))}"
            )
        is_ambiguous = rows["time_ms"] != rows["latest_ms"]
        if is_ambiguous.any():
            self._ambiguous.append(rows.filter(is_ambiguous))
        return rows.filter(~is_ambiguous).drop("latest_ms")

    def finish(self) -> pl.DataFrame | None:
        """The rows that were held back, if any.

        A row is in the repeated hour's second pass once its series' clock has stepped back. If that clock never does,
        as with hourly rows, it is in the second pass when it is the second of exactly two rows with its time.
        """
        if not self._ambiguous:
            return None
        newest_first = self._net_steps_forward < 0
        rows = pl.concat(self._ambiguous).sort(LINE, descending=newest_first)
        wall_ms = pl.col("wall_ms")
        same_night = [*self._series, (wall_ms + DAY_MS // 2) // DAY_MS]
        same_time = [*self._series, wall_ms]
        rows = rows.with_columns(
            stepped_back=(wall_ms.diff() < 0).fill_null(False).cum_max().over(same_night),
            second_of_two=((pl.len() == 2) & (pl.int_range(pl.len()) == 1)).over(same_time),
        )
        ever_steps_back = pl.col("stepped_back").any().over(same_night)
        in_second_pass = pl.when(ever_steps_back).then("stepped_back").otherwise("second_of_two")
        rows = rows.with_columns(time_ms=pl.when(in_second_pass).then("latest_ms").otherwise("time_ms"))
        return rows.sort(LINE).drop("latest_ms", "stepped_back", "second_of_two")

    def _instant_ms(self, rows: pl.DataFrame, if_ambiguous: Literal["earliest", "latest"]) -> pl.Expr:
        """Each row's instant, which is null if the clocks skipped its time."""
        if not rows["zone"].count():
            return _BY_OWN_OFFSET_MS.fill_null(_in_zone_ms(self.timezone, if_ambiguous))
        zone = pl.col("zone").fill_null(self.timezone)
        names = rows.select(zone.unique()).to_series()
        return pl.coalesce(
            _BY_OWN_OFFSET_MS, *(pl.when(zone == name).then(_in_zone_ms(name, if_ambiguous)) for name in names)
        )


def _in_zone_ms(zone: str, if_ambiguous: Literal["earliest", "latest"]) -> pl.Expr:
    if (offset_ms := constant_offset_ms(zone)) is not None:
        return pl.col("wall_ms") - offset_ms
    return _WALL_TIME.dt.replace_time_zone(zone, ambiguous=pl.lit(if_ambiguous), non_existent="null").dt.epoch("ms")
