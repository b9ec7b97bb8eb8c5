"""Reads plain JSON: a bare value, a value with its time and quality, an object of sensors, or stream-ad's own reading.

The United Manufacturing Hub publishes these too, under topics that say where the asset's name ends.
"""

import re
from collections.abc import Iterator
from typing import Any

from producers.payloads.dialect import PayloadDialect
from producers.runtime.arrays import MessageArray
from stream_ad.aligning.tags import Tag
from stream_ad.producer import Row, TagValue, Time

_TIME_KEYS = ("timestamp_ms", "timestamp", "time", "ts", "t_stamp", "datetime")
_UMH = re.compile(r"umh[./]v1[./](?P<location>.+?)[./]_[a-z]\w*(?:[./](?P<tag>.+))?")


def read(document: Any, origin: str, dialect: PayloadDialect) -> Iterator[Row | TagValue]:
    """Read one document, which loses its keys for the asset and the time. `origin` names what it does not."""
    hub = _UMH.fullmatch(origin)
    asset = hub["location"].replace("/", ".") if hub else origin
    group = (hub["tag"] or "").replace("/", ".") if hub else ""
    origin_tag = (asset, group or "value") if hub else origin
    if not isinstance(document, dict):
        yield TagValue(origin_tag, document)
        return

    keys = {key.lower(): key for key in document}  # as written, by their lower case
    named_asset = document.pop(keys.get(dialect.asset_key.lower()), None)
    asset = asset if named_asset is None else str(named_asset)
    if isinstance(document.get("values"), dict) and "times" in document:
        yield from _read_window(asset, document["times"], document["values"], document.get("units"))
    elif isinstance(document.get("values"), dict):
        yield Row(asset, document["values"], _pop_time(document, None)).with_units(document.get("units"))
    elif "value" in keys:
        name = next((str(document[keys[key]]) for key in ("tag", "sensor", "name") if key in keys), None)
        if hub or (name is None and named_asset is None):
            tag: Tag = origin_tag
        elif name is not None and named_asset is None and re.search("[./]", name):
            tag = name
        else:
            tag = asset, name or re.split("[./]", origin)[-1]
        yield _read_value(tag, document, None, dialect)
    else:
        yield from _read_sensors(asset, group, document, None, dialect)


def _read_window(asset: str, times: Any, columns: dict[str, Any], units: Any) -> Iterator[Row]:
    """The rows of stream-ad's own message with `times`, which has a list for each sensor."""
    if not all(isinstance(column, list) and len(column) == len(times) for column in [times, *columns.values()]):
        raise ValueError("`times` and each of `values` must be lists of one length")
    for row, time in enumerate(times):
        yield Row(asset, {sensor: column[row] for sensor, column in columns.items()}, time).with_units(
            None if row else units
        )


def _read_sensors(
    asset: str, group: str, document: dict[str, Any], time: Time, dialect: PayloadDialect
) -> Iterator[TagValue]:
    """A value for each key of an object. The keys of nested objects are joined by dots, after `group`."""
    time = _pop_time(document, time)
    for key, value in document.items():
        sensor = f"{group}.{key}" if group else key
        if isinstance(value, list):
            yield TagValue((asset, sensor), MessageArray(value, document), time)
        elif not isinstance(value, dict):
            yield TagValue((asset, sensor), value, time)
        elif "value" in map(str.lower, value):
            yield _read_value((asset, sensor), value, time, dialect)
        else:
            yield from _read_sensors(asset, sensor, value, time, dialect)


def _read_value(tag: Tag, document: dict[str, Any], time: Time, dialect: PayloadDialect) -> TagValue:
    """Read an object that holds one `value`, perhaps with its time, quality and unit."""
    fields = {key.lower(): value for key, value in document.items()}
    good = dialect.is_good(fields.get("quality", fields.get("q")))
    return TagValue(tag, fields["value"], _pop_time(fields, time), good).with_unit(
        fields.get("unit", fields.get("units"))
    )


def _pop_time(document: dict[str, Any], default: Time) -> Time:
    """Remove every key that names a time, so that none is taken for a sensor, and return the best of them."""
    times = {key.lower(): document.pop(key) for key in list(document) if key.lower() in _TIME_KEYS}
    return next((times[key] for key in _TIME_KEYS if key in times), default)
