"""What `model` and `settings` share: their flags, the way to the scorers, and the telling of their answers."""

import getpass
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any

import typer
from pydantic import ValidationError

from stream_ad.alarms.commands import Action, Command
from stream_ad.cli.connections import open_log
from stream_ad.clock import now_ms
from stream_ad.errors import StreamAdError
from stream_ad.settings import Settings, describe_validation_error

if TYPE_CHECKING:
    from stream_ad.broker import Broker
    from stream_ad.live.requests import CommandOutcome

WAIT_S = 90.0
_SILENT_TICKS = 10  # without a heartbeat, after which no scorer seems to run

Reason = Annotated[str, typer.Option(metavar="TEXT", help="Why, for the journal.")]
User = Annotated[str | None, typer.Option(metavar="NAME", help="Who, for the journal; your login name if unset.")]
Wait = Annotated[float, typer.Option(min=1, max=86_400, metavar="SECONDS", help="How long to wait for the scorers.")]


def new_command(asset: str, action: Action, user: str | None, reason: str, **details: Any) -> Command:
    """A command that is issued now."""
    check_reason(reason)
    with refusing_bad_fields():
        return Command(asset=asset, action=action, issued_ms=now_ms(), user=named(user), reason=reason, **details)


def check_reason(reason: str) -> None:
    if not reason.strip():
        raise StreamAdError("say why with --reason, for the journal")


def named(user: str | None) -> str:
    """The name that was given, or else the login name."""
    try:
        return user or getpass.getuser()
    except (KeyError, OSError) as error:  # as in a container whose user has a number only
        raise StreamAdError("this login has no name; say who you are with --user") from error


@contextmanager
def refusing_bad_fields() -> Iterator[None]:
    """Around the making of a command, so that such as a reason that is too long is told in one line."""
    try:
        yield
    except ValidationError as error:
        raise StreamAdError(describe_validation_error(error)) from error


@contextmanager
def reaching_scorers(settings: Settings) -> Iterator["Broker"]:
    """A connection for sending commands. It warns if no scorer is there to take them."""
    from stream_ad.broker import Topic
    from stream_ad.broker.topics import SCORING_TOPICS

    with open_log(settings, create=False) as broker:
        try:
            broker.require(*SCORING_TOPICS)
        except StreamAdError as error:
            raise StreamAdError(f"{error} If no scorer has ever run there, start `stream-ad run` first") from error
        lately_ms = now_ms() - int(_SILENT_TICKS * settings.scorer.tick_s * 1000)
        if broker.starts(Topic.heartbeats, lately_ms) == broker.ends(Topic.heartbeats):
            warn("no scorer has been heard from lately")
        yield broker


def tell(outcomes: Sequence["CommandOutcome"], wait_s: float) -> None:
    """Print each asset's answer, and end with an error unless every command was applied."""
    for outcome in outcomes:
        tell_answers(outcome)
        if not outcome.answered:
            typer.echo(f"{outcome.command.asset}: {no_answer(wait_s)}", err=True)
    if not all(outcome.applied for outcome in outcomes):
        raise typer.Exit(1)


def tell_answers(outcome: "CommandOutcome") -> None:
    """Print the journal's notes and the dead letter's reason. Refusals go to standard error."""
    for asset, entry in sorted(outcome.entries.items()):
        if entry.event == "applied":
            typer.echo(printable(f"{asset}: {entry.note or 'applied'}"))
        else:
            typer.echo(printable(f"{asset}: refused: {entry.note}"), err=True)
    if letter := outcome.letter:
        typer.echo(printable(f"{outcome.command.asset}: refused: {letter.reason} (dead letter {letter.id})"), err=True)


def no_answer(wait_s: float) -> str:
    return f"no scorer answered in {wait_s:g} s. The command stays in the log, and is carried out when one gets to it"


def warn(warning: str) -> None:
    typer.echo(printable(f"warning: {warning}"), err=True)


def printable(text: str) -> str:
    """The text with its control characters escaped, since whoever can send readings must not control the terminal."""
    return "".join(character if character.isprintable() else repr(character)[1:-1] for character in text)
