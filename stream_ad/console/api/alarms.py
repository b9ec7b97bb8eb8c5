"""The current alarms."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from stream_ad.alarm_tables import ALARM_COLUMNS, alarm_row
from stream_ad.alarms.commands import Kind
from stream_ad.alarms.records import Priority, State
from stream_ad.console.api.csv_response import CsvResponse
from stream_ad.console.api.dependencies import Branch, InjectedState
from stream_ad.console.cases.exports import CASE_COLUMNS, case_cells
from stream_ad.console.cases.views import case_of_shown
from stream_ad.console.exports import csv_text
from stream_ad.console.history.filters import searched_words
from stream_ad.console.live.alarm_list import ShownAlarm

router = APIRouter()


class AlarmFilter(BaseModel):
    """An alarm must match every field that is set."""

    search: str = Field("", description="Part of the asset's name or of the alarm's sentence or first sensor.")
    state: State | None = None
    priority: Priority | None = None
    kind: Kind | None = None
    branch: Branch = ""


@router.get("/alarms")
def alarms(console: InjectedState, wanted: Annotated[AlarmFilter, Query()]) -> list[ShownAlarm]:
    """Every alarm whose state is not `normal`, most urgent first. `/api/live` says whether the list is up to date."""
    search = wanted.search.strip().casefold()
    return [
        alarm
        for alarm in console.plant.alarms(wanted.branch)
        if wanted.state in (None, alarm.state)
        and wanted.priority in (None, alarm.priority)
        and wanted.kind in (None, alarm.kind)
        and search in f"{alarm.asset}\n{searched_words(alarm)}".casefold()
    ]


@router.get("/alarms.csv", response_class=CsvResponse)
def alarms_file(console: InjectedState, wanted: Annotated[AlarmFilter, Query()]) -> CsvResponse:
    """The list of `/api/alarms` as a file, with each alarm's case."""
    book = console.cases.book
    rows = [alarm_row(each) + case_cells(case_of_shown(each, book, console.plant)) for each in alarms(console, wanted)]
    return CsvResponse(csv_text((*ALARM_COLUMNS, *CASE_COLUMNS), rows), "alarms")
