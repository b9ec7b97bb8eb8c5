"""Recognises the format of a JSON document by its shape, and hands it to that format's reader."""

from typing import Any

from producers.payloads import kepware, keys, lorawan, opcua_json, plain_json, quirks, senml, sitewise, thingsboard
from producers.payloads.lists import adopt_value
from producers.payloads.message import NO_VALUES, MessageContext, Place
from producers.payloads.naming import identify_envelope
from producers.payloads.objects import Items, read_object
from producers.payloads.separating import learn_from_list
from producers.payloads.times import adopt_time, latest, pop_time

_PLAIN_VALUE_KEYS = frozenset(("tag", "name", *keys.TIMES, "value", "quality", "q", "unit"))
_READING_KEYS = plain_json.READING_KEYS | {"asset"}
_TELEGRAF_KEYS = ("name", "tags", "fields", "timestamp")
# Of the formats that name their devices in their own way.
_OWN_NAMING_KEYS = frozenset(
    ("fields", "Messages", "Payload", "NodeId", "propertyValues", "deviceInfo", "devEUI", "end_device_ids")
)
# An object with none of these is plain JSON, or keyed by device.
_FORMAT_KEYS = _OWN_NAMING_KEYS.union(
    ("metrics", "values", "MessageType", "entries", "payload", "e", "devices", "unixtime")
)


def read(document: Any, place: Place, message: MessageContext) -> Items:
    """Read one document. The readers remove the keys that they have used from it."""
    if isinstance(document, list) and any(isinstance(part, dict) for part in document):
        return _read_parts(document, place, message)
    if isinstance(document, dict) and not _is_own_reading(document):
        if not _FORMAT_KEYS.isdisjoint(document) and (items := _read_known_format(document, place, message)):
            return items
        if thingsboard.is_keyed_by_device(document, message.origin):
            return thingsboard.read(document, place, message)
    return plain_json.read(document, place, message)


def _is_own_reading(document: dict[str, Any]) -> bool:
    """Whether it is a plain row, which is common enough to be spared the search for its format."""
    return _READING_KEYS.issuperset(document) and isinstance(document.get("values"), dict)


def _read_known_format(document: dict[str, Any], place: Place, message: MessageContext) -> Items | None:
    """Returns `None` for plain JSON, whose keys it may have put right."""
    items: Items | None = None
    match document:
        case {"metrics": [dict(), *_] as parts}:
            items = _read_parts(parts, _open_envelope(document, "metrics", place, message), message)
        case {"name": str(name), "fields": dict(fields)}:  # Telegraf
            tags = document.get("tags") or {}
            if not isinstance(tags, dict):
                raise ValueError("Telegraf's tags must be an object")
            message.drop_other_keys(document, _TELEGRAF_KEYS)
            items = message.dialect.read_point(name, tags, fields, document.get("timestamp"))
        case {"values": dict()}:  # a row, which is plain JSON
            pass
        case {"values": [_, *_] as values} if kepware.are_entries(values):
            items = kepware.read(values, _open_envelope(document, "values", place, message), message)
        case _ if opcua_json.is_pubsub(document):
            items = opcua_json.read(document, place, message)
        case {"NodeId": str(), "Value": {"Value": _}}:
            items = opcua_json.read_sample(document, place, message)
        case {"entries": [{"propertyValues": _}, *_] as entries}:
            items = (value for entry in entries for value in sitewise.read(entry, message))
        case {"propertyValues": list()} if "propertyAlias" in document or "propertyId" in document:
            items = sitewise.read(document, message)
        case {"type": "PropertyValueUpdate", "payload": entry}:
            items = sitewise.read(entry, message)
        case _ if lorawan.is_chirpstack(document):
            items = lorawan.read_chirpstack(document, place, message)
        case {"end_device_ids": {"device_id": str()}}:
            items = lorawan.read_things_stack(document, place, message)
        case {"e": records, **base} if senml.is_draft(document):
            items = senml.read([base, *records], place, message)
        case {"schema": dict(), "payload": _}:
            quirks.drop_connect_schema(document, message)
        case {"unixtime": _}:
            quirks.adopt_shelly_time(document)
        case {"devices": dict(devices)} if devices and all(isinstance(each, dict) for each in devices.values()):
            items = _read_devices_by_name(document, place, message)
    return items


