"""Reads a table whose cells hold arrays of samples, so that each row is a burst or a packet."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from stream_ad.errors import StreamAdError
from stream_ad.recordings.layouts.roles import ColumnRoles, find_roles
from stream_ad.recordings.layouts.timed_rows import timed_rows
from stream_ad.recordings.recordings import Recordings
from stream_ad.recordings.table import LINE, Table
from stream_ad.recordings.times.numeric import as_floats, typical_number
from stream_ad.recordings.units import units_in_headings
from stream_ad.recordings.waveforms.samples import MILLISECOND_NS, SampleFacts, Samples, evenly_spaced
from stream_ad.recordings.waveforms.table_values import TableValues
from stream_ad.vibration.blocks import FEWEST_SAMPLES
from stream_ad.wording import listed

RATE_NAMES = (
    *(f"{name}{unit}" for name in ("sample rate", "sampling rate", "sampling frequency", "fs") for unit in ("", " hz")),
    *("rate hz", "odr", "sps"),
)
_FLAT_ARRAY = re.compile(r"\[\s*'?[-+]?[\d.]")


@dataclass
class ArrayTable:
    """A row's time is that of its arrays' first samples."""

    table: Table
    roles: ColumnRoles
    arrays: list[int]  # columns
    rate_column: int | None
    recordings: Recordings

    def read(self, facts: SampleFacts) -> Iterator[Samples]:
        table, roles, settings = self.table, self.roles, self.recordings.settings.recording
        self.recordings.names_seen.update(table.names)
        facts.units |= units_in_headings(table.names) | {table.names[at]: unit for at, unit in table.units.items()}
        facts.waveforms = [table.names[column] for column in self.arrays]
        others = [column for column in roles.values if column not in (*self.arrays, self.rate_column)]
        values = TableValues(table, roles, others, self.recordings)
        for batch in timed_rows(table, roles, settings, facts.notes):
            by_asset = batch.partition_by(roles.series_columns) if roles.asset is not None else [batch]
            for rows in filter(len, by_asset):
                asset = None if roles.asset is None else rows[str(roles.asset)][0]
                rows = rows.sort("time_ms", maintain_order=True)
                for column in self.arrays:
                    yield from self._bursts(rows, column, asset, facts)
                if values.names:
                    yield Samples(
                        values.names, rows["time_ms"].to_numpy() * MILLISECOND_NS, values.read(rows), None, asset
                    )
        facts.notes.facts["format"] = f"{table.description}, with arrays in {listed(facts.waveforms)}"
        facts.notes.facts["time"] = f"{roles.time.description if roles.time else 'none'}, for each array's first sample"
        facts.notes.warnings += values.warnings()

    def _bursts(self, rows: pl.DataFrame, column: int, asset: str | None, facts: SampleFacts) -> Iterator[Samples]:
        name = self.table.names[column]
        set_hz = self.recordings.settings.vibration.for_channel(asset or facts.asset, name).rate_hz
        stated_hz = [None] * len(rows) if self.rate_column is None else as_floats(rows[str(self.rate_column)])
        for line, time_ms, cell, own_hz in zip(rows[LINE], rows["time_ms"], rows[str(column)], stated_hz, strict=True):
            if not cell or cell == "[]":
                continue
            rate_hz = own_hz or set_hz
            if not rate_hz or not rate_hz > 0:
                raise StreamAdError(f"line {line} states no rate for {name!r}; set vibration.rate_hz")
            values = _numbers(cell)
            times_ns = evenly_spaced(time_ms * MILLISECOND_NS, 0, len(values), rate_hz)
            yield Samples((name,), times_ns, values, rate_hz, asset)


def find_array_table(table: Table, asset: str, recordings: Recordings) -> ArrayTable | None:
    """The table, if it has long arrays and their rate is known.

    If that is not, its other columns are read as rows, with a warning; with no others, it raises `StreamAdError`.
    """
    settings = recordings.settings
    arrays = [column for column, cells in enumerate(table.sample) if cells and _is_long_array(cells[0])]
    arrays = [column for column in arrays if not recordings.ignores(table.names[column])]
    if not arrays or settings.recording.waveforms == ():
        return None
    roles = find_roles(table, recordings.keeping_labels(settings.recording))
    if roles.tag is not None:
        return None
    rate_column = table.find(*RATE_NAMES)
    names = [table.names[column] for column in arrays]
    if rate_column is not None or settings.vibration.assets or settings.vibration.for_channel(asset).rate_hz:
        return ArrayTable(table, roles, arrays, rate_column, recordings)
    problem = f"the arrays in {listed(names)} have no rate; add a column 'sample_rate', or set vibration.rate_hz"
    if all(typical_number(table.sample[column]) is None for column in roles.values):
        raise StreamAdError(problem)
    table.warnings.add(problem)
    return None


def _is_long_array(cell: str) -> bool:
    return bool(_FLAT_ARRAY.match(cell)) and cell.count(",") >= FEWEST_SAMPLES - 1


def _numbers(cell: str) -> NDArray[np.float64]:
    """[sample, 1]. What is no number, such as `null`, is missing."""
    texts = pl.Series(cell.strip("[] ").split(",")).str.strip_chars(" '\"")
    return texts.cast(pl.Float64, strict=False).to_numpy(writable=True).reshape(-1, 1)
