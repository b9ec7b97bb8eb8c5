"""Takes each selected row to its asset's cohort, to its warm-up, or to both."""

from dataclasses import dataclass, field

import numpy as np

from stream_ad.alarms.findings import Finding
from stream_ad.arrays import Flags, Floats, Integers
from stream_ad.learners.fleet.membership import FIRST_ROWS
from stream_ad.monitoring import commissioning
from stream_ad.monitoring.cohorts.cohort import Cohort
from stream_ad.monitoring.cohorts.watching import Step, Stretches, watch
from stream_ad.monitoring.fleet import Fleet
from stream_ad.monitoring.input.row_batch import RowBatch, RowSelection
from stream_ad.monitoring.learning.warm_up import WarmUp


@dataclass
class Dispatched:
    """What became of the selected rows of a batch."""

    alarm_before: Flags | None  # [asset]: its anomaly condition before the batch; None if every row was selected
    steps: list[Step] = field(default_factory=list)  # of the rows that a model watched
    progress: list[tuple[Integers, Floats]] = field(default_factory=list)  # other rows, and how far their warm-up is
    findings: list[tuple[int, Finding]] = field(default_factory=list)  # each with its row


def dispatch(fleet: Fleet, batch: RowBatch, selection: RowSelection) -> Dispatched:
    """Work in passes. An asset's pass ends where its model changes, so a window fares as its single rows would."""
    some_left_out = len(selection.rows) < len(batch.owner)
    done = Dispatched(_anomaly_conditions(fleet, batch.asset_ids) if some_left_out else None)

    [owners] = (selection.bounds[1:] > selection.bounds[:-1]).nonzero()
    asset_ids = batch.asset_ids[owners]
    starts = selection.bounds[owners]
    ends = selection.bounds[owners + 1]
    while len(asset_ids):
        cohorts = fleet.models.by_cohort(asset_ids)
        counts = _rows_in_this_pass(fleet, selection, cohorts, asset_ids, starts, ends)

        steps = []
        for cohort, members in cohorts:
            stretches = Stretches(fleet.models.slots[asset_ids[members]], starts[members], counts[members])
            steps += watch(cohort, batch, selection, stretches)
        done.steps += steps
        done.findings += [finding for step in steps for finding in step.findings]

        gathering = {
            int(asset_ids[place]): selection.rows[starts[place] : starts[place] + counts[place]]
            for place, _ in fleet.warm_ups.among(asset_ids)
        }
        if gathering:
            done.progress += _progress(fleet, gathering)
            complete = _gather(fleet, batch, selection, gathering, steps)
            done.findings += commissioning.commission(fleet, complete)

        starts = starts + counts
        unfinished = starts < ends
        asset_ids, starts, ends = asset_ids[unfinished], starts[unfinished], ends[unfinished]
    return done


def _anomaly_conditions(fleet: Fleet, asset_ids: Integers) -> Flags:
    conditions = np.zeros(len(asset_ids), bool)
    for cohort, members in fleet.models.by_cohort(asset_ids):
        conditions[members] = cohort.anomaly.on[fleet.models.slots[asset_ids[members]]]
    return conditions


def _rows_in_this_pass(
    fleet: Fleet,
    selection: RowSelection,
    cohorts: list[tuple[Cohort, Integers]],
    asset_ids: Integers,
    starts: Integers,
    ends: Integers,
) -> Integers:
    """How many rows each asset takes before its model may change. Any warm-up that is due begins here."""
    counts = ends - starts

    has_unwatched_sensors = fleet.models.watched_counts[asset_ids] < fleet.assets.widths[asset_ids]
    for place in (has_unwatched_sensors & ~fleet.warm_ups.has(asset_ids)).nonzero()[0].tolist():
        values = selection.values[selection.rows[starts[place] : ends[place]]]
        counts[place] = _until_new_sensor(fleet, int(asset_ids[place]), values)

    for cohort, members in cohorts:
        slots = fleet.models.slots[asset_ids[members]]
        accepting = cohort.acceptance.needs_refit[slots] | (cohort.acceptance.adopt_at[slots] > 0)
        for place in members[accepting].tolist():
            counts[place] = _until_adoption(fleet, int(asset_ids[place]), cohort, counts[place])

    for place, warm_up in fleet.warm_ups.among(asset_ids):
        counts[place] = min(counts[place], warm_up.rows_to_next_model(fleet.assets.settings[asset_ids[place]]))
    return counts


def _until_new_sensor(fleet: Fleet, asset_id: int, values: Floats) -> int:
    """How many rows come before one in which an unwatched sensor reports. If none do, a warm-up begins that has it."""
    place = fleet.models.find(asset_id)
    assert place  # since it has no warm-up
    unwatched = np.delete(values, place.cohort.conditioner.watched.of(place.slot), axis=1)
    reports = np.isfinite(unwatched).any(1)
    if reports[0]:
        fleet.warm_ups[asset_id] = WarmUp(wanted=False)
    return int(np.argmax(reports)) or len(values)


def _until_adoption(fleet: Fleet, asset_id: int, cohort: Cohort, most: int) -> int:
    """How many rows come before an acceptance takes effect. After one that had to widen limits, a warm-up begins."""
    slot = fleet.models.slots[asset_id]
    if cohort.acceptance.needs_refit[slot]:
        cohort.acceptance.needs_refit[slot] = False
        fleet.warm_ups[asset_id] = WarmUp()
    rows_left = int(cohort.acceptance.adopt_at[slot] - cohort.quarantine.rows[slot])
    return min(most, rows_left) if rows_left > 0 else most


def _progress(fleet: Fleet, gathering: dict[int, Integers]) -> list[tuple[Integers, Floats]]:
    """For the rows of assets that have no model yet, how much of the warm-up is done with each."""
    progress = []
    for asset_id, rows in gathering.items():
        if fleet.models.find(asset_id) is None:
            gathered = fleet.warm_ups[asset_id].rows + np.arange(1, len(rows) + 1)
            progress.append((rows, np.minimum(gathered / fleet.assets.settings[asset_id].warmup, 1)))
    return progress


def _gather(
    fleet: Fleet, batch: RowBatch, selection: RowSelection, gathering: dict[int, Integers], steps: list[Step]
) -> dict[int, int]:
    """Add rows to warm-ups, by asset id. Returns the last row of each that is now complete.

    A warm-up beside a model that watches starts again after any row that is in alarm, or is being adopted.
    """
    suspect = {row for step in steps for row in step.results.rows[step.results.alarm].tolist()}
    suspect |= {row for step in steps for row in step.results.rows[step.adopting].tolist()}
    complete = {}
    for asset_id, rows in gathering.items():
        warm_up = fleet.warm_ups[asset_id]
        settings = fleet.assets.settings[asset_id]
        has_model = fleet.models.find(asset_id) is not None
        if has_model and (spoilt := suspect.intersection(rows.tolist())):
            warm_up.rows = 0
            rows = rows[rows > max(spoilt)]
        warm_up.add(batch.times_ms[rows], selection.values[rows, : fleet.assets.widths[asset_id]])
        if not has_model and settings.patterns and warm_up.rows == FIRST_ROWS:
            commissioning.join_fleet(fleet, asset_id)
        if warm_up.rows >= settings.warmup:
            complete[asset_id] = int(rows[-1])
    return complete
