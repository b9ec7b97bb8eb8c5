"""Small files in the shapes that real systems export."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from stream_ad import Settings, StreamAdError

EXPORTS = Path(__file__).parent / "exports"


def test_a_european_logger(read):
    found = read(EXPORTS / "logger.csv")
    assert found.only.sensors == ("CO", "T")
    assert found.only.times[::4] == ["2021-03-12T22:00:00Z", "2021-03-13T02:00:00Z"]
    assert "-200 looks like a code for a missing value, in CO, T" in found.warnings
    values = read(EXPORTS / "logger.csv", missing_values=[-200]).only.values
    np.testing.assert_array_equal(values[:3], [[1.5, 9.25], [np.nan, 9.5], [2, np.nan]])


def test_a_wincc_archive(read):
    found = read(EXPORTS / "wincc.csv")
    assert found.only.sensors == ("Level", "Speed")
    assert found.only.times == [f"2022-03-04T15:00:{second:02}Z" for second in (0, 5, 10)]
    np.testing.assert_array_equal(found.only.values, [[10, 700], [11, np.nan], [12, 702]])
    assert "1 value of bad quality (0)" in found.warnings


def test_two_tables_side_by_side(read):
    with pytest.raises(StreamAdError, match=r"'Date' \(column 1\), 'Date \(2\)' \(column 4\).*recording.time_column"):
        read(EXPORTS / "datalink.csv")
    hourly = read(EXPORTS / "datalink.csv", time_column="date")
    assert hourly.only.sensors == ("Power",)
    np.testing.assert_array_equal(hourly.only.values[:, 0], [3.5, np.nan, 4.4e29, np.nan, 5])
    assert "2 cells of Power: 'Bad Input' (1), 'I/O Timeout' (1)" in hourly.warnings
    assert "recording.largest_value" in hourly.warnings
    daily = read(EXPORTS / "datalink.csv", time_column=4).only
    assert (daily.sensors, daily.times) == (("Energy",), ["2019-06-20T00:00:00Z", "2019-06-21T00:00:00Z"])


def test_an_index_and_times_to_the_minute(read):
    found = read(EXPORTS / "indexed.csv")
    assert (found.only.sensors, len(found.only.times)) == (("Air FT1/OUT.CV", "Valve"), 6)
    assert "left out column 1: a row number" in found.warnings
    assert "constant throughout: Valve" in found.inspected


@pytest.mark.parametrize("name", ["logger.csv", "indexed.csv"])
def test_the_settings_that_inspect_prints_cure_what_it_found(read, tmp_path, name):
    command = [sys.executable, "-m", "stream_ad", "inspect", EXPORTS / name]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "set recording." in " ".join(printed.split())
    (tmp_path / "start.toml").write_text(printed[printed.index("# Settings") :])
    assert "set recording." not in read(EXPORTS / name, settings=Settings.load(tmp_path / "start.toml")).warnings


def test_gaps_and_labels_are_pointed_out(read):
    rows = [f"2024-01-01 00:{minute:02},{minute / 7},{minute % 2}\n" for minute in (0, 1, 2, 3, 40, 41)]
    inspected = read("time,flow,is_anomaly\n" + "".join(rows)).inspected
    assert "every 1 min" in inspected
    assert "1 gap of more than 5 periods; the longest is 37 min, from 2024-01-01T00:03:00Z" in inspected
    assert "'is_anomaly' looks like a label" in inspected


def test_a_long_table_of_two_assets_holds_values_and_drops_bad_ones(read):
    found = read(
        "asset,tag,value,quality,t_stamp\n"
        "a,flow,1,192,1700000000000\n"
        "a,temp,20,192,1700000000000\n"
        "b,flow,7,192,1700000000000\n"
        "a,flow,2,192,1700000001000\n"
        "a,flow,2,0,1700000002000\n"
    )
    np.testing.assert_array_equal(found.assets["a"].values, [[1, 20], [2, 20], [np.nan, 20]])
    assert found.assets["b"].values.tolist() == [[7]]


def test_angles_are_suggested_in_a_comment_that_is_a_valid_setting(read, tmp_path):
    random = np.random.default_rng(0)
    turned = np.cumsum(random.normal(5, 10, 400))
    sensors = {
        "wind": turned % 360,
        "vane": np.where(np.arange(400) % 2, turned % 360 - 180, np.nan),
        "load": 180 + 179 * np.sin(turned / 100),
        "noise": random.uniform(0, 360, 400),
        "counter": turned % 500,
    }
    rows = [
        ",".join(map(str, [1_700_000_000 + row, *values]))
        for row, values in enumerate(zip(*sensors.values(), strict=True))
    ]
    inspected = read("\n".join([",".join(["time", *sensors]), *rows])).inspected
    suggested = inspected[inspected.index("# Settings") :]
    assert "# inputs = " in suggested
    for text, angles in [(suggested, ()), (suggested.replace("# angles =", "angles ="), ("wind", "vane"))]:
        (tmp_path / "start.toml").write_text(text)
        assert Settings.load(tmp_path / "start.toml").monitor.angles == angles
