"""How every asset spent a period: whole days from their summaries, and the rest from its minutes."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping

from stream_ad.results import Status
from stream_ad.storage.periods import DAY_MS, HOUR_MS, MINUTE_MS, Period, floored
from stream_ad.storage.store import TimeInStatus
from stream_ad.storage.summaries.minutes import STATUS_OF_LETTER, Minutes, counted, held
from stream_ad.storage.summaries.records import ScoreSummary, decode
from stream_ad.storage.summaries.tables import ROWS, Piece, SummaryTables, Unsummarised

_LEAD_MS = 3 * HOUR_MS  # read before a part of a day, which may be too short to show how often rows come
_FEW_ASSETS = 20  # that are asked for one by one; more are picked from one answer about all
_DAYS_AT_ONCE_MS = 32 * DAY_MS

Spent = Mapping[str, int]  # minutes, by letter


def time_in_status(tables: SummaryTables, period: Period) -> dict[str, TimeInStatus]:
    unsummarised = tables.unsummarised(None)
    days: dict[str, list[Spent]] = defaultdict(list)  # by asset: each day, or part of one, in which it had rows
    for page in period.cut(_DAYS_AT_ONCE_MS):
        for asset, spent in _days(tables, unsummarised, page):
            if spent:
                days[asset].append(spent)
    return {asset: _added_up(own, period) for asset, own in days.items()}


def _days(tables: SummaryTables, unsummarised: Unsummarised, period: Period) -> Iterator[tuple[str, Spent]]:
    """What each asset spent each day of a period on."""
    summarised: set[int] = set()  # the starts of days that are, but for assets with changed hours
    changed: dict[int, set[str]] = defaultdict(set)  # those assets, by the start of the day
    for asset, periods in unsummarised.hours.items():
        for hours in periods:
            for day in Period(max(hours.start_ms, period.start_ms), min(hours.end_ms, period.end_ms)).cut(DAY_MS):
                changed[floored(day.start_ms, DAY_MS)].add(asset)
    for piece in unsummarised.pieces(None, period, DAY_MS):
        if piece.width_ms == DAY_MS:
            summarised.update(day.start_ms for day in piece.period.cut(DAY_MS))
            for stored in tables.summaries("score", DAY_MS, None, None, piece.period):
                if stored.asset not in changed[stored.start_ms]:
                    yield stored.asset, decode(stored, ScoreSummary).spent
    for day in period.cut(DAY_MS):
        if day.start_ms not in summarised:
            yield from _from_minutes(tables, unsummarised, None, day)
        elif changed[day.start_ms]:
            yield from _from_minutes(tables, unsummarised, changed[day.start_ms], day)


def _from_minutes(
    tables: SummaryTables, unsummarised: Unsummarised, assets: Collection[str] | None, day: Period
) -> Iterator[tuple[str, Spent]]:
    """What some assets, or all, spent a day or a part of one on."""
    wanted = day.widened(MINUTE_MS)
    start_ms = wanted.start_ms if day.length_ms == DAY_MS else floored(wanted.start_ms - _LEAD_MS, HOUR_MS)
    seen = Period(start_ms, wanted.end_ms)
    # Assets that are written to live all lack the same hour, so it is read once.
    readers: dict[Piece, set[str]] = defaultdict(set)
    for asset in unsummarised.hours if assets is None else assets:
        for piece in unsummarised.pieces(asset, seen.widened(HOUR_MS), HOUR_MS):
            readers[piece].add(asset)

    if assets is None:
        usual = Minutes(seen.widened(HOUR_MS))
        for piece in unsummarised.pieces(None, usual.period, HOUR_MS):
            usual.read(tables, None, piece)
        yield from _spent(usual, [asset for asset in usual.assets if asset not in unsummarised.hours], seen, wanted)
    yield from ()
