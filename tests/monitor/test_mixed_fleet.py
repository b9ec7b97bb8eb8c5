"""Assets that differ in their sensors and settings are stepped together, and each gets what it would get alone."""

import numpy as np
import pytest

from stream_ad import Command, Monitor, Readings, Settings
from tests.plants import plant, readings, time_of

ROWS, WARMUP = 700, 120
FLEET = {  # in order of arrival, so that cohorts are widened under their first members: sensors, and settings
    "a": (2, {"limit_factor": 1.5, "off_when": "flow < 5", "settle_s": 10}),
    "b": (3, {"false_alarms_per_month": 100, "seed": 7}),
    "c": (5, {"raise_after": 8, "clear_after": 2, "clear_below": 0.5, "off_when": "flow < 1 or heat > 900"}),
    "d": (8, {"vmf": {"test_rows": 12, "measure": "mean"}, "rcae": {"noise_threshold": 1.0}}),
    "e": (9, {"no_data_s": 5}),
    "f": (16, {"limit_factor": 0.8}),
}
COLUMNS = ("status", "mode", "alarm", "change", "learners", "shares", "expected", "actual")


def fleet_settings(**overrides):
    monitor = {"warmup": WARMUP, "rcae": {"warmup_steps": 20}}
    return Settings(device="cpu", monitor=monitor, assets={name: own for name, (_, own) in FLEET.items()} | overrides)


def story(name):
    """Holes, a stop, a fault that ends, and a shift that is accepted."""
    sensors = FLEET[name][0]
    values = plant(ROWS, seed=sensors, sensors=sensors)
    values[np.random.default_rng(0).random(values.shape) < 0.02] = np.nan
    values[250:260, 0] = 0
    values[330:360, 1] += 9
    values[450:, 1] += 12
    return values


def run(names, monitor=None, start=0, end=ROWS):
    monitor, columns, journal = monitor or Monitor(fleet_settings()), {}, {name: [] for name in names}
    for first in range(start, end, 20):
        windows = [readings(story(name)[first : first + 20], first, name) for name in names]
        results = monitor.process(Readings.join(windows))
        transitions = results.transitions
        for name in names if first == 480 else ():
            transitions += monitor.apply(Command(id="1", asset=name, action="accept"), time_of(500))
        for each in transitions:
            journal[each.alarm.asset].append((each.event, each.time_ms, each.alarm.explanation.message))
        for scores in results.scores:
            for owner, name in enumerate(scores.assets):
                for column in COLUMNS:
                    columns.setdefault((name, column), []).append(getattr(scores, column)[scores.owner == owner])
    return monitor, {key: np.concatenate(parts) for key, parts in columns.items()}, journal


@pytest.fixture(scope="module")
def together():
    return run(list(FLEET))


def cohort_widths(monitor):
    return sorted(cohort.width for cohort in monitor._fleet.models.cohorts.values())


def test_six_sensor_counts_with_six_kinds_of_settings_take_two_steps(together):
    assert cohort_widths(together[0]) == [8, 16]


@pytest.mark.parametrize("name", FLEET)
def test_each_gets_what_it_gets_alone(together, name):
    monitor, columns, journal = run([name])
    assert cohort_widths(monitor) == [FLEET[name][0]]
    assert {"raised", "cleared", "applied"} <= {event for event, *_ in journal[name]}
    assert together[2][name] == journal[name]
    for key, alone in columns.items():
        np.testing.assert_allclose(together[1][key], alone, rtol=1e-3, atol=1e-3, err_msg=str(key))


def test_a_snapshot_holds_no_padding_and_a_wider_neighbour_may_come_at_any_time(together):
    alone, _, _ = run(["b"], end=400)
    among_others, _, _ = run(["b", "d"], end=400)
    assert len(among_others.snapshot(["b"])) == pytest.approx(len(alone.snapshot()), abs=50)
    alone.restore(among_others.snapshot(["d"]))
    _, columns, _ = run(["b", "d"], alone, start=400)
    for key, later in columns.items():
        np.testing.assert_allclose(together[1][key][400:], later, rtol=1e-3, atol=1e-3, err_msg=str(key))


@pytest.mark.parametrize("shaping", [{"warmup": 100}, {"t2": {"lags": 2}}, {"learners": ["t2"]}])
def test_what_shapes_arrays_separates_assets(shaping):
    monitor, _, _ = run(["b", "c"], Monitor(fleet_settings(c=shaping)), end=140)
    assert cohort_widths(monitor) == [3, 5]


def test_the_readings_are_left_as_they_were():
    """Among them are rows between two modes, and of an ignored sensor, which are blanked for the learners."""
    values = plant(600) + 40 * np.clip(3 * np.sin(np.arange(600) / 12), -1, 1)[:, None]
    monitor, given = Monitor(fleet_settings()), readings(values.copy())
    given.values.setflags(write=False)
    monitor.process(readings(values[:1], -1))
    monitor.apply(Command(asset="pump", action="ignore_sensor", sensor="heat"), 0)
    [scores] = monitor.process(given).scores
    np.testing.assert_array_equal(scores.actual, values)


def test_the_monitor_tells_how_soon_each_asset_is_fitted():
    monitor = Monitor(fleet_settings(slow={"warmup": 300}))
    monitor.process(Readings.join([readings(plant(50), asset="young"), readings(plant(130), asset="old")]))
    assert monitor.rows_until_fit(["young", "old", "new", "slow"]) == {"young": 70, "new": WARMUP, "slow": 300}
    monitor.process(readings(np.column_stack([plant(150)[130:], np.arange(20) % 3]), 130, "old"))  # a new sensor
    assert monitor.rows_until_fit(["old"]) == {"old": 100}
