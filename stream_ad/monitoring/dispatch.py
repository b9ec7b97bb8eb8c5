"""Takes each selected row to its asset's cohort, to its warm-up, or to both.

The work goes in passes. An asset's pass ends where its model may change, so that a long window fares just as its
single rows would. Most calls need one pass.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from stream_ad.alarms.findings import Finding
from stream_ad.arrays import Flags, Floats, Integers
from stream_ad.monitoring import changed_periods, gathering, settled
from stream_ad.monitoring.alarming.announcing import Remarks
from stream_ad.monitoring.cohorts import reviewing
from stream_ad.monitoring.cohorts.cohort import Cohort
from stream_ad.monitoring.cohorts.watching import Step, Stretches, watch
from stream_ad.monitoring.commissioning import commission
from stream_ad.monitoring.fleet import Fleet
from stream_ad.monitoring.input.presence import PassRows
from stream_ad.monitoring.input.row_batch import RowBatch, RowSelection
from stream_ad.monitoring.sensors.following import follow_sensors
from stream_ad.monitoring.sensors.left_out import with_left_out
from stream_ad.results import HealthReview

LOOK_AHEAD = 4096  # rows, among which one pass looks for the end of a warm-up that is a duration

CohortMembers = list[tuple[Cohort, Integers]]  # each cohort, with the places of its members among some assets


@dataclass
class Dispatched:
    """What became of the selected rows of a batch."""

    alarm_before: Flags | None  # [asset]: its anomaly condition before the batch; None if every row was selected
    steps: list[Step] = field(default_factory=list)  # of the rows that a model watched
    progress: list[tuple[Integers, Floats]] = field(default_factory=list)  # rows, and how far their warm-up is
    findings: list[tuple[int, Finding]] = field(default_factory=list)  # each with its row
    remarks: Remarks = field(default_factory=list)
    reviews: list[HealthReview] = field(default_factory=list)


class PendingRows(NamedTuple):
    """The rows that no pass has taken yet, as a range of `RowSelection.rows` for each asset that has any."""

    asset_ids: Integers
    starts: Integers
    ends: Integers

    def after(self, counts: Integers) -> "PendingRows":
        """What is left once each asset has taken so many."""
        starts = self.starts + counts
        [unfinished] = (starts < self.ends).nonzero()
        return PendingRows(self.asset_ids[unfinished], starts[unfinished], self.ends[unfinished])


def dispatch(fleet: Fleet, batch: RowBatch, selection: RowSelection) -> Dispatched:
    """Have every selected row watched or gathered, and fit the models whose warm-ups they complete."""
    some_left_out = len(selection.rows) < len(batch.owner)
    done = Dispatched(_anomaly_conditions(fleet, batch.asset_ids) if some_left_out else None)
    pending = PendingRows(batch.asset_ids, selection.bounds[:-1], selection.bounds[1:])
    if some_left_out:
        pending = pending.after(np.zeros_like(batch.asset_ids))

    if fleet.orders.in_use:
        done.remarks += _meet_first_rows(fleet, batch, selection, pending)

    while len(pending.asset_ids):
        asset_ids, starts, _ = pending
        cohorts = fleet.models.by_cohort(asset_ids)
        counts = _prepare_pass(fleet, batch, selection, pending, cohorts)
        counts, on_sensors, remarks = follow_sensors(fleet, batch, selection, PassRows(asset_ids, starts, counts))
        done.findings += on_sensors
        done.remarks += remarks

        steps = []
        for cohort, members in cohorts:
            stretches = Stretches(fleet.models.slots[asset_ids[members]], starts[members], counts[members])
            steps += watch(cohort, batch, selection, stretches)
        done.steps += steps
        for news in (each for step in steps for each in step.on_states):
            done.remarks.append((news.place, fleet.named_states.in_words(fleet.assets, batch, *news)))
        done.findings += [
            (row, with_left_out(fleet, batch, row, each)) for step in steps for row, each in step.findings
        ]

        reviewed = _review_those_due(fleet, selection, pending, counts, cohorts)
        for asset_id, row, (on_wear, health) in reviewed:
            if on_wear:
                done.findings.append((row, on_wear))
            if health:
                done.reviews.append(HealthReview(fleet.assets.names[asset_id], int(batch.times_ms[row]), *health))

        to_gather = {
            int(asset_ids[place]): selection.rows[starts[place] : starts[place] + counts[place]]
            for place, _ in fleet.warm_ups.among(asset_ids)
        }
        if to_gather:
            gathered = gathering.gather(fleet, batch, selection, to_gather, steps)
            done.progress += gathered.progress
            commissioned = commission(fleet, batch, gathered.complete)
            done.findings += commissioned.findings
            done.remarks += commissioned.remarks
        # Only now, so that a warm-up begins with the next row.
        for asset_id, _, _ in reviewed:
            gathering.begin_for_a_late_counter(fleet, asset_id)
        for place, finding in changed_periods.follow(fleet, asset_ids, cohorts):
            done.findings.append((int(selection.rows[starts[place] + counts[place] - 1]), finding))

        pending = pending.after(counts)
    return done


def _meet_first_rows(fleet: Fleet, batch: RowBatch, selection: RowSelection, pending: PendingRows) -> Remarks:
    """For the models that were put in place by a command, and have not seen a row since."""
    remarks: Remarks = []
    for place in fleet.orders.undated[pending.asset_ids].nonzero()[0].tolist():
        row = int(selection.rows[pending.starts[place]])
        asset_id = int(pending.asset_ids[place])
        if remark := settled.meet_first_row(fleet, asset_id, int(batch.times_ms[row]), selection.values[row]):
            remarks.append((row, remark))
    return remarks


def _anomaly_conditions(fleet: Fleet, asset_ids: Integers) -> Flags:
    conditions = np.zeros(len(asset_ids), bool)
    for cohort, members in fleet.models.by_cohort(asset_ids):
        conditions[members] = cohort.anomaly.on[fleet.models.slots[asset_ids[members]]]
    return conditions


def _review_those_due(
    fleet: Fleet, selection: RowSelection, pending: PendingRows, counts: Integers, cohorts: CohortMembers
) -> list[tuple[int, int, reviewing.Reviewed]]:
    """Review the assets whose pass has ended at a review. Returns each one's id, its last row, and what was found."""
    reviewed = []
    for cohort, members in cohorts:
        slots = fleet.models.slots[pending.asset_ids[members]]
        for place in (cohort.schedule.due[slots] == cohort.quarantine.rows[slots]).nonzero()[0].tolist():
            member = members[place]
            last_row = int(selection.rows[pending.starts[member] + counts[member] - 1])
            reviewed.append((int(pending.asset_ids[member]), last_row, reviewing.review(cohort, int(slots[place]))))
    return reviewed


