"""The ranking by slow degradation, and an asset's health over time."""

import csv
import io
import re
import threading

import numpy as np
import pytest
from playwright.sync_api import expect

from stream_ad.clock import now_ms
from stream_ad.console.degradation import ranking
from stream_ad.storage.store import AssetDescription, ChosenResults, SensorDescription, StoreUnavailable
from tests.browsers import SCREENS, watched_page
from tests.console.looking import at_rest, charts, expect_sound_page, visit
from tests.console.staged import staged
from tests.health.reviews import DAY_MS, drift, reviews

HOSTILE = "=<img src=x onerror=alert(1)>%{y}"
WORN = f"north/{HOSTILE}"


def stage_a_site(stage):
    """Its assets are named for what they are to be taken for, but for `WORN`, which has 100 days left."""
    now = now_ms()
    flow, worn = drift(100, seed=1), drift(100, 0.05)
    written = [
        *reviews(WORN, now, **{HOSTILE: worn}, **{f"sensor-{number}": flow for number in range(12)}),
        *reviews("north/passed", now, heat=drift(100, 0.03)),
        *reviews("south/quick", now, heat=drift(100, 0.2), flow=flow),
        *reviews("south/stopped", now - 20 * DAY_MS, heat=worn),
        *reviews("south/shifted", now, heat=flow + 3),
        *reviews("south/steady", now, flow=flow),
        *reviews("south/old", now - 20 * DAY_MS, flow=flow),
        *reviews("south/too_new", now, flow=drift(5)),
        *reviews("south/changed", now, flow=flow, heat=np.concatenate([worn[8:], drift(4)])),
        *reviews("south/unmeasured", now, flow=flow),
        *reviews("south/unmeasured", now - 20 * DAY_MS, heat=flow),
    ]
    described = [
        AssetDescription(WORN, now, {HOSTILE: SensorDescription(HOSTILE, HOSTILE, high=80)}),
        AssetDescription("north/passed", now, {"heat": SensorDescription(high=72)}),
    ]
    stage.store.write(ChosenResults(descriptions=described, reviews=written))
    stage.score([*dict.fromkeys(review.asset for review in written), "south/no_reviews"])
    stage.state.degradation.refresh(threading.Event())


def names(answer):
    return [standing["asset"] for standing in answer["assets"]]


def test_assets_are_ranked_and_none_is_steady_unless_it_was_judged(stage):
    stage_a_site(stage)
    answer = stage.get("degradation")
    assert names(answer) == ["north/passed", WORN, "south/quick", "south/stopped", "south/shifted"]
    assert answer["counts"] == {"degrading": 4, "shifted": 1, "unjudged": 5, "steady": 1}
    unjudged = stage.get("degradation", condition="unjudged")["assets"]
    assert all(each["asset"] == f"south/{each['reason']}" for each in unjudged)
    for standing in [*answer["assets"], *unjudged]:
        assert stage.get("degradation/asset", asset=standing["asset"])["standing"] == standing

    assert names(stage.get("degradation", branch="north")) == ["north/passed", WORN]
    assert names(stage.get("degradation", search="QUI")) == ["south/quick"]
    assert names(stage.get("degradation", limit=2, offset=99)) == ["south/shifted"]

    text = stage.client.get("/api/degradation.csv", params={"branch": "north"}).text
    passed, worn = csv.DictReader(io.StringIO(text.removeprefix("\ufeff")))
    assert (passed["forecast"], passed["likely"]) == ("passed", "")
    assert [worn["sensor"], worn["description"], worn["unit"]] == [f"'{HOSTILE}"] * 3
    assert worn["earliest"] < worn["likely"] < worn["latest"]


def test_a_refresh_reads_only_what_is_new_and_says_when_it_cannot(stage, monkeypatch):
    monkeypatch.setattr(ranking, "REFRESH_S", np.inf)  # so that only the test refreshes
    monkeypatch.setattr(ranking, "PATIENCE_S", 0)
    stage.score(["south/steady"])
    assert stage.get("degradation")["reasons"] == {"unread": 1}
    stage_a_site(stage)
    history, read = stage.store.health.history, []
    monkeypatch.setattr(stage.store.health, "history", lambda *asked: read.extend(asked[0]) or history(*asked))
    stage.store.write(ChosenResults(reviews=reviews("south/steady", now_ms() + 5 * DAY_MS, flow=np.full(10, 4.0))))
    stage.state.degradation.refresh(threading.Event())
    assert read == ["south/steady"]
    assert names(stage.get("degradation", condition="shifted")) == ["south/steady", "south/shifted"]

    def refuse(_):
        raise StoreUnavailable("the store is down")

    monkeypatch.setattr(stage.store.health, "latest", refuse)
    with pytest.raises(StoreUnavailable):
        stage.state.degradation.refresh(threading.Event())
    assert stage.get("degradation")["gap"] == "the store is down"
    assert stage.client.get("/api/degradation.csv").status_code == 503


def test_a_viewer_finds_the_worn_asset_and_reads_its_forecast(browser):
    with staged(role_without_login="viewer") as stage, watched_page(browser, SCREENS[-1]) as page:
        stage_a_site(stage)
        visit(page, stage.url, "degradation")
        rows = page.locator(".degradation tbody tr")
        expect(rows).to_contain_text(["already passed", "probably between", "no high limit", "as on", "none that"])
        expect_sound_page(page)
        page.get_by_role("button", name="Not judged").click()
        expect(page.locator(".unranked li")).to_have_count(5)
        page.get_by_role("button", name="Degrading").click()
        page.get_by_label("Search assets").fill("img")
        expect(rows).to_have_count(1)
        with page.expect_download() as download:
            page.get_by_role("link", name="CSV").click()
        assert len(download.value.path().read_text().splitlines()) == 2

        page.get_by_role("link", name=WORN).click()
        expect(page.locator(".standing")).to_contain_text(f"Degrading. {HOSTILE} is rising 0.35")
        expect(page.locator(".course").first).to_contain_text(re.compile(r"limit of 80.* around \d+\s\w+\s\d{4}"))
        assert len(charts(page)) == 12
        expect_sound_page(page)
        assert page.locator("main button").all_inner_texts() == ["Previous", "Next"]
        page.get_by_role("button", name="Next").click()
        expect(page.locator(".chart")).to_have_count(1)
        with page.expect_response(re.compile("days=366")):
            page.get_by_label("Period").select_option("Last year")

        for reason, words in (("changed", "as after a repair"), ("no_reviews", "no recent comparison")):
            visit(page, stage.url, f"health?name=south/{reason}")
            expect(page.locator(".standing")).to_contain_text("Not judged")
            expect(page.locator("main")).to_contain_text(words)
        page.get_by_role("link", name="All assets").click()
        expect(rows).to_have_count(5)
        at_rest(page)
