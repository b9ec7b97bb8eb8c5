"""What a lane can be asked to do. A task is computed on a worker's thread, and then delivered on the scorer's."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field

from consumers.scorer.backlog import ReadingsRun
from consumers.scorer.lanes.costs import CostForecast, scoring_s, weighed_values
from consumers.scorer.outbox import Outbox
from consumers.scorer.partitions import OwnedPartition
from consumers.scorer.published_alarms import PublishedAlarms, log_corrections
from consumers.scorer.publishing import publish_all, publish_results
from stream_ad.alarms.records import Transition
from stream_ad.broker import Record
from stream_ad.monitoring.monitor import Monitor
from stream_ad.readings import Readings
from stream_ad.results import Results

_JOINED_VALUES = 500_000  # as many as are fitted at a time

# What waiting takes in memory.
_WINDOW_BYTES = 300
_VALUE_BYTES = 8


@dataclass(eq=False)
class LaneTask(ABC):
    """One call of a lane's Monitor."""

    record: Record | None  # the first whose results it publishes; None if it publishes those of none
    records: int = field(default=1, kw_only=True)  # how many it stands for
    size: int = field(default=0, kw_only=True)  # the bytes of what it holds

    def expected_s(self, forecast: CostForecast) -> float:
        return 0

    @abstractmethod
    def compute(self, monitor: Monitor) -> None:
        """Do the work, and keep the outcome. It must touch nothing but the Monitor and the task."""

    @abstractmethod
    def deliver(self, owned: OwnedPartition, outbox: Outbox) -> None:
        """Put the outcome in the outbox."""


@dataclass(eq=False)
class ScoringTask(LaneTask):
    """Readings. Those of a reread have no `record`, and their results are dropped."""

    _runs: list[ReadingsRun] = field(default_factory=list)
    _values: int = 0
    _results: Results = field(default_factory=Results)
    records: int = field(default=0, kw_only=True)

    @property
    def has_room(self) -> bool:
        return self._values < _JOINED_VALUES

    def add(self, run: ReadingsRun) -> None:
        self._runs.append(run)
        self._values += weighed_values(run.readings)
        self.records += len(run.records)
        self.size += _VALUE_BYTES * len(run.readings.values)
        self.size += sum(_WINDOW_BYTES + len(record.value or b"") for record in run.records)

    def expected_s(self, forecast: CostForecast) -> float:
        return sum(max(sum(forecast.long_work_s(run.readings).values()), scoring_s(run.readings)) for run in self._runs)

    def compute(self, monitor: Monitor) -> None:
        self._results = monitor.process(Readings.join([run.readings for run in self._runs]))

    def deliver(self, owned: OwnedPartition, outbox: Outbox) -> None:
        if self.record:
            publish_results(self._results, self._runs, {owned.partition: owned}, outbox)


@dataclass(eq=False)
class ActionTask(LaneTask):
    """A tick or a command. One of a reread has no `record`, and its results are dropped."""

    _action: Callable[[Monitor], Results]
    _results: Results = field(default_factory=Results)

    def compute(self, monitor: Monitor) -> None:
        self._results = self._action(monitor)

    def deliver(self, owned: OwnedPartition, outbox: Outbox) -> None:
        if self.record:
            publish_all(owned, self._results, outbox)


@dataclass(eq=False)
class EndOfRereadTask(LaneTask):
    """Compares some assets' alarms with those that former owners published, and corrects what differs."""

    _assets: set[str]
    _published: PublishedAlarms  # of those assets alone
    _clock_ms: int
    _taken_over: bool = False
    _corrections: list[Transition] = field(default_factory=list)

    def compute(self, monitor: Monitor) -> None:
        self._taken_over = monitor.take_over_alarms(self._published.recalled)
        current = [alarm for alarm in monitor.alarms() if alarm.asset in self._assets]
        self._corrections = self._published.corrections(current, self._clock_ms)

    def deliver(self, owned: OwnedPartition, outbox: Outbox) -> None:
        if self._taken_over:
            owned.request_snapshot()
        for transition in self._corrections:
            outbox.add_transition(owned, transition)
        log_corrections(owned.partition, self._corrections)


@dataclass(eq=False)
class SnapshotTask(LaneTask):
    """Saves some assets once the lane has come this far."""

    assets: list[str]  # afterwards without any that were retired
    snapshot: bytes = b""
    delivered: bool = False  # all results before it are in the outbox

    def compute(self, monitor: Monitor) -> None:
        self.assets = [asset for asset in self.assets if asset in monitor.assets]
        self.snapshot = monitor.snapshot(self.assets)

    def deliver(self, owned: OwnedPartition, outbox: Outbox) -> None:
        self.delivered = True
