"""Sensors' descriptions, units and limits on their way to the operator."""

import csv
import io

import numpy as np
from playwright.sync_api import expect

from stream_ad.alarms.findings import Finding
from stream_ad.alarms.records import Deviation, Explanation
from stream_ad.clock import now_ms
from stream_ad.storage.store import AssetDescription, SensorDescription
from tests.console.looking import button, charts, expect_sound_page, visit
from tests.console.staged import staged

HOUR_MS = 3_600_000
MARKUP = "<b>%{x}&lt;$"
LONG = "=Oil temperature at the <i>drive end</i> | of the main gearbox, behind the cooler's bypass valve, " * 2
DESCRIBED = {
    "oil": SensorDescription(LONG, "°C", high=36.5, low=-40),
    "flow": SensorDescription("Delivered flow", MARKUP, high=1500, low=22),
    "constructor": SensorDescription(unit="standard cubic metres per hour at 15 °C"),
}


def describe(stage, time_ms, sensors=DESCRIBED):
    stage.store.write_descriptions([AssetDescription("pump", time_ms, sensors)])


def beyond_limit(stage, *others):
    oil = Deviation(sensor="oil", actual=37.25, expected=36.5, unit="°C", description=LONG)
    why = Explanation(message="it is above its limit", onset_ms=now_ms() - 5000, sensors=(oil, *others))
    return stage.alarms_of("pump").note(Finding("limit", "raised", "high", why), now_ms())


def exported(stage, name, **query):
    text = stage.client.get(f"/api/{name}.csv", params=query).raise_for_status().content.decode("utf-8-sig")
    return list(csv.DictReader(io.StringIO(text)))


def test_a_past_period_has_the_limits_of_its_time_also_on_a_console_that_has_heard_nothing(stage):
    stage.past("pump", end_ms := now_ms() - HOUR_MS, HOUR_MS, 10)
    describe(stage, end_ms - 6 * HOUR_MS, {"flow": SensorDescription(high=95)})
    describe(stage, end_ms - 3 * HOUR_MS, {"flow": SensorDescription("Flow", "m³/h", high=90)})
    with staged(store=stage.store) as restarted:
        periods = [{"end_ms": end_ms - 8 * HOUR_MS}, {"end_ms": end_ms - 5 * HOUR_MS}, {}]
        found = [restarted.get("trends", asset="pump", **period)["described"] for period in periods]
    assert found == [
        {"flow": {"description": "Flow", "unit": "m³/h", "high": high, "low": None}} for high in (None, 95, 90)
    ]


def test_a_limit_alarm_is_filtered_searched_counted_and_exported(stage):
    stage.publish(beyond_limit(stage) + stage.raised("pump"))
    assert [alarm["kind"] for alarm in stage.get("alarms", kind="limit")] == ["limit"]
    assert len(stage.get("alarms", search="GEARBOX")) == len(stage.get("history", search="gearbox")["entries"]) == 1
    assert stage.get("live")["priorities"]["high"]["unacknowledged"] == 1
    assert stage.get("load")["alarms"] == 2
    for name, last_of_old in (("alarms", "message"), ("history", "note")):
        (limit,), (anomaly,) = (exported(stage, name, kind=kind) for kind in ("limit", "anomaly"))
        assert list(limit).index("descriptions") == list(limit).index(last_of_old) + 1
        assert (limit["sensors"], limit["units"]) == ("oil", "°C")
        assert limit["descriptions"] == "'" + LONG.replace("|", "¦")
        assert (anomaly["descriptions"], anomaly["units"]) == ("", "")


def test_the_trends_show_units_descriptions_and_limits_as_text(stage, wide_or_narrow):
    page = wide_or_narrow
    stage.past("pump", now_ms(), 1000, 200, sensors=(*DESCRIBED, "toString"))
    describe(stage, now_ms() - HOUR_MS, DESCRIBED | {"flow": SensorDescription(low=20)})
    describe(stage, now_ms() - 60_000)
    stage.publish(beyond_limit(stage, Deviation(sensor="flow", actual=21, expected=22, unit="°")))
    visit(page, stage.url, "asset?name=pump")
    expect(page.locator(".verdict")).to_contain_text("Sensor limit, high priority")
    expect(page.locator(".responsible li")).to_have_text(
        [f"oil {LONG}: 37.25 °C, limit 36.5 °C", "flow: 21°, limit 22°"]
    )
    oil, flow = (page.locator("figure", has=page.locator(f".name:text-is('{name}')")) for name in ("oil", "flow"))
    expect(oil.locator(".description")).to_have_text(f"{LONG} · low -40 °C · high 36.5 °C")
    expect(oil.locator(".values")).to_have_text("28 °C expected 32")
    expect(oil.locator(".annotation")).to_have_text(["high 36.5"])
    expect(flow.locator(".annotation")).to_have_text(["low 22"])
    expect(flow.locator(".description")).to_contain_text(f"high 1,500 {MARKUP} · limits changed in this period")
    expect(flow.locator(".ytitle")).to_have_text(MARKUP)
    heights = next([y for _, y in chart["places"]] for chart in charts(page) if chart["name"].endswith("of oil"))
    assert np.ptp(heights) > 0.5  # a far limit does not flatten the trend
    expect_sound_page(page)
    flow.locator(".nsewdrag").hover(position={"x": 200, "y": 30}, force=True)
    expect(flow.locator(".hoverlayer")).to_contain_text(f"expected 21 {MARKUP}")


def test_a_sensor_that_is_not_shown_is_picked_by_its_description(stage, page):
    page.set_viewport_size({"width": 390, "height": 844})
    stage.past("pump", now_ms(), 1000, 5, sensors=(*"abcdefghijkl", "oil"))
    describe(stage, now_ms() - HOUR_MS)
    visit(page, stage.url, "asset?name=pump")
    page.get_by_label("Another sensor").select_option(label=f"oil: {LONG.strip()}")
    expect(page.locator(".description")).to_contain_text(LONG)
    expect_sound_page(page)


def test_a_limit_alarm_can_be_acknowledged_and_shelved_but_not_accepted(stage, page):
    stage.publish(beyond_limit(stage))
    visit(page, stage.url, "alarms")
    page.get_by_label("Kind").select_option(label="Sensor limit")
    page.get_by_role("link", name="pump").first.click()
    expect(page.locator(".verdict button")).to_have_text(["Acknowledge", "Shelve", "Add to a case…"])
    button(page.locator(".verdict"), "Acknowledge").click()
    stage.answer()
    button(page.locator(".verdict"), "Shelve").click()
    page.get_by_label("Reason").fill("cooler on order")
    button(page.locator("dialog"), "Shelve").click()
    stage.answer()
    expect(page.locator(".verdict .state")).to_have_text("Shelved")
    expect(page.locator(".journal .kind")).to_have_text(["Sensor limit"] * 3)
