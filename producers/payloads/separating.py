"""Learns from the objects of one list which of their keys tell series apart, before any of them is read."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from producers.payloads import keys
from producers.payloads.keys import Certainty
from producers.payloads.message import MessageContext, Place
from producers.payloads.names import is_readable_name, is_record_id, may_number_samples
from producers.payloads.naming import NamingKey, naming_keys, scope_of, separate_by
from producers.payloads.shared_origins import sensor_keys
from producers.payloads.times import is_time, own_time

# An object, its place, and the name that its single `value` has already, if it has one.
PlacedObject = tuple[dict[str, Any], Place, str]

_MOST_CANDIDATES = 16  # keys that are tried on the objects of one list
_NO_NAMES = frozenset((*keys.TIMES, "value", "unit", "units", "quality", "q", "status", "state", "mode"))


def learn_from_list(objects: Sequence[PlacedObject], message: MessageContext) -> bool:
    """Learn the keys by which the objects' series differ. Returns whether each can now be told from the others."""
    namesakes = defaultdict(list)
    for placed in objects:
        _, place, tag = placed
        namesakes[place.asset, place.group, tag].append(placed)
    _learn_plain_names(objects, message)

    rivals = defaultdict(list)  # those that give the same sensors at the same time
    for name, same in namesakes.items():
        for placed in same if len(same) > 1 else ():
            document = placed[0]
            fields = frozenset(key for key, value in document.items() if not isinstance(value, str) or key == "value")
            rivals[name, str(own_time(document)), fields].append(placed)
    groups = [same for same in rivals.values() if len(same) > 1]
    found = [_separating_keys(same) for same in groups]
    if not all(found):  # then a key that parts some of them is a state which changed between two samples
        return False
    for same, keys_of_each in zip(groups, found, strict=True):
        for (_, place, tag), own_keys in zip(same, keys_of_each, strict=True):
            for naming in own_keys:
                separate_by(naming, scope_of(place, naming.is_device, tag), message)
                place = naming.place_within(place, message)
    return True


def _learn_plain_names(objects: Sequence[PlacedObject], message: MessageContext) -> None:
    """Learn each key that plainly names a device or a sensor, and has two values among the objects."""
    first_names: dict[tuple[str, str, str], Any] = {}  # by scope, key, and sensor
    for document, place, tag in objects:
        written = keys.by_lower_case(document)
        if tag:  # which its key has given already
            del written[next(word for word in keys.NAMES if word in written)]
        if naming := next((each for each in naming_keys(document, written) if _is_plain(each, place)), None):
            scope = scope_of(place, naming.is_device, tag)
            for sensor in [""] if naming.parts_any_objects else sensor_keys(document, naming.key):
                if first_names.setdefault((scope, naming.path, sensor), naming.name) != naming.name:
                    separate_by(naming, scope, message)


def _is_plain(naming: NamingKey, place: Place) -> bool:
    if naming.is_device and place.is_named:
        return False
    if naming.certainty is Certainty.SURE:
        return True
    is_own_name = naming.certainty is Certainty.LIKELY or naming.key.lower() == "name"
    return is_own_name and is_readable_name(naming.name) and not may_number_samples(naming.key, naming.holder)


def _separating_keys(rivals: Sequence[PlacedObject]) -> list[list[NamingKey]]:
    """For each of these objects, the keys that give it a name of its own. Nothing if there are none."""
    candidates = [{naming.path: naming for naming in _candidates(document)} for document, _, _ in rivals]
    names: list[tuple[Any, ...]] = [()] * len(rivals)
    needed = []
    for path in list(candidates[0])[:_MOST_CANDIDATES]:
        longer = [(*name, own[path].name if path in own else None) for name, own in zip(names, candidates, strict=True)]
        if len(set(longer)) > len(set(names)):
            names = longer
            needed.append(path)
    if len(set(names)) < len(rivals):
        return []
    return [[own[path] for path in needed if path in own] for own in candidates]


def _candidates(document: dict[str, Any]) -> Iterator[NamingKey]:
    """The keys that may name the object, and then its other texts. The id of a record names no series."""
    known = naming_keys(document, keys.by_lower_case(document))
    yield from (naming for naming in known if naming.certainty is Certainty.SURE or not is_record_id(naming.name))
    paths = {naming.path for naming in known}
    for key, value in document.items():
        if key not in paths and key.lower() not in _NO_NAMES and is_readable_name(value) and not is_time(value):
            yield NamingKey(key, document, key, Certainty.POSSIBLE, is_device=False)
