"""The earlier faults that an alarm resembles."""

from typing import Annotated

from fastapi import APIRouter, Query

from stream_ad.console.api.alarms import AlarmFilter, alarms
from stream_ad.console.api.dependencies import InjectedState
from stream_ad.console.seen_before.answers import LikeFaults, SeenBefore
from stream_ad.console.seen_before.signatures import COMPARED_KINDS

router = APIRouter()

_COUNTED_ALARMS = 20


@router.get("/seen-before")
def seen_before(
    console: InjectedState, asset: str, alarm_id: Annotated[list[str], Query(max_length=10)]
) -> list[SeenBefore]:
    """For each of these alarms of an asset, current or past, the like faults before it, there and on its peers.

    Peers are sought in the whole plant. It answers from memory, also while the store is down; `gap` then says so.
    """
    summary = console.plant.asset(asset)
    current = {alarm.id: alarm for alarm in summary.alarms} if summary else {}
    return [console.fault_search.seen_before(asset, each, current.get(each)) for each in alarm_id]


@router.get("/seen-before/counts")
def seen_before_counts(console: InjectedState, wanted: Annotated[AlarmFilter, Query()]) -> list[LikeFaults]:
    """Which of the 20 most urgent of `/api/alarms` that name sensors have been seen before, and how often."""
    compared = [alarm for alarm in alarms(console, wanted) if alarm.kind in COMPARED_KINDS and alarm.raised_ms]
    return console.fault_search.counts(compared[:_COUNTED_ALARMS])
