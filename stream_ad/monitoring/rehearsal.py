"""Runs the compiled loops once, so that the first real rows do not wait for the compiler."""

from dataclasses import replace

import numpy as np

from stream_ad.learners.t2.hotelling import WIDE
from stream_ad.monitoring.monitor import Monitor
from stream_ad.readings import Readings
from stream_ad.settings import Settings


def rehearse() -> None:
    """It takes about a minute the first time on a machine, and a second or two once the loops are cached."""
    _watch_a_plant(warmup=60, rows=150, period_ms=1000)
    _watch_a_plant(warmup=200, rows=400, period_ms=3_600_000)  # enough for `relations`, and for half-day reviews
    _watch_a_wide_asset()
    _wait_for_late_rows()
    _watch_states()


def _watch_a_plant(warmup: int, rows: int, period_ms: int) -> None:
    chosen = {"warmup": warmup, "off_when": "a > 999", "rcae": {"warmup_steps": 1}}
    monitor = Monitor(Settings(device="cpu", monitor=chosen | {"sensors": {"a": {"least_change": 0.1}}}))
    set_points = 100 * (np.arange(rows)[:, None] // 20 % 2)
    for sensors in (["a"], ["a", "b"]):  # an asset of one sensor has fewer components, which some loops are made for
        values = set_points + np.random.default_rng(0).normal(size=(rows, len(sensors)))
        for call in np.split(np.arange(rows), [rows - 1]):  # a lone row has array types of its own
            monitor.process(Readings.of_asset("".join(sensors), sensors, period_ms * call, values[call]))
    monitor.tick(0)


def _watch_a_wide_asset() -> None:
    monitor = Monitor(Settings(device="cpu", monitor={"warmup": 30, "learners": ["t2"], "relations": False}))
    values = np.random.default_rng(0).normal(size=(32, WIDE + 1))
    monitor.process(Readings.of_asset("wide", [str(sensor) for sensor in range(WIDE + 1)], np.arange(32), values))


def _wait_for_late_rows() -> None:
    monitor = Monitor(Settings(device="cpu"), reorder=True)
    swapped_ms = 1000 * (np.arange(20) ^ 1) + 1000
    readings = Readings.of_asset("jittery", ["a"], swapped_ms, np.zeros((20, 1)))
    monitor.process(replace(readings, arrived_ms=swapped_ms[-1:]))
    monitor.release(60_000)


def _watch_states() -> None:
    monitor = Monitor(Settings(device="cpu", monitor={"warmup": 200, "states": ["gear"], "rcae": {"warmup_steps": 1}}))
    gears = np.arange(230) // 20 % 2
    values = np.column_stack([gears, 100 * gears[:, None] + np.random.default_rng(0).normal(size=(230, 2))])
    monitor.process(Readings.of_asset("geared", ["gear", "a", "b"], 1000 * np.arange(230), values))
