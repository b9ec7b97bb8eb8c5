"""Turns a command's FILE arguments into sources: files, `kafka:` and `influx:[DATABASE/]MEASUREMENT`."""

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path

from stream_ad.cli.connections import open_log
from stream_ad.errors import StreamAdError
from stream_ad.readings import Readings
from stream_ad.recordings.spans import FileSpan
from stream_ad.settings import Settings
from stream_ad.time_span import TimeSpan

STALLED_S = 60  # without a reading, after which Kafka is asked whether it is still there


def parse_sources(
    arguments: Sequence[str | Path], settings: Settings, start: str | None, end: str | None, labels: str | None = None
) -> list[Path | FileSpan | Iterable[Readings]]:
    """The sources as `read_recordings` takes them. A server is first contacted when its readings are asked for.

    The field that `labels` names is read even if it is under `recording.ignore`.
    """
    span = TimeSpan.parse(start, end, settings.recording.timezone)
    sources: list[Path | FileSpan | Iterable[Readings]] = []
    for argument in map(str, arguments):
        if argument == "kafka:":
            sources.append(_read_topic(span, settings))
        elif argument.startswith("influx:"):
            sources.append(_read_influx(argument.removeprefix("influx:"), span, settings, labels))
        elif argument.startswith("kafka:"):
            raise StreamAdError("write `kafka:` alone; --brokers and kafka.prefix say where the topic of readings is")
        elif start or end:
            sources.append(FileSpan(Path(argument), span, typed=(start, end)))
        else:
            sources.append(Path(argument))
    return sources


def _read_topic(span: TimeSpan, settings: Settings) -> Iterator[Readings]:
    from producers.history.topic import TopicReader
    from stream_ad.broker.kafka import KafkaBroker
    from stream_ad.broker.topics import Topic
    from stream_ad.messages.readings import to_readings

    with open_log(settings, create=False) as broker:
        if isinstance(broker, KafkaBroker) and Topic.readings in broker.absent:
            raise StreamAdError(f"Kafka at {settings.kafka.brokers} has no topic {broker.name(Topic.readings)}")
        with TopicReader(broker, span, settings.limits) as reader:
            heard_s = time.monotonic()
            while not reader.caught_up:
                if windows := list(reader.poll()):
                    yield to_readings(windows)
                elif time.monotonic() - heard_s > STALLED_S:
                    broker.ends(Topic.readings)  # a reader would wait out an outage, where this raises
                    heard_s = time.monotonic()


def _read_influx(name: str, span: TimeSpan, settings: Settings, labels: str | None) -> Iterator[Readings]:
    from producers.history.measurement import read_measurement
    from stream_ad.storage.influx_server import InfluxServer

    influx = settings.influx
    measurement = name
    if "/" in name:
        database, _, measurement = name.partition("/")
        influx = influx.model_copy(update={"database": database, "bucket": influx.bucket and database})
    if not measurement:
        raise StreamAdError("name a measurement, as in influx:DATABASE/MEASUREMENT")
    with closing(InfluxServer(influx)) as server:
        yield from read_measurement(server, measurement, span, settings, labels)
