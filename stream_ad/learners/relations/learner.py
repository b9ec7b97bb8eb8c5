"""Holds each sensor against what the others imply, by curves that are fitted to rows from the asset's whole life.

The other learners are at their best on a plant that stays as its warm-up showed it. This one is for the years after:
it bears bent relations, noise that depends on the load, seasons and upsets, and sets its own limits.
"""

import sys
from collections.abc import Iterator

import numpy as np

from stream_ad.arrays import Flags, Floats, Integers, read_only
from stream_ad.learners.batch import Batch, WarmUpBatch, values_as_read
from stream_ad.learners.component import BatchVerdict, BuiltIn, Shape
from stream_ad.learners.maths.peaks import rows_between_reviews
from stream_ad.learners.relations.carrying import carried_offsets
from stream_ad.learners.relations.changes import Changes
from stream_ad.learners.relations.curves import CurveArrays, Curves
from stream_ad.learners.relations.evidence import Evidence, EvidenceArrays
from stream_ad.learners.relations.fitting import fit_curves
from stream_ad.learners.relations.loop import RelationRows, score_rows
from stream_ad.learners.relations.memory import LifeMemory
from stream_ad.learners.relations.wrapping import goes_round, leaping
from stream_ad.state.parts import Declared, grouped, saved

RECENT_MS = 14 * 86_400_000  # over which the recent half of the memory fades
FEWEST_ROWS = 200  # in the memory, for curves that are worth judging by
GROWTH = 1 / 6  # of the rows that it has learnt, after which the curves are fitted again
WANDERS = 0.7  # its usual move in a day, against that from row to row


