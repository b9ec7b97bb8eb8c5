"""The history of alarms and actions: the store's, completed by what the console has just read from the log."""

import threading
from collections import deque
from collections.abc import Sequence
from typing import Literal, NamedTuple

from pydantic import BaseModel, Field

from stream_ad.alarms.commands import Action, Kind
from stream_ad.alarms.outages import LONGEST_GAP_MS
from stream_ad.alarms.records import Event, Priority, Transition, fault_id, on_an_earlier_fault
from stream_ad.console.folding import fold, order
from stream_ad.storage.store import LATEST_MS, Store, StoreUnavailable

DEEPEST = 100_000  # entries that one question may read
RECENT = 20_000  # entries kept from the log, which serve while the store is behind or down


class Selection(BaseModel):
    """Which entries of the journal. Times are milliseconds since 1970."""

    start_ms: int = Field(0, ge=0, le=LATEST_MS)
    end_ms: int = Field(LATEST_MS, ge=0, le=LATEST_MS)
    asset: str | None = Field(None, description="An exact name.")
    search: str = Field("", description="Part of an asset's name, an alarm's sentence, a user or a reason.")
    kind: Kind | None = None
    priority: Priority | None = None
    entries: Literal["announcements", "actions", "comments"] | None = None
    event: Event | Action | Literal["escalated"] | None = Field(
        None, description="An event, an action that was applied, or `escalated` for any rise in priority."
    )
    alarm_id: str | None = Field(None, description="One fault.")

    def admits(self, entry: Transition) -> bool:
        alarm, command = entry.alarm, entry.command
        sorts = {
            None: True,
            "announcements": entry.announced,
            "actions": command is not None,
            "comments": command is not None and command.action == "comment",
        }
        events = [None, entry.event, entry.escalated and "escalated"]
        if command and entry.event == "applied":
            events.append(command.action)
        priority, message = (None, "") if on_an_earlier_fault(entry) else (alarm.priority, alarm.explanation.message)
        words = (alarm.asset, message, *((command.user, command.reason) if command else ()))
        return (
            self.start_ms <= entry.time_ms <= self.end_ms
            and self.asset in (None, alarm.asset)
            and self.kind in (None, alarm.kind)
            and self.priority in (None, priority)
            and sorts[self.entries]
            and self.event in events
            and self.alarm_id in (None, fault_id(entry))
            and self.search.strip().casefold() in "\n".join(words).casefold()
        )


class Entry(Transition):
    together: int = Field(1, description="More than 1 if it stands for the same event on each asset of an outage.")


class Excerpt(NamedTuple):
    transitions: list[Transition]  # newest first
    gap: str | None  # why some may be missing


class Journal:
    def __init__(self, store: Store) -> None:
        self.version = 0  # counts the entries seen
        self.announcements = 0  # and those of them that call for attention anew
        self._store = store
        self._lock = threading.Lock()
        self._recent: deque[Transition] = deque(maxlen=RECENT)

    def see(self, transitions: Sequence[Transition]) -> None:
        with self._lock:
            self._recent.extend(transitions)
            self.announcements += sum(entry.announced for entry in transitions)
            self.version += len(transitions)

    def read(self, selection: Selection, depth: int = DEEPEST) -> Excerpt:
        """What `selection` admits among the newest `depth` stored entries."""
        with self._lock:
            found, gap = list(self._recent), None
        try:
            stored = self._store.transitions(
                selection.start_ms, selection.end_ms, asset=selection.asset, kind=selection.kind, limit=depth
            )
        except StoreUnavailable as error:
            stored, gap = [], f"Older entries may be missing: {error}"
        if len(stored) == depth:
            found = [entry for entry in found if entry.time_ms >= stored[-1].time_ms]
            gap = _too_deep(depth)
        unique = {order(entry): entry for entry in (*stored, *found) if selection.admits(entry)}
        return Excerpt([unique[key] for key in sorted(unique, reverse=True)], gap)

    def newest(self, selection: Selection, count: int) -> tuple[list[Entry], str | None]:
        """The newest `count` entries, with each outage folded, reading no deeper than that takes."""
        depth = 2 * count
        while True:
            transitions, gap = self.read(selection, depth)
            events = fold(transitions)
            cut_short = gap == _too_deep(depth)
            enough = len(events) > count and not _may_reach_further(events[:count], transitions[-1].time_ms)
            if enough or not cut_short or depth == DEEPEST:
                entries = [Entry(**vars(event[0]), together=len(event)) for event in events[:count]]
                return entries, None if cut_short and enough else gap
            depth = min(8 * depth, DEEPEST)


def _too_deep(depth: int) -> str:
    return f"Only the newest {depth:,} entries were read. Choose a shorter period."


def _may_reach_further(events: list[list[Transition]], oldest_read_ms: int) -> bool:
    """Whether one of them may be an outage with more entries than have been read."""
    oldest = (event[-1] for event in events)
    return any(entry.alarm.kind == "no_data" and entry.time_ms - oldest_read_ms <= LONGEST_GAP_MS for entry in oldest)
