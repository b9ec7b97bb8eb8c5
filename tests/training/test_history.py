"""Which rows `train` learns, and what it says of the others."""

import numpy as np
import pandas as pd
import pytest

from stream_ad.errors import StreamAdError
from stream_ad.monitoring.learning import thinning
from stream_ad.training import history


def days(stretches):
    """Each one's first and last row, to the hour."""
    ends = [(stretch.start_ms, stretch.end_ms) for stretch in stretches]
    return [tuple(f"{pd.Timestamp(time_ms, unit='ms'):%m-%d %H}" for time_ms in pair) for pair in ends]


def test_a_healthy_history_is_learnt_whole(trained, pump):
    card = trained(pump).card

    assert (days(card.periods), card.left_out, card.unhealthy) == ([("01-01 00", "04-10 23")], (), ())
    assert "trained on 2,400 rows from 2026-01-01 to 2026-04-10" in trained.output


def test_dates_are_those_of_the_plants_clocks(trained, pump):
    flags = "--from", "2026-01-03", "--to", "2026-04-01", "--exclude", "2026-02-01..2026-02-03, 2026-03-01"
    card = trained(pump, *flags, "--timezone", "Asia/Tokyo").card

    assert days(card.periods) == [("01-02 15", "01-31 14"), ("02-03 15", "02-28 14"), ("03-01 15", "03-31 14")]
    assert [stretch.rows for stretch in card.left_out] == [72, 24]
    assert "2026-02-01 00:00  2026-02-03 23:00" in trained.output


def test_what_is_left_out_has_no_part_in_the_model(trained, pump, tmp_path):
    (tmp_path / "bad.csv").write_text("Turbine;From;To\nPUMP;2026-02-01;2026-02-20\nfan;2026-01-01;2026-01-09\n")
    spoilt = pump.copy()
    spoilt.loc["2026-02-01":"2026-02-20"] *= 3

    assert trained(spoilt, "--exclude", "bad.csv").id == trained(pump, "--exclude", "2026-02-01 to 2026-02-20").id


def test_it_says_so_if_a_whole_month_is_left_out(trained, pump):
    assert trained(pump, "--exclude", "2026-02-01..2026-02-26").card.notes == (
        "Next to nothing of February is learnt, so that season may alarm.",
    )


def test_the_time_around_a_logged_failure_is_left_out(trained, pump, tmp_path):
    (tmp_path / "log.csv").write_text("asset,time,description\npump,2026-03-10 12:00,Seal leaks\npunp,2026-01-20,x\n")
    card = trained(pump, "--failures", "log.csv", "--before-failure", "10d", "--after-failure", "1d").card

    assert days(card.left_out) == [("02-28 12", "03-11 12")]
    assert card.left_out[0].why == "from 10 d before a failure: Seal leaks"
    assert "no recording is of 'punp'; did you mean 'pump'?" in trained.output


def test_a_described_sensor_that_no_recording_has_draws_a_warning(trained, pump):
    trained(pump[:50], config='[monitor.sensors]\nflwo.high = 9\n"h*".low = 0')
    assert "`sensors` describes flwo, which no recording has; did you mean 'flow'?" in trained.output


def test_stops_and_invalid_readings_are_not_learnt(trained, pump):
    pump.iloc[100:150] = 0
    pump.iloc[500:900:7, 4] = -273.2
    card = trained(pump, config='[monitor]\noff_when = "speed < 5"\nsensors.heat.valid = [0, 100]').card

    assert (sum(period.rows for period in card.periods), card.left_out) == (2400 - 50 - 2, ())  # and two that settle
    assert card.sensors[4].spread == pytest.approx(1, abs=0.15)


FAULTS = {
    "flow was up to 5.": lambda values: values + 5,
    "flow was up to 1": lambda values: values + np.random.default_rng(0).normal(0, 5, len(values)),
    "flow stood still": lambda values: values * 0 + 100,
}


@pytest.mark.parametrize("why", FAULTS)
def test_an_unhealthy_stretch_is_found_named_and_left_out(trained, pump, why):
    pump.index = pd.date_range("2026-01-01", periods=len(pump), freq="20min", tz="UTC", name="time")
    pump.iloc[1000:1200, 0] = FAULTS[why](pump.iloc[1000:1200, 0])
    [found] = trained(pump).card.left_out

    assert found.why.startswith(f"looks unhealthy: {why}")
    assert found.rows == pytest.approx(200, abs=40)
    assert found.start_ms == pytest.approx(pump.index[1000].timestamp() * 1000, abs=12 * 3_600_000)
    assert "Warning: 1 stretch looks unhealthy" in trained.output


def test_it_is_kept_on_request_and_not_found_under_the_least_change(trained, pump):
    pump.iloc[1000:1200, 0] += 5
    kept = trained(pump, "--keep-unhealthy").card

    assert (len(kept.periods), len(kept.unhealthy)) == (1, 1)
    assert trained(pump, config='[monitor.sensors."*"]\nleast_change = 8').card.left_out == ()


def test_a_long_history_gives_one_model_however_it_is_read(trained, pump, monkeypatch):
    monkeypatch.setattr(thinning, "MOST_VALUES", 6400)
    whole = trained(pump)
    monkeypatch.setattr(history, "CHUNK_VALUES", 777)

    assert trained(pump) == whole
    assert "It was fitted on 1,280 of the 2,400 rows" in trained.output


def test_an_asset_with_too_few_rows_costs_the_others_nothing(stream_ad, pump, tmp_path):
    pump.to_csv(tmp_path / "pump.csv")
    pump[:20].to_csv(tmp_path / "fan.csv")
    output = stream_ad("train", ".", "--out", "all.model", "--measure", "none")

    assert "pump: model" in output
    assert "fan has 20 rows to learn from, and needs 30" in output


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        (["--exclude", "March"], "is no day or stretch of days"),
        (["--exclude", "2026-01-01..2026-12-31"], "pump has 0 rows to learn from"),
        (["--asset", "fan*"], "--asset fan\\* matches none of pump"),
        (["--measure", "flwo"], "--measure flwo matches none of flow"),
        (["--before-failure", "soon"], "is no duration"),
        (["--out", "pump.csv"], "is not a model file, and would be overwritten"),
        (["--out", "absent/pump.model"], "there is no folder absent"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(trained, pump, tmp_path, flags, reason):
    with pytest.raises(StreamAdError, match=reason):
        trained(pump, *flags)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["plant.toml", "pump.csv"]
