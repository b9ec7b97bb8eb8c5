"""CSV files of alarms, of the journal, and of operators' verdicts as labels for a backtest."""

import csv
import io
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from stream_ad.alarm_tables import ALARM_COLUMNS, JOURNAL_COLUMNS, alarm_row, journal_row
from stream_ad.alarms.commands import VERDICTS, Verdict
from stream_ad.alarms.records import Alarm, Transition, fault_id, on_an_earlier_fault
from stream_ad.console.journal import Selection
from stream_ad.spreadsheet import as_cell
from stream_ad.wording import instant


def alarms_csv(alarms: Iterable[Alarm]) -> str:
    return _table(ALARM_COLUMNS, map(alarm_row, alarms))


def journal_csv(journal: Iterable[Transition]) -> str:
    return _table(JOURNAL_COLUMNS, map(journal_row, journal))


def labels_csv(journal: Iterable[Transition], selection: Selection, now_ms: int) -> str:
    """A range for each anomaly that has a verdict, and an entry that `selection` admits."""
    rows = []
    for fault in _faults(journal):
        if fault.verdict and any(map(selection.admits, fault.entries)):
            end_ms = max(fault.began_ms, fault.alarm.cleared_ms or now_ms)
            label = "1" if fault.verdict == "fault" else "0"
            rows.append((as_cell(fault.alarm.asset), instant(fault.began_ms), instant(end_ms), label))
    return _table(("asset", "start", "end", "label"), sorted(rows))


@dataclass
class _Fault:
    began_ms: int
    alarm: Alarm  # as it last stood
    verdict: Verdict | None = None
    entries: list[Transition] = field(default_factory=list)


def _faults(journal: Iterable[Transition]) -> list[_Fault]:
    """The anomalies of a journal. The first release gave many faults one id, so a fault is known by its start too."""
    faults: list[_Fault] = []
    latest: dict[tuple[str, str], _Fault] = {}  # by asset and id
    for entry in sorted(journal, key=lambda entry: (entry.alarm.raised_ms or 0, entry.sequence)):
        alarm = entry.alarm
        if alarm.kind != "anomaly" or alarm.raised_ms is None or entry.event == "refused":
            continue
        fault = latest.get((alarm.asset, fault_id(entry)))
        if not on_an_earlier_fault(entry):
            began_ms = alarm.began_ms or alarm.explanation.onset_ms or alarm.raised_ms
            if fault is None or fault.began_ms != began_ms:
                fault = latest[alarm.asset, alarm.id] = _Fault(began_ms, alarm)
                faults.append(fault)
            fault.alarm, fault.verdict = alarm, alarm.verdict
        elif fault and entry.command:
            fault.verdict = VERDICTS.get(entry.command.action, fault.verdict)
        if fault:
            fault.entries.append(entry)
    return faults


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """The byte-order mark tells Excel that it is UTF-8."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(header)
    writer.writerows(rows)
    return "\ufeff" + text.getvalue()
