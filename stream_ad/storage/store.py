"""What every store promises. Times are milliseconds since 1970 in UTC, and a range includes both its ends."""

import threading
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from statistics import median_low
from typing import Protocol

from stream_ad.alarms.commands import Kind
from stream_ad.alarms.records import Transition
from stream_ad.errors import TryLater
from stream_ad.results import HealthReview, Scores, Status
from stream_ad.storage.health import HealthRecords
from stream_ad.storage.raw_rows import RawRows

LATEST_MS = 9_000_000_000_000  # in the year 2255, shortly before InfluxDB's clock ends
RECENT_ROWS = 60  # this many rows are enough to show a trend


class StoreUnavailable(TryLater):
    """The store is down, full or wrongly set up. Part of a write may be stored, so send all of it again."""


@dataclass(frozen=True)
class Rejection:
    """Points that the store will never take. The others of their write are stored."""

    points: int
    reason: str


@dataclass(frozen=True)
class ScoreTrend:
    """An asset's highest scores in each interval that has rows. `None` means that no row of it had that score."""

    times_ms: list[int] = field(default_factory=list)  # where each interval starts
    score: list[float | None] = field(default_factory=list)
    alarm: list[bool] = field(default_factory=list)
    learners: dict[str, list[float | None]] = field(default_factory=dict)
    mode: list[int] = field(default_factory=list)  # 0 where no row had one


@dataclass(frozen=True)
class SensorTrend:
    """A sensor's means in each interval that has values, and the extremes that a mean would hide."""

    times_ms: list[int] = field(default_factory=list)  # where each interval starts
    actual: list[float] = field(default_factory=list)
    expected: list[float | None] = field(default_factory=list)
    lowest: list[float] = field(default_factory=list)  # of the actual values
    highest: list[float] = field(default_factory=list)
    tolerance: list[float | None] = field(default_factory=list)  # how far from `expected` healthy readings lie
    residual: list[float | None] = field(default_factory=list)  # the mean of actual less expected, where both are


@dataclass(frozen=True)
class PairedSamples:
    """Readings of two sensors from the same rows, oldest first. They are as they were read, and no means."""

    times_ms: list[int] = field(default_factory=list)
    x: list[float] = field(default_factory=list)
    y: list[float] = field(default_factory=list)
    healthy: list[bool] = field(default_factory=list)  # in that minute the asset was watched, and within its limit
    alarm: list[bool] = field(default_factory=list)  # in that minute it was in alarm


@dataclass(frozen=True)
class TimeInStatus:
    """How an asset spent a period, to the minute. `status_ms` and `without_rows_ms` add up to the period."""

    status_ms: dict[Status, int]  # only the statuses that it had
    alarm_ms: int  # of the time in any status
    without_rows_ms: int


@dataclass(frozen=True)
class LatestScore:
    """What is stored of an asset's newest row."""

    time_ms: int
    status: Status
    score: float | None
    alarm: bool
    sensors: str  # the responsible ones, joined by `|`
    mode: int


@dataclass(frozen=True)
class SensorValue:
    """One stored reading of a sensor, and what was expected of it."""

    time_ms: int
    actual: float
    expected: float | None


@dataclass(frozen=True)
class LastValues:
    """An asset's last row, and each sensor's last value, which can be older."""

    time_ms: int | None = None
    recent_ms: int = 0  # the time that its last 60 rows take, with any gap counted as a usual step
    learners: dict[str, float] = field(default_factory=dict)  # those with a score on that row
    sensors: dict[str, SensorValue] = field(default_factory=dict)


@dataclass(frozen=True)
class SensorDescription:
    """What a chart tells of a sensor besides its values."""

    description: str = ""
    unit: str = ""
    high: float | None = None
    low: float | None = None


@dataclass(frozen=True)
class AssetDescription:
    """All of an asset's described sensors, from one of its rows on. It replaces the one before, even if it is empty."""

    asset: str
    time_ms: int
    sensors: dict[str, SensorDescription]


@dataclass
class ChosenResults:
    """All that the writer has chosen to store at one time."""

    transitions: list[Transition] = field(default_factory=list)
    descriptions: list[AssetDescription] = field(default_factory=list)
    scores: list[Scores] = field(default_factory=list)  # the rows whose scores to store
    sensors: list[Scores] = field(default_factory=list)  # the rows whose sensors to store
    reviews: list[HealthReview] = field(default_factory=list)


