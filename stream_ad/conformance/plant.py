"""The generated plant that the checks use: three like assets, whose sensors follow two shared causes and some noise.

Rows come in whole days, and a warm-up is a whole week, so that a learner that goes by the clock has seen every hour.
"""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy.signal import lfilter

from stream_ad.arrays import Floats, Integers, read_only
from stream_ad.learners.fleet.membership import Membership
from stream_ad.learners.fleet.patterns import Patterns

ASSETS = 3
START_MS = 1_772_409_600_000  # a Monday, at midnight in UTC
PERIOD_MS = 900_000
DAY_ROWS = 86_400_000 // PERIOD_MS
WARM_UP_DAYS = 7
LATER_DAYS = 7

LEVEL = 50.0  # around which every sensor moves, with a standard deviation of 1
NOISE = 0.4  # the standard deviation of each sensor's own noise
OFFSET = 0.5  # the standard deviation of the assets' levels
MEMORY = 0.6  # the correlation of a cause with its value in the row before


@dataclass(frozen=True)
class PlantRows:
    """Rows of some assets, which all report at the same times."""

    times_ms: Integers  # [row]
    values: Floats  # [asset, row, sensor]: in plant units; NaN if missing

    def __len__(self) -> int:
        return len(self.times_ms)

    def between(self, start: int, stop: int) -> "PlantRows":
        return PlantRows(self.times_ms[start:stop], self.values[:, start:stop])

    def of_asset(self, asset: int) -> "PlantRows":
        return replace(self, values=self.values[asset, None])

    def copy(self) -> "PlantRows":
        """The same rows, in arrays that can be written to."""
        return PlantRows(self.times_ms.copy(), self.values.copy())


def warm_up(sensors: int) -> PlantRows:
    """The healthy week that models are fitted on."""
    return _healthy_rows(sensors).between(0, WARM_UP_DAYS * DAY_ROWS)


def days(sensors: int, first: int, count: int = 1) -> PlantRows:
    """Some healthy days. Day 0 follows the warm-up."""
    start = (WARM_UP_DAYS + first) * DAY_ROWS
    return _healthy_rows(sensors).between(start, start + count * DAY_ROWS)


def faulty_sensors(sensors: int) -> Integers:
    """`[asset]`: the sensor that `shifted` moves. They are the first, a middle one and the last."""
    return np.linspace(0, sensors - 1, ASSETS).astype(np.int64)


def shifted(rows: PlantRows, deviations: float, every_second: bool = False) -> PlantRows:
    """The rows with one sensor of each asset, or `every_second` one, higher by so many standard deviations."""
    sensors = rows.values.shape[2]
    step = 2 if every_second else sensors
    changed = rows.copy()
    for asset, sensor in enumerate(faulty_sensors(sensors)):
        changed.values[asset, :, sensor % step :: step] += deviations
    return changed


def with_gaps(rows: PlantRows) -> PlantRows:
    """The rows with a few values missing and a run of rows without any, at other times for each asset."""
    changed = rows.copy()
    for asset, values in enumerate(changed.values):
        values[10 + asset :: 29, asset % values.shape[1]] = np.nan
        values[50 + 3 * asset : 57 + 3 * asset] = np.nan
    return changed


def sensor_names(sensors: int) -> tuple[str, ...]:
    return tuple(f"sensor-{sensor}" for sensor in range(sensors))


def true_patterns(sensors: int) -> Patterns:
    """The law that the plant follows, as a fleet's pattern, beside a second pattern that none of its assets uses."""
    loadings = _loadings(sensors)
    identity = np.eye(sensors)
    return Patterns(
        sensor_names(sensors),
        totalisers=(),
        means=np.outer([LEVEL, LEVEL / 2], np.ones(sensors)),
        covariances=np.stack([loadings.T @ loadings + NOISE**2 * identity, identity]),
        offsets=OFFSET**2 * identity,
        quirks=np.full((2, sensors), 0.01),
        slow=0 * identity,
        calibration=np.zeros((0, Membership.statistics), np.float32),
    )


@cache
def _healthy_rows(sensors: int) -> PlantRows:
    random = np.random.default_rng(sensors)
    rows = (WARM_UP_DAYS + LATER_DAYS) * DAY_ROWS
    shocks = random.normal(size=(ASSETS, rows, 2))
    causes = lfilter([np.sqrt(1 - MEMORY**2)], [1, -MEMORY], shocks, axis=1)
    levels = random.normal(LEVEL, OFFSET, (ASSETS, 1, sensors))
    noise = random.normal(0, NOISE, (ASSETS, rows, sensors))
    times_ms = START_MS + PERIOD_MS * np.arange(rows)
    return PlantRows(read_only(times_ms), read_only(levels + causes @ _loadings(sensors) + noise))


def _loadings(sensors: int) -> Floats:
    """`[cause, sensor]`. They are spread evenly, so that every sensor has others that bear it out.

    A sensor that alone follows a cause cannot be told from that cause, and no learner of relations could blame it.
    """
    angles = np.pi * np.arange(sensors) / max(sensors, 6)
    loadings: Floats = np.sqrt(1 - NOISE**2) * np.stack([np.cos(angles), np.sin(angles)])
    return loadings
