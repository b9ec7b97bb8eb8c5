"""All that is learnt about some assets: baseline, learners, the fleet's patterns and limits."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch

from stream_ad.arrays import Flags, Floats, Integers
from stream_ad.learners.catalogue import FLEET, build_learners
from stream_ad.learners.learner import Learner, Shape
from stream_ad.learners.loops.rows import SeatedRows
from stream_ad.learners.membership import Membership
from stream_ad.learners.membership_patterns import Patterns
from stream_ad.learners.stacked import Stacked
from stream_ad.monitoring.attribution import attribute, speakers
from stream_ad.monitoring.baseline import Baseline
from stream_ad.monitoring.changes import Changes
from stream_ad.monitoring.jury import Jury
from stream_ad.monitoring.limits import Limits
from stream_ad.settings.monitor import MonitorSettings

Names = tuple[str, ...]  # of the watched sensors

HORIZON = 4  # warm-ups over which what was learnt fades
CHANGE_CHANCE = 2e-3  # for a healthy row; a change calls nobody, so it is not held to the budget


class Design(NamedTuple):
    """What assets must have in common to share arrays."""

    sensors: int
    settings: MonitorSettings
    patterns: int = 0  # how many its fleet has
    borrowed: bool = False  # those are all that it has, until its own warm-up ends


class Assessment(NamedTuple):
    statistics: Floats  # [row, statistic]: raw; each learner's in turn, and last that of change
    learners: Floats  # [row, learner]: 1 is the limit, here and below
    score: Floats  # [row]; NaN for a row with no value, or between two modes
    change: Floats  # [row]; likewise
    mode: Integers  # [row]: from 0; -1 with no value, -2 between two
    shares: Floats  # [row, sensor]
    expected: Floats  # [row, sensor]


class Model(Stacked):
    """Values are in plant units, with NaN for missing."""

    def __init__(self, design: Design, device: torch.device) -> None:
        settings = design.settings
        shape = Shape(design.sensors, HORIZON * settings.warmup, settings.seed, device)
        self._limit_factor = np.float32(settings.limit_factor)
        self.baseline = Baseline(design.sensors, shape.horizon)
        self.jury = Jury(shape, {} if design.borrowed else build_learners(shape, settings))
        self.membership = Membership(design.sensors, design.patterns, shape.horizon) if design.patterns else None
        self.digest = np.zeros(0, np.int64)  # of the patterns; 0 for none
        self.changes = Changes(design.sensors)
        voices: dict[str, Learner | Membership] = {**self.jury.learners}
        voices |= {FLEET: self.membership} if self.membership else {}
        self.names = tuple(voices)
        self._groups = np.arange(len(voices) + 1).repeat([*(voice.statistics for voice in voices.values()), 1])
        margins = [voice.margin for voice in voices.values() for _ in range(voice.statistics)]
        chances = [1e-15] * len(margins) + [CHANGE_CHANCE]
        self.limits = Limits([*margins, Learner.margin], shape.horizon, settings.false_alarms_per_month, chances)

    def fit(
        self, slots: Integers, values: Floats, period_ms: Floats, patterns: Patterns | None, names: Sequence[Names]
    ) -> Floats:
        """Learn a warm-up, `[asset, row, sensor]`, and return it without what was left out."""
        cleaned, scaled, doubt = self.baseline.fit(slots, values)
        parts = [self.jury.fit(slots, scaled, doubt, self.baseline.origin(slots))]
        # A warm-up's averages are drawn to levels that they helped to make, and later ones are off by those levels'
        # errors. That matters where a mode has not many more rows than an average spans.
        spans = np.array([n for each in self.jury.learners.values() for n in each.spans or [0] * each.statistics])
        share = spans / values.shape[1]
        parts[0] *= (1 + share) * (1 + share * self.baseline.modes.known[slots, None, None])
        if self.membership and patterns:
            assets = zip(slots.tolist(), names, cleaned, strict=True)
            parts.append(np.stack([self.membership.fit(slot, patterns, each, rows) for slot, each, rows in assets]))
            self.digest[slots] = patterns.digest
        statistics = np.nan_to_num(np.concatenate([*parts, self.changes.fit(slots, scaled)], axis=-1))
        for own, rows in zip(statistics, cleaned, strict=True):
            blank = np.isnan(rows).all(1)  # such rows score nothing, so others stand in for them
            own[:] = np.resize(own[~blank], own.shape) if 0 < blank.sum() < len(blank) else own
        self.limits.fit(slots, statistics, period_ms)
        return cleaned

    def borrow(self, slot: int, values: Floats, period_ms: float, patterns: Patterns, names: Names) -> None:
        """Join a fleet with a few `[row, sensor]`. The limits are those that its other new members needed."""
        assert self.membership
        self.membership.fit(slot, patterns, names, values)
        own, self.digest[slot] = patterns.among(names), patterns.digest
        self.baseline.borrow(slot, self.membership.levels[slot, : len(own.means)], own.covariances.mean(0))
        self.changes.variance[slot] = self.changes.restlessness[slot] = 1
        statistics = np.pad(patterns.calibration, ((0, 0), (0, 1)), constant_values=1)
        self.limits.fit(np.array([slot]), statistics[None], np.array([period_ms]))

    def assess(self, seats: Integers, values: Floats) -> Assessment:
        """Score and remember `[row, sensor]`, each asset's together. Those between two modes are blanked in place."""
        scaled, doubt, mode = self.baseline.scaled(seats, values, follow=True)
        statistics, blames, expectations = self._ask(SeatedRows(seats, scaled, doubt), values, mode)
        jumps = self.changes.step(seats, scaled, statistics)
        scores = self.limits.scores(seats, statistics, self._groups)
        learners = scores[:, :-1] / self._limit_factor
        score, change, speaker = speakers(learners, scores[:, -1], mode)
        expected = self.baseline.unscaled(seats, mode, expectations, speaker)
        return Assessment(
            statistics, learners, score, change, mode, attribute(learners, blames, doubt, jumps), expected
        )

    def reassess(self, slot: int, values: Floats) -> Assessment:
        """Score an asset's latest `[row, sensor]` again, so that what they first showed leaves the moving averages."""
        seats = np.full(len(values), slot)
        self.assess(seats, values.copy())
        return self.assess(seats, values.copy())

    def learn(self, slots: Integers, values: Floats, statistics: Floats, trusted: Flags, calm: Flags) -> None:
        """From `[asset, row, ...]`. Limits learn the trusted rows; the rest only those also under the limit."""
        rows, gate = (
            self.baseline.scaled(slots.repeat(values.shape[1]), values.reshape(-1, values.shape[2])),
            trusted & calm,
        )
        scaled, doubt = rows.values.reshape(values.shape), rows.doubt.reshape(values.shape)
        self.baseline.learn(slots, scaled, gate)
        self.jury.learn(slots, scaled, doubt, gate)
        if self.membership:
            self.membership.learn(slots, values, gate)
        self.limits.learn(slots, statistics, trusted)

    def adopt(self, slot: int, values: Floats, calm_below: float) -> bool:
        """Take `[row, sensor]` as normal too. Says whether new modes were not enough, so that limits were widened."""
        self.baseline.adopt(slot, values)
        if self.membership:
            self.membership.adopt(slot, values)
        statistics = self.reassess(slot, values).statistics
        scores = self.limits.scores(np.full(len(values), slot), statistics, np.arange(len(self._groups)))
        high = np.quantile(scores, 0.95, axis=0) > calm_below * self._limit_factor
        self.limits.widen(slot, statistics, high)
        return bool(high[:-1].any())

    def expected(self, slot: int, values: Floats, learners: Floats) -> Floats:
        """What the learner that speaks for these scores expects of `[row, sensor]`, after the first few rows."""
        seats = np.full(len(values), slot)
        scaled, doubt, mode = self.baseline.scaled(seats, values)
        with self.undoing([slot], always=True):
            expectations = self._ask(SeatedRows(seats, scaled, doubt), values, mode)[2]
        speaker = speakers(np.tile(learners, (len(values), 1)), np.zeros((len(values), 2), np.float32)[:, 0], mode)[2]
        return self.baseline.unscaled(seats, mode, expectations, speaker)

    def _ask(self, rows: SeatedRows, values: Floats, mode: Integers) -> tuple[Floats, Floats, Floats]:
        """The `[row, statistic]`, and each learner's `[learner, row, sensor]` shares and scaled expected values."""
        statistics = np.zeros((len(values), len(self._groups)), np.float32)
        blames, expectations = np.zeros((2, len(self.names), *values.shape), np.float32)
        self.jury.score(rows, statistics, blames, expectations)
        if self.membership:
            own, shares, expected = (part[:, 0] for part in self.membership.score(rows.seats, values[:, None], True))
            statistics[:, -1 - own.shape[1] : -1], blames[-1] = own, shares
            expectations[-1] = self.baseline.rescaled(rows.seats, mode, expected)
        return statistics, blames, expectations
