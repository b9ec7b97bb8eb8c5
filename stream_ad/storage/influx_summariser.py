"""Keeps InfluxDB's summaries up to date. Any number may run at once, and any may be killed at any moment."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from stream_ad.retrying import Stopped
from stream_ad.storage.influx_changes import CLOCKS_DIFFER_MS, ChangeLog, SummaryProgress, hours_by_asset
from stream_ad.storage.influx_server import InfluxServer
from stream_ad.storage.influx_tables import summary_lines
from stream_ad.storage.line_protocol import unescape
from stream_ad.storage.paging import newest_first, oldest_first, reader
from stream_ad.storage.periods import DAY_MS, HOUR_MS, Period, floored, without
from stream_ad.storage.store import LATEST_MS, StoreUnavailable
from stream_ad.storage.summaries.making import day_summaries, hour_summaries
from stream_ad.storage.summaries.records import StoredSummary
from stream_ad.storage.summaries.tables import SummaryTables

_ANY_POINT = ("SELECT mode FROM score", "SELECT actual FROM sensor", "SELECT actual FROM late")
_CHANGES_AT_ONCE_MS = HOUR_MS
_LOOK_AHEAD_MS = 2 * HOUR_MS  # for promises to write to the same hours again

Work = Mapping[str, Sequence[Period]]  # by asset
Maker = Callable[[SummaryTables, str, Period], Iterable[StoredSummary]]


class SummaryPace:
    """Where summarising stops, or rests so that the writer and the console keep their share of the server."""

    def __init__(self, stop: threading.Event, gently: bool = False) -> None:
        self._stop = stop
        self._gently = gently
        self._working_since_s = time.monotonic()

    def rest(self) -> None:
        """If it is gentle, pause for as long as the work since the last pause took. Raises `Stopped` on a stop."""
        worked_s = time.monotonic() - self._working_since_s
        if self._stop.wait(worked_s if self._gently else 0):
            raise Stopped
        self._working_since_s = time.monotonic()


class InfluxSummariser:
    """Follows the log of changes, and works back through the rows that are older than it, a day at a time."""

    def __init__(
        self, server: InfluxServer, changes: ChangeLog, tables: SummaryTables, clock: Callable[[], int]
    ) -> None:
        self._server = server
        self._changes = changes
        self._tables = tables
        self._clock = clock

    def step(self, pace: SummaryPace) -> bool:
        """Do some of the work that is due, and tell whether more is."""
        due_ms = self._clock() - CLOCKS_DIFFER_MS
        progress = self._changes.progress() or SummaryProgress(due_ms, past_from_ms=LATEST_MS + 1)
        progress, has_more = self._follow_changes(progress, due_ms, pace)
        if progress.past_from_ms and not has_more:  # a large plant's day takes hours, so the present comes first
            past_from_ms = self.summarise_day_before(progress.past_from_ms, pace)
            progress = self._changes.note(progress._replace(past_from_ms=past_from_ms))
        return has_more or progress.past_from_ms > 0

    def summarise_day_before(self, time_ms: int, pace: SummaryPace) -> int:
        """Summarise the newest day before a time that has rows, and return its start; 0 if there is none."""
        newest_ms = self._newest_row_before(time_ms)
        if newest_ms is None:
            return 0
        day = Period.around(newest_ms, DAY_MS)
        work = {asset: [day] for asset in self._assets_with_rows(day)}
        self._store(hour_summaries, work, pace)
        self._store(day_summaries, work, pace)
        return day.start_ms

    def _follow_changes(
        self, progress: SummaryProgress, due_ms: int, pace: SummaryPace
    ) -> tuple[SummaryProgress, bool]:
        """Summarise the oldest changes that are due, and the days that have ended. Tell whether more are due."""
        done_ms = progress.changes_until_ms
        first_ms = self._changes.first_due_ms(Period(done_ms + 1, due_ms)) if done_ms < due_ms else None
        until_ms = due_ms if first_ms is None else min(first_ms + _CHANGES_AT_ONCE_MS, due_ms)
        ended_days = Period(floored(done_ms, DAY_MS), floored(until_ms, DAY_MS) - 1)
        if first_ms is None and ended_days.length_ms <= 0:
            return progress, False

        changes = self._changes.changes(None, Period(done_ms + 1, until_ms + _LOOK_AHEAD_MS))
        due = hours_by_asset(change for change in changes if change.due_ms <= until_ms)
        later = hours_by_asset(change for change in changes if change.due_ms > until_ms)
        self._store(hour_summaries, {asset: without(own, later.get(asset, ())) for asset, own in due.items()}, pace)

        days = {asset: [hours.widened(DAY_MS) for hours in own] for asset, own in due.items()}
        if ended_days.length_ms > 0:
            for asset in self._assets_with_rows(ended_days):
                days.setdefault(asset, []).append(ended_days)
        for asset, own in days.items():
            unfinished = [hours.widened(DAY_MS) for hours in later.get(asset, ())]
            days[asset] = without(own, [*unfinished, Period(ended_days.end_ms + 1)])
        self._store(day_summaries, days, pace)
        return self._changes.note(progress._replace(changes_until_ms=until_ms)), until_ms < due_ms

    def _store(self, make: Maker, work: Work, pace: SummaryPace) -> None:
        """Make summaries a day at a time, and write them in as few requests as can be."""

        def summaries() -> Iterator[StoredSummary]:
            for asset, periods in work.items():
                for day in (day for period in periods for day in period.cut(DAY_MS)):
                    pace.rest()
                    yield from make(self._tables, asset, day)

        for rejection in self._server.write(summary_lines(summaries(), made_ms=self._clock())):
            if "retention" not in rejection.reason:  # or the trends would lack rows that are stored
                raise StoreUnavailable(f"InfluxDB refused summaries: {rejection.reason}")

    def _assets_with_rows(self, period: Period) -> set[str]:
        return {
            unescape(series["tags"]["asset"])
            for selection in _ANY_POINT
            for page in oldest_first(reader(self._server, selection, [], "GROUP BY asset LIMIT 1"), period)
            for series in page
        }

    def _newest_row_before(self, time_ms: int) -> int | None:
        """It looks back further and further, since a query of all times opens every series in every shard."""
        end_ms = time_ms - 1
        span_ms = DAY_MS
        while end_ms >= 0:
            period = Period(min(end_ms + 1, self._clock()) - span_ms, end_ms)
            newest_ms = []
            for selection in _ANY_POINT:
                pages = newest_first(reader(self._server, selection, [], "ORDER BY time DESC LIMIT 1"), period)
                newest_ms += [int(series["values"][0][0]) for series in next(filter(None, pages), [])]
            if newest_ms:
                return max(newest_ms)
            end_ms = period.start_ms - 1
            span_ms *= 4
        return None
