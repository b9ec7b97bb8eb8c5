"""Described sensors in a backtest's results: units, descriptions and plain limits."""

import csv
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

from stream_ad import Settings
from stream_ad.alarms.records import Alarm, Deviation, Explanation, Transition
from stream_ad.backtest.charts.journal import ReportJournal
from stream_ad.backtest.failures import LoggedFailures, WarningRule
from stream_ad.backtest.labels import Labels
from stream_ad.backtest.plan import BacktestPlan
from stream_ad.backtest.run import backtest
from stream_ad.recordings.reader import read_recordings
from tests.backtest.backtesting import backtest_of
from tests.backtest.conftest import START_MS
from tests.browsers import SCREENS, chromium, watched_page

HOUR_MS = 3_600_000
DESCRIPTION = "=<i>Outlet</i>"
PRESSURE = {"description": DESCRIPTION, "unit": "<b>bar", "low": -900, "high": 15, "valid": [-1000, 99]}


@pytest.fixture(scope="module")
def found(pump, tmp_path_factory):
    """Hourly rows. The pressure is beyond its limit once in the warm-up, and once in the month after it."""
    folder = tmp_path_factory.mktemp("described")
    frame = pl.concat([pump(until=420), pump(1, 0)[:220]]).rename({"flow": "flow [m³/h]"})
    time = pl.Series(START_MS + HOUR_MS * np.arange(920)).cast(pl.Datetime("ms"))
    frame.with_columns(time=time, pressure=frame["pressure"].scatter(range(50, 55), 16)).write_csv(folder / "pump.csv")
    (folder / "log.csv").write_text("time\n2024-01-18\n")
    settings = Settings(monitor={"warmup": 200, "learners": ["t2"], "sensors": {"pressure": PRESSURE}})
    with read_recordings([folder / "pump.csv"], settings, "anomaly") as recordings:
        log = LoggedFailures(recordings, folder / "log.csv", WarningRule.parse("2d"))
        summary = backtest(
            BacktestPlan(recordings, Labels(recordings), failures=log), [("a", settings)], folder / "out"
        )
    journal = pl.read_csv(folder / "out/alarms.csv", infer_schema_length=None)
    [flow] = (name for name in summary["assets"]["pump"]["sensors"] if name.startswith("flow"))
    return SimpleNamespace(summary=summary, calls=journal.filter(announced=1), out=folder / "out", flow=flow)


def test_the_exports_have_what_the_settings_and_the_file_say(found):
    assert found.summary["assets"]["pump"]["described"] == {found.flow: {"unit": "m³/h"}, "pressure": PRESSURE}
    with (found.out / "described_sensors.csv").open(encoding="utf-8") as file:
        assert list(csv.reader(file))[1:] == [
            ["pump", found.flow, "", "m³/h", "", "", "", "", ""],
            ["pump", "pressure", f"'{DESCRIPTION}", "<b>bar", "-900.0", "15.0", "-1000.0", "99.0", ""],
        ]


def test_a_limits_call_in_the_warmup_counts_but_is_in_no_rate(found):
    metrics = found.summary["metrics"]
    assert found.summary["calls"]["limit"] == found.summary["raised"]["limit"] == 2
    assert metrics["calls"] == len(found.calls) == metrics["calls_per_month"] + 1
    assert (metrics["false_calls"], metrics["false_calls_per_month"]) == (1, 0)
    assert (metrics["calls_for_nothing"], metrics["calls_for_nothing_per_month"]) == (1, 0)


def test_a_later_backtest_replaces_the_descriptions(pump, tmp_path):
    pump().write_csv(tmp_path / "pump.csv")
    for sensors in ({"flow": {"unit": "l/s"}}, {"flow": {"unit": "l/min"}}, {}):
        settings = Settings(monitor={"warmup": 200, "learners": ["t2"], "sensors": sensors})
        backtest_of(tmp_path / "pump.csv", [("a", settings)] * 2, tmp_path / "out")
        units = [pl.read_csv(path)["unit"].item() for path in (tmp_path / "out").rglob("described_sensors.csv")]
        assert units == [sensor["unit"] for sensor in sensors.values()] * 2


def test_a_note_on_the_model_says_nothing_of_the_alarm_that_it_carries():
    explanation = Explanation(
        message="flow is low", onset_ms=1, sensors=(Deviation(sensor="flow", actual=0, expected=1),)
    )
    alarm = Alarm(asset="pump", kind="anomaly", active=True, explanation=explanation)
    journal = ReportJournal()
    journal.add(Transition(sequence=1, time_ms=5, event="noted", announced=False, alarm=alarm, note="x joined"), None)
    [entry] = journal.entries
    assert [entry[key] for key in ("kind", "text", "sensors", "onset")] == ["model", "x joined", [], None]
    assert journal.calls == []


def test_the_report_draws_units_and_limits(found):
    with chromium() as browser, watched_page(browser, SCREENS[0]) as page:
        page.goto((found.out / "report.html").as_uri())
        page.wait_for_selector("#contrast .main-svg")
        title = f"pressure ({DESCRIPTION}), <b>bar · low -900 <b>bar · high 15 <b>bar"
        assert title in page.locator("#trends .annotation-text").all_text_contents()
        assert "10 <b>bar" in page.locator("#trends text").all_text_contents()
        traces = page.evaluate("Object.fromEntries(byId('trends').data.map((trace) => [trace.name, trace.y]))")
        assert (traces["high limit"], "low limit" in traces) == ([15, 15], False)
        assert "Limit alarm" in page.evaluate("byId('trends').layout.yaxis.ticktext")
        assert len(page.evaluate("trends.charts[0].beyondLimits")) == 2
        assert DESCRIPTION in page.text_content("#descriptions")
        assert page.locator("main i, #descriptions b").count() == 0

        plot = page.locator("#trends .nsewdrag").nth(3)
        plot.scroll_into_view_if_needed()
        plot.hover(force=True)
        page.wait_for_selector("#trends .hovertext:has-text('<b>bar')")
