"""One asset's recording as learners would see it: in the fleet's columns, in operation, and without spikes."""

import heapq
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from stream_ad.arrays import Flags, Floats, Integers
from stream_ad.monitoring.conditioning.counter_finding import find_totalisers
from stream_ad.monitoring.conditioning.instruments import Instruments
from stream_ad.monitoring.conditioning.levels import spikes
from stream_ad.monitoring.input import off_conditions
from stream_ad.monitoring.input.intake import believable
from stream_ad.recordings.track import Track
from stream_ad.settings.monitor import MonitorSettings
from stream_ad.state import parts

LEAST_ROWS = 30  # that an asset needs to be in a sample
RUN_ROWS = 64  # consecutive rows that are drawn together
CHUNK_ROWS = 4096  # that are read at a time
SURVEY_ROWS = 1000  # that show which sensors are totalisers


class SensorKinds(NamedTuple):
    """What an asset's first rows of operation show of each sensor."""

    moving: Flags  # [sensor]
    totalisers: Flags  # [sensor]


class RecordedAsset:
    """Reads one asset's track, a chunk at a time. A sensor of the fleet that the asset lacks is missing throughout."""

    def __init__(self, track: Track, sensors: tuple[str, ...], settings: MonitorSettings) -> None:
        self._track = track
        self._sensors = sensors
        self._settings = settings

    def survey(self) -> SensorKinds:
        first: Floats = np.empty((0, len(self._sensors)))
        first_ms: Integers = np.empty(0, np.int64)
        for times_ms, values in self._chunks():
            in_operation = ~np.isnan(values).all(1)
            first = np.concatenate([first, values[in_operation]])[:SURVEY_ROWS]
            first_ms = np.concatenate([first_ms, times_ms[in_operation]])[:SURVEY_ROWS]
            if len(first) == SURVEY_ROWS:
                break
        moving = np.fmax.reduce(first, initial=-np.inf) > np.fmin.reduce(first, initial=np.inf)
        return SensorKinds(moving, find_totalisers(first[None], first_ms[None])[0])

    def draw(self, totalisers: Flags, runs: int) -> Floats:
        """`[row, sensor]` of so many runs, each as likely to come from anywhere in the recording, in time order."""
        random = np.random.default_rng(0)
        with_lots = ((random.random(), place, run.copy()) for place, run in enumerate(self._runs(totalisers)))
        chosen = {place: run for _, place, run in heapq.nsmallest(runs, with_lots)}
        rows = np.concatenate([chosen[place] for place in sorted(chosen)])
        has_values = ~np.isnan(rows).all(0)
        if has_values.any() and len(rows) >= LEAST_ROWS:
            read = rows[:, has_values]
            rows[:, has_values] = np.where(spikes(read), np.nan, read)
        return rows

    def _runs(self, totalisers: Flags) -> Iterator[Floats]:
        """The rows that have values, `RUN_ROWS` at a time. The last run may be shorter, or empty."""
        left_over = np.empty((0, len(self._sensors)))
        if self._track.spool.rows >= LEAST_ROWS:
            for values in self._with_increments(totalisers):
                rows = np.concatenate([left_over, values[np.isfinite(values).any(1)]])
                *whole_runs, left_over = np.split(rows, range(RUN_ROWS, len(rows), RUN_ROWS))
                yield from whole_runs
        yield left_over

    def _with_increments(self, totalisers: Flags) -> Iterator[Floats]:
        """The values of each chunk, with totalisers as increments."""
        instruments = Instruments(len(self._sensors))
        parts.resize(instruments, 1)
        for chunk, (times_ms, values) in enumerate(self._chunks()):
            slots = np.zeros(len(values), np.int64)
            if not totalisers.any():
                yield values
            elif chunk == 0:
                yield instruments.fit(slots[:1], values[None], times_ms[None], totalisers[None])[0]
            else:
                yield np.where(totalisers, instruments.correct(slots, values, times_ms).actual, values)

    def _chunks(self) -> Iterator[tuple[Integers, Floats]]:
        """Times and values. Rows are blank while the asset is off or settling, and a repeated time is left out."""
        own_sensors = self._track.sensors
        columns = [own_sensors.index(sensor) if sensor in own_sensors else -1 for sensor in self._sensors]
        was_off = False
        last_off_ms = -np.inf
        last_ms = -np.inf
        for times_ms, read, _ in self._track.ascending_chunks(CHUNK_ROWS):
            values = np.column_stack([believable(read), np.full(len(read), np.nan)])  # column -1 is the blank one
            if self._settings.off_when:
                off = _held(off_conditions.truth(self._settings.off_when, own_sensors, values), before=was_off)
                latest_off_ms = np.maximum.accumulate(np.where(off, times_ms, last_off_ms))
                values[times_ms <= latest_off_ms + 1000 * self._settings.settle_s] = np.nan
                was_off = off[-1]
                last_off_ms = latest_off_ms[-1]
            is_new = np.diff(times_ms, prepend=last_ms) > 0
            last_ms = times_ms[-1]
            yield times_ms[is_new], np.ascontiguousarray(values[is_new][:, columns])


def _held(truth: Floats, before: bool) -> Flags:
    """Whether a condition holds on each row. Where that is unknown, it stays as it was."""
    with_first = np.append(before, truth)
    last_known = np.maximum.accumulate((with_first != off_conditions.UNKNOWN) * np.arange(len(with_first)))
    holds: Flags = with_first[last_known][1:] == 1
    return holds
