"""The alarms of a shift, as its page lists them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Self, get_args

from pydantic import BaseModel, Field

from stream_ad.alarms.entries import concerns_an_alarm
from stream_ad.alarms.outages import gather
from stream_ad.alarms.records import Alarm, Priority, Transition
from stream_ad.cases.book import CaseBook
from stream_ad.cases.records import AlarmKey, Case, CaseBrief
from stream_ad.console.cases.views import case_of_shown
from stream_ad.console.live.alarm_list import ShownAlarm
from stream_ad.console.live.plant import PlantView

MOST_LISTED = 100  # alarms or cases, in each of a shift's lists


class ShiftAlarm(Alarm):
    """An alarm or an outage, as it stood when the shift ended, or as it stands if the shift goes on."""

    members: int = Field(0, description="An outage's number of assets; 0 for an alarm of one asset.")
    case: CaseBrief | None = Field(description="The case that has it now.")

    @classmethod
    def of(cls, alarm: Alarm, members: int, case: Case | None) -> Self:
        return cls(**vars(alarm) | {"members": members, "case": case.brief if case else None})


class ShiftAlarms(BaseModel):
    """One of a shift's lists."""

    total: int
    alarms: list[ShiftAlarm] = Field(description=f"The {MOST_LISTED} most urgent.")


def raised_alarms(journal: Iterable[Transition], book: CaseBook) -> ShiftAlarms:
    """The faults that called in a shift's journal, each once: the highest priority first, and then the newest."""
    entries_by_fault: defaultdict[AlarmKey, list[Transition]] = defaultdict(list)
    for entry in filter(concerns_an_alarm, journal):
        entries_by_fault[entry.alarm.asset, entry.alarm.id].append(entry)
    called = [
        max(entries, key=lambda entry: entry.sequence).alarm
        for entries in entries_by_fault.values()
        if any(entry.announced for entry in entries)
    ]
    outages, alone = gather(called)
    found = [(outage.alarm, outage.members) for outage in outages] + [(alarm, ()) for alarm in alone]
    found.sort(key=lambda pair: (get_args(Priority).index(pair[0].priority), pair[0].raised_ms or 0), reverse=True)
    listed = [
        ShiftAlarm.of(alarm, len(members), book.case_of_any(members or (alarm,)))
        for alarm, members in found[:MOST_LISTED]
    ]
    return ShiftAlarms(total=len(found), alarms=listed)


def listed_alarms(alarms: Sequence[ShownAlarm], book: CaseBook, plant: PlantView) -> ShiftAlarms:
    """The first of these current alarms of a plant."""
    listed = [ShiftAlarm.of(alarm, alarm.members, case_of_shown(alarm, book, plant)) for alarm in alarms[:MOST_LISTED]]
    return ShiftAlarms(total=len(alarms), alarms=listed)
