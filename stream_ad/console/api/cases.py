"""Cases: listing, exporting, opening and changing them."""

import threading
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query
from pydantic import BaseModel, Field

from stream_ad.alarms.outages import Outage
from stream_ad.alarms.records import Alarm
from stream_ad.cases.records import Case, CaseAlarm, CaseChange
from stream_ad.clock import now_ms
from stream_ad.console.api.csv_response import CsvResponse
from stream_ad.console.api.dependencies import Branch, InjectedState, Operator
from stream_ad.console.cases.editing import change_for
from stream_ad.console.cases.exports import CASE_LIST_COLUMNS, case_list_row
from stream_ad.console.cases.filters import CaseFilter
from stream_ad.console.cases.pending import SentCaseChange
from stream_ad.console.cases.requests import CaseRefused, CaseRequest, find_alarm
from stream_ad.console.cases.views import HeldAlarm, ListedCase, ShownCaseEntry, held_alarms, standing_alarms
from stream_ad.console.exports import csv_text
from stream_ad.console.state import ConsoleState

router = APIRouter()

ANSWER_WAIT_S = 5
MOST_OWNERS = 200

_NO_SUCH_CASE = "No such case is known."
_sending = threading.Lock()  # so that each change is held against all that this console has sent before it


class CaseQuery(CaseFilter):
    """A filter, and which page of the cases to give."""

    offset: int = Field(0, ge=0)
    limit: int = Field(50, ge=1, le=1000)


class CaseList(BaseModel):
    """One page of the cases that match a filter, the last changed first."""

    total: int
    cases: list[ListedCase]
    owners: list[str] = Field(description=f"Of any case; the {MOST_OWNERS} who had one last.")
    warning: str | None = Field(description="Set when closed cases are being deleted to make room, or soon will be.")


class AlarmInCase(CaseAlarm):
    """An alarm as it was put in a case, and as it stands."""

    current: Alarm | None = Field(description="Null once it is over and acknowledged.")


class CaseDetails(BaseModel):
    """One case."""

    case: ListedCase
    alarms: list[AlarmInCase]
    entries: list[ShownCaseEntry] = Field(description="Its journal, newest first.")


class CurrentCases(BaseModel):
    """What every page shows of cases."""

    held: list[HeldAlarm] = Field(description="The current alarms that are in a case.")
    sent: list[SentCaseChange] = Field(description="Changes that wait for a scorer, or have just been refused.")


@router.get("/cases")
def cases(console: InjectedState, query: Annotated[CaseQuery, Query()]) -> CaseList:
    """The cases. They come from the log, so they are there while the store is down."""
    every_case = console.cases.whole().cases()
    found = [case for case in every_case if query.matches(case, console.tree)]
    owners = {case.owner.casefold(): case.owner for case in every_case if case.owner}
    return CaseList(
        total=len(found),
        cases=[ListedCase.of(case) for case in found[query.offset : query.offset + query.limit]],
        owners=sorted(list(owners.values())[:MOST_OWNERS], key=str.casefold),
        warning=console.cases.room_warning(),
    )


@router.get("/cases.csv", response_class=CsvResponse)
def cases_file(console: InjectedState, wanted: Annotated[CaseFilter, Query()]) -> CsvResponse:
    """Every case that matches, as a file."""
    found = [case for case in console.cases.whole().cases() if wanted.matches(case, console.tree)]
    return CsvResponse(csv_text(CASE_LIST_COLUMNS, map(case_list_row, found)), "cases")


@router.get("/cases/current")
def current_cases(console: InjectedState, branch: Branch = "") -> CurrentCases:
    """Who has each current alarm. Outages are named as `/api/alarms` names them for `branch`."""
    sent = console.case_changes.shown()
    return CurrentCases(held=held_alarms(console.cases.book, console.plant, branch), sent=sent)


@router.get("/case")
def case(console: InjectedState, case_id: str) -> CaseDetails:
    """One case, with its alarms and its journal."""
    journal = console.cases.whole().journal(case_id)
    if not journal:
        raise HTTPException(404, _NO_SUCH_CASE)
    latest: Case = journal[-1].case
    return CaseDetails(
        case=ListedCase.of(latest),
        alarms=[AlarmInCase(**vars(alarm), current=_as_it_stands(alarm, console)) for alarm in latest.alarms],
        entries=[ShownCaseEntry.of(entry) for entry in reversed(journal)],
    )


@router.post("/cases", status_code=202)
def change_case(asked: CaseRequest, console: InjectedState, user: Operator) -> SentCaseChange:
    """Opens or changes a case; operators only. While a scorer is live, this waits a few seconds for its answer."""
    if asked.case_id is not None and not console.cases.whole().case(asked.case_id):
        raise HTTPException(404, _NO_SUCH_CASE)
    try:
        change = _send(asked.model_copy(update={"user": user.journal_name(asked.user)}), console)
    except CaseRefused as why:
        raise HTTPException(422, str(why)) from why
    scorers_live = console.heartbeats.health().state == "live"
    return console.case_changes.outcome(change, ANSWER_WAIT_S if scorers_live else 0)


def _send(asked: CaseRequest, console: ConsoleState) -> CaseChange:
    book = console.cases.whole()
    added = [find_alarm(named, console.plant, console.history) for named in asked.add]
    with _sending:
        change = change_for(asked, added, book, console.case_changes.changes(), now_ms())
        surplus = console.cases.to_delete_for(change)
        if surplus is None and (change.opens or change.state != "closed"):
            raise CaseRefused("The log has no room for more. Close some cases first.")
        console.case_changes.submit(change)
        for case_id in surplus or ():  # only now, so that a change that cannot be sent deletes nothing
            console.cases.delete(case_id)
    return change


def _as_it_stands(in_case: CaseAlarm, console: ConsoleState) -> Alarm | None:
    standing = standing_alarms(in_case, console.plant)
    if not in_case.members:
        return standing[0] if standing else None
    in_service = tuple(alarm for alarm in standing if alarm.state != "out_of_service")
    return Outage(in_service).alarm if in_service else None
