"""A table is found among metadata, comments, other tables and footers, and with row names that have no heading."""

import csv
import gzip

import numpy as np
import pytest
import xlsxwriter

from stream_ad import Settings, StreamAdError
from stream_ad.recordings.formats.opening import open_table

TIMES = [f"2024-03-13 08:0{row}:00" for row in range(6)]
VALUES = [[20.5 + row, 600.25 - row] for row in range(6)]


def rows(pattern="{t},{a},{b}"):
    return "".join(
        pattern.format(n=number, t=time, a=a, b=b, date=time[:10], clock=time[11:]) + "\n"
        for number, (time, (a, b)) in enumerate(zip(TIMES, VALUES, strict=True), start=1)
    )


def assert_read(found):
    assert found.only.sensors == ("oil", "flow")
    assert found.only.times == [time.replace(" ", "T") + "Z" for time in TIMES]
    assert found.only.values.tolist() == VALUES


TABLE = "time,oil,flow\n" + rows()
UNNAMED_TIME = "when,oil,flow\n" + rows()
CHANNELS = "Channel,Name,Unit,Low,High\n" + "".join(f"{n},Probe {n},bar,0,10\n" for n in range(1, 301))
AROUND = {
    "keys with dates and numbers": "Serial,1234\nStart,2024-03-13 08:00:00\nInterval,60,s\n\n" + TABLE,
    "keys that name times": "Date,Wednesday,week,eleven\nTime,local,zone,unknown\n\n" + TABLE,
    "keys wider than the table": "Site,North,Line,Two,Area,East\n" + UNNAMED_TIME,
    "keys as wide as the table": "Site,North,East\nOwner,Works,Two\n[Data]\n" + UNNAMED_TIME,
    "keys with another separator": "".join(f"Gain {n};{n},5\n" for n in range(30)) + TABLE,
    "keys with tabs": "".join(f"Checked {n}:\t2023-01-01\t{n}\n" for n in range(30)) + TABLE,
    "a thousand keys": "".join(f"Parameter {n},{n}.5\n" for n in range(1000)) + TABLE,
    "comments": '# a 6" pipe\n# time, in days, since, the start\n# gain,1.5,2,3\n' + UNNAMED_TIME,
    "comments among the rows": TABLE.replace("\n2024-03-13 08:03", "\n# restart,1,2,3,4\n2024-03-13 08:03"),
    "a quote that a title leaves open": 'Pipe,"6 inch\n' + TABLE,
    "a list of channels in words": "Name,Description,Unit\noil,Sump,C\nflow,Main line,l/s\n" + UNNAMED_TIME,
    "a note after a blank line": UNNAMED_TIME.replace("\n2024-03-13 08:03", "\n\nNote,pump,oiled\n2024-03-13 08:03"),
    "keysight": "Total Channels:,2\nChannel,Name,Function,Gain\n101,,Temp,1\nScan Control:,Start:,Now,Stop:,User\n"
    "Scan,Time,oil,flow\n" + rows("{n},{t},{a},{b}"),
    "sections": "[Header]\nModel=X1\nRate=60\n\n[Data]\n" + TABLE + "[End]\n",
    "a table of channels": CHANNELS + UNNAMED_TIME,
    "a table of calibrations": "Channel,Date,Gain\n"
    + "".join(f"CH{n},2023-01-0{n},1.5\n" for n in range(1, 9))
    + TABLE,
    "a line of a date and a number": "Date,Serial,Firmware,Rate\n2024-05-01,1234,7,60\n\n" + TABLE,
    "names above values": "Source,Location,City,Time Zone,Elevation\nNSRDB,1493,-,0,1820\n" + TABLE,
    "campbell": '"TOA5","Mast","CR1000","4711","Std.32","CPU:a.CR1","1","Min"\n"TIMESTAMP","oil","flow"\n'
    '"TS","Deg C","l/s"\n"","Avg","Smp"\n' + rows('"{t}",{a},{b}'),
    "graphtec": "Model,GL840\nStart time,2024-03-13,08:00:00\nAMP settings\nCH,Signal name,Input,Range,Span,,\n"
    "CH1,a,TEMP,TC_K,2000,-200,degC\nData\nNo.,Time,oil,flow\nNO.,Time,degC,V\n" + rows("{n},{t},{a},{b}"),
    "yokogawa": '"YREC"\n"Sampling Interval",60,"s"\n"Ch","oil","flow"\n"Tag","",""\n"Span",100,900\n'
    '"Kind","Meas","Math"\n"Type","Inst","Inst"\n"Unit","°C","l/s"\n"Sampling Data"\n' + rows(),
    "usgs": "# Data provided for site\n#  TS  parameter\n" * 20
    + "agency_cd\tdatetime\toil\tflow\n5s\t20d\t14n\t14n\n"
    + rows("USGS\t{t}\t{a}\t{b}"),
    "a legend below": "Latitude:\t45.0\nElevation (m):\t250\n\n"
    + TABLE
    + "\n"
    + "P: power (W)\n" * 12
    + "(c) 2001, 2024",
    "statistics below": TABLE + "\n" + "".join(f"Percentile {n},1,2,3,4\n" for n in range(12)),
    "events below": TABLE + "\nTime,Message\n2024-03-13 08:00:30,Door\n",
    "the header again and again": "".join(f"time,oil,flow\n,°C,l/s\n{row}\n" for row in rows().splitlines()[:4])
    + "".join(rows().splitlines(True)[4:]),
    "text among the rows": UNNAMED_TIME.replace("\n2024-03-13 08:01", "\nLogger,was,restarted\n2024-03-13 08:01"),
    "blank lines between all": "TIMESTAMP,oil,flow\nTS,Volts x,Deg y\n".replace("\n", "\n\n") + rows("{t},{a},{b}\n"),
}


