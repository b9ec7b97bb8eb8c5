"""Which of a table's columns give its rows their times, and why times cannot be read."""

from datetime import datetime, timedelta

import pytest

from stream_ad import StreamAdError

START = datetime(2026, 3, 14, 8)
ROWS = range(12)
SCATTER = [7, 52, 13, 44, 2, 31, 58, 19, 40, 5, 27, 49]  # minutes


def at(hours=0, minutes=0, spelling="%Y-%m-%d %H:%M:%S"):
    return f"{START + timedelta(hours=hours, minutes=minutes):{spelling}}"


def table(header, cells):
    return header + "\n" + "".join(",".join(map(str, cells(row))) + "\n" for row in ROWS)


SEVERAL_TIMES = {
    "times of the extremes": (
        "TIMESTAMP",
        '"TOA5","site","CR1000"\n'
        + table(
            "TIMESTAMP,RECORD,a,a_TMx,b,b_TMn,c\nTS,RN,Deg C,,Deg C,,%\n,,Max,TMx,Min,TMn,Avg",
            lambda row: (at(row), row, 1.5, at(row, -SCATTER[row]), 2, at(row, -SCATTER[-row]), 3),
        ),
    ),
    "unnamed times within each interval": (
        "logged",
        table("x,a,logged,b,y,c", lambda row: (at(row, -SCATTER[row]), 1.5, at(row), 2, at(row, -SCATTER[-row]), 3)),
    ),
    "start and end": ("Start", table("Start,a,End,b,c", lambda row: (at(row), 1.5, at(row + 1), 2, 3))),
    "start and end in four columns": (
        "Start date' and 'Start time",
        table(
            "Start date,Start time,End date,End time,a,b,c",
            lambda row: (*at(row).split(), *at(row + 1).split(), 1.5, 2, 3),
        ),
    ),
    "start and end as counts": (
        "start_time",
        table("start_time,end_time,a,b,c", lambda row: (1773475200 + 3600 * row, 1773478800 + 3600 * row, 1.5, 2, 3)),
    ),
    "the date of the export": ("when", table("as of,a,when,b,c", lambda row: (at(99), 1.5, at(row), 2, 3))),
    "that beside a count": ("ts", table("as of,ts,a,b,c", lambda row: (at(99), 1773475200 + 3600 * row, 1.5, 2, 3))),
    "local time and UTC": ("Time (UTC)", table("Time,a,Time (UTC),b,c", lambda row: (at(row - 5), 1.5, at(row), 2, 3))),
    "local time and a count": (
        "epoch",
        table("Local time,epoch,a,b,c", lambda row: (at(row + 2), 1773475200 + 3600 * row, 1.5, 2, 3)),
    ),
    "created and updated": (
        "created_at",
        table("updated_at,a,created_at,b,c", lambda row: (at(row + SCATTER[row]), 1.5, at(row), 2, 3)),
    ),
    "created once": ("updated", table("created,a,updated,b,c", lambda row: (at(row // 8), 1.5, at(row), 2, 3))),
    "a day beside its times": (
        "Timestamp",
        table("Date,Timestamp,a,b,c", lambda row: (at(3 * row)[:10], at(row), 1.5, 2, 3)),
    ),
    "a date that seldom changes": (
        "when",
        table("when,a,batch,b,c", lambda row: (at(row), 1.5, at(row // 6 * 99), 2, 3)),
    ),
    "the same times before each sensor": (
        "Time",
        table("Time,a,Time,b,Time,c", lambda row: (at(row), 1.5, at(row), 2, at(row), 3)),
    ),
}


@pytest.mark.parametrize("case", SEVERAL_TIMES)
def test_the_column_that_orders_the_rows_is_taken_and_said_and_no_sensor_is_lost(read, case):
    chosen, content = SEVERAL_TIMES[case]
    found = read(content)
    assert found.only.times == [at(row, spelling="%Y-%m-%dT%H:%M:%SZ") for row in ROWS]
    assert (found.only.sensors, found.only.values[0].tolist()) == (("a", "b", "c"), [1.5, 2, 3])
    assert f"time    '{chosen}'" in found.inspected
    assert "time columns that orders the rows" in found.inspected


def test_the_setting_chooses_another_without_losing_sensors(read):
    found = read(SEVERAL_TIMES["start and end"][1], time_column="End").only
    assert (found.times[0], found.sensors) == ("2026-03-14T09:00:00Z", ("a", "b", "c"))


@pytest.mark.parametrize("series", [("pump", "fan", "mixer"), (1, 2, 3)])
def test_times_that_repeat_for_each_asset_beat_the_time_of_arrival(read, series):
    found = read(table("received,timestamp,asset,a", lambda row: (at(9, row), at(row // 3), series[row % 3], row)))
    assert [asset.times[:2] for asset in found.assets.values()] == 3 * [
        ["2026-03-14T08:00:00Z", "2026-03-14T09:00:00Z"]
    ]


@pytest.mark.parametrize("header", ["Date,High,Time of high,b", "Date,High,Time,b"])
def test_the_time_of_a_days_maximum_is_not_that_of_its_row(read, header):
    found = read(table(header, lambda row: (at(24 * row)[:10], 20.5, f"14:{SCATTER[row]:02}", 3))).only
    assert (found.times[0], found.sensors) == ("2026-03-14T00:00:00Z", ("High", "b"))


@pytest.mark.parametrize(
    ("header", "second"),
    [
        ("Time,a,Time,b", lambda row: at(row + 24)),
        ("Time1,a,Time2,b", lambda row: at(row + (row > 10))),
        ("Hour,a,Day,b", lambda row: at(24 * row)),
        ("a time (UTC),a,b time (UTC),b", lambda row: at(2 * row) if row < 6 else ""),
    ],
)
def test_tables_side_by_side_are_not_taken_as_one(read, small_batches, header, second):
    content = table(header, lambda row: (at(row), 1.5, second(row), 2 if second(row) else ""))
    with pytest.raises(StreamAdError, match=r"2 time columns: .*\(column 3\); choose one with recording.time_column"):
        read(content)
    assert [read(content, time_column=column).only.sensors for column in (1, 3)] == [("a",), ("b",)]


def test_unrelated_time_columns_before_their_sensors_need_the_setting(read):
    with pytest.raises(StreamAdError, match=r"2 time columns: .*each orders the rows in its own way"):
        read(table("time a,time b,a,b", lambda row: (at(row), at(3 * row), 1.5, 2)))


@pytest.mark.parametrize(
    ("header", "spelling"),
    [
        ("Year,Month,Day,Hour,Minute", "%Y,%m,%d,%H,%M"),
        ("YEAR,MO,DY,HR", "%Y,%m,%d,%H"),
        ("YEAR,DOY,HR", "%Y,%j,%H"),
        ("#YY,MM,DD,hh,mm", "%Y,%m,%d,%H,%M"),
        ("Day,Month,Year,Time", "%d,%m,%Y,%H:%M"),
        ("time(UTC)", "%Y%m%d:%H%M"),
        ("TIMESTAMP", "%Y%m%d%H%M"),
        ("when", "%a %b %d %H:%M:%S %Y"),
    ],
)
def test_times_in_parts_and_without_separators(read, header, spelling):
    found = read(table(f"{header},a", lambda row: (at(row, spelling=spelling), 1.5))).only
    assert (found.times, found.sensors) == ([at(row, spelling="%Y-%m-%dT%H:%M:%SZ") for row in ROWS], ("a",))


def test_milliseconds_in_a_column_of_their_own_are_no_sensor_but_a_delay_is(read):
    logger = read(table("Date&Time,ms,a", lambda row: (at(minutes=row // 4), row % 4 * 250, 1.5))).only
    assert (logger.times[1], logger.sensors) == ("2026-03-14T08:00:00.250Z", ("a",))
    assert read(table("time,ms,a", lambda row: (at(row), SCATTER[row], 1.5))).only.sensors == ("ms", "a")


def test_the_end_of_an_interval_is_not_taken_for_a_zone(read):
    with pytest.raises(StreamAdError, match="'2026-03-14 05:00-06:00' is an interval"):
        read("time,a\n" + "".join(f"2026-03-14 0{hour}:00-0{hour + 1}:00,1\n" for hour in range(5, 9)))
    in_chicago = read("time,a\n" + "".join(f"2026-03-14 0{hour}:00-06:00,1\n" for hour in range(5, 9)))
    assert in_chicago.only.times[0] == "2026-03-14T11:00:00Z"


@pytest.mark.parametrize(
    ("header", "cells", "cause"),
    [
        ("time,a", "2026-03-14 08:00 Plant 4,1", "'Plant 4' is neither AM, PM nor a zone"),
        ("time,a", "2026-03-14 08:00:00 fm,1", "'fm' is neither AM, PM nor a zone"),
        ("time,a", "14.03.2026 08:00 - 14.03.2026 08:15,1", "is an interval; keep only its start"),
        ("time,a", "2026-03-14T08:00:00Z/2026-03-14T09:00:00Z,1", "'Z/2026-03-14T09:00:00Z' is neither"),
        ("when,a", "14 Okt 2026 08:00,1", "the times in 'when' cannot be read: .* month's name is not in English"),
        ("time,a", "2026-02-30 08:00,1", "'2026-02-30 08:00' is no day of the calendar"),
        ("time,a", "week 11,1", "'week 11' is not spelt as a time"),
        ("time,a", "08:00:00,1", "its times of day have no date, in 'time'"),
        ("Year,Month,Day,a", "2026,2,30,1", "'Year', 'Month' and 'Day' make no time there"),
    ],
)
def test_a_refusal_about_times_names_the_cause(read, header, cells, cause):
    with pytest.raises(StreamAdError, match=cause):
        read(table(header, lambda row: [cells]))


def test_a_refusal_names_the_wrong_setting_or_the_empty_column(read):
    with pytest.raises(StreamAdError, match=r"'03/14/2026' is no date in the order 'dmy'; see recording.date_order"):
        read("time,a\n03/14/2026,1\n", date_order="dmy")
    with pytest.raises(StreamAdError, match="'asset' is empty there"):
        read(table("time,asset,a", lambda row: (at(row), "pump" if row < 3 else "", 1)))


def test_the_times_of_extremes_are_no_sensors_as_excel_saves_them(read):
    found = read(table("TIMESTAMP,a_Max,a_TMx,run time", lambda row: (46095 + row, 46095, 46094.6 + row, 30000 + row)))
    assert found.only.sensors == ("a_Max", "run time")


def test_nor_do_they_stand_in_for_a_time_column_that_is_empty(read):
    with pytest.raises(StreamAdError, match="none is named as the time of its row"):
        read(table("TIMESTAMP,a,a_TMx,b,b_TMn", lambda row: ("", 1.5, at(row, 7), 2, at(row, 9))))
