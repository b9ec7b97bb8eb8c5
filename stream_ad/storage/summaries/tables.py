"""What a store must answer for its rows to be summarised, and for the summaries to be used."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from stream_ad.storage.periods import DAY_MS, HOUR_MS, Period, joined, without
from stream_ad.storage.store import LATEST_MS
from stream_ad.storage.summaries.records import RowKind, ScoreSummary, SensorKind, SensorSummary, StoredSummary

ROWS = 0  # in place of a summary's width


class MinuteOfRows(NamedTuple):
    """An asset's rows in one minute."""

    asset: str
    start_ms: int
    status: str  # of the first
    alarm: bool  # of any
    highest_score: float | None
    lowest_mode: int  # 0 if some row was not scored


class SensorReadings(NamedTuple):
    """A sensor's stored values, oldest first."""

    times_ms: NDArray[np.int64]
    actual: NDArray[np.float64]
    expected: NDArray[np.float64]  # NaN where there is none

    @classmethod
    def of_rows(cls, rows: Sequence[Sequence[float | None]]) -> "SensorReadings":
        times_ms, actual, expected = np.array(rows, float).T
        return cls(times_ms.astype(np.int64), actual, expected)


class Piece(NamedTuple):
    """A part of a period, and where to read it: in the summaries of this width, or in the `ROWS`."""

    width_ms: int
    period: Period


@dataclass(frozen=True)
class Unsummarised:
    """The times whose summaries are absent or out of date. Any other hour or day without one has no rows."""

    hours: Mapping[str, Sequence[Period]]  # by asset: those that were written to since
    before_ms: int = 0  # and all hours before this, which an earlier release has stored
    days_from_ms: int = LATEST_MS  # days from here on have only their hours summarised

    def pieces(self, asset: str | None, period: Period, widest_ms: int) -> list[Piece]:
        """A period in as few pieces as can be, oldest first. `None` stands for any asset that has no `hours`."""
        changed = [Period(0, self.before_ms - 1), *(() if asset is None else self.hours.get(asset, ()))]
        unusable = {DAY_MS: [*changed, Period(self.days_from_ms)], HOUR_MS: changed}
        rest = joined([period.within(Period())])
        pieces = []
        for width_ms in (DAY_MS, HOUR_MS):
            if width_ms <= widest_ms:
                whole = joined(usable.narrowed(width_ms) for usable in without(rest, unusable[width_ms]))
                pieces += [Piece(width_ms, each) for each in whole]
                rest = without(rest, whole)
        pieces += [Piece(ROWS, each) for each in rest]
        return sorted(pieces, key=lambda piece: piece.period)


class SummaryTables(Protocol):
    """A store's rows and summaries. Answers come oldest first, and an interval may come in several parts.

    `None` in place of an asset or of sensors asks for all.
    """

    def peaks(self, asset: str, period: Period, width_ms: int) -> Iterable[tuple[int, ScoreSummary]]:
        """From the rows: each interval's start and highest scores."""

    def means(
        self, kind: SensorKind, asset: str, sensors: Sequence[str] | None, period: Period, width_ms: int
    ) -> Iterable[tuple[str, int, SensorSummary]]:
        """From the rows: the sensor, the interval's start, and its means and extremes."""

    def minutes(self, asset: str | None, period: Period) -> Iterable[MinuteOfRows]:
        """From the rows: each minute that has any, of a period of a few days at most."""

    def readings(self, asset: str, sensors: Sequence[str], period: Period, limit: int) -> dict[str, SensorReadings]:
        """The first `limit` values of each sensor that has any, but for late ones."""

    def summaries(
        self, kind: RowKind, width_ms: int, asset: str | None, sensors: Sequence[str] | None, period: Period
    ) -> Iterable[StoredSummary]:
        """Those that start in a period. For the width `ROWS`, those of hours whose rows the store has deleted."""

    def unsummarised(self, asset: str | None) -> Unsummarised: ...
