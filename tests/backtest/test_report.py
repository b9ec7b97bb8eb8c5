"""report.html in a real browser."""

import polars as pl
import pytest
from playwright.sync_api import expect

from stream_ad import Settings
from tests.backtest.backtesting import backtest_of
from tests.browsers import PATIENCE_MS, chromium

ASSET, SENSOR = "</script><b>pump</b>", "<i>pressure</i> & co"


@pytest.fixture(scope="module")
def page(pump, tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    names = ("flow", SENSOR, "current")
    frames = [
        pump(0, 500, names).with_columns(asset=pl.lit(ASSET), flow=pump()["flow"].scatter(range(600, 640), 0)),
        pump(1, 0, names).with_columns(asset=pl.lit("calm")),
    ]
    pl.concat(frames).write_csv(folder / "plant.csv")
    configurations = [
        (
            name,
            Settings(
                monitor={
                    "warmup": 200,
                    "learners": ["t2"],
                    "limit_factor": factor,
                    "off_when": "flow < 1",
                    "settle_s": 8,
                }
            ),
        )
        for name, factor in (("usual", 1), ("deaf", 1e6))
    ]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            "stream_ad.backtest.charts.selection.PAGE_NUMBERS", 6400
        )  # room for one asset, at four rows a bucket
        backtest_of(folder / "plant.csv", configurations, folder)
    with chromium() as browser:
        page = browser.new_page(timezone_id="Asia/Tokyo", offline=True)
        page.set_default_timeout(PATIENCE_MS)
        problems = []
        page.on("pageerror", lambda error: problems.append(error))
        page.on("request", lambda request: request.url.startswith("http") and problems.append(request.url))
        page.goto((folder / "report.html").as_uri())
        page.wait_for_selector("#contrast .main-svg")
        page.scores = pl.read_csv(folder / "scores.csv", infer_schema_length=None)
        yield page
    assert not problems


def test_names_stay_text(page):
    assert page.text_content("#asset-name") == f"Asset {ASSET}"
    assert SENSOR in page.locator("#trends .annotation-text").all_text_contents()
    assert page.locator("main i").count() == 0


def test_the_reduced_trend_keeps_the_peak_and_shows_utc(page):
    trace = page.evaluate("document.getElementById('trends').data.find((trace) => trace.name === 'score A')")
    assert (len(trace["y"]), trace["x"][0]) == (175, "2024-01-01 00:00:00")
    assert max(filter(None, trace["y"])) == pytest.approx(page.scores["score"].max(), rel=1e-3)


def test_two_configurations_stand_side_by_side(page):
    assert page.locator("#figures tr", has_text="Events caught").locator("td").all_text_contents() == [
        "1 of 1",
        "0 of 1",
    ]
    assert page.locator("#events tbody td").last.text_content() == "missed"
    assert "limit_factor = " in page.locator("pre").first.text_content()


def test_a_fault_can_be_zoomed_to(page):
    page.click("#events tbody tr")
    page.wait_for_function("() => document.getElementById('trends').layout.xaxis.range[0] > '2024-01-01 00:02'")
    page.click("#reset")
    page.wait_for_function("() => document.getElementById('trends').layout.xaxis.range[0] < '2024-01-01 00:01'")
    assert page.locator("#trends .hm image").count() == 1


def test_a_stop_is_drawn_and_listed(page):
    assert page.locator("#stops tbody td").all_text_contents() == ["2024-01-01 00:10:00", "39 s"]
    band = page.evaluate("document.getElementById('trends').data.find((trace) => trace.name === 'off').x")
    assert band[:2] == ["2024-01-01 00:10:00", "2024-01-01 00:10:40"]


def test_an_asset_beyond_the_budget_is_listed_without_a_chart(page):
    page.click("#assets td:text-is('calm')")
    expect(page.locator("#uncharted")).to_be_visible()
    page.locator("#assets tbody tr").first.click()
    expect(page.locator("#trends")).to_be_visible()
