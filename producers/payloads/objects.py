"""Reads the values of a JSON object, and of all the objects and lists within it."""

from collections.abc import Iterator
from typing import Any

from producers.payloads import keys
from producers.payloads.lists import place_objects
from producers.payloads.message import NO_VALUES, MessageContext, Place
from producers.payloads.times import SampleTimes, is_time, latest, pop_time
from producers.runtime.losses import BAD_QUALITY
from producers.waveforms.packets import axes_of
from stream_ad.aligning.tags import Tag, full_name
from stream_ad.producer import Row, TagValue

Items = Iterator[Row | TagValue]

UNEQUAL_LENGTHS = "left out arrays that are not as long as the list of times beside them"

_ROW_KEYS = frozenset(("values", "units", "version"))
_VALUE_KEYS = frozenset(("value", "quality", "q", "unit", "units"))
_NESTED = frozenset((dict, list))


def read_object(document: dict[str, Any], place: Place, message: MessageContext) -> Items:
    """Read an object that has been given its place: a row, one value, or an object of sensors."""
    if isinstance(document.get("values"), dict) and not place.group:
        return read_row(document, place, message)
    if "value" in map(str.lower, document):
        return read_value((place.asset, place.group or "value"), document, place, message)
    return read_sensors(document, place, message)


def read_sensors(document: dict[str, Any], place: Place, message: MessageContext) -> Items:
    """A value for each key of an object. The keys of nested objects are joined by dots."""
    asset, group, time, is_named, around = place
    time = pop_time(document, time)
    if not document:
        message.drop(NO_VALUES, group)
    single_time = latest(time)
    for key, value in document.items():
        sensor = f"{group}.{key}" if group else key
        if type(value) not in _NESTED:
            yield TagValue((asset, sensor), value, single_time)
        elif isinstance(value, list):
            parent = Place(asset, group, time, is_named, (document, *around))
            yield from read_list((asset, sensor), key, value, parent, message)
        else:
            inner = Place(asset, sensor, time, is_named, (document, *around))
            if "value" in map(str.lower, value):
                yield from read_value((asset, sensor), value, inner, message)
            else:
                yield from read_sensors(value, inner, message)


def read_value(tag: Tag, document: dict[str, Any], place: Place, message: MessageContext) -> Items:
    """Read an object that holds one `value`, perhaps with its time, quality and unit."""
    fields = {key.lower(): value for key, value in document.items()}
    time = place.time if _VALUE_KEYS.issuperset(fields) else pop_time(fields, place.time)
    good = message.dialect.is_good(fields.get("quality", fields.get("q")))
    unit = fields.get("unit", fields.get("units"))
    value: Any = fields.get("value")
    if not _VALUE_KEYS.issuperset(fields):
        good = good and not str(fields.get("status")).lower().startswith(("bad", "uncertain"))
        unused = {key: None for key in document if key.lower() in fields and key.lower() not in _VALUE_KEYS}
        message.drop_other_keys(unused, ("status", "Status") if not good else (), place.group)
    if type(value) not in _NESTED:
        yield TagValue(tag, value, latest(time), good).with_unit(unit)
        return

    asset, group = (tag, "") if isinstance(tag, str) else tag
    inner = Place(asset, group, time, place.is_named, (document, *place.around))
    items = (
        read_list(tag, "value", value, inner, message)
        if isinstance(value, list)
        else read_object(value, inner, message)
    )
    for item in items:
        if isinstance(item, TagValue):
            yield item._replace(good=item.good and good).with_unit(item.unit or unit)
        else:
            yield item


def read_list(tag: Tag, key: str, elements: list[Any], parent: Place, message: MessageContext) -> Items:
    """Read a list of objects, a sensor's samples with their times, or else an array, which stays one value."""
    objects = [element for element in elements if isinstance(element, dict)]
    if axes := axes_of(elements):
        for axis, samples in axes.items():
            yield TagValue((parent.asset, parent.within(key).within(axis).group), parent.array(samples), parent.time)
    elif objects:
        if len(objects) < len(elements):  # a null among them keeps the others' numbers
            objects = [element if isinstance(element, dict) else {"value": element} for element in elements]
        for document, place in place_objects(key, objects, parent, message):
            yield from read_object(document, place, message)
    elif isinstance(parent.time, SampleTimes):
        if len(elements) != len(parent.time):
            message.drop(UNEQUAL_LENGTHS, full_name(tag))
            return
        for element, time in zip(elements, parent.time, strict=True):
            yield TagValue(tag, element, time)
    elif elements and all(map(_is_timed_sample, elements)):
        for time, element in elements:
            yield TagValue(tag, element, time)
    else:
        yield TagValue(tag, parent.array(elements), parent.time)


def read_row(document: dict[str, Any], place: Place, message: MessageContext) -> Items:
    """Read an object whose `values` were measured together: stream-ad's own reading, or ThingsBoard's."""
    time = pop_time(document, place.time)
    values = document["values"]
    units = document.get("units")
    message.drop_other_keys(document, _ROW_KEYS)
    if not values:
        message.drop(NO_VALUES, "values")
    elif isinstance(time, SampleTimes):
        yield from read_window(place.asset, time, values, units)
    elif not _NESTED.isdisjoint(map(type, values.values())):
        yield from _read_nested_row(values, units, place._replace(time=time, around=(document, *place.around)), message)
    else:
        yield Row(place.asset, values, time).with_units(units)


def read_window(asset: str, times: Any, columns: dict[str, Any], units: Any) -> Iterator[Row]:
    """The rows of a message with `times`, which has a list for each sensor."""
    if not all(isinstance(column, list) and len(column) == len(times) for column in [times, *columns.values()]):
        raise ValueError("`times` and each of `values` must be lists of one length")
    for row, time in enumerate(times):
        yield Row(asset, {sensor: column[row] for sensor, column in columns.items()}, time).with_units(
            None if row else units
        )


def _read_nested_row(values: dict[str, Any], units: Any, place: Place, message: MessageContext) -> Items:
    """A row of all the values within `values`. Those of another time or device go on singly."""
    row = {key: value for key, value in values.items() if type(value) not in _NESTED}
    row_units = dict(units) if isinstance(units, dict) else {}
    nested = {key: value for key, value in values.items() if key not in row and key.lower() not in keys.TIMES}
    for item in read_sensors(nested, place._replace(around=(values, *place.around)), message) if nested else ():
        if isinstance(item, Row) or item.tag[0] != place.asset or item.time != place.time:
            yield item
            continue
        sensor = item.tag[1]
        row[sensor] = item.value if item.good else None
        if not item.good:
            message.drop(BAD_QUALITY, f"{place.asset}/{sensor}")
        if item.unit:
            row_units[sensor] = item.unit
    if row:
        yield Row(place.asset, row, place.time).with_units(row_units)


def _is_timed_sample(element: Any) -> bool:
    """Whether it is `[time, value]`."""
    return isinstance(element, list) and len(element) == 2 and is_time(element[0]) and not is_time(element[1])
