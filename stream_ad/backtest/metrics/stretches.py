"""Counts unbroken stretches of flagged rows, such as alarms, labelled faults and stops."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

KEPT_STRETCHES = 200


@dataclass
class Stretch:
    """Consecutive rows that are all flagged."""

    start_ms: int
    end_ms: int  # of its last row
    hit_ms: int | None = None  # of its first row that was hit
    set_back_ms: int = 0  # by how much the asset's clock went back while it lasted

    @property
    def length_ms(self) -> int:
        return self.end_ms + self.set_back_ms - self.start_ms


def stretch_bounds(flagged: NDArray[np.bool_]) -> list[tuple[int, int]]:
    """The first index of each stretch, and the index after its last."""
    edges = np.flatnonzero(np.diff(flagged, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


class StretchCounter:
    """Counts the stretches of flagged rows, and those of them in which some row was hit.

    What a hit is depends on the use: a labelled fault, for example, is hit by a row in alarm.
    """

    def __init__(self) -> None:
        self.count = 0
        self.hits = 0
        self.total_delay_ms = 0  # from the start of each stretch that was hit to its first hit
        self.longest_delay_ms = 0
        self.earliest: list[Stretch] = []  # at most `KEPT_STRETCHES`
        self.ongoing: Stretch | None = None  # the stretch that the last row was in

    def add(self, times_ms: NDArray[np.int64], flagged: NDArray[np.bool_], hit: NDArray[np.bool_]) -> None:
        """Take the next rows. A stretch may go on from those of the call before."""
        if not len(times_ms):
            return
        if self.ongoing and flagged[0]:
            self.ongoing.set_back_ms += max(0, self.ongoing.end_ms - int(times_ms[0]))
        hit_rows = np.append(np.flatnonzero(hit), len(hit))  # the last is beyond every stretch
        stretch = None
        for start, end in stretch_bounds(flagged):
            stretch = self.ongoing if start == 0 and self.ongoing else self._begin(int(times_ms[start]))
            stretch.end_ms = int(times_ms[end - 1])
            if stretch.hit_ms is None and (first_hit := hit_rows[hit_rows.searchsorted(start)]) < end:
                self._count_hit(stretch, int(times_ms[first_hit]))
        self.ongoing = stretch if flagged[-1] else None

    def _begin(self, start_ms: int) -> Stretch:
        stretch = Stretch(start_ms, end_ms=start_ms)
        self.count += 1
        if len(self.earliest) < KEPT_STRETCHES:
            self.earliest.append(stretch)
        return stretch

    def _count_hit(self, stretch: Stretch, hit_ms: int) -> None:
        stretch.hit_ms = hit_ms
        delay_ms = hit_ms + stretch.set_back_ms - stretch.start_ms
        self.hits += 1
        self.total_delay_ms += delay_ms
        self.longest_delay_ms = max(self.longest_delay_ms, delay_ms)
