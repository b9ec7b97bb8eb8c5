"""Runs services side by side until they are told to stop or one of them fails."""

import gc
import logging
import threading
import time
from collections.abc import Mapping
from typing import Protocol

from stream_ad.broker import BrokerError
from stream_ad.errors import StreamAdError
from stream_ad.retrying import Backoff, RepeatFilter, keep_running

log = logging.getLogger(__name__)

_YOUNG_OBJECTS = 200_000  # more than a poll makes, since looking for cycles among those costs as much as making them
_RETRY_S = 1
_STOP_S = 25  # within the 30 s that supervisors commonly allow


class Service(Protocol):
    """The scorer, the writer or the notifier."""

    @property
    def ready(self) -> bool: ...

    def run(self, stop: threading.Event) -> None:
        """Work until `stop` is set, waiting out outages. After a `BrokerError` it is called again."""


def _outlasting_outages(service: Service, stop: threading.Event) -> None:
    """Run a service, and run it again whenever the broker fails it."""
    repeats = RepeatFilter()

    def report(error: BrokerError) -> None:
        if repeats.is_new(error):
            log.warning("%s; the %s will go on from its last commit", error, threading.current_thread().name)

    keep_running(lambda: service.run(stop), on=BrokerError, backoff=Backoff(_RETRY_S), stop=stop, report=report)


def run_together(services: Mapping[str, Service], stop: threading.Event) -> None:
    """Run each service in a thread of its name, until `stop` is set or one of them ends.

    If one fails, the others are stopped, and then its error is raised.
    """
    failures: list[Exception] = []
    gc.freeze()  # the libraries' objects live for good, so the collector need not visit them
    gc.set_threshold(_YOUNG_OBJECTS)

    def work(service: Service) -> None:
        try:
            _outlasting_outages(service, stop)
        except Exception as error:
            failures.append(error)
        finally:
            stop.set()

    threads = [threading.Thread(target=work, args=[each], name=name, daemon=True) for name, each in services.items()]
    for thread in threads:
        thread.start()
    stop.wait()
    log.info("stopping")
    deadline = time.monotonic() + _STOP_S
    for thread in threads:
        thread.join(max(deadline - time.monotonic(), 0))
    if failures:
        raise failures[0]
    if late := [thread.name for thread in threads if thread.is_alive()]:
        raise StreamAdError(
            f"the {' and '.join(late)} did not stop in {_STOP_S} s; uncommitted work will be done again"
        )
