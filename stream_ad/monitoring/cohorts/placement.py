"""Which cohort holds each asset's model, and in which slot."""

from itertools import count, pairwise
from typing import NamedTuple

import numpy as np

from stream_ad.arrays import Integers
from stream_ad.monitoring.cohorts.cohort import Cohort, CohortMember, CohortTools
from stream_ad.monitoring.cohorts.design import CohortDesign, design_for
from stream_ad.monitoring.cohorts.reviewing import schedule_first
from stream_ad.monitoring.cohorts.saved_model import SavedModel, load_model
from stream_ad.settings.monitor import MonitorSettings
from stream_ad.state.parts import Part, unsaved

NO_COHORT = 0


class ModelPlace(NamedTuple):
    """Where one asset's model is."""

    cohort: Cohort
    slot: int

    @property
    def member(self) -> CohortMember:
        return self.cohort.members[self.slot]


class Placement(Part):
    """The cohorts of a Monitor. One is made for the first model of its design, and dropped with the last."""

    _cohort_keys: Integers = unsaved(np.int64)  # `NO_COHORT` for an asset without a model
    slots: Integers = unsaved(np.int64)
    watched_counts: Integers = unsaved(np.int64)  # how many sensors the model watches; 0 without one

    def __init__(self, tools: CohortTools) -> None:
        super().__init__()
        self.tools = tools
        self.cohorts: dict[int, Cohort] = {}  # by key
        self._keys: dict[CohortDesign, int] = {}

    def find(self, asset_id: int) -> ModelPlace | None:
        key = int(self._cohort_keys[asset_id])
        return None if key == NO_COHORT else ModelPlace(self.cohorts[key], int(self.slots[asset_id]))

    def by_cohort(self, asset_ids: Integers) -> list[tuple[Cohort, Integers]]:
        """The cohorts of these assets, each with its members' places in `asset_ids`."""
        keys = self._cohort_keys[asset_ids]
        order = keys.argsort(kind="stable")
        ranges = enumerate(pairwise(np.bincount(keys).cumsum().tolist()), start=1)
        return [(self.cohorts[key], order[start:end]) for key, (start, end) in ranges if start < end]

    def install(
        self, asset_id: int, model: SavedModel, sensors: tuple[str, ...], settings: MonitorSettings
    ) -> ModelPlace:
        """Have a model watch an asset that reports these `sensors`, in place of any that did."""
        self.remove(asset_id)
        design = design_for(model.spec)
        if design not in self._keys:
            key = next(key for key in count(1) if key not in self.cohorts)
            self.cohorts[key] = Cohort(model.spec, self.tools)
            self._keys[design] = key
        cohort = self.cohorts[self._keys[design]]
        slot = cohort.admit(CohortMember(model.spec, tuple(sensors[column] for column in model.columns)), settings)
        load_model(cohort, slot, model)
        if not cohort.schedule.due[slot]:
            schedule_first(cohort, slot)
        self._cohort_keys[asset_id] = self._keys[design]
        self.slots[asset_id] = slot
        self.watched_counts[asset_id] = model.spec.sensors
        return ModelPlace(cohort, slot)

    def remove(self, asset_id: int) -> None:
        """Drop an asset's model, if it has one."""
        if place := self.find(asset_id):
            design = design_for(place.member.spec)
            place.cohort.slots.vacate(place.slot)
            if not len(place.cohort.slots):
                del self.cohorts[self._keys.pop(design)]
            self._cohort_keys[asset_id] = NO_COHORT
            self.watched_counts[asset_id] = 0
