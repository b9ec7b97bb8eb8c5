"""Runs the demo: the single-machine mode, with the simulated site as its producer."""

import logging
import socket
from contextlib import nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory

import typer

from producers.simulator.fans import Fans
from stream_ad.broker import Topic
from stream_ad.cli.demo import note
from stream_ad.cli.demo.live_plant import LivePlant
from stream_ad.cli.demo.past import write_past
from stream_ad.cli.demo.printer import AlarmPrinter
from stream_ad.cli.running import until_stopped
from stream_ad.cli.standalone.services import open_standalone
from stream_ad.console.server import address
from stream_ad.settings import Settings


def run_demo(listener: socket.socket, settings: Settings, kept_in: Path | None) -> None:
    """Run the demo until the process is told to stop. Without a folder to keep them in, its data are then deleted."""
    with (
        until_stopped() as stop,
        nullcontext(kept_in) if kept_in else TemporaryDirectory(prefix="stream-ad-demo-") as folder,
        open_standalone(Path(folder), settings) as site,
    ):
        for package in ("consumers", "stream_ad"):
            logging.getLogger(package).setLevel(logging.WARNING)
        is_used = any(site.broker.ends(Topic.readings).values())
        began_ms = note.began_ms(Path(folder), is_used=is_used)
        if not is_used and (secret := site.settings.scorer.command_secret):
            write_past(site.broker, Fans.up_to(began_ms), site.settings, secret)
        plant = LivePlant(site.broker, site.settings, began_ms, site.store.latest_scores())
        typer.echo(f"The console is at {address(listener, settings.console)}")
        site.run(listener, stop, {"plant": plant, "printer": AlarmPrinter(site.broker)})
