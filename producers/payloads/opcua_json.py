"""Reads the JSON encoding of OPC UA PubSub (part 14), with or without its headers, and OPC Publisher's samples."""

from collections.abc import Iterator
from typing import Any

from producers.payloads.message import NO_VALUES, MessageContext, Place
from producers.payloads.naming import identify_envelope
from producers.runtime.arrays import MessageArray
from stream_ad.producer import TagValue

_GOOD, _UNCERTAIN, _BAD = range(3)  # the top two bits of a status code
_DATA_VALUE_KEYS = frozenset(("Value", "Status", "StatusCode", "SourceTimestamp", "ServerTimestamp"))
_HEADER_KEYS = frozenset(
    ("Messages", "MessageId", "MessageType", "PublisherId", "WriterGroupName", "DataSetWriterGroup", "DataSetClassId",
     "DataSetWriterId", "DataSetWriterName", "SequenceNumber", "MetaDataVersion", "MinorVersion", "MetaData",
     "Timestamp", "Status", "Payload")
)  # fmt: skip


def is_pubsub(document: dict[str, Any]) -> bool:
    frames = document.get("Messages")
    for frame in frames if isinstance(frames, list) else [frames]:
        if isinstance(frame, dict) and "Payload" in frame:
            return True
    return isinstance(document.get("Payload"), dict) or str(document.get("MessageType")).startswith("ua-")


def read(document: dict[str, Any], place: Place, message: MessageContext) -> Iterator[TagValue]:
    """A value for each field of a key or delta frame. Metadata and keep-alive messages have none."""
    if not _HEADER_KEYS.issuperset(document):
        others = {key: value for key, value in document.items() if key not in _HEADER_KEYS}
        place = identify_envelope(others, place, message)
    frames = document.get("Messages", document)
    for frame in frames if isinstance(frames, list) else [frames]:
        if not (isinstance(frame, dict) and isinstance(payload := frame.get("Payload") or {}, dict)):
            raise ValueError("an OPC UA message and its Payload must be objects")
        if frame is not document:
            message.drop_other_keys(frame, _HEADER_KEYS, "Messages")
        if not payload:
            message.drop(NO_VALUES, str(frame.get("MessageType", "")), quietly=True)
        asset = frame.get("DataSetWriterName")
        if not asset:
            publisher = frame.get("PublisherId") or document.get("PublisherId")
            publisher = publisher or (place.asset if place.is_named else message.origin)
            writer = frame.get("DataSetWriterId")
            asset = str(publisher) if writer is None else f"{publisher}/{writer}"
        usable = _severity(frame.get("Status")) < _BAD  # "uncertain" only says that some field is not good
        yield from _read_fields(str(asset), "", payload, frame.get("Timestamp"), usable)


def read_sample(sample: dict[str, Any], place: Place, message: MessageContext) -> Iterator[TagValue]:
    """Read one node's value from Azure's OPC Publisher. Its server is the asset."""
    server = sample.get("ApplicationUri") or sample.get("EndpointUrl")
    asset = message.device(place, server).asset if server else place.asset
    message.has_lists = True
    usable = _severity(sample.get("Status")) == _GOOD
    # A display name is not unique on its server.
    yield from _read_fields(asset, "", {sample["NodeId"]: sample["Value"]}, sample.get("Timestamp"), usable)


def _read_fields(asset: str, prefix: str, fields: dict[str, Any], outer_time: Any, usable: bool) -> Iterator[TagValue]:
    """Read bare values, variants and data values. The members of a structure are named as in `Motor.Current`."""
    for name, field in fields.items():
        value, time, good = field, outer_time, usable
        if isinstance(field, dict) and "Body" not in field and (not field or not _DATA_VALUE_KEYS.isdisjoint(field)):
            value = field.get("Value")
            time = field.get("SourceTimestamp") or field.get("ServerTimestamp") or outer_time
            status = field.get("StatusCode", field.get("Status"))
            good = usable and (status is None or _severity(status) == _GOOD)
        while type(value) is dict and "Body" in value:
            value = value["Body"]
        if type(value) is list:
            value = MessageArray(value, fields)
        elif type(value) is dict and value:
            yield from _read_fields(asset, f"{prefix}{name}.", value, time, good)
            continue
        yield TagValue((asset, prefix + name), value, time, good)


def _severity(status: Any) -> int:
    """Whether a status, given as a code, a name or an object with either, is good, uncertain or bad."""
    if isinstance(status, dict):
        status = status.get("Code", status.get("Symbol"))
    if isinstance(status, int):
        return status >> 30 & 3
    if status is None or str(status).startswith("Good"):
        return _GOOD
    return _UNCERTAIN if str(status).startswith("Uncertain") else _BAD
