"""What a review does for the learners of time and shape: it looks for rhythms, and follows their lasting faults.

Such a fault does not show against the reference's curves. So the learner that found it goes on measuring it, against
what it knew before, and tells when it is over.
"""

import numpy as np

from stream_ad.arrays import Flags, Floats
from stream_ad.learners.cycles.learner import Cycles
from stream_ad.learners.maths.peaks import rows_between_reviews
from stream_ad.learners.timing import HANDED_OVER, WATCHED
from stream_ad.monitoring.cohorts.cohort import Cohort
from stream_ad.monitoring.cohorts.replaying import latest_values
from stream_ad.monitoring.reference.departures import Trouble

SEARCHED_ROWS = 2000  # at most, and at least between two searches
DAY_MS = 86_400_000
RECURRING_DAYS, RECURRING_WITHIN = 4, 14  # on which a sensor is off its calendar at one time, for that to be lasting
NEW_HABIT_DAYS = 12  # on which it has been off since, after which the calendar learns that, so as not to stay blind


def look_for_rhythms(cohort: Cohort, slot: int) -> None:
    """Find the levels and the cycle that the warm-up did not show, in rows that have raised no alarm."""
    period_ms = cohort.instruments.period_ms[slot]
    if cohort.quarantine.rows[slot] % SEARCHED_ROWS >= rows_between_reviews(period_ms):
        return
    latest = latest_values(cohort, slot, SEARCHED_ROWS)
    trusted = cohort.quarantine.recent_trust(slot, int(cohort.quarantine.rows[slot]) - 1, len(latest))
    latest[~trusted] = np.nan  # or a fault that recurs would become a rhythm, and its repair a fault
    watched, sensors = cohort.conditioner.watched, latest.shape[1]
    followed = ~(watched.inputs[slot] | watched.angles[slot] | cohort.states.followers[slot])[:sensors]
    known_ms: Floats = np.zeros(sensors)
    if cohort.rhythm and cohort.rhythm.duty.enabled[slot]:
        known_ms = cohort.rhythm.duty.steady_cycles_ms(slot)[:sensors]
        remembered = cohort.relations.memory.rows(slot, sensors) if cohort.relations else latest[:0]
        cohort.rhythm.duty.look_for_levels(slot, np.concatenate([remembered, latest]), followed)
    for learner in cohort.ensemble.timing.values():
        if isinstance(learner, Cycles):
            learner.look_for_a_cycle(slot, latest, period_ms, followed, known_ms)


def hand_over_faults(cohort: Cohort, slot: int) -> None:
    """Put every sensor that is now out of time or shape on the lasting notice."""
    for learner in cohort.ensemble.timing.values():
        at_fault = learner.at_fault(slot)
        learner.hand_over(slot, at_fault)
        cohort.departures.list_out_of_time(slot, at_fault)


def hand_over_recurring(cohort: Cohort, slot: int) -> Flags:
    """`[sensor]`: those that are off their calendar day after day, though never for long. They stop calling."""
    if not cohort.rhythm:
        return np.zeros(cohort.width, bool)
    calendar = cohort.rhythm.calendar
    days = max(RECURRING_DAYS, cohort.schedule.hand_over_ms[slot] / DAY_MS)
    recurring: Flags = calendar.recurring(slot, days, RECURRING_WITHIN) & (calendar.treatments(slot) == WATCHED)
    calendar.treatments(slot)[recurring] = HANDED_OVER
    return recurring


def back_in_time(cohort: Cohort, slot: int) -> Flags:
    """`[sensor]`: those on the notice whose fault is over. One that has become a new habit stays until accepted."""
    troubles = cohort.departures.troubles[slot]
    if cohort.rhythm:
        calendar = cohort.rhythm.calendar
        has_lasted = calendar.troubled_days(slot) >= NEW_HABIT_DAYS
        new_habits = has_lasted & (calendar.treatments(slot) == HANDED_OVER)
        calendar.accept(slot, new_habits)
        troubles[new_habits & (troubles == Trouble.out_of_time)] = Trouble.new_habit
    over: Flags = troubles == Trouble.out_of_time
    for learner in cohort.ensemble.timing.values():
        over &= ~learner.handed_over(slot)
    return over
