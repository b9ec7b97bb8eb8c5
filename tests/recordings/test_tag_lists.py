import subprocess
import sys

import pytest
import xlsxwriter

from stream_ad import StreamAdError
from stream_ad.cli.loading import load_settings


@pytest.fixture
def load(tmp_path):
    """Loads a configuration beside a tag list, which is text or a workbook's sheets of rows."""

    def load(tags, configuration=""):
        name = "tags.csv" if isinstance(tags, str) else "tags.xlsx"
        if isinstance(tags, str):
            (tmp_path / name).write_text(tags, encoding="utf-8")
        else:
            with xlsxwriter.Workbook(tmp_path / name) as book:
                for rows in tags:
                    sheet = book.add_worksheet()
                    for line, row in enumerate(rows):
                        sheet.write_row(line, 0, row)
        (tmp_path / "plant.toml").write_text(f'[recording]\ntag_list = "{name}"\n{configuration}', encoding="utf-8")
        return load_settings(tmp_path / "plant.toml")

    return load


def keys(settings, sensor, asset="pump"):
    return settings.for_asset(asset).sensor(sensor).model_dump(exclude_none=True)


OIL = {"description": "Oil; sump", "unit": "°C", "high": 95.5, "low": 5, "valid": (-40, 200), "least_change": 0.5}
HEADER = ["Tag", "Description", "Unit", "High", "Low", "Valid min", "Valid max", "Least change"]


@pytest.mark.parametrize(
    "tags",
    [
        ",".join(HEADER) + "\noil,Oil; sump,°C,95.5,5,-40,200,0.5\n",
        "Tag list, rev. 3\n\nLO;HI;TAG NAME;Eng. Units;Range;Descriptor;Min. change (EU);PLC address\n;;Gearbox\n"
        '5;95,5; oil ;°C;-40..200;"Oil; sump";0,5;DB1.4\n;;;;;;;\n',
        "sensor\tname\tUnit\tEU\tHi Alarm\tLo Alarm\tMin\tMax\tleast_change\n"
        "oil\tOil; sump\tU100\t[°C]\t95.5 °C\t5\t−40\t200\t.5\n",
        [
            [["Revisions", "of", "this", "list"]] * 20,
            [[], ["Pump tags"], HEADER, ["oil", "Oil; sump", "°C", 95.5, 5, -40, "200", 0.5]],
        ],
    ],
)
def test_lists_as_plants_keep_them(load, tags):
    assert keys(load(tags), "oil") == OIL


@pytest.mark.parametrize(
    ("written", "valid"),
    [
        ("0-100", (0, 100)),
        ("-50 - -10", (-50, -10)),
        ("-0,5…1,5", (-0.5, 1.5)),
        ("0 to 16 bar", (0, 16)),
        ("[-40,200]", (-40, 200)),
        ("0...1 500", (0, 1500)),
    ],
)
def test_ranges(load, written, valid):
    assert keys(load(f"tag;unit;range\np;bar;{written}\n"), "p")["valid"] == valid


def test_blank_cells_set_nothing_and_a_range_may_have_one_end(load):
    settings = load("tag,unit,high,low,valid min,least change\na,-,n/a,0,,0\nb,,,,0,\n")
    assert (keys(settings, "a"), keys(settings, "b")) == ({"low": 0}, {"valid": (0, 1e20)})


def test_names_are_exact(load):
    settings = load([[["asset", "tag", "high"], ["", "flow[1]", 1], ["", "t*", 2], ["p[1]", "007", 3], [7, 101, 4]]])
    assert [keys(settings, name).get("high") for name in ("flow[1]", "flow1", "t*", "temp")] == [1, None, 2, None]
    assert (keys(settings, "007", "p[1]"), keys(settings, "007", "p1")) == ({"high": 3}, {})
    assert keys(settings, "101", "7") == {"high": 4}


def test_an_assets_own_line_wins_over_one_for_every_asset(load):
    settings = load("asset,tag,unit,high\nb,oil,,80\n,oil,°C,95\n")
    assert [keys(settings, "oil", asset) for asset in "ab"] == [{"unit": "°C", "high": high} for high in (95, 80)]


@pytest.mark.parametrize("tag", ["oil", "oil[1]"])
@pytest.mark.parametrize("listed_asset", ["", "pump"])
@pytest.mark.parametrize("table", ["monitor", 'assets."pu*"', "assets.pump"])
@pytest.mark.parametrize("named", ["{tag}", "o*"])
def test_the_configurations_own_keys_win(load, tag, listed_asset, table, named):
    configuration = f'[{table}.sensors."{named.format(tag=tag)}"]\nhigh = 70'
    settings = load(f"asset,tag,unit,high\n{listed_asset},{tag},°C,95\n", configuration)
    assert keys(settings, tag) == {"unit": "°C", "high": 70}


def test_a_tag_may_come_twice_if_its_lines_agree(load):
    assert keys(load("tag,unit,high\noil,°C,\ntag,unit,high\noil,°C,95\n"), "oil") == {"unit": "°C", "high": 95}


@pytest.mark.parametrize(
    ("tags", "message"),
    [
        ("Tags\ntag,high\noil,95\n\noil,90\n", r"tags.csv: line 5: 'oil' has the high 90.0, but 95.0 .* line 3"),
        ([[[], ["tag", "hi"], ["oil", 95], ["flow", "TBD"]]], "line 4: 'TBD', the high of 'flow', is no number"),
        ("tag,high\noil,yes\n", "line 2: 'yes'"),
        ("tag,unit,high\noil,°C,200 °F\n", "line 2: '200 °F'"),
        ("tag,range\noil,wide\n", "line 2: 'wide' is no range"),
        ("tag,high,low\noil,5,95\n", "line 2: 'oil': low must be below high"),
        ("tag,low\nlimited,60\n", "line 2: 'limited', with the limit that is set for it elsewhere: low must be"),
        ("tag,low\nspecial,60\n", "line 2: 'special', with the limit"),
        ("tag,high\n,95\n", "line 2: it has a limit, but no tag"),
        ("tag;high\noil;1,500\n", "recording.decimal_mark"),
        ("what,how much\noil,95\n", "it needs a column 'tag'"),
        ("tag,high\n", "no tags"),
        ("", "it needs a column 'tag'"),
    ],
)
def test_mistakes_are_named(load, tags, message):
    with pytest.raises(StreamAdError, match=message):
        load(tags, "[monitor.sensors.limited]\nhigh = 50\n[assets.a.sensors.special]\nhigh = 50")


def test_the_decimal_mark_settles_what_the_list_leaves_open(load):
    assert keys(load("tag;high\noil;1,500\n", 'decimal_mark = ","'), "oil") == {"high": 1.5}


def test_bare_bounds_are_not_guessed_at(load, caplog):
    assert keys(load("tag,unit,Min,Max\noil,°C,5,95\n"), "oil") == {"unit": "°C"}
    assert "left out Min, Max, which may be limits or a valid range" in caplog.text


def test_a_list_among_the_recordings_is_none_of_them(load, read, tmp_path):
    (tmp_path / "pump.csv").write_text("time,oil\n2024-01-01,60\n")
    assert list(read(tmp_path, settings=load("tag,high\noil,95\n")).assets) == ["pump"]


def test_a_list_that_is_absent():
    with pytest.raises(StreamAdError, match="there is no file absent"):
        load_settings(recording={"tag_list": "absent.csv"})


def test_no_reader_is_loaded_without_a_list():
    code = "import sys, stream_ad.cli.loading as cli; cli.load_settings(); sys.exit('polars' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
