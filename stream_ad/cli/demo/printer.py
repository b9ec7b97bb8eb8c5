"""The demo's alarms in the terminal."""

import threading
from datetime import UTC, datetime
from itertools import chain

import typer

from stream_ad.broker import Broker, Topic
from stream_ad.clock import now_ms
from stream_ad.messages import alarms

POLL_S = 0.25


class AlarmPrinter:
    """Prints a line for each alarm that is raised from now on, unless it calls nobody."""

    ready = True

    def __init__(self, broker: Broker) -> None:
        self._broker = broker
        self._since_ms = now_ms()

    def run(self, stop: threading.Event) -> None:
        with self._broker.read(self._broker.ends(Topic.alarms)) as reader:
            while not stop.is_set():
                for record in chain.from_iterable(reader.poll(POLL_S).values()):
                    transition = alarms.decode(record.value)
                    if transition.event == "raised" and transition.announced and transition.time_ms >= self._since_ms:
                        alarm = transition.alarm
                        moment = datetime.fromtimestamp(transition.time_ms / 1000, UTC)
                        typer.echo(f"{moment:%H:%M:%S} UTC  ALARM  {alarm.asset}: {alarm.explanation.message}")
