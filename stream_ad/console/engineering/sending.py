"""Signs an engineer's commands and appends them to the log. They are pending until a scorer answers, as actions are."""

from typing import Any, NamedTuple

from pydantic import SecretStr

from stream_ad.alarms.commands import Action, Command
from stream_ad.broker.sending import command_messages, deployment_messages
from stream_ad.clock import now_ms
from stream_ad.console.live.commands import EngineersOrder, SentAction
from stream_ad.console.state import CONSOLE_HAS_NO_SECRET, ConsoleState
from stream_ad.errors import StreamAdError
from stream_ad.monitoring.models.deployments import plan_deployments
from stream_ad.monitoring.models.model_file import AssetModel, ModelFile
from stream_ad.settings import Settings


class Signer(NamedTuple):
    """Who sends a command, and why."""

    user: str
    reason: str


def new_command(asset: str, action: Action, signer: Signer, settings: dict[str, Any] | None = None) -> Command:
    return Command(asset=asset, action=action, issued_ms=now_ms(), settings=settings, **signer._asdict())


def send_command(console: ConsoleState, command: Command) -> SentAction:
    messages = command_messages([command], _secret(console))
    return console.commands.follow(_ticket(command), [command], lambda: console.broker.send(messages))


def send_model(console: ConsoleState, model: AssetModel, signer: Signer) -> SentAction:
    """Deploy a model with just the settings that it was tried with, which is why no configuration is laid over them."""
    secret, limits = _secret(console), console.settings.limits
    file = ModelFile({model.card.asset: model})
    [deployment] = plan_deployments(file, Settings(limits=limits), user=signer.user, reason=signer.reason)

    def send() -> None:
        for message in deployment_messages(deployment.command, deployment.model_bytes, secret, limits):
            console.broker.send([message])

    return console.commands.follow(_ticket(deployment.command), [deployment.command], send)


def _ticket(command: Command) -> SentAction:
    order = EngineersOrder(asset=command.asset, action=command.action, user=command.user, reason=command.reason)
    return SentAction(order=order)


def _secret(console: ConsoleState) -> SecretStr:
    if console.settings.scorer.command_secret is None:
        raise StreamAdError(CONSOLE_HAS_NO_SECRET)
    return console.settings.scorer.command_secret
