"""An asset as a member of its fleet: a sparse mixture of the fleet's patterns, each moved to the asset's own level."""

from collections.abc import Sequence

import numpy as np
import torch

from stream_ad.arrays import Flags, Floats, Integers, read_only
from stream_ad.learners.batch import Batch, WarmUpBatch
from stream_ad.learners.component import BatchVerdict, BuiltIn, Shape
from stream_ad.learners.fleet import offsets
from stream_ad.learners.fleet.loop import SPANS, ErrorAverages, Mixtures, assign_rows, learn_rows, score_rows
from stream_ad.learners.fleet.patterns import Patterns
from stream_ad.learners.maths.evidence import wander
from stream_ad.state import parts
from stream_ad.state.parts import grouped, saved

FIRST_ROWS = 10  # that a new asset gives before the patterns watch it
ACCEPTED = 12  # levels that operators may add to an asset's; a further one replaces the oldest
STRAY = 5.0  # times the median distance, beyond which a row of a warm-up is not learnt
HABIT = 0.02  # of a warm-up: so many strays are a mode that the fleet lacks
SORTING_ROUNDS = 4  # of sorting an asset's rows into levels and moving the levels to them


class Membership(BuiltIn):
    """Scores values in plant units against an asset's levels. Each slot has its own copy of the patterns.

    A level is a pattern as one asset shows it. Its weight is its count of rows plus one, so a pattern that an asset
    has not used costs little after ten rows and more after thousands. Its covariance includes the uncertainty of where
    it lies. The statistics are the row's distance from the likeliest level, less twice the log of that level's weight
    beside the heaviest, and the squared lengths of two moving averages of the whitened errors.

    A share is the sensor's exact score, doubled and less the term that has its unit, plus its part in the slower
    average. A sensor that the patterns lack has no share, and is expected to be what it is.
    """

    statistics = 1 + len(SPANS)
    margin = 2.0

    known: Flags = saved("known", bool, "sensor")  # the patterns have this sensor

    # The levels: one for each pattern, and then those that were accepted.
    used: Integers = saved("used", np.int64)  # how many there are
    accepted: Integers = saved("accepted", np.int64)  # how many have ever been added
    centres: Floats = saved("levels", float, "level", "sensor")
    level_patterns: Integers = saved("kinds", np.int64, "level")
    counts: Floats = saved("counts", float, "level")  # rows, fading over the horizon
    log_odds: Floats = saved("odds", float, "level")  # of each weight over the heaviest

    # The patterns' laws.
    precisions: Floats = saved("precisions", float, "pattern", "sensor", "sensor")
    heights: Floats = saved("heights", float, "pattern")  # half the log determinant of each precision
    deviations: Floats = saved("deviations", float, "pattern", "sensor", padding=1)
    whiteners: Floats = saved("whiteners", float, "pattern", len(SPANS), "sensor", "sensor")  # for each average

    averages: Floats = saved("averages", float, len(SPANS), "sensor")  # what scoring remembers

    def __init__(self, shape: Shape, pattern_count: int, patterns: Patterns | None) -> None:
        """Only `fit` and `borrow` need the `patterns`."""
        self._pattern_count = pattern_count
        self._patterns = patterns
        super().__init__(shape)

    def fit(self, batch: WarmUpBatch) -> Floats:
        assets = zip(batch.asset_slots().tolist(), batch.by_asset(batch.values), strict=True)
        return np.concatenate([self.join(slot, batch.sensor_names[slot], values) for slot, values in assets])

    def borrow(self, batch: WarmUpBatch) -> Floats:
        """The limits are to be those that the fleet's other new members needed."""
        assert self._patterns
        self.fit(batch)
        return self._patterns.calibration

    def score(self, batch: Batch) -> BatchVerdict:
        statistics, shares, expected = self._score_rows(batch.slots, batch.values, batch.sensor_counts)
        return BatchVerdict(statistics, shares, batch.to_scaled(expected))

    def learn(self, batch: Batch, trusted: Flags) -> None:
        """Let the weights and the levels follow the trusted rows."""
        slots = batch.asset_slots()
        mixtures = grouped(self, Mixtures)
        values = batch.by_asset(batch.values)
        assignment = assign_rows(slots, values, batch.by_asset(trusted), batch.sensor_counts, mixtures)
        learn_rows(slots, assignment, self.shape.horizon, mixtures, self.counts)

    def adopt(self, batch: Batch) -> None:
        slot = batch.slots[0]
        self.add_levels(slot, batch.values[:, : batch.sensor_counts[slot]])

    def join(self, slot: int, sensors: Sequence[str], values: Floats) -> Floats:
        """Learn one asset's `[row, sensor]` in a cleared slot, and return their `[row, statistic]`.

        A whole warm-up is normal by definition, however far from the fleet it lies, and each half of it is scored
        by what the other half taught. An asset's first few rows are trusted only as far as its peers bear them out.
        """
        assert self._patterns
        self.known[slot] = known = np.isin(sensors, self._patterns.sensors)
        if not known.any():
            return np.zeros((len(values), self.statistics), np.float32)
        self.used[slot] = self._pattern_count
        self.level_patterns[slot, : self._pattern_count] = np.arange(self._pattern_count)
        self.deviations[slot] = 1
        is_warm_up = len(values) >= 2 * FIRST_ROWS

        shared = self._patterns.among([name for name in sensors if name in self._patterns.sensors])
        patterns = shared
        location = offsets.unseen(shared)
        nearest = np.full(len(values), -1)
        for _ in range(SORTING_ROUNDS):
            self._place_levels(slot, patterns, location)
            former, nearest = nearest, self._sort(slot, values)
            if (former == nearest).all():
                break
            sorted_rows = values[nearest >= 0][:, known], nearest[nearest >= 0]
            patterns = offsets.widened(shared, *sorted_rows) if is_warm_up else shared
            location = offsets.locate(patterns, *sorted_rows)
        self._count(slot, np.bincount(nearest[nearest >= 0], minlength=self.counts.shape[1]))
        self._settle(slot, patterns, location)
        if not is_warm_up:
            return self.preview(slot, values).statistics

        strays = values[(nearest < 0) & ~np.isnan(values[:, known]).all(1)]
        if len(strays) >= max(FIRST_ROWS, HABIT * len(values)):
            self.add_levels(slot, strays)
        creep = self._creep(slot, values, nearest)
        halves = []
        for half in np.array_split(np.arange(len(values)), 2):
            teaching = nearest >= 0
            teaching[half] = False
            taught = offsets.locate(patterns, values[teaching][:, known], nearest[teaching])
            self._settle(slot, patterns, taught.with_uncertainty(creep))
            halves.append(self._score_one(slot, values[half]).statistics)
        self._settle(slot, patterns, location.with_uncertainty(creep))
        self.averages[slot] = 0
        return np.concatenate(halves)

    def preview(self, slot: int, values: Floats) -> BatchVerdict:
        """Score one asset's `[row, sensor]` without remembering them. The expected values are in plant units."""
        remembered = self.averages[slot].copy()
        verdict = self._score_one(slot, values)
        self.averages[slot] = remembered
        return verdict

    def add_levels(self, slot: int, values: Floats) -> None:
        """Take `[row, sensor]` as normal too: each pattern that they show gets one more level, if it needs one."""
        own = slice(values.shape[1])  # the asset's sensors, without padding
        nearest = self._sort(slot, values)
        counts = self.counts[slot].copy()
        added = []
        for level in np.unique(nearest[nearest >= 0]):
            rows = values[nearest == level]
            pattern = self.level_patterns[slot, level]
            centre = self.centres[slot, level, own]
            seen = ~np.isnan(rows) & self.known[slot, own]
            shift = np.where(seen, rows - centre, 0).sum(0) / np.maximum(seen.sum(0), 1)
            by_chance = len(shift) * max(1, SPANS[-1] / len(rows))  # for the slower average, or so few rows' mean
            if np.square(self.whiteners[slot, pattern, -1, own, own] @ shift).sum() > by_chance:
                added.append((pattern, np.where(seen.any(0), centre + shift, centre)))
            else:
                counts[level] = max(counts[level], counts.max() / 2)
        for pattern, centre in added:
            level = self._pattern_count + self.accepted[slot] % ACCEPTED
            self.level_patterns[slot, level] = pattern
            self.centres[slot, level, own] = centre
            counts[level] = counts.max() / 2
            self.accepted[slot] += 1
            self.used[slot] = max(self.used[slot], level + 1)
        self._count(slot, counts)
        self.averages[slot] = 0

    def _sizes(self, sensors: int) -> dict[str, int]:
        return {"sensor": sensors, "pattern": self._pattern_count, "level": self._pattern_count + ACCEPTED}

    def _score_rows(self, slots: Integers, values: Floats, sensor_counts: Integers) -> tuple[Floats, Floats, Floats]:
        return score_rows(slots, values, sensor_counts, grouped(self, Mixtures), grouped(self, ErrorAverages))

    def _score_one(self, slot: int, values: Floats) -> BatchVerdict:
        slots = read_only(np.full(len(values), slot))
        return BatchVerdict(*self._score_rows(slots, _as_in_a_batch(values), _sensor_counts(slot, values)))

    def _sort(self, slot: int, values: Floats) -> Integers:
        """The likeliest level of each of `[row, sensor]`; -1 for one that is empty or a stray."""
        every_row = np.ones((1, len(values)), bool)
        rows = _as_in_a_batch(values[None])
        assignment = assign_rows(
            np.array([slot]), rows, every_row, _sensor_counts(slot, values), grouped(self, Mixtures)
        )
        nearest: Integers = assignment.nearest[0]
        distances = assignment.distances[0]
        if (nearest >= 0).any():
            usual = max(np.median(distances[nearest >= 0]), self.known[slot].sum(), 4)
            nearest[distances > STRAY * usual] = -1
        return nearest

    def _creep(self, slot: int, values: Floats, nearest: Integers) -> Floats:
        """The covariance to allow because a sensor that crept all through the warm-up will creep further."""
        errors = (values - self.preview(slot, values).expected)[:, self.known[slot]]
        errors = np.nan_to_num(np.where(nearest[:, None] >= 0, errors, 0))
        return np.diag(wander(torch.from_numpy(errors[None]))[0].numpy())

    def _place_levels(self, slot: int, patterns: Patterns, location: offsets.Location) -> None:
        """Put each pattern's level where the asset is thought to be."""
        known = self.known[slot]
        covariances = patterns.covariances + location.uncertainty
        self.centres[slot, : self._pattern_count][:, known] = location.centres
        self.deviations[slot][:, known] = offsets.standard(covariances)[0]
        self.precisions[slot] = np.eye(len(known))
        self.precisions[slot][:, np.outer(known, known)] = offsets.inverse(covariances).reshape(self._pattern_count, -1)
        self.heights[slot] = -offsets.log_determinant(covariances) / 2

    def _settle(self, slot: int, patterns: Patterns, location: offsets.Location) -> None:
        """Place the levels, and derive the matrices that whiten the moving averages of their errors."""
        self._place_levels(slot, patterns, location)
        lasting = offsets.lasting(patterns)
        of_averages = [(patterns.covariances - lasting) / span + lasting + location.uncertainty for span in SPANS]
        whiteners = offsets.whitener(np.stack(of_averages, axis=1)).reshape(self._pattern_count, len(SPANS), -1)
        self.whiteners[slot][..., np.outer(self.known[slot], self.known[slot])] = whiteners

    def _count(self, slot: int, counts: Floats | Integers) -> None:
        self.counts[slot] = counts
        self.log_odds[slot] = np.log((counts + 1) / (counts.max() + 1))


def joined(patterns: Patterns, sensors: Sequence[str], values: Floats, horizon: int | None = None) -> Membership:
    """One asset, in slot 0, that has joined the fleet with these `[row, sensor]`."""
    member = Membership(Shape(len(sensors), horizon or len(values)), len(patterns.means), patterns)
    parts.resize(member, 1)
    member.join(0, sensors, values)
    return member


def _as_in_a_batch(values: Floats) -> Floats:
    """The loops are compiled once for each kind of array, so they always get a batch's kind."""
    return read_only(np.ascontiguousarray(values, np.float64))


def _sensor_counts(slot: int, values: Floats) -> Integers:
    """A `Batch.sensor_counts` for one asset's `[row, sensor]`."""
    return read_only(np.full(slot + 1, values.shape[1]))
