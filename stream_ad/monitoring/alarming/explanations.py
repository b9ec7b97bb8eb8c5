"""From what the Monitor measured to what an alarm says: its priority, and the figures of its explanation."""

import numpy as np

from stream_ad.alarms.findings import Finding
from stream_ad.alarms.records import Deviation, Explanation, Priority
from stream_ad.alarms.sentences import worded
from stream_ad.arrays import Floats

MEDIUM_SCORE, HIGH_SCORE = 8.0, 24.0


def priority(score: float) -> Priority:
    """The priority of an anomaly with this score."""
    if score >= HIGH_SCORE:
        return "high"
    return "medium" if score >= MEDIUM_SCORE else "low"


def deviation(sensor: str, actual: Floats, expected: Floats, tolerance: float) -> Deviation:
    """How a sensor's latest rows differ from what was expected. Residuals within `tolerance` of each other are noise.

    A level is that of the newest rows that agree. A mean over all would dilute a trip with the rows before it.
    """
    residuals = actual - expected
    if _swings(residuals):
        return Deviation(sensor=sensor, actual=actual.mean(), expected=expected.mean(), swing=residuals.std())
    rows = _newest_level(residuals, tolerance)
    return Deviation(sensor=sensor, actual=actual[rows].mean(), expected=expected[rows].mean())


def no_data(heard_ms: int) -> Finding:
    """The finding that an asset has been silent since it was last heard."""
    return Finding("no_data", "raised", "medium", worded("no_data", Explanation(onset_ms=heard_ms)))


def _swings(residuals: Floats) -> bool:
    """Whether the large residuals go to and fro. One step or one spike has a wide spread too, but does not."""
    large = residuals[np.abs(residuals) > np.abs(residuals).max() / 3]
    crossings = np.count_nonzero(np.diff(np.sign(large)))
    return bool(crossings >= 2 and residuals.std() > abs(residuals.mean()))


def _newest_level(residuals: Floats, tolerance: float) -> slice:
    """The last row that is clearly off, and those before it that are as far off."""
    sizes = np.abs(residuals)
    end = int(np.flatnonzero(sizes >= min(tolerance, sizes.max() / 2))[-1]) + 1
    start = end - 1
    while start and abs(residuals[start - 1] - residuals[start:end].mean()) <= tolerance:
        start -= 1
    return slice(start, end)
