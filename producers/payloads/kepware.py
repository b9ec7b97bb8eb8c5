"""Reads the `values` of Kepware's IoT Gateway: `{"id": "Line.P7.Flow", "v": 32.1, "q": true, "t": ...}`."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from producers.payloads.message import MessageContext, Place
from stream_ad.producer import TagValue

_ENTRY_KEYS = frozenset(("id", "v", "q", "t"))


def are_entries(values: list[Any]) -> bool:
    """Whether the list is Kepware's. A tag that could not be read may come without `v`."""
    has_value = False
    for entry in values:
        if not isinstance(entry, dict) or "id" not in entry:
            return False
        has_value = has_value or "v" in entry
    return has_value or all(map(_ENTRY_KEYS.issuperset, values))


def read(values: list[dict[str, Any]], place: Place, message: MessageContext) -> Iterator[TagValue]:
    """A value for each entry, whose `id` is its tag."""
    is_good = message.dialect.is_good
    for entry in values:
        tag = str(entry["id"])
        value = entry.get("v")
        if type(value) is not float:
            value = _as_array(value, place)
        if not _ENTRY_KEYS.issuperset(entry):
            message.drop_other_keys(entry, _ENTRY_KEYS, "values")
        good = is_good(entry.get("q"))
        yield TagValue((place.asset, tag) if place.is_named else tag, value, entry.get("t", place.time), good)


def _as_array(value: Any, place: Place) -> Any:
    """The value as an array if it is one, also in quotes, as a message's template may put every value."""
    if isinstance(value, str) and value.startswith("["):
        with suppress(ValueError):
            value = json.loads(value)
    return place.array(value) if isinstance(value, list) else value