def _read_parts(parts: list[Any], place: Place, message: MessageContext) -> Items:
    """Read a list of documents, each of which could have been a message."""
    if not all(isinstance(part, dict) for part in parts):
        raise ValueError("a list must hold objects, or else only values")
    if senml.is_pack(parts):
        yield from senml.read(parts, place, message)
        return
    message.has_lists = message.has_lists or (len(parts) > 1 and "fields" not in parts[0])
    if all("value" in part and _PLAIN_VALUE_KEYS.issuperset(part) for part in parts):  # there is nothing to learn
        for part in parts:
            yield from plain_json.read(part, place, message)
    else:
        for part in _prepared(parts, place, message):
            yield from read(part, place, message)


def _prepared(parts: list[dict[str, Any]], place: Place, message: MessageContext) -> list[dict[str, Any]]:
    """The parts with their times and values under the usual keys, once the keys that tell them apart are learnt."""
    plain = [part for part in parts if _OWN_NAMING_KEYS.isdisjoint(part)]
    has_named_values = _has_named_values(plain, place, message)
    for part in plain:
        adopt_time(part)
        if (has_named_values or "q" in part) and "values" not in part and _sensor_name(part) is not None:
            adopt_value(part)
    if len(plain) > 1:
        learn_from_list([_with_names(part, place, message) for part in plain], message)
    return thingsboard.in_order(parts)


def _has_named_values(parts: list[dict[str, Any]], place: Place, message: MessageContext) -> bool:
    """Whether a list of this origin has had two names, so that `v` in `{"name": "flow", "v": 1}` is no sensor."""
    scope = f"named values of {place.asset}"
    if message.shared_origins.separating_keys(scope):
        return True
    has_two_names = len(set(map(_sensor_name, parts)) - {None}) > 1
    if has_two_names:
        message.shared_origins.separate_by(scope, "name")
    return has_two_names


def _sensor_name(part: dict[str, Any]) -> str | None:
    return next((name for key, name in part.items() if key.lower() in keys.SENSORS and isinstance(name, str)), None)


def _with_names(part: dict[str, Any], place: Place, message: MessageContext) -> tuple[dict[str, Any], Place, str]:
    """A part of a list, with the place and the tag that it has in any case."""
    written = keys.by_lower_case(part)
    if (asset := message.dialect.asset(part, written)) is not None:
        place = place._replace(asset=asset, is_named=True)
    return part, place, plain_json.value_name(part, written) if "value" in written else ""


def _open_envelope(document: dict[str, Any], key: str, place: Place, message: MessageContext) -> Place:
    """The place of the list under `key`, with the time and the device that stand beside it."""
    time = latest(pop_time(document, place.time))
    others = {other: value for other, value in document.items() if other != key}
    if others:
        place = identify_envelope(others, place, message)
    return Place(place.asset, place.group, time, place.is_named, (document, *place.around))


def _read_devices_by_name(document: dict[str, Any], place: Place, message: MessageContext) -> Items:
    """Read `{"devices": {"pump-1": {...}}}`. What stands beside `devices` is the gateway's own."""
    devices = document.pop("devices")
    place = place._replace(time=latest(pop_time(document, place.time)))
    place = message.named_place(document, keys.by_lower_case(document), place)
    for name, values in devices.items():
        if values:
            yield from read_object(values, message.device(place, name), message)
        else:
            message.drop(NO_VALUES, f"devices.{name}")
    if document:
        yield from plain_json.read(document, place, message)
