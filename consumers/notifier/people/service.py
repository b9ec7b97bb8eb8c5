"""Follows the journal of alarms for one recipient, and commits only what is no longer owed to it."""

import logging
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from consumers.decoding import decoded
from consumers.notifier.people.pending import PendingCalls, Position
from consumers.notifier.people.recipients import Recipient
from consumers.notifier.people.repeats import RepeatingSender
from consumers.notifier.people.routing import Subscription
from consumers.notifier.people.wording import bulletin_text
from consumers.outages import OutageWaiter
from stream_ad.broker import Broker, BrokerError, Consumer, Partition, Record, Topic
from stream_ad.clock import now_ms
from stream_ad.messages import alarms
from stream_ad.retrying import Stopped
from stream_ad.settings import Settings

log = logging.getLogger(__name__)

_FIRST_START_MS = 60_000  # a new recipient begins this long before the notifier started, in case clocks differ
_POLL_S = 0.2
_POLLED_RECORDS = 2000
_LONGEST_PAUSE_S = 60  # more attempts with a wrong password would have the account locked


class RecipientNotifier:
    """The service of one subscription. It has a consumer group of its own, so a server that is down delays no other.

    One thread reads the journal and another sends, so that acknowledgements are seen while a server hangs.
    """

    def __init__(self, broker: Broker, settings: Settings, subscription: Subscription) -> None:
        self._broker = broker
        self._settings = settings
        self._subscription = subscription
        self._sender = RepeatingSender(Recipient(subscription.recipient, settings.notifier))
        self._outages = OutageWaiter(subscription.name, _LONGEST_PAUSE_S)
        self._first_start_ms = now_ms() - _FIRST_START_MS
        self._lock = threading.Lock()  # of `_pending` and `_is_caught_up`
        self._reset()

    @property
    def ready(self) -> bool:
        return self._assignment is not None and not self._outages.waiting

    def run(self, stop: threading.Event) -> None:
        """Send messages until `stop` is set. After a `BrokerError` it can be called again."""
        done = threading.Event()
        with self._broker.consume(self._subscription.name, [Topic.alarms], paused=True) as consumer:
            with ThreadPoolExecutor(1, self._subscription.name) as thread:
                sending = thread.submit(self._keep_sending, done)
                try:
                    while not stop.is_set() and not sending.done():
                        self._step(consumer, stop)
                except Stopped:
                    pass
                except BrokerError:
                    self._reset()
                    raise
                finally:
                    done.set()
            sending.result()
            self._commit(consumer)
        self._reset()

    def _reset(self) -> None:
        """Forget all that was read under the last assignment."""
        self._assignment: dict[Partition, int] | None = None
        self._read_to: dict[Partition, int] = {}  # the offset after the last record that was read
        self._committed: dict[Partition, int] = {}
        with self._lock:
            self._pending = PendingCalls(self._subscription, self._settings.notifier)
            self._is_caught_up = False  # until it is, an alarm's acknowledgement may be yet to come

    def _step(self, consumer: Consumer, stop: threading.Event) -> None:
        polled = consumer.poll(_POLL_S, max_records=_POLLED_RECORDS)
        assignment = consumer.assignment()
        if assignment is not None and assignment != self._assignment:
            self._take_over(consumer, assignment, stop)  # which reads these records again
            return
        self._take(polled, is_all=sum(map(len, polled.values())) < _POLLED_RECORDS)
        self._commit(consumer)

    def _take_over(self, consumer: Consumer, assignment: dict[Partition, int], stop: threading.Event) -> None:
        """Read from the first entry that is still owed to the end of the journal."""
        self._reset()
        recent = self._broker.starts(Topic.alarms, self._first_start_ms)
        committed = {partition: consumer.committed(partition) for partition in assignment}
        resume = {partition: recent[partition] if offset is None else offset for partition, offset in committed.items()}
        if None in committed.values():
            consumer.commit(resume)
        self._committed = dict(resume)
        self._read_to = dict(resume)
        if resume:
            with self._broker.read(resume) as reader:
                while not reader.caught_up:
                    if stop.is_set():
                        raise Stopped
                    self._take(reader.poll(_POLL_S), is_all=False)
        for partition, offset in self._read_to.items():
            consumer.seek(partition, offset)
        consumer.resume(assignment)
        self._assignment = assignment

    def _take(self, polled: dict[Partition, list[Record]], *, is_all: bool) -> None:
        """`is_all` says that the journal holds no more for now."""
        read_ms = now_ms()  # if the log's clock is ahead of ours, messages must not wait for ours to get there
        with self._lock:
            for partition, records in polled.items():
                for record in records:
                    for entry in decoded(alarms.decode, partition, [record]):
                        self._pending.see(entry, Position(partition, record.offset, min(record.time_ms, read_ms)))
                self._read_to[partition] = records[-1].offset + 1
            self._is_caught_up = is_all

    def _commit(self, consumer: Consumer) -> None:
        if self._assignment is None or consumer.assignment() != self._assignment:
            return
        with self._lock:
            offsets = self._read_to | self._pending.first_offsets()
        if offsets == self._committed:
            return
        try:
            consumer.commit(offsets)
            self._committed = offsets
        except BrokerError as error:
            log.warning("the %s could not commit, so it may send a message again: %s", self._subscription.name, error)

    def _keep_sending(self, done: threading.Event) -> None:
        with suppress(Stopped):
            while not done.wait(_POLL_S):
                self._outages.until_done(self._send_what_is_due, done)

    def _send_what_is_due(self) -> None:
        """Each attempt takes the alarms as they stand by then."""
        with self._lock:
            pending = self._pending
            bulletin = pending.due(now_ms()) if self._is_caught_up else None
        if bulletin is None:
            self._sender.repeat_one(now_ms())
            return
        self._sender.send(bulletin_text(bulletin, self._subscription, self._settings), now_ms())
        with self._lock:
            pending.sent(bulletin, now_ms())
