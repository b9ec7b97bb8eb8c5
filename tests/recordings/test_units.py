import base64
from dataclasses import replace
from pathlib import Path

import polars as pl
import pytest
import xlsxwriter

from stream_ad import Readings, Settings
from stream_ad.recordings.reader import read_recordings
from stream_ad.recordings.units import units_in_headings

PARQUET = Path(__file__).parent / "exports" / "units.parquet"  # written by pyarrow
ROWS = "2024-01-01 00:00,61.5,1,3\n2024-01-01 00:01,62,2,4\n"
UNITS = {"oil": "°C", "flow": "m³/h"}


@pytest.mark.parametrize("units", [",°C,-,m³/h", "yyyy-mm-dd hh:mm,[°C],[1],[m³/h]", "Unit:,(°C),,(m³/h)"])
def test_a_row_under_the_header(read, units):
    found = read(f"Pump 1\ntime,oil,starts,flow\n{units}\n{ROWS}")
    assert (found.only.sensors, found.only.units) == (("oil", "starts", "flow"), UNITS)
    assert found.only.values.tolist() == [[61.5, 1, 3], [62, 2, 4]]
    assert not found.warnings
    assert "units on line 3" in found.inspected


def test_a_row_under_a_workbooks_header(read, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "pump.xlsx") as book:
        sheet = book.add_worksheet()
        for line, row in enumerate([["time", "oil", "flow"], ["", "°C", "m³/h"], ["2024-01-01", 61.5, 3]]):
            sheet.write_row(line, 0, row)
    assert read(tmp_path / "pump.xlsx").only.units == UNITS


def test_a_row_of_units_takes_no_time_in_a_file_without_times(read):
    found = read("oil,flow\n°C,m³/h\n61.5,3\n", period_s=1).only
    assert (found.units, found.times) == (UNITS, ["1970-01-01T00:00:00Z"])


@pytest.mark.parametrize("row", [",Avg,Max,Avg", ",Oil sump,Starts,Main line", "2023-12-31 23:59,A,A,A"])
def test_other_rows_of_text_are_no_units(read, row):
    assert read(f"time,oil,starts,flow\n{row}\n{ROWS}").only.units == {}


def test_headings_keep_their_names(read):
    found = read(f"time,oil [°C],starts,flow (m³/h)\n{ROWS}").only
    assert found.sensors == ("oil [°C]", "starts", "flow (m³/h)")
    assert found.units == {"oil [°C]": "°C", "flow (m³/h)": "m³/h"}


@pytest.mark.parametrize("unit", ["A", "MVAr", "bar(g)", "deg C", "%", "1/min", "mm/s", "Nm3/h", "µS/cm", "W/m^2"])
def test_units_in_headings_are_known(unit):
    assert units_in_headings([f"x [{unit}]"]) == {f"x [{unit}]": unit}


def test_other_brackets_are_no_units():
    names = ["flow[1]", "Date (2)", "Pump (A)", "Pump (B)", "T (min)", "T (max)", "I (L1)", "Level (PV)", "Fan (north)"]
    assert units_in_headings(names) == {}


def test_a_long_tables_column_follows_the_aligners_rules(read):
    table = "time,tag,value,EU\n2024-01-01,a/oil,61,°C\n2024-01-01,a/flow,3,m³/h\n2024-01-01,b/oil,140,°F\n"
    found = read(table, settings=Settings(aligner={"rules": [{"tag": "{asset}/{sensor}"}]}))
    assert (found.assets["a"].units, found.assets["b"].units, found.warnings) == (UNITS, {"oil": "°F"}, "")


def test_a_plants_units_are_not_units_of_measure(read):
    found = read("time,unit,tag,value\n2024-01-01,Unit 1,oil,61\n2024-01-01,U2,flow,3\n")
    assert found.only.units == {}
    assert "left out unit" in found.warnings


def test_a_sensor_in_two_units_gets_none_and_a_warning(read):
    found = read("time,tag,value,unit\n2024-01-01,power,900,W\n2024-01-02,power,1.1,hp\n")
    assert found.only.units == {}
    assert "'power' is stated in 'W' and in 'hp'" in found.warnings


def test_parquet_fields(read):
    assert read(PARQUET).only.units == UNITS


def test_a_parquet_file_without_an_arrow_schema_or_with_a_damaged_one_is_read(read, monkeypatch):
    whole = base64.b64decode(pl.read_parquet_metadata(PARQUET)["ARROW:schema"])
    for metadata in ({}, {"ARROW:schema": base64.b64encode(whole[:60])}):
        monkeypatch.setattr(pl, "read_parquet_metadata", lambda _, metadata=metadata: metadata)
        found = read(PARQUET).only
        assert (found.sensors, found.units) == (("oil", "starts", "flow"), {})


def test_each_assets_first_window_states_its_units(monkeypatch):
    monkeypatch.setattr("stream_ad.recordings.recordings.BATCH_CELLS", 10)
    source = [
        replace(Readings.of_asset(asset, ["x", "y"], range(start, 99), [[1, 2]] * (99 - start)), units={0: units})
        for asset, start, units in [("a", 0, {"x": "bar", "y": "V"}), ("b", 50, {"x": "psi"})]
    ]
    with read_recordings([source], Settings(recording={"ignore": ["y"]})) as recordings:
        whole = Readings.join(list(recordings.in_time_order()))
    assert len(whole.assets) > 4
    assert whole.units == {whole.assets.index("a"): {"x": "bar"}, whole.assets.index("b"): {"x": "psi"}}
