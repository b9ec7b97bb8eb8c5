"""What operators' commands do to one asset's model."""

import numpy as np

from stream_ad.alarms.records import Explanation
from stream_ad.arrays import Floats, Integers
from stream_ad.monitoring.alarming.expectations import RECENT_ROWS
from stream_ad.monitoring.alarming.statements import AlarmRow
from stream_ad.monitoring.cohorts.cohort import Cohort
from stream_ad.monitoring.conditioning.mode_changes import add_accepted_modes
from stream_ad.monitoring.scoring.assessment import Assessment


def accept_anomaly(cohort: Cohort, slot: int) -> None:
    """End the standing anomaly, and adopt its rows as soon as there are enough of them."""
    _end_anomaly(cohort, slot)
    cohort.acceptance.adopt_at[slot] = cohort.incidents.raised[slot] + cohort.acceptance.rows_needed
    if cohort.acceptance.adopt_at[slot] <= cohort.quarantine.rows[slot]:
        adopt(cohort, slot)


def adopt(cohort: Cohort, slot: int) -> None:
    """Take the latest rows as normal too: as new modes, and if they still score high, by widening the limits."""
    slots, times_ms, values = _latest_rows(cohort, slot)
    add_accepted_modes(cohort.baseline, slot, values, len(cohort.sensor_names(slot)))
    cohort.ensemble.adopt(cohort.conditioner.past_batch(slots, times_ms, values))

    assessment, row_numbers = _reassess(cohort, slot)
    cohort.expectations.remember(assessment, row_numbers)
    statistics = np.nan_to_num(assessment.verdicts.statistics)
    scores = cohort.limits.scores(slots, statistics, np.arange(statistics.shape[1]))
    still_high = np.quantile(scores, 0.95, axis=0) > cohort.anomaly.clear_below[slot] * cohort.limits.factor[slot]
    cohort.limits.widen(slot, statistics, still_high)

    of_a_learner = cohort.ensemble.owners < len(cohort.ensemble.learner_names)
    cohort.acceptance.needs_refit[slot] = still_high[of_a_learner].any()
    cohort.acceptance.adopt_at[slot] = 0


def reopen(cohort: Cohort, slot: int) -> None:
    """Forget the conditions, so that any that still holds is raised anew."""
    _end_anomaly(cohort, slot)
    cohort.instruments.stuck[slot] = False
    cohort.drift_notice.drifted[slot] = False
    cohort.failure_notice.rows_left[slot] = 0


def forget_sensor(cohort: Cohort, slot: int, sensor: int) -> None:
    """Forget what a sensor has shown, and what it made the learners expect of the others."""
    cohort.instruments.forget_sensor(slot, sensor)
    cohort.quarantine.forget_sensor(slot, sensor)
    cohort.expectations.forget(slot)


def reconsider_anomaly(cohort: Cohort, slot: int) -> Explanation | None:
    """What explains a standing anomaly once its leading sensor is forgotten. If nothing does, it ends."""
    if not cohort.anomaly.on[slot]:
        return None
    assessment, row_numbers = _reassess(cohort, slot)
    scored = np.flatnonzero(~np.isnan(assessment.scores.score))[-RECENT_ROWS:]
    if not len(scored) or assessment.scores.score[scored].max() < 1:
        _end_anomaly(cohort, slot)
        return None
    last = int(scored[-1])
    cohort.expectations.remember(assessment, row_numbers, end=last + 1)
    number = int(max(row_numbers[last], cohort.incidents.raised[slot]))
    return cohort.incidents.explain(AlarmRow.of(assessment, last, number, cohort.sensor_names(slot)))


def _end_anomaly(cohort: Cohort, slot: int) -> None:
    cohort.anomaly.reset(slot)
    cohort.incidents.end(slot)


def _latest_rows(cohort: Cohort, slot: int) -> tuple[Integers, Integers, Floats]:
    """The slots, times and values of as many rows as an acceptance takes."""
    newest = int(cohort.quarantine.rows[slot]) - 1
    values = cohort.quarantine.recent(slot, newest, cohort.acceptance.rows_needed)
    return np.full(len(values), slot), cohort.quarantine.recent_times_ms(slot, newest, len(values)), values


def _reassess(cohort: Cohort, slot: int) -> tuple[Assessment, Integers]:
    """Score the latest rows by the corrected model, and give their numbers.

    A first pass replaces what those rows had left in the components' moving averages.
    """
    slots, times_ms, values = _latest_rows(cohort, slot)
    for _ in range(2):
        assessment = cohort.assess(cohort.conditioner.next_batch(slots, times_ms, values))
    entered = cohort.quarantine.rows[slot]
    return assessment, np.arange(entered - len(values), entered)
