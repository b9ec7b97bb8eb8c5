"""An operator deals with missing and renamed sensors, while a real Monitor answers the console's commands."""

import numpy as np
import pytest
from playwright.sync_api import expect

from stream_ad import Monitor, Readings
from stream_ad.broker import Message, Topic
from stream_ad.clock import now_ms
from stream_ad.messages import scores
from tests.console.looking import button, expect_sound_page, visit
from tests.plants import NAMES, plant, settings
from tests.servers import wait_for

VALUES = plant(700) + 100 * np.arange(6)
NEW = ("line-2/FT101", "line-2/PT102", "line-2/IT103", *NAMES[3:])


class Pump:
    def __init__(self, stage):
        self.stage, self.monitor = stage, Monitor(settings(learners=["t2"]))
        self.start_ms, self.rows = now_ms() - 600_000, 0
        self.feed(500, NAMES)

    def feed(self, rows, names):
        numbers = range(self.rows, self.rows + rows)
        times_ms = [self.start_ms + 1000 * row for row in numbers]
        results = self.monitor.process(Readings.of_asset("pump", names, times_ms, VALUES[numbers]))
        self.rows += rows
        self.stage.store.write_scores(results.scores)
        self.stage.store.write_sensors(results.scores)
        self.stage.broker.send([Message(Topic.scores, None, value) for value in scores.encode(results.scores[0])])
        wait_for(lambda: (asset := self.stage.state.plant.asset("pump")) and asset.time_ms == times_ms[-1])
        if results.transitions:
            self.stage.publish(results.transitions)

    def answer(self, commands=1):
        while commands:
            for command in self.stage.commands():
                self.stage.publish(self.monitor.apply(command, now_ms()))
                commands -= 1


@pytest.fixture
def pump(stage):
    return Pump(stage)


def test_the_api_maps_a_name_and_says_why_it_cannot(stage, pump):
    pump.feed(50, NEW)
    assert stage.get("asset", asset="pump")["condition"] == "alarm"
    order = {"asset": "pump", "action": "map_sensor", "sensor": "flow"}
    assert "needs a new_name" in stage.client.post("/api/actions", json=order).json()["detail"]
    for new_name in ("heat", NEW[0]):
        assert stage.client.post("/api/actions", json=order | {"new_name": new_name}).status_code == 202
        pump.answer()
    asset = stage.get("asset", asset="pump")
    assert (asset["renamed_sensors"], asset["unwatched_sensors"]) == ({"flow": NEW[0]}, list(NEW[1:3]))
    assert "is watched as another sensor" in stage.state.commands.shown_actions()[0].note


def test_renamed_tags_are_mapped_on_the_assets_page(stage, pump, wide_or_narrow):
    page, dialog = wide_or_narrow, wide_or_narrow.locator("dialog")
    pump.feed(5, NEW)
    visit(page, stage.url, "overview")
    expect(page.locator("main")).to_contain_text("3 sensors not watched")
    visit(page, stage.url, "asset?name=pump")
    expect(page.locator(".verdict")).to_contain_text("No alarm, but not watched: line-2/FT101")

    pump.feed(50, NEW)
    expect(page.locator(".verdict")).to_contain_text("3 of 6 sensors (flow, pressure, current) are missing")
    expect_sound_page(page)
    button(page, "Map new name for flow").click()
    expect(dialog.get_by_label("New name")).to_have_value(NEW[0])
    button(dialog, "Map new name").click()
    pump.answer()
    expect(page.locator(".verdict")).to_contain_text("2 of 6 sensors (pressure, current) are missing")
    button(page, "Map all suggestions").click()
    expect(dialog).to_contain_text("current is now called line-2/IT103")
    button(dialog, "Map all").click()
    pump.answer(2)
    pump.feed(20, NEW)
    expect(page.locator(".verdict")).to_have_text("Behaving normally.")
    expect(page.locator(".journal")).to_contain_text("Mapped a new name to flow: line-2/FT101")

    button(page.locator("li", has_text="now come as line-2/FT101"), "Undo").click()
    button(dialog, "Undo mapping").click()
    pump.answer()
    pump.feed(40, NEW)
    button(page, "Accept as normal").click()
    dialog.get_by_label("Reason").fill("taken out")
    button(dialog, "Accept as normal").click()
    pump.answer()
    expect(page.locator(".verdict")).to_contain_text("No alarm, but not watched: flow, line-2/FT101.")
