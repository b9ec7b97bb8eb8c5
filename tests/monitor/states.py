"""A pump whose levels follow its state."""

import numpy as np
from scipy.signal import lfilter

from tests.plants import NAMES, Watch, plant

SENSORS = [*NAMES, "state"]
LEVELS = {
    "RUN": np.zeros(6),
    "MANUAL": np.zeros(6),
    "IDLE": np.array([-20, -15, -12, -25, -8, 0]),
    "BOOST": np.array([10, 7, 6, 12, 4, 0]),
    "CLEANING": np.array([30, -15, 0, 0, 25, 0]),
    "STOPPED": np.full(6, -50),
}
SHIFTS = [("RUN", 130), ("IDLE", 70)]


def spelt_out(stays):
    return [state for state, rows in stays for _ in range(rows)]


def pump(stays, seed=0, lag_rows=0, levels=LEVELS, acts_as=None):
    """`[row, sensor]` with the state last. The values are those of the stays `acts_as`, if that is given."""
    states = spelt_out(stays)
    targets = np.array([levels[state] for state in spelt_out(acts_as or stays)], float)
    kept = np.exp(-1 / lag_rows) if lag_rows else 0
    values = plant(len(states), seed) + lfilter([1 - kept], [1, -kept], targets, axis=0)
    return np.column_stack([values.astype(object), np.array(states, object)])


def watching(rows, sensors=SENSORS, **monitor):
    return Watch(**{"states": ["state"]} | monitor).feed(rows, sensors)


def notes(watch):
    return [each.note for each in watch.transitions if each.event == "noted"]
