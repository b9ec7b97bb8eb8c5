"""The charts in Chromium: the same picture in every zone, over every span, and a failure that shows as one."""

import re
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from playwright.sync_api import expect

from stream_ad.clock import now_ms
from tests.browsers import Screen, watched_page
from tests.console.looking import at_rest, button, charts, expect_sound_page, visit

MINUTE, HOUR, DAY = 60_000, 3_600_000, 86_400_000


def utc_ms(*parts):
    return round(datetime(*parts, tzinfo=UTC).timestamp() * 1000)


def spans(page):
    return [chart["span_ms"] for chart in charts(page)]


def expect_true_labels(chart, zone):
    assert len(chart["labels"]) >= 2
    for label, time_ms in zip(chart["labels"], chart["label_times"], strict=True):
        local = datetime.fromtimestamp(time_ms / 1000, ZoneInfo(zone))
        midnight = f"{local:%H:%M:%S}" == "00:00:00"
        assert label.startswith(f"{local.day} {local:%b}" if midnight else f"{local:%H:%M}")


@pytest.mark.parametrize(
    ("zone", "end_ms", "labels"),
    [
        ("Europe/Berlin", utc_ms(2025, 10, 26, 4), "02:00 02:00 03:00"),
        ("America/New_York", utc_ms(2025, 3, 9, 10), "01:00 03:00 04:00"),
        ("Asia/Kolkata", utc_ms(2025, 3, 9, 22), "23:00 10 Mar 01:00"),
    ],
)
def test_the_picture_is_that_of_utc_and_only_the_labels_follow_the_clocks(stage, browser, zone, end_ms, labels):
    stage.past("pump", end_ms, period_ms=10 * MINUTE, rows=100)
    with watched_page(browser, Screen(zone, 1440, 1400)) as page:
        visit(page, stage.url, f"asset?name=pump&span={8 * HOUR}")
        local = charts(page)
        expect_sound_page(page)
        page.get_by_title("Switch between your time zone and UTC").click()
        in_utc = charts(page)
    assert [chart["places"] for chart in local] == [chart["places"] for chart in in_utc]
    assert len(local[0]["places"]) == 49
    assert labels in " ".join(local[0]["labels"])
    expect_true_labels(local[0], zone)
    expect_true_labels(in_utc[0], "UTC")


def test_every_span_is_drawn_and_the_long_ones_have_dates(stage, any_page):
    page, zone = any_page, any_page.screen.zone
    stage.past("turbine", now_ms(), period_ms=10 * MINUTE, rows=5000)
    stage.publish(stage.raised("turbine", now_ms() - 22 * DAY))
    visit(page, stage.url, "asset?name=turbine")
    expect(button(page, "30 days")).to_have_attribute("aria-pressed", "true")
    for span in ("5 min", "15 min", "1 h", "8 h", "24 h", "7 days", "30 days"):
        button(page, span).click()
        at_rest(page)
        for figure in page.locator(".sensors figure").all():
            figure.scroll_into_view_if_needed()  # a chart is drawn anew only once it is seen
            at_rest(page)
        expect_sound_page(page)
        for chart in (chart for chart in charts(page) if chart["labels"]):
            expect_true_labels(chart, zone)
            dates = [label for label in chart["labels"] if re.fullmatch(r"\d+ \w+", label)]
            assert len(dates) >= 2 or "days" not in span

    visit(page, stage.url, "load")
    for period in ("Last 8 hours", "Last 24 hours", "Last 7 days", "Last 30 days"):
        page.get_by_label("Period").select_option(label=period)
        expect_sound_page(page)
        expect_true_labels(charts(page)[0], zone)


def test_ten_minute_data_opens_on_a_day_and_the_pointer_tells_the_local_time(stage, page):
    stage.past("turbine", utc_ms(2026, 3, 1, 12), period_ms=10 * MINUTE, rows=500)
    visit(page, stage.url, "asset?name=turbine")
    expect(button(page, "24 h")).to_have_attribute("aria-pressed", "true")
    page.locator(".chart.large").hover()
    expect(page.locator(".chart.large .hoverlayer")).to_contain_text(re.compile(r"score [\d.]+2026-03-01 05:\d\d:\d\d"))


