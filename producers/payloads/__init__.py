"""Decodes the messages that plants publish into rows and tag values. Each format is recognised by its shape."""

from functools import cached_property
from typing import Any, Self

from pydantic import Field, PrivateAttr

from producers.log import RecurringWarnings, ReportingProducer
from producers.payloads import documents, line_protocol
from producers.payloads.decoded import like_json
from producers.payloads.dialect import PayloadDialect, tag_warning
from producers.payloads.json_text import documents_in
from producers.payloads.merging import warn_of_other_origin, warn_of_repeats
from producers.payloads.message import NO_VALUES, MessageContext
from producers.payloads.objects import Items
from producers.payloads.plain_json import origin_place
from producers.payloads.shared_origins import SharedOrigins
from producers.waveforms.packets import with_packets
from stream_ad.producer import Row, TagValue
from stream_ad.settings.aligner import AlignerSettings

LARGEST_BYTES = 16_000_000
_BYTE_ORDER_MARK = "\ufeff"  # the codec utf-8-sig removes it too, but slowly
UNREADABLE = "left out messages that cannot be read"
UNREADABLE_LINES = "left out lines that are neither JSON nor line protocol"


class MessageProducer(ReportingProducer):
    """A producer whose source carries messages in any of the formats."""

    asset_key: str = Field("asset", min_length=1)
    """The JSON key, or the Telegraf or line-protocol tag, that names the asset. A nested key is `header.id`."""
    good_quality: tuple[str, ...] = ("good", "ok", "true", "192")
    """The quality codes of plain JSON and Kepware that mean good, in any letter case."""
    ignore_tags: tuple[str, ...] = ()
    """Tags of Telegraf or line protocol to keep out of names, such as `host` and `id`. If unset, it warns."""
    origin_in_names: bool = False
    """Put the topic or key before the name of each device that a message names, other than by `asset_key`."""

    _aligner: AlignerSettings = PrivateAttr(AlignerSettings())

    def with_aligner(self, settings: AlignerSettings) -> Self:
        producer = self.model_copy()
        producer._aligner = settings
        return producer

    def decode(
        self, origin: str, payload: bytes, warnings: RecurringWarnings, topic: str | None = None
    ) -> list[Row | TagValue]:
        """Read one message. One that cannot be read gives nothing but a warning.

        `origin` is its topic or key, which names what the message does not. What is dropped is counted for `topic`, or
        else for `origin`.
        """
        message = MessageContext(origin, topic or origin, self._dialect(warnings), warnings, self._shared_origins)
        return _checked(_read_payload(payload, message), message)

    def decode_document(
        self, origin: str, document: Any, warnings: RecurringWarnings, topic: str | None = None
    ) -> list[Row | TagValue]:
        """As `decode`, for a message that a library has made dicts and lists of, with datetimes, decimals and bytes."""
        message = MessageContext(origin, topic or origin, self._dialect(warnings), warnings, self._shared_origins)
        return _checked(_read_decoded(document, message), message)

    @cached_property
    def _shared_origins(self) -> SharedOrigins:
        return SharedOrigins()

    @cached_property
    def _dialects(self) -> dict[RecurringWarnings, PayloadDialect]:
        return {}

    def _dialect(self, warnings: RecurringWarnings) -> PayloadDialect:
        """The dialect that reports to these warnings, which is made once a run."""
        if warnings not in self._dialects:
            self._dialects.clear()
            self._dialects[warnings] = self._new_dialect(warnings)
        return self._dialects[warnings]

    def _new_dialect(self, warnings: RecurringWarnings) -> PayloadDialect:
        def warn_of_tag(key: str, series: str) -> None:
            warnings.warn(tag_warning(key, "ignore_tags"), series)

        chosen = self.model_fields_set
        return PayloadDialect(
            self.asset_key,
            self.good_quality,
            self.ignore_tags,
            None if "ignore_tags" in chosen else warn_of_tag,
            "asset_key" in chosen,
            self.origin_in_names,
        )


def _read_payload(payload: bytes, message: MessageContext) -> Items:
    """Read JSON, line protocol or a bare value."""
    if len(payload) > LARGEST_BYTES:
        raise ValueError(f"larger than {LARGEST_BYTES:,} bytes")
    text = payload.decode().removeprefix(_BYTE_ORDER_MARK).strip()
    if text.startswith(("{", "[", '"')):
        place = origin_place(message.origin)
        for document in documents_in(text, message):
            yield from documents.read(document, place, message)
    elif "=" in text:
        for line in text.split("\n"):
            try:
                yield from line_protocol.read(line.strip(), message.dialect)
            except ValueError:
                message.drop(UNREADABLE_LINES, example=f"{message.origin}: {line}")
    elif text:
        yield from documents.read(text, origin_place(message.origin), message)
    else:  # as MQTT clears a retained value, and Kafka a key
        message.drop(NO_VALUES, quietly=True)


def _read_decoded(document: Any, message: MessageContext) -> Items:
    yield from documents.read(like_json(document), origin_place(message.origin), message)


def _checked(reading: Items, message: MessageContext) -> list[Row | TagValue]:
    """All the items of a message, or none if it cannot be read. The log tells if any would be merged with others."""
    try:
        items = list(reading)
    except (ValueError, RecursionError) as error:
        message.drop(UNREADABLE, example=f"{message.origin}: {error}")
        return []
    if not items and not message.has_dropped:
        message.drop(NO_VALUES)
    if message.has_lists:
        warn_of_repeats(items, message)
    if message.has_devices:
        warn_of_other_origin(items, message)
    message.warnings.note_topic(message.topic, items)
    return with_packets(items)
