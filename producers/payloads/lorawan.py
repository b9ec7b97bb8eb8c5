"""Reads the uplinks of the LoRaWAN servers ChirpStack (3 and 4) and The Things Stack."""

import json
from typing import Any

from producers.payloads import keys
from producers.payloads.message import MessageContext, Place
from producers.payloads.objects import Items, read_sensors

RADIO_DATA = "left out the radio's own data in LoRaWAN uplinks"
UNDECODED = "left out LoRaWAN events without decoded values; an uplink needs its device's codec on the network server"
_CHIRPSTACK_KEYS = frozenset(("object", "objectJSON", "data", "txInfo", "rxInfo", "deduplicationId"))


def is_chirpstack(document: dict[str, Any]) -> bool:
    """An event whose values have been moved beside its device's name is plain JSON."""
    match document:
        case {"deviceInfo": {"devEui": str()}} | {"devEUI": str(), "applicationID": _}:
            return not _CHIRPSTACK_KEYS.isdisjoint(document)
    return False


def read_chirpstack(event: dict[str, Any], place: Place, message: MessageContext) -> Items:
    device = event["deviceInfo"] if isinstance(event.get("deviceInfo"), dict) else event
    eui = str(device.get("devEui", device.get("devEUI")))
    _drop_radio_data(event, "rxInfo", message)
    if isinstance(event.get("objectJSON"), str) and event["objectJSON"]:
        event["object"] = json.loads(event.pop("objectJSON"))
    name = device.get("deviceName") or eui
    if eui.lower() in message.origin.lower() or "/device/" in message.origin or name in message.origin.split("/"):
        return _read_whole(event, place, message)
    own_place = _device_place(event, name, place, message)
    return _read_decoded(event.get("object"), own_place._replace(time=event.get("time")), message)


def read_things_stack(event: dict[str, Any], place: Place, message: MessageContext) -> Items:
    device_id = str(event["end_device_ids"]["device_id"])
    uplink = event["uplink_message"] if isinstance(event.get("uplink_message"), dict) else {}
    _drop_radio_data(uplink, "rx_metadata", message)
    if isinstance(uplink.get("settings"), dict):
        _drop_radio_data(uplink["settings"], "timestamp", message)  # a gateway's count of microseconds
        _drop_radio_data(uplink["settings"], "time", message)
    place = place._replace(time=event.pop("received_at", None))
    if device_id in message.origin:
        return _read_whole(event, place, message)
    return _read_decoded(uplink.get("decoded_payload"), _device_place(event, device_id, place, message), message)


def _read_whole(event: dict[str, Any], place: Place, message: MessageContext) -> Items:
    """On a topic of the device's own, an event is an object like any other."""
    return read_sensors(event, message.named_place(event, keys.by_lower_case(event), place), message)


def _device_place(event: dict[str, Any], name: str, place: Place, message: MessageContext) -> Place:
    named = message.named_place(event, keys.by_lower_case(event), place)
    return message.device(place, name) if named is place else named


def _read_decoded(values: Any, place: Place, message: MessageContext) -> Items:
    if isinstance(values, dict) and values:
        message.drop(RADIO_DATA, quietly=True)
        yield from read_sensors(values, place, message)
    else:
        message.drop(UNDECODED, place.asset)


def _drop_radio_data(holder: dict[str, Any], key: str, message: MessageContext) -> None:
    if holder.pop(key, None) is not None:
        message.drop(RADIO_DATA, key, quietly=True)
