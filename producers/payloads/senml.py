"""Reads SenML (RFC 8428), a list of records in which a base name, time, unit or value holds for those after it."""

from collections.abc import Iterator
from typing import Any

from producers.payloads.message import MessageContext, Place
from stream_ad.clock import now_ms
from stream_ad.producer import TagValue

_BASE_KEYS = ("bn", "bt", "bu", "bv", "bs", "bver")
_VALUE_KEYS = ("v", "vb", "vs", "vd")
_KEYS = frozenset((*_BASE_KEYS, *_VALUE_KEYS, "n", "u", "s", "t", "ut"))
_RELATIVE_BELOW_S = 2**28


def is_pack(records: list[dict[str, Any]]) -> bool:
    first = records[0]
    has_name = isinstance(first.get("bn"), str) or (isinstance(first.get("n"), str) and _KEYS.issuperset(first))
    return has_name and any(key in record for record in records for key in (*_VALUE_KEYS, "s"))


def is_draft(document: dict[str, Any]) -> bool:
    """Whether an object has the records under `e` and the base fields beside it, as SenML's drafts had it."""
    records = document.get("e")
    if not records or not isinstance(records, list) or not all(isinstance(record, dict) for record in records):
        return False
    return "n" in records[0] and document.keys() <= {"e", "ver", *_BASE_KEYS}


def read(records: list[dict[str, Any]], place: Place, message: MessageContext) -> Iterator[TagValue]:
    """The base name is the asset and the name the sensor. A record without a name is called after its unit."""
    message.has_lists = True
    arrived_s = now_ms() / 1000
    base: dict[str, Any] = {}
    for record in records:
        base |= {key: record[key] for key in _BASE_KEYS if key in record}
        message.drop_other_keys(record, _KEYS)
        unit = record.get("u", base.get("bu"))
        asset, sensor = _names(str(base.get("bn", "")), str(record.get("n", "")), place, message)
        sensor = sensor or str(unit or "value")
        time_s = _sum(base.get("bt", 0), record.get("t", 0))
        time = time_s if time_s >= _RELATIVE_BELOW_S else arrived_s + time_s if time_s else None
        if "v" in record:
            value = None if record["v"] is None else _sum(base.get("bv", 0), record["v"])
            yield TagValue((asset, sensor), value, time).with_unit(unit)
        for key in _VALUE_KEYS[1:]:
            if key in record:
                yield TagValue((asset, sensor), record[key], time)
        if "s" in record:
            yield TagValue((asset, f"{sensor}.sum"), _sum(base.get("bs", 0), record["s"]), time)


def _names(base_name: str, name: str, place: Place, message: MessageContext) -> tuple[str, str]:
    if base_name.startswith("/"):  # a path within one device, as in LwM2M
        return place.asset, (base_name + name).strip("/")
    if not base_name and name.startswith("urn:"):
        is_whole_device = name.count(":") < 4  # as in urn:dev:mac:0024befffe804ff1
        base_name, _, name = (name, "", "") if is_whole_device else name.rpartition(":")
    device = base_name.rstrip(":/._-")
    return message.device(place, device).asset if device else place.asset, name.lstrip(":/")


def _sum(base: Any, offset: Any) -> float:
    try:
        return float(base) + float(offset)
    except (TypeError, OverflowError) as error:
        raise ValueError("SenML's times and values must be numbers") from error
