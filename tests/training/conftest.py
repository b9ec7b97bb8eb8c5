import pandas as pd
import pytest
from typer.testing import CliRunner

from stream_ad.cli import build_app
from stream_ad.monitoring.models.model_file import ModelFile
from tests.plants import NAMES, plant

HOURS = 2400
START = "2026-01-01"


@pytest.fixture
def pump():
    """A hundred days by the hour. `flow`, `pressure` and `current` follow `speed`, and nothing explains `heat`."""
    noise = plant(HOURS, seed=1, sensors=4) - 50
    speed = 50 + 5 * noise[:, 0]
    own = pd.DataFrame(plant(HOURS, seed=2, sensors=1)).sample(frac=1, random_state=0).to_numpy()[:, 0]
    small = [pd.Series(own).sample(frac=1, random_state=seed).to_numpy() - 50 for seed in (1, 2, 3)]
    columns = [2 * speed + 0.5 * small[0], 100 - speed + 0.5 * small[1], speed / 2 + 0.2 * small[2], speed, own]
    times = pd.date_range(START, periods=HOURS, freq="h", tz="UTC", name="time")
    return pd.DataFrame(dict(zip(NAMES, columns, strict=False)), times)


@pytest.fixture
def stream_ad(tmp_path, monkeypatch):
    """Runs a command in a folder of its own, and gives its output. A refusal is raised."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("STREAM_AD_MONITOR__RCAE__WARMUP_STEPS", "40")

    def run(*arguments):
        done = CliRunner().invoke(build_app(), arguments, catch_exceptions=False)
        assert done.exit_code == 0, done.output
        return done.output

    return run


@pytest.fixture
def trained(stream_ad, tmp_path):
    """Trains on a table, and gives the model. Faults are planted only if the flags ask for it."""

    def train(table, *flags, config=""):
        table.to_csv(tmp_path / "pump.csv")
        (tmp_path / "plant.toml").write_text(config, encoding="utf-8")
        measuring = () if "--measure" in flags else ("--measure", "none")
        train.output = stream_ad(
            "train", "pump.csv", "--out", "pump.model", "--config", "plant.toml", *flags, *measuring
        )
        return ModelFile.read(tmp_path / "pump.model").models["pump"]

    return train