class Store(Protocol):
    """Keeps scores, sensors' values and descriptions, and transitions, and answers questions about the past.

    Every call blocks, is safe from any thread, and may raise `StoreUnavailable`.
    Writing the same results again changes nothing, and other results for the same time replace them.
    Of the rows that the Monitor set aside, only the values of late ones are written, and they replace no other row's.
    """

    @property
    def health(self) -> HealthRecords:
        """The reviews that `write` has stored."""

    @property
    def raw_rows(self) -> RawRows:
        """The stored rows one by one."""

    def write(self, chosen: ChosenResults) -> list[Rejection]:
        """Store results of every kind, as the next four methods do, in as few requests as can be."""

    def write_scores(self, batches: Sequence[Scores]) -> list[Rejection]:
        """Store each row's status, mode, scores, flags and responsible sensors."""

    def write_sensors(self, batches: Sequence[Scores]) -> list[Rejection]:
        """Store each row's actual and expected values, for the sensors that are not missing. Late rows count."""

    def write_descriptions(self, descriptions: Sequence[AssetDescription]) -> list[Rejection]:
        """Store how assets' sensors are described."""

    def write_transitions(self, transitions: Sequence[Transition]) -> list[Rejection]:
        """Store each transition whole. Several at one instant do not overwrite each other."""

    def summarise(self, stop: threading.Event, *, gently: bool = False) -> bool:
        """Do some of the upkeep that makes long periods quick to read, and tell whether more is due.

        Answers are whole without it. It may raise `Stopped` once `stop` is set. With `gently`, a store that has a
        server rests for as long as it works.
        """

    def score_trend(self, asset: str, start_ms: int, end_ms: int, points: int) -> ScoreTrend:
        """An asset's scores over a range, in at most `points` intervals, oldest first.

        Intervals that would be over a quarter of an hour or of a day are whole hours or days in UTC, so a long trend
        can have as few as a quarter of `points`.
        """

    def sensor_trends(
        self, asset: str, sensors: Sequence[str], start_ms: int, end_ms: int, points: int, angles: Collection[str] = ()
    ) -> dict[str, SensorTrend]:
        """The values of each of `sensors` over a range, in at most `points` intervals, oldest first.

        The values of late rows fill the gaps between the others. Each of `angles` has an interval's first reading
        in place of its mean, and a residual and tolerance that go the short way round.
        """

    def paired_samples(self, asset: str, x: str, y: str, start_ms: int, end_ms: int, limit: int) -> PairedSamples:
        """At most `limit` rows that have both sensors, spread over a range."""

    def time_in_status(self, start_ms: int, end_ms: int, asset: str | None = None) -> dict[str, TimeInStatus]:
        """How one asset, or each, spent a range. One that has no row in it is left out."""

    def sensor_names(self, asset: str, start_ms: int = 0, end_ms: int = LATEST_MS) -> list[str]:
        """The sensors of which a value is stored, sorted.

        A store that cannot search all times at once gives those of this range, and of the day before it.
        """

    def descriptions(self, asset: str, end_ms: int) -> dict[str, SensorDescription]:
        """An asset's described sensors as they were at a time."""

    def latest_scores(self, asset: str | None = None, start_ms: int = 0) -> dict[str, LatestScore]:
        """The newest row of one asset, or of each, if it is from `start_ms` or later."""

    def last_values(self, asset: str, end_ms: int) -> LastValues:
        """The last scores and sensor values that are stored of an asset up to a time, but for those of late rows.

        A store that cannot search all times at once leaves out a value that is over a day older than the last row.
        """

    def first_score_ms(self, start_ms: int, end_ms: int) -> int | None:
        """When any asset first had a score in a range."""

    def transitions(
        self,
        start_ms: int,
        end_ms: int,
        *,
        asset: str | None = None,
        kind: Kind | None = None,
        holds: Callable[[str], bool] | None = None,
        limit: int,
    ) -> list[Transition]:
        """The newest `limit` transitions that match, newest first. `holds` chooses assets by their names."""

    def close(self) -> None: ...


def recent_ms(times_ms: Sequence[int]) -> int:
    """How long rows at these times, given newest first, would take if every step were the median one."""
    steps_ms = [later - earlier for later, earlier in pairwise(times_ms)]
    return len(steps_ms) * median_low(steps_ms) if steps_ms else 0


def interval_ms(start_ms: int, end_ms: int, points: int) -> int:
    """The width at which at most `points` intervals cover a range. `points` must be 2 or more.

    Intervals start at multiples of the width, so a trend does not shimmer as its range slides.
    """
    return max(1, (end_ms - start_ms) // (points - 1) + 1)
