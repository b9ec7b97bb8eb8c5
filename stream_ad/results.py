"""What the Monitor makes of readings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from stream_ad.alarms.records import Transition
from stream_ad.settings.sensors import SensorSettings


class Status(IntEnum):
    """Whether a row was scored. Files and messages spell a status by its name, in lower case."""

    warming_up = 0
    watching = 1
    no_values = 2  # every watched sensor is missing
    late = 3  # older than a row that the asset already has
    duplicate = 4  # at the same time as the asset's newest row
    far_future = 5  # further ahead of the log's clock than `limits.future_s`
    far_past = 6  # before 1970
    adopting = 7  # it is watched with lowered cover, while accepted behaviour is learnt
    off = 8  # the asset's `off_when` condition holds
    settling = 9  # it is coasting down, has just started, or is on its way between two modes
    unscored = 10  # it has values and a model, but no learner could judge it
    ahead = 11  # far later than the time that has passed since the asset's last row

    @property
    def set_aside(self) -> bool:
        """The row left its asset untouched, and must not overwrite what is stored for its time."""
        return self in (Status.late, Status.duplicate, Status.far_future, Status.far_past, Status.ahead)


@dataclass(frozen=True)
class SensorHealth:
    """One sensor against the reference, over the rows of a review. All but `distance` is in plant units."""

    distance: float  # of the median reading, in spreads; about 0.67 in health
    deviation: float  # the mean of actual less expected
    expected: float  # the mean of what the reference expects
    spread: float  # by how much healthy readings scatter around that
    highest: float | None  # reading, which is what a plain limit applies to; None for an angle or a counter
    lowest: float | None
    wanders: bool = False  # it has always moved by itself, so that its drift is not taken for wear
    counter: bool = False  # its figures are increments from one row to the next


@dataclass(frozen=True)
class HealthReview:
    """How far an asset's latest rows were from its reference. There is one about twice a day."""

    asset: str
    time_ms: int  # of the last of those rows
    reference: int  # tells one reference from another: it changes when an acceptance or a model moves the reference
    alarm: bool  # an anomaly stood
    sensors: dict[str, SensorHealth]  # those that can wear, and that ran in conditions that the reference knows


@dataclass(frozen=True)
class Scores:
    """The results of assets that have the same number of sensors and the same learners' columns.

    Rows are grouped by asset, and in log order within it. A number is NaN where a row has none.
    """

    assets: Sequence[str]  # [asset]
    sensors: Sequence[tuple[str, ...]]  # [asset]: all that the asset has reported, which name its columns
    learner_names: tuple[str, ...]
    owner: NDArray[np.intp]  # [row]: index into `assets`
    source: NDArray[np.intp]  # [row]: index into the `times_ms` of the readings; -1 if it waited for its turn
    times_ms: NDArray[np.int64]  # [row]
    status: NDArray[np.uint8]  # [row]: a `Status`
    progress: NDArray[np.float32]  # [row]: how much of the warm-up or adoption is done, from 0 to 1
    mode: NDArray[np.int8]  # [row]: the operating mode, numbered from 1; 0 on a row that has none
    learners: NDArray[np.float32]  # [row, learner]: each score divided by its limit
    score: NDArray[np.float32]  # [row]: 1 is the limit
    alarm: NDArray[np.bool_]  # [row]: the anomaly condition, after delays, whatever an operator did
    change: NDArray[np.bool_]  # [row]: behaviour has just changed, into a fault or out of it
    shares: NDArray[np.float32]  # [row, sensor]: responsibility; a scored row sums to 1
    ranking: NDArray[np.int16]  # [row, rank]: the responsible columns, most responsible first; -1 pads
    actual: NDArray[np.float64]  # [row, sensor]: in plant units; a totaliser's or late counter's is its increment
    expected: NDArray[np.float64]  # [row, sensor]: likewise
    described: Mapping[str, Mapping[str, SensorSettings]] = field(default_factory=dict)  # by asset, and by sensor
    reviews: Sequence[HealthReview] = ()  # those that were made at one of these rows, in order within each asset

    def responsible(self) -> list[str]:
        """For each row, the names of its responsible sensors joined by `|`; empty if it was not scored."""
        names = np.array([(*sensors, "") for sensors in self.sensors], dtype=object)
        ranked = names[self.owner[:, None], self.ranking].tolist()
        return ["|".join(filter(None, row)) for row in ranked]


@dataclass(frozen=True)
class Refusal:
    """A whole window that was not taken. Its rows appear in no `Scores`."""

    window: int  # index into the `assets` of the readings
    rule: str  # a short name to count by, such as `limits.assets`
    reason: str


@dataclass(frozen=True)
class LeftOutText:
    """The values of one sensor's name that were no numbers, and counted as missing."""

    sensor: str
    count: int
    asset: str  # the last that had one
    example: str


@dataclass(frozen=True)
class Results:
    """Each row of the readings is in one of `scores`, unless its window is among the `refusals`.

    From a Monitor that restores the order of rows, some may come with later results.
    """

    scores: list[Scores] = field(default_factory=list)
    transitions: list[Transition] = field(default_factory=list)  # in order within each asset
    refusals: list[Refusal] = field(default_factory=list)
    left_out: list[LeftOutText] = field(default_factory=list)
