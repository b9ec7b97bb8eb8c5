"""Has a model take up an asset's rows at another time than it left off, and perhaps those of another asset."""

import numpy as np

from stream_ad.arrays import Integers
from stream_ad.learners.cycles import points
from stream_ad.learners.cycles.learner import Cycles
from stream_ad.learners.rhythm import calendar
from stream_ad.learners.rhythm.days import BIN_MS, BINS, DAYS
from stream_ad.monitoring.cohorts import corrections
from stream_ad.monitoring.cohorts.cohort import Cohort, CohortTools
from stream_ad.monitoring.cohorts.placement import ModelPlace
from stream_ad.monitoring.cohorts.saved_model import SavedModel, load_model, save_model
from stream_ad.settings.monitor import MonitorSettings

DAY_MS = 86_400_000


def resume(cohort: Cohort, slot: int) -> None:
    """Forget the alarms that the model had, so that it judges the coming rows alone."""
    corrections.reopen(cohort, slot, outgoing=None)
    cohort.departures.stated[slot] = np.nan  # a lasting notice that still holds is raised anew


def ready_to_resume(place: ModelPlace, settings: MonitorSettings, tools: CohortTools) -> SavedModel:
    """A copy of a model for a model file. `resume` is slow on a wide one, and a scorer is spared that."""
    model = save_model(*place)
    cohort = Cohort(model.spec, tools)
    slot = cohort.admit(place.member, settings)
    load_model(cohort, slot, model)
    resume(cohort, slot)
    cohort.states.forget_telling(slot)
    return save_model(cohort, slot)


def date_before(cohort: Cohort, slot: int, first_ms: int) -> None:
    """Move all that a model remembers to before its next row, which may be older than the rows that it has learnt.

    It moves by whole turns of the calendar's ring of days, so each habit keeps its weekday and its time of day.
    """
    too_late_ms = int(cohort.conditioner.continuity.last_ms[slot]) - first_ms
    if too_late_ms < 0:
        return
    days = (too_late_ms // (DAYS * DAY_MS) + 1) * DAYS
    for times_ms in _remembered_times(cohort, slot):
        times_ms -= days * DAY_MS * (times_ms > 0)
    if cohort.rhythm and cohort.rhythm.calendar.clock[slot, calendar.DAY]:
        cohort.rhythm.calendar.clock[slot, [calendar.DAY, calendar.HALF_HOUR]] -= days, days * BINS
        cohort.rhythm.calendar.marks[slot, :, calendar.ACCEPTING] = 0


def shift_times(cohort: Cohort, slot: int, shift_ms: int) -> None:
    """Move all that a model remembers along with its asset's clock, so that the next row follows on."""
    for times_ms in _remembered_times(cohort, slot):
        np.copyto(times_ms, np.maximum(times_ms + shift_ms, 1), where=times_ms > 0)
    if abs(shift_ms) >= BIN_MS:
        _restart_calendar(cohort, slot)


def recall_stray(cohort: Cohort, slot: int, stray_ms: int, true_ms: int) -> None:
    """A model has been shown a row that was dated `stray_ms`. Have it remember that row as of `true_ms`."""
    for times_ms in _remembered_times(cohort, slot):
        np.minimum(times_ms, true_ms, out=times_ms)
    local_ms, _ = cohort.clocks.read(np.array([slot, slot]), np.array([true_ms, stray_ms]))
    if stray_ms - true_ms >= BIN_MS and local_ms[0] // DAY_MS != local_ms[1] // DAY_MS:
        _restart_calendar(cohort, slot)  # it has closed a day that is not over


def _restart_calendar(cohort: Cohort, slot: int) -> None:
    """As after a change of zone, since every habit would seem to have moved."""
    if cohort.rhythm:
        cohort.rhythm.calendar.zone[slot] += 1
        cohort.keep_zone(slot)


def _remembered_times(cohort: Cohort, slot: int) -> list[Integers]:
    """Views of each of a model's arrays of instants. In them, 0 or less stands for none."""
    own = slice(slot, slot + 1)
    instruments = cohort.instruments
    arrays = [
        cohort.conditioner.continuity.last_ms,
        cohort.quarantine.times_ms,
        cohort.incidents.onset_ms,
        cohort.incidents.cleared_ms,
        cohort.schedule.standing_from_ms,
        cohort.schedule.grown_ms,
        cohort.pace.last_ms,
        cohort.pace.since_ms,
        instruments.last_ms,
        instruments.angles.shown_ms,
        instruments.late_counters.ticked_ms,
        instruments.late_counters.read_ms,
    ]
    if cohort.relations:
        arrays += [cohort.relations.evidence.last_ms, cohort.relations.changes.last_shift_ms]
    if cohort.rhythm:
        arrays += [cohort.rhythm.duty.last_ms, cohort.rhythm.calendar.clock[:, calendar.LAST_MS]]
    arrays += [each.counts[:, points.LAST_MS] for each in cohort.ensemble.timing.values() if isinstance(each, Cycles)]
    return [array[own] for array in arrays]
