"""The long public recordings, and the faults and wear that are planted in them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stream_ad.backtest.metrics.stretches import stretch_bounds

HOUR_MS = 3_600_000
DAY_MS = 24 * HOUR_MS
WEEK_MS = 7 * DAY_MS

FIRST_SLOT_MS, SLOT_MS = 60 * DAY_MS, 45 * DAY_MS  # each slot gets one fault
FAULT_MS = 3 * DAY_MS
CALM_MS = 10 * DAY_MS  # at the end of a slot, so that no fault follows closely on another
WEEKLY_LOSS = 0.01
WEAR_MS = 30 * WEEK_MS


class Distortion(NamedTuple):
    """What a planted fault does to one sensor."""

    sensor: str
    gain: float = 1.0
    offset: float = 0.0


class Fault(NamedTuple):
    """A time in which a call is right. Both ends are included."""

    start_ms: int
    end_ms: int
    sensor: str | None = None  # if it is known


@dataclass(frozen=True)
class Recording:
    """One machine's rows in time order, with its known faults."""

    name: str
    sensors: tuple[str, ...]
    times_ms: NDArray[np.int64]  # [row]
    values: NDArray[np.float64]  # [row, sensor]
    faults: tuple[Fault, ...] = ()

    def head(self, rows: int) -> "Recording":
        """Its first rows, or with a negative number all but its last."""
        times_ms = self.times_ms[:rows]
        faults = tuple(fault for fault in self.faults if fault.start_ms <= times_ms[-1])
        return replace(self, times_ms=times_ms, values=self.values[:rows], faults=faults)


def read(folder: Path, label: str | None = None) -> list[Recording]:
    """Each `.csv.xz` in a folder. The column `label` is no sensor: its stretches above 0 are the faults."""
    files = sorted(folder.glob("*.csv.xz"))
    if not files:
        raise SystemExit(f"there is no .csv.xz file in {folder}")
    recordings = []
    for file in files:
        table = pd.read_csv(file)
        times = pd.to_datetime(table.pop(table.columns[0]), utc=True)
        times_ms, rows = np.unique(times.dt.as_unit("ms").astype("int64").to_numpy(), return_index=True)
        is_faulty = table.pop(label).to_numpy()[rows] > 0 if label else np.zeros(len(rows), bool)
        faults = tuple(Fault(int(times_ms[start]), int(times_ms[end - 1])) for start, end in stretch_bounds(is_faulty))
        name = file.name.removesuffix(".csv.xz")
        recordings.append(Recording(name, tuple(table.columns), times_ms, table.to_numpy(float)[rows], faults))
    return recordings


def with_faults(recording: Recording, distortions: Sequence[Distortion], random: np.random.Generator) -> Recording:
    """A copy with a fault at a random time in each slot. The distortions take turns, in a random order."""
    times_ms = recording.times_ms
    values = recording.values.copy()
    turns = cycle([distortions[index] for index in random.permutation(len(distortions))])
    faults = []
    for slot_ms in range(times_ms[0] + FIRST_SLOT_MS, times_ms[-1] - SLOT_MS, SLOT_MS):
        distortion = next(turns)
        start_ms = slot_ms + int(random.integers(SLOT_MS - FAULT_MS - CALM_MS))
        rows = slice(*times_ms.searchsorted([start_ms, start_ms + FAULT_MS]))
        column = recording.sensors.index(distortion.sensor)
        values[rows, column] = distortion.gain * values[rows, column] + distortion.offset
        faults.append(Fault(start_ms, start_ms + FAULT_MS - 1, distortion.sensor))
    return replace(recording, values=values, faults=tuple(faults))


def with_wear(recording: Recording, sensor: str) -> Recording:
    """A copy in which a sensor loses `WEEKLY_LOSS` of its value a week, for the last `WEAR_MS`."""
    end_ms = int(recording.times_ms[-1])
    wear = Fault(end_ms - WEAR_MS, end_ms, sensor)
    weeks = np.maximum(recording.times_ms - wear.start_ms, 0) / WEEK_MS
    values = recording.values.copy()
    values[:, recording.sensors.index(sensor)] *= 1 - WEEKLY_LOSS * weeks
    return replace(recording, values=values, faults=(wear,))
