"""Brings the arrays of a snapshot to the versions of this release's parts, and checks them."""

from collections.abc import Mapping
from functools import lru_cache

import numpy as np

from stream_ad.errors import StreamAdError
from stream_ad.learners.catalogue import BUILT_IN
from stream_ad.learners.component import BuiltIn, Component, is_self_reliant
from stream_ad.monitoring.cohorts.cohort import Cohort, CohortTools, component_part
from stream_ad.monitoring.cohorts.design import ModelSpec
from stream_ad.monitoring.cohorts.saved_model import SavedModel, has_state_for, limited_columns, statistic_columns
from stream_ad.monitoring.learning.quarantine import with_limited_statistics
from stream_ad.monitoring.snapshots.entries import ModelEntry
from stream_ad.settings.monitor import MonitorSettings
from stream_ad.state import parts
from stream_ad.state.parts import Part
from stream_ad.state.snapshot_file import SavedPart, Stack

UNKNOWN_PLUG_INS = "?"  # the name for statistics of format 1 that no plug-in accounts for


def upgrade_part(name: str, part: Part, stored: SavedPart, sensors: int | None = None, **sizes: int) -> SavedPart:
    """One asset's arrays at the part's present version, or a `StreamAdError` if they cannot be."""
    if stored.version > part.version:
        raise StreamAdError(f"the snapshot has version {stored.version} of {name}, newer than {part.version}; upgrade")
    arrays = parts.upgraded(part, stored.version, stored.arrays)
    if not parts.fits(part, arrays, sensors, **sizes):
        raise StreamAdError(f"the snapshot's arrays of {name} do not fit the learners that its settings name")
    return SavedPart(part.version, arrays)


class ModelUpgrader:
    """Holds each stored model against an empty cohort of its spec.

    Only a plug-in may fail that: its state is then left out, and the rest of the model is kept.
    """

    def __init__(self, tools: CohortTools) -> None:
        self._tools = tools
        self._examples: dict[ModelSpec, Cohort] = {}

    def upgrade(self, entry: ModelEntry, stored: Stack, present: MonitorSettings) -> SavedModel | None:
        """None if the model has a plug-in that the `present` settings do not name: a snapshot must load no code."""
        settings = _parsed(entry.settings)
        if not set(settings.learners) <= {*BUILT_IN, *present.learners}:
            return None
        sensors = len(stored["watched"].arrays["columns"])
        rows = entry.rows or int(settings.warmup)
        spec = ModelSpec(sensors, settings, rows, entry.pattern_count, entry.pattern_digest, entry.borrowed)
        example = self._example(spec)
        limits = stored["limits"].arrays["limit"]
        counts = _statistic_counts(entry.statistics, example, total=len(limits))
        not_learners = example.ensemble.statistic_counts.keys() - example.ensemble.learner_names
        sizes = {"statistic": len(limits), "component": len(counts), "learner": len(counts.keys() - not_learners)}
        limited = limited_columns(counts, example)
        sizes["limited"] = len(limited)
        stored = stored | {"quarantine": with_limited_statistics(stored["quarantine"], limited)}
        known = {*example.parts, *map(component_part, example.ensemble.statistic_counts)}
        if unknown := sorted(stored.keys() - known):
            raise StreamAdError(f"the snapshot has a part {unknown[0]}, which this release does not know; upgrade")

        # The first release let one NaN statistic spoil a learner's limits for good.
        spoilt = {component_part(name) for name, at in statistic_columns(counts).items() if np.isnan(limits[at]).any()}
        upgraded = {}
        for name, part in example.parts.items():
            if name in stored and name not in spoilt:
                try:
                    upgraded[name] = upgrade_part(name, part, stored[name], sensors, **sizes)
                except Exception as error:  # a plug-in's `migrate` may raise anything
                    if isinstance(part, BuiltIn) or not isinstance(part, Component):
                        raise
                    self._tools.failure_log.report(name.removeprefix(component_part("")), "load its state", error)
        return SavedModel(spec, counts, upgraded)

    def lacking(self, model: SavedModel) -> list[str]:
        """The components that could run, but have no state in a model and need a warm-up to get one."""
        example = self._example(model.spec)
        names = [member.name for member in example.ensemble.members if not is_self_reliant(member.component)]
        built = [name for name in names if component_part(name) in example.parts]
        return [name for name in built if not has_state_for(model, example, name)]

    def _example(self, spec: ModelSpec) -> Cohort:
        if spec not in self._examples:
            self._examples[spec] = Cohort(spec, self._tools)
        return self._examples[spec]


def _statistic_counts(stored: Mapping[str, int | None], example: Cohort, total: int) -> dict[str, int]:
    """Fill in the counts of plug-ins, which format 1 lacks. If their present ones do not add up, none is trusted."""
    counts = {name: count or example.ensemble.statistic_counts[name] for name, count in stored.items()}
    if sum(counts.values()) == total:
        return counts
    unaccounted = total - sum(filter(None, stored.values()))
    return {name if count else UNKNOWN_PLUG_INS: count or unaccounted for name, count in stored.items()}


@lru_cache(maxsize=256)
def _parsed(settings: str) -> MonitorSettings:
    return MonitorSettings.model_validate_json(settings)
