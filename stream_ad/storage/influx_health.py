"""The reviews in InfluxDB: a point of `review` for each, and one of `health` for each of its sensors."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

from stream_ad.storage.health import FIGURES, LatestReview, SensorReviews
from stream_ad.storage.influx_server import Series
from stream_ad.storage.line_protocol import tag_is, unescape
from stream_ad.storage.paging import newest_first, oldest_first
from stream_ad.storage.periods import Period

# Given a selection, its conditions and its ending, it makes a query that still lacks its period.
MakeReader = Callable[[str, list[str], str], Callable[[Period], list[Series]]]


class InfluxHealth:
    """The `HealthRecords` of a database."""

    def __init__(self, reader: MakeReader) -> None:
        self._reader = reader

    def latest(self, start_ms: int) -> dict[str, LatestReview]:
        read = self._reader("SELECT distance FROM review", [], "GROUP BY asset ORDER BY time DESC LIMIT 1")
        latest: dict[str, LatestReview] = {}
        for page in newest_first(read, Period(start_ms)):
            for series in page:
                latest.setdefault(unescape(series["tags"]["asset"]), LatestReview(*series["values"][0]))
        return latest

    def history(self, assets: Sequence[str], start_ms: int, end_ms: int) -> dict[str, dict[str, SensorReviews]]:
        if not assets:
            return {}
        any_asset = " OR ".join(tag_is("asset", asset) for asset in assets)
        read = self._reader(f"SELECT {', '.join(FIGURES)} FROM health", [f"({any_asset})"], "GROUP BY asset, sensor")
        rows: dict[tuple[str, str], list[list[Any]]] = defaultdict(list)  # by asset and sensor
        for page in oldest_first(read, Period(start_ms, end_ms)):
            for series in page:
                rows[series["tags"]["asset"], series["tags"]["sensor"]] += series["values"]
        found: dict[str, dict[str, SensorReviews]] = {}
        for (asset, sensor), own in rows.items():
            found.setdefault(unescape(asset), {})[unescape(sensor)] = SensorReviews.of_rows(own)
        return found
