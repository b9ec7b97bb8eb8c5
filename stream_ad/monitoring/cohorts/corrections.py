"""What operators' commands do to one asset's model."""

import numpy as np

from stream_ad.alarms.records import Explanation
from stream_ad.arrays import Flags, Floats
from stream_ad.learners.timing import HANDED_OVER, WATCHED
from stream_ad.monitoring.alarming.expectations import RECENT_ROWS
from stream_ad.monitoring.alarming.statements import AlarmRow
from stream_ad.monitoring.cohorts import adoption
from stream_ad.monitoring.cohorts.cohort import Cohort
from stream_ad.monitoring.cohorts.replaying import fade_evidence, latest_rows, latest_values, reassess
from stream_ad.monitoring.cohorts.saved_model import SavedModel
from stream_ad.monitoring.cohorts.setting_aside import set_trouble_aside, tolerate_trouble
from stream_ad.monitoring.reference.departures import Trouble


def accept_anomaly(cohort: Cohort, slot: int) -> None:
    """Make the standing anomaly normal, for the working model and for the reference."""
    of_timing_alone = is_of_timing_alone(cohort, slot)
    _accept_in_timing(cohort, slot, WATCHED)
    if of_timing_alone:  # its values are ordinary ones, and must not become the whole of what is normal
        end_anomaly(cohort, slot)
        return
    cohort.schedule.accepted_from[slot] = cohort.incidents.raised[slot] + 1
    _accept_in_relations(cohort, slot)
    _take_on(cohort, slot)
    if cohort.rhythm:  # a sensor that has moved may no longer reach its old levels
        moved = cohort.cover.set_aside[slot] | cohort.incidents.involved[slot]
        moved[cohort.statements.sensor[slot]] = True
        cohort.rhythm.duty.forget_levels(slot, moved & ~cohort.rhythm.handed_over(slot))


def accept_departures(cohort: Cohort, slot: int) -> None:
    """Make all that the lasting notice tells of the asset's commissioned state."""
    cohort.drift_notice.recommission(slot)
    troubles = cohort.departures.troubles[slot]
    _accept_in_timing(cohort, slot, HANDED_OVER)
    if np.isin(troubles, (Trouble.wear, Trouble.handed_over)).any():
        sudden = (troubles == Trouble.handed_over).any()
        cohort.schedule.accepted_from[slot] = cohort.incidents.raised[slot] * sudden + 1
    if troubles.any():
        cohort.departures.forget(slot, np.arange(cohort.width))


def hand_over(cohort: Cohort, slot: int) -> None:
    """End the standing anomaly, and have the working model take it on. The reference stays as it is."""
    alarmed = _have_alarmed(cohort, slot)
    _hand_over_in_relations(cohort, slot)
    if (alarmed & ~cohort.ensemble.self_reliant[: len(alarmed)]).any():
        _take_on(cohort, slot)
    else:
        end_anomaly(cohort, slot)


def is_of_timing_alone(cohort: Cohort, slot: int) -> bool:
    """Whether the standing anomaly is one of time or shape, and of nothing else."""
    places = list(cohort.ensemble.timing)
    at_fault = any(learner.at_fault(slot).any() for learner in cohort.ensemble.timing.values())
    return at_fault and not np.delete(_have_alarmed(cohort, slot), places).any()


def confirm_anomaly(cohort: Cohort, slot: int) -> None:
    """An operator has called an anomaly a real fault, so alarms like it must not become a habit."""
    cohort.staleness.vindicate(slot)
    for learner in cohort.ensemble.timing.values():
        learner.confirm(slot)


def move_reference(cohort: Cohort, slot: int) -> None:
    """Commission the rows since an acceptance, once there are enough. What was not accepted is taken out of them."""
    since = cohort.quarantine.rows[slot] - cohort.schedule.accepted_from[slot] + 1
    if since >= cohort.acceptance.rows_needed:
        rows = latest_values(cohort, slot, since)
        cohort.reference.commission(slot, rows - cohort.departures.deviation[slot, : rows.shape[1]])
        cohort.schedule.accepted_from[slot] = 0


def _have_alarmed(cohort: Cohort, slot: int) -> Flags:
    """`[learner]`: those that have been over their limit since the last review without an anomaly."""
    peaks = cohort.limits.scores(np.array([slot]), cohort.track_record.peak[[slot]], cohort.ensemble.owners)
    alarmed: Flags = peaks[0, : len(cohort.ensemble.learner_names)] >= cohort.limits.factor[slot]
    return alarmed


def _accept_in_timing(cohort: Cohort, slot: int, treatment: int) -> None:
    for learner in cohort.ensemble.timing.values():
        learner.accept(slot, treatment)


def _accept_in_relations(cohort: Cohort, slot: int) -> None:
    if cohort.relations and cohort.relations.is_fitted(slot):
        watched = cohort.conditioner.watched
        trouble = _trouble_since(cohort, slot, cohort.incidents.raised[slot])
        cohort.relations.accept(slot, trouble, watched.inputs, watched.angles)


def _hand_over_in_relations(cohort: Cohort, slot: int) -> None:
    if cohort.relations and cohort.relations.is_fitted(slot):
        trouble = _trouble_since(cohort, slot, cohort.schedule.standing_from[slot])
        cohort.relations.changes.take_on(slot, trouble, cohort.conditioner.watched.inputs[slot, : trouble.shape[1]])


def _trouble_since(cohort: Cohort, slot: int, first_row: int) -> Floats:
    """`[row, sensor]`: as many of the rows from this one on as an acceptance takes."""
    since = np.clip(cohort.quarantine.rows[slot] - first_row, 1, cohort.acceptance.rows_needed)
    return latest_values(cohort, slot, since)


