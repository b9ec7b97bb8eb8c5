"""Warm-ups: when one begins beside a model that watches, and how rows are gathered in one."""

from typing import NamedTuple

import numpy as np

from stream_ad.arrays import Flags, Floats, Integers
from stream_ad.learners.fleet.membership import FIRST_ROWS
from stream_ad.monitoring import commissioning
from stream_ad.monitoring.cohorts import promotion
from stream_ad.monitoring.cohorts.cohort import Cohort
from stream_ad.monitoring.cohorts.replaying import undisturbed_rows
from stream_ad.monitoring.cohorts.watching import Step
from stream_ad.monitoring.fleet import Fleet
from stream_ad.monitoring.input.row_batch import RowBatch, RowSelection
from stream_ad.monitoring.learning.trends import trending
from stream_ad.monitoring.learning.warm_up import WarmUp
from stream_ad.monitoring.sensors.left_out import without_stuck_values


class Gathered(NamedTuple):
    """What a pass has added to warm-ups."""

    complete: dict[int, int]  # by asset id, the last row of each warm-up that is now complete
    progress: list[tuple[Integers, Floats]]  # the rows of assets that wait for a model, and how far it is with each


def first_row_with_a_new_sensor(fleet: Fleet, asset_id: int, values: Floats) -> int | None:
    """The first of an asset's `[row, sensor]` that has a value of a sensor which its model does not watch."""
    place = fleet.models.find(asset_id)
    assert place
    unwatched = np.delete(
        without_stuck_values(fleet, asset_id, values), place.cohort.conditioner.watched.of(place.slot), axis=1
    )
    rows = np.flatnonzero(np.isfinite(unwatched).any(1))
    return int(rows[0]) if len(rows) else None


def begin_for_a_new_sensor(fleet: Fleet, asset_id: int) -> None:
    """Begin a warm-up that is dropped again if the sensor proves too sparse to be watched."""
    fleet.warm_ups[asset_id] = WarmUp(required=False)


def begin_for_a_late_counter(fleet: Fleet, asset_id: int) -> None:
    """Begin a warm-up if an asset has a late counter that is counting. It is dropped if that soon rests again."""
    place = fleet.models.find(asset_id)
    assert place
    if fleet.orders.is_settled(asset_id):
        return
    patterns = fleet.patterns(fleet.assets.settings[asset_id])
    if promotion.is_due(place, patterns.sensors if patterns else ()) and fleet.warm_ups.get(asset_id) is None:
        fleet.warm_ups[asset_id] = WarmUp(required=False)


def begin_if_awaited(fleet: Fleet, asset_id: int, cohort: Cohort) -> None:
    """Begin the warm-up that an acceptance or a relearning has asked for. Its model restores the asset's cover."""
    slot = int(fleet.models.slots[asset_id])
    if not cohort.acceptance.needs_refit[slot]:
        return
    cohort.acceptance.needs_refit[slot] = False
    fleet.warm_ups[asset_id] = warm_up = WarmUp()
    if cohort.cover.seeds_model[slot]:
        _seed(warm_up, cohort, slot, int(fleet.assets.widths[asset_id]))


def gather(
    fleet: Fleet, batch: RowBatch, selection: RowSelection, rows_by_asset: dict[int, Integers], steps: list[Step]
) -> Gathered:
    """Add rows to warm-ups, by asset id.

    One beside a model leaves out the rows that the `steps` have in alarm, or have gathered for an adoption, and
    the values of stuck sensors.
    """
    in_alarm = np.zeros(len(batch.owner), bool)
    for_an_adoption = np.zeros(len(batch.owner), bool)
    stuck = np.zeros(selection.values.shape, bool)
    for step in steps:
        places, sensors = step.stuck_after.nonzero()
        stuck[step.results.rows[places], step.results.columns[places, sensors]] = True
        in_alarm[step.results.rows] = step.results.alarm
        for_an_adoption[step.results.rows[step.gathered]] = True

    gathered = Gathered({}, [])
    for asset_id, rows in rows_by_asset.items():
        if for_an_adoption[rows[0]]:  # then all are, since a pass ends at the adoption
            continue
        warm_up = fleet.warm_ups[asset_id]
        settings = fleet.assets.settings[asset_id]
        place = fleet.models.find(asset_id)
        times_ms = batch.times_ms[rows]
        values = without_stuck_values(fleet, asset_id, selection.values[rows, : fleet.assets.widths[asset_id]])
        if place is None:
            counts: Integers = warm_up.rows + np.arange(1, len(rows) + 1)
            warm_up.add(times_ms, values)
        elif place.cohort.cover.relearning[place.slot]:
            may_be_left_out = place.member.spec.rows_for(settings) - warm_up.left_out
            counts = warm_up.add_calm(times_ms, values, _at_most(in_alarm[rows], may_be_left_out))
        elif 0 < place.cohort.pace.other_ms[place.slot] < place.cohort.instruments.period_ms[place.slot]:
            counts = warm_up.add_calm(times_ms, values, in_alarm[rows])  # faster rows make sound sensors seem stuck
        else:
            sound = np.where(stuck[rows, : values.shape[1]], np.nan, values)
            counts = warm_up.add_calm(times_ms, sound, in_alarm[rows])

        if place is None or place.cohort.cover.awaits_model[place.slot]:
            gathered.progress.append((rows, warm_up.progress(settings, counts, times_ms)))
        if place is None and settings.patterns and warm_up.rows == FIRST_ROWS:
            commissioning.borrow_from_patterns(fleet, asset_id)
        if warm_up.is_complete(settings) and (place is None or warm_up.calm_rows):
            gathered.complete[asset_id] = int(rows[-1])
    return gathered


def _at_most(in_alarm: Flags, count: int) -> Flags:
    """The first so many rows in alarm. A relearning must end even if the former model rejects every row."""
    first: Flags = in_alarm & (in_alarm.cumsum() <= count)
    return first


def _seed(warm_up: WarmUp, cohort: Cohort, slot: int, width: int) -> None:
    """Give a warm-up the rows that were to be adopted, if they are what it would have gathered itself.

    The quarantine lacks unwatched sensors, and the readings of counters and states.
    And a trouble that was still growing would give its
    sensor a scale far wider than its noise.
    """
    columns = cohort.conditioner.watched.of(slot)
    if len(columns) < width or cohort.instruments.is_counter(slot).any() or cohort.states.uses[slot].any():
        return
    rows = undisturbed_rows(cohort, slot)
    rows = rows.only(np.flatnonzero(~np.isnan(rows.values).all(1)))
    values = rows.values[:, : len(columns)]
    if len(values) > 1 and not trending(values).any():
        warm_up.add(rows.times_ms, values[:, columns.argsort()])
