"""One asset's rows with times of a test's choosing, as a recording or as they arrive live."""

from dataclasses import replace

import numpy as np

from stream_ad import Monitor, Readings
from stream_ad.results import Status
from tests.plants import NAMES, START_MS, settings

HOUR_MS = 3_600_000


def seconds(rows):
    return START_MS + 1000 * np.arange(rows)


def messages(times_ms, values, arrived_ms=None, rows_each=1, names=NAMES):
    """With `arrived_ms`, each window arrives when its last row does."""
    starts = np.arange(0, len(times_ms), rows_each)
    counts = np.diff(starts, append=len(times_ms))
    whole = Readings.of_asset("pump", names[: values.shape[1]], times_ms, values)
    arrived_ms = None if arrived_ms is None else np.asarray(arrived_ms)[starts + counts - 1]
    assets, sensors = ["pump"] * len(starts), whole.sensors * len(starts)
    return replace(whole, assets=assets, sensors=sensors, counts=counts, arrived_ms=arrived_ms)


class Timeline:
    """Results pile up, in the order in which the Monitor gives them."""

    def __init__(self, reorder=False, **monitor):
        self.settings, self.reorder = settings(**monitor), reorder
        self.monitor = Monitor(self.settings, reorder=reorder)
        self.blocks, self.transitions = [], []

    def feed(self, times_ms, values, arrived_ms=None, rows_each=1, per_call=None):
        per_call = per_call or len(times_ms)
        for first in range(0, len(times_ms), per_call):
            rows = slice(first, first + per_call)
            arrived = None if arrived_ms is None else arrived_ms[rows]
            self.take(messages(times_ms[rows], values[rows], arrived, rows_each))
        return self

    def take(self, readings):
        """A live call is followed by a tick."""
        self._keep(self.monitor.process(readings))
        if readings.arrived_ms is not None:
            self.tick(readings.arrived_ms[-1])

    def tick(self, clock_ms):
        self._keep(self.monitor.release(int(clock_ms)))
        self.transitions += self.monitor.tick(int(clock_ms))
        return self

    def restart(self):
        snapshot = self.monitor.snapshot()
        self.monitor = Monitor(self.settings, reorder=self.reorder)
        assert self.monitor.restore(snapshot) == []
        return self

    def calls(self):
        return [t.alarm.kind for t in self.transitions if t.announced]

    def said(self, kind, event="raised"):
        return [t.alarm.explanation.message for t in self.transitions if (t.alarm.kind, t.event) == (kind, event)]

    def notes(self):
        return [t.note for t in self.transitions if t.event == "noted"]

    def standing(self):
        return [alarm.kind for alarm in self.monitor.alarms() if alarm.active]

    def set_aside(self):
        return sum(Status(code).set_aside for code in self.status)

    def _keep(self, results):
        self.blocks += results.scores
        self.transitions += results.transitions

    def __getattr__(self, column):
        return np.concatenate([getattr(block, column) for block in self.blocks])
