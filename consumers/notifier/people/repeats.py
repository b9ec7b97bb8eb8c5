"""Offers a message again to the targets that refused it, when others of the same address have taken it."""

import logging
from typing import NamedTuple

from consumers.notifier.people.recipients import Recipient
from consumers.notifier.people.wording import MessageText

log = logging.getLogger(__name__)

PAUSES_MS = (60_000, 300_000, 900_000, 3_600_000)  # before each further attempt
MOST_KEPT = 100


class _PartlySent(NamedTuple):
    due_ms: int
    text: MessageText
    reached: set[str]  # the targets that have it
    attempts: int


class RepeatingSender:
    """Sends to one recipient. Later messages do not wait for a target that refuses, since it may be gone for good."""

    def __init__(self, recipient: Recipient) -> None:
        self._recipient = recipient
        self._partly_sent: list[_PartlySent] = []

    def send(self, text: MessageText, now_ms: int) -> None:
        """Raises `TryLater` if no target took it."""
        self._attempt(_PartlySent(now_ms, text, reached=set(), attempts=0), now_ms)

    def repeat_one(self, now_ms: int) -> None:
        """Offer the oldest message that is due to the targets that lack it."""
        if message := next((each for each in self._partly_sent if each.due_ms <= now_ms), None):
            self._partly_sent.remove(message)
            self._attempt(message, now_ms)

    def _attempt(self, message: _PartlySent, now_ms: int) -> None:
        if self._recipient.send(message.text, message.reached):
            return
        name = self._recipient.name
        cause = self._recipient.failure_cause
        if message.attempts == len(PAUSES_MS) or len(self._partly_sent) == MOST_KEPT:
            log.error("only some of the targets of %s took a message, and it is given up: %s", name, cause)
            return
        if not message.attempts:
            log.warning("only some of the targets of %s took a message; the others are tried again: %s", name, cause)
        due_ms = now_ms + PAUSES_MS[message.attempts]
        self._partly_sent.append(message._replace(due_ms=due_ms, attempts=message.attempts + 1))
