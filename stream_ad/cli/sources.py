"""Recordings that are not files: `kafka:` for the topic of readings, and `influx:[DATABASE/]MEASUREMENT`."""

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from stream_ad.errors import StreamAdError
from stream_ad.readings import Readings
from stream_ad.settings import Settings

if TYPE_CHECKING:
    from producers.history.span import TimeSpan

Start = Annotated[
    str | None,
    typer.Option("--from", metavar="TIME", help="Readings from this time, as 2026-03-01T08:00, or this age, as 6h."),
]
End = Annotated[str | None, typer.Option("--to", metavar="TIME", help="Readings before this time or age.")]

STALLED_S = 60


def sources(
    arguments: Sequence[str | Path], settings: Settings, start: str | None, end: str | None
) -> list[Path | Iterable[Readings]]:
    """What `read_recordings` takes. A server is first contacted when its readings are asked for."""
    from producers.history.span import TimeSpan

    span = TimeSpan.parse(start, end, settings.recording.timezone)
    found: list[Path | Iterable[Readings]] = []
    for argument in map(str, arguments):
        if argument == "kafka:":
            found.append(_topic(span, settings))
        elif argument.startswith("influx:"):
            found.append(_measurement(argument.removeprefix("influx:"), span, settings))
        elif argument.startswith("kafka:"):
            raise StreamAdError("write `kafka:` alone; --brokers and kafka.prefix say where the topic of readings is")
        elif start or end:
            raise StreamAdError(f"--from and --to apply to `kafka:` and `influx:`, but {argument} is a file")
        else:
            found.append(Path(argument))
    return found


def _topic(span: "TimeSpan", settings: Settings) -> Iterator[Readings]:
    from producers.history.topic import TopicReader
    from stream_ad.broker.kafka import KafkaBroker
    from stream_ad.broker.topics import Topic
    from stream_ad.messages.readings import to_readings

    with KafkaBroker(settings, create=False) as broker:
        if Topic.readings in broker.absent:
            raise StreamAdError(f"Kafka at {settings.kafka.brokers} has no topic {broker.name(Topic.readings)}")
        with TopicReader(broker, span, settings.limits) as reader:
            heard_s = time.monotonic()
            while not reader.caught_up:
                if windows := list(reader.poll()):
                    yield to_readings(windows)
                elif time.monotonic() - heard_s > STALLED_S:
                    broker.ends(Topic.readings)  # a reader would wait out an outage, where this raises
                    heard_s = time.monotonic()


def _measurement(name: str, span: "TimeSpan", settings: Settings) -> Iterator[Readings]:
    from producers.history.measurement import read_measurement
    from stream_ad.storage.influx_server import InfluxServer

    database, slash, measurement = name.partition("/")
    influx = settings.influx
    if slash:
        influx = influx.model_copy(update={"database": database, "bucket": influx.bucket and database})
    if not (measurement if slash else name):
        raise StreamAdError("name a measurement, as in influx:DATABASE/MEASUREMENT")
    with closing(InfluxServer(influx)) as server:
        yield from read_measurement(server, measurement if slash else name, span, settings)
