"""The statements that append, find and delete one partition's records. Each runs in its caller's transaction."""

from collections.abc import Sequence
from sqlite3 import Connection
from typing import NamedTuple

from stream_ad.broker.interface import Message, Record

_RECORD_OVERHEAD_BYTES = 80  # of its row and its entries in the indexes
_FETCH_BYTES = 8_000_000  # so that a backlog of large records is never in memory at once


class Extent(NamedTuple):
    """How many records a partition was ever given, and their size."""

    end_offset: int
    end_bytes: int


class PartitionRecords:
    """The records of one partition. If it is `compacted`, a record replaces the earlier one of its key at once."""

    def __init__(self, partition_id: int, compacted: bool) -> None:
        self.id = partition_id
        self._compacted = compacted

    def extent(self, database: Connection) -> Extent:
        query = "SELECT end_offset, end_bytes FROM partition WHERE id = ?"
        return Extent(*database.execute(query, (self.id,)).fetchone())

    def append(self, database: Connection, messages: Sequence[Message], time_ms: int) -> None:
        offset, bytes_before = self.extent(database)
        rows = []
        for message in messages:
            rows.append((self.id, offset, time_ms, bytes_before, self._compacted, message.key, message.value))
            offset += 1
            bytes_before += _RECORD_OVERHEAD_BYTES + len(message.key or b"") + len(message.value or b"")
        if self._compacted:
            last_by_key = {message.key: row for message, row in zip(messages, rows, strict=True)}
            replaced = [(self.id, key) for key in last_by_key]
            database.executemany("DELETE FROM record WHERE partition = ? AND key IS ? AND compacted", replaced)
            rows = [row for row in last_by_key.values() if row[-1] is not None]
        database.executemany("INSERT INTO record VALUES (?, ?, ?, ?, ?, ?, ?)", rows)
        query = "UPDATE partition SET end_offset = ?, end_bytes = ? WHERE id = ?"
        database.execute(query, (offset, bytes_before, self.id))

    def fetch(self, database: Connection, offset: int, max_records: int) -> tuple[list[Record], int]:
        """The first records from an offset on, and the offset from which to fetch the next."""
        query = "SELECT offset, time_ms, key, value FROM record WHERE partition = ? AND offset >= ? ORDER BY offset"
        cursor = database.execute(query, (self.id, offset))
        records: list[Record] = []
        fetched_bytes = 0
        for record in map(Record._make, cursor):
            if len(records) == max_records or fetched_bytes >= _FETCH_BYTES:
                cursor.close()
                return records, record.offset
            records.append(record)
            fetched_bytes += len(record.value or b"")
        return records, self.extent(database).end_offset

    def first_offset_at(self, database: Connection, time_ms: int) -> int:
        """The first offset appended at or after a time, or the end if there is none. The clock may have gone back."""
        query = "SELECT offset, time_ms FROM record WHERE partition = ? ORDER BY offset LIMIT 1"
        oldest = database.execute(query, (self.id,)).fetchone()
        if oldest and oldest[1] >= time_ms:
            return int(oldest[0])
        query = "SELECT min(offset) FROM record INDEXED BY record_by_time WHERE partition = ? AND time_ms >= ?"
        (offset,) = database.execute(query, (self.id, time_ms)).fetchone()
        return self.extent(database).end_offset if offset is None else int(offset)

    def bytes_from(self, database: Connection, offset: int) -> int:
        """The size of the records from an offset to the end, in a partition that is not compacted."""
        query = "SELECT bytes_before FROM record WHERE partition = ? AND offset >= ? ORDER BY offset LIMIT 1"
        first = database.execute(query, (self.id, offset)).fetchone()
        return self.extent(database).end_bytes - int(first[0]) if first else 0

    def delete_oldest(self, database: Connection, before_offset: int, before_ms: int, kept_bytes: int) -> bool:
        """Delete a few megabytes of the records before an offset that are too old, or in excess of `kept_bytes`.

        Returns whether it deleted any.
        """
        excess_end = self.extent(database).end_bytes - kept_bytes
        query = "SELECT offset, time_ms, bytes_before FROM record WHERE partition = ? AND offset < ? ORDER BY offset"
        cursor = database.execute(query, (self.id, before_offset))
        new_start = None
        first_bytes = None
        for offset, time_ms, bytes_before in cursor:
            first_bytes = bytes_before if first_bytes is None else first_bytes
            has_expired = time_ms < before_ms or bytes_before < excess_end
            if not has_expired or bytes_before - first_bytes > _FETCH_BYTES:
                break
            new_start = offset + 1
        cursor.close()
        if new_start is None:
            return False
        database.execute("DELETE FROM record WHERE partition = ? AND offset < ?", (self.id, new_start))
        return True
