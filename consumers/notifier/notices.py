"""Notices: what the notifier tells the outside about alarms."""

import hashlib
import json
from typing import Literal, Self

from stream_ad.alarms.commands import Command
from stream_ad.alarms.records import Alarm, Event, FrozenModel, Transition


class Notice(FrozenModel):
    """A change of one alarm, or of an outage. Its JSON is the body of a request in the plain format."""

    version: Literal[1] = 1
    id: str  # the same whenever this notice is sent again
    time_ms: int
    event: Event
    announced: bool  # it calls for an operator's attention anew
    alarm: Alarm
    assets: tuple[str, ...]  # those that the alarm stands for: several in an outage
    command: Command | None = None
    note: str = ""

    @classmethod
    def of(cls, transition: Transition) -> Self:
        return cls(
            id=stable_id(transition.alarm.asset, transition.sequence, transition.time_ms),
            time_ms=transition.time_ms,
            event=transition.event,
            announced=transition.announced,
            alarm=transition.alarm,
            assets=(transition.alarm.asset,),
            command=transition.command,
            note=transition.note,
        )


def stable_id(*parts: str | int | None) -> str:
    """An id that depends on these parts alone, so that every notifier gives a notice the same one."""
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]
