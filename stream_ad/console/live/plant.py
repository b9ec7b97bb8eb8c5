"""The plant as it stands now: every asset's newest row and current alarms, kept in memory from the log."""

import threading
from collections.abc import Iterable
from operator import attrgetter
from typing import get_args

import numpy as np
from pydantic import BaseModel, Field

from stream_ad.alarms.records import Alarm, Transition
from stream_ad.branches import is_within
from stream_ad.console.live.alarm_list import AlarmList, ShownAlarm, branch_of_outage, list_alarms
from stream_ad.console.live.asset import AssetCondition, AssetSummary, LiveAsset
from stream_ad.console.live.branches import PlacedAsset
from stream_ad.console.live.trend import trend_steps
from stream_ad.plant_tree import PlantTree
from stream_ad.results import Scores

MOST_ASSETS = 200_000  # past this, only assets with alarms are added
MOST_ALARM_LISTS = 100  # branches whose alarms are kept ready


class PlantOverview(BaseModel):
    """The assets, grouped by their condition."""

    counts: dict[AssetCondition, int] = Field(description="Of the assets that match the search, worst condition first.")
    assets: list[AssetSummary] = Field(description="One page of each condition, or of the one asked for.")


class PlantView:
    """Every asset that the console knows of, and the list of their current alarms. It is safe from any thread."""

    def __init__(self, tree: PlantTree) -> None:
        self.version = 0  # grows whenever an alarm changes
        self.has_branches = tree.has_table  # or any asset stands in a branch by its name
        self._tree = tree
        self._lock = threading.Lock()
        self._assets: dict[str, LiveAsset] = {}
        # These are worked out from the assets when they are asked for, and kept until they are out of date.
        self._sorted_assets: list[LiveAsset] = []
        self._alarm_lists: dict[str, AlarmList] = {}  # by branch

    def see_scores(self, scores: Scores, appended_ms: int) -> None:
        """Take a message of scores, with the time at which it was appended to the log."""
        with self._lock:
            for step in trend_steps(scores):
                if step.asset in self._assets or len(self._assets) < MOST_ASSETS:
                    self._find_or_add(step.asset).see_step(step, appended_ms)

    def count_late(self, scores: Scores) -> None:
        """Take a message of late rows, which say nothing of how their assets are now."""
        with self._lock:
            for name, rows in zip(scores.assets, np.bincount(scores.owner).tolist(), strict=True):
                if name in self._assets:
                    self._assets[name].late_rows += rows

    def see_names(self, names: Iterable[str]) -> None:
        """List assets from which no row has come yet."""
        with self._lock:
            for name in names:
                if len(self._assets) < MOST_ASSETS:
                    self._find_or_add(name).see_stored()

    def see_transitions(self, transitions: Iterable[tuple[Transition, int]]) -> None:
        """Take each asset's transitions in the log's order, with the times at which they were appended."""
        with self._lock:
            for transition, appended_ms in transitions:
                self._find_or_add(transition.alarm.asset).see_transition(transition, appended_ms)
                self._alarm_lists.clear()
                self.version += 1

    def alarms(self, branch: str = "") -> list[ShownAlarm]:
        """The current alarms of a branch, most urgent first, with one for each outage in place of its members."""
        with self._lock:
            return self._alarm_list(branch).shown

    def alarms_outside(self, branch: str) -> list[ShownAlarm]:
        """The current alarms of the rest of the plant. An outage is among them if any of its assets is."""
        if not branch:
            return []
        with self._lock:
            shown, outages = self._alarm_list("")

        def is_outside(alarm: ShownAlarm) -> bool:
            members = outages[alarm.id] if alarm.members else (alarm,)
            return not all(self._tree.holds(branch, member.asset) for member in members)

        return list(filter(is_outside, shown))

    def outage_members(self, alarm_id: str | None) -> tuple[Alarm, ...]:
        """The members of the current outage with this id; none for any other alarm."""
        if not alarm_id:
            return ()
        with self._lock:
            return self._alarm_list(branch_of_outage(alarm_id)).outages.get(alarm_id, ())

    def asset(self, name: str) -> AssetSummary | None:
        """One asset, or `None` if it is unknown or retired."""
        with self._lock:
            asset = self._assets.get(name)
            return asset.summary() if asset and asset.listed else None

    def names(self, branch: str = "") -> list[str]:
        """Every asset of a branch that is known and not retired."""
        with self._lock:
            return [asset.name for asset in self._within(branch) if asset.listed]

    def summaries(self, branch: str) -> list[AssetSummary]:
        """How each of those assets stands."""
        with self._lock:
            return [asset.summary() for asset in self._within(branch) if asset.listed]

    def standing_entries(self, branch: str) -> list[Transition]:
        """The entries of the journal, however old, that still tell how the assets of a branch stand."""
        with self._lock:
            return [entry for asset in self._within(branch) for entry in asset.standing_entries]

    def only_in_table(self) -> list[str]:
        """The assets of the plant's table of which nothing has been heard, not even that they are retired."""
        with self._lock:
            known = [name for name, asset in self._assets.items() if asset.listed or asset.retired]
        return self._tree.only_in_table(known)

    def placed_assets(self, branch: str) -> list[PlacedAsset]:
        """Where each asset of a branch stands, and in what condition."""
        with self._lock:
            return [
                PlacedAsset(asset.branch, asset.condition, asset.alarms[0] if asset.alarms else None)
                for asset in self._within(branch)
                if asset.listed
            ]

    def has_branch(self, branch: str) -> bool:
        """Whether any asset that is known and not retired is in a branch."""
        with self._lock:
            return any(asset.listed for asset in self._within(branch))

    def overview(
        self, search: str, condition: AssetCondition | None, offset: int, limit: int, branch: str = ""
    ) -> PlantOverview:
        """A branch's assets whose names hold `search`: a page of those in `condition`, or else a page of each."""
        search = search.strip().casefold()
        groups: dict[AssetCondition, list[LiveAsset]] = {each: [] for each in get_args(AssetCondition)}
        with self._lock:
            if len(self._sorted_assets) != len(self._assets):  # assets are never removed
                self._sorted_assets = sorted(self._assets.values(), key=attrgetter("name_order"))
            for asset in self._sorted_assets:
                if asset.listed and is_within(asset.branch, branch) and search in asset.name.casefold():
                    groups[asset.condition].append(asset)
            groups["alarm"].sort(key=attrgetter("alarm_order"))
            groups["returned"].sort(key=attrgetter("alarm_order"))
            chosen = [groups[condition]] if condition else groups.values()
            return PlantOverview(
                counts={each: len(group) for each, group in groups.items()},
                assets=[asset.summary() for group in chosen for asset in group[offset : offset + limit]],
            )

    def _within(self, branch: str) -> Iterable[LiveAsset]:
        return (asset for asset in self._assets.values() if is_within(asset.branch, branch))

    def _alarm_list(self, branch: str) -> AlarmList:
        if branch not in self._alarm_lists:
            whole_plant = self._alarm_list("") if branch else None
            if len(self._alarm_lists) >= MOST_ALARM_LISTS:
                self._alarm_lists.clear()
            self._alarm_lists[branch] = list_alarms(self._within(branch), branch, whole_plant)
        return self._alarm_lists[branch]

    def _find_or_add(self, name: str) -> LiveAsset:
        if name not in self._assets:
            self._assets[name] = LiveAsset(name, self._tree.branch_of(name))
            self.has_branches |= bool(self._assets[name].branch)
        return self._assets[name]
