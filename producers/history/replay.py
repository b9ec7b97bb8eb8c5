"""Plays recordings as a stream: paced, shifted in time and looped."""

import itertools
import math
import time
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import median
from threading import Event

import numpy as np
from numpy.typing import NDArray

from stream_ad.readings import Readings
from stream_ad.recordings.recordings import Recordings

STEP_S = 0.05  # rows that fall due within it travel together


@dataclass(frozen=True)
class Replay:
    """Recordings, and the options of `stream-ad replay` by which they are played."""

    recordings: Recordings
    speed: float = 1.0  # infinite for no pauses
    shift_to_now: bool = False
    loop: bool = False
    history: bool = False  # mark the rows to be learnt from without announcing alarms

    @property
    def duration_s(self) -> float:
        """How long one lap takes."""
        return (self.recordings.end_ms - self.recordings.start_ms) / 1000 / self.speed

    def play(self, stop: Event) -> Iterator[Readings]:
        """Yield rows as they fall due, until `stop`. After a hold-up it catches up, so that the pace does not drift."""
        start_ms = self.recordings.start_ms
        end_ms = self.recordings.end_ms
        began_ms = time.time() * 1000
        shift_ms = 0
        if self.shift_to_now:  # as late as can be, with no row of the first lap dated after the moment it is sent
            shift_ms = int(min(began_ms - start_ms, began_ms + self.duration_s * 1000 - end_ms))
        # Laps run on in time, and must stay clear of what the scorer would set aside as too far in the future.
        lead_ms = self.recordings.settings.limits.future_s * 1000 / 2
        lap_ms = end_ms - start_ms + self._period_ms()

        for lap in itertools.count() if self.loop else [0]:
            for readings in self.recordings.in_time_order():
                times_ms = readings.times_ms + (lap * lap_ms + shift_ms)
                due_ms = began_ms + (times_ms - shift_ms - start_ms) / self.speed
                if lap:
                    due_ms = np.maximum(due_ms, times_ms - lead_ms)
                sent_ms = -math.inf
                last_ms = due_ms.max()
                while sent_ms < last_ms:
                    next_ms = max(due_ms[due_ms > sent_ms].min(), sent_ms + STEP_S * 1000)
                    if stop.wait(max(0, next_ms / 1000 - time.time())):
                        return
                    now_ms = max(next_ms, time.time() * 1000)
                    newly_due = (due_ms > sent_ms) & (due_ms <= now_ms)
                    yield self._select(readings, times_ms, newly_due)
                    sent_ms = now_ms

    def _period_ms(self) -> int:
        """The pause between laps: the shortest that is usual for any asset."""
        periods_ms = []
        for track in self.recordings.assets.values():
            first_times_ms = next(track.chunks(1000)).times_ms
            if steps_ms := np.diff(np.unique(first_times_ms)).tolist():
                periods_ms.append(median(steps_ms))
        return int(min(periods_ms, default=1000))

    def _select(self, readings: Readings, times_ms: NDArray[np.int64], chosen: NDArray[np.bool_]) -> Readings:
        """The `chosen` rows, with `times_ms` in place of their own times. A window may be left with none."""
        windows = np.repeat(np.arange(len(readings.assets)), readings.counts)  # [row]
        widths = np.array([len(sensors) for sensors in readings.sensors])
        return Readings(
            assets=readings.assets,
            sensors=readings.sensors,
            counts=np.bincount(windows[chosen], minlength=len(widths)),
            times_ms=times_ms[chosen],
            values=readings.values[np.repeat(chosen, widths[windows])],
            history=np.full(len(widths), self.history),
        )
