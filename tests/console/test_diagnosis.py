"""An engineer in New York looks into a turbine's alarm, in the week in which the clocks went back."""

from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from tests.browsers import Screen, watched_page
from tests.console.charted import across, chart, drag_across, drawn, shown_period
from tests.console.looking import button, charts, expect_sound_page, visit
from tests.console.staged import PASSWORD, USERS
from tests.console.turbines import DAY, END_MS, HOSTILE, POWER_NOISE, TURBINE, wind_farm

HOUR = 3_600_000
SCREEN = Screen("America/New_York", 1440, 2600)  # a chart is drawn anew only while it is seen


def type_period(page, opener, start, end):
    button(page, opener).click()
    page.get_by_label("From", exact=True).fill(start)
    page.get_by_label("To", exact=True).fill(end)
    page.get_by_label("To", exact=True).press("Enter")


def test_a_period_is_chosen_by_dates_and_by_dragging_and_back_undoes_it(stage, browser):
    stage.past("pump", END_MS, period_ms=HOUR, rows=400, sensors=("flow",))
    with watched_page(browser, SCREEN) as page:
        visit(page, stage.url, "asset?name=pump")
        type_period(page, "Dates…", "2025-03-09T02:30", "2025-11-02T01:30")
        expect(page.locator("dialog .problem")).to_contain_text("There was no 2025-03-09 02:30")
        page.get_by_label("From", exact=True).fill("2025-11-03T00:00")
        page.keyboard.press("Enter")
        expect(page.locator("dialog .problem")).to_have_text("The period must end after it begins.")
        page.get_by_label("From", exact=True).fill("2025-11-01T01:30")
        page.keyboard.press("Enter")
        start_ms = datetime(2025, 11, 1, 5, 30, tzinfo=UTC).timestamp() * 1000
        assert shown_period(page) == [start_ms, start_ms + 25 * HOUR]

        page.get_by_role("link", name="Diagnose").click()
        assert shown_period(page) == [start_ms, start_ms + 25 * HOUR]
        drag_across(page, "The residual of flow", 0.6, 0.2)
        dragged = shown_period(page)
        assert dragged == pytest.approx([start_ms + 5 * HOUR, start_ms + 15 * HOUR], abs=HOUR / 10)

        finger = page.context.new_cdp_session(page)
        first, *later = across(page, "The score against its limit", 0.5, 0.7, 0.9)
        finger.send("Input.dispatchTouchEvent", {"type": "touchStart", "touchPoints": [first]})
        for point in later:
            finger.send("Input.dispatchTouchEvent", {"type": "touchMove", "touchPoints": [point]})
        finger.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
        expect(page.locator(".until")).to_contain_text("2025-11-01 11:")
        assert shown_period(page) == pytest.approx([start_ms + 10 * HOUR, start_ms + 14 * HOUR], abs=HOUR / 10)

        button(page, "Zoom out").click()
        assert shown_period(page) == pytest.approx([start_ms + 6 * HOUR, start_ms + 18 * HOUR], abs=HOUR / 5)
        page.go_back()
        page.go_back()
        assert shown_period(page) == dragged

        button(page, "Reset").click()
        button(page, "3 years").click()
        assert "Jul 2024" in charts(page)[0]["labels"]
        assert shown_period(page)[1] == END_MS
        expect(page.get_by_text("No other asset is of the same class")).to_be_visible()


def test_a_viewer_finds_out_why_the_turbine_alarmed(browser):
    with wind_farm(users=USERS) as stage, watched_page(browser, SCREEN) as page:
        page.request.post(f"{stage.url}/api/session", data={"name": "vic", "password": PASSWORD})
        visit(page, stage.url, f"diagnosis?name={TURBINE}&span={16 * DAY}")
        expect(page.locator(".diagnosed figcaption")).to_have_text(["powerresponsibleCompare"])
        expect(page.locator("main [data-order]")).to_have_count(0)
        assert drawn(page, "The residual of power")[-2] < -100
        first_tolerance = drawn(page, "The residual of power", trace=0)[0]
        assert first_tolerance == pytest.approx(3 * POWER_NOISE, rel=0.2)
        assert drawn(page, "Actual and expected values of power").count(None) == 2  # at its silence, and at its end

        page.get_by_label("Find a sensor").fill("SUMP")
        expect(page.locator(".sensor-choices button")).to_have_text(["power", HOSTILE])
        button(page, HOSTILE).click()
        page.get_by_label("Find a sensor").fill("")
        for sensor in ("yaw", "gear", "energy"):
            button(page, sensor).click()
        for name in (
            "The residual of yaw",
            "Actual and expected values of yaw",
            "Actual and expected values of energy",
        ):
            assert max(abs(value or 0) for value in drawn(page, name)) < 20, name
        assert set(drawn(page, "Actual and expected values of gear")) == {1, 2, None}

        assert len(drawn(page, "power against wind", trace=0)) > 300
        expect(chart(page, "power against wind").locator(".ytitle")).to_have_text("power, <a>kW")
        type_period(page, "Healthy period…", "2025-10-20T08:00", "2025-10-20T12:00")
        expect(page.locator(".clouds")).to_contain_text("Healthy: 9 readings from 2025-10-20 08:00:00 EDT")
        button(page, "Use the default").click()
        page.get_by_label("Sensor on the level axis").select_option("gear")
        expect(chart(page, "power against gear")).to_be_visible()

        expect(page.locator(".peers .name")).to_have_text([TURBINE, "north/turbine-2", "north/turbine-3<i>"])
        expect(page.locator(".unshown").first).to_contain_text("No value of power in this period: south/turbine-0,")
        button(page, "Residuals").click()
        button(page, "Pick out north/turbine-2").click()
        on_peers = "The residual of power on this asset and its peers"
        assert drawn(page, on_peers)[-2] < -50 < drawn(page, on_peers, trace=0)[-2]
        chart(page, on_peers).hover(position={"x": 600, "y": 100})
        expect(chart(page, on_peers).locator(".hoverlayer")).to_contain_text("north/turbine-3<i>")

        button(page, f"Compare {HOSTILE}").click()
        expect(page.get_by_label("Sensor on the upright axis")).to_have_value(HOSTILE)
        expect_sound_page(page)

        stage.publish(stage.raised(TURBINE, END_MS - DAY, kind="limit", priority="low", sensor="gear"))
        button(page, "Diagnose this").click()
        expect(page.locator(".diagnosed figcaption .name")).to_have_text(["gear"])
        page.set_viewport_size({"width": 390, "height": 5000})
        expect_sound_page(page)
