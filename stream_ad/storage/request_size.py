"""How much one write to InfluxDB holds.

InfluxDB 3 answers a write only at the next flush of its log, once a second, so requests must be large to be fast. They
are sent one after another, and so no two versions of a point are ever under way at once.
"""

import time
from collections.abc import Callable, Iterable, Iterator

LARGEST_BYTES = 8_000_000  # InfluxDB 3 takes 10 MB
_SMALLEST_BYTES = 500_000
_DOUBLES_AFTER_S = 60


class RequestSize:
    """The most bytes of a request. It is less for a while after a failure: the server may be slow, or have a proxy."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._lowered_bytes = LARGEST_BYTES
        self._lowered_at_s = clock()

    @property
    def most_bytes(self) -> int:
        doublings = int((self._clock() - self._lowered_at_s) // _DOUBLES_AFTER_S)
        return min(LARGEST_BYTES, self._lowered_bytes << min(doublings, 8))

    def note_failure(self, request_bytes: int) -> None:
        """Halve the size after a request that was too large, or got no answer. A small one was not to blame."""
        if request_bytes > _SMALLEST_BYTES:
            self._lowered_bytes = max(_SMALLEST_BYTES, min(self.most_bytes, request_bytes // 2))
            self._lowered_at_s = self._clock()

    def split(self, lines: Iterable[str]) -> Iterator[list[bytes]]:
        """The lines of each request, in their order."""
        request: list[bytes] = []
        room = self.most_bytes
        for line in map(str.encode, lines):
            if len(line) > room and request:
                yield request
                request = []
                room = self.most_bytes
            request.append(line)
            room -= len(line) + 1
        if request:
            yield request
