"""One asset's model outside any cohort: as it is fitted, kept for an undo, or held in a snapshot."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from stream_ad.arrays import Integers
from stream_ad.learners.component import is_self_reliant
from stream_ad.monitoring.cohorts.cohort import Cohort, component_part
from stream_ad.monitoring.cohorts.design import ModelSpec
from stream_ad.state import parts
from stream_ad.state.parts import Arrays
from stream_ad.state.snapshot_file import SavedPart


@dataclass(frozen=True)
class SavedModel:
    """A copy of an asset's slot, without padding. Each part is at this release's version."""

    spec: ModelSpec
    statistics: dict[str, int]  # how many each component has, in the order of the arrays' axes
    parts: dict[str, SavedPart]  # a part that is absent starts from nothing

    @property
    def columns(self) -> Integers:
        """The sensors that it watches, among all that the asset reports."""
        return self.parts["watched"].arrays["columns"]


def save_model(cohort: Cohort, slot: int) -> SavedModel:
    spec = cohort.members[slot].spec
    saved = {
        name: SavedPart(part.version, parts.export_one(part, slot, spec.sensors)) for name, part in cohort.parts.items()
    }
    return SavedModel(spec, cohort.ensemble.statistic_counts, saved)


def load_model(cohort: Cohort, slot: int, model: SavedModel) -> None:
    """Put a model into a slot that has just been handed out. A component that it lacks is left without a say."""
    sensors = model.spec.sensors
    members = cohort.ensemble.members
    lacking = [member for member in members if not has_state_for(model, cohort, member.name)]
    skipped = {component_part(member.name) for member in lacking}
    same_components = list(model.statistics.items()) == list(cohort.ensemble.statistic_counts.items())
    sources = None if same_components else _sources(model.statistics, cohort)
    for name, part in cohort.parts.items():
        if name in model.parts and name not in skipped:
            arrays: Arrays = model.parts[name].arrays
            parts.load(part, slot, parts.rearranged(part, arrays, sources) if sources else arrays, sensors)
    without_a_say = [member.place for member in lacking if not is_self_reliant(member.component)]
    cohort.ensemble.failures.unfitted[slot, without_a_say] = True
    cohort.conditioner.watched.angles[slot] |= cohort.instruments.angles.fitted[slot]  # even if the setting has gone
    cohort.conditioner.note_states(slot)
    cohort.limits.renew(np.array([slot]))  # the budget may have changed
    cohort.track_record.renew(slot)
    cohort.keep_zone(slot)
    if cohort.relations:
        cohort.relations.evidence.renew_limits(slot)


def with_columns(model: SavedModel, columns: Integers) -> SavedModel:
    """The model for an asset that reports its sensors in these columns."""
    watched = model.parts["watched"]
    moved = SavedPart(watched.version, watched.arrays | {"columns": np.asarray(columns, np.int64)})
    return SavedModel(model.spec, model.statistics, model.parts | {"watched": moved})


def has_state_for(model: SavedModel, cohort: Cohort, component: str) -> bool:
    """Whether a model has arrays that one of a cohort's components can take."""
    name = component_part(component)
    return (
        name in cohort.parts
        and name in model.parts
        and model.statistics.get(component) == cohort.ensemble.statistic_counts[component]
        and parts.fits(cohort.parts[name], model.parts[name].arrays, model.spec.sensors)
    )


def statistic_columns(counts: Mapping[str, int]) -> dict[str, range]:
    """Where each component's statistics are, among those of all."""
    ends = accumulate(counts.values())
    return {name: range(end - count, end) for (name, count), end in zip(counts.items(), ends, strict=True)}


def limited_columns(counts: Mapping[str, int], cohort: Cohort) -> list[int]:
    """Those of a saved model's statistics that its quarantine holds: all but those of the self-reliant components."""
    self_reliant = {member.name for member in cohort.ensemble.members if is_self_reliant(member.component)}
    return [column for name, own in statistic_columns(counts).items() if name not in self_reliant for column in own]


def _sources(saved_counts: Mapping[str, int], cohort: Cohort) -> dict[str, Integers]:
    """Where a saved model has each of a cohort's components and statistics, or -1, as `parts.rearranged` takes it."""
    saved_columns = statistic_columns(saved_counts)
    components: list[int] = []
    statistics: list[int] = []
    for name, count in cohort.ensemble.statistic_counts.items():
        same = saved_counts.get(name) == count
        components.append(list(saved_counts).index(name) if same else -1)
        statistics += saved_columns[name] if same else [-1] * count
    learners = components[: len(cohort.ensemble.learner_names)]
    in_quarantine = {column: place for place, column in enumerate(limited_columns(saved_counts, cohort))}
    limited = [in_quarantine.get(statistics[column], -1) for column in cohort.quarantine.limited.tolist()]
    by_axis = {"component": components, "learner": learners, "statistic": statistics, "limited": limited}
    return {axis: np.array(places) for axis, places in by_axis.items()}
