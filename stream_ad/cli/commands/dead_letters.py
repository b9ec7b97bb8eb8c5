"""`stream-ad dead-letters`: list the messages that scorers refused, or send them again."""

import json
import time
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated

import typer

from stream_ad.cli.answers import printable
from stream_ad.cli.connections import open_log
from stream_ad.cli.loading import load_settings
from stream_ad.cli.options import Brokers, Config, Data
from stream_ad.errors import StreamAdError

if TYPE_CHECKING:
    from stream_ad.messages.dead_letters import DeadLetter

command = typer.Typer(no_args_is_help=True, help="List the messages that scorers refused, and send them again.")

Ids = Annotated[list[str] | None, typer.Argument(metavar="[ID]...", help="PARTITION:OFFSET, as `list` shows it.")]
Rule = Annotated[str | None, typer.Option(metavar="NAME", help="Only those refused by this rule.")]
Asset = Annotated[str | None, typer.Option(metavar="NAME", help="Only those of this asset.")]
Hours = Annotated[float | None, typer.Option(min=0, max=1e6, metavar="N", help="Only those of the last N hours.")]

_SHOWN_BYTES = 100


@command.command("list")
def list_letters(
    ids: Ids = None,
    rule: Rule = None,
    asset: Asset = None,
    hours: Hours = None,
    as_json: Annotated[bool, typer.Option("--json", help="A JSON object a line, with the whole message.")] = False,
    brokers: Brokers = None,
    data: Data = None,
    config: Config = None,
) -> None:
    """Show each dead letter's ID, time, rule and reason, and the start of its message."""
    from consumers.dead_letters import LetterSelection, find
    from stream_ad.broker import Topic

    selection = LetterSelection(ids=ids or (), rule=rule, asset=asset, since_ms=_since_ms(hours))
    count = 0
    with open_log(load_settings(config, kafka={"brokers": brokers}, standalone={"data": data}), create=False) as broker:
        broker.require(Topic.dead_letters)
        for letter in find(broker, selection):
            count += 1
            typer.echo(_json_line(letter) if as_json else _text_lines(letter))
    typer.echo(f"{count} dead letter{'s' * (count != 1)}", err=True)


@command.command("resend")
def resend_letters(
    ids: Ids = None,
    rule: Rule = None,
    asset: Asset = None,
    hours: Hours = None,
    everything: Annotated[bool, typer.Option("--all", help="Every dead letter.")] = False,
    brokers: Brokers = None,
    data: Data = None,
    config: Config = None,
) -> None:
    """Append dead letters to the readings again, as after raising a limit. The letters themselves stay."""
    from consumers.dead_letters import LetterSelection, resend
    from stream_ad.broker import Topic

    if not (ids or rule or asset or hours or everything):
        raise StreamAdError("say which dead letters to send again: IDs, --rule, --asset, --hours or --all")
    selection = LetterSelection(ids=ids or (), rule=rule, asset=asset, since_ms=_since_ms(hours))
    with open_log(load_settings(config, kafka={"brokers": brokers}, standalone={"data": data}), create=False) as broker:
        broker.require(Topic.dead_letters)
        outcomes = resend(broker, selection)
    if not outcomes:
        raise StreamAdError("no dead letter matches; `stream-ad dead-letters list` shows them")
    for outcome, count in sorted(outcomes.items()):
        typer.echo(f"{count} {outcome}")


def _json_line(letter: "DeadLetter") -> str:
    fields = letter.model_dump(exclude={"key", "value"})
    message = (letter.value or b"").decode(errors="backslashreplace")
    return json.dumps({"id": letter.id, **fields, "message": message})


def _text_lines(letter: "DeadLetter") -> str:
    when = f"{datetime.fromtimestamp(letter.time_ms / 1000, UTC):%Y-%m-%dT%H:%M:%SZ}"
    value = letter.value or b""
    excerpt = value[:_SHOWN_BYTES].decode(errors="replace")
    if len(value) > _SHOWN_BYTES:
        excerpt += "..."
    return f"{letter.id}  {when}  {letter.rule}: {printable(letter.reason)}\n    {printable(excerpt)}"


def _since_ms(hours: float | None) -> int:
    return 0 if hours is None else int((time.time() - hours * 3600) * 1000)
