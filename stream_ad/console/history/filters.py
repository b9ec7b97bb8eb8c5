"""Which transitions of the journal a page or an export asks for."""

from typing import Literal

from pydantic import BaseModel, Field

from stream_ad.alarms.commands import Kind
from stream_ad.alarms.entries import concerns_an_alarm, is_commissioning
from stream_ad.alarms.records import Alarm, Event, Priority, Transition, fault_id, on_an_earlier_fault
from stream_ad.console.branch_parameter import Branch
from stream_ad.console.operators_actions import OperatorsAction
from stream_ad.storage.store import LATEST_MS


def searched_words(alarm: Alarm) -> str:
    """An alarm's sentence, and its first sensor by both name and description, of which a sentence may use only one."""
    explanation = alarm.explanation
    names = [text for first in explanation.sensors[:1] for text in (first.sensor, first.description)]
    return "\n".join([explanation.message, *names])


class JournalFilter(BaseModel):
    """An entry of the journal must match every field that is set. Times are milliseconds since 1970."""

    start_ms: int = Field(0, ge=0, le=LATEST_MS)
    end_ms: int = Field(LATEST_MS, ge=0, le=LATEST_MS)
    asset: str | None = Field(None, description="An exact name.")
    branch: Branch = ""
    search: str = Field(
        "", description="Part of an asset's name, an alarm's sentence or first sensor, a user, a reason or a note."
    )
    kind: Kind | None = None
    priority: Priority | None = None
    entries: Literal["announcements", "actions", "comments", "commissioning", "cases"] | None = Field(
        None, description="`actions` are operators'. `commissioning` is engineers' commands, and notes on a model."
    )
    event: Event | OperatorsAction | Literal["escalated"] | None = Field(
        None, description="An event, an action that was applied, or `escalated` for any rise in priority."
    )
    alarm_id: str | None = Field(None, description="One fault.")

    def matches(self, transition: Transition) -> bool:
        """Whether it matches all but `branch`, which whoever reads the journal applies, knowing the plant's tree."""
        alarm = transition.alarm
        concerns_alarm = concerns_an_alarm(transition)
        kind = alarm.kind if concerns_alarm else None
        fault = fault_id(transition) if concerns_alarm else None
        # A verdict on an earlier fault carries the present alarm, whose priority and sentence are not that fault's.
        is_of_its_alarm = concerns_alarm and not on_an_earlier_fault(transition)
        priority = alarm.priority if is_of_its_alarm else None
        alarm_words = searched_words(alarm) if is_of_its_alarm else ""
        return (
            self.start_ms <= transition.time_ms <= self.end_ms
            and self.asset in (None, alarm.asset)
            and self.kind in (None, kind)
            and self.priority in (None, priority)
            and self.alarm_id in (None, fault)
            and self._matches_entries(transition)
            and self._matches_event(transition)
            and self._matches_search(transition, alarm_words)
        )

    def _matches_entries(self, transition: Transition) -> bool:
        command = transition.command
        if self.entries == "announcements":
            return transition.announced
        if self.entries == "actions":
            return command is not None and not is_commissioning(transition.event, command)
        if self.entries == "commissioning":
            return is_commissioning(transition.event, command)
        if self.entries == "comments":
            return command is not None and command.action == "comment"
        return self.entries != "cases"

    def _matches_event(self, transition: Transition) -> bool:
        if self.event in (None, transition.event):
            return True
        if self.event == "escalated":
            return transition.escalated
        command = transition.command
        return command is not None and transition.event == "applied" and self.event == command.action

    def _matches_search(self, transition: Transition, alarm_words: str) -> bool:
        texts = [transition.alarm.asset, alarm_words, transition.note]
        if transition.command:
            texts += [transition.command.user, transition.command.reason]
        return self.search.strip().casefold() in "\n".join(texts).casefold()
