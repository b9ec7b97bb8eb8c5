"""Plug-ins for the conformance suite: sound ones, and copies of one with a single flaw each."""

from collections import defaultdict

import numpy as np
from river import base, stats

from stream_ad import Learner, Verdict
from stream_ad.learners.component import BatchVerdict, Component
from stream_ad.state.parts import saved

HOUR_MS = 3_600_000


class DistanceFromMean(base.AnomalyDetector):
    def __init__(self):
        self.means = defaultdict(stats.Mean)

    def learn_one(self, x):
        for sensor, value in x.items():
            self.means[sensor].update(value)

    def score_one(self, x):
        return sum((value - self.means[sensor].get()) ** 2 for sensor, value in x.items())


class ByHour(Component):
    """Learns each sensor's level by hour of day, in plant units. It declines a row after a break, with NaN."""

    statistics = 1
    sums = saved("sums", float, 24, "sensor")
    counts = saved("counts", float, 24, "sensor")

    def fit(self, batch):
        self.learn(batch, np.ones(len(batch), bool))
        return np.nansum((batch.values - self._levels(batch)) ** 2, axis=1, keepdims=True)

    def score(self, batch):
        levels = self._levels(batch)
        squares = np.nan_to_num(batch.values - levels) ** 2
        squares[batch.after_break] = np.nan
        return BatchVerdict(squares.sum(1, keepdims=True), squares, batch.to_scaled(levels), ~batch.after_break)

    def learn(self, batch, trusted):
        read = ~np.isnan(batch.values) & trusted[:, None]
        np.add.at(self.sums, self._places(batch), np.where(read, batch.values, 0))
        np.add.at(self.counts, self._places(batch), read)

    def _levels(self, batch):
        return self.sums[self._places(batch)] / self.counts[self._places(batch)]

    def _places(self, batch):
        return batch.slots, batch.times_ms // HOUR_MS % 24


class Sound(Component):
    statistics = 1
    centre = saved("centre", float, "sensor")

    def fit(self, batch):
        self.centre[batch.asset_slots()] = batch.by_asset(batch.scaled).mean(1)
        return Sound.score(self, batch).statistics

    def score(self, batch):
        squares = (batch.scaled - self.centre[batch.slots]) ** 2
        return BatchVerdict(squares.sum(1, keepdims=True), squares, self.centre[batch.slots])

    def learn(self, batch, trusted):
        np.add.at(self.centre, batch.slots, (batch.scaled - self.centre[batch.slots]) * trusted[:, None] / 1000)


class RaisesAtTheStart(Sound):
    def __init__(self, shape):
        super().__init__(shape)
        self.rate = 1 / 0


class RaisesInALibrary(Sound):
    def learn(self, batch, trusted):
        np.linalg.inv(np.zeros((2, 2)))


class WrongShape(Sound):
    def score(self, batch):
        verdict = super().score(batch)
        return verdict._replace(statistics=verdict.statistics[:, 0])


class Negative(Sound):
    def score(self, batch):
        return super().score(batch)._replace(shares=batch.scaled)


class JudgesInNumbers(Sound):
    def score(self, batch):
        return super().score(batch)._replace(judged=np.ones(len(batch), int))


class HidesState(Sound):
    _lessons = 0

    def score(self, batch):
        verdict = super().score(batch)
        return verdict._replace(statistics=verdict.statistics + self._lessons)

    def learn(self, batch, trusted):
        super().learn(batch, trusted)
        self._lessons += 1


class Hoards(Sound):
    def __init__(self, shape):
        super().__init__(shape)
        self.history = defaultdict(list)

    def learn(self, batch, trusted):
        super().learn(batch, trusted)
        self.history["rows"].extend(batch.scaled)


class ForgetsBetweenCalls(Sound):
    def score(self, batch):
        verdict = super().score(batch)
        follows_on = np.diff(batch.slots, prepend=-1) == 0
        return verdict._replace(statistics=verdict.statistics + follows_on[:, None] * np.roll(verdict.statistics, 1))


class PoolsAssets(Sound):
    def learn(self, batch, trusted):
        super().learn(batch, trusted)
        self.centre[batch.asset_slots()] = self.centre[batch.asset_slots()].mean(0)


class AcceptsForAll(Sound):
    def adopt(self, batch):
        self.centre[:] = batch.scaled[-1]


class LearnsWhileScoring(Sound):
    def score(self, batch):
        verdict = super().score(batch)
        self.learn(batch, np.ones(len(batch), bool))
        return verdict


class WritesItsOwnMemory(Learner):
    statistics = 1

    def __init__(self, shape):
        self.last = shape.stack(shape.sensors)

    def fit(self, slots, rows, origin):
        return self.score(slots, rows).statistics

    def score(self, slots, rows):
        self.last[slots] = rows.values[:, -1]
        squares = rows.values.square()
        return Verdict(squares.sum(-1, keepdim=True), squares, 0 * squares, {})

    def learn(self, slots, rows, trusted):
        pass


class TrustsEverything(Sound):
    def learn(self, batch, trusted):
        super().learn(batch, np.ones_like(trusted))


class TripsOverGaps(Sound):
    def score(self, batch):
        return super().score(batch)._replace(shares=batch.values**2)


class DividesByTheVariance(Sound):
    def fit(self, batch):
        with np.errstate(all="ignore"):
            return super().fit(batch) / batch.by_asset(batch.scaled).var(1).min()


class GivesUpAfterAGap(Sound):
    gave_up = saved("gave_up", bool)

    def score(self, batch):
        self.gave_up[batch.slots[batch.after_break]] = True
        return super().score(batch)._replace(judged=~self.gave_up[batch.slots])


class BlindToOneAsset(Sound):
    def score(self, batch):
        verdict = super().score(batch)
        return verdict._replace(statistics=np.where(batch.slots[:, None] == 2, 1, verdict.statistics))


class BlamesTheWrongSensorOfOneAsset(Sound):
    def score(self, batch):
        verdict = super().score(batch)
        verdict.shares[batch.slots == 1] = np.roll(verdict.shares[batch.slots == 1], 1, axis=1)
        return verdict


class NeverLearns(Sound):
    def learn(self, batch, trusted):
        pass


class TwoForms(Sound):
    uses_loop = True

    def score(self, batch):
        verdict = super().score(batch)
        return verdict._replace(statistics=verdict.statistics * (1 if self.uses_loop else 1.01))


class CountsPadding(Sound):
    def score(self, batch):
        verdict = super().score(batch)
        return verdict._replace(statistics=verdict.shares.mean(1, keepdims=True))
