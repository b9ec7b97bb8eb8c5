"""Reads the times of the rows and values that a producer yields."""

from datetime import tzinfo

from producers.log import RecurringWarnings
from producers.runtime.losses import NO_TIME, NO_ZONE, shown
from producers.values import epoch_ms
from stream_ad.aligning.tags import Tag, full_name
from stream_ad.producer import Time
from stream_ad.zones.abbreviations import UnsettledZone


class ItemTimes:
    """Remembers the last time that it has read, since the values of a message mostly share one."""

    def __init__(self, zone: tzinfo, use_arrival_time: bool, warnings: RecurringWarnings) -> None:
        self._zone = zone
        self._use_arrival_time = use_arrival_time
        self._warnings = warnings
        self._last_time: Time = None
        self._last_ms = 0

    def in_ms(self, time: Time, clock_ms: int, owner: Tag, count: int = 1) -> int | None:
        """The time of a tag's value, or of `count` values in an asset's row. `None` means that they are dropped."""
        if time is None or self._use_arrival_time:
            return clock_ms
        # Equal texts or datetimes of two messages may be two instants, in the hour that autumn repeats.
        if time is self._last_time or (type(time) is int and time == self._last_time):
            return self._last_ms
        try:
            self._last_ms = epoch_ms(time, self._zone, clock_ms)
        except UnsettledZone as doubt:
            self._warnings.drop_tag(owner, NO_ZONE, f"{full_name(owner)}: {doubt}", count)
            return None
        except (ValueError, TypeError, OverflowError):
            self._warnings.drop_tag(owner, NO_TIME, f"{full_name(owner)} at {shown(time)}", count)
            return None
        self._last_time = time
        return self._last_ms
