"""A bounded sample of a fleet's recordings, as learners would see them."""

import heapq
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property

import numpy as np

from stream_ad.arrays import Flags, Floats, Integers
from stream_ad.errors import StreamAdError
from stream_ad.monitoring.conditioning.instruments import Instruments, find_totalisers
from stream_ad.monitoring.conditioning.levels import spikes
from stream_ad.monitoring.input import off_conditions
from stream_ad.monitoring.input.intake import believable
from stream_ad.recordings.recordings import Recordings
from stream_ad.recordings.track import Track
from stream_ad.settings.monitor import MonitorSettings
from stream_ad.state import parts
from stream_ad.wording import counted, listed

LEAST_ASSETS, MOST_ASSETS, MOST_SENSORS = 3, 500, 100
LEAST_ROWS = 30  # of an asset
ROWS, RUN_ROWS = 64_000, 64  # in the sample, and in each of its runs of consecutive rows
CHUNK_ROWS, SURVEY_ROWS = 4096, 1000


@dataclass(frozen=True)
class Sample:
    assets: tuple[str, ...]
    sensors: tuple[str, ...]
    totalisers: tuple[str, ...]
    rows: list[Floats]  # each asset's [row, sensor] in time order, with totalisers as increments; no row is empty
    warnings: list[str] = field(default_factory=list)

    @cached_property
    def steps(self) -> Floats:
        """`[sensor]`: how coarsely it is rounded, as the least gap between the values of a typical asset."""
        steps = []
        for sensor in range(len(self.sensors)):
            columns = (rows[~np.isnan(rows[:, sensor]), sensor] for rows in self.rows)
            gaps = (np.diff(np.unique(column.astype(np.float32))) for column in columns)
            steps.append(np.median([gap.min() for gap in gaps if len(gap)] or [0]))
        return np.array(steps, np.float64)


