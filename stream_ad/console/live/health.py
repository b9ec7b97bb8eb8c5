"""Whether what the console shows is live, judged from the scorers' heartbeats."""

import time
from collections.abc import Callable
from typing import Literal, NamedTuple

from pydantic import BaseModel

from stream_ad.messages.heartbeats import Heartbeat
from stream_ad.wording import duration, listed

_NAMED_ASSETS = 5


class ConsoleHealth(BaseModel):
    """Unless it is `live`, alarms and scores may be out of date."""

    state: Literal["live", "behind", "no_scorer", "no_broker"]
    message: str = ""
    losses: list[str] = []  # what may be missing from the last day, even if all is live now


class _HeardHeartbeat(NamedTuple):
    """A partition's newest heartbeat."""

    heard_s: float  # by the console's own clock
    behind_s: float
    waited_s: float  # by the assets that trail their partition
    heartbeat: Heartbeat


class HeartbeatTracker:
    """Keeps each partition's newest heartbeat.

    The console is live if every partition has a scorer and none is behind. Silence is never taken for health.
    """

    def __init__(self, partitions: int, stale_after_s: float, clock: Callable[[], float] = time.monotonic) -> None:
        self.broker_problem: str | None = None  # set by whoever finds the broker out of reach
        self.remedy = "Start `stream-ad run`."  # for the lack of any scorer
        self._partitions = partitions
        self._stale_after_s = stale_after_s
        self._clock = clock
        self._beats: dict[int, _HeardHeartbeat] = {}  # by partition

    def see(self, heartbeat: Heartbeat, appended_ms: int) -> None:
        """Take a heartbeat, with the time at which it was appended to the log."""
        beat = _HeardHeartbeat(
            heard_s=self._clock(),
            behind_s=heartbeat.behind_s(appended_ms) or 0,
            waited_s=heartbeat.waiting.waited_s(appended_ms),
            heartbeat=heartbeat,
        )
        self._beats = self._beats | {heartbeat.partition: beat}  # replaced whole, for the threads that read it
        self.broker_problem = None

    @property
    def silent(self) -> bool:
        """Whether no scorer at all has reported lately."""
        return not self._fresh()

    @property
    def takes_commands(self) -> bool:
        """Whether every scorer that reports has the secret with which to check a command."""
        return all(beat.heartbeat.takes_commands for beat in self._fresh())

    def health(self) -> ConsoleHealth:
        """Whether the console is live, and what has been lost lately."""
        return self._liveness().model_copy(update={"losses": self._losses()})

    def _losses(self) -> list[str]:
        """A sentence for each topic that was created again, from the partition that may have lost the most."""
        told = [recreation for beat in self._beats.values() for recreation in beat.heartbeat.recreations]
        told.sort(key=lambda recreation: recreation.known_until_ms or 0, reverse=True)
        by_topic = {recreation.topic: recreation.sentence for recreation in told if recreation.loses_anything}
        return [by_topic[topic] for topic in sorted(by_topic)]

    def _liveness(self) -> ConsoleHealth:
        """Whether the console is live, and if not, the gravest reason."""
        fresh = self._fresh()
        if not fresh and self.broker_problem:
            return ConsoleHealth(state="no_broker", message=f"No alarm can arrive: {self.broker_problem}")
        if not fresh:
            last_heard_s = max((beat.heard_s for beat in self._beats.values()), default=None)
            silence = "yet" if last_heard_s is None else f"for {_in_words(self._clock() - last_heard_s)}"
            message = f"No scorer has reported {silence}, so nothing is being watched. {self.remedy}"
            return ConsoleHealth(state="no_scorer", message=message)
        if len(fresh) < self._partitions:
            unwatched = f"{self._partitions - len(fresh)} of {self._partitions} partitions"
            message = f"No scorer reports for {unwatched}, whose assets are not watched."
            return ConsoleHealth(state="no_scorer", message=message)
        if any(beat.heartbeat.state == "restoring" for beat in fresh):
            message = "A scorer is loading its saved state. New alarms will come late."
            return ConsoleHealth(state="behind", message=message)
        behind_s = max(beat.behind_s for beat in fresh)
        if behind_s > self._stale_after_s:
            message = f"Readings wait {_in_words(behind_s)} to be scored, so alarms come late."
            return ConsoleHealth(state="behind", message=message)
        if waiting := [beat for beat in fresh if beat.waited_s > self._stale_after_s]:
            return ConsoleHealth(state="behind", message=_who_waits(waiting))
        return ConsoleHealth(state="live")

    def _fresh(self) -> list[_HeardHeartbeat]:
        """The heartbeats that are not stale. A scorer that is set to beat seldom is allowed two of its intervals."""
        return [
            beat
            for beat in self._beats.values()
            if self._clock() - beat.heard_s <= max(self._stale_after_s, 2 * beat.heartbeat.interval_s)
        ]


def _who_waits(beats: list[_HeardHeartbeat]) -> str:
    names = [name for beat in beats for name in beat.heartbeat.waiting.names][:_NAMED_ASSETS]
    others = sum(beat.heartbeat.waiting.assets for beat in beats) - len(names)
    assets = listed(names) + (f" and {others:,} more" if others else "")
    waited = _in_words(max(beat.waited_s for beat in beats))
    return f"Not watched for now: {assets}, whose readings have waited {waited} for their models. Others are watched."


def _in_words(seconds: float) -> str:
    return duration(1000 * round(seconds))
