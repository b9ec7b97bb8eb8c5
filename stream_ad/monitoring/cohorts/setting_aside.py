"""Finds the sensors of an accepted trouble, and sets them aside so that the others can go on being watched."""

import numpy as np

from stream_ad.alarms.findings import WORSE
from stream_ad.arrays import Flags, Floats
from stream_ad.monitoring.alarming.expectations import RECENT_ROWS
from stream_ad.monitoring.cohorts.cohort import Cohort
from stream_ad.monitoring.cohorts.replaying import FADING_ROWS, PastRows, fade_evidence, try_without
from stream_ad.monitoring.scoring.assessment import Assessment

USUAL = 0.95  # the quantile of some rows' scores that counts as their level
AS_MUCH = 0.5  # of the largest blame, from which a sensor is set aside in the same round
MOST_RETRIED = 8  # sensors, each of which is tried again once the others are set aside


def set_trouble_aside(cohort: Cohort, slot: int, trouble: PastRows) -> bool:
    """Lower an asset's cover just so far that these rows raise nothing. False if no sensor is clear of the trouble."""
    fade_evidence(cohort, slot)
    blamed = _sensors_to_blame(cohort, slot, trouble)
    if blamed is None:
        cohort.cover.lower(slot, tolerance=_tolerance(cohort, trouble))
    else:
        cohort.cover.lower(slot, blamed)
    return blamed is not None


def _sensors_to_blame(cohort: Cohort, slot: int, trouble: PastRows) -> Flags | None:
    """Those already set aside, and as few more as leave the rows calm. None if that takes all that could alarm."""
    can_alarm = ~np.isnan(trouble.values).all(0) & ~cohort.conditioner.watched.inputs[slot]
    earlier = cohort.cover.set_aside[slot]
    blamed: Flags = earlier.copy()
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
    added = np.flatnonzero(blamed & ~earlier)
    if 1 < len(added) <= MOST_RETRIED:
        for sensor in added:
            blamed[sensor] = False
            blamed[sensor] = not (blamed.any() and _is_calm(cohort, slot, try_without(cohort, trouble, blamed)))
    return blamed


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


def _tolerance(cohort: Cohort, trouble: PastRows) -> float:
    """The score at which a trouble has clearly worsened. Its rows are repeated to fill the moving averages."""
    repeated = trouble.only(np.resize(np.arange(len(trouble.slots)), FADING_ROWS))
    scores = _scored(try_without(cohort, repeated, np.zeros(cohort.width, bool)))
    level = float(np.quantile(scores, USUAL)) if len(scores) else 1.0
    return WORSE * max(level, 1.0)


def _scored(assessment: Assessment) -> Floats:
    scores: Floats = assessment.scores.score[~np.isnan(assessment.scores.score)]
    return scores
