"""Numbers with units in their cells are read, and each sensor's values come onto one scale."""

import numpy as np
import pytest

from stream_ad import Settings, StreamAdError
from stream_ad.recordings.reader import read_recordings

NAN = np.nan


def wide(cells, name="x", first_minute=0):
    rows = [f"2024-01-01 00:{minute:02};{cell};7\n" for minute, cell in enumerate(cells, start=first_minute)]
    return f"time;{name};other\n" + "".join(rows)


def assert_read(asset, values, unit, name="x"):
    assert asset.sensors[0] == name
    np.testing.assert_array_equal(asset.values[:, 0], values)
    assert asset.units.get(name) == unit


@pytest.mark.parametrize(
    ("cells", "values", "unit"),
    [
        (["995 W", "1.10 kW", "-2 MW", "0"], [995, 1100, -2e6, 0], "W"),
        (["1.2 kW", "1.3 kW"], [1200, 1300], "W"),
        (["980 mV", "1.02V", "−0.4\u00a0kV", "5 µV", "5 μV", "5uV"], [0.98, 1.02, -400, 5e-6, 5e-6, 5e-6], "V"),
        (["990 mbar", "1,05 bar", "1.200,5 mbar"], [0.99, 1.05, 1.2005], "bar"),
        (["900 Pa", "1,013.2 hPa", "101 kPa"], [900, 101_320, 101_000], "Pa"),
        (["1013 hPa", "1012 hPa"], [1013, 1012], "hPa"),
        (["12 Wh", "1 200 kWh", "3 MWh", "2 KWH"], [12, 1.2e6, 3e6, 2000], "Wh"),
        (["50 Hz", "1.5e1 kHz"], [50, 15_000], "Hz"),
        (["950 ms", "1.5 s", "2 min", "1.5 hour", "2 days"], [0.95, 1.5, 120, 5400, 172_800], "s"),
        (["512 B", "1.5 KiB", "2 MB"], [512, 1536, 2e6], "B"),
        (["900 kB/s", "1.1 MB/s"], [9e5, 1.1e6], "B/s"),
        (["45%", "46.5 %"], [45, 46.5], "%"),
        (["21.3 °C", "-4°C", "20 ℃"], [21.3, -4, 20], "°C"),
        (["4.5 mm/s", "4.6 mm/s"], [4.5, 4.6], "mm/s"),
        (["12 m³/h", "13 m3/h"], [12, 13], "m3/h"),
        (["900 kg", "1.1 t"], [900, 1100], "kg"),
        (["1480 1/min", "1490 1/min"], [1480, 1490], "1/min"),
        (["950", "1.2 K", "3 Mil"], [950, 1200, 3e6], None),
        (["1.2 K", "1.3 K"], [1200, 1300], None),
        (["293.1 K", "294 K"], [293.1, 294], "K"),
        (["950 req/s", "1.2K req/s"], [950, 1200], "req/s"),
        (["230V", "231V"], [230, 231], "V"),
        (["12.1", "12.3 kW"], [12.1, 12.3], "kW"),
        (["12 bar", "Bad Input", ""], [12, NAN, NAN], "bar"),
        (["+ 23.4", "- 1.5"], [23.4, -1.5], None),
    ],
    ids=str,
)
def test_cells_with_units(read, cells, values, unit):
    assert_read(read(wide(cells)).only, values, unit)


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("x", ["2 Fault", "1 Running"]),
        ("x", ["1st", "2nd", "3rd", "4th"]),
        ("x", ["1A", "2A", "2B"]),
        ("batch", ["1A", "2A", "3A"]),
        ("lot", ["1 A", "1 B"]),
        ("x", ["8 am", "9 pm"]),
        ("remark", ["2 h", *["checked"] * 20]),
        ("Comment", ["5 m", "", "2 h stop"]),
        ("Product", ["1 L", "500 ml"]),
    ],
    ids=str,
)
def test_names_and_remarks_stay_text(read, name, cells):
    assert read(wide(cells, name)).only.sensors == ("other",)


def test_a_stray_remark_among_numbers_stays_missing(read):
    assert_read(read(wide([*["3.5"] * 20, "5 min"])).only, [*[3.5] * 20, NAN], None)


