"""`stream-ad backtest`, which scores recordings and writes a report."""

import gc
from pathlib import Path
from typing import Annotated, Any

import typer

from stream_ad.cli.loading import load_settings
from stream_ad.cli.options import Brokers, Config, End, Frozen, Ignore, InfluxUrl, Start, Timezone, Warmup
from stream_ad.cli.running import unwinding_on_sigterm
from stream_ad.cli.sources import parse_sources
from stream_ad.errors import StreamAdError
from stream_ad.settings import Settings

SHOWN_WARNINGS = 20


def command(
    files: Annotated[
        list[str], typer.Argument(metavar="FILE...", help="Files, folders, `kafka:` or `influx:MEASUREMENT`.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the scores, alarms, summary and report go.")],
    warmup: Warmup = None,
    model: Annotated[
        Path | None, typer.Option("--model", metavar="MODEL", help="Watch with these trained models, with no warm-up.")
    ] = None,
    from_asset: Annotated[
        str | None, typer.Option(metavar="NAME", help="Start every asset with this asset's model.")
    ] = None,
    frozen: Frozen = None,
    labels: Annotated[
        str | None, typer.Option(metavar="COLUMN|FILE", help="The true faults: a column, or a file of time ranges.")
    ] = None,
    failures: Annotated[
        Path | None, typer.Option(metavar="LOG", help="A log of failures, to see how early each was warned of.")
    ] = None,
    warning_window: Annotated[
        str | None,
        typer.Option(metavar="DURATION", help="How long before a failure a call is a warning. If unset: 60d."),
    ] = None,
    repair_time: Annotated[
        str | None,
        typer.Option(
            metavar="DURATION", help="How long after a failure calls are set aside. If unset: a tenth of the window."
        ),
    ] = None,
    ignore: Ignore = None,
    timezone: Timezone = None,
    accept_after: Annotated[
        str | None,
        typer.Option(metavar="DURATION", help="Accept an alarm as normal once it has stood this long, as in 2h."),
    ] = None,
    commands: Annotated[
        Path | None, typer.Option(metavar="FILE", help="An operator's commands, with their times.")
    ] = None,
    compare: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A second configuration, to report beside the first.")
    ] = None,
    start: Start = None,
    end: End = None,
    brokers: Brokers = None,
    influx_url: InfluxUrl = None,
    config: Config = None,
) -> None:
    """Score recordings as they would have been scored live, and report on the alarms."""
    from rich.console import Console
    from rich.progress import Progress

    from stream_ad.backtest.failures import LoggedFailures, WarningRule
    from stream_ad.backtest.folder import OUTPUTS, refuse_others_files
    from stream_ad.backtest.labels import Labels
    from stream_ad.backtest.models import TriedModels
    from stream_ad.backtest.operator import read_commands
    from stream_ad.monitoring.models.model_file import ModelFile
    from stream_ad.recordings.formats.suffixes import names_a_file
    from stream_ad.recordings.local_zone import in_local_zone
    from stream_ad.recordings.reader import read_recordings
    from stream_ad.settings.states import all_state_names, state_names, with_more_states
    from stream_ad.wording import parse_duration

    flags = {"monitor": {"warmup": warmup}, "recording": {"ignore": ignore or None, "timezone": timezone}}
    settings = load_settings(config, kafka={"brokers": brokers}, influx={"url": influx_url}, **flags)
    configurations = [(str(config or "defaults"), settings)]
    if compare:
        configurations.append((str(compare), _load_compared(compare, settings, flags)))
    accept_after_ms = parse_duration(accept_after) if accept_after else None
    if (warning_window or repair_time) and not failures:
        raise StreamAdError("--warning-window and --repair-time say how to judge a log; give one with --failures")
    warning_rule = WarningRule.parse(warning_window, repair_time)
    if (from_asset or frozen is not None) and not model:
        raise StreamAdError("--from-asset, --frozen and --learning say how a model is used; give one with --model")
    model_file = ModelFile.read(model) if model else None
    cards = [each.card for each in model_file.models.values()] if model_file else []
    states = [name for card in cards for name in state_names(card.own_settings())]
    states += [name for _, compared in configurations[1:] for name in all_state_names(compared)]
    to_read_with = with_more_states(settings, list(dict.fromkeys(states)))

    label_file = Path(labels) if labels and names_a_file(labels) else None
    label_column = None if label_file else labels
    outputs = [(out / name).resolve() for name in OUTPUTS]
    side_files = [Path(path) for path in (label_file, commands, failures, model, settings.recording.tag_list) if path]
    for path in (*map(Path, files), *side_files):
        if path.resolve() in outputs:
            raise StreamAdError(f"{path} would be overwritten; choose another --out")
    refuse_others_files(out, comparing=compare is not None)

    terminal = Console(stderr=True)
    with (
        unwinding_on_sigterm(),
        Progress(console=terminal, transient=True, disable=not terminal.is_terminal) as progress,
    ):
        task = progress.add_task("Reading", total=None)
        sources = parse_sources(files, to_read_with, start, end, label_column)
        with read_recordings(sources, to_read_with, label_column, skip=outputs + side_files) as recordings:
            configurations = [(name, in_local_zone(own, recordings)) for name, own in configurations]
            commands_by_asset = read_commands(commands, recordings) if commands else {}
            truth = Labels(recordings, label_file)
            logged = LoggedFailures(recordings, failures, warning_rule) if failures else None
            models = TriedModels(recordings, model, model_file, from_asset, frozen) if model and model_file else None

            # Only now, so that a fault in the input is reported without waiting for torch.
            from stream_ad.backtest.plan import BacktestPlan
            from stream_ad.backtest.run import backtest

            plan = BacktestPlan(recordings, truth, commands_by_asset, accept_after_ms, failures=logged, models=models)
            progress.reset(task, description="Scoring", total=recordings.rows * len(configurations))
            summary = backtest(plan, configurations, out, lambda rows: progress.advance(task, rows))

    _print_summary(summary, out)
    gc.freeze()  # or the exit spends more than a second collecting what torch and numba have loaded


def _load_compared(path: Path, first: Settings, flags: dict[str, Any]) -> Settings:
    """The second configuration. Its `[recording]` and `[vibration]` must be those of the `first`, or be absent."""
    compared = load_settings(path, **flags)
    if compared.recording not in (first.recording, load_settings(None, **flags).recording):
        raise StreamAdError(f"{path}: recordings are read once, so [recording] belongs in the --config file")
    if compared.vibration not in (first.vibration, Settings().vibration):
        raise StreamAdError(f"{path}: recordings are read once, so [vibration] belongs in the --config file")
    if first.recording.tag_list and not compared.recording.tag_list:
        from stream_ad.recordings.tag_list.merging import named_tag_list, with_tag_list

        return with_tag_list(compared, named_tag_list(first))
    return compared


def _print_summary(summary: dict[str, Any], out: Path) -> None:
    from stream_ad.backtest.summary.headlines import headlines

    for warning in summary["warnings"][:SHOWN_WARNINGS]:
        typer.echo(f"warning: {warning}", err=True)
    if (more := len(summary["warnings"]) - SHOWN_WARNINGS) > 0:
        typer.echo(f"warning: {more:,} more are in {out / 'summary.json'}", err=True)
    typer.echo("\n".join([*headlines(summary), f"Report: {out / 'report.html'}"]))
