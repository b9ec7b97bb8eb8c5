"""How the writer waits for its store, and the notifier for a receiver: for as long as an outage lasts."""

import logging
import threading
import time
from collections.abc import Callable
from typing import TypeVar

from prometheus_client import Gauge

from stream_ad.errors import TryLater
from stream_ad.retrying import Backoff, retry

log = logging.getLogger(__name__)

Result = TypeVar("Result")

_FIRST_PAUSE_S = 0.25
_LONGEST_PAUSE_S = 5
_REMINDER_S = 60

_WAITING = Gauge(
    "stream_ad_waiting", "1 while the writer waits for its store, or the notifier for a receiver", ["service"]
)


class OutageWaiter:
    """Retries one service's requests, and shows an outage in the log, in a metric and in `waiting`."""

    def __init__(self, service: str, longest_pause_s: float = _LONGEST_PAUSE_S) -> None:
        self.waiting = False
        self._service = service
        self._longest_pause_s = longest_pause_s
        self._remind_at_s = 0.0
        _WAITING.labels(service).set_function(lambda: self.waiting)

    def until_done(self, request: Callable[[], Result], stop: threading.Event) -> Result:
        """Repeat `request` while it raises `TryLater`. Raises `Stopped` if `stop` is set while it fails."""
        began_s = time.monotonic()
        self._remind_at_s = began_s
        backoff = Backoff(_FIRST_PAUSE_S, self._longest_pause_s)
        result = retry(request, on=TryLater, backoff=backoff, stop=stop, report=self._report)
        if self.waiting:
            log.info("the %s goes on after %.0f s", self._service, time.monotonic() - began_s)
        self.waiting = False
        return result

    def _report(self, error: TryLater) -> None:
        """Log a failure at once, and a lasting one once a minute."""
        self.waiting = True
        if time.monotonic() >= self._remind_at_s:
            log.warning("the %s will try again: %s", self._service, error)
            self._remind_at_s = time.monotonic() + _REMINDER_S
