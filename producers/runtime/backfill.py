"""Makes rows of the values that a source stored during an outage and sends afterwards.

The live aligner has gone past their times, and would leave them out as late or take them for a clock that was set back.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from stream_ad.aligning.aligner import Aligner
from stream_ad.aligning.tag_values import TagValueColumns
from stream_ad.producer import TagValue
from stream_ad.readings import Readings

QUIET_MS = 2000  # after an asset's last past value, by when its source is taken to have sent them all
LONGEST_WAIT_MS = 30_000
MOST_VALUES = 1_000_000
REMEMBERED_ASSETS = 10_000


class PastValue(TagValue):
    """A value that counts at its own time only, and says nothing of the present. Its time is in ms since 1970."""

    @property
    def time_ms(self) -> int:
        assert isinstance(self.time, int)
        return self.time


@dataclass
class _Flush:
    """One asset's past values, which are gathered because they may come in any order."""

    began_ms: int
    waiting_since_ms: int  # no later than the arrival of any value that it holds, live ones too
    heard_ms: int = 0
    newest_ms: int = 0  # the latest time of a past value
    values: TagValueColumns = field(default_factory=TagValueColumns)
    live_rows: list[Readings] = field(default_factory=list)


class Backfill:
    """Aligns past values apart from the live ones.

    The scorer only stores a row that is older than one it has had. So while past values could still go first, their
    asset's live rows wait behind them.
    """

    def __init__(self, live: Aligner, new_aligner: Callable[[], Aligner]) -> None:
        self._live = live
        self._new_aligner = new_aligner
        self._flushes: dict[str | None, _Flush] = {}  # by asset; `None` has the tags that the aligner leaves out
        self._size = 0  # the values that they hold
        self._live_ms: defaultdict[str, int] = defaultdict(int)  # by asset: its latest live row that was sent
        self._aligners: dict[str | None, tuple[Aligner, int]] = {}  # by asset, each with its last row's time

    def add(self, past: TagValueColumns, clock_ms: int) -> None:
        tags = list(past.tags)
        assets = [self._live.asset_of(tag) for tag in tags]
        if new_assets := set(assets) - self._flushes.keys():
            since_ms = self._live.waiting_since_ms() or clock_ms
            self._flushes |= {asset: _Flush(clock_ms, since_ms) for asset in new_assets}
        for code, time_ms, value in zip(past.codes, past.times_ms, past.values, strict=True):
            flush = self._flushes[assets[code]]
            flush.values.append(tags[code], time_ms, value)
            flush.heard_ms = clock_ms
            flush.newest_ms = max(flush.newest_ms, time_ms)
        self._size += len(past.values)

    def rows(self, live_rows: Iterable[Readings], clock_ms: int | None) -> Iterator[Readings]:
        """The live aligner's rows, and the past ones that are due. Without `clock_ms`, nothing waits."""
        for readings in live_rows:
            asset = readings.assets[0]
            flush = self._flushes.get(asset)
            if flush and flush.newest_ms > self._live_ms[asset]:
                flush.live_rows.append(readings)
                self._size += len(readings.values)
            else:
                yield self._sent(readings)
        is_full = self._size > MOST_VALUES
        for name, flush in list(self._flushes.items()):
            if clock_ms is None or is_full or _is_due(flush, clock_ms):
                del self._flushes[name]
                self._size -= len(flush.values.values) + sum(len(held.values) for held in flush.live_rows)
                yield from self._past_rows(name, flush.values)
                yield from map(self._sent, flush.live_rows)

    def waiting_since_ms(self) -> int | None:
        """The earliest arrival of a value that is in no row yet, here or in the live aligner."""
        arrivals_ms = [self._live.waiting_since_ms(), *(flush.waiting_since_ms for flush in self._flushes.values())]
        return min((arrived_ms for arrived_ms in arrivals_ms if arrived_ms is not None), default=None)

    def _sent(self, readings: Readings) -> Readings:
        self._live_ms[readings.assets[0]] = int(readings.times_ms[-1])
        return readings

    def _past_rows(self, asset: str | None, values: TagValueColumns) -> Iterator[Readings]:
        """Values that follow on from the former ones go through the same aligner, which still holds those."""
        aligner, last_row_ms = self._aligners.pop(asset, (None, 0))
        if aligner is None or min(values.times_ms) <= last_row_ms:
            aligner = self._new_aligner()
        values.add_to(aligner)
        for readings in aligner.finish():
            last_row_ms = int(readings.times_ms[-1])
            yield readings
        if len(self._aligners) >= REMEMBERED_ASSETS:
            self._aligners.clear()
        self._aligners[asset] = (aligner, last_row_ms)


def _is_due(flush: _Flush, clock_ms: int) -> bool:
    return clock_ms - flush.heard_ms >= QUIET_MS or clock_ms - flush.began_ms >= LONGEST_WAIT_MS
