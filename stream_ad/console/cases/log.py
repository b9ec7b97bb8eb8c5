"""Follows the topic of cases, keeps it within its bounds, and fills it again if it is deleted."""

import logging
import threading
from collections import defaultdict

from stream_ad.broker import Broker, BrokerError, Message, Record, Topic
from stream_ad.cases.book import CaseBook
from stream_ad.cases.records import CaseChange
from stream_ad.errors import StreamAdError
from stream_ad.messages import cases
from stream_ad.messages.envelope import Unreadable

log = logging.getLogger(__name__)

MOST_CASES = 10_000
MOST_BYTES = 50_000_000  # of all their changes

_WARNED_FROM = 0.9  # of either bound
_POLL_S = 0.25
_MESSAGES_PER_SEND = 500


class CaseLog:
    """Keeps `book` as the log has it. It needs neither a scorer nor the store."""

    def __init__(self, broker: Broker) -> None:
        self.book = CaseBook()
        self.gap: str | None = "The cases are still being read from the log."  # why `book` may lack some
        self.unavailable: str | None = None  # why this console can have no cases, and the remedy
        self.tried = threading.Event()  # the first reading has ended, well or badly
        self._broker = broker
        self._lock = threading.Lock()
        self._sizes: defaultdict[str, dict[bytes, int]] = defaultdict(dict)  # of the records, by case and key
        self._topic_id = ""

    def whole(self) -> CaseBook:
        """The book, for an answer about cases. Raises until all have been read, and while there can be none."""
        if self.unavailable:
            raise StreamAdError(self.unavailable)
        return self.whole_or_empty()

    def whole_or_empty(self) -> CaseBook:
        """The book, for an answer that cases only add to, which a site without their topic must get too."""
        if self.gap:
            raise StreamAdError(self.gap)
        return self.book

    def follow(self, stop: threading.Event) -> None:
        """Read the topic from its start until `stop` is set. After a `StreamAdError` it may be called again."""
        try:
            self._broker.require(Topic.cases)
            with self._broker.read(self._broker.starts(Topic.cases)) as reader:
                while not stop.is_set():
                    if reader.caught_up:
                        self.gap = self.unavailable = None
                        self.tried.set()
                    self._see([record for records in reader.poll(_POLL_S).values() for record in records])
                    self._refill_if_recreated()
        except BrokerError as error:
            if self.gap:
                self.gap = f"The cases cannot be read from the log: {error}"
            raise
        except StreamAdError as error:  # no outage: somebody must create the topic, or grant a right
            self.unavailable = f"{error}."
            self.gap = None
            raise
        finally:
            self.tried.set()

    def room_warning(self) -> str | None:
        """What to tell people once the cases are near their bounds, so that they can export before any is deleted."""
        sizes = self._size_of_each_case()
        if len(sizes) < _WARNED_FROM * MOST_CASES and sum(sizes.values()) < _WARNED_FROM * MOST_BYTES:
            return None
        return (
            f"There are {len(sizes):,} cases of {sum(sizes.values()) / 1e6:.0f} MB, and there is room for "
            f"{MOST_CASES:,} cases or {MOST_BYTES / 1e6:.0f} MB. Past that, the closed cases that changed longest ago "
            "are deleted for good. To keep them, export the closed cases, and the history of their changes, as CSV."
        )

    def to_delete_for(self, change: CaseChange) -> list[str] | None:
        """The ids of the closed cases, changed longest ago, that must go for a change. `None` if too few are closed."""
        sizes = self._size_of_each_case()
        closed = [case.id for case in self.book.cases() if not case.is_open and case.id != change.case_id]
        count = len(sizes) + change.opens
        size = sum(sizes.values())
        surplus = []
        while count > MOST_CASES or size > MOST_BYTES:
            if not closed:
                return None
            surplus.append(closed.pop())
            count -= 1
            size -= sizes.get(surplus[-1], 0)
        return surplus

    def delete(self, case_id: str) -> None:
        """Delete a case for good. The topic is its only copy, so each of its changes is first logged whole."""
        for entry in self.book.journal(case_id):
            log.warning("deleting the closed case %s to make room: %r", case_id, cases.encode(entry.change).decode())
        with self._lock:
            keys = list(self._sizes.get(case_id, ()))
        self._broker.send([Message(Topic.cases, key, None) for key in keys])
        self._forget(case_id)

    def _size_of_each_case(self) -> dict[str, int]:
        case_ids = [journal[0].case.id for journal in self.book.journals()]
        with self._lock:
            return {case_id: sum(self._sizes.get(case_id, {}).values()) for case_id in case_ids}

    def _see(self, records: list[Record]) -> None:
        changes = []
        deleted = set()
        for record in records:
            if record.value is None:
                deleted.add(cases.case_id_in(record.key))
                continue
            try:
                change = cases.decode(record.value)
            except Unreadable as error:
                log.warning("skipping what cannot be read on the topic of cases: %s", error)
                continue
            changes.append(change)
            with self._lock:
                self._sizes[change.case_id][cases.key_of(change)] = len(record.value)
        self.book.see(changes)
        for case_id in deleted:
            self._forget(case_id)

    def _forget(self, case_id: str) -> None:
        self.book.forget(case_id)
        with self._lock:
            self._sizes.pop(case_id, None)

    def _refill_if_recreated(self) -> None:
        """Write what this console knows into a topic that has replaced the one that it read. Copies do no harm."""
        topic_id = self._broker.seen_topic_ids.get(Topic.cases, self._topic_id)
        if self._topic_id not in ("", topic_id):
            changes = [entry.change for journal in self.book.journals() for entry in journal]
            messages = [Message(Topic.cases, cases.key_of(change), cases.encode(change)) for change in changes]
            for first in range(0, len(messages), _MESSAGES_PER_SEND):
                self._broker.send(messages[first : first + _MESSAGES_PER_SEND])
        self._topic_id = topic_id
