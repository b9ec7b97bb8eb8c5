"""Puts a review's comparison with the reference into the form in which it is published."""

import zlib
from typing import NamedTuple

import numpy as np

from stream_ad.arrays import Floats
from stream_ad.monitoring.cohorts.cohort import Cohort
from stream_ad.monitoring.reference.commissioned import Comparison
from stream_ad.results import SensorHealth


class MeasuredHealth(NamedTuple):
    """The fields of a `HealthReview` that a cohort knows."""

    reference: int
    alarm: bool
    sensors: dict[str, SensorHealth]


def measured_health(cohort: Cohort, slot: int, rows: Floats, found: Comparison) -> MeasuredHealth:
    """What comparing `[row, sensor]` has shown. It changes nothing.

    Only sensors that can wear are told of: not inputs, states, or those that the reference has no curve for.
    """
    names = cohort.sensor_names(slot)
    own = slot, slice(len(names))
    instruments = cohort.instruments
    time_ms = cohort.quarantine.time_ms(slot, int(cohort.quarantine.rows[slot]) - 1)

    figures = np.array([found.distance, found.deviation, found.expected, found.spread])  # [figure, sensor]
    can_wear = (cohort.reference.curves.typical_spread[own] > 0) & ~cohort.conditioner.watched.inputs[own]
    can_wear &= ~cohort.states.are_states(slot)[: len(names)]
    can_wear &= ~instruments.late_counters.are_late(slot, time_ms)[
        : len(names)
    ]  # its model's units are not the plant's
    counters = instruments.is_counter(slot)
    angles = cohort.reference.curves.circular[own]
    highest, lowest = np.fmax.reduce(rows), np.fmin.reduce(rows)

    sensors = {}
    for sensor in np.flatnonzero(can_wear & np.isfinite(figures).all(0)).tolist():
        distance, deviation, expected, spread = figures[:, sensor].tolist()
        has_extremes = not (counters[sensor] or angles[sensor])
        sensors[names[sensor]] = SensorHealth(
            distance=distance,
            deviation=deviation,
            expected=expected % 360 if angles[sensor] else expected,
            spread=spread,
            highest=float(highest[sensor]) if has_extremes else None,
            lowest=float(lowest[sensor]) if has_extremes else None,
            wanders=bool(cohort.departures.wanders[slot, sensor]),
            counter=bool(counters[sensor]),
        )
    # A reference's centres are set when it is commissioned, so they tell one from another without a saved number.
    reference = zlib.crc32(cohort.reference.centre[own].astype("<f8").tobytes())
    return MeasuredHealth(reference, bool(cohort.anomaly.on[slot]), sensors)
