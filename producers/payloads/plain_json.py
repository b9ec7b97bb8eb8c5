"""Reads plain JSON at the top of a message, where the origin names what the message does not.

It is a bare value, a value with its time and quality, an object of sensors, or stream-ad's own reading. The United
Manufacturing Hub publishes these too, under topics that say where the asset's name ends.
"""

import re
from typing import Any

from producers.payloads import keys
from producers.payloads.keys import Certainty
from producers.payloads.lists import is_list_of_objects
from producers.payloads.message import MessageContext, Place
from producers.payloads.naming import identify, naming_keys
from producers.payloads.objects import Items, read_list, read_row, read_sensors, read_value, read_window
from producers.payloads.times import adopt_time, pop_time
from producers.values import as_number
from stream_ad.aligning.tags import Tag
from stream_ad.producer import TagValue

READING_KEYS = frozenset((*keys.TIMES, "values", "units", "version"))
_SEPARATOR = re.compile("[./]")
_UMH = re.compile(r"umh[./]v1[./](?P<location>.+?)[./]_[a-z]\w*(?:[./](?P<tag>.+))?")


def origin_place(origin: str) -> Place:
    """The place of a message that names nothing itself."""
    if hub := _UMH.fullmatch(origin):
        return Place(hub["location"].replace("/", "."), (hub["tag"] or "").replace("/", "."))
    return Place(origin)


def read(document: Any, place: Place, message: MessageContext) -> Items:
    """Read one document, which loses its keys for the asset and the time."""
    if not isinstance(document, dict):
        tag = _origin_tag(place, message)
        if isinstance(document, list):
            return read_list(tag, "value", document, place, message)
        return iter([TagValue(tag, document)])

    written = keys.by_lower_case(document)
    place = message.named_place(document, written, place)
    if isinstance(document.get("values"), dict):
        return _read_reading(document, written, place, message)
    if "value" in written:
        return _read_single_value(document, written, place, message)
    return read_sensors(document, _place_of_sensors(document, written, place, message), message)


def value_name(document: dict[str, Any], written: dict[str, str]) -> str:
    """What an object with one `value` calls it."""
    key = _name_key(document, written)
    return "" if key is None else str(document[key])


def _read_reading(document: dict[str, Any], written: dict[str, str], outer: Place, message: MessageContext) -> Items:
    has_other_keys = not READING_KEYS.issuperset(document)
    place = identify(document, naming_keys(document, written), outer, message) if has_other_keys else outer
    if place.group != outer.group:  # rows of one asset and time cannot be joined later
        place = place._replace(asset=f"{place.asset}/{place.group}", group="")
    if "times" not in document:
        return read_row(document, place, message)
    message.drop_other_keys(document, ("times", "values", "units", "version"))
    return read_window(place.asset, document["times"], document["values"], document.get("units"))


def _read_single_value(
    document: dict[str, Any], written: dict[str, str], place: Place, message: MessageContext
) -> Items:
    name_key = _name_key(document, written)
    name = "" if name_key is None else str(document.pop(written.pop(name_key.lower())))
    tag: Tag
    if _UMH.fullmatch(message.origin):
        tag = _origin_tag(origin_place(message.origin), message)
    else:
        place = identify(document, naming_keys(document, written), place, message, name)
        tag = _value_tag(name, place, message.origin)
    return read_value(tag, document, place._replace(group="") if place.group else place, message)


def _value_tag(name: str, place: Place, origin: str) -> Tag:
    """`place.group` is a further name of the value, if one was needed to tell it from others."""
    own_name, further = (name, place.group) if name else (place.group, "")
    if not place.is_named and not own_name:
        return origin
    if not place.is_named and _SEPARATOR.search(own_name):  # it holds the asset's name too
        return f"{own_name}_{further}" if further else own_name
    sensor = own_name or _SEPARATOR.split(origin)[-1]
    return place.asset, f"{sensor}.{further}" if further else sensor


def _name_key(document: dict[str, Any], written: dict[str, str]) -> str | None:
    for word in keys.NAMES:
        if written.get(word) in document:
            return written[word]
    return None


def _origin_tag(place: Place, message: MessageContext) -> Tag:
    return message.origin if place.asset == message.origin else (place.asset, place.group or "value")


def _place_of_sensors(
    document: dict[str, Any], written: dict[str, str], place: Place, message: MessageContext
) -> Place:
    """A device whose values all stand in lists of objects is named at once, since its origin has named none so far."""
    candidates = naming_keys(document, written)
    is_sure = bool(candidates) and candidates[0].certainty is Certainty.SURE and not place.is_named
    if is_sure and _has_only_lists(document, candidates[0].key):
        adopt_time(document)
        return candidates[0].take(place, message)
    return identify(document, candidates, place, message)


def _has_only_lists(document: dict[str, Any], device_key: str) -> bool:
    if list not in map(type, document.values()) or not any(map(is_list_of_objects, document.values())):
        return False
    others = {key: value for key, value in document.items() if key != device_key and not is_list_of_objects(value)}
    adopt_time(others)
    pop_time(others, None)
    return all(isinstance(value, str) and as_number(value) is None for value in others.values())
