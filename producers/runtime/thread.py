"""Reads a producer in a thread of its own, which reconnects, fills a bounded batch, and stops on request."""

import threading
from collections.abc import Generator

from producers.log import log
from producers.runtime.batch import ProducedBatch
from producers.runtime.collecting import ItemCollector
from stream_ad.clock import now_ms
from stream_ad.producer import Produced, Producer
from stream_ad.retrying import Backoff, keep_running

BATCH_SIZE = 200_000  # beyond it, the producer is held at its `yield`
FIRST_PAUSE_S = 0.5
LONGEST_PAUSE_S = 15.0
GRACE_S = 3.0  # for the producer to reach a `yield`, and again to clean up


class ProducerThread:
    """Starts reading `producer` at once. Call `take` for what it has yielded.

    Shutdown has two steps, so that the producer's receipts can be set between them: `halt`, and then `close`.
    """

    def __init__(self, producer: Producer, collector: ItemCollector) -> None:
        self.ended = threading.Event()  # nothing more will be yielded
        self.failure: BaseException | None = None
        self._producer = producer
        self._collector = collector
        self._batch = ProducedBatch()
        self._batch_lock = threading.Lock()
        self._batch_changed = threading.Condition(self._batch_lock)
        self._halted = threading.Event()
        self._closed = threading.Event()
        self._backoff = Backoff(FIRST_PAUSE_S, LONGEST_PAUSE_S)
        self._thread = threading.Thread(target=self._run, name="producer", daemon=True)
        self._thread.start()

    def take(self, wait_s: float = 0) -> ProducedBatch:
        """What has been yielded, once the wait is over or the batch is full."""
        with self._batch_changed:
            self._batch_changed.wait_for(lambda: self._batch.size >= BATCH_SIZE, wait_s)
            batch = self._batch
            self._batch = ProducedBatch()
            self._batch_changed.notify_all()
        return batch

    def halt(self) -> None:
        """Hold the producer at its next `yield`."""
        with self._batch_changed:
            self._halted.set()
            self._batch_changed.notify_all()
        self.ended.wait(GRACE_S)

    def close(self) -> None:
        """Let the producer run its `finally` blocks."""
        self._closed.set()
        if not self.ended.is_set():
            self.halt()
        if self.ended.is_set():
            self._thread.join(2 * GRACE_S)

    def _run(self) -> None:
        try:
            keep_running(self._read, on=OSError, backoff=self._backoff, stop=self._halted, report=self._report_outage)
        except BaseException as error:  # the sending thread raises it, after it has sent what came before
            self.failure = error
        finally:
            self.ended.set()

    def _report_outage(self, error: OSError) -> None:
        """Log the first failure, and then none until the pauses have reached their longest."""
        if self._backoff.last_s in (0, LONGEST_PAUSE_S):
            log.warning("%s; trying again", str(error) or type(error).__name__)

    def _read(self) -> None:
        items = iter(self._producer.read())
        try:
            for item in items:
                if item is not None:
                    self._put(item)
                if self._halted.is_set():
                    self.ended.set()
                    self._closed.wait()
                    return
        finally:
            if isinstance(items, Generator):
                items.close()

    def _put(self, item: Produced) -> None:
        """Add the item to the batch, and wait while that is full."""
        if self._backoff.last_s:
            log.info("the source is back")
            self._backoff.reset()
        with self._batch_lock:  # which is quicker to take than through its condition
            self._collector.put(item, self._batch, now_ms())
            while self._batch.size >= BATCH_SIZE and not self._halted.is_set():
                self._batch_changed.notify_all()
                self._batch_changed.wait()
