"""The rows of an asset from when it was known to be good, and the curves that they give."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream_ad.arrays import Flags, Floats, Integers
from stream_ad.learners.maths.sampling import NOT_KEPT, places_in_sample
from stream_ad.learners.relations.curves import KNOTS, Curves
from stream_ad.learners.relations.design import column_quantiles
from stream_ad.learners.relations.fitting import fit_curves
from stream_ad.learners.relations.memory import FOR_EVER, PackedRows
from stream_ad.state.parts import Arrays, Declared, saved

FIRST, LATER = 384, 256  # rows kept of the commissioning, and of conditions that came later
LATER_AT_ONCE = 16  # rows that one review may add
REFIT_AFTER = 48  # such rows
FEWEST_ROWS = 8  # that a comparison needs, in conditions that the reference knows
CLIP = 3.0  # spreads
OFF = 1.0  # the distance from which a sensor disturbs what is expected of the others
MOST_ALLOWED = 4  # such sensors that one comparison allows for


class Comparison(NamedTuple):
    """Some rows against the reference. Each field is `[sensor]`, and NaN where too few rows could be compared."""

    level: Floats  # the mean residual in spreads, each clipped
    distance: Floats  # the median size of a residual, in spreads
    deviation: Floats  # the mean residual, in plant units
    expected: Floats
    swing: Floats  # the residuals' standard deviation, in plant units
    spread: Floats  # the mean spread, in plant units


class Reference(PackedRows):
    """It learns only conditions that it has never seen, such as a first summer."""

    size = FIRST + LATER

    version = 2

    # A bit for each row that the sensor's curve uses
    teaches: NDArray[np.uint8] = saved("teaches", np.uint8, (FIRST + LATER) // 8, "sensor")
    later_rows: Integers = saved("later_rows", np.int64)  # how many it has been offered
    unfitted_rows: Integers = saved("unfitted_rows", np.int64)  # of those, since the curves were fitted
    absent: Flags = saved("absent", bool, "sensor")  # it had no values by then, so no curve uses it

    def __init__(self, sensors: int) -> None:
        self.curves = Curves(sensors)
        super().__init__(sensors)

    def migrate(self, version: int, arrays: Arrays) -> Arrays:
        """Version 1 spent a byte on each flag."""
        return arrays | {"teaches": np.packbits(arrays["teaches"], axis=0)}

    def exists(self, slot: int) -> bool:
        return bool(self.offered[slot])

    def commission(self, slot: int, rows: Floats) -> None:
        """Take `[row, sensor]` as the asset's good state, in place of all that was. It is fitted when first used."""
        rows = rows[~np.isnan(rows).all(1)]
        rows = rows[np.linspace(0, len(rows) - 1, min(len(rows), FIRST)).astype(np.int64)]
        self.unit[slot] = self.later_rows[slot] = 0
        self.offered[slot] = len(rows)
        self.teaches[slot] = 0xFF
        self.unfitted_rows[slot] = REFIT_AFTER
        if len(rows):
            self.put(slot, np.arange(len(rows)), rows)

    def compare(self, slot: int, rows: Floats, angles: Flags, known: Floats) -> Comparison:
        """Measure `[row, sensor]`. The `known` deviation of a sensor is kept out of what is expected of the others."""
        sensors = rows.shape[1]
        self._refit_if_needed(slot, angles, absent=np.asarray(np.isnan(rows).all(0)))
        found = self.curves.predict(slot, rows - known)
        level = self.curves.knots[slot, :sensors, KNOTS // 2]
        constant = (self.curves.least_spread[slot, :sensors] == 0) & (self.unit[slot, :sensors] > 0)
        constant &= ~self.absent[slot, :sensors]
        familiar = np.where(found.extrapolated < found.spread, found.residual + known, np.nan)
        residuals = np.where(constant, rows - level, familiar)
        spreads = np.where(constant, np.maximum(1e-5 * np.abs(level), 1e-9), found.spread)
        return _summarised(rows, residuals, spreads)

    def compare_allowing(self, slot: int, rows: Floats, angles: Flags, known: Floats, allowed: Flags) -> Comparison:
        """As `compare`, where the `allowed` sensors may be off without a notice, so that their deviations are unknown.

        While the furthest sensor is one of those, its present deviation is kept out of what the others are held to.
        """
        known = known.copy()
        found = self.compare(slot, rows, angles, known)
        for _ in range(min(allowed.sum(), MOST_ALLOWED)):
            distances = np.where(known == 0, np.nan_to_num(found.distance), 0)
            furthest = distances.argmax()
            if not allowed[furthest] or distances[furthest] < OFF:
                break
            known[furthest] = found.deviation[furthest]
            found = self.compare(slot, rows, angles, known)
        return found

    def extend(self, slot: int, rows: Floats, sound: Flags) -> None:
        """Learn those of `[row, sensor]` that show new conditions, for the sensors whose relations are `sound`.

        A sensor's own new value teaches its curve nothing, since that is just what wear would bring.
        """
        sensors = rows.shape[1]
        knots = self.curves.knots[slot, :sensors]
        margin = (knots[:, -1] - knots[:, 0]) / 20
        beyond = (rows < knots[:, 0] - margin) | (rows > knots[:, -1] + margin)
        beyond &= sound & ~self.curves.circular[slot, :sensors]
        teaches = sound & (beyond.sum(1, keepdims=True) > beyond)
        new = np.flatnonzero(teaches.any(1))
        new = new[:: max(-(-len(rows) // LATER_AT_ONCE), 1)]
        if not len(new):
            return
        first_rows = self.offered[slot] - min(self.later_rows[slot], LATER)
        places = places_in_sample(self.later_rows[slot] + np.arange(len(new)), LATER, FOR_EVER)
        self.later_rows[slot] += len(new)
        self.offered[slot] = first_rows + min(self.later_rows[slot], LATER)
        new, places = new[places != NOT_KEPT], first_rows + places[places != NOT_KEPT]
        self.put(slot, places, rows[new])
        bits = np.unpackbits(self.teaches[slot], axis=0)
        bits[places, :sensors] = teaches[new]
        self.teaches[slot] = np.packbits(bits, axis=0)
        self.unfitted_rows[slot] += len(new)

    def _refit_if_needed(self, slot: int, angles: Flags, absent: Flags) -> None:
        """A curve that used a sensor which is gone could judge nothing, so it is fitted without that one."""
        own = slot, slice(len(angles))
        angles_changed = (angles != self.curves.circular[own]).any()
        sensors_changed = (absent != self.absent[own]).any() and not absent.all()
        if angles_changed or sensors_changed or self.unfitted_rows[slot] >= REFIT_AFTER:
            self.absent[own] = absent
            kept = np.where(absent, np.nan, self.rows(slot, len(angles)))
            teaches = np.unpackbits(self.teaches[slot, :, : len(angles)], axis=0, count=len(kept)).astype(bool)
            self.curves.store(slot, fit_curves(kept, angles, teaches))
            self.unfitted_rows[slot] = 0

    def _declared(self) -> Iterator[Declared]:
        yield from super()._declared()
        yield from self.curves._declared()

    def _reallocated(self) -> None:
        self.curves._reallocated()


def _summarised(rows: Floats, residuals: Floats, spreads: Floats) -> Comparison:
    compared = ~np.isnan(residuals)
    counts = compared.sum(0)
    per_row = np.where(counts >= min(FEWEST_ROWS, len(rows) / 2), 1 / np.maximum(counts, 1), np.nan)

    def mean(values: Floats) -> Floats:
        means: Floats = np.where(compared, values, 0).sum(0) * per_row
        return means

    [distance] = column_quantiles(np.abs(residuals) / spreads, (0.5,))
    reach = CLIP * (1 + distance) * spreads  # so that a stop or a spike does not make the figure
    tame = residuals.clip(-reach, reach)
    deviation = mean(tame)
    return Comparison(
        level=mean((residuals / spreads).clip(-CLIP, CLIP)),
        distance=np.where(np.isnan(per_row), np.nan, distance),
        deviation=deviation,
        expected=mean(rows - residuals),
        swing=np.sqrt(mean((tame - deviation) ** 2)),
        spread=mean(spreads),
    )
