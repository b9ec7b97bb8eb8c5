"""The questions that every store answers alike, through its `SummaryTables`."""

from collections.abc import Collection, Sequence

from stream_ad.storage.periods import Period
from stream_ad.storage.store import PairedSamples, ScoreTrend, SensorTrend, TimeInStatus
from stream_ad.storage.summaries import pairs, statuses, trends
from stream_ad.storage.summaries.tables import SummaryTables


class SummarisedAnswers:
    """The part of a `Store` that uses summaries."""

    def __init__(self, tables: SummaryTables) -> None:
        self.tables = tables

    def score_trend(self, asset: str, start_ms: int, end_ms: int, points: int) -> ScoreTrend:
        return trends.score_trend(self.tables, asset, Period(start_ms, end_ms), points)

    def sensor_trends(
        self, asset: str, sensors: Sequence[str], start_ms: int, end_ms: int, points: int, angles: Collection[str] = ()
    ) -> dict[str, SensorTrend]:
        return trends.sensor_trends(self.tables, asset, sensors, Period(start_ms, end_ms), points, angles)

    def paired_samples(self, asset: str, x: str, y: str, start_ms: int, end_ms: int, limit: int) -> PairedSamples:
        return pairs.paired_samples(self.tables, asset, x, y, Period(start_ms, end_ms), limit)

    def time_in_status(self, start_ms: int, end_ms: int, asset: str | None = None) -> dict[str, TimeInStatus]:
        return statuses.time_in_status(self.tables, asset, Period(start_ms, end_ms))
