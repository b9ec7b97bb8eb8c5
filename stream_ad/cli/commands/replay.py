"""`stream-ad replay`, which sends recordings to Kafka."""

import math
from datetime import timedelta
from typing import TYPE_CHECKING, Annotated

import typer

from stream_ad.cli.connections import log_name, open_log
from stream_ad.cli.loading import load_settings
from stream_ad.cli.options import Brokers, Config, Data, End, Ignore, InfluxUrl, Start, Timezone
from stream_ad.cli.running import until_stopped
from stream_ad.cli.sources import parse_sources
from stream_ad.clock import now_ms
from stream_ad.errors import StreamAdError
from stream_ad.time_span import TimeSpan
from stream_ad.wording import counted, instant

if TYPE_CHECKING:
    from producers.history.replay import Replay
    from stream_ad.broker.interface import Broker


def command(
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help="Files, folders, kafka: or influx:DB/NAME.")],
    brokers: Brokers = None,
    data: Data = None,
    speed: Annotated[
        str | None, typer.Option(metavar="FACTOR|max", help="Times real time; 1 if unset, or max with --history.")
    ] = None,
    ignore: Ignore = None,
    shift_to_now: Annotated[bool, typer.Option("--shift-to-now", help="Move all times to the present.")] = False,
    loop: Annotated[bool, typer.Option("--loop", help="Start again at the end, with times that run on.")] = False,
    history: Annotated[
        bool, typer.Option("--history", help="Prime live assets: learn from the rows, and announce no alarm.")
    ] = False,
    history_until: Annotated[
        str | None, typer.Option(metavar="TIME", help="Send the rows before this time as history, and then the rest.")
    ] = None,
    timezone: Timezone = None,
    start: Start = None,
    end: End = None,
    influx_url: InfluxUrl = None,
    config: Config = None,
) -> None:
    """Send recordings to Kafka as if they were live."""
    from producers.history.replay import Replay
    from stream_ad.recordings.reader import read_recordings

    if history and history_until:
        raise StreamAdError("give --history for all rows, or --history-until for the first of them, but not both")
    factor = _parse_speed(speed or ("max" if history else "1"))
    settings = load_settings(
        config,
        kafka={"brokers": brokers},
        standalone={"data": data},
        influx={"url": influx_url},
        recording={"ignore": ignore or None, "timezone": timezone},
    )
    until_ms = _parse_until(history_until, settings.recording.timezone) if history_until else None
    with read_recordings(parse_sources(files, settings, start, end), settings) as recordings:
        for warning in recordings.warnings:
            typer.echo(f"warning: {warning}", err=True)
        if recordings.assumed_zone:
            typer.echo(f"Times without a zone are read as {settings.recording.timezone}; see --timezone.", err=True)
        if history_until and recordings.local_zone:
            until_ms = _parse_until(history_until, recordings.local_zone)
        if until_ms is not None and not recordings.start_ms < until_ms <= recordings.end_ms:
            rows = f"they are from {instant(recordings.start_ms)} to {instant(recordings.end_ms)}"
            raise StreamAdError(f"--history-until {instant(until_ms)} does not part the rows: {rows}")
        replay = Replay(recordings, factor, shift_to_now, loop, history, until_ms)
        with open_log(settings) as broker:
            _send(replay, broker)


def _send(replay: "Replay", broker: "Broker") -> None:
    """Play the replay into the topic, and say before and after it what a scorer will not take."""
    from rich.console import Console
    from rich.progress import Progress

    from producers.history.newest import SEARCH_S, NewestRowSearch
    from producers.history.placing import place
    from producers.history.set_aside import SetAsideCount
    from producers.runtime.delivery import deliver_with_retries
    from stream_ad.broker.sending import reading_messages

    recordings = replay.recordings
    settings = recordings.settings
    search = NewestRowSearch(broker, recordings.assets, settings.limits)
    if not search.run():
        doubt = "the scorer sets aside any row that is older than one that was not seen"
        typer.echo(f"warning: only the end of the topic could be read in {SEARCH_S} s; {doubt}", err=True)
    replay, warning = place(replay, search.found, now_ms())
    if warning:
        typer.echo(f"warning: {warning}", err=True)

    what = f"{counted(recordings.rows, 'row')} of {counted(len(recordings.assets), 'asset')}"
    pace = f", which takes {timedelta(seconds=round(replay.duration_s))} at --speed {replay.speed:g}"
    typer.echo(f"Replaying {what}{pace if replay.speed < math.inf else ''}.", err=True)
    sent = 0
    set_aside = SetAsideCount(search.found, settings.limits)
    console = Console(stderr=True)
    with (
        until_stopped() as stop,
        Progress(console=console, transient=True, disable=not console.is_terminal) as progress,
    ):
        task = progress.add_task("Replaying", total=None if replay.loop else recordings.rows)
        deliver = deliver_with_retries(broker, stop)
        for readings in replay.play(stop):
            deliver(reading_messages(readings, settings.limits))
            sent += len(readings.times_ms)
            set_aside.add(readings, now_ms())
            progress.update(task, completed=sent)
    typer.echo(f"Sent {counted(sent, 'row')} to {log_name(settings)}.")
    if set_aside.in_words:
        typer.echo(f"Of those, the scorer sets aside {set_aside.in_words}.")


def _parse_until(text: str, timezone: str) -> int:
    """The time that `--history-until` gives, which is written as that of `--from` is."""
    try:
        return TimeSpan.parse(text, None, timezone).start_ms
    except StreamAdError as error:
        raise StreamAdError(f"--history-until {text!r} is not a time such as 2026-03-01 or 2026-03-01T08:00") from error


def _parse_speed(speed: str) -> float:
    """The factor that `--speed` gives, which is infinite for `max`."""
    try:
        factor = math.inf if speed.lower() == "max" else float(speed.lower().removesuffix("x"))
    except ValueError:
        factor = 0
    if not factor >= 0.001:
        raise StreamAdError(f"--speed is `max` or a number from 0.001, such as 60, but not {speed!r}")
    return factor
