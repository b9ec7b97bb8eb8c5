"""Reads Sparkplug B, in which a message means something only beside the earlier ones of its edge node.

`SparkplugReader` is the way in, and needs no extra until a Sparkplug message comes.

`host` ─► `node` ─► `sequence` ─► `device` ─► `metrics` ─┬─► `present_values` ─► TagValue
             └─► `rebirth`                               └─────────────────────► PastValue
"""

import time
from collections import deque
from collections.abc import Callable
from threading import Event
from typing import TYPE_CHECKING

from producers.log import RecurringWarnings, log
from producers.sparkplug.message import Arrival
from producers.sparkplug.options import SparkplugOptions
from producers.sparkplug.topics import is_host_state, sparkplug_topic
from stream_ad.clock import now_ms
from stream_ad.errors import StreamAdError
from stream_ad.extras import require_extra
from stream_ad.producer import TagValue

if TYPE_CHECKING:
    from producers.sparkplug.host import Host

TICK_MS = 200
# A longer pause between two calls is a stall of ours. Messages may have queued, so it does not count as silence.
LONGEST_PAUSE_MS = 3000

ALL_SILENT = "unchanged values are not repeated while no Sparkplug message comes, since a death might not come either"


class SparkplugReader:
    """Offer it every message, and `tick` it whenever the source has been asked for more. It outlasts a connection."""

    def __init__(
        self, options: SparkplugOptions, warnings: RecurringWarnings, monotonic: Callable[[], float] = time.monotonic
    ) -> None:
        self._options = options
        self._warnings = warnings
        self._monotonic = monotonic
        self._host: Host | None = None
        self._lacking = ""  # what to say if the extra is absent
        self._called_ms = round(monotonic() * 1000)
        self._listened_ms = 0
        self._ticked_ms = 0
        self._heard_ms = 0
        self._receipts: deque[tuple[int, Event]] = deque()  # that are held back, each with its `listened_ms`

    def read(
        self, topic: str, payload: bytes, is_retained: bool = False, clock_ms: int | None = None
    ) -> list[TagValue] | None:
        """What the message brings, or `None` if it is no Sparkplug. `clock_ms` is its arrival, if not now."""
        if is_host_state(topic, payload):
            if b"false" in payload or payload == b"OFFLINE":
                reason = "Sparkplug hosts are offline, and edge nodes whose primary host is one of them publish nothing"
                self._warnings.warn(reason, topic)
            return []
        parts = sparkplug_topic(topic, payload)
        if parts is None:
            return None
        if parts.kind.endswith("CMD"):
            return []
        if (host := self._started_host()) is None:
            self._warnings.drop(topic, f"left out messages, since {self._lacking}")
            return []
        arrival = self._arrival(clock_ms)
        self._heard_ms = arrival.listened_ms
        values = host.receive(parts, payload, is_retained, arrival)
        asset = parts.asset  # messages that waited for this one bring other devices' values too
        self._warnings.note_topic(topic, (value for value in values if value.tag[0] == asset))
        return values

    def tick(self) -> list[TagValue]:
        """The values that are due without a message. Rebirths are requested here too."""
        if self._host is None:
            return []
        now = self._arrival(None)
        if now.listened_ms - self._ticked_ms < TICK_MS:
            return []
        self._ticked_ms = now.listened_ms
        silence_s = (now.listened_ms - self._heard_ms) / 1000
        if silence_s > self._options.longest_silence_s:
            self._warnings.warn(ALL_SILENT, f"none for {silence_s:.0f} s")
            return []
        return self._host.tick(now)

    def due_receipts(self, receipt: Event | None) -> list[Event]:
        """Take a receipt for all that was offered so far. Returns those that no waiting message came before."""
        if receipt:
            self._receipts.append((self._listened_ms, receipt))
        if not self._receipts:
            return []
        waiting_since_ms = self._host.waiting_since_ms() if self._host else None
        due = []
        while self._receipts and (waiting_since_ms is None or self._receipts[0][0] < waiting_since_ms):
            due.append(self._receipts.popleft()[1])
        return due

    def flush(self) -> list[TagValue]:
        """The values that still wait for a lost message. Call this when the connection has ended."""
        return self._host.flush() if self._host else []

    def drop_waiting(self) -> None:
        """Count the values that still wait, when the producer is stopped and can no longer yield them."""
        for value in self.flush():
            self._warnings.drop_tag(value.tag, "left out values that still waited for a lost Sparkplug message")

    def note_reconnection(self) -> None:
        if self._host:
            self._host.note_reconnection()

    def check_extra(self) -> None:
        """Say at once if the extra is absent, where Sparkplug messages are expected."""
        if self._started_host() is None:
            log.warning("%s", self._lacking)

    def _started_host(self) -> "Host | None":
        if self._host is None and not self._lacking:
            try:
                require_extra("sparkplug", "google.protobuf", purpose="reading Sparkplug B")
            except StreamAdError as error:
                self._lacking = str(error)
                return None
            from producers.sparkplug.host import Host

            self._host = Host(self._options, self._warnings)
        return self._host

    def _arrival(self, clock_ms: int | None) -> Arrival:
        called_ms = round(self._monotonic() * 1000)
        self._listened_ms += min(called_ms - self._called_ms, LONGEST_PAUSE_MS)
        self._called_ms = called_ms
        return Arrival(clock_ms or now_ms(), self._listened_ms)
