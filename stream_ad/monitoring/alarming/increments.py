"""A counter is judged by its increments, so its figures are in its unit per sampling period."""

from stream_ad.alarms.records import Deviation
from stream_ad.learners.batch import Role
from stream_ad.monitoring.conditioning.instruments import Instruments
from stream_ad.wording import duration


def as_stated(instruments: Instruments, slot: int, sensor: int, time_ms: int, deviation: Deviation) -> Deviation:
    """A sensor's deviation from its model as an operator is to read it."""
    stated = instruments.as_stated(slot, sensor, time_ms, deviation)
    counts = (
        instruments.roles[slot, sensor] == Role.increment or instruments.late_counters.are_late(slot, time_ms)[sensor]
    )
    return per_period(stated, instruments.period_ms[slot]) if counts else stated


def per_period(deviation: Deviation, period_ms: float) -> Deviation:
    """Give it the unit `per 10 min`, or the like. `describing.py` puts the sensor's own unit in front of that."""
    return deviation.model_copy(update={"unit": f"per {duration(round(period_ms)).removeprefix('1 ')}"})
