"""From a warm-up to a model: borrowed from the fleet's patterns after a few rows, and the asset's own at its end."""

import logging
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from stream_ad.alarms.commands import Kind
from stream_ad.alarms.findings import Finding, SensorRemark
from stream_ad.arrays import Flags, Floats, Integers
from stream_ad.monitoring.alarming.announcing import Remarks
from stream_ad.monitoring.cohorts import promotion
from stream_ad.monitoring.cohorts.adoption import add_awaited_modes
from stream_ad.monitoring.cohorts.design import ModelSpec
from stream_ad.monitoring.cohorts.fitting import FitRequest, borrow_model, fit_models
from stream_ad.monitoring.cohorts.placement import ModelPlace
from stream_ad.monitoring.cohorts.saved_model import SavedModel
from stream_ad.monitoring.cohorts.succession import has_lasting_troubles, succeed
from stream_ad.monitoring.conditioning.mode_changes import learnt_modes
from stream_ad.monitoring.fleet import Fleet
from stream_ad.monitoring.input.absent_sensors import warn_of_absent_sensors
from stream_ad.monitoring.input.row_batch import RowBatch
from stream_ad.monitoring.learning.thinning import rows_to_learn
from stream_ad.monitoring.learning.trends import levelled
from stream_ad.monitoring.learning.warm_up import WarmUp
from stream_ad.monitoring.sensors.refitting import SoundRows, keep_troubles, sound_rows
from stream_ad.monitoring.sensors.unwatched import unwatched_sensors
from stream_ad.wording import listed

log = logging.getLogger(__name__)

NAMED_SENSORS = 20


class Commissioned(NamedTuple):
    """What follows for the journal from some new models. Rows are those of the batch."""

    findings: list[tuple[int, Finding]]  # they end the alarms of the models that were replaced
    remarks: Remarks


class ModelPlan(NamedTuple):
    """A model that is to be fitted."""

    spec: ModelSpec
    request: FitRequest
    resting: Integers  # the columns of the sensors that the former model finds frozen, or may soon


def borrow_from_patterns(fleet: Fleet, asset_id: int) -> None:
    """Give an asset a model from the patterns of its class, while its warm-up goes on."""
    settings = fleet.assets.settings[asset_id]
    warm_up = fleet.warm_ups[asset_id]
    patterns = fleet.patterns(settings)
    assert patterns
    reported = ~np.isnan(warm_up.values[: warm_up.rows]).all(0)
    columns = np.flatnonzero(np.isin(fleet.assets.sensors[asset_id], patterns.sensors) & reported)
    if not len(columns):
        name = fleet.assets.names[asset_id]
        log.warning("%r has none of the sensors in %s, so it waits for its warm-up", name, settings.patterns)
        return
    spec = ModelSpec.of(len(columns), settings, warm_up.nominal_rows(settings), patterns, borrowed=True)
    fleet.install(
        asset_id, borrow_model(spec, _request(fleet, asset_id, warm_up, columns), patterns, fleet.models.tools)
    )


def commission(fleet: Fleet, batch: RowBatch, last_rows: Mapping[int, int]) -> Commissioned:
    """Fit and install the models of assets whose warm-ups are complete, given the row that completed each, by id."""
    plans: dict[tuple[ModelSpec, int], dict[int, ModelPlan]] = defaultdict(dict)  # by spec and length
    for asset_id in last_rows:
        if plan := _plan(fleet, asset_id):
            plans[plan.spec, len(plan.request.times_ms)][asset_id] = plan

    news = Commissioned([], [])
    for (spec, _), by_asset in plans.items():
        alike = [plan.request for plan in by_asset.values()]
        models = fit_models(spec, alike, fleet.patterns(alike[0].settings), fleet.models.tools)
        for (asset_id, plan), model in zip(by_asset.items(), models, strict=True):
            row = last_rows[asset_id]
            former = fleet.models.find(asset_id)
            watched_before = former.member.sensors if former else None
            news.findings.extend((row, Finding(kind, "cleared")) for kind in _install(fleet, asset_id, model, plan))
            fleet.warm_ups[asset_id] = None  # only now, so that a fit that runs out of memory loses nothing
            unwatched = unwatched_sensors(fleet, asset_id, int(batch.times_ms[row]))
            if note := _change_of_sensors(fleet, asset_id, watched_before, plan.request.sensors, unwatched):
                news.remarks.append((row, SensorRemark(note, unwatched)))
    return news


def _plan(fleet: Fleet, asset_id: int) -> ModelPlan | None:
    """What to fit to a complete warm-up. One that is to give no model is dropped, or begun again."""
    warm_up = fleet.warm_ups[asset_id]
    former = fleet.models.find(asset_id)
    if former and _has_an_heir(former):
        sound = sound_rows(fleet, asset_id, warm_up, former)
    else:
        sound = SoundRows(warm_up, warm_up.reporting(), resting=np.zeros(0, np.int64))
    if not len(sound.columns):
        fleet.warm_ups[asset_id] = WarmUp() if warm_up.required else None
        return None

    request = _request(fleet, asset_id, sound.warm_up, sound.columns)
    if former:
        has_a_new_sensor = not set(request.sensors) <= set(former.member.sensors)
        if not (warm_up.required or has_a_new_sensor or promotion.is_earned(request, former)):
            fleet.warm_ups[asset_id] = None  # the sensor that prompted it was too sparse, or counted too little
            return None
        request = _with_inheritance(request, former)
    settings = request.settings
    warn_of_absent_sensors(fleet.assets.names[asset_id], fleet.assets.sensors[asset_id], settings)
    spec = ModelSpec.of(len(sound.columns), settings, warm_up.nominal_rows(settings), fleet.patterns(settings))
    return ModelPlan(spec, request, sound.resting)


