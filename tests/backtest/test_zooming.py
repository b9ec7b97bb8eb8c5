"""The report of a wide asset with several faults: every control works, and a fault brings its own sensor."""

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect

from stream_ad import Settings
from tests.backtest.backtesting import backtest_of
from tests.browsers import SCREENS, chromium, watched_page
from tests.plants import plant, time_of

SENSORS = 60  # more than a report charts


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    """A long fault moves every sensor but the last, and a short one moves only that."""
    values, faulty = plant(3000, sensors=SENSORS), np.zeros(3000, int)
    values[700:2000, :-1] += np.random.default_rng(0).normal(0, 5, (1300, SENSORS - 1))
    values[2600:2605, -1] += 10
    faulty[700:2000] = faulty[2600:2605] = 1
    times = pl.Series(time_of(np.arange(len(values)))).cast(pl.Datetime("ms"))
    sensors = [f"s{n}" for n in range(SENSORS)]
    frame = pl.DataFrame(values, schema=sensors).with_columns(time=times, anomaly=faulty)
    folder = tmp_path_factory.mktemp("report")
    frame.write_csv(folder / "press.csv")
    frame[:800].write_csv(folder / "other.csv")
    backtest_of(folder, [("defaults", Settings(monitor={"warmup": 600, "learners": ["t2"]}))], folder)
    return folder / "report.html"


@pytest.fixture(scope="module")
def comparison(pump, tmp_path_factory):
    """The report of two configurations on a labelled recording."""
    folder = tmp_path_factory.mktemp("comparison")
    pump().write_csv(folder / "pump.csv")
    now = Settings(monitor={"warmup": 200})
    proposed = Settings(monitor={"warmup": 200, "limit_factor": 1.42})
    backtest_of(folder, [("now", now), ("proposed", proposed)], folder)
    return folder / "report.html"


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(params=SCREENS, ids=str)
def page(request, browser, report):
    with watched_page(browser, request.param) as page:
        page.goto(report.as_uri())
        page.click("#assets td:text-is('press')")
        yield page


def test_zooming_to_a_fault_draws_its_own_sensor_and_every_control_works(page):
    drawn, own = page.locator("#trends .annotation-text"), f"s{SENSORS - 1}"
    for fault in ("#events tbody tr", "#journal tbody tr"):
        page.click("#reset")
        expect(drawn.filter(has_text=own)).to_have_count(0)
        page.locator(fault).last.click()
        expect(drawn.nth(2)).to_have_text(own)
        expect(page.locator("#sensors button").first).to_have_text(own)

    page.locator("#sensors button").first.click()
    expect(drawn.filter(has_text=own)).to_have_count(0)
    for heading in range(page.locator("#assets th").count()):
        page.locator("#assets th button").nth(heading).click()
    page.fill("#search", "oth")
    page.click("#assets tbody tr")
    expect(page.locator("#asset-name")).to_have_text("Asset other")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_the_journals_sentences_are_in_view_and_have_room(page):
    sentence = page.locator("#journal tbody td:last-child").first.bounding_box()
    assert sentence["width"] > 200
    assert sentence["x"] + sentence["width"] <= page.screen.width


@pytest.mark.parametrize("screen", SCREENS, ids=str)
def test_both_columns_of_a_comparison_are_in_view(browser, comparison, screen):
    with watched_page(browser, screen) as page:
        page.goto(comparison.as_uri())
        for title in ("Accuracy", "Settings"):
            section = page.locator(f"section:has(> h2:text-is('{title}'))")
            frame = section.bounding_box()
            column = section.locator("th:has(.tag.b)").bounding_box()
            assert column["x"] + column["width"] <= frame["x"] + frame["width"] <= screen.width, title

        faults, room = page.locator("#events").bounding_box(), page.locator(".lists").bounding_box()
        assert faults["x"] + faults["width"] <= room["x"] + room["width"] + 1
