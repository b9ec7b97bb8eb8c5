"""A review: what is done for an asset about twice a day, and is too slow a matter for every row.

Without an alarm, the limits take in the stretch that has ended, and the asset is held against its reference. With
one, the question is whether it has stood steady for long enough to be handed over.
"""

import zlib

import numpy as np

from stream_ad.alarms.findings import Finding
from stream_ad.arrays import Flags, Floats
from stream_ad.learners.maths.peaks import rows_between_reviews
from stream_ad.learners.relations.learner import FEWEST_ROWS, Relations
from stream_ad.monitoring.cohorts import corrections
from stream_ad.monitoring.cohorts.cohort import Cohort
from stream_ad.monitoring.cohorts.replaying import latest_values
from stream_ad.monitoring.reference.commissioned import Comparison

SEASONED_ROWS, SEASONED_MS = 300, 2 * 86_400_000
WANDER_MS = 12 * 3_600_000  # in which a sensor shows whether it wanders
ROAMS = 0.6  # the share of an asset's sensors that must wander, for it to roam
OFFSET_ROWS = 256  # the latest, on which old and new curves are compared
MAJOR = 0.5  # of the leading sensor's distance, from which another is handed over with it
OFF = 3.0  # spreads, likewise


def begin(cohort: Cohort, slot: int, warm_up: Floats) -> None:
    """Prepare a new model's reviews. Its warm-up, `[row, sensor]`, is the first reference."""
    if cohort.relations:
        cohort.reference.commission(slot, warm_up)
    _season(cohort, slot)


def schedule_first(cohort: Cohort, slot: int) -> None:
    """Set an asset's first review. Assets that start together have theirs at different times."""
    own_data = cohort.baseline.scale[slot, : len(cohort.sensor_names(slot))].astype(np.float16)
    phase = zlib.crc32(own_data.tobytes())
    cohort.schedule.begin(slot, cohort.quarantine.rows[slot], cohort.instruments.period_ms[slot], phase)


def review(cohort: Cohort, slot: int) -> Finding | None:
    """Review an asset whose time has come, and return any news for its lasting notice."""
    cohort.schedule.advance(slot, cohort.instruments.period_ms[slot])
    relations = cohort.relations
    if cohort.anomaly.on[slot]:
        return _review_anomaly(cohort, relations, slot) if relations and cohort.reference.exists(slot) else None
    cohort.track_record.close_stretch(slot, cohort.limits.limit[slot])
    if relations is None:
        return None
    _teach_relations(cohort, relations, slot)
    if cohort.new_conditions.seasoned[slot] or cohort.departures.stands(slot):
        return _hold_against_reference(cohort, relations, slot)
    return None


def _season(cohort: Cohort, slot: int) -> None:
    """Note whether `relations` has now seen enough of an asset for others to rely on it."""
    if cohort.relations and cohort.relations.is_fitted(slot):
        age = cohort.relations.evidence.age[slot].max()
        age_ms = age * cohort.instruments.period_ms[slot] * (age >= SEASONED_ROWS)
        cohort.new_conditions.seasoned[slot] |= age_ms >= SEASONED_MS
        if age_ms >= WANDER_MS:
            wanders = cohort.relations.wanders(slot, len(cohort.sensor_names(slot)))
            has_curve = cohort.relations.curves.typical_spread[slot, : len(wanders)] > 0
            judged = has_curve & _can_be_blamed(cohort, slot)
            cohort.new_conditions.roams[slot] = (wanders & judged).sum() > ROAMS * max(judged.sum(), 2)