@pytest.mark.parametrize("kind", AROUND)
def test_what_is_around_the_table_changes_nothing(read, kind):
    assert_read(read(AROUND[kind]))


@pytest.mark.parametrize("kind", ["statistics below", "events below", "the header again and again", "campbell"])
def test_nor_does_the_size_of_a_batch(read, small_batches, kind):
    assert_read(read(AROUND[kind]))


def save_as_workbook(path, text):
    with xlsxwriter.Workbook(path, {"strings_to_numbers": True}) as book:
        sheet = book.add_worksheet()
        for line, cells in enumerate(csv.reader(text.splitlines())):
            sheet.write_row(line, 0, cells)
    return path


@pytest.mark.parametrize("kind", ["keys wider than the table", "a table of channels", "graphtec", "statistics below"])
def test_nor_in_a_workbook(read, tmp_path, kind):
    assert_read(read(save_as_workbook(tmp_path / "pump.xlsx", AROUND[kind])))


def test_units_among_many_rows_of_captions(read):
    assert read(AROUND["yokogawa"]).only.units == {"oil": "°C", "flow": "l/s"}


def test_keys_above_a_table_of_one_sensor(read):
    assert read("Site,North\nOwner,Works\nwhen,oil\n,°C\n" + rows("{t},{a}")).only.units == {"oil": "°C"}


def test_channels_that_are_named_by_numbers(read):
    assert read("Model,GL,two\nScan,Stamp,101,102\n" + rows("{n},{t},{a},{b}")).only.sensors == ("101", "102")


def test_what_is_left_out_is_said(read):
    assert "left out a footer of 12 rows, from line 9" in read(AROUND["statistics below"]).warnings
    assert "left out another table, from line 9" in read(AROUND["events below"]).warnings
    two_tables = "time,wind\n" + "".join(rows("{t},{n}").splitlines(True)[:3]) + "\n" + TABLE
    assert "left out another table, whose values begin on line 2" in read(two_tables).warnings
    assert read(two_tables, header_line=1).only.sensors == ("wind",)


def test_without_times_a_last_row_of_words_is_no_footer(read):
    found = read("oil,flow\n1,2\nBad,Bad\n3,4\n5,6\n7,8\nBad,9\n\nMean,5\n", period_s=1).only
    np.testing.assert_array_equal(found.values[:, 1], [2, np.nan, 4, 6, 8, 9])


ROW_NAMES = {
    "commas": '"date","oil","flow"\n' + rows('"{n}","{t}",{a},{b}'),
    "tabs, unquoted": "date\toil\tflow\n" + rows("{n}\t{t}\t{a}\t{b}"),
    "semicolons": '"date";"oil";"flow"\n' + rows('"{n}";{t};{a};{b}').replace(".", ","),
    "spaces": '"date" "oil" "flow"\n' + rows('"{n}" "{t}" {a} {b}'),
    "spaces, also within unquoted times": "date oil flow\n" + rows("{n} {t} {a} {b}"),
    "spaces, with date and time apart": "Date Time oil flow\n" + rows("{n} {t} {a} {b}"),
    "names that are text": "oil,flow,when\n" + rows("run{n},{a},{b},{t}"),
    "names that are the times": '"oil","flow"\n' + rows('"{t}",{a},{b}'),
    "unquoted names that are the times": "oil flow\n" + rows("{t} {a} {b}"),
    "a title above": "Pump report\n\ndate,oil,flow\n" + rows("1{n}0,{t},{a},{b}"),
    "a title above names that are the times": 'Report\n"oil","flow"\n' + rows('"{t}",{a},{b}'),
    "a header that a spreadsheet padded": "date,oil,flow,\n" + rows("{n},{t},{a},{b}"),
    # These have no row names.
    "a stray separator": "time,oil,flow\n" + rows("{t},{a},{b},"),
    "a stray separator after row numbers": "no,time,oil,flow\n" + rows("{n},{t},{a},{b},"),
    "a stray separator after quoted times": '"Messung","oil","flow"\n' + rows('"{t}",{a},{b},'),
    "an unnamed remark": "Messung,oil,flow\n" + rows("{t},{a},{b},fine"),
    "columns aligned by spaces": "time                  oil    flow\n" + rows("{t}  {a}  {b}"),
}


@pytest.mark.parametrize("kind", ROW_NAMES)
def test_each_heading_finds_its_column(read, kind):
    assert_read(read(ROW_NAMES[kind], "pump.txt"))


