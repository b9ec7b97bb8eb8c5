"""Gathers the figures of a monthly report. What cannot be read is left out with the reason, and never shown as zero."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial

from stream_ad.alarms.commands import OperatorVerdict
from stream_ad.branches import levels_of
from stream_ad.cases.book import CaseBook
from stream_ad.cases.records import Case
from stream_ad.console.report.calls import Call, JudgedFault, calls_and_faults
from stream_ad.console.report.cover import MonthCover, covers_by_asset
from stream_ad.console.report.journal import MonthJournal, read_month_journal
from stream_ad.console.report.month import Month
from stream_ad.errors import StreamAdError
from stream_ad.plant_tree import PlantTree
from stream_ad.settings import Settings
from stream_ad.storage.store import Store
from stream_ad.wording import UNITS_MS, counted, duration, listed


@dataclass
class Figures:
    """The month of one asset, or of several together."""

    assets: int = 0
    cover: MonthCover = field(default_factory=MonthCover)
    calls: list[Call] = field(default_factory=list)
    verdicts: Counter[OperatorVerdict | None] = field(default_factory=Counter)  # counts the anomalies that called

    @property
    def anomaly_calls(self) -> int:
        return sum(call.kind == "anomaly" for call in self.calls)

    @property
    def unconfirmed_calls(self) -> int:
        """What the budget is for: the calls of anomalies that nobody has confirmed as faults."""
        return sum(call.kind == "anomaly" and call.verdict != "fault" for call in self.calls)


@dataclass
class MonthReport:
    """All that a report says."""

    month: Month
    branch: str
    made_ms: int
    whole: Figures = field(default_factory=Figures)
    by_asset: dict[str, Figures] = field(default_factory=dict)
    by_branch: dict[str, Figures] = field(default_factory=dict)  # by the next level; empty for the assets beside those
    open_cases: list[Case] | None = None
    only_in_table: list[str] = field(default_factory=list)  # assets of which there is no record until the month's end
    has_cover: bool = False
    has_calls: bool = False
    gaps: list[str] = field(default_factory=list)  # a sentence on each thing that is missing, or may be
    failed: bool = False  # a source could not be read, so that another try may give more

    @property
    def end_ms(self) -> int:
        """The first millisecond after the reported time."""
        return min(self.month.end_ms, self.made_ms)


def gather_report(
    month: Month,
    branch: str,
    now_ms: int,
    *,
    store: Store,
    read_cases: Callable[[], CaseBook],
    tree: PlantTree,
    settings: Settings,
) -> MonthReport:
    """The report of a month, or of as much of it as has passed, for one branch."""
    report = MonthReport(month, branch, now_ms)
    holds = partial(tree.holds, branch)
    try:
        journal = read_month_journal(store, holds if branch else None, month.start_ms, report.end_ms)
        covers = covers_by_asset(store, settings, journal, holds, month.start_ms, report.end_ms)
    except StreamAdError as error:
        report.failed = True
        report.gaps.append(f"The month's history could not be read: {error}")
    else:
        _add_figures(report, tree, covers, *calls_and_faults(journal.entries, report.end_ms))
        _note_what_is_missing(report, journal, covers)
        report.only_in_table = list(filter(holds, tree.only_in_table([*covers, *journal.last_before])))
    try:
        open_cases = read_cases().open_at(report.end_ms - 1)
        report.open_cases = [case for case in open_cases if any(map(holds, case.assets))]
    except StreamAdError as error:
        report.failed = True
        report.gaps.append(f"The cases could not be read: {error}")
    return report


def _add_figures(
    report: MonthReport, tree: PlantTree, covers: dict[str, MonthCover], calls: list[Call], faults: list[JudgedFault]
) -> None:
    """Count everything for the whole, for its asset and for its branch. An outage is one call in each that it hit."""
    depth = len(levels_of(report.branch))
    by_asset: defaultdict[str, Figures] = defaultdict(Figures)
    by_branch: defaultdict[str, Figures] = defaultdict(Figures)

    def concerned(assets: Iterable[str]) -> list[Figures]:
        levels = {"".join(tree.levels(asset)[depth : depth + 1]) for asset in assets}
        return [report.whole, *(by_asset[asset] for asset in set(assets)), *(by_branch[level] for level in levels)]

    for asset in covers.keys() | {asset for call in calls for asset in call.assets}:
        for figures in concerned([asset]):
            figures.assets += 1
            figures.cover.include(covers.get(asset, MonthCover()))
    for call in calls:
        for figures in concerned(call.assets):
            figures.calls.append(call)
    for fault in faults:
        for figures in concerned([fault.asset]):
            figures.verdicts[fault.verdict] += 1
    report.by_asset = dict(by_asset)
    report.by_branch = dict(by_branch)


def _note_what_is_missing(report: MonthReport, journal: MonthJournal, covers: dict[str, MonthCover]) -> None:
    """An empty journal means a quiet month only if the stored scores say so too."""
    in_journal = journal.sequences.keys() | journal.last_before.keys()
    unjournalled = {asset for asset, cover in covers.items() if cover.alarm_ms and asset not in in_journal}
    report.has_cover = bool(covers)
    report.has_calls = bool(journal.sequences) or (bool(covers) and not unjournalled)

    if not covers:
        where = "of this branch " if report.branch else ""
        also = "" if journal.sequences else " The journal has no entry either."
        if report.branch and not journal.sequences:
            also += " Check the branch's spelling and letter case."
        report.gaps.append(
            f"The store has no scores {where}for this month: nothing was watched, or they are no longer kept.{also}"
        )
    elif (silent_ms := min(cover.spent_ms["no_data"] for cover in covers.values())) >= UNITS_MS["d"]:
        report.gaps.append(
            f"Every asset lacks scores for at least {duration(silent_ms)}. "
            "The figures of calls say nothing of that time."
        )
    if unjournalled and not journal.sequences:
        report.gaps.append("The stored scores show alarms, but the journal has no entry for this month.")
    elif incomplete := sorted(unjournalled | journal.assets_with_holes()):
        report.gaps.append(
            f"The journal seems to lack entries of {counted(len(incomplete), 'asset')}, "
            f"whose calls may be too few: {listed(incomplete)}."
        )
