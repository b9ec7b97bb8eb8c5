"""Decides when an edge node is asked to publish its births again."""

from stream_ad.retrying import Backoff

FIRST_PAUSE_S = 5
LONGEST_PAUSE_S = 600


class RebirthNeed:
    """Why one node's births are needed, if they are.

    Births are a node's largest messages, and every other host receives them too. So the pauses between requests grow
    while the need keeps coming back, and a node that has not been heard from since is not asked again.
    """

    def __init__(self) -> None:
        self._cause: str | None = None
        self._pauses = Backoff(FIRST_PAUSE_S, LONGEST_PAUSE_S)
        self._allowed_ms = 0  # when the latest pause ends
        self._awaits_answer = False

    def arise(self, cause: str) -> None:
        self._cause = self._cause or cause
        self._awaits_answer = False

    def note_message(self) -> None:
        self._awaits_answer = False

    def end(self) -> None:
        self._cause = None

    def take_due(self, listened_ms: int) -> str | None:
        """The cause, if a request is to be made now."""
        if self._cause is None or self._awaits_answer or listened_ms < self._allowed_ms:
            return None
        has_been_calm = listened_ms - self._allowed_ms > LONGEST_PAUSE_S * 1000
        if has_been_calm:
            self._pauses.reset()
        self._allowed_ms = listened_ms + round(self._pauses.next_s() * 1000)
        self._awaits_answer = True
        return self._cause
