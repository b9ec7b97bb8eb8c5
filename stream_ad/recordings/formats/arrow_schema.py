"""Reads the metadata of fields from the Arrow schema that a Parquet file carries, which Polars does not give.

The schema is a FlatBuffers message, as https://arrow.apache.org/docs/format/Columnar.html lays it out.
"""

import struct
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

MOST_KEYS = 64  # of one field
LONGEST_TEXT = 1024  # bytes

# The places of members in Arrow's tables.
_MESSAGE_HEADER = 2
_SCHEMA_FIELDS = 1
_FIELD_NAME, _FIELD_METADATA = 0, 6
_KEY, _VALUE = 0, 1


class _FlatTable(NamedTuple):
    """A FlatBuffers table, whose members are found by their places."""

    buffer: bytes
    start: int

    def table(self, place: int) -> "_FlatTable | None":
        start = self._target(place)
        return None if start is None else _FlatTable(self.buffer, start)

    def tables(self, place: int) -> Iterator["_FlatTable"]:
        if (start := self._target(place)) is not None:
            for index in range(self._number("<I", start)):
                pointer = start + 4 + 4 * index
                yield _FlatTable(self.buffer, pointer + self._number("<I", pointer))

    def text(self, place: int) -> str:
        if (start := self._target(place)) is None:
            return ""
        length = min(self._number("<I", start), LONGEST_TEXT)
        return self.buffer[start + 4 : start + 4 + length].decode(errors="replace")

    def _target(self, place: int) -> int | None:
        """Where a member that is a table, a list or a text begins, if the table has it."""
        directory = self.start - self._number("<i", self.start)
        entry = 4 + 2 * place
        if entry >= self._number("<H", directory):
            return None
        if not (offset := self._number("<H", directory + entry)):
            return None
        pointer = self.start + offset
        return pointer + self._number("<I", pointer)

    def _number(self, layout: str, position: int) -> int:
        return int(struct.unpack_from(layout, self.buffer, position)[0])


def field_metadata(message: bytes) -> Iterator[tuple[str, dict[str, str]]]:
    """Each field's name and metadata. Raises `struct.error` if the message is damaged."""
    buffer = message.removeprefix(b"\xff\xff\xff\xff")[4:]  # after a marker, which early writers lack, and a length
    (root,) = struct.unpack_from("<I", buffer)
    schema = _FlatTable(buffer, root).table(_MESSAGE_HEADER)
    for field in schema.tables(_SCHEMA_FIELDS) if schema else ():
        pairs = islice(field.tables(_FIELD_METADATA), MOST_KEYS)
        yield field.text(_FIELD_NAME), {pair.text(_KEY): pair.text(_VALUE) for pair in pairs}
