"""What was wrong with one series' clock, how its rows are read in spite of that, and what its user is told."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream_ad.recordings.clocks.leaps import Cut, DisplacedRow, find_leaps
from stream_ad.recordings.clocks.overlaps import is_a_reset, set_backs_among
from stream_ad.recordings.clocks.strays import strays_among
from stream_ad.recordings.spool import LEFT_OUT, PlacedRows, Spool
from stream_ad.wording import UNITS_MS, counted, duration, instant

NAMED_SET_BACKS = 5


class WrongClocks(NamedTuple):
    """Each list is in the order of its places."""

    set_backs: Sequence[Cut] = ()
    strays: Sequence[DisplacedRow] = ()

    @property
    def are_found(self) -> bool:
        return bool(self.set_backs or self.strays)

    def pass_of(self, rows: PlacedRows) -> NDArray[np.intp]:
        """[row]: how often the clock had been set back by then, or `LEFT_OUT` for a stray."""
        by_place = np.searchsorted([cut.place for cut in self.set_backs], rows.places, side="right")
        passes = settled_passes(by_place, rows.times_ms, self.set_backs)
        passes[np.isin(rows.places, [stray.place for stray in self.strays])] = LEFT_OUT
        return passes

    def warnings(self) -> Iterator[str]:
        yield from map(_set_back_warning, self.set_backs[:NAMED_SET_BACKS])
        if others := self.set_backs[NAMED_SET_BACKS:]:
            last = instant(others[-1].from_ms)
            yield (
                f"its clock was set back {counted(len(others), 'more time')}, the last at {last}; "
                "if the rows are of several assets, set recording.asset_column"
            )
        if self.strays:
            yield stray_warning(self.strays, "row")


def find_wrong_clocks(spool: Spool, sensors: Sequence[str]) -> WrongClocks:
    """`sensors` are the columns by which rows are compared. A series whose times keep one direction is not read."""
    if spool.is_in_order:
        return WrongClocks()
    cuts, displaced = find_leaps(spool)
    return WrongClocks(list(set_backs_among(cuts, spool, sensors)), strays_among(displaced, spool, sensors))


def settled_passes(
    by_place: NDArray[np.intp], times_ms: NDArray[np.int64], set_backs: Sequence[Cut]
) -> NDArray[np.intp]:
    """[row]: its pass by its place, unless that pass never reached its time, as with backfill or files out of order."""
    passes = by_place.copy()
    for number, cut in reversed(list(enumerate(set_backs))):
        passes[(passes == number + 1) & (times_ms < cut.to_ms)] = number
    for number, cut in enumerate(set_backs):
        passes[(passes == number) & (times_ms > cut.from_ms)] = number + 1
    return passes


def stray_warning(strays: Sequence[DisplacedRow], noun: str) -> str:
    first = strays[0]
    distance = duration(abs(first.time_ms - first.beside_ms))
    direction = "ahead of" if first.time_ms > first.beside_ms else "behind"
    return (
        f"left out {counted(len(strays), noun)} with a stray time, such as {instant(first.time_ms)}, which is "
        f"{distance} {direction} the {noun}s around it at {instant(first.beside_ms)}"
    )


def _set_back_warning(cut: Cut) -> str:
    may_be_autumn = abs(cut.size_ms - UNITS_MS["h"]) <= cut.step_ms
    return (
        f"its clock was set back by {duration(cut.size_ms)}, from {instant(cut.from_ms)} to {instant(cut.to_ms)}; "
        "the rows are kept in the order in which they were logged"
        + ("" if is_a_reset(cut) else ", so those times come twice")
        + ("; if they are local times, give the time zone" if may_be_autumn else "")
    )
