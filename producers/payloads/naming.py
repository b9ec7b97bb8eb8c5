"""Decides whether a key of an object, such as `deviceId`, names its device or its sensor.

A topic that carries one device names it, whatever its messages say. So at the top of a message such a key counts only
once it has been seen to tell two series apart.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

from producers.payloads import keys
from producers.payloads.keys import Certainty
from producers.payloads.message import MessageContext, Place
from producers.payloads.names import is_name, is_number, is_record_id, may_be_counter
from producers.payloads.shared_origins import KeyChange
from producers.waveforms.packets import keys_naming_channel

SEPARATED = "several series share a topic or key, and are named by their own key from now on"
MAY_BE_MERGED = "several devices may be merged into one series; if so, set asset_key to the key that differs"

_DEEPEST_ENVELOPE = 2
_RANKS = {word: rank for rank, word in enumerate(dict.fromkeys([*keys.DEVICES, *keys.SENSORS, *keys.PARTS]))}
_WORDS = keys.ENVELOPES.union(_RANKS)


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

    @property
    def parts_any_objects(self) -> bool:
        """Whether two values name two series even in objects that have no sensor in common.

        `sensorId` does not: a thermometer and a hygrometer may well be of one machine.
        """
        return self.certainty is Certainty.SURE and self.key.lower() not in keys.SENSOR_IDS

    def take(self, place: Place, message: MessageContext) -> Place:
        """Remove the key from its object, and make its value a part of the names."""
        named = self.place_within(place, message)
        del self.holder[self.key]
        return named

    def place_within(self, place: Place, message: MessageContext) -> Place:
        return message.device(place, self.name) if self.is_device else place.within(str(self.name))


def naming_keys(document: dict[str, Any], written: dict[str, str]) -> list[NamingKey]:
    """The keys that may name the object, the surest first. `written` has its keys by their lower case."""
    found: list[NamingKey] = []
    for word in _WORDS.intersection(written):
        key = written[word]
        value = document.get(key)
        if isinstance(value, dict):
            found += _in_envelope(key, value, depth=1) if word in keys.ENVELOPES else []
        elif is_name(value) and (naming := _as_naming_key(key, document, key, "value" in written)):
            found.append(naming)
    return sorted(found, key=_preference) if len(found) > 1 else found


def identify(
    document: dict[str, Any], found: list[NamingKey], place: Place, message: MessageContext, tag: str = ""
) -> Place:
    """The place of an object, with each key that is known to tell series apart taken into its names.

    `found` are its `naming_keys`, and `tag` is the name that a single value already has.
    """
    channel_keys = keys_naming_channel(document) if found else ()
    for naming in found:
        scope = scope_of(place, naming.is_device, tag)
        if naming.path in channel_keys:  # the waveform's channel is named by it, from the first message
            continue
        if naming.path in message.shared_origins.separating_keys(scope):
            place = naming.take(place, message)
        elif change := message.shared_origins.note_name(scope, naming.path, naming.name, document):
            if _shows_second_series(naming, change, place, tag, message):
                separate_by(naming, scope, message)
                place = naming.take(place, message)
            elif _is_worth_a_warning(naming, place, message):
                message.warnings.advise(message.topic, MAY_BE_MERGED, naming.path, f"{naming.path} = {naming.name}")
    if message.shared_origins.separates_any:
        for key in message.shared_origins.separating_keys(scope_of(place, False, tag)):  # learnt from a list
            if is_name(document.get(key)):
                place = place.within(str(document.pop(key)))
    return place


def identify_envelope(keys_beside: dict[str, Any], place: Place, message: MessageContext) -> Place:
    """The place of a format that names its own tags, by the further keys that a sender has put beside them."""
    written = keys.by_lower_case(keys_beside)
    if message.dialect.has_chosen_asset_key:
        place = message.named_place(keys_beside, written, place)
    place = identify(keys_beside, naming_keys(keys_beside, written), place, message)
    message.drop_other_keys(keys_beside, ())
    return place


def _as_naming_key(path: str, holder: dict[str, Any], key: str, has_value: bool) -> NamingKey | None:
    word = key.lower()
    if word in keys.PARTS and not (has_value and word in keys.SENSORS):
        return NamingKey(path, holder, key, Certainty.POSSIBLE, is_device=False)
    is_device = not (has_value and word in keys.SENSORS)
    certainty = (keys.DEVICES if is_device else keys.SENSORS).get(word)
    if certainty is not None and is_number(holder[key]):
        if not keys.NUMBERING.fullmatch(word):
            return None
        if not word.endswith(("id", "eui", "imei")):
            certainty = min(certainty, Certainty.LIKELY)
    return None if certainty is None else NamingKey(path, holder, key, certainty, is_device)


def _in_envelope(path: str, envelope: dict[str, Any], depth: int) -> Iterator[NamingKey]:
    describes_device = path.lower() in keys.DEVICE_OBJECTS
    has_value = "value" in envelope
    for key, value in envelope.items():
        word = key.lower()
        if isinstance(value, dict) and word in keys.ENVELOPES and depth < _DEEPEST_ENVELOPE:
            yield from _in_envelope(f"{path}.{key}", value, depth + 1)
        elif (word in keys.DEVICES or (has_value and word in keys.SENSORS)) and is_name(value):
            if describes_device and word in ("id", "name"):
                yield NamingKey(f"{path}.{key}", envelope, key, Certainty.SURE, is_device=True)
            elif naming := _as_naming_key(f"{path}.{key}", envelope, key, has_value):
                yield naming


def _preference(naming: NamingKey) -> tuple[int, bool, int, str]:
    return -naming.certainty, not naming.is_device, _RANKS[naming.key.lower()], naming.path


def scope_of(place: Place, is_device: bool, tag: str) -> str:
    """What the object is merged into without a further name. A tag with a dot or a slash names an asset itself."""
    if is_device and "." not in tag and "/" not in tag:
        return place.asset
    return f"{place.asset}/{place.group}/{tag}"


def _shows_second_series(naming: NamingKey, change: KeyChange, place: Place, tag: str, message: MessageContext) -> bool:
    """Whether this change of the key's value proves that it tells series apart."""
    if naming.is_device and (message.dialect.has_chosen_asset_key or place.is_named):
        return False
    if naming.certainty is Certainty.SURE:
        return naming.parts_any_objects or change.shares_sensors
    has_sensor_name = bool(tag) and not naming.is_device
    if naming.certainty is Certainty.POSSIBLE or has_sensor_name or may_be_counter(naming.name, change.number):
        return False
    return change.has_come_again and change.shares_sensors


def _is_worth_a_warning(naming: NamingKey, place: Place, message: MessageContext) -> bool:
    """Whether a key that changes, and proves nothing, may still be all that tells two series apart."""
    if naming.certainty is Certainty.SURE:
        return True
    is_named_by_asset_key = place.is_named and not message.has_devices
    if message.dialect.has_chosen_asset_key or (naming.is_device and is_named_by_asset_key):
        return False
    return not is_record_id(naming.name)


def separate_by(naming: NamingKey, scope: str, message: MessageContext) -> None:
    if naming.path not in message.shared_origins.separating_keys(scope):
        message.shared_origins.separate_by(scope, naming.path)
        advice = f"; asset_key={naming.path} does so from the first message" if naming.is_device else ""
        message.warnings.advise(message.topic, SEPARATED, naming.path, f"{naming.path} = {naming.name}{advice}")
