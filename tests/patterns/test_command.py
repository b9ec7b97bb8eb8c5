"""`stream-ad patterns` and its report, as docs/fleets.md uses them."""

import csv
import re
from html import escape

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

from stream_ad import Settings, StreamAdError
from stream_ad.broker.kafka import KafkaBroker
from stream_ad.broker.sending import reading_messages
from stream_ad.cli import build_app
from stream_ad.learners.fleet.patterns import Patterns
from tests.manual.pages import PAGES, command_lines
from tests.patterns.pumps import SENSORS, pump, readings
from tests.plants import time_of

[PAGE] = [page for page in PAGES if page.name == "fleets.md"]
FROM_FILES, BACKTEST, FROM_THE_TOPIC = command_lines(PAGE)
ODD, HEAT = "pump-<b>9</b>", "<i>heat</i> & co"


def run(*arguments):
    done = CliRunner().invoke(build_app(), arguments, catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.output


def table(asset, values):
    frame = pl.DataFrame(values, list(SENSORS)).rename({"heat": HEAT})
    return frame.with_columns(
        asset=pl.lit(asset), time=pl.Series(time_of(np.arange(len(values)))).cast(pl.Datetime("ms"))
    )


def test_from_recordings_to_an_alarm_on_a_new_asset(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "history").mkdir()
    faulty, new = pump(9), pump(40)
    faulty[:, 3] += np.linspace(0, 8, 160)
    new[100:, 2] += 2
    fleet = [table(f"pump-{seed}", pump(seed)) for seed in range(8)] + [table(ODD, faulty), table("fan", -pump(0))]
    fleet[1] = fleet[1].drop("flow")
    pl.concat(fleet, how="diagonal").write_csv("history/plant.csv")
    table("pump-7", new).write_csv("pump-7.csv")
    (tmp_path / "plant.toml").write_text(re.search(r"```toml\n(.*?)```", PAGE.read_text(), re.DOTALL)[1])

    output = run(*FROM_FILES)
    assert "2 patterns of 6 sensors from 1,280 rows of 8 assets" in output and "increments: energy" in output
    assert f"{ODD} is unlike its peers, and was left out: {HEAT} strays" in output
    page = (tmp_path / "pumps.patterns.html").read_text()
    assert escape(ODD) in page and escape(HEAT) in page and ODD not in page and HEAT not in page
    assert (
        page.count("<svg") == 2
        and page.count("<title>flow and current: +0.") == 2
        and "http" not in page.split("<style>")[1]
    )

    run(*BACKTEST)
    with (tmp_path / "results/scores.csv").open() as file:
        scores = list(csv.DictReader(file))
    assert [row["status"] for row in scores[9:11]] == ["warming_up", "watching"]
    assert 100 <= [row["alarm"] for row in scores].index("1") <= 103
    assert float(scores[110]["fleet"]) > 1 and scores[110]["sensors"].startswith("current")


def test_from_the_topic(kafka_table, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("STREAM_AD_KAFKA__BROKERS", kafka_table["brokers"])
    monkeypatch.setenv("STREAM_AD_KAFKA__PREFIX", kafka_table["prefix"])
    settings = Settings(kafka=kafka_table)
    with KafkaBroker(settings) as broker:
        for seed in range(3):
            broker.send(reading_messages(readings(f"pump-{seed}", pump(seed)), settings.limits))
    run(*FROM_THE_TOPIC)
    assert Patterns.load("pumps.patterns").means.shape == (2, 6)


@pytest.mark.parametrize(("out", "message"), [("plant.csv", "end the name"), ("absent/a.patterns", "no folder")])
def test_a_bad_place_for_the_file_is_refused_before_any_work(tmp_path, out, message):
    with pytest.raises(StreamAdError, match=message):
        run("patterns", "absent.csv", "--out", str(tmp_path / out))
