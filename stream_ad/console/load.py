"""How much the alarms ask of an operator, by measures modelled on ISA-18.2 and EEMUA 191."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from pydantic import BaseModel, Field

from stream_ad.alarms.commands import Kind
from stream_ad.alarms.records import Alarm, Priority, Transition
from stream_ad.console.folding import fold, order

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
    start_ms: int
    end_ms: int | None = Field(description="Null while it lasts.")
    alarms: int
    peak: int = Field(description="The most alarms in ten minutes.")


class Chatter(BaseModel):
    asset: str
    kind: Kind
    raises: int
    peak: int = Field(description="The most raises in one minute.")


class AssetLoad(BaseModel):
    asset: str
    alarms: int


class Load(BaseModel):
    """An alarm counts each time that it is announced. An outage counts once."""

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


class _Call(NamedTuple):
    time_ms: int
    asset: str | None  # None for an outage
    priority: Priority


def measure(
    journal: Sequence[Transition], current: Iterable[Alarm], start_ms: int, end_ms: int, since_ms: int = 0
) -> Load:
    """`journal` holds the transitions between the two times, in any order. Nothing was watched before `since_ms`."""
    calls = _calls(journal)
    times = [call.time_ms for call in calls]
    hours = Counter(time_ms // HOUR_MS for time_ms in times)
    assets = Counter(call.asset for call in calls if call.asset is not None)
    watched_ms = end_ms - max(start_ms, since_ms)
    stale = [a for a in current if a.active and a.raised_ms is not None and end_ms - a.raised_ms >= STALE_AFTER_MS]
    return Load(
        start_ms=start_ms,
        end_ms=end_ms,
        alarms=len(times),
        watched_ms=watched_ms,
        per_hour=len(times) * HOUR_MS / max(watched_ms, FLOOD_WINDOW_MS),
        hours=[(hour * HOUR_MS, hours[hour]) for hour in range(start_ms // HOUR_MS, end_ms // HOUR_MS + 1)],
        priorities={"low": 0, "medium": 0, "high": 0, **Counter(call.priority for call in calls)},
        floods=_floods(times, end_ms)[::-1][:LONGEST_LIST],
        chattering=_chattering(journal)[:LONGEST_LIST],
        stale=sorted(stale, key=lambda alarm: alarm.raised_ms or 0)[:LONGEST_LIST],
        worst=[AssetLoad(asset=asset, alarms=count) for asset, count in assets.most_common(WORST_ASSETS)],
    )


def _calls(journal: Sequence[Transition]) -> list[_Call]:
    """The announcements that the history shows, oldest first."""
    reached = _priorities_reached(journal)
    return sorted(
        (
            _Call(event[-1].time_ms, event[-1].alarm.asset if len(event) == 1 else None, reached[order(event[-1])])
            for event in fold([entry for entry in journal if entry.announced])
        ),
        key=lambda call: call.time_ms,
    )


def _priorities_reached(journal: Sequence[Transition]) -> dict[tuple[int, str, int], Priority]:
    """For each announcement. An alarm that is still unacknowledged rises in priority without a new one."""
    reached: dict[tuple[int, str, int], Priority] = {}
    last_call: dict[tuple[str, str], tuple[int, str, int]] = {}  # by asset and fault
    for entry in sorted(journal, key=order):
        fault = entry.alarm.asset, entry.alarm.id
        if entry.announced:
            last_call[fault] = order(entry)
        if entry.announced or (fault in last_call and entry.alarm.state == "unacknowledged"):
            reached[last_call[fault]] = entry.alarm.priority
    return reached


def _floods(times: list[int], now_ms: int) -> list[Flood]:
    """Follows the number of alarms in the last ten minutes, which changes as each enters and leaves that window."""
    floods: list[Flood] = []
    first = 0  # index of the present flood's first alarm
    for moment in sorted({*times, *(t + FLOOD_WINDOW_MS for t in times if t + FLOOD_WINDOW_MS <= now_ms)}):
        oldest, newest = bisect_right(times, moment - FLOOD_WINDOW_MS), bisect_right(times, moment)
        recent = newest - oldest
        if not floods or floods[-1].end_ms is not None:
            if recent <= FLOOD_STARTS_ABOVE:
                continue
            first = oldest
            floods.append(Flood(start_ms=times[first], end_ms=None, alarms=0, peak=0))
        flood = floods[-1]
        flood.alarms, flood.peak = newest - first, max(flood.peak, recent)
        if recent < FLOOD_ENDS_BELOW:
            flood.end_ms = moment
    return floods


def _chattering(journal: Sequence[Transition]) -> list[Chatter]:
    raises: defaultdict[tuple[str, Kind], list[int]] = defaultdict(list)
    for entry in journal:
        if entry.event == "raised":
            raises[entry.alarm.asset, entry.alarm.kind].append(entry.time_ms)
    chattering = []
    for (asset, kind), times in raises.items():
        times.sort()
        peak = max(bisect_left(times, time_ms + CHATTER_WINDOW_MS) - index for index, time_ms in enumerate(times))
        if peak >= CHATTER_RAISES:
            chattering.append(Chatter(asset=asset, kind=kind, raises=len(times), peak=peak))
    return sorted(chattering, key=lambda chatter: -chatter.raises)
