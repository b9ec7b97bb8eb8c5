"""A fixed offset works wherever a zone's name does, and a payload's time may state its zone."""

from datetime import UTC, datetime

import numpy as np
import pytest

from producers.runtime.batch import ProducedBatch
from producers.runtime.collecting import ItemCollector
from producers.values import epoch_ms
from stream_ad import Settings
from stream_ad.console.report.month import Month
from stream_ad.console.shift.times import shift_at
from stream_ad.monitoring.input.plant_clocks import PlantClock
from stream_ad.producer import Row
from stream_ad.time_span import TimeSpan
from stream_ad.zones.abbreviations import UnsettledZone
from stream_ad.zones.names import zone_named

HOUR_MS = 3_600_000
NOON_MS = round(datetime(2026, 3, 14, 12, tzinfo=UTC).timestamp() * 1000)


@pytest.mark.parametrize(
    ("given", "name", "hours"),
    [
        ("+02:00", "UTC+02:00", 2),
        ("-05:00", "UTC-05:00", -5),
        ("utc+2", "UTC+02:00", 2),
        ("GMT-05:00", "UTC-05:00", -5),
        ("+0530", "UTC+05:30", 5.5),
        ("UTC −3:30", "UTC-03:30", -3.5),
        ("+00:00", "UTC", 0),
        ("etc/gmt+5", "Etc/GMT+5", -5),
        ("GMT+0", "GMT+0", 0),
        ("EST", "EST", -5),
    ],
)
def test_an_offset_has_the_ordinary_sign_and_a_name_keeps_its_meaning(given, name, hours):
    settings = Settings(recording={"timezone": given}, monitor={"timezone": given})
    assert Settings(**settings.model_dump()).recording.timezone == settings.monitor.timezone == name
    assert str(zone_named(name)) == name
    ahead_ms = hours * HOUR_MS
    assert PlantClock(name, (), ()).local_ms(np.array([NOON_MS])).tolist() == [NOON_MS + ahead_ms]
    assert TimeSpan.parse("2026-03-14T12:00", None, name).start_ms == NOON_MS - ahead_ms
    assert shift_at(NOON_MS, ["00:00"], name).start_ms == NOON_MS - 12 * HOUR_MS - ahead_ms
    assert Month.parse("2026-03", name, NOON_MS).start_ms == NOON_MS - (13 * 24 + 12) * HOUR_MS - ahead_ms


@pytest.mark.parametrize("given", ["+15:00", "+02:60", "2", "UTC+", "EDT", "+2:00 or so"])
def test_what_is_neither_is_refused(given):
    with pytest.raises(ValueError, match=r"unknown time zone .* an offset such as \+01:00"):
        Settings(recording={"timezone": given})


@pytest.mark.parametrize(
    "text",
    [
        "2026-03-14 21:00:00",
        "2026-03-14 08:00:00 EDT",
        "2026-03-14T07:00:00.000 GMT-05:00",
        "2026-03-14 13:00 UTC+1",
        "2026-03-14 13:00:00.000000 MEZ",
        "2026-03-14 12:00:00 UTC",
        "2026-03-14 06:00:00 -0600 CST m=+0.25",
        "2026-03-14T13:00:00+01:00[Europe/Berlin]",
        "2026-03-14T13:00:00[Europe/Berlin]",
        "Sat Mar 14 08:00:00 EDT 2026",
        "Sat Mar 14 2026 17:30:00 GMT+0530 (India Standard Time)",
        "Sat, 14 Mar 2026 12:00:00 GMT",
    ],
)
def test_a_payloads_own_zone_beats_the_setting(text):
    assert epoch_ms(text, zone_named("UTC+09:00"), 0) == NOON_MS


def test_a_payloads_doubtful_zone_needs_the_setting():
    for word, setting in [("CST", "Asia/Shanghai"), ("ULAT", "UTC+08:00")]:
        with pytest.raises(UnsettledZone, match="--timezone"):
            epoch_ms(f"2026-03-14 20:00:00 {word}", zone_named("UTC"), 0)
        assert epoch_ms(f"2026-03-14 20:00:00 {word}", zone_named(setting), 0) == NOON_MS
    with pytest.raises(ValueError, match="is no zone"):
        epoch_ms("2026-03-14 20:00:00 or so", zone_named("UTC"), 0)


def test_a_producer_says_which_zone_it_could_not_settle(caplog):
    batch = ProducedBatch()
    collector = ItemCollector(UTC, use_arrival_time=False, is_ignored=lambda tag: False)
    collector.put(Row("pump", {"flow": 1}, "2026-03-14 20:00:00 CST"), batch, NOON_MS)
    assert not batch.readings
    assert "set --timezone" in caplog.text
    assert "the zone 'CST' may be UTC-06:00 or UTC+08:00" in caplog.text
