"""One lane: some assets of a partition, their Monitor, and the tasks that wait for it."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from functools import partial
from itertools import chain

import numpy as np

from consumers.scorer.backlog import ReadingsRun
from consumers.scorer.lanes.costs import CostForecast
from consumers.scorer.lanes.tasks import ActionTask, EndOfRereadTask, LaneTask, ScoringTask
from consumers.scorer.lanes.workers import LaneWorkers
from consumers.scorer.outbox import Outbox
from consumers.scorer.partitions import OwnedPartition
from stream_ad.abandoning import abandoned_on, stop_if_abandoned
from stream_ad.broker import Record
from stream_ad.monitoring.monitor import Monitor
from stream_ad.monitoring.movable import MovableMonitor
from stream_ad.results import Results, Status

Action = Callable[[Monitor, list[str]], Results]  # what a tick or a command does to some assets

_JOB_S = (
    0.5  # of tasks at a time, unless one alone is longer, so that lanes take turns and results come as they are made
)


class Lane:
    """Only the scorer's thread calls it. Its Monitor belongs to a worker while a job runs."""

    def __init__(self, owned: OwnedPartition, monitor: MovableMonitor) -> None:
        self.owned = owned
        self.monitor = monitor
        self.assets: set[str] = set()
        self.statuses: dict[str, Status] = {}  # as of its last job
        self._rereading: set[str] = set()  # assets for which the end of the reread is not yet among the tasks
        self._publishes_from: dict[str, int] = {}  # the offset for each of the others
        self._waiting: deque[LaneTask] = deque()
        self._running: list[LaneTask] = []
        self._job: Future[None] | None = None
        self._abandoned = threading.Event()

    @property
    def tasks(self) -> list[LaneTask]:
        """Those that are not delivered yet, in order."""
        return [*self._running, *self._waiting]

    @property
    def is_idle(self) -> bool:
        return not (self._running or self._waiting)

    @property
    def oldest_unpublished(self) -> Record | None:
        return next((task.record for task in chain(self._running, self._waiting) if task.record), None)

    def admit(self, assets: Sequence[str], offset: int) -> None:
        """Take on assets that have been lent to its Monitor, and have seen every record before this offset."""
        self.assets.update(assets)
        self.statuses = self.monitor.statuses()
        if self.owned.is_scoring:
            self._publishes_from |= dict.fromkeys(assets, offset)
        else:
            self._rereading.update(assets)

    def dismiss(self, asset: str) -> None:
        self.assets.remove(asset)
        self._rereading.discard(asset)
        self._publishes_from.pop(asset, None)
        self.statuses.pop(asset, None)

    def unpublished_offsets(self) -> dict[str, int]:
        """For each asset, the offset from which its results have reached no outbox, here or at a former owner."""
        oldest = self.oldest_unpublished
        reached = oldest.offset if oldest else self.owned.position
        publishing = {asset: max(reached, first) for asset, first in self._publishes_from.items()}
        return publishing | {asset: self._reread_end(asset) for asset in self._rereading}

    def add(self, task: LaneTask) -> None:
        self._waiting.append(task)

    def add_readings(self, run: ReadingsRun) -> None:
        """Queue a run of its assets' readings. Each asset's reread may end at another place in it."""
        if self._rereading:
            windows = zip(run.readings.assets, run.records, strict=True)
            reread = np.array([self._is_reread(asset, record) for asset, record in windows])
            if reread.any():
                self._add_to_scoring(run.only(reread), publishes=False)
            if reread.all():
                return
            run = run.only(~reread)
            self._end_reread(self._rereading.intersection(run.readings.assets), run.records[0].time_ms)
        self._add_to_scoring(run, publishes=True)

    def add_action(self, record: Record, assets: list[str], action: Action, size: int) -> None:
        """Queue what a tick or a command does to these of its assets."""
        reread = [asset for asset in assets if self._is_reread(asset, record)]
        if reread:
            self.add(ActionTask(None, lambda monitor: action(monitor, reread), size=size))
        if others := [asset for asset in assets if not self._is_reread(asset, record)]:
            self._end_reread(self._rereading.intersection(others), record.time_ms)
            self.add(ActionTask(record, lambda monitor: action(monitor, others), size=size))

    def end_all_rereads(self, clock_ms: int) -> None:
        self._end_reread(set(self._rereading), clock_ms)

    def start(self, workers: LaneWorkers) -> None:
        """Give the next tasks to a worker, unless one is at it."""
        if self._running or not self._waiting:
            return
        forecast = CostForecast(self.monitor)
        job_s = 0.0
        while self._waiting:
            task_s = self._waiting[0].expected_s(forecast)
            if self._running and job_s + task_s > _JOB_S:
                break
            self._running.append(self._waiting.popleft())
            job_s += task_s
        self._job = workers.submit(partial(self._compute, tuple(self._running)), job_s)

    def collect(self, outbox: Outbox) -> bool:
        """Deliver the tasks of a job that has ended, and say if one has. It raises what the job raised."""
        if self._job is None or not self._job.done():
            return False
        self._job.result()
        for task in self._running:
            task.deliver(self.owned, outbox)
        self._running, self._job = [], None
        self.statuses = self.monitor.statuses()
        return True

    def abandon(self) -> None:
        """Have its job end soon. The lane is of no use afterwards."""
        self._abandoned.set()

    def _compute(self, tasks: Sequence[LaneTask]) -> None:
        with abandoned_on(self._abandoned):
            for task in tasks:
                stop_if_abandoned()
                task.compute(self.monitor)

    def _add_to_scoring(self, run: ReadingsRun, publishes: bool) -> None:
        """Runs that follow each other share a call of the Monitor, so that their assets are fitted together."""
        task = self._waiting[-1] if self._waiting else None
        if not (isinstance(task, ScoringTask) and task.has_room and bool(task.record) == publishes):
            task = ScoringTask(run.records[0] if publishes else None)
            self.add(task)
        task.add(run)

    def _is_reread(self, asset: str, record: Record) -> bool:
        return asset in self._rereading and record.offset < self._reread_end(asset)

    def _reread_end(self, asset: str) -> int:
        """Former owners have published the asset's results of every record before this offset."""
        partitions_end = self.owned.reread_end
        return min(self.owned.unpublished.inherited.get(asset, partitions_end), partitions_end)

    def _end_reread(self, assets: set[str], clock_ms: int) -> None:
        if not assets:
            return
        for asset in assets:
            self._publishes_from[asset] = self._reread_end(asset)
            self.owned.unpublished.inherited.pop(asset, None)
        self._rereading -= assets
        self.add(EndOfRereadTask(None, assets, self.owned.published_alarms.split_off(assets), clock_ms))
