"""`stream-ad demo`, which takes its port and then starts `stream_ad.cli.embedded`."""

import secrets
from typing import Annotated

import typer

from stream_ad.cli.loading import load_settings


def command(
    port: Annotated[int | None, typer.Option(metavar="N", help="The console's port; 8050 if unset.")] = None,
) -> None:
    """Watch a simulated plant in the operator's console, with no server to install."""
    from producers.simulator.descriptions import SENSORS
    from stream_ad.console.server import listen

    settings = load_settings(
        device="cpu",
        console={"port": port},
        monitor={"sensors": SENSORS},
        scorer={"command_secret": secrets.token_hex()},
        writer={"sensor_interval_s": 0},
    )
    with listen(settings.console) as listener:
        typer.echo("Starting a simulated plant. Its first fault comes within a minute; Ctrl-C ends it.", err=True)
        from stream_ad.cli.embedded import run_demo  # brings torch, which takes seconds

        run_demo(listener, settings)
