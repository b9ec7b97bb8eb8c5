"""Sends models to the scorers, and takes a live one out of a snapshot."""

import time
from collections.abc import Callable, Iterator, Sequence

from pydantic import SecretStr

from stream_ad.alarms.commands import Command
from stream_ad.broker import Broker, BrokerError, Partition, Topic
from stream_ad.broker.sending import command_messages, deployment_messages
from stream_ad.errors import StreamAdError
from stream_ad.live.requests import CommandOutcome, CommandWatch, command_secret
from stream_ad.live.topics import read_to_end
from stream_ad.messages.snapshots import Manifest, join_pieces, piece_keys
from stream_ad.monitoring.models.deployments import Deployment
from stream_ad.monitoring.models.model_file import AssetModel
from stream_ad.monitoring.monitor import Monitor
from stream_ad.settings import Settings

_SNAPSHOT_S = 120  # to read one partition's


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
    state = Partition(Topic.state, broker.partition_of(asset.encode()))
    for assets, snapshot in _parts(broker, state, manifest):
        if asset in assets:
            monitor = Monitor(settings)
            if any(note.startswith(f"{asset}: ") for note in monitor.restore(snapshot)):
                warn(f"the model of {asset} was learnt with other settings than these; is --config the scorers' own?")
            return monitor.export_model(asset)
    raise StreamAdError(f"the snapshot no longer has {asset!r}; export it again")


def _parts(broker: Broker, state: Partition, manifest: Manifest) -> Iterator[tuple[list[str], bytes]]:
    """The assets and the bytes of each part of a snapshot, one at a time. Their pieces lie in order in the topic."""
    part_of_key = {
        key: part for index, part in enumerate(manifest.parts) for key in piece_keys(manifest.generation, index, part)
    }
    start = max(manifest.state_offset, broker.starts(Topic.state)[state])
    pieces: list[bytes] = []
    for _, record in read_to_end(broker, {state: start}, time.monotonic() + _SNAPSHOT_S):
        if record.key in part_of_key and record.value is not None:
            part = part_of_key[record.key]
            pieces.append(record.value)
            if len(pieces) == part.pieces:
                yield join_pieces(part, pieces)
                pieces = []
