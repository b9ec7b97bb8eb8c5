"""A review: what is done for an asset about twice a day, and is too slow a matter for every row.

Without an alarm, the limits take in the stretch that has ended, and the asset is held against its reference. With
one, the question is whether it has stood steady for long enough to be handed over.
"""

import zlib
from typing import NamedTuple

import numpy as np

from stream_ad.alarms.findings import Finding, FindingEvent
from stream_ad.arrays import Flags, Floats
from stream_ad.learners.maths.peaks import rows_between_reviews
from stream_ad.learners.relations.learner import FEWEST_ROWS, Relations
from stream_ad.learners.timing import ACTUAL, EXPECTED, WATCHED
from stream_ad.monitoring.cohorts import corrections, timing_reviews
from stream_ad.monitoring.cohorts.cohort import Cohort
from stream_ad.monitoring.cohorts.health import MeasuredHealth, measured_health
from stream_ad.monitoring.cohorts.replaying import latest_values
from stream_ad.monitoring.learning.schedule import RowAndTime
from stream_ad.monitoring.reference.commissioned import Comparison
from stream_ad.monitoring.reference.departures import TimingNews, Trouble
from stream_ad.state import parts

SEASONED_ROWS, SEASONED_MS = 300, 2 * 86_400_000
WANDER_MS = 12 * 3_600_000  # in which a sensor shows whether it wanders
ROAMS = 0.75  # the share of an asset's sensors that must wander, for it to roam
WANDERED = 1.15  # the healthy spread of a sensor that did so in the warm-up, in standard deviations
OFFSET_ROWS = 256  # the latest, on which old and new curves are compared
MAJOR = 0.5  # of the leading sensor's distance, from which another is handed over with it
OFF = 3.0  # spreads, likewise


class Reviewed(NamedTuple):
    """What a review has found."""

    finding: Finding | None = None  # news for the lasting notice
    health: MeasuredHealth | None = None  # if the asset was held against its reference


def begin(cohort: Cohort, slot: int, warm_up: Floats) -> None:
    """Prepare a new model's reviews. Its warm-up, `[row, sensor]`, is the first reference."""
    if cohort.relations:
        cohort.reference.commission(slot, warm_up)
        _season(cohort, slot)
        _note_roaming(cohort, cohort.relations, slot)


def schedule_first(cohort: Cohort, slot: int) -> None:
    """Set an asset's first review. Assets that start together have theirs at different times."""
    with np.errstate(over="ignore"):  # half precision is the same on every processor
        own_data = cohort.baseline.scale[slot, : len(cohort.sensor_names(slot))].astype(np.float16)
    phase = zlib.crc32(own_data.tobytes())
    cohort.schedule.begin(slot, cohort.quarantine.rows[slot], cohort.instruments.period_ms[slot], phase)


def review(cohort: Cohort, slot: int) -> Reviewed:
    """Review an asset whose time has come."""
    cohort.schedule.advance(slot, cohort.instruments.period_ms[slot])
    relations = cohort.relations
    if cohort.schedule.frozen[slot]:
        return _review_frozen(cohort, slot)
    if relations:
        _note_roaming(cohort, relations, slot)
    if cohort.anomaly.on[slot]:
        return _review_anomaly(cohort, relations, slot) if relations and cohort.reference.exists(slot) else Reviewed()
    cohort.schedule.note_calm(slot)
    cohort.track_record.close_stretch(slot, cohort.limits.limit[slot])
    timing_reviews.look_for_rhythms(cohort, slot)
    if relations is None:
        return Reviewed()
    cohort.staleness.close_stretch(slot, cohort.instruments.period_ms[slot], _has_seasons(cohort, relations, slot))
    _teach_relations(cohort, relations, slot)
    if cohort.new_conditions.seasoned[slot] or cohort.departures.stands(slot):
        return _hold_against_reference(cohort, relations, slot)
    return Reviewed()


def _review_frozen(cohort: Cohort, slot: int) -> Reviewed:
    """A frozen model is only held against its reference. Its limits stay, and no anomaly is handed over."""
    if cohort.relations is None or not cohort.new_conditions.seasoned[slot]:
        return Reviewed()
    if not cohort.anomaly.on[slot]:
        return _hold_against_reference(cohort, cohort.relations, slot)
    if not cohort.reference.exists(slot):
        return Reviewed()
    rows = _stretch(cohort, slot)
    with parts.undoing([cohort.reference], [slot], always=True):  # this is only for the record, and may refit it
        return Reviewed(health=measured_health(cohort, slot, rows, compare(cohort, slot, rows)))


