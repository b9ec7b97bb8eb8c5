"""A model's card as the journal keeps it, so that it can be read for as long as the deployment is remembered."""

from typing import Any

from pydantic_core import to_json

from stream_ad.monitoring.models.cards import ModelCard
from stream_ad.settings.sensor_names import is_named

MOST_BYTES = 60_000  # of JSON. InfluxDB promises to keep a text of 64 kB
CUT_SHORT = "The journal has room for only a part of this card; `stream-ad model show` gives all of it."

_LISTS = ("sensors", "watched", "periods", "left_out", "unhealthy")


def journalled_card(card: ModelCard) -> dict[str, Any] | None:
    """The card as JSON holds it. Of a very large one the longest lists are halved until it fits, if it ever does."""
    entered = card.model_dump(mode="json", exclude_defaults=True)
    tables = card.settings.get("sensors", {})
    entered["settings"]["sensors"] = _tables_that_apply(tables, {*card.watched, *(each.name for each in card.sensors)})
    while len(to_json(entered)) > MOST_BYTES:
        longest = max(_LISTS, key=lambda name: len(to_json(entered.get(name, []))))
        if len(entered.get(longest, [])) < 2:
            return None
        entered[longest] = entered[longest][: len(entered[longest]) // 2]
        entered["notes"] = [*card.notes, CUT_SHORT]
    return entered


def _tables_that_apply(tables: dict[str, Any], sensors: set[str]) -> dict[str, Any]:
    """A tag list describes the whole plant's sensors, of which an asset has a few."""
    patterns = {name for name in tables if not set(name).isdisjoint("*?[")}
    matching = {pattern for pattern in patterns if any(is_named(sensor, [pattern]) for sensor in sensors)}
    return {name: table for name, table in tables.items() if name in sensors or name in matching}
