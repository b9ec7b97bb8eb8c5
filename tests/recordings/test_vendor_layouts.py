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


def test_tags_that_share_their_milliseconds(read):
    text = table(
        "Date,Time,Millitm,Tagname,Value",
        lambda row, time: "\n".join(f"{time.replace(' ', ',')},711,{tag},{row}" for tag in ("flow", "level")),
    )
    assert "Millitm" not in read(text).warnings


@pytest.mark.parametrize(
    ("heading", "first", "second", "expected"),
    [
        ("time", "2024071523", "2024071600", "2024-07-15T23:00"),
        ("MESS_DATUM", "2024071523", "2024071600", "2024-07-15T23:00"),
        ("date", "20240731", "20240801", "2024-07-31T00:00"),
        ("time", "2024071523", "2024071583", "2034-02-20T18:05"),
    ],
)
def test_dates_without_separators(read, heading, first, second, expected):
    found = read(f"{heading};level\n{first};1\n{second};2\n")
    assert found.only.times[0].replace(" ", "T").startswith(expected)


def test_units_after_a_comma(read):
    names = ["Temp, °F (S/N: 1, LBL: pipe)", "RH , %", "Wind, Min (m/s)", "Wind, Min", "Current, A", "Pump, north"]
    found = read(table("time;" + ";".join(names), lambda row, time: time + f";{row}" * len(names)))
    assert found.only.units == dict(zip(names, ["°F", "%", "m/s"], strict=False))


def test_files_whose_rows_of_units_differ(read, tmp_path):
    (tmp_path / "july.csv").write_text("time,power,oil\n,kW,°C\n2024-07-01,1.5,20\n2024-07-02,2,21\n")
    (tmp_path / "june.csv").write_text("time,power,oil\n,W,°F\n2024-06-01,900,70\n2024-06-02,950,71\n")
    found = read(tmp_path, asset="pump")
    assert found.only.values.tolist() == [[900, 70], [950, 71], [1500, 20], [2000, 21]]
    assert found.only.units == {"power": "W"}
    assert "'power' is converted from kW to W" in found.warnings
    assert "'oil' is stated in" in found.warnings


@pytest.mark.parametrize("date", ["2024-07-15", "20240715", "20240715.0"])
def test_a_date_and_its_hour(read, date):
    found = read(table("Hour,level,date", lambda row, _: f"{row + 13},{row / 2},{date}"))
    assert found.only.sensors == ("level",)
    assert [time[8:13].replace("T", " ") for time in found.only.times[-2:]] == ["15 23", "16 00"]


@pytest.mark.parametrize(("pattern", "day"), [("DD/MM/YYYY h:mm", "2024-07-03"), ("m/d/yyyy", "2024-03-07")])
def test_the_order_of_a_date_in_its_heading(read, pattern, day):
    assert read(f"Time({pattern}),level\n03/07/2024 1:00,1\n03/07/2024 2:00,2\n").only.times[0].startswith(day)


def test_a_status_in_braces(read):
    text = table("time,Status,Value", lambda row, time: f"{time},{{fault}},0" if row == 4 else f"{time},{{ok}},{row}.5")
    assert np.flatnonzero(np.isnan(read(text).only.values)).tolist() == [4]


def test_times_of_day_without_separators_are_not_dropped(read):
    with pytest.raises(StreamAdError, match="times of day in 'time' are numbers such as 1030"):
        read("date,time,level\n20240715,1020,1\n20240715,1030,2\n")