def _season(cohort: Cohort, slot: int) -> None:
    """Note whether `relations` has now seen enough of an asset for others to rely on it."""
    cohort.new_conditions.seasoned[slot] |= _age_ms(cohort, slot) >= SEASONED_MS


def _note_roaming(cohort: Cohort, relations: Relations, slot: int) -> None:
    """Note whether most sensors wander. Curves hide that on the rows they were fitted to, so the warm-up has a say."""
    if _age_ms(cohort, slot) < WANDER_MS:
        return
    own = slot, slice(len(cohort.sensor_names(slot)))
    wanders = relations.wanders(slot, own[1].stop, shortest_span=2)
    if not cohort.new_conditions.seasoned[slot]:
        wanders |= cohort.baseline.spread[own] > WANDERED
    judged = (relations.curves.typical_spread[own] > 0) & _can_be_blamed(cohort, slot)
    cohort.new_conditions.roams[slot] = (wanders & judged).sum() >= ROAMS * max(judged.sum(), 2)


def _has_seasons(cohort: Cohort, relations: Relations, slot: int) -> bool:
    """Whether some of an asset's conditions move on by themselves. An input has no curve, so its warm-up must tell."""
    sensors = len(cohort.sensor_names(slot))
    wandered = cohort.baseline.spread[slot, :sensors] > WANDERED
    wanders = np.where(_can_be_blamed(cohort, slot), relations.wanders(slot, sensors), wandered)
    return bool(cohort.new_conditions.seasoned[slot] and wanders.any())


def _age_ms(cohort: Cohort, slot: int) -> float:
    """For how long `relations` has judged an asset; 0 if that was on too few rows to tell anything."""
    rows = cohort.relations.evidence.age[slot].max() if cohort.relations else 0
    return float(rows * cohort.instruments.period_ms[slot]) if rows >= SEASONED_ROWS else 0.0


def _teach_relations(cohort: Cohort, relations: Relations, slot: int) -> None:
    watched = cohort.conditioner.watched
    latest = latest_values(cohort, slot, OFFSET_ROWS)
    times_ms = cohort.quarantine.recent_times_ms(slot, cohort.quarantine.rows[slot] - 1, len(latest))
    if relations.is_fitted(slot):
        relations.review(slot, times_ms, latest, watched.angles)
    elif relations.memory.offered[slot] >= FEWEST_ROWS:
        relations.start_late(slot, times_ms, latest, watched.inputs, watched.angles)
        if not cohort.departures.stands(slot):  # its warm-up was too short for a good reference, or is lost
            cohort.reference.commission(slot, relations.memory.rows(slot, latest.shape[1]))
    _season(cohort, slot)


def _hold_against_reference(cohort: Cohort, relations: Relations, slot: int) -> Reviewed:
    departures, names = cohort.departures, cohort.sensor_names(slot)
    if cohort.schedule.accepted_from[slot]:
        corrections.move_reference(cohort, slot)
        return Reviewed()
    rows = _stretch(cohort, slot)
    now = compare(cohort, slot, rows)
    wanders = departures.wandering(slot, relations.wanders(slot, len(names)))
    health = measured_health(cohort, slot, rows, now)
    has_curve = cohort.reference.curves.typical_spread[slot, : len(names)] > 0
    may_wear = _can_be_blamed(cohort, slot) & has_curve & ~wanders & cohort.reports_wear(slot)
    listed_before = np.isin(departures.troubles[slot], (Trouble.wear, Trouble.handed_over))
    elapsed_ms = rows_between_reviews(cohort.instruments.period_ms[slot]) * cohort.instruments.period_ms[slot]
    timing = TimingNews(_recurring_faults(cohort, slot), timing_reviews.back_in_time(cohort, slot))
    event, leading = departures.follow(slot, now, elapsed_ms, may_wear, timing)
    if (ended := listed_before & (departures.troubles[slot] == 0)).any():
        relations.changes.end(slot, np.flatnonzero(ended), rows)

    sound = departures.sound(slot, len(names)) | ~_can_be_blamed(cohort, slot)
    as_if_mended = rows - departures.known_deviations(slot, len(names))
    if not cohort.schedule.frozen[slot]:
        cohort.reference.extend(slot, as_if_mended, sound | (wanders & (departures.troubles[slot, : len(names)] == 0)))
    if event == "raised" and cohort.drift_notice.drifted[slot]:
        event = "updated"
    cohort.drift_notice.drifted[slot] &= not departures.stands(slot)
    return Reviewed(_notice(cohort, slot, event, leading) if event else None, health)


