"""Sparkplug's payload, declared for the protobuf library with the specification's field numbers.

Only the fields that are read are declared; the library skips the others. Text is declared as bytes, which is the same
on the wire, so that one name or unit that is not UTF-8 does not cost a whole message.
"""

import zlib
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.message import DecodeError

from producers.payloads import LARGEST_BYTES
from producers.sparkplug.datatypes import DataType

REBIRTH = b"Node Control/Rebirth"
_COMPRESSED = b"SPBV1.0_COMPRESSED"  # the `uuid` of a payload whose `body` is another, as Tahu and Cirrus Link write it
_ZLIB_OR_GZIP = zlib.MAX_WBITS | 32


def _scalars(first_number: int) -> dict[str, tuple[int, str]]:
    """The six fields for a single value, which metrics, properties and cells number from different starts."""
    types = {"int": "uint32", "long": "uint64", "float": "float", "double": "double", "boolean": "bool"}
    types["string"] = "bytes"
    return {f"{name}_value": (number, kind) for number, (name, kind) in enumerate(types.items(), first_number)}


# By message and field: its number and type, where `[]` marks a list. A message has at most one of its `*_value` fields.
_MESSAGES = {
    "Payload": {
        "timestamp": (1, "uint64"),
        "metrics": (2, "Metric[]"),
        "seq": (3, "uint64"),
        "uuid": (4, "bytes"),
        "body": (5, "bytes"),
    },
    "Metric": {
        "name": (1, "bytes"),
        "alias": (2, "uint64"),
        "timestamp": (3, "uint64"),
        "datatype": (4, "uint32"),
        "is_historical": (5, "bool"),
        "is_null": (7, "bool"),
        "properties": (9, "Properties"),
        **_scalars(10),
        "bytes_value": (16, "bytes"),
        "dataset_value": (17, "DataSet"),
        "template_value": (18, "Template"),
    },
    "Properties": {"keys": (1, "bytes[]"), "values": (2, "Property[]")},
    "Property": _scalars(3),
    "Template": {"metrics": (2, "Metric[]"), "template_ref": (4, "bytes"), "is_definition": (5, "bool")},
    "DataSet": {"columns": (2, "bytes[]"), "types": (3, "uint32[]"), "rows": (4, "Row[]")},
    "Row": {"elements": (1, "Cell[]")},
    "Cell": _scalars(1),
}


def _declare_payload() -> Any:
    """The class of the outermost message, in a pool of its own, where it meets no other program's declarations."""
    field_kinds: Any = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="sparkplug.proto", syntax="proto2")
    for message_name, fields in _MESSAGES.items():
        message = file.message_type.add(name=message_name)
        for name, (number, spelt_type) in fields.items():
            type_name = spelt_type.removesuffix("[]")
            label = field_kinds.LABEL_OPTIONAL if type_name == spelt_type else field_kinds.LABEL_REPEATED
            field = message.field.add(name=name, number=number, label=label)
            if type_name in _MESSAGES:
                field.type = field_kinds.TYPE_MESSAGE
                field.type_name = f".{type_name}"
            else:
                field.type = field_kinds.Type.Value(f"TYPE_{type_name.upper()}")
            if name.endswith("_value"):
                field.oneof_index = 0
        if "int_value" in fields:
            message.oneof_decl.add(name="value")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Payload"))


Payload = _declare_payload()


def read_payload(encoded: bytes) -> Any:
    """The `Payload`, or the one that is compressed in it. Raises `ValueError` if there is none."""
    payload = _parse(encoded)
    if payload.uuid != _COMPRESSED:
        return payload
    inflater = zlib.decompressobj(_ZLIB_OR_GZIP)
    try:
        inflated = inflater.decompress(payload.body, LARGEST_BYTES + 1)
    except zlib.error as error:
        raise ValueError("compressed with neither DEFLATE nor GZIP, or damaged") from error
    if not inflater.eof and len(inflated) <= LARGEST_BYTES:
        raise ValueError("compressed, and cut short")
    return _parse(inflated)


def rebirth_request(time_ms: int) -> bytes:
    """The command that has an edge node publish all its births again."""
    payload = Payload(timestamp=time_ms)
    payload.metrics.add(name=REBIRTH, timestamp=time_ms, datatype=DataType.BOOLEAN, boolean_value=True)
    return bytes(payload.SerializeToString())


def _parse(encoded: bytes) -> Any:
    if len(encoded) > LARGEST_BYTES:
        raise ValueError(f"larger than {LARGEST_BYTES:,} bytes")
    try:
        return Payload.FromString(encoded)
    except DecodeError as error:
        raise ValueError("no Sparkplug B payload, or a damaged one") from error
