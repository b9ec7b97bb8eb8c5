"""The report of the month in which a belt slipped."""

from datetime import datetime
from zoneinfo import ZoneInfo

from playwright.sync_api import expect

from tests.console.looking import button


def walk(page, site):
    (confirmed,) = site.get("history", asset="fan-2", event="confirm")["entries"]
    raised = datetime.fromtimestamp(confirmed["alarm"]["raised_ms"] / 1000, ZoneInfo(page.screen.zone))
    site.visit(page, "report?branch=North works/Cooling tower")
    page.get_by_label("Month", exact=True).select_option(f"{raised:%Y-%m}")
    report = page.frame_locator("iframe.report")
    expect(report.locator("h1")).to_contain_text(f"Cooling tower: {raised:%B %Y}")
    expect(report.locator(".headlines")).to_contain_text("of the time of 4 assets")
    expect(report.locator(".gaps")).to_have_count(0)
    # A verdict counts for 31 days after the month. Kafka dates it today, which on some days is later than that.
    next_month = datetime(raised.year + raised.month // 12, raised.month % 12 + 1, 1, tzinfo=raised.tzinfo)
    counts = confirmed["time_ms"] / 1000 < next_month.timestamp() + 31 * 86_400
    faults = report.locator("#worst tr", has_text="fan-2").locator("[data-title=Faults]")
    expect(faults).to_have_text("1" if counts else "0")
    with page.expect_download() as saved:
        button(page, "Download").click()
    assert saved.value.suggested_filename == f"report-{raised:%Y-%m}-North-works-Cooling-tower.html"
