"""An engineer finds the fan that wears, and reads when its vibration will reach its limit."""

import re

from playwright.sync_api import expect

from stream_ad.clock import now_ms
from tests.console.looking import expect_sound_page
from tests.servers import wait_for


def walk(page, site):
    def worn_sensor():
        """Once the writer has stored the fans' whole past, and the console has ranked it."""
        ranked = site.get("degradation")["assets"]
        return ranked and ranked[0]["leading"]["time_ms"] > now_ms() - 2 * 86_400_000 and ranked[0]["leading"]

    forecast = wait_for(worn_sensor)["forecast"]
    assert now_ms() < forecast["likely_ms"]

    site.visit(page, "degradation?branch=North works/Cooling tower")
    first = page.locator(".degradation tbody tr").first
    expect(first).to_contain_text(re.compile(r"fan-3.*vibration_mm_s.*rising.*around.*high limit"))
    expect(page.locator(".health-counts [data-health=degrading] b")).to_have_text("1")
    first.get_by_role("link").click()
    expect(page.locator(".standing")).to_contain_text(re.compile("vibration_mm_s is rising .* would probably reach"))
    expect(page.locator(".chart")).to_have_count(4)
    expect_sound_page(page)
