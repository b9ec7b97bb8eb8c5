"""Puts together the page of one shift, for one branch."""

from collections.abc import Sequence
from itertools import chain
from typing import Self

from pydantic import BaseModel, Field

from stream_ad.cases.records import Case
from stream_ad.console.cases.filters import is_in_branch
from stream_ad.console.cases.views import ListedCase
from stream_ad.console.history.events import group_into_events
from stream_ad.console.history.filters import JournalFilter
from stream_ad.console.live.alarm_list import ShownAlarm
from stream_ad.console.live.ranking import CALLS_FOR_ATTENTION
from stream_ad.console.shift import unwatched
from stream_ad.console.shift.alarms import MOST_LISTED, ShiftAlarms, listed_alarms, raised_alarms
from stream_ad.console.shift.earlier_plant import EarlierPlant, plant_at
from stream_ad.console.shift.times import Shift
from stream_ad.console.shift.unwatched import Unwatched, UnwatchedAsset, UnwatchedGroup
from stream_ad.console.state import ConsoleState
from stream_ad.storage.store import StoreUnavailable


class ShiftCases(BaseModel):
    """One of a shift's lists of cases."""

    total: int
    cases: list[ListedCase] = Field(description=f"The {MOST_LISTED} that changed last.")

    @classmethod
    def of(cls, cases: Sequence[Case]) -> Self:
        last_changed = sorted(cases, key=lambda case: case.changed_ms, reverse=True)[:MOST_LISTED]
        return cls(total=len(cases), cases=[ListedCase.of(case) for case in last_changed])


class ShiftSummary(BaseModel):
    """What a shift hands over. What is open or silenced is so at its end, or now if it goes on."""

    start_ms: int
    end_ms: int = Field(description="When the next shift begins.")
    zone: str = Field(description="Of the plant's clocks, by which shifts begin.")
    is_current: bool
    calls: int = Field(description="As the alarm load counts them. One fault can call several times.")
    raised: ShiftAlarms = Field(description="The faults that called.")
    open_alarms: ShiftAlarms = Field(description="With those that a stop suppresses, and without exempt ones.")
    shelved: ShiftAlarms
    out_of_service: ShiftAlarms = Field(description="One for each asset.")
    open_cases: ShiftCases
    closed_cases: ShiftCases = Field(description="Those that were closed in the shift.")
    unwatched: list[UnwatchedGroup]
    unwatched_assets: int = Field(description="How many assets are in any of those groups.")
    gaps: list[str] = Field(description="Why something may be missing.")


def summarise_shift(shift: Shift, branch: str, console: ConsoleState, now_ms: int) -> ShiftSummary:
    """A shift that goes on is told from the console's memory, and an earlier one from the journal and the store."""
    is_current = now_ms < shift.end_ms
    last_ms = shift.end_ms - 1
    book = console.cases.book
    journal, journal_gap = console.history.read(JournalFilter(start_ms=shift.start_ms, end_ms=last_ms, branch=branch))
    plant, plant_gap = EarlierPlant(console.plant, None) if is_current else plant_at(last_ms, branch, console)
    alarms = plant.alarms(branch)
    assets = plant.summaries(branch)

    rows_gap = None
    if is_current:
        by_rows = [*chain.from_iterable(map(unwatched.by_newest_row, assets)), *_never_heard(branch, console)]
    else:
        by_rows, rows_gap = _unwatched_in(shift, branch, console)
    not_watched = [*chain.from_iterable(map(unwatched.by_journal, assets)), *by_rows]

    cases = [case for case in book.cases_at(last_ms) if is_in_branch(case, branch, console.tree)]
    return ShiftSummary(
        start_ms=shift.start_ms,
        end_ms=shift.end_ms,
        zone=shift.zone,
        is_current=is_current,
        calls=len(group_into_events([entry for entry in journal if entry.announced])),
        raised=raised_alarms(journal, book),
        open_alarms=listed_alarms(list(filter(_is_open, alarms)), book, plant),
        shelved=listed_alarms([alarm for alarm in alarms if alarm.state == "shelved"], book, plant),
        out_of_service=listed_alarms(_one_for_each_asset_out_of_service(alarms), book, plant),
        open_cases=ShiftCases.of([case for case in cases if case.is_open]),
        closed_cases=ShiftCases.of([case for case in cases if (case.closed_ms or -1) >= shift.start_ms]),
        unwatched=unwatched.group_by_reason(not_watched),
        unwatched_assets=len({each.asset for _, each in not_watched}),
        gaps=[gap for gap in (journal_gap, plant_gap, rows_gap, console.cases.gap, console.cases.unavailable) if gap],
    )


def _is_open(alarm: ShownAlarm) -> bool:
    return alarm.state in (*CALLS_FOR_ATTENTION, "suppressed") and not alarm.exemption


def _one_for_each_asset_out_of_service(alarms: Sequence[ShownAlarm]) -> list[ShownAlarm]:
    """All of an asset's alarms go out of service at once. One that is active says the most."""
    by_asset: dict[str, ShownAlarm] = {}
    for alarm in sorted(alarms, key=lambda alarm: not alarm.active):
        if alarm.state == "out_of_service":
            by_asset.setdefault(alarm.asset, alarm)
    return list(by_asset.values())


def _never_heard(branch: str, console: ConsoleState) -> list[Unwatched]:
    """The assets that only the plant's table knows."""
    names = (name for name in console.plant.only_in_table() if console.tree.holds(branch, name))
    return [("unheard", UnwatchedAsset(asset=name)) for name in names]


def _unwatched_in(shift: Shift, branch: str, console: ConsoleState) -> tuple[list[Unwatched], str | None]:
    """What the stored rows of an earlier shift say, and why they may not say all."""
    try:
        spent = console.store.time_in_status(shift.start_ms, shift.end_ms - 1)
    except StoreUnavailable as error:
        return [], f"Which assets were warming up, off or not scored is unknown: {error}"
    in_branch = [name for name in spent if console.tree.holds(branch, name)]
    if not in_branch:
        return [], "No score is stored for this shift, so nothing may have been watched."
    return [each for name in in_branch for each in unwatched.by_stored_rows(name, spent[name])], None
