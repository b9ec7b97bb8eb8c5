"""What the clocks on a plant's wall show, and whether that is a holiday or a shutdown."""

import zlib
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from functools import lru_cache

import numpy as np

from stream_ad.arrays import Flags, Integers
from stream_ad.settings.monitor import MonitorSettings
from stream_ad.settings.plant_days import parse_stretch
from stream_ad.state.parts import Part, unsaved
from stream_ad.zones.names import zone_named

QUARTER_HOUR_S = 900  # clocks change only on one
LATEST_S = 250_000_000_000  # that Python has a date for
_MILLISECOND = timedelta(milliseconds=1)


class PlantClock:
    """One time zone with its listed days. A local time is in milliseconds since 1970 began on that zone's clocks."""

    def __init__(self, zone: str, holidays: Sequence[str], shutdowns: Sequence[str]) -> None:
        self.zone = zone
        self.zone_digest = zlib.crc32(zone.encode())
        self._holidays = _edges_ms(holidays)
        self._shutdowns = _edges_ms(shutdowns)

    def local_ms(self, times_ms: Integers) -> Integers:
        if self.zone == "UTC":
            return times_ms
        quarters, places = np.unique(times_ms // (1000 * QUARTER_HOUR_S), return_inverse=True)
        zone = zone_named(self.zone)
        seconds = np.clip(quarters * QUARTER_HOUR_S, 0, LATEST_S).tolist()
        offsets = [datetime.fromtimestamp(second, zone).utcoffset() or timedelta() for second in seconds]
        local_ms: Integers = times_ms + np.array([offset // _MILLISECOND for offset in offsets], np.int64)[places]
        return local_ms

    def is_holiday(self, local_ms: Integers) -> Flags:
        return _within(self._holidays, local_ms)

    def is_shut_down(self, local_ms: Integers) -> Flags:
        return _within(self._shutdowns, local_ms)


class PlantClocks(Part):
    """The clock of each slot. Most fleets have one or two, so rows are taken a clock at a time."""

    numbers: Integers = unsaved(np.int64)  # 0 for UTC without listed days, which needs no work

    def __init__(self) -> None:
        super().__init__()
        self._clocks = [PlantClock("UTC", (), ())]
        self._numbers: dict[tuple[str, tuple[str, ...], tuple[str, ...]], int] = {("UTC", (), ()): 0}

    def configure(self, slot: int, settings: MonitorSettings) -> None:
        key = settings.timezone or "UTC", settings.holidays, settings.shutdowns
        if key not in self._numbers:
            self._numbers[key] = len(self._clocks)
            self._clocks.append(PlantClock(*key))
        self.numbers[slot] = self._numbers[key]

    def of(self, slot: int) -> PlantClock:
        return self._clocks[int(self.numbers[slot])]

    def read(self, slots: Integers, times_ms: Integers) -> tuple[Integers, Flags]:
        """Each row's local time, and whether it is on a holiday."""
        local_ms = times_ms.copy()
        holiday = np.zeros(len(slots), bool)
        for clock, rows in self._by_clock(slots):
            local_ms[rows] = clock.local_ms(times_ms[rows])
            holiday[rows] = clock.is_holiday(local_ms[rows])
        return local_ms, holiday

    def shut_down(self, slots: Integers, times_ms: Integers) -> Flags:
        """The rows that fall in a shutdown."""
        found = np.zeros(len(slots), bool)
        for clock, rows in self._by_clock(slots):
            found[rows] = clock.is_shut_down(clock.local_ms(times_ms[rows]))
        return found

    def _by_clock(self, slots: Integers) -> Iterator[tuple[PlantClock, Flags]]:
        if len(self._clocks) == 1:
            return
        numbers = self.numbers[slots]
        for number in np.unique(numbers[numbers > 0]).tolist():
            yield self._clocks[number], numbers == number


@lru_cache(maxsize=256)
def _edges_ms(texts: Sequence[str]) -> Integers:
    """`[2, stretch]`: the local times at which some stretches start, and those at which they end, each in order."""
    stretches = np.array([parse_stretch(text) for text in texts], "datetime64[ms]").reshape(-1, 2)
    return np.sort(stretches.astype(np.int64).T, axis=1)


def _within(edges_ms: Integers, local_ms: Integers) -> Flags:
    """Where more stretches have started than ended. They may overlap."""
    starts_ms, ends_ms = edges_ms
    within: Flags = starts_ms.searchsorted(local_ms, "right") > ends_ms.searchsorted(local_ms, "right")
    return within
