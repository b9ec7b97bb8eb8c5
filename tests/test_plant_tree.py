"""Where assets stand and of what class they are, by their names and by the plant's table."""

import pytest
import xlsxwriter

from stream_ad.cli.loading import load_settings
from stream_ad.errors import StreamAdError
from stream_ad.plant_tree import PlantTree
from stream_ad.recordings import asset_table
from stream_ad.settings.plant import PlantSettings


def tree_from(tmp_path, text, **settings):
    (tmp_path / "assets.csv").write_text(text, encoding="utf-8")
    return PlantTree(PlantSettings(table=tmp_path / "assets.csv", **settings))


def test_a_branch_holds_whole_levels_only():
    tree = PlantTree(PlantSettings())
    asset = "north/line-10/pump-1"
    assert all(tree.holds(branch, asset) for branch in ("", "north", "north/line-10", "/north/ line-10/"))
    assert not any(tree.holds(branch, asset) for branch in ("nor", "north/line-1", "line-10", asset))


def test_a_slash_within_a_level_makes_no_level():
    tree = PlantTree(PlantSettings(separator="."))
    assert len(tree.levels("site.I/O room.fan")) == 2
    assert tree.holds(tree.branch_of("site.I/O room.fan"), "site.I/O room.fan")
    assert not tree.holds("site/I", "site.I/O room.fan")


@pytest.mark.parametrize(
    ("asset", "peer", "stranger"),
    [
        ("T01", "t12", "P01"),
        ("P-101A", "21-P-7B", "21-K-101A"),
        ("7", "12", "pump-7"),
        ("east/turbines/7", "west/turbines/8", "east/inverters/8"),
        ("Pump A", "pump_2", "Fan A"),
        ("line1-pump3", "line2-pump1", "line1-fan3"),
        ("t1/gearbox", "t2/gearbox", "t1/generator"),
    ],
)
def test_names_give_classes(asset, peer, stranger):
    assert PlantTree(PlantSettings()).peers(asset, [asset, peer, stranger]) == [peer]


def test_the_nearest_peers_come_first():
    peers = ["b/x/pump-1", "a/y/pump-2", "a/x/pump-3"]
    assert PlantTree(PlantSettings()).peers("a/x/pump-1", peers) == peers[::-1]


@pytest.mark.parametrize(
    "text",
    [
        "asset,branch,class\nP1,North/Line 1,Pump\n7,North,pump\n",
        "Assets of 2026\n\nType;Area;Equipment ID;SITE\npump;Line 1;p1;North\n;;;\nPUMP;-;7.0;NORTH\n",
        "Asset,Path,Site,Class\nP1,North > Line 1 > P1,x,pump\nAsset,Path,Site,Class\n7,\\North\\,x,pump\n",
        "asset,site,location,class\nP1,North,Line 1,pump\nP1,North,Line 1,pump\n7,North,,pump\nChecked in May,,,\n",
    ],
)
def test_a_table_places_its_assets_and_names_place_the_others(tmp_path, text):
    tree = tree_from(tmp_path, text)
    assets = ["P1", "7", "South/pump-3", "fan"]
    assert list(map(tree.branch_of, assets)) == ["North/Line 1", "North", "South", ""]
    assert tree.peers("P1", assets) == ["7", "South/pump-3"]
    assert tree.only_in_table(["P1", "fan"]) == ["7"]


def test_what_looks_the_same_is_one_branch_one_class_and_one_asset(tmp_path):
    rows = "P 1,Boiler\u00a0house > p 1,feed\u00a0pump\nP\u00a02,boiler  house,feed pump\n"
    tree = tree_from(tmp_path, f"asset,branch,class\n{rows}")
    assets = ["P 1", "P 2", "Boiler  house/fan"]
    assert list(map(tree.branch_of, assets)) == ["Boiler house"] * 3
    assert tree.holds("Boiler\u00a0house", "P 2")
    assert tree.peers("P 1", assets) == ["P 2"]


def test_levels_can_have_any_headings(tmp_path):
    tree = tree_from(tmp_path, "Halle,Werk,Asset\nH2,Ulm,P1\n", levels=["Werk", "Halle"])
    assert tree.branch_of("P1") == "Ulm/H2"


def test_a_workbook_is_found_beside_the_configuration(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "assets.xlsx") as book:
        sheet = book.add_worksheet()
        for index, row in enumerate([["Our machines"], ["Asset", "Site", "Line"], [7, "North", 2], ["007", "South"]]):
            sheet.write_row(index, 0, row)
    (tmp_path / "plant.toml").write_text('[plant]\ntable = "assets.xlsx"')
    tree = PlantTree(load_settings(tmp_path / "plant.toml").plant)
    assert [tree.branch_of("7"), tree.branch_of("007")] == ["North/2", "South"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("asset,colour\nP1,red\n", "no line names the columns; it needs a column 'asset'"),
        ("asset,branch\n", "gives no asset a branch"),
        ("asset,branch\nP1,a\nP1,b\n", "line 3: 'P1' has another branch or class on line 2"),
        ("asset,site,area\nP1,a,x\nP2,,y\n", "line 3: 'P2' has nothing under 'site'"),
        ("asset,branch\n" + "P1,a\n" * 10, "more than 10 lines"),
    ],
)
def test_a_table_that_could_misplace_assets_is_refused(tmp_path, monkeypatch, text, cause):
    monkeypatch.setattr(asset_table, "MOST_LINES", 10)
    with pytest.raises(StreamAdError, match=f"assets.csv: .*{cause}"):
        tree_from(tmp_path, text)
