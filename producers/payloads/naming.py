"""Decides whether a key of an object, such as `deviceId`, names its device or its sensor.

A topic that carries one device names it, whatever its messages say. So at the top of a message such a key counts only
once it has been seen to tell two series apart.
"""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from producers.payloads import keys
from producers.payloads.keys import Certainty
from producers.payloads.message import Message, Place
from producers.values import as_number

SEPARATED = "several series share a topic or key, and are named by their own key from now on"
MAY_BE_MERGED = "several devices may be merged into one series; if so, set asset_key to the key that differs"

_DEEPEST_ENVELOPE = 2
# A UUID, a long hexadecimal id, a ULID, or a count after a word for a message.
_RECORD_ID = re.compile(r"[0-9a-f-]{24,36}|[0-7][0-9a-z]{25}|(msg|message|evt|event|rec|record|seq)\W?_?\d+", re.I)
_STATES = frozenset(("on", "off", "true", "false", "ok", "run", "running", "stop", "stopped", "idle", "fault", "error"))
_WORDS = tuple(dict.fromkeys([*keys.DEVICES, *keys.SENSORS, *keys.PARTS, *sorted(keys.ENVELOPES)]))
_RANKS = {word: rank for rank, word in enumerate(_WORDS)}


class NamingKey(NamedTuple):
    """A key that may name an object."""

    path: str  # with the envelopes around it, as in `header.deviceId`
    holder: dict[str, Any]
    key: str
    certainty: Certainty
    is_device: bool  # or else it names a sensor, or a part of the device

    @property
    def name(self) -> Any:
        return self.holder[self.key]

    def take(self, place: Place, message: Message) -> Place:
        """Remove the key from its object, and make its value a part of the names."""
        named = self.place_within(place, message)
        del self.holder[self.key]
        return named

    def place_within(self, place: Place, message: Message) -> Place:
        return message.device(place, self.name) if self.is_device else place.within(str(self.name))


def is_name(value: Any) -> bool:
    """Whether a value could identify something."""
    return type(value) is int or (isinstance(value, str) and value != "" and value.lower() not in _STATES)


def is_readable_name(value: Any) -> bool:
    """Whether a value is a name that a person chose, and so hardly the number of a record."""
    return is_name(value) and as_number(value) is None and not is_record_id(value)


def is_record_id(value: Any) -> bool:
    return isinstance(value, str) and bool(_RECORD_ID.fullmatch(value))


def naming_keys(document: dict[str, Any], written: dict[str, str]) -> list[NamingKey]:
    """The keys that may name the object, the surest first. `written` has its keys by their lower case."""
    words = written.keys() & _RANKS.keys()
    if not words:
        return []
    found = []
    for word in sorted(words, key=_RANKS.__getitem__):
        key = written[word]
        value = document.get(key)
        if isinstance(value, dict):
            found += _in_envelope(key, value, depth=1) if word in keys.ENVELOPES else []
        elif is_name(value) and (naming := _as_naming_key(document, key, "value" in written)):
            found.append(naming)
    return sorted(found, key=lambda naming: (-naming.certainty, not naming.is_device))


def identify(document: dict[str, Any], written: dict[str, str], place: Place, message: Message, tag: str = "") -> Place:
    """The place of an object, with each key that is known to tell series apart taken into its names.

    `tag` is the name that a single value already has.
    """
    for naming in naming_keys(document, written):
        scope = scope_of(place, naming.is_device, tag)
        is_known = naming.path in message.shared_origins.separating_keys(scope)
        if is_known or _shows_second_series(naming, scope, place, message):
            place = naming.take(place, message)
    for key in message.shared_origins.separating_keys(scope_of(place, False, tag)):  # those that are in no vocabulary
        if is_name(document.get(key)):
            place = place.within(str(document.pop(key)))
    return place


def identify_envelope(keys_beside: dict[str, Any], place: Place, message: Message) -> Place:
    """The place of a format that names its own tags, by the further keys that a sender has put beside them."""
    written = keys.by_lower_case(keys_beside)
    if message.dialect.has_chosen_asset_key:
        place = message.named_place(keys_beside, written, place)
    place = identify(keys_beside, written, place, message)
    message.drop_other_keys(keys_beside, ())
    return place


def _as_naming_key(document: dict[str, Any], key: str, has_value: bool) -> NamingKey | None:
    word = key.lower()
    if has_value and word in keys.SENSORS:
        return NamingKey(key, document, key, keys.SENSORS[word], is_device=False)
    if word in keys.DEVICES:
        return NamingKey(key, document, key, keys.DEVICES[word], is_device=True)
    return NamingKey(key, document, key, Certainty.POSSIBLE, is_device=False) if word in keys.PARTS else None


def _in_envelope(path: str, envelope: dict[str, Any], depth: int) -> Iterator[NamingKey]:
    describes_device = path.lower() in keys.DEVICE_OBJECTS
    for key, value in envelope.items():
        word = key.lower()
        if isinstance(value, dict) and word in keys.ENVELOPES and depth < _DEEPEST_ENVELOPE:
            yield from _in_envelope(f"{path}.{key}", value, depth + 1)
        elif word in keys.DEVICES and is_name(value):
            certainty = Certainty.SURE if describes_device and word in ("id", "name") else keys.DEVICES[word]
            yield NamingKey(f"{path}.{key}", envelope, key, certainty, is_device=True)


def scope_of(place: Place, is_device: bool, tag: str) -> str:
    """What the object is merged into without a further name. A tag with a dot or a slash names an asset itself."""
    if is_device and not re.search("[./]", tag):
        return place.asset
    return f"{place.asset}/{place.group}/{tag}"


def _shows_second_series(naming: NamingKey, scope: str, place: Place, message: Message) -> bool:
    """Whether this value of the key proves that it tells series apart. If it only suggests so, the log says that."""
    is_doubtful = naming.certainty < Certainty.SURE
    if is_doubtful and naming.is_device and place.is_named:
        return False
    needed = message.shared_origins.evidence(scope, naming.path, naming.name)
    if needed is None:
        return False
    is_counter = is_doubtful and as_number(naming.name) is not None  # which comes round again too
    if naming.certainty >= needed and not is_counter:
        separate_by(naming, scope, message)
        return True
    if not message.dialect.has_chosen_asset_key and not is_record_id(naming.name):
        message.warnings.advise(message.topic, MAY_BE_MERGED, naming.path, f"{naming.path} = {naming.name}")
    return False


def separate_by(naming: NamingKey, scope: str, message: Message) -> None:
    if naming.path not in message.shared_origins.separating_keys(scope):
        message.shared_origins.separate_by(scope, naming.path)
        advice = f"; asset_key={naming.path} does so from the first message" if naming.is_device else ""
        message.warnings.advise(message.topic, SEPARATED, naming.path, f"{naming.path} = {naming.name}{advice}")
