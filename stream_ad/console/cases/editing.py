"""Turns an operator's request into a change of a case, unless it would break one of the rules for cases."""

from collections.abc import Sequence

from stream_ad.cases.book import CaseBook
from stream_ad.cases.records import MOST_ALARMS, Case, CaseAlarm, CaseChange, new_case_id
from stream_ad.console.cases.requests import CaseRefused, CaseRequest

MOST_CHANGES = 500  # of one case, after which it can only be closed


def change_for(
    asked: CaseRequest, added: Sequence[CaseAlarm], book: CaseBook, pending: Sequence[CaseChange], now_ms: int
) -> CaseChange:
    """The change to send. `added` are the alarms that were named, and `pending` the changes that await a scorer."""
    if asked.texts.get("title") == "":
        raise CaseRefused("A title needs more than spaces.")
    if asked.case_id is None and not (asked.title and added):
        raise CaseRefused("A new case needs a title and an alarm.")
    case_id = asked.case_id or _unused_id(book)
    journal = book.journal(case_id)
    its_changes = [entry.change for entry in journal] + [each for each in pending if each.case_id == case_id]
    # A change comes after those that its sender has seen, even if the clock of another console is ahead.
    time_ms = max([now_ms, *(each.time_ms + 1 for each in its_changes)])
    present = {alarm.key for alarm in journal[-1].case.alarms} if journal else set()
    change = CaseChange.model_validate(
        asked.texts
        | {
            "case_id": case_id,
            "time_ms": time_ms,
            "user": asked.user,
            "opens": asked.case_id is None,
            "state": asked.state,
            "added": list({alarm.key: alarm for alarm in added if alarm.key not in present}.values()),
            "removed": [key for named in asked.remove if (key := (named.asset, named.alarm_id)) in present],
        }
    )
    _require_free_alarms(change, book, pending)
    if journal:
        _require_fit(change, journal[-1].case, len(its_changes))
    return change


def _unused_id(book: CaseBook) -> str:
    while book.case(case_id := new_case_id()):
        pass
    return case_id


def _require_free_alarms(change: CaseChange, book: CaseBook, pending: Sequence[CaseChange]) -> None:
    """An alarm is in one open case at most, so that it is clear who has it."""
    promised = {fault: each.case_id for each in pending for alarm in each.added for fault in alarm.faults}
    taken = list(change.added)
    case = book.case(change.case_id)
    if case and not case.is_open and change.state not in (None, "closed"):  # reopening takes its alarms back
        taken += [alarm for alarm in case.alarms if alarm.key not in change.removed]
    for asset, alarm_id in (fault for alarm in taken for fault in alarm.faults):
        holder = book.case_of(asset, alarm_id)
        holder_id = holder.id if holder and holder.is_open else promised.get((asset, alarm_id))
        if holder_id not in (None, change.case_id):
            raise CaseRefused(f"The alarm of {asset} is already in the case {holder_id}. Remove it there first.")


def _require_fit(change: CaseChange, case: Case, changes_so_far: int) -> None:
    if not (change.new_values or change.comment or change.added or change.removed):
        raise CaseRefused("This would change nothing in the case.")
    alarms = len(case.alarms) + len(change.added) - len(set(change.removed))
    if alarms < 1:
        raise CaseRefused("A case keeps at least one alarm. Close it instead.")
    if alarms > MOST_ALARMS:
        raise CaseRefused(f"A case holds {MOST_ALARMS} alarms at most.")
    closes = case.is_open and change.state == "closed"
    if changes_so_far >= MOST_CHANGES and not closes:
        raise CaseRefused(f"This case has had {MOST_CHANGES} changes, and can only be closed. Go on in a new one.")
