"""The shifts' past is on screen."""

from playwright.sync_api import expect


def walk(page, site):
    site.visit(page, "asset?name=fan-4")
    expect(page.locator(".verdict .sentence").first).to_contain_text("air_flow_m3_s (Air flow) is")
    expect(page.locator(".verdict .state").first).to_have_text("Acknowledged")
