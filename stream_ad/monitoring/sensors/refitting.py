"""What a warm-up beside a model may teach the next one: nothing of a sensor that is stuck, dead or in doubt."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from stream_ad.arrays import Flags, Floats, Integers
from stream_ad.monitoring.cohorts.placement import ModelPlace
from stream_ad.monitoring.cohorts.saved_model import SavedModel, save_model
from stream_ad.monitoring.conditioning.instruments import NEVER, STUCK_ROWS
from stream_ad.monitoring.conditioning.rests import PATIENCE
from stream_ad.monitoring.fleet import Fleet
from stream_ad.monitoring.input.presence import LEAST_ROWS, PRESENT, TIMES_ITS_HABIT, is_missing
from stream_ad.monitoring.learning.warm_up import WarmUp
from stream_ad.monitoring.sensors.likely_renames import likely_renames, usual_values
from stream_ad.state.snapshot_file import SavedPart

MOST_SPOILT = 0.5  # the share of a warm-up for which a sensor may be stuck or missing, and still be learnt
MOST_UNLIKE = 0.02  # the share of its values that may be unlike those of the sensor that it seems to replace


class SoundRows(NamedTuple):
    """What is left of a warm-up to learn from."""

    warm_up: WarmUp  # a copy, without the values of frozen sensors
    columns: Integers  # none if the model is to wait for a better warm-up
    resting: Integers  # the columns of those that are frozen at its end, or may be


def sound_rows(fleet: Fleet, asset_id: int, warm_up: WarmUp, former: ModelPlace) -> SoundRows:
    """A sensor that spoils most of the warm-up is left out while that lasts. If it is mended, the model waits."""
    records = fleet.presence.of(asset_id)
    values = warm_up.values[: warm_up.rows].copy()
    cohort, slot = former
    ignored = fleet.alarms.of(asset_id).ignored_sensors
    left_out, resting = _in_doubt(fleet, asset_id, values), []
    faster = _times_as_fast(cohort.instruments.period_ms[slot], np.median(np.diff(warm_up.times_ms[: warm_up.rows])))
    has_rested_long = cohort.instruments.repeats[slot] >= _scaled(cohort.instruments.patience[slot], faster)
    must_wait = False
    for sensor, column in enumerate(cohort.conditioner.watched.of(slot).tolist()):
        own = values[:, column]
        frozen = _frozen_rows(own, former, sensor, faster)
        ends_frozen = frozen[~np.isnan(own)][-1:].any()
        is_stuck = cohort.instruments.stuck[slot, sensor] and has_rested_long[sensor]
        if is_stuck or ends_frozen:
            resting.append(column)
        gap = _longest_gap(own)
        empty_rows = gap if gap >= TIMES_ITS_HABIT * (records["habit"][column] + 1) else 0
        own[frozen] = np.nan
        if frozen.sum() + empty_rows <= MOST_SPOILT * len(own):
            continue
        left_out.append(column)
        if former.member.sensors[sensor] not in ignored:
            is_mended = not is_stuck and records["state"][column] == PRESENT
            would_lose_a_trouble = cohort.departures.troubles[slot, sensor] and (
                is_stuck or is_missing(records)[column]
            )
            must_wait |= bool(is_mended or would_lose_a_trouble)

    values[:, left_out] = np.nan
    sound = WarmUp(warm_up.required, warm_up.rows, warm_up.times_ms, values)
    nothing = must_wait or np.isnan(values).all()
    return SoundRows(sound, np.zeros(0, np.int64) if nothing else sound.reporting(), np.array(resting, np.int64))


def keep_troubles(fleet: Fleet, asset_id: int, model: SavedModel, former: ModelPlace, resting: Integers) -> SavedModel:
    """A new model that knows which sensors are frozen or have drifted. The fleet remembers those that it leaves out."""
    old = save_model(*former)
    seen = old.parts["instruments"].arrays
    left_out = fleet.stuck_left_out.get(asset_id) or {}
    for sensor in np.flatnonzero(seen["stuck"] & ~np.isin(old.columns, model.columns)).tolist():
        left_out[former.member.sensors[sensor]] = float(seen["last"][sensor])
    fleet.stuck_left_out[asset_id] = left_out or None

    lost = np.setdiff1d(np.flatnonzero(is_missing(fleet.presence.of(asset_id))), model.columns)
    kept = fleet.before_loss.get(asset_id)
    if not (kept and np.isin(lost, kept.columns).any()):
        fleet.before_loss[asset_id] = old if np.isin(lost, old.columns).any() else None
    return replace(model, parts=model.parts | _with_rests(model, old, resting) | _with_drift(model, old))


def _with_rests(model: SavedModel, old: SavedModel, resting: Integers) -> dict[str, SavedPart]:
    """The rests that go on are held to the former model's patience."""
    instruments = model.parts["instruments"]
    arrays = {key: array.copy() for key, array in instruments.arrays.items()}
    seen = dict(old.parts["instruments"].arrays)
    for key in ("patience", "stop_patience"):
        seen[key] = _scaled(seen[key], _times_as_fast(float(seen["period_ms"]), float(arrays["period_ms"])))
    for column in np.intersect1d(resting, model.columns).tolist():
        for key in ("patience", "stop_value", "stop_patience", "last", "repeats", "stuck"):
            arrays[key][model.columns == column] = seen[key][old.columns == column]
    return {"instruments": SavedPart(instruments.version, arrays)}


