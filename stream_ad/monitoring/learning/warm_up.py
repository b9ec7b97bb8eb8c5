"""The rows that an asset gathers for a model."""

from dataclasses import dataclass, field

import numpy as np

from stream_ad.arrays import Flags, Floats, Integers
from stream_ad.learners.fleet.membership import FIRST_ROWS
from stream_ad.monitoring.assets import FleetPart
from stream_ad.monitoring.learning.quarantine import MARGIN
from stream_ad.settings.monitor import FEWEST_WARMUP_ROWS, MOST_WARMUP_ROWS, MonitorSettings
from stream_ad.state.slots import SlotMap

LEAST_SHARE = 0.1  # of the rows that would fill a duration: with fewer, as after a long stop, the warm-up goes on


@dataclass
class WarmUp:
    """Rows gathered for a first model, or for a new one while the old one goes on watching."""

    required: bool = True  # false if the only reason for a new model is a sensor that may show too little of itself
    rows: int = 0  # the arrays have room for more
    times_ms: Integers = field(default_factory=lambda: np.zeros(0, np.int64))
    values: Floats = field(default_factory=lambda: np.zeros((0, 0)))  # [row, sensor], of all that the asset reports
    left_out: int = 0  # rows that the watching model had in alarm
    calm_rows: int = 0  # since the last of those

    def add(self, times_ms: Integers, values: Floats) -> None:
        """Append rows. They may have more sensors than those before them."""
        end = self.rows + len(times_ms)
        capacity, sensors = self.values.shape
        if end > capacity or values.shape[1] > sensors:
            self._make_room(max(end, 3 * self.rows // 2), values.shape[1])
        self.times_ms[self.rows : end] = times_ms
        self.values[self.rows : end] = values
        self.rows = end

    def add_calm(self, times_ms: Integers, values: Floats, in_alarm: Flags) -> Integers:
        """Append the rows that are not in alarm, and return how many it has after each.

        An alarm takes its lead-up with it, but never more than half the calm before it, so a restless asset gets on.
        """
        counts = np.empty(len(times_ms), np.int64)
        for run in np.split(np.arange(len(times_ms)), np.flatnonzero(np.diff(in_alarm)) + 1):
            if in_alarm[run[0]]:
                self.rows -= min(self.calm_rows // 2, MARGIN)
                self.calm_rows = 0
                self.left_out += len(run)
                counts[run] = self.rows
            else:
                counts[run] = self.rows + np.arange(1, len(run) + 1)
                self.add(times_ms[run], values[run])
                self.calm_rows += len(run)
        return counts

    def rows_to_next_model(self, settings: MonitorSettings, coming_ms: Integers) -> int:
        """How many of the coming rows it can take before it may borrow a model from its fleet, or fit its own."""
        if settings.patterns and self.rows < FIRST_ROWS:
            return FIRST_ROWS - self.rows
        if (end_ms := self._end_ms(settings)) is None:
            return self.rows_to_fit(settings)
        until_the_end = min(int(np.searchsorted(coming_ms, end_ms)) + 1, len(coming_ms))
        return max(min(until_the_end, MOST_WARMUP_ROWS - self.rows), 1)

    def rows_to_fit(self, settings: MonitorSettings) -> int:
        """How many more rows it needs for a model of its own. For a duration it is an estimate."""
        if isinstance(settings.warmup, int):
            return max(settings.warmup - self.rows, 1)
        if (end_ms := self._end_ms(settings)) is None:
            return FEWEST_WARMUP_ROWS - self.rows
        until_the_end = int((end_ms - self.times_ms[self.rows - 1]) / self._latest_period_ms())
        return max(min(until_the_end, MOST_WARMUP_ROWS - self.rows), 1)

    def is_complete(self, settings: MonitorSettings) -> bool:
        if isinstance(settings.warmup, int):
            return self.rows >= settings.warmup
        end_ms = self._end_ms(settings)
        if end_ms is None or self.times_ms[self.rows - 1] < end_ms:
            return self.rows >= MOST_WARMUP_ROWS
        return self.rows >= LEAST_SHARE * settings.warmup_rows(self._latest_period_ms())

    def progress(self, settings: MonitorSettings, counts: Integers, times_ms: Integers) -> Floats:
        """How far it was, from 0 to 1, after each of its latest rows. `counts` is how many it had by then."""
        if (duration_ms := settings.warmup_ms) is None:
            return np.minimum(counts / int(settings.warmup), 1)
        began_ms = self.times_ms[0] if self.rows else times_ms[0]
        share: Floats = ((times_ms - began_ms) / duration_ms).clip(0, 1)
        return share

    def nominal_rows(self, settings: MonitorSettings) -> int:
        """How many rows it would end with, if none were missing."""
        if isinstance(settings.warmup, int):
            return settings.warmup
        return settings.warmup_rows(_period_ms(self.times_ms[: self.rows]))

    def _make_room(self, rows: int, sensors: int) -> None:
        """The room is left unwritten, so that it takes no memory until rows come."""
        kept = self.values[: self.rows]
        self.times_ms = np.pad(self.times_ms[: self.rows], (0, rows - self.rows))
        self.values = np.empty((rows, sensors))
        self.values[: self.rows, : kept.shape[1]] = kept
        self.values[: self.rows, kept.shape[1] :] = np.nan

    def _end_ms(self, settings: MonitorSettings) -> int | None:
        """From when a row is the last of a duration. None for a number of rows, and until it has the fewest rows."""
        if (duration_ms := settings.warmup_ms) is None or self.rows < FEWEST_WARMUP_ROWS:
            return None
        return int(self.times_ms[0] + duration_ms - 1.5 * _period_ms(self.times_ms[:FEWEST_WARMUP_ROWS]))

    def _latest_period_ms(self) -> float:
        return _period_ms(self.times_ms[self.rows - FEWEST_WARMUP_ROWS : self.rows])

    def reporting(self) -> Integers:
        """The columns with enough values to be learnt: one row in twenty, or as many as any has."""
        counts = (~np.isnan(self.values[: self.rows])).sum(0)
        return np.flatnonzero(counts >= min(max(self.rows // 20, 10), counts.max()))


def _period_ms(times_ms: Integers) -> float:
    """Where times jitter it has two digits, so that like assets agree on it."""
    steps_ms = np.diff(times_ms)
    period_ms = max(float(np.median(steps_ms)), 1)
    is_regular = 2 * (steps_ms == period_ms).sum() > len(steps_ms)
    return period_ms if is_regular else float(f"{period_ms:.2g}")


class WarmUps(SlotMap[WarmUp], FleetPart):
    """The warm-up of each asset that has one, by its id."""

    def admit(self, asset_id: int, name: str, settings: MonitorSettings) -> None:
        self[asset_id] = WarmUp()