def test_row_names_in_a_workbook(read, tmp_path):
    assert_read(read(save_as_workbook(tmp_path / "pump.xlsx", ROW_NAMES["commas"])))


def test_row_names_without_times(read):
    assert read('"oil" "flow"\n' + rows('"{n}" {a} {b}'), period_s=1).only.values.tolist() == VALUES


@pytest.mark.parametrize(
    ("content", "name", "settings", "cause"),
    [
        ("Pump\n" + TABLE, "a.csv", {"header_line": 1}, "holds only 'Pump'; the columns seem to be named on line 2"),
        (TABLE, "a.csv", {"header_line": 3}, "holds values; the columns seem to be named on line 1"),
        (TABLE, "a.csv", {"header_line": 30}, "the file ends after 7 lines"),
        (TABLE, "a.csv", {"separator": ";"}, "separated by ',', not by semicolons"),
        (TABLE.replace(",", "~"), "a.csv", {}, "separated by '~'"),
        ("".join(f'"{line}"\n' for line in TABLE.splitlines()), "a.csv", {}, "each line is one cell in quotes"),
        ("time oil temp flow rate\n" + rows("{t} {a} {b}"), "a.txt", {}, "put names that hold spaces in quotes"),
        ("time oil flow\n" + rows("{t} {a} {b}") + "2024-03-14 08:00 7\n", "a.txt", {}, "line 8 has fewer"),
        ("Pump report\n" + rows(), "a.csv", {}, "no line names the columns of the values that begin on line 2"),
        ("Site,North\nSerial,12\n\n" + rows(), "a.csv", {}, "no line names the columns .* line 4"),
        (TABLE.replace(".", ","), "a.csv", {}, "line 2 has more values .* decimal comma"),
        ("when,oil\n" + rows("{t},{n},5"), "a.csv", {}, "line 2 has more values"),
        (TABLE + "time,flow,oil\n" + rows(), "a.csv", {}, "line 8 is a second header with other columns"),
        ("time,oil,flow\n" + rows("{t};{a};{b}"), "a.csv", {}, "commas between the names, but its rows have semi"),
        (TABLE.replace(",22.5", ',"22.5'), "a.csv", {}, "line 4 has a quote that is not closed"),
        ("<!DOCTYPE html>\n<html><body>Sign in</body></html>", "a.csv", {}, "a web page"),
        ("<table><tr><td>1</td></tr></table>", "a.xls", {}, "a web page"),
        (TABLE, "a.xls", {}, "plain text; end its name in .csv"),
        (gzip.compress(TABLE.encode(), mtime=0), "a.csv", {}, "gzip; end its name in .gz"),
        (b"%PDF-1.7\n1 0 obj\n", "a.csv", {}, "a PDF document"),
        ('{"time": 1, "oil": 2}\n' * 3, "a.csv", {}, "it is JSON"),
        (bytes(range(1, 256)) * 4, "a.csv", {}, "not text"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_refusal_names_the_real_cause(read, content, name, settings, cause):
    with pytest.raises(StreamAdError, match=cause):
        read(content, name, **settings)


def test_a_workbook_under_the_name_of_a_csv_file(read, tmp_path):
    with pytest.raises(StreamAdError, match=r"an Excel workbook; end its name in \.xlsx"):
        read(save_as_workbook(tmp_path / "pump.csv", TABLE))


@pytest.mark.parametrize(
    ("head", "row"),
    [
        ('# Time zone: UTC\n"time" "a" "b"\n', '"{0}" "2024-01-01 00:0{0}" 1.5 2.5\n'),
        ("# time a b\n", "170406720{0} 1.5 2.5\n"),  # as numpy's savetxt writes it
    ],
)
def test_comments_above_columns_that_spaces_part(read, head, row):
    found = read(head + "".join(map(row.format, range(1, 6))))
    assert (found.only.sensors, found.only.values[0].tolist()) == (("a", "b"), [1.5, 2.5])


@pytest.mark.parametrize(
    "content",
    [
        "start\tasset\n13.03.2025 08:00\tpump 2\n",
        "start;asset\n1741913000;pump 2\n",
        "Pump log\nstart,asset\n1,pump 2\n",
    ],
)
def test_spaces_in_a_short_lists_cells_part_nothing(tmp_path, content):
    (path := tmp_path / "log.csv").write_text(content)
    assert open_table(path, Settings().recording).names == ["start", "asset"]


@pytest.mark.parametrize("name", ["#4", "#2 boiler", "#REF!"])
def test_rows_that_begin_with_a_numbered_name_are_no_comments(read, name):
    rows = [f"{name},{time},{first},{second}\n" for time, (first, second) in zip(TIMES, VALUES, strict=True)]
    assert read("Exported,2024-04-01 10:00\nsite,time,a,b\n" + "".join(rows)).only.values.tolist() == VALUES


def test_one_decimal_comma_beside_text_is_no_separator(read):
    rows = [f'"2025031408{row:02}00";"{row},5";"north";"auto"\n' for row in range(6)]
    found = read('"Date Time";"T";"site";"Mode"\n' + "".join(rows))
    assert found.only.values[:2].tolist() == [[0.5], [1.5]]
