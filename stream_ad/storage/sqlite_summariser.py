"""Keeps SQLite's summaries up to date, and deletes old rows once their hours are summarised."""

import threading
import time
from collections.abc import Callable, Iterable, Mapping

from stream_ad.storage.periods import DAY_MS, HOUR_MS, Period, joined
from stream_ad.storage.sqlite_file import SqliteFile
from stream_ad.storage.sqlite_tables import SqliteTables
from stream_ad.storage.store import ChosenResults
from stream_ad.storage.summaries.making import day_summaries, hour_summaries
from stream_ad.storage.summaries.records import RowKind, StoredSummary
from stream_ad.storage.summaries.written_hours import LONGEST_WAIT_MS, complete_ms, written_hours

MOST_SUMMARIES = 50_000_000
QUIET_MS = 15_000  # an hour of the past is summarised once it has not been written to for this long

_DAYS_IN_A_STEP = 50  # of one asset each
_OLDEST_ROWS = 5000  # whose hours are deleted in a step
_HOURS_AT_ONCE = 20  # that are deleted in one transaction
_TURN_S = 0.001  # a lock that is taken again at once would keep the writer and the console waiting


class SqliteSummariser:
    """Works through the table `changed`. `kept` tells how many rows of each kind are never deleted."""

    def __init__(
        self, file: SqliteFile, tables: SqliteTables, kept: Mapping[RowKind, int], clock: Callable[[], int]
    ) -> None:
        self._file = file
        self._tables = tables
        self._kept = kept
        self._clock = clock

    def note_changes(self, chosen: ChosenResults) -> None:
        """Call it in the transaction that stores the rows."""
        now_ms = self._clock()
        changes = [
            (asset, hour_ms, max(complete_ms(hour_ms, now_ms), now_ms + QUIET_MS))
            for hour_ms, assets in written_hours(chosen).items()
            for asset in assets
        ]
        with self._file.transaction() as database:
            database.executemany(
                """INSERT INTO changed VALUES (?, ?, ?, 1)
                ON CONFLICT (asset, start_ms) DO UPDATE SET due_ms = excluded.due_ms, writes = writes + 1""",
                changes,
            )

    def step(self, stop: threading.Event) -> bool:
        """Do some of the work that is due, and tell whether more may be."""
        now_ms = self._clock()
        # What is due too far ahead was noted before the machine's clock was set back.
        days = self._file.select(
            f"""SELECT DISTINCT asset, start_ms / {DAY_MS} * {DAY_MS} FROM changed
            WHERE due_ms NOT BETWEEN ? AND ? ORDER BY 2 LIMIT {_DAYS_IN_A_STEP}""",
            (now_ms + 1, now_ms + LONGEST_WAIT_MS),
        )
        for asset, day_ms in days:
            if stop.wait(_TURN_S):
                return True
            self._summarise(asset, Period.around(day_ms, DAY_MS), now_ms)
        has_deleted = [self._delete_oldest_rows(kind, kept) for kind, kept in self._kept.items()]
        return len(days) == _DAYS_IN_A_STEP or any(has_deleted)

    def _summarise(self, asset: str, day: Period, now_ms: int) -> None:
        """Summarise the hours of a day that are due. One that is written to meanwhile stays due."""
        due = self._file.select(
            """SELECT asset, start_ms, writes FROM changed
            WHERE asset = ? AND start_ms BETWEEN ? AND ? AND due_ms NOT BETWEEN ? AND ?""",
            (asset, *day, now_ms + 1, now_ms + LONGEST_WAIT_MS),
        )
        stretches = joined(Period.around(start_ms, HOUR_MS) for _, start_ms, _ in due)
        of_hours = [summary for hours in stretches for summary in hour_summaries(self._tables, asset, hours)]
        with self._file.transaction() as database:
            self._replace(of_hours)
            self._replace(day_summaries(self._tables, asset, day))
            database.executemany("DELETE FROM changed WHERE asset = ? AND start_ms = ? AND writes = ?", due)

    def _replace(self, summaries: Iterable[StoredSummary]) -> None:
        """Store summaries. One whose rows are deleted could not be made again, so it stays beside the new one.

        The others are replaced in place, since the bound on summaries counts every row that was ever added.
        """
        update = """UPDATE summary SET record = ?6
        WHERE kind = ?1 AND width_ms = ?2 AND asset = ?3 AND sensor = ?4 AND start_ms = ?5 AND NOT rows_deleted"""
        with self._file.transaction() as database:
            new = [(*summary, False) for summary in list(summaries) if not database.execute(update, summary).rowcount]
            self._file.insert("summary", new, keep=MOST_SUMMARIES)

    def _delete_oldest_rows(self, kind: RowKind, kept: int) -> bool:
        """Delete whole hours of the rows that were written first, and tell whether there were any."""
        sensor = "''" if kind == "score" else "sensor"
        last_unwanted = (self._file.select(f"SELECT max(rowid) FROM {kind}")[0][0] or 0) - kept
        hours = self._file.select(
            f"""SELECT DISTINCT asset, {sensor}, time_ms / {HOUR_MS} * {HOUR_MS}
            FROM (SELECT * FROM {kind} WHERE rowid <= ? ORDER BY rowid LIMIT {_OLDEST_ROWS})""",
            (last_unwanted,),
        )
        of_the_hour = f"asset = ?1 AND {sensor} = ?2 AND time_ms BETWEEN ?3 AND ?3 + {HOUR_MS - 1}"
        is_wanted = f"""SELECT 1 FROM changed WHERE asset = ?1 AND start_ms = ?3
        UNION ALL SELECT 1 FROM {kind} WHERE {of_the_hour} AND +rowid > ?4 LIMIT 1"""
        note_deleted = f"""UPDATE summary SET rows_deleted = 1
        WHERE kind = '{kind}' AND width_ms = {HOUR_MS} AND asset = ? AND sensor = ? AND start_ms = ?"""
        has_deleted = False
        for first in range(0, len(hours), _HOURS_AT_ONCE):
            time.sleep(_TURN_S)
            with self._file.transaction() as database:
                for hour in hours[first : first + _HOURS_AT_ONCE]:
                    if not database.execute(is_wanted, (*hour, last_unwanted)).fetchall():
                        database.execute(f"DELETE FROM {kind} WHERE {of_the_hour}", hour)
                        database.execute(note_deleted, hour)
                        has_deleted = True
        return has_deleted
