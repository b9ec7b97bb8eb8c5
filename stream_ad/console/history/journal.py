"""Reads the journal of alarms and actions: the store's, completed by what the console has just read from the log."""

import threading
from collections import Counter, deque
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from pydantic import BaseModel, Field

from stream_ad.alarms.outages import LONGEST_GAP_MS
from stream_ad.alarms.records import Transition
from stream_ad.branches import branches_down_to
from stream_ad.cases.records import CaseBrief
from stream_ad.console.cases.views import ShownCaseEntry
from stream_ad.console.history.events import group_into_events, journal_order
from stream_ad.console.history.filters import JournalFilter
from stream_ad.plant_tree import PlantTree
from stream_ad.storage.store import Store, StoreUnavailable

MOST_READ = 100_000  # stored transitions that one request may read
MOST_RECENT = 20_000  # transitions kept from the log, which serve while the store is behind or down


class JournalExcerpt(NamedTuple):
    """The transitions that match a filter."""

    transitions: list[Transition]  # newest first
    gap: str | None  # why some may be missing


class HistoryEntry(Transition):
    """A line of the history: the newest transition of one event."""

    together: int = Field(1, description="More than 1 if it stands for the same event on each asset of an outage.")
    case: CaseBrief | None = Field(None, description="The case that has its fault now.")


class HistoryPage(BaseModel):
    """The newest events that match a filter."""

    entries: list[HistoryEntry]
    case_entries: list[ShownCaseEntry] = Field([], description="The changes of cases that lie among them.")
    gap: str | None = Field(description="Why entries may be missing.")


class AlarmHistory:
    """Answers questions about the journal, even while the store is behind or down."""

    def __init__(self, store: Store, tree: PlantTree) -> None:
        self.version = 0  # counts the transitions seen in the log
        self.announcements: Counter[str] = Counter()  # by branch: those of them that call for attention anew
        self._store = store
        self._tree = tree
        self._lock = threading.Lock()
        self._recent: deque[Transition] = deque(maxlen=MOST_RECENT)

    def see(self, transitions: Sequence[Transition]) -> None:
        """Take transitions from the log, which the writer may not have stored yet."""
        with self._lock:
            self._recent.extend(transitions)
            for transition in transitions:
                if transition.announced:
                    self.announcements.update(branches_down_to(self._tree.branch_of(transition.alarm.asset)))
            self.version += len(transitions)

    def read(self, wanted: JournalFilter, depth: int = MOST_READ) -> JournalExcerpt:
        """The transitions that match, among the newest `depth` stored ones and those just read from the log."""
        if wanted.entries == "cases":  # which are not in this journal
            return JournalExcerpt([], None)
        with self._lock:
            recent = list(self._recent)
        gap = None
        holds = partial(self._tree.holds, wanted.branch) if wanted.branch else None
        try:
            stored = self._store.transitions(
                wanted.start_ms, wanted.end_ms, asset=wanted.asset, kind=wanted.kind, holds=holds, limit=depth
            )
        except StoreUnavailable as error:
            stored = []
            gap = f"Older entries may be missing: {error}"
        if len(stored) == depth:
            recent = [transition for transition in recent if transition.time_ms >= stored[-1].time_ms]
            gap = _cut_short_notice(depth)
        in_branch = (each for each in (*stored, *recent) if self._tree.holds(wanted.branch, each.alarm.asset))
        unique = {journal_order(each): each for each in in_branch if wanted.matches(each)}
        return JournalExcerpt([unique[key] for key in sorted(unique, reverse=True)], gap)

    def newest(self, wanted: JournalFilter, count: int) -> HistoryPage:
        """The newest `count` events. Many transitions can be one event, so it reads deeper until it has enough."""
        depth = 2 * count
        while True:
            transitions, gap = self.read(wanted, depth)
            events = group_into_events(transitions)
            shown = events[:count]
            cut_short = gap == _cut_short_notice(depth)
            enough = len(events) > count and not _may_reach_further(shown, transitions[-1].time_ms)
            if enough or not cut_short or depth == MOST_READ:
                entries = [HistoryEntry(**vars(event[0]), together=len(event)) for event in shown]
                return HistoryPage(entries=entries, gap=None if cut_short and enough else gap)
            depth = min(8 * depth, MOST_READ)


def _cut_short_notice(depth: int) -> str:
    return f"Only the newest {depth:,} entries were read. Choose a shorter period."


def _may_reach_further(events: list[list[Transition]], oldest_read_ms: int) -> bool:
    """Whether one of the events may be an outage with more transitions than have been read."""
    oldest = (event[-1] for event in events)
    return any(each.alarm.kind == "no_data" and each.time_ms - oldest_read_ms <= LONGEST_GAP_MS for each in oldest)
