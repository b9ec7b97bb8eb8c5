"""A file with states, through `train` and `backtest`."""

import numpy as np
import pandas as pd
import pytest

from stream_ad import Monitor, Readings, Settings
from tests.monitor.states import SENSORS, SHIFTS, pump

CONFIG = """[monitor]\nwarmup = 400\nsettle_s = 5\noff_when = 'state == "stopped"'\n"""


def table(rows):
    times = pd.date_range("2026-01-01", periods=len(rows), freq="s", tz="UTC", name="time")
    return pd.DataFrame(rows, times, SENSORS)


@pytest.fixture
def later(tmp_path):
    """A stop, and from row 700 the values of IDLE in RUN."""
    stays = [*SHIFTS * 3, ("STOPPED", 50), ("RUN", 50)]
    rows = table(pump([*stays, ("RUN", 50)], acts_as=[*stays, ("IDLE", 50)]))
    (tmp_path / "later").mkdir()
    rows.to_csv(tmp_path / "later/pump.csv")
    return rows


def test_a_backtest_is_what_the_monitor_makes_of_the_text_and_can_compare_with_none(stream_ad, later, tmp_path):
    (tmp_path / "states.toml").write_text(CONFIG)
    (tmp_path / "plain.toml").write_text("[monitor]\nwarmup = 400\n")
    stream_ad("backtest", "later/pump.csv", "--config", "plain.toml", "--compare", "states.toml", "--out", "out")

    readings = Readings.of_asset("pump", SENSORS, later.index.as_unit("ms").asi8, later.to_numpy())
    for file, config in zip(
        sorted((tmp_path / "out").rglob("scores*.csv"), key=lambda each: len(str(each))),
        ("plain", "states"),
        strict=True,
    ):
        [live] = Monitor(Settings.load(f"{config}.toml")).process(readings).scores
        scores = pd.read_csv(file)
        np.testing.assert_allclose(scores["score"], live.score, rtol=2e-3, atol=1e-3)
    assert set(scores["status"][600:650]) == {"off"}
    assert scores["alarm"].to_numpy().nonzero()[0][0] in range(700, 705)


def test_a_trained_model_learns_a_rare_state_and_brings_its_states_to_a_backtest(
    trained, stream_ad, later, tmp_path, caplog
):
    history = table(pump([*SHIFTS * 6, ("CLEANING", 60), ("STOPPED", 30), *SHIFTS * 6]))

    model = trained(history, "--measure", "flow", "--measure", "state", config=CONFIG)

    assert not model.card.left_out
    assert [sensor.name for sensor in model.card.sensors if sensor.step] == ["flow"]
    assert "a state" in trained.output
    assert "off_when" not in caplog.text
    stream_ad("backtest", "later/pump.csv", "--model", "pump.model", "--out", "out")
    assert pd.read_csv(tmp_path / "out/scores.csv")["alarm"].to_numpy().nonzero()[0][0] in range(700, 705)
