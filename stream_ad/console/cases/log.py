"""Follows the topic of cases, keeps it within its bounds, and fills it again if it is deleted."""

import logging
import threading
from collections import defaultdict

from stream_ad.broker import Broker, Message, Record, Topic
from stream_ad.cases.book import CaseBook
from stream_ad.errors import StreamAdError
from stream_ad.messages import cases
from stream_ad.messages.envelope import Unreadable

log = logging.getLogger(__name__)

MOST_CASES = 10_000
MOST_BYTES = 50_000_000  # of all their changes

_POLL_S = 0.25
_MESSAGES_PER_SEND = 500


class CaseLog:
    """Keeps `book` as the log has it. It needs neither a scorer nor the store."""

    def __init__(self, broker: Broker) -> None:
        self.book = CaseBook()
        self.gap: str | None = "The cases are still being read from the log."  # why `book` may lack some
        self.tried = threading.Event()  # the first reading has ended, well or badly
        self._broker = broker
        self._lock = threading.Lock()
        self._sizes: defaultdict[str, dict[bytes, int]] = defaultdict(dict)  # of the records, by case and key
        self._topic_id = ""

    def whole(self) -> CaseBook:
        """The book, for an answer that would be wrong if a case were missing. Raises until all have been read."""
        if self.gap:
            raise StreamAdError(self.gap)
        return self.book

    def follow(self, stop: threading.Event) -> None:
        """Read the topic from its start until `stop` is set. After a `StreamAdError` it may be called again."""
        try:
            with self._broker.read(self._broker.starts(Topic.cases)) as reader:
                while not stop.is_set():
                    if reader.caught_up:
                        self.gap = None
                        self.tried.set()
                    self._see([record for records in reader.poll(_POLL_S).values() for record in records])
                    self._refill_if_recreated()
        except StreamAdError as error:
            if self.gap:
                self.gap = f"The cases cannot be read from the log: {error}"
            self.tried.set()
            raise

    def make_room(self, *, for_a_new_case: bool, sparing: str) -> bool:
        """Delete the closed cases that changed longest ago, until the rest are within the bounds. Says if they are."""
        with self._lock:
            sizes = {case_id: sum(records.values()) for case_id, records in self._sizes.items()}
        all_cases = self.book.cases()
        closed = [case for case in all_cases if not case.is_open and case.id != sparing]
        count = len(all_cases) + for_a_new_case
        size = sum(sizes.get(case.id, 0) for case in all_cases)
        while count > MOST_CASES or size > MOST_BYTES:
            if not closed:
                return False
            oldest = closed.pop()
            self._delete(oldest.id)
            count -= 1
            size -= sizes.get(oldest.id, 0)
        return True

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

    def _delete(self, case_id: str) -> None:
        with self._lock:
            keys = list(self._sizes.get(case_id, ()))
        self._broker.send([Message(Topic.cases, key, None) for key in keys])
        self._forget(case_id)
        log.warning("the closed case %s was deleted, to make room for newer ones", case_id)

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
