"""Reads a table as samples, if its rows are closer than a millisecond or the settings ask for it."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
import polars as pl

from stream_ad.errors import StreamAdError
from stream_ad.recordings.layouts.roles import ColumnRoles
from stream_ad.recordings.layouts.timed_rows import timed_rows
from stream_ad.recordings.recordings import Recordings, SourceNotes
from stream_ad.recordings.series.separating import separate_series
from stream_ad.recordings.table import Table
from stream_ad.recordings.units import tidy_unit, units_in_headings
from stream_ad.recordings.waveforms.kinds import is_summarised
from stream_ad.recordings.waveforms.rates import measured_rate
from stream_ad.recordings.waveforms.samples import MILLISECOND_NS, SECOND_NS, SampleFacts, Samples, Times
from stream_ad.recordings.waveforms.starts import WrittenTime, find_time
from stream_ad.recordings.waveforms.table_clock import Counting, TableClock
from stream_ad.recordings.waveforms.table_order import in_time_order
from stream_ad.recordings.waveforms.table_values import TableValues
from stream_ad.settings.recording import RecordingSettings
from stream_ad.vibration.blocks import FEWEST_SAMPLES

_Series = tuple[str, ...]  # its asset and its tag, where the table has such columns


@dataclass
class SampleTable:
    """A table with a row for each sample."""

    table: Table
    roles: ColumnRoles
    series_facts: dict[str, str]
    series_warnings: list[str]
    clock: TableClock | None
    set_rate_hz: float | None  # which counts for samples without times of their own
    settings: RecordingSettings  # with which `roles` were found
    recordings: Recordings

    def read(self, facts: SampleFacts) -> Iterator[Samples]:
        table, clock = self.table, self.clock
        self.recordings.names_seen.update(table.names)
        facts.is_dated = bool(clock and clock.is_dated)
        if self.roles.asset is not None:
            facts.notes.facts["assets"] = f"named by {table.title(self.roles.asset)!r}"
        facts.stated_start = _start_in_preamble(table)
        facts.units |= units_in_headings(table.names) | {table.names[at]: unit for at, unit in table.units.items()}
        values = TableValues(table, self.roles, self.roles.values, self.recordings)
        yield from in_time_order(self._samples(values, facts), self.recordings.store, facts)

        notes = facts.notes
        zone = notes.facts.pop("zone", "")
        notes.facts["format"] = table.description + (", decimal commas" if values.reader.decimal_mark == "," else "")
        if clock and self.roles.time and clock.is_dated:
            notes.facts |= {"time": self.roles.time.description, "zone": zone}
        elif clock:
            notes.facts["time"] = f"{table.title(clock.column)!r}, in {clock.unit} from its start"
        else:
            notes.facts["time"] = "none; the samples are counted at vibration.rate_hz"
        notes.facts |= self.series_facts
        notes.warnings += [*self.series_warnings, *values.warnings()]

    def is_fast(self, asset: str) -> bool:
        """Whether some series in the first rows is to be summarised. Several slow ones may be close together too."""
        rows = next(timed_rows(self.table, self.roles, self.settings, SourceNotes("")), pl.DataFrame())
        if self.clock is None or rows.is_empty():
            return not rows.is_empty()
        for series, own_rows in islice(self._by_series(rows).items(), 1000):
            times_ns = np.sort(self.clock.times_ns(own_rows))
            rate_hz = self.set_rate_hz if self._are_counted(times_ns) else _own_rate(times_ns)
            least = max(FEWEST_SAMPLES, len(own_rows) // 2)
            filled = [column for column in self.roles.values if _filled(own_rows[str(column)]) >= least]
            names = [self.table.names[column] if self.roles.tag is None else series[-1] for column in filled]
            settings = self.recordings.settings
            if any(is_summarised(rate_hz, asset, name, settings, beside_waveforms=False) for name in names):
                return True
        return False

    def _samples(self, values: TableValues, facts: SampleFacts) -> Iterator[Samples]:
        roles = self.roles
        countings: dict[_Series, Counting | None] = {}
        rates_hz: dict[_Series, float | None] = {}
        for rows in timed_rows(self.table, roles, self.settings, facts.notes):
            for series, own_rows in self._by_series(rows).items():
                times_ns = self.clock.times_ns(own_rows) if self.clock else np.zeros(len(own_rows), np.int64)
                if series not in countings:
                    is_counted = self.clock is None or self._are_counted(times_ns)
                    countings[series] = Counting(self.set_rate_hz) if is_counted and self.set_rate_hz else None
                if counting := countings[series]:
                    times_ns, rates_hz[series] = counting.times_ns(times_ns), self.set_rate_hz
                rates_hz[series] = rates_hz.get(series) or measured_rate(np.sort(times_ns))
                channels = values.names if roles.tag is None else series[-1:]
                if roles.unit is not None and (unit := tidy_unit(str(own_rows[str(roles.unit)][0]))):
                    facts.units[series[-1]] = unit
                asset = None if roles.asset is None else series[0]
                yield Samples(channels, times_ns, values.read(own_rows), rates_hz[series], asset)

    def _by_series(self, rows: pl.DataFrame) -> dict[_Series, pl.DataFrame]:
        if rows.is_empty():
            return {}
        columns = self.roles.series_columns
        return rows.partition_by(columns, as_dict=True) if columns else {(): rows}

    def _are_counted(self, times_ns: Times) -> bool:
        """Whether samples at the set rate share stamps: those of their bursts, or those of a coarse clock."""
        if not self.set_rate_hz:
            return False
        stamps_ns = np.unique(times_ns)
        sharing = len(times_ns) / len(stamps_ns)
        if sharing >= FEWEST_SAMPLES or len(stamps_ns) == 1:
            return True
        between_stamps = float(np.median(np.diff(stamps_ns))) * self.set_rate_hz / SECOND_NS
        return sharing > 1.5 and 0.5 < sharing / between_stamps < 2


def find_sample_table(table: Table, asset: str, recordings: Recordings) -> SampleTable | None:
    """The table as samples, or `None` if its rows are to be read as they are. That is found out quickly."""
    all_settings = recordings.settings
    if not any(table.sample) or all_settings.recording.waveforms == ():
        return None
    settings = all_settings.recording
    has_rates = all_settings.vibration.rate_hz or all_settings.vibration.assets
    set_rates_hz = (all_settings.vibration.for_channel(asset, name).rate_hz for name in table.names if has_rates)
    set_rate_hz = next(filter(None, set_rates_hz), None)

    clock = TableClock.find(table, settings)
    if not set_rate_hz:
        rate_hz = clock.head_rate_hz if clock else None
        is_named_and_fast = settings.waveforms and (rate_hz or 0) > 1
        if not is_named_and_fast and not is_summarised(rate_hz, asset, "", all_settings, beside_waveforms=False):
            return None
    timed = _if_fast(table, asset, clock, set_rate_hz, recordings)
    if timed is None and clock and set_rate_hz:  # its times may be of no use, such as times of day or a count
        return _if_fast(table, asset, None, set_rate_hz, recordings)
    return timed


def _if_fast(
    table: Table, asset: str, clock: TableClock | None, set_rate_hz: float | None, recordings: Recordings
) -> SampleTable | None:
    settings = recordings.settings.recording
    if clock and clock.unit:
        settings = settings.model_copy(update={"time_column": clock.column + 1, "time_unit": clock.unit})
    elif clock is None:
        settings = settings.model_copy(update={"period_s": 0.001})  # so that the want of times is no error
    try:
        separated = separate_series(
            table, asset, recordings, settings, clock.in_microseconds if clock else lambda rows: rows
        )
    except StreamAdError:
        return None  # reading it as rows will say why
    if not separated.roles.values or (separated.roles.time is None) != (clock is None):
        return None
    sample_table = SampleTable(*separated, clock, set_rate_hz, settings, recordings)
    return sample_table if sample_table.is_fast(asset) else None


def _own_rate(times_ns: Times) -> float | None:
    """Rows that share coarser stamps than milliseconds may as well be of several machines, so they have no rate."""
    steps_ns = np.diff(times_ns)
    is_coarse = (
        (steps_ns == 0).mean() > 0.25 and steps_ns.any() and np.median(steps_ns[steps_ns > 0]) > 1.1 * MILLISECOND_NS
    )
    return None if is_coarse else measured_rate(times_ns)


def _filled(cells: pl.Series) -> int:
    return int((cells != "").sum()) if cells.dtype == pl.String else cells.count()


def _start_in_preamble(table: Table) -> WrittenTime | None:
    """The time on a line above the header such as `Start time: 2026-03-14 08:00:00`."""
    for cells in table.preamble:
        text = " ".join(filter(None, cells))
        if "start" in text.lower() and (written := find_time(text)) and written.has_time_of_day:
            return written
    return None
