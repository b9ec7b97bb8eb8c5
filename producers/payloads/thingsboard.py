"""Reads objects that are keyed by device, as ThingsBoard's gateway sends: `{"Pump A": [{"ts", "values"}]}`."""

import re
from typing import Any

from producers.payloads import keys
from producers.payloads.message import NO_VALUES, MessageContext, Place
from producers.payloads.objects import Items, read_row, read_sensors
from producers.payloads.times import own_time

_GATEWAY_TOPIC = re.compile(r"gateway[./]telemetry$")
_DEVICE_NAME = re.compile(r"\S[ -]\S|\d")  # which `emeters` and `ENERGY` are not
_PART_NAME = re.compile(r"(ch|channel|l|phase|axis|input|output|zone|port)[ _:-]?(\d+|[a-z])", re.IGNORECASE)
_SAMPLE_KEYS = frozenset(("ts", "values"))
_LIST_WORDS = keys.WRAPPERS | keys.DEVICE_LISTS | keys.PART_LISTS


def is_keyed_by_device(document: dict[str, Any], origin: str) -> bool:
    """Whether each key is a device's name, with its samples."""
    for samples in document.values():
        if not (is_sample(samples) or (isinstance(samples, list) and all(isinstance(each, dict) for each in samples))):
            return False
    if _GATEWAY_TOPIC.search(origin):
        return bool(document)
    if any(name.lower() in _LIST_WORDS for name in document):
        return False
    samples = [sample for own in document.values() for sample in _as_list(own)]
    if any(map(is_sample, samples)):
        return True
    are_sensors = any("value" in map(str.lower, sample) for sample in samples)
    return bool(samples) and not are_sensors and all(_is_device(name, own) for name, own in document.items())


def _is_device(name: str, samples: list[dict[str, Any]]) -> bool:
    """Whether a key is called like a device, and its objects are samples rather than parts that share their keys."""
    untimed_keys = [key for sample in samples if own_time(sample) is None for key in sample]
    return (
        bool(_DEVICE_NAME.search(name))
        and not _PART_NAME.fullmatch(name)
        and len(set(untimed_keys)) == len(untimed_keys)
    )


def is_sample(document: Any) -> bool:
    return isinstance(document, dict) and document.keys() == _SAMPLE_KEYS and isinstance(document["values"], dict)


def read(document: dict[str, Any], place: Place, message: MessageContext) -> Items:
    """A row for each sample with a `ts`, and single values for the others."""
    message.has_lists = True
    for name, samples in document.items():
        device = message.device(place, name)
        if not samples:
            message.drop(NO_VALUES, name)
        for sample in in_order(_as_list(samples)):
            read_sample = read_row if isinstance(sample.get("values"), dict) else read_sensors
            yield from read_sample(sample, device, message)


def in_order(samples: list[Any]) -> list[Any]:
    """The samples by time, with those of one time joined. The scorer would set aside a row that is not the newest."""
    if not all(is_sample(sample) and isinstance(sample["ts"], int | float) for sample in samples):
        return samples
    joined: list[dict[str, Any]] = []
    for sample in sorted(samples, key=lambda sample: sample["ts"]):
        if joined and joined[-1]["ts"] == sample["ts"] and joined[-1]["values"].keys().isdisjoint(sample["values"]):
            joined[-1]["values"] |= sample["values"]
        else:
            joined.append(sample)
    return joined


def _as_list(samples: Any) -> list[Any]:
    return samples if isinstance(samples, list) else [samples]
