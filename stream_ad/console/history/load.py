"""How much the alarms ask of an operator, by measures modelled on ISA-18.2 and EEMUA 191."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from pydantic import BaseModel, Field

from stream_ad.alarms.commands import Kind
from stream_ad.alarms.records import Alarm, Priority, Transition
from stream_ad.console.history.events import JournalKey, group_into_events, journal_order

HOUR_MS = 3_600_000
FLOOD_WINDOW_MS = 600_000
FLOOD_STARTS_ABOVE = 10
FLOOD_ENDS_BELOW = 5
CHATTER_WINDOW_MS = 60_000
CHATTER_RAISES = 3
STALE_AFTER_MS = 24 * HOUR_MS
WORST_ASSETS = 10
LONGEST_LIST = 100


class Flood(BaseModel):
    """A time in which alarms came faster than an operator can handle them."""

    start_ms: int
    end_ms: int | None = Field(description="Null while it lasts.")
    alarms: int
    peak: int = Field(description="The most alarms in ten minutes.")


class Chatter(BaseModel):
    """An alarm that was raised again and again within a minute."""

    asset: str
    kind: Kind
    raises: int
    peak: int = Field(description="The most raises in one minute.")


class AssetLoad(BaseModel):
    """How many of the alarms were one asset's."""

    asset: str
    alarms: int


class AlarmLoad(BaseModel):
    """The measures of a period. An alarm counts each time that it is announced. An outage counts once."""

    start_ms: int
    end_ms: int
    alarms: int
    watched_ms: int = Field(description="The part of the period since the plant's first score or alarm in it.")
    per_hour: float = Field(description="Over the watched time, or over ten minutes if that is shorter.")
    hours: list[tuple[int, int]] = Field(description="The start of each hour, and its alarms.")
    priorities: dict[Priority, int] = Field(
        description="Each alarm at the highest that it reached before calling anew."
    )
    floods: list[Flood] = Field(description="Newest first. This list and the next two hold 100 at most.")
    chattering: list[Chatter]
    stale: list[Alarm] = Field(description="Active for 24 hours or more, oldest first.")
    worst: list[AssetLoad]
    gap: str | None = Field(description="Why alarms may be missing.")


class _CountedAlarm(NamedTuple):
    """One call for an operator's attention."""

    time_ms: int
    asset: str | None  # None for an outage
    priority: Priority


