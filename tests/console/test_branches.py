"""The plant as a tree, and every route and page narrowed to one of its branches."""

import pytest
from playwright.sync_api import expect

from stream_ad import Command
from stream_ad.clock import now_ms
from stream_ad.console.history.filters import JournalFilter
from stream_ad.console.live import branches
from stream_ad.console.live.branches import PlacedAsset, summarise_branches
from stream_ad.results import Status
from tests.console.looking import button, expect_sound_page, visit
from tests.console.staged import staged

HOSTILE = "<img src=x onerror=alert(1)> & ?#%"
NORTH = [f"north/line-{line}/pump-{number}" for line in (1, 2) for number in range(3)]
SOUTH = [f"{HOSTILE}/fan-{number}" for number in range(2)]


@pytest.fixture
def plant(stage):
    stage.score([*NORTH, *SOUTH, "northern/belt", "mixer"])
    stage.publish(stage.raised(NORTH[0], priority="low") + stage.raised(SOUTH[0], priority="high"))
    return stage


def test_a_branch_has_its_worst_state_and_is_normal_only_if_all_of_it_is(tmp_path):
    (tmp_path / "assets.csv").write_text("asset,branch\nP1,east/a\nP2,east/b\nP3,west\nP4,idle\nP5,idle\nP6,calm\n")
    with staged(plant={"table": tmp_path / "assets.csv"}) as stage:
        stage.score(["P1", "P2", "P3", "P4", "P6", "new/P7", "P8"])
        stage.score(["P3"], status=Status.warming_up, time_ms=now_ms() + 1)
        stage.publish(stage.raised("P1", priority="low") + stage.raised("P2", priority="high"))
        answer = stage.get("branches")
        assert stage.get("asset", asset="P1")["branch"] == "east/a"
        assert sum(stage.get("assets")["counts"].values()) == 7
    assert [(each["branch"], each["condition"], each["counts"]) for each in answer["branches"]] == [
        ("east", "alarm", {"alarm": 2}),
        ("idle", "unheard", {"normal": 1}),
        ("west", "warming_up", {"warming_up": 1}),
        ("calm", "normal", {"normal": 1}),
        ("new", "normal", {"normal": 1}),
        ("east/b", "alarm", {"alarm": 1}),
        ("east/a", "alarm", {"alarm": 1}),
    ]
    assert answer["branches"][0]["alarm"]["asset"] == "P2"
    assert answer["never_heard_names"] == ["P5"]


def test_of_too_many_branches_whole_levels_or_the_calmest_are_left_out(monkeypatch):
    monkeypatch.setattr(branches, "MOST_BRANCHES", 3)
    assets = [PlacedAsset(f"site/{number}", "off" if number == 4 else "normal") for number in range(5)]
    for top, expected, total in (("", ["site"], 6), ("site", ["site/4", "site/0", "site/1"], 5)):
        summaries, found = summarise_branches(assets, top)
        assert ([each.branch for each in summaries], found) == (expected, total)


def test_every_route_and_export_is_narrowed(plant):
    for asset in (NORTH[0], SOUTH[0]):
        plant.publish(plant.applied(Command(asset=asset, action="confirm")))
    for route in ("assets", "branches", "alarms", "alarms.csv", "history", "history.csv", "labels.csv", "load"):
        whole, narrowed = (plant.client.get(f"/api/{route}", params={"branch": each}).text for each in ("", "north/"))
        assert NORTH[0] in whole, route
        assert SOUTH[0] in whole, route
        assert NORTH[0] in narrowed, route
        assert "fan-0" not in narrowed, route
        assert "northern" not in narrowed, route
    live = plant.get("live", branch="north")
    assert (live["priorities"]["low"]["standing"], live["priorities"]["high"]["standing"]) == (1, 0)
    assert (live["elsewhere"]["low"]["standing"], live["elsewhere"]["high"]["standing"]) == (0, 1)
    assert (live["announcements"], plant.get("live")["announcements"]) == (1, 2)


def test_an_action_on_an_outage_stays_within_the_branch(plant):
    time_ms = now_ms()
    plant.publish([entry for asset in NORTH + SOUTH for entry in plant.raised(asset, time_ms, kind="no_data")])

    def silences(branch):
        return plant.get("alarms", kind="no_data", branch=branch)

    assert [(each["members"], each["members_elsewhere"]) for each in silences("")] == [(8, 0)]
    assert [(each["members"], each["members_elsewhere"]) for each in silences(HOSTILE)] == [(0, 6), (0, 6)]
    (outage,) = silences("north")
    assert (outage["members"], outage["members_elsewhere"]) == (6, 2)
    assert plant.get("load", branch="north")["alarms"] == 2

    order = {"asset": outage["asset"], "kind": "no_data", "alarm_id": outage["id"], "action": "acknowledge"}
    plant.client.post("/api/actions", json=order).raise_for_status()
    plant.answer()
    assert [each["state"] for each in silences("north") + silences("")] == ["acknowledged", "unacknowledged"]


def test_a_quiet_branch_has_its_history_behind_a_noisy_one(stage):
    stage.store.write_transitions(stage.raised("quiet/pump", now_ms() - 60_000))
    stage.store.write_transitions([entry for number in range(20) for entry in stage.raised(f"noisy/fan-{number}")])
    found, gap = stage.state.history.read(JournalFilter(branch="quiet"), depth=5)
    assert ([each.alarm.asset for each in found], gap) == (["quiet/pump"], None)


def test_an_engineer_goes_down_the_tree_and_never_takes_a_branch_for_the_plant(plant, wide_or_narrow):
    page = wide_or_narrow
    visit(page, plant.url, "overview")
    rows = page.locator(".branches .branch")
    expect(rows.first).to_contain_text(HOSTILE)
    expect(rows.nth(1).locator(".parts")).to_have_text("1 in alarm · 5 normal")
    fold = button(page, "Branches for north")
    if fold.get_attribute("aria-expanded") == "true":
        fold.click()
    expect(rows).to_have_count(3)
    fold.click()
    rows.filter(has_text="line-2").click()

    expect(page.locator(".card")).to_have_count(3)
    expect(page).to_have_title("Overview · north \u203a line-2 · stream-ad")
    expect(page.locator(".counts a")).to_have_text(["H0", "M0", "L0"])
    expect(page.locator("#alarm-bar")).to_contain_text("No unacknowledged alarms in north \u203a line-2")
    expect(page.locator("#alarm-bar")).to_contain_text("2 unacknowledged elsewhere")
    page.locator(".tabs").get_by_text("History").click()
    expect(page.locator(".empty")).to_have_text("No entry matches.")
    page.locator(".crumbs").get_by_text("north").click()
    expect(page.locator(".journal .name")).to_have_text([NORTH[0]])

    button(page, "Choose a branch").click()
    page.get_by_label("Search branches").fill("IMG")
    expect(page.locator(".found .branch")).to_have_count(1)
    page.locator(".found .branch").click()
    expect(page.locator(".journal .name")).to_have_text([SOUTH[0]])
    expect_sound_page(page)
    page.get_by_role("link", name="1 alarm elsewhere").click()
    expect(page.locator(".alarms tbody tr")).to_have_count(2)

    visit(page, plant.url, "alarms?branch=nowhere")
    expect(page.locator("#health")).to_have_text("No asset is known in nowhere, so nothing there is watched.")
