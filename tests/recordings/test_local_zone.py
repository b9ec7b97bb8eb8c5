"""What people write beside a recording is on the clock that it states, unless they set a zone."""

import pytest

from stream_ad import Settings
from stream_ad.cli.sources import parse_sources
from stream_ad.recordings.ranges import read_ranges
from stream_ad.recordings.reader import read_recordings
from stream_ad.wording import instant

HOURS = range(6, 16)
FILES = {
    "heading": "Time (GMT-05:00),a\n" + "".join(f"2026-01-14 {hour}:00,{hour}\n" for hour in HOURS),
    "cells": "time,a\n" + "".join(f"2026-01-14 {hour}:00 EST,{hour}\n" for hour in HOURS),
    "column": "time,tz_cd,tag,value\n" + "".join(f"2026-01-14 {hour}:00,EST,a,{hour}\n" for hour in HOURS),
}


@pytest.fixture
def opened(tmp_path):
    def opened(*contents, start=None, **recording):
        paths = [tmp_path / f"{number}.csv" for number in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.write_text(content)
        settings = Settings(recording=recording)
        return read_recordings(parse_sources(paths, settings, start, None), settings)

    return opened


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize(
    ("recording", "zone", "utc"), [({}, "UTC-05:00", "17:00"), ({"timezone": "UTC"}, None, "12:00")]
)
def test_flags_labels_and_the_calendar(opened, tmp_path, name, recording, zone, utc):
    (tmp_path / "faults.txt").write_text("start,end\n2026-01-14 12:00,2026-01-14 14:00\n")
    with opened(FILES[name], start="2026-01-14 12:00", **recording) as recordings:
        ((start_ms, _),) = read_ranges(tmp_path / "faults.txt", recordings).by_asset[None]
        assert instant(recordings.start_ms) == instant(start_ms) == f"2026-01-14T{utc}:00Z"
        assert recordings.settings.for_asset("0").timezone == zone


def test_a_flag_may_name_its_own_zone(opened):
    with opened(FILES["heading"], start="2026-01-14 15:00 CET") as recordings:
        assert instant(recordings.start_ms) == "2026-01-14T14:00:00Z"


def test_an_offset_in_each_cell_says_nothing_of_the_plants_clock(opened):
    with opened(FILES["cells"].replace(" EST", "-05:00"), start="2026-01-14 12:00") as recordings:
        assert instant(recordings.start_ms) == "2026-01-14T12:00:00Z"
        assert recordings.settings.recording.timezone == "UTC"


def test_both_seasons_make_a_zone_with_summer_time(opened):
    with opened(FILES["cells"] + "2026-07-14 08:00 EDT,1\n") as recordings:
        assert recordings.settings.recording.timezone == "America/New_York"


def test_files_in_different_zones_are_each_cut_on_their_own_clock_and_pointed_out(opened):
    with opened(FILES["heading"], FILES["heading"].replace("-05", "+01"), start="2026-01-14 12:00") as recordings:
        assert [instant(track.spool.start_ms)[11:16] for track in recordings.assets.values()] == ["17:00", "11:00"]
        assert recordings.settings.recording.timezone == "UTC"
        assert "they are in UTC+01:00, UTC-05:00, so labels" in "".join(recordings.warnings)


def test_a_file_of_ranges_may_state_its_own(opened, tmp_path):
    (tmp_path / "faults.txt").write_text("Time zone: UTC+01:00\nstart,end\n2026-01-14 13:00,2026-01-14 10:00 EST\n")
    with opened(FILES["heading"]) as recordings:
        (span_ms,) = read_ranges(tmp_path / "faults.txt", recordings).by_asset[None]
    assert list(map(instant, span_ms)) == ["2026-01-14T12:00:00Z", "2026-01-14T15:00:00Z"]


def test_a_conversion_of_units_leaves_the_files_zone_alone(read):
    found = read('"Time, GMT-05:00",power\n2026-01-14 08:00,900 W\n2026-01-14 08:01,1.1 kW\n')
    assert found.warnings == "pump: 'power' is converted from kW to W; set its unit for another scale"
