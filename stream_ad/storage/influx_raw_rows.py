"""Reads an asset's rows one by one from InfluxDB."""

from collections.abc import Callable, Sequence

from stream_ad.storage.influx_server import Series
from stream_ad.storage.line_protocol import tag_is, unescape
from stream_ad.storage.paging import oldest_first
from stream_ad.storage.periods import Period
from stream_ad.storage.raw_rows import StoredValue


class InfluxRawRows:
    """The `RawRows` of a database. `reader` makes a query from its selection, its conditions and its ending."""

    def __init__(self, reader: Callable[[str, list[str], str], Callable[[Period], list[Series]]]) -> None:
        self._reader = reader

    def values(self, asset: str, sensors: Sequence[str], start_ms: int, end_ms: int) -> list[StoredValue]:
        read = self._reader("SELECT actual FROM sensor", [tag_is("asset", asset)], "GROUP BY sensor")
        wanted = set(sensors)
        return [
            StoredValue(time_ms, sensor, actual)
            for page in oldest_first(read, Period(start_ms, end_ms))
            for series in page
            if (sensor := unescape(series["tags"]["sensor"])) in wanted
            for time_ms, actual in series["values"]
        ]

    def first_ms(self, asset: str, start_ms: int, end_ms: int, *, scored: bool = False) -> int | None:
        field = "score" if scored else "mode"  # every row has a mode
        read = self._reader(f"SELECT first({field}) FROM score", [tag_is("asset", asset)], "")
        found = next(filter(None, oldest_first(read, Period(start_ms, end_ms))), [])
        return int(found[0]["values"][0][0]) if found else None

    def warm_up_rows(self, asset: str, start_ms: int, end_ms: int) -> int:
        read = self._reader("SELECT count(mode) FROM score", [tag_is("asset", asset), "status = 'warming_up'"], "")
        pages = oldest_first(read, Period(start_ms, end_ms))
        return sum(int(series["values"][0][1]) for page in pages for series in page)
