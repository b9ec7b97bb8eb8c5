"""What every page shows, and how it hears of a change at once."""

import asyncio
from collections.abc import Iterable
from typing import get_args

from fastapi import APIRouter
from pydantic import BaseModel, Field

from stream_ad.alarms.records import Priority
from stream_ad.clock import now_ms
from stream_ad.console.access.users import User
from stream_ad.console.api.dependencies import Branch, CurrentUser, InjectedState
from stream_ad.console.live.alarm_list import ShownAlarm
from stream_ad.console.live.commands import SentAction
from stream_ad.console.live.health import ConsoleHealth
from stream_ad.console.live.ranking import CALLS_FOR_ATTENTION
from stream_ad.console.state import ConsoleState

router = APIRouter()

LONGEST_WAIT_S = 1
CHECK_EVERY_S = 0.1


class AlarmCount(BaseModel):
    """The alarms of one priority that call for attention."""

    standing: int = Field(0, description="Unacknowledged, acknowledged or returned, and not exempt.")
    unacknowledged: int = Field(0, description="Unacknowledged or returned.")


class LiveStatus(BaseModel):
    """What the header and the foot of every page show."""

    version: str = Field(description="Changes whenever an alarm or an action does.")
    time_ms: int
    health: ConsoleHealth
    priorities: dict[Priority, AlarmCount]
    unacknowledged: int
    first: ShownAlarm | None = Field(description="The most urgent alarm that waits to be acknowledged.")
    announcements: int = Field(description="Grows whenever an alarm calls for attention anew.")
    tickets: list[SentAction] = Field(description="Actions that are pending, or were answered in the last few seconds.")
    user: User
    cannot_act: str | None = Field(description="Why no action would be taken, and the remedy.")
    branch: str = Field(description="To which the counts, `first` and `announcements` are narrowed.")
    branch_known: bool = Field(description="Whether the console knows of any asset in that branch.")
    has_branches: bool = Field(description="Whether any asset stands in a branch.")
    elsewhere: dict[Priority, AlarmCount] = Field(description="The alarms outside the branch.")


@router.get("/live")
async def live(console: InjectedState, user: CurrentUser, after: str | None = None, branch: Branch = "") -> LiveStatus:
    """ConsoleHealth, alarm counts and pending actions. With `after`, waits up to a second for a newer `version`."""
    if after:
        await _wait_for_change(console, after)
    # These are read before the alarms, so that a change in between makes the page ask again and is not missed.
    version = console.version
    announcements = console.history.announcements[branch]
    standing = _standing(console.plant.alarms(branch))
    waiting = [alarm for alarm in standing if alarm.state != "acknowledged"]
    return LiveStatus(
        version=version,
        time_ms=now_ms(),
        health=console.heartbeats.health(),
        priorities=_by_priority(standing),
        unacknowledged=len(waiting),
        first=waiting[0] if waiting else None,
        announcements=announcements,
        tickets=console.commands.shown_actions(),
        user=user,
        cannot_act=console.cannot_act,
        branch=branch,
        branch_known=not branch or console.plant.has_branch(branch),
        has_branches=console.plant.has_branches,
        elsewhere=_by_priority(_standing(console.plant.alarms_outside(branch))),
    )


def _standing(alarms: Iterable[ShownAlarm]) -> list[ShownAlarm]:
    return [alarm for alarm in alarms if alarm.state in CALLS_FOR_ATTENTION and not alarm.exemption]


def _by_priority(standing: Iterable[ShownAlarm]) -> dict[Priority, AlarmCount]:
    priorities = {priority: AlarmCount() for priority in get_args(Priority)}
    for alarm in standing:
        priorities[alarm.priority].standing += 1
        priorities[alarm.priority].unacknowledged += alarm.state != "acknowledged"
    return priorities


async def _wait_for_change(console: ConsoleState, known_version: str) -> None:
    """Return once the version differs, or after `LONGEST_WAIT_S`. It always sleeps once, which paces a busy page."""
    for _ in range(round(LONGEST_WAIT_S / CHECK_EVERY_S)):
        await asyncio.sleep(CHECK_EVERY_S)
        if console.version != known_version:
            return
