"""Collects what a producer yields between two sends, with its times and values made numbers."""

import math
import reprlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from datetime import tzinfo
from threading import Event
from typing import Any

from producers.log import RecurringWarnings
from producers.runtime.arrays import LONGEST_ARRAY, elements_by_suffix, is_array, with_suffix
from producers.runtime.backfill import PastValue
from producers.values import as_number, epoch_ms
from producers.waveforms.intake import WaveformIntake, WaveformPiece, tag_values_of
from producers.waveforms.packets import Packet
from stream_ad.aligning.aligner import REMEMBERED_TAGS
from stream_ad.aligning.state_tags import StateTags
from stream_ad.aligning.tag_values import TagValueColumns
from stream_ad.aligning.tags import Tag, full_name
from stream_ad.errors import StreamAdError
from stream_ad.producer import Produced, Row, TagValue, Time, Value, Waveform
from stream_ad.readings import Readings
from stream_ad.settings import Settings
from stream_ad.zones.abbreviations import UnsettledZone

NO_NUMBERS = "left out values that are not numbers; the text of a state is sent if monitor.states names it"
TEXT_FOR_NUMBER = "text from a tag that has given numbers counts as missing"
BAD_QUALITY = "values of bad quality count as missing"
NO_ZONE = "left out values whose zone is an abbreviation of no certain meaning; set --timezone"
NO_TIME = "left out values whose time is neither ISO 8601 nor a count since 1970; see aligner.use_arrival_time"
LONG_ARRAYS = (
    f"left out arrays of more than {LONGEST_ARRAY} values; for a waveform of no stated rate, set vibration.rate_hz"
)
EMPTY_ARRAYS = "left out empty arrays"
REMEMBERED_ARRAYS = 1 << 15


