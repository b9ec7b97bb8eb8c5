"""One asset's rows of the recordings."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from stream_ad.readings import Readings
from stream_ad.recordings.clocks.findings import WrongClocks, find_wrong_clocks
from stream_ad.recordings.spool import Chunk, Spool
from stream_ad.recordings.survey import Survey
from stream_ad.recordings.table import BATCH_CELLS
from stream_ad.texts import Texts, joined_texts

LABEL = ""  # the labels' column in a spool; no sensor has this name


class Track:
    """An asset's rows, which can be read in time order as often as needed.

    With `spread_repeated_times`, rows that share a time are given times of their own.
    """

    def __init__(self, asset: str, spool: Spool, spread_repeated_times: bool) -> None:
        self.asset = asset
        self.spool = spool
        self.stated_units: dict[str, str] = {}  # by column: the first that a source stated
        self.other_units: dict[str, str] = {}  # by column: one that differs from the first
        self.wrong_clocks = WrongClocks()
        self.states: Mapping[str, Texts] = {}  # by sensor: what the codes among its values stand for
        self._spread_repeated_times = spread_repeated_times

    @property
    def sensors(self) -> tuple[str, ...]:
        """The sensors that have a value in some row."""
        return tuple(name for name in self.spool.columns if name != LABEL and name in self.spool.filled)

    @property
    def units(self) -> dict[str, str]:
        """By sensor: the unit that the recordings state for it, unless they state several."""
        agreed = self.stated_units.keys() - self.other_units.keys()
        return {sensor: self.stated_units[sensor] for sensor in self.sensors if sensor in agreed}

    @property
    def labelled(self) -> bool:
        return LABEL in self.spool.filled

    @cached_property
    def survey(self) -> Survey:
        return Survey(self.spool, self.sensors, self._spread_repeated_times)

    @cached_property
    def ascending_rows(self) -> int:
        """How many rows `ascending_chunks` gives."""
        if self.spool.passes == 1:
            return self.spool.rows
        return sum(len(chunk.times_ms) for chunk in self.ascending_chunks(BATCH_CELLS // len(self.sensors)))

    def follow_clock(self) -> None:
        """Once all rows are added: drop those with stray times, and part the passes of a clock that was set back."""
        self.wrong_clocks = find_wrong_clocks(self.spool, self.sensors)
        if self.wrong_clocks.are_found:
            self.spool.part((), self.wrong_clocks.pass_of)

    def ascending_chunks(self, rows: int) -> Iterator[Chunk]:
        """As `chunks`, for those who need time never to go back: of hours that came twice, only the first pass."""
        latest_ms = None
        for chunk in self.chunks(rows):
            first_new = 0 if latest_ms is None else int(np.searchsorted(chunk.times_ms, latest_ms))
            if first_new < len(chunk.times_ms):
                latest_ms = chunk.times_ms[-1]
                yield chunk.select(slice(first_new, None))

    def chunks(self, rows: int) -> Iterator[Chunk]:
        """All rows in time order, at most `rows` at a time, with a column for each of `sensors`.

        Where the logger's clock was set back, a chunk begins earlier than the one before it ended.
        """
        sensors = self.sensors
        columns = (*sensors, LABEL) if self.labelled else sensors
        for stored in self.spool.read(columns, rows):
            times_ms = self._spread(stored.times_ms) if self._spread_repeated_times else stored.times_ms
            pieces = math.ceil(len(times_ms) / rows)
            for own_ms, values in zip(
                np.array_split(times_ms, pieces), np.array_split(stored.values, pieces), strict=True
            ):
                yield Chunk(own_ms, values[:, : len(sensors)], labels=values[:, -1] if self.labelled else None)

    def _spread(self, times_ms: NDArray[np.int64]) -> NDArray[np.int64]:
        """Space the rows that share a time evenly over one step of the recorder's clock."""
        first_with_time = np.searchsorted(times_ms, times_ms)
        rows_with_time = np.searchsorted(times_ms, times_ms, side="right") - first_with_time
        rank = np.arange(len(times_ms)) - first_with_time
        delays_ms: NDArray[np.int64] = rank * self.spool.resolution_ms // rows_with_time
        return times_ms + delays_ms


class TrackCursor:
    """Reads through a track with a look ahead, so that the caller can choose by their times how many rows to take."""

    def __init__(self, track: Track, chunk_rows: int) -> None:
        self.asset = track.asset
        self.sensors = track.sensors
        self._texts = joined_texts(list(track.states.values()))
        self._unstated_units = track.units
        self._taken_until_ms: int | None = None
        self._chunks = track.chunks(chunk_rows)
        self.ahead = next(self._chunks, None)  # the next rows, or `None` at the end

    @property
    def set_back_ms(self) -> int:
        """How much earlier the next row is than the last one taken. It is 0 unless the clock was set back here."""
        if self.ahead is None or self._taken_until_ms is None:
            return 0
        return max(0, self._taken_until_ms - int(self.ahead.times_ms[0]))

    def take(self, rows: int) -> Chunk:
        """The first `rows` of those `ahead`, which the cursor then moves past."""
        assert self.ahead is not None
        taken = self.ahead.select(slice(rows))
        self._taken_until_ms = int(taken.times_ms[-1])
        if rows < len(self.ahead.times_ms):
            self.ahead = self.ahead.select(slice(rows, None))
        else:
            self.ahead = next(self._chunks, None)
        return taken

    def as_window(self, chunk: Chunk) -> Readings:
        """Rows that were taken, as the Monitor wants them. The first window states the sensors' units."""
        window = Readings.of_asset(self.asset, self.sensors, chunk.times_ms, chunk.values)
        if self._texts:
            window = replace(window, texts=self._texts)
        if self._unstated_units:
            window = replace(window, units={0: self._unstated_units})
            self._unstated_units = {}
        return window
