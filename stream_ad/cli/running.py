"""What commands do when they are told to stop."""

import logging
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Thread

_SIGNALS = signal.SIGINT, signal.SIGTERM
_WAKE_EVERY_S = 0.25


class _StopEvent(Event):
    """An event whose endless wait wakes now and then, since only then can Python handle a signal.

    Once Polars is imported, Ctrl-C no longer interrupts a wait.
    """

    def wait(self, timeout: float | None = None) -> bool:
        if timeout is not None:
            return super().wait(timeout)
        while not super().wait(_WAKE_EVERY_S):
            pass
        return True


@contextmanager
def until_stopped() -> Iterator[Event]:
    """Set up a long-running command: it logs to standard error, and is given an event that tells it to stop.

    The first Ctrl-C or SIGTERM sets the event, and a second ends the process at once.
    """
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", datefmt="%Y-%m-%d %H:%M:%S")
    for package in ("stream_ad", "consumers", "producers"):
        logging.getLogger(package).setLevel(logging.INFO)
    stop = _StopEvent()

    def on_signal(*_: object) -> None:
        for signum in _SIGNALS:
            signal.signal(signum, signal.SIG_DFL)
        # The handler may have interrupted `stop.wait` while it held the event's lock.
        Thread(target=stop.set).start()

    former = {signum: signal.signal(signum, on_signal) for signum in _SIGNALS}
    try:
        yield stop
    finally:
        for signum, handler in former.items():
            signal.signal(signum, handler)


@contextmanager
def unwinding_on_sigterm() -> Iterator[None]:
    """SIGTERM ends the process as Ctrl-C does, by an exception, so that unfinished files are removed on the way."""
    former = signal.signal(signal.SIGTERM, lambda signum, _: sys.exit(128 + signum))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, former)
