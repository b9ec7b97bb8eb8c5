"""Keeps a live asset's rows coming when the clock that stamps its values goes wrong."""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from stream_ad.aligning.asset_buffer import AssetBuffer
from stream_ad.aligning.doubted_values import MOST_VALUES, DoubtedValues
from stream_ad.readings import Readings

PATIENCE_MS = 10_000  # at least, before a changed clock is followed
LEEWAY_MS = 5000  # at least, by which a value may be ahead without doubt

LATE = "that came too late for their row; see aligner.wait_s"
AHEAD = "stamped far ahead of their asset's other values; see aligner.use_arrival_time"

LeaveOut = Callable[[str, AssetBuffer, NDArray[np.void]], None]  # told of a reason, and of an asset's values


class SourceClock:
    """Stands before one asset's buffer, and passes on the values that fit the source's clock as it has run so far.

    A value that is far ahead of both that clock and ours waits here, since its row would make all the others late. A
    late value goes on, since the next row may hold it, and a copy waits here in case the clock was set back.
    """

    def __init__(self, buffer: AssetBuffer, wait_ms: int, leave_out: LeaveOut) -> None:
        self.ahead = DoubtedValues()
        self.behind = DoubtedValues()
        self._buffer = buffer
        self._patience_ms = max(PATIENCE_MS, wait_ms)
        self._leeway_ms = max(LEEWAY_MS, wait_ms)
        self._leave_out = leave_out

    @property
    def doubted(self) -> int:
        """How many values wait here."""
        return self.ahead.count + self.behind.count

    def add(self, values: NDArray[np.void], clock_ms: int) -> None:
        """Take values that arrived at `clock_ms`, in the order of their arrival."""
        buffer = self._buffer
        source_ms = buffer.source_time_ms(clock_ms)
        times_ms = values["time_ms"]
        is_late = times_ms <= buffer.closed_ms
        is_ahead = times_ms > max(source_ms, clock_ms) + self._leeway_ms
        if not buffer.has_begun or not (self.doubted or is_late.any() or is_ahead.any()):
            buffer.add_values(values, clock_ms)
            return

        # A value that fits speaks against all doubted ones that came before it.
        fitting = np.flatnonzero(~is_late & ~is_ahead)
        is_refuted = np.arange(len(values)) < fitting.max(initial=0)
        # But where an asset's tags have two clocks, the one that agrees with ours is right.
        is_on_our_clock = (np.abs(times_ms - clock_ms) <= self._leeway_ms) & (source_ms > clock_ms + self._patience_ms)
        stays_behind = is_late & (~is_refuted | is_on_our_clock)
        if len(fitting):
            self._give_up(self.ahead, AHEAD)
            if not self._behind_is_on_our_clock(source_ms - clock_ms):
                self._give_up(self.behind, LATE)
        self._leave_out(AHEAD, buffer, values[is_ahead & is_refuted])
        self._leave_out(LATE, buffer, values[is_late & ~stays_behind])
        self.ahead.add(values[is_ahead & ~is_refuted])
        self.behind.add(values[stays_behind])
        if not is_ahead.all():
            buffer.add_values(values[~is_ahead], clock_ms)

    def follow(self, clock_ms: int | None) -> Iterator[Readings]:
        """Go on by the doubted values, if nothing has spoken against them for long enough or `clock_ms` is `None`.

        Yields the rows that were still open when the clock was set back.
        """
        is_final = clock_ms is None
        if self.behind.count and (clock_ms is None or self.behind.have_stood(self._patience_ms, clock_ms)):
            waited_ms = int(self.behind.values["arrived_ms"][-1]) - self.behind.since_ms
            is_full = self.behind.count > MOST_VALUES
            if (waited_ms >= self._patience_ms or is_full) and self.behind.show_a_running_clock():
                yield from self._go_back()
            elif is_final or is_full:
                self._give_up(self.behind, LATE)
        if self.ahead.count and (clock_ms is None or self.ahead.have_stood(self._patience_ms, clock_ms)):
            self._accept(self.ahead)

    def _go_back(self) -> Iterator[Readings]:
        self._give_up(self.ahead, AHEAD)
        yield from self._buffer.set_back(int(self.behind.values["time_ms"].min()))
        self._accept(self.behind)

    def _accept(self, doubted: DoubtedValues) -> None:
        values = doubted.values
        doubted.clear()
        self._buffer.add_values(values, int(values["arrived_ms"][values["time_ms"].argmax()]))

    def _behind_is_on_our_clock(self, source_lead_ms: int) -> bool:
        if not self.behind.count or source_lead_ms <= self._patience_ms:
            return False
        first = self.behind.values[0]
        return bool(abs(first["time_ms"] - first["arrived_ms"]) <= self._leeway_ms)

    def _give_up(self, doubted: DoubtedValues, reason: str) -> None:
        if doubted.count:
            self._leave_out(reason, self._buffer, doubted.values)
            doubted.clear()