def test_the_arrows_stay_in_place_and_lead_back_to_the_present_but_no_further(stage, page):
    end_ms = utc_ms(2026, 3, 1, 12)
    stage.past("pump", end_ms, period_ms=1000, rows=2000)
    visit(page, stage.url, "asset?name=pump")
    expect(button(page, "Later")).to_be_disabled()
    button(page, "Earlier").dblclick()
    expect(page.locator(".paused")).to_contain_text("end at 2026-03-01 17:25:00 GMT+5:30, and do not follow")
    stage.score(["pump"], time_ms=end_ms + 20_000)
    button(page, "Later").click()
    button(page, "Later").click()
    expect(page.locator(".paused")).to_have_count(0)
    expect(button(page, "Later")).to_be_disabled()
    stage.score(["pump"], time_ms=end_ms + 40_000)
    expect(page.locator(".until")).to_contain_text("17:30:40")

    visit(page, stage.url, f"asset?name=pump&end={end_ms + DAY}")
    expect(page.locator(".until")).to_contain_text("17:30:40")


@pytest.mark.parametrize(
    ("actual", "expected", "shown"),
    [
        (88, 124.4, "88 expected 124.4"),
        (101_325.2, 101_321.7, "101,325.2 expected 101,321.7"),
        (0, 0, "0 expected 0"),
        (6.21, 6.20999998, "6.21 expected 6.21"),  # an input, which is expected to be what it is
    ],
)
def test_the_figure_beside_a_sensor_is_its_last_reading_with_enough_digits(stage, page, actual, expected, shown):
    end_ms = utc_ms(2026, 3, 1, 12, 0, 30)
    stage.past("pump", end_ms - 1000, period_ms=1000, rows=600)
    stage.score(["pump"], 7.0, time_ms=end_ms, actual=actual, expected=expected)
    visit(page, stage.url, f"asset?name=pump&span={7 * DAY}")
    expect(page.locator(".sensors .values")).to_have_text([shown, shown])
    expect(page.locator(".learners .values").first).to_have_text("7.00")


def test_a_view_is_not_drawn_with_the_data_of_the_one_before(stage, page):
    stage.past("pump", utc_ms(2026, 3, 1, 12, 0, 3), period_ms=1000, rows=600)
    visit(page, stage.url, "asset?name=pump")
    expect(page.locator(".sensors .values").first).to_be_visible()
    page.evaluate("location.hash = '#/diagnosis?name=pump'; dispatchEvent(new Event('changed'))")
    expect(page.locator(".sensor-choices")).to_be_visible()
    assert page.problems == []


@pytest.mark.parametrize("failure", ["throw new Error('no ink')", "return Promise.reject(new Error('no ink'))"])
def test_one_charts_failure_shows_and_stops_no_other(stage, page, failure):
    stage.past("pump", utc_ms(2026, 3, 1, 12, 0, 3), period_ms=1000, rows=600)
    page.set_viewport_size({"width": 1440, "height": 1400})
    visit(page, stage.url, "asset?name=pump")
    page.evaluate(f"""() => {{
      window.react = Plotly.react;
      Plotly.react = (chart, ...rest) => {{ if (chart.matches(".large")) {failure}; return react(chart, ...rest); }};
    }}""")
    _, *others = charts(page)
    button(page, "1 h").click()
    expect(page.locator(".failed")).to_have_text("This chart could not be drawn: no ink")
    assert spans(page) == [HOUR] * len(others)

    page.evaluate("() => { Plotly.react = react; }")
    button(page, "15 min").click()
    expect_sound_page(page)
    assert spans(page) == [15 * MINUTE] * (len(others) + 1)
    assert all("no ink" in problem for problem in page.problems)
    page.problems.clear()


def test_a_chart_library_that_does_not_load_is_named_and_fetched_again(stage, page):
    page.route("**/plotly.min.js", lambda route: route.abort())
    visit(page, stage.url, "load")
    expect(page.locator(".failed")).to_contain_text("the chart library did not load")
    page.unroute_all()
    expect(page.locator(".main-svg").first).to_be_visible()
    at_rest(page)
    expect_sound_page(page)
