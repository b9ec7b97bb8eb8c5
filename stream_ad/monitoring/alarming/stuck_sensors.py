"""The notice that a sensor is stuck."""

from collections.abc import Iterator, Sequence

import numpy as np

from stream_ad.alarms.findings import Finding
from stream_ad.alarms.records import Deviation, Explanation
from stream_ad.alarms.sentences import worded
from stream_ad.monitoring.conditioning.instruments import CorrectedValues, Instruments


def places_with_news(rows: CorrectedValues) -> Iterator[int]:
    """The places in a step where a sensor becomes stuck, or moves again."""
    if rows.stuck_changed:
        yield from np.flatnonzero((rows.stuck != rows.was_stuck).any(1)).tolist()


def stuck_finding(
    rows: CorrectedValues, place: int, names: Sequence[str], instruments: Instruments, slot: int, time_ms: int
) -> Finding:
    """What has become of the notice at such a place. Sensors that have just stuck are named first."""
    before, now = rows.was_stuck[place], rows.stuck[place]
    if not now.any():
        return Finding("stuck_sensor", "cleared")
    newly_stuck = np.flatnonzero(now & ~before).tolist()
    sensors = newly_stuck + np.flatnonzero(now & before).tolist()
    values = rows.actual[place]
    held = [
        Deviation(sensor=names[s], actual=values[s], expected=values[s]) for s in sensors if not np.isnan(values[s])
    ]
    onset_ms = instruments.frozen_since(slot, sensors[0], time_ms)
    explanation = worded("stuck_sensor", Explanation(onset_ms=onset_ms, sensors=tuple(held)))
    if not before.any():
        return Finding("stuck_sensor", "raised", "low", explanation)
    return Finding("stuck_sensor", "sensor_joined" if newly_stuck else "updated", "low", explanation)
