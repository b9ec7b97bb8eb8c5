"""The current alarms, acting on them, their history and their load."""

from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Response
from pydantic import BaseModel, Field, ValidationError

from stream_ad.alarms.commands import Kind
from stream_ad.alarms.records import Priority, State, on_an_earlier_fault
from stream_ad.console.api.given import Asker, TheRoom
from stream_ad.console.board import ShownAlarm
from stream_ad.console.desk import Order, Ticket
from stream_ad.console.exports import alarms_csv, journal_csv, labels_csv
from stream_ad.console.feed import now_ms
from stream_ad.console.journal import Entry, Excerpt, Selection
from stream_ad.console.load import HOUR_MS, Load, measure
from stream_ad.errors import StreamAdError
from stream_ad.settings import describe
from stream_ad.storage.store import StoreUnavailable

router = APIRouter()


class Csv(Response):
    media_type = "text/csv"

    def __init__(self, content: str, name: str, status_code: int = 200) -> None:
        super().__init__(content, status_code, {"Content-Disposition": f'attachment; filename="{name}.csv"'})


class AlarmFilter(BaseModel):
    search: str = Field("", description="Part of the asset's name or of the alarm's sentence.")
    state: State | None = None
    priority: Priority | None = None
    kind: Kind | None = None


class HistoryPage(Selection):
    limit: int = Field(100, ge=1, le=1000)


class History(BaseModel):
    entries: list[Entry]
    gap: str | None = Field(description="Why entries may be missing.")


class LoadReport(Load):
    gap: str | None = Field(description="Why alarms may be missing.")


@router.get("/alarms")
def alarms(room: TheRoom, wanted: Annotated[AlarmFilter, Query()]) -> list[ShownAlarm]:
    """Every alarm whose state is not `normal`, most urgent first. `/api/live` says whether the list is up to date."""
    search = wanted.search.strip().casefold()
    return [
        alarm
        for alarm in room.board.alarms()
        if wanted.state in (None, alarm.state)
        and wanted.priority in (None, alarm.priority)
        and wanted.kind in (None, alarm.kind)
        and search in f"{alarm.asset}\n{alarm.explanation.message}".casefold()
    ]


@router.get("/alarms.csv", response_class=Csv)
def alarms_file(room: TheRoom, wanted: Annotated[AlarmFilter, Query()]) -> Csv:
    """The same list as a file."""
    return Csv(alarms_csv(alarms(room, wanted)), "alarms")


@router.post("/actions", status_code=202)
def act(order: Order, room: TheRoom, user: Asker) -> Ticket:
    """Appends an action to the log; operators only. Its ticket is in `/api/live` until a scorer has answered."""
    if user.role != "operator":
        raise HTTPException(403, "Only operators can act on alarms.")
    outage = room.board.outage(order.alarm_id)
    if not outage and not room.board.asset(order.asset):
        raise HTTPException(404, "No such asset or outage is known.")
    name = order.user.strip() if user.through == "loopback" else ""
    try:
        signed = order.model_copy(update={"user": name or user.name, "reason": order.reason.strip()})
        return room.desk.submit(signed, outage)
    except ValueError as error:
        raise HTTPException(422, describe(error) if isinstance(error, ValidationError) else str(error)) from error


@router.get("/history")
def history(room: TheRoom, page: Annotated[HistoryPage, Query()]) -> History:
    """The journal of alarms, actions and comments, newest first."""
    entries, gap = room.journal.newest(page, page.limit)
    return History(entries=entries, gap=gap)


@router.get("/history.csv", response_class=Csv)
def history_file(room: TheRoom, selection: Annotated[Selection, Query()]) -> Csv:
    """The journal as a file, with a row for each asset of an outage. Answers 503 rather than leave entries out."""
    return Csv(journal_csv(_whole(room.journal.read(selection)).transitions), "history")


@router.get("/labels.csv", response_class=Csv)
def labels_file(room: TheRoom, selection: Annotated[Selection, Query()]) -> Csv:
    """Confirmed faults (label 1) and false alarms (0) as `asset,start,end,label`, for `stream-ad backtest`.

    A fault is given whole if the history has any entry of it under these filters.
    """
    anomalies = Selection(start_ms=selection.start_ms, asset=selection.asset, kind="anomaly")
    journal = _whole(room.journal.read(anomalies)).transitions
    if selection.start_ms:  # a fault that was judged in the period may lie before it
        for asset in {entry.alarm.asset for entry in journal if on_an_earlier_fault(entry)}:
            before = Selection(end_ms=selection.start_ms - 1, asset=asset, kind="anomaly")
            journal += _whole(room.journal.read(before)).transitions
    return Csv(labels_csv(journal, selection, now_ms()), "labels")


@router.get("/load")
def load(room: TheRoom, hours: Annotated[int, Query(ge=1, le=90 * 24)] = 24) -> LoadReport:
    """The rate of alarms, floods, chattering, stale alarms and the worst assets, over the last `hours`."""
    end_ms = now_ms()
    start_ms = end_ms - hours * HOUR_MS
    journal, gap = room.journal.read(Selection(start_ms=start_ms, end_ms=end_ms))
    try:
        first_score_ms = room.store.first_score_ms(start_ms, end_ms)
    except StoreUnavailable:  # `gap` says so
        first_score_ms = None
    since_ms = min(first_score_ms or end_ms, journal[-1].time_ms if journal else end_ms)
    return LoadReport(**vars(measure(journal, room.board.alarms(), start_ms, end_ms, since_ms)), gap=gap)


def _whole(excerpt: Excerpt) -> Excerpt:
    if excerpt.gap:
        raise StreamAdError(excerpt.gap)
    return excerpt
