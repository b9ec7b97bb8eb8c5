"""Decodes the messages that plants publish into rows and tag values. Each format is recognised by its shape."""

import json
from collections.abc import Iterator
from typing import Any

from pydantic import Field

from producers.log import RecurringWarnings, ReportingProducer
from producers.payloads import line_protocol, opcua_json, plain_json
from producers.payloads.decoded import like_json
from producers.payloads.dialect import PayloadDialect, tag_warning
from stream_ad.producer import Row, TagValue

LARGEST_BYTES = 16_000_000
UNREADABLE = "left out messages that cannot be read"
_JSON = json.JSONDecoder()


class MessageProducer(ReportingProducer):
    """A producer whose source carries messages in any of the formats."""

    asset_key: str = Field("asset", min_length=1)
    """The JSON key, or the Telegraf or line-protocol tag, that names the asset."""
    good_quality: tuple[str, ...] = ("good", "ok", "true", "192")
    """The quality codes of plain JSON and Kepware that mean good, in any letter case."""
    ignore_tags: tuple[str, ...] = ()
    """Tags of Telegraf or line protocol to keep out of names, such as `host` and `id`. If unset, it warns."""

    def decode(
        self, origin: str, payload: bytes, warnings: RecurringWarnings, topic: str | None = None
    ) -> list[Row | TagValue]:
        """Read one message. One that cannot be read gives nothing but a warning.

        `origin` is its topic or key, which names what the message does not. What is dropped is counted for `topic`, or
        else for `origin`.
        """
        topic = topic or origin
        try:
            if len(payload) > LARGEST_BYTES:
                raise ValueError(f"larger than {LARGEST_BYTES:,} bytes")
            text = payload.decode("utf-8-sig").strip()
            items = list(_read_text(text, origin, self._dialect(warnings), warnings))
        except (ValueError, RecursionError) as error:
            warnings.drop(topic, UNREADABLE, example=f"{origin}: {error}")
            return []
        warnings.note_topic(topic, items)
        return items

    def decode_document(
        self, origin: str, document: Any, warnings: RecurringWarnings, topic: str | None = None
    ) -> list[Row | TagValue]:
        """As `decode`, for a message that a library has made dicts and lists of, with datetimes, decimals and bytes."""
        topic = topic or origin
        try:
            items = list(_read_document(like_json(document), origin, self._dialect(warnings)))
        except (ValueError, RecursionError) as error:
            warnings.drop(topic, UNREADABLE, example=f"{origin}: {error}")
            return []
        warnings.note_topic(topic, items)
        return items

    def _dialect(self, warnings: RecurringWarnings) -> PayloadDialect:
        def warn_of_tag(key: str, series: str) -> None:
            warnings.warn(tag_warning(key, "ignore_tags"), series)

        has_chosen = "ignore_tags" in self.model_fields_set
        return PayloadDialect(self.asset_key, self.good_quality, self.ignore_tags, None if has_chosen else warn_of_tag)


def _read_text(
    text: str, origin: str, dialect: PayloadDialect, warnings: RecurringWarnings
) -> Iterator[Row | TagValue]:
    """Read JSON, line protocol or a bare value."""
    if text.startswith(("{", "[", '"')):
        position = 0
        while position < len(text):  # Telegraf writes one document after another
            document, position = _JSON.raw_decode(text, position)
            yield from _read_document(document, origin, dialect)
            while text[position : position + 1].isspace():
                position += 1
    elif "=" in text:
        for line in text.split("\n"):
            try:
                yield from line_protocol.read(line.strip(), dialect)
            except ValueError:
                warnings.warn("left out lines that are neither JSON nor line protocol", f"{origin}: {line}")
    elif text:
        yield from _read_document(text, origin, dialect)


def _read_document(document: Any, origin: str, dialect: PayloadDialect) -> Iterator[Row | TagValue]:
    """Read one JSON document in the format that its shape shows."""
    match document:
        case [*parts] | {"metrics": [*parts]}:
            for part in parts:
                if not isinstance(part, dict):
                    raise ValueError("a list must hold objects")
                yield from _read_document(part, origin, dialect)
        case {"name": str(name), "fields": dict(fields)}:  # Telegraf
            tags = document.get("tags") or {}
            if not isinstance(tags, dict):
                raise ValueError("Telegraf's tags must be an object")
            yield from dialect.read_point(name, tags, fields, document.get("timestamp"))
        case {"values": [*values]} if all(isinstance(value, dict) and "id" in value for value in values):
            for value in values:  # Kepware's IoT Gateway
                time = value.get("t", document.get("timestamp"))
                yield TagValue(str(value["id"]), value.get("v"), time, dialect.is_good(value.get("q")))
        case {"Messages": _} | {"Payload": dict()} | {"MessageType": str()}:
            yield from opcua_json.read(document, origin)
        case _:
            yield from plain_json.read(document, origin, dialect)
