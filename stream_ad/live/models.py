"""Sends models to the scorers, and takes a live one out of a snapshot."""

from collections.abc import Callable, Sequence

from pydantic import SecretStr

from stream_ad.alarms.commands import Command
from stream_ad.broker import Broker, BrokerError
from stream_ad.broker.sending import command_messages, deployment_messages
from stream_ad.live.requests import CommandOutcome, CommandWatch, command_secret
from stream_ad.live.snapshots import snapshot_with
from stream_ad.messages.snapshots import Manifest
from stream_ad.monitoring.models.deployments import Deployment
from stream_ad.monitoring.models.model_file import AssetModel
from stream_ad.monitoring.monitor import Monitor
from stream_ad.settings import Settings


def deploy(
    broker: Broker, deployments: Sequence[Deployment], settings: Settings, wait_s: float
) -> list[CommandOutcome]:
    """Send the models one after another, and wait for the answer to each."""
    secret = command_secret(settings)
    watch = CommandWatch(broker, [deployment.command for deployment in deployments])
    for sent, deployment in enumerate(deployments):
        try:
            for message in deployment_messages(deployment.command, deployment.model_bytes, secret, settings.limits):
                broker.send([message])
        except BrokerError as error:
            raise BrokerError(
                f"{error}. {sent} of {len(deployments)} models were sent whole; "
                "an asset whose model is incomplete keeps the one that it has"
            ) from error
    watch.wait(lambda outcome: outcome.answered, wait_s)
    return list(watch.outcomes.values())


def request_export(broker: Broker, command: Command, secret: SecretStr, wait_s: float) -> CommandOutcome:
    """Send an `export`, and wait for its refusal, or for the manifest of the snapshot that it brings about."""
    watch = CommandWatch(broker, [command])
    broker.send(command_messages([command], secret))
    watch.wait(lambda outcome: outcome.answered and (bool(outcome.manifests) or not outcome.applied), wait_s)
    return watch.outcomes[command.id]


def saved_model(
    broker: Broker, manifest: Manifest, asset: str, settings: Settings, warn: Callable[[str], None]
) -> AssetModel:
    """The asset's model, as this snapshot of its partition has it. `settings` should be the scorers' own."""
    return model_in(snapshot_with(broker, manifest, asset), asset, settings, warn)


def model_in(snapshot: bytes, asset: str, settings: Settings, warn: Callable[[str], None]) -> AssetModel:
    """The model of one of a snapshot's assets."""
    monitor = Monitor(settings)
    if any(note.startswith(f"{asset}: ") for note in monitor.restore(snapshot)):
        warn(f"the model of {asset} was learnt with other settings than these; is --config the scorers' own?")
    return monitor.export_model(asset)
