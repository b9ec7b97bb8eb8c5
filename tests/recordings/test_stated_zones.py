"""A zone that a file states is used, wherever and however it states it."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from stream_ad import StreamAdError

WINTER, SUMMER = "2026-01-14", "2026-07-14"


def first_time(found):
    """The first row's time of day in UTC, from a file about whose zone nothing was assumed."""
    assert "assumed" not in found.inspected
    assert found.only.sensors == ("a",)
    return found.only.times[0][11:16]


def table(heading="time", day=SUMMER, above="", under=""):
    return f'{above}"{heading}",a\n{under}{day} 08:00,1.5\n{day} 08:05,2.5\n'


def on_the_clocks(zone, start, spelling="%Y-%m-%d %H:%M", heading="time", hours=8):
    """Half-hourly rows as a zone's clocks show them, and their instants."""
    instants = [
        datetime.fromisoformat(start).replace(tzinfo=UTC) + timedelta(hours=row / 2) for row in range(2 * hours)
    ]
    rows = [f"{moment.astimezone(ZoneInfo(zone)):{spelling}},{row / 2}\n" for row, moment in enumerate(instants)]
    return f"{heading},a\n{''.join(rows)}", [f"{moment:%Y-%m-%dT%H:%M:%SZ}" for moment in instants]


@pytest.mark.parametrize(
    ("heading", "day", "utc"),
    [
        ("Date Time, GMT-05:00", SUMMER, "13:00"),
        ("Date Time - GMT -0400", SUMMER, "12:00"),
        ("Time (UTC+1)", SUMMER, "07:00"),
        ("Time (UTC+5.5)", SUMMER, "02:30"),
        ("Time (−03:30)", SUMMER, "11:30"),
        ("time_utc_plus_2", SUMMER, "06:00"),
        ("Timestamp [CET]", WINTER, "07:00"),
        ("Zeit (MESZ)", SUMMER, "06:00"),
        ("time_utc", SUMMER, "08:00"),
        ("DateTimeUTC", SUMMER, "08:00"),
        ("timestamp_pst", WINTER, "16:00"),
        ("Date-Time (EDT)", SUMMER, "12:00"),
        ("Date-Time (EST/EDT)", SUMMER, "12:00"),
        ("Date-Time (CST/CDT)", WINTER, "14:00"),
        ("Time (Europe/Berlin)", SUMMER, "06:00"),
        ("Time (Etc/GMT+5)", SUMMER, "13:00"),
        ("Time (Pacific Time)", SUMMER, "15:00"),
        ("Time (Central Standard Time)", WINTER, "14:00"),
        ("Time (CST, UTC+8)", SUMMER, "00:00"),
    ],
)
def test_a_zone_in_the_heading_beats_the_setting(read, heading, day, utc):
    found = read(table(heading, day), timezone="Asia/Tokyo")
    assert (first_time(found), found.warnings) == (utc, "")
    assert f"as the heading states: {heading!r}; --timezone Asia/Tokyo is only for times that have" in found.inspected


@pytest.mark.parametrize(
    ("lines", "utc"),
    [
        ({"above": "Time zone: UTC+02:00\n"}, "06:00"),
        ({"above": "Site,north\nTimezone,America/Chicago\n"}, "13:00"),
        ({"above": "# UTC offset (h) = -3.5\n"}, "11:30"),
        ({"above": "Time Zone: (UTC+01:00) Amsterdam, Berlin, Bern, Rome\n"}, "06:00"),
        ({"above": "(UTC-05:00) Eastern Time (US & Canada)\n"}, "12:00"),
        ({"above": "Time zone: (UTC-07:00) Arizona\n"}, "15:00"),
        ({"above": "Time zone,W. Europe Standard Time\n"}, "06:00"),
        ({"above": "All times are in Pacific Daylight Time.\n"}, "15:00"),
        ({"above": "latitude,utc_offset_seconds,timezone\n52.5,3600,Europe/Berlin\n\n"}, "07:00"),
        ({"above": "Time zone: IST\nUTC offset: +05:30\n"}, "02:30"),
        ({"above": "Logger 5 (local time zone: EDT)\n"}, "12:00"),
        ({"above": "Pump report (UTC+02:00)\n"}, "06:00"),
        ({"under": "UTC+1,bar\n"}, "07:00"),
        ({"under": "yyyy-mm-dd hh:mm (Europe/London),level of the tank\n"}, "07:00"),
    ],
)
def test_a_zone_in_the_lines_around_the_header(read, lines, utc):
    assert first_time(read(table(**lines))) == utc


