"""Decides what the objects of a list under a key are: devices, named values, samples in time, or numbered parts."""

from collections.abc import Iterator
from typing import Any

from producers.payloads import keys
from producers.payloads.keys import Certainty
from producers.payloads.message import MessageContext, Place
from producers.payloads.names import is_name, is_readable_name, may_number_samples
from producers.payloads.naming import NamingKey, identify, naming_keys
from producers.payloads.quirks import adopt_siemens_quality
from producers.payloads.separating import learn_from_list
from producers.payloads.times import adopt_time, is_time, own_time, pop_time
from producers.runtime.arrays import LONGEST_ARRAY
from producers.values import as_number

LONG_LISTS = f"left out lists of more than {LONGEST_ARRAY} objects that have neither names nor times"

_SHORT_VALUE_KEYS = ("v", "val", "reading", "values", "datapoints")
_BESIDE_A_VALUE = frozenset((*keys.TIMES, *keys.TIME_LISTS, *keys.SENSORS, *keys.DEVICES, "quality", "q", "qc", "qx"))


def place_objects(
    key: str, objects: list[dict[str, Any]], parent: Place, message: MessageContext
) -> Iterator[tuple[dict[str, Any], Place]]:
    """Each object with its place. `parent` is the place of the object that has the list under `key`."""
    message.has_lists = True
    word = key.lower()
    common = parent if _is_left_out_of_names(key, parent) else parent.within(key)
    placed = []
    for document in objects:
        adopt_time(document)
        adopt_siemens_quality(document)
        adopt_value(document)
        if word == "meters" and "counters" in document:  # Shelly's, whose time is local although it counts from 1970
            pop_time(document, None)
        placed.append((document, _named_place(document, word, common, message), ""))

    is_unnamed = all(place is common for _, place, _ in placed)
    are_samples = word not in keys.PART_LISTS and all(is_time(own_time(document)) for document in objects)
    if word in keys.WRAPPERS:
        needs_numbers = not learn_from_list(placed, message) and not are_samples
    else:  # parts are numbered without a search for other names, so that one more part renames none
        needs_numbers = (is_unnamed and not are_samples) or not learn_from_list(placed, message)
    if is_unnamed and needs_numbers:
        yield from _numbered(key, objects, parent, message)
    else:
        for document, place, _ in placed:
            yield document, identify(document, naming_keys(document, keys.by_lower_case(document)), place, message)


def adopt_value(document: dict[str, Any]) -> None:
    """If the object's only measurement is under a key such as `v`, move it to `value`."""
    written = keys.by_lower_case(document)
    key = next((written[word] for word in _SHORT_VALUE_KEYS if word in written), None)
    if key is None or "value" in written or _holds_names(document[key]):
        return
    others = (document[other] for word, other in written.items() if other != key and word not in _BESIDE_A_VALUE)
    if all(isinstance(other, str) and as_number(other) is None for other in others):
        document["value"] = document.pop(key)


def _holds_names(value: Any) -> bool:
    """Whether a value is an object of sensors or a list of named things, rather than one sensor's samples."""
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return not {key.lower() for key in value[0]} <= {*keys.TIMES, "t", "value", "v", "quality", "q"}
    return isinstance(value, dict)


def _is_left_out_of_names(key: str, parent: Place) -> bool:
    """Whether a list's key is a mere wrapper, such as `data`, with no second one beside it to hold the same names."""
    if key.lower() in keys.DEVICE_LISTS:
        return True
    siblings = parent.around[0] if parent.around else {}
    rivals = (value for other, value in siblings.items() if other != key and other.lower() in keys.WRAPPERS)
    return key.lower() in keys.WRAPPERS and not any(is_list_of_objects(value) for value in rivals)


def is_list_of_objects(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)


def _named_place(document: dict[str, Any], list_word: str, place: Place, message: MessageContext) -> Place:
    """The place of an object, with the device and the sensor or part that it names, whose keys it loses."""
    written = keys.by_lower_case(document)
    outer_group = place.group
    if (asset := message.dialect.pop_asset(document, written)) is not None:
        place = place._replace(asset=asset, is_named=True)
    elif device := next(_device_keys(document, written, list_word, place), None):
        place = device.take(place, message)
    if place.is_named and list_word in keys.DEVICE_LISTS and outer_group.lower() in keys.WRAPPERS:
        place = place._replace(group="")

    has_value = "value" in written
    if has_value:
        labels = (*keys.NAMES, *keys.SENSORS, *keys.PARTS)
    elif list_word in keys.DEVICE_LISTS or (list_word in keys.WRAPPERS and asset is not None):
        labels = ()
    else:
        labels = ("name", "sensor", "tag", *keys.SENSOR_IDS, *keys.PARTS, "label", "id")
    for key in (written[word] for word in labels if word in written):
        if _is_label(document.get(key)) and (has_value or not may_number_samples(key, document)):
            return place.within(str(document.pop(key)))
    return place


def _is_label(value: Any) -> bool:
    """Whether a value can name a sensor. Under a key such as `name`, even a state's word like `running` can."""
    return is_name(value) or (isinstance(value, str) and value != "")


def _device_keys(
    document: dict[str, Any], written: dict[str, str], list_word: str, place: Place
) -> Iterator[NamingKey]:
    """The keys that name the object's device, if it stands in such a list."""
    candidates = naming_keys(document, written)
    if list_word in keys.DEVICE_LISTS:
        own = [naming for naming in candidates if naming.is_device or naming.key.lower() in ("id", "name")]
        if own and as_number(own[0].name) is not None:  # a name says more than a number
            own.sort(key=lambda naming: naming.key.lower() != "name")
        yield from (naming._replace(is_device=True) for naming in own)
        return
    for naming in candidates:
        if not naming.is_device:
            continue
        if naming.parts_any_objects:
            yield naming
        elif list_word in keys.WRAPPERS - {"sensors", "tags"} and not place.is_named and not place.group:
            is_own_name = naming.certainty >= Certainty.LIKELY or naming.key.lower() == "name"
            if is_own_name and is_readable_name(naming.name) and not may_number_samples(naming.key, naming.holder):
                yield naming


def _numbered(
    key: str, objects: list[dict[str, Any]], parent: Place, message: MessageContext
) -> Iterator[tuple[dict[str, Any], Place]]:
    """Each object with a place that is named by its position, as in `emeters_0`."""
    if len(objects) > LONGEST_ARRAY:
        message.drop(LONG_LISTS, parent.within(key).group)
        return
    for index, document in enumerate(objects):
        yield document, parent.within(f"{key}_{index}")
