import re
import tomllib
from dataclasses import dataclass, replace

import numpy as np
import pytest

from stream_ad import Readings, Settings
from stream_ad.cli.loading import load_settings
from stream_ad.recordings.advice.sample import draw
from stream_ad.recordings.inspection import describe
from stream_ad.recordings.reader import read_recordings

MINUTE_MS = 60_000
HOUR_MS = 60 * MINUTE_MS
DAY_MS = 24 * HOUR_MS
START_MS = 1_704_067_200_000  # a Monday


@dataclass
class Inspected:
    text: str

    @property
    def toml(self):
        return self.text[self.text.index("# Settings") :]

    @property
    def settings(self):
        return Settings(**tomllib.loads(self.toml))

    @property
    def accepted(self):
        """The settings of an engineer who agrees with every comment."""
        return Settings(**tomllib.loads(re.sub(r"(?m)^# (?=\w+ = )", "", self.toml)))


def asset(sensors, period_ms=MINUTE_MS, name="pump", units=None):
    values = np.column_stack(list(sensors.values()))
    readings = Readings.of_asset(name, list(sensors), START_MS + period_ms * np.arange(len(values)), values)
    return replace(readings, units=units and {0: units})


def inspect(*assets, settings=None):
    with read_recordings([assets], settings or Settings()) as recordings:
        return Inspected("\n".join(describe(recordings, width=1000)))


def noise(rows, seed=0):
    return np.random.default_rng(seed).normal(size=rows)


def wave(rows, length, seed=0):
    return 50 + 5 * np.sin(2 * np.pi * np.arange(rows) / length) + noise(rows, seed)


