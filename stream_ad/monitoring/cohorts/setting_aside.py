"""Finds the sensors of an accepted trouble, and sets them aside so that the others can go on being watched."""

import numpy as np

from stream_ad.alarms.findings import WORSE
from stream_ad.arrays import Flags, Floats
from stream_ad.monitoring.alarming.expectations import RECENT_ROWS
from stream_ad.monitoring.alarming.incidents import FILLED_ROWS
from stream_ad.monitoring.cohorts.cohort import Cohort
from stream_ad.monitoring.cohorts.replaying import PastRows, fade_evidence, try_without
from stream_ad.monitoring.conditioning.mode_changes import add_mode, by_state
from stream_ad.monitoring.scoring.assessment import Assessment

USUAL = 0.95  # the quantile of some rows' scores that counts as their level
AS_MUCH = 0.5  # of the largest blame, from which a sensor is set aside in the same round
REPEATS = 8  # of a young trouble's rows, to show what it will do to the moving averages
OFF = 2.0  # healthy spreads from its usual level, at which a sensor is among the first to be blamed
MOST_RETRIED = 8  # sensors, each of which is tried again once the others are set aside


def set_trouble_aside(cohort: Cohort, slot: int, trouble: PastRows) -> bool:
    """Set aside just the sensors that it takes for these rows to raise nothing. False if none would be left."""
    fade_evidence(cohort, slot)
    blamed = _sensors_to_blame(cohort, slot, trouble)
    if blamed is None:
        return False
    tolerance = cohort.cover.tolerance[slot] if cohort.cover.provisional_mode[slot] else 1.0
    cohort.cover.lower(slot, blamed, tolerance)
    cohort.conditioner.measure_modes_without(slot, blamed)
    return True


def tolerate_trouble(cohort: Cohort, slot: int, trouble: PastRows) -> None:
    """Watch all sensors around the level of these rows, allowing for their unrest and for how few they are."""
    drop_provisional_mode(cohort, slot)
    add_mode(cohort.baseline, slot, by_state(cohort.baseline, slot, trouble.values)[-1])
    cohort.cover.provisional_mode[slot] = True
    cohort.ensemble.adopt(cohort.conditioner.past_batch(trouble.slots, trouble.times_ms, trouble.values))

    scores = _scored(try_without(cohort, trouble, np.zeros(cohort.width, bool)))
    unrest = WORSE * np.quantile(scores, USUAL) if len(scores) else 0
    allowance = 1 + FILLED_ROWS / len(trouble.slots)  # the slowest average adds up the level's error
    cohort.cover.lower(slot, tolerance=max(float(unrest), allowance))


def drop_provisional_mode(cohort: Cohort, slot: int) -> None:
    """Take back the mode that `tolerate_trouble` added, if it did."""
    if not cohort.cover.provisional_mode[slot]:
        return
    cohort.cover.provisional_mode[slot] = False
    modes = cohort.baseline.modes
    modes.added[slot] -= 1
    if modes.home[slot] >= modes.added[slot]:
        modes.home[slot] = 0


def _sensors_to_blame(cohort: Cohort, slot: int, trouble: PastRows) -> Flags | None:
    """Those set aside or out of range, and as few more as leave the rows calm. None if no other could alarm."""
    can_alarm = ~np.isnan(trouble.values).all(0) & ~cohort.conditioner.watched.inputs[slot]
    plainly = cohort.cover.set_aside[slot] | (can_alarm & _out_of_range(cohort, slot, trouble))
    blamed: Flags = plainly.copy()
    if not (can_alarm & ~blamed).any():
        return None
    trouble = _prolonged(trouble)
    assessment = try_without(cohort, trouble, blamed)
    while not (blamed.any() and _is_calm(cohort, slot, assessment)):
        candidates = can_alarm & ~blamed
        if candidates.sum() < 2:
            return None
        blame = _blame(assessment) * candidates
        leading = candidates & (blame >= AS_MUCH * blame.max())
        if (leading == candidates).all():
            leading[np.where(candidates, blame, np.inf).argmin()] = False
        blamed |= leading
        assessment = try_without(cohort, trouble, blamed)

    # A broken relation is blamed on both its ends, and the healthy one is cleared once the other is gone.
    added = np.flatnonzero(blamed & ~plainly)
    if 1 < len(added) <= MOST_RETRIED:
        for sensor in added:
            blamed[sensor] = False
            blamed[sensor] = not (blamed.any() and _is_calm(cohort, slot, try_without(cohort, trouble, blamed)))
    return blamed


def _out_of_range(cohort: Cohort, slot: int, trouble: PastRows) -> Flags:
    """`[sensor]`: those that are far from their usual level on most of the rows."""
    sensors = len(cohort.sensor_names(slot))
    from_usual, _ = cohort.baseline.deviations(slot, trouble.values, np.zeros(sensors, bool))
    return np.pad(np.abs(np.median(from_usual, axis=0)) > OFF, (0, cohort.width - sensors))


def _prolonged(trouble: PastRows) -> PastRows:
    """Few rows, repeated. Repeated without end, their mere noise would look like a lasting shift."""
    rows = len(trouble.slots)
    wanted = max(rows, min(REPEATS * rows, FILLED_ROWS))
    return trouble.only(np.arange(wanted) % rows)


def _is_calm(cohort: Cohort, slot: int, assessment: Assessment) -> bool:
    """Whether rows are seldom over the limit, and the latest are well under it."""
    scores = _scored(assessment)
    if not len(scores):
        return True
    seldom_over = np.quantile(scores, USUAL) < 1
    return bool(seldom_over and np.median(scores[-RECENT_ROWS:]) < cohort.anomaly.clear_below[slot])


def _blame(assessment: Assessment) -> Floats:
    """`[sensor]`: the shares of all rows, where a row counts by the square of its score."""
    weights = np.square(assessment.scores.score, dtype=float)
    blame: Floats = np.nansum(weights[:, None] * assessment.shares, axis=0)
    return blame


def _scored(assessment: Assessment) -> Floats:
    scores: Floats = assessment.scores.score[~np.isnan(assessment.scores.score)]
    return scores
