"""What a scorer remembers of its own troubles from one session to the next, and what it tells its probes."""

import logging
import time
from collections.abc import Callable, Collection, Mapping

from consumers.scorer.partitions import OwnedPartition
from stream_ad.wording import duration, listed

log = logging.getLogger(__name__)

_LONG_STEP_S = 20
_FAR_BEHIND_S = 60
_STEADY_S = 20  # for which a session must have been ready, to count as no failure
_IN_A_ROW = 3  # failures of one kind that make a trouble


class Vitals:
    """The scorer's thread notes what happens, and any thread may ask."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self.overruns: dict[int, int] = {}  # by partition: scoring up to this offset took too long for the group
        self._clock = clock
        self._overruns_in_a_row = 0  # although the work was given to lanes
        self._failed_sessions = 0  # in a row
        self._stepped_at: float | None = None  # None outside a session
        self._ready_since: float | None = None
        self._caught_up_at: dict[OwnedPartition, float] = {}
        self._delays: list[str] = []

    @property
    def hopeless(self) -> bool:
        """Whether it overruns again and again though its work is in lanes, as on a host that starves it."""
        return self._overruns_in_a_row >= _IN_A_ROW

    @property
    def troubles(self) -> list[str]:
        """Why alarms may be late, in words."""
        troubles = list(self._delays)
        stepped_at = self._stepped_at
        if stepped_at is not None and (busy_s := self._clock() - stepped_at) > _LONG_STEP_S:
            troubles.append(f"one step of the scorer has taken {_in_words(busy_s)} so far")
        if (failures := max(self._failed_sessions, self._overruns_in_a_row)) >= _IN_A_ROW:
            troubles.append(f"the scorer has had to start again {failures} times in a row")
        return troubles

    def note_overrun(self, positions: Mapping[int, int], took_s: float, was_cautious: bool) -> None:
        """Scoring up to these offsets took so long that the group may have moved on, and all may be done again."""
        log.warning("scoring held the scorer up for %.0f s; if it is repeated, it will be in the background", took_s)
        self._overruns_in_a_row += was_cautious
        for partition, position in positions.items():
            self.overruns[partition] = max(self.overruns.get(partition, 0), position)

    def note_commit(self, partition: int, position: int) -> None:
        if partition in self.overruns and position >= self.overruns[partition]:
            del self.overruns[partition]
            self._overruns_in_a_row = 0

    def note_step(self, ready: bool, partitions: Collection[OwnedPartition], now_ms: int) -> None:
        """A step of the session has ended. `now_ms` is the time of day, to hold the log's times against."""
        self._stepped_at = now = self._clock()
        if not ready:
            self._ready_since = None
        elif self._ready_since is None:
            self._ready_since = now
        elif now - self._ready_since >= _STEADY_S:
            self._failed_sessions = self._overruns_in_a_row = 0
        self._caught_up_at = {
            owned: self._caught_up_at.get(owned, now) if owned.lag > owned.waiting.records else now
            for owned in partitions
        }
        self._delays = self._lagging(now_ms) + _waiting(partitions, now_ms)

    def note_failure(self) -> None:
        """A session has ended with an error of the broker, or could not begin."""
        self._failed_sessions += self._stepped_at is not None
        self._stepped_at = self._ready_since = None
        self._caught_up_at = {}
        self._delays = []

    def _lagging(self, now_ms: int) -> list[str]:
        """Two measures must agree: a busy partition is seldom quite caught up, and the broker's clock may be off."""
        waits_s = [
            min(self._clock() - caught_up_at, (now_ms - owned.clock_ms) / 1000)
            for owned, caught_up_at in self._caught_up_at.items()
            if owned.clock_ms is not None
        ]
        longest_s = max(waits_s, default=0)
        return [f"the scorer has been behind for {_in_words(longest_s)}"] if longest_s > _FAR_BEHIND_S else []


def _waiting(partitions: Collection[OwnedPartition], now_ms: int) -> list[str]:
    overdue = [owned.waiting for owned in partitions if owned.waiting.waited_s(now_ms) > _FAR_BEHIND_S]
    if not overdue:
        return []
    names = listed([name for waiting in overdue for name in waiting.names])
    longest_s = max(waiting.waited_s(now_ms) for waiting in overdue)
    return [f"the readings of {names} have waited up to {_in_words(longest_s)} for long work, such as a fit"]


def _in_words(seconds: float) -> str:
    return duration(1000 * round(seconds))
