"""A store in one file, of bounded size, for a plant on a single machine."""

import json
import math
import threading
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from stream_ad.alarms.commands import Kind
from stream_ad.alarms.records import Transition
from stream_ad.clock import now_ms
from stream_ad.results import Scores, Status
from stream_ad.storage import sqlite_health
from stream_ad.storage.periods import DAY_MS, Period
from stream_ad.storage.rows import STATUS_NAMES, late_rows, storable
from stream_ad.storage.sqlite_file import SqliteFile
from stream_ad.storage.sqlite_raw_rows import SqliteRawRows
from stream_ad.storage.sqlite_summariser import SqliteSummariser
from stream_ad.storage.sqlite_tables import SqliteTables
from stream_ad.storage.store import (
    LATEST_MS,
    RECENT_ROWS,
    AssetDescription,
    ChosenResults,
    LastValues,
    LatestScore,
    Rejection,
    SensorDescription,
    SensorValue,
    recent_ms,
)
from stream_ad.storage.summaries.answers import SummarisedAnswers
from stream_ad.storage.summaries.records import SENSOR_KINDS, RowKind

MOST_TRANSITIONS = 2_000_000
MOST_DESCRIPTIONS = 200_000


class SqliteStore(SummarisedAnswers):
    """A `Store` that keeps the `max_rows` scores and sensor values written last, and a tenth as many late values.

    `summarise` deletes older ones, a whole hour at a time, and their summaries stand in for them.
    """

    def __init__(self, path: Path | str, max_rows: int = 500_000, clock: Callable[[], int] = now_ms) -> None:
        self.file = SqliteFile(path)
        self._max_rows = max_rows
        self._select = self.file.select
        self._tables = SqliteTables(self.file)
        super().__init__(self._tables)
        kept: dict[RowKind, int] = {"score": max_rows, "sensor": max_rows, "late": max_rows // 10}
        self._summariser = SqliteSummariser(self.file, self._tables, kept, clock)
        self.health = sqlite_health.SqliteHealth(self._select)
        self.raw_rows = SqliteRawRows(self._select)

    def write(self, chosen: ChosenResults) -> list[Rejection]:
        """In one transaction. SQLite rejects nothing."""
        scores = [row for scores in chosen.scores for row in _score_rows(storable(scores))]
        values = [row for scores in chosen.sensors for row in _sensor_rows(storable(scores))]
        late = [row for scores in late_rows(chosen.sensors) for row in _sensor_rows(scores)]
        with self.file.transaction():
            self.file.insert("alarm", list(map(_alarm_row, chosen.transitions)), keep=MOST_TRANSITIONS)
            self.file.insert("score", scores)
            self.file.insert("sensor", values)
            self.file.insert("late", late)
            self.file.insert("health", list(sqlite_health.health_rows(chosen.reviews)), keep=4 * self._max_rows)
            self.file.insert("review", list(sqlite_health.review_rows(chosen.reviews)), keep=self._max_rows)
            for described in chosen.descriptions:
                self._describe(described)
            self._summariser.note_changes(chosen)
        return []

    def write_scores(self, batches: Sequence[Scores]) -> list[Rejection]:
        return self.write(ChosenResults(scores=list(batches)))

    def write_sensors(self, batches: Sequence[Scores]) -> list[Rejection]:
        return self.write(ChosenResults(sensors=list(batches)))

    def write_descriptions(self, descriptions: Sequence[AssetDescription]) -> list[Rejection]:
        return self.write(ChosenResults(descriptions=list(descriptions)))

    def write_transitions(self, transitions: Sequence[Transition]) -> list[Rejection]:
        return self.write(ChosenResults(transitions=list(transitions)))

    def summarise(self, stop: threading.Event, *, gently: bool = False) -> bool:
        return self._summariser.step(stop)

    def sensor_names(self, asset: str, start_ms: int = 0, end_ms: int = LATEST_MS) -> list[str]:
        names = set()
        for kind in SENSOR_KINDS:
            names.update(self.file.distinct("sensor", kind, asset=asset))
            names.update(self._tables.summarised_sensors(kind, DAY_MS, asset))
        return sorted(names)

    def descriptions(self, asset: str, end_ms: int) -> dict[str, SensorDescription]:
        query = "SELECT sensors FROM description WHERE asset = ? AND time_ms <= ? ORDER BY time_ms DESC LIMIT 1"
        rows = self._select(query, (asset, end_ms))
        sensors = json.loads(rows[0][0]) if rows else {}
        return {name: SensorDescription(**fields) for name, fields in sensors.items()}

    def latest_scores(self, asset: str | None = None, start_ms: int = 0) -> dict[str, LatestScore]:
        query = """SELECT time_ms, status, score, alarm, sensors, mode FROM score
        WHERE asset = ? AND time_ms >= ? ORDER BY time_ms DESC LIMIT 1"""
        return {
            name: LatestScore(time_ms, Status[status], score, bool(alarm), sensors, mode)
            for name in (self.file.distinct("asset", "score") if asset is None else [asset])
            for time_ms, status, score, alarm, sensors, mode in self._select(query, (name, start_ms))
        }

    def last_values(self, asset: str, end_ms: int) -> LastValues:
        rows = self._select(
            "SELECT time_ms, learners FROM score WHERE asset = ? AND time_ms <= ? ORDER BY time_ms DESC LIMIT ?",
            (asset, end_ms, RECENT_ROWS),
        )
        if not rows:
            return LastValues()
        times_ms, learners = zip(*rows, strict=True)
        last_value = """SELECT time_ms, actual, expected FROM sensor
        WHERE asset = ? AND sensor = ? AND time_ms <= ? ORDER BY time_ms DESC LIMIT 1"""
        sensors = {
            name: SensorValue(*row)
            for name in self.file.distinct("sensor", "sensor", asset=asset)
            for row in self._select(last_value, (asset, name, end_ms))
        }
        return LastValues(times_ms[0], recent_ms(times_ms), json.loads(learners[0]), sensors)

    def first_score_ms(self, start_ms: int, end_ms: int) -> int | None:
        """Where the rows are deleted, it is the start of the first hour that had a score."""
        first_row = """SELECT time_ms FROM score
        WHERE asset = ? AND time_ms BETWEEN ? AND ? AND score IS NOT NULL ORDER BY time_ms LIMIT 1"""
        times_ms: list[int] = []
        for asset in self.file.distinct("asset", "score"):
            times_ms += (time_ms for (time_ms,) in self._select(first_row, (asset, start_ms, end_ms)))
        earlier = Period(start_ms, min(times_ms, default=end_ms))
        return min([*times_ms, *self._tables.first_deleted_scores_ms(earlier)], default=None)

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
        of_the_asset = "?3 IS NULL" if asset is None else "asset = ?3"  # with an OR, its index would go unused
        rows = self._select(
            f"""SELECT record FROM alarm WHERE time_ms BETWEEN ?1 AND ?2 AND {of_the_asset}
            AND (?4 IS NULL OR kind = ?4) AND (?6 IS NULL OR asset IN (SELECT value FROM json_each(?6)))
            ORDER BY time_ms DESC, sequence DESC LIMIT ?5""",
            (start_ms, end_ms, asset, kind, limit, chosen),
        )
        return [Transition.model_validate_json(record) for (record,) in rows]

    def close(self) -> None:
        self.file.close()

    def _describe(self, described: AssetDescription) -> None:
        """The writer repeats descriptions for InfluxDB's sake. Here the repeats would only push out the changes."""
        if described.sensors != self.descriptions(described.asset, described.time_ms):
            row = described.asset, described.time_ms, json.dumps(described.sensors, default=asdict)
            self.file.insert("description", [row], keep=MOST_DESCRIPTIONS)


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
