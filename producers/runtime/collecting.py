"""Collects what a producer yields between two sends, with its times and values made numbers."""

import math
import reprlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from datetime import tzinfo
from threading import Event

from producers.log import RecurringWarnings
from producers.values import as_number, epoch_ms
from stream_ad.aligning.aligner import REMEMBERED_TAGS
from stream_ad.aligning.state_tags import StateTags
from stream_ad.aligning.tag_values import TagValueColumns
from stream_ad.aligning.tags import Tag, full_name
from stream_ad.errors import StreamAdError
from stream_ad.producer import Produced, Row, TagValue, Time, Value
from stream_ad.readings import Readings
from stream_ad.settings import Settings

NO_NUMBERS = "left out values that are not numbers; the text of a state is sent if monitor.states names it"


@dataclass
class ProducedBatch:
    """What a producer has yielded since the last send."""

    readings: list[Readings] = field(default_factory=list)  # whole rows, which need no aligning
    tag_values: TagValueColumns = field(default_factory=TagValueColumns)
    receipts: list[Event] = field(default_factory=list)  # to be set once everything before them is safe
    size: int = 0  # its items and their values, by which its memory is bounded


class ItemCollector:
    """Puts each item that a producer yields into a batch. What cannot be understood is logged and left out."""

    def __init__(
        self, zone: tzinfo, use_arrival_time: bool, is_ignored: Callable[[Tag], bool], states: StateTags | None = None
    ) -> None:
        """Nothing is logged about the values of a tag that `is_ignored`."""
        self._is_ignored = is_ignored
        self._states = states or StateTags(Settings())
        self._zone = zone
        self._use_arrival_time = use_arrival_time
        # Text from a tag that has given a number means missing, as "Bad Input" does. Other text is left out.
        self._numeric_tags: set[Tag] = set()
        self._warnings = RecurringWarnings()

    def put(self, item: Produced, batch: ProducedBatch, clock_ms: int) -> None:
        """`clock_ms` is when the item arrived. Raises `StreamAdError` if it is of no type that a producer may yield."""
        batch.size += 1
        if isinstance(item, TagValue):
            self._put_tag_value(item, batch, clock_ms)
        elif isinstance(item, Row):
            self._put_row(item, batch, clock_ms)
        elif isinstance(item, Readings):
            batch.readings.append(item)
            batch.size += len(item.values)
        elif isinstance(item, Event):
            batch.receipts.append(item)
        else:
            raise StreamAdError(f"a producer yields Row, TagValue or Readings, not {reprlib.repr(item)}")

    def _put_row(self, row: Row, batch: ProducedBatch, clock_ms: int) -> None:
        time_ms = self._time_ms(row.time, clock_ms, row.asset)
        if time_ms is None:
            return
        sensors = [str(name) for name in row.values]
        values = [
            self._of_text(row.asset, str(name), given) if (number := as_number(given)) is None else number
            for name, given in row.values.items()
        ]
        readings = Readings.of_asset(str(row.asset), sensors, [time_ms], [values])
        if isinstance(row.units, Mapping):
            readings = replace(readings, units={0: {str(name): unit for name, unit in row.units.items()}})
        self.put(readings, batch, clock_ms)

    def _of_text(self, asset: str, sensor: str, given: Value) -> float:
        """The value of a row that is no number: a state's code, or else missing."""
        if isinstance(given, str) and self._states.has_sensor(str(asset), sensor):
            return self._states.coded(given)
        if not self._is_ignored((str(asset), sensor)):
            self._warnings.warn(NO_NUMBERS, f"{asset}/{sensor} = {given}")
        return math.nan

    def _put_tag_value(self, item: TagValue, batch: ProducedBatch, clock_ms: int) -> None:
        value = as_number(item.value)
        if value is None and isinstance(item.value, str) and self._states.has_tag(item.tag):
            value = self._states.coded(item.value)
        if value is None and item.tag not in self._numeric_tags:
            if not self._is_ignored(item.tag):
                self._warnings.warn(NO_NUMBERS, f"{full_name(item.tag)} = {item.value}")
            return
        if len(self._numeric_tags) >= REMEMBERED_TAGS:
            self._numeric_tags.clear()
        self._numeric_tags.add(item.tag)
        if item.unit:
            batch.tag_values.units[item.tag] = item.unit
        if not item.good and not self._is_ignored(item.tag):
            self._warnings.warn("values of bad quality count as missing", full_name(item.tag))
        time_ms = self._time_ms(item.time, clock_ms, item.tag)
        if time_ms is not None:
            batch.tag_values.append(item.tag, time_ms, value if item.good and value is not None else math.nan)

    def _time_ms(self, time: Time, clock_ms: int, owner: Tag) -> int | None:
        """The time of a tag's value or an asset's row, or `None`, with a warning, if it cannot be read."""
        if time is None or self._use_arrival_time:
            return clock_ms
        try:
            return epoch_ms(time, self._zone, clock_ms)
        except (ValueError, TypeError, OverflowError):
            reason = "left out values whose time is neither ISO 8601 nor a count since 1970"
            self._warnings.warn(f"{reason}; see aligner.use_arrival_time", f"{full_name(owner)} at {time}")
            return None
