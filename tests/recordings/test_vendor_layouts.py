"""Layouts that loggers and historians write, with made-up readings."""

import numpy as np
import pytest

from stream_ad import StreamAdError


def table(header, row, rows=12):
    """`row` gives the text of each, from its number and its time."""
    times = [f"2024-07-15 {10 + number // 60}:{number % 60:02}:00" for number in range(rows)]
    return "\n".join([header, *(row(number, time) for number, time in enumerate(times))]) + "\n"


def test_a_text_that_seldom_repeats_names_no_assets(read):
    levels = np.random.default_rng(1).integers(2000, 2300, 120) / 100
    found = read(table("time,level,cost", lambda row, time: f"{time},{levels[row]},${levels[row]}", rows=120))
    assert list(found.assets) == ["pump"]


def test_grades_of_quality_blank_nothing(read):
    grades = [0, 1, 0, 0, 1, 2] * 2
    found = read(table("time,flux,qc_flux", lambda row, time: f"{time},{row + 1.5},{grades[row]}"))
    assert found.only.values[:, 0].tolist() == [row + 1.5 for row in range(12)]
    assert "values are kept where 'qc_flux' says 1, 2" in found.warnings


def test_of_grades_the_one_beside_placeholders_is_bad(read):
    grades = [0, 1, 0, 0, 1, 2] * 2
    text = table("time,flux,qc_flux", lambda row, time: f"{time},{0 if grades[row] == 2 else row + 1.5},{grades[row]}")
    assert np.isnan(read(text).only.values[:, 0]).tolist() == [grade == 2 for grade in grades]


@pytest.mark.parametrize(
    ("header", "good", "bad"),
    [
        ("TagName,Value,Quality,QualityDetail,OPCQuality", "0,192,192", "1,24,0"),
        ("Name,Value,Good,Questionable", "True,False", "False,False"),
        ("TagIndex,Value,Status,Marker", " , ", "E, "),
    ],
)
def test_the_quality_of_long_tables(read, header, good, bad):
    def both_tags(row, time):
        return f"{time},7,{0 if row == 4 else 1.5},{bad if row == 4 else good}\n{time},8,{row},{good}"

    text = table(f"time,{header}", both_tags)
    found = read(text, tag_column="Name") if header.startswith("Name") else read(text)
    assert found.only.sensors == ("7", "8")
    assert np.argwhere(np.isnan(found.only.values)).tolist() == [[4, 0]]


def test_a_table_of_events_below_the_readings(read):
    readings = table("#,Date-Time,Temperature,Connected", lambda row, time: f"{row + 1},{time},{row / 2},")
    found = read(readings + "#,Date-Time,Connected\n1,2024-07-15 10:03:21,Logged\n")
    assert len(found.only.times) == 12
    assert "left out another table, from line 14" in found.warnings
    with pytest.raises(StreamAdError, match="second header"):
        read(readings + "#,Date-Time,Level,Temperature\n1,2024-07-15 11:00:00,3,4\n")


@pytest.mark.parametrize("description", [",Smp,Avg", "20d,15s,14n"])
def test_descriptions_under_the_header_get_no_warning(read, description):
    assert not read(table(f"time,site_no,flow\n{description}", lambda row, time: f"{time},4100,{row / 2}")).warnings


@pytest.mark.parametrize("first", [",1,2.5", "2024-02-31 10:00:00,on,off", "never,5 kW,3 bar"])
def test_a_first_row_of_values_without_a_time_gets_one(read, first):
    found = read(table(f"time,power,flow\n{first}", lambda row, time: f"{time},{row},{row / 2}"))
    assert "left out 1 row with no readable time, as on line 2" in found.warnings
