"""Cases and their entries as the API gives them."""

from typing import Self

from pydantic import BaseModel, Field

from stream_ad.alarms.records import Alarm
from stream_ad.cases.book import CaseBook
from stream_ad.cases.journal import CaseEntry
from stream_ad.cases.records import Case, CaseAlarm, CaseBrief, CaseState
from stream_ad.console.live.alarm_list import ShownAlarm
from stream_ad.console.live.plant import PlantView

NAMED_ASSETS = 3


class ListedCase(CaseBrief):
    """A case without its alarms."""

    work_order: str
    finding: str
    opened_ms: int
    opened_by: str
    changed_ms: int
    closed_ms: int | None
    alarm_count: int
    asset_count: int
    first_assets: list[str]

    @classmethod
    def of(cls, case: Case) -> Self:
        assets = case.assets
        return cls(
            **vars(case), alarm_count=len(case.alarms), asset_count=len(assets), first_assets=assets[:NAMED_ASSETS]
        )


class ShownCaseEntry(BaseModel):
    """One change of a case, as a line of the journal. A field that the change left alone is null."""

    id: str
    time_ms: int
    user: str
    case: ListedCase = Field(description="As it stood afterwards.")
    opens: bool
    title: str | None
    owner: str | None
    state: CaseState | None
    work_order: str | None
    finding: str | None
    comment: str
    added_assets: list[str] = Field(description="One for each alarm that was added.")
    removed_assets: list[str]

    @classmethod
    def of(cls, entry: CaseEntry) -> Self:
        return cls(
            **vars(entry.change),
            case=ListedCase.of(entry.case),
            added_assets=[alarm.asset for alarm in entry.change.added],
            removed_assets=[alarm.asset for alarm in entry.removed],
        )


class HeldAlarm(BaseModel):
    """An alarm, and the case that has it."""

    asset: str
    alarm_id: str
    case: CaseBrief


def case_of_shown(alarm: ShownAlarm, book: CaseBook, plant: PlantView) -> Case | None:
    """The case of a listed alarm or outage."""
    return book.case_of_any(plant.outage_members(alarm.id) if alarm.members else (alarm,))


def held_alarms(book: CaseBook, plant: PlantView, branch: str) -> list[HeldAlarm]:
    """The current alarms that are in a case: those of all assets, and the outages that a branch lists."""
    outages = [alarm for alarm in plant.alarms(branch) if alarm.members]
    held: list[tuple[Alarm, Case | None]] = [(outage, case_of_shown(outage, book, plant)) for outage in outages]
    for shown in plant.alarms():
        members = plant.outage_members(shown.id) if shown.members else (shown,)
        held += [(alarm, book.case_of_alarm(alarm)) for alarm in members]
    return [HeldAlarm(asset=alarm.asset, alarm_id=alarm.id, case=case.brief) for alarm, case in held if case]


def standing_alarms(in_case: CaseAlarm, plant: PlantView) -> list[Alarm]:
    """What is still current of a case's alarm: itself, the lasting change that took it on, or an outage's members."""
    standing = []
    for name, alarm_id in in_case.faults:
        asset = plant.asset(name)
        standing += [
            alarm for alarm in (asset.alarms if asset else ()) if alarm_id in (alarm.id, alarm.handed_over_from)
        ]
    return standing
