"""From the whole plant down to the branch that is in trouble, and on to its history."""

from pathlib import Path

from playwright.sync_api import expect

from tests.console.looking import button


def walk(page, site):
    site.visit(page, "overview")
    page.locator(".branches .branch").filter(has_text="North works").click()
    tower = page.locator(".branches .branch").filter(has_text="Cooling tower")
    expect(tower).to_have_attribute("data-worst", "alarm")
    tower.click()
    expect(page.locator(".card .name")).to_have_count(4)

    page.locator(".tabs").get_by_text("History").click()
    expect(page.locator(".journal")).to_contain_text("fan-4")
    with page.expect_download() as saved:
        page.get_by_role("link", name="Labels").click()
    assert "fan-2," in Path(saved.value.path()).read_text(encoding="utf-8")

    button(page, "Choose a branch").click()
    page.locator(".found .branch").filter(has_text="Bulk handling").click()
    expect(page.locator(".elsewhere")).to_contain_text("alarms elsewhere")
    expect(page.locator("main .journal, main .empty")).not_to_contain_text("fan-")
