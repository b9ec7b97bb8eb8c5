"""Keeps the arrays of a message together with its other values, which belong in the same row."""

import re
from collections import defaultdict
from typing import Any, NamedTuple

from producers.runtime.arrays import LONGEST_ARRAY, MessageArray, is_array
from producers.values import as_number
from producers.waveforms.stated import SOURCE_KEYS, Stated, folded, is_moment, stated_beside
from producers.waveforms.timed_samples import TimedSamples, with_timed_samples
from stream_ad.aligning.tags import Tag
from stream_ad.producer import Row, TagValue

FEWEST_PACKET_SAMPLES = 8  # shorter arrays are phases and the like, whatever stands beside them
_SINGLE_VALUES = frozenset((float, int, bool, str, type(None)))
_ARRAYS = (list, TimedSamples)
_AXIS = re.compile(r"(?:[agv]|acc|accel|acceleration|vib|vel)?[-_]?[xyz]", re.IGNORECASE)


class Packet(NamedTuple):
    """The value of a `TagValue` that stands for a message's items of one time, some of which may be waveforms."""

    items: list[Row | TagValue]
    is_dated: bool  # by its source. Any other time that it is given is that of its arrival


def with_packets(items: list[Row | TagValue]) -> list[Row | TagValue]:
    """A message's items as they are, or as packets if it may hold waveforms."""
    items = with_timed_samples(items)
    if _SINGLE_VALUES.issuperset([type(item[1]) for item in items]):  # the usual case, which is quick to see
        return items
    if not any(map(_may_hold_waveform, items)):
        return items
    by_time: defaultdict[str, list[Row | TagValue]] = defaultdict(list)
    for item in items:
        by_time[str(item.time)].append(item)
    packed: list[Row | TagValue] = []
    for group in by_time.values():
        if first := next(filter(_may_hold_waveform, group), None):
            packet: Any = Packet(group, is_dated=first.time is not None)
            packed.append(TagValue(first[0], packet, first.time))
        else:
            packed += group
    return packed


def value_count(item: Row | TagValue) -> int:
    """About how many values an item holds, with those of a packet's arrays."""
    values = item.values.values() if isinstance(item, Row) else [item.value]
    return sum(map(_size, values))


def _size(value: Any) -> int:
    if isinstance(value, Packet):
        return sum(map(value_count, value.items))
    if isinstance(value, TimedSamples):
        return len(value.samples)
    if isinstance(value, list):
        return sum(len(element) if isinstance(element, list) else 1 for element in value)
    return 1


def axes_of(elements: list[Any]) -> dict[str, list[Any]] | None:
    """The samples of each axis, if these are many objects such as `{"x": 0.1, "y": 0.2, "z": 1.0}`."""
    if len(elements) <= LONGEST_ARRAY or not all(isinstance(element, dict) for element in elements):
        return None
    axes = dict.fromkeys(key for element in elements for key in element)
    if not all(map(_AXIS.fullmatch, axes)):
        return None
    return {axis: [element.get(axis) for element in elements] for axis in axes}


def stated_of(tag: Tag, array: Any) -> Stated:
    """What an array's message says of it. An array from elsewhere has only its name."""
    name = tag.rpartition("/")[2] if isinstance(tag, str) else tag[1]
    return stated_beside(name, len(array), array.beside if isinstance(array, MessageArray) else {})


def keys_naming_channel(document: dict[str, Any]) -> set[str]:
    """The keys such as `axis` of an object whose only values are waveforms, and which so cannot be merged by them."""
    if list not in map(type, document.values()):
        return set()
    arrays = {key: value for key, value in document.items() if isinstance(value, list)}
    statements = [stated_beside(key, len(array), document) for key, array in arrays.items() if may_be_waveform(array)]
    if len(statements) < len(arrays) or not all(each.rate_hz and each.is_waveform for each in statements):
        return set()
    describing = frozenset().union(*(each.keys for each in statements))
    others = (value for key, value in document.items() if key not in arrays and folded(key) not in describing)
    if any(isinstance(value, dict) or (as_number(value) is not None and not is_moment(value)) for value in others):
        return set()
    return {key for key in document if folded(key) in SOURCE_KEYS}


def _may_hold_waveform(item: Row | TagValue) -> bool:
    if isinstance(item, Row):
        values = item.values.values()
        if _SINGLE_VALUES.issuperset(map(type, values)):
            return False
        return any(isinstance(value, list) and may_be_waveform(value) for value in values)
    return isinstance(item.value, _ARRAYS) and may_be_waveform(item.value)


def may_be_waveform(value: Any) -> bool:
    """A quick look, which rules out single values and most short arrays."""
    if isinstance(value, TimedSamples):
        return True
    if not is_array(value) or not len(value):
        return False
    length = max(len(value), len(value[0]) if is_array(value[0]) else 0)
    return length > LONGEST_ARRAY or (length >= FEWEST_PACKET_SAMPLES and stated_of("", value).is_rate_plain)
