"""The reviews in SQLite: a row for each in the table `review`, and one for each of its sensors in `health`."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import Any

from stream_ad.results import HealthReview
from stream_ad.storage.health import FIGURES, LatestReview, SensorReviews, figures_of, furthest_distance

TABLES = f"""
CREATE TABLE IF NOT EXISTS review (asset TEXT, time_ms INTEGER, distance REAL, UNIQUE (asset, time_ms));
CREATE TABLE IF NOT EXISTS health (
    asset TEXT, sensor TEXT, time_ms INTEGER, {", ".join(f"{name} REAL" for name in FIGURES)},
    UNIQUE (asset, sensor, time_ms)
);
"""


class SqliteHealth:
    """The `HealthRecords` of a file, which is read through `select`."""

    def __init__(self, select: Callable[[str, Sequence[Any]], list[Any]]) -> None:
        self._select = select

    def latest(self, start_ms: int) -> dict[str, LatestReview]:
        query = "SELECT asset, max(time_ms), distance FROM review WHERE time_ms >= ? GROUP BY asset"
        return {asset: LatestReview(time_ms, distance) for asset, time_ms, distance in self._select(query, (start_ms,))}

    def history(self, assets: Sequence[str], start_ms: int, end_ms: int) -> dict[str, dict[str, SensorReviews]]:
        query = f"""SELECT sensor, time_ms, {", ".join(FIGURES)} FROM health
        WHERE asset = ? AND time_ms BETWEEN ? AND ? ORDER BY sensor, time_ms"""
        found = {}
        for asset in assets:
            if rows := self._select(query, (asset, start_ms, end_ms)):
                by_sensor = groupby(rows, key=lambda row: row[0])
                found[asset] = {sensor: SensorReviews.of_rows([row[1:] for row in own]) for sensor, own in by_sensor}
        return found


def review_rows(reviews: Sequence[HealthReview]) -> Iterator[Sequence[Any]]:
    """The rows for the table `review`."""
    for review in reviews:
        yield review.asset, review.time_ms, furthest_distance(review)


def health_rows(reviews: Sequence[HealthReview]) -> Iterator[Sequence[Any]]:
    """The rows for the table `health`."""
    for review in reviews:
        for name, sensor in review.sensors.items():
            yield review.asset, name, review.time_ms, *figures_of(review, sensor)
