"""All cases, kept in memory from their changes."""

import threading
from collections import defaultdict
from collections.abc import Iterable

from stream_ad.alarms.records import Alarm
from stream_ad.cases.journal import CaseEntry, case_journal
from stream_ad.cases.records import AlarmKey, Case, CaseChange


class CaseBook:
    """Answers which cases there are, now or at an earlier time. It is safe from any thread."""

    def __init__(self, changes: Iterable[CaseChange] = ()) -> None:
        self.version = 0  # grows whenever a case changes
        self._lock = threading.Lock()
        self._changes: defaultdict[str, dict[str, CaseChange]] = defaultdict(dict)  # by case, and then by their own id
        self._journals: dict[str, list[CaseEntry]] = {}  # by case
        self._cases_of_fault: defaultdict[AlarmKey, set[str]] = defaultdict(set)
        self._entries: list[CaseEntry] | None = None  # of all cases; worked out when they are asked for
        self.see(changes)

    def see(self, changes: Iterable[CaseChange]) -> None:
        """Take changes, in any order. One that is known already changes nothing."""
        with self._lock:
            touched = set()
            for change in changes:
                self._changes[change.case_id][change.id] = change
                touched.add(change.case_id)
            for case_id in touched:
                self._work_out(case_id)

    def forget(self, case_id: str) -> None:
        """Drop a case that has been deleted from the log."""
        with self._lock:
            self._changes.pop(case_id, None)
            self._work_out(case_id)

    def has(self, change: CaseChange) -> bool:
        with self._lock:
            return change.id in self._changes.get(change.case_id, {})

    def case(self, case_id: str) -> Case | None:
        """One case as it stands."""
        journal = self.journal(case_id)
        return journal[-1].case if journal else None

    def cases(self) -> list[Case]:
        """Every case as it stands, the last changed first."""
        cases = [journal[-1].case for journal in self.journals()]
        return sorted(cases, key=lambda case: (case.changed_ms, case.id), reverse=True)

    def cases_at(self, time_ms: int) -> list[Case]:
        """The cases that had been opened by a time, as they stood then, the oldest first."""
        cases = []
        for journal in self.journals():
            if then := next((entry.case for entry in reversed(journal) if entry.change.time_ms <= time_ms), None):
                cases.append(then)
        return sorted(cases, key=lambda case: (case.opened_ms, case.id))

    def open_at(self, time_ms: int) -> list[Case]:
        """Those of them that were open then."""
        return [case for case in self.cases_at(time_ms) if case.is_open]

    def case_of(self, asset: str, alarm_id: str) -> Case | None:
        """The case that has a fault. Of several, an open one comes first, and then the last changed."""
        with self._lock:
            cases = [self._journals[case_id][-1].case for case_id in self._cases_of_fault.get((asset, alarm_id), ())]
        return max(cases, key=lambda case: (case.is_open, case.changed_ms, case.id), default=None)

    def case_of_alarm(self, alarm: Alarm) -> Case | None:
        """Likewise. A lasting change stays in the case of the anomaly that was handed over to it."""
        return self.case_of(alarm.asset, alarm.id) or self.case_of(alarm.asset, alarm.handed_over_from)

    def case_of_any(self, alarms: Iterable[Alarm]) -> Case | None:
        """The case of the first of these alarms that has one, which is that of their outage."""
        return next(filter(None, map(self.case_of_alarm, alarms)), None)

    def journal(self, case_id: str) -> list[CaseEntry]:
        """The entries of one case, oldest first; none if there is no such case."""
        with self._lock:
            return self._journals.get(case_id, [])

    def journals(self) -> list[list[CaseEntry]]:
        """The journal of each case."""
        with self._lock:
            return list(self._journals.values())

    def entries(self) -> list[CaseEntry]:
        """The entries of all cases, newest first."""
        with self._lock:
            if self._entries is None:
                entries = [entry for journal in self._journals.values() for entry in journal]
                self._entries = sorted(entries, key=lambda entry: (entry.change.time_ms, entry.change.id), reverse=True)
            return self._entries

    def _work_out(self, case_id: str) -> None:
        """Bring a case's journal, and the index of its faults, in line with its changes."""
        for fault in _faults_in(self._journals.pop(case_id, [])):
            self._cases_of_fault[fault].discard(case_id)
            if not self._cases_of_fault[fault]:
                del self._cases_of_fault[fault]
        journal = case_journal(self._changes.get(case_id, {}).values())
        if journal:
            self._journals[case_id] = journal
        for fault in _faults_in(journal):
            self._cases_of_fault[fault].add(case_id)
        self._entries = None
        self.version += 1


def _faults_in(journal: list[CaseEntry]) -> set[AlarmKey]:
    """The faults that a case has now."""
    return {fault for alarm in journal[-1].case.alarms for fault in alarm.faults} if journal else set()
