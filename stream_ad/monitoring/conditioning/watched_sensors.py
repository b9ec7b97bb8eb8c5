"""Which of an asset's sensors its model watches. One that is new, or seldom reports, is not among them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stream_ad.arrays import Flags, Floats, Integers
from stream_ad.compiled import compiled
from stream_ad.settings.monitor import MonitorSettings
from stream_ad.settings.sensor_names import is_named
from stream_ad.state.parts import Part, saved, unsaved

NO_COLUMN = -1


class WatchedValues(NamedTuple):
    """Some rows, with only the sensors that are watched."""

    values: Floats  # [row, sensor]; NaN in padding
    columns: Integers  # [row, sensor]: where each value is among all that the asset reports; `NO_COLUMN` in padding


class WatchedSensors(Part):
    """The sensors of each slot's model. Everywhere in a cohort, the axis "sensor" counts these."""

    columns: Integers = saved("columns", np.int64, "sensor", padding=NO_COLUMN)  # among all that the asset reports
    counts: Integers = unsaved(np.int64)
    inputs: Flags = unsaved(bool, "sensor")
    angles: Flags = unsaved(bool, "sensor")

    def configure(self, slot: int, settings: MonitorSettings, names: Sequence[str]) -> None:
        """Note how many sensors a model watches, and what the settings say of each."""
        self.counts[slot] = len(names)
        self.inputs[slot, : len(names)] = [is_named(name, settings.inputs) for name in names]
        self.angles[slot, : len(names)] = [is_named(name, settings.angles) for name in names]

    def pick(self, slots: Integers, values: Floats, rows: Integers) -> WatchedValues:
        """From the `rows` of `values`, whose assets are in `slots`, take the watched columns."""
        return _pick(self.columns, slots, values, rows)

    def of(self, slot: int) -> Integers:
        """One asset's columns, without padding."""
        return self.columns[slot, : self.counts[slot]]


@compiled
def _pick(columns: Integers, slots: Integers, values: Floats, rows: Integers) -> WatchedValues:
    shape = (len(rows), columns.shape[1])
    picked = WatchedValues(np.empty(shape), np.empty(shape, np.int32))
    for place in range(len(rows)):
        for sensor in range(columns.shape[1]):
            column = columns[slots[place], sensor]
            picked.columns[place, sensor] = column
            picked.values[place, sensor] = np.nan if column == NO_COLUMN else values[rows[place], column]
    return picked
