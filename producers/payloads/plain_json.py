"""Plain JSON: a bare value, a value with its time and quality, an object of sensors, or stream-ad's own reading.

The United Manufacturing Hub publishes these too, under topics that say where the asset's name ends.
"""

import re
from collections.abc import Iterator
from typing import Any

from producers.payloads.naming import Dialect
from stream_ad.aligning.tags import Tag
from stream_ad.producer import Row, TagValue, Time

_TIME_KEYS = ("timestamp_ms", "timestamp", "time", "ts", "t_stamp", "datetime")
_UMH = re.compile(r"umh[./]v1[./](?P<location>.+?)[./]_[a-z]\w*(?:[./](?P<tag>.+))?")


def read(document: Any, origin: str, dialect: Dialect) -> Iterator[Row | TagValue]:
    hub = _UMH.fullmatch(origin)
    asset, group = (hub["location"].replace("/", "."), (hub["tag"] or "").replace("/", ".")) if hub else (origin, "")
    own_tag = (asset, group or "value") if hub else origin
    if not isinstance(document, dict):
        yield TagValue(own_tag, document)
        return

    keys = {key.lower(): key for key in document}
    named = document.pop(keys.get(dialect.asset_key.lower()), None)
    asset = asset if named is None else str(named)
    if isinstance(document.get("values"), dict) and "times" in document:
        yield from _window(asset, document["times"], document["values"])
    elif isinstance(document.get("values"), dict):
        yield Row(asset, document["values"], _pop_time(document, None))
    elif "value" in keys:
        name = next((str(document[keys[key]]) for key in ("tag", "sensor", "name") if key in keys), None)
        if hub or (name is None and named is None):
            tag: Tag = own_tag
        elif name is not None and named is None and re.search("[./]", name):
            tag = name
        else:
            tag = asset, name or re.split("[./]", origin)[-1]
        yield _single(tag, document, None, dialect)
    else:
        yield from _sensors(asset, group, document, None, dialect)


def _window(asset: str, times: Any, columns: dict[str, Any]) -> Iterator[Row]:
    if not all(isinstance(column, list) and len(column) == len(times) for column in [times, *columns.values()]):
        raise ValueError("`times` and each of `values` must be lists of one length")
    for row, time in enumerate(times):
        yield Row(asset, {sensor: column[row] for sensor, column in columns.items()}, time)


def _sensors(asset: str, group: str, document: dict[str, Any], time: Time, dialect: Dialect) -> Iterator[TagValue]:
    """The keys of nested objects are joined by dots."""
    time = _pop_time(document, time)
    for key, value in document.items():
        sensor = f"{group}.{key}" if group else key
        if not isinstance(value, dict):
            yield TagValue((asset, sensor), value, time)
        elif "value" in map(str.lower, value):
            yield _single((asset, sensor), value, time, dialect)
        else:
            yield from _sensors(asset, sensor, value, time, dialect)


def _single(tag: Tag, document: dict[str, Any], time: Time, dialect: Dialect) -> TagValue:
    fields = {key.lower(): value for key, value in document.items()}
    good = dialect.is_good(fields.get("quality", fields.get("q")))
    return TagValue(tag, fields["value"], _pop_time(fields, time), good)


def _pop_time(document: dict[str, Any], default: Time) -> Time:
    times = {key.lower(): document.pop(key) for key in list(document) if key.lower() in _TIME_KEYS}
    return next((times[key] for key in _TIME_KEYS if key in times), default)
