"""`stream-ad explain`, which runs likelihood compensation on a recording."""

from pathlib import Path
from typing import Annotated

import typer

from stream_ad import plug_ins
from stream_ad.cli.loading import load_settings
from stream_ad.cli.options import Config, End, Start, Timezone
from stream_ad.errors import StreamAdError
from stream_ad.time_span import TimeSpan


def command(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A recording of the model's inputs and its target.")],
    model: Annotated[
        str, typer.Option(metavar="FILE.py:NAME", help="A function or a fitted model; or MODULE:NAME. Its code is run.")
    ],
    target: Annotated[str, typer.Option(metavar="COLUMN", help="What the model predicts, as it was measured.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the numbers and the plot go.")],
    start: Start = None,
    end: End = None,
    inputs: Annotated[
        list[str] | None, typer.Option("--input", metavar="COLUMN", help="The model's inputs, in order. Repeatable.")
    ] = None,
    hold: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="An input that cannot be wrong. Repeatable.")
    ] = None,
    sigma: Annotated[float | None, typer.Option(help="The model's usual error; from the other rows if unset.")] = None,
    l1: Annotated[float | None, typer.Option(help="Higher blames fewer inputs; 2√rows if unset.")] = None,
    l2: Annotated[float, typer.Option(help="Higher prefers smaller shifts.")] = 1.0,
    asset: Annotated[str | None, typer.Option(metavar="NAME", help="The asset, if the file has several.")] = None,
    timezone: Timezone = None,
    config: Config = None,
) -> None:
    """Say which inputs of your own regression model account for its errors, by likelihood compensation."""
    from stream_ad.compensation.output import save, table_lines
    from stream_ad.compensation.recording import explain_recording
    from stream_ad.recordings.reader import read_recordings
    from stream_ad.wording import listed

    # Times are needed only to choose rows, so a file without any is given some.
    settings = load_settings(config, recording={"timezone": timezone, "period_s": None if start or end else 1})
    with read_recordings([file], settings) as recordings:
        span = TimeSpan.parse(start, end, recordings.settings.recording.timezone)
        for warning in recordings.source_warnings:
            typer.echo(f"warning: {warning}", err=True)
        tracks = [track for name, track in recordings.assets.items() if asset in (None, name)]
        if len(tracks) != 1:
            raise StreamAdError(f"choose one of {listed(recordings.assets)} with --asset")
        result = explain_recording(
            plug_ins.load(model),
            tracks[0],
            target,
            inputs=inputs or (),
            span_ms=range(span.start_ms, span.end_ms),
            hold=hold or (),
            sigma=sigma,
            l1=l1,
            l2=l2,
        )
    plot = save(result, out)
    typer.echo("\n".join([*table_lines(result), "", *result.findings(), *result.assumptions, f"Plot: {plot}"]))
