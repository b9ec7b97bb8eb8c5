"""An engineer looks into the slipping belt of fan-4, and then over a year of the fan."""

from playwright.sync_api import expect

from tests.console.charted import drag_across, drawn, shown_period
from tests.console.looking import button

DAY = 86_400_000
SENSOR = "air_flow_m3_s"


def walk(page, site):
    site.visit(page, "asset?name=fan-4")
    page.get_by_role("link", name="Diagnose", exact=True).click()
    expect(page.get_by_label("Sensor on the level axis")).to_have_value("speed_rpm")
    residuals = [each for each in drawn(page, f"The residual of {SENSOR}") if each is not None]
    assert min(residuals) < -2 * max(residuals)

    healthy, in_alarm = (drawn(page, f"{SENSOR} against speed_rpm", trace) for trace in (0, 2))
    assert len(healthy) > 300
    assert in_alarm
    expect(page.locator(".peers .name")).to_have_text(["fan-4", "fan-1", "fan-2", "fan-3"])

    button(page, "1 year").click()
    start_ms, end_ms = shown_period(page)
    assert end_ms - start_ms == 365 * DAY
    drag_across(page, "The score against its limit", 0.7, 0.8)
    start_ms, end_ms = shown_period(page)
    assert 35 * DAY < end_ms - start_ms < 38 * DAY
    assert len(drawn(page, "The score against its limit")) > 100
    expect(page.locator(".failed, .notice")).to_have_count(0)
