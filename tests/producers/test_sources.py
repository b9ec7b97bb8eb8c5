"""replay, record and time ranges, against real servers."""

import gzip
import json
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from producers.history import measurement
from stream_ad import Readings, Settings, StreamAdError
from stream_ad.broker.interface import Message
from stream_ad.broker.kafka import KafkaBroker
from stream_ad.broker.sending import reading_messages
from stream_ad.broker.topics import Topic
from stream_ad.cli.sources import parse_sources
from stream_ad.messages.readings import Tick
from stream_ad.recordings.reader import read_recordings
from stream_ad.storage.influx_server import InfluxServer
from stream_ad.time_span import TimeSpan
from tests.servers import wait_for

T = 1_772_352_000_000  # 2026-03-01T08:00:00Z
SAMPLE = Path(__file__).with_name("recorded-v1.jsonl")


def contents(arguments, settings, start=None, end=None):
    """{asset: [(ms after T, {sensor: value})]}, without the missing values."""
    with read_recordings(parse_sources(arguments, settings, start, end), settings) as recordings:
        return {
            asset: [
                (time - T, {s: v for s, v in zip(track.sensors, row, strict=True) if not np.isnan(v)})
                for chunk in track.chunks(1000)
                for time, row in zip(chunk.times_ms.tolist(), chunk.values.tolist(), strict=True)
            ]
            for asset, track in recordings.assets.items()
        }


def test_the_first_recordings_still_read():
    assert contents([SAMPLE], Settings()) == {
        "pump-7": [(0, {"flow": 32.1, "current": 1.33}), (1250, {"current": 1.35})],
        "fan": [(500, {"rpm": 900})],
    }


def test_what_is_replayed_is_recorded_and_read_back(cli, kafka_table, tmp_path):
    cli.use(kafka=kafka_table)
    settings = Settings(kafka=kafka_table)
    (csv := tmp_path / "pump-9.csv").write_text(
        "time;flow;label\n2026-03-01 09:00:00;1,5;0\n2026-03-01 09:00:01;2,5;1\n"
    )
    with cli.running("record", tmp_path / "live.jsonl") as output:
        wait_for(lambda: "Recording to" in output.read_text())
        done = cli("replay", SAMPLE, csv, "--speed", "max", "--ignore", "label", "--timezone", "Europe/Berlin")
        wait_for(lambda: (tmp_path / "live.jsonl").read_text().count("\n") == 5)
    assert "Sent 5 rows" in done.stdout and "Saved 5 rows" in output.read_text()

    expected = contents([SAMPLE], settings) | {"pump-9": [(0, {"flow": 1.5}), (1000, {"flow": 2.5})]}
    assert contents([tmp_path / "live.jsonl"], settings) == contents(["kafka:"], settings) == expected
    assert set(SAMPLE.read_text().splitlines()) < set((tmp_path / "live.jsonl").read_text().splitlines())

    cli("record", tmp_path / "past.jsonl.gz", "--asset", "pump-*", "--from", "2026-03-01T08:00:01", "--seconds", "0")
    lines = gzip.decompress((tmp_path / "past.jsonl.gz").read_bytes()).splitlines()
    assert sorted(json.loads(line)["asset"] for line in lines) == ["pump-7", "pump-9"]
    assert "exists already" in cli("record", tmp_path / "live.jsonl", ok=False).stderr


def test_a_range_of_the_topic_passes_over_ticks_junk_and_copies(kafka_table):
    settings = Settings(kafka=kafka_table)
    with pytest.raises(StreamAdError, match="has no topic"):
        contents(["kafka:"], settings)
    rows = reading_messages(
        Readings.of_asset("p", ["a"], T + 1000 * np.arange(5), np.arange(5)[:, None]), settings.limits
    )
    others = [Message(Topic.readings, None, value) for value in (Tick().encode(), b"junk")]
    with KafkaBroker(settings) as broker:
        broker.send([*others, *rows, rows[0]._replace(partition=1 - broker.partition_of(b"p"))])
    found = contents(["kafka:"], settings, "2026-03-01T08:00:01", "2026-03-01T09:00:03+01:00")
    assert found == {"p": [(1000, {"a": 1}), (2000, {"a": 2})]}


def test_a_measurement_is_paged_without_loss_and_named_as_live(influx, namespace, monkeypatch):
    monkeypatch.setattr(measurement, "PAGE_POINTS", 2)
    times = [0, 1, 250, 40 * 86_400_000]
    lines = [
        f'my\\ "pump",site={site} flow={ms}i,on=t,note="x" {(T + ms) * 10**6 + 7}' for ms in times for site in "abc"
    ]
    with closing(InfluxServer(Settings(influx={"url": influx.url, "database": namespace}).influx)) as server:
        assert server.write(iter(lines)) == []
    source, settings = [f'influx:{namespace}/my "pump"'], Settings(influx={"url": influx.url})

    assert contents(source, settings) == {
        f'my "pump"/{site}': [(ms, {"flow": ms, "on": 1}) for ms in times] for site in "abc"
    }
    by_site = Settings(
        influx={"url": influx.url},
        recording={"asset_column": "site"},
        aligner={"period_s": 1, "rules": [{"tag": "a/*/{sensor}"}]},
    )
    assert contents(source, by_site, "2026-03-01T08:00:00.001", "2026-03-02") == {"a": [(1000, {"flow": 250, "on": 1})]}
    strict = Settings(
        influx={"url": influx.url}, recording={"ignore": ["ON"], "missing_values": [1], "largest_value": 250}
    )
    assert contents(source, strict)['my "pump"/a'] == list(
        zip(times, [{"flow": 0}, {}, {"flow": 250}, {}], strict=True)
    )
    with read_recordings(parse_sources(source, strict, None, None, "on"), strict, labels="on") as labelled:
        assert all(track.labelled for track in labelled.assets.values())
    with pytest.raises(StreamAdError, match="no points of 'fan'"):
        contents([f"influx:{namespace}/fan"], settings)


def test_ages_count_back_from_now():
    span = TimeSpan.parse("90m", "now", "UTC")
    assert span.end_ms - span.start_ms == pytest.approx(5_400_000, abs=60_000)


@pytest.mark.parametrize(
    ("argument", "start", "end", "message"),
    [
        ("kafka:", "01/03/2026", None, "is not a time"),
        ("kafka:", "1h", "2h", "must be before"),
        ("kafka:plant", None, None, "alone"),
        ("influx:plant/", None, None, "name a measurement"),
    ],
)
def test_mistakes_are_named(argument, start, end, message):
    with pytest.raises(StreamAdError, match=message):
        contents([argument], Settings(), start, end)
