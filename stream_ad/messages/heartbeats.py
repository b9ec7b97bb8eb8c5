"""The topic of heartbeats, from which anyone can tell that a scorer is dead or behind."""

from typing import Literal

from stream_ad.messages.envelope import Versioned
from stream_ad.messages.recreations import Recreation
from stream_ad.messages.waiting import WaitingAssets


class Heartbeat(Versioned):
    """A scorer sends one for each partition that it owns, every `interval_s`, however busy it is.

    A partition with no recent heartbeat has no scorer. One whose `clock_ms` trails the heartbeat's own time in the
    log by much more than `interval_s` is behind; both times are the broker's, so the hosts' clocks do not matter.
    """

    scorer: str  # host and process id
    partition: int
    partitions: int
    interval_s: float
    state: Literal["restoring", "scoring"]
    clock_ms: int | None  # the log's time of the last record that was scored and committed, or read again
    lag: int  # records that wait
    waiting: WaitingAssets = WaitingAssets()  # those that trail `clock_ms`
    assets: int
    takes_commands: bool  # it has a command secret
    recreations: tuple[Recreation, ...] = ()  # the topics that were created again in the last day

    def behind_s(self, appended_ms: int) -> float | None:
        """How far behind the partition was, given the time of this heartbeat's record; None before its first record."""
        if self.clock_ms is None:
            return None
        trailing_s = (appended_ms - self.clock_ms) / 1000
        return max(trailing_s - self.interval_s, 0)
