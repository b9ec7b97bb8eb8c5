"""Generated assets that live for weeks and months, at a row every half hour, and a Monitor to watch them."""

import numpy as np
from scipy.signal import lfilter

from stream_ad import Command, Monitor, Readings
from tests.plants import NAMES, START_MS, WARMUP, Watch, plant, settings

PERIOD_MS = 1_800_000
DAY = 48  # rows
WEEK = 7 * DAY
ONSET = WARMUP + 2 * WEEK
FLOW, PRESSURE, CURRENT, SPEED, HEAT = range(5)
NOTICE = "drifted_baseline"
FLOW_CALLS, WEAR_CALLS = ("anomaly", "raised", "flow"), (NOTICE, "raised", "heat")
QUICK = {"learners": ["t2"]}


def time_of(row):
    return START_MS + PERIOD_MS * row


def readings(values, first, asset="pump"):
    names = [*NAMES, "extra0", "extra1"][: values.shape[1]]
    return Readings.of_asset(asset, names, time_of(first + np.arange(len(values))), values)


class Life(Watch):
    """A `Watch` on the slow clock, which is fed one array up to given rows."""

    def __init__(self, values, **monitor):
        self.values, self.table = values, QUICK | monitor
        super().__init__(**self.table)

    def until(self, row=None):
        values = self.values[self.rows : row]
        results = self.monitor.process(readings(values, self.rows))
        self.rows += len(values)
        self.blocks += results.scores
        self.transitions += results.transitions
        return self

    def do(self, action, **fields):
        command = Command(id=str(len(self.transitions)), asset="pump", action=action, **fields)
        transitions = self.monitor.apply(command, time_of(self.rows - 1))
        assert {t.event for t in transitions} == {"applied"}
        self.transitions += transitions
        return self

    def restart(self, **changed):
        snapshot, self.monitor = self.monitor.snapshot(), Monitor(settings(**self.table | changed))
        assert self.monitor.restore(snapshot) == []
        return self

    def calls(self):
        """The kind, event and leading sensor of each."""
        return [(t.alarm.kind, t.event, named(t.alarm)[0]) for t in self.transitions if t.announced]

    def rows_of_calls(self):
        return [(t.time_ms - START_MS) // PERIOD_MS for t in self.transitions if t.announced]

    def active(self):
        return {alarm.kind: named(alarm) for alarm in self.monitor.alarms() if alarm.active}

    def notice(self):
        [notice] = [alarm for alarm in self.monitor.alarms() if alarm.kind == NOTICE]
        return notice


def named(alarm):
    return [each.sensor for each in alarm.explanation.sensors]


def pump(weeks, *faults, seed=0, sensors=6):
    """It runs for so many weeks after `ONSET`. A fault is its first and last day from then, a sensor and an amount."""
    values = plant(ONSET + weeks * WEEK, seed, sensors)
    for start, stop, sensor, added in faults:
        values[day(start) : stop and day(stop), sensor] += added
    return values


def day(number):
    return ONSET + round(number * DAY)


def wear(values, sensor, a_week, weeks=np.inf):
    values[:, sensor] += a_week * np.clip((np.arange(len(values)) - ONSET) / WEEK, 0, weeks)
    return values


def driven(load, seed=0):
    """Six sensors that follow a load closely, of which the flow is the load itself."""
    noise = np.random.default_rng(seed).normal(size=(len(load), 6))
    return 50 + load[:, None] * [1, 0.8, 1.5, -0.7, 1.2, 0.5] + 0.05 * noise


def usual_load(rows, seed=1):
    return lfilter([0.6], [1, -0.8], np.random.default_rng(seed).normal(size=rows))


def weather(rows):
    """It wanders over days."""
    return lfilter([0.2], [1, -0.99], np.random.default_rng(2).normal(size=rows))
