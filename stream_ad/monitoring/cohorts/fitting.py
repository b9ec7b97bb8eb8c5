"""From gathered rows to new models.

They are fitted in a cohort of their own, which has exactly their width and settings, and come out as saved models.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from stream_ad.arrays import Floats, Integers
from stream_ad.learners.component import Borrower
from stream_ad.learners.fleet.membership import joined
from stream_ad.learners.fleet.patterns import Patterns
from stream_ad.monitoring.cohorts import reviewing
from stream_ad.monitoring.cohorts.cohort import LESSON_VALUES, Cohort, CohortMember, CohortTools
from stream_ad.monitoring.cohorts.design import ModelSpec
from stream_ad.monitoring.cohorts.saved_model import SavedModel, save_model
from stream_ad.monitoring.conditioning.counter_finding import find_late_starters, find_totalisers
from stream_ad.monitoring.conditioning.mode_changes import inherit_modes
from stream_ad.monitoring.conditioning.states import FormerStates
from stream_ad.settings.monitor import MonitorSettings


class FitRequest(NamedTuple):
    """One asset's rows to make a model from, with only the sensors that it is to watch."""

    settings: MonitorSettings
    sensors: tuple[str, ...]
    columns: Integers  # [sensor]: among all that the asset reports
    times_ms: Integers  # [row]
    values: Floats  # [row, sensor]
    former_modes: Floats | None = None  # [mode, sensor]: those of the model that this one replaces
    former_states: FormerStates | None = None
    is_history: bool = False  # the model may never have a review, so these rows must show which sensors are angles


def fit_models(
    spec: ModelSpec, requests: Sequence[FitRequest], patterns: Patterns | None, tools: CohortTools
) -> Iterator[SavedModel]:
    """A model for each of these equally long warm-ups, in order. As many are fitted at a time as suits the device."""
    at_once = max(1, LESSON_VALUES[tools.device.type] // (len(requests[0].times_ms) * spec.sensors))
    for first in range(0, len(requests), at_once):
        together = requests[first : first + at_once]
        cohort = _cohort_of(spec, together, patterns, tools)
        _fit(cohort, together, patterns)
        for slot, request in enumerate(together):
            if request.former_modes is not None:
                former = cohort.states.renumbered(slot, request.former_modes, request.sensors, request.former_states)
                inherit_modes(cohort.baseline, slot, cohort.instruments.as_learnt(slot, former))
            yield save_model(cohort, slot)


def borrow_model(spec: ModelSpec, request: FitRequest, patterns: Patterns, tools: CohortTools) -> SavedModel:
    """A model from an asset's first few rows. What they cannot show is taken from its fleet's patterns."""
    cohort = _cohort_of(spec, [request], patterns, tools)
    slots = np.zeros(1, np.int64)
    totalisers = np.isin([request.sensors], patterns.totalisers)
    [values] = cohort.instruments.fit(slots, request.values[None], request.times_ms[None], totalisers)
    cohort.instruments.allow_rest(0, np.ones(spec.sensors, bool))  # a few rows cannot show how long a sensor may rest
    centres = joined(patterns, request.sensors, values).centres[0, : spec.pattern_count]
    cohort.baseline.borrow(0, centres, patterns.among(request.sensors).covariances.mean(0))
    cohort.conditioner.continuity.last_ms[0] = request.times_ms[-1]

    batch = cohort.conditioner.past_batch(slots.repeat(len(values)), request.times_ms, values)
    warm_up = cohort.conditioner.as_warm_up(batch, [request.sensors])
    healthy = []
    for member in cohort.ensemble.members:
        assert isinstance(member.component, Borrower)
        healthy.append(member.component.borrow(warm_up))
    rows = max(map(len, healthy))
    statistics = np.concatenate([np.resize(each, (rows, each.shape[1])) for each in healthy], axis=1)
    cohort.limits.fit(slots, statistics[None], cohort.instruments.period_ms)
    cohort.quarantine.start(slots, values[None])
    return save_model(cohort, 0)


def _cohort_of(
    spec: ModelSpec, requests: Sequence[FitRequest], patterns: Patterns | None, tools: CohortTools
) -> Cohort:
    """A cohort whose slots are just these assets, in order."""
    cohort = Cohort(spec, tools, patterns)
    cohort.slots.reserve(len(requests))
    for request in requests:
        slot = cohort.admit(CohortMember(spec, request.sensors), request.settings)
        cohort.conditioner.watched.columns[slot] = request.columns
    return cohort


def _fit(cohort: Cohort, requests: Sequence[FitRequest], patterns: Patterns | None) -> None:
    slots = np.arange(len(requests))
    names = [request.sensors for request in requests]
    times_ms = np.stack([request.times_ms for request in requests])
    numbered = values = np.stack([request.values for request in requests])
    if cohort.states.in_use:
        for slot, request in enumerate(requests):
            numbered[slot] = cohort.states.fit(slot, request.values, request.sensors, request.former_states)
            cohort.conditioner.note_states(slot)
        values = cohort.states.at_rest(slots[:, None], numbered)
    totalisers = find_totalisers(values, times_ms)
    late_starters = find_late_starters(values, totalisers)
    if patterns:  # they know better than one asset's warm-up
        in_patterns = np.isin(names, patterns.sensors)
        totalisers = np.where(in_patterns, np.isin(names, patterns.totalisers), totalisers)
        late_starters &= ~in_patterns

    increments = cohort.instruments.fit(slots, values, times_ms, totalisers, late_starters)
    usable = cohort.states.with_states_as(numbered, slots[:, None], increments)
    batch = cohort.conditioner.fit(times_ms, usable, names)
    measured = np.where(totalisers[:, None], increments, values).reshape(batch.values.shape)
    for slot, request in enumerate(requests):
        if request.is_history and cohort.relations:
            cohort.relations.look_for_angles(slot, batch.by_asset(batch.values)[slot])
    statistics = cohort.ensemble.fit(cohort.timed(batch, measured))
    statistics *= _allowance_for_averages(cohort, rows=values.shape[1])
    cohort.limits.fit(slots, statistics, cohort.instruments.period_ms)
    cohort.quarantine.start(slots, batch.by_asset(batch.values))
    for slot, rows in enumerate(batch.by_asset(batch.values)):
        reviewing.begin(cohort, slot, rows)
        if requests[slot].is_history and cohort.relations:
            sample = rows[:: max(len(rows) // 100, 1)]
            reviewing.compare(cohort, slot, sample)  # which fits the reference, for all copies


def _allowance_for_averages(cohort: Cohort, rows: int) -> Floats:
    """`[asset, 1, statistic]`: by how much later statistics will exceed those of a warm-up of so many rows.

    A warm-up's averages are drawn to levels that they helped to make, and later ones are off by those levels' errors.
    That matters where a mode has not many more rows than an average spans.
    """
    components = [member.component for member in cohort.ensemble.members]
    spans = np.concatenate([component.spans or [0] * component.statistics for component in components])
    share = spans / rows
    allowance: Floats = (1 + share) * (1 + share * cohort.conditioner.modes.added[:, None, None])
    return allowance