@pytest.mark.parametrize(
    "content",
    [
        table("Local time (not UTC)"),
        table("Date.Time..GMT.05.00"),
        table("time_wet"),
        table("Time (yyyy-mm-dd hh:mm)"),
        table(above="Exported 2026-08-01 10:00 UTC\nSite: Europe/Berlin office, CET team\n"),
        table(above="Dwell time zone 1: 5\nZone: 2\nTimes of the EST line\n"),
        table(above="Time zone 1,5\nPrinted 10:00 (UTC+02:00)\n"),
        table(above="Time zone: local\n"),
    ],
)
def test_what_only_looks_like_a_zone_leaves_the_setting_in_force(read, content):
    found = read(content, timezone="+09:00")
    assert found.only.times[0] == "2026-07-13T23:00:00Z"
    assert "UTC+09:00, assumed" in found.inspected


def test_a_stated_zone_that_is_not_understood_is_pointed_out(read):
    assert "'Time zone: Plant 4' is no zone that is known" in read(table(above="Time zone: Plant 4\n")).warnings
    assert "'Time..GMT.05.00' is no zone that is known" in read(table("Time..GMT.05.00")).warnings


@pytest.mark.parametrize(
    ("cell", "utc"),
    [
        ("2026-03-14 08:00:00 EDT", "12:00"),
        ("03/14/26 08:00:00 PM PDT", "03:00"),
        ("14.03.2026 08:00 MEZ", "07:00"),
        ("2026-03-14 08:00 (cest)", "06:00"),
        ("2026-03-14 08:00:00 GMT-05:00", "13:00"),
        ("2026-03-14 08:00:00 UTC+1", "07:00"),
        ("2026-03-14 08:00:00 +0530", "02:30"),
        ("Sat Mar 14 08:00:00 EDT 2026", "12:00"),
        ("Wed Mar  4 08:00:00 AM -0300 2026", "11:00"),
        ("Sat Mar 14 2026 08:00:00 GMT+0800 (China Standard Time)", "00:00"),
        ("2026-03-14 08:00:00.25 -0600 CST m=+0.0012", "14:00"),
        ("2026-03-14T08:00:00+01:00[Europe/Berlin]", "07:00"),
        ("2026-03-14T08:00:00[America/New_York]", "12:00"),
        ("March 14, 2026 at 8:00:00\u202fAM Eastern Daylight Time", "12:00"),
        ("14/Mar/2026:08:00:00 -0500", "13:00"),
    ],
)
def test_a_zone_in_the_cells(read, cell, utc):
    assert first_time(read(f'when,a\n"{cell}",1\n', timezone="Asia/Tokyo")) == utc


def test_a_zone_after_a_time_of_day_or_in_its_heading(read):
    assert first_time(read("Date,Time,a\n2026-03-14,08:00:00 EDT,1\n")) == "12:00"
    assert first_time(read("Date,Time (UTC+1),a\n2026-03-14,08:00:00,1\n")) == "07:00"


@pytest.mark.parametrize(
    ("name", "cell", "utc"),
    [
        ("tz_cd", "EDT", "12:00"),
        ("Zone", "EDT", "12:00"),
        ("UTC offset", "-5", "13:00"),
        ("utc_offset", "330", "02:30"),
        ("TimeOffset", "-8:00", "16:00"),
        ("Time Zone", "Europe/Berlin", "06:00"),
    ],
)
def test_a_column_of_zones_is_used_and_is_no_sensor(read, name, cell, utc):
    found = read(f"time,{name},a\n{SUMMER} 08:00,{cell},1\n")
    assert (first_time(found), found.warnings) == (utc, "")
    assert f"given by the column {name!r}" in found.inspected


def test_sensors_that_are_named_like_zones_stay_sensors(read):
    found = read(f"time,Tz,Zone,Offset,time_est\n{SUMMER} 08:00,2,3,-5,4\n")
    assert (found.only.sensors, found.only.times) == (("Tz", "Zone", "Offset", "time_est"), [f"{SUMMER}T08:00:00Z"])


def test_each_row_may_be_in_a_zone_of_its_own(read):
    rows = [
        f"{SUMMER} 08:00,{asset},{zone},1\n" for asset, zone in [("a", "Europe/Rome"), ("b", "US/Pacific"), ("c", "")]
    ]
    found = read("time,asset,timezone,flow\n" + "".join(rows), timezone="+01:00")
    assert [asset.times[0][11:16] for asset in found.assets.values()] == ["06:00", "15:00", "07:00"]


