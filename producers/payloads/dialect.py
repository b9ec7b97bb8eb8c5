"""How a plant's messages name their asset and mark their quality."""

import re
from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from producers.runtime.arrays import MessageArray
from stream_ad.producer import TagValue, Time

# Telegraf adds `host` to every point, and it changes with the container. Its OPC UA inputs add the node's `id`.
TELEGRAF_OWN_TAGS = ("host", "id")

_TELEGRAF_GOOD = re.compile(r"\(0x0\)|\bStatusGood|^(good|ok)\b", re.IGNORECASE)


@dataclass(frozen=True)
class PayloadDialect:
    """The settings of a `MessageProducer` that the readers of its formats need."""

    asset_key: str
    good_quality: tuple[str, ...]
    ignore_tags: tuple[str, ...] = ()
    warn_of_tag: Callable[[str, str], None] | None = None  # told of each of Telegraf's own tags in a name, and the name
    has_chosen_asset_key: bool = False
    origin_in_names: bool = False

    def asset(self, document: dict[str, Any], written: Mapping[str, str]) -> str | None:
        """The asset that an object names under `asset_key`. `written` has its keys by their lower case."""
        holder, key = self._find_asset(document, written)
        return None if holder.get(key) is None else str(holder[key])

    def pop_asset(self, document: dict[str, Any], written: Mapping[str, str]) -> str | None:
        """As `asset`, and the object loses that key."""
        if self.asset_key.lower() not in written and "." not in self.asset_key:
            return None
        holder, key = self._find_asset(document, written)
        name = holder.pop(key, None)
        return None if name is None else str(name)

    def _find_asset(self, document: dict[str, Any], written: Mapping[str, str]) -> tuple[dict[str, Any], str]:
        """The object that may hold the asset's name, and the key. One such as `header.id` is in a nested object."""
        word = self.asset_key.lower()
        if word in written or "." not in word:
            return document, written.get(word, word)
        *outer_keys, key = self.asset_key.split(".")
        holder: Any = document
        for outer in outer_keys:
            holder = holder.get(outer) if isinstance(holder, dict) else None
        return holder if isinstance(holder, dict) else {}, key

    def is_good(self, quality: Any) -> bool:
        """A value that comes without a quality is good."""
        return quality is None or str(quality).lower() in self._good_words

    @cached_property
    def _good_words(self) -> frozenset[str]:
        return frozenset(map(str.lower, self.good_quality))

    def read_point(self, name: str, tags: dict[str, Any], fields: dict[str, Any], time: Time) -> Iterator[TagValue]:
        """A value for each field of a point of Telegraf or line protocol.

        The values of all the point's `tags` go into the names unless they are ignored, so that two series never merge.
        """
        naming_keys = [key for key in sorted(tags) if key != self.asset_key and key not in self.ignore_tags]
        series = "/".join([name, *(str(tags[key]) for key in naming_keys)])
        if self.warn_of_tag:
            for key in filter(TELEGRAF_OWN_TAGS.__contains__, naming_keys):
                self.warn_of_tag(key, series)
        quality = fields.get("Quality")  # which Telegraf's OPC UA inputs put beside each value
        has_quality = isinstance(quality, str)
        good = not has_quality or bool(_TELEGRAF_GOOD.search(str(quality)))
        for field, value in fields.items():
            if has_quality and field == "Quality":
                continue
            tag = (str(tags[self.asset_key]), f"{series}/{field}") if self.asset_key in tags else (series, field)
            if isinstance(value, list):
                value = MessageArray(value, ChainMap(fields, tags))
            yield TagValue(tag, value, time, good)


def tag_warning(key: str, setting: str) -> str:
    """What to log of one of Telegraf's own tags in a name. `setting` is the one that lists the tags to ignore."""
    return (
        f"Telegraf's tag `{key}` is part of names, which change when it does; "
        f"list it in {setting} to leave it out, or set that to [] to keep it without this warning"
    )
