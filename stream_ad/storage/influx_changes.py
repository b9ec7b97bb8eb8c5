"""InfluxDB's log of the hours that were written to, and how far the summaries have followed it.

InfluxDB has no transactions, so a writer promises ahead: a point of the measurement `changed` says that some hours of
an asset may be written to until the point's time. When that has passed, the hours are summarised. Writers, consoles and
whoever summarises need know nothing of each other, but their clocks must agree within `CLOCKS_DIFFER_MS`.
"""

import random
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from itertools import chain, count
from typing import NamedTuple

from stream_ad.storage.influx_server import InfluxServer
from stream_ad.storage.line_protocol import NS_PER_MS, key, tags_are, unescape
from stream_ad.storage.paging import newest_first, oldest_first, reader
from stream_ad.storage.periods import DAY_MS, HOUR_MS, MINUTE_MS, Period, floored, joined
from stream_ad.storage.store import LATEST_MS, Rejection
from stream_ad.storage.summaries.tables import Unsummarised
from stream_ad.storage.summaries.written_hours import LONGEST_WAIT_MS, complete_ms

CLOCKS_DIFFER_MS = MINUTE_MS
_SHORTEST_PROMISE_MS = MINUTE_MS


class HoursChange(NamedTuple):
    """Hours of an asset that were written to, or may be, until `due_ms`."""

    due_ms: int
    asset: str
    hours: Period


class SummaryProgress(NamedTuple):
    """How far the summaries have come. The newest point of the measurement `summarised` holds it."""

    changes_until_ms: int  # all that were due by then are summarised, and so are the days that had ended
    past_from_ms: int  # and so are the rows from here on that were stored before anyone kept a log
    noted_ms: int = 0


class _Promise(NamedTuple):
    due_ms: int
    assets: set[str]


class ChangeLog:
    """Writes and reads the measurements `changed` and `summarised`."""

    def __init__(self, server: InfluxServer, clock: Callable[[], int]) -> None:
        self._server = server
        self._clock = clock
        self._lock = threading.Lock()
        self._promised: dict[int, _Promise] = {}  # by the hour's start, until it runs out
        self._nanoseconds = count(random.randrange(NS_PER_MS))  # keep an asset's points of one millisecond apart

    def write(self, lines: Iterable[str], assets_of_hour: Mapping[int, set[str]]) -> list[Rejection]:
        """Store the lines of rows, after those of their changes. If that outlasts a promise, it is made again."""
        rejections = []
        while True:
            promises = self._promises_for(assets_of_hour)
            rejections += self._server.write(chain(self._lines(promises), lines))
            with self._lock:
                for hour_ms, promise in promises.items():
                    known = self._promised.get(hour_ms)
                    if known and known.due_ms == promise.due_ms:
                        known.assets.update(promise.assets)
                    else:
                        self._promised[hour_ms] = promise
            now_ms = self._clock()
            assets_of_hour = {hour: assets_of_hour[hour] for hour, each in promises.items() if each.due_ms < now_ms}
            if not assets_of_hour:
                return rejections
            lines = ()

    def changes(self, asset: str | None, due: Period) -> list[HoursChange]:
        read = reader(self._server, "SELECT start_ms, end_ms FROM changed", tags_are(asset=asset), "GROUP BY asset")
        return [
            HoursChange(due_ms, unescape(series["tags"]["asset"]), Period(int(start_ms), int(end_ms)))
            for page in oldest_first(read, due)
            for series in page
            for due_ms, start_ms, end_ms in series["values"]
        ]

    def first_due_ms(self, due: Period) -> int | None:
        read = reader(self._server, "SELECT start_ms FROM changed", [], "LIMIT 1")
        found = next(filter(None, oldest_first(read, due)), [])
        return int(found[0]["values"][0][0]) if found else None

    def progress(self) -> SummaryProgress | None:
        """`None` if nothing was ever summarised."""
        selection = "SELECT changes_until_ms, past_from_ms FROM summarised"
        read = reader(self._server, selection, [], "ORDER BY time DESC LIMIT 1")
        found = next(filter(None, newest_first(read, Period())), [])
        if not found:
            return None
        noted_ms, changes_until_ms, past_from_ms = map(int, found[0]["values"][0])
        now_ms = self._clock()
        if changes_until_ms > now_ms:  # the machine's clock was set back, so new changes lie among the old
            changes_until_ms = now_ms - DAY_MS
        return SummaryProgress(changes_until_ms, past_from_ms, noted_ms)

    def note(self, progress: SummaryProgress) -> SummaryProgress:
        """Store progress as the newest."""
        noted = progress._replace(noted_ms=max(self._clock(), progress.noted_ms + 1))
        fields = f"changes_until_ms={noted.changes_until_ms},past_from_ms={noted.past_from_ms}"
        self._server.write([f"summarised,program=stream-ad {fields} {noted.noted_ms * NS_PER_MS}"])
        return noted

    def unsummarised(self, asset: str | None) -> Unsummarised:
        progress = self.progress()
        if progress is None:
            return Unsummarised({}, before_ms=LATEST_MS + 1)
        hours = hours_by_asset(self.changes(asset, Period(progress.changes_until_ms + 1)))
        return Unsummarised(hours, progress.past_from_ms, floored(progress.changes_until_ms, DAY_MS))

    def _promises_for(self, assets_of_hour: Mapping[int, set[str]]) -> dict[int, _Promise]:
        """For each hour, the promise that will cover this write, with the assets of which it is not yet made."""
        now_ms = self._clock()
        promises = {}
        with self._lock:
            self._promised = {
                hour_ms: promise
                for hour_ms, promise in self._promised.items()
                if _SHORTEST_PROMISE_MS / 2 < promise.due_ms - now_ms <= LONGEST_WAIT_MS
            }
            for hour_ms, assets in assets_of_hour.items():
                due_ms = max(complete_ms(hour_ms, now_ms), now_ms + _SHORTEST_PROMISE_MS)
                known = self._promised.get(hour_ms, _Promise(due_ms, set()))
                promises[hour_ms] = _Promise(known.due_ms, assets - known.assets)
        return promises

    def _lines(self, promises: Mapping[int, _Promise]) -> Iterable[str]:
        hours: dict[tuple[str, int], list[Period]] = defaultdict(list)
        for hour_ms, promise in promises.items():
            for asset in promise.assets:
                hours[asset, promise.due_ms].append(Period.around(hour_ms, HOUR_MS))
        for (asset, due_ms), own in hours.items():
            for start_ms, end_ms in joined(own):
                time_ns = due_ms * NS_PER_MS + next(self._nanoseconds) % NS_PER_MS
                yield f"changed,asset={key(asset)} start_ms={start_ms},end_ms={end_ms} {time_ns}"


def hours_by_asset(changes: Iterable[HoursChange]) -> dict[str, list[Period]]:
    hours: dict[str, list[Period]] = defaultdict(list)
    for change in changes:
        hours[change.asset].append(change.hours)
    return {asset: joined(own) for asset, own in hours.items()}
