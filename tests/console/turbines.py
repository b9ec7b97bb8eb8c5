"""A staged wind farm with 20 days of rows. One turbine has given half its power for the last two."""

from contextlib import contextmanager

import numpy as np

from stream_ad.results import Status
from stream_ad.settings import Settings
from stream_ad.storage.sqlite import SqliteStore
from stream_ad.storage.store import AssetDescription, SensorDescription
from tests.console.staged import staged
from tests.storage import results
from tests.storage.services import Clock, catch_up

DAY = 86_400_000
STEP_MS = 1_800_000
END_MS = 1_762_516_800_000  # 2025-11-07T12:00Z, five days after New York's clocks went back
FAULT_MS = END_MS - 2 * DAY
TURBINE = "north/turbine-1"
HOSTILE = "<b>oil</b> %{x} | &"
SENSORS = ("wind", "power", "yaw", "gear", "energy", HOSTILE)
POWER_NOISE = 3
MONITOR = {"inputs": ["wind"], "angles": ["yaw"], "states": ["gear"]}


@contextmanager
def wind_farm(**console):
    clock = Clock()
    with staged(store=SqliteStore(":memory:", clock=clock), **console) as stage:
        _play(stage)
        catch_up(stage.store, clock)
        yield stage


def _play(stage):
    stage.state.settings = Settings(monitor=MONITOR)
    for name, days in ((TURBINE, 20), ("north/turbine-2", 3), ("north/turbine-3<i>", 3)):
        rows = _rows(name, days)
        stage.store.write_scores([rows])
        stage.store.write_sensors([rows])
        last = {"actual": rows.actual[-1], "expected": rows.expected[-1], "score": rows.score[-1]}
        stage.score([name], sensors=SENSORS, time_ms=END_MS, **last)
    stage.score([f"south/turbine-{number}" for number in range(8)], sensors=("wind",), time_ms=END_MS)
    described = {"power": SensorDescription(unit="<a>kW"), HOSTILE: SensorDescription("Gearbox sump")}
    stage.store.write_descriptions([AssetDescription(TURBINE, END_MS - 20 * DAY, described)])
    stage.publish(stage.raised(TURBINE, END_MS - 10 * DAY, sensor="power"))
    stage.publish(stage.cleared(TURBINE, END_MS - 9 * DAY))
    stage.publish(stage.raised(TURBINE, FAULT_MS, sensor="power"))


def _rows(name, days):
    """It stood still 15 days ago, was silent from 7 to 6.8 days ago, and had a fault that only the journal knows of."""
    random = np.random.default_rng(0)
    ago = np.arange(days * DAY // STEP_MS, -1, -1) * STEP_MS / DAY
    ago = ago[(ago > 7) | (ago < 6.8)]
    ones = np.ones(len(ago))
    wind = 8 + 3 * np.sin(ago * 7)
    expected = np.column_stack([wind, wind**3, 359 * ones, np.nan * ones, 10 * ones, 60 * ones])
    actual = expected + random.normal(0, [0.001, POWER_NOISE, 3, 0, 1, 1], expected.shape)
    actual[:, 2] %= 360
    actual[:, 3] = np.where(wind > 8, 2, 1)
    in_alarm = (ago <= 2) & (name == TURBINE)
    actual[in_alarm | ((ago >= 9) & (ago <= 10)), 1] /= 2
    is_off = (ago > 14) & (ago < 15)
    actual[is_off, 1] = 0
    actual[is_off, 4] = 1e6 - ago[is_off]
    expected[is_off] = np.nan
    return results.scores(
        (END_MS - ago * DAY - results.T0) / 1000,
        np.where(is_off, np.nan, np.where(in_alarm, 5, 0.4)),
        assets=[name],
        sensors=SENSORS,
        alarm=in_alarm,
        status=np.where(is_off, Status.off, Status.watching),
        mode=~is_off,
        actual=actual,
        expected=expected,
    )
