"""Recordings whose sensors go empty, or get another name."""

import polars as pl

from stream_ad import Settings
from stream_ad.backtest.labels import Labels
from stream_ad.backtest.operator import read_commands
from stream_ad.backtest.plan import BacktestPlan
from stream_ad.backtest.run import backtest
from stream_ad.recordings.reader import read_recordings
from tests.backtest.backtesting import backtest_of

SETTINGS = Settings(device="cpu", monitor={"warmup": 200, "learners": ["t2"]})
ROW = pl.int_range(pl.len())


def test_a_renamed_tag_is_told_of_and_a_command_maps_it(pump, tmp_path):
    old, new = (pl.when(rows).then("pressure") for rows in (ROW < 300, ROW >= 300))
    pump().with_columns(pressure=old, PT7=new).write_csv(tmp_path / "pump.csv")
    (tmp_path / "commands.csv").write_text("time,action,sensor,New name\n2024-01-01 00:06,Map sensor,pressure,PT7\n")
    with read_recordings([tmp_path / "pump.csv"], SETTINGS, "anomaly") as recordings:
        plan = BacktestPlan(recordings, Labels(recordings), read_commands(tmp_path / "commands.csv", recordings))
        summary = backtest(plan, [("a", SETTINGS)], tmp_path / "out")

    journal = pl.read_csv(tmp_path / "out/alarms.csv")
    calls = journal.filter(announced=1)
    assert calls["kind"].to_list() == ["missing_sensor", "anomaly"]
    assert calls["message"][0].endswith("pressure may now be called PT7")
    assert calls["sensors"][1].startswith("pressure")
    assert set(journal.filter(event="applied")["new_name"]) == {"PT7"}
    assert any(warning.startswith("sensors were missing") for warning in summary["warnings"])


def test_a_recording_that_ends_in_empty_rows_is_warned_of(pump, tmp_path):
    pump().with_columns(pl.when(ROW < 300).then(pl.exclude("time", "anomaly"))).write_csv(tmp_path / "pump.csv")
    summary = backtest_of(tmp_path / "pump.csv", [("a", SETTINGS)], tmp_path / "out")
    assert "over a tenth of the rows have no value, and were not watched, on pump" in summary["warnings"]
