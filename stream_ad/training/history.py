"""An asset's history as a model would get it. Only the times are held in memory; values are read when asked for."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from stream_ad.arrays import Flags, Floats, Integers
from stream_ad.monitoring.fleet import Fleet
from stream_ad.monitoring.input.intake import take_in
from stream_ad.monitoring.models.cards import HistoryStretch
from stream_ad.readings import Readings
from stream_ad.recordings.track import Track
from stream_ad.results import Status
from stream_ad.settings import Settings

CHUNK_VALUES = 1_000_000
PARTED_BY = 0.02  # of the whole history: a shorter gap in the rows does not part two periods


class HistoryRows(NamedTuple):
    """Some rows of a history."""

    times_ms: Integers  # [row]
    values: Floats  # [row, sensor]


class RunningHistory:
    """The rows in which the machine ran and had values, numbered from 0. Readings that are not valid are missing."""

    def __init__(self, track: Track, settings: Settings) -> None:
        self.asset = track.asset
        self.sensors = track.sensors
        self.recorded_rows = track.spool.rows
        self._track = track
        self._settings = settings.model_copy(update={"device": "cpu"})
        self.times_ms: Integers = np.concatenate([chunk.times_ms for chunk in self._chunks()])

    def __len__(self) -> int:
        return len(self.times_ms)

    def read(self, rows: Integers) -> HistoryRows:
        """The rows with these numbers, which must ascend."""
        values = np.empty((len(rows), len(self.sensors)))
        first = 0
        for chunk in self._chunks():
            start, end = np.searchsorted(rows, (first, first + len(chunk.times_ms)))
            values[start:end] = chunk.values[rows[start:end] - first]
            first += len(chunk.times_ms)
            if end == len(rows):
                break
        return HistoryRows(self.times_ms[rows], values)

    def read_each(self, bounds: Integers) -> Iterator[Floats]:
        """The `[row, sensor]` between each two of these ascending numbers, of which the first must be 0."""
        chunks = self._chunks()
        ahead = np.empty((0, len(self.sensors)))
        for count in np.diff(bounds).tolist():
            while len(ahead) < count:
                ahead = np.concatenate([ahead, next(chunks).values])
            yield ahead[:count]
            ahead = ahead[count:]

    def between(self, start_ms: int, end_ms: int) -> Flags:
        """`[row]`: those from one time to another, both included."""
        within: Flags = (self.times_ms >= start_ms) & (self.times_ms <= end_ms)
        return within

    def second_passes(self) -> Flags:
        """`[row]`: those that go over times again, after the logger's clock was set back."""
        latest_before_ms = np.maximum.accumulate(self.times_ms)[:-1]
        return np.concatenate([np.zeros(min(1, len(self)), bool), self.times_ms[1:] <= latest_before_ms])

    def stretch(self, rows: Integers, why: str = "") -> HistoryStretch:
        """From the earliest of some rows to the latest."""
        times_ms = self.times_ms[rows]
        return HistoryStretch(start_ms=int(times_ms.min()), end_ms=int(times_ms.max()), rows=len(rows), why=why)

    def periods(self, kept: Flags) -> list[HistoryStretch]:
        """The kept rows, parted where any is left out and at long gaps."""
        rows = np.flatnonzero(kept)
        longest_gap_ms = PARTED_BY * (self.times_ms[-1] - self.times_ms[0])
        gaps_ms = np.diff(self.times_ms[rows])
        parted = (np.diff(rows) > 1) | (gaps_ms > max(longest_gap_ms, 10 * np.median(gaps_ms)))
        return [self.stretch(run) for run in np.split(rows, np.flatnonzero(parted) + 1)]

    def _chunks(self) -> Iterator[HistoryRows]:
        """Take the recording through the same stages as live readings, up to where a model would get them."""
        fleet = Fleet(self._settings)
        last_ms = self._track.spool.start_ms
        for chunk in self._track.chunks(max(CHUNK_VALUES // len(self.sensors), 1)):
            if chunk.times_ms[0] < last_ms:  # the clock was set back, which screening would take for late rows
                fleet = Fleet(self._settings)
            last_ms = chunk.times_ms[-1]
            readings = Readings.of_asset(self.asset, self.sensors, chunk.times_ms, chunk.values)
            [as_sent], _ = take_in(fleet.assets, readings)
            batch = fleet.described.only_valid(fleet.assets, as_sent)
            heard = fleet.screening.screen(batch, fleet.alarms.ignored_sensors(fleet.assets, batch)).heard
            selected, _ = fleet.stops.withhold(fleet.assets, batch, heard)
            rows = selected.rows[selected.status[selected.rows] == Status.warming_up]
            yield HistoryRows(batch.times_ms[rows], selected.values[rows, : len(self.sensors)])