def draw(recordings: Recordings, wanted: Sequence[str] = ()) -> Sample:
    """From the assets that match one of the name patterns `wanted`, or from all."""
    names = sorted(name for name in recordings.assets if not wanted or any(fnmatchcase(name, each) for each in wanted))
    _need_assets(names, f"the recordings have {listed(recordings.assets)}")
    warnings = []
    if len(names) > MOST_ASSETS:
        warnings.append(f"took {MOST_ASSETS} of the {len(names):,} assets, evenly spread over their names")
        names = [names[place * len(names) // MOST_ASSETS] for place in range(MOST_ASSETS)]
    tracks = [recordings.assets[name] for name in names]
    owners = Counter(sensor for track in tracks for sensor in track.sensors)
    sensors = tuple(sensor for sensor, count in owners.items() if count >= LEAST_ASSETS)
    if not sensors:
        raise StreamAdError(f"no sensor has the same name in {LEAST_ASSETS} assets; they have {listed(owners)}")
    if len(sensors) > MOST_SENSORS:
        raise StreamAdError(f"patterns can have {MOST_SENSORS} sensors, not {len(sensors):,}; --ignore leaves some out")

    streams = [_Stream(track, sensors, recordings.settings.for_asset(track.asset)) for track in tracks]
    moving, counting = np.sum([stream.survey() for stream in streams], axis=0)
    totalisers = 2 * counting > moving
    runs = ROWS // RUN_ROWS // len(streams)
    drawn = {name: stream.sample(totalisers, runs) for name, stream in zip(names, streams, strict=True)}
    if short := [name for name, rows in drawn.items() if len(rows) < LEAST_ROWS]:
        warnings.append(f"left out {listed(short)}, with fewer than {LEAST_ROWS} rows in operation")
        drawn = {name: rows for name, rows in drawn.items() if name not in short}
        _need_assets(list(drawn), warnings[-1])

    has = np.array([~np.isnan(rows).all(0) for rows in drawn.values()])
    if not (common := has.sum(0) >= LEAST_ASSETS).any():
        raise StreamAdError(f"no sensor has values in {LEAST_ASSETS} assets while they are in operation")
    kept = tuple(sensor for sensor, keep in zip(sensors, common, strict=True) if keep)
    if rare := [sensor for sensor in owners if sensor not in kept]:
        warnings.append(f"left out {listed(rare)}, which fewer than {LEAST_ASSETS} assets have")
    if odd := [name for name, own in zip(drawn, has[:, common], strict=True) if own.mean() <= 0.5]:
        warnings.append(f"half of the sensors or more are absent from {listed(odd)}; --asset picks one class of assets")
    rows = [rows[:, common][~np.isnan(rows[:, common]).all(1)] for rows in drawn.values()]
    counters = tuple(sensor for sensor, counts in zip(sensors, totalisers & common, strict=True) if counts)
    return Sample(tuple(drawn), kept, counters, rows, warnings)


def _need_assets(names: Sequence[str], context: str) -> None:
    if len(names) < LEAST_ASSETS:
        raise StreamAdError(
            f"patterns need {LEAST_ASSETS} assets or more, not {counted(len(names), 'asset')}: {context}"
        )


class _Stream:
    """One asset's rows, in the fleet's columns."""

    def __init__(self, track: Track, sensors: tuple[str, ...], settings: MonitorSettings) -> None:
        self._track, self._sensors, self._settings = track, sensors, settings

    def survey(self) -> Flags:
        """`[2, sensor]`: which sensors move in its first rows of operation, and which of them are totalisers."""
        first: Floats = np.empty((0, len(self._sensors)))
        for _, values in self._chunks():
            first = np.concatenate([first, values[~np.isnan(values).all(1)]])[:SURVEY_ROWS]
            if len(first) == SURVEY_ROWS:
                break
        moves = np.fmax.reduce(first, initial=-np.inf) > np.fmin.reduce(first, initial=np.inf)
        return np.stack([moves, find_totalisers(first[None])[0]])

    def sample(self, totalisers: Flags, runs: int) -> Floats:
        """So many runs, each as likely to come from anywhere in the recording, without their spikes."""
        random = np.random.default_rng(0)
        numbered = ((random.random(), number, run.copy()) for number, run in enumerate(self._runs(totalisers)))
        chosen = sorted(heapq.nsmallest(runs, numbered), key=lambda entry: entry[1])
        rows = np.concatenate([run for *_, run in chosen])
        if (has := ~np.isnan(rows).all(0)).any() and len(rows) >= LEAST_ROWS:
            rows[:, has] = np.where(spikes(rows[:, has]), np.nan, rows[:, has])
        return rows

    def _runs(self, totalisers: Flags) -> Iterator[Floats]:
        instruments, rest = Instruments(len(self._sensors)), np.empty((0, len(self._sensors)))
        parts.resize(instruments, 1)
        for number, (times_ms, values) in enumerate(self._chunks() if self._track.spool.rows >= LEAST_ROWS else ()):
            if totalisers.any():
                slots = np.zeros(len(values), np.int64)
                if number:
                    values = instruments.correct(slots, values, times_ms).actual
                else:
                    values = instruments.fit(slots[:1], values[None], times_ms[None], totalisers[None])[0]
            rest = np.concatenate([rest, values[np.isfinite(values).any(1)]])
            *whole, rest = np.split(rest, range(RUN_ROWS, len(rest), RUN_ROWS))
            yield from whole
        yield rest

    def _chunks(self) -> Iterator[tuple[Integers, Floats]]:
        """Rows are blank while the asset is off or settling. One at the time of the row before is left out."""
        own, settings = self._track.sensors, self._settings
        columns = [own.index(sensor) if sensor in own else -1 for sensor in self._sensors]
        was_off, off_ms, last_ms = False, -np.inf, -np.inf
        for times_ms, read, _ in self._track.chunks(CHUNK_ROWS):
            values = np.column_stack([believable(read), np.full(len(read), np.nan)])
            if settings.off_when:
                truth = np.append(was_off, off_conditions.truth(settings.off_when, own, values))
                off = truth[np.maximum.accumulate((truth != off_conditions.UNKNOWN) * np.arange(len(truth)))][1:] == 1
                since_ms = np.maximum.accumulate(np.where(off, times_ms, off_ms))
                was_off, off_ms = off[-1], since_ms[-1]
                values[times_ms <= since_ms + 1000 * settings.settle_s] = np.nan
            new, last_ms = np.diff(times_ms, prepend=last_ms) > 0, times_ms[-1]
            yield times_ms[new], np.ascontiguousarray(values[new][:, columns])
