"""Reads Avro's binary encoding, through fastavro, into the dicts and lists that JSON would give."""

import json
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from io import BytesIO
from typing import Any

import fastavro
from fastavro.read import LOGICAL_READERS

_NUMBER_TYPES = ("boolean", "int", "long", "float", "double")
_VALUE_KEYS = ("value", "v")  # whose presence gives a message its shape


def _local_nanos(nanoseconds: int, *schemas: object) -> datetime:
    return datetime(1970, 1, 1) + timedelta(microseconds=nanoseconds // 1000)


def _utc_nanos(nanoseconds: int, *schemas: object) -> datetime:
    return _local_nanos(nanoseconds).replace(tzinfo=UTC)


# fastavro gives these two as plain numbers, by which a local time would pass for UTC.
LOGICAL_READERS.setdefault("long-local-timestamp-nanos", _local_nanos)
LOGICAL_READERS.setdefault("long-timestamp-nanos", _utc_nanos)


class AvroSchema:
    """The schema with which some records were written."""

    def __init__(self, text: str, references: Iterable[str]) -> None:
        """Each of the `references` comes after those that it uses. Raises `ValueError` if any is no Avro schema."""
        named: dict[str, Any] = {}
        try:
            for reference in references:
                _parse(json.loads(reference), named)
            schema = json.loads(text)
            # A record of one field is encoded as that field is. It lets a union, too, use the referenced types.
            wrapper = {"type": "record", "name": "_Message", "fields": [{"name": "content", "type": schema}]}
            self._parsed = _parse(wrapper, named)
        except Exception as error:  # fastavro's have no base class in common
            raise ValueError(f"{type(error).__name__}: {error}") from error
        self._is_raw = schema in ("bytes", {"type": "bytes"})  # Confluent's serializers write these without a length
        self._optional_texts = _optional_without_numbers(named)

    def read(self, body: bytes) -> Any:
        """Raises `ValueError` if `body` is not exactly one value of the schema."""
        if self._is_raw:
            return body
        stream = BytesIO(body)
        try:
            wrapper: Any = fastavro.schemaless_reader(stream, self._parsed, None)
            content = self._without_empty_texts(wrapper["content"]) if self._optional_texts else wrapper["content"]
        except Exception as error:  # likewise
            raise ValueError("it ends too soon" if isinstance(error, EOFError) else repr(error)) from error
        if stream.tell() < len(body):
            raise ValueError(f"only {stream.tell():,} of its {len(body):,} bytes fit the schema")
        return content

    def _without_empty_texts(self, value: Any) -> Any:
        """Avro writes a null where JSON has no key. Left in, an unused comment would be a sensor that is missing."""
        if isinstance(value, list):
            return [self._without_empty_texts(element) for element in value]
        if not isinstance(value, dict):
            return value
        return {
            key: self._without_empty_texts(member)
            for key, member in value.items()
            if member is not None or key not in self._optional_texts
        }


def _parse(schema: Any, named: dict[str, Any]) -> Any:
    # Registries hold old schemas whose defaults are of the wrong type, and reading uses no defaults.
    return fastavro.parse_schema(schema, named, _ignore_default_error=True)


def _optional_without_numbers(named: dict[str, Any]) -> set[str]:
    """The names of the fields that may be null and never hold a number: texts, times, records, maps and arrays."""

    def branches(kind: Any) -> Iterator[Any]:
        for branch in kind if isinstance(kind, list) else [kind]:
            yield named.get(branch, branch) if isinstance(branch, str) else branch

    def is_number(branch: Any) -> bool:
        if isinstance(branch, str):
            return branch in _NUMBER_TYPES
        logical = str(branch.get("logicalType", ""))
        is_time = logical == "date" or "time" in logical
        return logical == "decimal" or (branch["type"] in _NUMBER_TYPES and not is_time)

    fields = [field for schema in named.values() for field in schema.get("fields", ())]
    optional = {field["name"] for field in fields if "null" in branches(field["type"])}
    numbers = {field["name"] for field in fields if any(map(is_number, branches(field["type"])))}
    return {name for name in optional - numbers if name.lower() not in _VALUE_KEYS}
