"""`stream-ad patterns`, which learns what a class of assets has in common."""

from pathlib import Path
from typing import Annotated

import typer

from stream_ad.cli.loading import load_settings
from stream_ad.cli.options import AssetPatterns, Brokers, Config, End, Ignore, InfluxUrl, Start, Timezone
from stream_ad.cli.sources import parse_sources
from stream_ad.errors import StreamAdError

SHOWN_LINES = 20


def command(
    files: Annotated[
        list[str], typer.Argument(metavar="FILE...", help="Files, folders, `kafka:` or `influx:MEASUREMENT`.")
    ],
    out: Annotated[
        Path, typer.Option(metavar="FILE", help="The file to write, as in pumps.patterns. FILE.html is its report.")
    ],
    asset: AssetPatterns = None,
    ignore: Ignore = None,
    timezone: Timezone = None,
    start: Start = None,
    end: End = None,
    brokers: Brokers = None,
    influx_url: InfluxUrl = None,
    config: Config = None,
) -> None:
    """Learn the patterns that a class of assets shares, so that a new one is watched after ten rows."""
    from rich.console import Console

    from stream_ad.recordings.reader import read_recordings

    if out.suffix.lower() != ".patterns":
        raise StreamAdError(f"end the name after --out in .patterns, unlike {out}, so that no recording is overwritten")
    if not out.parent.is_dir():
        raise StreamAdError(f"cannot write {out}: there is no folder {out.parent}")
    recording = {"ignore": ignore or None, "timezone": timezone}
    settings = load_settings(config, kafka={"brokers": brokers}, influx={"url": influx_url}, recording=recording)
    page = Path(f"{out}.html")

    with Console(stderr=True).status("Reading") as status:
        with read_recordings(parse_sources(files, settings, start, end), settings, skip=[out, page]) as recordings:
            from stream_ad.patterns import fit, report, sample  # only now: they take seconds

            drawn = sample.draw(recordings, asset or ())
            warnings = drawn.warnings + recordings.warnings
        status.update("Learning")
        learnt = fit.fit(drawn)
    learnt.patterns.save(out)
    try:
        page.write_text(report.render(drawn, learnt, out.name, warnings), encoding="utf-8")
    except OSError as error:
        raise StreamAdError(f"cannot write {page}: {error.strerror}") from error

    for warning in warnings[:SHOWN_LINES]:
        typer.echo(f"warning: {warning}", err=True)
    if len(warnings) > SHOWN_LINES:
        typer.echo(f"warning: there are {len(warnings) - SHOWN_LINES:,} more; see the report", err=True)
    lines = [*report.headlines(drawn, learnt), *report.unlike(drawn, learnt)[:SHOWN_LINES]]
    typer.echo("\n".join([*lines, f"Patterns: {out}", f"Report: {page}"]))
