"""The simulator: a producer that sends the rows of a simulated `Plant` as their times come."""

import time
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from pydantic import Field

from producers.simulator.plant import Plant
from stream_ad.producer import Produced, Producer

__all__ = ["Plant", "Simulator"]

ROWS_AT_ONCE = 100_000


class Simulator(Producer):
    """A simulated plant of pumps and conveyors, with faults that come and go."""

    assets: int = Field(6, ge=1, le=100_000)
    """How many machines."""
    seed: int = 0
    """Chooses the plant."""
    history_rows: int = Field(1000, ge=0)
    """Healthy rows that come at once, dated in the past, for the warm-up."""
    faults: bool = True
    """Whether machines fail after that."""
    period_s: float = Field(1.0, ge=0.001, le=86_400)
    """The time between rows."""

    def read(self) -> Iterator[Produced]:
        period_ms = round(self.period_s * 1000)
        start_ms = (int(time.time() * 1000) // period_ms - self.history_rows) * period_ms
        healthy_rows = self.history_rows if self.faults else None
        plant = Plant(self.assets, self.seed, healthy_rows, start_ms=start_ms, period_ms=period_ms)
        row = 0
        while True:
            is_history = row < self.history_rows
            due_rows = self.history_rows if is_history else (int(time.time() * 1000) - start_ms) // period_ms + 1
            stop = min(due_rows, row + max(1, ROWS_AT_ONCE // self.assets))
            if stop > row:
                yield replace(plant.readings(row, stop), history=np.full(self.assets, is_history))
                row = stop
            else:
                time.sleep(0.05)
                yield None
