"""The configured producers, as services beside the scorer."""

import logging
import threading

from producers import catalogue
from producers.runtime.delivery import deliver_with_retries
from producers.runtime.runner import ProducerRunner
from stream_ad.broker import Broker
from stream_ad.broker.embedded import LogUnusable
from stream_ad.errors import StreamAdError
from stream_ad.producer import Producer
from stream_ad.retrying import Backoff, keep_running
from stream_ad.settings import Settings

log = logging.getLogger(__name__)

_FIRST_PAUSE_S = 2
_LONGEST_PAUSE_S = 60


def configured_producers(settings: Settings) -> dict[str, Producer]:
    """By the names of their tables. One that cannot be found, or has a bad setting, is refused here."""
    names = settings.producers if settings.standalone.producers is None else settings.standalone.producers
    producers = {}
    for name in names:
        try:
            table, kind = catalogue.find(name)
        except StreamAdError as error:
            raise StreamAdError(f"{error}. standalone.producers lists those to run, each as NAME or FILE.py") from error
        if table in producers:
            raise StreamAdError(f"standalone.producers has two that would share the table producers.{table}")
        producers[table] = catalogue.configure(table, kind, settings, ())
    return producers


class _ProducerFailed(Exception):
    """A producer has ended with an error, which is this one's cause."""


class ProducerService:
    """Runs a producer, and starts it again if it fails.

    The other services go on meanwhile, since it is they that tell somebody that the readings have stopped.
    """

    def __init__(self, name: str, producer: Producer, broker: Broker, settings: Settings) -> None:
        self.ready = False
        self._name = name
        self._producer = producer
        self._broker = broker
        self._settings = settings
        self._backoff = Backoff(_FIRST_PAUSE_S, _LONGEST_PAUSE_S)

    def run(self, stop: threading.Event) -> None:
        keep_running(
            lambda: self._produce(stop), on=_ProducerFailed, backoff=self._backoff, stop=stop, report=self._report
        )
        if not stop.is_set():
            log.info("the producer %s has ended", self._name)
            stop.wait()

    def _produce(self, stop: threading.Event) -> None:
        runner = ProducerRunner(self._producer, deliver_with_retries(self._broker, stop), self._settings)
        self.ready = True
        try:
            runner.run(stop)
        except LogUnusable:
            raise
        except (Exception, SystemExit) as error:  # a plug-in may raise anything
            self.ready = False
            if runner.rows_sent:
                self._backoff.reset()
            raise _ProducerFailed from error

    def _report(self, failure: _ProducerFailed) -> None:
        cause = failure.__cause__
        traceback = None if isinstance(cause, StreamAdError) else cause
        log.error("the producer %s failed, and will be started again: %s", self._name, cause, exc_info=traceback)
