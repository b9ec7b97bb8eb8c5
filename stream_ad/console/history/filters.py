"""Which transitions of the journal a page or an export asks for."""

from typing import Literal

from pydantic import BaseModel, Field

from stream_ad.alarms.commands import Action, Kind
from stream_ad.alarms.records import Event, Priority, Transition, fault_id, on_an_earlier_fault
from stream_ad.storage.store import LATEST_MS


class JournalFilter(BaseModel):
    """An entry of the journal must match every field that is set. Times are milliseconds since 1970."""

    start_ms: int = Field(0, ge=0, le=LATEST_MS)
    end_ms: int = Field(LATEST_MS, ge=0, le=LATEST_MS)
    asset: str | None = Field(None, description="An exact name.")
    search: str = Field("", description="Part of an asset's name, an alarm's sentence, a user or a reason.")
    kind: Kind | None = None
    priority: Priority | None = None
    entries: Literal["announcements", "actions", "comments"] | None = None
    event: Event | Action | Literal["escalated"] | None = Field(
        None, description="An event, an action that was applied, or `escalated` for any rise in priority."
    )
    alarm_id: str | None = Field(None, description="One fault.")

    def matches(self, transition: Transition) -> bool:
        alarm = transition.alarm
        # A verdict on an earlier fault carries the present alarm, whose priority and sentence are not that fault's.
        is_of_its_alarm = not on_an_earlier_fault(transition)
        priority = alarm.priority if is_of_its_alarm else None
        message = alarm.explanation.message if is_of_its_alarm else ""
        return (
            self.start_ms <= transition.time_ms <= self.end_ms
            and self.asset in (None, alarm.asset)
            and self.kind in (None, alarm.kind)
            and self.priority in (None, priority)
            and self.alarm_id in (None, fault_id(transition))
            and self._matches_entries(transition)
            and self._matches_event(transition)
            and self._matches_search(transition, message)
        )

    def _matches_entries(self, transition: Transition) -> bool:
        command = transition.command
        if self.entries == "announcements":
            return transition.announced
        if self.entries == "actions":
            return command is not None
        if self.entries == "comments":
            return command is not None and command.action == "comment"
        return True

    def _matches_event(self, transition: Transition) -> bool:
        if self.event in (None, transition.event):
            return True
        if self.event == "escalated":
            return transition.escalated
        command = transition.command
        return command is not None and transition.event == "applied" and self.event == command.action

    def _matches_search(self, transition: Transition, message: str) -> bool:
        texts = [transition.alarm.asset, message]
        if transition.command:
            texts += [transition.command.user, transition.command.reason]
        return self.search.strip().casefold() in "\n".join(texts).casefold()
