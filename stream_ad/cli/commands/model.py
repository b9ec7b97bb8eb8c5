"""`stream-ad model`: review a trained model, take it live, go back to the one before, or take a live one out."""

from pathlib import Path
from typing import Annotated

import typer

from stream_ad.cli import answers
from stream_ad.cli.answers import WAIT_S, Reason, User, Wait
from stream_ad.cli.loading import load_settings
from stream_ad.cli.options import AssetPatterns, Brokers, Config, Data, Frozen
from stream_ad.errors import StreamAdError
from stream_ad.settings.sensor_names import is_named
from stream_ad.wording import listed

command = typer.Typer(no_args_is_help=True, help="Show a trained model, deploy it, roll it back, or export one.")

AssetName = Annotated[str, typer.Argument(metavar="ASSET", help="The asset's name.")]
ModelPath = Annotated[Path, typer.Argument(metavar="MODEL", help="A file from `train` or `model export`.")]


@command.command("show")
def show_model(
    model: ModelPath,
    asset: AssetPatterns = None,
    timezone: Annotated[str | None, typer.Option(metavar="ZONE", help="For its times; its own zone if unset.")] = None,
) -> None:
    """Say what a model has learnt from, how well it explains each sensor, and the smallest faults that it calls."""
    from stream_ad.cli.reviews import print_review
    from stream_ad.monitoring.models.model_file import ModelFile
    from stream_ad.monitoring.models.review import review

    zone = timezone and load_settings(recording={"timezone": timezone}).recording.timezone
    models = ModelFile.read(model).models
    chosen = [each for name, each in models.items() if is_named(name, asset or ["*"])]
    if not chosen:
        raise StreamAdError(f"{model} has no such asset, only {listed(models)}")
    for each in chosen:
        print_review(review(each, zone))


@command.command("deploy")
def deploy_model(
    model: ModelPath,
    reason: Reason,
    asset: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only this asset; all in the file if unset. Repeatable.")
    ] = None,
    from_asset: Annotated[
        str | None, typer.Option(metavar="NAME", help="Start each --asset with this asset's model.")
    ] = None,
    frozen: Frozen = None,
    user: User = None,
    wait: Wait = WAIT_S,
    brokers: Brokers = None,
    data: Data = None,
    config: Config = None,
) -> None:
    """Send a model to the running scorers. It watches its asset from the next reading."""
    from stream_ad.live.requests import command_secret

    settings = load_settings(config, kafka={"brokers": brokers}, standalone={"data": data})
    command_secret(settings)
    answers.check_reason(reason)

    from stream_ad.live.models import deploy  # only now: they take seconds
    from stream_ad.monitoring.models.deployments import plan_deployments
    from stream_ad.monitoring.models.model_file import ModelFile

    with answers.refusing_bad_fields():
        deployments = plan_deployments(
            ModelFile.read(model),
            settings,
            assets=asset or (),
            source=from_asset,
            frozen=frozen,
            user=answers.named(user),
            reason=reason,
        )
    for deployment in deployments:
        for warning in deployment.warnings:
            answers.warn(warning)
    with answers.reaching_scorers(settings) as broker:
        outcomes = deploy(broker, deployments, settings, wait)
    answers.tell(outcomes, wait)


@command.command("rollback")
def roll_back_model(
    asset: AssetName,
    reason: Reason,
    user: User = None,
    wait: Wait = WAIT_S,
    brokers: Brokers = None,
    data: Data = None,
    config: Config = None,
) -> None:
    """Return an asset to the model that watched it before the latest deployment."""
    from stream_ad.live.requests import ask, command_secret

    settings = load_settings(config, kafka={"brokers": brokers}, standalone={"data": data})
    secret = command_secret(settings)
    rollback = answers.new_command(asset, "rollback", user, reason)
    with answers.reaching_scorers(settings) as broker:
        outcome = ask(broker, rollback, secret, wait)
    answers.tell([outcome], wait)


@command.command("export")
def export_model(
    asset: AssetName,
    out: Annotated[Path, typer.Option(metavar="MODEL", help="The model file to write.")],
    user: User = None,
    wait: Wait = WAIT_S,
    brokers: Brokers = None,
    data: Data = None,
    config: Config = None,
) -> None:
    """Write the model that watches an asset now to a file. Give it the scorers' configuration."""
    from stream_ad.live.requests import command_secret

    settings = load_settings(config, kafka={"brokers": brokers}, standalone={"data": data})
    secret = command_secret(settings)
    export = answers.new_command(asset, "export", user, f"to {out.name}")

    from stream_ad.live.models import request_export, saved_model  # only now: they take seconds
    from stream_ad.monitoring.models.model_file import ModelFile, refuse_to_replace

    refuse_to_replace(out)
    with answers.reaching_scorers(settings) as broker:
        outcome = request_export(broker, export, secret, wait)
        answers.tell([outcome], wait)
        if not outcome.manifests:
            raise StreamAdError(f"the scorer did not save {asset!r} in {wait:g} s; try again with a longer --wait")
        (manifest,) = outcome.manifests.values()
        model = saved_model(broker, manifest, asset, settings, answers.warn)
    ModelFile({asset: model}).write(out)
    typer.echo(f"Model {model.id}: {out}")
