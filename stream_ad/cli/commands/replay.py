"""`stream-ad replay`, which sends recordings to Kafka."""

import math
from datetime import timedelta
from typing import Annotated

import typer

from stream_ad.cli.loading import load_settings
from stream_ad.cli.options import Brokers, Config, End, Ignore, InfluxUrl, Start, Timezone
from stream_ad.cli.running import until_stopped
from stream_ad.cli.sources import parse_sources
from stream_ad.errors import StreamAdError


def command(
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help="Files, folders, kafka: or influx:DB/NAME.")],
    brokers: Brokers = None,
    speed: Annotated[
        str | None, typer.Option(metavar="FACTOR|max", help="Times real time; 1 if unset, or max with --history.")
    ] = None,
    ignore: Ignore = None,
    shift_to_now: Annotated[bool, typer.Option("--shift-to-now", help="Move all times to the present.")] = False,
    loop: Annotated[bool, typer.Option("--loop", help="Start again at the end, with times that run on.")] = False,
    history: Annotated[
        bool, typer.Option("--history", help="Prime live assets: learn from the rows, and announce no alarm.")
    ] = False,
    timezone: Timezone = None,
    start: Start = None,
    end: End = None,
    influx_url: InfluxUrl = None,
    config: Config = None,
) -> None:
    """Send recordings to Kafka as if they were live."""
    from rich.console import Console
    from rich.progress import Progress

    from producers.history.replay import Replay
    from producers.runtime.delivery import deliver_with_retries
    from stream_ad.broker.kafka import KafkaBroker
    from stream_ad.broker.sending import reading_messages
    from stream_ad.recordings.reader import read_recordings
    from stream_ad.wording import counted

    factor = _parse_speed(speed or ("max" if history else "1"))
    settings = load_settings(
        config,
        kafka={"brokers": brokers},
        influx={"url": influx_url},
        recording={"ignore": ignore or None, "timezone": timezone},
    )
    with read_recordings(parse_sources(files, settings, start, end), settings) as recordings:
        for warning in recordings.warnings:
            typer.echo(f"warning: {warning}", err=True)
        if recordings.assumed_zone:
            typer.echo(f"Times without a zone are read as {settings.recording.timezone}; see --timezone.", err=True)
        replay = Replay(recordings, speed=factor, shift_to_now=shift_to_now, loop=loop, history=history)
        sent = 0
        console = Console(stderr=True)
        with (
            KafkaBroker(settings) as broker,
            until_stopped() as stop,
            Progress(console=console, transient=True, disable=not console.is_terminal) as progress,
        ):
            what = f"{counted(recordings.rows, 'row')} of {counted(len(recordings.assets), 'asset')}"
            pace = f", which takes {timedelta(seconds=round(replay.duration_s))} at --speed {factor:g}"
            console.print(f"Replaying {what}{pace if factor < math.inf else ''}.", highlight=False, soft_wrap=True)
            task = progress.add_task("Replaying", total=None if loop else recordings.rows)
            deliver = deliver_with_retries(broker, stop)
            for readings in replay.play(stop):
                deliver(reading_messages(readings, settings.limits))
                sent += len(readings.times_ms)
                progress.update(task, completed=sent)
    typer.echo(f"Sent {counted(sent, 'row')} to Kafka at {settings.kafka.brokers}.")


def _parse_speed(speed: str) -> float:
    """The factor that `--speed` gives, which is infinite for `max`."""
    try:
        factor = math.inf if speed.lower() == "max" else float(speed.lower().removesuffix("x"))
    except ValueError:
        factor = 0
    if not factor >= 0.001:
        raise StreamAdError(f"--speed is `max` or a number from 0.001, such as 60, but not {speed!r}")
    return factor
