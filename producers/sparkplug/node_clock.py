"""Follows an edge node's clock, which need not agree with ours, so that repeats and deaths fit among its values."""

from producers.sparkplug.message import FURTHEST_AHEAD_MS, Arrival, SparkplugMessage, stamp_ms


class NodeClock:
    """The time of the node's latest message, and how long ago that came."""

    def __init__(self, use_arrival_time: bool) -> None:
        self._use_arrival_time = use_arrival_time
        self._sent_ms: int | None = None
        self._listened_ms = 0  # at that message's arrival
        self._error_ms = 0  # by which the node's stamps are ahead of the times that are given out

    def follow(self, message: SparkplugMessage) -> int:
        """When the message was sent. The clock goes on from there."""
        if message.is_history:
            return self.now_ms(message.arrival)
        stamped_ms = _stamped_ms(message) or message.arrival.clock_ms
        self._sent_ms = message.arrival.clock_ms if self._use_arrival_time else stamped_ms
        self._error_ms = stamped_ms - self._sent_ms
        self._listened_ms = message.arrival.listened_ms
        return self._sent_ms

    def now_ms(self, now: Arrival) -> int:
        return now.clock_ms if self._sent_ms is None else self._sent_ms + now.listened_ms - self._listened_ms

    def death_ms(self, death: SparkplugMessage) -> int:
        """A death that the broker publishes was written when the node connected, and has that time or none."""
        now_ms = self.now_ms(death.arrival)
        stamped_ms = self.corrected_ms(stamp_ms(death.payload) or 0)
        is_farewell = self._sent_ms is not None and self._sent_ms < stamped_ms <= now_ms + FURTHEST_AHEAD_MS
        return stamped_ms if is_farewell else now_ms

    def is_future(self, time_ms: int, message: SparkplugMessage) -> bool:
        """Whether a value of that time cannot have been measured yet when the message was sent."""
        stamped_ms = stamp_ms(message.payload)
        sent_ms = self.corrected_ms(stamped_ms) if stamped_ms else message.arrival.clock_ms
        return time_ms > max(sent_ms, self.now_ms(message.arrival)) + FURTHEST_AHEAD_MS

    def corrected_ms(self, stamped_ms: int) -> int:
        """A stamp of the node's, moved to our clock if `aligner.use_arrival_time` says that its own is wrong."""
        return stamped_ms - self._error_ms


def _stamped_ms(message: SparkplugMessage) -> int | None:
    metrics_ms = (stamp_ms(metric) or 0 for metric in message.payload.metrics)
    return stamp_ms(message.payload) or max(metrics_ms, default=None)
