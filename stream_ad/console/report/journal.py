"""Reads what a report needs of the journal: the month's calls and commands, and how each asset stood before it."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from stream_ad.alarms.commands import LONGEST_SHELF_S, Kind
from stream_ad.alarms.entries import ends_its_asset
from stream_ad.alarms.records import Transition
from stream_ad.console.history.events import JournalKey, journal_order
from stream_ad.errors import StreamAdError
from stream_ad.storage.store import Store

PAGE = 5000  # transitions asked of the store at a time
MOST_KEPT = 100_000
FOLLOW_UP_MS = 31 * 86_400_000  # for so long after a month, an answer to one of its calls still counts


@dataclass
class MonthJournal:
    """The journal of some assets around one month."""

    entries: list[Transition] = field(default_factory=list)  # calls and commands, also of the follow-up; oldest first
    last_before: dict[str, Transition] = field(default_factory=dict)  # by asset
    last_anomaly_before: dict[str, Transition] = field(default_factory=dict)  # by asset, while a shelf can last
    sequences: defaultdict[str, set[int]] = field(default_factory=lambda: defaultdict(set))  # of the month's entries

    def assets_with_holes(self) -> set[str]:
        """Those that seem to lack entries. An asset numbers its own from 1, and starts again once it is retired."""
        restarted = {each.alarm.asset for each in (*self.last_before.values(), *self.entries) if ends_its_asset(each)}
        with_holes = set()
        for asset, sequences in self.sequences.items():
            before = self.last_before.get(asset)
            expected = range(before.sequence + 1 if before else 1, max(sequences))
            if asset not in restarted and any(sequence not in sequences for sequence in expected):
                with_holes.add(asset)
        return with_holes


def read_month_journal(store: Store, holds: Callable[[str], bool] | None, start_ms: int, end_ms: int) -> MonthJournal:
    """The journal of the assets for which `holds` is true, or of all. The month ends before `end_ms`."""
    journal = MonthJournal()
    for entry in _all_transitions(store, holds, start_ms, end_ms + FOLLOW_UP_MS):
        in_month = entry.time_ms < end_ms
        if in_month:
            journal.sequences[entry.alarm.asset].add(entry.sequence)
        handed_over = entry.event == "cleared" and entry.alarm.handed_over_to
        if (in_month and entry.announced) or entry.command or entry.escalated or handed_over:
            journal.entries.append(entry)
        if len(journal.entries) > MOST_KEPT:
            raise StreamAdError(f"it has more than {MOST_KEPT:,} calls and actions; report on one branch at a time")
    journal.entries.sort(key=journal_order)
    journal.last_before = _last_of_each_asset(store, holds, 0, start_ms - 1)
    shelves_from_ms = start_ms - 1000 * LONGEST_SHELF_S
    journal.last_anomaly_before = _last_of_each_asset(store, holds, shelves_from_ms, start_ms - 1, "anomaly")
    return journal


def _all_transitions(
    store: Store, holds: Callable[[str], bool] | None, start_ms: int, end_ms: int
) -> Iterator[Transition]:
    """Every transition of a range, a page at a time. A page may end amid those of one instant, so pages overlap."""
    given: set[JournalKey] = set()  # of those at `end_ms`
    while True:
        limit = PAGE + len(given)
        page = store.transitions(start_ms, end_ms, holds=holds, limit=limit)
        yield from (entry for entry in page if journal_order(entry) not in given)
        if len(page) < limit:
            return
        end_ms = page[-1].time_ms
        given = {journal_order(entry) for entry in page if entry.time_ms == end_ms}


def _last_of_each_asset(
    store: Store, holds: Callable[[str], bool] | None, start_ms: int, end_ms: int, kind: Kind | None = None
) -> dict[str, Transition]:
    """Each page asks only for the assets that have not been found yet, so a talkative one does not hide the rest."""
    last: dict[str, Transition] = {}

    def is_missing(asset: str) -> bool:
        return asset not in last and (holds is None or holds(asset))

    while True:
        page = store.transitions(start_ms, end_ms, kind=kind, holds=is_missing, limit=PAGE)
        for entry in sorted(page, key=journal_order, reverse=True):
            last.setdefault(entry.alarm.asset, entry)
        if len(page) < PAGE:
            return last
        end_ms = page[-1].time_ms
