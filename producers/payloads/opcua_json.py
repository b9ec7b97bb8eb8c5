"""Reads the JSON encoding of OPC UA PubSub (part 14), with or without its headers."""

from collections.abc import Iterator
from typing import Any

from stream_ad.producer import TagValue

_GOOD, _UNCERTAIN, _BAD = range(3)  # the top two bits of a status code


def read(document: dict[str, Any], origin: str) -> Iterator[TagValue]:
    """A value for each field of a key or delta frame. Metadata and keep-alive messages have none."""
    messages = document.get("Messages", document)
    for message in messages if isinstance(messages, list) else [messages]:
        if not (isinstance(message, dict) and isinstance(payload := message.get("Payload") or {}, dict)):
            raise ValueError("an OPC UA message and its Payload must be objects")
        asset = message.get("DataSetWriterName")
        if not asset:
            publisher = message.get("PublisherId") or document.get("PublisherId") or origin
            writer = message.get("DataSetWriterId")
            asset = str(publisher) if writer is None else f"{publisher}/{writer}"
        usable = _severity(message.get("Status")) < _BAD  # "uncertain" only says that some field is not good
        for name, field in payload.items():
            data = field if isinstance(field, dict) and "Body" not in field else {"Value": field}
            value = data.get("Value")
            yield TagValue(
                tag=(str(asset), name),
                value=value.get("Body", value) if isinstance(value, dict) else value,
                time=data.get("SourceTimestamp") or data.get("ServerTimestamp") or message.get("Timestamp"),
                good=usable and _severity(data.get("StatusCode", data.get("Status"))) == _GOOD,
            )


def _severity(status: Any) -> int:
    """Whether a status, given as a code, a name or an object with either, is good, uncertain or bad."""
    if isinstance(status, dict):
        status = status.get("Code", status.get("Symbol"))
    if isinstance(status, int):
        return status >> 30 & 3
    if status is None or str(status).startswith("Good"):
        return _GOOD
    return _UNCERTAIN if str(status).startswith("Uncertain") else _BAD
