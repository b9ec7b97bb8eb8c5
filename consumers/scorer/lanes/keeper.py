"""A session's lanes: it moves assets to them and back, routes their records, and collects their results."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from consumers.scorer.backlog import BacklogEntry, ReadingsRun
from consumers.scorer.lanes.lane import Action, Lane
from consumers.scorer.lanes.tasks import SnapshotTask
from consumers.scorer.lanes.triage import WIDE, Costs, claimed_command
from consumers.scorer.lanes.workers import LaneWorkers
from consumers.scorer.outbox import Outbox, ThrottledWarnings
from consumers.scorer.partitions import OwnedPartition
from stream_ad.broker import Message, Record
from stream_ad.messages.waiting import WaitingAssets
from stream_ad.monitoring.movable import MovableMonitor
from stream_ad.results import Results, Status

_SHARED_LANE_S = 3.0  # the long work that assets may bring to one lane
_MOST_WAITING_BYTES = 512_000_000  # in all lanes; past it the partitions that have most of that are not read
_TASK_BYTES = 500  # besides what it holds
_NAMED_ASSETS = 5
_DRAINING_S = 0.01  # between two looks at the lanes


class AssetsSnapshot(NamedTuple):
    """A Monitor's snapshot of some assets, which have seen every record before `offset`."""

    assets: list[str]
    snapshot: bytes
    offset: int


