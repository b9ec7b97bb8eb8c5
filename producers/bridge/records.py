"""Reads one Kafka record, whose key and value may each be text or in a schema registry's wire format."""

import json
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, nullcontext, suppress
from datetime import date
from typing import TYPE_CHECKING, Any

from producers.bridge.framing import Framed, UnreadableRecord, other_framing, unframe
from producers.bridge.registry_settings import RegistrySettings
from producers.log import RecurringWarnings
from producers.payloads import LARGEST_BYTES, UNREADABLE, MessageProducer
from producers.payloads.keys import OTHER_TIMES, TIMES
from producers.payloads.times import is_time
from producers.runtime.dating import dated
from producers.sparkplug import SparkplugReader
from stream_ad.extras import require_extra
from stream_ad.producer import Row, TagValue

if TYPE_CHECKING:
    from producers.bridge.registry import Registry

TOMBSTONES = "passed over records without a value (tombstones)"
_REMEDY = "set registry.url=http://HOST:8081, which needs the extra: pip install '.[avro]'"
NO_REGISTRY = f"left out records in a schema registry's wire format, as for Avro; {_REMEDY}"
RAW_KEYS = f"keys in a schema registry's wire format are taken as raw text; {_REMEDY}"
OTHER_FRAMING = "left out records in a binary format other than Confluent's"

_UNREAD_KEY = "<unread key>"  # stands in for the origin, to see whether a record needs one


def open_registry(settings: RegistrySettings) -> AbstractContextManager["Registry | None"]:
    """The registry, if one is set. Nothing is asked of it yet."""
    if not settings.url:
        return nullcontext()
    require_extra("avro", "confluent_kafka", "fastavro", "authlib", "cachetools", purpose="reading Avro")
    from producers.bridge.registry import Registry

    return closing(Registry(settings))


class RecordReader:
    """Gives the values of each record to the `producer`'s reader of messages, with the key as their origin."""

    def __init__(
        self,
        producer: MessageProducer,
        registry: "Registry | None",
        warnings: RecurringWarnings,
        sparkplug: SparkplugReader | None = None,
        use_arrival_time: bool = False,
    ) -> None:
        self._use_arrival_time = use_arrival_time
        self._sparkplug = sparkplug
        self._producer = producer
        self._registry = registry
        self._warnings = warnings

    def read(self, record: Any) -> list[Row | TagValue]:
        """One that never can be read gives nothing, and is counted.

        Raises `TryLater` while the registry is down, and `StreamAdError` if it refuses the login.
        """
        if record.value is None:
            self._warnings.drop(record.topic, TOMBSTONES, quietly=True)
            return []
        try:
            return self._read(record)
        except UnreadableRecord as error:
            example = f"{error} (partition {record.partition}, offset {record.offset})"
            self._warnings.drop(record.topic, error.reason, error.name, example)
            return []

    def _read(self, record: Any) -> list[Row | TagValue]:
        record_ms = record.timestamp if record.timestamp > 0 else None
        if self._sparkplug and record.key:  # which may be the topic of an MQTT message
            values = self._sparkplug.read(record.key.decode(errors="replace"), record.value, clock_ms=record_ms)
            if values is not None:
                return list(values)
        items = self._items(record)
        if self._use_arrival_time:
            return [dated(item, None) for item in items]
        return [dated(item, record_ms) if item.time is None else item for item in items]

    def _items(self, record: Any) -> list[Row | TagValue]:
        framed = unframe(record.value, "value", record.headers)
        if framed is None and (name := other_framing(record.value)):
            raise UnreadableRecord(OTHER_FRAMING, name, f"it begins with {record.value[:9].hex(' ')}")
        content = record.value if framed is None else self._content(framed)
        try:
            origin = self._origin(record, has_schema=framed is not None)
        except UnreadableRecord as error:
            items = self._decode(_UNREAD_KEY, content, record.topic)
            if any(_UNREAD_KEY in str(item[0]) for item in items):
                raise UnreadableRecord(error.reason, error.name, "the record's key") from error
            return items
        return self._decode(origin, content, record.topic)

    def _decode(self, origin: str, content: Any, topic: str) -> list[Row | TagValue]:
        if isinstance(content, str):  # as when a connector has wrapped a whole message
            content = content.encode(errors="replace")
        if isinstance(content, bytes):
            return self._producer.decode(origin, content, self._warnings, topic)
        return self._producer.decode_document(origin, content, self._warnings, topic)

    def _origin(self, record: Any, has_schema: bool) -> str:
        key: bytes = record.key
        if not key:
            return str(record.topic)
        may_be_integer = has_schema and _may_be_integer(key)
        framed = unframe(key, "key", record.headers)
        if framed and self._registry:
            try:
                return "/".join(_key_parts(self._content(framed))) or str(record.topic)
            except UnreadableRecord:
                if not may_be_integer:  # one of eight bytes begins like a schema's id, from 2**24 on
                    raise
        elif framed:
            self._warnings.advise(record.topic, RAW_KEYS, f"schema {framed.schema_id}", repr(key))
        return str(int.from_bytes(key, "big", signed=True)) if may_be_integer else key.decode(errors="replace")

    def _content(self, framed: Framed) -> Any:
        if len(framed.body) > LARGEST_BYTES:
            raise UnreadableRecord(UNREADABLE, "", f"larger than {LARGEST_BYTES:,} bytes")
        if self._registry:
            return self._registry.read(framed)
        if framed.body.startswith(b'{"'):  # written with a JSON Schema, which it takes no schema to read
            with suppress(ValueError, RecursionError):
                return json.loads(framed.body)
        if not framed.is_likely:
            raise UnreadableRecord(UNREADABLE, "", "it is binary; if it is Avro, set registry.url")
        raise UnreadableRecord(NO_REGISTRY, f"schema {framed.schema_id}", "it cannot be looked up")


def _may_be_integer(key: bytes) -> bool:
    """Whether it has the size of one of Kafka's own integers, as ksqlDB writes keys, and is no text."""
    try:
        return len(key) in (4, 8) and not key.decode().isprintable()
    except UnicodeDecodeError:
        return True


def _key_parts(key: Any) -> Iterator[str]:
    """The values of a key's fields in their order. A time is none of them, or each record would be an asset."""
    if isinstance(key, dict):
        for name, member in key.items():
            if not (name.lower() in TIMES + OTHER_TIMES and is_time(member)):
                yield from _key_parts(member)
    elif isinstance(key, list):
        for member in key:
            yield from _key_parts(member)
    elif isinstance(key, bytes):
        yield key.decode(errors="backslashreplace")
    elif key is not None and not isinstance(key, date):
        yield str(key)
