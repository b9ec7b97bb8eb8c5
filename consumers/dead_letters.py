"""Finds dead letters, and sends them again."""

import hashlib
import logging
import time
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass

from stream_ad.broker import Broker, BrokerError, Message, Topic
from stream_ad.messages.dead_letters import DeadLetter
from stream_ad.messages.envelope import Unreadable

log = logging.getLogger(__name__)

_PATIENCE_S = 45  # longer than a dead scorer's open transaction holds up readers
_BATCH_BYTES = 1_000_000
_LETTER_OVERHEAD_BYTES = 200


@dataclass(frozen=True)
class LetterSelection:
    """Which dead letters are meant. A field that is left unset matches every letter."""

    ids: Collection[str] = ()
    rule: str | None = None
    asset: str | None = None
    since_ms: int = 0

    def matches(self, letter: DeadLetter) -> bool:
        return (
            (not self.ids or letter.id in self.ids)
            and self.rule in (None, letter.rule)
            and self.asset in (None, letter.asset)
        )


def find(broker: Broker, selection: LetterSelection) -> Iterator[DeadLetter]:
    """The letters that exist now, oldest first within each partition."""
    ends = broker.ends(Topic.dead_letters)
    with broker.read(broker.starts(Topic.dead_letters, selection.since_ms)) as reader:
        heard_at = time.monotonic()
        while not reader.caught_up:
            if time.monotonic() - heard_at > _PATIENCE_S:
                raise BrokerError(f"the broker sent no more dead letters for {_PATIENCE_S} s, though there are more")
            for partition, records in reader.poll(0.2).items():
                for record in records:
                    if record.offset >= ends[partition]:
                        break
                    try:
                        letter = DeadLetter.decode(record.value)
                    except Unreadable as error:
                        log.error("skipped offset %d of %s partition %d: %s", record.offset, *partition, error)
                        continue
                    if selection.matches(letter):
                        yield letter
                    heard_at = time.monotonic()


def resend(broker: Broker, selection: LetterSelection) -> Counter[str]:
    """Append the selected messages to the readings again, each distinct one once. Returns a count of outcomes."""
    outcomes: Counter[str] = Counter()
    # A message that was resent and refused again has two letters. A change for a class has one in each partition.
    seen: set[tuple[int, bytes]] = set()
    for batch in _batches(find(broker, selection)):
        messages = []
        for letter in batch:
            digest = hashlib.sha256(letter.value or b"").digest()[:16]
            if letter.truncated or not letter.value:
                outcomes["skipped: empty, or too large to have been kept whole"] += 1
            elif letter.command_id is not None and not selection.ids:
                outcomes["skipped: a command, which is sent again only by its ID"] += 1
            elif (letter.partition, digest) in seen:
                outcomes["skipped: the same as another"] += 1
            else:
                seen.add((letter.partition, digest))
                outcomes["sent again"] += 1
                messages.append(Message(Topic.readings, letter.key, letter.value, letter.partition))
        broker.send(messages)
    return outcomes


def _batches(letters: Iterable[DeadLetter]) -> Iterator[list[DeadLetter]]:
    """The letters in lists of about `_BATCH_BYTES`. The last list may be empty."""
    batch = []
    size = 0
    for letter in letters:
        batch.append(letter)
        size += len(letter.value or b"") + _LETTER_OVERHEAD_BYTES
        if size >= _BATCH_BYTES:
            yield batch
            batch = []
            size = 0
    yield batch