def _take_on(cohort: Cohort, slot: int) -> None:
    """End the standing anomaly's condition, and have the learners take its behaviour as normal.

    Call it between two passes of `dispatch`, since it sets the row at which the asset's pass must end.
    """
    acceptance = cohort.acceptance
    adopt_at = cohort.incidents.raised[slot] + acceptance.rows_needed
    end_anomaly(cohort, slot)
    cohort.cover.in_alarm[slot] = False
    if cohort.cover.awaits_model[slot]:
        _set_anomaly_aside(cohort, slot)
        adoption.await_model(cohort, slot, seeded=False)
    elif adopt_at <= cohort.quarantine.rows[slot]:
        adoption.adopt(cohort, slot, latest_rows(cohort, slot))
    else:
        _set_anomaly_aside(cohort, slot)
        acceptance.adopt_at[slot] = adopt_at


def begin_relearning(cohort: Cohort, slot: int) -> None:
    """Have a model watch only until a new one is learnt, and raise nothing that it has raised already."""
    cover = cohort.cover
    has_a_notice = cohort.instruments.stuck[slot].any() or cohort.failure_notice.rows_left[slot].any()
    if cohort.anomaly.on[slot] or (cohort.acceptance.adopt_at[slot] and not cover.lowered[slot]):
        _accept_in_relations(cohort, slot)
        _set_anomaly_aside(cohort, slot)
    elif has_a_notice and not cover.lowered[slot]:
        cover.lower(slot)  # the notice ends, so the status must show what it did
    _accept_in_timing(cohort, slot, WATCHED)
    end_anomaly(cohort, slot)
    accept_departures(cohort, slot)
    adoption.await_model(cohort, slot, seeded=False)
    cover.relearning[slot] = True


def reopen(cohort: Cohort, slot: int, outgoing: SavedModel | None) -> None:
    """Have a model that an undo has brought back judge the coming rows alone. A trouble that holds is raised anew."""
    end_anomaly(cohort, slot)
    cohort.change.reset(slot)
    cohort.drift_notice.drifted[slot] = False
    cohort.failure_notice.rows_left[slot] = 0
    cohort.pace.forget(slot)
    _resume_instruments(cohort, slot, outgoing)

    cohort.quarantine.forget_untrusted(slot)
    cohort.expectations.forget(slot)
    fade_evidence(cohort, slot)
    if cohort.relations:
        cohort.relations.changes.forget_drag(slot)
    if cohort.acceptance.adopt_at[slot]:  # an earlier acceptance has just lost its rows
        cohort.acceptance.adopt_at[slot] = cohort.quarantine.rows[slot] + cohort.acceptance.rows_needed
    cohort.cover.seeds_model[slot] = False


def forget_sensor(cohort: Cohort, slot: int, sensor: int) -> None:
    """Forget what a sensor has shown, and what it made the learners expect of the others."""
    cohort.instruments.forget_sensor(slot, sensor)
    cohort.quarantine.forget_sensor(slot, sensor)
    cohort.expectations.forget(slot)
    cohort.departures.forget(slot, np.array([sensor]))
    for learner in cohort.ensemble.timing.values():
        learner.forget_sensor(slot, sensor)
    if cohort.relations:
        cohort.relations.evidence.forget_contrasts(slot)


def reconsider_anomaly(cohort: Cohort, slot: int) -> Explanation | None:
    """What explains a standing anomaly once its leading sensor is forgotten. If nothing does, it ends."""
    if not cohort.anomaly.on[slot]:
        return None
    rows = latest_rows(cohort, slot)
    assessment = cohort.tolerate(reassess(cohort, rows))
    scored = np.flatnonzero(~np.isnan(assessment.scores.score))[-RECENT_ROWS:]
    if not len(scored) or assessment.scores.score[scored].max() < 1:
        end_anomaly(cohort, slot)
        return None
    last = int(scored[-1])
    cohort.expectations.remember(assessment, rows.numbers, end=last + 1)
    number = int(max(rows.numbers[last], cohort.incidents.raised[slot]))
    return cohort.incidents.explain(AlarmRow.of(assessment, last, number, cohort.sensor_names(slot)))


def end_anomaly(cohort: Cohort, slot: int) -> None:
    """End the condition, so that whatever comes next is another fault."""
    cohort.anomaly.reset(slot)
    cohort.incidents.end(slot)
    cohort.track_record.forget_stretch(slot)
    cohort.staleness.forget_stretch(slot)
    cohort.schedule.distance[slot] = 0


def _set_anomaly_aside(cohort: Cohort, slot: int) -> None:
    """Set aside the sensors of the latest anomaly, and leave the moving averages as the others alone make them."""
    rows = latest_rows(cohort, slot)
    if not len(rows.slots):
        return
    first_row = min(cohort.incidents.raised[slot], rows.numbers[-1])
    trouble = rows.only(rows.numbers >= first_row)
    if not set_trouble_aside(cohort, slot, trouble):
        tolerate_trouble(cohort, slot, trouble)
    cohort.expectations.remember(reassess(cohort, rows), rows.numbers)


def _resume_instruments(cohort: Cohort, slot: int, outgoing: SavedModel | None) -> None:
    """Take each sensor's last value, and how long it has rested, from the model that has seen the latest rows."""
    instruments = cohort.instruments
    instruments.stuck[slot] = False
    instruments.last[slot] = np.nan
    instruments.repeats[slot] = 0
    if outgoing is None:
        return
    _, own, theirs = np.intersect1d(cohort.conditioner.watched.of(slot), outgoing.columns, return_indices=True)
    seen = outgoing.parts["instruments"].arrays
    instruments.last[slot, own] = seen["last"][theirs]
    instruments.last_ms[slot, own] = seen["last_ms"][theirs]
    instruments.repeats[slot, own] = seen["repeats"][theirs]
