"""`stream-ad demo`, which takes its port and then starts `stream_ad.cli.demo`."""

from pathlib import Path
from typing import Annotated

import typer

from stream_ad.cli.loading import load_settings
from stream_ad.cli.options import Config


def command(
    port: Annotated[int | None, typer.Option(metavar="N", help="The console's port; 8050 if unset.")] = None,
    data: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", resolve_path=True, help="Keep the demo's data here, and go on from them."),
    ] = None,
    config: Config = None,
) -> None:
    """Watch a simulated plant in the operator's console, with no server to install."""
    from stream_ad.cli.demo.configuration import demo_settings
    from stream_ad.console.server import listen

    settings = demo_settings(load_settings(config, console={"port": port}))
    with listen(settings.console) as listener:
        typer.echo("Starting a simulated plant. Its first fault comes within a minute; Ctrl-C ends it.", err=True)
        if settings.notifier.is_set:
            typer.echo("Its alarms go to everybody whom [notifier] names.", err=True)
        from stream_ad.cli.demo.running import run_demo  # brings torch, which takes seconds

        run_demo(listener, settings, data)
