"""`stream-ad report`, which writes the monthly report as one printable file."""

import time
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from stream_ad.cli.answers import printable
from stream_ad.cli.connections import open_log, open_store
from stream_ad.cli.loading import load_settings
from stream_ad.cli.options import Brokers, Config, Data, InfluxUrl
from stream_ad.errors import StreamAdError

if TYPE_CHECKING:
    from stream_ad.cases.book import CaseBook
    from stream_ad.settings import Settings

CASES_TIMEOUT_S = 60


def command(
    month: Annotated[str | None, typer.Option(metavar="YYYY-MM", help="The last whole month if unset.")] = None,
    branch: Annotated[str, typer.Option(metavar="PATH", help="Only this branch of the plant, as north/line-1.")] = "",
    timezone: Annotated[
        str | None, typer.Option(metavar="ZONE", help="In which the month begins and ends; the plant's if unset.")
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Such as report-2026-11.html if unset.")] = None,
    brokers: Brokers = None,
    influx_url: InfluxUrl = None,
    data: Data = None,
    config: Config = None,
) -> None:
    """Write a month's report: time watched, calls against the budget, verdicts, the worst assets and open cases."""
    from stream_ad.branches import tidy_branch
    from stream_ad.clock import now_ms
    from stream_ad.console.report.figures import gather_report
    from stream_ad.console.report.month import Month, plant_zone
    from stream_ad.console.report.page import file_name, render
    from stream_ad.plant_tree import PlantTree

    settings = load_settings(
        config,
        monitor={"timezone": timezone},
        kafka={"brokers": brokers},
        influx={"url": influx_url},
        standalone={"data": data},
    )
    made_ms = now_ms()
    reported = Month.parse(month, plant_zone(settings), made_ms)
    tree = PlantTree(settings.plant)
    with closing(open_store(settings)) as store:
        report = gather_report(
            reported,
            tidy_branch(branch),
            made_ms,
            store=store,
            read_cases=lambda: _read_cases(settings),
            tree=tree,
            settings=settings,
        )
    out = out or Path(file_name(report))
    try:
        out.write_text(render(report), encoding="utf-8")
    except OSError as error:
        raise StreamAdError(f"cannot write {out}: {error.strerror}") from error
    for gap in report.gaps:
        typer.echo(f"warning: {printable(gap)}", err=True)
    typer.echo(f"Report: {out}")
    if report.failed:
        raise typer.Exit(1)


def _read_cases(settings: "Settings") -> "CaseBook":
    from stream_ad.broker import Topic
    from stream_ad.live.cases import read_cases

    with closing(open_log(settings, create=False)) as broker:
        broker.require(Topic.cases)
        return read_cases(broker, time.monotonic() + CASES_TIMEOUT_S)
