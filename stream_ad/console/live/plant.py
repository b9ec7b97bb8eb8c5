"""The plant as it stands now: every asset's newest row and current alarms, kept in memory from the log."""

import threading
from collections.abc import Iterable
from operator import attrgetter
from typing import get_args

import numpy as np
from pydantic import BaseModel, Field

from stream_ad.alarms.outages import gather
from stream_ad.alarms.records import Alarm, Transition
from stream_ad.console.live.asset import AssetCondition, AssetSummary, LiveAsset
from stream_ad.console.live.ranking import urgency
from stream_ad.console.live.trend import trend_steps
from stream_ad.results import Scores

MOST_ASSETS = 200_000  # past this, only assets with alarms are added


class ShownAlarm(Alarm):
    """An alarm, or an outage: the one alarm for many assets that fell silent together."""

    members: int = Field(0, description="An outage's number of assets; 0 for an alarm of one asset.")
    frozen: bool = Field(False, description="The asset's model learns nothing, so `accept` would be refused.")


class PlantOverview(BaseModel):
    """The assets, grouped by their condition."""

    counts: dict[AssetCondition, int] = Field(description="Of the assets that match the search, worst condition first.")
    assets: list[AssetSummary] = Field(description="One page of each condition, or of the one asked for.")


class PlantView:
    """Every asset that the console knows of, and the list of their current alarms. It is safe from any thread."""

    def __init__(self) -> None:
        self.version = 0  # grows whenever an alarm changes
        self._lock = threading.Lock()
        self._assets: dict[str, LiveAsset] = {}
        # These are worked out from the assets when they are asked for, and kept until they are out of date.
        self._sorted_assets: list[LiveAsset] = []
        self._shown_alarms: list[ShownAlarm] | None = None
        self._outages: dict[str, tuple[Alarm, ...]] = {}  # the members of each, by its id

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
                self._shown_alarms = None
                self.version += 1

    def alarms(self) -> list[ShownAlarm]:
        """The current alarms, most urgent first, with one for each outage in place of its members."""
        with self._lock:
            if self._shown_alarms is None:
                outages, alone = gather(alarm for asset in self._assets.values() for alarm in asset.alarms)
                shown = [
                    ShownAlarm.model_construct(**vars(alarm), frozen=self._assets[alarm.asset].commissioning.frozen)
                    for alarm in alone
                ]
                self._outages = {}
                for outage in outages:
                    alarm = ShownAlarm(**vars(outage.alarm), members=len(outage.members))
                    shown.append(alarm)
                    self._outages[alarm.id] = outage.members
                self._shown_alarms = sorted(shown, key=urgency)
            return self._shown_alarms

    def outage_members(self, alarm_id: str | None) -> tuple[Alarm, ...]:
        """The members of the current outage with this id; none for any other alarm."""
        self.alarms()  # brings the outages up to date
        with self._lock:
            return self._outages.get(alarm_id or "", ())

    def asset(self, name: str) -> AssetSummary | None:
        """One asset, or `None` if it is unknown or retired."""
        with self._lock:
            asset = self._assets.get(name)
            return asset.summary() if asset and asset.listed else None

    def names(self) -> list[str]:
        """Every asset that is known and not retired."""
        with self._lock:
            return [name for name, asset in self._assets.items() if asset.listed]

    def overview(self, search: str, condition: AssetCondition | None, offset: int, limit: int) -> PlantOverview:
        """The assets whose names hold `search`: a page of those in `condition`, or else a page of each condition."""
        search = search.strip().casefold()
        groups: dict[AssetCondition, list[LiveAsset]] = {each: [] for each in get_args(AssetCondition)}
        with self._lock:
            if len(self._sorted_assets) != len(self._assets):  # assets are never removed
                self._sorted_assets = sorted(self._assets.values(), key=attrgetter("name_order"))
            for asset in self._sorted_assets:
                if asset.listed and search in asset.name.casefold():
                    groups[asset.condition].append(asset)
            groups["alarm"].sort(key=attrgetter("alarm_order"))
            groups["returned"].sort(key=attrgetter("alarm_order"))
            chosen = [groups[condition]] if condition else groups.values()
            return PlantOverview(
                counts={each: len(group) for each, group in groups.items()},
                assets=[asset.summary() for group in chosen for asset in group[offset : offset + limit]],
            )

    def _find_or_add(self, name: str) -> LiveAsset:
        if name not in self._assets:
            self._assets[name] = LiveAsset(name)
        return self._assets[name]
