"""Joins the cases to the history. They stay apart from the alarms' journal, from which calls and load are counted."""

from collections.abc import Iterable
from itertools import islice

from stream_ad.alarm_tables import JOURNAL_COLUMNS, journal_row
from stream_ad.alarms.entries import concerns_an_alarm
from stream_ad.alarms.records import Transition, fault_id, on_an_earlier_fault
from stream_ad.cases.book import CaseBook
from stream_ad.cases.records import Case
from stream_ad.console.cases.exports import CASE_COLUMNS, case_cells, case_entry_rows
from stream_ad.console.cases.filters import matching_alarms, matching_entries
from stream_ad.console.cases.log import CaseLog
from stream_ad.console.cases.views import ShownCaseEntry
from stream_ad.console.exports import csv_text
from stream_ad.console.history.filters import JournalFilter
from stream_ad.console.history.journal import MOST_READ, HistoryPage
from stream_ad.errors import StreamAdError
from stream_ad.plant_tree import PlantTree


def with_cases(page: HistoryPage, wanted: JournalFilter, count: int, cases: CaseLog, tree: PlantTree) -> HistoryPage:
    """A page of `count` events at most, with the changes of cases that lie among them, and each fault's case."""
    if len(page.entries) == count:
        wanted = wanted.model_copy(update={"start_ms": page.entries[-1].time_ms})
    case_entries = islice(matching_entries(cases.book, wanted, tree), count)
    entries = []
    for entry in page.entries:
        case = _case_of_entry(entry, cases.book)
        entries.append(entry.model_copy(update={"case": case.brief}) if case else entry)
    return HistoryPage(
        entries=entries, case_entries=list(map(ShownCaseEntry.of, case_entries)), gap=page.gap or cases.gap
    )


def history_csv(journal: Iterable[Transition], wanted: JournalFilter, book: CaseBook, tree: PlantTree) -> str:
    """The journal and the changes of cases as one file, newest first."""
    rows = [(entry.time_ms, journal_row(entry) + case_cells(_case_of_entry(entry, book))) for entry in journal]
    most_rows = len(rows) + MOST_READ
    for entry in matching_entries(book, wanted, tree):
        rows += [(entry.change.time_ms, row) for row in case_entry_rows(entry, matching_alarms(entry, wanted, tree))]
        if len(rows) > most_rows:
            raise StreamAdError(f"The cases would fill more than {MOST_READ:,} rows. Choose a shorter period.")
    rows.sort(key=lambda timed: timed[0], reverse=True)
    return csv_text((*JOURNAL_COLUMNS, *CASE_COLUMNS), (row for _, row in rows))


def _case_of_entry(entry: Transition, book: CaseBook) -> Case | None:
    """The case that has the entry's fault now."""
    if not concerns_an_alarm(entry):
        return None
    if on_an_earlier_fault(entry):
        return book.case_of(entry.alarm.asset, fault_id(entry))
    return book.case_of_alarm(entry.alarm)
