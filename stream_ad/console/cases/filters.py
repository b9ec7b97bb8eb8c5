"""Which cases, and which entries of their journals, a page or an export asks for."""

from collections.abc import Iterable, Iterator
from typing import Literal

from pydantic import BaseModel, Field

from stream_ad.cases.book import CaseBook
from stream_ad.cases.journal import CaseEntry
from stream_ad.cases.records import Case, CaseAlarm, CaseState, assets_of
from stream_ad.console.branch_parameter import Branch
from stream_ad.console.history.filters import JournalFilter
from stream_ad.plant_tree import PlantTree


class CaseFilter(BaseModel):
    """A case must match every field that is set."""

    state: CaseState | Literal["not_closed"] | None = None
    owner: str | None = Field(None, description="A whole name, in any letter case.")
    unowned: bool = Field(False, description="Only the cases that have no owner.")
    asset: str | None = Field(None, description="The exact name of one of its assets.")
    branch: Branch = ""
    search: str = Field("", description="Part of its id, title, owner, work order or finding, or of an alarm.")

    def matches(self, case: Case, tree: PlantTree) -> bool:
        return (
            (self.state in (None, case.state) or (self.state == "not_closed" and case.is_open))
            and (self.owner is None or self.owner.strip().casefold() == case.owner.casefold())
            and not (self.unowned and case.owner)
            and (self.asset is None or self.asset in case.assets)
            and is_in_branch(case, self.branch, tree)
            and _is_found(self.search, _words_of_case(case))
        )


def is_in_branch(case: Case, branch: str, tree: PlantTree) -> bool:
    """A case is in every branch that has one of its assets."""
    return not branch or any(tree.holds(branch, asset) for asset in case.assets)


def matching_entries(book: CaseBook, wanted: JournalFilter, tree: PlantTree) -> Iterator[CaseEntry]:
    """The changes of cases that belong in a view of the history, newest first."""
    if wanted.entries not in (None, "cases", "comments") or wanted.event not in (None, "comment"):
        return
    only_comments = wanted.entries == "comments" or wanted.event == "comment"
    for entry in book.entries():
        if entry.change.time_ms < wanted.start_ms:
            return
        if entry.change.time_ms > wanted.end_ms or (only_comments and not entry.change.comment):
            continue
        if any(matching_alarms(entry, wanted, tree)) and _is_found(wanted.search, _words_of_entry(entry)):
            yield entry


def matching_alarms(entry: CaseEntry, wanted: JournalFilter, tree: PlantTree) -> Iterator[CaseAlarm]:
    """Those of an entry's alarms that match the filter's asset, branch, kind, priority and fault."""

    def is_wanted(asset: str, alarm_id: str) -> bool:
        return (
            wanted.asset in (None, asset) and wanted.alarm_id in (None, alarm_id) and tree.holds(wanted.branch, asset)
        )

    for alarm in entry.alarms:
        is_of_the_sort = wanted.kind in (None, alarm.kind) and wanted.priority in (None, alarm.priority)
        if is_of_the_sort and any(is_wanted(*fault) for fault in alarm.faults):
            yield alarm


def _words_of_case(case: Case) -> Iterator[str]:
    yield from (case.id, case.title, case.owner, case.work_order, case.finding)
    yield from case.assets
    yield from (alarm.message for alarm in case.alarms)


def _words_of_entry(entry: CaseEntry) -> Iterator[str]:
    change = entry.change
    yield from (entry.case.id, entry.case.title, change.user, change.comment)
    yield from change.new_values.values()
    yield from assets_of(entry.alarms)


def _is_found(search: str, texts: Iterable[str]) -> bool:
    sought = search.strip().casefold()
    return not sought or any(sought in text.casefold() for text in texts)