def _recurring_faults(cohort: Cohort, slot: int) -> Flags:
    """`[sensor]`: those that are off their calendar day after day, by enough to matter. The others stay watched."""
    recurring = timing_reviews.hand_over_recurring(cohort, slot)
    for sensor in np.flatnonzero(recurring).tolist():
        assert cohort.rhythm
        account = cohort.rhythm.account(slot, sensor)
        if abs(account[ACTUAL] - account[EXPECTED]) < cohort.least_changes.size[slot, sensor]:
            cohort.rhythm.calendar.treatments(slot)[sensor] = WATCHED
            recurring[sensor] = False
    return recurring


def _review_anomaly(cohort: Cohort, relations: Relations, slot: int) -> Reviewed:
    """Hand the anomaly over if it is ripe: the working model takes it on, and the reference goes on measuring it."""
    newest, raised = int(cohort.quarantine.rows[slot]) - 1, int(cohort.incidents.raised[slot])
    rows = _stretch(cohort, slot)
    if not cohort.schedule.distance[slot]:
        rows = rows[-(newest - raised + 1) :]
    now = compare(cohort, slot, rows)
    health = measured_health(cohort, slot, rows, now)
    distances = np.nan_to_num(now.distance) * _can_be_blamed(cohort, slot)
    since = RowAndTime(raised, int(cohort.incidents.onset_ms[slot]))
    until = RowAndTime(newest, cohort.quarantine.time_ms(slot, newest))
    if not cohort.schedule.is_ripe(slot, since, until, distances.max()):
        return Reviewed(health=health)

    leading = int(cohort.statements.sensor[slot])
    if corrections.is_of_timing_alone(cohort, slot):
        timing_reviews.hand_over_faults(cohort, slot)
        corrections.end_anomaly(cohort, slot)
        cohort.drift_notice.drifted[slot] = False
        return Reviewed(_notice(cohort, slot, "handed_over", leading), health)

    # What the leading sensor has done to the others' residuals is not theirs.
    cohort.departures.hand_over(slot, np.array([leading]), now)
    rest = compare(cohort, slot, rows)
    also_off = np.nan_to_num(rest.distance) > max(OFF, MAJOR * distances[leading])
    involved = cohort.incidents.involved[slot, : rows.shape[1]] & _can_be_blamed(cohort, slot)
    cohort.departures.hand_over(slot, np.flatnonzero(also_off & involved), rest)
    cohort.drift_notice.drifted[slot] = False
    timing_reviews.hand_over_faults(cohort, slot)
    corrections.hand_over(cohort, slot)
    return Reviewed(_notice(cohort, slot, "handed_over"), health)


def _notice(cohort: Cohort, slot: int, event: FindingEvent, leading: int | None = None) -> Finding:
    time_ms = cohort.quarantine.time_ms(slot, int(cohort.quarantine.rows[slot]) - 1)
    return cohort.departures.finding(slot, event, cohort.sensor_names(slot), time_ms, leading)


def _stretch(cohort: Cohort, slot: int) -> Floats:
    """The rows since the last review, or as many of them as the quarantine holds."""
    return latest_values(cohort, slot, rows_between_reviews(cohort.instruments.period_ms[slot]))


def compare(cohort: Cohort, slot: int, rows: Floats) -> Comparison:
    """Hold `[row, sensor]` against the reference."""
    sensors = rows.shape[1]
    assert cohort.relations
    angles = cohort.relations.angles(slot, cohort.conditioner.watched.angles)[:sensors]
    known = cohort.departures.known_deviations(slot, sensors)
    has_least_change = cohort.least_changes.size[slot, :sensors] > 0
    return cohort.reference.compare_allowing(slot, rows, angles, known, has_least_change)


def _can_be_blamed(cohort: Cohort, slot: int) -> Flags:
    return ~cohort.conditioner.watched.inputs[slot, : len(cohort.sensor_names(slot))]