def _with_drift(model: SavedModel, old: SavedModel) -> dict[str, SavedPart]:
    """While the baseline's notice of drift stands, each sensor stays as far from its commissioned level."""
    if not old.parts["drift_notice"].arrays["drifted"]:
        return {}
    baseline, before = model.parts["baseline"], old.parts["baseline"].arrays
    _, own, theirs = np.intersect1d(model.columns, old.columns, return_indices=True)
    drift = ((before["mean"] - before["commissioned"]) * before["scale"])[theirs]
    commissioned = baseline.arrays["commissioned"].copy()
    commissioned[own] -= drift / baseline.arrays["scale"][own]
    return {
        "baseline": SavedPart(baseline.version, baseline.arrays | {"commissioned": commissioned}),
        "drift_notice": old.parts["drift_notice"],
    }


def _in_doubt(fleet: Fleet, asset_id: int, values: Floats) -> list[int]:
    """The new sensors that began like a missing one, and have since left its range. The notice is to say so."""
    records = fleet.presence.of(asset_id)
    doubted = []
    for old, new in likely_renames(fleet, asset_id).items():
        usual = usual_values(fleet, asset_id, old, np.array([new]))
        if records["watched"][new] or usual.is_totaliser:
            continue
        own = values[~np.isnan(values[:, new]), new]
        is_unlike = np.count_nonzero(~usual.hold(own)) > MOST_UNLIKE * len(own)
        fleet.presence.has_news[asset_id] |= is_unlike != records["doubted"][new]
        records["doubted"][new] = is_unlike
        if is_unlike:
            doubted.append(new)
    return doubted


def _frozen_rows(values: Floats, former: ModelPlace, sensor: int, faster: int) -> Flags:
    """The rows in which a sensor repeats itself for as long as its model allows. It was stuck on any that followed.

    A rest at either end may go on beyond the rows. It counts if it is longer than any that the model has seen.
    """
    instruments, slot = former.cohort.instruments, former.slot
    rows = np.flatnonzero(~np.isnan(values))
    frozen = np.zeros(len(values), bool)
    if not len(rows):
        return frozen
    firsts = np.flatnonzero(np.diff(values[rows], prepend=np.nan) != 0)
    lengths = np.diff(firsts, append=len(rows))
    at_a_stop = values[rows[firsts], None] == instruments.stop_value[slot, sensor]
    patience = np.maximum(
        (at_a_stop * instruments.stop_patience[slot, sensor]).max(1), instruments.patience[slot, sensor]
    )
    patience = _scaled(patience, faster)
    allowed = np.maximum(patience, STUCK_ROWS)
    allowed[[0, -1]] = np.maximum(patience[[0, -1]] // PATIENCE + 1, LEAST_ROWS)
    frozen[rows] = np.repeat(lengths >= allowed, lengths)
    return frozen


def _times_as_fast(former_period_ms: float, period_ms: float) -> int:
    """By how much a rest has more rows than it had, if the asset now reports more often."""
    return max(round(float(former_period_ms) / max(float(period_ms), 1)), 1)


def _scaled(patience: Integers, faster: int) -> Integers:
    scaled: Integers = np.where(patience < NEVER // faster, patience * faster, NEVER)
    return scaled


def _longest_gap(values: Floats) -> int:
    with_values = np.flatnonzero(~np.isnan(values))
    return int(np.diff(with_values, prepend=-1, append=len(values)).max()) - 1
