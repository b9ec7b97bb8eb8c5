"""A store in one file, of bounded size, for the demo."""

import json
import math
import sqlite3
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from stream_ad.alarms.commands import Kind
from stream_ad.alarms.records import Transition
from stream_ad.errors import StreamAdError
from stream_ad.results import Scores, Status
from stream_ad.storage import from_trends, sqlite_health
from stream_ad.storage.late_values import with_late_values
from stream_ad.storage.rows import STATUS_NAMES, late_rows, storable
from stream_ad.storage.store import (
    LATEST_MS,
    RECENT_ROWS,
    AssetDescription,
    ChosenResults,
    LastValues,
    LatestScore,
    PairedSamples,
    Rejection,
    ScoreTrend,
    SensorDescription,
    SensorTrend,
    SensorValue,
    StoreUnavailable,
    TimeInStatus,
    interval_ms,
    recent_ms,
)

APPLICATION_ID = int.from_bytes(b"StAD")
VERSION = 1

_SCHEMA = f"""
BEGIN;
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {VERSION};
CREATE TABLE score (
    asset TEXT, time_ms INTEGER, status TEXT, score REAL, alarm INTEGER, change INTEGER, sensors TEXT, learners TEXT,
    mode INTEGER, UNIQUE (asset, time_ms)
);
CREATE TABLE sensor (
    asset TEXT, sensor TEXT, time_ms INTEGER, actual REAL, expected REAL, UNIQUE (asset, sensor, time_ms)
);
CREATE TABLE alarm (
    asset TEXT, kind TEXT, sequence INTEGER, time_ms INTEGER, record TEXT, UNIQUE (asset, kind, sequence, time_ms)
);
CREATE INDEX alarm_by_time ON alarm (time_ms);
COMMIT;
"""
# Added within format 1: an older file gains these when it is opened, and an older release passes them over.
_ADDED_TABLES = """
CREATE TABLE IF NOT EXISTS description (asset TEXT, time_ms INTEGER, sensors TEXT, UNIQUE (asset, time_ms));
CREATE TABLE IF NOT EXISTS late (
    asset TEXT, sensor TEXT, time_ms INTEGER, actual REAL, expected REAL, UNIQUE (asset, sensor, time_ms)
);
"""


