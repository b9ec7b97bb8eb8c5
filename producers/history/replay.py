"""Plays recordings as a stream: paced, shifted in time and looped."""

import itertools
import math
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from statistics import median
from threading import Event

import numpy as np
from numpy.typing import NDArray

from producers.units import UnitStatements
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
    history_until_ms: int | None = None  # mark only the rows before this time of their own, and send those at once
    least_shift_ms: int | None = None  # with `shift_to_now`, if the rows must follow others

    @property
    def has_history(self) -> bool:
        return self.history or self.history_until_ms is not None

    @property
    def duration_s(self) -> float:
        """How long one lap takes."""
        return (self.recordings.end_ms - self._paced_from_ms) / 1000 / self.speed

    def shift_ms(self, began_ms: float) -> int:
        """What is added to the rows' times, if the replay begins at `began_ms`."""
        if not self.shift_to_now:
            return 0
        # As late as can be, with no row of the first lap dated after the moment it is sent.
        ended_ms = began_ms + self.duration_s * 1000
        shift_ms = int(min(began_ms - self._paced_from_ms, ended_ms - self.recordings.end_ms))
        return shift_ms if self.least_shift_ms is None else max(shift_ms, self.least_shift_ms)

    def play(self, stop: Event) -> Iterator[Readings]:
        """Yield rows as they fall due, until `stop`. After a hold-up it catches up, so that the pace does not drift."""
        paced_from_ms = self._paced_from_ms
        began_ms = time.time() * 1000
        shift_ms = self.shift_ms(began_ms)
        units = UnitStatements()
        # Laps run on in time, and must stay clear of what the scorer would set aside as too far in the future.
        lead_ms = self.recordings.settings.limits.future_s * 1000 / 2
        lap_ms = self.recordings.end_ms - self.recordings.start_ms + self.period_ms

        for lap in itertools.count() if self.loop else [0]:
            for readings in self.recordings.in_time_order():
                times_ms = readings.times_ms + (lap * lap_ms + shift_ms)
                elapsed_ms = times_ms - shift_ms - paced_from_ms
                is_history = (elapsed_ms < 0) | self.history
                due_ms = began_ms + np.maximum(elapsed_ms, 0) / self.speed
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
                    for history in (True, False):
                        if (chosen := newly_due & (is_history == history)).any():
                            yield units.apply(_select(readings, times_ms, chosen, history))
                    sent_ms = now_ms

    @cached_property
    def _paced_from_ms(self) -> int:
        """The time of the first row that is not before `history_until_ms`."""
        if self.history_until_ms is None:
            return self.recordings.start_ms
        for readings in self.recordings.in_time_order():
            if len(later_ms := readings.times_ms[readings.times_ms >= self.history_until_ms]):
                return int(later_ms.min())
        return self.recordings.end_ms + 1

    @cached_property
    def period_ms(self) -> int:
        """The pause between laps, or after a history: the shortest that is usual for any asset."""
        periods_ms = []
        for track in self.recordings.assets.values():
            first_times_ms = next(track.chunks(1000)).times_ms
            if steps_ms := np.diff(np.unique(first_times_ms)).tolist():
                periods_ms.append(median(steps_ms))
        return int(min(periods_ms, default=1000))


def _select(readings: Readings, times_ms: NDArray[np.int64], chosen: NDArray[np.bool_], history: bool) -> Readings:
    """The `chosen` rows, with `times_ms` in place of their own times. A window may be left with none."""
    windows = np.repeat(np.arange(len(readings.assets)), readings.counts)  # [row]
    widths = np.array([len(sensors) for sensors in readings.sensors])
    return Readings(
        assets=readings.assets,
        sensors=readings.sensors,
        counts=np.bincount(windows[chosen], minlength=len(widths)),
        times_ms=times_ms[chosen],
        values=readings.values[np.repeat(chosen, widths[windows])],
        history=np.full(len(widths), history),
        units=readings.units,
        texts=readings.texts,
    )
