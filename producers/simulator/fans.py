"""A cooling tower's fans over months: one wears slowly, and the others have a few sudden faults."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from producers.simulator.randomness import AssetRandom, Rows, Signal
from stream_ad.readings import Readings

ASSETS = ("fan-1", "fan-2", "fan-3", "fan-4")
# Each sensor's standard deviation, in its unit.
NOISE = {
    "air_temp_c": 0.15,
    "speed_rpm": 2.0,
    "air_flow_m3_s": 0.5,
    "power_kw": 0.25,
    "vibration_mm_s": 0.05,
    "bearing_temp_c": 0.3,
}
PERIOD_MS = 3_600_000
DAY_ROWS = 24
PAST_ROWS = 150 * DAY_ROWS  # those up to the present

WEARING_ASSET = "fan-3"
WEAR_START_ROW = 70 * DAY_ROWS
WEAR_ROWS = 200 * DAY_ROWS  # until the bearing is worn out


@dataclass(frozen=True)
class FanFault:
    """A sudden fault, which lasts over the rows from `start` to just before `stop`."""

    asset: str
    name: Literal["slipping belt", "washing"]
    start: int
    stop: int


EARLIER_SLIP = FanFault("fan-2", "slipping belt", 108 * DAY_ROWS, 109 * DAY_ROWS + 6)
WASHING = FanFault("fan-1", "washing", 131 * DAY_ROWS, 131 * DAY_ROWS + 9)  # water on the blades shakes it for a while
PRESENT_SLIP = FanFault("fan-4", "slipping belt", PAST_ROWS - 14, PAST_ROWS + 2 * DAY_ROWS)
FAULTS = (EARLIER_SLIP, WASHING, PRESENT_SLIP)


@dataclass(frozen=True)
class Fans:
    """Four belt-driven fans that report once an hour. A value depends only on its row."""

    start_ms: int
    seed: int = 0

    @classmethod
    def up_to(cls, present_ms: int) -> "Fans":
        """Fans whose past ends with the last full hour before a time."""
        return cls(start_ms=(present_ms // PERIOD_MS - PAST_ROWS + 1) * PERIOD_MS)

    def time_ms(self, row: int) -> int:
        return self.start_ms + row * PERIOD_MS

    def rows_due(self, time_ms: int) -> int:
        """How many rows there are up to a time."""
        return (time_ms - self.start_ms) // PERIOD_MS + 1

    def values(self, start: int, stop: int) -> NDArray[np.float64]:
        """[asset, row, sensor] for the rows from `start` to just before `stop`."""
        rows = np.arange(start, stop)[None, :]
        random = AssetRandom(self.seed, np.arange(len(ASSETS))[:, None])
        measured = [
            true_value + deviation * ndtri(random.uniform(sensor, rows))
            for (sensor, deviation), true_value in zip(NOISE.items(), self._true_values(random, rows), strict=True)
        ]
        return np.stack(measured, axis=-1).round(3)

    def readings(self, start: int, stop: int) -> Readings:
        """The same rows as one window for each asset."""
        counts = np.full(len(ASSETS), stop - start, dtype=np.int64)
        times_ms = np.tile(self.start_ms + np.arange(start, stop, dtype=np.int64) * PERIOD_MS, len(ASSETS))
        return Readings(ASSETS, [tuple(NOISE)] * len(ASSETS), counts, times_ms, self.values(start, stop).ravel())

    def _true_values(self, random: AssetRandom, rows: Rows) -> list[Signal]:
        """In the order of `NOISE`. Flow goes with the blades' speed, and power with its cube."""
        weather = AssetRandom(self.seed, np.zeros((1, 1), np.int64))  # which all of them share
        air = 14 + 4 * np.sin(2 * np.pi * rows / DAY_ROWS) + 4 * weather.wander("weather", rows, 2 * DAY_ROWS)
        speed = 0.7 + 0.012 * (air - 14) + 0.2 * random.wander("demand", rows, 7)
        blades = speed * (1 - 0.12 * _during("slipping belt", rows))
        is_wearing = np.array(ASSETS)[:, None] == WEARING_ASSET
        wear = is_wearing * np.clip((rows - WEAR_START_ROW) / WEAR_ROWS, 0, 1)
        size = random.trait("size", 0.95, 1.05)
        return [
            air,
            1480 * speed,
            95 * size * blades,
            2 + 55 * size * blades**3,
            0.7 + 1.5 * speed**2 + 1.8 * wear + 0.7 * _during("washing", rows),
            air + random.trait("bearing", 24, 28) + 14 * speed + 6 * wear,
        ]


def _during(name: str, rows: Rows) -> NDArray[np.bool_]:
    """[asset, row]: where a fault of this name stands."""
    stands = np.zeros((len(ASSETS), rows.size), bool)
    for fault in FAULTS:
        if fault.name == name:
            stands[ASSETS.index(fault.asset)] |= (fault.start <= rows[0]) & (rows[0] < fault.stop)
    return stands
