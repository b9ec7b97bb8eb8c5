"""The producers' log, and warnings about a stream, which may recur a thousand times a second."""

import logging
import time
from collections import Counter

log = logging.getLogger("producers")

FIRST_QUIET_S = 60
LONGEST_QUIET_S = 3600


class RecurringWarnings:
    """Logs each reason at once, and then ever more rarely, with its count so far."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._quiet: dict[str, tuple[float, float]] = {}  # by reason: until when, and for how long the next time

    def warn(self, reason: str, example: str, count: int = 1) -> None:
        """`reason` must be one of a few fixed texts, since each is remembered. What varies goes in `example`."""
        self._counts[reason] += count
        now_s = time.monotonic()
        quiet_until_s, next_quiet_s = self._quiet.get(reason, (now_s, FIRST_QUIET_S))
        if now_s >= quiet_until_s:
            self._quiet[reason] = (now_s + next_quiet_s, min(2 * next_quiet_s, LONGEST_QUIET_S))
            log.warning("%s (%d so far), such as %r", reason, self._counts[reason], example[:300])
