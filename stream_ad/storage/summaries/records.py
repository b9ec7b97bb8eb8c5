"""What is kept of an interval's scores and of one sensor's values, and how those of several intervals add up."""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple, TypeVar

import msgspec

from stream_ad.errors import StreamAdError

VERSION = 1

RowKind = Literal["score", "sensor", "late"]  # the table or measurement that holds the rows
SensorKind = Literal["sensor", "late"]
SENSOR_KINDS: tuple[SensorKind, ...] = ("sensor", "late")


class ScoreSummary(msgspec.Struct, array_like=True, tag=VERSION):
    """An asset's highest scores in an interval, and what it was doing."""

    score: float | None
    alarm: bool
    mode: int
    learners: dict[str, float]
    minutes: str = ""  # of an hour: a letter of `minutes.py` for each minute
    spent: dict[str, int] = {}  # of a day: how many minutes each letter held


class Residuals(msgspec.Struct, array_like=True, frozen=True):
    """How far a sensor was from its expected value in healthy minutes, each of which counts once."""

    minutes: int = 0
    squares: float = 0.0  # the sum of each minute's mean square
    angle_squares: float = 0.0  # the same if the sensor is an angle in degrees, which a store cannot know

    def __add__(self, other: "Residuals") -> "Residuals":
        return Residuals(
            self.minutes + other.minutes, self.squares + other.squares, self.angle_squares + other.angle_squares
        )


class SensorSummary(msgspec.Struct, array_like=True, tag=VERSION):
    """A sensor's means and extremes in an interval, and its first reading there."""

    count: int
    actual: float
    expected_count: int
    expected: float | None
    lowest: float
    highest: float
    first_actual: float
    first_expected: float | None
    residual: float | None  # the mean of actual less expected, over the values that have both
    first_ms: int | None = None  # known in stored summaries of rows that were not late
    first_letter: str = ""  # of that reading's minute
    healthy: Residuals = Residuals()


class StoredSummary(NamedTuple):
    """A summary as a store holds it. Its record is a JSON list that begins with the version."""

    kind: RowKind
    width_ms: int  # an hour or a day
    asset: str
    sensor: str  # empty for scores
    start_ms: int
    record: str


Summary = TypeVar("Summary", ScoreSummary, SensorSummary)


def encode(summary: ScoreSummary | SensorSummary) -> str:
    return msgspec.json.encode(summary).decode()


def decode(stored: StoredSummary, shape: type[Summary]) -> Summary:
    try:
        return msgspec.json.decode(stored.record, type=shape)
    except msgspec.DecodeError as error:
        raise StreamAdError(f"a stored summary is damaged, or of a later format than {VERSION}: {error}") from error


def merged_scores(parts: Sequence[ScoreSummary]) -> ScoreSummary:
    """The peaks of an interval, from those of its parts."""
    learners: dict[str, float] = {}
    for part in parts:
        for name, peak in part.learners.items():
            learners[name] = max(peak, learners.get(name, peak))
    return ScoreSummary(
        score=max((part.score for part in parts if part.score is not None), default=None),
        alarm=any(part.alarm for part in parts),
        mode=max(part.mode for part in parts),
        learners=learners,
    )


def merged_values(parts: Sequence[SensorSummary]) -> SensorSummary:
    """A sensor's summary of an interval, from those of its parts, oldest first."""
    if len(parts) == 1:
        return parts[0]
    count = sum(part.count for part in parts)
    expected_count = sum(part.expected_count for part in parts)
    expected = [(part.expected, part.expected_count) for part in parts if part.expected is not None]
    residuals = [(part.residual, part.expected_count) for part in parts if part.residual is not None]
    return msgspec.structs.replace(
        parts[0],
        count=count,
        actual=_mean(((part.actual, part.count) for part in parts), count),
        expected_count=expected_count,
        expected=_mean(expected, expected_count) if expected else None,
        lowest=min(part.lowest for part in parts),
        highest=max(part.highest for part in parts),
        residual=_mean(residuals, expected_count) if residuals else None,
        healthy=sum((part.healthy for part in parts), Residuals()),
    )


def _mean(means_and_counts: Iterable[tuple[float, int]], total: int) -> float:
    """The mean of several means. It is summed as differences, so that a steady value comes back exactly."""
    (first, _), *others = means_and_counts
    return first + sum((mean - first) * (count / total) for mean, count in others)