class LaneKeeper:
    """An asset is in the session's Monitor or in one lane. `asset in keeper` tells which."""

    def __init__(self, monitor: MovableMonitor) -> None:
        self._monitor = monitor
        self._workers = LaneWorkers()
        self._lanes: list[Lane] = []  # the one that has gone longest without delivering first
        self._lane_of: dict[str, Lane] = {}  # by asset
        self._filling: dict[OwnedPartition, tuple[Lane, float]] = {}  # a lane that has not begun, and its long work
        self._retiring: set[str] = set()  # assets that may be gone once their lanes have caught up
        self._overfull: set[OwnedPartition] = set()

    def __contains__(self, asset: object) -> bool:
        return asset in self._lane_of

    def move(self, owned: OwnedPartition, costs: Costs, offset: int) -> None:
        """Move assets that have seen every record before this offset. One for which there is no room stays behind."""
        arrivals = defaultdict(list)
        for asset, cost_s in costs.items():
            if asset in owned.assets and self._monitor.reserve(asset):
                arrivals[self._lane_with_room(owned, cost_s)].append(asset)
        for lane, assets in arrivals.items():
            self._monitor.lend(assets, lane.monitor)
            lane.admit(assets, offset)
            self._lane_of |= dict.fromkeys(assets, lane)

    def holds_back(self, owned: OwnedPartition, entry: BacklogEntry) -> bool:
        """Whether a partition's next entry must wait: for room in its lanes, or to know if an asset was retired."""
        if owned in self._overfull:
            return True
        if not self._retiring:
            return False
        if isinstance(entry, ReadingsRun):
            return not self._retiring.isdisjoint(entry.readings.assets)
        command = claimed_command(entry)
        return command is not None and (command.pattern is not None or command.asset in self._retiring)

    def divert(self, run: ReadingsRun) -> ReadingsRun:
        """Give each lane its windows of a run, and return the others."""
        if not self._lane_of or self._lane_of.keys().isdisjoint(run.readings.assets):
            return run
        lanes = np.array([self._lane_of.get(asset) for asset in run.readings.assets], object)
        for lane in dict.fromkeys(filter(None, lanes)):
            lane.add_readings(run.only(lanes == lane))
        return run.only(~lanes.astype(bool))

    def act(self, record: Record, assets: list[str], action: Action, size: int = 0) -> Results:
        """Do something to assets, wherever they are. The results of those in lanes are published from there.

        `size` is the bytes that the action holds on to while it waits.
        """
        if self._lane_of.keys().isdisjoint(assets):
            return action(self._monitor, assets)
        by_lane = defaultdict(list)
        for asset in assets:
            by_lane[self._lane_of.get(asset)].append(asset)
        others = by_lane.pop(None, [])
        for lane, own in by_lane.items():
            assert lane
            lane.add_action(record, own, action, size)
        return action(self._monitor, others) if others else Results()

    def await_retirement(self, asset: str) -> None:
        """Have what next concerns an asset wait for its lane, since it might then be a new asset."""
        self._retiring.add(asset)

    def end_rereads(self, owned: OwnedPartition, clock_ms: int) -> None:
        """The partition's reread has ended, and its lanes' do once they have come as far."""
        for lane in self._lanes_of(owned):
            lane.end_all_rereads(clock_ms)
        owned.unpublished.inherited.clear()

    def snapshots(self, owned: OwnedPartition, assets: list[str]) -> Iterator[AssetsSnapshot | None]:
        """Save those assets that are still there, one Monitor's at a time. It gives None while a lane is awaited.

        A lane saves its assets once it has had all that it had been given, so none is older than the request.
        """
        while assets := [asset for asset in assets if asset in owned.assets]:
            lane = self._lane_of.get(assets[0])
            together = [asset for asset in assets if self._lane_of.get(asset) is lane]
            assets = [asset for asset in assets if self._lane_of.get(asset) is not lane]
            offset = owned.position
            if lane is None or lane.is_idle:
                monitor = lane.monitor if lane else self._monitor
                yield AssetsSnapshot(together, monitor.snapshot(together), offset)
                continue
            task = SnapshotTask(None, together, records=0)
            lane.add(task)
            while not task.delivered:
                yield None
            yield AssetsSnapshot(task.assets, task.snapshot, offset)

    def start_jobs(self) -> None:
        self._filling.clear()
        for lane in self._lanes:
            lane.start(self._workers)

    def collect(self, outbox: Outbox) -> set[OwnedPartition]:
        """Put what the lanes have finished in the outbox, and return the partitions that it is of."""
        delivered = set()
        for lane in list(self._lanes):
            if not outbox.full and lane.collect(outbox):
                delivered.add(lane.owned)
                self._lanes.remove(lane)
                self._lanes.append(lane)
                self._follow_retirements(lane)
        return delivered

    def drain(self, patience_s: float) -> set[OwnedPartition]:
        """Wait for the lanes to catch up, and drop their results. Returns the partitions of those that have not."""
        deadline = time.monotonic() + patience_s
        while (busy := {lane.owned for lane in self._lanes if not lane.is_idle}) and time.monotonic() < deadline:
            self.start_jobs()
            time.sleep(_DRAINING_S)
            self.collect(Outbox(0, ThrottledWarnings()))
        return busy

    def bring_back(self, owned: OwnedPartition, deadline: float) -> None:
        """Until the deadline, return the assets of lanes that have caught up, unless long work may come at any time."""
        for lane in self._lanes_of(owned):
            if lane.is_idle and time.monotonic() < deadline:
                assets = list(lane.assets)
                staying = [*lane.monitor.wider_than(WIDE, assets), *lane.monitor.about_to_fit(assets)]
                if returning := sorted(lane.assets.difference(staying)):
                    self._monitor.take_back(returning, lane.monitor)
                self._dismiss(lane, returning)
                if not lane.assets:
                    self._lanes.remove(lane)

    def unpublished(self, owned: OwnedPartition) -> list[Message]:
        """The messages that must be committed with a partition's offset, for the assets that trail it."""
        offsets = dict(owned.unpublished.inherited)
        for lane in self._lanes_of(owned):
            offsets |= lane.unpublished_offsets()
        trailing = {asset: offset for asset, offset in offsets.items() if offset < owned.offset_to_commit}
        return owned.unpublished.changes(owned.partition, trailing)

    def survey(self, partitions: Iterable[OwnedPartition]) -> None:
        """Note in each partition what waits in its lanes, and hold back those for which there is no more room."""
        sizes = {}
        for owned in partitions:
            busy = [lane for lane in self._lanes_of(owned) if not lane.is_idle]
            tasks = [task for lane in busy for task in lane.tasks]
            owned.waiting = _waiting_assets(busy, records=sum(task.records for task in tasks))
            sizes[owned] = sum(_TASK_BYTES + task.size for task in tasks)
        is_full = sum(sizes.values()) > _MOST_WAITING_BYTES
        self._overfull = {owned for owned, size in sizes.items() if is_full and size * len(sizes) > _MOST_WAITING_BYTES}

    def statuses(self) -> dict[str, Status]:
        return {asset: status for lane in self._lanes for asset, status in lane.statuses.items()}

    def give_up(self, owned: OwnedPartition) -> None:
        """Drop a partition's lanes, with whatever they have not delivered."""
        for lane in self._lanes_of(owned):
            lane.abandon()
            self._dismiss(lane, list(lane.assets))
            self._lanes.remove(lane)
        self._filling.pop(owned, None)

    def close(self) -> None:
        for lane in self._lanes:
            lane.abandon()
        self._workers.close()

    def _lanes_of(self, owned: OwnedPartition) -> list[Lane]:
        return [lane for lane in self._lanes if lane.owned is owned]

    def _lane_with_room(self, owned: OwnedPartition, cost_s: float) -> Lane:
        """Assets that come at the same time share a lane, since it is far quicker to fit them together."""
        lane, total_s = self._filling.get(owned, (None, 0))
        if lane is None or total_s + cost_s > _SHARED_LANE_S:
            lane, total_s = Lane(owned, self._monitor.sibling()), 0
            self._lanes.append(lane)
        if cost_s <= _SHARED_LANE_S:
            self._filling[owned] = lane, total_s + cost_s
        return lane

    def _follow_retirements(self, lane: Lane) -> None:
        retired = [asset for asset in lane.assets if asset not in lane.monitor.assets]
        self._monitor.forget(retired)
        lane.owned.assets.difference_update(retired)
        self._dismiss(lane, retired)
        if lane.is_idle:
            self._retiring -= lane.assets

    def _dismiss(self, lane: Lane, assets: Iterable[str]) -> None:
        for asset in assets:
            lane.dismiss(asset)
            del self._lane_of[asset]
            self._retiring.discard(asset)


def _waiting_assets(busy: list[Lane], records: int) -> WaitingAssets:
    """What waits in some lanes, with the names of those assets that have waited longest."""
    oldest = {lane: record.time_ms for lane in busy if (record := lane.oldest_unpublished)}
    longest_first = sorted(oldest, key=oldest.__getitem__)[:_NAMED_ASSETS]
    names = [asset for lane in longest_first for asset in sorted(lane.assets)]
    assets = sum(len(lane.assets) for lane in oldest)
    return WaitingAssets(
        assets=assets, names=tuple(names[:_NAMED_ASSETS]), records=records, since_ms=min(oldest.values(), default=None)
    )
