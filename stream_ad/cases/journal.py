"""Works a case out from its changes.

They are taken in the order of their times, whatever order they were read in and however often. So every console
comes to the same case, and the changes can be copied to another log.
"""

from collections.abc import Iterable
from typing import NamedTuple

from stream_ad.cases.records import Case, CaseAlarm, CaseChange


class CaseEntry(NamedTuple):
    """One entry in a case's journal: what was done, and the case as it stands afterwards."""

    change: CaseChange
    case: Case
    removed: tuple[CaseAlarm, ...]  # the alarms that the change took out

    @property
    def alarms(self) -> tuple[CaseAlarm, ...]:
        """The alarms that the entry concerns."""
        return self.case.alarms + self.removed


def case_journal(changes: Iterable[CaseChange]) -> list[CaseEntry]:
    """The entries of one case, oldest first. There are none while the change that opens it is unknown."""
    in_order = sorted(changes, key=lambda change: (not change.opens, change.time_ms, change.id))
    if not in_order or not in_order[0].opens:
        return []
    first = in_order[0]
    case = Case(id=first.case_id, opened_ms=first.time_ms, opened_by=first.user, changed_ms=first.time_ms)
    entries = []
    for change in in_order:
        before, case = case, case.after(change)
        removed = tuple(alarm for alarm in before.alarms if alarm not in case.alarms) if change.removed else ()
        entries.append(CaseEntry(change, case, removed))
    return entries
