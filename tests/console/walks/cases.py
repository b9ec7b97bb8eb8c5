"""An alarm is given an owner in a case, which the shift's page hands over, and which is closed with a finding."""

from playwright.sync_api import expect

from tests.console.test_case_pages import press, submit


def walk(page, site):
    site.visit(page, "asset?name=fan-3")
    press(page.locator(".verdict"), "Add to a case…")
    submit(page, "Save", Title="Worn bearing", Owner="vibration crew", Work_order="WO-4500")
    expect(page.locator(".verdict .case-tag")).to_contain_text("vibration crew")

    site.visit(page, "shift?branch=North works/Cooling tower")
    expect(page.locator(".alarms tr", has_text="fan-3").first).to_contain_text("vibration crew")
    press(page, "Earlier")
    expect(page.locator("h1")).to_have_text("An earlier shift")
    expect(page.locator(".alarms tr", has_text="fan-3").first).to_contain_text("Lasting change")
    expect(page.locator(".notice, .cases tr:has-text('Worn bearing')")).to_have_count(0)
    press(page, "Later")
    page.get_by_role("link", name="Worn bearing").click()

    press(page, "Close case…")
    submit(page, "Close case", Finding="The bearing was changed.")
    site.visit(page, "history?entries=cases&asset=fan-3")
    expect(page.locator("tbody .event")).to_have_text(["Case closed", "Case opened"])
    expect(page.locator("tbody .by")).to_have_text(["eve", "eve"])
