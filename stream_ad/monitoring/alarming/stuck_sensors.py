"""The notice that a sensor is stuck."""

from collections.abc import Iterator, Sequence

import numpy as np

from stream_ad.alarms.findings import Finding
from stream_ad.alarms.records import Deviation, Explanation
from stream_ad.alarms.sentences import worded
from stream_ad.monitoring.conditioning.instruments import CorrectedValues


def places_with_news(rows: CorrectedValues) -> Iterator[int]:
    """The places in a step where a sensor becomes stuck, or moves again."""
    if rows.stuck_changed:
        yield from np.flatnonzero(((rows.stuck_after > 0) != rows.was_stuck).any(1)).tolist()


def stuck_finding(
    rows: CorrectedValues, place: int, names: Sequence[str], *, time_ms: int, period_ms: float
) -> Finding:
    """What has become of the notice at such a place. Sensors that have just stuck are named first."""
    before = rows.was_stuck[place]
    now = rows.stuck_after[place] > 0
    if not now.any():
        return Finding("stuck_sensor", "cleared")
    newly_stuck = np.flatnonzero(now & ~before).tolist()
    sensors = newly_stuck + np.flatnonzero(now & before).tolist()
    values = rows.actual[place]
    held = [
        Deviation(sensor=names[s], actual=values[s], expected=values[s]) for s in sensors if not np.isnan(values[s])
    ]
    onset_ms = int(time_ms - rows.stuck_after[place, sensors[0]] * period_ms)
    explanation = worded("stuck_sensor", Explanation(onset_ms=onset_ms, sensors=tuple(held)))
    if not before.any():
        return Finding("stuck_sensor", "raised", "low", explanation)
    return Finding("stuck_sensor", "sensor_joined" if newly_stuck else "updated", "low", explanation)
