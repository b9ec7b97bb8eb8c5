"""`stream-ad console`, which serves the console, and `stream-ad console user`, which makes a login for it."""

import json
import logging
from contextlib import closing
from typing import Annotated

import typer

from stream_ad.cli.connections import open_log, open_store
from stream_ad.cli.loading import load_settings
from stream_ad.cli.options import Brokers, Config, Host, InfluxUrl
from stream_ad.cli.running import until_stopped
from stream_ad.console.passwords import SHORTEST_PASSWORD, hash_password
from stream_ad.errors import StreamAdError
from stream_ad.settings.console import Role

log = logging.getLogger(__name__)

command = typer.Typer()


@command.callback(invoke_without_command=True)
def serve(
    context: typer.Context,
    brokers: Brokers = None,
    influx_url: InfluxUrl = None,
    host: Host = None,
    port: Annotated[int | None, typer.Option(metavar="N", help="8050 if unset.")] = None,
    config: Config = None,
) -> None:
    """Serve the operator's console from Kafka and InfluxDB."""
    if context.invoked_subcommand:
        return
    from stream_ad.console.server import address, listen, serving

    settings = load_settings(
        config, kafka={"brokers": brokers}, influx={"url": influx_url}, console={"host": host, "port": port}
    )
    with (
        listen(settings.console) as listener,
        open_log(settings) as broker,
        closing(open_store(settings)) as store,
        until_stopped() as stop,
        serving(listener, broker, store, settings) as state,
    ):
        typer.echo(f"The console is at {address(listener, settings.console)}")
        if state.cannot_act:
            log.warning("%s", state.cannot_act)
        stop.wait()


@command.command()
def user(
    name: str,
    role: Annotated[
        Role, typer.Option(help="An operator can act on alarms. An engineer can also change models and settings.")
    ] = "viewer",
) -> None:
    """Ask for a password, and print the user's table for the configuration file."""
    password = typer.prompt("Password", hide_input=True, confirmation_prompt=True, err=True)
    if len(password) < SHORTEST_PASSWORD:
        raise StreamAdError(f"a password needs {SHORTEST_PASSWORD} characters or more")
    table = f"[console.users.{json.dumps(name, ensure_ascii=False)}]"
    typer.echo(f'\n{table}\nrole = "{role}"\npassword_hash = "{hash_password(password)}"')
