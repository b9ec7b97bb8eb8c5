"""How an alarm's sensors moved, and how alike two such movements are.

Nothing here depends on a sensor's unit: sizes are only compared between the same sensors of two faults.
"""

import math
import sys
from typing import Literal, NamedTuple

from stream_ad.alarms.commands import Kind
from stream_ad.alarms.records import Alarm, Deviation

COMPARED_KINDS: tuple[Kind, ...] = ("anomaly", "drifted_baseline", "limit", "stuck_sensor")
# Of six sensors, all but the first can give a likeness of 0.57 at most. So a search need only look at the faults
# that name an alarm's first sensor.
MOST_SENSORS = 6
LEAST_LIKENESS = 0.6

Grade = Literal["very_alike", "alike", "somewhat_alike"]

_OTHER_MANNER = 0.4  # what the same sensor counts for if it moved otherwise, but not the opposite way
_PROPORTION_COST = 0.3  # for each e-fold by which the sensors' sizes are out of proportion
_SCALE_COST = 0.05  # for each e-fold by which one fault is larger as a whole. Faults grow, so it is small
_TIMINGS = {
    "stays": "held too long",
    "runs_on": "running too long",
    "stays_off": "off too long",
    "brief": "held too briefly",
    "frequent": "switching too often",
    "shape": "out of shape",
}


class Move(NamedTuple):
    """What one sensor did."""

    sensor: str
    manner: str  # in words, such as `high` or `unsteady`
    side: int  # 1 if above what it should be, -1 if below, and 0 if its fault is not one of level
    size: float  # in its unit; 0 where that tells nothing
    weight: float  # its part in the alarm. The squares of an alarm's add up to 1

    @property
    def in_words(self) -> str:
        return f"{self.sensor} {self.manner}"


Signature = tuple[Move, ...]  # the most responsible sensor first


def signature_of(alarm: Alarm) -> Signature:
    """An explanation ranks its sensors, so the second counts half as much as the first, and the third a third."""
    sensors = alarm.explanation.sensors[:MOST_SENSORS] if alarm.kind in COMPARED_KINDS else ()
    weights = [1 / rank for rank in range(1, len(sensors) + 1)]
    length = math.hypot(*weights)
    return tuple(_move(alarm.kind, each, weight / length) for each, weight in zip(sensors, weights, strict=True))


def likeness(moves: dict[str, Move], other: Signature) -> float:
    """From 0 to 1: the cosine of the two faults' weights, less for sizes that differ. `moves` is one's, by sensor."""
    overlap = sized = log_ratios = squares = 0.0
    for theirs in other:
        ours = moves.get(theirs.sensor)
        if ours is None:
            continue
        weight = ours.weight * theirs.weight
        if ours.manner != theirs.manner:
            overlap += -weight if ours.side * theirs.side < 0 else _OTHER_MANNER * weight
            continue
        overlap += weight
        if ours.size and theirs.size:
            log_ratio = math.log(ours.size) - math.log(theirs.size)
            sized += weight
            log_ratios += weight * log_ratio
            squares += weight * log_ratio**2
    if overlap <= 0 or not sized:
        return max(overlap, 0)
    scale = log_ratios / sized
    disproportion = math.sqrt(max(squares / sized - scale**2, 0))
    return overlap * math.exp(-_PROPORTION_COST * disproportion - _SCALE_COST * abs(scale))


def grade(likeness: float) -> Grade:
    if likeness >= 0.9:
        return "very_alike"
    return "alike" if likeness >= 0.75 else "somewhat_alike"


def _move(kind: Kind, deviation: Deviation, weight: float) -> Move:
    sensor = sys.intern(deviation.sensor)  # years of faults name the same few
    side = 1 if deviation.residual > 0 else -1
    size = deviation.size if math.isfinite(deviation.size) else 0
    if kind == "stuck_sensor":
        return Move(sensor, "stuck", 0, 0, weight)
    if kind == "limit":
        return Move(sensor, "over its limit" if side > 0 else "under its limit", side, 0, weight)
    if deviation.timing and deviation.timing.kind in _TIMINGS:
        return Move(sensor, _TIMINGS[deviation.timing.kind], 0, 0, weight)
    if deviation.swing is not None:
        return Move(sensor, "unsteady", 0, size, weight)
    return Move(sensor, "high" if side > 0 else "low", side, size, weight)
