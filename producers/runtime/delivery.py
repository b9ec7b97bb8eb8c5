"""Delivers the producers' messages to the log, through any outage."""

import time
from collections.abc import Callable, Sequence
from threading import Event

from producers.log import log
from stream_ad.broker.interface import Broker, BrokerError, Message
from stream_ad.errors import StreamAdError
from stream_ad.retrying import Backoff, keep_running

Deliver = Callable[[Sequence[Message]], None]
"""Returns once the messages are safe."""

ATTEMPT_S = 15
PAUSE_S = 1


def deliver_with_retries(broker: Broker, stop: Event) -> Deliver:
    """A `Deliver` that tries for as long as the broker fails, and once more after `stop`.

    An attempt that failed may have delivered some of the messages. The scorer sets their copies aside.
    """

    def deliver(messages: Sequence[Message]) -> None:
        if messages:
            _Delivery(broker, messages).complete(stop)

    return deliver


class _Delivery:
    """The attempts to send one batch of messages."""

    def __init__(self, broker: Broker, messages: Sequence[Message]) -> None:
        self._broker = broker
        self._messages = messages
        self._sent = False
        self._first_failed_s: float | None = None

    def complete(self, stop: Event) -> None:
        keep_running(self._send, on=BrokerError, backoff=Backoff(PAUSE_S), stop=stop, report=self._report_outage)
        if not self._sent:
            try:
                self._send()
            except BrokerError as error:
                raise StreamAdError(f"stopped with readings unsent: {error}") from error
        if self._first_failed_s is not None:
            log.info("the broker takes readings again after %.0f s", time.monotonic() - self._first_failed_s)

    def _send(self) -> None:
        self._broker.send(self._messages, ATTEMPT_S)
        self._sent = True

    def _report_outage(self, error: BrokerError) -> None:
        if self._first_failed_s is None:
            self._first_failed_s = time.monotonic()
            log.warning("%s; trying again", error)
