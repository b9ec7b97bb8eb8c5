"""How each branch of the plant stands: its assets counted by condition, and the worst of them."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple, get_args

from pydantic import BaseModel, Field

from stream_ad.alarms.records import Alarm
from stream_ad.branches import branches_down_to, is_within, levels_of
from stream_ad.console.live.asset import AssetCondition, natural_order
from stream_ad.console.live.ranking import severity, urgency

MOST_BRANCHES = 300  # in one answer
_WORST_FIRST: tuple[AssetCondition, ...] = get_args(AssetCondition)
_SHOWS_ITS_ALARM = ("alarm", "no_data", "returned")


class PlacedAsset(NamedTuple):
    """What a branch needs to know of one asset."""

    branch: str
    condition: AssetCondition | None  # `None` for one that is only in the plant's table
    worst_alarm: Alarm | None = None


class BranchSummary(BaseModel):
    """One branch as it stands now, with all that lies below it."""

    branch: str = Field(description="Its levels, joined by `/`.")
    condition: AssetCondition = Field(description="The worst of its assets'. `normal` only if every one is.")
    alarm: Alarm | None = Field(description="The worst alarm of the assets that are in that condition.")
    counts: dict[AssetCondition, int] = Field(description="Worst first, and without those that no asset is in.")
    never_heard: int = Field(description="Assets of the plant's table of which the console knows nothing.")


class _BranchTally:
    """Counts the assets of one branch."""

    def __init__(self) -> None:
        self.counts: Counter[AssetCondition | None] = Counter()
        self.alarms: dict[AssetCondition | None, Alarm] = {}  # the worst in each condition

    def see_alarm(self, condition: AssetCondition | None, alarm: Alarm) -> None:
        worst = self.alarms.get(condition, alarm)
        self.alarms[condition] = min(worst, alarm, key=lambda each: (severity(each), urgency(each)))

    def include(self, below: "_BranchTally") -> None:
        self.counts.update(below.counts)
        for condition, alarm in below.alarms.items():
            self.see_alarm(condition, alarm)

    @property
    def condition(self) -> AssetCondition:
        present = {condition or "unheard" for condition in self.counts}
        return next(condition for condition in _WORST_FIRST if condition in present)

    @property
    def rank(self) -> tuple[int, tuple[object, ...]]:
        """A key that sorts the worst branch first, and of two as bad, one whose alarm nobody has acknowledged."""
        alarm = self.alarms.get(self.condition)
        return _WORST_FIRST.index(self.condition), (severity(alarm), alarm.state == "acknowledged") if alarm else ()

    def summary(self, branch: str) -> BranchSummary:
        return BranchSummary(
            branch=branch,
            condition=self.condition,
            alarm=self.alarms.get(self.condition),
            counts={condition: self.counts[condition] for condition in _WORST_FIRST if condition in self.counts},
            never_heard=self.counts[None],
        )


def summarise_branches(assets: Iterable[PlacedAsset], top: str, search: str = "") -> tuple[list[BranchSummary], int]:
    """The branches below `top` whose names hold `search`, by depth and then worst first, and how many there are.

    Of more than `MOST_BRANCHES`, the deepest levels are left out whole, so that no branch seems to have fewer below it.
    """
    tallies = _tally_branches(assets)
    wanted = search.strip().casefold()
    names = [name for name in tallies if name != top and is_within(name, top) and wanted in name.casefold()]
    depths = {name: len(levels_of(name)) for name in names}
    shown = sorted(names, key=lambda name: (depths[name], tallies[name].rank, natural_order(name)))
    if len(shown) > MOST_BRANCHES:
        too_deep = depths[shown[MOST_BRANCHES]]
        shown = [name for name in shown if depths[name] < too_deep] or shown[:MOST_BRANCHES]
    return [tallies[name].summary(name) for name in shown], len(names)


def _tally_branches(assets: Iterable[PlacedAsset]) -> dict[str, _BranchTally]:
    """Each asset is counted once, where it stands. Those counts are then added to every branch above."""
    own: dict[str, _BranchTally] = {}
    for branch, condition, worst_alarm in assets:
        tally = own.get(branch) or own.setdefault(branch, _BranchTally())
        tally.counts[condition] += 1
        if worst_alarm and condition in _SHOWS_ITS_ALARM:
            tally.see_alarm(condition, worst_alarm)
    whole: dict[str, _BranchTally] = {}
    for branch, tally in own.items():
        for above in branches_down_to(branch):
            (whole.get(above) or whole.setdefault(above, _BranchTally())).include(tally)
    return whole
