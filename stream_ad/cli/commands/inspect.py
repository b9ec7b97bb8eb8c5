"""`stream-ad inspect`, which says how a recording is understood."""

from pathlib import Path
from typing import Annotated

import typer

from stream_ad.cli.loading import load_settings
from stream_ad.cli.options import Config, End, Ignore, Start, Timezone
from stream_ad.cli.sources import parse_sources


def command(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Recordings, or folders of them.")],
    ignore: Ignore = None,
    timezone: Timezone = None,
    start: Start = None,
    end: End = None,
    config: Config = None,
) -> None:
    """Say how a recording is understood and what is wrong with it, and advise on settings to start from."""
    from stream_ad.recordings.inspection import describe
    from stream_ad.recordings.reader import read_recordings

    settings = load_settings(config, recording={"ignore": ignore or None, "timezone": timezone})
    with read_recordings(parse_sources(files, settings, start, end), settings) as recordings:
        typer.echo("\n".join(describe(recordings)))