def _prepare_pass(
    fleet: Fleet, batch: RowBatch, selection: RowSelection, pending: PendingRows, cohorts: CohortMembers
) -> Integers:
    """Begin the warm-ups that are due, and return how many rows each asset takes in this pass."""
    asset_ids, starts, ends = pending
    counts = ends - starts

    # A pass ends before the first value of a new sensor, and the next one begins a warm-up with it.
    has_unwatched_sensors = fleet.models.watched_counts[asset_ids] < fleet.assets.widths[asset_ids]
    if fleet.orders.in_use:
        has_unwatched_sensors &= ~fleet.orders.is_settled(asset_ids)
    for place in (has_unwatched_sensors & ~fleet.warm_ups.has(asset_ids)).nonzero()[0].tolist():
        values = selection.values[selection.rows[starts[place] : ends[place]]]
        first_row = gathering.first_row_with_a_new_sensor(fleet, asset_ids[place], values)
        if first_row == 0:
            gathering.begin_for_a_new_sensor(fleet, asset_ids[place])
        elif first_row is not None:
            counts[place] = first_row

    # It ends where an acceptance takes effect, and the next one may begin a warm-up because of that.
    for cohort, members in cohorts:
        slots = fleet.models.slots[asset_ids[members]]
        [accepting] = np.logical_or(cohort.acceptance.needs_refit[slots], cohort.acceptance.adopt_at[slots]).nonzero()
        for place, slot in zip(members[accepting].tolist(), slots[accepting].tolist(), strict=True):
            gathering.begin_if_awaited(fleet, asset_ids[place], cohort)
            rows_until_adoption = cohort.acceptance.adopt_at[slot] - cohort.quarantine.rows[slot]
            if rows_until_adoption > 0:
                counts[place] = min(counts[place], rows_until_adoption)

    # It ends at a review.
    for cohort, members in cohorts:
        slots = fleet.models.slots[asset_ids[members]]
        counts[members] = np.minimum(counts[members], cohort.schedule.due[slots] - cohort.quarantine.rows[slots])

    # It ends where a warm-up gives a model.
    for place, warm_up in fleet.warm_ups.among(asset_ids):
        coming_ms = batch.times_ms[selection.rows[starts[place] : ends[place]][:LOOK_AHEAD]]
        rows = warm_up.rows_to_next_model(fleet.assets.settings[asset_ids[place]], coming_ms)
        counts[place] = min(counts[place], rows)

    # And it ends where the sampling period proves to have changed.
    if len(selection.rows) > len(asset_ids):
        for cohort, members in cohorts:
            slots = fleet.models.slots[asset_ids[members]]
            stretches = slots, starts[members], counts[members]
            counts[members] = cohort.pace.rows_until_news(*stretches, selection.rows, batch.times_ms)
    return counts
