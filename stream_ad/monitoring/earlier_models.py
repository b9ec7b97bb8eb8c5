"""Brings back a model that an asset had before: for an undo, or for a sensor that proves to be renamed."""

import numpy as np

from stream_ad.alarms.asset_alarms import AssetAlarms
from stream_ad.alarms.commands import MODEL_KINDS, Kind
from stream_ad.monitoring.cohorts import corrections
from stream_ad.monitoring.cohorts.saved_model import SavedModel, save_model
from stream_ad.monitoring.fleet import Fleet
from stream_ad.monitoring.learning.warm_up import WarmUp


def bring_back(fleet: Fleet, asset_id: int, alarms: AssetAlarms, model: SavedModel) -> tuple[Kind, ...]:
    """Have an earlier model watch again, and return the kinds of alarm that end with the present one."""
    outgoing = fleet.models.find(asset_id)
    latest = save_model(*outgoing) if outgoing else None
    cohort, slot = fleet.install(asset_id, model)
    corrections.reopen(cohort, slot, latest)
    fleet.stuck_left_out[asset_id] = None
    needs_a_successor = cohort.cover.awaits_model[slot] or fleet.outdated(asset_id, model.spec)
    fleet.warm_ups[asset_id] = WarmUp() if needs_a_successor else None
    if cohort.departures.stands(slot) and alarms.alarm("drifted_baseline").active:
        return tuple(kind for kind in MODEL_KINDS if kind != "drifted_baseline")
    cohort.departures.stated[slot] = np.nan
    return MODEL_KINDS
