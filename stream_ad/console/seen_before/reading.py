"""Fills the index of faults from the store's journal, in the background and the newest entries first."""

import threading
import time

from stream_ad.alarms.commands import Kind
from stream_ad.console.seen_before.index import FaultIndex
from stream_ad.console.seen_before.signatures import COMPARED_KINDS
from stream_ad.errors import StreamAdError
from stream_ad.storage.store import LATEST_MS, Store

PAGE_ENTRIES = 2000
RETRY_S = 5
REREAD_S = 86_400  # for what a writer that was far behind has stored since, and the console has not seen in the log


class JournalReading:
    """Reads only when it is first needed. After a failure it goes on from where it was."""

    def __init__(self, store: Store, index: FaultIndex) -> None:
        self.is_complete = False  # the whole journal has been read once
        self.failure: str | None = None
        self._store = store
        self._index = index
        self._lock = threading.Lock()
        self._unread_to_ms: dict[Kind, int] = {}  # of each kind that has more, the time of the newest unread entry
        self._next_start_s = float("-inf")

    def ensure(self, patience_s: float) -> None:
        """Start reading if that is due, and then wait a while for a reading that may be short."""
        with self._lock:
            if time.monotonic() < self._next_start_s:
                return
            self._next_start_s = float("inf")
            thread = threading.Thread(target=self._read, name="seen before", daemon=True)
            thread.start()
        if not self.is_complete:
            thread.join(patience_s)

    def _read(self) -> None:
        pause_s = RETRY_S
        try:
            self._unread_to_ms = self._unread_to_ms or dict.fromkeys(COMPARED_KINDS, LATEST_MS)
            while self._unread_to_ms and not self._index.is_full:
                self._read_page(max(self._unread_to_ms, key=self._unread_to_ms.__getitem__))
                self.failure = None
            self.is_complete = True
            pause_s = REREAD_S
        except StreamAdError as error:
            self.failure = str(error)
        finally:
            self._next_start_s = time.monotonic() + pause_s

    def _read_page(self, kind: Kind) -> None:
        """Pages overlap, since several entries can have one time. If a whole page has, a larger one is read."""
        end_ms = self._unread_to_ms[kind]
        limit = PAGE_ENTRIES
        entries = self._store.transitions(0, end_ms, kind=kind, limit=limit)
        while len(entries) == limit and entries[-1].time_ms == end_ms:
            limit *= 2
            entries = self._store.transitions(0, end_ms, kind=kind, limit=limit)
        self._index.see(entries)
        if len(entries) < limit:
            del self._unread_to_ms[kind]
        else:
            self._unread_to_ms[kind] = entries[-1].time_ms
