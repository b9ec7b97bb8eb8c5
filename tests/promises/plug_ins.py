"""Plug-ins as a user of the first release wrote them. Stored snapshots name this module, so it stays as it is."""

from river import anomaly, preprocessing

from stream_ad import Learner, Verdict

trees = preprocessing.MinMaxScaler() | anomaly.HalfSpaceTrees(n_trees=5, height=4, window_size=30, seed=1)


class Distance(Learner):
    """How far a row is from a centre that it learns, and from the row that it remembers."""

    statistics = 2

    def __init__(self, shape):
        self.centre = shape.stack(shape.sensors)
        self.last = shape.stack(shape.sensors)

    def fit(self, slots, rows, origin):
        self.centre[slots] = rows.values.mean(1)
        verdict = self.score(slots, rows)
        self.last[slots] = verdict.memory["last"]
        return verdict.statistics

    def score(self, slots, rows):
        centre = self.centre[slots, None].expand_as(rows.values)
        squares = (rows.values - centre).square()
        steps = rows.values.diff(dim=1, prepend=self.last[slots, None]).square()
        statistics = squares.sum(-1, keepdim=True).repeat(1, 1, 2)
        statistics[..., 1] = steps.sum(-1)
        return Verdict(statistics, squares, centre, {"last": rows.values[:, -1]})

    def learn(self, slots, rows, trusted):
        self.centre[slots] += ((rows.values - self.centre[slots, None]) * trusted[..., None]).sum(1) / 100
