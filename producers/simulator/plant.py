"""A simulated plant of pumps and conveyors, whose faults come and go for as long as it runs.

Every value is a function of the seed, the asset's position and the row. So a `Plant` has no state and no clock, any
range of rows can be asked for in any order, and an asset behaves the same in a plant of any size.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from producers.simulator.machines import CONVEYOR, PUMP, MachineKind
from producers.simulator.randomness import AssetRandom
from stream_ad.readings import Readings

CYCLE_ROWS = 900  # each asset has one fault in each cycle
STAGGER_ROWS = 110  # between the faults of neighbouring assets
FIRST_FAULT_ROW = 3  # after the healthy rows
FAULT_ROWS = (100, 180)  # shortest and longest


@dataclass(frozen=True)
class SimulatedFault:
    """The truth about one fault, which lasts over the rows from `start` to just before `stop`."""

    asset: str
    name: str
    sensors: tuple[str, ...]  # those that it moves
    start: int
    stop: int


@dataclass(frozen=True)
class Plant:
    """Assets alternate: `pump-1`, `conveyor-1`, `pump-2` and so on. Each has eight sensors.

    Row `n` has the time `start_ms + n * period_ms`. The first fault, a blocked valve on `pump-1`, begins three
    rows after the healthy ones. With `healthy_rows=None` nothing ever fails.
    """

    size: int = 6
    seed: int = 0
    healthy_rows: int | None = 1000
    start_ms: int = 1_767_225_600_000  # the start of 2026
    period_ms: int = 1000

    @cached_property
    def assets(self) -> list[str]:
        return [f"{_machine(asset_index).name}-{asset_index // 2 + 1}" for asset_index in range(self.size)]

    @cached_property
    def sensors(self) -> list[tuple[str, ...]]:
        """[asset]: the names of its sensors."""
        return [_machine(asset_index).sensors for asset_index in range(self.size)]

    def times_ms(self, start: int, stop: int) -> NDArray[np.int64]:
        return self.start_ms + np.arange(start, stop, dtype=np.int64) * self.period_ms

    def values(self, start: int, stop: int) -> NDArray[np.float64]:
        """[asset, row, sensor] for the rows from `start` to just before `stop`."""
        rows = np.arange(start, stop)[None, :]
        values = np.empty((self.size, stop - start, len(PUMP.sensors)))
        for first, machine in enumerate((PUMP, CONVEYOR)):
            asset_indices = np.arange(first, self.size, 2)[:, None]
            severities = self._severities(machine, asset_indices, rows)
            values[first::2] = machine.measure(AssetRandom(self.seed, asset_indices), rows, severities)
        return values

    def readings(self, start: int, stop: int) -> Readings:
        """The same rows as one window for each asset."""
        counts = np.full(self.size, stop - start, dtype=np.int64)
        times_ms = np.tile(self.times_ms(start, stop), self.size)
        return Readings(self.assets, self.sensors, counts, times_ms, self.values(start, stop).ravel())

    def faults(self, stop: int) -> list[SimulatedFault]:
        """The faults that begin before the row `stop`, in order."""
        faults = [fault for asset_index in range(self.size) for fault in self._faults_of(asset_index, stop)]
        return sorted(faults, key=lambda fault: fault.start)

    def _faults_of(self, asset_index: int, stop: int) -> Iterator[SimulatedFault]:
        if self.healthy_rows is None:
            return
        machine = _machine(asset_index)
        asset_indices = np.array([asset_index])
        first_start = self.healthy_rows + int(_first_fault_delay(asset_indices)[0])
        for cycle, start in enumerate(range(first_start, stop, CYCLE_ROWS)):
            kind, length = self._fault_in_cycle(machine, asset_indices, np.array([cycle]))
            mode = machine.failures[kind[0]]
            yield SimulatedFault(self.assets[asset_index], mode.name, mode.sensors, start, start + int(length[0]))

    def _fault_in_cycle(
        self, machine: MachineKind, asset_indices: NDArray[np.int64], cycle: NDArray[np.int64]
    ) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Which of the machine's failures an asset has in a cycle, and for how many rows."""
        length = np.interp(AssetRandom(self.seed, asset_indices).uniform("fault length", cycle), (0, 1), FAULT_ROWS)
        return (asset_indices // 2 + cycle) % len(machine.failures), length.astype(np.int64)

    def _severities(
        self, machine: MachineKind, asset_indices: NDArray[np.int64], rows: NDArray[np.int64]
    ) -> list[NDArray[np.float64]]:
        """For each failure, [asset, row] from 0 to 1. It grows over its onset, and a repair ends it at once."""
        if self.healthy_rows is None:
            return [np.zeros((1, 1))] * len(machine.failures)
        cycle, age = np.divmod(rows - self.healthy_rows - _first_fault_delay(asset_indices), CYCLE_ROWS)
        kind, length = self._fault_in_cycle(machine, asset_indices, cycle)
        failing = (cycle >= 0) & (age < length)
        return [
            np.minimum((age + 1) / mode.onset_rows, 1) * (failing & (kind == own_kind))
            for own_kind, mode in enumerate(machine.failures)
        ]


def _machine(asset_index: int) -> MachineKind:
    return CONVEYOR if asset_index % 2 else PUMP


def _first_fault_delay(asset_indices: NDArray[np.int64]) -> NDArray[np.int64]:
    """How many rows after the healthy ones each asset's first fault begins."""
    return FIRST_FAULT_ROW + asset_indices * STAGGER_ROWS % CYCLE_ROWS
