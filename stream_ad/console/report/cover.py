"""For how long each asset was watched in a month, why not for the rest, and the budget of calls that this gives."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from stream_ad.alarms.entries import ends_its_asset
from stream_ad.alarms.records import Transition
from stream_ad.console.history.events import journal_order
from stream_ad.console.report.journal import MonthJournal
from stream_ad.console.report.stretches import ServiceStretch, stretches_of
from stream_ad.results import Status
from stream_ad.settings import Settings
from stream_ad.settings.monitor import MONTH_MS
from stream_ad.storage.store import Store, TimeInStatus

Spent = Literal[
    "watched", "off", "settling", "warming_up", "adopting", "shelved", "out_of_service", "not_scored", "no_data"
]

_BY_STATUS: dict[Status, Spent] = {
    Status.watching: "watched",
    Status.warming_up: "warming_up",
    Status.adopting: "adopting",
    Status.off: "off",
    Status.settling: "settling",
}


@dataclass
class MonthCover:
    """How one asset, or several together, spent a month."""

    spent_ms: Counter[Spent] = field(default_factory=Counter)
    alarm_ms: int = 0
    budget: float = 0  # the false alarms that the watched time allows

    @property
    def total_ms(self) -> int:
        return self.spent_ms.total()

    @property
    def watched_share(self) -> float:
        return self.spent_ms["watched"] / (self.total_ms or 1)

    def include(self, other: "MonthCover") -> None:
        self.spent_ms.update(other.spent_ms)
        self.alarm_ms += other.alarm_ms
        self.budget += other.budget

    def add_stretch(self, stretch: ServiceStretch, stored: TimeInStatus | None) -> None:
        """Add a stretch, with what the store has of it. An asset out of service is scored, but calls nobody."""
        length_ms = stretch.end_ms - stretch.start_ms
        stored = stored or TimeInStatus({}, alarm_ms=0, without_rows_ms=length_ms)
        if stretch.service == "out_of_service":
            self.spent_ms["out_of_service"] += length_ms
            return
        if stretch.service != "retired":  # a retired asset owes no readings, but one that sends some starts afresh
            self.spent_ms["no_data"] += stored.without_rows_ms
        self.alarm_ms += stored.alarm_ms
        for status, time_ms in stored.status_ms.items():
            spent = _BY_STATUS.get(status, "not_scored")
            if spent == "watched" and stretch.service == "shelved":
                spent = "shelved"
            self.spent_ms[spent] += time_ms
            if spent == "watched" and time_ms:
                self.budget += stretch.budget * time_ms / MONTH_MS


def covers_by_asset(
    store: Store, settings: Settings, journal: MonthJournal, holds: Callable[[str], bool], start_ms: int, end_ms: int
) -> dict[str, MonthCover]:
    """The cover of each asset that has rows in a period or is known from the journal; of none, if none has rows."""
    stored = {asset: spent for asset, spent in store.time_in_status(start_ms, end_ms - 1).items() if holds(asset)}
    if not stored:
        return {}
    entries: defaultdict[str, list[Transition]] = defaultdict(list)
    for entry in (*journal.last_anomaly_before.values(), *journal.last_before.values(), *journal.entries):
        if entry.time_ms < end_ms:
            entries[entry.alarm.asset].append(entry)
    known = {asset for asset, its_entries in entries.items() if any(map(_shows_its_asset, its_entries))}

    covers = {}
    for asset in stored.keys() | known:
        budget = settings.for_asset(asset).false_alarms_per_month
        stretches = stretches_of(sorted(entries[asset], key=journal_order), budget, start_ms, end_ms)
        cover = MonthCover()
        for stretch in stretches:
            of_stretch = stored
            if len(stretches) > 1 and asset in stored:
                of_stretch = store.time_in_status(stretch.start_ms, stretch.end_ms - 1, asset)
            cover.add_stretch(stretch, of_stretch.get(asset))
        if cover.total_ms:
            covers[asset] = cover
    return covers


def _shows_its_asset(entry: Transition) -> bool:
    """Whether an entry proves that there is such an asset. A refused command may be for a mistyped name."""
    is_untouched = entry.alarm.raised_ms is None and entry.alarm.state == "normal"
    return not ends_its_asset(entry) and not (entry.event == "refused" and is_untouched)
