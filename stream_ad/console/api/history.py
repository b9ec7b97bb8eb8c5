"""The history of alarms and actions, its exports, and the alarm load."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import Field

from stream_ad.alarms.records import Transition, on_an_earlier_fault
from stream_ad.clock import now_ms
from stream_ad.console.api.csv_response import CsvResponse
from stream_ad.console.api.dependencies import Branch, InjectedState
from stream_ad.console.cases.history import history_csv, with_cases
from stream_ad.console.exports import labels_csv
from stream_ad.console.history.filters import JournalFilter
from stream_ad.console.history.journal import AlarmHistory, HistoryPage
from stream_ad.console.history.load import HOUR_MS, AlarmLoad, measure_load
from stream_ad.errors import StreamAdError
from stream_ad.storage.store import StoreUnavailable

router = APIRouter()


class HistoryQuery(JournalFilter):
    """A filter, and how many of the newest events to give."""

    limit: int = Field(100, ge=1, le=1000)


@router.get("/history")
def history(console: InjectedState, query: Annotated[HistoryQuery, Query()]) -> HistoryPage:
    """The journal of alarms, actions, comments and cases, newest first."""
    page = console.history.newest(query, query.limit)
    return with_cases(page, query, query.limit, console.cases, console.tree)


@router.get("/history.csv", response_class=CsvResponse)
def history_file(console: InjectedState, wanted: Annotated[JournalFilter, Query()]) -> CsvResponse:
    """The journal as a file, with a row for each asset of an outage. Answers 503 rather than leave entries out."""
    journal = _read_all(console.history, wanted)
    return CsvResponse(history_csv(journal, wanted, console.cases.whole_or_empty(), console.tree), "history")


@router.get("/labels.csv", response_class=CsvResponse)
def labels_file(console: InjectedState, wanted: Annotated[JournalFilter, Query()]) -> CsvResponse:
    """Confirmed faults (label 1) and false alarms (0) as `asset,start,end,label`, for `stream-ad backtest`.

    A fault is given whole if the history has any entry of it under these filters.
    """
    anomalies = JournalFilter(start_ms=wanted.start_ms, asset=wanted.asset, branch=wanted.branch, kind="anomaly")
    journal = _read_all(console.history, anomalies)
    if wanted.start_ms:  # a fault that was judged in the period may lie before it
        for asset in {transition.alarm.asset for transition in journal if on_an_earlier_fault(transition)}:
            before = JournalFilter(end_ms=wanted.start_ms - 1, asset=asset, kind="anomaly")
            journal += _read_all(console.history, before)
    return CsvResponse(labels_csv(journal, wanted, now_ms()), "labels")


@router.get("/load")
def load(console: InjectedState, hours: Annotated[int, Query(ge=1, le=90 * 24)] = 24, branch: Branch = "") -> AlarmLoad:
    """The rate of alarms, floods, chattering, stale alarms and the worst assets, over the last `hours`."""
    end_ms = now_ms()
    start_ms = end_ms - hours * HOUR_MS
    journal, gap = console.history.read(JournalFilter(start_ms=start_ms, end_ms=end_ms, branch=branch))
    try:
        first_score_ms = console.store.first_score_ms(start_ms, end_ms)
    except StoreUnavailable:  # `gap` says so
        first_score_ms = None
    first_transition_ms = journal[-1].time_ms if journal else end_ms
    watched_since_ms = min(first_score_ms or end_ms, first_transition_ms)
    return measure_load(
        journal, console.plant.alarms(branch), start_ms, end_ms, watched_since_ms=watched_since_ms, gap=gap
    )


def _read_all(history: AlarmHistory, wanted: JournalFilter) -> list[Transition]:
    """Every transition that matches. This raises if some may be missing, since a file could not show that."""
    transitions, gap = history.read(wanted)
    if gap:
        raise StreamAdError(gap)
    return transitions
