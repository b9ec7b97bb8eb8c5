"""Failure logs, as people keep them."""

from datetime import date, datetime, time

import pytest
import xlsxwriter

from stream_ad import StreamAdError
from stream_ad.recordings.failure_log import Failure, match_assets, read_failures
from stream_ad.settings.recording import RecordingSettings

BERLIN = RecordingSettings(timezone="Europe/Berlin")
SEAL = Failure("pump-1", 1_710_315_000_000, "Seal leaks")  # 2024-03-13T07:30Z
BELT = Failure("fan", 1_721_080_800_000, "")  # the start of 2024-07-16 in Berlin


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "log.csv").write_text(text, encoding="utf-8")
        return read_failures(tmp_path / "log.csv", BERLIN)

    return read


@pytest.mark.parametrize(
    "text",
    [
        "asset,time,description\nfan,2024-07-15T22:00:00Z,\npump-1,2024-03-13T07:30:00Z,Seal leaks\n",
        "Breakdowns 2024\n\nMACHINE;Failure Date;Remarks\npump-1;13.03.2024 08:30;Seal leaks\n;;\nfan;16.07.2024;\n",
        'Date,Time,Equipment ID,Problem\n3/13/2024,8:30 AM,pump-1,"Seal\n\x1bleaks"\n7/16/2024,,fan,\n',
        "Turbine_ID,Component,Timestamp,Remarks\npump-1,SEAL,2024-03-13 08:30,Seal leaks\nfan,BELT,2024-07-16,\n",
    ],
)
def test_every_spelling_gives_the_same_failures(read, text):
    assert read(text) == [SEAL, BELT]


def test_a_workbook_with_dates_and_times_of_day(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "log.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["Asset", "Date", "Time", "Description"])
        sheet.write_column(1, 0, ["pump-1", "fan"])
        sheet.write_column(1, 1, [datetime(2024, 3, 13), date(2024, 7, 16)], book.add_format({"num_format": 14}))
        sheet.write(1, 2, time(8, 30), book.add_format({"num_format": "hh:mm"}))
        sheet.write(1, 3, "Seal leaks")
    assert read_failures(tmp_path / "log.xlsx", BERLIN) == [SEAL, BELT]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("asset,description\nfan,Belt\n", "log.csv: it needs a column 'time', but has only asset, description"),
        ("asset,time\nfan,2024-07-16\nfan,\n", "line 3: the failure has no time"),
        ("asset,time\nfan,2024-07-16\nfan,last spring\n", "line 3: 'last spring' under 'time' is no time"),
        ("date,time\n2024-07-14,8:00\n2024-07-15,9:00\n2024-07-16,noon\n", "line 4: '2024-07-16 noon' under 'time'"),
        ("asset,time\nfan,01/02/2024\n", "recording.date_order"),
    ],
)
def test_a_bad_log_is_refused_with_the_cause(read, text, message):
    with pytest.raises(StreamAdError, match=message):
        read(text)


def test_assets_are_spelt_as_in_the_recordings(read):
    failures = read("asset,time\nPUMP 1,2024-03-13\npump-9,2024-03-14\n")
    assert [failure.asset for failure in match_assets(failures, ["pump-1", "fan"])] == ["pump-1", "pump-9"]


def test_only_a_single_asset_may_go_unnamed(read):
    failures = read("date,failure\n2024-03-13,Seal\n")
    assert [failure.asset for failure in match_assets(failures, ["pump-1"])] == ["pump-1"]
    with pytest.raises(StreamAdError, match="has nothing under 'asset'; the assets are pump-1, fan"):
        match_assets(failures, ["pump-1", "fan"])
