"""The plant as it stands now: every asset's newest row and current alarms, kept in memory from the log."""

import threading
from collections.abc import Iterable
from operator import attrgetter
from typing import get_args

from pydantic import BaseModel, Field

from stream_ad.alarms.outages import gather
from stream_ad.alarms.records import Alarm, Transition
from stream_ad.console.assets import Asset, AssetSummary, Condition, Row, urgency

MOST_ASSETS = 200_000  # past this, only assets with alarms are added


class ShownAlarm(Alarm):
    """An alarm, or an outage: the one alarm for many assets that fell silent together."""

    members: int = Field(0, description="An outage's number of assets; 0 for an alarm of one asset.")


class Overview(BaseModel):
    counts: dict[Condition, int] = Field(description="Of the assets that match the search, worst condition first.")
    assets: list[AssetSummary] = Field(description="One page of each condition, or of the one asked for.")


class Board:
    """One thread feeds it while any number read."""

    def __init__(self) -> None:
        self.version = 0  # grows whenever an alarm changes
        self._lock = threading.Lock()
        self._assets: dict[str, Asset] = {}
        self._by_name: list[Asset] = []
        self._shown: list[ShownAlarm] | None = None
        self._outages: dict[str, tuple[Alarm, ...]] = {}

    def see_rows(self, rows: Iterable[tuple[str, Row]], appended_ms: int) -> None:
        with self._lock:
            for name, row in rows:
                if name in self._assets or len(self._assets) < MOST_ASSETS:
                    self._asset(name).see_row(row, appended_ms)

    def see_names(self, names: Iterable[str]) -> None:
        """List assets from which no row has come yet."""
        with self._lock:
            for name in names:
                if len(self._assets) < MOST_ASSETS:
                    self._asset(name)

    def see_transitions(self, transitions: Iterable[tuple[Transition, int]]) -> None:
        """Take each asset's transitions in the log's order, with the times at which they were appended."""
        with self._lock:
            for transition, appended_ms in transitions:
                self._asset(transition.alarm.asset).see_transition(transition, appended_ms)
                self._shown = None
                self.version += 1

    def alarms(self) -> list[ShownAlarm]:
        """The current alarms, most urgent first."""
        with self._lock:
            if self._shown is None:
                outages, alone = gather(alarm for asset in self._assets.values() for alarm in asset.alarms)
                shown = [ShownAlarm.model_construct(**vars(alarm)) for alarm in alone]
                self._outages = {}
                for outage in outages:
                    shown.append(ShownAlarm(**vars(outage.alarm), members=len(outage.members)))
                    self._outages[shown[-1].id] = outage.members
                self._shown = sorted(shown, key=urgency)
            return self._shown

    def outage(self, alarm_id: str | None) -> tuple[Alarm, ...]:
        """The members of the current outage with this id; none for any other alarm."""
        self.alarms()
        with self._lock:
            return self._outages.get(alarm_id or "", ())

    def asset(self, name: str) -> AssetSummary | None:
        with self._lock:
            asset = self._assets.get(name)
            return asset.summary() if asset and not asset.retired else None

    def overview(self, search: str, condition: Condition | None, offset: int, limit: int) -> Overview:
        search = search.strip().casefold()
        groups: dict[Condition, list[Asset]] = {condition: [] for condition in get_args(Condition)}
        with self._lock:
            if len(self._by_name) != len(self._assets):
                self._by_name = sorted(self._assets.values(), key=attrgetter("order"))
            for asset in self._by_name:
                if not asset.retired and search in asset.name.casefold():
                    groups[asset.condition].append(asset)
            groups["alarm"].sort(key=attrgetter("badness"))
            groups["returned"].sort(key=attrgetter("badness"))
            chosen = [groups[condition]] if condition else groups.values()
            return Overview(
                counts={condition: len(group) for condition, group in groups.items()},
                assets=[asset.summary() for group in chosen for asset in group[offset : offset + limit]],
            )

    def _asset(self, name: str) -> Asset:
        if name not in self._assets:
            self._assets[name] = Asset(name)
        return self._assets[name]
