"""The text of a CSV file, and the file of operators' verdicts as labels for a backtest."""

import csv
import io
from collections.abc import Iterable, Sequence

from stream_ad.alarms.records import Transition
from stream_ad.console.history.faults import faults_in
from stream_ad.console.history.filters import JournalFilter
from stream_ad.spreadsheet import as_cell
from stream_ad.wording import instant


def labels_csv(journal: Iterable[Transition], wanted: JournalFilter, now_ms: int) -> str:
    """A labelled range for each fault that has a verdict and of which any transition is `wanted`."""
    rows = []
    for fault in faults_in(journal):
        if fault.verdict and any(map(wanted.matches, fault.transitions)):
            end_ms = max(fault.began_ms, fault.alarm.cleared_ms or now_ms)
            label = "1" if fault.verdict == "fault" else "0"
            rows.append((as_cell(fault.alarm.asset), instant(fault.began_ms), instant(end_ms), label))
    return csv_text(("asset", "start", "end", "label"), sorted(rows))


def csv_text(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """The text of a CSV file. It starts with a byte-order mark, which tells Excel that it is UTF-8."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(header)
    writer.writerows(rows)
    return "\ufeff" + text.getvalue()
