"""`stream-ad record`, which saves the topic of readings to a file."""

import gzip
import math
import time
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated

import typer

from stream_ad.cli.connections import open_log
from stream_ad.cli.loading import load_settings
from stream_ad.cli.options import AssetPatterns, Brokers, Config, Data, End, Start, Timezone
from stream_ad.cli.running import until_stopped
from stream_ad.errors import StreamAdError
from stream_ad.time_span import TimeSpan


def command(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A new file that ends in .jsonl or .jsonl.gz.")],
    brokers: Brokers = None,
    data: Data = None,
    asset: AssetPatterns = None,
    seconds: Annotated[float | None, typer.Option(min=0, help="Stop after this long, instead of at Ctrl-C.")] = None,
    start: Start = None,
    end: End = None,
    timezone: Timezone = None,
    config: Config = None,
) -> None:
    """Save live readings to a file, for a later backtest or replay."""
    from producers.history.topic import TopicReader, write_lines
    from stream_ad.wording import counted

    if not file.name.lower().endswith((".jsonl", ".jsonl.gz")):
        raise StreamAdError(f"a recording is JSON Lines, so end its name in .jsonl or .jsonl.gz, unlike {file}")
    if file.exists():
        raise StreamAdError(f"{file} exists already; choose another name")
    settings = load_settings(
        config, kafka={"brokers": brokers}, standalone={"data": data}, recording={"timezone": timezone}
    )
    span = TimeSpan.parse(start, end, settings.recording.timezone)
    opener = gzip.open if file.suffix.lower() == ".gz" else open
    rows = 0
    try:
        with (
            open_log(settings) as broker,
            TopicReader(broker, span, settings.limits, past=bool(start or end)) as reader,
            until_stopped() as stop,
            opener(file, "xt", encoding="utf-8") as lines,
        ):
            typer.echo(f"Recording to {file}; Ctrl-C stops it.", err=True)
            timeout_s = math.inf if seconds is None else time.time() + seconds
            deadline_s = min(timeout_s, span.end_ms / 1000)
            while not (stop.is_set() or (time.time() >= deadline_s and reader.caught_up)):
                for window in reader.poll():
                    if not asset or any(fnmatchcase(window.asset, pattern) for pattern in asset):
                        write_lines(window, lines)
                        rows += len(window.times_ms)
                lines.flush()
    except OSError as error:
        raise StreamAdError(f"cannot write {file}: {error.strerror}") from error
    typer.echo(f"Saved {counted(rows, 'row')} to {file}.")
