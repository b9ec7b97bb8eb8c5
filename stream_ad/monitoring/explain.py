"""From what the Monitor measured to what an alarm says: its priority, and the figures of its explanation."""

from collections.abc import Sequence

import numpy as np

from stream_ad.alarms.findings import Finding
from stream_ad.alarms.records import Deviation, Explanation, Priority
from stream_ad.alarms.sentences import worded
from stream_ad.arrays import Floats

MEDIUM_SCORE, HIGH_SCORE = 8.0, 24.0


def priority(score: float) -> Priority:
    return "high" if score >= HIGH_SCORE else "medium" if score >= MEDIUM_SCORE else "low"


def deviation(sensor: str, actual: Floats, expected: Floats, tolerance: float) -> Deviation:
    """How a sensor's latest rows differ from what was expected. Gaps within `tolerance` of each other are noise.

    A level is that of the newest rows that agree. A mean over all would dilute a trip with the rows before it.
    """
    gaps = actual - expected
    if _swings(gaps):
        return Deviation(sensor=sensor, actual=actual.mean(), expected=expected.mean(), swing=gaps.std())
    rows = _newest_level(gaps, tolerance)
    return Deviation(sensor=sensor, actual=actual[rows].mean(), expected=expected[rows].mean())


def no_data(heard_ms: int) -> Finding:
    return Finding("no_data", "raised", "medium", worded("no_data", Explanation(onset_ms=heard_ms)))


def stuck(sensors: Sequence[Deviation], onset_ms: int) -> Explanation:
    return worded("stuck_sensor", Explanation(onset_ms=onset_ms, sensors=tuple(sensors)))


def drifted(deviation: Deviation) -> Explanation:
    return worded("drifted_baseline", Explanation(sensors=(deviation,)))


def _swings(gaps: Floats) -> bool:
    """Whether the large gaps go to and fro. One step or one spike has a wide spread too, but does not."""
    large = gaps[np.abs(gaps) > np.abs(gaps).max() / 3]
    crossings = np.count_nonzero(np.diff(np.sign(large)))
    return bool(crossings >= 2 and gaps.std() > abs(gaps.mean()))


def _newest_level(gaps: Floats, tolerance: float) -> slice:
    """The last row that is clearly off, and those before it that are as far off."""
    sizes = np.abs(gaps)
    end = int(np.flatnonzero(sizes >= min(tolerance, sizes.max() / 2))[-1]) + 1
    start = end - 1
    while start and abs(gaps[start - 1] - gaps[start:end].mean()) <= tolerance:
        start -= 1
    return slice(start, end)
