"""`stream-ad check`, which tries the settings and each connection."""

from collections.abc import Callable
from functools import partial
from typing import Annotated

import typer

from stream_ad.cli.answers import printable
from stream_ad.cli.checks.folder import check_folder, check_producers, has_log
from stream_ad.cli.checks.influx import check_influx
from stream_ad.cli.checks.kafka import check_kafka, unmatched_patterns
from stream_ad.cli.checks.routes import check_routes, empty_branches, send_test_notice
from stream_ad.cli.checks.webhook import check_webhook
from stream_ad.cli.loading import load_settings
from stream_ad.cli.options import Brokers, Config, Data, InfluxUrl
from stream_ad.errors import StreamAdError
from stream_ad.settings import Settings


def command(
    brokers: Brokers = None,
    data: Data = None,
    influx_url: InfluxUrl = None,
    config: Config = None,
    test_notice: Annotated[
        list[str] | None,
        typer.Option(metavar="RECIPIENT", help="Send a test message to one of notifier.recipients. Repeatable."),
    ] = None,
) -> None:
    """Validate the settings and try each connection. Topics and the database are created if absent."""
    settings = load_settings(config, kafka={"brokers": brokers}, standalone={"data": data}, influx={"url": influx_url})
    topic_warnings: list[str] = []
    checks: dict[str, Callable[[Settings], str]]
    if settings.standalone.data:
        checks = {"folder": check_folder, "producers": check_producers}
    else:
        checks = {"kafka": partial(check_kafka, warn=topic_warnings.append), "influxdb": check_influx}
    checks |= {
        "webhook": check_webhook,
        "commands": _check_commands,
        "learners": _check_learners,
    }
    if settings.plant.table:
        checks["plant"] = _check_plant_table
    if settings.notifier.routes or settings.notifier.recipients:
        checks["routes"] = check_routes
    checks |= {f"to {recipient}": partial(send_test_notice, recipient) for recipient in test_notice or ()}
    typer.echo(f"ok      settings  {config or 'no file'}, and the environment")
    failed = []
    for name, check in checks.items():
        try:
            typer.echo(f"ok      {name:9} {check(settings)}")
        except StreamAdError as error:
            typer.echo(f"FAILED  {name:9} {error}")
            failed.append(name)
    for warning in topic_warnings:
        typer.echo(printable(f"warning kafka     {warning}"))
    if "kafka" not in failed and "folder" not in failed and has_log(settings):
        for warning in unmatched_patterns(settings) + empty_branches(settings):
            typer.echo(printable(f"warning assets    {warning}"))
    if failed:
        raise typer.Exit(1)


def _check_commands(settings: Settings) -> str:
    if settings.scorer.command_secret is None and not has_log(settings):
        return "will be signed with a secret that the first start makes"
    if settings.scorer.command_secret is None:
        return "will be refused, because STREAM_AD_SCORER__COMMAND_SECRET is not set"
    return "are taken if signed with the secret"


def _check_plant_table(settings: Settings) -> str:
    from stream_ad.plant_tree import PlantTree

    tree = PlantTree(settings.plant)
    branches = {tree.branch_of(asset) for asset in tree.in_table}
    return f"{settings.plant.table}: assets {len(tree.in_table):,}, branches with assets {len(branches):,}"


def _check_learners(settings: Settings) -> str:
    from stream_ad.monitoring.monitor import Monitor

    Monitor(settings)  # which loads the learners, and raises if it cannot
    return f"{', '.join(settings.monitor.learners)}, on the device {settings.device}"
