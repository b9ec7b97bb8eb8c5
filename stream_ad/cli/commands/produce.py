"""`stream-ad produce`, which runs a producer, or lists the producers and their settings."""

import inspect
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING, Annotated

import typer

from stream_ad.cli.connections import open_log
from stream_ad.cli.loading import load_settings
from stream_ad.cli.options import Brokers, Config, Data, Timezone
from stream_ad.cli.running import until_stopped
from stream_ad.errors import StreamAdError

if TYPE_CHECKING:
    from stream_ad.broker.interface import Message


def command(
    name: Annotated[str | None, typer.Argument(metavar="NAME", help="An installed producer, or FILE.py.")] = None,
    pairs: Annotated[list[str] | None, typer.Argument(metavar="[KEY=VALUE]...", help="Its settings.")] = None,
    show: Annotated[bool, typer.Option("--list", help="List the producers, or the settings of NAME.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print the messages instead of sending them.")] = False,
    brokers: Brokers = None,
    data: Data = None,
    timezone: Timezone = None,
    config: Config = None,
) -> None:
    """Send readings to Kafka from MQTT, OPC UA, other Kafka topics, the simulator or a producer of your own."""
    from producers import catalogue
    from producers.runtime.delivery import deliver_with_retries
    from producers.runtime.runner import ProducerRunner
    from stream_ad.wording import counted

    if show:
        return _list_settings(name) if name else _list_producers()
    if name is None:
        raise StreamAdError("name a producer; `stream-ad produce --list` shows them")
    settings = load_settings(
        config, kafka={"brokers": brokers}, standalone={"data": data}, recording={"timezone": timezone}
    )
    table, kind = catalogue.find(name)
    producer = catalogue.configure(table, kind, settings, pairs or ())
    with until_stopped() as stop, ExitStack() as connections:
        if dry_run:
            runner = ProducerRunner(producer.for_dry_run(), _print_messages, settings, confirm=False)
        else:
            broker = connections.enter_context(open_log(settings))
            runner = ProducerRunner(producer, deliver_with_retries(broker, stop), settings)
        runner.run(stop)
    typer.echo(f"{'Printed' if dry_run else 'Sent'} {counted(runner.rows_sent, 'row')}.", err=True)
    return None


def _print_messages(messages: Sequence["Message"]) -> None:
    sys.stdout.buffer.writelines((message.value or b"") + b"\n" for message in messages)
    sys.stdout.buffer.flush()


def _list_producers() -> None:
    from producers import catalogue

    for name in catalogue.installed():
        try:
            _, kind = catalogue.find(name)
            summary = inspect.cleandoc(kind.__doc__ or "").partition("\n")[0]
        except Exception as error:  # one broken plug-in must not hide the others
            summary = f"Unavailable: {error}"
        typer.echo(f"{name:<12} {summary}")


def _list_settings(name: str) -> None:
    from pydantic_core import to_json

    from producers import catalogue

    _, kind = catalogue.find(name)
    required_first = sorted(kind.model_fields.items(), key=lambda entry: not entry[1].is_required())
    for key, field in required_first:
        default = field.get_default(call_default_factory=True)
        if field.is_required():
            key += " (required)"
        elif isinstance(default, str | float | int | tuple | list):
            key += f" = {to_json(default, fallback=str).decode()}"
        typer.echo(key + (f"\n    {field.description}" if field.description else ""))
