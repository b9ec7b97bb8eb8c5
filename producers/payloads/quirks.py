"""Rewrites the few keys of certain products that would be misread as plain JSON."""

from typing import Any

from producers.payloads.message import MessageContext
from producers.payloads.times import is_time

SCHEMAS = "left out the fields of Kafka Connect's schemas"
_SIEMENS_KEYS = frozenset(("id", "val", "qc"))
_SIEMENS_GOOD = (2, 3)  # 0 is bad, and 1 uncertain


def drop_connect_schema(document: dict[str, Any], message: MessageContext) -> None:
    """Kafka Connect's `{"schema": ..., "payload": ...}` describes each field in an object that holds no measurement."""
    match document:
        case {"schema": {"type": "struct", "fields": list()} as schema, "payload": _}:
            del schema["fields"]
            message.drop(SCHEMAS, quietly=True)


def adopt_shelly_time(document: dict[str, Any]) -> None:
    """The status of a first-generation Shelly has only the hour and minute under `time`."""
    match document:
        case {"time": str(clock), "unixtime": unix_time} if len(clock) <= len("23:59"):
            document["time"] = unix_time if is_time(unix_time) else None  # it is 0 until the clock is set


def adopt_siemens_quality(document: dict[str, Any]) -> None:
    """A value on the databus of Siemens Industrial Edge has a quality code `qc`."""
    is_siemens = document.keys() >= _SIEMENS_KEYS and document["qc"] in range(4)
    if is_siemens and document.pop("qc") not in _SIEMENS_GOOD:
        document["quality"] = "bad"
