"""The monthly report."""

from typing import Annotated

from fastapi import APIRouter, HTTPException, Query
from fastapi.responses import HTMLResponse
from pydantic import BaseModel, Field

from stream_ad.clock import now_ms
from stream_ad.console.api.dependencies import Branch, InjectedState
from stream_ad.console.report.figures import gather_report
from stream_ad.console.report.month import Month, plant_zone
from stream_ad.console.report.page import render
from stream_ad.errors import StreamAdError
from stream_ad.settings.plant_days import ZoneName

router = APIRouter()


class ReportQuery(BaseModel):
    """Which month to report on, and for which part of the plant."""

    month: str | None = Field(None, description="Such as `2026-11`; the last whole month if unset.")
    timezone: ZoneName | None = Field(None, description="Such as `Europe/Berlin`; the plant's if unset.")
    branch: Branch = ""


@router.get("/report.html", response_class=HTMLResponse)
def monthly_report(console: InjectedState, query: Annotated[ReportQuery, Query()]) -> HTMLResponse:
    """One printable file on a month. What could not be read is named at its top, and is not shown as zero."""
    made_ms = now_ms()
    settings = console.settings
    try:
        month = Month.parse(query.month, query.timezone or plant_zone(settings), made_ms)
    except StreamAdError as error:
        raise HTTPException(422, str(error)) from error
    report = gather_report(
        month,
        query.branch,
        made_ms,
        store=console.store,
        read_cases=console.cases.whole,
        tree=console.tree,
        settings=settings,
    )
    return HTMLResponse(render(report))