def weekdays(rows, period_ms):
    return 50 + 10 * (np.arange(rows) * period_ms // DAY_MS % 7 < 5) + noise(rows)


@pytest.mark.parametrize(
    ("values", "period_ms", "seen", "warmup"),
    [
        (wave(40 * 4320, 4320), 20_000, "a daily rhythm", "14d"),
        (wave(8 * 4320, 4320), 20_000, "a daily rhythm", "4d"),
        (weekdays(70 * 144, 10 * MINUTE_MS), 10 * MINUTE_MS, "a weekly rhythm", "28d"),
        (wave(730 * 24, 365 * 24), HOUR_MS, "the seasons", "365d"),
        (wave(730, 365), DAY_MS, "the seasons", "365d"),
        (wave(30_000, 1080), 1000, "a cycle of 18 min", "3h"),
        (wave(40 * 1440, 360), MINUTE_MS, "a cycle of 6 h", "3d"),
    ],
    ids=["daily", "few days", "weekly", "seasons", "daily means", "cycle", "cycle that divides the day"],
)
def test_the_warm_up_covers_the_rhythm(values, period_ms, seen, warmup):
    pump = asset({"flow": values, "other": noise(len(values), 1)}, period_ms)
    found = inspect(pump)
    assert f"{seen} in flow\n" in found.text
    assert found.text.count(" in flow\n") == 1
    assert "Nothing is wrong" not in found.text
    assert found.settings.monitor.warmup == warmup
    assert "Nothing is wrong" in inspect(pump, settings=found.settings).text


def test_two_days_are_enough_to_doubt_a_warm_up_of_hours():
    pump = asset({"flow": wave(2 * 4320, 4320) + np.repeat(noise(48), 180)}, 20_000)
    found = inspect(pump)
    assert "1,000 rows (5.6 h) is too short for what may be a daily rhythm (flow)" in found.text
    assert found.settings.monitor.warmup == "24h"


def test_an_oscillation_that_sets_in_later_is_no_cycle():
    values = np.where(np.arange(30_000) < 3000, 50 + noise(30_000), wave(30_000, 1080))
    assert "cycle" not in inspect(asset({"flow": values}, 1000)).text


def test_a_single_year_is_too_short_to_hold_the_seasons_and_a_watch():
    found = inspect(asset({"oil_temp": wave(365 * 24, 365 * 24)}, HOUR_MS))
    assert "too short for the seasons (oil_temp); give `stream-ad train` 365 d" in found.text
    assert found.settings.monitor.warmup == 1000


@pytest.mark.parametrize(("rows", "period_ms"), [(5000, 1000), (3000, 10 * MINUTE_MS), (5000, HOUR_MS)])
def test_sensors_that_only_wander_get_no_advice(rows, period_ms):
    sensors = {f"s{seed}": 1000 + noise(rows, seed).cumsum() for seed in range(20)}
    found = inspect(asset(sensors, period_ms))
    assert "Nothing is wrong" in found.text
    assert found.accepted == Settings()


def test_assets_get_the_warm_ups_that_each_needs():
    daily = [asset({"flow": wave(30 * 1440, 1440)}, name=name) for name in "ab"]
    settings = inspect(
        *daily, asset({"flow": noise(900)}, name="c[1]"), asset({"flow": noise(5000)}, name="d")
    ).settings
    assert [settings.for_asset(name).warmup for name in ("a", "b", "c[1]", "d")] == ["14d", "14d", 300, 1000]


def test_gaps_codes_and_a_stray_time_do_not_hide_a_rhythm():
    values = wave(30 * 1440, 1440)
    values[5000:9000] = np.nan
    values[::97] = -9999
    stray = Readings.of_asset("pump", ["flow"], [0], [[50]])
    assert "a daily rhythm in flow" in inspect(asset({"flow": values}), stray).text


@pytest.mark.parametrize("codes", [[-999], [9999], [32767], [-999.25], [-9999, -999, 65535]])
def test_codes_for_a_missing_value_even_if_they_come_once(codes):
    pump = asset({"flow": np.append(50 + noise(3000), codes)})
    settings = inspect(pump).settings
    assert list(settings.recording.missing_values) == codes
    assert "Nothing is wrong" in inspect(pump, settings=settings).text


@pytest.mark.parametrize(
    ("name", "unit", "usual", "wrong", "valid"),
    [
        ("x", None, 10, -273.2, (-60, 2000)),
        ("bath", "°C", -196, -300, (-272, 2000)),
        ("Humidity", "%", 60, 255, (-5, 110)),
        ("wind", "m/s", 8, -40, (-1, 120)),
    ],
)
def test_impossible_values_get_a_valid_range(name, unit, usual, wrong, valid):
    pump = asset({name: np.append(usual + noise(3000), wrong)}, units=unit and {name: unit})
    found = inspect(pump)
    assert f"{name!r} reads {wrong}" in found.text
    assert found.settings.monitor.sensor(name).valid == valid
    assert "Nothing is wrong" in inspect(pump, settings=found.settings).text


def test_a_code_outside_the_valid_range_is_missing_already():
    pump = asset({"flow": np.append(50 + noise(3000), [-999, -999, 32767])})
    found = inspect(pump, settings=Settings(monitor={"sensors": {"flow": {"valid": [0, 100]}}}))
    assert "Nothing is wrong" in found.text
    assert not found.settings.recording.missing_values


def test_true_values_that_look_like_codes_are_left_alone():
    sensors = {
        "reactive": np.append(np.clip(100 * noise(3000), -270, None), -273.1),
        "speed": np.append(np.clip(9000 + 400 * noise(3000), None, 9990), 9999),
    }
    assert "Nothing is wrong" in inspect(asset(sensors)).text


def machine(rows=6000):
    random = np.random.default_rng(0)
    is_running = np.repeat(random.random(rows // 100) < 0.8, 100)
    speed = is_running * (1450 + 20 * noise(rows)) + np.abs(noise(rows, 1))
    return {
        "Motor Speed": speed,
        "p": 0.2 + speed / 300 + 0.1 * noise(rows, 2),
        "WindingTemp": 20 + speed / 30 + noise(rows, 3),
        "AmbientTemp": 15 + noise(rows, 4),
        "energy": speed.cumsum() % 5e6,
        "load_cell": 100 + noise(rows, 5),
    }


def test_roles_are_comments_that_are_valid_settings():
    found = inspect(asset(machine()))
    assert found.settings == Settings()
    assert (found.accepted.monitor.inputs, found.accepted.monitor.off_when) == (("AmbientTemp",), '"Motor Speed" < 100')
    assert "counters, which are watched by their increments: energy\n" in found.text
    assert not re.search("inputs|off_when", inspect(asset(machine()), settings=found.accepted).toml)


def test_a_stop_of_one_asset_is_not_suggested_for_another():
    settings = inspect(asset(machine()), asset({"flow": noise(3000)}, name="tank")).accepted
    assert [bool(settings.for_asset(name).off_when) for name in ("pump", "tank")] == [True, False]


def test_one_pump_among_many_sensors_and_a_single_trip_are_no_stops():
    network = {"pump_speed": machine()["Motor Speed"]} | {f"s{seed}": 9 + noise(6000, seed) for seed in range(6, 12)}
    speed = np.where(np.arange(6000) // 500 == 7, 0, 1450 + noise(6000))
    for sensors in (network, {"speed": speed, "flow": speed / 10}):
        assert inspect(asset(sensors)).accepted.monitor.off_when is None


def test_a_direction_is_known_by_its_name_where_it_never_leaps():
    sensors = {"NacelleDirection": 200 + 20 * noise(3000), "power": 200 + 20 * noise(3000, 1)}
    assert inspect(asset(sensors)).accepted.monitor.angles == ("NacelleDirection",)


def test_a_name_cannot_break_out_of_the_settings():
    name = 'ambient"\n[kafka]\x7f'
    found = inspect(asset({name: np.append(noise(3000), -273.15), "flow": noise(3001, 1)}))
    assert found.accepted.monitor.inputs == (name,)
    assert list(found.settings.monitor.sensors) == [name]


def test_a_tag_list_is_described_and_its_descriptions_count(tmp_path):
    (tmp_path / "tags.csv").write_text(
        "asset,tag,description,PLC\n,TI101,Outdoor temperature,DB1\n,fi102,Flow,DB2\nPump,x,Speed,DB3\n"
    )
    settings = load_settings(recording={"tag_list": str(tmp_path / "tags.csv")})
    found = inspect(asset({"TI101": noise(3000), "FI102": noise(3000, 1)}), settings=settings)
    assert "unused  PLC\n" in found.text
    assert "no sensor is called 'fi102'; did you mean 'FI102'?" in found.text
    assert "no recording is of Pump; did you mean 'pump'?" in found.text
    assert found.accepted.monitor.inputs == ("TI101",)


def test_the_sample_is_bounded_and_comes_from_all_over(monkeypatch):
    monkeypatch.setattr("stream_ad.recordings.advice.sample.MOST_CELLS", 200)
    monkeypatch.setattr("stream_ad.recordings.advice.sample.BATCH_CELLS", 500)
    rows = np.arange(10_000)
    with read_recordings([[asset({"row": rows, "other": -rows})]], Settings()) as recordings:
        spread, stretch = draw(recordings.assets["pump"])
    assert (spread.values[0] // 100).tolist() == list(range(100))
    assert (spread.times_ms == START_MS + spread.values[0] * MINUTE_MS).all()
    assert stretch.values[0].tolist() == list(range(4950, 5050))


@pytest.mark.parametrize("rows", [1, 29, 31, 200])
@pytest.mark.parametrize("period_ms", [0, 1, 400 * DAY_MS])
def test_odd_recordings_still_get_valid_settings(rows, period_ms):
    sensors = {
        "constant": np.ones(rows),
        "speed": np.where(np.arange(rows) % 50, np.nan, 1),
        "wind speed": np.where(np.arange(rows) % 2, np.inf, 1e30),
        "temp": np.full(rows, -273.15),
        "flow": noise(rows) * 1e-300,
    }
    assert inspect(asset(sensors, period_ms)).accepted.monitor.sensor("temp").valid
