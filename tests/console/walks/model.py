"""An engineer gives a sensor a limit, retrains a fan on a period of its trend, deploys that, and rolls it back."""

from playwright.sync_api import expect

from tests.console.looking import button
from tests.console.test_model_page import HOSTILE, confirm, drag, panel


def walk(page, site):
    site.visit(page, "model?name=fan-1")
    expect(panel(page, "Model")).to_contain_text("Its first warm-up")
    button(page, "Change sensor power_kw").click()
    page.get_by_role("dialog").get_by_label("high", exact=True).fill("900")
    confirm(page, "Change")
    expect(panel(page, "Changed live")).to_contain_text("sensors.power_kw.high")

    button(page, "Retrain…").click()
    button(page, "90 days").click()
    page.get_by_label("Measure the smallest faults").uncheck()
    drag(page, 0.1, 0.7)  # which ends before it was washed
    button(page, "Train and preview").click()
    expect(page.locator(".compared")).to_contain_text("False alarm")
    button(page, "Deploy…").click()
    confirm(page, "Deploy")
    expect(panel(page, "Model")).to_contain_text("The deployed model")
    expect(panel(page, "What it can detect")).to_contain_text("bearing_temp_c")
    deployment = site.get("model", asset="fan-1")["history"][0]["command"]
    assert (deployment["action"], deployment["user"], deployment["reason"]) == ("deploy", "eve", HOSTILE)

    button(page, "Roll back…").click()
    confirm(page, "Roll back")
    expect(panel(page, "Model")).to_contain_text("A model that it has learnt itself")
    button(page, "Take back sensors.power_kw.high").click()
    confirm(page, "Take back")
    expect(panel(page, "Changed live")).to_have_count(0)
