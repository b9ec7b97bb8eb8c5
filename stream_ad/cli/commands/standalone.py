"""`stream-ad standalone`: everything in one process, on a data folder and no servers."""

from typing import Annotated

import typer

from stream_ad.cli.loading import load_settings
from stream_ad.cli.options import Config, Data, Host, MetricsPort, Warmup
from stream_ad.cli.running import until_stopped
from stream_ad.errors import StreamAdError


def command(
    data: Data = None,
    warmup: Warmup = None,
    host: Host = None,
    port: Annotated[int | None, typer.Option(metavar="N", help="The console's port; 8050 if unset.")] = None,
    metrics_port: MetricsPort = None,
    config: Config = None,
) -> None:
    """Run the configured producers, the scorer, the notifier and the console on one folder, with no servers."""
    settings = load_settings(
        config,
        standalone={"data": data},
        monitor={"warmup": warmup},
        console={"host": host, "port": port},
        metrics={"port": metrics_port},
    )
    folder = settings.standalone.data
    if folder is None:
        raise StreamAdError("name the folder that is to keep the models and the history: --data FOLDER")

    from stream_ad.cli.standalone.producing import configured_producers
    from stream_ad.cli.standalone.services import open_standalone
    from stream_ad.console.server import address, listen

    has_producers = bool(configured_producers(settings))  # a bad setting is refused before the folder is made
    with (
        open_standalone(folder, settings) as standalone,
        listen(settings.console) as listener,
        until_stopped() as stop,
    ):
        if not has_producers:
            typer.echo("No producer is configured. `produce` and `replay` can send readings, with --data.", err=True)
        typer.echo(f"The console is at {address(listener, settings.console)}")
        standalone.run(listener, stop)
