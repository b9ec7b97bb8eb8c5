"""The `SummaryTables` of SQLite: aggregates of its rows, and the tables `summary` and `changed`."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from stream_ad.storage.periods import HOUR_MS, MINUTE_MS, Period, joined
from stream_ad.storage.sqlite_file import SqliteFile
from stream_ad.storage.summaries.records import RowKind, ScoreSummary, SensorKind, SensorSummary, StoredSummary
from stream_ad.storage.summaries.tables import ROWS, MinuteOfRows, SensorReadings, Unsummarised


class SqliteTables:
    """Each query names one asset and sensor, so that it reads one stretch of an index and soon frees the file."""

    def __init__(self, file: SqliteFile) -> None:
        self._file = file

    def peaks(self, asset: str, period: Period, width_ms: int) -> Iterator[tuple[int, ScoreSummary]]:
        # An interval has one result for each learner that scored in it, and one for its rows that no learner scored.
        results = self._file.select(
            """SELECT time_ms / ?1 * ?1, learner.key, max(learner.value), max(score), max(alarm), max(mode)
            FROM score LEFT JOIN json_each(learners) learner
            WHERE asset = ?2 AND time_ms BETWEEN ?3 AND ?4 GROUP BY 1, 2 ORDER BY 1""",
            (width_ms, asset, *period),
        )
        for start_ms, learner, peak, score, alarm, mode in results:
            yield start_ms, ScoreSummary(score, bool(alarm), mode, {} if learner is None else {learner: peak})

    def means(
        self, kind: SensorKind, asset: str, sensors: Sequence[str] | None, period: Period, width_ms: int
    ) -> Iterator[tuple[str, int, SensorSummary]]:
        # After the start, the columns are in the order of the fields of `SensorSummary`.
        query = f"""WITH intervals AS (
            SELECT time_ms / ?1 * ?1 AS start_ms, min(time_ms) AS first_ms, count(*) AS actuals, avg(actual) AS mean,
                count(expected) AS expecteds, avg(expected) AS mean_expected,
                min(actual) AS lowest, max(actual) AS highest, avg(actual - expected) AS residual
            FROM {kind} WHERE asset = ?2 AND sensor = ?3 AND time_ms BETWEEN ?4 AND ?5 GROUP BY 1
        ) SELECT start_ms, actuals, mean, expecteds, mean_expected, lowest, highest, actual, expected, residual
        FROM intervals CROSS JOIN {kind} ON asset = ?2 AND sensor = ?3 AND time_ms = first_ms ORDER BY start_ms"""
        for sensor in self._file.distinct("sensor", kind, asset=asset) if sensors is None else sensors:
            for start_ms, *fields in self._file.select(query, (width_ms, asset, sensor, *period)):
                yield sensor, start_ms, SensorSummary(*fields)

    def minutes(self, asset: str | None, period: Period) -> Iterator[MinuteOfRows]:
        query = f"""WITH minutes AS (
            SELECT min(time_ms) AS first_ms, max(alarm) AS any_alarm, max(score) AS highest, min(mode) AS lowest_mode
            FROM score WHERE asset = ?1 AND time_ms BETWEEN ?2 AND ?3 GROUP BY time_ms / {MINUTE_MS}
        ) SELECT first_ms / {MINUTE_MS} * {MINUTE_MS}, status, any_alarm, highest, lowest_mode
        FROM minutes CROSS JOIN score ON asset = ?1 AND time_ms = first_ms ORDER BY 1"""
        for name in self._file.distinct("asset", "score") if asset is None else [asset]:
            for start_ms, status, alarm, score, mode in self._file.select(query, (name, *period)):
                yield MinuteOfRows(name, start_ms, status, bool(alarm), score, mode)

    def readings(self, asset: str, sensors: Sequence[str], period: Period, limit: int) -> dict[str, SensorReadings]:
        query = """SELECT time_ms, actual, expected FROM sensor
        WHERE asset = ? AND sensor = ? AND time_ms BETWEEN ? AND ? ORDER BY time_ms LIMIT ?"""
        found = ((sensor, self._file.select(query, (asset, sensor, *period, limit))) for sensor in sensors)
        return {sensor: SensorReadings.of_rows(rows) for sensor, rows in found if rows}

    def summaries(
        self, kind: RowKind, width_ms: int, asset: str | None, sensors: Sequence[str] | None, period: Period
    ) -> Iterator[StoredSummary]:
        """An hour that was written to again after its rows were deleted has one summary of the old, one of the new."""
        query = f"""SELECT start_ms, record FROM summary
        WHERE kind = ? AND width_ms = ? AND asset = ? AND sensor = ? AND start_ms BETWEEN ? AND ?
        {"AND rows_deleted" if width_ms == ROWS else ""} ORDER BY start_ms, rowid"""
        width_ms = width_ms or HOUR_MS
        if kind == "score":
            sensors = [""]
        for name in self._file.distinct("asset", "summary", kind=kind, width_ms=width_ms) if asset is None else [asset]:
            for sensor in self.summarised_sensors(kind, width_ms, name) if sensors is None else sensors:
                for start_ms, record in self._file.select(query, (kind, width_ms, name, sensor, *period)):
                    yield StoredSummary(kind, width_ms, name, sensor, start_ms, record)

    def summarised_sensors(self, kind: RowKind, width_ms: int, asset: str) -> list[str]:
        return self._file.distinct("sensor", "summary", kind=kind, width_ms=width_ms, asset=asset)

    def first_deleted_scores_ms(self, period: Period) -> Iterator[int]:
        """For each asset, the first hour of a period that had a score and whose rows are deleted."""
        query = f"""SELECT start_ms FROM summary
        WHERE kind = 'score' AND width_ms = {HOUR_MS} AND asset = ? AND sensor = '' AND start_ms BETWEEN ? AND ?
        AND rows_deleted AND json_extract(record, '$[1]') IS NOT NULL ORDER BY start_ms LIMIT 1"""
        for asset in self._file.distinct("asset", "summary", kind="score", width_ms=HOUR_MS):
            yield from (start_ms for (start_ms,) in self._file.select(query, (asset, *period)))

    def unsummarised(self, asset: str | None) -> Unsummarised:
        if asset is None:
            changed = self._file.select("SELECT asset, start_ms FROM changed")
        else:
            changed = self._file.select("SELECT asset, start_ms FROM changed WHERE asset = ?", (asset,))
        hours: dict[str, list[Period]] = defaultdict(list)
        for name, start_ms in changed:
            hours[name].append(Period(start_ms, start_ms + HOUR_MS - 1))
        return Unsummarised({name: joined(own) for name, own in hours.items()})
