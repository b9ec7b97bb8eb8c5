"""Reads the property values of AWS IoT SiteWise: batches of `entries`, single entries, and its notifications."""

from collections.abc import Iterator
from typing import Any

from producers.payloads.message import NO_VALUES, MessageContext
from stream_ad.aligning.tags import Tag, full_name
from stream_ad.producer import TagValue

_ENTRY_KEYS = ("entryId", "assetId", "propertyId", "propertyAlias", "propertyValues", "values")


def read(entry: Any, message: MessageContext) -> Iterator[TagValue]:
    """The values of one entry. Its alias is the tag, or else its ids are the asset and the sensor."""
    message.has_lists = True
    tag: Tag
    match entry:
        case {"propertyAlias": str(alias)}:
            tag = alias.lstrip("/")
        case {"assetId": str(asset), "propertyId": str(sensor)}:
            tag = asset, sensor
        case _:
            raise ValueError("a SiteWise entry needs a propertyAlias, or an assetId and a propertyId")
    message.drop_other_keys(entry, _ENTRY_KEYS)
    samples = entry.get("propertyValues", entry.get("values"))
    if not samples or not isinstance(samples, list):
        message.drop(NO_VALUES, full_name(tag))
        return
    for sample in samples:
        match sample:
            case {"value": dict(variant), "timestamp": {"timeInSeconds": int(seconds), **rest}} if variant:
                nanoseconds = rest.get("offsetInNanos")
                time_ns = seconds * 10**9 + (nanoseconds if isinstance(nanoseconds, int) else 0)
                value = None if "nullValue" in variant else next(iter(variant.values()))
                yield TagValue(tag, value, time_ns, sample.get("quality", "GOOD") == "GOOD")
            case _:
                raise ValueError("a SiteWise value needs a value and a timestamp with timeInSeconds")
