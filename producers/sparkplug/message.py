"""One message of an edge node, as it passes from the wire to the node's state."""

from datetime import UTC
from typing import Any, NamedTuple

from producers.sparkplug.topics import SparkplugTopic
from producers.values import epoch_ms

FURTHEST_AHEAD_MS = 600_000  # of its node's clock, by which a stamp is believed
_YEAR_2000_MS = 946_684_800_000


class Arrival(NamedTuple):
    """A moment, by two clocks of ours."""

    clock_ms: int  # since 1970
    listened_ms: int  # how long messages have been listened for, which no setting of the clock changes


class SparkplugMessage(NamedTuple):
    topic: SparkplugTopic
    payload: Any
    arrival: Arrival
    digest: int  # equal for two deliveries of one message

    @property
    def seq(self) -> int | None:
        return int(self.payload.seq) if self.payload.HasField("seq") else None

    @property
    def bd_seq(self) -> int | None:
        """The number of the node's connection, which its birth and its death both carry."""
        for metric in self.payload.metrics:
            if metric.name.lower() == b"bdseq" and metric.WhichOneof("value"):
                return int(metric.long_value or metric.int_value)
        return None

    @property
    def is_history(self) -> bool:
        """Whether it holds only stored values. Its own timestamp may then be as old as they are."""
        metrics = self.payload.metrics
        return self.topic.is_data and bool(metrics) and all(map(_is_historical, metrics))


def stamp_ms(stamped: Any) -> int | None:
    """The time of a payload or a metric. One before 2000 is from a clock that was never set, and counts as none."""
    time_ms = epoch_ms(stamped.timestamp, UTC, 0)
    return time_ms if time_ms >= _YEAR_2000_MS else None


def _is_historical(metric: Any) -> bool:
    return bool(metric.is_historical) or any(map(_is_historical, metric.template_value.metrics))