class Relations(BuiltIn):
    """Lessons only fill its memory. All else that it learns, it learns in `review`."""

    statistics = 1
    looks_back = sys.maxsize  # a row without values costs it nothing
    self_reliant = True

    period_ms: Floats = saved("period_ms", float)  # 0 until the first fit or review
    fitted_to: Integers = saved("fitted_to", np.int64)  # how many rows the memory had been offered at the last fit
    absent: Flags = saved("absent", bool, "sensor")  # it had stopped reporting by then, so no curve uses it
    wraps: Flags = saved("wraps", bool, "sensor")  # it has shown itself to be an angle

    def __init__(self, shape: Shape) -> None:
        self.memory = LifeMemory(shape.sensors)
        self.curves = Curves(shape.sensors)
        self.evidence = Evidence(shape.sensors)
        self.changes = Changes(shape.sensors, self.memory, self.curves, self.evidence)
        self._parts = self.memory, self.curves, self.evidence, self.changes
        super().__init__(shape)

    def fit(self, batch: WarmUpBatch) -> Floats:
        times_ms, values = batch.by_asset(batch.times_ms), batch.by_asset(batch.values)
        for slot, own_times_ms, rows in zip(batch.asset_slots().tolist(), times_ms, values, strict=True):
            self.period_ms[slot] = np.median(np.diff(own_times_ms))
            self._remember(slot, rows)
            self._start(slot, own_times_ms, rows, batch.inputs, batch.angles | self.wraps)
        return np.zeros((len(batch), 1), np.float32)

    def score(self, batch: Batch) -> BatchVerdict:
        rows = RelationRows(batch.slots, batch.times_ms, values_as_read(batch), batch.sensor_counts, batch.inputs)
        found = score_rows(_of_one_kind(rows), *self._arrays(), False)
        expected = np.where(found.shares > 0, batch.to_scaled(found.expected), batch.scaled)
        return BatchVerdict(found.score[:, None], found.shares, expected, judged=~np.isnan(found.score))

    def learn(self, batch: Batch, trusted: Flags) -> None:
        values = self.changes.up_to_date(batch.slots, batch.times_ms, batch.values)
        values, trusted = batch.by_asset(values), batch.by_asset(trusted)
        for slot, rows, to_learn in zip(batch.asset_slots().tolist(), values, trusted, strict=True):
            self._remember(slot, rows[to_learn, : batch.sensor_counts[slot]])

    def is_fitted(self, slot: int) -> bool:
        return bool(self.fitted_to[slot])

    def start_late(self, slot: int, times_ms: Integers, latest: Floats, inputs: Flags, angles: Flags) -> None:
        """Begin from what lessons have taught, and from the latest `[row, sensor]`, which must be healthy."""
        self.period_ms[slot] = np.median(np.diff(times_ms))
        self._start(slot, times_ms, latest, inputs, angles)

    def accept(self, slot: int, trouble: Floats, inputs: Flags, angles: Flags) -> None:
        """Take `[row, sensor]` as normal. A new state of the whole asset joins the old ones, which may come again."""
        sensors = trouble.shape[1]
        if not self.changes.is_another_state(slot, trouble):
            self.changes.take_on(slot, self.changes.settled(slot, trouble), inputs[slot, :sensors])
            return
        self.memory.insist(slot, trouble)
        self._fit_curves(slot, trouble, angles[slot, :sensors])
        self.evidence.offset[slot] = 0
        self.evidence.rejuvenate(slot, np.arange(sensors), len(trouble))
        self.evidence.forget_contrasts(slot)

    def review(self, slot: int, times_ms: Integers, latest: Floats, angles: Flags) -> None:
        """Learn from a stretch that has ended without an alarm. The `latest` `[row, sensor]` may reach further back."""
        stretch = rows_between_reviews(self.period_ms[slot])
        if self.changes.rows_since(slot, times_ms) >= min(stretch, len(latest)) / 2:
            self.changes.follow_returns(slot, latest[-stretch:])
        latest = latest[-max(self.changes.rows_since(slot, times_ms), stretch) :]
        self.evidence.record_peaks(slot)
        self.evidence.renew_limits(slot)
        new_rows = self.memory.offered[slot] - self.fitted_to[slot]
        self.look_for_angles(slot, latest)
        angles = self.angles(slot, angles)[: latest.shape[1]]
        angles_changed = (angles != self.curves.circular[slot, : len(angles)]).any()
        absent = np.isnan(latest).all(0)
        sensors_changed = (absent != self.absent[slot, : len(angles)]).any() and not absent.all()
        if angles_changed or sensors_changed or new_rows >= min(GROWTH * self.fitted_to[slot], self._recent_rows(slot)):
            self._refit(slot, latest, angles)

    def angles(self, slot: int, declared: Flags) -> Flags:
        """`[sensor]`: those that it takes for angles, given the `[slot, sensor]` that the settings name."""
        angles: Flags = declared[slot] | self.wraps[slot]
        return angles

    def wanders(self, slot: int, sensors: int, shortest_span: int = -1) -> Flags:
        """`[sensor]`: those that move on by themselves, as the weather does, and have no level to return to."""
        yardsticks = self.evidence.yardstick[slot, :sensors]
        wanders: Flags = yardsticks[:, shortest_span:].max(1) > WANDERS * yardsticks[:, 0]
        return wanders

    def _start(self, slot: int, times_ms: Integers, rows: Floats, inputs: Flags, angles: Flags) -> None:
        """Fit the first curves, and let healthy rows set the yardsticks. With too few rows it waits for lessons."""
        sensors = rows.shape[1]
        if self.memory.offered[slot] < FEWEST_ROWS:
            return
        self._fit_curves(slot, rows, angles[slot, :sensors])
        self.evidence.start(slot, self.period_ms[slot])
        counts = np.full(len(inputs), sensors)
        stretches = max(len(rows) // rows_between_reviews(self.period_ms[slot]), 1)
        for stretch in np.array_split(np.arange(len(rows)), stretches):
            healthy = RelationRows(np.full(len(stretch), slot), times_ms[stretch], rows[stretch], counts, inputs)
            score_rows(_of_one_kind(healthy), *self._arrays(), True)
            self.evidence.record_peaks(slot)
        self.evidence.renew_limits(slot)

    def look_for_angles(self, slot: int, latest: Floats) -> None:
        """Note the sensors of `[row, sensor]` that leap between the ends of a full turn."""
        sensors = latest.shape[1]
        for sensor in np.flatnonzero(leaping(latest) & ~self.wraps[slot, :sensors]).tolist():
            known = self.memory.rows(slot, sensors)[:, sensor]
            self.wraps[slot, sensor] = goes_round(np.concatenate([known, latest[:, sensor]]))

    def _refit(self, slot: int, latest: Floats, angles: Flags) -> None:
        own = slot, slice(len(angles))
        before = self.curves.predict(slot, latest)
        before.spread[:, angles != self.curves.circular[own]] = np.nan  # its old residuals say nothing of the new
        was_absent = self.absent[own].copy()
        self._fit_curves(slot, latest, angles)
        if (was_absent & ~self.absent[own]).any():  # a sensor may have been mended while it was away
            self.changes.follow_returns(slot, latest)
        after = self.curves.predict(slot, latest)
        offsets = self.evidence.offset[own]
        offsets[:] = carried_offsets(offsets, before, after, self.curves.typical_spread[own])

    def _fit_curves(self, slot: int, latest: Floats, angles: Flags) -> None:
        self.absent[slot, : len(angles)] = absent = np.isnan(latest).all(0)
        self.curves.store(slot, fit_curves(np.where(absent, np.nan, self.memory.rows(slot, len(angles))), angles))
        self.fitted_to[slot] = self.memory.offered[slot]

    def _remember(self, slot: int, rows: Floats) -> None:
        self.memory.offer(slot, rows[~np.isnan(rows).all(1)], self._recent_rows(slot))

    def _recent_rows(self, slot: int) -> int:
        return round(RECENT_MS / max(self.period_ms[slot], 1))

    def _arrays(self) -> tuple[CurveArrays, EvidenceArrays]:
        return grouped(self.curves, CurveArrays), grouped(self.evidence, EvidenceArrays)

    def _sizes(self, sensors: int) -> dict[str, int]:
        return self.memory._sizes(sensors)

    def _declared(self) -> Iterator[Declared]:
        yield from super()._declared()
        for part in self._parts:
            yield from part._declared()

    def _reallocated(self) -> None:
        for part in self._parts:
            part._reallocated()


def _of_one_kind(rows: RelationRows) -> RelationRows:
    return RelationRows._make(read_only(np.ascontiguousarray(field)) for field in rows)
