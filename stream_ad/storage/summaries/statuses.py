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


def time_in_status(tables: SummaryTables, only: str | None, period: Period) -> dict[str, TimeInStatus]:
    unsummarised = tables.unsummarised(only)
    days: dict[str, list[Spent]] = defaultdict(list)  # by asset: each day, or part of one, in which it had rows
    for page in period.within(Period()).cut(_DAYS_AT_ONCE_MS):
        for asset, spent in _days(tables, unsummarised, only, page):
            if spent:
                days[asset].append(spent)
    return {asset: _added_up(own, period) for asset, own in days.items()}


def _days(
    tables: SummaryTables, unsummarised: Unsummarised, only: str | None, period: Period
) -> Iterator[tuple[str, Spent]]:
    """What one asset, or each, spent each day of a period on."""
    summarised: set[int] = set()  # the starts of days that are, but for assets with changed hours
    changed: dict[int, set[str]] = defaultdict(set)  # those assets, by the start of the day
    for asset, periods in unsummarised.hours.items():
        for hours in periods:
            for day in hours.within(period).cut(DAY_MS):
                changed[floored(day.start_ms, DAY_MS)].add(asset)
    for piece in unsummarised.pieces(None, period, DAY_MS):
        if piece.width_ms == DAY_MS:
            summarised.update(day.start_ms for day in piece.period.cut(DAY_MS))
            for stored in tables.summaries("score", DAY_MS, only, None, piece.period):
                if stored.asset not in changed[stored.start_ms]:
                    yield stored.asset, decode(stored, ScoreSummary).spent
    for day in period.cut(DAY_MS):
        if day.start_ms not in summarised:
            yield from _from_minutes(tables, unsummarised, None if only is None else [only], day)
        elif changed[day.start_ms]:
            yield from _from_minutes(tables, unsummarised, changed[day.start_ms], day)


def _from_minutes(
    tables: SummaryTables, unsummarised: Unsummarised, assets: Collection[str] | None, day: Period
) -> Iterator[tuple[str, Spent]]:
    """What some assets, or all, spent a day or a part of one on."""
    lead_ms = 0 if day.length_ms == DAY_MS else _LEAD_MS
    hours = Period(day.start_ms - lead_ms, day.end_ms).widened(HOUR_MS)
    minutes = Minutes(hours)
    for piece in unsummarised.pieces(None, hours, HOUR_MS):
        _read(tables, minutes, assets, piece)

    changed: dict[Period, list[str]] = defaultdict(list)  # live assets all lack the same hour, so it is read once
    for asset in unsummarised.hours if assets is None else assets:
        for own in unsummarised.hours.get(asset, ()):
            if (overlap := own.within(hours)).length_ms > 0:
                changed[overlap].append(asset)
    for period, own_assets in changed.items():
        _read(tables, minutes, own_assets, Piece(ROWS, period))

    first, last = ((time_ms - hours.start_ms) // MINUTE_MS for time_ms in day)
    for asset in minutes.assets if assets is None else assets:
        yield asset, counted(held(minutes.letters(asset)[: last + 1])[first:])


def _read(tables: SummaryTables, minutes: Minutes, assets: Collection[str] | None, piece: Piece) -> None:
    if assets is None or len(assets) > _FEW_ASSETS:
        minutes.read(tables, None, piece)
    else:
        for asset in assets:
            minutes.read(tables, asset, piece)


def _added_up(days: list[Spent], period: Period) -> TimeInStatus:
    """One row in a day tells nothing of how long it holds, unless that is what the asset usually sends."""
    single_rows = sum(sum(spent.values()) == 1 for spent in days)
    is_daily = single_rows > max(1, len(days) / 2)
    status_ms: Counter[Status] = Counter()
    alarm_ms = 0
    rest_ms = period.length_ms
    for spent in days:
        unit_ms = DAY_MS if is_daily and sum(spent.values()) == 1 else MINUTE_MS
        for letter, count in spent.items():
            spent_ms = min(count * unit_ms, rest_ms)  # a period can begin or end within a minute
            status_ms[STATUS_OF_LETTER[letter.lower()]] += spent_ms
            alarm_ms += spent_ms if letter.isupper() else 0
            rest_ms -= spent_ms
    return TimeInStatus(dict(+status_ms), alarm_ms, without_rows_ms=rest_ms)