@dataclass
class ProducedBatch:
    """What a producer has yielded since the last send."""

    readings: list[Readings] = field(default_factory=list)  # whole rows, which need no aligning
    tag_values: TagValueColumns = field(default_factory=TagValueColumns)
    past_values: TagValueColumns = field(default_factory=TagValueColumns)
    waveforms: list[WaveformPiece] = field(default_factory=list)
    receipts: list[Event] = field(default_factory=list)  # to be set once everything before them is safe
    size: int = 0  # its items and their values, by which its memory is bounded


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
        self._is_ignored = is_ignored
        self._states = states or StateTags(Settings())
        self._zone = zone
        self._use_arrival_time = use_arrival_time
        # Text from a tag that has given a number means missing, as "Bad Input" does. Other text is left out.
        self._numeric_tags: set[Tag] = set()
        self._suffixes: dict[Tag, list[str]] = {}  # of the numbers in each tag's last array
        self._last_time: tuple[Time, int] = (None, 0)  # as given and in ms: the values of a message mostly share one
        self._warnings = warnings or RecurringWarnings()
        self._waveforms = WaveformIntake(settings or Settings(), zone, use_arrival_time, self._warnings)

    def put(self, item: Produced, batch: ProducedBatch, clock_ms: int) -> None:
        """`clock_ms` is when the item arrived. Raises `StreamAdError` if it is of no type that a producer may yield."""
        batch.size += 1
        if isinstance(item, TagValue):
            self._put_tag_value(item, batch, clock_ms)
        elif isinstance(item, Row):
            self._put_row(item, batch, clock_ms)
        elif isinstance(item, Waveform):
            _add_pieces(self._waveforms.of_waveform(item, clock_ms), batch)
        elif isinstance(item, Readings):
            batch.readings.append(item)
            batch.size += len(item.values)
        elif isinstance(item, Event):
            batch.receipts.append(item)
        else:
            raise StreamAdError(f"a producer yields Row, TagValue or Readings, not {reprlib.repr(item)}")

    def _put_row(self, row: Row, batch: ProducedBatch, clock_ms: int) -> None:
        asset = str(row.asset)
        time_ms = self._time_ms(row.time, clock_ms, asset, count=len(row.values))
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
                for suffix, element in self._read_array(array, topic, batch, clock_ms).items():
                    values.setdefault(sensor + suffix, self._row_value(asset, sensor + suffix, element))
                    if sensor in units:
                        units.setdefault(sensor + suffix, units[sensor])
            else:
                values[sensor] = self._row_value(asset, sensor, given)
        if row.values and not values:  # it had only arrays that gave no sensors
            return
        if asset in self._waveforms.assets:  # whose rows the aligner must join with this one
            for tag, *_ in tag_values_of(Row(asset, values)):
                batch.tag_values.append(tag, time_ms, values[tag[1]])
                if tag[1] in units:
                    batch.tag_values.units[tag] = units[tag[1]]
            batch.size += len(values)
            return
        readings = Readings.of_asset(asset, list(values), [time_ms], [list(values.values())])
        self.put(replace(readings, units={0: units}) if units else readings, batch, clock_ms)

    def _row_value(self, asset: str, sensor: str, given: Value) -> float:
        """A number, a state's code, or else missing."""
        if (number := as_number(given)) is not None:
            return number
        if isinstance(given, str) and self._states.has_sensor(asset, sensor):
            return self._states.coded(given)
        self._drop((asset, sensor), NO_NUMBERS, f" = {_shown(given)}", self._warnings.topic_of(asset))
        return math.nan

    def _put_tag_value(self, item: TagValue, batch: ProducedBatch, clock_ms: int) -> None:
        tag, given, time, good = item
        value = as_number(given)
        if value is None or math.isnan(value):
            if isinstance(given, Packet):
                self._put_packet(given, time, batch, clock_ms)
                return
            if is_array(given) or tag in self._suffixes:
                self._put_elements(item, batch, clock_ms)
                return
            if value is None and (value := self._of_no_number(item)) is None:
                return
        if len(self._numeric_tags) >= REMEMBERED_TAGS:
            self._numeric_tags.clear()
        self._numeric_tags.add(tag)
        if unit := item.unit:
            batch.tag_values.units[tag] = unit
        if not good:
            self._drop(tag, BAD_QUALITY)
        if isinstance(item, PastValue):
            batch.past_values.append(tag, item.time_ms, value)
            return
        time_ms = self._time_ms(time, clock_ms, tag)
        if time_ms is not None:
            batch.tag_values.append(tag, time_ms, value if good else math.nan)

    def _of_no_number(self, item: TagValue) -> float | None:
        """A state's code, or missing if the tag has given numbers, or else `None` for a value that is left out."""
        if isinstance(item.value, str) and self._states.has_tag(item.tag):
            return self._states.coded(item.value)
        is_numeric = item.tag in self._numeric_tags
        self._drop(item.tag, TEXT_FOR_NUMBER if is_numeric else NO_NUMBERS, f" = {_shown(item.value)}")
        return math.nan if is_numeric else None

    def _put_packet(self, packet: Packet, time: Time, batch: ProducedBatch, clock_ms: int) -> None:
        pieces, other_items = self._waveforms.of_packet(packet, time, clock_ms)
        _add_pieces(pieces, batch)
        for item in other_items:
            self.put(item, batch, clock_ms)

    def _put_elements(self, array: TagValue, batch: ProducedBatch, clock_ms: int) -> None:
        """Elements that the tag's last array had, and that this value lacks, are missing."""
        topic = self._warnings.topic_of(array.tag)
        given = self._read_array(array, topic, batch, clock_ms) if is_array(array.value) else {}
        if isinstance(array.value, str):
            self._drop(array.tag, TEXT_FOR_NUMBER, f" = {array.value}")
        by_suffix = dict.fromkeys(self._suffixes.get(array.tag, ())) | given
        if given:
            if len(self._suffixes) >= REMEMBERED_ARRAYS:
                self._suffixes.clear()
            self._suffixes[array.tag] = [suffix for suffix, element in given.items() if as_number(element) is not None]
        elements = [
            TagValue(with_suffix(array.tag, suffix), element, array.time, array.good).with_unit(array.unit)
            for suffix, element in by_suffix.items()
        ]
        self._warnings.note_topic(topic, elements)
        for element in elements:
            self.put(element, batch, clock_ms)

    def _read_array(self, array: TagValue, topic: str, batch: ProducedBatch, clock_ms: int) -> dict[str, Any]:
        """Every array comes here, from any format or producer. Returns the elements that are sensors, by suffix."""
        if self._is_ignored(array.tag):
            return {}
        if (pieces := self._waveforms.of_array(array, clock_ms)) is not None:
            _add_pieces(pieces, batch)
            return {}
        elements = elements_by_suffix(array.value)
        if not elements:
            self._drop(array.tag, LONG_ARRAYS if elements is None else EMPTY_ARRAYS, topic=topic)
        return elements or {}

    def _time_ms(self, time: Time, clock_ms: int, owner: Tag, count: int = 1) -> int | None:
        """The time of a tag's value or an asset's row, or `None`, with a warning, if it cannot be read."""
        if time is None or self._use_arrival_time:
            return clock_ms
        try:
            last = self._last_time[0]
            if time is not last and (type(time) is not int or time != last):  # a local time may mean two instants
                self._last_time = time, epoch_ms(time, self._zone, clock_ms)
            return self._last_time[1]
        except UnsettledZone as doubt:
            self._warnings.drop_tag(owner, NO_ZONE, f"{full_name(owner)}: {doubt}", count)
            return None
        except (ValueError, TypeError, OverflowError):
            self._warnings.drop_tag(owner, NO_TIME, f"{full_name(owner)} at {_shown(time)}", count)
            return None

    def _drop(self, tag: Tag, reason: str, detail: str = "", topic: str | None = None) -> None:
        if not self._is_ignored(tag):
            name = full_name(tag)
            self._warnings.drop(topic or self._warnings.topic_of(tag), reason, name, name + detail)


def _add_pieces(pieces: list[WaveformPiece], batch: ProducedBatch) -> None:
    batch.waveforms += pieces
    batch.size += sum(len(piece.samples) for piece in pieces)


def _shown(value: object) -> str:
    """A value for the log, which takes little time however large it is."""
    return reprlib.repr(value) if isinstance(value, list | dict | bytes | int) else str(value)