def measure_load(
    journal: Sequence[Transition],
    current: Iterable[Alarm],
    start_ms: int,
    end_ms: int,
    *,
    watched_since_ms: int = 0,
    gap: str | None = None,
) -> AlarmLoad:
    """Measure a period from its transitions, in any order, and from the alarms that are current at its end.

    The rate leaves out the time before `watched_since_ms`. `gap` says why the journal may be incomplete.
    """
    alarms = _counted_alarms(journal)
    times_ms = [alarm.time_ms for alarm in alarms]
    by_hour = Counter(time_ms // HOUR_MS for time_ms in times_ms)
    by_asset = Counter(alarm.asset for alarm in alarms if alarm.asset is not None)
    by_priority = Counter(alarm.priority for alarm in alarms)
    hours = range(start_ms // HOUR_MS, end_ms // HOUR_MS + 1)
    watched_ms = end_ms - max(start_ms, watched_since_ms)
    return AlarmLoad(
        start_ms=start_ms,
        end_ms=end_ms,
        alarms=len(alarms),
        watched_ms=watched_ms,
        per_hour=len(alarms) * HOUR_MS / max(watched_ms, FLOOD_WINDOW_MS),
        hours=[(hour * HOUR_MS, by_hour[hour]) for hour in hours],
        priorities={"low": 0, "medium": 0, "high": 0, **by_priority},
        floods=_floods(times_ms, end_ms)[:LONGEST_LIST],
        chattering=_chattering(journal)[:LONGEST_LIST],
        stale=_stale(current, end_ms)[:LONGEST_LIST],
        worst=[AssetLoad(asset=asset, alarms=count) for asset, count in by_asset.most_common(WORST_ASSETS)],
        gap=gap,
    )


def _counted_alarms(journal: Sequence[Transition]) -> list[_CountedAlarm]:
    """The announcements that the history shows, oldest first."""
    reached = priorities_reached(journal)
    announcements = [transition for transition in journal if transition.announced]
    alarms = []
    for event in group_into_events(announcements):
        first = event[-1]
        asset = first.alarm.asset if len(event) == 1 else None
        alarms.append(_CountedAlarm(first.time_ms, asset, reached[journal_order(first)]))
    return sorted(alarms, key=lambda alarm: alarm.time_ms)


def priorities_reached(journal: Sequence[Transition]) -> dict[JournalKey, Priority]:
    """The priority that each announcement reached. An unacknowledged alarm rises in priority without a new one."""
    reached: dict[JournalKey, Priority] = {}
    last_announcement: dict[tuple[str, str], JournalKey] = {}  # by asset and fault
    for transition in sorted(journal, key=journal_order):
        alarm = transition.alarm
        fault = alarm.asset, alarm.id
        if transition.announced:
            last_announcement[fault] = journal_order(transition)
        if transition.announced or (fault in last_announcement and alarm.state == "unacknowledged"):
            reached[last_announcement[fault]] = alarm.priority
    return reached


def _floods(times_ms: list[int], now_ms: int) -> list[Flood]:
    """The floods, newest first, among alarms at these sorted times.

    The number of alarms in the last ten minutes changes only as one enters or leaves, so only those moments are tried.
    """
    leaving_ms = [time_ms + FLOOD_WINDOW_MS for time_ms in times_ms if time_ms + FLOOD_WINDOW_MS <= now_ms]
    floods: list[Flood] = []
    first_of_flood = 0  # an index into `times_ms`
    for moment_ms in sorted({*times_ms, *leaving_ms}):
        left = bisect_right(times_ms, moment_ms - FLOOD_WINDOW_MS)
        entered = bisect_right(times_ms, moment_ms)
        recent = entered - left
        in_flood = floods and floods[-1].end_ms is None
        if not in_flood:
            if recent <= FLOOD_STARTS_ABOVE:
                continue
            first_of_flood = left
            floods.append(Flood(start_ms=times_ms[first_of_flood], end_ms=None, alarms=0, peak=0))
        flood = floods[-1]
        flood.alarms = entered - first_of_flood
        flood.peak = max(flood.peak, recent)
        if recent < FLOOD_ENDS_BELOW:
            flood.end_ms = moment_ms
    return floods[::-1]


def _chattering(journal: Sequence[Transition]) -> list[Chatter]:
    """The alarms that chatter, the one raised most often first."""
    raises: defaultdict[tuple[str, Kind], list[int]] = defaultdict(list)
    for transition in journal:
        if transition.event == "raised":
            raises[transition.alarm.asset, transition.alarm.kind].append(transition.time_ms)
    chattering = []
    for (asset, kind), times_ms in raises.items():
        times_ms.sort()
        peak = max(bisect_left(times_ms, time_ms + CHATTER_WINDOW_MS) - index for index, time_ms in enumerate(times_ms))
        if peak >= CHATTER_RAISES:
            chattering.append(Chatter(asset=asset, kind=kind, raises=len(times_ms), peak=peak))
    return sorted(chattering, key=lambda chatter: -chatter.raises)


def _stale(current: Iterable[Alarm], now_ms: int) -> list[Alarm]:
    """The alarms that have been active for too long, oldest first."""
    stale = [
        alarm
        for alarm in current
        if alarm.active and alarm.raised_ms is not None and now_ms - alarm.raised_ms >= STALE_AFTER_MS
    ]
    return sorted(stale, key=lambda alarm: alarm.raised_ms or 0)
