"""`backtest --model`, and the model file itself."""

import json
import pickle

import pandas as pd
import pytest

from stream_ad.errors import StreamAdError
from stream_ad.monitoring.models.model_file import FORMAT, ModelFile

SECOND_PART = "--from", "2026-03-20"


@pytest.fixture
def tried(trained, stream_ad, pump, tmp_path):
    """Trains on the first part of a pump whose flow steps in the second. Then backtests, and gives the summary."""
    pump.loc["2026-04-05":, "flow"] += 8
    trained(pump, "--to", SECOND_PART[1], config="[monitor]\nfalse_alarms_per_month = 0.5")

    def backtest(*arguments):
        backtest.output = stream_ad("backtest", *arguments, "--model", "pump.model", "--out", "results")
        return json.loads((tmp_path / "results/summary.json").read_text(encoding="utf-8"))

    return backtest


def test_every_row_is_watched_with_the_settings_of_the_model(tried, tmp_path):
    summary = tried("pump.csv", *SECOND_PART)
    journal = pd.read_csv(tmp_path / "results/alarms.csv")
    model = ModelFile.read(tmp_path / "pump.model").models["pump"]

    assert (summary["metrics"]["rows"], summary["metrics"]["rows_scored"], summary["warnings"]) == (528, 528, [])
    assert (summary["models"]["pump"]["id"], summary["metrics"]["budget_per_month"]) == (model.id, 0.5)
    assert journal.event[0] == "applied"
    [call] = journal[journal.announced == 1].message
    assert call.startswith("flow is") and call.endswith("since 2026-04-05 00:00:00 UTC")
    page = (tmp_path / "results/report.html").read_text(encoding="utf-8")
    assert f"pump: model {model.id} of 5 sensors" in page
    assert "the others do not explain heat" in page


def test_it_warns_of_rows_that_the_model_has_learnt_and_of_assets_without_one(tried, pump, tmp_path):
    pump[:50].to_csv(tmp_path / "fan.csv")
    warnings = tried("pump.csv", "fan.csv", "--to", "2026-01-09")["warnings"]

    assert warnings[0] == "pump.model has no model of fan, so a warm-up came first"
    assert "has learnt some of these rows" in warnings[1]


def test_one_assets_model_starts_another_whose_rows_are_older(tried, pump, tmp_path):
    older = pump[SECOND_PART[1] :].iloc[:, ::-1]
    older.set_axis(older.index - pd.Timedelta(weeks=200)).to_csv(tmp_path / "twin.csv")
    with pytest.raises(StreamAdError, match="name that one with --from-asset"):
        tried("twin.csv")
    summary = tried("twin.csv", "--from-asset", "pump", "--frozen")

    assert summary["calls"] == {"anomaly": 1}
    assert summary["models"]["twin"]["settings"]["frozen"]


def test_a_compared_configuration_is_laid_over_the_same_model(tried, tmp_path):
    (tmp_path / "deaf.toml").write_text("[monitor]\nlimit_factor = 1e6")
    summary = tried("pump.csv", *SECOND_PART, "--compare", "deaf.toml")
    assert (summary["calls"].get("anomaly"), summary["compared"]["calls"].get("anomaly")) == (1, None)


def test_a_recording_of_other_sensors_or_at_another_rate_is_refused(tried, pump, tmp_path):
    for other, reason in ((pump.drop(columns="heat"), "the asset has no heat"), (pump[::24], "has one every 1 d")):
        other.to_csv(tmp_path / "pump.csv")
        with pytest.raises(StreamAdError, match=reason):
            tried("pump.csv")


def test_a_damaged_newer_or_foreign_file_is_refused_with_the_reason(trained, pump, tmp_path):
    trained(pump[:100])
    whole = (tmp_path / "pump.model").read_bytes()
    cases = [
        (whole[:-1], "damaged or was only half written"),
        (whole[:900] + bytes([whole[900] ^ 1]) + whole[901:], "checksum does not match"),
        (FORMAT._replace(version=2).seal(b""), "format 2, newer than this release's 1"),
        (FORMAT.seal(b"sealed, but no arrays"), "does not hold cards"),
        (pickle.dumps({"weights": list(range(99))}), "not a model file"),
        (b"", "not a model file"),
    ]
    for content, reason in cases:
        (tmp_path / "other.model").write_bytes(content)
        with pytest.raises(StreamAdError, match=f"other.model: .*{reason}"):
            ModelFile.read(tmp_path / "other.model")


def test_empty_rows_do_not_count_toward_a_recordings_rate(trained, stream_ad, pump):
    pump.iloc[::2] = float("nan")
    trained(pump[:400])
    assert "200 were scored" in stream_ad("backtest", "pump.csv", "--model", "pump.model", "--out", "results")
