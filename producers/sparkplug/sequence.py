"""Puts one edge node's messages in the order of their sequence numbers, and finds the gaps."""

from collections.abc import Iterator
from typing import NamedTuple

from producers.sparkplug.message import SparkplugMessage, stamp_ms

NUMBERS = 256  # 0 follows 255
MOST_WAITING = NUMBERS // 2  # with more, a number that is ahead could not be told from one that is behind


class Turn(NamedTuple):
    """A message whose turn has come."""

    message: SparkplugMessage
    lost_before: int = 0  # how many numbers were skipped
    is_overtaken: bool = False  # it was given up for lost, and later ones have been read


class Sequence:
    """Holds back the messages after a gap for `wait_ms`, since a cluster of brokers may deliver them out of order."""

    def __init__(self, wait_ms: int) -> None:
        self.waiting_bytes = 0
        self._wait_ms = wait_ms
        self._expected: int | None = None
        self._latest_ms = 0  # the timestamp of the latest message that had its turn
        self._waiting: dict[int, SparkplugMessage] = {}  # by number, in the order of arrival
        self._digests: dict[int, int | None] = {}  # by number: of its latest message, or `None` if that was lost

    @property
    def is_waiting(self) -> bool:
        return bool(self._waiting)

    @property
    def waiting_since_ms(self) -> int | None:
        """When the message came that has waited for longest, as an `Arrival`'s `listened_ms`."""
        return next((message.arrival.listened_ms for message in self._waiting.values()), None)

    def restart(self, birth: SparkplugMessage) -> Iterator[Turn]:
        """Begin again at a node's birth, after what waited from before it, and before what overtook it."""
        born_ms = stamp_ms(birth.payload) or 0
        newer = [number for number, each in self._waiting.items() if 0 < born_ms < (stamp_ms(each.payload) or 0)]
        overtaking = [self._take(number) for number in newer]
        yield from self.flush()
        self._digests.clear()
        self._expected = None if birth.seq is None else (birth.seq + 1) % NUMBERS
        yield Turn(birth)
        for message in overtaking:
            yield from self.add(message)

    def add(self, message: SparkplugMessage) -> Iterator[Turn]:
        if message.seq is None:
            yield Turn(message)
            return
        number = message.seq % NUMBERS
        if self._expected in (None, number):
            yield self._turn_of(number, message)
            yield from self._next_in_order()
        elif self._is_copy(number, message):
            return
        elif self._is_overtaken(number, message):
            self._digests[number] = message.digest
            yield Turn(message, is_overtaken=True)
        elif number in self._waiting or len(self._waiting) >= MOST_WAITING:
            yield from self.flush()
            yield from self.add(message)
        else:
            self._waiting[number] = message
            self.waiting_bytes += _size_bytes(message)

    def overdue(self, listened_ms: int) -> Iterator[Turn]:
        """The messages that have waited long enough for those before them."""
        while (since_ms := self.waiting_since_ms) is not None and listened_ms - since_ms >= self._wait_ms:
            yield from self._skip_gap()

    def flush(self) -> Iterator[Turn]:
        while self._waiting:
            yield from self._skip_gap()

    def forget(self) -> None:
        """Take the next number as it comes."""
        self._expected = None

    def _is_copy(self, number: int, message: SparkplugMessage) -> bool:
        waiting = self._waiting.get(number)
        return message.digest in (self._digests.get(number), waiting and waiting.digest)

    def _is_overtaken(self, number: int, message: SparkplugMessage) -> bool:
        was_lost = self._digests.get(number, 0) is None
        return was_lost and 0 < (stamp_ms(message.payload) or 0) < self._latest_ms

    def _skip_gap(self) -> Iterator[Turn]:
        expected = self._expected or 0
        lost = min((number - expected) % NUMBERS for number in self._waiting)
        for step in range(lost):
            self._digests[(expected + step) % NUMBERS] = None
        number = (expected + lost) % NUMBERS
        yield self._turn_of(number, self._take(number), lost)
        yield from self._next_in_order()

    def _next_in_order(self) -> Iterator[Turn]:
        while (number := self._expected) in self._waiting and number is not None:
            yield self._turn_of(number, self._take(number))

    def _take(self, number: int) -> SparkplugMessage:
        message = self._waiting.pop(number)
        self.waiting_bytes -= _size_bytes(message)
        return message

    def _turn_of(self, number: int, message: SparkplugMessage, lost_before: int = 0) -> Turn:
        self._expected = (number + 1) % NUMBERS
        self._digests[number] = message.digest
        self._latest_ms = stamp_ms(message.payload) or 0
        return Turn(message, lost_before)


def _size_bytes(message: SparkplugMessage) -> int:
    return int(message.payload.ByteSize())
