"""Finds the column that times a table's samples, and reads it more finely than to the millisecond."""

import re
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from stream_ad.recordings.table import Table
from stream_ad.recordings.times.numeric import EXCEL_1970, UNIT_MS, as_floats, likely_unit, typical_number
from stream_ad.recordings.waveforms.rates import measured_rate
from stream_ad.recordings.waveforms.samples import MILLISECOND_NS, Times, as_ns
from stream_ad.recordings.waveforms.time_channels import may_be_time, seconds_of_minute, stated_time_unit
from stream_ad.settings.recording import RecordingSettings

HEAD_ROWS = 5000  # in which the pace of the rows is judged
_TIME_OF_DAY = re.compile(r"\d:\d\d:\d\d|\dT\d{6}", re.IGNORECASE)
# Seconds counted in hours, or minutes and seconds in days, would look like samples at these rates.
_RATES_OF_LONGER_UNITS_HZ = (1440, 1800, 2880, 3600, 7200, 8640, 17_280, 86_400)


@dataclass(frozen=True)
class TableClock:
    """A column of times: as text, or as numbers in `unit`, which count from 1970 or from the start."""

    column: int
    unit: str | None
    is_dated: bool
    head_rate_hz: float | None  # of the table's first rows, whichever series they are of

    @classmethod
    def find(cls, table: Table, settings: RecordingSettings) -> Self | None:
        """The fastest of the columns that may be times."""
        chosen = settings.time_column
        clocks = []
        for column, (name, cells) in enumerate(zip(table.names, table.sample, strict=True)):
            is_chosen = str(chosen) in (name, str(column + 1)) or (chosen and table.find(str(chosen)) == column)
            if cells and _TIME_OF_DAY.search(cells[len(cells) // 2]):
                seconds = seconds_of_minute(table.first_cells(column, HEAD_ROWS)).drop_nulls().to_numpy()
                clocks.append(cls(column, None, True, _rate(as_ns(np.unwrap(seconds, period=60)))))
            elif (is_chosen if chosen else may_be_time(name)) and typical_number(cells) is not None:
                clocks += filter(None, [cls._of_numbers(table, column, settings)])
        return max(clocks, key=lambda clock: clock.head_rate_hz or 0, default=None)

    @classmethod
    def _of_numbers(cls, table: Table, column: int, settings: RecordingSettings) -> Self | None:
        """Numbers of no stated unit are seconds, if that makes them a waveform's."""
        of_our_era = likely_unit(table.sample[column])
        unit = settings.time_unit or stated_time_unit(table.names[column], table.units.get(column)) or of_our_era
        if settings.period_s and unit is None:  # which replaces such a column
            return None
        cells = as_floats(table.first_cells(column, HEAD_ROWS))
        numbers = cells.filter(cells.is_finite()).to_numpy()
        try:
            rate_hz = _rate(as_ns((numbers - numbers[:1]) * UNIT_MS[unit or "s"] / 1000))
        except OverflowError:
            return None
        if unit is None and any(abs((rate_hz or 0) / other_hz - 1) < 0.001 for other_hz in _RATES_OF_LONGER_UNITS_HZ):
            return None
        return cls(column, unit or "s", of_our_era is not None and unit == of_our_era, rate_hz)

    def times_ns(self, rows: pl.DataFrame) -> Times:
        """The times of rows that `timed_rows` has given their `wall_ms` and `time_ms`."""
        cells = rows[str(self.column)]
        times_ms = rows["time_ms"].to_numpy()
        if self.unit is None:
            fractions_ns = as_ns(seconds_of_minute(cells).fill_null(0).to_numpy() % 1)
            whole_seconds = np.rint((times_ms - fractions_ns / MILLISECOND_NS) / 1000)
            return as_ns(whole_seconds) + fractions_ns
        numbers = as_floats(cells).to_numpy() - EXCEL_1970 * (self.unit == "excel")
        zone_ms = times_ms - rows["wall_ms"].to_numpy() if self.unit == "excel" else 0
        return as_ns(numbers * UNIT_MS[self.unit] / 1000) + zone_ms * MILLISECOND_NS

    def in_microseconds(self, rows: pl.DataFrame) -> pl.DataFrame:
        """The rows with microseconds under `time_ms`, for finding out which times truly repeat."""
        return rows.with_columns(time_ms=pl.Series(self.times_ns(rows) // 1000))


class Counting:
    """Times samples by their rate, where they share a stamp or have none."""

    def __init__(self, rate_hz: float) -> None:
        self._rate_hz = rate_hz
        self._stamp_ns: int | None = None  # the latest
        self._count = 0  # of the samples that had it

    def times_ns(self, stamps_ns: Times) -> Times:
        rows = np.arange(len(stamps_ns))
        is_new = np.diff(stamps_ns, prepend=stamps_ns[0] - 1 if self._stamp_ns is None else self._stamp_ns) != 0
        ranks = rows - np.maximum.accumulate(np.where(is_new, rows, -self._count))
        self._stamp_ns, self._count = int(stamps_ns[-1]), int(ranks[-1]) + 1
        return stamps_ns + as_ns(ranks / self._rate_hz)


def _rate(times_ns: Times) -> float | None:
    return measured_rate(np.sort(times_ns))