def _teach_relations(cohort: Cohort, relations: Relations, slot: int) -> None:
    watched = cohort.conditioner.watched
    latest = latest_values(cohort, slot, OFFSET_ROWS)
    if relations.is_fitted(slot):
        relations.review(slot, latest, watched.angles)
    elif relations.memory.offered[slot] >= FEWEST_ROWS:
        times_ms = cohort.quarantine.recent_times_ms(slot, cohort.quarantine.rows[slot] - 1, len(latest))
        relations.start_late(slot, times_ms, latest, watched.inputs, watched.angles)
        if not cohort.departures.stands(slot):  # its warm-up was too short for a good reference, or is lost
            cohort.reference.commission(slot, relations.memory.rows(slot, latest.shape[1]))
    _season(cohort, slot)


def _hold_against_reference(cohort: Cohort, relations: Relations, slot: int) -> Finding | None:
    departures, names = cohort.departures, cohort.sensor_names(slot)
    if cohort.schedule.accepted_from[slot]:
        corrections.move_reference(cohort, slot)
        return None
    rows = _stretch(cohort, slot)
    now = _compare(cohort, slot, rows)
    wanders = relations.wanders(slot, len(names))
    may_wear = _can_be_blamed(cohort, slot) & ~wanders & cohort.reports_wear(slot)
    listed_before = departures.troubles[slot] > 0
    elapsed_ms = rows_between_reviews(cohort.instruments.period_ms[slot]) * cohort.instruments.period_ms[slot]
    event = departures.follow(slot, now, elapsed_ms, may_wear)
    relations.evidence.way_back[slot, listed_before & (departures.troubles[slot] == 0)] = 0  # a relapse is to call

    sound = departures.sound(slot, len(names)) | ~_can_be_blamed(cohort, slot)
    cohort.reference.extend(slot, rows, sound | (wanders & (departures.troubles[slot, : len(names)] == 0)))
    if event == "raised" and cohort.drift_notice.drifted[slot]:
        event = "updated"
    cohort.drift_notice.drifted[slot] &= not departures.stands(slot)
    return departures.finding(slot, event, names) if event else None


def _review_anomaly(cohort: Cohort, relations: Relations, slot: int) -> Finding | None:
    """Hand the anomaly over if it is ripe: the working model takes it on, and the reference goes on measuring it."""
    newest, raised = int(cohort.quarantine.rows[slot]) - 1, int(cohort.incidents.raised[slot])
    rows = _stretch(cohort, slot)[-(newest - raised + 1) :]
    now = _compare(cohort, slot, rows)
    distances = np.nan_to_num(now.distance) * _can_be_blamed(cohort, slot)
    since = raised, int(cohort.incidents.onset_ms[slot])
    if not cohort.schedule.is_ripe(slot, since, (newest, cohort.quarantine.time_ms(slot, newest)), distances.max()):
        return None

    # What the leading sensor has done to the others' residuals is not theirs.
    leading = int(cohort.statements.sensor[slot])
    cohort.departures.hand_over(slot, np.array([leading]), now)
    rest = _compare(cohort, slot, rows)
    also_off = np.nan_to_num(rest.distance) > max(OFF, MAJOR * distances[leading])
    involved = cohort.incidents.involved[slot, : rows.shape[1]] & _can_be_blamed(cohort, slot)
    cohort.departures.hand_over(slot, np.flatnonzero(also_off & involved), rest)
    cohort.drift_notice.drifted[slot] = False
    corrections.hand_over(cohort, slot)
    return cohort.departures.finding(slot, "handed_over", cohort.sensor_names(slot))


def _stretch(cohort: Cohort, slot: int) -> Floats:
    """The rows since the last review, or as many of them as the quarantine holds."""
    return latest_values(cohort, slot, rows_between_reviews(cohort.instruments.period_ms[slot]))


def _compare(cohort: Cohort, slot: int, rows: Floats) -> Comparison:
    sensors = rows.shape[1]
    angles = cohort.conditioner.watched.angles[slot, :sensors]
    return cohort.reference.compare(slot, rows, angles, cohort.departures.known_deviations(slot, sensors))


def _can_be_blamed(cohort: Cohort, slot: int) -> Flags:
    return ~cohort.conditioner.watched.inputs[slot, : len(cohort.sensor_names(slot))]
