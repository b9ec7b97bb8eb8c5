"""How a plant's messages name their asset and mark their quality."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from stream_ad.producer import TagValue, Time

_TELEGRAF_GOOD = re.compile(r"\(0x0\)|\bStatusGood|^(good|ok)\b", re.IGNORECASE)


@dataclass(frozen=True)
class PayloadDialect:
    """The settings of a `MessageProducer` that the readers of its formats need."""

    asset_key: str
    good_quality: tuple[str, ...]

    def is_good(self, quality: Any) -> bool:
        """A value that comes without a quality is good."""
        return quality is None or str(quality).lower() in map(str.lower, self.good_quality)

    def read_point(
        self, name: str, tags: Mapping[str, Any], fields: Mapping[str, Any], time: Time
    ) -> Iterator[TagValue]:
        """A value for each field of a point of Telegraf or line protocol.

        The values of all the point's `tags` go into the names, so that two series never merge.
        """
        series = "/".join([name, *(str(tags[key]) for key in sorted(tags) if key != self.asset_key)])
        quality = fields.get("Quality")  # which Telegraf's OPC UA inputs put beside each value
        has_quality = isinstance(quality, str)
        good = not has_quality or bool(_TELEGRAF_GOOD.search(str(quality)))
        for field, value in fields.items():
            if has_quality and field == "Quality":
                continue
            tag = (str(tags[self.asset_key]), f"{series}/{field}") if self.asset_key in tags else (series, field)
            yield TagValue(tag, value, time, good)
