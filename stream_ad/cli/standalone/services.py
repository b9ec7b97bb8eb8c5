"""Assembles the single-machine mode: producers, scorer, writer, notifiers and console, on one data folder."""

import logging
import socket
import threading
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from consumers.notifier import notifiers
from consumers.running import Service, run_together
from consumers.scorer import Scorer
from consumers.writer import Writer
from stream_ad.broker.embedded import EmbeddedBroker
from stream_ad.cli.probes import serving_probes
from stream_ad.cli.standalone.folder import DataFolder
from stream_ad.cli.standalone.producing import ProducerService, configured_producers
from stream_ad.cli.standalone.trimming import LogTrimmer
from stream_ad.console.server import serving
from stream_ad.settings import Settings
from stream_ad.storage.sqlite import SqliteStore

log = logging.getLogger(__name__)


@dataclass
class Standalone:
    """A data folder that this process has claimed, with its log and store open. Nothing runs until `run`."""

    broker: EmbeddedBroker
    store: SqliteStore
    settings: Settings  # with the folder's path and command secret

    def run(self, listener: socket.socket, stop: threading.Event, extra: Mapping[str, Service] | None = None) -> None:
        """Run the services and any `extra` ones, with the console on `listener`, until `stop` is set or one fails."""
        broker = self.broker
        settings = self.settings
        scorer = Scorer(broker, settings)
        services: dict[str, Service] = {"scorer": scorer, "writer": Writer(broker, self.store, settings)}
        services |= notifiers(broker, settings)
        for name, producer in configured_producers(settings).items():
            services[f"producer {name}"] = ProducerService(name, producer, broker, settings)
            scorer.await_producers()
        services |= extra or {}
        with serving(listener, broker, self.store, settings), serving_probes(services, scorer, settings.metrics):
            log.info("running %s on %s", ", ".join(sorted(services)), settings.standalone.data)
            run_together(services | {"trimmer": LogTrimmer(broker)}, stop)


@contextmanager
def open_standalone(path: Path, settings: Settings) -> Iterator[Standalone]:
    """Claim a data folder and open it. The folder, its files and its command secret are made if absent."""
    folder = DataFolder(path)
    with folder.claimed(), folder.open_log(settings) as broker, closing(folder.open_store(settings)) as store:
        if settings.scorer.command_secret is None:
            folder.make_secret()
        yield Standalone(broker, store, folder.named_in(settings))
