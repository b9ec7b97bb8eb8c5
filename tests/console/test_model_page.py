"""The page of an asset's model, as an engineer and as a viewer use it."""

from datetime import datetime
from urllib.parse import quote
from zoneinfo import ZoneInfo

from playwright.sync_api import expect

from stream_ad.console.engineering import process
from tests.console.engineered import ALL_USERS, ASSET, engineered, in_this_process, time_of, with_the_pump
from tests.console.looking import at_rest, button, expect_sound_page, visit
from tests.console.staged import PASSWORD

ADDRESS = f"model?name={quote(ASSET)}"
HOSTILE = '<b>oil</b> & "gas"'


def panel(page, title):
    return page.locator("section.panel").filter(has=page.get_by_role("heading", name=title, exact=True))


def confirm(page, submit):
    dialog = page.get_by_role("dialog")
    dialog.get_by_label("Reason").fill(HOSTILE)
    button(dialog, submit).click()


def drag(page, first, last):
    """Across the first chart, between these shares of its width."""
    at_rest(page)
    box = page.locator(".chart .nsewdrag").first.bounding_box()
    middle = box["y"] + box["height"] / 2
    page.mouse.move(box["x"] + first * box["width"], middle)
    page.mouse.down()
    page.mouse.move(box["x"] + last * box["width"], middle, steps=2)
    page.mouse.up()


def on_the_wall(page, row):
    return f"{datetime.fromtimestamp(time_of(row) / 1000, ZoneInfo(page.screen.zone)):%Y-%m-%dT%H:%M}"


def sign_in(page, stage, name):
    page.request.post(f"{stage.url}/api/session", data={"name": name, "password": PASSWORD})


def test_an_engineer_changes_settings_and_a_viewer_only_sees_them(page):
    with engineered(users=ALL_USERS) as stage:
        with_the_pump(stage)
        sign_in(page, stage, "eve")
        visit(page, stage.url, ADDRESS)
        expect(panel(page, "Model")).to_contain_text(on_the_wall(page, 0).replace("T", " "))
        dialog = page.get_by_role("dialog")

        button(page, "Change limit_factor").click()
        dialog.get_by_label("limit_factor").fill("-1")
        confirm(page, "Change")
        expect(dialog.get_by_role("alert")).to_have_text("Not sent. limit_factor: Input should be greater than 0")
        dialog.get_by_label("limit_factor").fill("1.5")
        confirm(page, "Change")
        expect(page.locator(".ticket.pending")).to_contain_text(f"change settings, {ASSET}")
        assert stage.scorer.answer().command.settings == {"limit_factor": 1.5}
        expect(page.locator(".ticket.applied")).to_have_text(f"Settings changed: {ASSET}, by eve")

        button(page, "Change sensor <img src=x>").click()
        for label, text in {"description": HOSTILE, "valid, lowest": "0", "valid, highest": "1e2"}.items():
            dialog.get_by_label(label, exact=True).fill(text)
        confirm(page, "Change")
        described = {"description": HOSTILE, "valid": [0, 100]}
        assert stage.scorer.answer().command.settings == {"sensors": {"<img src=x>": described}}

        panel(page, "Settings").get_by_role("button", name="Show all").click()
        button(page, "Change t2.lags").click()
        expect(dialog).to_contain_text("This restarts learning")
        button(dialog, "Cancel").click()
        expect(button(page, "Change learners")).to_have_count(0)

        button(page, "Take back limit_factor").click()
        expect(dialog).to_contain_text("limit_factor is 1.5, and becomes 1 again.")
        confirm(page, "Take back")
        assert stage.scorer.answer().commissioning.settings == {"sensors": {"<img src=x>": described}}

        sign_in(page, stage, "vic")
        page.goto("about:blank")
        visit(page, stage.url, f"{ADDRESS}&retrain=1")
        expect(panel(page, "Sensors")).to_contain_text(HOSTILE)
        expect(panel(page, "History").locator("q")).to_have_text([HOSTILE] * 3)
        assert [label[:8] for label in page.locator("main button").all_inner_texts()] == ["Show all"]
        page.set_viewport_size({"width": 390, "height": 844})
        expect_sound_page(page)


def test_an_engineer_retrains_previews_deploys_and_rolls_back(page, monkeypatch):
    monkeypatch.setattr(process, "run_in_child", in_this_process)  # the walk through a whole site starts a real one
    with engineered() as stage:
        with_the_pump(stage)
        visit(page, stage.url, ADDRESS)
        dialog, choice = page.get_by_role("dialog"), panel(page, "The new model")
        button(page, "Retrain…").click()
        expect(button(page, "Train and preview")).to_be_disabled()
        page.get_by_label("Measure the smallest faults").uncheck()
        page.get_by_label("Also learn stretches").check()

        drag(page, 0.1, 0.7)
        expect(choice).to_contain_text("The period holds 1 confirmed fault.")
        button(page, "Train and preview").click()
        expect(page.locator(".model-decision")).to_contain_text(
            "It has learnt rows of 1 of 1 confirmed fault as normal"
        )
        button(page, "Deploy…").click()
        expect(dialog.get_by_label("Deploy it all the same.")).not_to_be_checked()
        button(dialog, "Cancel").click()
        button(page, "Discard").click()

        button(page, "Learn by dates…").click()
        dialog.get_by_label("From", exact=True).fill(on_the_wall(page, 100))
        dialog.get_by_label("To", exact=True).fill(on_the_wall(page, 1100))
        button(dialog, "Choose").click()
        button(page, "What to leave out").click()
        drag(page, 0.2, 0.3)
        choice.get_by_role("button", name="Put back").click()
        button(page, "Leave them out").click()
        expect(choice).to_contain_text("All are left out.")
        button(page, "Other settings…").click()
        dialog.get_by_label("frozen").select_option("on")
        button(dialog, "Use these").click()
        button(page, "Train and preview").click()

        expect(page.locator(".compared .outcome")).to_have_text(["Caught", "Calls again"])
        expect(choice).to_contain_text("Those in force, but frozen = true")
        expect_sound_page(page)
        button(page, "Back to the model").click()
        button(page, "Preview it").click()
        button(page, "Deploy…").click()
        confirm(page, "Deploy")
        entry = stage.scorer.answer()
        assert [entry.card["periods"][0]["start_ms"], entry.card["periods"][1]["end_ms"]] == [
            time_of(100),
            time_of(1100),
        ]
        expect(panel(page, "Model")).to_contain_text(f"The deployed model {entry.commissioning.model}")
        expect(panel(page, "Model")).to_contain_text("Frozen")

        button(page, "Measure now").click()
        expect(page.locator(".model-job")).to_contain_text("Measuring: waiting for the scorer")
        button(page.locator(".model-job"), "Cancel").click()
        expect(page.locator(".model-job")).to_have_count(0)
        assert stage.scorer.answer().command.action == "export"

        button(page, "Roll back…").click()
        expect(dialog).to_contain_text("the model that the asset learnt itself (version 1)")
        confirm(page, "Roll back")
        stage.scorer.answer()
        expect(panel(page, "Model")).to_contain_text("A model that it has learnt itself")
