"""The page that one shift hands to the next."""

from typing import Annotated

from fastapi import APIRouter, Query

from stream_ad.clock import now_ms
from stream_ad.console.api.dependencies import Branch, InjectedState
from stream_ad.console.shift.summary import ShiftSummary, summarise_shift
from stream_ad.console.shift.times import shift_at
from stream_ad.storage.store import LATEST_MS

router = APIRouter()

_EARLIEST_MS = 2 * 86_400_000  # so that no shift begins before 1970


@router.get("/shift")
def shift(
    console: InjectedState,
    at_ms: Annotated[int, Query(ge=_EARLIEST_MS, le=LATEST_MS, description="Any time within it.")] = LATEST_MS,
    branch: Branch = "",
) -> ShiftSummary:
    """What a shift raised, and what is open, silenced or not watched. A time still to come gives the current shift."""
    present_ms = now_ms()
    settings = console.settings
    zone = settings.monitor.timezone or settings.recording.timezone
    wanted = shift_at(min(at_ms, present_ms), settings.plant.shift_starts, zone)
    return summarise_shift(wanted, branch, console, present_ms)
