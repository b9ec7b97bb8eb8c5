"""What a model knows of each of its sensors, for its card."""

import numpy as np

from stream_ad.arrays import Floats
from stream_ad.learners.relations.curves import NO_SENSOR, Curves
from stream_ad.monitoring.cohorts.cohort import Cohort
from stream_ad.monitoring.conditioning.angles import within_half_a_turn
from stream_ad.monitoring.conditioning.state_numbers import StateUse
from stream_ad.monitoring.models.cards import SensorCard, SensorRole
from stream_ad.settings.monitor import MonitorSettings

TAIL = 0.01  # of the values on each side, which count as if they lay at its edge


def survey_sensors(cohort: Cohort, slot: int, settings: MonitorSettings) -> tuple[SensorCard, ...]:
    """A card for each sensor. How well it is explained is judged on the rows that `relations` remembers."""
    cards = []
    for sensor, name in enumerate(cohort.sensor_names(slot)):
        described = settings.sensor(name)
        role = _role(cohort, slot, sensor)
        cards.append(
            SensorCard(name=name, role=role, unit=described.unit or "", description=described.description or "")
        )
    relations = cohort.relations
    if relations is None or not relations.is_fitted(slot):
        return tuple(cards)

    rows = relations.memory.rows(slot, len(cards))
    residuals = relations.curves.predict(slot, rows).residual
    for sensor, card in enumerate(cards):
        if card.role in ("state", "text"):
            continue
        values = _around_their_mean(rows[:, sensor]) if relations.curves.circular[slot, sensor] else rows[:, sensor]
        explainers = tuple(cards[other].name for other in _explainers(relations.curves, slot, sensor))
        found = {"spread": spread(values), "unexplained": spread(residuals[:, sensor]), "explained_by": explainers}
        cards[sensor] = card.model_copy(update=found)
    return tuple(cards)


def spread(values: Floats) -> float | None:
    """The standard deviation of some values, which a few wild ones do not change. None without values."""
    read = values[np.isfinite(values)]
    return float(read.clip(*np.quantile(read, (TAIL, 1 - TAIL))).std()) if len(read) else None


def _role(cohort: Cohort, slot: int, sensor: int) -> SensorRole:
    if use := cohort.conditioner.states.uses[slot, sensor]:
        return "state" if use == StateUse.state else "text"
    if cohort.conditioner.watched.inputs[slot, sensor]:
        return "input"
    if cohort.instruments.is_counter(slot)[sensor]:
        return "counter"
    is_constant = cohort.instruments.low[slot, sensor] == cohort.instruments.high[slot, sensor]
    return "constant" if is_constant else "watched"


def _explainers(curves: Curves, slot: int, sensor: int) -> list[int]:
    """The sensors that predict one. An angle's anchor is first, and then those whose lines move it furthest."""
    if not curves.typical_spread[slot, sensor]:
        return []
    reach = np.ptp(curves.lines[slot, sensor], axis=1)
    found = curves.predictors[slot, sensor, np.argsort(-reach, kind="stable")].tolist()
    anchors = [int(curves.anchors[slot, sensor])] if curves.circular[slot, sensor] else []
    return [other for other in dict.fromkeys(anchors + found) if other != NO_SENSOR]


def _around_their_mean(degrees: Floats) -> Floats:
    mean = np.angle(np.nansum(np.exp(1j * np.radians(degrees))), deg=True)
    return within_half_a_turn(degrees, float(mean))
