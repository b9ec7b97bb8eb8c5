"""What every store keeps of the reviews, in which assets are held against their references twice a day."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from stream_ad.arrays import Flags, Floats, Integers
from stream_ad.results import HealthReview, SensorHealth

# What is stored of one sensor at one review, in the order of `SensorReviews`.
FIGURES = (
    "distance",
    "deviation",
    "expected",
    "spread",
    "highest",
    "lowest",
    "wanders",
    "counter",
    "alarm",
    "reference",
)


class SensorReviews(NamedTuple):
    """One sensor at each review that measured it, oldest first. The fields are explained in `results.py`."""

    times_ms: Integers
    distance: Floats
    deviation: Floats
    expected: Floats
    spread: Floats
    highest: Floats  # NaN for an angle or a counter
    lowest: Floats
    wanders: Flags
    counter: Flags
    alarm: Flags
    reference: Integers

    @classmethod
    def of_rows(cls, rows: Sequence[Sequence[Any]]) -> "SensorReviews":
        """From rows that each hold a time and then the `FIGURES`, with `None` for one that is absent."""
        times_ms, *figures, wanders, counter, alarm, reference = np.array(rows, float).T
        distance, deviation, expected, spread, highest, lowest = figures
        return cls(
            times_ms=times_ms.astype(np.int64),
            distance=distance,
            deviation=deviation,
            expected=expected,
            spread=spread,
            highest=highest,
            lowest=lowest,
            wanders=wanders > 0,
            counter=counter > 0,
            alarm=alarm > 0,
            reference=reference.astype(np.int64),
        )

    def only(self, reviews: slice | Flags) -> "SensorReviews":
        columns: list[Any] = [column[reviews] for column in self]
        return SensorReviews(*columns)


class LatestReview(NamedTuple):
    """An asset's newest review, in brief."""

    time_ms: int
    distance: float  # of its furthest sensor; 0 if it could measure none


class HealthRecords(Protocol):
    """The questions that a store answers about the reviews. Its `write` stores them."""

    def latest(self, start_ms: int) -> dict[str, LatestReview]:
        """The newest review of each asset, if it is from `start_ms` or later."""

    def history(self, assets: Sequence[str], start_ms: int, end_ms: int) -> dict[str, dict[str, SensorReviews]]:
        """What the reviews of a range have measured, by asset and by sensor. Ask for a hundred assets at most."""


def figures_of(review: HealthReview, sensor: SensorHealth) -> list[float | None]:
    """The `FIGURES` of one of a review's sensors."""
    fields = vars(review) | vars(sensor)
    return [None if fields[name] is None else float(fields[name]) for name in FIGURES]


def furthest_distance(review: HealthReview) -> float:
    return max((sensor.distance for sensor in review.sensors.values()), default=0.0)
