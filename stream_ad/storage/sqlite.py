"""A store in one file, of bounded size, for the demo."""

import json
import math
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from stream_ad.alarms.commands import Kind
from stream_ad.alarms.records import Transition
from stream_ad.errors import StreamAdError
from stream_ad.results import Scores, Status
from stream_ad.storage.rows import STATUS_NAMES, sensor_values, storable
from stream_ad.storage.store import (
    RECENT_ROWS,
    LastValues,
    LatestScore,
    Rejection,
    ScoreTrend,
    SensorTrend,
    SensorValue,
    StoreUnavailable,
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


class SqliteStore:
    """A `Store` that keeps the `max_rows` scores and sensor values written last, and a tenth as many transitions."""

    def __init__(self, path: Path | str, max_rows: int = 500_000) -> None:
        self._path = path
        self._max_rows = max_rows
        self._lock = threading.Lock()
        try:
            self._database = sqlite3.connect(path, check_same_thread=False)
        except sqlite3.Error as error:
            raise StreamAdError(f"cannot open {path}: {error}") from error
        try:
            self._prepare()
        except StreamAdError:
            self.close()
            raise

    def write_scores(self, batches: Sequence[Scores]) -> list[Rejection]:
        rows = [row for scores in batches for row in _score_rows(storable(scores))]
        return self._insert("score", rows, self._max_rows)

    def write_sensors(self, batches: Sequence[Scores]) -> list[Rejection]:
        rows = [row for scores in batches for row in sensor_values(storable(scores))]
        return self._insert("sensor", rows, self._max_rows)

    def write_transitions(self, transitions: Sequence[Transition]) -> list[Rejection]:
        rows = [(t.alarm.asset, t.alarm.kind, t.sequence, t.time_ms, t.model_dump_json()) for t in transitions]
        return self._insert("alarm", rows, self._max_rows // 10)

    def score_trend(self, asset: str, start_ms: int, end_ms: int, points: int) -> ScoreTrend:
        rows = self._select(
            """SELECT time_ms / ?1 * ?1, learner.key, max(learner.value), max(score), max(mode), max(alarm)
            FROM score LEFT JOIN json_each(learners) learner
            WHERE asset = ?2 AND time_ms BETWEEN ?3 AND ?4 GROUP BY 1, 2 ORDER BY 1""",
            (interval_ms(start_ms, end_ms, points), asset, start_ms, end_ms),
        )
        times = list(dict.fromkeys(row[0] for row in rows))
        score: dict[int, float] = {}
        learners: dict[str, dict[int, float]] = {}
        modes = dict.fromkeys(times, 0)
        for time_ms, learner, value, combined, mode, _ in rows:
            modes[time_ms] = max(mode, modes[time_ms])
            if learner is not None:
                learners.setdefault(learner, {})[time_ms] = value
            if combined is not None:
                score[time_ms] = max(combined, score.get(time_ms, combined))
        alarmed = {time_ms for time_ms, *_, alarm in rows if alarm}
        return ScoreTrend(
            times,
            [score.get(time_ms) for time_ms in times],
            [time_ms in alarmed for time_ms in times],
            {learner: [values.get(time_ms) for time_ms in times] for learner, values in learners.items()},
            list(modes.values()),
        )

    def sensor_trends(
        self, asset: str, sensors: Sequence[str], start_ms: int, end_ms: int, points: int
    ) -> dict[str, SensorTrend]:
        query = """SELECT time_ms / ?1 * ?1, avg(actual), avg(expected), min(actual), max(actual) FROM sensor
            WHERE asset = ?2 AND sensor = ?3 AND time_ms BETWEEN ?4 AND ?5 GROUP BY 1 ORDER BY 1"""
        width = interval_ms(start_ms, end_ms, points)
        found = {sensor: self._select(query, (width, asset, sensor, start_ms, end_ms)) for sensor in sensors}
        return {sensor: SensorTrend(*map(list, zip(*rows, strict=True))) for sensor, rows in found.items()}

    def sensor_names(self, asset: str) -> list[str]:
        return sorted(name for (name,) in self._select("SELECT DISTINCT sensor FROM sensor WHERE asset = ?", (asset,)))

    def latest_scores(self, asset: str | None = None) -> dict[str, LatestScore]:
        rows = self._select(
            """SELECT asset, max(time_ms), status, score, alarm, sensors, mode FROM score
            WHERE ?1 IS NULL OR asset = ?1 GROUP BY asset""",
            (asset,),
        )
        return {
            name: LatestScore(time_ms, Status[status], score, bool(alarm), sensors, mode)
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
        sensors = {name: SensorValue(*value) for name, *value in values}
        return LastValues(times_ms[0], recent_ms(times_ms), json.loads(learners[0]), sensors)

    def first_score_ms(self, start_ms: int, end_ms: int) -> int | None:
        query = "SELECT min(time_ms) FROM score WHERE score IS NOT NULL AND time_ms BETWEEN ? AND ?"
        first_ms: int | None = self._select(query, (start_ms, end_ms))[0][0]
        return first_ms

    def transitions(
        self, start_ms: int, end_ms: int, *, asset: str | None = None, kind: Kind | None = None, limit: int
    ) -> list[Transition]:
        rows = self._select(
            """SELECT record FROM alarm WHERE time_ms BETWEEN ?1 AND ?2 AND (?3 IS NULL OR asset = ?3)
            AND (?4 IS NULL OR kind = ?4) ORDER BY time_ms DESC, sequence DESC LIMIT ?5""",
            (start_ms, end_ms, asset, kind, limit),
        )
        return [Transition.model_validate_json(record) for (record,) in rows]

    def close(self) -> None:
        with self._lock:
            self._database.close()

    def _prepare(self) -> None:
        with self._transaction() as database:
            if not database.execute("SELECT 1 FROM sqlite_master").fetchone():
                database.executescript(_SCHEMA)
            if database.execute("PRAGMA application_id").fetchone() != (APPLICATION_ID,):
                raise StreamAdError(f"{self._path} is another program's database; name another file")
            (version,) = database.execute("PRAGMA user_version").fetchone()
            if version != VERSION:
                raise StreamAdError(f"{self._path} has format {version}, and this stream-ad reads format {VERSION}")
            database.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")

    def _insert(self, table: str, rows: Sequence[Sequence[Any]], keep: int) -> list[Rejection]:
        if rows:
            with self._transaction() as database:
                database.executemany(f"INSERT OR IGNORE INTO {table} VALUES ({','.join('?' * len(rows[0]))})", rows)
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
