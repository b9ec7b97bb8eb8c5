"""Collects what a producer yields between two sends, with its times and values made numbers."""

import math
import reprlib
from collections.abc import Callable, Mapping
from dataclasses import replace
from datetime import tzinfo
from threading import Event

from producers.log import RecurringWarnings
from producers.runtime.array_intake import ArrayIntake
from producers.runtime.arrays import is_array
from producers.runtime.backfill import PastValue
from producers.runtime.batch import ProducedBatch
from producers.runtime.item_times import ItemTimes
from producers.runtime.losses import BAD_QUALITY, NO_NUMBERS, TEXT_FOR_NUMBER, TagLosses
from producers.values import as_number
from producers.waveforms.intake import WaveformIntake
from producers.waveforms.packets import Packet
from stream_ad.aligning.aligner import REMEMBERED_TAGS
from stream_ad.aligning.state_tags import StateTags
from stream_ad.aligning.tags import PlacedTag, Tag, TagTarget
from stream_ad.errors import StreamAdError
from stream_ad.producer import Produced, Row, TagValue, Time, Value, Waveform
from stream_ad.readings import Readings
from stream_ad.settings import Settings


class ItemCollector:
    """Puts each item that a producer yields into a batch. What cannot be understood is logged and left out."""

    def __init__(
        self,
        zone: tzinfo,
        use_arrival_time: bool,
        is_ignored: Callable[[Tag], bool],
        states: StateTags | None = None,
        warnings: RecurringWarnings | None = None,
        settings: Settings | None = None,
    ) -> None:
        """Nothing is logged about the values of a tag that `is_ignored`."""
        self._states = states or StateTags(Settings())
        self._warnings = warnings or RecurringWarnings()
        self._losses = TagLosses(self._warnings, is_ignored)
        self._times = ItemTimes(zone, use_arrival_time, self._warnings)
        self._waveforms = WaveformIntake(settings or Settings(), zone, use_arrival_time, self._warnings)
        self._arrays = ArrayIntake(self._waveforms, self._losses)
        # Text from a tag that has given a number means missing, as "Bad Input" does. Other text is left out.
        self._numeric_tags: set[Tag] = set()

    def put(self, item: Produced, batch: ProducedBatch, clock_ms: int) -> None:
        """`clock_ms` is when the item arrived. Raises `StreamAdError` if it is of no type that a producer may yield."""
        batch.size += 1
        if isinstance(item, TagValue):
            self._put_tag_value(item, batch, clock_ms)
        elif isinstance(item, Row):
            self._put_row(item, batch, clock_ms)
        elif isinstance(item, Waveform):
            batch.add_waveforms(self._waveforms.of_waveform(item, clock_ms))
        elif isinstance(item, Readings):
            batch.add_readings(item)
        elif isinstance(item, Event):
            batch.receipts.append(item)
        else:
            raise StreamAdError(f"a producer yields Row, TagValue or Readings, not {reprlib.repr(item)}")

    def _put_row(self, row: Row, batch: ProducedBatch, clock_ms: int) -> None:
        asset = str(row.asset)
        time_ms = self._times.in_ms(row.time, clock_ms, asset, count=len(row.values))
        if time_ms is None:
            return
        units = {str(name): unit for name, unit in row.units.items()} if isinstance(row.units, Mapping) else {}
        values: dict[str, float] = {}
        for name, given in row.values.items():
            sensor = str(name)
            if (number := as_number(given)) is not None:
                values[sensor] = number
            elif is_array(given):
                topic = self._warnings.topic_of(asset)
                array = TagValue((asset, sensor), given, time_ms).with_unit(units.get(sensor))
                for suffix, element in self._arrays.elements(array, topic, batch, clock_ms).items():
                    values.setdefault(sensor + suffix, self._row_value(asset, sensor + suffix, element))
                    if sensor in units:
                        units.setdefault(sensor + suffix, units[sensor])
            else:
                values[sensor] = self._row_value(asset, sensor, given)
        if row.values and not values:  # it had only arrays that gave no sensors
            return
        if asset in self._waveforms.assets:  # whose rows the aligner must join with this one
            _add_singly(asset, values, units, time_ms, batch)
            return
        readings = Readings.of_asset(asset, list(values), [time_ms], [list(values.values())])
        batch.add_readings(replace(readings, units={0: units}) if units else readings)

    def _row_value(self, asset: str, sensor: str, given: Value) -> float:
        """A number, a state's code, or else missing."""
        if (number := as_number(given)) is not None:
            return number
        if isinstance(given, str) and self._states.has_sensor(asset, sensor):
            return self._states.coded(given)
        self._losses.report((asset, sensor), NO_NUMBERS, given, self._warnings.topic_of(asset))
        return math.nan

    def _put_tag_value(self, item: TagValue, batch: ProducedBatch, clock_ms: int) -> None:
        tag, given, time, good = item
        value = given if type(given) is float and math.isfinite(given) else as_number(given)  # most need no call
        if value is None or math.isnan(value):
            if isinstance(given, Packet):
                self._put_packet(given, time, batch, clock_ms)
                return
            if is_array(given) or self._arrays.has_given_arrays(tag):
                self._put_elements(item, batch, clock_ms)
                return
            if value is None and (value := self._of_no_number(item)) is None:
                return
        if tag not in self._numeric_tags:
            if len(self._numeric_tags) >= REMEMBERED_TAGS:
                self._numeric_tags.clear()
            self._numeric_tags.add(tag)
        if not good:
            self._losses.report(tag, BAD_QUALITY)
        if type(item) is not TagValue:  # only its subclasses carry more
            if unit := item.unit:
                batch.tag_values.units[tag] = unit
            if isinstance(item, PastValue):
                batch.past_values.append(tag, item.time_ms, value)
                return
        time_ms = self._times.in_ms(time, clock_ms, tag)
        if time_ms is not None:
            batch.tag_values.append(tag, time_ms, value if good else math.nan)

    def _of_no_number(self, item: TagValue) -> float | None:
        """A state's code, or missing if the tag has given numbers, or else `None` for a value that is left out."""
        if isinstance(item.value, str) and self._states.has_tag(item.tag):
            return self._states.coded(item.value)
        is_numeric = item.tag in self._numeric_tags
        self._losses.report(item.tag, TEXT_FOR_NUMBER if is_numeric else NO_NUMBERS, item.value)
        return math.nan if is_numeric else None

    def _put_packet(self, packet: Packet, time: Time, batch: ProducedBatch, clock_ms: int) -> None:
        pieces, other_items = self._waveforms.of_packet(packet, time, clock_ms)
        batch.add_waveforms(pieces)
        for item in other_items:
            self.put(item, batch, clock_ms)

    def _put_elements(self, array: TagValue, batch: ProducedBatch, clock_ms: int) -> None:
        topic = self._warnings.topic_of(array.tag)
        elements = self._arrays.tag_values(array, topic, batch, clock_ms)
        self._warnings.note_topic(topic, elements)
        for element in elements:
            self.put(element, batch, clock_ms)


def _add_singly(
    asset: str, values: dict[str, float], units: dict[str, str], time_ms: int, batch: ProducedBatch
) -> None:
    """Add a row as tag values, which go through the aligner. Its rules do not apply to rows."""
    for sensor, value in values.items():
        tag = PlacedTag.of(TagTarget(asset, sensor, max_age_s=None))
        batch.tag_values.append(tag, time_ms, value)
        if sensor in units:
            batch.tag_values.units[tag] = units[sensor]
    batch.size += len(values)
