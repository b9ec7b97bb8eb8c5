"""From a warm-up to a model: borrowed from the fleet's patterns after a few rows, and the asset's own at its end."""

import logging
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from stream_ad.alarms.commands import Kind
from stream_ad.alarms.findings import Finding
from stream_ad.arrays import Flags, Floats, Integers
from stream_ad.monitoring.alarming.announcing import Remarks
from stream_ad.monitoring.cohorts import promotion
from stream_ad.monitoring.cohorts.adoption import add_awaited_modes
from stream_ad.monitoring.cohorts.design import ModelSpec
from stream_ad.monitoring.cohorts.fitting import FitRequest, borrow_model, fit_models
from stream_ad.monitoring.cohorts.placement import ModelPlace
from stream_ad.monitoring.cohorts.succession import has_lasting_troubles, succeed
from stream_ad.monitoring.conditioning.mode_changes import learnt_modes
from stream_ad.monitoring.fleet import Fleet
from stream_ad.monitoring.input.absent_sensors import warn_of_absent_sensors
from stream_ad.monitoring.learning.thinning import rows_to_learn
from stream_ad.monitoring.learning.trends import levelled
from stream_ad.monitoring.learning.warm_up import WarmUp
from stream_ad.wording import listed

log = logging.getLogger(__name__)

ENDED_BY_A_NEW_MODEL: tuple[Kind, ...] = ("stuck_sensor", "failed_learner")
NAMED_SENSORS = 20


class Commissioned(NamedTuple):
    """What follows for the journal from some new models. Rows are those of the batch."""

    findings: list[tuple[int, Finding]]  # they end the alarms of the models that were replaced
    remarks: Remarks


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


def commission(fleet: Fleet, last_rows: Mapping[int, int]) -> Commissioned:
    """Fit and install the models of assets whose warm-ups are complete, given the row that completed each, by id."""
    findings = []
    remarks = []
    requests: dict[tuple[ModelSpec, int], dict[int, FitRequest]] = defaultdict(dict)  # by spec and length
    for asset_id, last_row in last_rows.items():
        warm_up = fleet.warm_ups[asset_id]
        columns = warm_up.reporting()
        request = _request(fleet, asset_id, warm_up, columns)
        if former := fleet.models.find(asset_id):
            has_a_new_sensor = not set(request.sensors) <= set(former.member.sensors)
            if not (warm_up.required or has_a_new_sensor or promotion.is_earned(request, former)):
                fleet.warm_ups[asset_id] = None  # the sensor that prompted it was too sparse, or counted too little
                continue
            request = _with_inheritance(request, former)
            if remark := _change_of_sensors(former, request.sensors):
                remarks.append((last_row, remark))
            if former.cohort.anomaly.on[former.slot]:  # only a relearning ends on a row in alarm
                findings.append((last_row, Finding("anomaly", "cleared")))
        warn_of_absent_sensors(fleet.assets.names[asset_id], fleet.assets.sensors[asset_id], request.settings)
        settings = request.settings
        spec = ModelSpec.of(len(columns), settings, warm_up.nominal_rows(settings), fleet.patterns(settings))
        requests[spec, len(request.times_ms)][asset_id] = request

    for (spec, _), by_asset in requests.items():
        alike = list(by_asset.values())
        models = fit_models(spec, alike, fleet.patterns(alike[0].settings), fleet.models.tools)
        for asset_id, model in zip(by_asset, models, strict=True):
            if former := fleet.models.find(asset_id):
                model = succeed(model, former) if _has_an_heir(former) else model
                ended = (
                    ENDED_BY_A_NEW_MODEL if has_lasting_troubles(model) else (*ENDED_BY_A_NEW_MODEL, "drifted_baseline")
                )
                findings += [(last_rows[asset_id], Finding(kind, "cleared")) for kind in ended]
            fleet.install(asset_id, model)
            fleet.warm_ups[asset_id] = None  # only now, so that a fit that runs out of memory loses nothing
    return Commissioned(findings, remarks)


def _change_of_sensors(former: ModelPlace, sensors: tuple[str, ...]) -> str:
    """In words, which sensors a new model watches that the former did not, and which it leaves."""
    joined = [sensor for sensor in sensors if sensor not in former.member.sensors]
    left = [sensor for sensor in former.member.sensors if sensor not in sensors]
    changes = [f"the model now watches {listed(joined, NAMED_SENSORS)} too"] if joined else []
    if left:
        changes.append(f"the model no longer watches {listed(left, NAMED_SENSORS)}, for lack of values")
    return "; ".join(changes)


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
    return request._replace(former_modes=_modes_for(former, request.sensors))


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
