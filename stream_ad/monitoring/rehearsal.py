"""Runs the compiled loops once, so that the first real rows do not wait for the compiler."""

import numpy as np

from stream_ad.monitoring.monitor import Monitor
from stream_ad.readings import Readings
from stream_ad.settings import Settings

ROWS = 150


def rehearse() -> None:
    """It takes about a minute the first time on a machine, and a second or two once the loops are cached."""
    chosen = {"warmup": 60, "off_when": "a > 999", "rcae": {"warmup_steps": 1}}
    monitor = Monitor(Settings(device="cpu", monitor=chosen))
    set_points = 100 * (np.arange(ROWS)[:, None] // 20 % 2)
    for sensors in (["a"], ["a", "b"]):  # an asset of one sensor has fewer components, which some loops are made for
        values = set_points + np.random.default_rng(0).normal(size=(ROWS, len(sensors)))
        for rows in np.split(np.arange(ROWS), [ROWS - 1]):  # a lone row has array types of its own
            monitor.process(Readings.of_asset("".join(sensors), sensors, 1000 * rows, values[rows]))
    monitor.tick(0)
