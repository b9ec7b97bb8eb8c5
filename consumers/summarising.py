"""Keeps the store's summaries up to date, in a thread beside the writer, so that no write waits for them."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from prometheus_client import Gauge

from stream_ad.errors import StreamAdError
from stream_ad.retrying import Backoff, RepeatFilter, Stopped
from stream_ad.storage.store import Store

log = logging.getLogger(__name__)

PAUSE_S = 10  # between looks for work
_LONGEST_PAUSE_S = 600  # after failures, since each attempt may repeat much work before it fails
_STOP_S = 5  # work that takes longer to end is left, and done again

_FAILING = Gauge("stream_ad_writer_summaries_failing", "1 while the writer cannot summarise what it has stored")


@contextmanager
def summarising(store: Store, is_in_charge: Callable[[], bool]) -> Iterator[None]:
    """Summarise in the background while `is_in_charge`. A failure is logged and tried again; writes go on."""
    stop = threading.Event()
    thread = threading.Thread(target=_summarise, args=(store, is_in_charge, stop), name="summariser", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join(_STOP_S)


def _summarise(store: Store, is_in_charge: Callable[[], bool], stop: threading.Event) -> None:
    repeats = RepeatFilter()
    backoff = Backoff(PAUSE_S, _LONGEST_PAUSE_S)
    while not stop.wait(backoff.next_s()):
        try:
            while is_in_charge() and not stop.is_set() and store.summarise(stop, gently=True):
                _FAILING.set(0)
        except Stopped:
            return
        except Exception as error:
            _FAILING.set(1)
            if repeats.is_new(error):
                is_a_bug = not isinstance(error, StreamAdError)
                log.warning("long trends are slow until the writer can summarise: %s", error, exc_info=is_a_bug)
        else:
            _FAILING.set(0)
            backoff.reset()
            repeats = RepeatFilter()
