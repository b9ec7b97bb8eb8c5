"""Shows a model an asset's latest rows again, after a correction or to try one out."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from stream_ad.arrays import Flags, Floats, Integers
from stream_ad.learners.fleet.membership import Membership
from stream_ad.monitoring.cohorts.cohort import Cohort
from stream_ad.monitoring.scoring.assessment import Assessment
from stream_ad.state import parts

FADING_ROWS = 256  # four times the span of the learners' slowest averages


class PastRows(NamedTuple):
    """Rows of one asset from its quarantine."""

    slots: Integers  # [row]
    numbers: Integers  # [row]
    times_ms: Integers  # [row]
    values: Floats  # [row, sensor]: those of sensors that are set aside too

    def only(self, rows: Flags | Integers) -> "PastRows":
        return PastRows(self.slots[rows], self.numbers[rows], self.times_ms[rows], self.values[rows])


def latest_rows(cohort: Cohort, slot: int) -> PastRows:
    """As many rows as an acceptance takes, or all that there are."""
    entered = int(cohort.quarantine.rows[slot])
    values = cohort.quarantine.recent_as_read(slot, entered - 1, cohort.acceptance.rows_needed)
    times_ms = cohort.quarantine.recent_times_ms(slot, entered - 1, len(values))
    return PastRows(np.full(len(values), slot), np.arange(entered - len(values), entered), times_ms, values)


def latest_values(cohort: Cohort, slot: int, count: int) -> Floats:
    """The `[row, sensor]` of so many rows at most, without padding."""
    values = cohort.quarantine.recent_as_read(slot, int(cohort.quarantine.rows[slot]) - 1, count)
    return values[:, : len(cohort.sensor_names(slot))]


def undisturbed_rows(cohort: Cohort, slot: int) -> PastRows:
    """The latest rows, without those of any anomaly that has come since the accepted one."""
    rows = latest_rows(cohort, slot)
    return rows.only(cohort.cover.undisturbed(slot, rows.numbers))


def reassess(cohort: Cohort, rows: PastRows) -> Assessment:
    """Score rows by the corrected model. A first pass replaces what they had left in the moving averages."""
    set_aside = cohort.cover.set_aside[rows.slots]
    for _ in range(2):
        assessment = cohort.assess(cohort.conditioner.next_batch(rows.slots, rows.times_ms, rows.values, set_aside))
    return assessment


def try_without(cohort: Cohort, rows: PastRows, sensors: Flags) -> Assessment:
    """How rows would score if some sensors were set aside. The components forget them again."""
    batch = cohort.conditioner.past_batch(rows.slots, rows.times_ms, np.where(sensors, np.nan, rows.values))
    components = [member.component for member in cohort.ensemble.members]
    with parts.undoing([*components, cohort.ensemble.failures], rows.slots[:1], always=True):
        return cohort.assess(batch)


def fade_evidence(cohort: Cohort, slot: int) -> None:
    """Empty the components' windows and moving averages, by showing them a long run of rows without values."""
    slots = np.full(FADING_ROWS, slot)
    times_ms = np.full(FADING_ROWS, cohort.conditioner.continuity.last_ms[slot])
    blank = cohort.conditioner.past_batch(slots, times_ms, np.full((FADING_ROWS, cohort.width), np.nan))
    # The ensemble would spare them all but the first few of a run, to keep the evidence.
    cohort.ensemble.score(replace(blank, rows_without_values=np.ones(FADING_ROWS, np.int64)))
    for member in cohort.ensemble.members:
        if isinstance(member.component, Membership):  # it holds its averages through such rows
            member.component.averages[slot] = 0
