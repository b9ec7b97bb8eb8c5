"""Adoption: a model takes the rows of an accepted trouble as normal, or finds that it needs a successor."""

import numpy as np

from stream_ad.monitoring.cohorts.cohort import Cohort
from stream_ad.monitoring.cohorts.replaying import PastRows, reassess, undisturbed_rows
from stream_ad.monitoring.cohorts.saved_model import load_model, save_model
from stream_ad.monitoring.cohorts.setting_aside import USUAL, drop_provisional_mode, set_trouble_aside
from stream_ad.monitoring.conditioning.mode_changes import add_accepted_modes

POSTPONEMENTS = 4  # of an adoption, within as many rows as it takes


def adopt_or_postpone(cohort: Cohort, slot: int) -> None:
    """Adopt the gathered rows, unless another anomaly stands or has spoilt half of them."""
    acceptance = cohort.acceptance
    rows = undisturbed_rows(cohort, slot)
    if cohort.anomaly.on[slot] or 2 * len(rows.slots) < acceptance.rows_needed:
        acceptance.adopt_at[slot] += max(acceptance.rows_needed // POSTPONEMENTS, 1)
    else:
        adopt(cohort, slot, rows)


def adopt(cohort: Cohort, slot: int, rows: PastRows) -> None:
    """Take rows as new modes. If they still score high, their sensors stay set aside until there is a new model.

    Only if that leaves nothing to watch are the limits widened.
    """
    cohort.acceptance.adopt_at[slot] = 0
    drop_provisional_mode(cohort, slot)
    before = save_model(cohort, slot)
    if _cover_by_modes_and_limits(cohort, slot, rows):
        return

    # Modes that differ only in a sensor which is set aside could not be told apart, so they are taken back too.
    widened = save_model(cohort, slot)
    load_model(cohort, slot, before)
    if set_trouble_aside(cohort, slot, rows):
        cohort.expectations.remember(reassess(cohort, rows), rows.numbers)
    else:
        load_model(cohort, slot, widened)
        cohort.cover.lower(slot)
    await_model(cohort, slot, seeded=True)


def await_model(cohort: Cohort, slot: int, *, seeded: bool) -> None:
    """Have a warm-up begin with the asset's next row, in place of any that has begun."""
    cohort.acceptance.adopt_at[slot] = 0
    cohort.acceptance.needs_refit[slot] = True
    cohort.cover.awaits_model[slot] = True
    cohort.cover.seeds_model[slot] = seeded


def add_awaited_modes(cohort: Cohort, slot: int) -> None:
    """Give a model that is being replaced the modes of its set-aside sensors.

    The new model's own modes then succeed these, and it inherits those from before the trouble.
    """
    rows = undisturbed_rows(cohort, slot)
    if cohort.cover.set_aside[slot].any() and not np.isnan(rows.values).all():
        add_accepted_modes(cohort.baseline, slot, rows.values, len(cohort.sensor_names(slot)))


def _cover_by_modes_and_limits(cohort: Cohort, slot: int, rows: PastRows) -> bool:
    """Add the rows' modes, and widen any limit that they still come near. True if no learner's had to be."""
    cohort.cover.restore(slot)
    add_accepted_modes(cohort.baseline, slot, rows.values, len(cohort.sensor_names(slot)))
    cohort.ensemble.adopt(cohort.conditioner.past_batch(rows.slots, rows.times_ms, rows.values))

    assessment = reassess(cohort, rows)
    cohort.expectations.remember(assessment, rows.numbers)
    statistics = np.nan_to_num(assessment.verdicts.statistics)
    scores = cohort.limits.scores(rows.slots, statistics, np.arange(statistics.shape[1]))
    still_high = np.quantile(scores, USUAL, axis=0) > cohort.anomaly.clear_below[slot] * cohort.limits.factor[slot]
    cohort.limits.widen(slot, statistics, still_high)

    of_a_learner = cohort.ensemble.owners < len(cohort.ensemble.learner_names)
    return not still_high[of_a_learner].any()