def test_the_name_tells_amperes_and_kelvin(read):
    assert_read(read(wide(["12A", "13A"], "current")).only, [12, 13], "A", "current")
    assert_read(read(wide(["4.2 K", "4.3 K"], "temp")).only, [4.2, 4.3], "K", "temp")


def test_another_quantity_is_missing_and_said(read):
    found = read(wide(["5 bar", "20 °C", "900 mbar"]))
    assert_read(found.only, [5, NAN, 0.9], "bar")
    assert "'x' has 1 cell in °C, which cannot be converted" in found.warnings
    assert "'x' is converted from mbar to bar" in found.warnings


def test_a_heading_or_the_settings_choose_the_scale(read):
    assert_read(read(wide(["950 W", "1.1 kW", "1.2"], "x [kW]")).only, [0.95, 1.1, 1.2], "kW", "x [kW]")
    in_megawatts = Settings(monitor={"sensors": {"x": {"unit": "MW"}}})
    assert_read(read(wide(["950 W", "1.1 kW"]), settings=in_megawatts).only, [0.00095, 0.0011], "MW")


def test_a_comma_that_may_mark_either_is_refused(read):
    with pytest.raises(StreamAdError, match=r"recording\.decimal_mark"):
        read(wide(["1,234 W", "900 W"]))
    assert_read(read(wide(["1,234 kW", "0,5 kW"])).only, [1234, 500], "W")


def test_a_unit_that_comes_late(read, small_batches):
    assert_read(read(wide([*["5 mm"] * 30, "1.5 m"])).only, [*[0.005] * 30, 1.5], "m")


@pytest.mark.parametrize("order", [1, -1])
def test_the_order_of_an_assets_files_does_not_count(tmp_path, order):
    (tmp_path / "a.csv").write_text("time,tag,value,unit\n2024-01-01 00:00,x,1.1,kW\n2024-01-01 00:01,x,1.2,kW\n")
    (tmp_path / "b.csv").write_text(wide(["900 W"], first_minute=2))
    with read_recordings(sorted(tmp_path.iterdir())[::order], Settings(recording={"asset": "pump"})) as recordings:
        track = recordings.assets["pump"]
        values = np.concatenate([chunk.values[:, track.sensors.index("x")] for chunk in track.chunks(9)])
        assert (values.tolist(), track.units) == ([1100, 1200, 900], {"x": "W"})


def test_each_asset_has_its_own_unit(read):
    found = read("time,asset,x\n2024-01-01,a,20 °C\n2024-01-01,b,68 °F\n")
    assert_read(found.assets["a"], [20], "°C")
    assert_read(found.assets["b"], [68], "°F")


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("tag,value", ["x,900 W", "y,2.5 bar", "x,1.1 kW"]),
        ("tag,value,unit", ["x,900,W", "y,2.5,bar", "x,1.1,kW"]),
        ("tag,value,unit", ["x,900 W,W", "y,2.5,bar", "x,1.1 kW,kW"]),
    ],
)
def test_long_tables(read, header, cells):
    rows = [f"2024-01-01 00:0{minute},{row}\n" for minute, row in zip((0, 0, 1), cells, strict=True)]
    found = read(f"time,{header}\n" + "".join(rows)).only
    assert (found.values.tolist(), found.units) == ([[900, 2.5], [1100, 2.5]], {"x": "W", "y": "bar"})


def test_a_column_of_one_unit_changes_no_value(read):
    assert_read(read("time,tag,value,unit\n2024-01-01,x,1.1,kW\n2024-01-02,x,1.2,KW\n").only, [1.1, 1.2], "KW")


def test_a_wide_tables_column_of_units(read):
    found = read("time,x,x unit,y,Unit\n2024-01-01,900,W,5,kPa\n2024-01-02,1.1,kW,6,kPa\n").only
    assert (found.values.tolist(), found.units) == ([[900, 5], [1100, 6]], {"x": "W", "y": "kPa"})


def test_a_column_of_units_belongs_only_to_its_own_sensor(read):
    rows = [f"2024-01-01 00:0{row},60,2,OK,{unit}\n" for row, unit in enumerate(["W", "kW"])]
    content = "time,Temp,Power,Power Status,Unit\n" + "".join(rows)
    assert read(content).only.values.tolist() == [[60, 2], [60, 2000]]
    assert read(content, ignore=["Power", "Power Status"]).only.values.tolist() == [[60], [60]]