@pytest.mark.parametrize(
    ("zone", "start", "spelling", "heading"),
    [
        ("America/New_York", "2026-11-01 02:00", "%m/%d/%Y %H:%M %Z", "time"),
        ("America/New_York", "2026-11-01 02:00", "%Y-%m-%d %H:%M", "Date-Time (EST/EDT)"),
        ("America/Chicago", "2026-03-08 04:00", "%Y-%m-%d %H:%M,%Z", "datetime,tz_cd"),
        ("Europe/London", "2026-10-24 21:00", "%Y-%m-%d %H:%M %Z", "time"),
        ("Europe/Berlin", "2026-10-24 21:00", "%Y-%m-%d %H:%M", "Time (CET)"),
        ("Europe/Berlin", "2026-03-28 21:00", "%Y-%m-%d %H:%M", "Time (CET)"),
        ("Etc/GMT-1", "2026-03-28 21:00", "%Y-%m-%d %H:%M", "Time (CET)"),
        ("Etc/GMT-1", "2026-10-24 21:00", "%Y-%m-%d %H:%M", "Time (CET)"),
    ],
)
def test_rows_across_a_change_of_the_clocks_settle_their_own_zone(read, small_batches, zone, start, spelling, heading):
    content, instants = on_the_clocks(zone, start, spelling, heading)
    found = read(content)
    assert (found.only.times, found.warnings) == (instants, "")


def test_standard_time_in_summer_is_taken_at_its_word_unless_the_setting_says_otherwise(read):
    found = read(table("Time (CET)"))
    assert first_time(found) == "07:00"
    assert "if the clock kept summer time, give --timezone Europe/Berlin" in found.warnings
    for timezone, utc in [("Europe/Paris", "06:00"), ("+01:00", "07:00")]:
        found = read(table("Time (CET)"), timezone=timezone)
        assert (first_time(found), found.warnings) == (utc, "")


def test_a_stated_zone_that_the_times_rule_out_is_refused_with_a_cure_that_works(read):
    content, instants = on_the_clocks("Etc/GMT-1", "2026-03-28 21:00", heading="Time (Europe/Berlin)")
    with pytest.raises(StreamAdError, match=r"clocks in Europe/Berlin skipped .* such as UTC\+01:00"):
        read(content)
    assert read(content, timezone="UTC+01:00").only.times == instants


@pytest.mark.parametrize(
    "layout",
    ["time,a\n{day} 08:00 {zone},1\n", "Time ({zone}),a\n{day} 08:00,1\n", "time,tz,a\n{day} 08:00,{zone},1\n"],
)
@pytest.mark.parametrize(("zone", "timezone", "utc"), [("CST", "America/Chicago", "14:00"), ("IST", "+05:30", "02:30")])
def test_an_abbreviation_with_several_meanings_is_never_guessed(read, layout, zone, timezone, utc):
    content = layout.format(day=WINTER, zone=zone)
    for unhelpful in ("UTC", "Europe/Berlin"):
        with pytest.raises(StreamAdError, match=f"the zone '{zone}' may be UTC.* or UTC.*--timezone"):
            read(content, timezone=unhelpful)
    assert first_time(read(content, timezone=timezone)) == utc


def test_an_unknown_abbreviation_needs_the_setting(read):
    content = f"time,a\n{SUMMER} 08:00 YEKT,1\n"
    with pytest.raises(StreamAdError, match=r"'YEKT' is no zone that is known; .* --timezone"):
        read(content)
    assert first_time(read(content, timezone="+05:00")) == "03:00"


def test_a_count_since_1970_has_no_use_for_a_stated_zone(read):
    assert first_time(read("Time zone: UTC+02:00\ntimestamp,a\n1784016000,1\n1784016060,2\n")) == "08:00"


def test_a_heading_that_lost_its_quotes_is_refused(read):
    with pytest.raises(StreamAdError, match="'Date Time, GMT-05:00' is split at its comma"):
        read(f"Date Time, GMT-05:00,a,b\n{SUMMER} 08:00,1,2\n")


@pytest.mark.parametrize("heading", ["Est. Time", "est_time", "Time (est.)", "Ist-Zeit", "Zeit IST"])
def test_an_estimated_or_actual_time_states_no_zone(read, heading):
    assert read(table(heading)).only.times[0][11:16] == "08:00"
