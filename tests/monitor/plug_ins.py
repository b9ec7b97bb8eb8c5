"""Learners for the tests, named as `tests.monitor.plug_ins:NAME`. Most of them fail in some way."""

import numpy as np
import torch

from stream_ad import BatchVerdict, Component, Learner, Verdict, saved

POISON = 50.125  # these learners choke on the first sensor's values within a billionth of this healthy one


def named(*classes):
    return [f"{__name__}:{each}" for each in classes]


def poisoned(batch):
    return np.abs(batch.values[:, 0] - POISON) < 1e-9


class Smooth(Component):
    """It remembers rows, so a failure that is not undone shows in its later scores."""

    statistics = 1
    margin = 3.0
    centre = saved("centre", float, "sensor")
    average = saved("average", float)

    def fit(self, batch):
        return Smooth.score(self, batch).statistics

    def score(self, batch):
        squares = (batch.scaled - self.centre[batch.slots]) ** 2
        statistics = np.empty((len(batch), 1))
        for row, slot in enumerate(batch.slots):
            statistics[row] = self.average[slot] = (self.average[slot] + squares[row].sum()) / 2
        return BatchVerdict(statistics, squares, self.centre[batch.slots])

    def learn(self, batch, trusted):
        np.add.at(self.centre, batch.slots[trusted], batch.scaled[trusted] / 5000)


class Raises(Smooth):
    calls = 0

    def score(self, batch):
        Raises.calls += 1
        verdict = super().score(batch)
        if poisoned(batch).any():
            raise ZeroDivisionError("it has already remembered the rows")
        return verdict


class GivesNan(Smooth):
    def score(self, batch):
        self.average[batch.slots[poisoned(batch)]] = np.nan
        return super().score(batch)


class Misshapen(Smooth):
    def score(self, batch):
        verdict = super().score(batch)
        return verdict._replace(shares=verdict.shares[:, :1]) if poisoned(batch).any() else verdict


class Scribbles(Smooth):
    def score(self, batch):
        if poisoned(batch).any():
            batch.scaled[:] = 0
        return super().score(batch)


class Declines(Smooth):
    def score(self, batch):
        return super().score(batch)._replace(judged=~poisoned(batch))


class CannotFit(Smooth):
    def fit(self, batch):
        if poisoned(batch).any():
            raise ValueError
        return super().fit(batch)


class FitsWithNan(Smooth):
    def fit(self, batch):
        return np.where(poisoned(batch)[:, None], np.nan, super().fit(batch))


class CannotLearn(Smooth):
    def learn(self, batch, trusted):
        super().learn(batch, trusted)
        if poisoned(batch).any():
            self.centre[batch.slots] = 1e6
            raise ValueError


class ReplacesItsArray(Smooth):
    def learn(self, batch, trusted):
        self.centre = self.centre.copy()
        super().learn(batch, trusted)
        if poisoned(batch).any():
            raise ValueError


class RunsOutOfMemory(Smooth):
    def fit(self, batch):
        raise MemoryError


class KeepsObjects(Smooth):
    notes = saved("notes", object)


class NeedsThreeSensors(Smooth):
    def __init__(self, shape):
        if shape.sensors < 3:
            raise ValueError("too few sensors")
        super().__init__(shape)


class NanLearner(Learner):
    """One NaN row, far out, would stay in its memory for good."""

    statistics = 1

    def __init__(self, shape):
        self.last = shape.stack(1, 1)

    def fit(self, slots, rows, origin):
        return self.score(slots, rows).statistics

    def score(self, slots, rows):
        squares = rows.values.square()
        nan_if_far_down = 0 * (rows.values[..., :1] + 4).log()
        statistics = squares.sum(-1, keepdim=True) + nan_if_far_down.cumsum(1) + 0 * self.last[slots]
        return Verdict(statistics, squares, 0 * squares, {"last": statistics[:, -1:]})

    def learn(self, slots, rows, trusted):
        pass


class PublicConstant(NanLearner):
    def __init__(self, shape):
        self.weights = torch.ones(shape.sensors)


class Recorder(Smooth):
    batches = []  # noqa: RUF012

    def score(self, batch):
        Recorder.batches.append(batch)
        return super().score(batch)