def _install(fleet: Fleet, asset_id: int, model: SavedModel, plan: ModelPlan) -> list[Kind]:
    """Have a new model watch, and return the kinds of alarm that end with the former one."""
    ended: list[Kind] = []
    if former := fleet.models.find(asset_id):
        if former.cohort.anomaly.on[former.slot]:  # only a relearning ends on a row in alarm
            ended.append("anomaly")
        if _has_an_heir(former):
            model = keep_troubles(fleet, asset_id, succeed(model, former), former, plan.resting)
        if not (model.parts["instruments"].arrays["stuck"].any() or fleet.stuck_left_out.get(asset_id)):
            ended.append("stuck_sensor")
        ended += ["failed_learner", "changed_period"]
        if not (has_lasting_troubles(model) or model.parts["drift_notice"].arrays["drifted"]):
            ended.append("drifted_baseline")
    fleet.install(asset_id, model)
    return ended


def _change_of_sensors(
    fleet: Fleet, asset_id: int, before: tuple[str, ...] | None, now: tuple[str, ...], unwatched: tuple[str, ...]
) -> str:
    """In words, which sensors a new model watches that the one `before` it did not, and which it leaves."""
    if before is None:
        lacking = [sensor for sensor in unwatched if sensor not in now]
        return f"the model does not watch {listed(lacking, NAMED_SENSORS)}, for lack of values" if lacking else ""
    stuck = fleet.stuck_left_out.get(asset_id) or {}
    left = [sensor for sensor in before if sensor not in now and sensor not in fleet.assets.old_names(asset_id)]
    changes = {
        "the model now watches {} too": [sensor for sensor in now if sensor not in before],
        "the model no longer watches {}, for lack of values": [sensor for sensor in left if sensor not in stuck],
        "the model leaves out {} while stuck": [sensor for sensor in left if sensor in stuck],
    }
    return "; ".join(words.format(listed(sensors, NAMED_SENSORS)) for words, sensors in changes.items() if sensors)


def _request(fleet: Fleet, asset_id: int, warm_up: WarmUp, columns: Integers) -> FitRequest:
    """The latest rows of a warm-up, as many as the settings ask for at most, in these columns."""
    settings = fleet.assets.settings[asset_id]
    sensors = tuple(fleet.assets.sensors[asset_id][column] for column in columns)
    first = max(warm_up.rows - settings.warmup, 0) if isinstance(settings.warmup, int) else 0
    rows = first + rows_to_learn(warm_up.rows - first, len(columns))
    return FitRequest(settings, sensors, columns, warm_up.times_ms[rows], warm_up.values[np.ix_(rows, columns)])


def _has_an_heir(former: ModelPlace) -> bool:
    """Whether a new model keeps anything of the one that it replaces. After an operator's `relearn` it does not."""
    return not (former.cohort.cover.relearning[former.slot] or former.member.spec.borrowed)


def _with_inheritance(request: FitRequest, former: ModelPlace) -> FitRequest:
    """Add the modes of the model that is being replaced."""
    if not _has_an_heir(former):
        return request
    if former.cohort.cover.awaits_model[former.slot]:
        add_awaited_modes(former.cohort, former.slot)
        request = request._replace(values=levelled(request.values, _accepted_sensors(former, request.sensors)))
    former_states = former.cohort.states.as_former(former.slot, former.member.sensors)
    return request._replace(former_modes=_modes_for(former, request.sensors), former_states=former_states)


def _accepted_sensors(former: ModelPlace, sensors: tuple[str, ...]) -> Flags:
    """Which of a new model's sensors had the trouble that it is fitted for. A counter's trend is no trouble."""
    set_aside = former.cohort.cover.set_aside[former.slot]
    troubled = set_aside if set_aside.any() else ~former.cohort.conditioner.watched.inputs[former.slot]
    troubled = troubled & ~former.cohort.instruments.is_counter(former.slot)
    return np.isin(sensors, [former.member.sensors[sensor] for sensor in np.flatnonzero(troubled)])


def _modes_for(former: ModelPlace, sensors: tuple[str, ...]) -> Floats:
    """`[mode, sensor]`: a former model's modes on the sensors of a new one; NaN for those that it did not watch."""
    levels = learnt_modes(former.cohort.baseline, former.slot)
    levels[:, np.flatnonzero(promotion.late_counters(former))] = np.nan  # those levels are no rates
    by_name = dict(zip(former.member.sensors, levels.T, strict=False))
    return np.stack([by_name.get(name, np.full(len(levels), np.nan)) for name in sensors], axis=1)
