"""The SQLite file: its format, how it is opened and upgraded, and its transactions."""

import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from stream_ad.errors import StreamAdError
from stream_ad.storage import sqlite_health
from stream_ad.storage.periods import HOUR_MS
from stream_ad.storage.store import StoreUnavailable

APPLICATION_ID = int.from_bytes(b"StAD")
VERSION = 2

_BUSY_S = 30  # that a write waits for another process's

# A file of format 1 has some of these.
_TABLES = """
CREATE TABLE IF NOT EXISTS score (
    asset TEXT, time_ms INTEGER, status TEXT, score REAL, alarm INTEGER, change INTEGER, sensors TEXT, learners TEXT,
    mode INTEGER, UNIQUE (asset, time_ms)
);
CREATE TABLE IF NOT EXISTS sensor (
    asset TEXT, sensor TEXT, time_ms INTEGER, actual REAL, expected REAL, UNIQUE (asset, sensor, time_ms)
);
CREATE TABLE IF NOT EXISTS late (
    asset TEXT, sensor TEXT, time_ms INTEGER, actual REAL, expected REAL, UNIQUE (asset, sensor, time_ms)
);
CREATE TABLE IF NOT EXISTS description (asset TEXT, time_ms INTEGER, sensors TEXT, UNIQUE (asset, time_ms));
CREATE TABLE IF NOT EXISTS alarm (
    asset TEXT, kind TEXT, sequence INTEGER, time_ms INTEGER, record TEXT, UNIQUE (asset, kind, sequence, time_ms)
);
CREATE INDEX IF NOT EXISTS alarm_by_time ON alarm (time_ms);
CREATE INDEX IF NOT EXISTS alarm_by_asset ON alarm (asset, time_ms);
CREATE TABLE IF NOT EXISTS summary (
    kind TEXT, width_ms INTEGER, asset TEXT, sensor TEXT, start_ms INTEGER, record TEXT, rows_deleted INTEGER
);
CREATE INDEX IF NOT EXISTS summary_by_sensor ON summary (kind, width_ms, asset, sensor, start_ms);
CREATE TABLE IF NOT EXISTS changed (
    asset TEXT, start_ms INTEGER, due_ms INTEGER, writes INTEGER, PRIMARY KEY (asset, start_ms)
) WITHOUT ROWID;
"""
_ALL_HOURS_CHANGED = "".join(
    f"INSERT OR IGNORE INTO changed SELECT DISTINCT asset, time_ms / {HOUR_MS} * {HOUR_MS}, 0, 1 FROM {table};"
    for table in ("score", "sensor", "late")
)
_TO_THIS_FORMAT = f"""
BEGIN IMMEDIATE;
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {VERSION};
{_TABLES}{sqlite_health.TABLES}{_ALL_HOURS_CHANGED}
COMMIT;
"""


class SqliteFile:
    """One connection, which threads take in turn. What a transaction wrote outlasts a kill or a power cut."""

    def __init__(self, path: Path | str) -> None:
        self._path = path
        self._lock = threading.RLock()
        self._depth = 0  # of transactions within transactions
        try:
            self._database = sqlite3.connect(path, timeout=_BUSY_S, check_same_thread=False)
        except sqlite3.Error as error:
            raise StreamAdError(f"cannot open {path}: {error}") from error
        try:
            self._create_or_check()
        except StreamAdError:
            self.close()
            raise

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """All or nothing. One that is begun within another is part of it."""
        with self._lock:
            self._depth += 1
            try:
                if self._depth > 1:
                    yield self._database
                else:
                    with self._database:
                        yield self._database
            except sqlite3.Error as error:
                raise StoreUnavailable(f"cannot use {self._path}: {error}") from error
            finally:
                self._depth -= 1

    def select(self, query: str, parameters: Sequence[Any] = ()) -> list[Any]:
        with self.transaction() as database:
            return database.execute(query, parameters).fetchall()

    def insert(self, table: str, rows: Sequence[Sequence[Any]], keep: int | None = None) -> None:
        """Add or replace rows. With `keep`, delete all but so many that were written last."""
        if not rows:
            return
        with self.transaction() as database:
            database.executemany(f"INSERT OR REPLACE INTO {table} VALUES ({','.join('?' * len(rows[0]))})", rows)
            if keep is not None:
                database.execute(f"DELETE FROM {table} WHERE rowid <= (SELECT max(rowid) FROM {table}) - ?", (keep,))

    def distinct(self, column: str, table: str, **equal: str | int) -> list[str]:
        """A column's values, sorted. It hops through the index, where SELECT DISTINCT would read every row."""
        conditions = "".join(f"{name} = ?{number} AND " for number, name in enumerate(equal, start=1))
        least = f"SELECT min({column}) FROM {table} WHERE {conditions}{column}"
        query = f"""WITH RECURSIVE found(name) AS (
            {least} >= '' UNION ALL SELECT ({least} > name) FROM found WHERE name IS NOT NULL
        ) SELECT name FROM found WHERE name IS NOT NULL"""
        return [name for (name,) in self.select(query, list(equal.values()))]

    def close(self) -> None:
        with self._lock:
            self._database.close()

    def _create_or_check(self) -> None:
        """Bring an empty or older file to this format, and refuse one of another program or format untouched."""
        with self.transaction() as database:
            (version,) = database.execute("PRAGMA user_version").fetchone()
            if not database.execute("SELECT 1 FROM sqlite_master").fetchone():
                version = 0
            elif database.execute("PRAGMA application_id").fetchone() != (APPLICATION_ID,):
                raise StreamAdError(f"{self._path} is another program's database; name another file")
            elif not 1 <= version <= VERSION:
                raise StreamAdError(f"{self._path} has format {version}, and this stream-ad reads up to {VERSION}")
            database.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL")
            if version < VERSION:
                database.executescript(_TO_THIS_FORMAT)
