"""One asset's tag values on their way into rows."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from stream_ad.readings import Readings

WINDOW_CELLS = 1 << 20  # the most values in one window that is handed out
EARLIEST_MS = -(1 << 62)
LATEST_MS = 1 << 62

# One value of one of the asset's sensors. `arrived_ms` is our clock's time when it came, or 0 if it is from a file.
TIMED_VALUE = np.dtype([("time_ms", np.int64), ("column", np.int64), ("value", np.float64), ("arrived_ms", np.int64)])


class AssetBuffer:
    """Keeps the values that wait for their row to close, and each sensor's last value, which later rows repeat."""

    def __init__(self, asset: str, period_ms: int) -> None:
        self.asset = asset
        self.sensors: tuple[str, ...] = ()
        self.units: dict[str, str] = {}  # by sensor, of those whose tags have stated one
        self.waiting = np.empty(0, TIMED_VALUE)  # [value]: those that are in no row yet
        self.superseded: Counter[int] = Counter()  # by column: values that a later one in the same period replaced
        self.set_back_ms = 0  # by how much the source's clock was followed back, until the aligner has taken note
        self.oldest_ms = LATEST_MS  # the earliest time of a waiting value
        self.newest_ms = EARLIEST_MS  # the latest time of any value
        self.closed_ms = EARLIEST_MS  # the time of the last row handed out
        self._period_ms = period_ms
        self._newest_arrived_ms: int | None = None
        self._held = np.empty(0, TIMED_VALUE)  # [sensor]: its last value
        self._max_age_ms = np.empty(0)  # [sensor]: how long its last value holds

    @property
    def has_begun(self) -> bool:
        return self.newest_ms > EARLIEST_MS

    @property
    def last_row_ms(self) -> int:
        """The time of the row that the newest value belongs to."""
        return self.newest_ms + -self.newest_ms % self._period_ms

    def add_sensor(self, sensor: str, max_age_ms: float) -> None:
        no_value = np.array((EARLIEST_MS, len(self.sensors), np.nan, 0), TIMED_VALUE)
        self._held = np.append(self._held, no_value)
        # A value always reaches the row of its own period.
        self._max_age_ms = np.append(self._max_age_ms, max(max_age_ms, self._period_ms - 1))
        self.sensors += (sensor,)

    def add_values(self, values: NDArray[np.void], clock_ms: int | None) -> None:
        """Let `values`, of the type `TIMED_VALUE`, wait for their rows. `clock_ms` is when they arrived."""
        self.waiting = np.concatenate([self.waiting, values])
        self.oldest_ms = min(self.oldest_ms, int(values["time_ms"].min()))
        newest_ms = int(values["time_ms"].max())
        if newest_ms >= self.newest_ms:
            self.newest_ms = newest_ms
            self._newest_arrived_ms = clock_ms

    def source_time_ms(self, clock_ms: int | None) -> int:
        """The present by the source's clock, which need not agree with ours: its newest time plus the silence since."""
        if clock_ms is None or self._newest_arrived_ms is None:
            return self.newest_ms
        return self.newest_ms + max(0, clock_ms - self._newest_arrived_ms)

    def close_rows(self, until_ms: int) -> Iterator[Readings]:
        """Hand out a row for each period up to `until_ms` in which some value lies."""
        values = self._pop_values(max(until_ms, self.closed_ms))
        period_ends_ms = np.unique(values["time_ms"] + -values["time_ms"] % self._period_ms)
        row_times_ms = period_ends_ms[period_ends_ms > self.closed_ms]
        if not len(row_times_ms):  # there are only late values, which the next row may hold
            self._sample_and_hold(values, np.array([self.closed_ms]))
        window_rows = max(1, WINDOW_CELLS // len(self.sensors))
        for start in range(0, len(row_times_ms), window_rows):
            window_ms = row_times_ms[start : start + window_rows]
            end = np.searchsorted(values["time_ms"], window_ms[-1], side="right")
            rows = self._sample_and_hold(values[:end], window_ms)
            values = values[end:]
            self.closed_ms = int(window_ms[-1])
            readings = Readings.of_asset(self.asset, self.sensors, window_ms, rows)
            yield replace(readings, units={0: dict(self.units)}) if self.units else readings

    def set_back(self, to_ms: int) -> Iterator[Readings]:
        """Hand out the open rows, and go on from an earlier time. The sensors' last values keep their ages."""
        if not self.has_begun or to_ms > self.newest_ms:
            return
        yield from self.close_rows(self.last_row_ms)
        step_ms = self.newest_ms - to_ms + 1
        held_ms = self._held["time_ms"]
        # A value from before the leap that is now undone is already on the clock that goes on.
        is_on_old_clock = held_ms >= to_ms
        held_ms[is_on_old_clock] -= step_ms
        self.set_back_ms += step_ms
        self.newest_ms = to_ms - 1
        self.closed_ms = EARLIEST_MS

    def _pop_values(self, until_ms: int) -> NDArray[np.void]:
        """Remove the waiting values up to `until_ms`, and return them in time order."""
        is_due = self.waiting["time_ms"] <= until_ms
        due = self.waiting[is_due]
        self.waiting = self.waiting[~is_due]
        self.oldest_ms = int(self.waiting["time_ms"].min(initial=LATEST_MS))
        return due[np.argsort(due["time_ms"], kind="stable")]

    def _sample_and_hold(self, values: NDArray[np.void], times_ms: NDArray[np.int64]) -> NDArray[np.float64]:
        """[row, sensor]: the last value at each of `times_ms`, among the held ones and `values`, in time order."""
        not_outdated = values["time_ms"] >= self._held["time_ms"][values["column"]]
        known = np.concatenate([self._held, values[not_outdated]])

        # A later value has a higher index in `known`, so the highest index in a cell is the period's last value.
        latest = np.zeros((len(times_ms), len(self.sensors)), np.intp)  # [row, sensor]: index into `known`
        rows = np.searchsorted(times_ms, known["time_ms"])
        np.maximum.at(latest, (rows, known["column"]), np.arange(len(known)))
        new_columns = known["column"][len(self._held) :]
        is_new = latest >= len(self._held)
        if len(new_columns) > np.count_nonzero(is_new):
            unused = np.bincount(new_columns, minlength=len(self.sensors)) - is_new.sum(axis=0)
            self.superseded.update({column: count for column, count in enumerate(unused.tolist()) if count})

        np.maximum.accumulate(latest, axis=0, out=latest)  # a sensor without a new value repeats the one before
        self._held = known[latest[-1]]
        is_fresh = times_ms[:, None] - known["time_ms"][latest] <= self._max_age_ms
        return np.where(is_fresh, known["value"][latest], np.nan)
