"""What an engineer reads of calls, quiet episodes and lasting changes, after forty days of a pump."""

from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

from stream_ad import Settings
from stream_ad.backtest.summary.headlines import headlines
from tests.backtest.backtesting import backtest_of
from tests.backtest.conftest import START_MS
from tests.browsers import SCREENS, chromium, watched_page

DAY_ROWS, DAYS, WARMUP_DAYS = 144, 40, 10
SENSOR = "<i>pressure</i>"


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    """The current rises briefly at noon on six days. From day 25 on the pressure is too high, which is labelled."""
    folder = tmp_path_factory.mktemp("calls")
    random = np.random.default_rng(0)
    rows = np.arange(DAYS * DAY_ROWS)
    day, row_of_day = np.divmod(rows, DAY_ROWS)
    values = 10 + random.normal(size=(len(rows), 1)) + 0.2 * random.normal(size=(len(rows), 4))
    values[(day >= 14) & (day < 20) & (row_of_day // 4 == 18), 2] += 8
    values[day >= 25, 1] += 8
    sensors = dict(zip(("flow", SENSOR, "current", "speed"), values.T, strict=True))
    time = pl.Series(START_MS + 600_000 * rows).cast(pl.Datetime("ms"))
    pl.DataFrame({"time": time, **sensors, "anomaly": (day >= 25).astype(int)}).write_csv(folder / "pump.csv")
    settings = Settings(monitor={"warmup": WARMUP_DAYS * DAY_ROWS, "learners": ["t2"], "false_alarms_per_month": 0.5})
    summary = backtest_of(folder / "pump.csv", [("a", settings)], folder / "out")
    journal = pl.read_csv(folder / "out/alarms.csv", infer_schema_length=None)
    return SimpleNamespace(summary=summary, journal=journal, calls=journal.filter(announced=1), out=folder / "out")


def test_calls_are_the_announced_transitions_of_one_month(found):
    metrics = found.summary["metrics"]
    false_calls = len(found.calls.filter(pl.col("time") < "2024-01-26"))
    assert metrics["calls"] == metrics["calls_per_month"] == len(found.calls) > false_calls > 0
    assert (metrics["false_calls"], metrics["false_calls_per_month"]) == (false_calls, 2 * false_calls)
    quiet = found.journal.filter(kind="anomaly", event="raised", announced=0)
    assert metrics["quiet_episodes"] == len(quiet) > 0
    line = (
        f"; {len(found.calls)} a month, and {2 * false_calls} away from the labelled faults, against a budget of 0.5."
    )
    assert any(printed.endswith(line) for printed in headlines(found.summary))


def test_a_steady_anomaly_is_listed_as_a_lasting_change(found):
    [change] = found.summary["assets"]["pump"]["lasting_changes"]
    assert (change["handed_over"], change["end"], change["sensors"][0]) == (True, None, SENSOR)
    assert any(change["last_message"] in printed for printed in headlines(found.summary))


def test_the_report_says_what_called_and_what_became_of_it(found):
    with chromium() as browser, watched_page(browser, SCREENS[-1]) as page:
        page.goto((found.out / "report.html").as_uri())
        page.wait_for_selector("#contrast .main-svg")
        assert "the budget is 0.5" in page.text_content(".headlines")
        calls = page.locator("#calls tbody tr").all_text_contents()
        assert len(calls) == len(found.calls)
        assert "handed over after" in calls[-1]
        assert f"to the endan anomaly, handed over{SENSOR} is " in page.text_content("#changes tbody")
        events = page.locator("#journal td:nth-child(3)").all_text_contents()
        assert {"raised, no call", "handed over", "taken over"} <= set(events)
        assert {"relations", "call"} <= set(page.evaluate("byId('trends').data.map((trace) => trace.name)"))
        assert page.locator("main i").count() == 0
        page.click("#changes tbody tr")
        page.wait_for_function("() => byId('trends').layout.xaxis.range[0] > '2024-01-15'")
