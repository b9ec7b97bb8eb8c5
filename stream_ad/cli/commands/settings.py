"""`stream-ad settings`: change how assets are watched while the scorers run, and write those changes as TOML."""

import time
from typing import TYPE_CHECKING, Annotated

import typer

from stream_ad.cli import answers
from stream_ad.cli.answers import WAIT_S, Reason, User, Wait
from stream_ad.cli.connections import open_log
from stream_ad.cli.loading import load_settings
from stream_ad.cli.options import Brokers, Config, Data
from stream_ad.errors import StreamAdError
from stream_ad.settings import Settings
from stream_ad.settings.monitor import MonitorSettings
from stream_ad.wording import counted

if TYPE_CHECKING:
    from stream_ad.broker import Broker
    from stream_ad.live.requests import CommandOutcome

command = typer.Typer(no_args_is_help=True, help="Change assets' settings while the scorers run, and export them.")


@command.command("set")
def set_settings(
    target: Annotated[str, typer.Argument(metavar="ASSET|PATTERN", help="One asset, or a class such as 'pump-*'.")],
    reason: Reason,
    assignments: Annotated[
        list[str] | None, typer.Argument(metavar="KEY=VALUE...", help="As limit_factor=1.5 or sensors.oil.high=90.")
    ] = None,
    unset: Annotated[
        list[str] | None, typer.Option(metavar="KEY", help="Go back to the configuration's value. Repeatable.")
    ] = None,
    user: User = None,
    wait: Wait = WAIT_S,
    brokers: Brokers = None,
    data: Data = None,
    config: Config = None,
) -> None:
    """Change settings of one asset, or of all that match a pattern, now and when they first report."""
    from stream_ad.live.assignments import parse_changes
    from stream_ad.live.requests import ask, change_class, command_secret

    key, equals, _ = target.partition("=")
    if equals and key.split(".")[0] in MonitorSettings.model_fields:
        raise StreamAdError(f"name an asset or a pattern before {target}; '*' is every asset")
    changes = parse_changes(assignments or (), unset or ())
    settings = load_settings(config, kafka={"brokers": brokers}, standalone={"data": data})
    secret = command_secret(settings)
    with answers.reaching_scorers(settings) as broker:
        pattern = target if _is_pattern(target, broker, settings, wait) else None
        change = answers.new_command(target, "configure", user, reason, settings=changes, pattern=pattern)
        if pattern is None:
            answers.tell([ask(broker, change, secret, wait)], wait)
        else:
            _tell_of_class(change_class(broker, change, secret, wait), broker.partitions, wait)


@command.command("export")
def export_changes(wait: Wait = WAIT_S, brokers: Brokers = None, data: Data = None, config: Config = None) -> None:
    """Print the live changes as TOML tables, which mean the same at the end of the configuration."""
    from stream_ad.broker import Topic
    from stream_ad.live.exported_settings import export_settings
    from stream_ad.live.topics import kept_class_changes, latest_entries, latest_manifests

    settings = load_settings(config, kafka={"brokers": brokers}, standalone={"data": data})
    deadline = time.monotonic() + wait
    with open_log(settings, create=False) as broker:
        broker.require(Topic.manifests, Topic.current_alarms)
        manifests = latest_manifests(broker, deadline)
        entries = latest_entries(broker, deadline)
    live = {asset: entry.commissioning.settings for asset, entry in entries.items()}
    unchanged = [asset for manifest in manifests.values() for asset in manifest.assets or () if asset not in live]
    exported = export_settings(settings, kept_class_changes(manifests), {asset: {} for asset in unchanged} | live)
    for warning in exported.warnings:
        answers.warn(warning)
    if not exported.toml:
        typer.echo("no setting has been changed live", err=True)
    typer.echo(exported.toml.encode(), nl=False)  # TOML is UTF-8, whatever the terminal's encoding


def _is_pattern(target: str, broker: "Broker", settings: Settings, wait_s: float) -> bool:
    """Brackets alone make no pattern of an asset's own name, such as `pump[1]`."""
    from stream_ad.live.known_assets import known_assets
    from stream_ad.live.topics import latest_manifests

    if "*" in target or "?" in target:
        return True
    if "[" not in target:
        return False
    return target not in known_assets(broker, latest_manifests(broker, time.monotonic() + wait_s), settings.limits)


def _tell_of_class(outcome: "CommandOutcome", partitions: int, wait_s: float) -> None:
    """Print the answers to a change for a class, and end with an error unless every asset took it."""
    from stream_ad.live.known_assets import unmatched_warning

    pattern = outcome.command.asset
    answers.tell_answers(outcome)
    if outcome.letter:
        raise typer.Exit(1)
    taken = sum(entry.event == "applied" for entry in outcome.entries.values())
    typer.echo(f"{counted(taken, 'asset')} took the change. It is kept for later ones that match {pattern!r}.")
    if silent := partitions - len(outcome.manifests):
        raise StreamAdError(f"for {silent} of {counted(partitions, 'partition')}, {answers.no_answer(wait_s)}")
    if not outcome.entries:
        known = [asset for manifest in outcome.manifests.values() for asset in manifest.assets or ()]
        answers.warn(unmatched_warning(pattern, known))
    if taken < len(outcome.entries):
        raise typer.Exit(1)
