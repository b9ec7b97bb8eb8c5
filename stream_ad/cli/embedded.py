"""The demo: a simulated plant, and the real scorer, writer and console around it, in one process."""

import logging
import socket
import threading
import time
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

import typer

from consumers.running import Service, run_together
from consumers.scorer import Scorer
from consumers.writer import Writer
from producers.simulator import Plant
from producers.simulator.press import Press
from stream_ad.broker import Broker, Topic
from stream_ad.broker.memory import MemoryBroker
from stream_ad.broker.sending import reading_messages
from stream_ad.cli.running import until_stopped
from stream_ad.console.server import address, serving
from stream_ad.messages import alarms
from stream_ad.readings import Readings
from stream_ad.settings import Settings
from stream_ad.storage.sqlite import SqliteStore

ASSETS = 7
WATCHED_ROWS = 300  # past rows that follow the warm-up, so that the trends have something to show
CALM_ROWS = 12  # live rows before the first fault
PRESS_CALM_ROWS = 40  # and before the press's
POLL_S = 0.25


def run_demo(listener: socket.socket, settings: Settings) -> None:
    """Run the demo, with its console on `listener`, until the process is told to stop."""
    with (
        until_stopped() as stop,
        TemporaryDirectory(prefix="stream-ad-demo-") as folder,
        closing(SqliteStore(Path(folder, "demo.sqlite"))) as store,
        MemoryBroker() as broker,
        serving(listener, broker, store, settings),
    ):
        logging.getLogger("consumers").setLevel(logging.WARNING)
        services: dict[str, Service] = {
            "plant": _DemoPlant(broker, settings),
            "scorer": Scorer(broker, settings),
            "writer": Writer(broker, store, settings),
            "printer": _AlarmPrinter(broker),
        }
        typer.echo(f"The console is at {address(listener, settings.console)}")
        run_together(services, stop)


class _DemoPlant:
    """Sends a past to warm up on, then a row a second. One more asset is new, and shows a warm-up in progress."""

    ready = True

    def __init__(self, broker: Broker, settings: Settings) -> None:
        self._broker = broker
        self._limits = settings.limits
        self._past_rows = settings.monitor.warmup_rows(period_ms=1000) + WATCHED_ROWS

    def run(self, stop: threading.Event) -> None:
        start_ms = (int(time.time()) - self._past_rows) * 1000
        plant = Plant(size=ASSETS, healthy_rows=self._past_rows + CALM_ROWS, start_ms=start_ms)
        press = Press(healthy_rows=self._past_rows + PRESS_CALM_ROWS, start_ms=start_ms)
        with_newcomer = replace(plant, size=ASSETS + 1, healthy_rows=None)
        newcomer_first_row = self._past_rows - WATCHED_ROWS
        sent_rows = 0
        while not stop.wait(_until_next_second_s() if sent_rows else 0):
            due_rows = int(time.time()) - start_ms // 1000 + 1
            if due_rows <= sent_rows:
                continue
            established = [plant.readings(sent_rows, due_rows), press.readings(sent_rows, due_rows)]
            newcomer = _last_asset_readings(with_newcomer, max(sent_rows, newcomer_first_row), due_rows)
            self._broker.send(reading_messages(Readings.join([*established, newcomer]), self._limits))
            sent_rows = due_rows


def _until_next_second_s() -> float:
    return 1 - time.time() % 1


def _last_asset_readings(plant: Plant, start_row: int, stop_row: int) -> Readings:
    times_ms = plant.times_ms(start_row, stop_row)
    values = plant.values(start_row, stop_row)[-1]
    return Readings.of_asset(plant.assets[-1], plant.sensors[-1], times_ms, values)


class _AlarmPrinter:
    """Prints a line in the terminal for each alarm that is raised, unless it calls nobody."""

    ready = True

    def __init__(self, broker: Broker) -> None:
        self._broker = broker

    def run(self, stop: threading.Event) -> None:
        with self._broker.read(self._broker.starts(Topic.alarms)) as reader:
            while not stop.is_set():
                for record in chain.from_iterable(reader.poll(POLL_S).values()):
                    transition = alarms.decode(record.value)
                    if transition.event == "raised" and transition.announced:
                        alarm = transition.alarm
                        moment = datetime.fromtimestamp(transition.time_ms / 1000, UTC)
                        typer.echo(f"{moment:%H:%M:%S} UTC  ALARM  {alarm.asset}: {alarm.explanation.message}")
