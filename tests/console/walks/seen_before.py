"""An engineer learns from a peer's past what is wrong with a fan."""

from playwright.sync_api import expect


def walk(page, site):
    site.visit(page, "asset?name=fan-4")
    panel = page.locator(".seen-before")
    earlier = panel.locator("li", has_text="fan-2")
    expect(earlier).to_contain_text("Confirmed fault")
    expect(earlier).to_contain_text("work order WO-4417")
    expect(panel.locator("li").first).to_contain_text("fan-2")

    earlier.get_by_title("Its trends").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("fan-2")
    expect(page.locator(".looking-back")).to_contain_text("Confirmed as a fault")
    expect(panel).to_contain_text("No earlier fault of this asset or its peers was like this one.")
