"""Reads an asset's rows one by one from SQLite."""

from collections.abc import Callable, Sequence
from typing import Any

from stream_ad.storage.raw_rows import StoredValue


class SqliteRawRows:
    """The `RawRows` of a file, which is read through `select`."""

    _IN_RANGE = "asset = ? AND time_ms BETWEEN ? AND ?"

    def __init__(self, select: Callable[[str, Sequence[Any]], list[Any]]) -> None:
        self._select = select

    def values(self, asset: str, sensors: Sequence[str], start_ms: int, end_ms: int) -> list[StoredValue]:
        query = f"SELECT time_ms, sensor, actual FROM sensor WHERE {self._IN_RANGE} AND sensor = ?"
        found = (self._select(query, (asset, start_ms, end_ms, sensor)) for sensor in sensors)
        return [StoredValue(*value) for of_sensor in found for value in of_sensor]

    def first_ms(self, asset: str, start_ms: int, end_ms: int, *, scored: bool = False) -> int | None:
        with_score = "AND score IS NOT NULL" if scored else ""
        query = f"SELECT time_ms FROM score WHERE {self._IN_RANGE} {with_score} ORDER BY time_ms LIMIT 1"
        return next((time_ms for (time_ms,) in self._select(query, (asset, start_ms, end_ms))), None)

    def warm_up_rows(self, asset: str, start_ms: int, end_ms: int) -> int:
        query = f"SELECT count(*) FROM score WHERE {self._IN_RANGE} AND status = 'warming_up'"
        [(rows,)] = self._select(query, (asset, start_ms, end_ms))
        return int(rows)
