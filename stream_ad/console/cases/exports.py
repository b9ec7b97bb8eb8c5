"""CSV files of cases, and the columns that cases add to the files of alarms and of the history."""

from collections.abc import Iterable, Iterator

from stream_ad.alarm_tables import JOURNAL_COLUMNS, list_cell
from stream_ad.cases.journal import CaseEntry
from stream_ad.cases.records import Case, CaseAlarm
from stream_ad.spreadsheet import as_cell
from stream_ad.wording import instant

CASE_COLUMNS = ("case", "case_title", "case_state", "owner", "work_order", "finding")
CASE_LIST_COLUMNS = (*CASE_COLUMNS, "opened", "opened_by", "changed", "closed", "assets", "alarm_ids")


def case_cells(case: Case | None) -> list[str]:
    """The cells under `CASE_COLUMNS`."""
    if case is None:
        return [""] * len(CASE_COLUMNS)
    return [as_cell(text) for text in (case.id, case.title, case.state, case.owner, case.work_order, case.finding)]


def case_list_row(case: Case) -> list[str]:
    """The cells under `CASE_LIST_COLUMNS`."""
    return [
        *case_cells(case),
        instant(case.opened_ms),
        as_cell(case.opened_by),
        instant(case.changed_ms),
        "" if case.closed_ms is None else instant(case.closed_ms),
        list_cell([alarm.asset for alarm in case.alarms]),
        list_cell([alarm.alarm_id for alarm in case.alarms]),
    ]


def case_entry_rows(entry: CaseEntry, alarms: Iterable[CaseAlarm]) -> Iterator[list[str]]:
    """A change of a case under `JOURNAL_COLUMNS` and `CASE_COLUMNS`, in a row for each asset of these alarms."""
    change = entry.change
    cells = {
        "time": instant(change.time_ms),
        "event": "case_opened" if change.opens else "case_changed",
        "announced": "0",
        "user": as_cell(change.user),
        "reason": as_cell(change.comment),
        "note": as_cell(_what_changed(entry)),
    }
    for asset in dict.fromkeys(alarm.asset for alarm in alarms):
        of_asset = cells | {"asset": as_cell(asset)}
        yield [of_asset.get(column, "") for column in JOURNAL_COLUMNS] + case_cells(entry.case)


def _what_changed(entry: CaseEntry) -> str:
    """Such as "set owner, state; added anomaly-1772352000000-7 of pump-1"."""
    change = entry.change
    parts = [f"set {', '.join(change.new_values)}"] if change.new_values else []
    for verb, alarms in (("added", change.added), ("removed", entry.removed)):
        if alarms:
            parts.append(f"{verb} " + ", ".join(f"{alarm.alarm_id} of {alarm.asset}" for alarm in alarms))
    return "; ".join(parts)
