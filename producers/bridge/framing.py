"""Confluent's wire format, in which a record's key or value names its schema in a registry."""

from collections.abc import Iterable
from typing import Literal, NamedTuple
from uuid import UUID

PREFIX_BYTES = 5  # a zero, and the schema's id in four
LARGEST_LIKELY_ID = 2**24 - 1  # registries count up from 1, or from 100,001

_OTHER_FRAMINGS = {
    b"Obj\x01": "an Avro container file",
    b"\xc3\x01": "Avro's single-object encoding",
    b"\x03\x00": "the wire format of AWS Glue's registry",
    b"\x03\x05": "the wire format of AWS Glue's registry",
    bytes(PREFIX_BYTES): "binary data, or Avro after an id of 8 bytes as Apicurio writes it",
}


class UnreadableRecord(Exception):
    """A key or value will not be read, however often it is tried. `reason` is one of a few fixed texts."""

    def __init__(self, reason: str, name: str, detail: str) -> None:
        super().__init__(f"{name}: {detail}" if name else detail)
        self.reason = reason
        self.name = name


class Framed(NamedTuple):
    """A key or value that a registry's serializer wrote."""

    schema_id: int | UUID
    body: bytes

    @property
    def is_likely(self) -> bool:
        """Whether it can be told from other binary data that begins with a zero, without asking a registry."""
        return isinstance(self.schema_id, UUID) or self.schema_id <= LARGEST_LIKELY_ID


def unframe(data: bytes, part: Literal["key", "value"], headers: Iterable[tuple[str, bytes | None]]) -> Framed | None:
    """The schema's id and what follows it, or `None` if `data` is not in the format.

    Newer serializers can put the id in a header of the record instead, as a GUID.
    """
    for name, header in headers:
        if name == f"__{part}_schema_id" and header:
            if header[0] == 1 and len(header) == 17:
                return Framed(UUID(bytes=header[1:]), data)
            if prefix := _split_prefix(header):
                return Framed(prefix.schema_id, data)
    return _split_prefix(data)


def other_framing(value: bytes) -> str | None:
    """What to call a value that is in a related format, which is not read."""
    if not value.startswith(tuple(_OTHER_FRAMINGS)):
        return None
    return next(name for start, name in _OTHER_FRAMINGS.items() if value.startswith(start))


def _split_prefix(data: bytes) -> Framed | None:
    if len(data) < PREFIX_BYTES or data[0] != 0:
        return None
    schema_id = int.from_bytes(data[1:PREFIX_BYTES], "big")
    return Framed(schema_id, data[PREFIX_BYTES:]) if schema_id else None
