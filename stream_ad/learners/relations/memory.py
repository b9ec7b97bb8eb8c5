"""Rows that are kept for as long as an asset lives, in bounded space."""

import numpy as np

from stream_ad.arrays import Flags, Floats, Integers
from stream_ad.learners.maths.sampling import NOT_KEPT, places_in_sample
from stream_ad.state.parts import Part, saved

LIFELONG, RECENT = 512, 512  # rows
FOR_EVER = 2**62
LARGEST = 6e4  # that a float16 holds


class PackedRows(Part):
    """Rows in half precision, around a centre. That is exact to a two-thousandth of their distance from it."""

    size: int  # rows

    centre: Floats = saved("centre", float, "sensor")
    unit: Floats = saved("unit", float, "sensor")  # 0 until the sensor has had a value
    packed: Floats = saved("rows", np.float16, "row", "sensor")
    offered: Integers = saved("offered", np.int64)  # how many rows it has been given

    def put(self, slot: int, places: Integers, values: Floats) -> None:
        """Keep `[row, sensor]` at these places. Of two rows for one place the later stays."""
        own = slot, slice(values.shape[1])
        if not self.unit[own].all():
            self._choose_centres(slot, values)
        scaled = (values - self.centre[own]) / np.where(self.unit[own] > 0, self.unit[own], np.nan)
        coarser = np.fmax(np.fmax.reduce(np.abs(scaled), initial=0) / LARGEST, 1)
        if (coarser > 1).any():
            coarser = np.minimum(coarser, 100)  # one wild value must not wipe out all that is known
            self.unit[own] *= coarser
            self.packed[slot, :, own[1]] /= coarser
        self.packed[slot, places, own[1]] = (scaled / coarser).clip(-LARGEST, LARGEST)

    def rows(self, slot: int, sensors: int) -> Floats:
        """`[row, sensor]`: those that are kept, in plant units."""
        packed = self.packed[slot, : min(self.offered[slot], self.size), :sensors]
        unit = self.unit[slot, :sensors]
        rows: Floats = self.centre[slot, :sensors] + np.where(unit > 0, unit, np.nan) * packed
        return rows

    def _sizes(self, sensors: int) -> dict[str, int]:
        return {"sensor": sensors, "row": self.size}

    def _choose_centres(self, slot: int, values: Floats) -> None:
        for sensor in np.flatnonzero(self.unit[slot, : values.shape[1]] == 0).tolist():
            read = values[np.isfinite(values[:, sensor]), sensor]
            if len(read):
                self.centre[slot, sensor] = centre = np.median(read)
                self.unit[slot, sensor] = np.median(np.abs(read - centre)) or abs(centre) / 1000 or 1
                self.packed[slot, :, sensor] = np.nan


class LifeMemory(PackedRows):
    """Half is drawn evenly from the asset's whole life, so that last winter is known, and half from its recent part."""

    size = LIFELONG + RECENT

    def insist(self, slot: int, values: Floats) -> None:
        """Give `[row, sensor]` up to a quarter of the lifelong half, however long the life has been."""
        places = np.arange(0, min(self.offered[slot], LIFELONG), 4)[: len(values)]
        self.put(slot, places, values[np.linspace(0, len(values) - 1, len(places)).astype(np.int64)])

    def offer(self, slot: int, values: Floats, recent_rows: int) -> None:
        """Keep a fair share of `[row, sensor]`. The recent half fades over `recent_rows`."""
        numbers = self.offered[slot] + np.arange(len(values))
        self.offered[slot] += len(values)
        lifelong = places_in_sample(numbers, LIFELONG, FOR_EVER)
        recent = places_in_sample(numbers - LIFELONG, RECENT, max(recent_rows, RECENT))
        still_filling = numbers < self.size
        to_lifelong = np.where(still_filling, numbers < LIFELONG, lifelong != NOT_KEPT)
        kept: Flags = to_lifelong | (recent != NOT_KEPT)
        if kept.any():
            self.put(slot, np.where(to_lifelong, lifelong, LIFELONG + recent)[kept], values[kept])
