"""`stream-ad train`, which learns assets from a chosen history and writes their models to a file."""

import gc
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from stream_ad.cli.loading import load_settings
from stream_ad.cli.options import AssetPatterns, Brokers, Config, End, Ignore, InfluxUrl, Start, Timezone
from stream_ad.cli.running import unwinding_on_sigterm
from stream_ad.cli.sources import parse_sources
from stream_ad.errors import StreamAdError
from stream_ad.settings.sensor_names import is_named
from stream_ad.wording import listed, parse_duration

if TYPE_CHECKING:
    from stream_ad.recordings.recordings import Recordings
    from stream_ad.recordings.track import Track

SHOWN_WARNINGS = 20
SHOWN_STRETCHES = 8


def command(
    files: Annotated[
        list[str], typer.Argument(metavar="FILE...", help="Files, folders, `kafka:` or `influx:MEASUREMENT`.")
    ],
    out: Annotated[Path, typer.Option(metavar="MODEL", help="The file to write, as in pumps.model.")],
    start: Start = None,
    end: End = None,
    exclude: Annotated[
        list[str] | None,
        typer.Option(
            metavar="RANGES", help="Leave out days, as 2026-03-01..2026-03-09, or a file of ranges. Repeatable."
        ),
    ] = None,
    failures: Annotated[
        Path | None, typer.Option(metavar="LOG", help="Leave out what surrounds each failure of this log.")
    ] = None,
    before_failure: Annotated[str, typer.Option(metavar="DURATION", help="How long before a failure.")] = "30d",
    after_failure: Annotated[str, typer.Option(metavar="DURATION", help="How long after it.")] = "7d",
    keep_unhealthy: Annotated[
        bool, typer.Option("--keep-unhealthy", help="Learn the stretches that look unhealthy too.")
    ] = False,
    measure: Annotated[
        list[str] | None,
        typer.Option(metavar="PATTERN", help="Plant faults only in such sensors; 'none' saves that time. Repeatable."),
    ] = None,
    asset: AssetPatterns = None,
    ignore: Ignore = None,
    timezone: Timezone = None,
    brokers: Brokers = None,
    influx_url: InfluxUrl = None,
    config: Config = None,
) -> None:
    """Learn each asset from its history, and say what the model can see."""
    from rich.console import Console
    from rich.text import Text

    from stream_ad.cli.reviews import print_review
    from stream_ad.monitoring.models.model_file import ModelFile, refuse_to_replace
    from stream_ad.monitoring.models.review import review
    from stream_ad.recordings.reader import read_recordings
    from stream_ad.training.leaving_out import LeftOutTimes

    recording = {"ignore": ignore or None, "timezone": timezone}
    settings = load_settings(config, kafka={"brokers": brokers}, influx={"url": influx_url}, recording=recording)
    around_failure_ms = parse_duration(before_failure), parse_duration(after_failure)
    refuse_to_replace(out)
    side_files = [out, *map(Path, exclude or ()), *filter(None, [failures])]

    models = {}
    with (
        unwinding_on_sigterm(),
        Console(stderr=True).status("Reading") as status,
        read_recordings(parse_sources(files, settings, start, end), settings, skip=side_files) as recordings,
    ):
        settings = recordings.settings  # with the zone that the files state
        tracks = _chosen_tracks(recordings, asset or ["*"])
        measured = _measured_sensors(tracks, measure or ["*"])
        exclusions = LeftOutTimes(recordings)
        exclusions.add_ranges(exclude or ())
        if failures:
            exclusions.add_failures(failures, *around_failure_ms)
        warnings = exclusions.warnings + recordings.warnings

        # Only now, so that a fault in the input is reported without waiting for torch.
        from stream_ad.training.learning import TooLittleHistory, TrainingChoices, train

        choices = TrainingChoices(keep_unhealthy, measured)
        too_short = []
        for track in tracks:
            try:
                models[track.asset] = train(
                    track, settings, exclusions.of(track.asset), choices, lambda step: status.update(Text(step))
                )
            except TooLittleHistory as reason:
                too_short.append(f"{reason}; it gets no model")
    if not models:
        raise StreamAdError(too_short[0])
    ModelFile(models).write(out)

    for model in models.values():
        print_review(review(model), SHOWN_STRETCHES)
    warnings = too_short + warnings
    for warning in warnings[:SHOWN_WARNINGS]:
        typer.echo(f"warning: {warning}", err=True)
    if len(warnings) > SHOWN_WARNINGS:
        typer.echo(f"warning: there are {len(warnings) - SHOWN_WARNINGS:,} more; see `stream-ad inspect`", err=True)
    typer.echo(f"Model: {out}")
    gc.freeze()  # or the exit spends more than a second collecting what torch and numba have loaded


def _chosen_tracks(recordings: "Recordings", patterns: list[str]) -> list["Track"]:
    for pattern in patterns:
        if not any(is_named(asset, [pattern]) for asset in recordings.assets):
            raise StreamAdError(f"--asset {pattern} matches none of {listed(recordings.assets)}")
    return [track for asset, track in recordings.assets.items() if is_named(asset, patterns)]


def _measured_sensors(tracks: list["Track"], patterns: list[str]) -> list[str]:
    if patterns == ["none"]:
        return []
    sensors = dict.fromkeys(sensor for track in tracks for sensor in track.sensors)
    for pattern in patterns:
        if not any(is_named(sensor, [pattern]) for sensor in sensors):
            raise StreamAdError(f"--measure {pattern} matches none of {listed(sensors)}")
    return patterns
