"""Warm-ups: when one begins beside a model that watches, and how rows are gathered in one."""

import numpy as np

from stream_ad.arrays import Floats, Integers
from stream_ad.learners.fleet.membership import FIRST_ROWS
from stream_ad.monitoring import commissioning
from stream_ad.monitoring.cohorts.cohort import Cohort
from stream_ad.monitoring.cohorts.watching import Step
from stream_ad.monitoring.fleet import Fleet
from stream_ad.monitoring.input.row_batch import RowBatch, RowSelection
from stream_ad.monitoring.learning.warm_up import WarmUp


def first_row_with_a_new_sensor(fleet: Fleet, asset_id: int, values: Floats) -> int | None:
    """The first of an asset's `[row, sensor]` that has a value of a sensor which its model does not watch."""
    place = fleet.models.find(asset_id)
    assert place
    unwatched = np.delete(values, place.cohort.conditioner.watched.of(place.slot), axis=1)
    rows = np.flatnonzero(np.isfinite(unwatched).any(1))
    return int(rows[0]) if len(rows) else None


def begin_for_a_new_sensor(fleet: Fleet, asset_id: int) -> None:
    """Begin a warm-up that is dropped again if the sensor proves too sparse to be watched."""
    fleet.warm_ups[asset_id] = WarmUp(required=False)


def begin_after_widened_limits(fleet: Fleet, asset_id: int, cohort: Cohort) -> None:
    """Begin a warm-up if an acceptance has had to widen the asset's limits. A new model restores the sensitivity."""
    slot = fleet.models.slots[asset_id]
    if cohort.acceptance.needs_refit[slot]:
        cohort.acceptance.needs_refit[slot] = False
        fleet.warm_ups[asset_id] = WarmUp()


def progress(fleet: Fleet, rows_by_asset: dict[int, Integers]) -> list[tuple[Integers, Floats]]:
    """For rows about to be gathered by assets that have no model yet: how much of the warm-up is done with each."""
    shares = []
    for asset_id, rows in rows_by_asset.items():
        if fleet.models.find(asset_id) is None:
            gathered = fleet.warm_ups[asset_id].rows + np.arange(1, len(rows) + 1)
            shares.append((rows, np.minimum(gathered / fleet.assets.settings[asset_id].warmup, 1)))
    return shares


def gather(
    fleet: Fleet, batch: RowBatch, selection: RowSelection, rows_by_asset: dict[int, Integers], steps: list[Step]
) -> dict[int, int]:
    """Add rows to warm-ups, by asset id. Returns the last row of each warm-up that is now complete.

    A warm-up beside a model that watches starts again after any row that the `steps` have in alarm, or are adopting.
    """
    suspect = {row for step in steps for row in step.results.rows[step.results.alarm].tolist()}
    suspect |= {row for step in steps for row in step.results.rows[step.adopting].tolist()}
    complete = {}
    for asset_id, rows in rows_by_asset.items():
        warm_up = fleet.warm_ups[asset_id]
        settings = fleet.assets.settings[asset_id]
        has_model = fleet.models.find(asset_id) is not None
        if has_model and (spoilt := suspect.intersection(rows.tolist())):
            warm_up.rows = 0
            rows = rows[rows > max(spoilt)]
        warm_up.add(batch.times_ms[rows], selection.values[rows, : fleet.assets.widths[asset_id]])
        if not has_model and settings.patterns and warm_up.rows == FIRST_ROWS:
            commissioning.borrow_from_patterns(fleet, asset_id)
        if warm_up.rows >= settings.warmup:
            complete[asset_id] = int(rows[-1])
    return complete