class SqliteStore:
    """A `Store` that keeps the `max_rows` scores and sensor values written last, and a tenth as many of the rest."""

    def __init__(self, path: Path | str, max_rows: int = 500_000) -> None:
        self._path = path
        self._max_rows = max_rows
        self._lock = threading.Lock()
        self.health = sqlite_health.SqliteHealth(self._select)
        try:
            self._database = sqlite3.connect(path, check_same_thread=False)
        except sqlite3.Error as error:
            raise StreamAdError(f"cannot open {path}: {error}") from error
        try:
            self._create_or_check()
        except StreamAdError:
            self.close()
            raise

    def write(self, chosen: ChosenResults) -> list[Rejection]:
        return [
            *self.write_transitions(chosen.transitions),
            *self.write_descriptions(chosen.descriptions),
            *self.write_scores(chosen.scores),
            *self.write_sensors(chosen.sensors),
            *self._insert("health", list(sqlite_health.health_rows(chosen.reviews)), keep=4 * self._max_rows),
            *self._insert("review", list(sqlite_health.review_rows(chosen.reviews)), keep=self._max_rows),
        ]

    def write_scores(self, batches: Sequence[Scores]) -> list[Rejection]:
        rows = [row for scores in batches for row in _score_rows(storable(scores))]
        return self._insert("score", rows, keep=self._max_rows)

    def write_sensors(self, batches: Sequence[Scores]) -> list[Rejection]:
        rows = [row for scores in batches for row in _sensor_rows(storable(scores))]
        late = [row for scores in late_rows(batches) for row in _sensor_rows(scores)]
        return self._insert("sensor", rows, keep=self._max_rows) + self._insert("late", late, keep=self._max_rows // 10)

    def write_descriptions(self, descriptions: Sequence[AssetDescription]) -> list[Rejection]:
        rows = [(each.asset, each.time_ms, json.dumps(each.sensors, default=asdict)) for each in descriptions]
        return self._insert("description", rows, keep=self._max_rows // 10)

    def write_transitions(self, transitions: Sequence[Transition]) -> list[Rejection]:
        rows = [_alarm_row(transition) for transition in transitions]
        return self._insert("alarm", rows, keep=self._max_rows // 10)

    def score_trend(self, asset: str, start_ms: int, end_ms: int, points: int) -> ScoreTrend:
        # An interval has one result for each learner that scored in it, and one for its rows that no learner scored.
        results = self._select(
            """SELECT time_ms / ?1 * ?1, learner.key, max(learner.value), max(score), max(mode), max(alarm)
            FROM score LEFT JOIN json_each(learners) learner
            WHERE asset = ?2 AND time_ms BETWEEN ?3 AND ?4 GROUP BY 1, 2 ORDER BY 1""",
            (interval_ms(start_ms, end_ms, points), asset, start_ms, end_ms),
        )
        scores: dict[int, float] = {}
        learners: dict[str, dict[int, float]] = {}
        modes: dict[int, int] = {}
        alarmed: set[int] = set()
        for time_ms, learner, learner_score, score, mode, alarm in results:
            modes[time_ms] = max(mode, modes.get(time_ms, 0))
            if learner is not None:
                learners.setdefault(learner, {})[time_ms] = learner_score
            if score is not None:
                scores[time_ms] = max(score, scores.get(time_ms, score))
            if alarm:
                alarmed.add(time_ms)
        times_ms = list(modes)
        return ScoreTrend(
            times_ms=times_ms,
            score=[scores.get(time_ms) for time_ms in times_ms],
            alarm=[time_ms in alarmed for time_ms in times_ms],
            learners={learner: [peaks.get(time_ms) for time_ms in times_ms] for learner, peaks in learners.items()},
            mode=list(modes.values()),
        )

    def sensor_trends(
        self, asset: str, sensors: Sequence[str], start_ms: int, end_ms: int, points: int
    ) -> dict[str, SensorTrend]:
        width_ms = interval_ms(start_ms, end_ms, points)
        trends = {}
        for sensor in sensors:
            on_time = self._sensor_trend("sensor", asset, sensor, start_ms, end_ms, width_ms)
            late = self._sensor_trend("late", asset, sensor, start_ms, end_ms, width_ms)
            trends[sensor] = with_late_values(on_time, late)
        return trends

    def paired_samples(self, asset: str, x: str, y: str, start_ms: int, end_ms: int, limit: int) -> PairedSamples:
        return from_trends.paired_samples(self, asset, x, y, start_ms, end_ms, limit)

    def time_in_status(self, start_ms: int, end_ms: int) -> dict[str, TimeInStatus]:
        return from_trends.time_in_status(self, start_ms, end_ms)

    def sensor_names(self, asset: str, start_ms: int = 0, end_ms: int = LATEST_MS) -> list[str]:
        query = "SELECT sensor FROM sensor WHERE asset = ?1 UNION SELECT sensor FROM late WHERE asset = ?1"
        return sorted(name for (name,) in self._select(query, (asset,)))

    def descriptions(self, asset: str, end_ms: int) -> dict[str, SensorDescription]:
        query = "SELECT sensors FROM description WHERE asset = ? AND time_ms <= ? ORDER BY time_ms DESC LIMIT 1"
        rows = self._select(query, (asset, end_ms))
        sensors = json.loads(rows[0][0]) if rows else {}
        return {name: SensorDescription(**fields) for name, fields in sensors.items()}

    def latest_scores(self, asset: str | None = None, start_ms: int = 0) -> dict[str, LatestScore]:
        rows = self._select(
            """SELECT asset, max(time_ms), status, score, alarm, sensors, mode FROM score
            WHERE (?1 IS NULL OR asset = ?1) AND time_ms >= ?2 GROUP BY asset""",
            (asset, start_ms),
        )
        return {
            name: LatestScore(
                time_ms=time_ms, status=Status[status], score=score, alarm=bool(alarm), sensors=sensors, mode=mode
            )
            for name, time_ms, status, score, alarm, sensors, mode in rows
        }

    def last_values(self, asset: str, end_ms: int) -> LastValues:
        rows = self._select(
            "SELECT time_ms, learners FROM score WHERE asset = ? AND time_ms <= ? ORDER BY time_ms DESC LIMIT ?",
            (asset, end_ms, RECENT_ROWS),
        )
        if not rows:
            return LastValues()
        times_ms, learners = zip(*rows, strict=True)
        values = self._select(
            "SELECT sensor, max(time_ms), actual, expected FROM sensor WHERE asset = ? AND time_ms <= ? GROUP BY 1",
            (asset, end_ms),
        )
        return LastValues(
            time_ms=times_ms[0],
            recent_ms=recent_ms(times_ms),
            learners=json.loads(learners[0]),
            sensors={name: SensorValue(time_ms, actual, expected) for name, time_ms, actual, expected in values},
        )

    def first_score_ms(self, start_ms: int, end_ms: int) -> int | None:
        query = "SELECT min(time_ms) FROM score WHERE score IS NOT NULL AND time_ms BETWEEN ? AND ?"
        first_ms: int | None = self._select(query, (start_ms, end_ms))[0][0]
        return first_ms

    def transitions(
        self,
        start_ms: int,
        end_ms: int,
        *,
        asset: str | None = None,
        kind: Kind | None = None,
        holds: Callable[[str], bool] | None = None,
        limit: int,
    ) -> list[Transition]:
        chosen = None
        if holds:
            named = self._select("SELECT DISTINCT asset FROM alarm WHERE time_ms BETWEEN ? AND ?", (start_ms, end_ms))
            chosen = json.dumps([name for (name,) in named if holds(name)])
        rows = self._select(
            """SELECT record FROM alarm WHERE time_ms BETWEEN ?1 AND ?2 AND (?3 IS NULL OR asset = ?3)
            AND (?4 IS NULL OR kind = ?4) AND (?6 IS NULL OR asset IN (SELECT value FROM json_each(?6)))
            ORDER BY time_ms DESC, sequence DESC LIMIT ?5""",
            (start_ms, end_ms, asset, kind, limit, chosen),
        )
        return [Transition.model_validate_json(record) for (record,) in rows]

    def close(self) -> None:
        with self._lock:
            self._database.close()

    def _sensor_trend(
        self, table: str, asset: str, sensor: str, start_ms: int, end_ms: int, width_ms: int
    ) -> SensorTrend:
        # The columns are in the order of the fields of `SensorTrend`.
        intervals = self._select(
            f"""SELECT time_ms / ?1 * ?1, avg(actual), avg(expected), min(actual), max(actual), NULL FROM {table}
            WHERE asset = ?2 AND sensor = ?3 AND time_ms BETWEEN ?4 AND ?5 GROUP BY 1 ORDER BY 1""",
            (width_ms, asset, sensor, start_ms, end_ms),
        )
        return SensorTrend(*map(list, zip(*intervals, strict=True)))

    def _create_or_check(self) -> None:
        """Create the tables in an empty file, and refuse a file of another program or format untouched."""
        with self._transaction() as database:
            if not database.execute("SELECT 1 FROM sqlite_master").fetchone():
                database.executescript(_SCHEMA)
            if database.execute("PRAGMA application_id").fetchone() != (APPLICATION_ID,):
                raise StreamAdError(f"{self._path} is another program's database; name another file")
            (version,) = database.execute("PRAGMA user_version").fetchone()
            if version != VERSION:
                raise StreamAdError(f"{self._path} has format {version}, and this stream-ad reads format {VERSION}")
            database.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")
            database.executescript(_ADDED_TABLES + sqlite_health.TABLES)

    def _insert(self, table: str, rows: Sequence[Sequence[Any]], keep: int) -> list[Rejection]:
        """Add or replace rows, and delete all but the `keep` written last. SQLite rejects none."""
        if rows:
            placeholders = ",".join("?" * len(rows[0]))
            with self._transaction() as database:
                database.executemany(f"INSERT OR REPLACE INTO {table} VALUES ({placeholders})", rows)
                database.execute(f"DELETE FROM {table} WHERE rowid <= (SELECT max(rowid) FROM {table}) - ?", (keep,))
        return []

    def _select(self, query: str, parameters: Sequence[Any]) -> list[Any]:
        with self._transaction() as database:
            return database.execute(query, parameters).fetchall()

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._lock, self._database:
                yield self._database
        except sqlite3.Error as error:
            raise StoreUnavailable(f"cannot use {self._path}: {error}") from error


def _score_rows(scores: Scores) -> Iterable[Sequence[Any]]:
    """The rows for the table `score`."""
    learners = (
        {name: value for name, value in zip(scores.learner_names, row, strict=True) if math.isfinite(value)}
        for row in scores.learners.tolist()
    )
    return zip(
        [scores.assets[owner] for owner in scores.owner.tolist()],
        scores.times_ms.tolist(),
        STATUS_NAMES[scores.status].tolist(),
        [score if math.isfinite(score) else None for score in scores.score.tolist()],
        scores.alarm.tolist(),
        scores.change.tolist(),
        scores.responsible(),
        map(json.dumps, learners),
        scores.mode.tolist(),
        strict=True,
    )


def _sensor_rows(scores: Scores) -> Iterable[Sequence[Any]]:
    """The rows for the table `sensor` or `late`: one for each value that is not missing."""
    rows, columns = np.nonzero(np.isfinite(scores.actual))
    owners = scores.owner[rows].tolist()
    expected = scores.expected[rows, columns]
    expected_or_null = np.where(np.isfinite(expected), expected.astype(object), np.array(None))
    return zip(
        [scores.assets[owner] for owner in owners],
        [scores.sensors[owner][column] for owner, column in zip(owners, columns.tolist(), strict=True)],
        scores.times_ms[rows].tolist(),
        scores.actual[rows, columns].tolist(),
        expected_or_null.tolist(),
        strict=True,
    )


def _alarm_row(transition: Transition) -> Sequence[Any]:
    """The row for the table `alarm`."""
    alarm = transition.alarm
    return alarm.asset, alarm.kind, transition.sequence, transition.time_ms, transition.model_dump_json()
