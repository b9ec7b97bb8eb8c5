"""The SQLite file of the embedded log: its tables, its version, and its failures in words."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from stream_ad.broker.interface import BrokerError
from stream_ad.broker.topics import Topic
from stream_ad.errors import StreamAdError

APPLICATION_ID = int.from_bytes(b"StAL")
VERSION = 1

_BUSY_S = 10  # the longest wait for another process's transaction
_KEPT_WAL_BYTES = 64_000_000  # what the write-ahead file shrinks to after a large transaction

# `bytes_before` and `end_bytes` count all that a partition was ever given, so the size of any stretch is a difference.
_SCHEMA = [
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {VERSION}",
    "CREATE TABLE log (id TEXT NOT NULL, partitions INTEGER NOT NULL)",
    """CREATE TABLE partition (
        id INTEGER PRIMARY KEY, topic TEXT NOT NULL, number INTEGER NOT NULL,
        end_offset INTEGER NOT NULL DEFAULT 0, end_bytes INTEGER NOT NULL DEFAULT 0, UNIQUE (topic, number))""",
    """CREATE TABLE record (
        partition INTEGER NOT NULL, offset INTEGER NOT NULL, time_ms INTEGER NOT NULL, bytes_before INTEGER NOT NULL,
        compacted INTEGER NOT NULL, key BLOB, value BLOB, UNIQUE (partition, offset))""",
    "CREATE INDEX record_by_time ON record (partition, time_ms, offset)",
    "CREATE INDEX record_by_key ON record (partition, key) WHERE compacted",
    """CREATE TABLE committed (
        consumer_group TEXT NOT NULL, partition INTEGER NOT NULL, offset INTEGER NOT NULL,
        PRIMARY KEY (consumer_group, partition))""",
]


class LogUnusable(StreamAdError):
    """The log's file cannot be read or written, as on a full disk. All that was committed before is still in it."""


class LogFile:
    """A connection to the file, for one thread at a time. An empty or absent file becomes a log of `partitions`.

    A transaction is on the disk when it ends, so neither a crash nor a power cut undoes it.
    """

    def __init__(self, path: Path, partitions: int) -> None:
        self.path = path
        with self._wording_failures():
            self._database = sqlite3.connect(path, _BUSY_S, isolation_level=None, check_same_thread=False)
        try:
            self._prepare(partitions)
        except StreamAdError:
            self.close()
            raise

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """A transaction in which the log stands still, though other processes go on writing."""
        with self._wording_failures(), self._database:
            self._database.execute("BEGIN")
            yield self._database

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """A transaction that is committed whole when the block ends, or not at all."""
        with self._wording_failures(), self._database:
            self._database.execute("BEGIN IMMEDIATE")
            yield self._database

    def close(self) -> None:
        self._database.close()

    def _prepare(self, partitions: int) -> None:
        """Make the tables in an empty file. One of another program or release is refused untouched."""
        with self.reading() as database:
            is_empty = self._is_empty(database)
        with self._wording_failures():
            self._database.execute("PRAGMA journal_mode = WAL")
            self._database.execute("PRAGMA synchronous = FULL")
            self._database.execute(f"PRAGMA journal_size_limit = {_KEPT_WAL_BYTES}")
        with self.writing() as database:
            if is_empty and self._is_empty(database):  # another process may have been quicker
                for statement in _SCHEMA:
                    database.execute(statement)
                database.execute("INSERT INTO log VALUES (?, ?)", (uuid4().hex, partitions))
            log_id, kept_partitions = database.execute("SELECT id, partitions FROM log").fetchone()
            self.id: str = log_id
            self.partitions: int = kept_partitions
            database.executemany(
                "INSERT OR IGNORE INTO partition (topic, number) VALUES (?, ?)",
                [(topic.value, number) for topic in Topic for number in range(self.partitions)],
            )

    def _is_empty(self, database: sqlite3.Connection) -> bool:
        """Raises unless the file is empty or a log that this release reads."""
        if not database.execute("SELECT 1 FROM sqlite_master").fetchone():
            return True
        if database.execute("PRAGMA application_id").fetchone() != (APPLICATION_ID,):
            raise StreamAdError(f"{self.path} is another program's database; choose another folder")
        (version,) = database.execute("PRAGMA user_version").fetchone()
        if version > VERSION:
            raise StreamAdError(f"{self.path} has format {version}, which needs a newer stream-ad")
        return False

    @contextmanager
    def _wording_failures(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise _worded(error, self.path) from error


def _worded(error: sqlite3.Error, path: Path) -> StreamAdError:
    match getattr(error, "sqlite_errorcode", 0) & 0xFF:  # the upper bits give details
        case sqlite3.SQLITE_BUSY:
            return BrokerError(f"another process has kept {path} locked for {_BUSY_S} s")
        case sqlite3.SQLITE_FULL | sqlite3.SQLITE_IOERR:
            return LogUnusable(
                f"the disk that holds {path} is full or failing ({error}). All that was committed is kept: "
                "make room, and start again"
            )
        case sqlite3.SQLITE_NOTADB | sqlite3.SQLITE_CORRUPT:
            return LogUnusable(f"{path} is damaged, or no log of stream-ad ({error}); restore it from a backup")
        case _:
            return LogUnusable(f"cannot use {path}: {error}")
